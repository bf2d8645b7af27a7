//! The ranges of observations and actions.

use alloc::format;
use alloc::vec::Vec;
use core::f64::consts::PI;

use serde::{Deserialize, Serialize};

use crate::SettingError;

/// The set that observations or actions are drawn from.
///
/// ```
/// use mdp_core::{Dimension, Space};
///
/// let space = Space::from([Dimension::angle(), Dimension::new(-8.0, 8.0)]);
/// assert_eq!(space.dimensions("observation_space")?.len(), 2);
/// assert!(space.count("observation_space").is_err());
/// # Ok::<(), mdp_core::SettingError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Space {
    /// The indices below this count, as `usize`.
    Discrete(usize),
    /// Vectors, as `[f64]`.
    Continuous(Vec<Dimension>),
    /// Values that are not described, such as a type of your own.
    Opaque,
}

impl Space {
    /// The size of a discrete space. Any other, or an empty one, is an error that names `field`.
    pub fn count(&self, field: &str) -> Result<usize, SettingError> {
        match *self {
            Self::Discrete(count) if count > 0 => Ok(count),
            _ => Err(SettingError::new(field, self.kind(), "discrete and not empty")),
        }
    }

    /// The dimensions of a continuous space. Any other space, an empty one, and bounds that are
    /// inverted, equal or NaN are errors that name `field`.
    pub fn dimensions(&self, field: &str) -> Result<&[Dimension], SettingError> {
        match self {
            Self::Continuous(dimensions) if !dimensions.is_empty() => {
                match dimensions.iter().position(|dimension| !dimension.is_valid()) {
                    None => Ok(dimensions),
                    Some(index) => {
                        Err(dimensions[index].build_error(field, index, "a range from low to high"))
                    }
                }
            }
            _ => Err(SettingError::new(field, self.kind(), "continuous and not empty")),
        }
    }

    /// As [`dimensions`](Self::dimensions), and every bound must be finite.
    pub fn bounded_dimensions(&self, field: &str) -> Result<&[Dimension], SettingError> {
        let dimensions = self.dimensions(field)?;
        match dimensions.iter().position(|dimension| !dimension.is_bounded()) {
            None => Ok(dimensions),
            Some(index) => Err(dimensions[index].build_error(field, index, "bounded on both sides")),
        }
    }

    fn kind(&self) -> &'static str {
        match self {
            Self::Discrete(0) => "empty",
            Self::Continuous(dimensions) if dimensions.is_empty() => "empty",
            Self::Discrete(_) => "discrete",
            Self::Continuous(_) => "continuous",
            Self::Opaque => "not described",
        }
    }
}

impl<const N: usize> From<[Dimension; N]> for Space {
    fn from(dimensions: [Dimension; N]) -> Self {
        Self::Continuous(dimensions.into())
    }
}

/// One coordinate of a continuous [`Space`].
///
/// ```
/// let valve = mdp_core::Dimension::new(2.0, 10.0);
/// assert_eq!([-1.0, 0.0, 1.0].map(|unit| valve.denormalise(unit)), [2.0, 6.0, 10.0]);
/// assert_eq!(valve.normalise(4.0), -0.5);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Dimension {
    /// The lower bound, or −∞.
    pub low: f64,
    /// The upper bound, or ∞.
    pub high: f64,
    /// Whether `low` and `high` are the same point of a circle, as for an angle in any unit.
    pub periodic: bool,
}

impl Dimension {
    /// Values from `low` to `high`.
    pub const fn new(low: f64, high: f64) -> Self {
        Self { low, high, periodic: false }
    }

    /// Values whose range is not known.
    pub const fn unbounded() -> Self {
        Self::new(f64::NEG_INFINITY, f64::INFINITY)
    }

    /// An angle in radians, wrapped or not.
    pub const fn angle() -> Self {
        Self { low: -PI, high: PI, periodic: true }
    }

    /// Whether both bounds, and the distance between them, are finite.
    pub fn is_bounded(&self) -> bool {
        (self.high - self.low).is_finite()
    }

    /// Maps a bounded range onto [−1, 1], without clamping.
    #[inline]
    pub fn normalise(&self, value: f64) -> f64 {
        2.0 * (value - self.low) / (self.high - self.low) - 1.0
    }

    /// Maps [−1, 1] onto a bounded range, which the result never leaves.
    #[inline]
    pub fn denormalise(&self, unit: f64) -> f64 {
        (self.low + 0.5 * (unit + 1.0) * (self.high - self.low)).max(self.low).min(self.high)
    }

    fn is_valid(&self) -> bool {
        self.low < self.high && (self.is_bounded() || !self.periodic)
    }

    fn build_error(&self, field: &str, index: usize, allowed: &str) -> SettingError {
        SettingError::new(format!("{field}[{index}]"), format!("[{}, {}]", self.low, self.high), allowed)
    }
}

#[cfg(test)]
mod tests {
    use alloc::string::ToString;

    use super::*;

    #[test]
    fn negative_bounds_keep_their_centre() {
        let dimension = Dimension::new(-3.0, -1.0);
        assert_eq!(
            [-7.0, -1.0, 0.0, 1.0, 7.0].map(|unit| dimension.denormalise(unit)),
            [-3.0, -3.0, -2.0, -1.0, -1.0]
        );
    }

    #[test]
    fn invalid_bounds_are_rejected_by_index() {
        let space = |low, high| Space::from([Dimension::angle(), Dimension::new(low, high)]);
        let message = space(2.0, 1.0).dimensions("actions").unwrap_err().to_string();
        assert_eq!(message, "`actions[1]` is [2, 1], but must be a range from low to high");
        assert!(space(f64::NAN, 1.0).dimensions("actions").is_err());
        assert!(space(0.0, f64::INFINITY).dimensions("actions").is_ok());
        assert!(space(0.0, f64::INFINITY).bounded_dimensions("actions").is_err());
    }
}
