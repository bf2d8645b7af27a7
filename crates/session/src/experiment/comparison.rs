//! An experiment: problems × agents × a grid of settings × seeds.

use std::path::Path;

use experiments::{Experiment, Results, Run, Shard, Variant};
use mdp_core::Note;
use mdp_core::setting::check;

use super::document::Document;
use super::format_1;
use super::runner::{ExperimentOptions, Runner};
use super::specification::{Design, Specification};
use crate::error::Result;

const DEFAULT_RUN_COUNT: usize = 30;

/// Runs the experiment that `document` specifies.
///
/// With an `output_directory`, it executes only the runs that are not stored there, and writes the
/// report and the CSV files.
pub fn run_experiment(
    document: &Document,
    output_directory: Option<&Path>,
    options: &ExperimentOptions<'_>,
) -> Result<Results> {
    let comparison = Comparison::parse(document, options)?;
    let runner = &comparison.runner;
    let (experiment, variants) = comparison.build_experiment(output_directory)?;
    let results = match output_directory {
        None => experiment.run(),
        Some(directory) => match format_1::open_experiment(directory) {
            None => experiment.run_in(directory),
            Some(stored) => {
                format_1::rewrite_report(directory, &stored, &comparison.design, &variants, runner)
            }
        },
    };
    let mut results = results.map_err(|error| runner.convert_error(error))?;
    results.notes.extend(describe_failures(results.groups.iter().flat_map(|group| &group.runs)));
    runner.report_notes(&results.notes);
    Ok(results)
}

/// Executes and stores one shard's runs, and returns them.
pub fn run_shard(
    document: &Document,
    output_directory: &Path,
    shard: Shard,
    options: &ExperimentOptions<'_>,
) -> Result<Vec<Run>> {
    let comparison = Comparison::parse(document, options)?;
    let (experiment, _) = comparison.build_experiment(Some(output_directory))?;
    let runs = experiment
        .run_shard(output_directory, shard)
        .map_err(|error| comparison.runner.convert_error(error))?;
    describe_failures(&runs).inspect(options.on_note);
    Ok(runs)
}

fn describe_failures<'a>(runs: impl IntoIterator<Item = &'a Run>) -> Option<Note> {
    let records: Vec<_> = runs.into_iter().map(|run| &run.record).collect();
    let messages: Vec<_> = records.iter().filter_map(|record| record.as_ref().err()).collect();
    let message =
        format!("{} of {} runs failed, the first with: {}", messages.len(), records.len(), messages.first()?);
    Some(Note::new("failed_runs", message))
}

struct Comparison<'a> {
    design: Design,
    runner: Runner<'a>,
}

impl<'a> Comparison<'a> {
    fn parse(document: &'a Document, options: &'a ExperimentOptions<'a>) -> Result<Self> {
        let mut root = document.parse_root()?.to_fields()?;
        let title =
            root.take_value(&["title"])?.map(|title| title.value).or_else(|| document.get_file_stem());
        let runs = root.take_value(&["runs", "seeds"])?;
        if let Some(runs) = &runs {
            check(&runs.key, runs.value, 1..=Experiment::MAX_RUNS).map_err(|error| runs.reject(error))?;
        }
        let design = Design {
            title: title.unwrap_or_else(|| "Experiment".into()),
            runs: runs.map_or(DEFAULT_RUN_COUNT, |runs| runs.value),
            seed: root.take_value(&["seed"])?.map_or_default(|seed| seed.value),
        };
        let mut runner = Runner::new(document, &Specification::parse(document, root)?, options)?;
        runner.complete_cases()?;
        Ok(Self { design, runner })
    }

    /// Validates every variant, which reads every input file.
    fn build_experiment(&self, output_directory: Option<&Path>) -> Result<(Experiment<'_>, Vec<Variant>)> {
        let Self { design, runner } = self;
        let cases = runner.cases.iter().map(|case| {
            case.axes
                .iter()
                .fold(runner.build_case(case), |case, axis| case.vary(&axis.key, axis.value.to_vec()))
        });
        let experiment = Experiment::new(&design.title, design.runs).seed(design.seed).cases(cases);
        let variants = experiment.resolve_variants().map_err(|error| runner.convert_error(error))?;
        Ok((experiment.options(runner.start_runs(output_directory)?), variants))
    }
}
