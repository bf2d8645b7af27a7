//! The control problems against Gymnasium's recordings and hand-worked steps.

use std::assert_matches;
use std::f64::consts::PI;

use envs::control::*;
use mdp_core::{AgentError, Environment, Rule, Status, rollout};

use crate::assert_close;

/// Replays every recorded step. `$tolerance` is for the next state.
macro_rules! define_recording_test {
    ($test:ident, $problem:ident, $file:literal, $tolerance:literal, $action:expr) => {
        #[test]
        fn $test() {
            let mut problem = $problem::new(0);
            let variables = problem.get_state().len();
            let lines: Vec<_> = include_str!(concat!("../gymnasium/", $file)).lines().skip(1).collect();
            assert_eq!(lines.len(), 300);
            for line in lines {
                let row: Vec<f64> = line.split(',').map(|field| field.parse().unwrap()).collect();
                let (state, rest) = row.split_at(variables);
                let (next, [observation @ .., reward, terminated]) = rest[1..].split_at(variables) else {
                    panic!("a short row: {line}")
                };
                problem.start_next_at(state.try_into().unwrap()).unwrap();
                problem.reset().unwrap();
                let step = problem.step(&$action(rest[0])).unwrap();
                assert_close(step.observation, observation, 1e-6);
                assert_close(&[step.reward], &[*reward], 1e-9);
                assert_eq!(step.status, Status::new(*terminated == 1.0, false), "{line}");
                assert_close(&problem.get_state(), next, $tolerance);
            }
        }
    };
}

define_recording_test!(pendulum, Pendulum, "Pendulum-v1.csv", 1e-9, |a| [a]);
define_recording_test!(
    continuous_mountain_car,
    MountainCarContinuous,
    "MountainCarContinuous-v0.csv",
    1e-6,
    |a| [a]
);
define_recording_test!(mountain_car, MountainCar, "MountainCar-v0.csv", 1e-9, |a| a as usize);
define_recording_test!(cart_pole, CartPole, "CartPole-v1.csv", 1e-9, |a| a as usize);
define_recording_test!(acrobot, Acrobot, "Acrobot-v1.csv", 1e-9, |a| a as usize);

#[test]
fn a_negative_angle_wraps_in_the_cost() {
    let mut pendulum = Pendulum::new(0);
    pendulum.start_next_at([-4.0, 0.0]).unwrap();
    pendulum.reset().unwrap();
    assert_close(&[pendulum.step(&[0.0]).unwrap().reward], &[-5.212935], 1e-6);
}

#[test]
fn swing_up_moves_by_the_old_speed_under_a_clipped_torque() {
    let mut pendulum = SwingUp::default();
    assert_close(pendulum.step(&[100.0]).unwrap().observation, &[PI, 0.49], 1e-12);
    assert_close(pendulum.step(&[0.0]).unwrap().observation, &[0.049 - PI, 0.49 * 0.999], 1e-12);
}

#[test]
fn swing_up_is_passed_by_holding_and_not_by_hanging() {
    let strong = SwingUp::new(SwingUpSettings { max_torque: 40.0, ..Default::default() }).unwrap();
    let mut servo = Rule::new(|state: &[f64]| [-9.8 * state[0].sin() - 4.0 * state[0] - 4.0 * state[1]]);
    assert!(strong.quick_test(&mut servo).unwrap().passed);
    let hanging = strong.quick_test(&mut Rule::new(|_: &[f64]| [0.0])).unwrap();
    assert_eq!((hanging.passed, hanging.mean_return, hanging.steps), (false, -200.0, 200));
}

/// Tests a bang-bang policy that reverses from step `reverse_start` until step `reverse_end`.
fn test_bang_bang(reverse_start: u64, reverse_end: u64) -> TestResult {
    let mut steps = 0..;
    let mut policy = Rule::new(|_: &[f64]| {
        [if (reverse_start..reverse_end).contains(&steps.next().unwrap()) { -1.0 } else { 1.0 }]
    });
    HillCar::default().quick_test(&mut policy).unwrap()
}

#[test]
fn hill_car_takes_89_steps_at_best_and_passes_within_100() {
    let runs: Vec<_> =
        (0..40).flat_map(|start| (start..90).map(move |end| test_bang_bang(start, end))).collect();
    let arrivals = || runs.iter().filter(|run| run.mean_return == 1.0);
    assert_eq!(arrivals().map(|run| run.steps).min(), Some(89));
    assert!(arrivals().any(|run| !run.passed) && runs.iter().any(|run| run.mean_return == -1.0));
    assert!(runs.iter().all(|run| run.passed == (run.mean_return == 1.0 && run.steps <= 100)));
}

#[test]
fn the_time_limit_truncates() {
    let mut car = MountainCarContinuous::new(0);
    let episode = rollout(&mut Rule::new(|_: &[f64]| [0.0]), &mut car, 5000, |_| ()).unwrap();
    assert_eq!((episode.steps, episode.status), (999, Status::Truncated));
}

#[test]
fn bad_input_is_rejected_and_changes_nothing() {
    let (mut pendulum, mut cart) = (Pendulum::new(3), CartPole::new(3));
    assert_matches!(pendulum.step(&[f64::NAN]), Err(AgentError::NotFinite { .. }));
    assert_matches!(pendulum.step(&[]), Err(AgentError::WrongLength { .. }));
    assert_matches!(cart.step(&2), Err(AgentError::UnknownIndex { .. }));
    assert!(pendulum.start_next_at([f64::INFINITY, 0.0]).is_err());
    assert_eq!((pendulum, cart), (Pendulum::new(3), CartPole::new(3)));
    assert_eq!(
        SwingUp::new(SwingUpSettings { mass: 0.0, ..Default::default() }).unwrap_err().field(),
        "mass"
    );
    assert!(HillCar::new(HillCarSettings { power: f64::NAN, ..Default::default() }).is_err());
}

#[test]
fn the_quick_pendulum_test_uses_the_published_starts() {
    let mut states = Vec::new();
    let mut recording_policy = Rule::new(|observation: &[f64]| {
        states.push([observation[1].atan2(observation[0]), observation[2]]);
        [0.0]
    });
    assert_eq!(Pendulum::new(5).quick_test(&mut recording_policy).unwrap().steps, 4000);
    assert_close(&states[0], &[-0.95 * PI, -0.95], 1e-12);
    assert_close(&states[3 * 200], &[-0.65 * PI, -0.85], 1e-12);
}

#[test]
fn a_saved_problem_continues_with_the_same_starts() {
    let mut acrobot = Acrobot::new(7);
    let first = acrobot.reset().unwrap().to_vec();
    let mut loaded: Acrobot = serde_json::from_value(serde_json::to_value(&acrobot).unwrap()).unwrap();
    assert_eq!(loaded.reset(), acrobot.reset());
    assert_ne!(loaded.reset().unwrap(), first);
    loaded.reseed(7);
    assert_eq!(loaded.reset().unwrap(), first);
}

#[test]
fn invalid_stored_constants_are_rejected() {
    let mut stored = serde_json::to_value(SwingUp::default()).unwrap();
    stored["plant"]["mass"] = 0.0.into();
    assert!(serde_json::from_value::<SwingUp>(stored).unwrap_err().to_string().contains("`mass` is 0"));
}
