//! Documents made of text, tables and plots.

use std::path::Path;

use itertools::Itertools;
use maud::{DOCTYPE, Html, html};

use super::escape::escape_markdown;
use super::table::Table;
use crate::directory::write_text;
use crate::error::Error;
use crate::plot::Plot;

/// A document that renders as one self-contained HTML page, or as Markdown. All text is escaped.
///
/// ```
/// use experiments::{Report, Table};
///
/// let mut report = Report::new("Dice");
/// report.heading("Throws").table(Table::new(["sides", "mean"]).row(["<6>", "3.5"]));
/// assert!(report.html().contains("&lt;6&gt;"));
/// assert!(report.markdown().contains("| sides | mean |"));
/// ```
#[derive(Clone, Debug)]
pub struct Report {
    title: String,
    blocks: Vec<Block>,
}

#[derive(Clone, Debug)]
enum Block {
    /// The title has level 1.
    Heading {
        level: usize,
        text: String,
    },
    Text(String),
    Table(Table),
    Plot(Box<Plot>),
}

impl Report {
    /// A report with only a title.
    pub fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), blocks: Vec::new() }
    }

    /// Starts a section.
    pub fn heading(&mut self, text: impl Into<String>) -> &mut Self {
        self.push(Block::Heading { level: 2, text: text.into() })
    }

    /// Adds a paragraph.
    pub fn text(&mut self, text: impl Into<String>) -> &mut Self {
        self.push(Block::Text(text.into()))
    }

    /// Adds a table.
    pub fn table(&mut self, table: Table) -> &mut Self {
        self.push(Block::Table(table))
    }

    /// Adds a plot. Consecutive plots are placed side by side if the page is wide enough.
    pub fn plot(&mut self, plot: Plot) -> &mut Self {
        self.push(Block::Plot(Box::new(plot)))
    }

    /// Adds another report as a section, with its own sections one level down.
    pub fn append(&mut self, section: Self) -> &mut Self {
        self.heading(section.title).blocks.extend(section.blocks.into_iter().map(|block| match block {
            Block::Heading { level, text } => Block::Heading { level: (level + 1).min(4), text },
            other => other,
        }));
        self
    }

    /// The page, which loads nothing and runs no script.
    pub fn html(&self) -> String {
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { (self.title) }
                    style { (Html::from_already_escaped_const(include_str!("style.css"))) }
                }
                body {
                    h1 { (self.title) }
                    @for block in &self.blocks {
                        "\n"
                        @match block {
                            Block::Heading { level: 2, text } => h2 { (text) },
                            Block::Heading { level: 3, text } => h3 { (text) },
                            Block::Heading { text, .. } => h4 { (text) },
                            Block::Text(text) => p { (text) },
                            Block::Table(table) => (table.render_html()),
                            Block::Plot(plot) => (Html::from_already_escaped(plot.svg())),
                        }
                    }
                }
            }
        };
        page.into_string()
    }

    /// The sections, text and tables as Markdown, without the title and the plots.
    pub fn markdown(&self) -> String {
        let render_block = |block: &Block| match block {
            Block::Heading { level, text } => {
                Some(format!("{} {}\n", "#".repeat(*level), escape_markdown(text)))
            }
            Block::Text(text) => Some(escape_markdown(text) + "\n"),
            Block::Table(table) => Some(table.to_string()),
            Block::Plot(_) => None,
        };
        self.blocks.iter().filter_map(render_block).join("\n")
    }

    /// Writes [`html`](Self::html) to `path` atomically, and creates its directory if necessary.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        Ok(write_text(path.as_ref(), &self.html())?)
    }

    fn push(&mut self, block: Block) -> &mut Self {
        self.blocks.push(block);
        self
    }
}
