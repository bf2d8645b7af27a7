//! Single steps, for a caller that owns the loop.

use mdp_core::{Cancellation, Legal, Policy, Transition};

use super::Session;
use crate::environment::AdvisedAction;
use crate::error::{Error, Result};
use crate::learner::LearnerMut;

/// A loop of your own. A discrete observation or action is a slice of one number. `stream` identifies one
/// of several environments; with `None`, episode boundaries are also inferred from the observations.
impl Session {
    /// Chooses an action for `stream`, with exploration.
    pub fn act(&mut self, stream: Option<usize>, observation: &[f64], legal: Legal<'_>) -> Result<&[f64]> {
        self.act_with_advice(stream, observation, legal, None)
    }

    /// As [`act`](Self::act), guided by `advice` if there is any.
    pub fn act_with_advice(
        &mut self,
        stream: Option<usize>,
        observation: &[f64],
        legal: Legal<'_>,
        advice: Option<&AdvisedAction>,
    ) -> Result<&[f64]> {
        let learner = self.state.get_flat_learner()?;
        learner.select_stream(stream)?;
        learner.act(observation, legal, advice, &mut self.action)?;
        Ok(&self.action)
    }

    /// Learns from one transition of `stream`. The latest policy becomes the selected one.
    pub fn observe(&mut self, stream: Option<usize>, transition: Transition<'_, [f64], [f64]>) -> Result<()> {
        self.state.observe(stream, transition)
    }

    /// The action of the selected policy.
    pub fn predict(&mut self, observation: &[f64], legal: Legal<'_>) -> Result<&[f64]> {
        if self.is_latest_policy_selected() {
            self.state.get_flat_learner()?.predict(observation, legal, &mut self.action)?;
            return Ok(&self.action);
        }
        let policy = self.predictor.take().map_or_else(|| self.get_policy(), Ok)?;
        let policy = self.predictor.insert(policy);
        policy.check_no_memory()?;
        Ok(policy.greedy_among(observation, legal)?)
    }

    /// Truncates the episode of every stream, without recording its return.
    pub fn abandon_episodes(&mut self) {
        self.state.abandon_episodes();
    }

    /// Runs the updates that the setting `update_limit` has deferred.
    pub fn catch_up(&mut self, cancellation: &Cancellation) -> Result<()> {
        self.state.get_flat_learner()?.catch_up(cancellation)
    }

    /// The learner. After training it directly, call [`discard_best_policy`](Self::discard_best_policy).
    pub fn get_learner(&mut self) -> Result<LearnerMut<'_>> {
        self.state.family.get_learner().ok_or_else(Error::reject_fixed_problem)
    }

    /// Makes the learner's latest policy the selected one.
    pub fn discard_best_policy(&mut self) {
        self.state.discard_best_policy();
    }
}
