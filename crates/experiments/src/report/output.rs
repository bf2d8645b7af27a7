//! The files that hold an experiment's results.

use std::path::Path;

use super::document::Report;
use crate::directory::create_directory;
use crate::error::Error;
use crate::results::{OUTPUT_NAMES, Results};

impl Results {
    /// Writes `report.html`, `runs.csv`, `summary.csv` and `curves.csv` in `directory`.
    pub fn save(&self, directory: impl AsRef<Path>) -> Result<(), Error> {
        self.save_with_report(&self.report(), directory.as_ref())
    }

    pub(crate) fn save_with_report(&self, report: &Report, directory: &Path) -> Result<(), Error> {
        create_directory(directory)?;
        let [page, runs, summary, curves] = OUTPUT_NAMES.map(|name| directory.join(name));
        files::write_with(runs, |writer| self.tabulate_runs().write_csv(writer))?;
        files::write_with(summary, |writer| self.tabulate_summary().write_csv(writer))?;
        files::write_with(curves, |writer| self.tabulate_curves().write_csv(writer))?;
        report.save(page)
    }
}

/// Fails if [`Results::save`] could not write to an existing `directory`, or would overwrite one of
/// the `inputs` there.
pub fn check_outputs(directory: &Path, inputs: &files::Manifest) -> Result<(), Error> {
    if directory.is_dir() {
        let paths = OUTPUT_NAMES.map(|name| directory.join(name));
        let outputs: Vec<(&str, &Path)> =
            OUTPUT_NAMES.into_iter().zip(paths.iter().map(AsRef::as_ref)).collect();
        files::check_outputs(&outputs, inputs)?;
    }
    Ok(())
}
