//! Eligibility traces over an approximator's parameters.

use alloc::vec;
use alloc::vec::Vec;

use approx_fn::{Approximator, check_length};
use mdp_core::SettingError;
use mdp_core::setting::check;
use serde::{Deserialize, Serialize};

use super::settings::Update;

/// A block's trace is dropped once it has decayed by this factor since the block was last active.
const MIN_DECAY_FACTOR: f32 = 1e-3;
/// The minimum weight of the newest squared gradient in its running mean.
const MIN_SQUARE_WEIGHT: f32 = 1e-3;

/// The trace `e`, and a list of the blocks in which it is not zero, so that the cost of a step does
/// not grow with the size of a sparse function.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Traces {
    update: Update,
    values: Vec<f32>,
    active_blocks: Vec<Block>,
    /// For adaptive updates, each parameter's running mean squared gradient.
    mean_squares: Vec<f32>,
    gradient_count: u64,
    /// The factor on the next step.
    step_factor: f32,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Block {
    start: usize,
    end: usize,
    decay_factor: f32,
}

impl Traces {
    pub fn new(parameter_count: usize, update: Update) -> Self {
        Self {
            update,
            values: vec![0.0; parameter_count],
            active_blocks: Vec::new(),
            mean_squares: vec![0.0; if update == Update::Adaptive { parameter_count } else { 0 }],
            gradient_count: 0,
            step_factor: 1.0,
        }
    }

    pub fn validate(&self, parameter_count: usize) -> Result<(), SettingError> {
        check_length("traces", self.values.len(), parameter_count)?;
        if self.update == Update::Adaptive {
            check_length("mean_squares", self.mean_squares.len(), parameter_count)?;
        }
        self.active_blocks.iter().try_for_each(|block| check("end", block.end, block.start..=parameter_count))
    }

    /// `e ← factor · e`.
    pub fn decay(&mut self, factor: f32) {
        self.active_blocks.retain_mut(|block| {
            block.decay_factor *= factor;
            let factor = if block.decay_factor < MIN_DECAY_FACTOR { 0.0 } else { factor };
            for trace in &mut self.values[block.start..block.end] {
                // Arithmetic on subnormal numbers is slow.
                *trace = if trace.abs() < 1e-20 { 0.0 } else { *trace * factor };
            }
            factor > 0.0
        });
    }

    /// Adds the gradient of `weights · outputs` at the function's last input.
    pub fn add_gradient(&mut self, function: &mut impl Approximator, weights: &[f32]) {
        self.gradient_count = self.gradient_count.saturating_add(1);
        let mut block_count = 0.0;
        if self.update == Update::Replacing {
            function.backward(weights, |_, _| block_count += 1.0);
        }
        let square_weight = f32::max(MIN_SQUARE_WEIGHT, 1.0 / self.gradient_count as f32);
        // The change of the value per unit step along the scaled gradient, and along the trace.
        let mut gradient_gain = 0.0;
        let mut trace_gain = 0.0;
        function.backward(weights, |start, gradient| {
            let end = start + gradient.len();
            self.activate_block(start, end);
            let pairs = self.values[start..end].iter_mut().zip(gradient);
            match self.update {
                Update::Plain => pairs.for_each(|(trace, derivative)| *trace += derivative),
                Update::Replacing => {
                    let fraction = 1.0 / block_count;
                    pairs.for_each(|(trace, derivative)| *trace = fraction * derivative);
                }
                Update::Adaptive => {
                    for ((trace, derivative), mean_square) in pairs.zip(&mut self.mean_squares[start..end]) {
                        *mean_square += square_weight * (derivative * derivative + 1e-8 - *mean_square);
                        let scaled = derivative / libm::sqrtf(*mean_square);
                        *trace += scaled;
                        gradient_gain += scaled * derivative;
                        trace_gain += *trace * derivative;
                    }
                }
            }
        });
        if self.update == Update::Adaptive {
            self.step_factor = 1.0 / f32::max(gradient_gain, trace_gain).max(1e-6);
        }
    }

    /// `θ ← θ + change · e`.
    pub fn apply(&self, parameters: &mut [f32], change: f32) {
        let change = change * self.step_factor;
        for &Block { start, end, .. } in &self.active_blocks {
            for (parameter, trace) in parameters[start..end].iter_mut().zip(&self.values[start..end]) {
                *parameter += change * trace;
            }
        }
    }

    #[inline]
    fn activate_block(&mut self, start: usize, end: usize) {
        let blocks = &mut self.active_blocks;
        if blocks.len() == blocks.capacity() {
            // Reserves capacity for every block, so that no later step allocates.
            blocks.reserve((self.values.len() / (end - start).max(1)).saturating_sub(blocks.len()));
        }
        match blocks.iter_mut().find(|block| block.start == start) {
            Some(block) => block.decay_factor = 1.0,
            None => blocks.push(Block { start, end, decay_factor: 1.0 }),
        }
    }
}
