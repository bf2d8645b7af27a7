//! `qlambda evaluate`.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use experiments::stats::rounded;
use files::Loader;
use qlambda::{BadInput, Catalogue, Evaluation, Session};

use super::output::{self, escape, format_count};
use super::output_options::OutputOptions;

#[derive(clap::Args)]
pub struct Arguments {
    /// A file written by `train --save`, or by `save` in Python
    file: PathBuf,
    /// The problem to run the policy on, if the file does not contain it
    #[arg(long, value_name = "PROBLEM")]
    problem: Option<String>,
    /// The number of episodes [default: the problem's own, usually 100]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=10_000_000))]
    episodes: Option<u32>,
    /// The seed of those episodes
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    outputs: OutputOptions,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(Arguments { file, problem, episodes, seed, outputs, json }: Arguments) -> Result<()> {
    let loader = Loader::default();
    let mut session = Session::load_with(&file, &loader)?;
    let is_on_named_problem = problem.is_some() && !session.has_problem();
    let inputs = session.prepare_evaluation(problem, &Catalogue::default())?;
    if !is_on_named_problem {
        session.note_changed_inputs();
    }
    outputs.check(&session, inputs, &loader.get_manifest(), None)?;
    output::print_notes(session.get_notes());
    if !session.has_problem() {
        let message = format!(
            "{} was trained on {}, and does not contain its environment; name one with --problem to evaluate the policy",
            file.display(),
            session.get_problem()
        );
        if outputs.is_empty() || json {
            return Err(BadInput::error(message));
        }
        output::print_diagnostic(format_args!("warning: {message}"));
        return outputs.write(&session, seed);
    }
    let printed = match session.evaluate(episodes.map(|count| count as usize), seed) {
        Ok(evaluation) if json => output::print_json(&evaluation),
        Ok(evaluation) => output::print(|out| write_evaluation(out, &session, &evaluation)),
        Err(error) => Err(error.into()),
    };
    printed.and(outputs.write(&session, seed))
}

fn write_evaluation(out: &mut dyn Write, session: &Session, evaluation: &Evaluation) -> io::Result<()> {
    let episodes = format_count(evaluation.episodes as u64, "episode");
    writeln!(out, "{} with {}, {episodes}", escape(session.get_problem()), escape(session.get_agent()))?;
    let interval = match evaluation.interval {
        Some([low, high]) => format!("95% interval {} to {}", rounded(low), rounded(high)),
        None => "no interval".into(),
    };
    writeln!(out, "Mean return {} ({interval})", rounded(evaluation.mean_return))?;
    let mean_steps = rounded(evaluation.mean_steps);
    writeln!(out, "Mean length {mean_steps} steps; {} truncated by the time limit", evaluation.cut_off)?;
    output::write_results(out, &evaluation.metrics, evaluation.solved.zip(evaluation.success_test.as_deref()))
}
