//! The selection of the head, and each head on a plant whose optimum is known.

use agents::{Advised, HeadKind, NeuralQ, Settings};
use envs::control::{HillCar, MountainCarContinuous, Pendulum, SwingUp};
use mdp_core::{Agent, Budget, Dimension, Environment, Policy, Rule, Space, Status, Stream, train};
use rand::RngExt;

use crate::plant::Plant;
use crate::{assert_near, create_line, create_transition};

fn train_agent<E>(mut environment: E, settings: Settings, step_count: u64) -> NeuralQ
where
    E: Environment<Observation = [f64], Action = [f64], Error: std::fmt::Debug>,
{
    let mut agent = NeuralQ::new(&environment, settings, 0).unwrap();
    train(&mut agent, &mut environment, Budget::Steps(step_count)).unwrap();
    agent
}

#[test]
fn a_linear_plant_with_a_quadratic_cost_gets_the_lqr_whatever_its_declared_ranges() {
    let plants = [
        Plant::default(),
        Plant { action_bound: 200.0, ..Plant::default() },
        Plant { state_bound: 300.0, ..Plant::default() },
        Plant { state_bound: f64::INFINITY, ..Plant::default() },
        Plant { reward_offset: 1000.0, ..Plant::default() },
        Plant { episode_length: u64::MAX, ..Plant::default() },
        Plant { failure_cost: Some(100.0), ..Plant::default() },
    ];
    for plant in plants {
        let mut agent = train_agent(plant.clone(), Settings::default(), 10_000);
        assert_eq!(agent.settings().head, Some(HeadKind::LinearQuadratic));
        assert_near(plant.compute_cost_ratio(&mut agent), 1.0, 1e-3);
        // The Riccati solution has P₁₁ = 9.592, without the discount of 0.9999.
        let mut policy = agent.policy();
        assert_near(policy.value(&[0.0, 0.0]).unwrap() - policy.value(&[1.0, 0.0]).unwrap(), 9.592, 0.05);
    }
}

#[test]
fn process_noise_does_not_rule_out_the_lqr_and_a_plant_that_is_never_reset_does_not_drift_away() {
    let mut plant = Plant { noise_bound: 0.05, episode_length: u64::MAX, ..Plant::default() };
    let mut agent = NeuralQ::new(&plant, Settings::default(), 0).unwrap();
    train(&mut agent, &mut plant, Budget::Steps(10_000)).unwrap();
    assert_eq!(agent.settings().head, Some(HeadKind::LinearQuadratic));
    assert!(plant.state[0].abs() < 1.0, "{:?}", plant.state);
    assert_near(plant.compute_cost_ratio(&mut agent), 1.0, 0.02);
}

#[test]
fn a_plant_that_is_never_reset_does_not_drift_away_under_a_cost_that_is_not_quadratic() {
    for state_bound in [3.0, f64::INFINITY] {
        let mut plant =
            Plant { cost_exponent: 0.5, episode_length: u64::MAX, state_bound, ..Plant::default() };
        let mut agent = NeuralQ::new(&plant, Settings::default(), 0).unwrap();
        train(&mut agent, &mut plant, Budget::Steps(5000)).unwrap();
        assert_eq!(agent.settings().head, Some(HeadKind::ActorCritic));
        assert!(plant.state[0].abs() < 3.0, "{:?} with a bound of {state_bound}", plant.state);
    }
}

#[test]
fn the_horizon_grows_only_while_episodes_terminate() {
    let settings =
        Settings { head: Some(HeadKind::ActorCritic), update_limit: Some(0), ..Settings::default() };
    let mut agent =
        NeuralQ::new(&create_line::<[f64]>([Dimension::new(-1.0, 1.0)].into()), settings, 0).unwrap();
    // The ramp runs from 2,000 to 18,000 steps, so 10,000 are half way from 0.98 to 0.995.
    for status in [Status::Terminated, Status::Truncated] {
        for _ in 0..10_000 {
            agent.observe(create_transition(&[1.0], &[0.0][..], 1.0, &[2.0], status)).unwrap();
        }
        assert_near(agent.settings().discount, 0.9875, 1e-12);
    }
}

#[test]
fn a_delay_rules_out_the_lqr() {
    let agent =
        train_agent(Plant { delayed_force: Some(0.0), ..Plant::default() }, Settings::default(), 2100);
    assert_eq!(agent.settings().head, Some(HeadKind::ActorCritic));
}

#[test]
fn the_actor_critic_approaches_the_lqr_whatever_constant_is_added_to_the_cost() {
    for reward_offset in [0.0, 1000.0] {
        let plant = Plant { reward_offset, ..Plant::default() };
        let settings = Settings { head: Some(HeadKind::ActorCritic), ..Settings::default() };
        let ratio = plant.compute_cost_ratio(&mut train_agent(plant.clone(), settings, 5000));
        assert!(ratio < 1.15, "{ratio} with an offset of {reward_offset}");
    }
}

#[test]
fn a_cost_that_is_not_quadratic_goes_to_the_actor_critic_even_if_failing_is_cheap() {
    let plant = Plant { cost_exponent: 0.5, failure_cost: Some(30.0), ..Plant::default() };
    let mut agent = train_agent(plant.clone(), Settings::default(), 5000);
    assert_eq!(
        (agent.settings().head, &agent.settings().hidden[..]),
        (Some(HeadKind::ActorCritic), &[64, 64][..])
    );
    let ratio = plant.compute_cost_ratio(&mut agent);
    assert!(ratio < 1.25, "{ratio}");
}

#[test]
fn an_actor_imitates_its_advice() {
    // No reward depends on the action, so only imitation can move the policy from the midpoint.
    let settings = Settings { head: Some(HeadKind::ActorCritic), ..Settings::default() };
    let agent = NeuralQ::new(&create_line::<[f64]>([Dimension::new(-1.0, 1.0)].into()), settings, 0).unwrap();
    let mut advised = Advised::new(agent, Rule::new(|_: &[f64]| [0.6]));
    for _ in 0..1000 {
        let action = advised.act(&[1.0]).unwrap().to_vec();
        advised.observe(create_transition(&[1.0], &action[..], 1.0, &[2.0], Status::Terminated)).unwrap();
    }
    assert_near(advised.agent.greedy(&[1.0]).unwrap()[0], 0.6, 0.05);
}

#[test]
fn saturated_actions_end_the_linear_quadratic_head() {
    let agent = train_agent(Plant { action_bound: 0.03, ..Plant::default() }, Settings::default(), 4100);
    assert_eq!(agent.settings().head, Some(HeadKind::ActorCritic));
}

#[test]
fn event_rewards_and_compact_state_spaces_keep_wire_fitting() {
    let agents = [
        train_agent(Pendulum::new(0), Settings::default(), 4200),
        train_agent(SwingUp::default(), Settings::default(), 4200),
        train_agent(HillCar::default(), Settings::default(), 4200),
        train_agent(MountainCarContinuous::new(0), Settings::default(), 4200),
    ];
    assert_eq!(agents.map(|agent| agent.settings().head), [Some(HeadKind::WireFitting); 4]);
}

#[test]
fn given_settings_are_used_as_given_and_the_others_are_reported() {
    let agent =
        train_agent(Plant::default(), Settings { wires: 3, discount: 0.988, ..Settings::default() }, 1100);
    let Settings { head, wires, discount, ref hidden, joint_wires, updates_per_step, .. } = *agent.settings();
    assert_eq!((head, wires, discount), (Some(HeadKind::WireFitting), 3, 0.988));
    assert_eq!((&hidden[..], joint_wires, updates_per_step), (&[32, 32][..], Some(false), 1.5));

    let agent = train_agent(
        Plant::default(),
        Settings { hidden: vec![8], discount: 0.988, ..Settings::default() },
        1100,
    );
    let Settings { head, discount, ref hidden, .. } = *agent.settings();
    assert_eq!((head, discount, &hidden[..]), (Some(HeadKind::ActorCritic), 0.988, &[8][..]));

    // At a discount of 0 the best action is the cheapest one.
    let mut agent = train_agent(Plant::default(), Settings { discount: 0.0, ..Settings::default() }, 1100);
    assert_near(agent.greedy(&[1.0, 1.0]).unwrap()[0], 0.0, 1e-3);
}

#[test]
fn an_agent_continues_from_another_with_its_own_settings() {
    let mut source = train_agent(Pendulum::new(0), Settings { hidden: vec![16], ..Settings::default() }, 600);
    let create_agent = |hidden| {
        NeuralQ::new(&Pendulum::new(0), Settings { hidden, discount: 0.9, ..Settings::default() }, 1).unwrap()
    };
    assert_eq!(create_agent(vec![8]).initialize_from(&source).unwrap_err().field(), "hidden");
    let mut agent = create_agent(vec![]);
    agent.initialize_from(&source).unwrap();
    assert_eq!(agent.greedy(&[0.6, 0.8, 1.0]), source.greedy(&[0.6, 0.8, 1.0]));
    assert_eq!((agent.steps(), agent.settings().discount, &agent.settings().hidden[..]), (0, 0.9, &[16][..]));
    train(&mut agent, &mut Pendulum::new(1), Budget::Steps(300)).unwrap();
}

#[test]
fn a_log_without_excitation_gives_no_model() {
    let mut plant = Plant::default();
    let mut agent = NeuralQ::new(&plant, Settings::default(), 0).unwrap();
    for _ in 0..12 {
        let mut state = plant.reset().unwrap().to_vec();
        for _ in 0..plant.episode_length {
            let action = [-state[0] - state[1]];
            let step = plant.step(&action).unwrap();
            agent
                .observe(create_transition(&state, &action[..], step.reward, step.observation, step.status))
                .unwrap();
            state = step.observation.to_vec();
        }
    }
    assert_eq!(agent.settings().head, Some(HeadKind::WireFitting));
}

#[test]
fn the_critic_learns_the_value_on_both_scales() {
    // One step with a reward that depends on the state, but not on the action.
    for sign in [1.0, -1.0] {
        let settings =
            Settings { head: Some(HeadKind::ActorCritic), hidden: vec![32, 32], ..Settings::default() };
        let mut agent =
            NeuralQ::new(&create_line::<[f64]>([Dimension::new(-1.0, 1.0)].into()), settings, 0).unwrap();
        let mut generator = Stream::Environment.generator(0);
        for _ in 0..3000 {
            let state = [generator.random_range(0.0..4.0)];
            let action = agent.act(&state).unwrap().to_vec();
            agent
                .observe(create_transition(
                    &state,
                    &action[..],
                    sign * (1.0 + state[0]),
                    &state,
                    Status::Terminated,
                ))
                .unwrap();
        }
        for state in [1.0, 3.0] {
            assert_near(agent.policy().value(&[state]).unwrap(), sign * (1.0 + state), 0.3);
        }
    }
}

#[test]
fn the_linear_quadratic_head_rejects_spaces_that_are_too_large() {
    let observations = Space::Continuous(vec![Dimension::unbounded(); 50]);
    let settings = Settings { head: Some(HeadKind::LinearQuadratic), ..Settings::default() };
    assert!(
        NeuralQ::<Vec<f64>>::for_spaces(&observations, &Plant::default().action_space(), settings, 0)
            .is_err()
    );
}
