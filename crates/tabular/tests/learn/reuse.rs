//! Warm starts and QS-learning.

use envs::starts::LeastVisited;
use envs::textbook::{LAKE_4X4, frozen_lake};
use mdp_core::Status::{Running, Terminated};
use mdp_core::finite::Simulator;
use mdp_core::{Agent, Budget, Legal, Policy, Transition, train};
use proptest::prelude::*;
use tabular::exact;
use tabular::learn::*;

use crate::support::*;

/// The first updates have a step size of 1, so they replace each value with one noisy sample.
#[test]
fn a_warm_start_from_the_solution_keeps_its_policy_on_a_stochastic_problem() {
    let mdp = frozen_lake(&LAKE_4X4, true).unwrap();
    let optimal = exact::solve(&mdp, exact::Settings::new(0.99)).unwrap().values;
    let table = Table::new(Dense(16), 4, exact::action_values(&mdp, 0.99, &optimal)).unwrap();
    let count_near_optimal_runs = |is_warm_start: bool| {
        let is_near_optimal = |&seed: &u64| {
            let settings = Settings::for_model(Method::QLearning, 0.0, &mdp, 0.99);
            let mut learner = Learner::from_table(&table, settings, seed).unwrap();
            if is_warm_start {
                learner.warm_start(&table).unwrap();
            }
            train(&mut learner, &mut Simulator::new(&mdp, seed), Budget::Steps(5000)).unwrap();
            let policy: Vec<_> = (0..16).map(|state| learner.greedy(&state).ok().copied()).collect();
            exact::evaluate_policy(&mdp, &policy, exact::Settings::new(0.99)).unwrap().values[0]
                > 0.95 * optimal[0]
        };
        (0..20).filter(is_near_optimal).count()
    };
    assert!(count_near_optimal_runs(true) >= 15 && count_near_optimal_runs(false) <= 5);
}

/// State 0 leads to state 1, whose action 0 is illegal and whose action 1 has the value 4.
#[test]
fn initial_values_are_recomputed_from_the_observed_transitions_and_legal_actions() {
    let settings = Settings { discount: 0.5, step_size: 0.01.into(), ..Settings::default() };
    let mut learner = Learner::with_states(Dense(2), 2, settings, 0).unwrap();
    learner.warm_start(&Table::new(Dense(2), 2, vec![9.0, -9.0, 100.0, 4.0]).unwrap()).unwrap();
    for reward in [0.0, 2.0] {
        let row = (0, 0, reward, 1, Running);
        learner.observe(Transition { next_legal: Legal::Only(&[1]), ..build_transition(&row) }).unwrap();
    }
    assert_eq!(learner.get_action_values(&0).unwrap(), [1.0 + 0.5 * 4.0, -9.0]);
}

#[test]
fn initial_values_may_cover_some_entries_and_must_fit() {
    let mut learner =
        Learner::with_states(Dense(2), 3, Settings { initial_value: -9.0, ..Settings::textbook() }, 0)
            .unwrap();
    learner.set_initial_values(&1, &[f64::NAN, 2.0, 1.0]).unwrap();
    assert_eq!(learner.table().unwrap().values(), [-9.0, -9.0, -9.0, -9.0, 2.0, 1.0]);
    assert!(learner.set_initial_values(&1, &[0.0; 2]).is_err());
    assert!(learner.set_initial_values(&1, &[0.0, f64::INFINITY, 0.0]).is_err());
    assert!(learner.warm_start(&Table::new(Dense(3), 2, vec![0.0; 6]).unwrap()).is_err());
}

#[test]
fn an_update_spreads_to_the_adjacent_cells_of_the_same_layer() {
    let learner =
        Learner::with_states(Dense(12), 1, Settings { step_size: 1.0.into(), ..Settings::textbook() }, 0)
            .unwrap();
    let mut learner =
        learner.with_similarity(Similarity::for_grid(3, 2, 2), SpreadSettings::default()).unwrap();
    replay_log(&mut learner, &[(1, 0, 1.0, 1, Terminated)]);
    let expected = [0.0, 1.0, 0.0, 0.7, 0.0, 0.0, 0.0, 0.7, 0.0, 0.49, 0.0, 0.0];
    assert!(compute_max_distance(learner.table().unwrap().values(), &expected) < 1e-12);
}

#[test]
fn an_invalid_similarity_is_rejected() {
    assert!(Similarity::from_fn(2, |_| [(2, 0.5)]).is_err());
    assert!(Similarity::from_fn(2, |state| [(1 - state, 1.5)]).is_err());
    let build = |method, column_count| {
        let learner =
            Learner::with_states(Dense(4), 1, Settings { method, ..Settings::textbook() }, 0).unwrap();
        learner.with_similarity(Similarity::for_grid(column_count, 1, 1), SpreadSettings::default()).is_ok()
    };
    assert!(build(Method::QLearning, 4) && !build(Method::QLearning, 3) && !build(Method::Sarsa, 4));
}

proptest! {
    #![proptest_config(configure_cases(8))]

    /// Ribeiro (1998): if the spreading vanishes, the values converge to the optimal ones.
    #[test]
    fn qs_learning_converges_under_any_similarity(seed: u64, weights in prop::array::uniform25(0.0..=1.0)) {
        let mdp = sample_mdp(seed);
        let optimal = exact::solve(&mdp, exact::Settings::new(0.9)).unwrap().values;
        let settings = Settings {
            discount: 0.9,
            step_size: Schedule::Harmonic { start: 1.0, end: 0.0, half_life: 4.0 },
            per_visit: true,
            exploration: Exploration::EpsilonGreedy(1.0.into()),
            ..Settings::textbook()
        };
        let similarity = Similarity::from_fn(5, |state| (0..5).map(move |other| (other, weights[5 * state + other])));
        let mut simulator = LeastVisited::new(Simulator::new(&mdp, seed)).unwrap();
        let learner = Learner::new(&simulator, settings, seed).unwrap();
        let mut learner = learner.with_similarity(similarity.unwrap(), SpreadSettings::default()).unwrap();
        train(&mut learner, &mut simulator, Budget::Steps(100_000)).unwrap();
        let table = learner.table().unwrap();
        let get_values = |state| mdp.legal_actions(state).iter().map(|&action| table.row(&state).unwrap()[action]).collect::<Vec<_>>();
        let values: Vec<f64> = (0..5).flat_map(get_values).collect();
        // Each entry averages some thousands of targets with a standard deviation near 1.
        prop_assert!(compute_max_distance(&values, &exact::action_values(&mdp, 0.9, &optimal)) < 0.12);
    }

    #[test]
    fn qs_learning_without_spreading_is_q_learning(seed: u64) {
        let log = sample_log(seed, 6, 2);
        let learner = Learner::with_states(Dense(6), 2, Settings::textbook(), 0).unwrap();
        let mut learner = learner.with_similarity(Similarity::for_grid(3, 2, 1), SpreadSettings { weight: 0.0.into() }).unwrap();
        replay_log(&mut learner, &log);
        prop_assert_eq!(learner.table().unwrap().values().to_vec(), learn_from_log(Settings::textbook(), 2, &[0.0; 12], &log));
    }
}
