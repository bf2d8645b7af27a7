//! The values that a search may give one setting.

use mdp_core::SettingError;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The values that a search may give one setting. Both ends are included.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Range {
    /// Real numbers, uniformly distributed.
    Linear(f64, f64),
    /// Positive numbers uniformly distributed in their logarithm, as suits a step size.
    Log(f64, f64),
    /// Integers.
    Integer(i64, i64),
    /// The values listed.
    Choice(Vec<Value>),
}

impl Range {
    /// Fails if the range is empty, inverted or not finite, and names `key` in the error.
    pub fn check(&self, key: &str) -> Result<(), SettingError> {
        let (is_valid, allowed) = match *self {
            Self::Linear(low, high) => (low < high && (high - low).is_finite(), "a range from low to high"),
            Self::Log(low, high) => {
                (0.0 < low && low < high && high.is_finite(), "an increasing range above 0")
            }
            Self::Integer(low, high) => (low < high, "a range from low to high"),
            Self::Choice(ref values) => (!values.is_empty(), "a choice of at least one value"),
        };
        is_valid.ok_or_else(|| SettingError::new(key, format!("{self:?}"), allowed))
    }

    /// The values that a case must accept for the range to be valid: its ends and one between,
    /// or every choice.
    pub(super) fn list_probe_values(&self) -> Vec<Value> {
        match self {
            Self::Choice(values) => values.clone(),
            _ => [0.0, 1.0, 0.382].map(|fraction| self.decode_gene(fraction)).into(),
        }
    }

    /// The value at `fraction` of the range. Real numbers are rounded to about a thousandth of the
    /// range, so that the winner's are short to write.
    pub(super) fn decode_gene(&self, fraction: f64) -> Value {
        let round = |value: f64, resolution: f64, [low, high]: [f64; 2]| {
            let digits = (value.abs().log10().floor() - resolution.log10().floor()).clamp(0.0, 16.0) as usize;
            let shortened: f64 = format!("{value:.digits$e}").parse().unwrap_or(value);
            if fraction <= 0.0 {
                low
            } else if fraction >= 1.0 {
                high
            } else {
                shortened.clamp(low, high)
            }
        };
        let select_index = |count: f64| (fraction * count).floor().min(count - 1.0);
        match *self {
            Self::Linear(low, high) => {
                round(low + fraction * (high - low), (high - low) / 500.0, [low, high]).into()
            }
            Self::Log(low, high) => {
                let value = (low.ln() + fraction * (high.ln() - low.ln())).exp();
                round(value, value * ((high / low).ln() / 500.0).min(0.01), [low, high]).into()
            }
            Self::Integer(low, high) => {
                ((low as f64 + select_index(high as f64 - low as f64 + 1.0)) as i64).into()
            }
            Self::Choice(ref values) => values[select_index(values.len() as f64) as usize].clone(),
        }
    }

    /// The fraction of the range at which `value` lies, if it has the range's type.
    pub(super) fn encode_value(&self, value: &Value) -> Option<f64> {
        let fraction = match *self {
            Self::Linear(low, high) => (value.as_f64()? - low) / (high - low),
            Self::Log(low, high) => (value.as_f64()?.max(low) / low).ln() / (high / low).ln(),
            Self::Integer(low, high) => {
                (value.as_f64()? - low as f64 + 0.5) / (high as f64 - low as f64 + 1.0)
            }
            Self::Choice(ref values) => {
                (values.iter().position(|choice| choice == value)? as f64 + 0.5) / values.len() as f64
            }
        };
        Some(fraction.clamp(0.0, 1.0))
    }
}
