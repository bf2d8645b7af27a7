//! Exact solving to an error of 10⁻⁶: against other libraries, and method against method.

use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use mdp_core::Cancellation;
use mdp_core::finite::FiniteMdp;
use tabular::exact::{Method, Query, Settings, SolveError, solve, solve_query};

use super::shapes::{
    build_chain, build_garnet, build_inventory, build_queue, build_slippery_grid, shuffle_states,
};
use super::table::{self, format_duration, format_ratio};
use super::{Bench, Job, measure_fastest, peers};

pub fn compare_with_peers(bench: &Bench) -> Result<()> {
    table::print_header(
        "Exact solving",
        "The fastest run of each library's fastest method, to an error of 10⁻⁶. Only solving is timed. \
         QuantEcon keeps the grid's own numbering.",
        &["Model", "qlambda", "Error bound", "QuantEcon", "Ratio"],
    );
    for name in ["garnet", "grid"] {
        let peer_run = bench
            .run_script("exact_quantecon.py", &[&bench.cache_directory.to_string_lossy(), "--models", name])?
            .pop();
        let (mdp, discount) = match (name, &peer_run) {
            (_, Some(_)) => {
                let file =
                    formats::model::read(bench.cache_directory.join(name).with_extension("npz").as_path())?;
                (file.mdp, file.discount.context("the model has no discount")?)
            }
            ("garnet", None) => (build_garnet(100_000, 8, 10), 0.99),
            (_, None) => (build_slippery_grid(300), 0.999),
        };
        let settings = Settings::new(discount);
        let mut models = vec![(name.to_owned(), mdp)];
        if name == "grid" {
            models.push(("grid, shuffled".into(), shuffle_states(&models[0].1).0));
        }
        for (name, mdp) in models {
            let (seconds, solution) = measure_fastest(6, || Ok(solve(&mdp, settings)?))?;
            let bound = solution.error_bound;
            ensure!(bound <= settings.tolerance, "{name} was solved only to {bound}");
            let mut cells = vec![
                name,
                format!("{} ({})", format_duration(seconds), solution.method),
                format!("{bound:.1e}"),
            ];
            cells.extend(match &peer_run {
                Some(run) => {
                    let peer_seconds = run["seconds"].as_f64().context("the script reported no `seconds`")?;
                    let method = run["method"].as_str().unwrap_or_default();
                    [
                        format!("{} ({}, {method})", format_duration(peer_seconds), peers::format_name(run)),
                        format_ratio(peer_seconds / seconds),
                    ]
                }
                None => ["not timed".into(), String::new()],
            });
            table::print_row(&cells);
        }
    }
    Ok(())
}

type Shape = (&'static str, f64, fn() -> FiniteMdp);

const SHAPES: [Shape; 12] = [
    ("queue, 20,000 states", 0.9, || build_queue(20_000)),
    ("queue, 20,000 states", 0.99, || build_queue(20_000)),
    ("queue, 20,000 states", 0.9999, || build_queue(20_000)),
    ("inventory, 1,000 × 60 orders × 30 demands", 0.99, || build_inventory(1000, 60, 30)),
    ("inventory, 1,000 × 60 orders × 30 demands", 0.9999, || build_inventory(1000, 60, 30)),
    ("chain, 100,000 states", 0.9, || build_chain(100_000)),
    ("chain, 100,000 states", 0.9999, || build_chain(100_000)),
    ("chain, 100,000 states", 1.0, || build_chain(100_000)),
    ("dense rows, 1,000 × 4 × 1,000", 0.9999, || build_garnet(1000, 4, 1000)),
    ("Garnet, 30,000 × 4 × 3", 0.9999, || build_garnet(30_000, 4, 3)),
    ("grid, 200 × 200", 0.9999, || build_slippery_grid(200)),
    ("grid, 200 × 200", 1.0, || build_slippery_grid(200)),
];

/// How long the three runs of one method may take.
const TIMEOUT: Duration = Duration::from_millis(900);

pub fn compare_methods() -> Result<()> {
    let columns =
        [&["Model", "Discount"], &Method::ALL.map(Method::name)[..], &["Default against best"]].concat();
    table::print_header(
        "Solvers by shape of model",
        "The fastest of up to three runs, to an error of 10⁻⁶.",
        &columns,
    );
    for (shape, (name, discount, _)) in SHAPES.into_iter().enumerate() {
        let runs = Method::ALL.map(|method| Job::Solve { shape, method }.run::<Option<f64>>());
        let seconds = runs.into_iter().collect::<Result<Vec<_>>>()?;
        let mut cells = vec![name.into(), discount.to_string()];
        cells.extend(
            seconds.iter().map(|seconds| seconds.map_or(format!("over {TIMEOUT:?}"), format_duration)),
        );
        let best = seconds[1..].iter().flatten().copied().reduce(f64::min);
        cells.push(
            seconds[0].zip(best).map_or("unknown".into(), |(default, best)| format_ratio(default / best)),
        );
        table::print_row(&cells);
    }
    Ok(())
}

/// The seconds of a method's fastest run, unless none finishes before the timeout.
pub fn solve_shape(shape: usize, method: Method) -> Result<Option<f64>> {
    let (_, discount, build_model) = SHAPES[shape];
    let mdp = build_model();
    let query = Query::from(Settings { method, ..Settings::new(discount) });
    let cancellation = &Cancellation::default();
    std::thread::scope(|scope| {
        // Dropping the sender ends the timer early.
        let (_sender, receiver) = mpsc::channel::<()>();
        scope.spawn(move || {
            receiver.recv_timeout(TIMEOUT).ok();
            cancellation.cancel();
        });
        let mut durations = Vec::new();
        for _ in 0..3 {
            match measure_fastest(1, || Ok(solve_query(&mdp, &query, cancellation)))? {
                (_, Err(SolveError::Cancelled)) => break,
                (seconds, result) => durations.push(result.map(|_| seconds)?),
            }
        }
        Ok(durations.into_iter().reduce(f64::min))
    })
}
