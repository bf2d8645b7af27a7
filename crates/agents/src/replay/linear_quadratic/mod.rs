//! The linear-quadratic head.
//!
//! If the dynamics are linear and the cost is quadratic, so is `Q(s, a)`, and a network could only
//! approximate what least squares and the Riccati equation give exactly, from a few hundred steps.
//! This is certainty-equivalent LQR (Mania, Tu and Recht, 2019). The size of the residuals decides
//! whether it applies.

mod identification;
mod recovery;
mod regression;
mod regulator;
mod riccati;

pub use self::identification::{FitError, identify_model};
pub use self::recovery::Recovery;
pub use self::regression::fit_robustly;
pub use self::regulator::Regulator;
