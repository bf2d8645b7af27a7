//! The Adam optimiser.

use alloc::vec;
use alloc::vec::Vec;

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f32x16};
use serde::{Deserialize, Serialize};

use crate::simd::{LANES, detect_level};

/// `β₁` and `β₂`.
const FIRST_MOMENT_DECAY: f32 = 0.9;
const SECOND_MOMENT_DECAY: f32 = 0.995;
const SQUARED_EPSILON: f32 = 1e-16;

/// Adam (Kingma and Ba, 2015) with `β₁ = 0.9`, `β₂ = 0.995` and decoupled weight decay (Loshchilov
/// and Hutter, 2019).
///
/// `ε² = 10⁻¹⁶` is added to each squared gradient, instead of `ε` to the root of their mean, so that
/// the mean never becomes subnormal.
///
/// ```
/// // The first step has length `step_size` for a gradient of any magnitude.
/// let mut parameters = [1.0, 1.0];
/// approx_fn::Adam::new(2).descend(&mut parameters, &[300.0, -0.01], 0.25, 0.0);
/// assert!((parameters[0] - 0.75).abs() < 1e-5 && (parameters[1] - 1.25).abs() < 1e-5);
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Adam {
    first_moments: Vec<f32>,
    second_moments: Vec<f32>,
    /// `1 − β₁ᵗ` after `t` steps.
    first_bias_correction: f32,
    /// `1 − β₂ᵗ` after `t` steps.
    second_bias_correction: f32,
}

impl Adam {
    /// An optimiser that has taken no step.
    pub fn new(parameter_count: usize) -> Self {
        Self {
            first_moments: vec![0.0; parameter_count.next_multiple_of(LANES)],
            second_moments: vec![0.0; parameter_count.next_multiple_of(LANES)],
            first_bias_correction: 0.0,
            second_bias_correction: 0.0,
        }
    }

    /// Whether the optimiser has moments for exactly `parameter_count` parameters.
    pub fn has_size(&self, parameter_count: usize) -> bool {
        let length = parameter_count.next_multiple_of(LANES);
        self.first_moments.len() == length && self.second_moments.len() == length
    }

    /// Multiplies `parameters` by `1 − step_size · weight_decay`, and moves each against `gradient`
    /// by about `step_size` at most.
    pub fn descend(&mut self, parameters: &mut [f32], gradient: &[f32], step_size: f32, weight_decay: f32) {
        self.first_bias_correction += (1.0 - FIRST_MOMENT_DECAY) * (1.0 - self.first_bias_correction);
        self.second_bias_correction += (1.0 - SECOND_MOMENT_DECAY) * (1.0 - self.second_bias_correction);
        let retention = 1.0 - step_size * weight_decay;
        let step_size = step_size * libm::sqrtf(self.second_bias_correction) / self.first_bias_correction;
        let moments =
            self.first_moments.as_chunks_mut().0.iter_mut().zip(self.second_moments.as_chunks_mut().0);
        let (parameters, parameter_tail) = parameters.as_chunks_mut();
        let (gradient, gradient_tail) = gradient.as_chunks();
        let mut padded_parameters = pad(parameter_tail);
        let padded_gradient = pad(gradient_tail);
        dispatch!(detect_level(), simd => {
            let mut moments = moments;
            for ((parameters, gradient), moments) in parameters.iter_mut().zip(gradient).zip(&mut moments) {
                update_vector(simd, parameters, gradient, moments, step_size, retention);
            }
            if let Some(moments) = moments.next() {
                update_vector(simd, &mut padded_parameters, &padded_gradient, moments, step_size, retention);
            }
        });
        parameter_tail.copy_from_slice(&padded_parameters[..parameter_tail.len()]);
    }
}

fn pad(values: &[f32]) -> [f32; LANES] {
    core::array::from_fn(|lane| values.get(lane).copied().unwrap_or(0.0))
}

#[inline(always)]
fn update_vector<S: Simd>(
    simd: S,
    parameters: &mut [f32; LANES],
    gradient: &[f32; LANES],
    (first_moments, second_moments): (&mut [f32; LANES], &mut [f32; LANES]),
    step_size: f32,
    retention: f32,
) {
    let gradient = f32x16::load_array_ref(simd, gradient);
    let square = gradient.mul_add(gradient, SQUARED_EPSILON);
    let first = f32x16::load_array_ref(simd, first_moments)
        .mul_add(FIRST_MOMENT_DECAY, gradient * (1.0 - FIRST_MOMENT_DECAY));
    let second = f32x16::load_array_ref(simd, second_moments)
        .mul_add(SECOND_MOMENT_DECAY, square * (1.0 - SECOND_MOMENT_DECAY));
    let step = first * step_size / second.sqrt();
    flush_to_zero(simd, f32x16::load_array_ref(simd, parameters).mul_sub(retention, step))
        .store_array(parameters);
    flush_to_zero(simd, first).store_array(first_moments);
    second.store_array(second_moments);
}

/// Zeroes the lanes that decay toward subnormal numbers, which many processors handle slowly.
#[inline(always)]
fn flush_to_zero<S: Simd>(simd: S, values: f32x16<S>) -> f32x16<S> {
    values.abs().simd_lt(1e-20).select(f32x16::splat(simd, 0.0), values)
}
