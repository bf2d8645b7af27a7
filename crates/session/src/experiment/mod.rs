//! Experiments and searches that a TOML specification describes.
//!
//! ```
//! use session::experiment::{Document, ExperimentOptions, run_experiment};
//!
//! let document = Document::parse("problem = 'CliffWalking-v1'\nruns = 3\ngrid.step_size = [0.5, 1]");
//! let results = run_experiment(&document, None, &ExperimentOptions::default())?;
//! assert_eq!(results.groups[1].summary("steps to pass").unwrap().censored, 0);
//! # Ok::<(), session::Error>(())
//! ```

mod case;
mod comparison;
mod document;
mod external;
mod format_1;
mod measurement;
mod runner;
mod search;
mod specification;

pub use comparison::{run_experiment, run_shard};
pub use document::Document;
pub use external::{ExternalJob, ExternalProblems, ExternalResolution};
pub use measurement::RunProtocol;
pub use runner::ExperimentOptions;
pub use search::{Tuning, tune_settings};
