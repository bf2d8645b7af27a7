//! Neural-Q(λ) without replay, Algorithms 11 and 12 of Arruda (2012), and linear Sarsa(λ).
//!
//! Each transition is used once: `e ← cut · γλ · e + ∇Q(s, a)`, then `θ ← θ + αδe`. The paper
//! updates `θ` before adding to the trace, which learns nothing at `λ = 0`, and takes for `δ` the
//! gradient of a squared error, where the scalar TD error is meant.
//!
//! ```
//! use agents::online::{Learner, Settings};
//! use envs::control::SwingUp;
//! use mdp_core::{Budget, train};
//!
//! let mut pendulum = SwingUp::default();
//! let mut agent = Learner::tiles(&pendulum, Settings::default(), 0)?;
//! let episodes = train(&mut agent, &mut pendulum, Budget::Episodes(60))?;
//! assert!(episodes[40..].iter().any(|episode| episode.total_reward > episodes[0].total_reward));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod build;
mod learner;
mod settings;
mod state;
mod traces;

pub use self::learner::Learner;
pub use self::settings::{Settings, Target, Update};
