//! The interface between a control problem's equations and the shared simulator.

use core::f64::consts::{PI, TAU};

use mdp_core::{AgentError, Dimension, Generator, SettingError, Space, Stream};

use super::Goal;

/// Equations of motion, with their rewards, initial states and success criterion.
pub trait Plant: Clone {
    /// The state variables.
    type State: Copy + AsRef<[f64]>;
    /// The function of the state that the agent observes.
    type Observation: Copy + AsRef<[f64]>;
    /// `[f64]` or `usize`.
    type Action: ScalarAction + ?Sized;

    /// The number of steps after which an episode is truncated.
    const TIME_LIMIT: u64;
    /// The success criterion.
    const GOAL: Goal;
    /// The number of episodes in the quick test.
    const QUICK_EPISODE_COUNT: usize = 10;

    /// Fails on the first physical constant that is out of range.
    fn validate(&self) -> Result<(), SettingError> {
        Ok(())
    }

    fn observation_space(&self) -> Space;

    fn get_action_range(&self) -> <Self::Action as ScalarAction>::Range;

    fn sample_start(&self, generator: &mut Generator) -> Self::State;

    /// Returns the fixed initial state of one episode of the quick test.
    fn get_quick_start(&self, episode_index: usize) -> Self::State {
        self.sample_start(&mut Stream::Run(episode_index as u64).generator(0))
    }

    /// Integrates one step. `action` is a finite force before clipping, or a discrete action's index.
    fn integrate_step(&self, state: Self::State, action: f64) -> PlantStep<Self::State>;

    fn observe(state: Self::State) -> Self::Observation;
}

/// The result of [`Plant::integrate_step`].
pub struct PlantStep<S> {
    pub state: S,
    pub reward: f64,
    pub terminated: bool,
}

/// An action that consists of one number.
pub trait ScalarAction: ToOwned {
    /// The maximum force, or the number of discrete actions.
    type Range;

    fn build_space(range: Self::Range) -> Space;

    /// Returns the number, or fails if the action has the wrong length, is not finite or does not exist.
    fn to_scalar(&self, range: Self::Range, step: u64) -> Result<f64, AgentError>;
}

impl ScalarAction for [f64] {
    type Range = f64;

    fn build_space(limit: f64) -> Space {
        Space::from([build_symmetric_range(limit)])
    }

    #[inline]
    fn to_scalar(&self, _: f64, step: u64) -> Result<f64, AgentError> {
        AgentError::check_vector("action", self, 1, step).map(|()| self[0])
    }
}

impl ScalarAction for usize {
    type Range = usize;

    fn build_space(action_count: usize) -> Space {
        Space::Discrete(action_count)
    }

    #[inline]
    fn to_scalar(&self, action_count: usize, _: u64) -> Result<f64, AgentError> {
        AgentError::check_index("action", *self, action_count).map(|()| *self as f64)
    }
}

/// Returns the range `[−limit, limit]`.
pub fn build_symmetric_range(limit: f64) -> Dimension {
    Dimension::new(-limit, limit)
}

/// Returns the equivalent angle in `[−π, π]`.
#[inline]
pub fn wrap_angle(angle: f64) -> f64 {
    if angle.abs() <= PI { angle } else { (angle + PI).rem_euclid(TAU) - PI }
}
