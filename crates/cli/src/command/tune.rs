//! `qlambda tune`.

use anyhow::Result;
use qlambda::experiment::{Tuning, tune_settings};

use super::output;
use super::specification::Paths;

#[derive(clap::Args)]
#[command(after_help = EXAMPLE)]
pub struct Arguments {
    #[command(flatten)]
    paths: Paths,
}

const EXAMPLE: &str = r#"A specification:
  problem = "CliffWalking-v1"
  agent = "watkins-q-lambda"
  episodes = 100
  ranges.step_size = { log = [0.01, 1] }
  ranges.trace_decay = [0, 1]"#;

pub fn run(Arguments { paths }: Arguments) -> Result<()> {
    let directory = &paths.output_directory;
    let Tuning { tuned, .. } =
        paths.execute_specification(|document, options| tune_settings(document, Some(directory), options))?;
    output::print(|out| {
        writeln!(out, "{}\n\n{}", tuned.test.title, tuned.test.digest(Some(&tuned.objective)))?;
        writeln!(out, "{}", tuned.verdict)?;
        writeln!(out, "Report: {}", paths.format_output("report.html"))?;
        writeln!(out, "Settings: {}", paths.format_output(Tuning::SETTINGS_FILE_NAME))
    })
}
