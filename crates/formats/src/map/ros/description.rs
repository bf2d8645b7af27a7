//! The YAML file of a ROS map.

use std::collections::BTreeMap;
use std::path::PathBuf;

use mdp_core::setting::{FINITE, Interval, POSITIVE, UNIT, check};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_saphyr::{NonFiniteFloatPolicy, Spanned, UserMessageFormatter};

use super::occupancy::{OccupancyRule, Thresholds};
use crate::input::{ParseError, ParseResult, Quoted, reject};
use crate::map::Frame;

pub(super) struct Description {
    /// The path of the image, relative to the YAML file.
    pub image: PathBuf,
    pub frame: Frame,
    pub rule: OccupancyRule,
}

impl Description {
    /// Parses the first document of `text`. Unknown keys are ignored.
    pub fn parse(text: &str) -> ParseResult<Self> {
        // Text copied from a web page may have no-break spaces after its colons.
        let text = text.replace(":\u{a0}", ": ");
        let options = serde_saphyr::options! { non_finite_float_policy: NonFiniteFloatPolicy::PassThrough };
        let documents: Vec<Document> =
            serde_saphyr::from_multiple_with_options(&text, options).map_err(|error| {
                let cause = error.without_snippet().render_with_formatter(&UserMessageFormatter);
                ParseError::new(format_args!("not a ROS map description: {cause}"))
            })?;
        let document = documents.into_iter().next().unwrap_or_default();
        let image = document.parse_key("image", |value| match value {
            Value::Text(path) if !path.is_empty() => Ok(path.into()),
            _ => reject!("`image` must be the path of an image file"),
        })?;
        let resolution = document.parse_number("resolution", POSITIVE)?;
        let origin = document.parse_key("origin", parse_origin)?;
        Ok(Self { image, frame: Frame { resolution, origin }, rule: document.parse_rule()? })
    }
}

#[derive(Default, Deserialize)]
#[serde(transparent)]
struct Document(BTreeMap<String, Spanned<Value>>);

#[derive(Deserialize)]
#[serde(untagged)]
enum Value {
    Boolean(bool),
    Number(f64),
    Text(String),
    List(Vec<Value>),
    Other(IgnoredAny),
}

impl Document {
    /// Applies `parse` to the value of a required key, and adds the key's line to an error.
    fn parse_key<T>(&self, key: &str, parse: impl FnOnce(&Value) -> ParseResult<T>) -> ParseResult<T> {
        let Some(entry) = self.0.get(key) else {
            reject!("the key `{key}` of a ROS map description is missing")
        };
        parse(&entry.value).map_err(|error| error.at_line(entry.referenced.line()))
    }

    fn parse_number(&self, key: &str, range: Interval) -> ParseResult<f64> {
        self.parse_key(key, |value| convert_number(key, value, range))
    }

    fn parse_rule(&self) -> ParseResult<OccupancyRule> {
        let mode = if self.0.contains_key("mode") {
            self.parse_key("mode", |value| match value {
                Value::Text(mode) if matches!(&*mode.to_lowercase(), "trinary" | "scale" | "raw") => {
                    Ok(mode.to_lowercase())
                }
                Value::Text(mode) => reject!("`mode` is {}, but must be trinary, scale or raw", Quoted(mode)),
                _ => reject!("`mode` must be trinary, scale or raw"),
            })?
        } else {
            "trinary".into()
        };
        if mode == "raw" {
            return Ok(OccupancyRule::Raw);
        }
        let thresholds = Thresholds {
            is_negated: self.parse_key("negate", parse_negate)?,
            occupied: self.parse_number("occupied_thresh", UNIT)?,
            free: self.parse_number("free_thresh", UNIT)?,
        };
        Ok(if mode == "scale" {
            OccupancyRule::Scale(thresholds)
        } else {
            OccupancyRule::Trinary(thresholds)
        })
    }
}

/// Converts a number, quoted or not, and checks that it is in `range`.
fn convert_number(key: &str, value: &Value, range: Interval) -> ParseResult<f64> {
    let number = match value {
        Value::Number(number) => *number,
        Value::Text(text) => match text.trim().parse() {
            Ok(number) => number,
            Err(_) => reject!("`{key}` is {}, but must be a number, such as 0.05", Quoted(text)),
        },
        _ => reject!("`{key}` must be a number"),
    };
    check(key, number, range).map_err(ParseError::new)?;
    Ok(number)
}

fn parse_origin(value: &Value) -> ParseResult<[f64; 3]> {
    let Value::List(values) = value else { reject!("`origin` must be a list [x, y, yaw]") };
    let [x, y, yaw] = &values[..] else {
        reject!("`origin` has {} numbers, but must be [x, y, yaw]", values.len());
    };
    let convert = |value| convert_number("origin", value, FINITE);
    Ok([convert(x)?, convert(y)?, convert(yaw)?])
}

fn parse_negate(value: &Value) -> ParseResult<bool> {
    match value {
        Value::Boolean(is_negated) => Ok(*is_negated),
        Value::Number(number) if number.fract() == 0.0 => Ok(*number != 0.0),
        Value::Text(text) => match text.trim().to_lowercase().as_str() {
            "0" | "false" | "n" | "no" | "off" => Ok(false),
            "1" | "true" | "y" | "yes" | "on" => Ok(true),
            _ => reject!("`negate` is {}, but must be 0 or 1", Quoted(text)),
        },
        _ => reject!("`negate` must be 0 or 1"),
    }
}
