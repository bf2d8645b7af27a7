//! The distinction between invalid input and other failures, which decides the exit status.

/// An error that the user can correct by changing a name, a setting or a file.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct BadInput(anyhow::Error);

impl BadInput {
    /// An error with this message, marked as bad input.
    pub fn error(message: impl Into<String>) -> anyhow::Error {
        Self(anyhow::Error::msg(message.into())).into()
    }

    /// Whether `error` is marked as bad input, or is a [`session::Error`] caused by it.
    pub fn matches(error: &anyhow::Error) -> bool {
        error.is::<Self>() || error.downcast_ref().is_some_and(session::Error::is_bad_input)
    }
}

/// Marks an error as [`BadInput`].
pub trait OrBadInput<T> {
    /// Keeps the message.
    fn or_bad_input(self) -> anyhow::Result<T>;
}

impl<T, E: Into<anyhow::Error>> OrBadInput<T> for Result<T, E> {
    fn or_bad_input(self) -> anyhow::Result<T> {
        self.map_err(|error| BadInput(error.into()).into())
    }
}
