//! Rows of text under a header.

use std::fmt;

use comfy_table::presets::ASCII_MARKDOWN;
use maud::{Html, html};

use super::escape::escape_markdown;

/// A table for a [`Report`](crate::Report). It prints as Markdown, with aligned columns.
///
/// ```
/// let table = experiments::Table::new(["agent", "steps"]).row(["sarsa", "17"]);
/// assert_eq!(table.to_string(), "| agent | steps |\n|-------|-------|\n| sarsa | 17    |\n");
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Table {
    header: Vec<String>,
    rows: Vec<Vec<String>>,
}

impl Table {
    /// A table with these column headings.
    pub fn new(header: impl IntoIterator<Item = impl ToString>) -> Self {
        Self { header: header.into_iter().map(|cell| cell.to_string()).collect(), rows: Vec::new() }
    }

    /// Adds a row. Missing cells are empty.
    pub fn row(mut self, cells: impl IntoIterator<Item = impl ToString>) -> Self {
        let row = self.rows.push_mut(cells.into_iter().map(|cell| cell.to_string()).collect());
        row.resize(row.len().max(self.header.len()), String::new());
        self
    }

    /// Adds several rows.
    pub fn rows(self, rows: impl IntoIterator<Item = impl IntoIterator<Item = impl ToString>>) -> Self {
        rows.into_iter().fold(self, Self::row)
    }

    pub(super) fn render_html(&self) -> Html {
        html! {
            div { table {
                tr { @for cell in &self.header { th { (cell) } } }
                @for row in &self.rows { "\n" tr { @for cell in row { td { (cell) } } } }
            } }
        }
    }
}

impl fmt::Display for Table {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let escape_row = |row: &Vec<String>| row.iter().map(|cell| escape_markdown(cell)).collect::<Vec<_>>();
        let mut table = comfy_table::Table::new();
        table.load_style(ASCII_MARKDOWN).set_header(escape_row(&self.header));
        writeln!(formatter, "{}", table.add_rows(self.rows.iter().map(escape_row)))
    }
}
