//! Structure from Exploration: the transition function, estimated by counting.

use mdp_core::finite::Outcome;
use mdp_core::setting::check;
use mdp_core::{AgentError, SettingError, Transition, validate_on_load};
use serde::{Deserialize, Serialize};

use crate::learn::{EmpiricalModel, OutcomeCount};
use crate::stored::MAX_COUNT;

/// The number of transitions to which an imported estimate is scaled down.
const MAX_IMPORTED_STEPS: u64 = 1 << 23;

/// The maximum-likelihood model of a finite problem, from the recorded transitions.
///
/// This is Structure from Exploration (Bianchi and Costa, §3.2). It takes four bytes for each state
/// and action, and one record for each distinct transition.
///
/// ```
/// use mdp_core::{Status, Step, Transition};
/// use tabular::structure::TransitionEstimate;
///
/// let mut estimate = TransitionEstimate::new(2, 1);
/// for (next_state, reward) in [(0, 0.0), (1, 1.0), (1, 2.0), (1, 3.0)] {
///     let step = Step { observation: &next_state, reward, status: Status::Running };
///     estimate.record_transition(Transition::new(&0, &0, step))?;
/// }
/// assert!(estimate.iter_outcomes(0, 0).map(|outcome| outcome.probability).eq([0.75, 0.25]));
/// assert_eq!(estimate.iter_outcomes(1, 0).count(), 0);
/// # Ok::<(), mdp_core::AgentError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct TransitionEstimate {
    state_count: usize,
    action_count: usize,
    step_count: u64,
    model: EmpiricalModel,
}

validate_on_load!(TransitionEstimate);

impl TransitionEstimate {
    /// Creates an estimate with no transitions.
    pub fn new(state_count: usize, action_count: usize) -> Self {
        Self {
            state_count,
            action_count,
            step_count: 0,
            model: EmpiricalModel::new(state_count * action_count),
        }
    }

    fn validate(&self) -> Result<(), SettingError> {
        check("action_count", self.action_count, 1..)?;
        check("step_count", self.step_count, ..=MAX_COUNT)?;
        self.model.validate(self.state_count, self.state_count.saturating_mul(self.action_count))
    }

    /// Returns the number of states.
    pub fn get_state_count(&self) -> usize {
        self.state_count
    }

    /// Returns the number of actions.
    pub fn get_action_count(&self) -> usize {
        self.action_count
    }

    /// Returns the number of transitions recorded.
    pub fn get_step_count(&self) -> u64 {
        self.step_count
    }

    /// Counts one transition. A truncation is not terminal.
    #[inline]
    pub fn record_transition(&mut self, transition: Transition<'_, usize, usize>) -> Result<(), AgentError> {
        let Transition {
            observation: &state, action: &action, next_observation: &next_state, reward, ..
        } = transition;
        AgentError::check_index("state", state, self.state_count)?;
        AgentError::check_index("action", action, self.action_count)?;
        AgentError::check_index("state", next_state, self.state_count)?;
        AgentError::check_finite("reward", &[reward], self.step_count + 1)?;
        self.step_count += 1;
        self.model.record(state * self.action_count + action, reward, next_state, transition.is_terminal());
        Ok(())
    }

    /// Returns the observed outcomes of `action` in `state`, each with its frequency and mean reward.
    pub fn iter_outcomes(&self, state: usize, action: usize) -> impl Iterator<Item = Outcome> {
        let entry = (state < self.state_count && action < self.action_count)
            .then(|| state * self.action_count + action);
        entry.into_iter().flat_map(|entry| self.model.iter_probabilities(entry)).map(
            |(record, probability)| Outcome {
                next: record.next_state,
                probability,
                reward: record.mean_reward,
                terminal: record.is_terminal,
            },
        )
    }

    /// Returns the state, the action and the statistics of every distinct transition.
    pub(super) fn iter_records(&self) -> impl Iterator<Item = (usize, usize, &OutcomeCount)> {
        (0..self.state_count).flat_map(move |state| {
            (0..self.action_count).flat_map(move |action| {
                self.model
                    .iter_outcomes(state * self.action_count + action)
                    .map(move |record| (state, action, record))
            })
        })
    }

    /// Adds the transitions of `source` whose states have a counterpart under `map_state`.
    pub(super) fn import_transitions(
        &mut self,
        source: &Self,
        map_state: impl Fn(usize) -> Option<usize>,
        has_same_goal: bool,
    ) {
        let divisor = source.step_count.div_ceil(MAX_IMPORTED_STEPS).max(1);
        let state_count = self.state_count;
        let map_state = |state| map_state(state).filter(|&state| state < state_count);
        for (state, action, record) in source.iter_records() {
            if action < self.action_count
                && (has_same_goal || !record.is_terminal)
                && let (Some(state), Some(next_state)) = (map_state(state), map_state(record.next_state))
            {
                let entry = state * self.action_count + action;
                for _ in 0..record.count.min(source.step_count).div_ceil(divisor) {
                    self.model.record(entry, record.mean_reward, next_state, record.is_terminal);
                    self.step_count += 1;
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use mdp_core::{Status, Step};

    use super::*;

    fn record_step(estimate: &mut TransitionEstimate, reward: f64, status: Status) -> Result<(), AgentError> {
        estimate.record_transition(Transition::new(&0, &0, Step { observation: &1, reward, status }))
    }

    #[test]
    fn a_truncation_is_not_terminal() {
        let mut estimate = TransitionEstimate::new(2, 1);
        record_step(&mut estimate, 1.0, Status::Truncated).unwrap();
        record_step(&mut estimate, 1.0, Status::Terminated).unwrap();
        assert!(estimate.iter_outcomes(0, 0).eq([Outcome::terminal(1, 0.5, 1.0), Outcome::new(1, 0.5, 1.0)]));
    }

    #[test]
    fn a_state_or_action_that_does_not_exist_has_no_outcomes() {
        let mut estimate = TransitionEstimate::new(2, 1);
        let step = Step { observation: &0, reward: 1.0, status: Status::Running };
        estimate.record_transition(Transition::new(&1, &0, step)).unwrap();
        let counts =
            [(1, 0), (0, 1), (2, 0)].map(|(state, action)| estimate.iter_outcomes(state, action).count());
        assert_eq!(counts, [1, 0, 0]);
    }

    #[test]
    fn rejected_input_changes_nothing() {
        let mut estimate = TransitionEstimate::new(2, 1);
        assert!(record_step(&mut estimate, f64::NAN, Status::Running).is_err());
        assert_eq!(estimate, TransitionEstimate::new(2, 1));
        assert!(record_step(&mut TransitionEstimate::new(1, 1), 0.0, Status::Running).is_err());
    }
}
