//! The contract of every learner.

use agents::online::{self, Learner, Target};
use agents::{HeadKind, NeuralQ, Settings};
use envs::control::{CartPole, Pendulum};
use mdp_core::{Agent, Budget, Dimension, Environment, Legal, Policy, Space, Status, Trainer, evaluate};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{assert_near, create_line, create_transition, serialise};

/// Calls `$check` with each kind of learner for `$environment`, and then the other arguments.
macro_rules! for_each_learner {
    ($check:ident, $environment:expr $(, $argument:expr)*) => {{
        let on_policy = online::Settings { target: Target::OnPolicy, ..Default::default() };
        let wrapping = Settings { memory: 300, ..Default::default() };
        $check(NeuralQ::new($environment, wrapping, 7).unwrap() $(, $argument)*);
        $check(Learner::tiles($environment, on_policy, 7).unwrap() $(, $argument)*);
        $check(Learner::network($environment, online::Settings::network(), 7).unwrap() $(, $argument)*);
    }};
}

#[test]
fn bad_input_is_named_and_changes_nothing() {
    fn check(mut agent: impl Agent<[f64], [f64]> + Serialize) {
        let (state, torque) = (&[1.0, 0.0, 0.0][..], &[0.5][..]);
        for _ in 0..2 {
            agent.observe(create_transition(state, torque, -1.0, state, Status::Running)).unwrap();
        }
        let before = serialise(&agent);
        let cases = [
            (
                create_transition(state, &[1.0][..], f64::NAN, state, Status::Running),
                "the reward at step 3 is not finite",
            ),
            (
                create_transition(&[0.0, f64::NAN, 0.0], torque, 0.0, state, Status::Running),
                "the observation at step 3",
            ),
            (
                create_transition(state, torque, 0.0, &[f64::NAN; 3], Status::Terminated),
                "the next observation at step 3",
            ),
            (create_transition(state, &[f64::NAN][..], 0.0, state, Status::Running), "the action at step 3"),
            (
                create_transition(&state[..2], torque, 0.0, state, Status::Running),
                "has length 2, but its space has 3",
            ),
            (create_transition(state, state, 0.0, state, Status::Running), "the action has length 3"),
        ];
        for (transition, expected) in cases {
            let message = agent.observe(transition).unwrap_err().to_string();
            assert!(message.contains(expected), "{message}");
        }
        assert!(agent.act(&[0.0, f64::NAN, 0.0]).is_err() && agent.act(&[]).is_err());
        assert!(serialise(&agent) == before);
    }
    for_each_learner!(check, &Pendulum::new(0));
}

#[test]
fn bad_settings_and_spaces_are_named() {
    let (good, unit) = (Settings::default(), Space::from([Dimension::new(-1.0, 1.0)]));
    let get_rejected_field = |settings, actions| {
        NeuralQ::<Vec<f64>>::for_spaces(&unit, &actions, settings, 0).unwrap_err().field().to_owned()
    };
    assert_eq!(get_rejected_field(Settings { discount: f64::NAN, ..good.clone() }, unit.clone()), "discount");
    assert_eq!(get_rejected_field(Settings { memory: usize::MAX, ..good.clone() }, unit.clone()), "memory");
    assert_eq!(get_rejected_field(Settings { hidden: vec![0], ..good.clone() }, unit.clone()), "hidden");
    assert_eq!(get_rejected_field(good.clone(), Space::from([Dimension::new(1.0, -1.0)])), "action_space[0]");
    assert_eq!(get_rejected_field(good.clone(), Space::from([Dimension::unbounded()])), "action_space[0]");
    assert_eq!(get_rejected_field(good, Space::Opaque), "action_space");
    let head = Some(HeadKind::ActorCritic);
    assert_eq!(get_rejected_field(Settings { head, wires: 3, ..Settings::default() }, unit.clone()), "head");
    let settings = online::Settings { trace_decay: 1.5, ..Default::default() };
    assert_eq!(Learner::tiles(&Pendulum::new(0), settings, 0).unwrap_err().field(), "trace_decay");
}

#[test]
fn saving_and_evaluating_do_not_change_training() {
    fn check<G, E>(mut uninterrupted: G, mut environment: E)
    where
        G: Agent<[f64], E::Action> + Policy<[f64], E::Action> + Clone + Send + Serialize + DeserializeOwned,
        E: Environment<Observation = [f64], Error: std::fmt::Debug> + Clone,
    {
        let (mut agent, mut copy, mut trainer) = (uninterrupted.clone(), environment.clone(), Trainer::new());
        Trainer::new().train(&mut uninterrupted, &mut environment, Budget::Steps(1000), drop).unwrap();
        for steps in [370, 1, 450, 179] {
            trainer.train(&mut agent, &mut copy, Budget::Steps(steps), drop).unwrap();
            agent = postcard::from_bytes(&serialise(&agent)).unwrap();
            evaluate(&mut agent, &mut environment, 1, 50).unwrap();
        }
        assert!(serialise(&agent) == serialise(&uninterrupted));
    }
    for_each_learner!(check, &Pendulum::new(0), Pendulum::new(0));
    for_each_learner!(check, &CartPole::new(0), CartPole::new(0));
    let settings = Settings { head: Some(HeadKind::ActorCritic), hidden: vec![20], ..Settings::default() };
    check(NeuralQ::new(&Pendulum::new(0), settings, 7).unwrap(), Pendulum::new(0));
}

#[test]
fn only_legal_actions_are_chosen() {
    fn check(mut agent: impl Agent<[f64], usize> + Policy<[f64], usize>) {
        for (action, reward) in [(0, 0.0), (1, 100.0), (2, 0.0)].into_iter().cycle().take(3000) {
            agent.observe(create_transition(&[0.0], &action, reward, &[4.0], Status::Terminated)).unwrap();
            assert_ne!(agent.act_among(&[0.0], Legal::Only(&[0, 2])), Ok(&1));
        }
        assert_eq!(agent.greedy(&[0.0]), Ok(&1));
        assert_ne!(agent.greedy_among(&[0.0], Legal::Only(&[0, 2])), Ok(&1));
        assert!(agent.act_among(&[0.0], Legal::Only(&[])).is_err());
        assert!(agent.act_among(&[0.0], Legal::Only(&[3])).is_err());
    }
    for_each_learner!(check, &create_line::<usize>(Space::Discrete(3)));
}

#[test]
fn noise_is_centred_scaled_independent_and_within_bounds() {
    let bounds = [Dimension::new(2.0, 10.0), Dimension::new(-3.0, -1.0)];
    for head in [HeadKind::WireFitting, HeadKind::ActorCritic] {
        let settings = Settings { head: Some(head), ..Settings::default() };
        let mut agent = NeuralQ::new(&create_line::<[f64]>(Space::from(bounds)), settings, 0).unwrap();
        let actions: Vec<Vec<f64>> = (0..40_000).map(|_| agent.act(&[0.0]).unwrap().to_vec()).collect();
        assert!(
            actions
                .iter()
                .all(|action| (2.0..=10.0).contains(&action[0]) && (-3.0..=-1.0).contains(&action[1]))
        );
        let mean =
            |measure: fn(&[f64]) -> f64| actions.iter().map(|action| measure(action)).sum::<f64>() / 40_000.0;
        // The noise is correlated in time, so there are only some thousands of independent draws.
        assert_near(mean(|action| action[0]), 6.0, 0.15);
        assert_near(
            mean(|action| (action[0] - 6.0).abs()) / mean(|action| (action[1] + 2.0).abs()),
            4.0,
            0.2,
        );
        assert_near(mean(|action| (action[0] - 6.0) * (action[1] + 2.0)), 0.0, 0.1);
    }
}
