//! Advice from an existing controller.

use mdp_core::{Agent, AgentError, Legal, Policy, Transition};
use serde::{Deserialize, Serialize};

use super::agent::NeuralQ;
use crate::action::Action;

/// The default lifetime of advice, in steps.
const DEFAULT_LIFETIME: u64 = 5000;

/// [`NeuralQ`] that starts from your controller, whose influence decays to zero.
///
/// This is the choice rule `Q + ξH` of Bianchi and Costa for continuous problems. The advised action
/// is taken unless the agent's own has a value that is higher by more than `ξ`, which falls to zero over
/// the advice's lifetime. Meanwhile the agent does up to four times its usual updates. As a [`Policy`]
/// this is the same rule without noise, so it starts as your controller; `agent.policy()` is the
/// agent's alone.
///
/// ```
/// use agents::{Advised, NeuralQ, Settings};
/// use envs::control::MountainCar;
/// use mdp_core::{Budget, Rule, Status, train};
///
/// let mut car = MountainCar::new(0);
/// let push_along = Rule::new(|observation: &[f64]| if observation[1] < 0.0 { 0 } else { 2 });
/// let mut agent = Advised::new(NeuralQ::new(&car, Settings::default(), 0)?, push_along);
/// let episodes = train(&mut agent, &mut car, Budget::Episodes(1))?;
/// assert_eq!(episodes[0].status, Status::Terminated);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(bound(serialize = "P: Serialize", deserialize = "A: Action, P: Deserialize<'de>"))]
pub struct Advised<A, P> {
    /// The learner.
    pub agent: NeuralQ<A>,
    controller: P,
    first_step: u64,
    lifetime: u64,
}

impl<A: Action, P: Policy<[f64], A::Borrowed>> Advised<A, P> {
    /// Advises `agent` for its next 5,000 steps. The `controller` can be a
    /// [`Rule`](mdp_core::Rule) or the policy of an earlier run.
    pub fn new(agent: NeuralQ<A>, controller: P) -> Self {
        Self { first_step: agent.steps(), agent, controller, lifetime: DEFAULT_LIFETIME }
    }

    /// Sets the advice's lifetime to `steps`.
    #[must_use]
    pub fn lasting(self, steps: u64) -> Self {
        Self { lifetime: steps, ..self }
    }

    /// Falls linearly from 1 to 0 over the advice's lifetime. It is `None` once the advice has expired.
    fn get_advice_weight(&self) -> Option<f64> {
        let age = self.agent.steps().saturating_sub(self.first_step);
        (age < self.lifetime).then(|| 1.0 - age as f64 / self.lifetime as f64)
    }
}

impl<A: Action, P: Policy<[f64], A::Borrowed>> Agent<[f64], A::Borrowed> for Advised<A, P> {
    fn act_among(&mut self, observation: &[f64], legal: Legal<'_>) -> Result<&A::Borrowed, AgentError> {
        let Some(weight) = self.get_advice_weight() else { return self.agent.act_among(observation, legal) };
        // The agent validates the observation before the user's controller sees it.
        self.agent.greedy_among(observation, legal)?;
        let advice = self.controller.greedy_among(observation, legal)?;
        self.agent.act_with_advice(observation, legal, advice, weight)
    }

    fn observe(&mut self, transition: Transition<'_, [f64], A::Borrowed>) -> Result<(), AgentError> {
        self.agent.observe(transition)?;
        if transition.is_last() {
            self.controller.reset();
        }
        Ok(())
    }

    fn abandon_episode(&mut self) {
        self.agent.abandon_episode();
        self.controller.reset();
    }

    fn select_stream(&mut self, stream: Option<usize>) -> Result<(), AgentError> {
        self.agent.select_stream(stream)
    }
}

impl<A: Action, P: Policy<[f64], A::Borrowed>> Policy<[f64], A::Borrowed> for Advised<A, P> {
    fn greedy_among(&mut self, observation: &[f64], legal: Legal<'_>) -> Result<&A::Borrowed, AgentError> {
        let Some(weight) = self.get_advice_weight() else {
            return self.agent.greedy_among(observation, legal);
        };
        self.agent.greedy_among(observation, legal)?;
        let advice = self.controller.greedy_among(observation, legal)?;
        self.agent.select_greedy_with_advice(observation, legal, advice, weight)
    }

    fn reset(&mut self) {
        self.controller.reset();
    }
}
