//! Many seeded runs in parallel, with paired statistics, plots and tuning.
//!
//! A [`Case`] is one agent on one problem: a function from settings and a seed to a [`Record`]. An
//! [`Experiment`] runs cases over a grid of settings and many seeds, and its [`Results`] give
//! statistics, CSV files and a [`Report`]. A [`tune::Search`] looks for a case's best settings. The
//! crate knows no particular agent or problem.
//!
//! ```
//! use experiments::{Case, Experiment, Record};
//! use rand::RngExt;
//!
//! #[derive(Clone, serde::Serialize, serde::Deserialize)]
//! struct Settings {
//!     sides: u32,
//! }
//!
//! let throw = Case::new("dice", "thrower", Settings { sides: 6 }, |settings, seed| {
//!     let mut generator = mdp_core::Stream::Agent.generator(seed);
//!     let first_one = (1..=50).find(|_| generator.random_ratio(1, settings.sides));
//!     Ok(Record::new().time_to_goal("throws", first_one.map(f64::from), 50.0))
//! });
//! let results = Experiment::new("Waiting for a one", 200).case(throw.vary("sides", [2, 6])).run()?;
//!
//! for (group, sides) in results.groups.iter().zip([2.0, 6.0]) {
//!     let [low, high] = group.summary("throws").unwrap().mean.interval.unwrap();
//!     assert!(low < sides && sides < high);
//! }
//! # Ok::<(), experiments::Error>(())
//! ```

mod case;
mod directory;
mod error;
mod executor;
mod experiment;
mod group;
mod options;
mod plan;
pub mod plot;
mod record;
mod report;
mod results;
mod shard;
pub mod stats;
mod store;
pub mod tune;
mod variant;

pub use case::Case;
pub use error::{Error, Failure};
pub use executor::{Executor, Job, RunError};
pub use experiment::Experiment;
pub use group::{Group, Run};
pub use options::{Provenance, RunOptions};
pub use record::Record;
pub use report::{Cell, DataTable, Report, Table, cell_text, check_outputs};
pub use results::Results;
pub use shard::Shard;
pub use store::StoredExperiment;
pub use variant::{Changes, Variant};
