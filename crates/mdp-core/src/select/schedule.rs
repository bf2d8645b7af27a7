//! Parameters that change during learning.

use core::fmt;

use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::SettingError;
use crate::setting::{Interval, POSITIVE, check};

/// A number as a function of a count `n`, such as the steps taken so far.
///
/// In JSON and TOML a constant is a bare number, and the others are written as
/// `{ linear = { start = 1, end = 0.1, steps = 1000 } }`.
///
/// ```
/// use mdp_core::select::Schedule;
///
/// let decay = Schedule::Exponential { start: 1.0, end: 0.0, half_life: 100.0 };
/// assert_eq!([0, 100, 200].map(|n| decay.at(n)), [1.0, 0.5, 0.25]);
/// assert_eq!([0, 1, 3].map(|n| Schedule::AVERAGE.at(n)), [1.0, 0.5, 0.25]);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Self", rename_all = "snake_case", deny_unknown_fields)]
pub enum Schedule {
    /// A constant.
    Constant(f64),
    /// A straight line to `end`, which is then held.
    Linear {
        /// The value at `n = 0`.
        start: f64,
        /// The value from `n = steps` on.
        end: f64,
        /// The length of the line.
        steps: u64,
    },
    /// `end + (start − end) · 2^(−n / half_life)`.
    Exponential {
        /// The value at `n = 0`.
        start: f64,
        /// The limit.
        end: f64,
        /// The count at which the value is half way.
        half_life: f64,
    },
    /// `end + (start − end) / (1 + n / half_life)`. With `end = 0` this is a step size under which
    /// stochastic approximation converges: its sum is infinite, and the sum of its squares is not.
    Harmonic {
        /// The value at `n = 0`.
        start: f64,
        /// The limit.
        end: f64,
        /// The count at which the value is half way.
        half_life: f64,
    },
}

impl Schedule {
    /// 1, 1/2, 1/3, …: the step sizes that compute a plain average.
    pub const AVERAGE: Self = Self::Harmonic { start: 1.0, end: 0.0, half_life: 1.0 };

    /// A placeholder that a learner replaces by a schedule for its problem. It is `null` in JSON.
    pub const AUTOMATIC: Self = Self::Constant(f64::NEG_INFINITY);

    /// The value at `n = count`.
    #[inline]
    pub fn at(&self, count: u64) -> f64 {
        let count = count as f64;
        let (start, end, remaining) = match *self {
            Self::Constant(value) => return value,
            Self::Linear { end, steps, .. } if count >= steps as f64 => return end,
            Self::Linear { start, end, steps } => (start, end, 1.0 - count / steps as f64),
            Self::Exponential { start, end, half_life } => (start, end, libm::exp2(-count / half_life)),
            Self::Harmonic { start, end, half_life } => (start, end, half_life / (half_life + count)),
        };
        end + (start - end) * remaining
    }

    /// Fails, naming `field`, unless the schedule starts in `allowed` and ends there or at zero.
    pub fn check(&self, field: &str, allowed: Interval) -> Result<(), SettingError> {
        let (start, end, length, name) = match *self {
            _ if *self == Self::AUTOMATIC => {
                return Err(SettingError::new(field, "automatic", "a number or a schedule"));
            }
            Self::Constant(value) => return check(field, value, allowed),
            Self::Linear { start, end, steps } => (start, end, steps as f64, "steps"),
            Self::Exponential { start, end, half_life } | Self::Harmonic { start, end, half_life } => {
                (start, end, half_life, "half_life")
            }
        };
        check(&alloc::format!("{field}.start"), start, allowed)?;
        if end != 0.0 {
            check(&alloc::format!("{field}.end"), end, allowed)?;
        }
        check(&alloc::format!("{field}.{name}"), length, POSITIVE)
    }
}

impl From<f64> for Schedule {
    fn from(value: f64) -> Self {
        Self::Constant(value)
    }
}

impl Serialize for Schedule {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match *self {
            Self::Constant(value) if serializer.is_human_readable() => serializer.serialize_f64(value),
            _ => Self::serialize(self, serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Schedule {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            deserializer.deserialize_any(NumberOrCurve)
        } else {
            Self::deserialize(deserializer)
        }
    }
}

struct NumberOrCurve;

impl<'de> Visitor<'de> for NumberOrCurve {
    type Value = Schedule;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a number, or a `linear`, `exponential` or `harmonic` schedule")
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<Schedule, E> {
        Ok(value.into())
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<Schedule, E> {
        self.visit_f64(value as f64)
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<Schedule, E> {
        self.visit_f64(value as f64)
    }

    fn visit_unit<E: Error>(self) -> Result<Schedule, E> {
        Ok(Schedule::AUTOMATIC)
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Schedule, A::Error> {
        Schedule::deserialize(MapAccessDeserializer::new(map))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::setting::STEP;

    #[test]
    fn a_line_stops_at_its_end() {
        let line = Schedule::Linear { start: 1.0, end: 0.5, steps: 4 };
        assert_eq!([0, 2, 4, u64::MAX].map(|count| line.at(count)), [1.0, 0.75, 0.5, 0.5]);
    }

    #[test]
    fn an_error_names_the_invalid_field() {
        let get_error = |start, end, half_life| {
            Schedule::Harmonic { start, end, half_life }.check("step_size", STEP).unwrap_err()
        };
        assert_eq!(get_error(0.0, 0.0, 1.0).field(), "step_size.start");
        assert_eq!(get_error(1.0, f64::NAN, 1.0).field(), "step_size.end");
        assert_eq!(get_error(1.0, 0.0, 0.0).field(), "step_size.half_life");
        assert_eq!(Schedule::AVERAGE.check("step_size", STEP), Ok(()));
    }
}
