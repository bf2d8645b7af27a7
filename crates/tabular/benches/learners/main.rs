//! `cargo bench -p qlambda-tabular --bench learners`: the cost of a learning step.

mod workload;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use mdp_core::{Budget, Trainer};
use tabular::learn::Learner;
use workload::{Grid, list_learners};

const STEPS: u64 = 10_000;

fn measure_steps(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("50 × 50 grid");
    group.throughput(Throughput::Elements(STEPS));
    for (name, settings) in list_learners() {
        let (mut grid, mut trainer) = (Grid::<50>::default(), Trainer::new());
        let mut learner = Learner::new(&grid, settings, 0).unwrap();
        group.bench_function(name, |bencher| {
            bencher.iter(|| trainer.train(&mut learner, &mut grid, Budget::Steps(STEPS), |_| ()).unwrap());
        });
    }
}

criterion_group!(benches, measure_steps);
criterion_main!(benches);
