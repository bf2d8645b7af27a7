//! `cargo xtask bench`: times qlambda on one thread, beside other libraries in the same run.

mod control;
mod exact;
mod inputs;
mod latency;
mod paths;
mod peers;
mod reading;
#[path = "../../../crates/tabular/tests/exact/shapes.rs"]
mod shapes;
mod table;
mod tabular;

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use serde::Serialize;
use serde::de::DeserializeOwned;

#[derive(clap::Args)]
pub struct Options {
    /// The benchmark to run [default: all]
    name: Option<Benchmark>,
    /// Also time other libraries, with the scripts in `peers/`
    #[arg(long)]
    peers: bool,
    /// A Python that has the peers' requirements, and the qlambda package to time that too
    #[arg(long, value_name = "PATH", default_value = "python3")]
    python: PathBuf,
    /// One measurement that needs a process to itself, as JSON
    #[arg(long, hide = true)]
    job: Option<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Benchmark {
    /// Exact solving of a Garnet model and a slippery grid
    Exact,
    /// The default solver against each of the others, on models of many shapes
    Shapes,
    /// Steps a second of tabular learners
    Tabular,
    /// Time to learn Pendulum-v1
    Control,
    /// The median and worst time of one call to `act` or `observe`
    Latency,
    /// Rate and peak memory of reading a large CSV file
    Reading,
    /// Every learner, solver, reader and report, at two sizes
    Paths,
}

/// A measurement that has a timeout, or whose peak memory is measured.
#[derive(Serialize, serde::Deserialize)]
enum Job {
    Solve { shape: usize, method: ::tabular::exact::Method },
    Read(PathBuf),
}

/// What every benchmark is given.
struct Bench {
    has_peers: bool,
    python: PathBuf,
    /// Where builds and generated models are kept between runs.
    cache_directory: PathBuf,
}

pub fn run(options: &Options) -> Result<()> {
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global()?;
    if let Some(job) = &options.job {
        let result = match serde_json::from_str(job)? {
            Job::Solve { shape, method } => serde_json::to_string(&exact::solve_shape(shape, method)?),
            Job::Read(path) => serde_json::to_string(&reading::measure(&path)?),
        };
        println!("{}", result?);
        return Ok(());
    }
    let cache_directory = std::env::current_exe()?.with_file_name("bench");
    fs::create_dir_all(&cache_directory)?;
    // A bare name is looked up on the path; any other must still work from another directory.
    let is_bare = options.python.components().count() == 1;
    let python = if is_bare { options.python.clone() } else { std::path::absolute(&options.python)? };
    let bench = Bench { has_peers: options.peers, python, cache_directory };
    for benchmark in options.name.as_ref().map_or(Benchmark::value_variants(), std::slice::from_ref) {
        match benchmark {
            Benchmark::Exact => exact::compare_with_peers(&bench),
            Benchmark::Shapes => exact::compare_methods(),
            Benchmark::Tabular => tabular::run(),
            Benchmark::Control => control::run(&bench),
            Benchmark::Latency => latency::run(),
            Benchmark::Reading => reading::run(),
            Benchmark::Paths => paths::run(&bench),
        }?;
    }
    Ok(())
}

impl Job {
    fn run<T: DeserializeOwned>(&self) -> Result<T> {
        let mut command = Command::new(std::env::current_exe()?);
        Ok(serde_json::from_str(&capture_output(command.args([
            "bench",
            "--job",
            &serde_json::to_string(self)?,
        ]))?)?)
    }
}

/// The standard output of a command that must succeed.
fn capture_output(command: &mut Command) -> Result<String> {
    let output = command.stdin(Stdio::null()).output().with_context(|| format!("cannot run {command:?}"))?;
    ensure!(output.status.success(), "{command:?} failed:\n{}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}

/// The seconds that the fastest of `attempt_count` attempts took, and the last result.
fn measure_fastest<T>(attempt_count: usize, mut work: impl FnMut() -> Result<T>) -> Result<(f64, T)> {
    let (mut best, mut last) = (f64::INFINITY, None);
    for _ in 0..attempt_count {
        drop(last);
        let started = Instant::now();
        last = Some(work()?);
        best = best.min(started.elapsed().as_secs_f64());
    }
    Ok((best, last.context("`attempt_count` is 0")?))
}

/// The median of `values`, in which a failed run is infinite.
fn compute_median(values: impl IntoIterator<Item = f64>) -> f64 {
    let finite: Vec<f64> = values.into_iter().map(|value| value.min(f64::MAX)).collect();
    experiments::stats::median(&finite).filter(|&median| median < f64::MAX / 4.0).unwrap_or(f64::INFINITY)
}
