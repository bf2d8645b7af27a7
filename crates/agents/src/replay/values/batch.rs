//! The head's arithmetic on a batch, sixteen samples at a time.

use alloc::vec;
use alloc::vec::Vec;

use approx_fn::simd::{LANES, Lanes, Real, run_vectorised, transpose_to_lanes, transpose_to_rows};

use crate::action::ActionSpace;
use crate::head::{ValueHead, compute_trace_cut};
use crate::replay::constants::values as constants;

/// Sixteen samples, with one [`Lanes`] for each quantity. Set them, then pass their rows of outputs.
#[derive(Clone, Debug)]
pub struct SampleGroup {
    head: ValueHead,
    initial_positions: Vec<Option<f32>>,
    executed_actions: Vec<Lanes>,
    action_masks: Vec<Lanes>,
    greedy_actions: Vec<Lanes>,
    outputs: Vec<Lanes>,
    output_gradient: Vec<Lanes>,
}

pub struct ActionEvaluation {
    pub greedy_value: Lanes,
    pub executed_value: Lanes,
    pub trace_cut: Lanes,
}

impl SampleGroup {
    pub fn new(head: ValueHead, actions: &ActionSpace) -> Self {
        let create_lanes = |count| vec![Lanes::default(); count];
        let stride = head.count_outputs().next_multiple_of(LANES);
        Self {
            head,
            initial_positions: head.list_initial_positions(),
            executed_actions: create_lanes(actions.get_encoded_length()),
            action_masks: create_lanes(actions.get_mask_length()),
            greedy_actions: create_lanes(actions.get_encoded_length()),
            outputs: create_lanes(stride),
            output_gradient: create_lanes(stride),
        }
    }

    #[inline]
    pub fn set_sample(&mut self, lane: usize, executed_action: &[f32], action_mask: &[f32]) {
        for (column, &value) in self.executed_actions.iter_mut().zip(executed_action) {
            column.0[lane] = value;
        }
        for (column, &value) in self.action_masks.iter_mut().zip(action_mask) {
            column.0[lane] = value;
        }
    }

    /// Compares the executed actions with the greedy ones. `sharpness` is the trace cut's `β`.
    pub fn evaluate_actions(&mut self, output_rows: &[f32], sharpness: f32) -> ActionEvaluation {
        let executed_value = self.compute_executed_value(output_rows);
        run_vectorised(
            #[inline(always)]
            || {
                let greedy_value =
                    self.head.find_best(&self.outputs, &self.action_masks, &mut self.greedy_actions);
                let distance =
                    self.head.compute_squared_distance(&self.greedy_actions, &self.executed_actions);
                ActionEvaluation {
                    greedy_value,
                    executed_value,
                    trace_cut: compute_trace_cut(distance, sharpness),
                }
            },
        )
    }

    /// Writes the derivatives in the outputs of the Huber loss, and of the penalty on wire positions.
    pub fn write_loss_gradient(&mut self, output_rows: &[f32], targets: Lanes, gradient_rows: &mut [f32]) {
        let executed_value = self.compute_executed_value(output_rows);
        let penalty = Lanes::splat(constants::WIRE_POSITION_PENALTY / self.executed_actions.len() as f32);
        run_vectorised(
            #[inline(always)]
            || {
                let error = (executed_value - targets).clip(constants::MAX_ERROR);
                let columns = self.output_gradient.iter_mut().zip(&self.outputs).zip(&self.initial_positions);
                for ((derivative, &output), &initial_position) in columns {
                    *derivative = *derivative * error;
                    if let Some(position) = initial_position {
                        *derivative = *derivative + penalty * (output - Lanes::splat(position));
                    }
                }
            },
        );
        transpose_to_rows(&self.output_gradient, gradient_rows);
    }

    /// Also writes `outputs`, and the values' `output_gradient`.
    fn compute_executed_value(&mut self, output_rows: &[f32]) -> Lanes {
        transpose_to_lanes(output_rows, &mut self.outputs);
        run_vectorised(
            #[inline(always)]
            || self.head.compute_value(&self.outputs, &self.executed_actions, &mut self.output_gradient),
        )
    }
}
