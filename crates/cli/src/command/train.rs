//! `qlambda train`.

use std::io::{self, Write};
use std::ops::ControlFlow;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use experiments::stats::rounded;
use files::{Loader, Manifest};
use indicatif::ProgressBar;
use mdp_core::Budget;
use qlambda::{
    BadInput, Catalogue, Environments, Progress, Report, Request, ResumeRequest, Session, Settings,
    StopReason, TrainOptions, TrainingCounters,
};

use super::output::{self, escape, format_count};
use super::output_options::OutputOptions;
use super::setting_options::SettingOptions;
use super::signals;

#[derive(clap::Args)]
pub struct Arguments {
    /// A built-in name (see `qlambda list`), or a plant file, transition table, map or TSPLIB file
    #[arg(required_unless_present = "resume")]
    problem: Option<String>,
    /// The learner [default: the problem's own]
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// The seed of all random numbers [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Train for this many steps [default: until solved, or up to a cap]
    #[arg(long, value_name = "N", conflicts_with = "episodes")]
    steps: Option<u64>,
    /// Train for this many episodes
    #[arg(long, value_name = "N")]
    episodes: Option<u64>,
    #[command(flatten)]
    settings: SettingOptions,
    /// Where the robot starts: metres on a ROS map, column and row on a MovingAI map
    #[arg(long, value_name = "X,Y", value_parser = parse_point, allow_hyphen_values = true)]
    start: Option<[f64; 2]>,
    /// Where the robot must go
    #[arg(long, value_name = "X,Y", value_parser = parse_point, allow_hyphen_values = true)]
    goal: Option<[f64; 2]>,
    /// Start a tabular learner from the values in a saved file or a table
    #[arg(long, value_name = "FILE")]
    initial_values: Option<String>,
    /// Save the learner and its best policy at the end, on a signal or an error, and every 30 s
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// Continue from a saved file; a budget is then additional
    #[arg(long, value_name = "FILE")]
    resume: Option<PathBuf>,
    #[command(flatten)]
    outputs: OutputOptions,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let session_loader = Loader::default();
    let (mut session, inputs) = arguments.open_session(&session_loader)?;
    // Until now there was nothing to save, so a signal could end the process at once.
    let cancellation = signals::install()?;
    arguments.outputs.check(&session, inputs, &session_loader.get_manifest(), arguments.save.as_deref())?;
    output::print_notes(session.get_notes());
    let printed_note_count = session.get_notes().len();
    let options = TrainOptions {
        budget: arguments.steps.map(Budget::Steps).or(arguments.episodes.map(Budget::Episodes)),
        cancellation,
        // A pipe or a device would receive every checkpoint, one after another.
        checkpoint: arguments.save.clone().filter(|path| files::is_replaceable(path)),
        ..TrainOptions::default()
    };
    let bar = output::create_progress_bar(0);
    let trained = session.train_with(Environments::default(), &options, |progress| {
        show_progress(&bar, progress);
        ControlFlow::Continue(())
    });
    drop(bar);

    // Every output is attempted, whatever happened to the training and to the other outputs.
    let saved = arguments.save.as_ref().map_or(Ok(()), |path| session.save(path)).context("could not save");
    let written = arguments.outputs.write(&session, session.get_seed());
    let saved_path = arguments.save.as_ref().filter(|_| saved.is_ok()).map(|path| path.display());
    let stop_reason = match trained {
        Ok(stop_reason) => stop_reason,
        Err(error) => {
            for error in [saved, written].into_iter().filter_map(Result::err) {
                output::print_diagnostic(format_args!("error: {error:#}"));
            }
            if let Some(path) = saved_path {
                output::print_diagnostic(format_args!(
                    "The best policy and the learning curve are saved in {path}."
                ));
            }
            return Err(error.into());
        }
    };
    let report = session.get_report();
    output::print_notes(&report.notes[printed_note_count..]);
    let printed = match arguments.json {
        true => output::print_json(&report),
        false => output::print(|out| write_report(out, &report)),
    };
    saved.and(written).and(printed)?;
    if stop_reason == StopReason::Cancelled {
        let advice = saved_path.map_or_default(|path| format!("; continue with --resume {path}"));
        return Err(anyhow!("interrupted after {}{advice}", format_count(report.steps, "step")));
    }
    Ok(())
}

impl Arguments {
    /// Builds the session, or loads it through `session_loader`. Also returns the other files that were read
    /// and that the session does not record.
    fn open_session(&self, session_loader: &Loader) -> Result<(Session, Manifest)> {
        let loader = Loader::default();
        let settings = self.collect_settings(&loader)?;
        let (problem, agent, seed) = (self.problem.clone(), self.agent.clone(), self.seed);
        let Some(path) = &self.resume else {
            let request =
                Request { problem: problem.unwrap_or_default(), agent, seed: seed.unwrap_or(0), settings };
            return Ok((Session::new(&request)?, loader.get_manifest()));
        };
        let mut session = Session::load_with(path, session_loader)?;
        let mut inputs = session
            .prepare_resume(&ResumeRequest { problem, agent, seed, settings }, &Catalogue::default())
            .with_context(|| format!("--resume {}", path.display()))?;
        if !session.has_problem() {
            return Err(BadInput::error(format!(
                "{0} was trained on {1}, and does not contain its environment; name one: qlambda train PROBLEM --resume {0}",
                path.display(),
                session.get_problem()
            )));
        }
        session.note_changed_inputs();
        inputs.inputs.extend(loader.get_manifest().inputs);
        Ok((session, inputs))
    }

    fn collect_settings(&self, loader: &Loader) -> Result<Settings> {
        let mut settings = self.settings.load_settings(loader)?;
        for (key, point) in [("problem.start", self.start), ("problem.goal", self.goal)] {
            if let Some(point) = point {
                settings.set(key, point)?;
            }
        }
        if let Some(path) = &self.initial_values {
            settings.set("initial_values", path)?;
        }
        Ok(settings)
    }
}

fn parse_point(text: &str) -> Result<[f64; 2], &'static str> {
    let parse_number = |text: &str| text.trim().parse().ok().filter(|number: &f64| number.is_finite());
    let point = text.split_once(',').and_then(|(x, y)| Some([parse_number(x)?, parse_number(y)?]));
    point.ok_or("expected two numbers, such as 1.5,13.5")
}

fn show_progress(bar: &ProgressBar, progress: Progress) {
    if bar.is_hidden() {
        return;
    }
    let (limit, unit) = match progress.limit {
        Budget::Steps(limit) => (limit, "steps"),
        Budget::Episodes(limit) => (limit, "episodes"),
    };
    bar.update(|state| {
        state.set_len(limit);
        state.set_pos(progress.counters.get_count(progress.limit));
    });
    let last_return =
        progress.last_return.map_or_default(|value| format!(", last return {}", rounded(value)));
    bar.set_message(format!("{unit}{last_return}"));
}

fn write_report(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    let format_counters = |TrainingCounters { steps, episodes, seconds }| {
        format!("{} ({}) in {seconds:.3} s", format_count(steps, "step"), format_count(episodes, "episode"))
    };
    let &Report { seed, steps, episodes, seconds, .. } = report;
    writeln!(out, "{} with {}, seed {seed}", escape(&report.problem), escape(&report.agent))?;
    writeln!(out, "Trained for {}", format_counters(TrainingCounters { steps, episodes, seconds }))?;
    if let Some(first_pass) = report.first_pass {
        writeln!(out, "First passed the test after {}", format_counters(first_pass))?;
    }
    // A problem that is evaluated by one episode, such as a tour, states its result in its metrics.
    if let Some(mean_return) = report.evaluation_return.filter(|_| report.evaluation_episodes > 1) {
        let episodes = format_count(report.evaluation_episodes as u64, "new episode");
        writeln!(out, "Mean return {} over {episodes}", rounded(mean_return))?;
    }
    output::write_results(out, &report.metrics, report.solved.zip(report.success_test.as_deref()))
}
