//! Reading inputs, and recording them.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::{self, Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use encoding_rs_io::DecodeReaderBytesBuilder;
use twox_hash::XxHash3_128;

use crate::error::Error;
use crate::manifest::{Input, Manifest, format_hash};

/// Reads input files and records them in a [`Manifest`]. Clones share the record.
///
/// All readings of one path through one loader see the same contents, or fail.
#[derive(Clone, Debug, Default)]
pub struct Loader(Arc<Mutex<LoaderState>>);

#[derive(Debug, Default)]
struct LoaderState {
    manifest: Manifest,
    cache: HashMap<PathBuf, Arc<Vec<u8>>>,
}

impl Loader {
    /// Returns the contents of a file of at most `max_bytes`. Later calls return the same bytes.
    pub fn read(&self, path: impl AsRef<Path>, max_bytes: u64) -> Result<Arc<Vec<u8>>, Error> {
        let path = path.as_ref();
        let key = path::absolute(path).map_err(Error::add_path(path))?;
        if let Some(bytes) = self.lock_state().cache.get(&key) {
            return Ok(Arc::clone(bytes));
        }
        let mut bytes = Vec::new();
        self.read_with(path, max_bytes, |reader| reader.read_to_end(&mut bytes))?
            .map_err(Error::add_path(path))?;
        Ok(Arc::clone(self.lock_state().cache.entry(key).or_insert(Arc::new(bytes))))
    }

    /// As [`read`](Self::read), decoded by [`decode_text`]. Invalid UTF-8 becomes U+FFFD.
    pub fn read_text(&self, path: impl AsRef<Path>, max_bytes: u64) -> Result<String, Error> {
        let path = path.as_ref();
        let mut text = Vec::new();
        decode_text(&self.read(path, max_bytes)?[..])
            .read_to_end(&mut text)
            .map_err(Error::add_path(path))?;
        Ok(String::from_utf8_lossy_owned(text))
    }

    /// Streams a file of at most `max_bytes` through `parse`, without keeping it in memory.
    ///
    /// The inner result is that of `parse`. If it is `Ok`, the rest of the file is read and the file
    /// is recorded; that fails if an earlier reading of `path` saw other contents.
    pub fn read_with<T, E>(
        &self,
        path: impl AsRef<Path>,
        max_bytes: u64,
        parse: impl FnOnce(&mut dyn Read) -> Result<T, E>,
    ) -> Result<Result<T, E>, Error> {
        let path = path.as_ref();
        let parse_and_record = || {
            let file = File::open(path)?;
            check_size(file.metadata()?.len(), max_bytes)?;
            let mut reader = HashingReader { file, hasher: XxHash3_128::new(), byte_count: 0, max_bytes };
            let parsed = parse(&mut reader);
            if parsed.is_ok() {
                io::copy(&mut reader, &mut io::sink())?;
                let hash = format_hash(reader.hasher.finish_128());
                self.record_input(Input { path: path::absolute(path)?, hash })?;
            }
            Ok(parsed)
        };
        parse_and_record().map_err(Error::add_path(path))
    }

    /// The inputs read so far.
    pub fn get_manifest(&self) -> Manifest {
        self.lock_state().manifest.clone()
    }

    fn record_input(&self, input: Input) -> io::Result<()> {
        let inputs = &mut self.lock_state().manifest.inputs;
        match inputs.iter().find(|recorded| recorded.path == input.path) {
            None => inputs.push(input),
            Some(recorded) if *recorded == input => {}
            Some(_) => return Err(io::Error::other("the file has changed since it was first read")),
        }
        Ok(())
    }

    fn lock_state(&self) -> MutexGuard<'_, LoaderState> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Removes a byte-order mark from `reader`, and converts to UTF-8 if the mark is that of UTF-16.
pub fn decode_text(reader: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(reader)
}

/// Hashes what is read, and enforces the size limit on pipes and devices, which state no size.
struct HashingReader {
    file: File,
    hasher: XxHash3_128,
    byte_count: u64,
    max_bytes: u64,
}

impl Read for HashingReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.file.read(buffer)?;
        self.byte_count += length as u64;
        check_size(self.byte_count, self.max_bytes)?;
        self.hasher.write(&buffer[..length]);
        Ok(length)
    }
}

fn check_size(byte_count: u64, max_bytes: u64) -> io::Result<()> {
    if byte_count > max_bytes {
        let message = format!("the file is larger than the limit of {} MiB", max_bytes >> 20);
        return Err(io::Error::new(ErrorKind::FileTooLarge, message));
    }
    Ok(())
}
