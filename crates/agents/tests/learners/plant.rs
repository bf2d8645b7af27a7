//! A double integrator with variations, and its exact LQR cost.

use mdp_core::{Dimension, Environment, Generator, Policy, Rule, Space, Status, Step, Stream, evaluate};
use rand::RngExt;

const SAMPLE_TIME: f64 = 0.1;
/// The LQR gain of the default plant, from SciPy's `solve_discrete_are`.
const LQR_GAIN: [f64; 2] = [2.7617, 2.6491];

#[derive(Clone)]
pub struct Plant {
    pub state_bound: f64,
    pub action_bound: f64,
    pub episode_length: u64,
    pub reward_offset: f64,
    /// The power to which the quadratic cost is raised.
    pub cost_exponent: f64,
    /// The cost of exceeding `state_bound`, which then terminates the episode.
    pub failure_cost: Option<f64>,
    /// The maximum of the uniform noise that each step adds to each state variable.
    pub noise_bound: f64,
    /// The previous step's force, if forces take effect one step late.
    pub delayed_force: Option<f64>,
    pub state: [f64; 2],
    pub step_count: u64,
    pub generator: Generator,
}

impl Default for Plant {
    fn default() -> Self {
        Self {
            state_bound: 3.0,
            action_bound: 5.0,
            episode_length: 50,
            reward_offset: 0.0,
            cost_exponent: 1.0,
            failure_cost: None,
            noise_bound: 0.0,
            delayed_force: None,
            state: [0.0; 2],
            step_count: 0,
            generator: Stream::Environment.generator(0),
        }
    }
}

impl Plant {
    /// The cost of `policy` over that of the LQR, on the same 20 episodes of 50 steps.
    pub fn compute_cost_ratio(&self, policy: &mut impl Policy<[f64], [f64]>) -> f64 {
        let mut lqr = Rule::new(|state: &[f64]| [-LQR_GAIN[0] * state[0] - LQR_GAIN[1] * state[1]]);
        self.compute_cost(policy) / self.compute_cost(&mut lqr)
    }

    fn compute_cost(&self, policy: &mut impl Policy<[f64], [f64]>) -> f64 {
        let mut copy =
            Self { reward_offset: 0.0, generator: Stream::Evaluation.generator(0), ..self.clone() };
        evaluate(policy, &mut copy, 20, 50).unwrap().iter().map(|episode| -episode.total_reward).sum()
    }
}

impl Environment for Plant {
    type Observation = [f64];
    type Action = [f64];
    type Error = !;

    fn reset(&mut self) -> Result<&[f64], !> {
        self.state = [(); 2].map(|()| self.generator.random_range(-1.0..1.0));
        self.step_count = 0;
        Ok(&self.state)
    }

    fn step(&mut self, action: &[f64]) -> Result<Step<'_, [f64]>, !> {
        let [position, speed] = self.state;
        let force = action[0].clamp(-self.action_bound, self.action_bound);
        let cost = (position * position + 0.1 * speed * speed + 0.1 * force * force).powf(self.cost_exponent);
        let force = self.delayed_force.as_mut().map_or(force, |delayed| std::mem::replace(delayed, force));
        let state = [position + SAMPLE_TIME * speed, speed + SAMPLE_TIME * force];
        self.state = state.map(|value| value + self.noise_bound * self.generator.random_range(-1.0..1.0));
        self.step_count += 1;
        let failure_cost = self.failure_cost.filter(|_| self.state[0].abs() > self.state_bound);
        Ok(Step {
            observation: &self.state,
            reward: self.reward_offset - cost - failure_cost.unwrap_or(0.0),
            status: Status::new(failure_cost.is_some(), self.step_count == self.episode_length),
        })
    }

    fn observation_space(&self) -> Space {
        [Dimension::new(-self.state_bound, self.state_bound); 2].into()
    }

    fn action_space(&self) -> Space {
        [Dimension::new(-self.action_bound, self.action_bound)].into()
    }
}
