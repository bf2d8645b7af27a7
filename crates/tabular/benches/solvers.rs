//! The exact solvers on small models of several shapes: `cargo bench -p qlambda-tabular`.

#[path = "../tests/exact/shapes.rs"]
mod shapes;

use criterion::{Criterion, Throughput};
use shapes::{build_chain, build_garnet, build_inventory, build_queue, build_slippery_grid, shuffle_states};
use tabular::exact::{Method, Settings, solve, solve_average, solve_horizon};

fn main() {
    let mut criterion = Criterion::default().sample_size(20).configure_from_args();
    let models = [
        ("garnet", build_garnet(2000, 8, 10)),
        ("grid", shuffle_states(&build_slippery_grid(50)).0),
        ("queue", build_queue(2000)),
        ("inventory", build_inventory(200, 20, 10)),
        ("chain", build_chain(2000)),
    ];
    for (name, mdp) in &models {
        let mut group = criterion.benchmark_group(*name);
        group.throughput(Throughput::Elements(mdp.transitions() as u64));
        for method in Method::ALL {
            let settings = Settings { method, ..Settings::new(0.99) };
            group.bench_function(method.name(), |bencher| bencher.iter(|| solve(mdp, settings).unwrap()));
        }
        group.bench_function("average", |bencher| bencher.iter(|| solve_average(mdp, 1e-6).unwrap()));
        group.bench_function("100 stages", |bencher| bencher.iter(|| solve_horizon(mdp, 1.0, 100).unwrap()));
    }
    criterion.final_summary();
}
