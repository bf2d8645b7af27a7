//! The maximum-likelihood model of a finite problem, from counts of its transitions.

use std::iter::successors;

use mdp_core::SettingError;
use serde::{Deserialize, Serialize};

use crate::stored::{MAX_COUNT, ensure_consistent};

/// The observed outcomes of each table entry, as linked lists in one buffer.
///
/// Memory is four bytes for each entry, plus one [`OutcomeCount`] for each distinct transition.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct EmpiricalModel {
    /// For each entry, the link to its newest outcome.
    heads: Vec<Link>,
    outcomes: Vec<OutcomeCount>,
}

/// An index into `outcomes`, plus 1. Zero ends a list.
type Link = u32;

/// The statistics of one distinct transition.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct OutcomeCount {
    pub next_state: usize,
    pub is_terminal: bool,
    pub count: u64,
    pub mean_reward: f64,
    /// The sum of the squared deviations of the rewards from their mean.
    #[serde(default)]
    pub reward_squares: f64,
    previous: Link,
}

impl EmpiricalModel {
    pub fn new(entry_count: usize) -> Self {
        Self { heads: vec![0; entry_count], outcomes: Vec::new() }
    }

    pub fn resize(&mut self, entry_count: usize) {
        self.heads.resize(entry_count, 0);
    }

    /// Counts one outcome of `entry`, and returns the count of that outcome.
    #[inline]
    pub fn record(&mut self, entry: usize, reward: f64, next: usize, terminal: bool) -> u64 {
        let is_same = |outcome: &OutcomeCount| (outcome.next_state, outcome.is_terminal) == (next, terminal);
        let found = self.iter_indices(entry).find(|&index| is_same(&self.outcomes[index]));
        if let Some(index) = found {
            let outcome = &mut self.outcomes[index];
            let deviation = reward - outcome.mean_reward;
            outcome.count += 1;
            outcome.mean_reward += deviation / outcome.count as f64;
            outcome.reward_squares += deviation * (reward - outcome.mean_reward);
            outcome.count
        } else {
            let previous = self.heads[entry];
            let outcome = OutcomeCount {
                next_state: next,
                is_terminal: terminal,
                count: 1,
                mean_reward: reward,
                reward_squares: 0.0,
                previous,
            };
            self.outcomes.push(outcome);
            self.heads[entry] = Link::try_from(self.outcomes.len()).expect("2³² outcomes exceed the memory");
            1
        }
    }

    #[inline]
    pub fn is_visited(&self, entry: usize) -> bool {
        self.heads[entry] != 0
    }

    #[inline]
    pub fn iter_outcomes(&self, entry: usize) -> impl Iterator<Item = &OutcomeCount> + Clone {
        self.iter_indices(entry).map(|index| &self.outcomes[index])
    }

    #[inline]
    pub fn count_samples(&self, entry: usize) -> u64 {
        self.iter_outcomes(entry).map(|outcome| outcome.count).sum()
    }

    /// Each outcome of `entry` with its relative frequency.
    #[inline]
    pub fn iter_probabilities(&self, entry: usize) -> impl Iterator<Item = (&OutcomeCount, f64)> + Clone {
        let total = self.count_samples(entry) as f64;
        self.iter_outcomes(entry).map(move |outcome| (outcome, outcome.count as f64 / total))
    }

    /// The one-step look-ahead `Σ P(s′ | s, a) (R + γ V(s′))`, or `None` if `entry` is unvisited.
    #[inline]
    pub fn compute_look_ahead(
        &self,
        entry: usize,
        discount: f64,
        mut value: impl FnMut(usize) -> f64,
    ) -> Option<f64> {
        let mut next_value =
            |outcome: &OutcomeCount| if outcome.is_terminal { 0.0 } else { value(outcome.next_state) };
        self.iter_probabilities(entry)
            .map(|(outcome, probability)| {
                probability * (outcome.mean_reward + discount * next_value(outcome))
            })
            .reduce(|sum, term| sum + term)
    }

    #[inline]
    fn iter_indices(&self, entry: usize) -> impl Iterator<Item = usize> + Clone {
        let to_index = |link: Link| (link as usize).checked_sub(1);
        successors(to_index(self.heads[entry]), move |&index| to_index(self.outcomes[index].previous))
    }

    pub fn validate(&self, state_count: usize, entry_count: usize) -> Result<(), SettingError> {
        let are_heads_valid = self.heads.iter().all(|&link| link as usize <= self.outcomes.len());
        ensure_consistent("heads", self.heads.len() == entry_count && are_heads_valid)?;
        let total = self.outcomes.iter().fold(0_u64, |total, outcome| total.saturating_add(outcome.count));
        // Links point backward, so every list ends.
        let are_outcomes_valid = self.outcomes.iter().enumerate().all(|(index, outcome)| {
            outcome.previous as usize <= index && outcome.next_state < state_count && outcome.count > 0
        });
        ensure_consistent("outcomes", are_outcomes_valid && total <= MAX_COUNT)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn outcomes_have_their_frequency_mean_and_variance() {
        let mut model = EmpiricalModel::new(2);
        for (next, reward) in [(0, 0.0), (1, 1.0), (1, 2.0), (1, 3.0)] {
            model.record(0, reward, next, false);
        }
        let value = |next: usize| [0.0, 8.0][next];
        assert_eq!(model.compute_look_ahead(0, 0.5, value), Some(0.75 * (2.0 + 0.5 * 8.0)));
        assert_eq!(model.compute_look_ahead(1, 0.5, value), None);
        assert!(model.iter_outcomes(0).map(|outcome| outcome.reward_squares).eq([2.0, 0.0]));
    }
}
