//! Numbers with about 32 significant digits (Dekker 1971).

use std::ops::{Add, Sub};

/// The unevaluated sum `high + low`, where `high` is the nearest `f64`.
#[derive(Clone, Copy, Debug, Default)]
pub struct DoubleDouble {
    pub high: f64,
    pub low: f64,
}

impl DoubleDouble {
    /// Bounds the error of one operation relative to its operands, beyond the rounding of an `f64` result.
    pub const EPSILON: f64 = 2.0 * f64::EPSILON * f64::EPSILON;

    /// The exact sum of two numbers (Knuth's TwoSum).
    #[inline]
    fn add_exactly(left: f64, right: f64) -> Self {
        let high = left + right;
        let rounded_right = high - left;
        Self { high, low: (left - (high - rounded_right)) + (right - rounded_right) }
    }
}

impl From<f64> for DoubleDouble {
    #[inline]
    fn from(high: f64) -> Self {
        Self { high, low: 0.0 }
    }
}

impl Add<f64> for DoubleDouble {
    type Output = Self;

    #[inline]
    fn add(self, term: f64) -> Self {
        let sum = Self::add_exactly(self.high, term);
        let low = sum.low + self.low;
        let high = sum.high + low;
        Self { high, low: low - (high - sum.high) }
    }
}

impl Sub for DoubleDouble {
    type Output = f64;

    /// The difference, with a small relative error even if the operands nearly cancel.
    #[inline]
    fn sub(self, other: Self) -> f64 {
        (self.high - other.high) + (self.low - other.low)
    }
}
