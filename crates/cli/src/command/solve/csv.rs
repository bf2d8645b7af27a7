//! The answer as a table for a spreadsheet.

use std::io::{Result, Write};

use session::solving::Answer;

use super::table::{Cell, ResultTable};

pub fn write_answer(out: &mut dyn Write, answer: &Answer<'_>, delimiter: char) -> Result<()> {
    let table = ResultTable::new(answer);
    let mut line = Vec::new();
    let headings = table.columns.iter().map(|column| Cell::Text(column.heading.as_str().into()));
    write_row(out, &mut line, headings, delimiter)?;
    (0..table.row_count).try_for_each(|row| write_row(out, &mut line, table.get_row(row), delimiter))
}

fn write_row<'a>(
    out: &mut dyn Write,
    line: &mut Vec<u8>,
    cells: impl Iterator<Item = Cell<'a>>,
    delimiter: char,
) -> Result<()> {
    line.clear();
    for (index, cell) in cells.enumerate() {
        if index > 0 {
            line.push(delimiter as u8);
        }
        match cell {
            Cell::Text(text) => write_text(line, &text)?,
            Cell::Index(index) => write!(line, "{index}")?,
            Cell::Number(number) if number.is_nan() => {}
            Cell::Number(number) => write!(line, "{number:?}")?,
        }
    }
    line.push(b'\n');
    out.write_all(line)
}

/// Quotes text that contains any delimiter, since a spreadsheet splits at the one of its own locale and
/// would evaluate the second half of `x;=2+2`.
fn write_text(line: &mut Vec<u8>, text: &str) -> Result<()> {
    let text = experiments::cell_text(text);
    if text.contains([',', ';', '\t', '|', '"', '\r', '\n']) {
        write!(line, "\"{}\"", text.replace('"', "\"\""))
    } else {
        line.write_all(text.as_bytes())
    }
}
