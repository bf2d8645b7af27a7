//! Failures to read or write a file.

use std::io;
use std::path::{Path, PathBuf};

/// A file that cannot be read or written, or must not be written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Reading or writing failed.
    #[error("{}: {error}", path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// The cause.
        error: io::Error,
    },
    /// [`check_outputs`](crate::check_outputs) rejected an output.
    #[error("`{label}`: cannot write `{}`: {reason}", path.display())]
    InvalidOutput {
        /// The option or argument that names the output.
        label: String,
        /// The output.
        path: PathBuf,
        /// Why it was rejected.
        reason: String,
    },
}

impl Error {
    /// Returns a function that adds `path` to an I/O error.
    pub fn add_path(path: &Path) -> impl Fn(io::Error) -> Self {
        |error| Self::Io { path: path.into(), error }
    }
}

/// Keeps the [`io::ErrorKind`], and the path in the message.
impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        let kind = match &error {
            Error::Io { error, .. } => error.kind(),
            Error::InvalidOutput { .. } => io::ErrorKind::InvalidInput,
        };
        Self::new(kind, error)
    }
}
