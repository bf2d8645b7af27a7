//! The ZIP archive of an FMU.

use std::collections::BTreeSet;
use std::env::consts::{ARCH, DLL_SUFFIX, OS};
use std::fs::{self, File};
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use files::Loader;
use tempfile::TempDir;
use zip::ZipArchive;

use crate::description::ModelDescription;
use crate::error::Error;
use crate::xml::parse_description;

const MAX_ARCHIVE_BYTES: u64 = 1 << 30;
const MAX_UNPACKED_BYTES: u64 = 2 << 30;
const MAX_DESCRIPTION_BYTES: u64 = 256 << 20;
const MAX_ENTRIES: usize = 100_000;
const DESCRIPTION_NAME: &str = "modelDescription.xml";

/// Reads the description of the FMU at `path`. It runs none of the FMU's code.
pub fn inspect(path: impl AsRef<Path>, loader: &Loader) -> Result<ModelDescription, Error> {
    Archive::load(path.as_ref(), loader).map(|archive| archive.description)
}

/// An FMU in memory.
#[derive(Debug)]
pub(crate) struct Archive {
    pub path: PathBuf,
    pub description: ModelDescription,
    bytes: Arc<Vec<u8>>,
}

impl Archive {
    pub fn load(path: &Path, loader: &Loader) -> Result<Self, Error> {
        let bytes = loader.read(path, MAX_ARCHIVE_BYTES)?;
        let description = read_description(&bytes).map_err(|cause| Error::reject_file(path, cause))?;
        Ok(Self { path: path.into(), description, bytes })
    }

    /// The path, within the archive, of the co-simulation library for this platform.
    pub fn find_library(&self) -> Result<PathBuf, Error> {
        let ModelDescription { co_simulation_identifier, platforms, .. } = &self.description;
        let reject = |cause: &str| Error::reject_file(&self.path, cause);
        let identifier = co_simulation_identifier.as_ref().ok_or_else(|| {
            reject("the FMU does not support co-simulation (model exchange needs a solver); export it for co-simulation")
        })?;
        if !identifier.chars().all(|symbol| symbol.is_alphanumeric() || "_-.".contains(symbol)) {
            return Err(reject(&format!("`modelIdentifier` is {identifier:?}, which is not an identifier")));
        }
        let tuple = format!("{ARCH}-{}", if OS == "macos" { "darwin" } else { OS });
        let fmi_2_name = match tuple.as_str() {
            "x86_64-linux" => "linux64",
            "x86-linux" => "linux32",
            "x86_64-windows" => "win64",
            "x86-windows" => "win32",
            // Universal binaries for macOS use this name too.
            "x86_64-darwin" | "aarch64-darwin" => "darwin64",
            other => other,
        };
        let found = [&tuple, fmi_2_name].into_iter().find(|name| platforms.iter().any(|known| known == name));
        let platform = found.ok_or_else(|| {
            reject(&format!(
                "the FMU has no binary for this platform, {tuple}; it has binaries for {platforms:?}"
            ))
        })?;
        Ok(["binaries", platform, &format!("{identifier}{DLL_SUFFIX}")].iter().collect())
    }

    /// Unpacks the description, the resources and the directory of `library` into a private directory.
    pub fn unpack(&self, library: &Path) -> Result<TempDir, Error> {
        let prefixes =
            [Path::new(DESCRIPTION_NAME), Path::new("resources"), library.parent().unwrap_or(library)];
        let unpack_entries = || {
            let directory = tempfile::Builder::new().prefix("qlambda-fmu-").tempdir()?;
            let mut archive = ZipArchive::new(Cursor::new(&self.bytes[..]))?;
            for index in 0..archive.len() {
                let entry = archive.by_index(index)?;
                let name = entry.enclosed_name().ok_or_else(|| {
                    io::Error::other(format!(
                        "the entry {:?} leads out of the archive",
                        entry.name().unwrap_or_default()
                    ))
                })?;
                if entry.is_dir() || !prefixes.iter().any(|prefix| name.starts_with(prefix)) {
                    continue;
                }
                // A symbolic link becomes a regular file, so no entry can redirect a later one.
                let path = directory.path().join(name);
                fs::create_dir_all(path.parent().unwrap_or(&path))?;
                let mut options = File::options();
                #[cfg(unix)]
                std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o700);
                let stated_size = entry.size();
                io::copy(&mut entry.take(stated_size), &mut options.write(true).create(true).open(path)?)?;
            }
            Ok(directory)
        };
        unpack_entries()
            .map_err(|cause: io::Error| Error::reject_file(&self.path, format!("cannot unpack: {cause}")))
    }
}

fn read_description(bytes: &[u8]) -> Result<ModelDescription, String> {
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(|error| format!("not an FMU: {error}"))?;
    if archive.len() > MAX_ENTRIES {
        return Err(format!("the archive exceeds the limit of {MAX_ENTRIES} entries"));
    }
    let mut platforms = BTreeSet::new();
    let mut unpacked_bytes = 0_u64;
    for index in 0..archive.len() {
        let entry = archive.by_index_raw(index).map_err(|error| error.to_string())?;
        unpacked_bytes = unpacked_bytes.saturating_add(entry.size());
        let name = entry.name().unwrap_or_default();
        if let ["binaries", platform, file, ..] = name.split(['/', '\\']).collect::<Vec<_>>()[..]
            && !file.is_empty()
        {
            platforms.insert(platform.to_owned());
        }
    }
    if unpacked_bytes > MAX_UNPACKED_BYTES {
        return Err(format!("unpacked, it exceeds the limit of {} GiB", MAX_UNPACKED_BYTES >> 30));
    }

    let entry = archive.by_name(DESCRIPTION_NAME).map_err(|error| format!("{DESCRIPTION_NAME}: {error}"))?;
    let stated_size = entry.size();
    if stated_size > MAX_DESCRIPTION_BYTES {
        return Err(format!("{DESCRIPTION_NAME} exceeds the limit of {} MiB", MAX_DESCRIPTION_BYTES >> 20));
    }
    let mut text = Vec::new();
    files::decode_text(entry.take(stated_size))
        .read_to_end(&mut text)
        .map_err(|error| error.to_string())
        .and_then(|_| parse_description(&String::from_utf8_lossy(&text), platforms.into_iter().collect()))
        .map_err(|cause| format!("{DESCRIPTION_NAME}: {cause}"))
}
