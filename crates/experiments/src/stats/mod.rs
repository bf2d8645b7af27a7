//! Estimates with 95% confidence intervals, and significance tests.
//!
//! A sample that is empty, or holds a NaN or an infinity, gives `None`. One that is too small for
//! an interval gives an [`Estimate`] without one. Runs that share seeds are paired: compare them
//! with [`compare_paired`], or with [`compare_survival`] if they can be censored. [`welch`] is for
//! independent samples.
//!
//! ```
//! use experiments::stats::{mean, success_rate};
//!
//! let format = |estimate: Option<_>| estimate.map(|estimate| format!("{estimate:.2}"));
//! assert_eq!(format(mean(&[1.0, 2.0, 3.0])).unwrap(), "2.00 [-0.48, 4.48]");
//! assert_eq!(format(mean(&[7.0])).unwrap(), "7.00 (no interval)");
//! assert_eq!(format(success_rate(5, 5)).unwrap(), "1.00 [0.57, 1.00]");
//! ```

mod comparison;
mod estimate;
mod interval;
mod outcome;
mod sample;
mod summary;

pub use comparison::{
    Comparison, Test, Welch, adjust_p_values, compare_paired, compare_survival, format_p_value, welch,
};
pub use estimate::{Estimate, rounded};
pub use interval::{interquartile_mean, mean, success_rate};
pub use outcome::Outcome;
pub use sample::{median, quantile};
pub use summary::Summary;
