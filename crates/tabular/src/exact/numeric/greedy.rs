//! The greedy step for a range of states, with action elimination.
//!
//! Each choice keeps an upper bound on its value, which rises by `γ max ΔV` in a sweep but never
//! exceeds `r + γ max V`. The choice is skipped while that bound is below the value of the current
//! action (Hastings and van Nunen 1977).

use std::ops::Range;

use super::bound::{Problem, TIE_THRESHOLD};
use super::policy_rows::PolicyRows;
use crate::exact::sparse::{Row, SparseModel};

/// The number of rows whose cache misses overlap.
const PREFETCH_BATCH_SIZE: usize = 64;

/// How far the value of a choice can exceed its stored upper bound, and its reward.
#[derive(Clone, Copy)]
pub struct Allowance {
    /// The total increase of every upper bound since the start.
    pub drift: f64,
    pub max_future_value: f64,
    /// The improvement below which a choice may be skipped.
    pub margin: f64,
}

/// The states that one thread processes at a time. Slices of values and policies cover only these.
pub struct Partition {
    pub states: Range<usize>,
    pub rows: PolicyRows,
    /// The value of each choice when it was last computed, minus the drift at that time.
    upper_bounds: Vec<f64>,
}

impl Partition {
    pub fn new(model: &SparseModel<'_>, states: Range<usize>) -> Self {
        Self { rows: PolicyRows::new(model, states.len()), upper_bounds: Vec::new(), states }
    }

    pub fn set_policy(&mut self, model: &SparseModel<'_>, policy: &[u32]) {
        let choices = (0..).zip(policy).filter_map(|(index, &offset)| {
            Some((index, model.get_choices(self.states.start + index as usize).nth(offset as usize)? as u32))
        });
        visit_rows(model, &choices.collect::<Vec<_>>(), |index, _, row| self.rows.set(index, row));
    }

    /// Compares the backups of the current actions, in `best`, with those of the other actions.
    /// `values` covers all states.
    pub fn improve_actions(
        &mut self,
        &Problem { model, discount, .. }: &Problem<'_>,
        allowance: Allowance,
        values: &[f64],
        best: &mut [f64],
        policy: &mut [u32],
    ) {
        let candidates = self.list_candidates(model, allowance, best, policy);
        let first_choice = &model.first_choice[self.states.start..=self.states.end];
        let base = first_choice[0] as usize;
        visit_rows(model, &candidates, |_, choice, row| {
            self.upper_bounds[choice - base] = row.compute_backup(discount, values);
        });
        let mut changed_indices = Vec::new();
        for (index, choice) in candidates {
            let (index, backup) = (index as usize, &mut self.upper_bounds[choice as usize - base]);
            if *backup > best[index] + TIE_THRESHOLD * best[index].abs() {
                (best[index], policy[index]) = (*backup, choice - first_choice[index]);
                changed_indices.push(index);
            }
            *backup -= allowance.drift;
        }
        changed_indices.dedup();
        for index in changed_indices {
            self.rows.set(index, model.get_row((first_choice[index] + policy[index]) as usize));
        }
    }

    /// Lists the state's index and the choice wherever a bound exceeds `best`. Doing that first,
    /// without branches, lets their rows load from memory together.
    fn list_candidates(
        &mut self,
        model: &SparseModel<'_>,
        Allowance { drift, max_future_value, margin }: Allowance,
        best: &[f64],
        policy: &[u32],
    ) -> Vec<(u32, u32)> {
        let first_choice = &model.first_choice[self.states.start..=self.states.end];
        let base = first_choice[0] as usize;
        let rewards = &model.rewards[base..first_choice[best.len()] as usize];
        if self.upper_bounds.is_empty() {
            self.upper_bounds = rewards.to_vec();
        }
        let mut candidates = vec![(0, 0); rewards.len() + 1];
        let mut candidate_count = 0;
        for (index, &[start, end]) in first_choice.array_windows().enumerate() {
            let choices = start as usize - base..end as usize - base;
            let upper_bounds = &mut self.upper_bounds[choices.clone()];
            let Some(current) = upper_bounds.get_mut(policy[index] as usize) else { continue };
            *current = best[index] - drift;
            let (min_bound, min_reward) = (*current + margin, best[index] - max_future_value + margin);
            for ((choice, &upper_bound), &reward) in (start..).zip(&*upper_bounds).zip(&rewards[choices]) {
                candidates[candidate_count] = (index as u32, choice);
                candidate_count += usize::from((upper_bound > min_bound) & (reward > min_reward));
            }
        }
        candidates.truncate(candidate_count);
        candidates
    }
}

/// Calls `visit` with each pair of a state's index and a choice, and the row of that choice.
#[inline]
fn visit_rows(model: &SparseModel<'_>, pairs: &[(u32, u32)], mut visit: impl FnMut(usize, usize, Row<'_>)) {
    for batch in pairs.chunks(PREFETCH_BATCH_SIZE) {
        let rows = batch.iter().map(|&(_, choice)| model.get_row(choice as usize));
        rows.clone().for_each(Row::prefetch);
        batch
            .iter()
            .zip(rows)
            .for_each(|(&(index, choice), row)| visit(index as usize, choice as usize, row));
    }
}

/// Sets `chosen` to the offset of the best of `rows` unless it ties with that, and returns its value,
/// which is 0 in a terminal state.
#[inline(always)]
pub fn select_action<'a>(
    rows: impl Iterator<Item = Row<'a>> + Clone,
    chosen: &mut u32,
    evaluate: impl Fn(Row<'a>) -> f64,
) -> f64 {
    let (mut best, mut current) = (f64::NEG_INFINITY, 0.0);
    for (offset, row) in (0..).zip(rows.clone()) {
        let value = evaluate(row);
        current = if offset == *chosen { value } else { current };
        best = if value > best { value } else { best };
    }
    if best - current > TIE_THRESHOLD * best.abs() {
        *chosen = rows.clone().position(|row| evaluate(row) == best).unwrap_or(0) as u32;
        return best;
    }
    current
}
