//! Heuristic Backpropagation: expected steps to the goal, and the policy that minimises them.

use mdp_core::finite::Outcome;
use mdp_core::{AgentError, Cancellation, Cancelled, Legal, Policy};
use serde::{Deserialize, Serialize};

use super::TransitionEstimate;
use super::cost_graph::{CostGraph, Successor, UNREACHABLE_COST};
use super::repeat_counts::RepeatCounts;

/// The steps added to an action's cost for each time it was taken in the same state in this episode.
const REPEAT_PENALTY: f32 = 1.5;

/// The expected number of steps to the goal after each action in each state.
///
/// This is Heuristic Backpropagation (Bianchi and Costa, §3.2). The paper propagates backward along
/// any observed transition. Here the *expected* cost is propagated, so that a route does not rely on
/// improbable outcomes.
///
/// ```
/// use mdp_core::{Cancellation, Status, Step, Transition};
/// use tabular::structure::{Routes, TransitionEstimate};
///
/// // From state 0, action 0 reaches the goal one time in four. Action 1 always does, through state 1.
/// let mut estimate = TransitionEstimate::new(3, 2);
/// for (state, action, next) in [(0, 0, 0), (0, 0, 0), (0, 0, 0), (0, 0, 2), (0, 1, 1), (1, 0, 2)] {
///     let step = Step { observation: &next, reward: 0.0, status: Status::new(next == 2, false) };
///     estimate.record_transition(Transition::new(&state, &action, step))?;
/// }
/// let routes = Routes::new(&estimate, &Cancellation::default())?;
/// assert_eq!((routes.get_expected_steps(0), routes.get_expected_steps(2)), (Some(2.0), None));
/// assert_eq!(routes.find_action(0), Some(1));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Routes {
    action_count: usize,
    /// The cost of each action in each state. States beyond its end have no known route.
    costs: Vec<f32>,
}

impl Routes {
    /// Computes the routes through the transitions of `estimate`. A termination is a goal if its mean
    /// reward is at least halfway from the lowest terminal reward to the highest.
    pub fn new(estimate: &TransitionEstimate, cancellation: &Cancellation) -> Result<Self, Cancelled> {
        let (mut min_reward, mut max_reward) = (f64::MAX, f64::MIN);
        for (_, _, record) in estimate.iter_records().filter(|(_, _, record)| record.is_terminal) {
            min_reward = min_reward.min(record.mean_reward);
            max_reward = max_reward.max(record.mean_reward);
        }
        let to_successor = |outcome: Outcome| match outcome.terminal {
            false => Successor::State(outcome.next),
            true if outcome.reward - min_reward >= max_reward - outcome.reward => Successor::Goal,
            true => Successor::Failure,
        };
        Self::backpropagate(estimate, cancellation, |state, action, outcomes| {
            let observed = estimate.iter_outcomes(state, action);
            outcomes.extend(observed.map(|outcome| (to_successor(outcome), outcome.probability)));
            1.0
        })
    }

    /// Computes the routes over the states and actions of `estimate`. `list_outcomes` appends the
    /// known outcomes of a state and an action with their probabilities, and returns the action's cost.
    pub(super) fn backpropagate(
        estimate: &TransitionEstimate,
        cancellation: &Cancellation,
        list_outcomes: impl Fn(usize, usize, &mut Vec<(Successor, f64)>) -> f64,
    ) -> Result<Self, Cancelled> {
        let action_count = estimate.get_action_count();
        let mut graph = CostGraph::new(estimate.get_state_count(), action_count);
        let mut outcomes = Vec::new();
        for state in 0..estimate.get_state_count() {
            cancellation.check()?;
            for action in 0..action_count {
                outcomes.clear();
                let cost = list_outcomes(state, action, &mut outcomes);
                graph.add_row(state, cost, &outcomes);
            }
        }
        Ok(Self { action_count, costs: graph.solve_costs(cancellation)? })
    }

    /// Returns the expected number of steps from `state` to the goal, or `None` if no route is known.
    /// A termination that is not a goal counts as a million steps.
    pub fn get_expected_steps(&self, state: usize) -> Option<f64> {
        let action = self.find_action(state)?;
        Some(self.costs[state * self.action_count + action].into())
    }

    /// Returns the action of least expected steps in `state`, or `None` if no route is known.
    pub fn find_action(&self, state: usize) -> Option<usize> {
        self.find_penalised_action(state, Legal::All, &RepeatCounts::default())
    }

    pub(super) fn find_penalised_action(
        &self,
        state: usize,
        legal: Legal<'_>,
        repeat_counts: &RepeatCounts,
    ) -> Option<usize> {
        let costs = self.costs.get(state.checked_mul(self.action_count)?..)?.get(..self.action_count)?;
        let candidates = legal.iter(self.action_count).filter_map(|action| {
            let cost = costs.get(action).filter(|&&cost| f64::from(cost) < UNREACHABLE_COST)?;
            Some((action, cost + REPEAT_PENALTY * repeat_counts.get_count(state, action) as f32))
        });
        candidates.min_by(|first, second| first.1.total_cmp(&second.1)).map(|(action, _)| action)
    }
}

/// The policy that follows [`Routes`].
///
/// The routes come from an estimate, and may lead into a wall. So each repetition of an action in a
/// state adds 1.5 steps to its cost until [`reset`](Policy::reset). In a state with no known route,
/// the policy takes the legal actions in turn.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RoutePolicy {
    routes: Routes,
    #[serde(skip)]
    repeat_counts: RepeatCounts,
    #[serde(skip)]
    action: usize,
}

impl From<Routes> for RoutePolicy {
    fn from(routes: Routes) -> Self {
        Self { routes, repeat_counts: RepeatCounts::default(), action: 0 }
    }
}

impl Policy<usize, usize> for RoutePolicy {
    fn greedy_among(&mut self, &state: &usize, legal: Legal<'_>) -> Result<&usize, AgentError> {
        let Self { routes, repeat_counts, .. } = self;
        // The bound keeps the search finite if a stored `action_count` is damaged.
        let actions = legal.iter(routes.action_count.min(routes.costs.len()));
        self.action = routes
            .find_penalised_action(state, legal, repeat_counts)
            .or_else(|| actions.min_by_key(|&action| repeat_counts.get_count(state, action)))
            .ok_or(AgentError::NoLegalAction)?;
        repeat_counts.record_action(state, self.action);
        Ok(&self.action)
    }

    fn reset(&mut self) {
        self.repeat_counts.clear();
    }
}
