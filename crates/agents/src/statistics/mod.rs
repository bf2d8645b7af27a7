//! Running statistics of observations and rewards, from which the learners derive their scales.

mod features;
mod range;
mod returns;

pub use features::FeatureStatistics;
pub use returns::{DiscountedSum, ReturnStatistics};
