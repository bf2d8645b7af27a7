//! A table's headings.

use csv::ByteRecord;
use mdp_core::finite::format_name_list;

use crate::input::{ParseError, ParseResult, Quoted, reject};

/// The index of a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Column(pub usize);

/// The row of headings. Headings match regardless of letter case, spacing, a plural `s` and a unit in
/// brackets.
#[derive(Clone, Debug, Default)]
pub struct Header {
    /// Up to the last heading that is not blank.
    pub(super) headings: Vec<String>,
    pub(super) delimiter: u8,
    pub(super) line: u64,
}

impl Header {
    pub(super) fn new(record: &ByteRecord, delimiter: u8) -> Self {
        let mut headings: Vec<String> =
            record.iter().map(|cell| String::from_utf8_lossy(cell).trim().to_owned()).collect();
        while headings.pop_if(|heading| heading.is_empty()).is_some() {}
        Self { headings, delimiter, line: 0 }
    }

    /// The separator of cells.
    pub fn delimiter(&self) -> u8 {
        self.delimiter
    }

    /// The columns that have a heading.
    pub fn columns(&self) -> impl Iterator<Item = Column> {
        (0..self.headings.len()).filter(|&index| !self.headings[index].is_empty()).map(Column)
    }

    /// The heading of `column`, as written.
    pub fn get_heading(&self, column: Column) -> &str {
        &self.headings[column.0]
    }

    /// The heading of `column` without its unit.
    pub fn get_name(&self, column: Column) -> &str {
        strip_unit(self.get_heading(column))
    }

    /// The column that has one of `names` as its heading. Fails if there are two.
    pub fn find_column(&self, names: &[&str]) -> ParseResult<Option<Column>> {
        let keys: Vec<String> = names.iter().map(|name| normalise_heading(name)).collect();
        let mut matches =
            self.columns().filter(|&column| keys.contains(&normalise_heading(self.get_heading(column))));
        match (matches.next(), matches.next()) {
            (_, Some(_)) => Err(self.build_error(format_args!("there are two columns for `{}`", names[0]))),
            (column, None) => Ok(column),
        }
    }

    /// As [`find_column`](Self::find_column), but fails if there is none.
    pub fn require_column(&self, names: &[&str]) -> ParseResult<Column> {
        if let Some(column) = self.find_column(names)? {
            return Ok(column);
        }
        self.check_spelling(names[0])?;
        let headings = format_name_list(&self.headings);
        Err(self
            .build_error(format_args!("the column `{}` is missing; the headings are {headings}", names[0])))
    }

    /// Fails if a heading looks like a misspelling of `name`.
    pub fn check_spelling(&self, name: &str) -> ParseResult<()> {
        let key = normalise_heading(name);
        let is_misspelt = |heading: &&String| {
            let heading = normalise_heading(heading);
            heading != key && files::find_nearest_name(&heading, [&key]).is_some()
        };
        match self.headings.iter().find(is_misspelt) {
            Some(heading) => {
                Err(self
                    .build_error(format_args!("unknown column {}; did you mean `{name}`?", Quoted(heading))))
            }
            None => Ok(()),
        }
    }

    /// An error on the header's line.
    pub fn build_error(&self, message: impl std::fmt::Display) -> ParseError {
        ParseError::new(message).at_line(self.line)
    }

    /// The normalised headings that are not blank.
    pub(super) fn iter_keys(&self) -> impl Iterator<Item = String> {
        self.columns().map(|column| normalise_heading(self.get_heading(column)))
    }

    /// Fails if a row of `record` has cells beyond the last heading.
    #[inline]
    pub(super) fn check_width(&self, record: &ByteRecord) -> ParseResult<()> {
        let (cell_count, heading_count) = (record.len(), self.headings.len());
        if (heading_count..cell_count).any(|index| !record[index].trim_ascii().is_empty()) {
            reject!(
                "the row has {cell_count} cells under {heading_count} headings; put quotation marks around a name \
                 or a number that contains the separator"
            );
        }
        Ok(())
    }
}

fn strip_unit(heading: &str) -> &str {
    heading.split(['(', '[']).next().unwrap_or_default().trim_end()
}

/// The letters and digits of a heading in lower case, without a unit or a final `s`.
pub(crate) fn normalise_heading(heading: &str) -> String {
    let characters = strip_unit(heading).chars().filter(|character| character.is_alphanumeric());
    let mut key: String = characters.flat_map(char::to_lowercase).collect();
    if key.len() > 1 && key.ends_with('s') {
        key.pop();
    }
    key
}
