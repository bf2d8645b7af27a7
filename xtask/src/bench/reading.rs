//! The rate and the peak memory of reading a transition table of eight million rows.

use std::fs;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::inputs::write_csv;
use super::table::{self, format_duration, format_number, format_ratio};
use super::{Job, measure_fastest, shapes};

#[derive(Serialize, Deserialize)]
pub struct Reading {
    seconds: f64,
    model_bytes: f64,
    /// Known only on Linux.
    peak_bytes: Option<f64>,
}

pub fn run() -> Result<()> {
    table::print_header(
        "Reading a CSV file",
        "A Garnet model of 8,000,000 rows, with named states and all 17 digits. Peak memory is the whole process's.",
        &["Rows", "File", "Time", "Million rows a second", "Model", "Peak memory against the model's"],
    );
    let (mdp, directory) = (shapes::build_garnet(100_000, 8, 10), tempfile::tempdir()?);
    let path = directory.path().join("model.csv");
    for (order, shuffled) in [("in order", false), ("shuffled", true)] {
        write_csv(&path, &mdp, shuffled)?;
        let Reading { seconds, model_bytes, peak_bytes } = Job::Read(path.clone()).run()?;
        let megabytes = |bytes: f64| format!("{} MB", format_number(bytes / 1e6));
        table::print_row(&[
            order.into(),
            megabytes(path.metadata()?.len() as f64),
            format_duration(seconds),
            format_number(mdp.transitions() as f64 / seconds / 1e6),
            megabytes(model_bytes),
            peak_bytes.map_or("unknown".into(), |peak| format_ratio(peak / model_bytes)),
        ]);
    }
    Ok(())
}

pub fn measure(path: &Path) -> Result<Reading> {
    let (seconds, file) = measure_fastest(1, || Ok(formats::model::read(path)?))?;
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let peak =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB")?.trim().parse().ok());
    Ok(Reading {
        seconds,
        model_bytes: file.mdp.size_in_bytes() as f64,
        peak_bytes: peak.map(|kibibytes: f64| 1024.0 * kibibytes),
    })
}
