//! Finite Markov decision processes, stored sparsely.
//!
//! A [`FiniteMdp`] comes from a [`Builder`], from [`Arrays`] in compressed sparse row form, or from
//! a successor function through [`enumerate`]. A [`Simulator`] makes it an environment.
//!
//! ```
//! use mdp_core::finite::{Builder, Outcome};
//!
//! let mut builder = Builder::new();
//! builder.add_named("working", "run", Outcome::new("working", 0.9, 10.0));
//! builder.add_named("working", "run", Outcome::new("broken", 0.1, 0.0));
//! builder.add_named("broken", "repair", Outcome::new("working", 1.0, -25.0));
//! builder.add_named("broken", "scrap", Outcome::terminal("broken", 1.0, 5.0));
//! let mdp = builder.build()?;
//!
//! assert_eq!((mdp.states(), mdp.actions(), mdp.transitions()), (2, 3, 4));
//! assert_eq!(mdp.legal_actions(1), [1, 2]);
//! assert_eq!(mdp.rewards()[mdp.choice(0, 0).unwrap()], 9.0);
//! # Ok::<(), mdp_core::finite::ModelError>(())
//! ```

mod arrays;
mod builder;
mod conversion;
mod enumerate;
mod error;
mod model;
mod names;
mod objective;
mod outcome;
mod quoted;
mod rounding;
mod simulator;
mod validation;

pub use arrays::{Arrays, Label, NamedRewards, Rewards};
pub use builder::Builder;
pub use enumerate::{Enumerated, enumerate};
pub use error::{IllegalAction, ModelError};
pub use model::{Csr, FiniteMdp};
pub use names::Names;
pub use objective::Objective;
pub use outcome::Outcome;
pub use quoted::{Quoted, format_name_list};
pub use rounding::restore_distribution;
pub use simulator::Simulator;

#[cfg(test)]
mod tests;
