//! The rows that a policy uses, packed together so that sweeps over them stay in cache.

use crate::exact::sparse::{Row, SparseModel};

/// Copies of one row for each of a number of states.
pub struct PolicyRows {
    slots: Vec<Slot>,
    /// The number of outcomes that each slot has room for.
    capacities: Vec<u32>,
    successors: Vec<u32>,
    probabilities: Vec<f64>,
}

#[derive(Clone, Copy, Default)]
struct Slot {
    start: u32,
    end: u32,
    reward: f64,
}

impl PolicyRows {
    /// Empty rows for `state_count` of the states of `model`.
    pub fn new(model: &SparseModel<'_>, state_count: usize) -> Self {
        let mean_length = model.transition_count().div_ceil(model.choice_count().max(1));
        let capacity = model.transition_count().min(state_count * mean_length);
        Self {
            slots: vec![Slot::default(); state_count],
            capacities: vec![0; state_count],
            successors: Vec::with_capacity(capacity),
            probabilities: Vec::with_capacity(capacity),
        }
    }

    #[inline]
    pub fn set(&mut self, index: usize, Row { reward, successors, probabilities }: Row<'_>) {
        let slot = &mut self.slots[index];
        let length = successors.len() as u32;
        if length > self.capacities[index] {
            self.capacities[index] = length;
            slot.start = self.successors.len() as u32;
            self.successors.extend_from_slice(successors);
            self.probabilities.extend_from_slice(probabilities);
        } else {
            self.successors[slot.start as usize..][..successors.len()].copy_from_slice(successors);
            self.probabilities[slot.start as usize..][..successors.len()].copy_from_slice(probabilities);
        }
        *slot = Slot { start: slot.start, end: slot.start + length, reward };
    }

    pub fn state_count(&self) -> usize {
        self.slots.len()
    }

    pub fn transition_count(&self) -> usize {
        self.successors.len()
    }

    /// The row of a terminal state is empty.
    #[inline]
    pub fn get(&self, index: usize) -> Row<'_> {
        let Slot { start, end, reward } = self.slots[index];
        let outcomes = start as usize..end as usize;
        Row {
            reward,
            successors: &self.successors[outcomes.clone()],
            probabilities: &self.probabilities[outcomes],
        }
    }

    #[inline]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Row<'_>> {
        let successors = &self.successors[..];
        let probabilities = &self.probabilities[..successors.len()];
        self.slots.iter().map(move |&Slot { start, end, reward }| {
            let outcomes = start as usize..end as usize;
            Row { reward, successors: &successors[outcomes.clone()], probabilities: &probabilities[outcomes] }
        })
    }

    /// Sets `backups` to `r + γ P V`, where `V` is `values`.
    pub fn compute_backups(&self, discount: f64, values: &[f64], backups: &mut [f64]) {
        for (backup, row) in backups.iter_mut().zip(self.iter()) {
            *backup = row.compute_backup(discount, values);
        }
    }
}
