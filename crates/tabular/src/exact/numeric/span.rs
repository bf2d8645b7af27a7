//! The range of a set of numbers.

/// The minimum and the maximum of some numbers. NaN is ignored.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub low: f64,
    pub high: f64,
}

impl Span {
    pub const EMPTY: Self = Self { low: f64::INFINITY, high: f64::NEG_INFINITY };

    pub fn from_values(values: &[f64]) -> Self {
        Self::from_pairs(values, values, |value, _| value)
    }

    /// The span of `new − old`.
    pub fn from_changes(old: &[f64], new: &[f64]) -> Self {
        Self::from_pairs(old, new, |old, new| new - old)
    }

    /// Keeps eight spans at once, which compiles to vector instructions.
    #[inline]
    fn from_pairs(left: &[f64], right: &[f64], combine: impl Fn(f64, f64) -> f64) -> Self {
        let (left, last_left) = left.as_chunks::<8>();
        let (right, last_right) = right.as_chunks::<8>();
        let mut lows = [Self::EMPTY.low; 8];
        let mut highs = [Self::EMPTY.high; 8];
        for (left, right) in left.iter().zip(right) {
            for lane in 0..8 {
                let span = Self { low: lows[lane], high: highs[lane] }.with(combine(left[lane], right[lane]));
                (lows[lane], highs[lane]) = (span.low, span.high);
            }
        }
        let rest = last_left.iter().zip(last_right).map(|(&a, &b)| combine(a, b)).collect();
        lows.into_iter().zip(highs).map(|(low, high)| Self { low, high }).fold(rest, Self::join)
    }

    #[inline]
    pub fn with(self, value: f64) -> Self {
        self.join(Self { low: value, high: value })
    }

    #[inline]
    pub fn join(self, other: Self) -> Self {
        Self {
            low: if other.low < self.low { other.low } else { self.low },
            high: if other.high > self.high { other.high } else { self.high },
        }
    }

    pub fn midpoint(self) -> f64 {
        self.low.midpoint(self.high)
    }

    /// The largest absolute value, or 0 if the span is empty.
    pub fn magnitude(self) -> f64 {
        (-self.low).max(self.high).max(0.0)
    }
}

impl FromIterator<f64> for Span {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        values.into_iter().fold(Self::EMPTY, Self::with)
    }
}
