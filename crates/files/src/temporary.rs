//! Temporary files beside an output, and the removal of those that a killed process left.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use tempfile::NamedTempFile;

const PREFIX: &str = ".qlambda-";
const SUFFIX: &str = ".tmp";

/// An empty temporary file younger than this may belong to a process that has yet to lock it.
const LOCK_TIMEOUT: Duration = Duration::from_secs(1);

/// The directories that this process has cleaned, so that many writes list a directory only once.
static CLEANED_DIRECTORIES: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

/// Creates a temporary file in the directory of `target`. It is locked until it is dropped.
pub(crate) fn create_beside(target: &Path) -> io::Result<NamedTempFile> {
    let directory = target.parent().unwrap_or(target);
    if CLEANED_DIRECTORIES.lock().unwrap_or_else(PoisonError::into_inner).insert(directory.into()) {
        remove_stale_files(directory);
    }
    // `create_new` applies the umask, where the default temporary file would have mode 0600.
    let temporary = tempfile::Builder::new()
        .prefix(PREFIX)
        .suffix(SUFFIX)
        .make_in(directory, |path| File::create_new(path))?;
    // On a file system without locks, `is_stale` fails too, and so removes nothing.
    let _ = temporary.as_file().lock();
    Ok(temporary)
}

fn remove_stale_files(directory: &Path) {
    for entry in fs::read_dir(directory).into_iter().flatten().flatten() {
        let is_temporary = entry.file_name().to_string_lossy().strip_circumfix(PREFIX, SUFFIX).is_some();
        if is_temporary && is_stale(&entry).unwrap_or(false) {
            let _ = fs::remove_file(entry.path());
        }
    }
}

/// Whether no process holds the lock of the file, or is about to take it.
fn is_stale(entry: &fs::DirEntry) -> io::Result<bool> {
    let metadata = entry.metadata()?;
    let was_locked = metadata.len() > 0 || metadata.modified()?.elapsed().is_ok_and(|age| age > LOCK_TIMEOUT);
    Ok(metadata.is_file() && was_locked && File::open(entry.path())?.try_lock().is_ok())
}
