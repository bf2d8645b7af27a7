//! The contract between agents and environments, and the components that all learners share.
//!
//! An [`Environment`] is a problem, an [`Agent`] learns from [`Transition`]s, and a [`Policy`] is
//! what it has learned. [`train`] and [`evaluate`] loop over them, or you can write the loop
//! yourself. The crate needs only `alloc`.
//!
//! ```
//! use mdp_core::{Environment, Rule, Status, Step, rollout};
//!
//! /// A walk from cell 0 to cell 3. Action 1 moves forward and action 0 stays.
//! struct Corridor(usize);
//!
//! impl Environment for Corridor {
//!     type Observation = usize;
//!     type Action = usize;
//!     type Error = !;
//!
//!     fn reset(&mut self) -> Result<&usize, !> {
//!         self.0 = 0;
//!         Ok(&self.0)
//!     }
//!
//!     fn step(&mut self, action: &usize) -> Result<Step<'_, usize>, !> {
//!         self.0 += action;
//!         Ok(Step { observation: &self.0, reward: -1.0, status: Status::new(self.0 == 3, false) })
//!     }
//! }
//!
//! let episode = rollout(&mut Rule::new(|_: &usize| 1), &mut Corridor(0), 50, |_| ())?;
//! assert_eq!((episode.steps, episode.total_reward, episode.status), (3, -3.0, Status::Terminated));
//! # Ok::<(), mdp_core::RunError<!>>(())
//! ```

#![no_std]

extern crate alloc;

mod agent;
mod cancellation;
mod environment;
mod episode;
mod error;
mod experience;
pub mod finite;
mod generator;
mod legal;
mod note;
mod seed;
pub mod select;
pub mod setting;
mod space;
mod stored;

pub use agent::{Agent, Policy, Rule, Transition};
pub use cancellation::{Cancellation, Cancelled};
pub use environment::{Environment, Status, Step};
pub use episode::{Budget, Episode, Trainer, evaluate, rollout, train, train_shared};
pub use error::{AgentError, RunError};
pub use experience::{Boundaries, Continuity, EpisodeTracker, ExperienceStreams, MAX_STREAM_COUNT};
pub use generator::Generator;
pub use legal::Legal;
pub use note::Note;
pub use seed::Stream;
pub use setting::SettingError;
pub use space::{Dimension, Space};
