//! Validation of settings on construction.
//!
//! ```
//! use mdp_core::setting::{STEP, check};
//!
//! let error = check("step_size", 1.5, STEP).unwrap_err();
//! assert_eq!(error.to_string(), "`step_size` is 1.5, but must be in (0, 1]");
//! assert!(check("step_size", f64::NAN, STEP).is_err());
//! ```

use alloc::format;
use alloc::string::{String, ToString};
use core::fmt::Display;
use core::ops::Bound::{self, Excluded, Included, Unbounded};
use core::ops::RangeBounds;

/// A range of real numbers whose ends may each be open or closed.
pub type Interval = (Bound<f64>, Bound<f64>);

/// [0, 1]: probabilities, discounts and trace decays.
pub const UNIT: Interval = (Included(0.0), Included(1.0));
/// (0, 1]: step sizes.
pub const STEP: Interval = (Excluded(0.0), Included(1.0));
/// (0, ∞).
pub const POSITIVE: Interval = (Excluded(0.0), Excluded(f64::INFINITY));
/// [0, ∞).
pub const NON_NEGATIVE: Interval = (Included(0.0), Excluded(f64::INFINITY));
/// Any number but NaN and the infinities.
pub const FINITE: Interval = (Excluded(f64::NEG_INFINITY), Excluded(f64::INFINITY));

/// A setting or space that cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{field}` is {value}, but must be {allowed}")]
pub struct SettingError {
    field: String,
    value: String,
    allowed: String,
}

impl SettingError {
    /// Displays as "`field` is `value`, but must be `allowed`".
    pub fn new(field: impl Display, value: impl Display, allowed: impl Display) -> Self {
        Self { field: field.to_string(), value: value.to_string(), allowed: allowed.to_string() }
    }

    /// The name of the invalid setting.
    pub fn field(&self) -> &str {
        &self.field
    }
}

/// Fails unless `value` lies in `allowed`. NaN lies in no range that has a bound.
pub fn check<T: PartialOrd + Display>(
    field: &str,
    value: T,
    allowed: impl RangeBounds<T>,
) -> Result<(), SettingError> {
    if allowed.contains(&value) {
        return Ok(());
    }
    let low = match allowed.start_bound() {
        Included(low) => format!("[{low}"),
        Excluded(low) => format!("({low}"),
        Unbounded => "(-inf".into(),
    };
    let high = match allowed.end_bound() {
        Included(high) => format!("{high}]"),
        Excluded(high) => format!("{high})"),
        Unbounded => "inf)".into(),
    };
    Err(SettingError::new(field, value, format_args!("in {low}, {high}")))
}
