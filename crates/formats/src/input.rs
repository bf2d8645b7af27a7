//! What the readers share: errors with a location, and lines of text.

use std::fmt::{self, Display};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use files::Loader;
use flate2::read::MultiGzDecoder;
use mdp_core::Cancelled;
pub(crate) use mdp_core::finite::Quoted;

/// A file that cannot be read. The message names the file and, if known, the line.
#[derive(Debug)]
pub struct ReadError {
    path: PathBuf,
    error: ParseError,
}

impl ReadError {
    /// The line of the error, counted from 1.
    pub fn line(&self) -> Option<u64> {
        self.error.line
    }

    /// The operating system's error, if access to the file failed.
    pub fn io_kind(&self) -> Option<io::ErrorKind> {
        if let Cause::Io(kind) = self.error.cause { Some(kind) } else { None }
    }

    /// Whether reading stopped because it was cancelled.
    pub fn is_cancelled(&self) -> bool {
        self.error.cause == Cause::Cancelled
    }
}

impl Display for ReadError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = self.error.line.map_or_default(|line| format!(", line {line}"));
        write!(formatter, "{}{line}: {}", self.path.display(), self.error.message)
    }
}

impl std::error::Error for ReadError {}

/// A [`ReadError`] without the path.
#[derive(Debug)]
pub struct ParseError {
    message: String,
    line: Option<u64>,
    cause: Cause,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Cause {
    Content,
    Io(io::ErrorKind),
    Cancelled,
}

/// The result of parsing part of a file.
pub type ParseResult<T> = Result<T, ParseError>;

impl ParseError {
    /// Builds an error. Control characters are replaced, since `message` may quote the file.
    #[cold]
    pub fn new(message: impl Display) -> Self {
        let message = message.to_string().replace(|c: char| c.is_control() && c != '\n', "\u{fffd}");
        Self { message, line: None, cause: Cause::Content }
    }

    /// Adds the line, unless the error has one.
    pub fn at_line(self, line: u64) -> Self {
        Self { line: self.line.or(Some(line)), ..self }
    }

    /// Prefixes the message with `context`.
    pub fn add_context(self, context: impl Display) -> Self {
        Self { message: format!("{context}: {}", self.message), ..self }
    }

    /// The line of the error, counted from 1.
    pub fn line(&self) -> Option<u64> {
        self.line
    }

    /// Adds the path.
    pub fn in_file(self, path: &Path) -> ReadError {
        ReadError { path: path.to_owned(), error: self }
    }
}

impl Display for ParseError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = self.line.map_or_default(|line| format!("line {line}: "));
        write!(formatter, "{line}{}", self.message)
    }
}

impl std::error::Error for ParseError {}

impl From<io::Error> for ParseError {
    fn from(error: io::Error) -> Self {
        let cause = if error.raw_os_error().is_some() { Cause::Io(error.kind()) } else { Cause::Content };
        Self { cause, ..Self::new(error) }
    }
}

/// Drops the path, which [`ParseError::in_file`] adds.
impl From<files::Error> for ParseError {
    fn from(error: files::Error) -> Self {
        match error {
            files::Error::Io { error, .. } => error.into(),
            other => Self::new(other),
        }
    }
}

impl From<Cancelled> for ParseError {
    fn from(cancelled: Cancelled) -> Self {
        Self { cause: Cause::Cancelled, ..Self::new(cancelled) }
    }
}

/// Returns a [`ParseError`] with a formatted message.
macro_rules! reject {
    ($($message:tt)*) => {
        return Err($crate::input::ParseError::new(format_args!($($message)*)))
    };
}
pub(crate) use reject;

/// Streams a file through `parse`, decompressing it if it is gzipped. `max_bytes` limits both sizes.
pub(crate) fn read_stream<T>(
    loader: &Loader,
    path: &Path,
    max_bytes: u64,
    parse: impl FnOnce(&mut dyn Read) -> ParseResult<T>,
) -> ParseResult<T> {
    loader.read_with(path, max_bytes, |file| {
        let (magic, mut file) = peek_bytes(file, 2)?;
        if magic != b"\x1f\x8b" {
            return parse(&mut file);
        }
        let mut decompressed = MultiGzDecoder::new(file).take(max_bytes + 1);
        let parsed = parse(&mut decompressed);
        if parsed.is_ok() {
            io::copy(&mut decompressed, &mut io::sink())?; // The checksum is verified at the end.
        }
        if decompressed.limit() == 0 {
            reject!("the decompressed file is larger than the limit of {} MiB", max_bytes >> 20);
        }
        parsed
    })?
}

/// Returns up to `count` leading bytes, and a reader that starts with them again.
pub(crate) fn peek_bytes<R: Read>(mut reader: R, count: u64) -> io::Result<(Vec<u8>, impl Read + use<R>)> {
    let mut head = Vec::new();
    reader.by_ref().take(count).read_to_end(&mut head)?;
    Ok((head.clone(), io::Cursor::new(head).chain(reader)))
}

/// Reads to the end, and polls `cancellation` between blocks.
#[cfg(feature = "tables")]
pub(crate) fn read_all(mut reader: impl Read, cancellation: &mdp_core::Cancellation) -> ParseResult<Vec<u8>> {
    let mut bytes = Vec::new();
    while reader.by_ref().take(1 << 24).read_to_end(&mut bytes)? > 0 {
        cancellation.check()?;
    }
    Ok(bytes)
}

/// Reads a text, gzipped or not, whose syntax is ASCII, so that a comment may be in any encoding.
pub(crate) fn read_text(loader: &Loader, path: &Path, max_bytes: u64) -> ParseResult<String> {
    let mut bytes = Vec::new();
    read_stream(loader, path, max_bytes, |file| Ok(files::decode_text(file).read_to_end(&mut bytes)?))?;
    Ok(String::from_utf8_lossy_owned(bytes))
}

/// The lines that are not blank, trimmed, each with its number.
pub(crate) fn split_lines(text: &str) -> impl Iterator<Item = (u64, &str)> + Clone {
    let lines = text.lines().flat_map(|line| line.split('\r')).map(str::trim);
    (1..).zip(lines).filter(|(_, line)| !line.is_empty())
}

/// Parses a size that a header states.
pub(crate) fn parse_size(what: &str, text: &str, limit: usize) -> ParseResult<usize> {
    match text.parse() {
        Ok(size) if (1..=limit).contains(&size) => Ok(size),
        _ => reject!("{what} is {}, but must be a whole number from 1 to the limit of {limit}", Quoted(text)),
    }
}
