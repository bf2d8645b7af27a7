//! `cargo xtask reproduce`: every table and results figure of both papers, and a verdict on each claim.
//!
//! Each part describes its runs and fills a [`Study`]. The running, statistics and plots are those
//! of `experiments`.

mod advice;
mod arruda;
mod benchmark;
mod changed_map;
mod control;
mod docs;
mod maps;
mod navigation;
mod reuse;
mod robot;
mod soccer;
mod study;
mod tours;
mod traces;

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::builder::PossibleValuesParser;
use envs::control::{HillCar, SwingUp};
use experiments::Report;
use study::{Study, tabulate_verdicts};

use crate::print_line;

/// A part's name on the command line, its title, and what fills its section.
type Part = (&'static str, &'static str, fn(&mut Study) -> Result<()>);

const PARTS: &[Part] = &[
    ("wire-fitting", "Arruda: wire-fitting and the trace cut", arruda::plot_wire_fitting),
    ("swing-up", "Arruda: the pendulum", arruda::reproduce_swing_up),
    ("hill-car", "Arruda: the car on the hill", arruda::reproduce_hill_car),
    ("robot", "Bianchi and Costa: the robot", robot::run),
    ("traces", "Bianchi and Costa: HA-Sarsa(λ), HA-TD(λ) and wrong advice", traces::run),
    ("tours", "Bianchi and Costa: Distributed Q-learning", tours::run),
    ("soccer", "Bianchi and Costa: Minimax-Q", soccer::run),
    ("advice", "Beyond the papers: advice as a prior", advice::run),
    ("reuse", "Beyond the papers: reuse and sharing", reuse::run),
    ("maps", "Beyond the papers: the robot on real maps", maps::run),
    ("changed-map", "Beyond the papers: the robot reuses knowledge", changed_map::run),
    ("navigation", "Beyond the papers: navigation with range beams", navigation::run),
    ("control", "Beyond the papers: the default controller", control::run),
];

/// Parts that run only when they are named.
const EXTRAS: &[Part] = &[
    (
        "swing-up-search",
        "Arruda: what the paper leaves unstated, for the pendulum",
        arruda::search_settings::<SwingUp>,
    ),
    (
        "hill-car-search",
        "Arruda: what the paper leaves unstated, for the car",
        arruda::search_settings::<HillCar>,
    ),
];

#[derive(clap::Args)]
pub struct Options {
    /// Run only this part
    #[arg(value_parser = PossibleValuesParser::new(PARTS.iter().chain(EXTRAS).map(|part| part.0)))]
    name: Option<String>,
    /// A few short runs of everything, as a smoke test
    #[arg(long)]
    quick: bool,
    /// The directory of maps and TSPLIB instances, for the rows that need external files
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// Where the report and the CSV files go
    #[arg(long, value_name = "DIR", default_value = "target/reproduce")]
    out: PathBuf,
    /// Also refresh the tables and figures of docs/reproduction.md
    #[arg(long, conflicts_with = "quick", requires = "data")]
    docs: bool,
}

pub fn run(options: &Options) -> Result<()> {
    if let Some(data) = &options.data {
        ensure!(data.is_dir(), "--data: {} is not a directory", data.display());
    }
    let (mut sections, mut claims) = (Vec::new(), Vec::new());
    let named = PARTS.iter().chain(EXTRAS).find(|part| options.name.as_deref() == Some(part.0));
    for &(name, title, fill) in named.map_or(PARTS, std::slice::from_ref) {
        let start = Instant::now();
        let mut study = Study::new(title, options.quick, options.data.clone(), options.out.join(name));
        fill(&mut study).with_context(|| format!("reproducing `{name}`"))?;
        let section = study.build_section();
        let mut page = Report::new("");
        let markdown = page.append(section.clone()).markdown();
        print_line(&markdown);
        eprintln!("{name} took {:.1} s", start.elapsed().as_secs_f64());
        if options.docs {
            docs::update_region(name, &markdown, &study.figures)?;
        }
        sections.push(section);
        claims.append(&mut study.claims);
    }

    let mut report = Report::new("Neural-Q(λ) and heuristically accelerated learning, reproduced");
    report.text(
        "The papers are Arruda (2012) and Bianchi and Costa. Brackets hold 95% intervals. A run that never \
         reaches its goal is censored at its limit, and ≥ marks an estimate that is therefore a lower bound. \
         Tests pair the runs that share a seed: z is the log-rank statistic, and t is Student's.",
    );
    if options.quick {
        report.text(
            "This is a quick run: its runs are too few and too short to support its estimates and verdicts.",
        );
    }
    if options.name.is_none() {
        report.heading("Verdicts").table(tabulate_verdicts(&claims));
        print_line(&format!("## Verdicts\n\n{}", tabulate_verdicts(&claims)));
        if options.docs {
            docs::update_region("verdicts", &tabulate_verdicts(&claims).to_string(), &[])?;
        }
    }
    let path = options.out.join("report.html");
    sections.into_iter().fold(&mut report, Report::append).save(&path)?;
    eprintln!("wrote {}", path.display());
    Ok(())
}
