//! Why a query has no answer.

use mdp_core::SettingError;
use mdp_core::finite::{FiniteMdp, ModelError, Quoted};

use super::context::Failure;

/// Why a query has no answer. States and actions are given by name, or else by index.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum SolveError {
    /// A field of the query is out of range, or conflicts with another.
    #[error(transparent)]
    Setting(#[from] SettingError),
    /// A name is not in the model, or the probabilities of a stochastic policy are no distribution.
    #[error(transparent)]
    Model(#[from] ModelError),
    /// Without a discount, the total from some state has no limit, finite or infinite.
    #[error(
        "the total from state {} has no limit at discount 1: positive and negative rewards can \
         both recur for ever; use a discount below 1, a horizon or the average per step",
        Quoted(state)
    )]
    Unbounded {
        /// One such state.
        state: String,
    },
    /// No policy satisfies the constraint.
    #[error(
        "no policy satisfies {}: the nearest attainable expected total is {nearest_total}",
        Quoted(constraint)
    )]
    Infeasible {
        /// The constraint, as text.
        constraint: String,
        /// The total of the policy that comes closest.
        nearest_total: f64,
    },
    /// The policy to evaluate does not fit the model.
    #[error("in state {} the policy {problem}", Quoted(state))]
    Policy {
        /// Where it does not fit.
        state: String,
        /// What it does there.
        problem: String,
    },
    /// The values overflow, or depend on events too rare for the solver's precision.
    #[error("the values are too large, or too sensitive to rounding, to compute in double precision")]
    Precision,
    /// Policy iteration, or the search for a constraint's multiplier, reached its iteration limit.
    #[error("the solver did not converge within its iteration limit")]
    IterationLimit,
    /// The computation was cancelled.
    #[error("cancelled")]
    Cancelled,
}

impl SolveError {
    pub(super) fn from_failure(failure: Failure, mdp: &FiniteMdp) -> Self {
        match failure {
            Failure::Cancelled => Self::Cancelled,
            Failure::Undefined(state) => Self::Unbounded { state: mdp.state_names().name(state).into() },
            Failure::IterationLimit => Self::IterationLimit,
            Failure::ImproperPolicy | Failure::Overflow | Failure::IllConditioned => Self::Precision,
        }
    }
}

/// The choice that a policy with `action` takes in `state`, which must offer some action.
pub(super) fn find_choice(mdp: &FiniteMdp, state: usize, action: Option<usize>) -> Result<usize, SolveError> {
    let reject = |problem| SolveError::Policy { state: mdp.state_names().name(state).into(), problem };
    let action = action.ok_or_else(|| reject("has no action".into()))?;
    mdp.choice(state, action).ok_or_else(|| {
        let name = mdp.action_names().name(action);
        reject(format!("takes action {}, which is not offered there", Quoted(&name)))
    })
}
