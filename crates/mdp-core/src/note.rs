//! Qualifications of a result, as data.

use alloc::string::String;
use core::fmt;

use serde::{Deserialize, Serialize};

/// A fact that qualifies a result. Every interface passes notes on with the result.
///
/// ```
/// let note = mdp_core::Note::new("fully_observed", "the observations of the POMDP are ignored");
/// assert_eq!(note.code, "fully_observed");
/// assert_eq!(note.to_string(), "the observations of the POMDP are ignored");
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Note {
    /// A stable identifier in snake case, for programs to match.
    pub code: String,
    /// The fact as a sentence, with the names and values concerned.
    pub message: String,
}

impl Note {
    /// Builds a note from its identifier and its text.
    pub fn new(code: &str, message: impl Into<String>) -> Self {
        Self { code: code.into(), message: message.into() }
    }
}

impl fmt::Display for Note {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}
