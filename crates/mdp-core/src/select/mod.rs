//! Choosing among discrete actions by their values.
//!
//! A [`Selector`] turns a [`Choice`] into an action while learning. [`Exploration`] is the usual
//! one, and a [`Schedule`] decays it. A [`Table`] of values is a greedy policy.
//!
//! ```
//! use mdp_core::select::{Choice, Exploration, Selector};
//! use mdp_core::{Legal, Stream};
//!
//! let choice = Choice { values: &[-2.0, 100.0, -5.0], legal: Legal::Only(&[0, 2]), step: 0 };
//! let mut greedy = Exploration::EpsilonGreedy(0.0.into());
//! assert_eq!(greedy.select(&(), choice, &mut Stream::Agent.generator(0))?, 0);
//! # Ok::<(), mdp_core::AgentError>(())
//! ```

mod choice;
mod combination;
mod exploration;
mod schedule;
mod states;
mod table;
mod weighted;

pub use choice::Choice;
pub use combination::Combination;
pub use exploration::{Exploration, Selector};
pub use schedule::Schedule;
pub use states::{Dense, Hashed, States};
pub use table::Table;
pub use weighted::weighted;
