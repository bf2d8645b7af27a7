//! The `qlambda` command: it parses, prints and sets the exit status.

mod command;

use std::process::ExitCode;

use clap::Parser;
use clap::error::{ContextKind, ContextValue, ErrorKind};
use command::{evaluate, experiment, export, fit, inspect, list, output, signals, solve, train, tune};
use qlambda::BadInput;

/// Reinforcement learning on ordinary CPUs.
#[derive(Parser)]
#[command(name = "qlambda", version, after_help = "Start with: qlambda train Pendulum-v1")]
enum Command {
    /// Learn a policy for a built-in problem, a plant file, a transition table, a map or a TSPLIB instance
    Train(train::Arguments),
    /// Learn a controller from a log, without the plant
    Fit(fit::Arguments),
    /// Run the best policy in a saved file on fresh episodes
    Evaluate(evaluate::Arguments),
    /// Find the optimal policy of a finite model, with a bound on the error
    Solve(solve::Arguments),
    /// Compare agents and settings over many seeds, and write a report
    Experiment(experiment::Arguments),
    /// Search for good settings
    Tune(tune::Arguments),
    /// Write the policy in a saved file as C or ONNX
    Export(export::Arguments),
    /// List the variables of an FMU, and write a starter plant file
    Inspect(inspect::Arguments),
    /// Show the problems, and the agents for each
    List,
}

fn main() -> ExitCode {
    let outcome = match Command::try_parse().unwrap_or_else(|error| add_tip(error).exit()) {
        Command::Train(arguments) => train::run(arguments),
        Command::Fit(arguments) => fit::run(arguments),
        Command::Evaluate(arguments) => evaluate::run(arguments),
        Command::Solve(arguments) => solve::run(arguments),
        Command::Experiment(arguments) => experiment::run(arguments),
        Command::Tune(arguments) => tune::run(arguments),
        Command::Export(arguments) => export::run(arguments),
        Command::Inspect(arguments) => inspect::run(arguments),
        Command::List => list::run(),
    };
    if let Err(error) = &outcome {
        output::print_diagnostic(format_args!("error: {error:#}"));
    }
    signals::raise_received();
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if BadInput::matches(&error) => ExitCode::from(2),
        Err(_) => ExitCode::FAILURE,
    }
}

/// An option that `train` or `fit` lacks, such as `--discount`, is usually meant as a setting.
fn add_tip(mut error: clap::Error) -> clap::Error {
    let is_training =
        std::env::args_os().nth(1).is_some_and(|command| command == "train" || command == "fit");
    if is_training && error.kind() == ErrorKind::UnknownArgument {
        let tip = "a setting is given with --set, as in --set discount=0.9";
        error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
    }
    error
}
