//! Locating a table in a file, and iterating over its rows.

use std::collections::HashSet;
use std::io::{self, Read};
use std::path::Path;

use csv::{ByteRecord, Reader, ReaderBuilder};
use files::Loader;
use mdp_core::Cancellation;

use super::header::Header;
use super::row::Row;
use crate::input::{self, ParseError, ParseResult, ReadError, reject};

const MAX_BYTES: u64 = 16 << 30;
const MAX_ROW_BYTES: usize = 1 << 20;
/// The header lies within this many bytes and rows of the start.
const HEAD_BYTES: u64 = 1 << 16;
const HEAD_ROWS: usize = 100;

/// Streams the table at `path` through `parse`.
///
/// The header is the row with the most headings that satisfy `is_known`, which receives them as lower
/// case letters and digits without a unit or a final `s`: `nextstate` for `Next States (id)`.
pub fn read<T>(
    path: impl AsRef<Path>,
    loader: &Loader,
    cancellation: &Cancellation,
    is_known: impl Fn(&str) -> bool,
    parse: impl FnOnce(&mut Sheet<'_>) -> ParseResult<T>,
) -> Result<T, ReadError> {
    let path = path.as_ref();
    input::read_stream(loader, path, MAX_BYTES, |file| {
        parse(&mut Sheet::open(file, cancellation, &is_known)?)
    })
    .map_err(|error| error.in_file(path))
}

/// A table whose header has been read.
pub struct Sheet<'a> {
    header: Header,
    reader: Reader<Source<'a>>,
    record: ByteRecord,
    /// Whether lines end in CR LF, in which case the reader stops before each row's line feed.
    has_crlf: bool,
    sample: Vec<ByteRecord>,
    comments: Vec<(u64, ByteRecord)>,
    cancellation: &'a Cancellation,
}

impl<'a> Sheet<'a> {
    fn open(
        file: &'a mut dyn Read,
        cancellation: &'a Cancellation,
        is_known: &dyn Fn(&str) -> bool,
    ) -> ParseResult<Self> {
        let (head, text) = input::peek_bytes(files::decode_text(file), HEAD_BYTES)?;
        if head.starts_with(b"PK\x03\x04") || head.starts_with(b"\xd0\xcf\x11\xe0") {
            reject!("this is a workbook or an archive, not text; save the sheet as CSV");
        }
        let (mut header, header_index) = find_header(&head, is_known)?;
        let mut sample = split_head(&head, header.delimiter).split_off(header_index + 1);
        if head.len() as u64 == HEAD_BYTES {
            sample.pop(); // It may be incomplete.
        }
        sample.retain(|record| !is_comment(record));
        if has_row_names(&header, &sample, &head) {
            header.headings.insert(0, String::new());
        }
        let has_crlf = head.array_windows().any(|pair| pair == b"\r\n");
        let bytes = Box::new(text.chain(if has_crlf { &b"\r\n"[..] } else { b"\n" }));
        let reader = build_reader(Source { bytes, is_exhausted: false, row_bytes: 0 }, header.delimiter);
        let record = ByteRecord::new();
        let mut sheet = Self { header, reader, record, has_crlf, sample, comments: Vec::new(), cancellation };
        for _ in 0..=header_index {
            sheet.advance()?;
        }
        sheet.header.line = sheet.get_line();
        Ok(sheet)
    }

    /// The headings.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// Up to 100 leading rows, from which to infer the type of a column. Their `line` is 0.
    pub fn sample_rows(&self) -> impl Iterator<Item = Row<'_>> {
        self.sample.iter().map(|record| Row::new(&self.header, record, 0))
    }

    /// Passes each row to `parse_row`, and adds the line to its error. Comments are skipped, and so are
    /// blank rows, totals and repeated headers if `parse_row` fails on them.
    #[inline]
    pub fn for_each_row(&mut self, mut parse_row: impl FnMut(Row<'_>) -> ParseResult<()>) -> ParseResult<()> {
        while self.advance()? {
            self.cancellation.check()?;
            let line = self.get_line();
            if is_comment(&self.record) {
                self.comments.push((line, self.record.clone()));
                continue;
            }
            let row = Row::new(&self.header, &self.record, line);
            if let Err(error) = self.header.check_width(&self.record).and_then(|()| parse_row(row))
                && !row.is_decoration()
            {
                return Err(error.at_line(line));
            }
        }
        Ok(())
    }

    /// The rows that [`for_each_row`](Self::for_each_row) skipped because they begin with `#`. They are
    /// data if names in the table begin with `#`.
    pub fn comment_rows(&self) -> impl Iterator<Item = Row<'_>> + Clone {
        let comments = self.comments.iter().filter(|(_, record)| self.header.check_width(record).is_ok());
        comments.map(|(line, record)| Row::new(&self.header, record, *line))
    }

    /// The line on which the current row ends.
    #[inline]
    fn get_line(&self) -> u64 {
        let position = self.reader.position();
        (position.line() - u64::from(!self.has_crlf)).max(position.record())
    }

    #[inline]
    fn advance(&mut self) -> ParseResult<bool> {
        let next_line = self.get_line() + 1;
        self.reader.get_mut().row_bytes = 0;
        let has_row = self.reader.read_byte_record(&mut self.record);
        let has_row = has_row.map_err(|error| ParseError::new(error).at_line(next_line))?;
        // A line ending was appended to the input, so only an unclosed quotation reaches its end.
        if has_row && self.reader.get_ref().is_exhausted {
            return Err(ParseError::new("a quotation mark is opened and never closed").at_line(next_line));
        }
        merge_spaces(&mut self.record, self.header.delimiter);
        Ok(has_row)
    }
}

/// Returns the row, under any delimiter, that has the most known headings, and its index.
fn find_header(head: &[u8], is_known: &dyn Fn(&str) -> bool) -> ParseResult<(Header, usize)> {
    let mut best = None;
    let mut best_count = 0;
    for delimiter in *b",;\t| " {
        // Spaces also occur within headings, so they are the last resort.
        if delimiter == b' ' && best_count > 1 {
            break;
        }
        for (index, record) in split_head(head, delimiter).iter().enumerate() {
            let header = Header::new(record, delimiter);
            let known_count = header.iter_keys().filter(|key| is_known(key)).collect::<HashSet<_>>().len();
            if known_count > best_count {
                best_count = known_count;
                best = Some((header, index));
            }
        }
    }
    best.ok_or_else(|| {
        ParseError::new("found no row of known headings separated by commas, semicolons or tabs")
    })
}

fn split_head(head: &[u8], delimiter: u8) -> Vec<ByteRecord> {
    let mut records: Vec<_> =
        build_reader(head, delimiter).byte_records().take(HEAD_ROWS).flatten().collect();
    records.iter_mut().for_each(|record| merge_spaces(record, delimiter));
    records
}

/// Whether each row begins with a unique name that has no heading, as R's `write.table` writes it.
fn has_row_names(header: &Header, sample: &[ByteRecord], head: &[u8]) -> bool {
    let mut row_names = HashSet::new();
    !sample.is_empty()
        && sample.iter().all(|record| {
            let offset = record.position().map_or_default(|position| position.byte() as usize);
            let is_quoted = head[offset..].trim_ascii_start().starts_with(b"\"");
            // An unquoted `1,200` also adds a cell, so between commas the names must be R's quoted numbers.
            record.len() == header.headings.len() + 1
                && !record[record.len() - 1].trim_ascii().is_empty()
                && record[0].iter().all(u8::is_ascii_digit)
                && (is_quoted || header.delimiter != b',')
                && row_names.insert(&record[0])
        })
}

#[inline]
fn is_comment(record: &ByteRecord) -> bool {
    record.get(0).is_some_and(|cell| cell.trim_ascii_start().starts_with(b"#"))
}

/// Treats a run of spaces as one delimiter, as in aligned columns.
#[inline]
fn merge_spaces(record: &mut ByteRecord, delimiter: u8) {
    if delimiter == b' ' && record.iter().any(<[u8]>::is_empty) {
        *record = record.iter().filter(|cell| !cell.is_empty()).collect();
    }
}

fn build_reader<R: Read>(input: R, delimiter: u8) -> Reader<R> {
    ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .buffer_capacity(1 << 16)
        .from_reader(input)
}

/// Input that records its end, and limits the length of a row.
struct Source<'a> {
    bytes: Box<dyn Read + 'a>,
    is_exhausted: bool,
    /// The number of bytes read since the current row began.
    row_bytes: usize,
}

impl Read for Source<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.row_bytes > MAX_ROW_BYTES {
            return Err(io::Error::other(
                "the row is longer than the limit of 1 MiB; is a quotation mark opened and never closed?",
            ));
        }
        let count = self.bytes.read(buffer)?;
        self.row_bytes += count;
        self.is_exhausted = count == 0;
        Ok(count)
    }
}
