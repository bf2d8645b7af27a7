//! Logs of transitions, generated models and shared assertions.

use mdp_core::finite::{Builder, FiniteMdp, Names, Outcome};
use mdp_core::{Agent, Budget, Environment, Legal, Status, Stream, Trainer, Transition};
use rand::RngExt;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tabular::learn::*;

/// State, action, reward, next state and status.
pub type LogRow = (usize, usize, f64, usize, Status);

pub const METHODS: [Method; 9] = [
    Method::QLearning,
    Method::Peng,
    Method::Sarsa,
    Method::ExpectedSarsa,
    Method::DoubleQ,
    Method::MonteCarlo(Visit::First),
    Method::MonteCarlo(Visit::Every),
    Method::DynaQ { planning_steps: 3 },
    Method::LookAhead,
];

pub const METHODS_WITH_TRACES: [Method; 5] =
    [Method::QLearning, Method::Peng, Method::Sarsa, Method::ExpectedSarsa, Method::LookAhead];

/// Each method, and each with traces once more with `λ = 0.8`.
pub fn list_method_settings(base: Settings) -> impl Iterator<Item = Settings> {
    let with_traces = METHODS_WITH_TRACES.map(|method| Settings { method, trace_decay: 0.8, ..base });
    METHODS.map(|method| Settings { method, ..base }).into_iter().chain(with_traces)
}

pub fn build_transition(logged: &LogRow) -> Transition<'_, usize, usize> {
    let (observation, action, reward, next_observation, status) = logged;
    Transition {
        observation,
        action,
        reward: *reward,
        next_observation,
        next_legal: Legal::All,
        status: *status,
    }
}

pub fn replay_log(learner: &mut impl Agent<usize, usize>, log: &[LogRow]) {
    log.iter().for_each(|logged| learner.observe(build_transition(logged)).unwrap());
}

/// The table after learning from `log`, starting from `values`.
pub fn learn_from_log(settings: Settings, actions: usize, values: &[f64], log: &[LogRow]) -> Vec<f64> {
    let table = Table::new(Dense(values.len() / actions), actions, values.into()).unwrap();
    let mut learner = Learner::from_table(&table, settings, 0).unwrap();
    replay_log(&mut learner, log);
    learner.table().unwrap().values().into()
}

pub fn predict_from_log(settings: PredictionSettings, states: usize, log: &[LogRow]) -> Vec<f64> {
    let mut predictor = Predictor::new(Dense(states), settings).unwrap();
    log.iter().for_each(|logged| predictor.observe(build_transition(logged)).unwrap());
    (0..states).map(|state| predictor.value(&state).unwrap()).collect()
}

/// Whole episodes, of about 100 steps, of random transitions that terminate or are truncated.
pub fn sample_log(seed: u64, states: usize, actions: usize) -> Vec<LogRow> {
    let (mut generator, mut log) = (Stream::Environment.generator(seed), Vec::new());
    for _ in 0..4 {
        let (mut state, length) = (generator.random_range(0..states), generator.random_range(1..200));
        for step in 1..=length {
            let status = Status::new(step == length && generator.random(), step == length);
            let next = generator.random_range(0..states);
            log.push((
                state,
                generator.random_range(0..actions),
                generator.random_range(-1.0..1.0),
                next,
                status,
            ));
            state = next;
        }
    }
    log
}

/// Five states with some of three actions each. Every step may lead anywhere, or end the episode.
pub fn sample_mdp(seed: u64) -> FiniteMdp {
    let mut generator = Stream::Environment.generator(seed);
    let mut builder = Builder::with(Names::numbered(5), Names::numbered(3));
    for state in 0..5 {
        let missing = generator.random_range(0..5);
        for action in (0..3).filter(|&action| action != missing) {
            builder.add(state, action, Outcome::terminal(state, 0.2, generator.random_range(-1.0..1.0)));
            for probability in [0.5, 0.3] {
                let (next, reward) = (generator.random_range(0..5), generator.random_range(-1.0..1.0));
                builder.add(state, action, Outcome::new(next, probability, reward));
            }
        }
    }
    builder.build().unwrap()
}

pub fn compute_max_distance(left: &[f64], right: &[f64]) -> f64 {
    assert_eq!(left.len(), right.len());
    left.iter().zip(right).map(|(left, right)| (left - right).abs()).max_by(f64::total_cmp).unwrap()
}

/// Seeded, so that every run tests the same cases.
pub fn configure_cases(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(0);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}

/// Asserts that a save and a load after `first` steps make no difference to the `rest`.
pub fn assert_resumes<A, E>(agent: A, environment: E, [first, rest]: [u64; 2])
where
    A: Agent<usize, usize> + Serialize + DeserializeOwned,
    E: Environment<Observation = usize, Action = usize, Error: std::fmt::Debug>
        + Serialize
        + DeserializeOwned,
{
    let advance = |all: &mut (Trainer<usize, usize>, A, E), steps| {
        all.0.train(&mut all.1, &mut all.2, Budget::Steps(steps), |_| ()).unwrap();
        postcard::to_vec(all).unwrap()
    };
    let mut straight = (Trainer::new(), agent, environment);
    let mut resumed = postcard::from_bytes(&advance(&mut straight, first)).unwrap();
    assert!(advance(&mut straight, rest) == advance(&mut resumed, rest));
}
