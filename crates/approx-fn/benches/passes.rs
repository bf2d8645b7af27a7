//! The cost of the network's passes over a batch of 64. The throughput counts multiply-adds.

use std::hint::black_box;

use approx_fn::{Activation, Mlp, Workspace};
use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use mdp_core::Stream;

const BATCH_SIZE: usize = 64;
const INPUT_COUNT: usize = 24;
const OUTPUT_COUNT: usize = 16;

fn measure_passes(criterion: &mut Criterion) {
    for width in [32, 64, 256] {
        let sizes = [INPUT_COUNT, width, width, OUTPUT_COUNT];
        let network = Mlp::new(&sizes, Activation::LeakyRelu, &mut Stream::Agent.generator(0)).unwrap();
        let network = network.with_normalisation();
        let mut workspace = Workspace::default();
        let inputs = [0.5; BATCH_SIZE * INPUT_COUNT];
        let output_gradient = [0.5; BATCH_SIZE * OUTPUT_COUNT];
        let forward_count = BATCH_SIZE * width * (INPUT_COUNT + width + OUTPUT_COUNT);
        let backward_count = 2 * forward_count - BATCH_SIZE * width * INPUT_COUNT;

        let mut group = criterion.benchmark_group(format!("width {width}"));
        group.throughput(Throughput::Elements(forward_count as u64)).bench_function("forward", |bencher| {
            bencher.iter(|| network.forward_batch(black_box(&inputs), &mut workspace)[0]);
        });
        network.forward_batch(&inputs, &mut workspace);
        group.throughput(Throughput::Elements(backward_count as u64)).bench_function("backward", |bencher| {
            bencher.iter(|| network.backward_batch(black_box(&output_gradient), &mut workspace)[0]);
        });
    }
}

criterion_group!(benches, measure_passes);
criterion_main!(benches);
