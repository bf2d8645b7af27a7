//! Exact solvers and tabular learners for finite Markov decision processes.
//!
//! | Module | Job |
//! |---|---|
//! | [`exact`] | Optimal values and policies of a known model, with a bound on their error |
//! | [`learn`] | Monte Carlo and temporal-difference learning, with or without a heuristic's advice |
//! | [`structure`] | Models and heuristics that a learner estimates from its own exploration |
//! | [`games`] | Matrix games and Minimax-Q |
//! | [`tours`] | Distributed Q-learning for the travelling salesman |
//!
//! Any model is also an environment, so a learner can be compared with the exact solution:
//!
//! ```
//! use mdp_core::finite::{Builder, Outcome, Simulator};
//! use mdp_core::{Budget, Policy, train};
//! use tabular::{exact, learn};
//!
//! let mut builder = Builder::new();
//! builder.add_named("tree", "fell", Outcome::terminal("tree", 1.0, 8.0));
//! builder.add_named("tree", "pick", Outcome::new("tree", 1.0, 1.0));
//! let mdp = builder.build()?;
//!
//! let mut simulator = Simulator::new(&mdp, 0);
//! let settings = learn::Settings { discount: 0.9, ..Default::default() };
//! let mut learner = learn::Learner::new(&simulator, settings, 0)?;
//! train(&mut learner, &mut simulator, Budget::Steps(5000))?;
//! assert_eq!(Some(*learner.greedy(&0)?), exact::solve(&mdp, exact::Settings::new(0.9))?.policy[0]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod exact;
pub mod games;
pub mod learn;
mod stored;
pub mod structure;
pub mod tours;

/// The traits and models that this crate builds on, so that it can be a program's only dependency.
pub use mdp_core;
