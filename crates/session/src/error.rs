//! The error type of this crate.

use std::io;

use formats::saved::FileError;
use mdp_core::{AgentError, Cancelled, RunError, SettingError};

/// An error of any type. It can be downcast to that type.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// The result type of this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a session could not be configured, trained, evaluated, saved or loaded.
///
/// ```
/// use session::{Error, Request, Session};
///
/// let mut request = Request::new("swing-up");
/// request.settings.set("problem.mass", -1)?;
/// let Err(Error::Setting { key, .. }) = Session::new(&request) else { panic!("the mass is negative") };
/// assert_eq!(key, "problem.mass");
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The problem is unknown or cannot be learned.
    #[error("{0}")]
    Problem(String),
    /// The agent is unknown or does not apply to the problem.
    #[error("{0}")]
    Agent(String),
    /// A setting is unknown or invalid.
    #[error("{message}")]
    Setting {
        /// The dotted key of the setting, such as `problem.mass`.
        key: String,
        /// The whole message, which names the key.
        message: String,
    },
    /// An input file is unreadable or malformed.
    #[error("{0}")]
    Input(BoxError),
    /// The operation does not apply to this session or to these arguments.
    #[error("{0}")]
    Unsupported(String),
    /// An output could not be written.
    #[error("{0}")]
    Output(BoxError),
    /// The learner rejected a transition or diverged.
    #[error(transparent)]
    Learning(#[from] AgentError),
    /// The environment failed.
    #[error("the environment failed: {0}")]
    Environment(BoxError),
    /// An exact solver failed.
    #[error("{0}")]
    Solver(BoxError),
    /// The computation was cancelled.
    #[error("cancelled")]
    Cancelled,
}

impl Error {
    /// Builds an [`Error::Setting`].
    pub fn setting(key: impl Into<String>, message: impl Into<String>) -> Self {
        Self::Setting { key: key.into(), message: message.into() }
    }

    /// Builds an [`Error::Input`].
    pub fn input(error: impl Into<BoxError>) -> Self {
        Self::Input(error.into())
    }

    /// Builds an [`Error::Output`].
    pub fn output(error: impl Into<BoxError>) -> Self {
        Self::Output(error.into())
    }

    /// Builds an [`Error::Environment`].
    pub fn environment(error: impl Into<BoxError>) -> Self {
        Self::Environment(error.into())
    }

    /// Builds an [`Error::Solver`].
    pub fn solver(error: impl Into<BoxError>) -> Self {
        Self::Solver(error.into())
    }

    /// The error for a learner that cannot be separated from its problem.
    pub(crate) fn reject_fixed_problem() -> Self {
        Self::Unsupported("this session's agent can only be used with its own problem".into())
    }

    /// Whether the user can correct the error by changing a name, a setting or an input file.
    pub fn is_bad_input(&self) -> bool {
        match self {
            Self::Problem(_) | Self::Agent(_) | Self::Setting { .. } => true,
            Self::Input(_) | Self::Unsupported(_) => true,
            Self::Output(_) | Self::Learning(_) | Self::Environment(_) | Self::Solver(_) => false,
            Self::Cancelled => false,
        }
    }

    /// The kind of the operating system's error, if a file could not be read or written.
    pub fn find_io_kind(&self) -> Option<io::ErrorKind> {
        let (Self::Input(error) | Self::Output(error)) = self else { return None };
        if let Some(files::Error::Io { error, .. }) = error.downcast_ref() {
            return Some(error.kind());
        }
        if let Some(fmu::Error::File(files::Error::Io { error, .. })) = error.downcast_ref() {
            return Some(error.kind());
        }
        if let Some(FileError::Io { error, .. }) = error.downcast_ref() {
            return Some(error.kind());
        }
        if let Some(error) = error.downcast_ref::<formats::ReadError>() {
            return error.io_kind();
        }
        let first: &dyn std::error::Error = &**error;
        std::iter::successors(Some(first), |error| error.source())
            .find_map(|error| error.downcast_ref().map(io::Error::kind))
    }
}

impl From<SettingError> for Error {
    fn from(error: SettingError) -> Self {
        // The field may name an element of a list, as in `map[1]`.
        Self::setting(error.field().split('[').next().unwrap_or_default(), error.to_string())
    }
}

impl From<Cancelled> for Error {
    fn from(_: Cancelled) -> Self {
        Self::Cancelled
    }
}

impl<E: Into<BoxError>> From<RunError<E>> for Error {
    fn from(error: RunError<E>) -> Self {
        match error {
            RunError::Agent(error) => Self::Learning(error),
            RunError::Environment(error) => Self::environment(error),
        }
    }
}
