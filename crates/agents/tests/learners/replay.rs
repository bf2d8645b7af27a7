//! The replay learner on problems whose values are known.

use agents::{Advised, HeadKind, NeuralQ, Settings};
use envs::control::{CartPole, Pendulum, Task};
use mdp_core::Status::{Running, Terminated, Truncated};
use mdp_core::{Agent, Budget, Dimension, Legal, Policy, Rule, Space, Stream, Trainer, Transition, train};
use rand::RngExt;

use crate::{assert_near, create_line, create_transition, serialise};

/// The value of state 0 after the transitions are observed over and over.
fn learn_value(settings: Settings, actions: usize, transitions: &[Transition<'_, [f64], usize>]) -> f64 {
    let mut agent = NeuralQ::new(
        &create_line::<usize>(Space::Discrete(actions)),
        Settings { optimism: 0.0, ..settings },
        0,
    )
    .unwrap();
    transitions.iter().cycle().take(4000).for_each(|&transition| agent.observe(transition).unwrap());
    agent.policy().value(&[0.0]).unwrap()
}

#[test]
fn a_time_limit_bootstraps_and_a_termination_does_not() {
    for (status, expected) in [(Truncated, 10.0), (Terminated, 1.0)] {
        let transitions = [
            create_transition(&[0.0], &0, 1.0, &[1.0], status),
            create_transition(&[1.0], &0, 10.0, &[4.0], Terminated),
        ];
        assert_near(
            learn_value(Settings { discount: 0.9, ..Default::default() }, 1, &transitions),
            expected,
            0.1,
        );
    }
}

#[test]
fn replay_never_crosses_a_reset_or_the_end_of_the_ring_buffer() {
    // 0 → 1 → 2 has the rewards 1 and 2, and terminates. A link from there into 3 → 4 would add 50.
    let transitions = [
        create_transition(&[0.0], &0, 1.0, &[1.0], Running),
        create_transition(&[1.0], &0, 2.0, &[2.0], Terminated),
        create_transition(&[3.0], &0, 50.0, &[4.0], Terminated),
        // An episode whose end is not reported.
        create_transition(&[0.0], &0, 1.0, &[1.0], Running),
    ];
    for memory in [4, 9, 10_000] {
        let settings = Settings { memory, discount: 1.0, trace_decay: 1.0, ..Default::default() };
        assert_near(learn_value(settings, 1, &transitions), 3.0, 0.5);
    }
}

#[test]
fn illegal_actions_stay_out_of_the_target() {
    let transitions = [
        Transition {
            next_legal: Legal::Only(&[0, 2]),
            ..create_transition(&[0.0], &0, 4.0, &[1.0], Truncated)
        },
        create_transition(&[0.0], &1, 0.0, &[4.0], Terminated),
        create_transition(&[0.0], &2, 0.0, &[4.0], Terminated),
        create_transition(&[1.0], &0, -2.0, &[4.0], Terminated),
        create_transition(&[1.0], &1, 20.0, &[4.0], Terminated),
        create_transition(&[1.0], &2, -5.0, &[4.0], Terminated),
    ];
    assert_near(learn_value(Settings { discount: 0.5, ..Default::default() }, 3, &transitions), 3.0, 0.3);
}

#[test]
fn two_action_dimensions_find_their_optimum_within_odd_bounds() {
    let actions = Space::from([Dimension::new(2.0, 10.0), Dimension::new(-3.0, -1.0)]);
    for (head, step_count) in [(HeadKind::WireFitting, 8000), (HeadKind::ActorCritic, 2500)] {
        let settings = Settings { head: Some(head), ..Settings::default() };
        let mut agent = NeuralQ::new(&create_line::<[f64]>(actions.clone()), settings, 0).unwrap();
        let mut generator = Stream::Environment.generator(0);
        for _ in 0..step_count {
            let state = [generator.random_range(0.0..4.0)];
            let action = agent.act(&state).unwrap().to_vec();
            let reward = -((action[0] - 4.0 - state[0]) / 4.0).powi(2) - (action[1] + 2.5).powi(2);
            agent.observe(create_transition(&state, &action[..], reward, &state, Terminated)).unwrap();
        }
        for state in [1.0, 3.0] {
            let action = agent.greedy(&[state]).unwrap();
            assert_near(action[0], 4.0 + state, 0.6);
            assert_near(action[1], -2.5, 0.15);
        }
    }
}

#[test]
fn the_units_of_rewards_and_observations_do_not_matter() {
    // Powers of two scale without rounding, so the two agents must agree exactly.
    let observations = Space::Continuous(vec![Dimension::unbounded(); 3]);
    let mut logged = NeuralQ::<Vec<f64>>::for_spaces(
        &observations,
        &Space::from([Dimension::new(-2.0, 2.0)]),
        Settings::default(),
        0,
    )
    .unwrap();
    let (mut scaled, mut trainer, mut pendulum) = (logged.clone(), Trainer::new(), Pendulum::new(0));
    let mut driver = logged.clone();
    let units = |values: &[f64]| [values[0] * 1024.0, values[1] / 64.0, values[2]];
    for _ in 0..6 {
        let callback = |transition: Transition<'_, [f64], [f64]>| {
            logged.observe(transition).unwrap();
            let (from, to) = (units(transition.observation), units(transition.next_observation));
            scaled
                .observe(create_transition(
                    &from,
                    transition.action,
                    transition.reward / 1024.0,
                    &to,
                    transition.status,
                ))
                .unwrap();
        };
        trainer.advance(&mut driver, &mut pendulum, 200, callback).unwrap();
    }
    let state = [0.6, 0.8, -1.0];
    assert_eq!(logged.greedy(&state), scaled.greedy(&units(&state)));
    assert_eq!(
        logged.policy().value(&state).unwrap(),
        1024.0 * scaled.policy().value(&units(&state)).unwrap()
    );
}

#[test]
fn discrete_actions_are_learned_and_stay_learned() {
    let mut cart = CartPole::new(0);
    let mut agent = NeuralQ::new(&cart, Settings::default(), 0).unwrap();
    train(&mut agent, &mut cart, Budget::Steps(30_000)).unwrap();
    assert!(cart.test(&mut agent, 20, 1).unwrap().mean_return > 400.0);
}

#[test]
fn deferred_updates_run_in_catch_up() {
    let mut pendulum = Pendulum::new(0);
    let mut agent =
        NeuralQ::new(&pendulum, Settings { update_limit: Some(0), ..Default::default() }, 0).unwrap();
    let mut train_and_test = |catch_up: bool| {
        train(&mut agent, &mut pendulum, Budget::Episodes(1)).unwrap();
        if catch_up {
            agent.catch_up().unwrap();
        }
        pendulum.quick_test(&mut agent).unwrap().passed
    };
    assert!(!(0..20).any(|_| train_and_test(false)));
    assert!((0..20).any(|_| train_and_test(true)));
}

#[test]
fn wrong_advice_is_overcome_and_expired_advice_changes_nothing() {
    let brake = Rule::new(|observation: &[f64]| [-observation[2]]);
    let mut plain = NeuralQ::new(&Pendulum::new(0), Settings::default(), 0).unwrap();
    let (mut misled, mut expired) =
        (Advised::new(plain.clone(), brake.clone()), Advised::new(plain.clone(), brake).lasting(0));
    assert_eq!(misled.greedy(&[1.0, 0.0, 0.5]), Ok(&[-0.5][..]));
    train(&mut misled, &mut Pendulum::new(0), Budget::Steps(12_000)).unwrap();
    assert!(Pendulum::new(0).quick_test(&mut misled).unwrap().mean_return > -250.0);

    train(&mut plain, &mut Pendulum::new(0), Budget::Steps(600)).unwrap();
    train(&mut expired, &mut Pendulum::new(0), Budget::Steps(600)).unwrap();
    assert!(serialise(&plain) == serialise(&expired.agent));
}

#[test]
#[ignore = "takes half a minute"]
fn ten_million_steps_end_with_a_good_policy_in_bounded_memory() {
    let mut pendulum = Pendulum::new(0);
    let settings = Settings { updates_per_step: 0.15, ..Settings::default() };
    let mut agent = NeuralQ::new(&pendulum, settings, 0).unwrap();
    let [early, late] = [300_000, 9_700_000].map(|steps| {
        train(&mut agent, &mut pendulum, Budget::Steps(steps)).unwrap();
        serialise(&agent).len()
    });
    assert!(late < early + early / 100, "grew from {early} to {late} bytes");
    assert!(pendulum.quick_test(&mut agent).unwrap().passed);
}
