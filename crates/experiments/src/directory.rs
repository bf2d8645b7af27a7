//! Creating the directories of outputs.

use std::fs;
use std::path::Path;

pub(crate) fn create_directory(path: &Path) -> Result<(), files::Error> {
    fs::create_dir_all(path).map_err(files::Error::add_path(path))
}

/// Writes `text` to `path`, and creates its directory if necessary.
pub(crate) fn write_text(path: &Path, text: &str) -> Result<(), files::Error> {
    path.parent().map_or(Ok(()), create_directory)?;
    files::write(path, text.as_bytes())
}
