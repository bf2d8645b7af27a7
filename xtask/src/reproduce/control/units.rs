//! An agent that sees its problem in other units.

use agents::{NeuralQ, Settings};
use mdp_core::{Agent, AgentError, Dimension, Environment, Legal, Policy, SettingError, Space, Transition};

#[derive(Clone, Copy)]
pub struct Units {
    /// The factor on rewards.
    pub reward_scale: f64,
    /// The factor on observations, and what is then added.
    pub scale: f64,
    pub offset: f64,
    /// Whether the agent is given the bounds of observations other than angles.
    pub has_bounds: bool,
    /// The bounds that the action appears to have.
    pub actions: Option<[f64; 2]>,
}

impl Units {
    pub const IDENTITY: Self =
        Self { reward_scale: 1.0, scale: 1.0, offset: 0.0, has_bounds: true, actions: None };

    fn convert_observation(&self, values: &[f64]) -> Vec<f64> {
        values.iter().map(|value| self.scale * value + self.offset).collect()
    }
}

/// Converts between a problem with one action dimension and an agent in other [`Units`].
pub struct ConvertingAgent {
    agent: NeuralQ,
    units: Units,
    /// The action's bounds for the problem, and for the agent.
    problem_bounds: Dimension,
    agent_bounds: Dimension,
    action: [f64; 1],
}

impl ConvertingAgent {
    pub fn new(environment: &impl Environment, units: Units, seed: u64) -> Result<Self, SettingError> {
        let problem_bounds = environment.action_space().dimensions("action_space")?[0];
        let agent_bounds = units.actions.map_or(problem_bounds, |[low, high]| Dimension::new(low, high));
        let space = environment.observation_space();
        let dimensions =
            space.dimensions("observation_space")?.iter().map(|&Dimension { low, high, periodic }| {
                let bounds = units.convert_observation(&[low, high]);
                if units.has_bounds || periodic {
                    Dimension { low: bounds[0], high: bounds[1], periodic }
                } else {
                    Dimension::unbounded()
                }
            });
        let agent = NeuralQ::for_spaces(
            &Space::Continuous(dimensions.collect()),
            &[agent_bounds].into(),
            Settings::default(),
            seed,
        )?;
        Ok(Self { agent, units, problem_bounds, agent_bounds, action: [0.0] })
    }

    fn convert_action(&mut self, action: f64) -> &[f64] {
        self.action = [self.problem_bounds.denormalise(self.agent_bounds.normalise(action))];
        &self.action
    }
}

impl Agent<[f64], [f64]> for ConvertingAgent {
    fn act_among(&mut self, observation: &[f64], _: Legal<'_>) -> Result<&[f64], AgentError> {
        let action = self.agent.act(&self.units.convert_observation(observation))?[0];
        Ok(self.convert_action(action))
    }

    fn observe(&mut self, transition: Transition<'_, [f64], [f64]>) -> Result<(), AgentError> {
        self.agent.observe(Transition {
            observation: &self.units.convert_observation(transition.observation),
            action: &[self.agent_bounds.denormalise(self.problem_bounds.normalise(transition.action[0]))],
            reward: self.units.reward_scale * transition.reward,
            next_observation: &self.units.convert_observation(transition.next_observation),
            ..transition
        })
    }

    fn abandon_episode(&mut self) {
        self.agent.abandon_episode();
    }
}

impl Policy<[f64], [f64]> for ConvertingAgent {
    fn greedy_among(&mut self, observation: &[f64], _: Legal<'_>) -> Result<&[f64], AgentError> {
        let action = self.agent.greedy(&self.units.convert_observation(observation))?[0];
        Ok(self.convert_action(action))
    }
}
