//! The translation from users' notation to that of `exmex`.
//!
//! `exmex` binds a sign tighter than `^`, so that its `-x^2` is positive, and takes neither dotted names
//! nor nested calls with commas. So names get braces, a prefix operator becomes a binary one with a
//! dummy left operand, and `min(a, b)` becomes `((a) min (b))`.

use std::sync::LazyLock;

use regex::Regex;

use crate::SyntaxError;
use crate::operators::{BINARY_FUNCTIONS, UNARY_FUNCTIONS};

const MAX_TOKENS: usize = 1000;
const MAX_DEPTH: usize = 32;

static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let name = r"[\p{L}_]\w*(?:\.\w+|\[[0-9, ]+\])*";
    let number = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?";
    Regex::new(&format!(
        r"\{{[^{{}}]+\}}|der\({name}\)(?:\[[0-9, ]+\])?|{name}|{number}|[<>=!]=|\*\*|&&|\|\||\S"
    ))
    .expect("the pattern is valid")
});

/// The state of one level of parentheses.
#[derive(Default)]
struct Level<'a> {
    /// The function of two arguments that these parentheses belong to.
    function: Option<&'a str>,
    comma_count: usize,
    /// Whether a comparison has occurred since the last logical operator or comma.
    has_comparison: bool,
    /// Whether the latest binary operator was `^`.
    is_in_exponent: bool,
}

#[derive(Default)]
struct Translator<'a> {
    output: Vec<String>,
    level: Level<'a>,
    outer_levels: Vec<Level<'a>>,
}

/// Checks `text`, and rewrites it for `exmex`.
pub fn translate(text: &str) -> Result<String, SyntaxError> {
    let tokens: Vec<&str> = TOKEN.find_iter(text).map(|token| token.as_str()).take(MAX_TOKENS + 1).collect();
    if tokens.len() > MAX_TOKENS {
        return Err(SyntaxError(format!("the expression exceeds the limit of {MAX_TOKENS} tokens")));
    }
    let mut translator = Translator::default();
    let mut remaining = &tokens[..];
    loop {
        remaining = translator.translate_operand(remaining)?;
        while let [")", rest @ ..] = remaining {
            translator.close_level()?;
            remaining = rest;
        }
        let [operator, rest @ ..] = remaining else { break };
        translator.translate_operator(operator)?;
        remaining = rest;
    }
    translator.outer_levels.is_empty().ok_or_else(|| SyntaxError("a parenthesis is not closed".into()))?;
    Ok(translator.output.join(" "))
}

impl<'a> Translator<'a> {
    /// Translates prefix operators and opening parentheses up to one number or name; returns the rest.
    fn translate_operand<'t>(&mut self, mut tokens: &'t [&'a str]) -> Result<&'t [&'a str], SyntaxError> {
        loop {
            tokens = match *tokens {
                [] => return Err(SyntaxError("an operand is missing at the end".into())),
                ["+", ref rest @ ..] => rest,
                ["-", ref rest @ ..] => {
                    self.translate_prefix(if self.level.is_in_exponent { "~" } else { "0 negate" });
                    rest
                }
                ["not" | "!", ref rest @ ..] => {
                    self.translate_prefix("0 not");
                    rest
                }
                ["(", ref rest @ ..] => {
                    self.open_level(None)?;
                    rest
                }
                [name, "(", ref rest @ ..] if name.starts_with(char::is_alphabetic) => {
                    self.open_call(name)?;
                    rest
                }
                [token, ref rest @ ..] => {
                    self.output.push(translate_value(token)?);
                    return Ok(rest);
                }
            };
        }
    }

    /// Two equal prefix operators in a row cancel.
    fn translate_prefix(&mut self, operator: &str) {
        if self.output.pop_if(|last| last == operator).is_none() {
            self.output.push(operator.into());
        }
    }

    fn translate_operator(&mut self, token: &str) -> Result<(), SyntaxError> {
        let level = &mut self.level;
        let operator = match token {
            "**" => "^",
            "&&" => "and",
            "||" => "or",
            _ => token,
        };
        match operator {
            "^" if level.is_in_exponent => return Err(SyntaxError("`a^b^c` needs parentheses".into())),
            "<" | "<=" | ">" | ">=" | "==" | "!=" if level.has_comparison => {
                return Err(SyntaxError("comparisons cannot be chained; write `a < b and b < c`".into()));
            }
            "<" | "<=" | ">" | ">=" | "==" | "!=" => level.has_comparison = true,
            "and" | "or" => level.has_comparison = false,
            "^" | "*" | "/" | "+" | "-" => {}
            "," if let Some(function) = level.function => {
                *level = Level {
                    function: level.function,
                    comma_count: level.comma_count + 1,
                    ..Level::default()
                };
                self.output.push(format!(") {function} ("));
                return Ok(());
            }
            _ => return Err(reject_token(token)),
        }
        level.is_in_exponent = operator == "^";
        self.output.push(operator.into());
        Ok(())
    }

    fn open_call(&mut self, name: &'a str) -> Result<(), SyntaxError> {
        if BINARY_FUNCTIONS.iter().any(|(known, _)| *known == name) {
            self.output.push("(".into());
            return self.open_level(Some(name));
        }
        if !UNARY_FUNCTIONS.iter().any(|(known, _)| *known == name) {
            let known = [&UNARY_FUNCTIONS.map(|(name, _)| name)[..], &BINARY_FUNCTIONS.map(|(name, _)| name)]
                .concat();
            return Err(SyntaxError(format!(
                "unknown function `{name}`; the functions are {}",
                known.join(", ")
            )));
        }
        self.output.push(name.into());
        self.open_level(None)
    }

    fn open_level(&mut self, function: Option<&'a str>) -> Result<(), SyntaxError> {
        if self.outer_levels.len() == MAX_DEPTH {
            return Err(SyntaxError(format!(
                "the expression exceeds the limit of {MAX_DEPTH} levels of parentheses"
            )));
        }
        self.outer_levels.push(std::mem::replace(&mut self.level, Level { function, ..Level::default() }));
        self.output.push("(".into());
        Ok(())
    }

    fn close_level(&mut self) -> Result<(), SyntaxError> {
        let outer = self.outer_levels.pop().ok_or_else(|| reject_token(")"))?;
        let Level { function, comma_count, .. } = std::mem::replace(&mut self.level, outer);
        match function {
            Some(name) if comma_count == 0 || name == "atan2" && comma_count > 1 => {
                return Err(SyntaxError(format!("`{name}` needs two arguments")));
            }
            Some(_) => self.output.push("))".into()),
            None => self.output.push(")".into()),
        }
        Ok(())
    }
}

/// A number without an exponent, or a name in braces.
fn translate_value(token: &str) -> Result<String, SyntaxError> {
    match token {
        "pi" => Ok(std::f64::consts::PI.to_string()),
        "and" | "or" => Err(reject_token(token)),
        _ if token.strip_circumfix("{", "}").is_some() => Ok(token.into()),
        _ if token.starts_with(|symbol: char| symbol.is_alphabetic() || symbol == '_') => {
            Ok(format!("{{{}}}", token.replace(' ', "")))
        }
        _ if let Ok(number) = token.parse::<f64>()
            && number.is_finite() =>
        {
            Ok(number.to_string())
        }
        _ => Err(reject_token(token)),
    }
}

fn reject_token(token: &str) -> SyntaxError {
    SyntaxError(format!("unexpected `{}`", token.escape_debug()))
}
