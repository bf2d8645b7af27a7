//! The wrappers of process control.

use agents::Settings;
use agents::process::{Baseline, Pid, ProcessAgent, ProcessSettings};
use envs::control::Pendulum;
use mdp_core::{
    Agent, Budget, Dimension, Environment, Policy, Space, Status, Step, Trainer, Transition, train,
};

fn create_agent(settings: ProcessSettings) -> ProcessAgent {
    let pendulum = Pendulum::new(0);
    ProcessAgent::new(
        &pendulum.observation_space(),
        &pendulum.action_space(),
        settings,
        Settings::default(),
        0,
    )
    .unwrap()
}

fn build_full_settings() -> ProcessSettings {
    let pid = Pid { error_indices: vec![1], kp: (-1.0).into(), ki: (-0.1).into(), ..Pid::default() };
    ProcessSettings {
        history_length: 2,
        integrated_observations: vec![1],
        action_repeat: 3,
        action_rate_penalty: 1.0,
        baseline: Some(Baseline::Pid(pid)),
        residual_limit: 0.2,
    }
}

#[test]
fn without_wrappers_it_is_the_plain_learner() {
    let mut agent = create_agent(ProcessSettings::default());
    let mut plain = agents::NeuralQ::new(&Pendulum::new(0), Settings::default(), 0).unwrap();
    let episodes = train(&mut agent, &mut Pendulum::new(0), Budget::Steps(600)).unwrap();
    assert_eq!(episodes, train(&mut plain, &mut Pendulum::new(0), Budget::Steps(600)).unwrap());
}

#[test]
fn a_decision_is_held_and_is_one_step_of_the_learner() {
    let mut agent = create_agent(ProcessSettings { action_repeat: 3, ..ProcessSettings::default() });
    let mut actions = Vec::new();
    let record_action = |transition: Transition<'_, [f64], [f64]>| actions.push(transition.action[0]);
    Trainer::default().advance(&mut agent, &mut Pendulum::new(0), 200, record_action).unwrap();
    assert!(actions.chunks(3).all(|held| held.iter().all(|action| *action == held[0])));
    assert_ne!(actions[0], actions[3]);
    assert_eq!(agent.get_learner().steps(), 67, "the end of the episode cuts the last decision short");
}

#[test]
fn the_residual_starts_at_zero_and_stays_within_its_limit() {
    let space = Space::from([Dimension::new(-10.0, 10.0)]);
    let baseline =
        Some(Baseline::Pid(Pid { error_indices: vec![0], kp: 2.0.into(), ki: 0.5.into(), ..Pid::default() }));
    let process = ProcessSettings { baseline, ..ProcessSettings::default() };
    let settings = Settings { exploration: 10.0, ..Settings::default() };
    let mut agent: ProcessAgent = ProcessAgent::new(&space, &space, process, settings, 0).unwrap();
    let mut controller = agent.build_controller();
    for expected in [2.0, 2.5, 3.0] {
        assert!((controller.greedy(&[1.0]).unwrap()[0] - expected).abs() < 0.1);
        assert!(controller.greedy(&[f64::NAN]).is_err(), "and the integral is unchanged");

        let action = agent.act(&[1.0]).unwrap().to_vec();
        assert!((action[0] - expected).abs() <= 2.0);
        let step = Step { observation: &[1.0][..], reward: -1.0, status: Status::Running };
        agent.observe(Transition::new(&[1.0][..], &action[..], step)).unwrap();
    }
    controller.reset();
    assert!((controller.greedy(&[1.0]).unwrap()[0] - 2.0).abs() < 0.1);
}

#[test]
fn a_saved_agent_resumes_exactly_within_a_held_decision() {
    let run = |should_reload: bool| {
        let (mut agent, mut pendulum, mut trainer) =
            (create_agent(build_full_settings()), Pendulum::new(0), Trainer::default());
        for _ in 0..30 {
            trainer.advance(&mut agent, &mut pendulum, 71, |_| ()).unwrap();
            if should_reload {
                agent =
                    cbor4ii::serde::from_slice(&cbor4ii::serde::to_vec(Vec::new(), &agent).unwrap()).unwrap();
            }
        }
        cbor4ii::serde::to_vec(Vec::new(), &agent).unwrap()
    };
    assert!(run(true) == run(false));
}

#[test]
fn invalid_settings_are_rejected_by_name() {
    let pendulum = Pendulum::new(0);
    let defaults = ProcessSettings::default;
    for (settings, field) in [
        (ProcessSettings { action_repeat: 0, ..defaults() }, "action_repeat"),
        (ProcessSettings { integrated_observations: vec![3], ..defaults() }, "integrated_observations"),
        (ProcessSettings { residual_limit: 0.5, ..defaults() }, "residual_limit"),
        (
            ProcessSettings { baseline: Some(Baseline::Pid(Pid::default())), ..defaults() },
            "baseline.pid.error_indices",
        ),
    ] {
        let result: Result<ProcessAgent, _> = ProcessAgent::new(
            &pendulum.observation_space(),
            &pendulum.action_space(),
            settings,
            Settings::default(),
            0,
        );
        assert!(result.unwrap_err().to_string().contains(field), "{field}");
    }
}
