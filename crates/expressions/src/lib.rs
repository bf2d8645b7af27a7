//! Arithmetic expressions over named signals, such as the reward of a plant file or of a log.
//!
//! ```
//! use expressions::Expression;
//!
//! let names = ["setpoint", "tank.level[1]"];
//! let expression = Expression::parse("-(setpoint - tank.level[1])^2")?;
//! let mut reward = expression.bind(|name| names.iter().position(|known| *known == name).ok_or("unknown"))?;
//! assert_eq!(reward.evaluate(&[5.0, 2.0]), -9.0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | Syntax, from the highest precedence | Meaning |
//! |---|---|
//! | `h1`, `tank.level[1]`, `der(x)`, `{Flow rate}` | A signal. Braces allow any name. |
//! | `2`, `1e-3`, `pi` | Numbers |
//! | `abs`, `sqrt`, `exp`, `ln`, `log10`, `sin`, `tanh`, …; `min`, `max`, `atan2` | Functions |
//! | `^` or `**`; a sign; `*` `/`; `+` `-` | Arithmetic, so `-x^2` is `-(x^2)` |
//! | `<` `<=` `>` `>=` `==` `!=`; `not`; `and`; `or` | Conditions, which are 1 or 0 |

mod operators;
mod syntax;

use exmex::{Express, FlatEx};

use crate::operators::Operators;

/// An expression that cannot be parsed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct SyntaxError(String);

/// A parsed expression.
#[derive(Clone, Debug)]
pub struct Expression(FlatEx<f64, Operators>);

impl Expression {
    /// Parses `text`, which may have 1,000 tokens and 32 levels of parentheses.
    pub fn parse(text: &str) -> Result<Self, SyntaxError> {
        let parsed = FlatEx::parse(&syntax::translate(text)?);
        parsed.map(Self).map_err(|error| SyntaxError(error.msg().into()))
    }

    /// The names of the signals that it uses, each once.
    pub fn get_names(&self) -> &[String] {
        self.0.var_names()
    }

    /// Resolves each name to an index into the slice that [`BoundExpression::evaluate`] receives.
    pub fn bind<E>(self, mut find_index: impl FnMut(&str) -> Result<usize, E>) -> Result<BoundExpression, E> {
        let indices = self.get_names().iter().map(|name| find_index(name)).collect::<Result<Vec<_>, E>>()?;
        Ok(BoundExpression { arguments: vec![0.0; indices.len()], indices, expression: self })
    }
}

/// An [`Expression`] whose names are indices of signals.
#[derive(Clone, Debug)]
pub struct BoundExpression {
    expression: Expression,
    indices: Vec<usize>,
    arguments: Vec<f64>,
}

impl BoundExpression {
    /// The value for these `signals`. It panics if a bound index is out of their range.
    pub fn evaluate(&mut self, signals: &[f64]) -> f64 {
        for (argument, &index) in self.arguments.iter_mut().zip(&self.indices) {
            *argument = signals[index];
        }
        self.expression.0.eval(&self.arguments).expect("there is one argument for each name")
    }

    /// The name and the value of each signal that it uses, for an error message.
    pub fn describe_operands(&self, signals: &[f64]) -> String {
        let operands = self.expression.get_names().iter().zip(&self.indices);
        let texts: Vec<_> =
            operands.map(|(name, &index)| format!("{} = {}", name.escape_debug(), signals[index])).collect();
        texts.join(", ")
    }

    /// The indices of the signals that it uses.
    pub fn get_indices(&self) -> &[usize] {
        &self.indices
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Evaluates with `x` = 3 and every other signal = 2.
    fn evaluate(text: &str) -> f64 {
        let expression = Expression::parse(text).unwrap_or_else(|error| panic!("{text}: {error}"));
        expression.bind(|name| Ok::<_, !>(usize::from(name == "x"))).unwrap().evaluate(&[2.0, 3.0])
    }

    #[test]
    fn precedence_is_that_of_mathematics() {
        for (text, expected) in [
            ("-x^2", -9.0),
            ("-x**2 - y", -11.0),
            ("-abs(y - x)^2", -1.0),
            ("(-x)^2", 9.0),
            ("--x^2", 9.0),
            ("1 - -x^2", 10.0),
            ("12 / -y^2 * x", -9.0),
            ("y^-y * 4", 1.0),
            ("y * -x + +1", -5.0),
            ("12 / y / x", 2.0),
            ("10 - x - y + 1", 6.0),
            ("1e-1 * 2.5E+2 + .5", 25.5),
            ("min(x, max(y, 1)) * max(min(1, y), -x, 0.5)", 2.0),
            ("-max(x, y)^2", -9.0),
            ("atan2(0, -1) / pi", 1.0),
            ("x > y + 0.5 and not x < -y or y == 7", 1.0),
            ("x <= y || !(y != 2) && x >= 4", 0.0),
            ("10 * (x > 2)", 10.0),
            ("sign(y - 2) + sign(-x)", -1.0),
        ] {
            assert_eq!(evaluate(text), expected, "{text}");
        }
    }

    #[test]
    fn names_may_be_dotted_indexed_braced_or_begin_like_a_function() {
        let expression =
            Expression::parse("a.b[1, 2].c + der(v) + {Flow (l/s)} + minimum + E + order").unwrap();
        assert_eq!(expression.get_names(), ["E", "Flow (l/s)", "a.b[1,2].c", "der(v)", "minimum", "order"]);
    }

    #[test]
    fn an_undefined_operand_makes_the_result_undefined() {
        for text in ["max(sqrt(-x), 0)", "sqrt(-x) > 1", "not sqrt(-x)"] {
            assert!(evaluate(text).is_nan(), "{text}");
        }
    }

    #[test]
    fn invalid_syntax_is_rejected_with_its_cause() {
        let (nested, long) = (format!("{}x{}", "(".repeat(33), ")".repeat(33)), ["x"; 600].join("+"));
        for (text, cause) in [
            ("", "an operand is missing"),
            ("x +", "an operand is missing"),
            ("x * / y", "unexpected `/`"),
            ("2 x", "unexpected `x`"),
            ("(x", "is not closed"),
            ("x)", "unexpected `)`"),
            ("x $ y", "unexpected `$`"),
            ("0,5 * x", "unexpected `,`"),
            ("abs(x, y)", "unexpected `,`"),
            ("min(x)", "`min` needs two arguments"),
            ("square(x)", "unknown function `square`"),
            ("0 < x < 1", "write `a < b and b < c`"),
            ("x^y^2", "needs parentheses"),
            (&nested, "32 levels"),
            (&long, "1000 tokens"),
        ] {
            let message = Expression::parse(text).unwrap_err().to_string();
            assert!(message.contains(cause), "{text}: {message}");
        }
    }
}
