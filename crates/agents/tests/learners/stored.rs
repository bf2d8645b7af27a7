//! The stored forms: they are typed, and damage gives an error or a usable learner, never a panic.

use agents::{Controller, Head, HeadKind, NeuralQ, Settings};
use envs::control::{CartPole, Pendulum};
use mdp_core::{Budget, Policy, train};
use serde_json::Value;

use crate::plant::Plant;
use crate::serialise;

#[test]
fn a_policy_or_a_learner_loads_only_with_its_type_of_action() {
    let continuous = NeuralQ::new(&Pendulum::new(0), Settings::default(), 0).unwrap();
    let discrete = NeuralQ::new(&CartPole::new(0), Settings::default(), 0).unwrap();
    assert!(postcard::from_bytes::<Controller>(&serialise(&continuous.policy())).is_ok());
    assert!(postcard::from_bytes::<Controller<usize>>(&serialise(&continuous.policy())).is_err());
    assert!(postcard::from_bytes::<Controller>(&serialise(&discrete.policy())).is_err());
    assert!(postcard::from_bytes::<NeuralQ<usize>>(&serialise(&continuous)).is_err());
}

#[test]
fn a_description_gives_an_equal_controller_unless_its_parts_do_not_fit() {
    let mut policy = NeuralQ::new(&Pendulum::new(0), Settings::default(), 0).unwrap().policy();
    let mut description = policy.get_description().clone();
    let mut copy = Controller::<Vec<f64>>::try_from(description.clone()).unwrap();
    assert_eq!(copy.greedy(&[0.6, 0.8, 1.0]), policy.greedy(&[0.6, 0.8, 1.0]));
    description.head = Head::Actor { output_scales: vec![1.0; 2] };
    assert_eq!(Controller::<Vec<f64>>::try_from(description).unwrap_err().field(), "output_scales");
}

#[test]
fn automatic_settings_are_stored_as_null() {
    let stored = serde_json::to_value(Settings::default()).unwrap();
    assert!(stored["discount"].is_null() && stored["wires"].is_null());
    assert_eq!(serde_json::from_value::<Settings>(stored).unwrap(), Settings::default());
}

/// Lists a JSON pointer and a replacement for each integer and array, and for the first element of each array.
fn list_mutations(value: &Value, pointer: &str, mutations: &mut Vec<(String, Value)>) {
    match value {
        Value::Object(fields) => {
            fields
                .iter()
                .for_each(|(name, field)| list_mutations(field, &format!("{pointer}/{name}"), mutations));
        }
        Value::Array(elements) if let [first, rest @ ..] = &elements[..] => {
            mutations.push((pointer.into(), rest.into()));
            list_mutations(first, &format!("{pointer}/0"), mutations);
        }
        Value::Number(number) if number.is_u64() => {
            mutations.extend([0, 1000, u64::MAX].map(|integer| (pointer.into(), integer.into())));
        }
        _ => {}
    }
}

#[test]
fn a_damaged_learner_is_rejected_or_can_train() {
    for head in [HeadKind::WireFitting, HeadKind::ActorCritic, HeadKind::LinearQuadratic] {
        let hidden = if head == HeadKind::LinearQuadratic { vec![] } else { vec![2] };
        let settings = Settings { head: Some(head), hidden, memory: 100, ..Settings::default() };
        let mut agent = NeuralQ::new(&Plant::default(), settings, 0).unwrap();
        train(&mut agent, &mut Plant::default(), Budget::Steps(530)).unwrap();
        let mut stored = serde_json::to_value(&agent).unwrap();
        let mut mutations = Vec::new();
        list_mutations(&stored, "", &mut mutations);
        let mut loaded_count = 0;
        for (pointer, replacement) in &mutations {
            let original = std::mem::replace(stored.pointer_mut(pointer).unwrap(), replacement.clone());
            if let Ok(mut agent) = <NeuralQ as serde::Deserialize>::deserialize(&stored) {
                loaded_count += 1;
                train(&mut agent, &mut Plant::default(), Budget::Steps(3)).ok();
            }
            *stored.pointer_mut(pointer).unwrap() = original;
        }
        assert!(0 < loaded_count && loaded_count < mutations.len());
    }
}
