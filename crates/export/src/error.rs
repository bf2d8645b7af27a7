//! Failures to export.

/// Why a controller cannot be exported.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The stem of the file name cannot occur in an `#include` line.
    #[error(
        "the file name {0:?} cannot be used in C: it must not be empty or `math`, or contain quotes, `\\` or `?`"
    )]
    FileStem(String),
    /// The controller fails on a valid observation, as after divergence.
    #[error("the controller cannot be exported: {0}")]
    Controller(#[from] mdp_core::AgentError),
}
