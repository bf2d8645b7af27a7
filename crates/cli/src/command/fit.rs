//! `qlambda fit`.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use experiments::stats::rounded;
use files::Loader;
use mdp_core::{Cancellation, Space};
use qlambda::{BadInput, FitReport, LogFile, LogRequest, Request, Session, Settings, Signal, Spaces};
use serde::Serialize;

use super::output::{self, escape, format_count};
use super::output_options::OutputOptions;
use super::setting_options::SettingOptions;

#[derive(clap::Args)]
pub struct Arguments {
    /// A table with a row for each sample, such as a historian's CSV export
    log: PathBuf,
    /// An input of the controller: a column or an expression, with optional bounds (level=0:20); repeatable
    #[arg(long = "observation", value_name = "SIGNAL", required = true, allow_hyphen_values = true)]
    observations: Vec<Signal>,
    /// An output of the controller, in the same form [default bounds: the logged range]; repeatable
    #[arg(long = "action", value_name = "SIGNAL", required = true, allow_hyphen_values = true)]
    actions: Vec<Signal>,
    /// A column or an expression, such as "-abs(setpoint - level)"
    #[arg(long, value_name = "SIGNAL", default_value = "reward", allow_hyphen_values = true)]
    reward: String,
    /// The column of times, at whose gaps episodes are split [default: timestamp, datetime or time]
    #[arg(long, value_name = "COLUMN")]
    time: Option<String>,
    /// Take the bounds from this plant file or built-in problem, to evaluate or train on it afterwards
    #[arg(long, value_name = "PROBLEM")]
    problem: Option<String>,
    /// The seed of all random numbers
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    settings: SettingOptions,
    /// Save the learner, for `evaluate`, `export` and `train --resume`
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// Write the policy by itself: .c (with its .h), .onnx or .policy
    #[arg(long, value_name = "FILE")]
    export: Option<PathBuf>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct JsonReport<'a> {
    log: &'a str,
    seed: u64,
    settings: Settings,
    sample_time: Option<f64>,
    #[serde(flatten)]
    report: &'a FitReport,
}

/// No signal handler is installed: a partial fit is of no use, and outputs are replaced atomically.
pub fn run(arguments: Arguments) -> Result<()> {
    let Arguments {
        log: path,
        observations,
        actions,
        reward,
        time,
        problem,
        seed,
        settings,
        save,
        export,
        json,
    } = arguments;
    let (loader, cancellation) = (Loader::default(), Cancellation::default());
    let label = path.display().to_string();
    let settings = settings.load_settings(&loader)?;
    let request = Request { seed, settings, ..Request::new(problem.as_deref().unwrap_or(&label)) };
    let log_request = LogRequest { observations, actions, reward, time };
    let file = LogFile::load(&path, &log_request, &loader, &cancellation)?;
    let mut session = match problem {
        Some(_) => Session::new(&request)?,
        None => Session::for_environment(&request, &file.spaces)?,
    };
    if let Some(Spaces { observation, action }) = session.get_spaces() {
        check_signals("--observation", &log_request.observations, &observation)?;
        check_signals("--action", &log_request.actions, &action)?;
    }
    let outputs = OutputOptions::for_export(export);
    outputs.check(&session, loader.get_manifest(), &files::Manifest::default(), save.as_deref())?;

    session.adopt_signal_names(&file);
    let mut report = session.fit(&file.log, &cancellation)?;
    report.notes.splice(..0, file.notes);
    let saved = save.map_or(Ok(()), |path| session.save(path)).context("could not save");
    let written = outputs.write(&session, seed);
    output::print_notes(&report.notes);
    let report = JsonReport {
        log: &label,
        seed,
        settings: session.get_settings(),
        sample_time: file.sample_time,
        report: &report,
    };
    let printed = match json {
        true => output::print_json(&report),
        false => output::print(|out| write_report(out, &report, &log_request.actions)),
    };
    saved.and(written).and(printed)
}

/// Fails if `signals` contradict the `space` of the problem. A discrete space is left for `fit` to reject.
fn check_signals(option: &str, signals: &[Signal], space: &Space) -> Result<()> {
    let Space::Continuous(dimensions) = space else { return Ok(()) };
    if signals.len() != dimensions.len() {
        let (count, expected) = (format_count(signals.len() as u64, "time"), dimensions.len());
        return Err(BadInput::error(format!("`{option}` is given {count}, but the problem has {expected}")));
    }
    for (signal, dimension) in signals.iter().zip(dimensions) {
        let (low, high) = (dimension.low, dimension.high);
        if signal.bounds.is_some_and(|bounds| (bounds.low, bounds.high) != (low, high)) {
            let definition = &signal.definition;
            return Err(BadInput::error(format!(
                "`{option} {definition}` has the bounds {low}:{high} in the problem"
            )));
        }
    }
    Ok(())
}

fn write_report(out: &mut dyn Write, result: &JsonReport<'_>, actions: &[Signal]) -> io::Result<()> {
    let &JsonReport { log, sample_time, report, .. } = result;
    let transitions = format_count(report.transitions as u64, "transition");
    let episodes = format_count(report.episodes as u64, "episode");
    let sample_time = sample_time.map_or_default(|time| format!(", sample time {}", rounded(time)));
    writeln!(out, "{}: {transitions} in {episodes}{sample_time}", escape(log))?;
    writeln!(out, "Trained for {}", format_count(report.updates, "update"))?;
    let format_range = |[low, high]: [f64; 2]| format!("{} to {}", rounded(low), rounded(high));
    let mut rows =
        vec![["action", "bounds", "logged", "variation", "imitation error"].map(String::from).to_vec()];
    rows.extend(actions.iter().zip(&report.actions).map(|(signal, coverage)| {
        vec![
            signal.definition.clone(),
            format_range(coverage.bounds),
            format_range(coverage.logged_range),
            rounded(coverage.variation),
            rounded(coverage.imitation_error),
        ]
    }));
    output::write_table(out, &rows, &[false, true, true, true, true])
}
