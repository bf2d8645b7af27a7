//! Cassandra's format for MDPs and POMDPs, read as the underlying, fully observed MDP.

mod parse;
mod tables;
mod tokens;

use std::path::Path;

use files::Loader;
use hashbrown::HashMap;
use hashbrown::hash_map::Entry::{Occupied, Vacant};
use mdp_core::finite::{Builder, ModelError, Outcome};

use self::parse::{Description, MAX_ENTRIES, parse_description};
use self::tables::{Entry, normalise_row};
use super::parsed::{ParsedModel, ReadOptions, build_fully_observed_note};
use crate::input::{self, ParseError, ParseResult, Quoted, reject};

const MAX_BYTES: u64 = 1 << 30;

pub(super) fn read_model(path: &Path, loader: &Loader, options: &ReadOptions) -> ParseResult<ParsedModel> {
    let file = parse_description(&input::read_text(loader, path, MAX_BYTES)?, options)?;
    let builder = expand_transitions(&file, options)?;
    let notes = (file.observations.count() > 0).then(build_fully_observed_note).into_iter().collect();
    let discount = file.discount;
    drop(file);
    Ok(ParsedModel { arrays: builder.into_arrays().map_err(ParseError::new)?, discount, notes })
}

fn expand_transitions(file: &Description, options: &ReadOptions) -> ParseResult<Builder> {
    let Description { states, actions, transitions, start, .. } = file;
    let rows = (0..states.count()).flat_map(|state| (0..actions.count()).map(move |action| [action, state]));
    // The exact count takes a pass over all rows, so it is made only if the quick bound is too large.
    if transitions.count_stated_entries([actions.count(), states.count()], states.count(), start)
        > MAX_ENTRIES
    {
        let mut entry_count = 0;
        for row in rows.clone() {
            options.cancellation.check()?;
            entry_count += transitions.count_row_entries(row, states.count(), start);
            check_entry_count("T", entry_count)?;
        }
    }
    let mut builder = Builder::with(states.clone(), actions.clone());
    builder.objective(file.objective.unwrap_or_default());
    for entry in start {
        builder.start(entry.column, entry.probability);
    }
    let mut averager = RewardAverager { file, rescale: options.rescale, rows: HashMap::new(), term_count: 0 };
    for [action, state] in rows {
        options.cancellation.check()?;
        let row = transitions.expand_row([action, state], states.count(), start);
        if row.is_empty() {
            let (state, action) = (states.name(state).into(), actions.name(action).into());
            return Err(ParseError::new(ModelError::Sum { state, action, sum: 0.0 }));
        }
        for Entry { column: next, probability, decimals } in row {
            let reward = averager.compute_expected_reward(action, state, next)?;
            builder.add(state, action, Outcome::new(next, probability, reward)).rounded_to(decimals);
        }
    }
    Ok(builder)
}

fn check_entry_count(table: &str, entry_count: usize) -> ParseResult<()> {
    if entry_count > MAX_ENTRIES {
        reject!("`{table}` expands to more than the limit of {MAX_ENTRIES} entries");
    }
    Ok(())
}

/// Averages rewards over the observation.
struct RewardAverager<'a> {
    file: &'a Description,
    rescale: bool,
    /// The rows of `O` that have been expanded, by action and next state.
    rows: HashMap<[usize; 2], Vec<Entry>>,
    term_count: usize,
}

impl RewardAverager<'_> {
    /// `Σₒ O(a, s′, o) R(a, s, s′, o)`.
    fn compute_expected_reward(&mut self, action: usize, state: usize, next: usize) -> ParseResult<f64> {
        let Description { states, actions, observations, observation_model, rewards, .. } = self.file;
        if !rewards.depends_on_observations() {
            return Ok(rewards.get_reward([action, state, next, 0]));
        }
        let row = match self.rows.entry([action, next]) {
            Occupied(slot) => slot.into_mut(),
            Vacant(slot) => {
                let mut row = observation_model.expand_row([action, next], observations.count(), &[]);
                if let Err(sum) = normalise_row(&mut row, self.rescale) {
                    reject!(
                        "the probabilities of the observations for action {} and state {} sum to {}, not 1",
                        Quoted(&actions.name(action)),
                        Quoted(&states.name(next)),
                        sum as f32
                    );
                }
                slot.insert(row)
            }
        };
        self.term_count += row.len();
        check_entry_count("R", self.term_count)?;
        Ok(row
            .iter()
            .map(|entry| entry.probability * rewards.get_reward([action, state, next, entry.column]))
            .sum())
    }
}
