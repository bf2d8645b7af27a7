//! Envelopes as files.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use files::Loader;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::header::Header;
use super::{Error, from_bytes, to_bytes};

/// Why a file could not be saved or loaded.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FileError {
    /// The system could not read or write it.
    #[error("{}: {error}", path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// The cause.
        error: io::Error,
    },
    /// Its content is invalid.
    #[error("{}: {error}", path.display())]
    Content {
        /// The file.
        path: PathBuf,
        /// The cause.
        error: Error,
    },
}

impl FileError {
    fn from_io(path: &Path) -> impl Fn(io::Error) -> Self {
        |error| Self::Io { path: path.into(), error }
    }

    fn from_files(path: &Path) -> impl Fn(files::Error) -> Self {
        |error| match error {
            files::Error::Io { path, error } => Self::Io { path, error },
            error => Self::Io { path: path.into(), error: error.into() },
        }
    }

    fn from_content(path: &Path) -> impl Fn(Error) -> Self {
        |error| Self::Content { path: path.into(), error }
    }
}

/// Saves `value`, labelled `kind`. After a crash or a full disk the old file is intact.
///
/// ```
/// let directory = tempfile::tempdir()?;
/// let path = directory.path().join("gains.qlambda");
/// formats::saved::save(&path, "gains", &[0.5, 2.0])?;
/// assert_eq!(formats::saved::load::<[f64; 2]>(&path, "gains")?, [0.5, 2.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn save<T: Serialize + ?Sized>(path: impl AsRef<Path>, kind: &str, value: &T) -> Result<(), FileError> {
    let path = path.as_ref();
    let bytes = to_bytes(kind, value).map_err(FileError::from_content(path))?;
    files::write(path, &bytes).map_err(FileError::from_files(path))
}

/// Loads what [`save`] stored under the same `kind`.
pub fn load<T: DeserializeOwned>(path: impl AsRef<Path>, kind: &str) -> Result<T, FileError> {
    let path = path.as_ref();
    from_bytes(kind, &read(path, &Loader::default())?).map_err(FileError::from_content(path))
}

/// Reads an envelope's bytes, and records the file in `loader`. A file of another format is rejected by its
/// header, however large it is.
pub fn read(path: impl AsRef<Path>, loader: &Loader) -> Result<Vec<u8>, FileError> {
    let path = path.as_ref();
    let read_envelope = |reader: &mut dyn Read| {
        let mut bytes = Vec::new();
        reader.take(Header::SIZE as u64).read_to_end(&mut bytes).map_err(FileError::from_io(path))?;
        let (header, _) = Header::parse(&bytes).map_err(FileError::from_content(path))?;
        // One more byte detects appended data.
        reader
            .take(header.body_length.saturating_add(1))
            .read_to_end(&mut bytes)
            .map_err(FileError::from_io(path))?;
        Ok(bytes)
    };
    loader.read_with(path, u64::MAX, read_envelope).map_err(FileError::from_files(path))?
}
