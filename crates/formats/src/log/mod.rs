//! A historian's export: a table with a row for each sample, and a column for each signal.
//!
//! ```
//! # let directory = tempfile::tempdir()?;
//! # let path = directory.path().join("log.csv");
//! std::fs::write(&path, "Time;Level (cm)\n0;1,5\n2;1,6\n4;Bad\n6;1,8\n8;1,9\n60;2,0\n")?;
//! let samples = formats::log::read(&path, &Default::default(), &Default::default(), &["level"], None, |header| {
//!     Ok(vec![formats::log::require_signal(header, "level")?])
//! })?;
//! assert_eq!(samples.columns, [[1.5, 1.6, 1.8, 1.9, 2.0]]);
//! assert_eq!((samples.sample_time, samples.segments), (Some(2.0), vec![0..2, 2..4, 4..5]));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod timestamp;

use std::ops::Range;
use std::path::Path;

use files::Loader;
use mdp_core::Cancellation;

use self::timestamp::TimestampParser;
use crate::input::{ParseResult, Quoted, ReadError, reject};
use crate::sheet::{self, Column, Header, NumberColumn, SeparatorEvidence, Sheet, normalise_heading};

/// The headings of a column of timestamps, in order of preference.
const TIME_HEADINGS: [&str; 3] = ["timestamp", "datetime", "time"];
/// Two rows are consecutive samples if their interval is within this fraction of the sample time.
const SAMPLE_TIME_TOLERANCE: f64 = 0.5;

/// The rows that have a value in each selected column, from the earliest.
#[derive(Clone, Debug, PartialEq)]
pub struct Samples {
    /// The values of each selected column.
    pub columns: Vec<Vec<f64>>,
    /// The line of each row in the file.
    pub lines: Vec<u64>,
    /// The ranges of rows without a gap in the timestamps or a skipped row.
    pub segments: Vec<Range<usize>>,
    /// The median interval between rows, if there is a column of times. For timestamps it is in seconds.
    pub sample_time: Option<f64>,
    /// Whether the times are timestamps. The unit of plain numbers is unknown.
    pub has_timestamps: bool,
    /// The number of rows that were skipped because a value is missing.
    pub incomplete_row_count: usize,
}

/// Reads the columns that `select_columns` returns. The header is the row with the most of `known_names`.
///
/// `time_name` is the heading of the times, which are numbers or timestamps. By default it is `timestamp`,
/// `datetime` or `time`, if there is one. A status, such as `Bad`, `NaN` or `Error 502`, is a missing value.
pub fn read(
    path: impl AsRef<Path>,
    loader: &Loader,
    cancellation: &Cancellation,
    known_names: &[&str],
    time_name: Option<&str>,
    select_columns: impl FnOnce(&Header) -> ParseResult<Vec<Column>>,
) -> Result<Samples, ReadError> {
    let names = known_names.iter().copied().chain(time_name).chain(TIME_HEADINGS);
    let keys: Vec<String> = names.map(normalise_heading).collect();
    let is_known = |heading: &str| keys.iter().any(|key| key == heading);
    sheet::read(path, loader, cancellation, is_known, |sheet| {
        let header = sheet.header();
        let time_column = match time_name {
            Some(name) => Some(require_signal(header, name)?),
            None => {
                TIME_HEADINGS.iter().find_map(|name| header.find_column(&[name]).transpose()).transpose()?
            }
        };
        let columns = select_columns(header)?;
        parse_samples(sheet, &columns, time_column)
    })
}

/// The only column whose heading is `name`, with or without its unit, and preferably in the same letter case.
pub fn find_exact_signal(header: &Header, name: &str) -> Option<Column> {
    let comparisons: [fn(&str, &str) -> bool; 2] =
        [|a, b| a == b, |a, b| a.to_lowercase() == b.to_lowercase()];
    comparisons.into_iter().find_map(|is_equal| {
        [Header::get_heading, Header::get_name].into_iter().find_map(|get_text| {
            let mut matches = header.columns().filter(|&column| is_equal(get_text(header, column), name));
            matches.next().filter(|_| matches.next().is_none())
        })
    })
}

/// As [`find_exact_signal`], or else the column that matches regardless of spacing and punctuation.
pub fn require_signal(header: &Header, name: &str) -> ParseResult<Column> {
    find_exact_signal(header, name).map_or_else(|| header.require_column(&[name]), Ok)
}

fn parse_samples(
    sheet: &mut Sheet<'_>,
    columns: &[Column],
    time_column: Option<Column>,
) -> ParseResult<Samples> {
    let has_timestamps = |&column: &Column| {
        let mut cells = sheet.sample_rows().filter_map(|row| row.get_cell(column).ok());
        cells.any(|cell| TimestampParser::default().parse_seconds(cell).is_some())
    };
    let timestamp_column = time_column.filter(has_timestamps);
    let number_columns = columns.iter().copied().chain(time_column.filter(|_| timestamp_column.is_none()));
    let mut numbers: Vec<_> =
        number_columns.map(|column| (NumberColumn::new(sheet.header(), column), Vec::new())).collect();
    let (mut timestamp_parser, mut timestamps) = (TimestampParser::default(), Vec::new());
    let (mut lines, mut follows_skipped_row) = (Vec::new(), Vec::new());
    let (mut incomplete_row_count, mut first_missing, mut was_skipped) = (0, None, false);
    sheet.for_each_row(|row| {
        let mut selected = columns.iter().chain(&time_column);
        // The times show whether a blank row stands for a sample.
        if time_column.is_some()
            && selected.clone().all(|&column| row.get_cell(column).is_ok_and(str::is_empty))
        {
            return Ok(());
        }
        let is_after_skipped_row = std::mem::replace(&mut was_skipped, true);
        let is_unusable = |&&column: &&Column| {
            row.get_cell(column)
                .is_ok_and(|cell| is_missing(cell) || (Some(column) != time_column && is_status(cell)))
        };
        if let Some(&column) = selected.find(is_unusable) {
            incomplete_row_count += 1;
            first_missing.get_or_insert(column);
            return Ok(());
        }
        if let Some(column) = timestamp_column {
            let cell = row.get_cell(column)?;
            let Some(seconds) = timestamp_parser.parse_seconds(cell) else {
                reject!(
                    "the timestamp {} is not a date and a time such as 2024-05-31 13:45:00",
                    Quoted(cell)
                );
            };
            timestamps.push(seconds);
        }
        for (parser, values) in &mut numbers {
            values.push(parser.parse_amount(row)?);
        }
        lines.push(row.line);
        follows_skipped_row.push(is_after_skipped_row);
        was_skipped = false;
        Ok(())
    })?;
    if lines.is_empty() {
        let describe_column =
            |column| format!("; {} lacks a number", Quoted(sheet.header().get_heading(column)));
        reject!("no row has all the selected values{}", first_missing.map_or_default(describe_column));
    }
    if numbers.iter().any(|(_, values)| values.len() != lines.len()) || timestamps.len() > lines.len() {
        reject!("a row of totals or a repeated header is partly numeric; delete it");
    }

    let evidence =
        numbers.iter().fold(SeparatorEvidence::default(), |all, (parser, _)| all | parser.evidence());
    numbers.iter_mut().try_for_each(|(parser, values)| parser.resolve_separators(evidence, values))?;
    let mut values: Vec<_> = numbers.into_iter().map(|(_, values)| values).collect();
    let times = values.split_off(columns.len()).pop().unwrap_or(timestamps);
    let mut samples = Samples {
        columns: values,
        lines,
        segments: Vec::new(),
        sample_time: None,
        has_timestamps: timestamp_column.is_some(),
        incomplete_row_count,
    };
    samples.split_segments(&times, &follows_skipped_row)?;
    Ok(samples)
}

/// Whether `cell` has no digit, or is a spreadsheet's error such as `#DIV/0!`.
#[inline]
fn is_missing(cell: &str) -> bool {
    cell.starts_with('#') || !cell.bytes().any(|byte| byte.is_ascii_digit())
}

/// Whether `cell` is a historian's status with a code, such as `[-11059] No Good Data`. A word has at
/// least four letters here, so that a currency such as `EUR` is none.
#[inline]
fn is_status(cell: &str) -> bool {
    cell.starts_with(|first: char| first == '[' || first.is_alphabetic())
        && cell.split(|character: char| !character.is_alphabetic()).any(|word| word.len() >= 4)
}

impl Samples {
    /// Sets `sample_time` and `segments`, and reverses a log that starts with its latest row. `times` may be empty.
    fn split_segments(&mut self, times: &[f64], follows_skipped_row: &[bool]) -> ParseResult<()> {
        let mut intervals: Vec<f64> = times.array_windows().map(|[earlier, later]| later - earlier).collect();
        let middle = intervals.len().checked_sub(1).map(|last| last / 2);
        let median = middle.map(|middle| *intervals.select_nth_unstable_by(middle, f64::total_cmp).1);
        if median.is_some_and(|median| !median.is_normal()) {
            reject!(
                "most rows have the time of the previous row; export one row for each sample, with precise times"
            );
        }
        let is_gap = |index: usize| {
            median.is_some_and(|median| {
                ((times[index] - times[index - 1]) / median - 1.0).abs() > SAMPLE_TIME_TOLERANCE
            })
        };
        let row_count = self.lines.len();
        let mut start = 0;
        for end in (1..=row_count).filter(|&end| end == row_count || follows_skipped_row[end] || is_gap(end))
        {
            self.segments.push(std::mem::replace(&mut start, end)..end);
        }
        self.sample_time = median.map(f64::abs);
        if median.is_some_and(f64::is_sign_negative) {
            self.columns.iter_mut().for_each(|values| values.reverse());
            self.lines.reverse();
            self.segments =
                self.segments.iter().rev().map(|rows| row_count - rows.end..row_count - rows.start).collect();
        }
        Ok(())
    }
}
