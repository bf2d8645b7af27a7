//! The checks and the normalisation that every model passes.

use alloc::format;
use alloc::vec::Vec;

use super::arrays::{Arrays, Rewards, iter_ranges};
use super::error::ModelError;
use super::quoted::Quoted;

/// The maximum number of states, actions or transitions: an index leaves the top bit of a `u32` free.
pub(super) const MAX_COUNT: usize = i32::MAX as usize;
/// How far a sum of probabilities may always differ from 1. It admits single-precision input.
pub(super) const SUM_TOLERANCE: f64 = 1e-6;
/// A probability this far below 0 is round-off, as in `1 - 0.9 - 0.1`, and is read as 0.
const NEGATIVE_ROUND_OFF: f64 = -2.0 * f32::EPSILON as f64;

impl Arrays {
    /// Validates the arrays, removes impossible outcomes and choices that are not offered, and normalises
    /// the probabilities. With `rescale`, any positive sum is accepted. Returns the number of choices
    /// that needed `rescale`.
    pub(super) fn validate(&mut self, rescale: bool) -> Result<usize, ModelError> {
        self.check_lengths()?;
        if self.first_choice.is_empty() && self.choice_actions.is_empty() {
            self.list_nonempty_rows()?;
        }
        self.check_choices()?;
        self.remove_impossible_outcomes();
        self.remove_unavailable_choices()?;
        if self.successors.is_empty() {
            return Err(ModelError::Empty);
        }
        self.check_numbers()?;
        self.check_annotations()?;
        normalise_start(&mut self.start, self.states.count())?;
        self.normalise_probabilities(rescale)
    }

    fn check_lengths(&self) -> Result<(), ModelError> {
        let outcome_count = self.successors.len();
        let counts = [
            ("states", self.states.count()),
            ("actions", self.actions.count()),
            ("transitions", outcome_count),
        ];
        if let Some(&(what, _)) = counts.iter().find(|(_, count)| *count > MAX_COUNT) {
            return Err(ModelError::TooLarge { what, limit: MAX_COUNT });
        }
        (outcome_count > 0).ok_or(ModelError::Empty)?;
        check_offsets("row offsets", &self.first_outcome, outcome_count)?;
        check_length("probabilities", self.probabilities.len(), outcome_count)?;
        if !self.terminal.is_empty() {
            check_length("terminal flags", self.terminal.len(), outcome_count)?;
        }
        self.iter_rewards().try_for_each(|rewards| match rewards {
            Rewards::PerChoice(amounts) => {
                check_length("rewards", amounts.len(), self.first_outcome.len() - 1)
            }
            Rewards::PerOutcome(amounts) => check_length("rewards", amounts.len(), outcome_count),
            Rewards::Absent => Ok(()),
        })
    }

    /// Converts the full table of states × actions into a list of the rows that have outcomes.
    fn list_nonempty_rows(&mut self) -> Result<(), ModelError> {
        let (state_count, action_count) = (self.states.count(), self.actions.count());
        check_length("rows", self.first_outcome.len() - 1, state_count.saturating_mul(action_count))?;
        let is_kept: Vec<bool> = iter_ranges(&self.first_outcome).map(|row| !row.is_empty()).collect();
        self.first_choice.push(0);
        for state_rows in is_kept.chunks(action_count) {
            self.choice_actions.extend((0..action_count).filter(|&action| state_rows[action]));
            self.first_choice.push(self.choice_actions.len() as u32);
        }
        self.retain_choice_rewards(&is_kept);
        self.first_outcome.dedup();
        Ok(())
    }

    fn check_choices(&self) -> Result<(), ModelError> {
        let choice_count = self.first_outcome.len() - 1;
        check_length("state offsets", self.first_choice.len(), self.states.count() + 1)?;
        check_offsets("state offsets", &self.first_choice, choice_count)?;
        check_length("actions of choices", self.choice_actions.len(), choice_count)?;
        for (state, choices) in iter_ranges(&self.first_choice).enumerate() {
            let actions = &self.choice_actions[choices];
            if !actions.is_sorted_by(|a, b| a < b) || actions.last() >= Some(&self.actions.count()) {
                return Err(ModelError::Shape(format!(
                    "the actions of state {} must be strictly increasing and below {}",
                    Quoted(&self.states.name(state)),
                    self.actions.count()
                )));
            }
        }
        Ok(())
    }

    fn remove_impossible_outcomes(&mut self) {
        let is_impossible = |probability: &f64| (NEGATIVE_ROUND_OFF..=0.0).contains(probability);
        if self.probabilities.iter().any(is_impossible) {
            let is_kept: Vec<bool> = self.probabilities.iter().map(|entry| !is_impossible(entry)).collect();
            self.retain_outcomes(&is_kept);
        }
    }

    /// Removes the choices that have no outcomes, or a reward of −∞.
    fn remove_unavailable_choices(&mut self) -> Result<(), ModelError> {
        let forbidden_amount = self.objective.convert(f64::NEG_INFINITY);
        let is_kept: Vec<bool> = iter_ranges(&self.first_outcome)
            .enumerate()
            .map(|(choice, row)| {
                !row.is_empty() && !self.rewards.get_amounts(choice, row).contains(&forbidden_amount)
            })
            .collect();
        if !is_kept.contains(&false) {
            return Ok(());
        }
        // A state whose every action is forbidden has the value −∞. As a terminal state it would have 0.
        for (state, choices) in iter_ranges(&self.first_choice).enumerate() {
            let has_outcomes = self.first_outcome[choices.start] < self.first_outcome[choices.end];
            if has_outcomes && !is_kept[choices].contains(&true) {
                return Err(ModelError::Shape(format!(
                    "state {} has no action with a finite {}",
                    Quoted(&self.states.name(state)),
                    self.objective.name()
                )));
            }
        }
        let is_outcome_kept: Vec<bool> = iter_ranges(&self.first_outcome)
            .zip(&is_kept)
            .flat_map(|(row, &kept)| row.map(move |_| kept))
            .collect();
        self.retain_outcomes(&is_outcome_kept);
        self.retain_choice_rewards(&is_kept);
        retain_by_mask(&mut self.choice_actions, &is_kept);
        compact_offsets(&mut self.first_choice, &is_kept);
        self.first_outcome.dedup();
        Ok(())
    }

    fn retain_outcomes(&mut self, is_kept: &[bool]) {
        retain_by_mask(&mut self.successors, is_kept);
        retain_by_mask(&mut self.probabilities, is_kept);
        retain_by_mask(&mut self.terminal, is_kept);
        compact_offsets(&mut self.first_outcome, is_kept);
        for rewards in self.iter_rewards_mut() {
            if let Rewards::PerOutcome(amounts) = rewards {
                retain_by_mask(amounts, is_kept);
            }
        }
    }

    fn retain_choice_rewards(&mut self, is_kept: &[bool]) {
        for rewards in self.iter_rewards_mut() {
            if let Rewards::PerChoice(amounts) = rewards {
                retain_by_mask(amounts, is_kept);
            }
        }
    }

    fn iter_rewards_mut(&mut self) -> impl Iterator<Item = &mut Rewards> {
        core::iter::once(&mut self.rewards)
            .chain(self.named_rewards.iter_mut().map(|named| &mut named.rewards))
    }

    fn check_numbers(&self) -> Result<(), ModelError> {
        let reject_choice = |choice, what, value| {
            let (state, action) = self.name_choice(choice);
            Err(ModelError::Number { state, action, what, value })
        };
        let reject_outcome = |outcome: usize, what, value| {
            reject_choice(
                self.first_outcome.partition_point(|&first| first as usize <= outcome) - 1,
                what,
                value,
            )
        };
        let state_count = self.states.count();
        if let Some(outcome) = self.successors.iter().position(|&next| next as usize >= state_count) {
            return reject_outcome(outcome, "successor", self.successors[outcome].into());
        }
        if let Some(outcome) =
            self.probabilities.iter().position(|entry| !(0.0..f64::INFINITY).contains(entry))
        {
            return reject_outcome(outcome, "probability", self.probabilities[outcome]);
        }
        for rewards in self.iter_rewards() {
            let (Rewards::PerChoice(amounts) | Rewards::PerOutcome(amounts)) = rewards else { continue };
            let Some(index) = amounts.iter().position(|amount| !amount.is_finite()) else { continue };
            return match rewards {
                Rewards::PerChoice(_) => reject_choice(index, self.objective.name(), amounts[index]),
                _ => reject_outcome(index, self.objective.name(), amounts[index]),
            };
        }
        Ok(())
    }

    fn check_annotations(&mut self) -> Result<(), ModelError> {
        let default_name = (self.rewards != Rewards::Absent).then(|| self.objective.name());
        check_unique(
            "reward",
            default_name.into_iter().chain(self.named_rewards.iter().map(|named| &*named.name)),
        )?;
        check_unique("label", self.labels.iter().map(|label| &*label.name))?;
        for label in &mut self.labels {
            label.states.sort_unstable();
            label.states.dedup();
            if let Some(state) = label.states.last().filter(|&&state| state as usize >= self.states.count()) {
                let name = Quoted(&label.name);
                return Err(ModelError::Shape(format!(
                    "label {name} has state {state}, which does not exist"
                )));
            }
        }
        Ok(())
    }

    fn normalise_probabilities(&mut self, rescale: bool) -> Result<usize, ModelError> {
        let mut rescaled_count = 0;
        for (choice, outcomes) in iter_ranges(&self.first_outcome).enumerate() {
            let row = &mut self.probabilities[outcomes];
            let sum: f64 = row.iter().sum();
            if (sum - 1.0).abs() > SUM_TOLERANCE {
                if !(rescale && sum.is_finite()) {
                    let (state, action) = self.name_choice(choice);
                    return Err(ModelError::Sum { state, action, sum });
                }
                rescaled_count += 1;
            }
            if !is_normalised(sum, row.len()) {
                row.iter_mut().for_each(|probability| *probability /= sum);
            }
        }
        Ok(rescaled_count)
    }
}

/// Validates the weights of start states, and scales them to sum to 1.
pub(super) fn normalise_start(start: &mut Vec<(usize, f64)>, state_count: usize) -> Result<(), ModelError> {
    if start.is_empty() {
        return Ok(());
    }
    let sum: f64 = start.iter().map(|&(_, weight)| weight).sum();
    let is_valid = |&(state, weight): &(usize, f64)| state < state_count && weight >= 0.0;
    if !(start.iter().all(is_valid) && sum > 0.0 && sum.is_finite()) {
        return Err(ModelError::Shape("the start must be a distribution over the model's states".into()));
    }
    start.retain(|&(_, weight)| weight > 0.0);
    if !is_normalised(sum, start.len()) {
        start.iter_mut().for_each(|(_, weight)| *weight /= sum);
    }
    Ok(())
}

/// Whether `sum` is as close to 1 as scaling would bring it. A model that is saved and loaded is
/// therefore not scaled a second time.
fn is_normalised(sum: f64, term_count: usize) -> bool {
    (sum - 1.0).abs() <= term_count as f64 * f64::EPSILON
}

fn retain_by_mask<T>(items: &mut Vec<T>, is_kept: &[bool]) {
    let mut is_kept = is_kept.iter();
    items.retain(|_| is_kept.next() == Some(&true));
}

/// Updates `offsets` into an array after [`retain_by_mask`] has been applied to it.
fn compact_offsets(offsets: &mut [u32], is_kept: &[bool]) {
    let mut start = 0;
    let mut kept_count = 0;
    for offset in offsets {
        let end = *offset as usize;
        kept_count += is_kept[start..end].iter().filter(|&&kept| kept).count() as u32;
        start = end;
        *offset = kept_count;
    }
}

fn check_unique<'a>(what: &str, mut names: impl Iterator<Item = &'a str>) -> Result<(), ModelError> {
    let mut earlier_names = hashbrown::HashSet::new();
    match names.find(|&name| !earlier_names.insert(name)) {
        Some(name) => Err(ModelError::Shape(format!("the {what} {} is defined twice", Quoted(name)))),
        None => Ok(()),
    }
}

pub(super) fn check_length(what: &str, length: usize, expected: usize) -> Result<(), ModelError> {
    (length == expected)
        .ok_or_else(|| ModelError::Shape(format!("expected {expected} {what}, but found {length}")))
}

fn check_offsets(what: &str, offsets: &[u32], end: usize) -> Result<(), ModelError> {
    (offsets.first() == Some(&0) && offsets.is_sorted() && offsets[offsets.len() - 1] as usize == end)
        .ok_or_else(|| ModelError::Shape(format!("the {what} must increase from 0 to {end}")))
}
