//! Methods that theory says are the same.

use mdp_core::Status;
use proptest::prelude::*;
use tabular::learn::*;

use crate::support::*;

const STATES: usize = 12;
/// A few hundred updates of values near 1, with lazy traces that lose five digits.
const ROUNDING: f64 = 1e-9;

/// The loops of Sutton and Barto and of Peng and Williams, which touch every trace at every step.
fn run_dense_traces(settings: Settings, log: &[LogRow]) -> Vec<f64> {
    let Settings { method, discount, trace_decay, trace, .. } = settings;
    let (mut q, mut e, alpha) = ([[0.0_f64; 2]; STATES], [[0.0; 2]; STATES], settings.step_size.at(0));
    let best = |row: [f64; 2]| row[0].max(row[1]);
    let expected = |row: [f64; 2]| 0.9 * best(row) + 0.05 * (row[0] + row[1]);
    for (time, &(state, action, reward, next, status)) in log.iter().enumerate() {
        let next_value = match (method, status) {
            (_, Status::Terminated) => 0.0,
            (Method::Sarsa, Status::Running) => q[next][log[time + 1].1],
            (Method::Sarsa | Method::ExpectedSarsa, _) => expected(q[next]),
            _ => best(q[next]),
        };
        let error = reward + discount * next_value - q[state][action];
        let gap = best(q[state]) - q[state][action];
        if method == Method::QLearning && gap > 0.0 {
            e = [[0.0; 2]; STATES];
        }
        let earlier_error = if method == Method::Peng { error - gap } else { error };
        let own = if trace == Trace::Replacing { 1.0 - e[state][action] } else { 1.0 };
        for (value, trace) in q.as_flattened_mut().iter_mut().zip(e.as_flattened()) {
            *value += alpha * earlier_error * trace;
        }
        q[state][action] += alpha * error * own;
        e[state][action] += own;
        let decay = if status.is_over() { 0.0 } else { discount * trace_decay };
        e.as_flattened_mut().iter_mut().for_each(|trace| *trace *= decay);
    }
    q.as_flattened().into()
}

fn predict(method: Prediction, offline: bool, discount: f64, seed: u64) -> Vec<f64> {
    let settings =
        PredictionSettings { method, offline, discount, step_size: 0.02.into(), ..Default::default() };
    predict_from_log(settings, STATES, &sample_log(seed, STATES, 1))
}

fn build_backward_view(trace_decay: f64) -> Prediction {
    Prediction::TdLambda { trace_decay, trace: Trace::Accumulating }
}

fn generate_fraction() -> impl Strategy<Value = f64> {
    prop_oneof![1 => Just(0.0), 1 => Just(1e-9), 2 => Just(1.0), 8 => 0.0..1.0]
}

proptest! {
    #![proptest_config(configure_cases(128))]

    /// At `λ = 0` the dense loop is the one-step method.
    #[test]
    fn lazy_traces_give_the_values_of_dense_ones(seed: u64, discount in generate_fraction(), trace_decay in generate_fraction()) {
        let log = sample_log(seed, STATES, 2);
        for method in [Method::Sarsa, Method::ExpectedSarsa, Method::QLearning, Method::Peng] {
            for trace in [Trace::Replacing, Trace::Accumulating] {
                let settings = Settings { method, discount, trace_decay, trace, step_size: 0.05.into(), ..Settings::textbook() };
                let distance = compute_max_distance(&learn_from_log(settings, 2, &[0.0; 2 * STATES], &log), &run_dense_traces(settings, &log));
                prop_assert!(distance < ROUNDING, "{settings:?}: {distance}");
            }
        }
    }

    #[test]
    fn online_td_lambda_is_sarsa_lambda_with_one_action(seed: u64, discount in generate_fraction(), trace_decay in generate_fraction()) {
        let (method, trace) = (Method::Sarsa, Trace::Accumulating);
        let settings = Settings { method, discount, trace_decay, trace, step_size: 0.02.into(), ..Settings::textbook() };
        let sarsa = learn_from_log(settings, 1, &[0.0; STATES], &sample_log(seed, STATES, 1));
        prop_assert!(compute_max_distance(&predict(build_backward_view(trace_decay), false, discount, seed), &sarsa) < ROUNDING);
    }

    #[test]
    fn offline_the_forward_and_backward_views_agree(seed: u64, discount in generate_fraction(), trace_decay in generate_fraction()) {
        let forward = predict(Prediction::LambdaReturn(trace_decay), true, discount, seed);
        prop_assert!(compute_max_distance(&forward, &predict(build_backward_view(trace_decay), true, discount, seed)) < ROUNDING);
    }

    #[test]
    fn lambda_zero_is_the_one_step_method(seed: u64, discount in generate_fraction(), offline: bool) {
        let one_step = predict(Prediction::TD_0, offline, discount, seed);
        prop_assert!(compute_max_distance(&one_step, &predict(build_backward_view(1e-12), offline, discount, seed)) < ROUNDING);
        let forward = predict(Prediction::LambdaReturn(0.0), true, discount, seed);
        prop_assert!(!offline || compute_max_distance(&one_step, &forward) < ROUNDING);
    }

    #[test]
    fn offline_lambda_one_is_monte_carlo(seed: u64, discount in generate_fraction()) {
        let replacing = Prediction::TdLambda { trace_decay: 1.0, trace: Trace::Replacing };
        let monte_carlo = |visit, discount| predict(Prediction::MonteCarlo(visit), true, discount, seed);
        for method in [build_backward_view(1.0), Prediction::NStep(usize::MAX)] {
            let distance = compute_max_distance(&predict(method, true, discount, seed), &monte_carlo(Visit::Every, discount));
            prop_assert!(distance < ROUNDING);
        }
        prop_assert!(compute_max_distance(&predict(replacing, true, 1.0, seed), &monte_carlo(Visit::First, 1.0)) < ROUNDING);
    }
}

#[test]
fn the_default_settings_are_those_scaled_to_the_spaces() {
    let mdp = sample_mdp(0);
    let learn = |settings| {
        let mut simulator = mdp_core::finite::Simulator::new(&mdp, 0);
        let mut learner = Learner::new(&simulator, settings, 0).unwrap();
        mdp_core::train(&mut learner, &mut simulator, mdp_core::Budget::Steps(500)).unwrap();
        learner.table().unwrap().values().to_vec()
    };
    for settings in list_method_settings(Settings { discount: 0.9, ..Settings::default() }) {
        assert_eq!(
            learn(settings),
            learn(Settings::for_spaces(settings.method, settings.trace_decay, 5, 3, 0.9))
        );
    }
    let exploration = Exploration::default();
    assert_eq!(
        learn(Settings { step_size: 0.1.into(), exploration, ..Settings::default() }),
        learn(Settings::textbook())
    );
}
