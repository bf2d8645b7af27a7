//! Settings of Distributed Q-learning.

use mdp_core::SettingError;
use mdp_core::setting::{STEP, UNIT, check};
use serde::{Deserialize, Serialize};

/// Settings for [`DistributedQ`](super::DistributedQ).
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TourSettings {
    /// The number of tours in each round, at least 1. Default: 10.
    pub agents: u64,
    /// Fraction `α` of the error applied per update, in (0, 1]. Default: 0.7.
    pub step_size: f64,
    /// Weight `γ` of the next city's value, in [0, 1]. Default: 0.6.
    pub discount: f64,
    /// The probability `ε`, in [0, 1], of sampling an edge in proportion to its score instead of
    /// taking the best. Default: 0.1.
    pub epsilon: f64,
    /// The fraction by which values decay toward their initial value after each round, in [0, 1]. At 0,
    /// all edges that were ever in a best tour converge to the same value. Default: 0.3.
    pub forgetting: f64,
    /// Learning restarts after this many rounds per city without a shorter tour, at
    /// least 1. The best tour is kept. Default: 2.
    pub patience: u64,
    /// The exponent `β` of the heuristic, in [0, 20]. Default: 1.2.
    pub exponent: f64,
    /// The length of each city's candidate list, its edges of highest `H`, at least 1. Default: 8.
    pub shortlist: usize,
    /// Whether the two directions of an edge share one value.
    /// Default: false.
    pub symmetric: bool,
}

impl Default for TourSettings {
    fn default() -> Self {
        Self {
            agents: 10,
            step_size: 0.7,
            discount: 0.6,
            epsilon: 0.1,
            forgetting: 0.3,
            patience: 2,
            exponent: 1.2,
            shortlist: 8,
            symmetric: false,
        }
    }
}

impl TourSettings {
    /// Fails on the first setting that is out of range.
    pub fn validate(&self) -> Result<(), SettingError> {
        let Self {
            agents,
            step_size,
            discount,
            epsilon,
            forgetting,
            patience,
            exponent,
            shortlist,
            symmetric: _,
        } = *self;
        check("agents", agents, 1..)?;
        check("step_size", step_size, STEP)?;
        check("discount", discount, UNIT)?;
        check("epsilon", epsilon, UNIT)?;
        check("forgetting", forgetting, UNIT)?;
        check("patience", patience, 1..)?;
        check("exponent", exponent, 0.0..=20.0)?;
        check("shortlist", shortlist, 1..)
    }
}
