//! The buffer of regression targets.

use alloc::vec;
use alloc::vec::Vec;

use approx_fn::check_length;
use mdp_core::{Generator, SettingError};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::context::UpdateContext;
use super::lambda_return::compute_lambda_returns;
use super::sequences::Sequences;

/// The latest training samples. Each is a row of inputs, an encoded action and a target.
///
/// A sample stays for some updates after its target was computed. Targets therefore lag the network,
/// which stabilises them, and a batch mixes many sequences.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TargetBuffer {
    input_count: usize,
    action_length: usize,
    rows: Vec<f32>,
    added_count: u64,
}

pub struct Sample<'a> {
    pub inputs: &'a [f32],
    pub action: &'a [f32],
    pub target: f32,
}

impl TargetBuffer {
    pub fn new(capacity: usize, input_count: usize, action_length: usize) -> Self {
        let rows = vec![0.0; capacity * (input_count + action_length + 1)];
        Self { input_count, action_length, rows, added_count: 0 }
    }

    /// Fails unless the rows have these sizes, and there is at least one.
    pub fn validate(&self, input_count: usize, action_length: usize) -> Result<(), SettingError> {
        check_length("a target's inputs", self.input_count, input_count)?;
        check_length("a target's action", self.action_length, action_length)?;
        check_length("rows", self.rows.len(), self.get_capacity().max(1) * self.get_row_length())
    }

    pub fn is_empty(&self) -> bool {
        self.added_count == 0
    }

    /// Replaces the oldest sample by one with this `target`, and returns its inputs and action to fill.
    #[inline]
    pub fn add_sample(&mut self, target: f32) -> (&mut [f32], &mut [f32]) {
        let length = self.get_row_length();
        let index = (self.added_count % self.get_capacity() as u64) as usize;
        self.added_count = self.added_count.wrapping_add(1);
        let row = &mut self.rows[index * length..][..length];
        row[length - 1] = target;
        row[..length - 1].split_at_mut(self.input_count)
    }

    /// Adds a sample for each λ-return of `sequences`. `compute_target` takes a row and its λ-return.
    #[inline]
    pub fn add_returns(
        &mut self,
        sequences: &Sequences,
        context: &UpdateContext<'_>,
        compute_target: impl Fn(usize, f32) -> f32,
    ) {
        let discount = context.settings.discount as f32;
        let trace_decay = context.settings.trace_decay as f32;
        for (row, lambda_return) in compute_lambda_returns(&sequences.steps, discount, trace_decay) {
            let (inputs, action) = self.add_sample(compute_target(row, lambda_return));
            inputs.copy_from_slice(&sequences.inputs[row * inputs.len()..][..inputs.len()]);
            action.copy_from_slice(context.experience.memory.get_frame(sequences.frame_indices[row]).action);
        }
    }

    /// An endless sequence of uniformly random samples. The buffer must not be empty.
    #[inline]
    pub fn sample_uniformly(&self, generator: &mut Generator) -> impl Iterator<Item = Sample<'_>> {
        let length = self.get_row_length();
        let count = self.added_count.min(self.get_capacity() as u64) as u32;
        core::iter::repeat_with(move || {
            let row = &self.rows[generator.random_range(0..count) as usize * length..][..length];
            let (inputs, action) = row[..length - 1].split_at(self.input_count);
            Sample { inputs, action, target: row[length - 1] }
        })
    }

    #[inline]
    fn get_row_length(&self) -> usize {
        self.input_count + self.action_length + 1
    }

    #[inline]
    fn get_capacity(&self) -> usize {
        self.rows.len() / self.get_row_length()
    }
}
