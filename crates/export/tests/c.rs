//! The exported C compiles without a warning, passes its self-test, and agrees with the Rust controller.
#![cfg(unix)]

use std::fmt::Debug;
use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use agents::process::{Baseline, Pid, ProcessAgent, ProcessSettings, StateFeedback};
use agents::{Action, Controller, HeadKind, NeuralQ, Settings, online};
use approx_fn::{TileCoding, TileDescription, TileHash};
use envs::control::{Acrobot, CartPole, Pendulum, SwingUp};
use export::{ExportableFunction, Program, SignalNames};
use itertools::Itertools;
use mdp_core::{Budget, Environment, Policy, rollout, train};

const STEP_COUNT: usize = 10_000;
/// The steps between two resets of the controller, here and in `DRIVER`.
const RESET_INTERVAL: usize = 200;
const FLAGS: &str = "-std=c99 -O1 -Wall -Wextra -Wpedantic -Wconversion -Wdouble-promotion -Werror";

/// Reads observations from standard input, and writes each status and action to standard output.
const DRIVER: &str = r#"
#include <stdio.h>
#include "pump.h"
int main(void) {
    pump_state state;
    float observation[PUMP_OBSERVATION_COUNT], action[PUMP_ACTION_COUNT] = {0.0f};
    for (int step = 0; fread(observation, sizeof observation, 1, stdin) == 1; step++) {
        if (step % 200 == 0) pump_reset(&state);
        printf("%d", pump_step(&state, observation, action));
        for (int i = 0; i < PUMP_ACTION_COUNT; i++) printf(" %.9g", (double)action[i]);
        printf("\n");
    }
    return 0;
}
"#;

/// Compiles `arguments` with `$CC`, runs the result on the file `input`, and returns its output.
fn compile_and_run(directory: &Path, arguments: &str) -> String {
    let mut compiler = Command::new(std::env::var("CC").unwrap_or("cc".into()));
    let compiled =
        compiler.current_dir(directory).args(format!("{FLAGS} {arguments} -lm").split(' ')).output().unwrap();
    assert!(compiled.status.success(), "{}", String::from_utf8_lossy(&compiled.stderr));
    let output = Command::new(directory.join("a.out"))
        .stdin(File::open(directory.join("input")).unwrap())
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(0), "{arguments}");
    String::from_utf8(output.stdout).unwrap()
}

/// The status and the action of the C for each observation.
fn run_c(program: &Program, observations: &[Vec<f64>]) -> Vec<Vec<f64>> {
    let directory = tempfile::tempdir().unwrap();
    let files = program.format_c("pump").unwrap();
    let input = observations.iter().flatten().flat_map(|&value| (value as f32).to_ne_bytes()).collect_vec();
    let contents = [files.source.as_bytes(), files.header.as_bytes(), DRIVER.as_bytes(), &input];
    for (name, bytes) in ["pump.c", "pump.h", "driver.c", "input"].into_iter().zip(contents) {
        fs::write(directory.path().join(name), bytes).unwrap();
    }
    compile_and_run(directory.path(), "-DPUMP_SELF_TEST pump.c");
    let output = compile_and_run(directory.path(), "pump.c driver.c");
    output.lines().map(|line| line.split(' ').map(|number| number.parse().unwrap()).collect()).collect()
}

fn assert_agreement<A: Action, F: ExportableFunction>(
    controller: Controller<A, F>,
    environment: impl Environment<Observation = [f64], Action = A::Borrowed, Error: Debug>,
    range: f64,
) {
    let program = Program::from_controller(&controller, SignalNames::default()).unwrap();
    compare_in_closed_loop::<A>(&program, controller, environment, range);
}

/// Compares `program` with `controller` on the observations of a closed loop. `range` is that of the action.
fn compare_in_closed_loop<A: Action>(
    program: &Program,
    mut controller: impl Policy<[f64], A::Borrowed>,
    mut environment: impl Environment<Observation = [f64], Action = A::Borrowed, Error: Debug>,
    range: f64,
) {
    let mut observations: Vec<Vec<f64>> = Vec::new();
    while observations.len() < STEP_COUNT {
        rollout(&mut controller, &mut environment, 200, |transition| {
            observations.push(transition.observation.iter().map(|&value| f64::from(value as f32)).collect());
        })
        .unwrap();
    }
    let rows = run_c(program, &observations);
    let mut numbers = Vec::new();
    let compute_action = |(step, observation): (usize, &Vec<f64>)| {
        if step % RESET_INTERVAL == 0 {
            controller.reset();
        }
        A::write_numbers(controller.greedy(observation).unwrap(), &mut numbers);
        numbers[0]
    };
    let expected = observations.iter().enumerate().map(compute_action).collect_vec();
    assert!(!expected.iter().all_equal(), "a constant controller would test nothing");
    let differs =
        |(row, expected): &(&Vec<f64>, &f64)| row[0] != 0.0 || (row[1] - *expected).abs() > 1e-4 * range;
    // Rounding may decide a tie between two wires, actions or tiles either way.
    let difference_count = rows.iter().zip_eq(&expected).filter(differs).count();
    assert!(difference_count <= STEP_COUNT / 2000, "{difference_count} actions differ");
}

fn train_on_pendulum(head: HeadKind) -> Controller {
    let mut pendulum = Pendulum::new(0);
    let mut agent = NeuralQ::new(&pendulum, Settings { head: Some(head), ..Settings::default() }, 0).unwrap();
    train(&mut agent, &mut pendulum, Budget::Steps(1500)).unwrap();
    agent.policy()
}

#[test]
fn continuous_heads() {
    for head in [HeadKind::WireFitting, HeadKind::ActorCritic] {
        assert_agreement(train_on_pendulum(head), Pendulum::new(1), 4.0);
    }
}

#[test]
fn discrete_actions() {
    let mut environment = CartPole::new(0);
    let mut agent = NeuralQ::new(&environment, Settings::default(), 0).unwrap();
    train(&mut agent, &mut environment, Budget::Steps(1500)).unwrap();
    assert_agreement(agent.policy(), environment, 1.0);
}

#[test]
fn online_learners_with_an_angle() {
    let mut environment = SwingUp::default();
    let mut network = online::Learner::network(&environment, online::Settings::network(), 0).unwrap();
    train(&mut network, &mut environment, Budget::Steps(2000)).unwrap();
    assert_agreement(network.policy(), environment.clone(), 4.0);

    let mut tiles = online::Learner::tiles(&environment, online::Settings::default(), 0).unwrap();
    train(&mut tiles, &mut environment, Budget::Steps(2000)).unwrap();
    assert_agreement(tiles.policy(), environment, 4.0);
}

#[test]
fn hashed_tiles() {
    let environment = Acrobot::new(0);
    let settings = online::Settings { tilings: 2, ..online::Settings::sarsa() };
    let mut description =
        online::Learner::tiles(&environment, settings, 0).unwrap().policy().get_description().clone();
    let tiles = description.function.describe().clone();
    let hash = Some(TileHash { multiplier: 0x9E37_79B9_7F4A_7C15, shift: 58 });
    let weights = (0..2 * 64 * tiles.output_count).map(|index| (index as f32).sin()).collect();
    description.function = TileCoding::try_from(TileDescription { hash, weights, ..tiles }).unwrap();
    assert_agreement(Controller::<usize, _>::try_from(description).unwrap(), environment, 1.0);
}

#[test]
fn nan_is_an_error_and_infinity_is_the_declared_bound() {
    let mut description = train_on_pendulum(HeadKind::WireFitting).get_description().clone();
    description.encoder.dimensions[0].high = f64::INFINITY;
    let program = Program::from_controller(
        &Controller::<Vec<f64>>::try_from(description).unwrap(),
        SignalNames::default(),
    );
    let observations =
        [[1.0, 0.0, -8.0], [1.0, 0.0, f64::NEG_INFINITY], [f64::NAN, 0.0, 0.0], [f64::INFINITY, 0.0, 0.0]];
    let rows = run_c(&program.unwrap(), &observations.map(Vec::from));
    assert_eq!(rows[0], rows[1]);
    assert_eq!([&rows[2], &rows[3]], [&[1.0, rows[0][1]]; 2], "the action is left as it was");
}

#[test]
fn names_stay_comments_and_identifiers() {
    let observations = ["*/ #error ??/", "count", "Füllstand.h[1]\\\n"].map(String::from).into();
    let names = SignalNames { observations, actions: vec!["/* u".into()], sample_time: Some(0.05) };
    let controller = NeuralQ::new(&Pendulum::new(0), Settings::default(), 0).unwrap().policy();
    let program = Program::from_controller(&controller, names).unwrap();
    assert_eq!(run_c(&program, &[vec![1.0, 0.0, 0.0]]).len(), 1);
    assert!(program.format_c("2 pumps").unwrap().header.contains("int controller_2_pumps_step("));
    assert!(program.format_c("a\"b").is_err());
}

fn compare_process<A: Action>(
    settings: ProcessSettings,
    mut environment: impl Environment<Observation = [f64], Action = A::Borrowed, Error: Debug>,
    range: f64,
) {
    let (observations, actions) = (environment.observation_space(), environment.action_space());
    let mut agent =
        ProcessAgent::<A>::new(&observations, &actions, settings, Settings::default(), 0).unwrap();
    train(&mut agent, &mut environment, Budget::Steps(2000)).unwrap();
    let program = Program::from_process(&agent.build_controller(), SignalNames::default()).unwrap();
    compare_in_closed_loop::<A>(&program, agent.build_controller(), environment, range);
}

#[test]
fn memory_and_baselines() {
    let memory = ProcessSettings {
        history_length: 2,
        integrated_observations: vec![1],
        action_repeat: 3,
        ..ProcessSettings::default()
    };
    let [kp, ki, kd] = [-1.0, -0.05, -2.0].map(Into::into);
    let pid = Some(Baseline::Pid(Pid { error_indices: vec![1], kp, ki, kd, ..Pid::default() }));
    compare_process::<Vec<f64>>(ProcessSettings { baseline: pid, ..memory }, Pendulum::new(0), 4.0);

    let baseline =
        Some(Baseline::StateFeedback(StateFeedback { gain: vec![vec![0.0, 1.0, 0.1]], bias: 0.2.into() }));
    compare_process::<Vec<f64>>(
        ProcessSettings { baseline, ..ProcessSettings::default() },
        Pendulum::new(0),
        4.0,
    );
    compare_process::<usize>(
        ProcessSettings { action_repeat: 2, ..ProcessSettings::default() },
        CartPole::new(0),
        1.0,
    );
}
