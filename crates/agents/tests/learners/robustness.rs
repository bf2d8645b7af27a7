//! Outliers, actions beyond the bounds and infinite readings.

use agents::{HeadKind, NeuralQ, Settings};
use envs::control::{Pendulum, Task};
use mdp_core::{Agent, Budget, Dimension, Environment, Policy, Space, Status, Stream, train};
use rand::RngExt;

use crate::plant::Plant;
use crate::{assert_near, create_transition};

/// Trains for `step_count` steps before and after one transition with the given outliers.
fn train_with_outlier<E>(
    environment: &mut E,
    settings: Settings,
    step_count: u64,
    reading: f64,
    reward: f64,
) -> NeuralQ
where
    E: Environment<Observation = [f64], Action = [f64], Error: std::fmt::Debug>,
{
    let mut agent = NeuralQ::new(environment, settings, 0).unwrap();
    train(&mut agent, environment, Budget::Steps(step_count)).unwrap();
    let state = environment.reset().unwrap().to_vec();
    let step = environment.step(&[0.0]).unwrap();
    let mut outlier = step.observation.to_vec();
    *outlier.last_mut().unwrap() += reading;
    agent
        .observe(create_transition(&state, &[0.0][..], step.reward + reward, &outlier, Status::Running))
        .unwrap();
    let step = environment.step(&[0.0]).unwrap();
    agent
        .observe(create_transition(&outlier, &[0.0][..], step.reward, step.observation, Status::Truncated))
        .unwrap();
    train(&mut agent, environment, Budget::Steps(step_count)).unwrap();
    agent
}

#[test]
fn one_outlier_does_not_harm_wire_fitting() {
    for (reading, reward) in [(1e9, 0.0), (0.0, 1e9), (0.0, -1e9)] {
        let mut pendulum = Pendulum::new(0);
        let mut agent = train_with_outlier(&mut pendulum, Settings::default(), 5000, reading, reward);
        let mean_return = pendulum.quick_test(&mut agent).unwrap().mean_return;
        assert!(mean_return > -200.0, "{mean_return} after a reading of {reading} and a reward of {reward}");
    }
}

#[test]
fn one_outlier_does_not_harm_the_other_heads() {
    let actor_critic = Settings { head: Some(HeadKind::ActorCritic), ..Settings::default() };
    let cases = [
        (Settings::default(), 1e9, 0.0, 1.001),
        (Settings::default(), 0.0, -1e9, 1.001),
        (actor_critic, 1e9, 1e9, 1.2),
    ];
    for (settings, reading, reward, max_ratio) in cases {
        let mut plant = Plant::default();
        let mut agent = train_with_outlier(&mut plant, settings, 2500, reading, reward);
        let ratio = plant.compute_cost_ratio(&mut agent);
        assert!(ratio < max_ratio, "{ratio} after a reading of {reading} and a reward of {reward}");
    }
}

#[test]
fn an_executed_action_beyond_the_bounds_is_recorded_as_executed() {
    // The model is only exact if the forces of up to ±15 are not recorded as ±5.
    let mut plant = Plant { action_bound: 15.0, ..Plant::default() };
    let mut agent = NeuralQ::new(&Plant::default(), Settings::default(), 0).unwrap();
    let mut generator = Stream::Agent.generator(0);
    let mut state = plant.reset().unwrap().to_vec();
    for _ in 0..300 {
        let action = [generator.random_range(-15.0..15.0)];
        let step = plant.step(&action).unwrap();
        agent
            .observe(create_transition(&state, &action[..], step.reward, step.observation, Status::Running))
            .unwrap();
        state = step.observation.to_vec();
    }
    assert_near(Plant::default().compute_cost_ratio(&mut agent), 1.0, 1e-3);
}

#[test]
fn an_infinite_reading_saturates_at_a_declared_bound() {
    let observations = Space::from([Dimension::new(0.0, 8.0), Dimension::new(0.0, f64::INFINITY)]);
    let actions = Space::from([Dimension::new(-1.0, 1.0)]);
    let mut agent: NeuralQ = NeuralQ::for_spaces(&observations, &actions, Settings::default(), 0).unwrap();
    let mut policy = agent.policy();
    assert_eq!(agent.greedy(&[f64::INFINITY, f64::NEG_INFINITY]), policy.greedy(&[8.0, 0.0]));
    assert!(agent.greedy(&[1.0, f64::INFINITY]).is_err());
}
