//! Every kind of file that format version 1 stored opens, acts as it did, and continues to learn.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;

use agents::{Controller, NeuralQ};
use approx_fn::TileCoding;
use envs::control::Pendulum;
use formats::saved;
use mdp_core::select::Hashed;
use mdp_core::{Budget, Environment, Policy, train};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tabular::learn::Learner;

fn locate_fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/version-1").join(name)
}

/// Runs the command in `directory`, and parses its JSON output.
fn run_command(directory: &Path, arguments: &str) -> Value {
    let mut command = Command::new(env!("CARGO_BIN_EXE_qlambda"));
    let output = command.current_dir(directory).args(arguments.split(' ')).arg("--json").output().unwrap();
    assert!(output.status.success(), "{arguments}: {}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

fn parse_numbers(list: &Value) -> Vec<f64> {
    Vec::deserialize(list).unwrap()
}

/// The tolerance allows for `f32` sums in another order, on other vector instructions.
fn assert_close(name: &str, actual: &[f64], expected: &[f64]) {
    let is_close =
        |(actual, expected): (&f64, &f64)| (actual - expected).abs() <= 1e-3 * expected.abs().max(0.1);
    assert!(
        actual.len() == expected.len() && actual.iter().zip(expected).all(is_close),
        "{name}: {actual:?}, expected {expected:?}"
    );
}

/// Checks each recorded session whose name is `family`, a hyphen and an agent.
fn check_sessions(family: &str) {
    let sessions: serde_json::Map<String, Value> =
        serde_json::from_slice(&fs::read(locate_fixture("sessions.json")).unwrap()).unwrap();
    let is_in_family =
        |name: &str| name.strip_prefix(family).is_some_and(|agent| !agent.starts_with("-tables"));
    let selected: Vec<_> = sessions.iter().filter(|(name, _)| is_in_family(name)).collect();
    assert!(!selected.is_empty());

    for (name, recorded) in selected {
        let directory = tempfile::tempdir().unwrap();
        let (directory, file) = (directory.path(), format!("{name}.qlambda"));
        let mut bytes = Vec::new();
        match File::open(locate_fixture(&format!("{file}.xz"))) {
            Ok(compressed) => lzma_rust2::XzReader::new(compressed, false).read_to_end(&mut bytes),
            Err(_) => File::open(locate_fixture(&file)).unwrap().read_to_end(&mut bytes),
        }
        .unwrap();
        fs::write(directory.join(&file), bytes).unwrap();

        let evaluation = run_command(directory, &format!("evaluate {file} --episodes 3 --seed 1"));
        let expected_returns = parse_numbers(&recorded["evaluation_returns"]);
        assert_close(name, &parse_numbers(&evaluation["episode_returns"]), &expected_returns);

        run_command(directory, &format!("train --resume {file} --steps 100 --save current.qlambda"));
        let report = run_command(directory, "train --resume current.qlambda --steps 100");
        assert_eq!((&report["problem"], &report["agent"]), (&recorded["problem"], &recorded["agent"]));
        assert_eq!(report["steps"], recorded["steps"].as_u64().unwrap() + 200, "{name}");
        for history in ["episode_steps", "episode_returns"] {
            let kept = parse_numbers(&report[history]).starts_with(&parse_numbers(&recorded[history]));
            assert!(kept, "{name}: `{history}` is not kept");
        }
    }
}

#[test]
fn continuous_control_sessions() {
    check_sessions("continuous");
}

#[test]
fn discrete_control_sessions() {
    check_sessions("discrete");
}

#[test]
fn discretised_sessions() {
    check_sessions("continuous-tables");
    check_sessions("discrete-tables");
}

#[test]
fn finite_sessions() {
    check_sessions("finite");
}

#[test]
fn robot_sessions() {
    check_sessions("robot");
}

#[test]
fn tour_sessions() {
    check_sessions("tour");
}

#[test]
fn soccer_sessions() {
    check_sessions("soccer");
}

/// The actions of an exported policy for eight fixed observations of `size` numbers.
fn compute_actions<P: Policy<[f64], A> + DeserializeOwned, A: ?Sized>(
    name: &str,
    kind: &str,
    size: usize,
    convert_action: impl Fn(&A) -> f64,
) -> Vec<f64> {
    let mut policy: P = saved::load(locate_fixture(name), kind).unwrap();
    let compute_action = |index: usize| {
        let observation: Vec<f64> =
            (0..size).map(|axis| 0.3 * ((index * 7 + axis * 3) as f64).sin()).collect();
        convert_action(policy.greedy(&observation).unwrap())
    };
    (0..8).map(compute_action).collect()
}

#[test]
fn exported_continuous_policies() {
    let get_torque = |action: &[f64]| action[0];
    let (name, kind) = ("continuous-neural-q.policy", "continuous controller");
    assert_close(
        name,
        &compute_actions::<Controller, _>(name, kind, 3, get_torque),
        &[-1.2037, -1.21797, -1.2295, -1.23821, -1.23866, -1.22493, -1.20411, -1.1912],
    );
    let (name, kind) = ("continuous-online-tiles.policy", "continuous tile controller");
    assert_close(
        name,
        &compute_actions::<Controller<Vec<f64>, TileCoding>, _>(name, kind, 3, get_torque),
        &[2.0, -0.00718, -0.00718, -0.00718, -0.00718, -0.00116, -0.00116, -0.00116],
    );
}

#[test]
fn exported_discrete_policies() {
    let get_index = |action: &usize| *action as f64;
    let (name, kind) = ("discrete-neural-q.policy", "discrete controller");
    assert_eq!(
        compute_actions::<Controller<usize>, _>(name, kind, 4, get_index),
        [0, 1, 1, 1, 1, 0, 0, 0].map(f64::from)
    );
    let (name, kind) = ("discrete-online-tiles.policy", "discrete tile controller");
    assert_eq!(
        compute_actions::<Controller<usize, TileCoding>, _>(name, kind, 4, get_index),
        [0, 1, 1, 1, 1, 0, 1, 1].map(f64::from)
    );
}

#[test]
fn library_types_inside_a_program_s_own_struct() {
    #[derive(Deserialize)]
    struct Checkpoint {
        label: String,
        agent: Option<NeuralQ>,
        environment: Pendulum,
    }
    let Checkpoint { label, agent, mut environment } =
        saved::load(locate_fixture("rust-checkpoint.qlambda"), "checkpoint").unwrap();
    let mut agent = agent.unwrap();
    assert_eq!((label.as_str(), agent.steps()), ("first", 300));
    assert_close("action", agent.greedy(&[0.6, 0.8, 0.5]).unwrap(), &[-1.564426]);
    assert_close(
        "observation",
        environment.step(&[1.0]).unwrap().observation,
        &[-0.831007, 0.556262, -7.697313],
    );

    train(&mut agent, &mut environment, Budget::Steps(100)).unwrap();
    assert_eq!(agent.steps(), 400);
}

#[test]
fn a_learner_with_a_program_s_own_states() {
    #[derive(Clone, PartialEq, Eq, Hash, Deserialize)]
    enum Position {
        Start,
        Cell { index: i32 },
    }
    let learner: Learner<Hashed<Position>> =
        saved::load(locate_fixture("rust-hashed.qlambda"), "learner").unwrap();
    // One terminal step with a reward of 3, at a step size of 0.1.
    assert_close("values", learner.table().unwrap().row(&Position::Cell { index: 2 }).unwrap(), &[0.0, 0.3]);
}
