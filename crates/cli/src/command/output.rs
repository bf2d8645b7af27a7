//! Terminal output. Results go to standard output; diagnostics and progress go to standard error.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, BufWriter, ErrorKind, Write};

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use mdp_core::Note;
use qlambda::Metric;
use serde::Serialize;
use unicode_width::UnicodeWidthStr;

/// Calls `write` with standard output. A pipe that its reader has closed, as `head` does, is no error.
pub fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error).context("standard output"),
        _ => Ok(()),
    }
}

/// Prints `value` as one line of JSON.
pub fn print_json(value: &impl Serialize) -> Result<()> {
    print(|out| {
        serde_json::to_writer(&mut *out, value)?;
        writeln!(out)
    })
}

/// Writes `message`, escaped, to standard error. A failure to do so cannot be reported, and is ignored.
pub fn print_diagnostic(message: impl Display) {
    for line in message.to_string().lines() {
        _ = writeln!(io::stderr(), "{}", escape(line));
    }
}

/// Writes each note to standard error, as a warning.
pub fn print_notes(notes: &[Note]) {
    for note in notes {
        print_diagnostic(format_args!("warning: {}", escape(&note.message)));
    }
}

/// Replaces the characters of `text` that a terminal would interpret with Rust's escape sequences:
/// control characters, line separators and bidirectional overrides.
pub fn escape(text: &str) -> Cow<'_, str> {
    let is_special = |character: char| {
        character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if !text.contains(is_special) {
        return text.into();
    }
    let mut escaped = String::new();
    for character in text.chars() {
        if is_special(character) {
            escaped.extend(character.escape_default())
        } else {
            escaped.push(character)
        }
    }
    escaped.into()
}

/// Writes `rows` as escaped, aligned columns. A column is left-aligned unless `right_aligned` says otherwise.
pub fn write_table(out: &mut dyn Write, rows: &[Vec<String>], right_aligned: &[bool]) -> io::Result<()> {
    let mut widths = vec![0; rows.iter().map(Vec::len).max().unwrap_or_default()];
    for (column, cell) in rows.iter().flat_map(|row| row.iter().enumerate()) {
        widths[column] = escape(cell).width().max(widths[column]);
    }
    for row in rows {
        let mut line = String::new();
        for (column, cell) in row.iter().enumerate() {
            let cell = escape(cell);
            let padding = " ".repeat(widths[column] - cell.width());
            let is_right_aligned = right_aligned.get(column) == Some(&true);
            line.extend(if is_right_aligned { [&*padding, &cell, "  "] } else { [&*cell, &padding, "  "] });
        }
        writeln!(out, "{}", line.trim_end())?;
    }
    Ok(())
}

/// Writes the problem's own results, and whether its success criterion is met.
pub fn write_results(
    out: &mut dyn Write,
    metrics: &[Metric],
    verdict: Option<(bool, &str)>,
) -> io::Result<()> {
    for text in metrics.iter().filter_map(|metric| metric.text.as_ref()) {
        writeln!(out, "{}", escape(text))?;
    }
    match verdict {
        Some((true, criterion)) => writeln!(out, "Solved: {criterion}"),
        Some((false, criterion)) => writeln!(out, "Not solved: that takes {criterion}"),
        None => Ok(()),
    }
}

/// A bar that is shown only on a terminal, and is cleared when it is dropped.
pub fn create_progress_bar(length: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:30} {human_pos}/{human_len} {wide_msg}");
    ProgressBar::new(length)
        .with_style(style.expect("the template is valid"))
        .with_finish(ProgressFinish::AndClear)
}

/// "1 step" or "2,400 steps".
pub fn format_count(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", indicatif::HumanCount(count), if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn table_cells_are_escaped_and_aligned_by_display_width() {
        let rows = [["状態", "1"], ["a", "100"], ["\x1b[2J", ""]].map(|row| row.map(String::from).to_vec());
        let mut out = Vec::new();
        write_table(&mut out, &rows, &[false, true]).unwrap();
        assert_eq!(String::from_utf8(out).unwrap(), "状態         1\na          100\n\\u{1b}[2J\n");
    }
}
