//! What an output path refers to.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{self, Path, PathBuf};

use file_id::get_file_id;

/// The kind of an output, which decides how it is written.
pub(crate) enum Destination {
    /// The process's standard output, whatever it is redirected to.
    StandardOutput,
    /// The process's standard error.
    StandardError,
    /// A device, a pipe or an inherited file descriptor.
    Stream,
    /// A regular file, which may not exist yet. The path is absolute and contains no symbolic link.
    File(PathBuf),
}

impl Destination {
    /// Follows the symbolic links of `path`, dangling ones included. Fails if it cannot be written.
    pub fn resolve(path: &Path) -> io::Result<Self> {
        if is_same_file(path, Path::new("/dev/stdout")) {
            return Ok(Self::StandardOutput);
        }
        if is_same_file(path, Path::new("/dev/stderr")) {
            return Ok(Self::StandardError);
        }
        // A cycle of links is an error here, so the loop below ends.
        let metadata = match fs::metadata(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            metadata => Some(metadata?),
        };
        let has_trailing_separator = path.to_string_lossy().ends_with(path::is_separator);
        if has_trailing_separator || metadata.as_ref().is_some_and(fs::Metadata::is_dir) {
            return Err(io::Error::new(ErrorKind::IsADirectory, "the path names a directory"));
        }
        if metadata.as_ref().is_some_and(|metadata| !metadata.is_file()) {
            return Ok(Self::Stream);
        }

        let mut target = path.to_owned();
        loop {
            let directory = resolve_parent(&target)?;
            if directory.starts_with("/proc") || directory.starts_with("/dev/fd") {
                return Ok(Self::Stream);
            }
            match fs::read_link(&target) {
                Ok(link) => target = directory.join(link),
                Err(_) if metadata.is_some_and(|metadata| metadata.permissions().readonly()) => {
                    return Err(io::Error::new(ErrorKind::PermissionDenied, "the file is read-only"));
                }
                Err(_) => {
                    let name = target.file_name().ok_or(ErrorKind::InvalidFilename)?;
                    return Ok(Self::File(directory.join(name)));
                }
            }
        }
    }
}

/// Whether both paths exist and lead to one file, through any symbolic or hard links.
pub(crate) fn is_same_file(first: &Path, second: &Path) -> bool {
    matches!((get_file_id(first), get_file_id(second)), (Ok(first), Ok(second)) if first == second)
}

fn resolve_parent(path: &Path) -> io::Result<PathBuf> {
    let parent = path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
    parent.canonicalize().map_err(|error| match error.kind() {
        ErrorKind::NotFound => {
            io::Error::new(ErrorKind::NotFound, format!("directory `{}` does not exist", parent.display()))
        }
        _ => error,
    })
}
