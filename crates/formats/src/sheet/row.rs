//! The cells of one row.

use std::borrow::Cow;

use csv::ByteRecord;
use unicode_normalization::UnicodeNormalization;

use super::header::{Column, Header};
use crate::input::{ParseResult, Quoted, reject};

/// One row of a [`Sheet`](super::Sheet).
#[derive(Clone, Copy)]
pub struct Row<'a> {
    /// The line on which the row ends.
    pub line: u64,
    header: &'a Header,
    record: &'a ByteRecord,
    /// The concatenated cells, which are faster to validate as UTF-8 together. Empty if that fails.
    text: &'a str,
}

impl<'a> Row<'a> {
    #[inline]
    pub(super) fn new(header: &'a Header, record: &'a ByteRecord, line: u64) -> Self {
        Self { line, header, record, text: str::from_utf8(record.as_slice()).unwrap_or_default() }
    }

    /// The trimmed cell, which is empty if the row is too short.
    #[inline]
    pub fn get_cell(&self, column: Column) -> ParseResult<&'a str> {
        let Some(range) = self.record.range(column.0) else { return Ok("") };
        match self.text.get(range.clone()).or_else(|| str::from_utf8(&self.record.as_slice()[range]).ok()) {
            Some(cell) => Ok(cell.trim()),
            None => {
                reject!("the {} is not UTF-8 text; save the file as CSV UTF-8", self.quote_heading(column))
            }
        }
    }

    /// As [`get_cell`](Self::get_cell), but fails if the cell is empty.
    #[inline]
    pub fn require_cell(&self, column: Column) -> ParseResult<&'a str> {
        match self.get_cell(column)? {
            "" => reject!("the {} is missing", self.quote_heading(column)),
            cell => Ok(cell),
        }
    }

    /// A required cell in Unicode's composed form, so that an accent is the same in either encoding.
    #[inline]
    pub fn get_name(&self, column: Column) -> ParseResult<Cow<'a, str>> {
        self.require_cell(column).map(|cell| if cell.is_ascii() { cell.into() } else { cell.nfc().collect() })
    }

    /// A Boolean, also as spreadsheets in the larger European languages write it. Blank is false.
    #[inline]
    pub fn get_flag(&self, column: Column) -> ParseResult<bool> {
        const FALSE: [&str; 10] = ["", "0", "false", "no", "f", "n", "falsch", "faux", "falso", "onwaar"];
        const TRUE: [&str; 11] =
            ["1", "true", "yes", "t", "y", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar"];
        let cell = self.get_cell(column)?;
        let is_among = |words: &[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(cell));
        if is_among(&FALSE) {
            return Ok(false);
        }
        if is_among(&TRUE) {
            return Ok(true);
        }
        match cell.replace(',', ".").parse() {
            Ok(0.0) => Ok(false),
            Ok(1.0) => Ok(true),
            _ => reject!(
                "{} is {}, but must be TRUE or FALSE, or 1 or 0",
                self.quote_heading(column),
                Quoted(cell)
            ),
        }
    }

    pub(super) fn quote_heading(&self, column: Column) -> Quoted<'a> {
        Quoted(self.header.get_heading(column))
    }

    /// Whether a row that could not be parsed holds no data: it is blank or a rule, repeats the header,
    /// holds totals or, directly below the header, units.
    #[cold]
    pub(super) fn is_decoration(&self) -> bool {
        const TOTAL_LABELS: [&str; 6] = ["total", "totals", "grand total", "subtotal", "sum", "summe"];
        let cells = Header::new(self.record, self.header.delimiter);
        let contains = |is_match: fn(char) -> bool| cells.headings.iter().any(|cell| cell.contains(is_match));
        let is_total = matches!(&cells.headings[..], [label, blank, ..]
            if blank.is_empty() && TOTAL_LABELS.contains(&label.to_lowercase().trim_suffix(':')));
        let is_units = self.line == self.header.line + 1
            && !contains(char::is_numeric)
            && cells.headings.first().is_some_and(|cell| !cell.starts_with(char::is_alphanumeric));
        !contains(char::is_alphanumeric)
            || is_total
            || is_units
            || cells.iter_keys().eq(self.header.iter_keys())
    }
}

/// Whether `cell` is how R, pandas, a database or a spreadsheet writes a missing value or an error.
pub fn is_missing_value(cell: &str) -> bool {
    const MARKERS: [&str; 10] =
        ["NA", "N/A", "<NA>", "NaN", "NULL", "\\N", "#N/A", "#REF!", "#NAME?", "#VALUE!"];
    cell.is_empty() || MARKERS.iter().any(|marker| marker.eq_ignore_ascii_case(cell))
}
