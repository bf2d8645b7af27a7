//! The part that all control problems share: seeding, input checks, the time limit and testing.

use mdp_core::{
    AgentError, Environment, Generator, Policy, RunError, SettingError, Space, Status, Step, Stream,
};
use serde::{Deserialize, Serialize};

use super::plant::{Plant, PlantStep, ScalarAction};
use super::{Goal, Task, TestResult};

/// One of this module's problems. Construct it through its alias, such as [`Pendulum`](super::Pendulum).
///
/// A force beyond its bounds is clipped. An action that has the wrong length, is not finite or does
/// not exist is an error, and leaves the state unchanged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(
    try_from = "StoredSimulator<P, P::State>",
    bound(
        serialize = "P: Serialize, P::State: Serialize",
        deserialize = "P: Deserialize<'de>, P::State: Deserialize<'de>"
    )
)]
pub struct Simulator<P: Plant> {
    plant: P,
    state: P::State,
    /// The number of steps taken in the current episode.
    step_count: u64,
    next_start: Option<P::State>,
    generator: Generator,
    #[serde(skip)]
    observation: P::Observation,
}

#[derive(Deserialize)]
struct StoredSimulator<P, S> {
    plant: P,
    state: S,
    step_count: u64,
    next_start: Option<S>,
    generator: Generator,
}

impl<P: Plant> TryFrom<StoredSimulator<P, P::State>> for Simulator<P> {
    type Error = SettingError;

    fn try_from(stored: StoredSimulator<P, P::State>) -> Result<Self, SettingError> {
        let StoredSimulator { plant, state, step_count, next_start, generator } = stored;
        plant.validate()?;
        Ok(Self { plant, state, step_count, next_start, generator, observation: P::observe(state) })
    }
}

impl<P: Plant> Simulator<P> {
    pub(super) fn from_plant(plant: P, seed: u64) -> Self {
        let generator = Stream::Environment.generator(seed);
        let state = plant.sample_start(&mut generator.clone());
        Self { plant, state, step_count: 0, next_start: None, generator, observation: P::observe(state) }
    }

    /// Returns the state variables, in the order given in the problem's documentation.
    pub fn get_state(&self) -> P::State {
        self.state
    }

    /// Makes the next [`reset`](Environment::reset), and only that one, start from `state`.
    pub fn start_next_at(&mut self, state: P::State) -> Result<(), AgentError> {
        AgentError::check_finite("state", state.as_ref(), 0)?;
        self.next_start = Some(state);
        Ok(())
    }

    #[inline]
    fn set_state(&mut self, state: P::State, step_count: u64) -> &[f64] {
        self.state = state;
        self.step_count = step_count;
        self.observation = P::observe(state);
        self.observation.as_ref()
    }

    /// Runs `policy` on a copy of this problem, once from each of `starts`.
    fn run_test(
        &self,
        policy: &mut dyn Policy<[f64], P::Action>,
        starts: impl Iterator<Item = P::State>,
    ) -> Result<TestResult, RunError<AgentError>> {
        let mut copy = self.clone();
        let mut returns = Vec::new();
        let mut steps = 0;
        let mut total_score = 0.0;
        for start in starts {
            copy.next_start = Some(start);
            let (episode, score) = copy.run_scored_episode(policy)?;
            returns.push(episode.total_reward);
            steps += episode.steps;
            total_score += score;
        }
        let episode_count = returns.len() as f64;
        let passed = total_score / episode_count >= P::GOAL.get_threshold();
        Ok(TestResult { passed, mean_return: returns.iter().sum::<f64>() / episode_count, returns, steps })
    }
}

impl<P: Plant> Environment for Simulator<P> {
    type Observation = [f64];
    type Action = P::Action;
    type Error = AgentError;

    fn reset(&mut self) -> Result<&[f64], AgentError> {
        let state = self.next_start.take().unwrap_or_else(|| self.plant.sample_start(&mut self.generator));
        Ok(self.set_state(state, 0))
    }

    #[inline]
    fn step(&mut self, action: &P::Action) -> Result<Step<'_, [f64]>, AgentError> {
        let step_count = self.step_count + 1;
        let action = action.to_scalar(self.plant.get_action_range(), step_count)?;
        let PlantStep { state, reward, terminated } = self.plant.integrate_step(self.state, action);
        let status = Status::new(terminated, step_count >= P::TIME_LIMIT);
        Ok(Step { observation: self.set_state(state, step_count), reward, status })
    }

    fn observation_space(&self) -> Space {
        self.plant.observation_space()
    }

    fn action_space(&self) -> Space {
        P::Action::build_space(self.plant.get_action_range())
    }

    fn reseed(&mut self, seed: u64) {
        self.generator = Stream::Environment.generator(seed);
    }
}

impl<P: Plant> Task for Simulator<P> {
    fn get_goal(&self) -> Goal {
        P::GOAL
    }

    fn get_time_limit(&self) -> u64 {
        P::TIME_LIMIT
    }

    fn get_quick_episode_count(&self) -> usize {
        P::QUICK_EPISODE_COUNT
    }

    fn start_quick_episode(&mut self, episode_index: usize) {
        self.next_start = Some(self.plant.get_quick_start(episode_index));
    }

    fn quick_test(
        &self,
        policy: &mut dyn Policy<[f64], P::Action>,
    ) -> Result<TestResult, RunError<AgentError>> {
        self.run_test(policy, (0..P::QUICK_EPISODE_COUNT).map(|index| self.plant.get_quick_start(index)))
    }

    fn test(
        &self,
        policy: &mut dyn Policy<[f64], P::Action>,
        episode_count: usize,
        seed: u64,
    ) -> Result<TestResult, RunError<AgentError>> {
        let mut generator = Stream::Evaluation.generator(seed);
        self.run_test(policy, (0..episode_count.max(1)).map(|_| self.plant.sample_start(&mut generator)))
    }
}
