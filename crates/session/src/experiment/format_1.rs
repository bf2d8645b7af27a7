//! Experiments stored in format 1.
//!
//! Their runs come from earlier algorithms and defaults, so no run can be added to them. A complete
//! one still gets its report, with the current statistics.

use std::path::Path;

use experiments::{Group, Results, StoredExperiment, Variant};
use formats::Kind;
use mdp_core::{Note, Stream};
use serde_json::{Value, json};

use super::case::CaseSpecification;
use super::runner::Runner;
use super::specification::Design;

pub(super) fn open_experiment(directory: &Path) -> Option<StoredExperiment> {
    StoredExperiment::open(directory).ok().filter(|stored| stored.format() == 1)
}

/// Writes the report of `stored`, if it is complete and agrees with all that the specification states.
pub(super) fn rewrite_report(
    directory: &Path,
    stored: &StoredExperiment,
    design: &Design,
    variants: &[Variant],
    runner: &Runner<'_>,
) -> Result<Results, experiments::Error> {
    let mut results = stored.load_results(&design.title)?;
    let find_case = runner.index_cases();
    let is_match = |(group, variant): (&Group, &Variant)| {
        let seeds = (0..design.runs as u64).map(|run| Stream::Run(run).seed(design.seed));
        group.runs.iter().map(|run| run.seed).eq(seeds)
            && group.variant.to_string() == variant.to_string()
            && find_case(variant).is_some_and(|case| has_stated_values(&group.variant, &case))
    };
    if results.groups.len() != variants.len() || !results.groups.iter().zip(variants).all(is_match) {
        let reason =
            "holds an earlier version's runs of a different specification or of other input files".into();
        return Err(experiments::Error::Occupied { path: directory.into(), reason });
    }
    results.notes.push(Note::new(
        "earlier_algorithms",
        "these stored runs were made by an earlier version, with the settings that the report lists; \
         use another output directory to run the current algorithms",
    ));
    results.save(directory)?;
    Ok(results)
}

fn has_stated_values(stored: &Variant, case: &CaseSpecification) -> bool {
    let Ok(request) = case.build_request() else { return false };
    // Format 1 does not record the contents of a file that a setting names. Its path, now absolute, differs.
    let is_stored = |(key, value): &(String, &Value)| match stored.find_setting(key) {
        Some(stored) => stored == *value || (stored.is_number() && stored.as_f64() == value.as_f64()),
        None => key == "problem.discount",
    };
    case.source.is_none()
        && request.settings.entries().iter().all(is_stored)
        && request.agent.is_none_or(|agent| stored.settings["agent"] == agent.to_lowercase())
        && stored.settings["budget"] == json!(case.budget)
        && stored.settings["file_checksum"] == json!(compute_checksum(&request.problem))
}

/// The CRC-32 of a problem's file, followed by the cells of a map.
fn compute_checksum(problem: &str) -> Option<u32> {
    let kind = Kind::of(problem)?;
    let mut bytes = std::fs::read(problem).ok()?;
    if kind == Kind::Map {
        bytes.extend(formats::map::read(problem).ok()?.cells.iter().map(|&cell| cell as u8));
    }
    Some(crc32fast::hash(&bytes))
}
