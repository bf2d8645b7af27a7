//! `index.json`, which describes the other entries.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::input::{ParseError, ParseResult, Quoted, reject};
use crate::model::parsed::MAX_TRANSITIONS;

/// Bounds the memory of all labels and rewards, whose absent entries take no space in the file.
const MAX_ANNOTATION_VALUES: usize = 1_000_000_000;
const MAX_ACTION_COUNT: usize = 10_000_000;

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct Index {
    format_version: u32,
    pub transition_system: TransitionSystem,
    #[serde(default)]
    pub annotations: Annotations,
}

#[derive(Deserialize)]
pub(super) struct TransitionSystem {
    time: String,
    #[serde(rename = "#players")]
    player_count: u32,
    #[serde(rename = "#states")]
    pub state_count: usize,
    #[serde(rename = "#choices")]
    pub choice_count: usize,
    #[serde(rename = "#choice-actions", default)]
    pub action_count: usize,
    #[serde(rename = "#branches")]
    pub branch_count: usize,
    #[serde(rename = "#observations", default)]
    pub observation_count: u64,
    /// Absent if every branch has probability 1.
    #[serde(rename = "branch-probability-type")]
    pub probability_type: Option<ValueType>,
}

/// Annotations by identifier.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Annotations {
    pub rewards: BTreeMap<String, Annotation>,
    #[serde(rename = "aps")]
    pub labels: BTreeMap<String, Annotation>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct Annotation {
    pub alias: Option<String>,
    pub applies_to: Vec<String>,
    #[serde(rename = "type")]
    pub value_type: ValueType,
    probability_type: Option<ValueType>,
}

#[derive(Deserialize)]
pub(super) struct ValueType {
    #[serde(rename = "type")]
    pub name: String,
    /// In bits.
    pub size: Option<usize>,
}

impl Index {
    /// Parses the index, and rejects a model that is not an MDP or a Markov chain, or is too large.
    pub(super) fn parse(json: &[u8]) -> ParseResult<Self> {
        let index: Self = serde_json::from_slice(json).map_err(ParseError::new)?;
        let TransitionSystem { ref time, player_count, state_count, choice_count, branch_count, .. } =
            index.transition_system;
        if index.format_version != 1 {
            reject!("`format-version` is {}, but only version 1 can be read", index.format_version);
        }
        if time != "discrete" {
            reject!("`time` is {}, but only discrete-time models can be solved", Quoted(time));
        }
        if player_count > 1 {
            reject!("`#players` is {player_count}, but only MDPs and Markov chains can be solved");
        }
        for (key, count) in
            [("#states", state_count), ("#choices", choice_count), ("#branches", branch_count)]
        {
            if !(1..=MAX_TRANSITIONS).contains(&count) {
                reject!("`{key}` is {count}, but must be from 1 to the limit of {MAX_TRANSITIONS}");
            }
        }
        if index.transition_system.action_count > MAX_ACTION_COUNT {
            reject!("`#choice-actions` is above the limit of {MAX_ACTION_COUNT}");
        }
        let Annotations { rewards, labels } = &index.annotations;
        if rewards.len() * choice_count + labels.len() * state_count > MAX_ANNOTATION_VALUES {
            reject!("the labels and rewards have more than the limit of {MAX_ANNOTATION_VALUES} values");
        }
        for (identifier, reward) in rewards {
            let is_supported = |entity: &String| index.transition_system.get_count(entity).is_some();
            if reward.probability_type.is_some() || !reward.applies_to.iter().all(is_supported) {
                reject!(
                    "reward {} must be deterministic, and apply to states, choices or branches",
                    Quoted(identifier)
                );
            }
        }
        Ok(index)
    }
}

impl TransitionSystem {
    /// The number of `states`, `choices` or `branches`.
    pub(super) fn get_count(&self, entity: &str) -> Option<usize> {
        match entity {
            "states" => Some(self.state_count),
            "choices" => Some(self.choice_count),
            "branches" => Some(self.branch_count),
            _ => None,
        }
    }
}
