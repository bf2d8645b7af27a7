//! Training time on Pendulum-v1 until the greedy policy's mean return first reaches −200.

use std::ops::ControlFlow;

use anyhow::Result;
use mdp_core::Budget;
use qlambda::{Request, Session, TrainOptions};

use super::table::{self, format_duration, format_ratio};
use super::{Bench, compute_median};

const SEEDS: u64 = 30;
const STEP_LIMIT: u64 = 20_000;

/// The seconds and steps of each run. Both are infinite for one that never passed.
type Runs = Vec<(f64, f64)>;
const FAILED: (f64, f64) = (f64::INFINITY, f64::INFINITY);

pub fn run(bench: &Bench) -> Result<()> {
    table::print_header(
        "Learning Pendulum-v1",
        "Medians until the greedy policy first averages −200 over 20 fixed starts, tested every 200 steps. \
         Testing is not timed. A run that has not passed in 20,000 steps counts as never passing.",
        &["Library", "Runs that passed", "Training time", "Steps", "Time against qlambda's"],
    );
    let own_runs: Runs = (0..SEEDS).map(measure_first_pass).collect::<Result<_>>()?;
    let seconds = |runs: &Runs| compute_median(runs.iter().map(|run| run.0));
    let row = |name: String, runs: &Runs| {
        let passed = format!("{} of {}", runs.iter().filter(|&&run| run != FAILED).count(), runs.len());
        let steps = compute_median(runs.iter().map(|run| run.1)).to_string();
        table::print_row(&[
            name,
            passed,
            format_duration(seconds(runs)),
            steps,
            format_ratio(seconds(runs) / seconds(&own_runs)),
        ]);
    };
    row("qlambda".into(), &own_runs);
    let arguments = ["Pendulum-v1", "--library", "rltools", "--seeds", "0", "1", "2", "3", "4"];
    let peer_runs = bench.run_script("rltools_comparison.py", &arguments)?;
    if !peer_runs.is_empty() {
        let runs = peer_runs.iter().map(|run| {
            let measured = run["seconds"].as_f64().zip(run["steps"].as_f64());
            measured.filter(|_| run["passed"] == true).unwrap_or(FAILED)
        });
        row("rltools (SAC)".into(), &runs.collect());
    }
    Ok(())
}

fn measure_first_pass(seed: u64) -> Result<(f64, f64)> {
    let mut session = Session::new(&Request { seed, ..Request::new("Pendulum-v1") })?;
    let options = TrainOptions { budget: Some(Budget::Steps(STEP_LIMIT)), ..TrainOptions::default() };
    session.train_with(Default::default(), &options, |progress| match progress.first_pass {
        Some(_) => ControlFlow::Break(()),
        None => ControlFlow::Continue(()),
    })?;
    Ok(session.get_report().first_pass.map_or(FAILED, |counters| (counters.seconds, counters.steps as f64)))
}
