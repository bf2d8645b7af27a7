//! A finite model as the learner's environment.

use envs::starts::LeastVisited;
use mdp_core::finite::{FiniteMdp, IllegalAction, Simulator};
use mdp_core::setting::check;
use mdp_core::{Environment, Legal, Space, Step, validate_on_load};
use serde::{Deserialize, Serialize};

use crate::error::Result;

/// A simulator whose actions are numbered from 0 within each state, so that a table needs only the
/// state-action pairs that the model has.
#[derive(Clone, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub(super) struct TrainingEnvironment {
    simulator: AnySimulator,
    state: usize,
    /// 0, 1, 2, … up to the largest number of actions in a state.
    #[serde(skip)]
    action_indices: Vec<usize>,
}

validate_on_load!(TrainingEnvironment);

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum AnySimulator {
    Plain(Simulator),
    LeastVisited(LeastVisited<Simulator>),
}

impl TrainingEnvironment {
    pub fn new(simulator: Simulator, has_least_visited_starts: bool) -> Result<Self> {
        let simulator = if has_least_visited_starts {
            AnySimulator::LeastVisited(LeastVisited::new(simulator)?)
        } else {
            AnySimulator::Plain(simulator)
        };
        let mut environment = Self { simulator, state: 0, action_indices: Vec::new() };
        environment.validate()?;
        Ok(environment)
    }

    #[inline]
    pub fn get_mdp(&self) -> &FiniteMdp {
        match &self.simulator {
            AnySimulator::Plain(simulator) => simulator.mdp(),
            AnySimulator::LeastVisited(wrapper) => wrapper.get_inner().mdp(),
        }
    }

    /// The number of actions in each state.
    pub fn count_actions(&self) -> Vec<usize> {
        let mdp = self.get_mdp();
        (0..mdp.states()).map(|state| mdp.choices(state).len()).collect()
    }

    /// Also rebuilds `action_indices`.
    fn validate(&mut self) -> Result<()> {
        self.action_indices = (0..self.count_actions().into_iter().max().unwrap_or(0)).collect();
        Ok(check("state", self.state, ..self.get_mdp().states())?)
    }
}

impl Environment for TrainingEnvironment {
    type Observation = usize;
    type Action = usize;
    type Error = IllegalAction;

    fn reset(&mut self) -> Result<&usize, IllegalAction> {
        self.state = *match &mut self.simulator {
            AnySimulator::Plain(simulator) => simulator.reset(),
            AnySimulator::LeastVisited(wrapper) => wrapper.reset(),
        }?;
        Ok(&self.state)
    }

    #[inline]
    fn step(&mut self, &index: &usize) -> Result<Step<'_, usize>, IllegalAction> {
        let actions = self.get_mdp().legal_actions(self.state);
        let action = *actions.get(index).ok_or(IllegalAction { state: self.state, action: index })?;
        let step = match &mut self.simulator {
            AnySimulator::Plain(simulator) => simulator.step(&action),
            AnySimulator::LeastVisited(wrapper) => wrapper.step(&action),
        }?;
        self.state = *step.observation;
        Ok(step)
    }

    fn observation_space(&self) -> Space {
        Space::Discrete(self.get_mdp().states())
    }

    fn action_space(&self) -> Space {
        Space::Discrete(self.action_indices.len())
    }

    #[inline]
    fn legal_actions(&self) -> Legal<'_> {
        match self.get_mdp().choices(self.state).len() {
            count if count == self.action_indices.len() => Legal::All,
            count => Legal::Only(&self.action_indices[..count]),
        }
    }

    fn reseed(&mut self, seed: u64) {
        match &mut self.simulator {
            AnySimulator::Plain(simulator) => simulator.reseed(seed),
            AnySimulator::LeastVisited(wrapper) => wrapper.reseed(seed),
        }
    }
}
