//! Neural-Q(λ): controllers for continuous problems, learned in seconds or less on one core.
//!
//! [`NeuralQ`] learns from replayed experience and is the one to start with. It takes continuous or
//! discrete actions, scales observations and rewards by itself, and selects the form of its value
//! function from what it observes. [`online`] has the algorithm as Arruda (2012) gives it, and linear
//! Sarsa(λ). Only `alloc` is needed when default features are off.
//!
//! ```
//! use agents::{NeuralQ, Settings};
//! use envs::control::Pendulum;
//! use mdp_core::{Budget, evaluate, train};
//!
//! let mut pendulum = Pendulum::new(0);
//! let mut agent = NeuralQ::new(&pendulum, Settings::default(), 0)?;
//! train(&mut agent, &mut pendulum, Budget::Steps(6000))?;
//!
//! let episodes = evaluate(&mut agent.policy(), &mut Pendulum::new(1), 20, 200)?;
//! assert!(episodes.iter().map(|episode| episode.total_reward).sum::<f64>() / 20.0 > -250.0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![no_std]

extern crate alloc;

mod action;
mod controller;
mod description;
mod encoder;
mod head;
mod log;
mod noise;
pub mod online;
pub mod process;
mod replay;
mod statistics;
mod value_estimate;

pub use action::{Action, ActionSpace};
/// The approximators, for a project that depends on this crate alone.
pub use approx_fn;
pub use controller::Controller;
pub use description::Description;
pub use encoder::{AngleEncoding, Encoder, InputTransform, Scale, saturate_reading};
pub use head::Head;
pub use log::{FitError, FitSummary, Log};
/// The contract, for a project that depends on this crate alone.
pub use mdp_core;
pub use replay::{Advised, HeadKind, NeuralQ, Settings};
pub use value_estimate::{ValueEstimate, ValueFunction};
