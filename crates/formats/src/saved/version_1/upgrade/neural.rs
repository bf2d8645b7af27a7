//! Neural learners and controllers.
//!
//! A version 1 replay learner becomes one whose head is fixed to wire-fitting or action values, because
//! it stored `wires` and every other setting explicitly.

use alloc::vec::Vec;

use serde::de::Error as _;
use serde::de::value::Error;

use super::{Node, Result, build_struct};

/// Rows of parameters were padded to a multiple of this length.
const LANES: usize = 16;

pub fn upgrade_node(name: &str, node: &mut Node) -> Result {
    match name {
        "Adam" => upgrade_adam(node),
        "Mlp" => upgrade_network(node),
        "TileCoding" => upgrade_tiles(node),
        "WireFitting" => {
            node.set_field("reach", 1.1_f32)?;
            node.rename_members(&[("sets", "set_count"), ("wires", "wire_count")])
        }
        "agents::Controller" => {
            let value = build_struct! { scale: node.take_field("unit")?, offset: node.take_field("origin")? };
            node.set_field("value", value)?;
            node.rename_members(&[("range", "actions"), ("steps", "step_count")])
        }
        "agents::Range" => {
            *node = match node.read_field::<usize>("choices")? {
                0 => Node::build_variant("continuous", build_struct! { bounds: node.take_field("bounds")? }),
                count => Node::build_variant("discrete", build_struct! { count: count }),
            };
            Ok(())
        }
        "Encoder" => {
            let angle_encoding = if node.read_field("circles")? { "sine_cosine" } else { "wrapped" };
            node.set_field("angle_encoding", Node::build_variant(angle_encoding, ()))?;
            node.set_field("transform", Node::build_variant("clip", build_struct! { limit: 10.0_f32 }))
        }
        "Head" => {
            let has_state_value = node.take_field("state_value")?;
            *node = match node.take_field("shape")?.into_variant()? {
                ("Wires", wires) => Node::build_variant(
                    "wires",
                    build_struct! { wires: wires, has_state_value: has_state_value },
                ),
                _ => Node::build_variant("action_values", build_struct! { has_state_value: has_state_value }),
            };
            Ok(())
        }
        "Explorer" => node.rename_members(&[("noise", "values"), ("held", "repeated_action")]),
        "ReturnScale" => upgrade_returns(node),
        "Memory" => upgrade_memory(node),
        "NeuralQ" => upgrade_replay_learner(node),
        "agents::Learner" => upgrade_online_learner(node),
        "agents::Traces" => node.rename_members(&[
            ("trace", "values"),
            ("live", "active_blocks"),
            ("squares", "mean_squares"),
            ("additions", "gradient_count"),
            ("damping", "step_factor"),
        ]),
        "Block" => node.rename_members(&[("decayed", "decay_factor")]),
        _ => Ok(()),
    }
}

fn upgrade_adam(node: &mut Node) -> Result {
    let moments: Vec<[[f32; LANES]; 2]> = node.read_field("moments")?;
    let flatten = |order: usize| moments.iter().flat_map(|pair| pair[order]).collect::<Vec<f32>>();
    let [first_correction, second_correction]: [f32; 2] = node.read_field("gathered")?;
    *node = build_struct! {
        first_moments: flatten(0),
        second_moments: flatten(1),
        first_bias_correction: first_correction,
        second_bias_correction: second_correction,
    };
    Ok(())
}

/// Each layer had one padded row of parameters for each input, then one of biases.
fn upgrade_network(node: &mut Node) -> Result {
    let parameters: Vec<f32> = node.read_field("parameters")?;
    let mut remaining = &parameters[..];
    let mut layers = Vec::new();
    for mut layer in node.take_field("layers")?.into_list()? {
        let input_count: usize = layer.read_field("inputs")?;
        let output_count: usize = layer.read_field("outputs")?;
        let width = output_count.div_ceil(LANES).saturating_mul(LANES);
        let length = width.saturating_mul(input_count.saturating_add(1));
        let matrix = remaining.split_off(..length).filter(|matrix| !matrix.is_empty());
        let matrix = matrix.ok_or_else(|| Error::custom("a layer's size does not match `parameters`"))?;
        let (weights, biases) = matrix.split_at(length - width);
        let get_row = |output| weights.iter().skip(output).step_by(width).copied().collect();
        let weights: Vec<Vec<f32>> = (0..output_count).map(get_row).collect();
        layers.push(build_struct! { weights: weights, biases: biases[..output_count].to_vec() });
    }
    *node = build_struct! {
        layers: layers,
        activation: node.take_field("activation")?,
        negative_slope: 0.02_f32,
        normalisation_epsilon: node.read_field::<bool>("normalised")?.then_some(1e-4_f32),
    };
    Ok(())
}

fn upgrade_tiles(node: &mut Node) -> Result {
    let hash = build_struct! { multiplier: 0x9E37_79B9_7F4A_7C15_u64, shift: 48_u64 };
    let is_hashed: bool = node.read_field("hashed")?;
    node.set_field("hash", is_hashed.then_some(hash))?;
    node.rename_members(&[("tilings", "tiling_count"), ("tiles", "tile_count"), ("outputs", "output_count")])
}

/// The field `running` stays, for the learner's upgrade to move to its episode.
fn upgrade_returns(node: &mut Node) -> Result {
    if let Some([low, high]) = node.read_field::<Option<[f64; 2]>>("rewards")? {
        let count = node.read_field::<f64>("logged")? as u64;
        node.set_field("clipping_range", build_struct! { low: low, high: high, count: count })?;
    }
    node.rename_members(&[
        ("rewards", "reward_bounds"),
        ("anchored", "is_offset_significant"),
        ("mean_log", "mean_log_magnitude"),
        ("logged", "log_count"),
    ])
}

/// A frame's successor was the next frame in the ring. `choices` is split by the learner's upgrade.
fn upgrade_memory(node: &mut Node) -> Result {
    let capacity: usize = node.read_field("capacity")?;
    let newest: usize = node.read_field("newest")?;
    let sequels = node.take_field("sequels")?.into_list()?;
    let length = sequels.len();
    let mut rewards = Vec::new();
    let mut outcomes = Vec::new();
    for (index, sequel) in sequels.into_iter().enumerate() {
        let (reward, outcome) = match sequel.into_variant()? {
            ("Step", reward) => (reward, Node::build_variant("next", (index + 1) % length)),
            ("Nothing", _) => (0.0.into(), Node::build_variant("terminal", ())),
            _ => (0.0.into(), Node::build_variant("unknown", ())),
        };
        rewards.push(reward);
        outcomes.push(outcome);
    }
    let pushed_count =
        if length < capacity { length } else { length.saturating_add(newest).saturating_add(1) };
    node.set_field("pushed_count", pushed_count)?;
    node.set_field("rewards", rewards)?;
    node.set_field("outcomes", outcomes)
}

fn upgrade_replay_learner(node: &mut Node) -> Result {
    let mask_length = match node.get_field("policy")?.get_field("actions")? {
        Node::Variant("discrete", space) => space.read_field("count")?,
        _ => 0,
    };
    let action_length = node.take_field("other")?.into_list()?.len();
    let mut memory = node.take_field("memory")?;
    let [feature_count, _]: [usize; 2] = memory.read_field("widths")?;
    let mut actions = Vec::new();
    let mut action_masks = Vec::new();
    for (index, value) in memory.take_field("choices")?.into_list()?.into_iter().enumerate() {
        let column = index % action_length.saturating_add(mask_length).max(1);
        if column < action_length { &mut actions } else { &mut action_masks }.push(value);
    }
    memory.set_field("actions", actions)?;
    memory.set_field("action_masks", action_masks)?;
    memory.set_field("feature_count", feature_count)?;
    memory.set_field("action_length", action_length)?;
    memory.set_field("mask_length", mask_length)?;

    let mut optimiser = node.take_field("fitter")?;
    let mut targets = optimiser.take_field("pool")?;
    optimiser.rename_members(&[("updates", "update_count")])?;
    targets.rename_members(&[("values", "rows"), ("added", "added_count")])?;
    targets.set_field("input_count", feature_count)?;
    targets.set_field("action_length", action_length)?;
    node.set_field(
        "trainer",
        Node::build_variant("values", build_struct! { optimiser: optimiser, targets: targets }),
    )?;

    let newest: usize = memory.read_field("newest")?;
    let position = match (node.read_field("in_episode")?, &*memory.get_field("features")?) {
        (true, Node::List(features)) => {
            features.chunks(feature_count.max(1)).nth(newest).unwrap_or_default().to_vec()
        }
        _ => Vec::new(),
    };
    let stream = build_struct! {
        episode: build_episode(position),
        latest_frame: memory.read_field::<u64>("pushed_count")?.saturating_sub(1),
        episode_step_count: 0_u64,
        episode_return: node.get_field("returns")?.take_field("running")?,
        noise: node.take_field("explorer")?,
        noise_level: node.take_field("boldness")?,
        advice_weight: node.take_field("freshness")?,
    };
    node.set_field("streams", build_struct! { default: stream })?;

    let features = build_statistics(node.get_field("policy")?.get_field("encoder")?)?;
    let experience = build_struct! {
        memory: memory,
        features: features.clone(),
        start_features: features,
        returns: node.take_field("returns")?,
    };
    node.set_field("experience", experience)?;
    node.rename_members(&[("settings", "given_settings"), ("owed", "pending_update_count")])
}

fn upgrade_online_learner(node: &mut Node) -> Result {
    let statistics = build_statistics(node.get_field("policy")?.get_field("encoder")?)?;
    node.set_field("statistics", statistics)?;
    let episode = build_episode(node.take_field("arrival")?.into_list()?);
    node.set_field("episode", episode)?;
    let episode_return = node.get_field("returns")?.take_field("running")?;
    node.set_field("episode_return", episode_return)?;
    node.rename_members(&[("explorer", "noise"), ("waiting", "pending_error"), ("next_bars", "action_mask")])
}

/// An episode tracker that is running if `position` is not empty.
fn build_episode(position: Vec<Node>) -> Node {
    build_struct! { boundaries: Node::build_variant("inferred", ()), is_running: !position.is_empty(), position: position }
}

/// The running moments, which were part of the `encoder`'s scales.
fn build_statistics(encoder: &mut Node) -> Result<Node> {
    let mut moments = Vec::new();
    for mut scale in encoder.get_field("scales")?.clone().into_list()? {
        moments.push(match scale.take_field("spread")? {
            Node::Null => Node::Struct(Vec::new()),
            spread => spread,
        });
    }
    Ok(build_struct! { count: encoder.take_field("seen")?, moments: moments })
}
