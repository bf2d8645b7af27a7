use alloc::string::ToString;
use alloc::vec;
use alloc::vec::Vec;
use core::assert_matches;

use super::*;
use crate::{Environment, Legal, Status};

fn build_one_action(probabilities: &[f64], decimals: Option<u8>) -> Result<FiniteMdp, ModelError> {
    let mut builder = Builder::new();
    for (reward, &probability) in probabilities.iter().enumerate() {
        builder.add_named("s", "a", Outcome::new("s", probability, reward as f64));
        if let Some(decimals) = decimals {
            builder.rounded_to(decimals);
        }
    }
    builder.build()
}

#[test]
fn sums_off_by_rounding_are_accepted() {
    assert!(build_one_action(&[0.7, 0.2, 0.1], None).is_ok());
    assert!(build_one_action(&[0.34, 0.56, 0.1], None).is_ok());
}

#[test]
fn a_wrong_sum_is_rejected_with_state_action_and_sum() {
    let message = build_one_action(&[0.7, 0.2], Some(1)).unwrap_err().to_string();
    assert_eq!(message, "the probabilities of state `s`, action `a` sum to 0.9, not 1");
}

#[test]
fn rounded_fractions_are_restored() {
    let thirds = build_one_action(&[0.33; 3], Some(2)).unwrap();
    assert!((thirds.rewards()[0] - 1.0).abs() < 1e-15);
    assert!(build_one_action(&[0.33; 3], Some(3)).is_err());
    assert!(build_one_action(&[0.33; 3], None).is_err());
}

#[test]
fn bad_numbers_are_rejected() {
    for probabilities in [[1.5, -0.5], [f64::NAN, 1.0], [f64::INFINITY, 0.0]] {
        assert_matches!(build_one_action(&probabilities, None), Err(ModelError::Number { .. }));
    }
    assert_eq!(Builder::new().build(), Err(ModelError::Empty));
    for (state, action, next) in [(2, 0, 0), (0, 1, 0), (0, 0, usize::MAX)] {
        let mut builder = Builder::with(Names::numbered(2), Names::numbered(1));
        builder.add(state, action, Outcome::new(next, 1.0, 0.0));
        assert!(builder.build().is_err());
    }
}

#[test]
fn inconsistent_arrays_are_rejected() {
    let build = |states, offsets| {
        Arrays::new(states, 1, offsets, vec![0, 1], vec![1.0; 2], Rewards::PerChoice(vec![0.0; 2])).build()
    };
    assert!(build(2, vec![0, 1, 2]).is_ok());
    for offsets in [vec![], vec![0, 2], vec![1, 1, 2], vec![0, 3, 2], vec![0, 1, 3]] {
        assert_matches!(build(2, offsets), Err(ModelError::Shape(_)));
    }
    assert_matches!(build(usize::MAX, vec![0, 1, 2]), Err(ModelError::TooLarge { .. }));
}

#[test]
fn an_empty_row_is_an_action_that_is_not_offered() {
    let rewards = Rewards::PerChoice(vec![f64::NEG_INFINITY, 2.0, 3.0, 4.0]);
    let mdp = Arrays::new(2, 2, vec![0, 0, 1, 1, 1], vec![1], vec![1.0], rewards).build().unwrap();
    assert_eq!((mdp.legal_actions(0), mdp.legal_actions(1)), (&[1][..], &[][..]));
    assert!(mdp.outcomes(0).eq([Outcome::terminal(1, 1.0, 2.0)]));
}

fn build_shop() -> FiniteMdp {
    let mut builder = Builder::new();
    builder.objective(Objective::Cost);
    builder.add_named("open", "sell", Outcome::new("gone", 0.25, 8.0));
    builder.add_named("shut", "wait", Outcome::new("open", 1.0, 1.0));
    builder.add_named("open", "wait", Outcome::new("shut", 1.0, 0.0));
    builder.add_named("open", "sell", Outcome::new("shut", 0.0, 99.0));
    builder.add_named("open", "sell", Outcome::new("open", 0.75, 4.0));
    builder.start(0, 3.0).renumber();
    builder.build().unwrap()
}

#[test]
fn rows_may_come_in_any_order() {
    let mdp = build_shop();
    assert_eq!(*mdp.state_names(), Names::from_iter(["open", "shut", "gone"]));
    assert_eq!(mdp.rewards(), [-5.0, 0.0, -1.0]);
    assert!(mdp.outcomes(0).eq([Outcome::terminal(2, 0.25, -8.0), Outcome::new(0, 0.75, -4.0)]));
    assert_eq!((mdp.choice(1, 0), mdp.choice(1, 1)), (None, Some(2)));
    assert_eq!(mdp.start(), [(0, 1.0)]);
}

#[test]
fn the_simulator_returns_outcome_rewards_and_terminates_in_states_without_actions() {
    let mut simulator = Simulator::new(build_shop(), 0);
    let mut termination_count = 0;
    for _ in 0..10_000 {
        simulator.reset().unwrap();
        let step = simulator.step(&0).unwrap();
        let terminated = step.status == Status::Terminated;
        assert_eq!((*step.observation, step.reward), if terminated { (2, -8.0) } else { (0, -4.0) });
        assert_eq!(simulator.legal_actions(), Legal::Only(if terminated { &[] } else { &[0, 1] }));
        termination_count += i32::from(terminated);
    }
    assert!((termination_count - 2500).abs() < 200, "{termination_count}"); // 4.6 standard deviations.
    simulator.reset().unwrap();
    assert_eq!(simulator.step(&5), Err(IllegalAction { state: 0, action: 5 }));
}

#[test]
fn a_saved_simulator_continues_identically() {
    for mdp in [build_shop(), build_one_action(&[0.33; 3], Some(2)).unwrap()] {
        let mut simulator = Simulator::new(mdp, 1);
        let mut copy: Simulator = postcard::from_bytes(&postcard::to_vec(&simulator).unwrap()).unwrap();
        assert_eq!(simulator.mdp(), copy.mdp());
        for _ in 0..100 {
            assert_eq!(simulator.reset(), copy.reset());
            assert_eq!(simulator.step(&0), copy.step(&0));
        }
    }
}

#[test]
fn enumeration_stops_at_its_limit_and_at_terminal_transitions() {
    let count = |last: u32| {
        move |&n: &u32| -> Vec<_> {
            vec![((), Outcome { terminal: n + 1 == last, ..Outcome::new(n + 1, 1.0, 1.0) })]
        }
    };
    assert_eq!(enumerate([0], Objective::Reward, 4, count(3)).unwrap().states, [0, 1, 2, 3]);
    let error = enumerate([0], Objective::Reward, 4, count(4)).unwrap_err();
    assert_eq!(error.to_string(), "the model has more than 4 states");
}

#[test]
fn usize_states_and_actions_are_their_own_indices() {
    let step_down = |&state: &usize| (state > 1).then(|| (state % 4, Outcome::new(state - 2, 1.0, 0.0)));
    let Enumerated { mdp, states, actions } = enumerate([5], Objective::Reward, 3, step_down).unwrap();
    assert_eq!((states, actions), (vec![0, 1, 2, 3, 4, 5], vec![0, 1, 2, 3]));
    assert_eq!(
        (mdp.legal_actions(5), mdp.legal_actions(3), mdp.legal_actions(4)),
        (&[1][..], &[3][..], &[][..])
    );
    assert_eq!(mdp.start(), [(5, 1.0)]);

    let self_loop = |&state: &usize| [((), Outcome::new(state, 1.0, 0.0))];
    assert_eq!(enumerate([1 << 30], Objective::Reward, 9, self_loop).unwrap().states, [1 << 30]);
}

#[test]
fn a_missing_outcome_is_not_taken_for_rounding() {
    assert_matches!(build_one_action(&[0.90, 0.09], Some(2)), Err(ModelError::Sum { .. }));
    assert_matches!(build_one_action(&[0.01; 99], Some(2)), Err(ModelError::Sum { .. }));
    assert_matches!(build_one_action(&[0.5123, 0.3001, 0.1875], Some(4)), Err(ModelError::Sum { .. }));
    assert_matches!(build_one_action(&[0.95001, 0.04998], Some(5)), Err(ModelError::Sum { .. }));
    assert!(build_one_action(&[0.51234, 0.30012, 0.18753], Some(5)).is_ok());
}

#[test]
fn rescaling_accepts_any_positive_sum() {
    let arrays = Arrays::new(1, 2, vec![0, 2, 3], vec![0; 3], vec![3.0, 1.0, 1.0], Rewards::Absent);
    let (mdp, rescaled_count) = arrays.build_rescaled().unwrap();
    assert_eq!((mdp.as_csr().probabilities, rescaled_count), (&[0.75, 0.25, 1.0][..], 1));
}

#[test]
fn zero_rows_and_infinite_penalties_are_not_offered() {
    let build = |rewards| {
        let probabilities = vec![0.0, 1.0, 1.0, 1.0 - 0.9 - 0.1];
        Arrays::new(1, 3, vec![0, 1, 2, 4], vec![0; 4], probabilities, Rewards::PerChoice(rewards)).build()
    };
    let mdp = build(vec![9.0, f64::NEG_INFINITY, 2.0]).unwrap();
    assert_eq!((mdp.legal_actions(0), mdp.rewards(), mdp.transitions()), (&[2][..], &[2.0][..], 1));
    let error = build(vec![f64::NEG_INFINITY; 3]).unwrap_err();
    assert_eq!(error.to_string(), "state `0` has no action with a finite reward");
}

#[test]
fn named_rewards_and_labels_are_found_and_stored() {
    let mut builder = Builder::new();
    builder.add_named("b", "go", Outcome::new("a", 0.25, 1.0));
    builder.add_named("a", "go", Outcome::new("b", 1.0, 2.0));
    builder.add_named("b", "go", Outcome::new("b", 0.75, 1.0));
    builder.objective(Objective::Cost).add_rewards("fuel", vec![8.0, 1.0, 4.0]);
    let mut mdp = builder.build().unwrap();
    mdp.add_label("both", [1, 0]).unwrap();
    for (name, expected) in [("cost", [1.0, 2.0]), ("fuel", [5.0, 1.0]), ("steps", [1.0, 1.0])] {
        assert_eq!(*mdp.find_rewards(name).unwrap(), expected);
    }
    let message = mdp.find_rewards("reward").unwrap_err().to_string();
    assert_eq!(message, "the model has no reward `reward`; it has `cost`, `fuel`, `steps`");
    assert_eq!((mdp.find_states("both"), mdp.find_states("a")), (Ok(vec![0, 1]), Ok(vec![1])));
    assert_eq!(Arrays::from(mdp.clone()).build(), Ok(mdp));
}
