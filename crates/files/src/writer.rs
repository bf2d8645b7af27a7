//! Writing outputs.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::Path;

use tempfile::NamedTempFile;

use crate::destination::Destination;
use crate::error::Error;
use crate::temporary;

/// Writes `bytes` to `path`, as [`write_with`] does.
pub fn write(path: impl AsRef<Path>, bytes: &[u8]) -> Result<(), Error> {
    write_with(path, |writer| writer.write_all(bytes))
}

/// Writes what `fill` produces to `path`, whose directory must exist.
///
/// A regular file is replaced atomically, and keeps its mode and, where permitted, its owner. A
/// symbolic link stays, and its target is replaced or created. A device, a pipe or an inherited file
/// descriptor such as `/dev/stdout` is appended to.
pub fn write_with(
    path: impl AsRef<Path>,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), Error> {
    let path = path.as_ref();
    let write_destination = |destination| match destination {
        Destination::StandardOutput => write_buffered(&mut io::stdout().lock(), fill),
        Destination::StandardError => write_buffered(&mut io::stderr().lock(), fill),
        Destination::Stream => write_buffered(&mut File::options().append(true).open(path)?, fill),
        Destination::File(target) => {
            write_temporary(&target, fill)?.persist(&target)?;
            Ok(())
        }
    };
    Destination::resolve(path).and_then(write_destination).map_err(Error::add_path(path))
}

/// Creates a file with `bytes` atomically, unless it exists. Returns whether it was created.
///
/// Of several processes that call this at once, exactly one creates the file.
pub fn create_new(path: impl AsRef<Path>, bytes: &[u8]) -> Result<bool, Error> {
    let path = path.as_ref();
    if path.exists() {
        return Ok(false);
    }
    let create_destination = |destination| {
        let Destination::File(target) = destination else { return Ok(false) };
        match write_temporary(&target, |writer| writer.write_all(bytes))?.persist_noclobber(&target) {
            Ok(_) => Ok(true),
            Err(failure) if failure.error.kind() == ErrorKind::AlreadyExists => Ok(false),
            Err(failure) => Err(failure.error),
        }
    };
    Destination::resolve(path).and_then(create_destination).map_err(Error::add_path(path))
}

/// Writes a temporary file that is ready to be renamed to `target`.
fn write_temporary(
    target: &Path,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<NamedTempFile> {
    let temporary = temporary::create_beside(target)?;
    let mut file = temporary.as_file();
    if let Ok(existing) = fs::metadata(target) {
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            // A user who may not set the owner may still be allowed to set the group.
            let _ = fchown(file, None, Some(existing.gid()));
            let _ = fchown(file, Some(existing.uid()), None);
        }
        file.set_permissions(existing.permissions())?;
    }
    write_buffered(&mut file, fill)?;
    file.sync_all()?;
    Ok(temporary)
}

fn write_buffered(
    sink: &mut dyn Write,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let mut writer = BufWriter::with_capacity(1 << 16, sink);
    fill(&mut writer)?;
    writer.flush()
}

/// Whether [`write()`] replaces the file at `path`, as opposed to writing through to a stream.
pub fn is_replaceable(path: impl AsRef<Path>) -> bool {
    matches!(Destination::resolve(path.as_ref()), Ok(Destination::File(_)))
}
