//! Failures to load or simulate a plant.

use std::fmt::Display;
use std::path::Path;

/// Why a plant cannot be loaded or simulated.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file cannot be read.
    #[error(transparent)]
    File(#[from] files::Error),
    /// The plant file or the FMU is invalid, or the FMU cannot run here. The message names the file.
    #[error("{0}")]
    Invalid(String),
    /// An FMI function failed, or a value is not finite. The message includes the FMU's own log.
    #[error("{0}")]
    Simulation(String),
}

impl Error {
    pub(crate) fn reject_file(path: &Path, cause: impl Display) -> Self {
        Self::Invalid(format!("{}: {cause}", path.display()))
    }
}
