//! An LU factorisation of `I − γP`, exact where that fits in memory proportional to the rows.
//!
//! Only the diagonal blocks of the block triangular form are factorised. Every number is a
//! probability and each pivot is the sum of the probabilities of leaving, so nothing is subtracted
//! (Grassmann, Taksar and Heyman 1985). Where the factors would grow too large, unlikely
//! transitions are treated as exits, which leaves a preconditioner.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use mdp_core::{Cancellation, Cancelled};

use super::blocks::Blocks;
use super::policy_rows::PolicyRows;
use crate::exact::sparse::Row;

/// The fractions of a row below which transitions are dropped. The first leaves the factors exact.
const DROP_TOLERANCES: [f64; 6] = [1e-40, 1e-4, 1e-3, 1e-2, 1e-1, f64::INFINITY];
/// The level to try first if exact factors do not fit.
const COARSE_LEVEL: usize = 4;
/// Every row exits with at least this probability, so that no expected number of steps overflows.
const MIN_EXIT_PROBABILITY: f64 = 1e-100;
/// The number of rows between two checks for cancellation.
const POLL_INTERVAL: usize = 1 << 10;

/// The matrix `I − γP` of a policy.
#[derive(Clone, Copy)]
pub struct Matrix<'a> {
    pub rows: &'a PolicyRows,
    pub blocks: &'a Blocks,
    pub discount: f64,
    /// A state whose incoming transitions count as exits, or an index beyond the last state.
    pub reference: usize,
}

#[derive(Default)]
pub struct Factors {
    /// By rank, the transitions to earlier and to later states, divided by the row's pivot.
    lower: Triangle,
    upper: Triangle,
    inverse_pivots: Vec<f64>,
    /// By rank, the probability of leaving the block before a later state is reached.
    exit_probabilities: Vec<f64>,
    /// The index of the drop tolerance in use, and the lowest that is not known to exceed the budget.
    level: usize,
    min_level: usize,
    /// The budgets of memory and time are multiplied by 2 to this power.
    budget_exponent: u32,
    workspace: Workspace,
}

#[derive(Default)]
struct Triangle {
    offsets: Vec<usize>,
    states: Vec<u32>,
    weights: Vec<f64>,
}

impl Triangle {
    fn clear(&mut self) {
        self.offsets.clear();
        self.offsets.push(0);
        self.states.clear();
        self.weights.clear();
    }

    #[inline]
    fn get_row(&self, rank: usize) -> Row<'_> {
        let entries = self.offsets[rank]..self.offsets[rank + 1];
        Row { reward: 0.0, successors: &self.states[entries.clone()], probabilities: &self.weights[entries] }
    }

    #[inline]
    fn push(&mut self, state: u32, weight: f64) {
        self.states.push(state);
        self.weights.push(weight);
    }

    #[inline]
    fn finish_row(&mut self, scale: f64) {
        let start = self.offsets[self.offsets.len() - 1];
        self.weights[start..].iter_mut().for_each(|weight| *weight *= scale);
        self.offsets.push(self.states.len());
    }
}

/// The row under elimination, as a dense vector with lists of its entries. It is zero between rows.
#[derive(Default)]
struct Workspace {
    weights: Vec<f64>,
    earlier_ranks: BinaryHeap<Reverse<u32>>,
    later_states: Vec<u32>,
}

impl Workspace {
    /// Adds `weight` to the entry of `state` in the row of `rank`. The diagonal is implicit.
    #[inline]
    fn add(&mut self, ranks: &[u32], rank: usize, state: usize, weight: f64) {
        if self.weights[state] == 0.0 {
            if ranks[state] as usize == rank || weight == 0.0 {
                return;
            } else if (ranks[state] as usize) < rank {
                self.earlier_ranks.push(Reverse(ranks[state]));
            } else {
                self.later_states.push(state as u32);
            }
        }
        self.weights[state] += weight;
    }
}

impl Factors {
    const MAX_BUDGET_EXPONENT: u32 = 2;

    pub fn update(&mut self, matrix: Matrix<'_>, cancellation: &Cancellation) -> Result<(), Cancelled> {
        while !self.try_factorise(matrix, cancellation)? {
            self.min_level = self.level + 1;
            self.level = if self.level == 0 { COARSE_LEVEL } else { self.min_level };
        }
        Ok(())
    }

    pub fn is_exact(&self) -> bool {
        self.level == 0
    }

    /// Lowers the drop tolerance of the next update, if the budget may allow it.
    pub fn lower_drop_tolerance(&mut self) -> bool {
        let is_possible = self.level > self.min_level;
        self.level -= usize::from(is_possible);
        is_possible
    }

    /// Lets the next update try exact factors again, with a larger budget.
    pub fn raise_budget(&mut self) {
        self.budget_exponent = Self::MAX_BUDGET_EXPONENT;
        (self.level, self.min_level) = (0, 0);
    }

    /// Returns whether the factors fit in the budget.
    fn try_factorise(&mut self, matrix: Matrix<'_>, cancellation: &Cancellation) -> Result<bool, Cancelled> {
        let state_count = matrix.rows.state_count();
        self.lower.clear();
        self.upper.clear();
        self.inverse_pivots.clear();
        self.exit_probabilities.clear();
        self.workspace.weights.resize(state_count, 0.0);
        let mut max_entry_count = state_count + (1 << 16);
        let mut work = 0;
        for (singletons, block) in iter_segments(matrix.blocks) {
            for rank in singletons.start..block.end {
                if rank % POLL_INTERVAL == 0 {
                    cancellation.check()?;
                }
                let row = matrix.rows.get(matrix.blocks.states[rank] as usize);
                work += self.eliminate_row(matrix, row, rank, rank.min(block.start));
                max_entry_count += 3 * row.successors.len() + 16;
                let entry_count = self.lower.states.len() + self.upper.states.len();
                if entry_count >> self.budget_exponent > max_entry_count
                    || work >> (2 * self.budget_exponent) > 4 * max_entry_count + (1 << 21)
                {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    /// Appends the factors' rows of `rank`, whose block starts at `block_start`. Returns the number
    /// of multiplications.
    #[inline]
    fn eliminate_row(&mut self, matrix: Matrix<'_>, row: Row<'_>, rank: usize, block_start: usize) -> usize {
        let Self { lower, upper, workspace, exit_probabilities, .. } = self;
        let Matrix { blocks: Blocks { states, ranks, .. }, discount, reference, .. } = matrix;
        let mut exit_probability =
            if row.successors.is_empty() { 1.0 } else { 1.0 - discount + MIN_EXIT_PROBABILITY };
        let mut move_probability = 0.0;
        for (next, probability) in row.iter() {
            let weight = discount * probability;
            match ranks.get(next).filter(|_| next != reference).map(|&rank| rank as usize) {
                Some(next_rank) if next_rank == rank => continue,
                Some(next_rank) if next_rank >= block_start => workspace.add(ranks, rank, next, weight),
                Some(_) => {
                    lower.push(next as u32, weight);
                    exit_probability += weight;
                }
                None => exit_probability += weight,
            }
            move_probability += probability;
        }
        let min_weight = DROP_TOLERANCES[self.level] * move_probability;
        let mut work = 0;
        while let Some(Reverse(earlier_rank)) = workspace.earlier_ranks.pop() {
            let state = states[earlier_rank as usize];
            let weight = std::mem::take(&mut workspace.weights[state as usize]);
            if weight < min_weight {
                exit_probability += weight;
                continue;
            }
            lower.push(state, weight);
            exit_probability += weight * exit_probabilities[earlier_rank as usize];
            let pivot_row = upper.get_row(earlier_rank as usize);
            work += pivot_row.successors.len();
            pivot_row.iter().for_each(|(next, fraction)| workspace.add(ranks, rank, next, weight * fraction));
        }
        let mut later_probability = 0.0;
        for state in workspace.later_states.drain(..) {
            let weight = std::mem::take(&mut workspace.weights[state as usize]);
            if weight < min_weight {
                exit_probability += weight;
            } else {
                later_probability += weight;
                upper.push(state, weight);
            }
        }
        let scale = 1.0 / (exit_probability + later_probability);
        lower.finish_row(scale);
        upper.finish_row(scale);
        exit_probabilities.push(exit_probability * scale);
        self.inverse_pivots.push(scale);
        work
    }

    /// Replaces `vector` by `(LU)⁻¹ vector`.
    pub fn solve(&self, blocks: &Blocks, vector: &mut [f64]) {
        for (singletons, block) in iter_segments(blocks) {
            for rank in singletons.start..block.end {
                let state = blocks.states[rank] as usize;
                let earlier = self.lower.get_row(rank).compute_mean(|other| vector[other]);
                vector[state] = vector[state] * self.inverse_pivots[rank] + earlier;
            }
            for rank in block.rev() {
                vector[blocks.states[rank] as usize] +=
                    self.upper.get_row(rank).compute_mean(|other| vector[other]);
            }
        }
    }

    /// Replaces `vector` by `(LU)⁻ᵀ vector`.
    pub fn solve_transposed(&self, blocks: &Blocks, vector: &mut [f64]) {
        let scatter = |row: Row<'_>, state: usize, vector: &mut [f64]| {
            let amount = vector[state];
            row.iter().for_each(|(other, weight)| vector[other] += weight * amount);
        };
        for (singletons, block) in iter_segments(blocks).rev() {
            for rank in block.clone() {
                scatter(self.upper.get_row(rank), blocks.states[rank] as usize, vector);
            }
            for rank in (singletons.start..block.end).rev() {
                let state = blocks.states[rank] as usize;
                scatter(self.lower.get_row(rank), state, vector);
                vector[state] *= self.inverse_pivots[rank];
            }
        }
    }
}

/// Partitions the ranks into pairs of a run of one-state components and the cyclic block after it.
/// Either may be empty.
fn iter_segments(blocks: &Blocks) -> impl DoubleEndedIterator<Item = (Range<usize>, Range<usize>)> {
    let end = blocks.states.len();
    (0..=blocks.cyclic_blocks.len()).map(move |index| {
        let start = index.checked_sub(1).map_or(0, |previous| blocks.cyclic_blocks[previous].end);
        let block = blocks.cyclic_blocks.get(index).cloned().unwrap_or(end..end);
        (start..block.start, block)
    })
}
