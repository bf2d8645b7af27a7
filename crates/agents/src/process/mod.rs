//! Memory, integral action, smooth actions and a baseline controller, as wrappers around a learner.
//!
//! A [`Wrapping`] defines the problem that the learner sees. Its observation also holds recent changes,
//! recent actions, integrals and the baseline's output. Its action is held for several steps, and is a
//! residual if there is a baseline. [`ProcessAgent`] learns through it, and [`ProcessController`] is the
//! result. The learner itself knows nothing of this.
//!
//! ```
//! use agents::Settings;
//! use agents::process::{Baseline, ProcessAgent, ProcessSettings, StateFeedback};
//! use mdp_core::{Dimension, Policy, Space};
//!
//! let space = Space::from([Dimension::new(-1.0, 1.0)]);
//! let baseline = Baseline::StateFeedback(StateFeedback { gain: vec![vec![2.0]], bias: 0.0.into() });
//! let process = ProcessSettings { history_length: 2, baseline: Some(baseline), ..ProcessSettings::default() };
//! let agent: ProcessAgent = ProcessAgent::new(&space, &space, process, Settings::default(), 0)?;
//!
//! // Before any learning, the controller is the baseline.
//! let mut controller = agent.build_controller();
//! assert!((controller.greedy(&[0.25])?[0] + 0.5).abs() < 0.01);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod agent;
mod baseline;
mod controller;
mod settings;
mod state;
mod wrapping;

pub use self::agent::ProcessAgent;
pub use self::baseline::{Baseline, PerAction, Pid, StateFeedback};
pub use self::controller::{BaselineController, ProcessController};
pub use self::settings::ProcessSettings;
pub use self::wrapping::{InputLayout, Wrapping};
