//! `qlambda experiment`.

use anyhow::{Result, ensure};
use experiments::Shard;
use qlambda::experiment::{run_experiment, run_shard};

use super::output::{self, format_count};
use super::specification::Paths;

#[derive(clap::Args)]
#[command(after_help = EXAMPLE)]
pub struct Arguments {
    #[command(flatten)]
    paths: Paths,
    /// Execute only every Nth run, from the Ith; a last call without this option completes and reports
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
}

const EXAMPLE: &str = r#"A specification:
  problems = ["CliffWalking-v1"]
  agents = ["q-learning", "sarsa"]
  runs = 30
  episodes = 300
  grid.step_size = [0.1, 0.5]"#;

pub fn run(Arguments { paths, shard }: Arguments) -> Result<()> {
    let directory = &paths.output_directory;
    if let Some(shard) = shard {
        let runs = paths
            .execute_specification(|document, options| run_shard(document, directory, shard, options))?;
        let run_count = format_count(runs.len() as u64, "run");
        return output::print(|out| {
            writeln!(out, "This shard has {run_count} in {}", paths.format_output("runs"))
        });
    }
    let results = paths
        .execute_specification(|document, options| run_experiment(document, Some(directory), options))?;
    output::print(|out| {
        writeln!(out, "{}\nReport: {}", results.digest(None), paths.format_output("report.html"))
    })?;
    ensure!(results.groups.iter().any(|group| group.failures() < group.runs.len()), "every run failed");
    Ok(())
}
