//! `qlambda solve`.

mod csv;
mod json;
mod table;
mod text;

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::builder::PossibleValuesParser;
use files::Loader;
use formats::model::ReadOptions;
use qlambda::{BadInput, OrBadInput};
use session::solving::{SolveOptions, load_model, solve_model};
use tabular::exact::{Direction, Method};

use self::json::JsonAnswer;
use super::output;

#[derive(clap::Args)]
pub struct Arguments {
    /// A transition table (.csv, .tsv), a Cassandra file (.mdp, .pomdp), sparse arrays (.npz), a UMB file
    /// (.umb) or a built-in model such as Taxi-v4
    model: PathBuf,
    /// The weight of the next step, from 0 to 1 [default: the file's own; 1 with --horizon, --reach or --until]
    #[arg(long, value_name = "G", allow_negative_numbers = true)]
    discount: Option<f64>,
    /// Plan for this many stages, with a policy for each
    #[arg(long, value_name = "N")]
    horizon: Option<usize>,
    /// Optimise the average per step in the long run
    #[arg(long)]
    average: bool,
    /// Optimise the probability of reaching this label or state; repeat it for several
    #[arg(long, value_name = "LABEL", allow_negative_numbers = true)]
    reach: Vec<String>,
    /// With --reach: count entering this label or state as failure
    #[arg(long, value_name = "LABEL", allow_negative_numbers = true)]
    avoid: Vec<String>,
    /// Optimise the expected total until this label or state is reached
    #[arg(long, value_name = "LABEL", allow_negative_numbers = true)]
    until: Vec<String>,
    /// The reward to optimise: a column, a UMB reward, or `steps`
    #[arg(long, value_name = "NAME")]
    objective: Option<String>,
    /// Minimise the objective
    #[arg(long, visible_alias = "minimize", conflicts_with = "maximise")]
    minimise: bool,
    /// Maximise the objective
    #[arg(long, visible_alias = "maximize")]
    maximise: bool,
    /// Limit the expected total of a reward from the start, as in 'cost<=5000'
    #[arg(long, value_name = "LIMIT")]
    constraint: Option<String>,
    /// The label or state from which totals and visits are counted; implies --explain [default: the file's own]
    #[arg(long, value_name = "STATE", allow_negative_numbers = true)]
    start: Vec<String>,
    /// Also evaluate this policy: a table with the columns `state` and `action`
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Add action values, margins over the second best action, expected visits and each reward's total
    #[arg(long)]
    explain: bool,
    /// Scale each action's probabilities to sum to 1, whatever their sum
    #[arg(long)]
    rescale: bool,
    /// The largest acceptable error of any value [default: 0.000001]
    #[arg(long, value_name = "T", allow_negative_numbers = true)]
    tolerance: Option<f64>,
    /// The algorithm [default: auto]
    #[arg(long, value_name = "NAME", conflicts_with = "horizon")]
    #[arg(value_parser = PossibleValuesParser::new(Method::ALL.map(Method::name)))]
    method: Option<String>,
    /// Write every state's action and value to a .csv, .tsv or .json file
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let output_file = arguments
        .out
        .as_deref()
        .map(|path| select_delimiter(path).map(|delimiter| (path, delimiter)))
        .transpose()?;
    let loader = Loader::default();
    let model = load_model(
        &arguments.model,
        &loader,
        &ReadOptions { rescale: arguments.rescale, ..ReadOptions::default() },
    )?;
    let policy = arguments.policy.as_ref().map(|path| formats::model::load_policy(path, &loader, &model.mdp));
    let policy = policy.transpose().or_bad_input()?;
    if let Some((path, _)) = output_file {
        files::check_outputs(&[("--out", path)], &loader.get_manifest()).or_bad_input()?;
    }
    // No signal handler is installed, since there is nothing to save: Ctrl-C ends the process at once.
    let answer = solve_model(&model, &arguments.build_options(policy), &Default::default())?;
    output::print_notes(&answer.notes);
    if let Some((path, delimiter)) = output_file {
        files::write_with(path, |out| match delimiter {
            Some(delimiter) => csv::write_answer(out, &answer, delimiter),
            None => serde_json::to_writer(&mut *out, &JsonAnswer(&answer))
                .map_err(Into::into)
                .and_then(|()| writeln!(out)),
        })?;
    }
    if arguments.json {
        output::print_json(&JsonAnswer(&answer))
    } else {
        output::print(|out| text::write_answer(out, &answer))
    }
}

impl Arguments {
    fn build_options(&self, policy: Option<Vec<Option<usize>>>) -> SolveOptions {
        SolveOptions {
            discount: self.discount,
            horizon: self.horizon,
            average: self.average,
            reach: self.reach.clone(),
            avoid: self.avoid.clone(),
            until: self.until.clone(),
            objective: self.objective.clone(),
            direction: self
                .minimise
                .then_some(Direction::Minimise)
                .or(self.maximise.then_some(Direction::Maximise)),
            constraint: self.constraint.clone(),
            start: self.start.clone(),
            policy,
            explain: self.explain,
            tolerance: self.tolerance,
            method: self.method.clone(),
        }
    }
}

/// The delimiter that the extension of `--out` implies, or `None` for JSON.
fn select_delimiter(path: &Path) -> Result<Option<char>> {
    match path.extension().map(|extension| extension.to_string_lossy().to_lowercase()).as_deref() {
        None | Some("csv" | "txt") => Ok(Some(',')),
        Some("tsv") => Ok(Some('\t')),
        Some("json") => Ok(None),
        Some(other) => Err(BadInput::error(format!("--out writes .csv, .tsv or .json, not .{other}"))),
    }
}
