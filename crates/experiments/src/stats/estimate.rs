//! An estimate, its uncertainty, and how both are printed.

use std::fmt;

use serde::Serialize;

/// A point estimate with its 95% confidence interval.
///
/// It prints as `12.30 [10.10, 14.50]`, to four significant digits unless a precision is given.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Estimate {
    /// The point estimate.
    pub value: f64,
    /// The lower and upper confidence limits, unless the sample is too small for them.
    pub interval: Option<[f64; 2]>,
    /// Whether censored runs make `value` a lower bound. It then prints after `≥`, and the upper
    /// confidence limit is infinite.
    pub at_least: bool,
}

impl Estimate {
    pub(super) fn new(value: f64, interval: Option<[f64; 2]>) -> Self {
        Self { value, interval, at_least: false }
    }

    /// The text that precedes `value`.
    pub(crate) fn prefix(&self) -> &'static str {
        if self.at_least { "≥ " } else { "" }
    }
}

impl fmt::Display for Estimate {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let finite_limits = self.interval.into_iter().flatten().filter(|limit| limit.is_finite());
        let magnitude = finite_limits.map(f64::abs).fold(self.value.abs(), f64::max);
        let format = |value: f64| match formatter.precision() {
            Some(decimals) => format!("{value:.decimals$}"),
            None => format_at_magnitude(value, magnitude),
        };
        let interval = match self.interval {
            Some([low, f64::INFINITY]) => format!("[{}, ∞)", format(low)),
            Some([low, high]) => format!("[{}, {}]", format(low), format(high)),
            None => "(no interval)".into(),
        };
        write!(formatter, "{}{} {interval}", self.prefix(), format(self.value))
    }
}

/// Formats `value` for a table: four significant digits, or every digit of a larger integer part.
///
/// ```
/// let cells = [0.123456, 20.0, 98765.4, 3.2e-9].map(experiments::stats::rounded);
/// assert_eq!(cells, ["0.1235", "20", "98765", "3.200e-9"]);
/// ```
pub fn rounded(value: f64) -> String {
    if value.fract() == 0.0 && value.abs() < 1e9 {
        value.to_string()
    } else {
        format_at_magnitude(value, value.abs())
    }
}

/// Formats `value` with the number of decimals that gives `magnitude` four significant digits.
fn format_at_magnitude(value: f64, magnitude: f64) -> String {
    match magnitude {
        0.0 => "0".into(),
        1e-3..1e9 => format!("{value:.*}", (3.0 - magnitude.log10().floor()).max(0.0) as usize),
        _ => format!("{value:.3e}"),
    }
}
