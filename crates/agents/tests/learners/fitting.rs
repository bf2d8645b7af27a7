//! Learning from a log.

use agents::process::{ProcessAgent, ProcessSettings};
use agents::{FitError, Log, NeuralQ, Settings};
use mdp_core::{Cancellation, Dimension, Legal, Policy, Space, Status, Stream, Transition};
use rand::RngExt;

/// An integrator under a sluggish PI controller, with uniform dither, in 100 episodes that no status marks.
fn record_log(integral_gain: f64, dither: f64) -> Log {
    let mut generator = Stream::Environment.generator(0);
    let mut log = Log::new(1, 1);
    for _ in 0..100 {
        let (mut state, mut integral): (f64, f64) = (generator.random_range(-1.0..1.0), 0.0);
        for _ in 0..20 {
            let action = -0.1 * state - integral_gain * integral + dither * generator.random_range(-1.0..1.0);
            let next_state = state + 0.5 * action;
            log.push(Transition {
                observation: &[state],
                action: &[action],
                reward: -state.abs(),
                next_observation: &[next_state],
                next_legal: Legal::All,
                status: Status::Running,
            })
            .unwrap();
            (integral, state) = (integral + state, next_state);
        }
    }
    log
}

fn build_space() -> Space {
    Space::from([Dimension::new(-2.0, 2.0)])
}

fn build_settings() -> Settings {
    Settings { updates_per_step: 0.25, ..Settings::default() }
}

fn create_agent() -> NeuralQ {
    NeuralQ::for_spaces(&build_space(), &build_space(), build_settings(), 0).unwrap()
}

#[test]
fn the_policy_departs_from_the_log_only_with_evidence() {
    let mut agent = create_agent();
    let summary = agent.fit(&record_log(0.0, 0.0), &Cancellation::default()).unwrap();
    assert!(summary.action_variations[0] < 1e-4, "{summary:?}");
    assert!((agent.greedy(&[0.5]).unwrap()[0] + 0.05).abs() < 0.02);

    let mut agent = create_agent();
    let summary = agent.fit(&record_log(0.0, 0.5), &Cancellation::default()).unwrap();
    // The median magnitude of the dither is 0.25.
    assert!((summary.action_variations[0] - 1.4826 * 0.25).abs() < 0.04, "{summary:?}");
    assert!(agent.greedy(&[0.5]).unwrap()[0] < -0.1);
}

#[test]
fn a_hidden_integral_is_not_mistaken_for_variation() {
    let log = record_log(0.05, 0.0);
    assert_eq!(log.count_episodes(), 100);
    let without_memory = create_agent().fit(&log, &Cancellation::default()).unwrap();
    assert!(without_memory.action_variations[0] < 1e-4, "{without_memory:?}");

    let process = ProcessSettings { integrated_observations: vec![0], ..ProcessSettings::default() };
    let mut agent = ProcessAgent::new(&build_space(), &build_space(), process, build_settings(), 0).unwrap();
    let with_memory = agent.fit(&log, &Cancellation::default()).unwrap();
    assert!(with_memory.imitation_errors[0] < 0.25 * without_memory.imitation_errors[0], "{with_memory:?}");
}

#[test]
fn a_cancelled_fit_leaves_an_agent_that_loads() {
    let (mut agent, cancellation) = (create_agent(), Cancellation::default());
    cancellation.cancel();
    assert!(matches!(agent.fit(&record_log(0.0, 0.5), &cancellation), Err(FitError::Cancelled(_))));
    let bytes = cbor4ii::serde::to_vec(Vec::new(), &agent).unwrap();
    let mut loaded: NeuralQ = cbor4ii::serde::from_slice(&bytes).unwrap();
    assert_eq!(loaded.greedy(&[0.5]).unwrap(), agent.greedy(&[0.5]).unwrap());
}
