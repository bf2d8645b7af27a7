//! The record of a computation's inputs.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize, Serializer};
use twox_hash::XxHash3_128;

/// The files that a [`Loader`](crate::Loader) has read, in the order of first reading.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Manifest {
    /// One entry for each path.
    pub inputs: Vec<Input>,
}

/// One input file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Input {
    /// The absolute path at the time of reading.
    #[serde(serialize_with = "serialize_path")]
    pub path: PathBuf,
    /// The [`compute_hash`] of the contents.
    pub hash: String,
}

impl Manifest {
    /// Whether both list the same contents in the same order, under any paths.
    pub fn has_same_contents(&self, other: &Self) -> bool {
        self.inputs.iter().map(|input| &input.hash).eq(other.inputs.iter().map(|input| &input.hash))
    }
}

/// The 128-bit XXH3 hash of `bytes`, in hexadecimal. It detects edits, and is not cryptographic.
pub fn compute_hash(bytes: &[u8]) -> String {
    format_hash(XxHash3_128::oneshot(bytes))
}

pub(crate) fn format_hash(hash: u128) -> String {
    format!("{hash:032x}")
}

/// A path that is not UTF-8 must not prevent saving a run.
fn serialize_path<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}
