//! The cost of a greedy action and of a learning step.

use std::hint::black_box;

use agents::online::{self, Learner};
use agents::{HeadKind, NeuralQ, Settings};
use criterion::{Criterion, criterion_group, criterion_main};
use envs::control::Pendulum;
use mdp_core::{Agent, Budget, Policy, Trainer};

fn measure_agent(
    criterion: &mut Criterion,
    name: &str,
    mut agent: impl Agent<[f64], [f64]> + Policy<[f64], [f64]>,
) {
    let (mut trainer, mut pendulum) = (Trainer::new(), Pendulum::new(0));
    criterion.bench_function(&format!("{name}/learning step"), |bencher| {
        bencher.iter(|| trainer.train(&mut agent, &mut pendulum, Budget::Steps(1), drop).unwrap());
    });
    criterion.bench_function(&format!("{name}/greedy action"), |bencher| {
        bencher.iter(|| agent.greedy(black_box(&[0.6, 0.8, -1.0])).unwrap()[0]);
    });
}

fn measure_steps(criterion: &mut Criterion) {
    let pendulum = Pendulum::new(0);
    measure_agent(criterion, "replay", NeuralQ::new(&pendulum, Settings::default(), 0).unwrap());
    let settings = Settings { head: Some(HeadKind::ActorCritic), ..Settings::default() };
    measure_agent(criterion, "actor-critic", NeuralQ::new(&pendulum, settings, 0).unwrap());
    measure_agent(criterion, "tiles", Learner::tiles(&pendulum, online::Settings::default(), 0).unwrap());
    measure_agent(criterion, "network", Learner::network(&pendulum, online::Settings::network(), 0).unwrap());
}

criterion_group!(benches, measure_steps);
criterion_main!(benches);
