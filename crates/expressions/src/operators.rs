//! The operators and functions of an expression.

use exmex::{BinOp, MakeOperators, Operator};

type Unary = fn(f64) -> f64;
type Binary = fn(f64, f64) -> f64;

/// The functions of one argument.
pub const UNARY_FUNCTIONS: [(&str, Unary); 17] = [
    ("abs", f64::abs),
    ("sign", |x| if x == 0.0 { 0.0 } else { x.signum() }),
    ("sqrt", f64::sqrt),
    ("exp", f64::exp),
    ("ln", f64::ln),
    ("log", f64::ln),
    ("log10", f64::log10),
    ("sin", f64::sin),
    ("cos", f64::cos),
    ("tan", f64::tan),
    ("asin", f64::asin),
    ("acos", f64::acos),
    ("atan", f64::atan),
    ("tanh", f64::tanh),
    ("floor", f64::floor),
    ("ceil", f64::ceil),
    ("round", f64::round),
];

/// The functions of two arguments.
pub const BINARY_FUNCTIONS: [(&str, Binary); 3] = [
    ("min", |a, b| propagate_nan(a, b, a.min(b))),
    ("max", |a, b| propagate_nan(a, b, a.max(b))),
    ("atan2", f64::atan2),
];

/// The binary operators and their precedence. `negate` and `not` ignore their left operand.
const OPERATORS: [(&str, i64, Binary); 15] = [
    ("^", 10, f64::powf),
    ("negate", 9, |_, x| -x),
    ("/", 8, |a, b| a / b),
    ("*", 7, |a, b| a * b),
    ("-", 6, |a, b| a - b),
    ("+", 5, |a, b| a + b),
    ("<", 4, |a, b| propagate_nan(a, b, a < b)),
    ("<=", 4, |a, b| propagate_nan(a, b, a <= b)),
    (">", 4, |a, b| propagate_nan(a, b, a > b)),
    (">=", 4, |a, b| propagate_nan(a, b, a >= b)),
    ("==", 4, |a, b| propagate_nan(a, b, a == b)),
    ("!=", 4, |a, b| propagate_nan(a, b, a != b)),
    ("not", 3, |_, x| propagate_nan(x, x, x == 0.0)),
    ("and", 2, |a, b| propagate_nan(a, b, a != 0.0 && b != 0.0)),
    ("or", 1, |a, b| propagate_nan(a, b, a != 0.0 || b != 0.0)),
];

/// The operator set that `exmex` parses with.
#[derive(Clone, Debug)]
pub struct Operators;

impl MakeOperators<f64> for Operators {
    fn make<'a>() -> Vec<Operator<'a, f64>> {
        let functions = BINARY_FUNCTIONS.map(|(name, apply)| (name, 0, apply));
        let binary = OPERATORS.into_iter().chain(functions);
        binary
            .map(|(name, prio, apply)| Operator::make_bin(name, BinOp { apply, prio, is_commutative: false }))
            .chain(UNARY_FUNCTIONS.map(|(name, apply)| Operator::make_unary(name, apply)))
            .chain([Operator::make_unary("~", |x: f64| -x)])
            .collect()
    }
}

/// `result`, unless an operand is NaN: a comparison must not hide an undefined value.
fn propagate_nan(first: f64, second: f64, result: impl Into<f64>) -> f64 {
    if first.is_nan() || second.is_nan() { f64::NAN } else { result.into() }
}
