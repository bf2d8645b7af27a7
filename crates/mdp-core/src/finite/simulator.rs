//! A model as an environment.

use alloc::vec::Vec;
use core::borrow::Borrow;

use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::error::IllegalAction;
use super::model::{Csr, FiniteMdp};
use crate::select::weighted;
use crate::{AgentError, Environment, Generator, Legal, Space, Status, Step, Stream};

/// Samples episodes from a [`FiniteMdp`], which it owns or borrows. A step returns the sampled
/// outcome's reward, or its negated cost.
///
/// ```
/// use mdp_core::finite::{Builder, Outcome, Simulator};
/// use mdp_core::{Rule, Status, rollout};
///
/// let mut builder = Builder::new();
/// builder.add_named("here", "stay", Outcome::new("here", 1.0, 2.0));
/// let mut simulator = Simulator::new(builder.build()?, 7).with_time_limit(10);
/// let episode = rollout(&mut Rule::new(|_: &usize| 0), &mut simulator, 50, |_| ())?;
/// assert_eq!((episode.total_reward, episode.status), (20.0, Status::Truncated));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct Simulator<M = FiniteMdp> {
    mdp: M,
    /// Start states with their cumulative probabilities.
    #[serde(skip)]
    starts: Vec<(usize, f64)>,
    #[serde(skip)]
    every_action_is_legal: bool,
    time_limit: u64,
    steps: u64,
    state: usize,
    generator: Generator,
}

crate::validate_on_load!(Simulator<M: Borrow<FiniteMdp>>);

impl<M: Borrow<FiniteMdp>> Simulator<M> {
    /// A simulator with no time limit. Episodes start in the model's start distribution, restricted to
    /// non-terminal states if it has any.
    pub fn new(mdp: M, seed: u64) -> Self {
        let mut simulator = Self {
            mdp,
            starts: Vec::new(),
            every_action_is_legal: false,
            time_limit: u64::MAX,
            steps: 0,
            state: 0,
            generator: Stream::Environment.generator(seed),
        };
        simulator.compute_derived_fields();
        simulator.state = simulator.starts[0].0;
        simulator
    }

    fn compute_derived_fields(&mut self) {
        let model: &FiniteMdp = self.mdp.borrow();
        self.every_action_is_legal = model.states().checked_mul(model.actions()) == Some(model.rewards.len());
        self.starts = model.start();
        let has_actions = |&(state, _): &(usize, f64)| !model.choices(state).is_empty();
        if self.starts.iter().any(has_actions) {
            self.starts.retain(has_actions);
        }
        let mut total = 0.0;
        for (_, probability) in &mut self.starts {
            total += *probability;
            *probability = total;
        }
    }

    fn validate(&mut self) -> Result<(), AgentError> {
        self.compute_derived_fields();
        AgentError::check_index("state", self.state, self.mdp().states())
    }

    /// Truncates episodes after this many steps.
    #[must_use]
    pub fn with_time_limit(self, steps: u64) -> Self {
        Self { time_limit: steps, ..self }
    }

    /// Starts an episode in `state`, which must be one of the model's.
    pub fn reset_to(&mut self, state: usize) -> Result<&usize, AgentError> {
        AgentError::check_index("state", state, self.mdp().states())?;
        (self.state, self.steps) = (state, 0);
        Ok(&self.state)
    }

    /// The model being simulated.
    #[inline]
    pub fn mdp(&self) -> &FiniteMdp {
        self.mdp.borrow()
    }
}

impl<M: Borrow<FiniteMdp>> Environment for Simulator<M> {
    type Observation = usize;
    type Action = usize;
    type Error = IllegalAction;

    fn reset(&mut self) -> Result<&usize, IllegalAction> {
        let last = self.starts.len() - 1;
        let sample = self.generator.random::<f64>() * self.starts[last].1;
        self.state =
            self.starts[self.starts[..last].partition_point(|&(_, cumulative)| cumulative <= sample)].0;
        self.steps = 0;
        Ok(&self.state)
    }

    #[inline]
    fn step(&mut self, &action: &usize) -> Result<Step<'_, usize>, IllegalAction> {
        let mdp: &FiniteMdp = self.mdp.borrow();
        let choice = mdp.choice(self.state, action).ok_or(IllegalAction { state: self.state, action })?;
        let span = mdp.get_outcome_range(choice);
        let mut index = span.start;
        if span.len() > 1 {
            let probabilities = mdp.probabilities[span].iter().copied().enumerate();
            index += weighted(probabilities, self.generator.random()).unwrap_or(0);
        }
        let next = mdp.successors[index];
        self.state = (next & !Csr::TERMINAL_BIT) as usize;
        self.steps = self.steps.saturating_add(1);
        Ok(Step {
            observation: &self.state,
            reward: *mdp.outcome_rewards.get(index).unwrap_or(&mdp.rewards[choice]),
            status: Status::new(next & Csr::TERMINAL_BIT != 0, self.steps >= self.time_limit),
        })
    }

    fn observation_space(&self) -> Space {
        Space::Discrete(self.mdp().states())
    }

    fn action_space(&self) -> Space {
        Space::Discrete(self.mdp().actions())
    }

    #[inline]
    fn legal_actions(&self) -> Legal<'_> {
        if self.every_action_is_legal {
            Legal::All
        } else {
            Legal::Only(self.mdp().legal_actions(self.state))
        }
    }

    fn reseed(&mut self, seed: u64) {
        self.generator = Stream::Environment.generator(seed);
    }
}
