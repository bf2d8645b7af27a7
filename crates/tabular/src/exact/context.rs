//! What every solver is given, and what it returns.

use mdp_core::{Cancellation, Cancelled};

use super::settings::Method;
use super::sparse::Estimate;

/// The parameters that all stages of a solver share.
#[derive(Clone, Copy, Debug)]
pub struct Context<'a> {
    pub tolerance: f64,
    pub method: Method,
    /// The relative rounding error of one backup in the original model.
    pub roundoff: f64,
    /// False only if the original model has no transition to the exit.
    pub can_exit: bool,
    pub cancellation: &'a Cancellation,
}

/// A solution in rewards, before it is converted to the terms of the query.
#[derive(Clone, Debug)]
pub struct SolverOutput {
    pub estimate: Estimate,
    /// The reward per step under the average criterion, otherwise 0.
    pub gain: f64,
    /// Bounds the error of every finite value or, under the average criterion, of the gain.
    pub error_bound: f64,
    pub method: Method,
    pub iteration_count: u64,
}

impl SolverOutput {
    /// Fails unless the values and the error bound are finite.
    pub fn validate(self) -> Result<Self, Failure> {
        let is_finite =
            self.error_bound.is_finite() && self.estimate.values.iter().all(|value| value.is_finite());
        is_finite.then_some(self).ok_or(Failure::Overflow)
    }
}

/// Why a solver returned no solution.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Failure {
    Cancelled,
    /// The total reward from this state has no limit, finite or infinite.
    Undefined(usize),
    /// Without a discount, a policy that never exits appeared to be an improvement.
    ImproperPolicy,
    /// A value exceeds the range of `f64`.
    Overflow,
    /// The equations of a policy could not be solved to the required residual.
    IllConditioned,
    IterationLimit,
}

impl Failure {
    /// Translates the state of a failure in a submodel to the source model.
    pub fn map_state(self, get_source_state: impl FnOnce(usize) -> u32) -> Self {
        match self {
            Self::Undefined(state) => Self::Undefined(get_source_state(state) as usize),
            other => other,
        }
    }
}

impl From<Cancelled> for Failure {
    fn from(Cancelled: Cancelled) -> Self {
        Self::Cancelled
    }
}

/// Separates cancellation, which always propagates, from the failures that have a fallback.
pub fn catch_failure<T>(result: Result<T, Failure>) -> Result<Result<T, Failure>, Cancelled> {
    if matches!(result, Err(Failure::Cancelled)) { Err(Cancelled) } else { Ok(result) }
}
