//! Failures to encode or decode an envelope.

use alloc::string::{String, ToString};
use core::fmt::{Debug, Display};

use cbor4ii::serde::DecodeError;

/// Why a value could not be put into an envelope, or taken out of one.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The bytes have another format.
    #[error("not a file saved by qlambda")]
    Foreign,
    /// The format version is not one that this build reads.
    #[error("saved in format version {0}, which this qlambda cannot read; a newer one may read it")]
    Version(u32),
    /// The end is missing.
    #[error("truncated: the end of the saved data is missing")]
    Truncated,
    /// The bytes are not those that were written.
    #[error("damaged or altered since it was saved: the checksum does not match")]
    Altered,
    /// The envelope is valid, but has another kind.
    #[error("holds a saved `{}`, but a `{expected}` is needed", found.escape_debug())]
    Kind {
        /// The kind requested.
        expected: String,
        /// The kind stored.
        found: String,
    },
    /// The stored value is not a valid value of the requested type, or the type cannot be stored.
    #[error("the saved data and its type do not match: {0}")]
    Encoding(String),
}

impl Error {
    pub(super) fn from_encoding(cause: impl Display) -> Self {
        Self::Encoding(cause.to_string())
    }

    /// Keeps the message of a type's own validation, which `DecodeError` would print as debug output.
    pub(super) fn from_cbor<E: Debug>(cause: DecodeError<E>) -> Self {
        match cause {
            DecodeError::Custom(message) => Self::from_encoding(message),
            cause => Self::from_encoding(cause),
        }
    }
}
