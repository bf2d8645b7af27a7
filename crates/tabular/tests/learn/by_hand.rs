//! Single updates, worked by hand.

use mdp_core::Status::{Running, Terminated, Truncated};
use mdp_core::finite::{Builder, Outcome, Simulator};
use mdp_core::{Agent, Budget, Legal, Status, Transition, train};
use tabular::learn::*;

use crate::support::*;

fn build_undiscounted_settings(method: Method) -> Settings {
    Settings { method, step_size: 0.5.into(), discount: 1.0, trace_decay: 1.0, ..Settings::textbook() }
}

/// With `α = 1` the new value is the target. Double Q-learning shows the mean of its two tables.
fn compute_target(settings: Settings, next_values: &[f64], step: Transition<'_, usize, usize>) -> f64 {
    let values = [&vec![0.0; next_values.len()], next_values].concat();
    let table = Table::new(Dense(2), next_values.len(), values).unwrap();
    let mut learner = Learner::from_table(&table, Settings { step_size: 1.0.into(), ..settings }, 0).unwrap();
    learner.observe(step).unwrap();
    learner.abandon_episode();
    learner.table().unwrap().values()[0] * if settings.method == Method::DoubleQ { 2.0 } else { 1.0 }
}

#[test]
fn truncation_bootstraps_and_termination_does_not() {
    for (status, expected) in
        [(Running, 10.0), (Truncated, 10.0), (Terminated, 1.0), (Status::new(true, true), 1.0)]
    {
        let logged = (0, 0, 1.0, 1, status);
        for settings in list_method_settings(Settings { discount: 0.9, ..Settings::textbook() }) {
            assert_eq!(
                compute_target(settings, &[10.0, 10.0], build_transition(&logged)),
                expected,
                "{settings:?}"
            );
        }
        let backward = Prediction::TdLambda { trace_decay: 0.5, trace: Trace::Accumulating };
        for method in [Prediction::TD_0, Prediction::NStep(3), Prediction::LambdaReturn(0.5), backward] {
            let settings = PredictionSettings {
                method,
                discount: 0.9,
                step_size: 1.0.into(),
                initial_value: 10.0,
                ..Default::default()
            };
            let mut predictor = Predictor::new(Dense(2), settings).unwrap();
            predictor.observe(build_transition(&logged)).unwrap();
            predictor.abandon_episode().unwrap();
            assert_eq!(predictor.value(&0), Ok(expected), "{method:?}");
        }
    }
}

#[test]
fn an_illegal_action_is_no_part_of_a_target() {
    let greedy = Settings {
        discount: 0.5,
        exploration: Exploration::EpsilonGreedy(0.0.into()),
        ..Settings::textbook()
    };
    let step = Transition { next_legal: Legal::Only(&[0, 2]), ..build_transition(&(0, 0, 1.0, 1, Running)) };
    for settings in list_method_settings(greedy).filter(|settings| settings.method != Method::LookAhead) {
        assert_eq!(compute_target(settings, &[-2.0, 100.0, -5.0], step), 0.0, "{settings:?}");
    }
}

#[test]
fn on_policy_methods_end_a_truncated_episode_with_the_expected_value() {
    let base = Settings {
        discount: 1.0,
        exploration: Exploration::EpsilonGreedy(0.5.into()),
        ..Settings::textbook()
    };
    for method in [Method::Sarsa, Method::ExpectedSarsa, Method::MonteCarlo(Visit::First)] {
        assert_eq!(
            compute_target(
                Settings { method, ..base },
                &[8.0, 4.0],
                build_transition(&(0, 0, 1.0, 1, Truncated))
            ),
            8.0
        );
    }
}

#[test]
fn sarsa_waits_for_the_action_executed_next() {
    let settings = Settings { trace_decay: 0.0, ..build_undiscounted_settings(Method::Sarsa) };
    let log = [(0, 0, 1.0, 1, Running), (1, 1, 0.0, 1, Terminated)];
    assert_eq!(learn_from_log(settings, 2, &[0.0, 0.0, 8.0, 4.0], &log), [2.5, 0.0, 8.0, 2.0]);
}

#[test]
fn traces_end_with_the_episode() {
    // A log that jumps to another state starts another episode too.
    for status in [Truncated, Running] {
        let log = [(0, 0, 0.0, 1, status), (2, 0, 0.0, 3, Running), (3, 0, 1.0, 3, Terminated)];
        for method in [Method::Sarsa, Method::ExpectedSarsa, Method::QLearning, Method::Peng] {
            assert_eq!(
                learn_from_log(build_undiscounted_settings(method), 1, &[0.0; 4], &log),
                [0.0, 0.0, 0.5, 0.5]
            );
        }
    }
}

#[test]
fn watkins_cuts_on_the_next_action_and_peng_does_not() {
    let after = |method, action| {
        let log = [(0, 0, 0.0, 1, Running), (1, action, 4.0, 1, Terminated)];
        learn_from_log(build_undiscounted_settings(method), 2, &[0.0, 0.0, 1.0, 0.0], &log)
    };
    assert_eq!(after(Method::QLearning, 1), [0.5, 0.0, 1.0, 2.0]);
    assert_eq!(after(Method::QLearning, 0), [2.0, 0.0, 2.5, 0.0]);
    assert_eq!(after(Method::Peng, 1), [2.0, 0.0, 1.0, 2.0]);
}

#[test]
fn an_illegal_action_does_not_cut_a_trace() {
    let table = Table::new(Dense(2), 2, vec![0.0, 0.0, 1.0, 100.0]).unwrap();
    let mut learner = Learner::from_table(&table, build_undiscounted_settings(Method::QLearning), 0).unwrap();
    learner
        .observe(Transition { next_legal: Legal::Only(&[0]), ..build_transition(&(0, 0, 0.0, 1, Running)) })
        .unwrap();
    replay_log(&mut learner, &[(1, 0, 4.0, 1, Terminated)]);
    assert_eq!(learner.table().unwrap().values()[0], 2.0);
}

#[test]
fn first_visit_and_every_visit_differ_on_a_loop() {
    let log = [(0, 0, 1.0, 0, Running), (0, 0, 2.0, 0, Terminated)];
    let (discount, step_size, per_visit) = (1.0, Schedule::AVERAGE, true);
    for (visit, expected) in [(Visit::First, 3.0), (Visit::Every, 2.5)] {
        let method = Prediction::MonteCarlo(visit);
        let settings = PredictionSettings { method, discount, step_size, per_visit, ..Default::default() };
        assert_eq!(predict_from_log(settings, 1, &log), [expected]);
        let settings = Settings {
            method: Method::MonteCarlo(visit),
            discount,
            step_size,
            per_visit,
            ..Settings::textbook()
        };
        assert_eq!(learn_from_log(settings, 1, &[0.0], &log), [expected]);
    }
}

#[test]
fn two_step_returns_add_two_rewards_and_a_value() {
    let log = [(0, 0, 1.0, 1, Running), (1, 0, 2.0, 2, Running), (2, 0, 4.0, 2, Terminated)];
    let method = Prediction::NStep(2);
    let settings = PredictionSettings {
        method,
        discount: 0.5,
        step_size: 1.0.into(),
        initial_value: 16.0,
        ..Default::default()
    };
    assert_eq!(predict_from_log(settings, 3, &log), [1.0 + 1.0 + 4.0, 2.0 + 2.0, 4.0]);
}

#[test]
fn a_step_size_runs_on_steps_or_on_visits() {
    let log = [(0, 0, 6.0, 0, Terminated), (1, 0, 6.0, 0, Terminated)];
    let settings = |per_visit| Settings { step_size: Schedule::AVERAGE, per_visit, ..Settings::textbook() };
    assert_eq!(learn_from_log(settings(false), 1, &[0.0; 2], &log), [6.0, 3.0]);
    assert_eq!(learn_from_log(settings(true), 1, &[0.0; 2], &log), [6.0, 6.0]);
}

#[test]
fn a_state_with_no_actions_ends_the_episode() {
    let mut builder = Builder::new();
    builder.add_named("s", "go", Outcome::new("t", 1.0, 2.0));
    let mut simulator = Simulator::new(builder.build().unwrap(), 0);
    for settings in list_method_settings(Settings { step_size: 1.0.into(), ..Settings::textbook() }) {
        let mut learner = Learner::new(&simulator, settings, 0).unwrap();
        train(&mut learner, &mut simulator, Budget::Episodes(20)).unwrap();
        assert_eq!(learner.table().unwrap().values()[0], 2.0);
        let without_actions =
            Transition { next_legal: Legal::Only(&[]), ..build_transition(&(0, 0, 2.0, 1, Running)) };
        assert_eq!(compute_target(settings, &[7.0], without_actions), 2.0);
        assert!(learner.act_among(&1, Legal::Only(&[])).is_err());
    }
}
