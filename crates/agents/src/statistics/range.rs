//! The range of a signal with outliers.

use serde::{Deserialize, Serialize};

/// The number of first values that are taken as they are.
const TRUSTED_VALUE_COUNT: u64 = 8;

/// A range that at most doubles with each value. It follows a signal that grows steadily, as an
/// unstable plant's does, while an isolated outlier of any size has a bounded effect.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct RobustRange {
    pub low: f64,
    pub high: f64,
    count: u64,
}

impl RobustRange {
    #[inline]
    pub fn get_width(&self) -> f64 {
        self.high - self.low
    }

    /// Clips `value` to the range extended by `margin` widths on each side. The magnitude of a
    /// constant signal stands for its width, and nothing is clipped while all values have been zero.
    #[inline]
    pub fn clip(&self, value: f64, margin: f64) -> f64 {
        let width = if self.high > self.low { self.get_width() } else { self.high.abs() };
        if self.count < TRUSTED_VALUE_COUNT || width == 0.0 {
            return value;
        }
        value.max(self.low - margin * width).min(self.high + margin * width)
    }

    /// Extends the range toward `value`, and returns `value` clipped to the new range.
    #[inline]
    pub fn extend(&mut self, value: f64) -> f64 {
        let value = self.clip(value, 1.0);
        if self.count == 0 {
            (self.low, self.high) = (value, value);
        }
        self.low = self.low.min(value);
        self.high = self.high.max(value);
        self.count = self.count.saturating_add(1);
        value
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_outlier_doubles_the_range_and_steady_growth_is_followed() {
        let mut range = RobustRange::default();
        for index in 0..10 {
            range.extend(f64::from(index % 2));
        }
        assert_eq!((range.extend(1e9), range.low, range.high), (2.0, 0.0, 2.0));
        for value in [3.0, 6.0, 12.0, -12.0] {
            assert_eq!(range.extend(value), value);
        }
    }
}
