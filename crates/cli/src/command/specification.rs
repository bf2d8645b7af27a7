//! What `experiment` and `tune` share: their paths, their progress bar and their cancellation.

use std::path::PathBuf;
use std::slice;

use anyhow::Result;
use qlambda::experiment::{Document, ExperimentOptions};

use super::{output, signals};

#[derive(clap::Args)]
pub struct Paths {
    /// What to run, as in the example below
    #[arg(value_name = "SPEC.toml")]
    pub specification: PathBuf,
    /// The directory for runs and results; interrupted work resumes from it
    #[arg(long = "out", value_name = "DIR")]
    pub output_directory: PathBuf,
}

impl Paths {
    /// Reads the specification, and calls `execute` with options that print progress and notes.
    pub fn execute_specification<T>(
        &self,
        execute: impl FnOnce(&Document, &ExperimentOptions<'_>) -> qlambda::Result<T>,
    ) -> Result<T> {
        let document = Document::read(&self.specification)?;
        let bar = output::create_progress_bar(0).with_message("runs");
        let options = ExperimentOptions {
            cancellation: signals::install()?,
            on_progress: &|finished_count, total| {
                bar.set_length(total as u64);
                bar.set_position(finished_count as u64);
            },
            on_note: &|note| bar.suspend(|| output::print_notes(slice::from_ref(note))),
            external: None,
        };
        match execute(&document, &options) {
            Err(qlambda::Error::Cancelled) => {
                anyhow::bail!("interrupted; the same command resumes from the stored runs")
            }
            result => Ok(result?),
        }
    }

    /// The path of the output called `name`, for a terminal.
    pub fn format_output(&self, name: &str) -> String {
        output::escape(&self.output_directory.join(name).display().to_string()).into_owned()
    }
}
