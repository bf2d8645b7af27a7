//! The unified Markov binary format (UMB), version 1, as Storm and PRISM write it: a tar archive of
//! arrays, which may be compressed with gzip or xz.
//!
//! A state is named by its index, and an action by its label or else by the index of its choice within
//! the state.

mod actions;
mod entry;
mod index;

use std::collections::HashMap;
use std::io::{self, BufReader, Read};
use std::path::Path;

use files::Loader;
use lzma_rust2::XzReader;
use mdp_core::Cancellation;
use mdp_core::finite::{Arrays, Label, NamedRewards, Objective, Rewards};

use self::actions::ActionLabels;
use self::entry::Entry;
use self::index::{Annotation, Index};
use super::parsed::{ParsedModel, build_fully_observed_note};
use crate::input::{self, ParseResult, Quoted, reject};

const MAX_BYTES: u64 = 16 << 30;
const MAX_INDEX_BYTES: u64 = 16 << 20;
/// The limit on all action labels together.
const MAX_TEXT_BYTES: usize = 256 << 20;

pub(super) fn read_model(
    path: &Path,
    loader: &Loader,
    cancellation: &Cancellation,
) -> ParseResult<ParsedModel> {
    let contents = input::read_stream(loader, path, MAX_BYTES, |file| {
        let (magic, mut file) = input::peek_bytes(file, 6)?;
        if magic != b"\xfd7zXZ\0" {
            return read_archive(&mut file, cancellation);
        }
        let mut decompressed = XzReader::new(BufReader::new(file), true).take(MAX_BYTES);
        let contents = read_archive(&mut decompressed, cancellation)?;
        io::copy(&mut decompressed, &mut io::sink())?; // The checksum is verified at the end.
        Ok(contents)
    })?;
    contents.into_model()
}

fn read_archive(file: &mut dyn Read, cancellation: &Cancellation) -> ParseResult<Contents> {
    let mut archive = tar::Archive::new(file);
    let mut contents = None;
    for entry in archive.entries()? {
        let mut entry = match entry {
            Err(_) if contents.is_none() => {
                reject!("not a UMB file: expected a tar archive, plain or compressed with gzip or xz")
            }
            entry => entry?,
        };
        if !entry.header().entry_type().is_file() {
            continue;
        }
        let name = String::from_utf8_lossy(&entry.path_bytes()).trim_prefix("./").trim_prefix('/').to_owned();
        let add_name = |error: crate::ParseError| error.add_context(Quoted(&name));
        match &mut contents {
            None if name == "index.json" => {
                let json = input::read_all(entry.take(MAX_INDEX_BYTES), cancellation)?;
                contents = Some(Contents::new(Index::parse(&json).map_err(add_name)?));
            }
            None if name.ends_with(".bin") => reject!("`index.json` must come before {}", Quoted(&name)),
            None => {}
            Some(contents) => {
                let byte_count = entry.size();
                contents
                    .add_entry(&name, Entry { reader: &mut entry, byte_count, cancellation })
                    .map_err(add_name)?;
            }
        }
    }
    // A tar reader stops without an error where a file is truncated between two entries, and the entries
    // that are lost would be read as zeros. It has consumed the first of the two final blocks.
    let is_complete = archive.into_inner().read_exact(&mut [0; 512]).is_ok();
    match contents {
        Some(contents) if is_complete => Ok(contents),
        Some(_) => reject!("the archive is truncated"),
        None => reject!("not a UMB file: there is no `index.json`"),
    }
}

/// The entries read so far. An absent array is empty.
struct Contents {
    index: Index,
    first_choice: Vec<u32>,
    first_branch: Vec<u32>,
    targets: Vec<u32>,
    probabilities: Vec<f64>,
    initial_states: Vec<u32>,
    actions: ActionLabels,
    /// By identifier.
    labels: HashMap<String, Vec<u32>>,
    /// By identifier and entity.
    rewards: HashMap<(String, String), Vec<f64>>,
}

impl Contents {
    fn new(index: Index) -> Self {
        Self {
            index,
            first_choice: Vec::new(),
            first_branch: Vec::new(),
            targets: Vec::new(),
            probabilities: Vec::new(),
            initial_states: Vec::new(),
            actions: ActionLabels::default(),
            labels: HashMap::new(),
            rewards: HashMap::new(),
        }
    }

    /// Ignores valuations and other entries that do not affect a value.
    fn add_entry(&mut self, name: &str, entry: Entry<'_>) -> ParseResult<()> {
        let Index { transition_system: system, annotations, .. } = &self.index;
        match name.split('/').collect::<Vec<_>>()[..] {
            ["state-to-choices.bin"] => {
                self.first_choice = entry.read_offsets(system.state_count, system.choice_count)?
            }
            ["choice-to-branches.bin"] => {
                self.first_branch = entry.read_offsets(system.choice_count, system.branch_count)?
            }
            ["branch-to-target.bin"] => {
                self.targets = entry.read_indices(system.branch_count, system.state_count)?
            }
            ["branch-to-probability.bin"] => match &system.probability_type {
                Some(value_type) => {
                    self.probabilities = entry.read_numbers(system.branch_count, value_type)?
                }
                None => reject!("`index.json` states no `branch-probability-type`"),
            },
            ["state-is-initial.bin"] => self.initial_states = entry.read_bit_set(system.state_count)?,
            ["actions", "choices", file] if system.action_count > 0 => match file {
                "values.bin" => {
                    self.actions.indices =
                        entry.read_short_indices(system.choice_count, system.action_count)?
                }
                "string-mapping.bin" => {
                    self.actions.offsets = entry.read_indices(system.action_count + 1, MAX_TEXT_BYTES + 1)?
                }
                "strings.bin" => self.actions.text = entry.read_bytes(MAX_TEXT_BYTES)?,
                _ => {}
            },
            ["annotations", "aps", identifier, "states", "values.bin"]
                if annotations.labels.contains_key(identifier) =>
            {
                self.labels.insert(identifier.into(), entry.read_bit_set(system.state_count)?);
            }
            ["annotations", "rewards", identifier, entity, "values.bin"]
                if let Some(reward) = annotations.rewards.get(identifier)
                    && reward.applies_to.iter().any(|known| known == entity)
                    && let Some(count) = system.get_count(entity) =>
            {
                self.rewards.insert(
                    (identifier.into(), entity.into()),
                    entry.read_numbers(count, &reward.value_type)?,
                );
            }
            _ => {}
        }
        Ok(())
    }

    fn into_model(mut self) -> ParseResult<ParsedModel> {
        let Index { transition_system: system, annotations, .. } = &self.index;
        let first_choice = complete_offsets(
            "state-to-choices.bin",
            self.first_choice,
            system.state_count,
            system.choice_count,
        )?;
        let first_branch = complete_offsets(
            "choice-to-branches.bin",
            self.first_branch,
            system.choice_count,
            system.branch_count,
        )?;
        self.targets.resize(system.branch_count, 0);
        self.probabilities.resize(system.branch_count, f64::from(system.probability_type.is_none()));
        let choice_counts = first_choice.array_windows().map(|[start, end]| (end - start) as usize);
        let action_count = choice_counts.clone().max().unwrap_or_default();
        let mut choice_actions = Vec::with_capacity(system.choice_count);
        choice_actions.extend(choice_counts.flat_map(|count| 0..count));
        let mut arrays = Arrays {
            first_choice,
            choice_actions,
            start: self.initial_states.iter().map(|&state| (state as usize, 1.0)).collect(),
            ..Arrays::new(
                system.state_count,
                action_count,
                first_branch,
                self.targets,
                self.probabilities,
                Rewards::Absent,
            )
        };
        let get_name = |identifier: &String, annotation: &Annotation| {
            annotation.alias.as_ref().unwrap_or(identifier).clone()
        };
        for (identifier, label) in &annotations.labels {
            let states = self.labels.remove(identifier).unwrap_or_default();
            arrays.labels.push(Label { name: get_name(identifier, label), states });
        }
        if arrays.labels.iter().all(|label| label.name != "init") {
            arrays.labels.push(Label { name: "init".into(), states: self.initial_states });
        }
        for (identifier, reward) in &annotations.rewards {
            let [states, choices, branches] = ["states", "choices", "branches"]
                .map(|entity| self.rewards.remove(&(identifier.clone(), entity.into())).unwrap_or_default());
            let rewards = Rewards::PerChoice(sum_rewards(&arrays, &states, choices, &branches));
            let name = get_name(identifier, reward);
            match Objective::from_name(&name) {
                Some(objective) if objective.name() == name && annotations.rewards.len() == 1 => {
                    arrays.rewards = rewards;
                    arrays.objective = objective;
                }
                _ => arrays.named_rewards.push(NamedRewards { name, rewards }),
            }
        }
        let notes = [
            (system.observation_count > 0).then(build_fully_observed_note),
            self.actions.apply(&mut arrays)?,
        ];
        Ok(ParsedModel { arrays, discount: None, notes: notes.into_iter().flatten().collect() })
    }
}

/// Absent offsets mean that each of `count` ranges has one item.
fn complete_offsets(name: &str, offsets: Vec<u32>, count: usize, total: usize) -> ParseResult<Vec<u32>> {
    match offsets.is_empty() {
        false => Ok(offsets),
        true if count == total => Ok((0..=count as u32).collect()),
        true => reject!("`{name}` is missing"),
    }
}

/// The expected reward of each choice: its state's, its own and its branches'. An empty array is zero.
fn sum_rewards(arrays: &Arrays, states: &[f64], mut choices: Vec<f64>, branches: &[f64]) -> Vec<f64> {
    choices.resize(arrays.choice_actions.len(), 0.0);
    for (&[start, end], reward) in arrays.first_choice.array_windows().zip(states) {
        choices[start as usize..end as usize].iter_mut().for_each(|total| *total += reward);
    }
    if !branches.is_empty() {
        for (&[start, end], total) in arrays.first_outcome.array_windows().zip(&mut choices) {
            *total += (start as usize..end as usize)
                .map(|branch| arrays.probabilities[branch] * branches[branch])
                .sum::<f64>();
        }
    }
    choices
}
