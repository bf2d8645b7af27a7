//! The readers against hand-worked files, reference data and mutations.

#![cfg(all(feature = "maps", feature = "tables", feature = "tsplib"))]

mod cassandra;
mod maps;
mod mutations;
mod npz;
mod tables;
mod tsplib;
mod umb;

use std::fmt::Debug;
use std::path::PathBuf;

use formats::ReadError;

/// Writes `content` to a temporary file called `name`, and reads that.
fn read_temporary_file<T>(name: &str, content: impl AsRef<[u8]>, read: impl FnOnce(PathBuf) -> T) -> T {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join(name);
    std::fs::write(&path, content).unwrap();
    read(path)
}

#[track_caller]
fn assert_rejected(result: Result<impl Debug, ReadError>, expected: &str) {
    let message = result.expect_err(expected).to_string();
    assert!(message.contains(expected), "{message:?} lacks {expected:?}");
}

fn get_reference_path(file: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("QLAMBDA_DATA").expect("QLAMBDA_DATA names the reference data")).join(file)
}
