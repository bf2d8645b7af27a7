//! Errors that stop an experiment. A run that fails does not: its failure is recorded.

use std::path::PathBuf;

use mdp_core::{Cancelled, SettingError};

/// Why one run failed. Any error converts to it with `?`.
pub type Failure = Box<dyn std::error::Error + Send + Sync>;

/// Why an experiment, a search or a report could not be completed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A parameter of the experiment or the search is out of range.
    #[error(transparent)]
    Setting(#[from] SettingError),
    /// A case rejected its settings.
    #[error("{case}: {cause}")]
    Case {
        /// The agent, the problem and the settings that were changed.
        case: String,
        /// The error of the case.
        cause: Failure,
    },
    /// The output directory holds something else, and has not been modified.
    #[error("{} {reason}; use another output directory", path.display())]
    Occupied {
        /// The directory, or the file in it.
        path: PathBuf,
        /// What it holds.
        reason: String,
    },
    /// A file or directory could not be read or written.
    #[error(transparent)]
    File(#[from] files::Error),
    /// The runs could not be executed: an [`Executor`](crate::Executor) failed, or a search lost a
    /// run to an I/O error.
    #[error("{0}")]
    Execution(Failure),
    /// The work was cancelled. The runs that had finished are stored.
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}
