//! Learners against the exact solution.

use envs::starts::LeastVisited;
use envs::textbook::{cliff_walking, random_walk};
use mdp_core::finite::{Builder, FiniteMdp, Outcome, Simulator};
use mdp_core::{Budget, Rule, rollout, train};
use proptest::prelude::*;
use tabular::exact;
use tabular::learn::*;

use crate::support::*;

const DISCOUNT: f64 = 0.9;
/// Each entry averages some thousands of targets with a standard deviation near 1.
const NOISE: f64 = 0.12;

fn build_converging_settings(method: Method, trace_decay: f64, exploration: Exploration) -> Settings {
    let step_size = Schedule::Harmonic { start: 1.0, end: 0.0, half_life: 4.0 };
    Settings {
        method,
        trace_decay,
        exploration,
        step_size,
        per_visit: true,
        discount: DISCOUNT,
        ..Settings::textbook()
    }
}

fn learn(mdp: &FiniteMdp, settings: Settings, seed: u64) -> Table {
    let mut simulator = LeastVisited::new(Simulator::new(mdp, seed)).unwrap();
    let mut learner = Learner::new(&simulator, settings, seed).unwrap();
    train(&mut learner, &mut simulator, Budget::Steps(100_000)).unwrap();
    learner.table().unwrap()
}

/// The largest error of `table` against the action values that go with the state `values`.
fn compute_max_error(mdp: &FiniteMdp, table: &Table, values: &[f64]) -> f64 {
    let entries =
        |state| mdp.legal_actions(state).iter().map(move |&action| table.row(&state).unwrap()[action]);
    compute_max_distance(
        &(0..mdp.states()).flat_map(entries).collect::<Vec<_>>(),
        &exact::action_values(mdp, DISCOUNT, values),
    )
}

proptest! {
    #![proptest_config(configure_cases(6))]

    #[test]
    fn off_policy_methods_reach_the_optimal_values_from_random_actions(seed: u64) {
        let mdp = sample_mdp(seed);
        let optimal = exact::solve(&mdp, exact::Settings::new(DISCOUNT)).unwrap().values;
        let dyna = Method::DynaQ { planning_steps: 1 };
        for (method, trace_decay) in [(Method::QLearning, 0.0), (Method::QLearning, 0.5), (Method::DoubleQ, 0.0), (dyna, 0.0)] {
            let table = learn(&mdp, build_converging_settings(method, trace_decay, Exploration::EpsilonGreedy(1.0.into())), seed);
            let error = compute_max_error(&mdp, &table, &optimal);
            prop_assert!(error < NOISE, "{method:?}: {error}");
        }
    }

    #[test]
    fn on_policy_methods_reach_the_values_of_their_own_policy(seed: u64) {
        let mdp = sample_mdp(seed);
        let sarsas = [(Method::Sarsa, 0.0), (Method::Sarsa, 0.5), (Method::ExpectedSarsa, 0.0)];
        for (method, trace_decay) in sarsas.into_iter().chain([(Method::MonteCarlo(Visit::First), 0.0), (Method::LookAhead, 0.5)]) {
            let table = learn(&mdp, build_converging_settings(method, trace_decay, Exploration::Boltzmann(2.0.into())), seed);
            let weight = |state: usize, action: usize| (table.row(&state).unwrap()[action] / 2.0).exp();
            let total = |state| mdp.legal_actions(state).iter().map(|&action| weight(state, action)).sum::<f64>();
            let own = exact::evaluate_stochastic(&mdp, |state, action| weight(state, action) / total(state), exact::Settings::new(DISCOUNT));
            let error = compute_max_error(&mdp, &table, &own.unwrap().values);
            prop_assert!(error < NOISE, "{method:?}: {error}");
        }
    }
}

#[test]
fn every_predictor_values_the_random_walk() {
    let with_traces = |trace| Prediction::TdLambda { trace_decay: 0.7, trace };
    let forward = [Prediction::TD_0, Prediction::NStep(4), Prediction::LambdaReturn(0.7)];
    let monte_carlo = [Visit::First, Visit::Every].map(Prediction::MonteCarlo);
    for method in
        [&forward[..], &monte_carlo, &[Trace::Replacing, Trace::Accumulating].map(with_traces)].concat()
    {
        for offline in [false, true] {
            let step_size = Schedule::Harmonic { start: 0.1, end: 0.0, half_life: 100.0 };
            let settings = PredictionSettings {
                method,
                offline,
                step_size,
                per_visit: true,
                discount: 1.0,
                initial_value: 0.0,
            };
            let mut predictor = Predictor::new(Hashed::default(), settings).unwrap();
            let mut walk = Simulator::new(random_walk(5).unwrap(), 0);
            for _ in 0..5000 {
                rollout(&mut Rule::new(|_: &usize| 0), &mut walk, 1000, |step| {
                    predictor.observe(step).unwrap()
                })
                .unwrap();
            }
            let values = [0, 1, 2, 3, 4].map(|state| 6.0 * predictor.value(&state).unwrap());
            assert!(
                compute_max_distance(&values, &[1.0, 2.0, 3.0, 4.0, 5.0]) < 0.25,
                "{settings:?}: {values:?}"
            );
        }
    }
}

/// Sutton and Barto, Example 6.6.
#[test]
fn q_learning_walks_the_cliff_edge_and_sarsa_earns_more_by_avoiding_it() {
    let [q_learning, sarsa] = [Method::QLearning, Method::Sarsa].map(|method| {
        let mut cliff = Simulator::new(cliff_walking(), 0);
        let mut learner =
            Learner::new(&cliff, Settings { method, discount: 1.0, ..Settings::textbook() }, 0).unwrap();
        let episodes = train(&mut learner, &mut cliff, Budget::Episodes(2000)).unwrap();
        let mean_return = episodes[1000..].iter().map(|episode| episode.total_reward).sum::<f64>() / 1000.0;
        (rollout(&mut learner, &mut cliff, 100, |_| ()).unwrap().steps, mean_return)
    });
    assert!(q_learning.0 == 13 && [15, 17].contains(&sarsa.0) && sarsa.1 > q_learning.1 + 10.0);
}

/// After Sutton and Barto, Example 6.7: the maximum of many noisy negative means is positive.
#[test]
fn double_q_learning_escapes_the_maximisation_bias() {
    let mut builder = Builder::new();
    builder.add_named("door", "leave", Outcome::terminal("door", 1.0, 0.0));
    builder.add_named("door", "enter", Outcome::new("casino", 1.0, 0.0)).start(0, 1.0);
    for (table, reward) in (0..10).flat_map(|table| [(table, 0.9), (table, -1.1)]) {
        builder.add_named("casino", &table.to_string(), Outcome::terminal("door", 0.5, reward));
    }
    let mdp = builder.build().unwrap();
    let visits = |method| -> usize {
        let run = |seed| {
            let mut casino = Simulator::new(&mdp, seed);
            let mut learner =
                Learner::new(&casino, Settings { method, ..Settings::textbook() }, seed).unwrap();
            train(&mut learner, &mut casino, Budget::Episodes(100)).unwrap()
        };
        (0..100).flat_map(run).filter(|episode| episode.steps == 2).count()
    };
    assert!(2 * visits(Method::DoubleQ) < visits(Method::QLearning));
}

#[test]
fn planning_saves_real_steps() {
    let steps = |method| {
        let mut cliff = Simulator::new(cliff_walking(), 0);
        let mut learner = Learner::new(&cliff, Settings { method, ..Settings::textbook() }, 0).unwrap();
        train(&mut learner, &mut cliff, Budget::Episodes(50)).unwrap();
        learner.steps()
    };
    assert!(3 * steps(Method::DynaQ { planning_steps: 50 }) < steps(Method::QLearning));
}
