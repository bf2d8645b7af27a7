//! Discretisation of continuous problems, for tabular learners.
//!
//! ```
//! use envs::control::Pendulum;
//! use envs::discretise::{Discretised, Settings};
//! use mdp_core::{Environment, Policy, Rule, Space};
//!
//! let pendulum = Discretised::new(Pendulum::new(0), &Settings { bins: vec![8, 8, 10], levels: 3 })?;
//! assert_eq!(pendulum.observation_space(), Space::Discrete(640));
//!
//! // A policy for the finite problem drives the continuous one.
//! let mut controller = pendulum.controller(Rule::new(|_cell: &usize| 2));
//! let torque: &[f64] = controller.greedy(&[1.0, 0.0, 0.0][..])?;
//! assert_eq!(torque, [2.0]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod grid;
mod levels;

use mdp_core::{AgentError, Environment, Legal, Policy, SettingError, Space, Step, forward_environment};
use serde::{Deserialize, Serialize};

pub use grid::Grid;
pub use levels::{Action, Levels};

/// The maximum number of cells in a [`Grid`], and of actions × dimensions in [`Levels`].
pub const MAX_COUNT: usize = 1 << 24;

/// The resolution of the discretisation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The number of bins along each dimension of the observation, or one number for all. The default
    /// is the even number, at most 32, that gives about 10,000 cells.
    pub bins: Vec<usize>,
    /// The number of evenly spaced values in each dimension of a continuous action. Default: 3.
    pub levels: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self { bins: Vec::new(), levels: 3 }
    }
}

/// An error in a step of a [`Discretised`] problem.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Error<E> {
    /// An action does not exist, or an observation lies in no cell.
    #[error(transparent)]
    Input(#[from] AgentError),
    /// The wrapped environment failed.
    #[error(transparent)]
    Inner(E),
}

/// An environment whose observations are the cells of a [`Grid`] and whose actions are indices.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Discretised<E> {
    environment: E,
    grid: Grid,
    levels: Levels,
    cell: usize,
    step_count: u64,
}

impl<E: Environment<Observation = [f64], Action: Action>> Discretised<E> {
    /// Discretises the spaces of `environment`. Discrete actions stay as they are.
    pub fn new(environment: E, settings: &Settings) -> Result<Self, SettingError> {
        let grid = Grid::new(&environment.observation_space(), &settings.bins)?;
        Self::with_grid(environment, grid, settings.levels)
    }

    /// As [`new`](Self::new), on a grid of your own, such as one over a narrower range.
    pub fn with_grid(environment: E, grid: Grid, level_count: usize) -> Result<Self, SettingError> {
        let levels = E::Action::build_levels(&environment.action_space(), level_count)?;
        Ok(Self { environment, grid, levels, cell: 0, step_count: 0 })
    }

    /// Returns the wrapped environment.
    pub fn get_inner(&self) -> &E {
        &self.environment
    }

    /// Returns the grid over the observations.
    pub fn get_grid(&self) -> &Grid {
        &self.grid
    }

    /// Converts a `policy` for this problem into one for the continuous problem.
    pub fn controller<P>(&self, policy: P) -> Controller<P> {
        Controller { policy, grid: self.grid.clone(), levels: self.levels.clone() }
    }
}

impl<E: Environment<Observation = [f64], Action: Action>> Environment for Discretised<E> {
    type Observation = usize;
    type Action = usize;
    type Error = Error<E::Error>;

    fn reset(&mut self) -> Result<&usize, Self::Error> {
        let observation = self.environment.reset().map_err(Error::Inner)?;
        self.cell = self.grid.find_cell_at_step(observation, self.step_count + 1)?;
        Ok(&self.cell)
    }

    #[inline]
    fn step(&mut self, action: &usize) -> Result<Step<'_, usize>, Self::Error> {
        let action = self.levels.get_action(action)?;
        let Step { observation, reward, status } = self.environment.step(action).map_err(Error::Inner)?;
        self.step_count += 1;
        self.cell = self.grid.find_cell_at_step(observation, self.step_count)?;
        Ok(Step { observation: &self.cell, reward, status })
    }

    fn observation_space(&self) -> Space {
        Space::Discrete(self.grid.get_cell_count())
    }

    fn action_space(&self) -> Space {
        Space::Discrete(self.levels.get_action_count())
    }

    forward_environment!(|wrapper| wrapper.environment, except spaces);
}

/// A policy over cells and action indices, as a policy for the continuous problem.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Controller<P> {
    /// The policy for the finite problem.
    pub policy: P,
    /// The grid over the observations.
    pub grid: Grid,
    levels: Levels,
}

impl<A: Action + ?Sized, P: Policy<usize, usize>> Policy<[f64], A> for Controller<P> {
    fn greedy_among(&mut self, observation: &[f64], legal: Legal<'_>) -> Result<&A, AgentError> {
        self.levels.get_action(self.policy.greedy_among(&self.grid.find_cell(observation)?, legal)?)
    }

    fn reset(&mut self) {
        self.policy.reset();
    }
}
