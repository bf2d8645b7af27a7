//! The one loader and the one writer of files.
//!
//! A [`Loader`] records the path and the content hash of every input in a [`Manifest`].
//! [`check_outputs`] uses it to reject, before any work, an output that would destroy an input or
//! another output. [`write()`] replaces a regular file atomically, and writes through to anything else.
//!
//! ```
//! let directory = tempfile::tempdir()?;
//! let path = directory.path().join("model.csv");
//! files::write(&path, b"state,action")?;
//!
//! let loader = files::Loader::default();
//! assert_eq!(loader.read_text(&path, 1 << 20)?, "state,action");
//! assert!(files::check_outputs(&[("--out", &path)], &loader.get_manifest()).is_err());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod check;
mod destination;
mod error;
mod loader;
mod manifest;
mod suggestion;
mod temporary;
mod writer;

pub use check::check_outputs;
pub use error::Error;
pub use loader::{Loader, decode_text};
pub use manifest::{Input, Manifest, compute_hash};
pub use suggestion::find_nearest_name;
pub use writer::{create_new, is_replaceable, write, write_with};
