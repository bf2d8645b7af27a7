//! The answer to a query.

use mdp_core::Note;
use serde::{Deserialize, Serialize};

use super::query::Direction;
use super::settings::Method;

/// The output of [`solve_query`](super::solve_query). Amounts are as the model states them: costs
/// are not negated.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Solution {
    /// The value of each state, which may be infinite at discount 1.
    ///
    /// With a horizon, those of stage 0. Under the average criterion, the relative values `h` with
    /// `g + h(s) = Σ p (r + h(s′))` and `h = 0` in state 0. With a constraint, those of the returned policy.
    pub values: Vec<f64>,
    /// The action in each state, or `None` where the process has stopped. Following it loses at most
    /// twice the error bound. Where a constrained policy is randomised, its likeliest action.
    pub policy: Vec<Option<usize>>,
    /// No finite value is further than this from the exact one, rounding included. Under the average
    /// criterion it bounds the error of the gains, and with a constraint that of the start value. It
    /// exceeds the tolerance only where double precision can prove no better.
    pub error_bound: f64,
    /// The method that finished the work; at discount 1, on the largest strongly connected component.
    pub method: Method,
    /// How many times that method improved or confirmed the policy.
    pub iterations: u64,
    /// The direction in which the objective was optimised.
    pub direction: Direction,
    /// The expected value, or gain, under the start distribution. `None` if that is ∞ − ∞.
    pub start_value: Option<f64>,
    /// Under the average criterion, the reward per step from each state.
    pub gains: Option<Vec<f64>>,
    /// With a horizon, every stage. Stage 0 comes first, with all stages still to go.
    pub stages: Vec<Stage>,
    /// With a constraint, the randomised policy and the shadow price.
    pub constrained: Option<ConstrainedPolicy>,
    /// Present if the query asks for it.
    pub explanation: Option<Explanation>,
    /// Facts that qualify the result.
    pub notes: Vec<Note>,
}

/// One stage of a finite horizon.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stage {
    /// For each state, the value of this stage and all later ones.
    pub values: Vec<f64>,
    /// The action in each state, or `None` where the process has stopped.
    pub policy: Vec<Option<usize>>,
}

/// The optimal policy under a constraint.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ConstrainedPolicy {
    /// The derivative of the start value with respect to the limit; 0 if the constraint is inactive.
    pub shadow_price: f64,
    /// The expected total of the constrained reward from the start.
    pub total: f64,
    /// The probability of each [choice](mdp_core::finite::FiniteMdp::choice) in its state. It is
    /// `None` only if the optimum idles for ever with a probability between 0 and 1, which no
    /// stationary policy does.
    pub probabilities: Option<Vec<f64>>,
    /// In that case, the deterministic policies, with their probabilities, of which one is drawn at
    /// the start. Otherwise empty.
    pub mixture: Vec<(f64, Vec<Option<usize>>)>,
}

/// Why the policy is optimal, and what it does. The error bound does not cover these figures.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Explanation {
    /// For each [choice](mdp_core::finite::FiniteMdp::choice), the value of taking it once and then
    /// following the policy. NaN where the process has stopped, or where it is ∞ − ∞.
    pub action_values: Vec<f64>,
    /// For each state, by how much the policy's action is better than the best other one, and at
    /// least 0. `None` with fewer than two actions.
    pub margins: Vec<Option<f64>>,
    /// For each state, the expected discounted number of visits from the start, which may be
    /// infinite. A terminal transition visits its next state. Under the average criterion, the
    /// long-run fraction of steps.
    pub visits: Vec<f64>,
    /// The expected discounted total from the start of each reward and of `steps`, or NaN if it has
    /// no limit. Under the average criterion, the amount per step.
    pub totals: Vec<(String, f64)>,
}
