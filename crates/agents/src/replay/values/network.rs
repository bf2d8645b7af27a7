//! The head, shape and initial weights of the value network.

use alloc::vec;
use alloc::vec::Vec;

use approx_fn::{Activation, Mlp, WireFitting};
use mdp_core::{Generator, SettingError};

use crate::action::ActionSpace;
use crate::head::{Shape, ValueHead};
use crate::replay::constants::values as constants;
use crate::replay::settings::Settings;

/// Fills in the automatic `hidden`, `wires` and `joint_wires`.
pub fn resolve_sizes(settings: &mut Settings, input_count: usize, actions: &ActionSpace) {
    let action_length = actions.get_encoded_length();
    if settings.hidden.is_empty() {
        settings.hidden = vec![(5 * (input_count + action_length)).next_multiple_of(32).min(256); 2];
    }
    if settings.wires == 0 {
        settings.wires = constants::WIRE_COUNT;
    }
    settings.joint_wires.get_or_insert(action_length == 2);
}

pub fn create_head(actions: &ActionSpace, settings: &Settings) -> Result<ValueHead, SettingError> {
    let create_wires = |count| {
        WireFitting::new(
            actions.get_encoded_length(),
            count,
            constants::WIRE_SMOOTHING,
            constants::WIRE_EPSILON,
        )
    };
    let shape = match actions {
        ActionSpace::Discrete { count } => Shape::Discrete(*count),
        // The dimensions share one wire in the middle.
        ActionSpace::Continuous { bounds } if settings.joint_wires == Some(true) => {
            Shape::Wires(create_wires((settings.wires - 1) * bounds.len() + 1)?.into_joint())
        }
        ActionSpace::Continuous { .. } => Shape::Wires(create_wires(settings.wires)?),
    };
    Ok(ValueHead { shape, has_state_value: true })
}

/// A network whose first layer's kinks are spread over the inputs' range, with evenly spaced wires of value 0.
pub fn create_network(
    input_count: usize,
    hidden: &[usize],
    head: ValueHead,
    generator: &mut Generator,
) -> Result<Mlp, SettingError> {
    let sizes = [&[input_count], hidden, &[head.count_outputs()]].concat();
    let mut network = Mlp::new(&sizes, Activation::LeakyRelu, generator)?;
    let weight_std = constants::FIRST_LAYER_STD * libm::sqrtf(3.0 / input_count as f32);
    network.randomise_layer(0, weight_std, constants::FIRST_LAYER_STD, generator);
    network.randomise_layer(hidden.len(), 0.01, 0.0, generator);
    let biases: Vec<f32> =
        head.list_initial_positions().iter().map(|position| position.unwrap_or(0.0)).collect();
    network.layer_mut(hidden.len()).column_mut(sizes[hidden.len()]).copy_from_slice(&biases);
    Ok(network.with_normalisation())
}
