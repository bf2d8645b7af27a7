//! A preconditioner that decorrelates the inputs of each layer.

use alloc::vec;
use alloc::vec::Vec;

use fearless_simd::dispatch;
use fearless_simd::prelude::*;
use serde::{Deserialize, Serialize};

use super::layer::Layer;
use super::network::Mlp;
use super::workspace::{Buffer, Workspace};
use crate::kernel::Product;
use crate::simd::{LANES, detect_level};

/// The number of batches between updates of the second moments, and between their inversions.
const MOMENT_INTERVAL: u64 = 8;
const INVERSION_INTERVAL: u64 = 256;
/// The minimum weight of a new batch in the second moments.
const MIN_MOMENT_RATE: f32 = 0.02;
/// What is added to the diagonal before inversion, as a fraction of its mean.
const DAMPING: f32 = 0.1;
/// A layer with more inputs is not preconditioned, because the cost grows with their square.
const MAX_INPUT_COUNT: usize = 512;

/// Multiplies each layer's gradient by the inverse of the second-moment matrix of its inputs, with
/// the constant 1 of the bias. This is the input factor of K-FAC (Martens and Grosse, 2015).
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Whitening {
    layers: Vec<LayerMoments>,
    batch_count: u64,
    #[serde(skip)]
    operand: Buffer,
    #[serde(skip)]
    product: Buffer,
}

/// Square matrices with padded rows. Both are empty for a layer that is not preconditioned.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct LayerMoments {
    second_moments: Vec<f32>,
    inverse: Vec<f32>,
}

/// The size of a layer's matrices, and the length of their rows.
fn get_shape(layer: &Layer) -> (usize, usize) {
    let size = if layer.input_count <= MAX_INPUT_COUNT { layer.input_count + 1 } else { 0 };
    (size, size.next_multiple_of(LANES))
}

impl Whitening {
    /// A preconditioner for `network`. It is the identity for the first 255 batches.
    pub fn new(network: &Mlp) -> Self {
        let layers = network.layers.iter().map(get_shape).map(|(size, stride)| LayerMoments {
            second_moments: vec![0.0; size * stride],
            inverse: vec![0.0; size * stride],
        });
        Self {
            layers: layers.collect(),
            batch_count: 0,
            operand: Buffer::default(),
            product: Buffer::default(),
        }
    }

    /// Whether the matrices have the sizes that `network` needs.
    pub fn matches_network(&self, network: &Mlp) -> bool {
        self.layers.len() == network.layers.len()
            && self.layers.iter().zip(network.layers.iter().map(get_shape)).all(
                |(moments, (size, stride))| {
                    moments.second_moments.len() == size * stride && moments.inverse.len() == size * stride
                },
            )
    }

    /// The preconditioned gradient of the batch whose [`Mlp::backward_batch`] is in `workspace`.
    pub fn precondition<'a>(&mut self, network: &Mlp, workspace: &'a mut Workspace) -> &'a [f32] {
        self.batch_count = self.batch_count.wrapping_add(1);
        dispatch!(detect_level(), simd => for (index, layer) in network.layers.iter().enumerate() {
            let (size, stride) = get_shape(layer);
            if size == 0 {
                continue;
            }
            if self.batch_count.is_multiple_of(MOMENT_INTERVAL) {
                self.update_moments(simd, index, layer, &workspace.layers[index].inputs);
            }
            let LayerMoments { second_moments, inverse } = &mut self.layers[index];
            if self.batch_count.is_multiple_of(INVERSION_INTERVAL) {
                inverse.copy_from_slice(second_moments);
                invert_with_damping(inverse, size, stride, self.operand.resize(stride));
            }
            if self.batch_count >= INVERSION_INTERVAL {
                let gradient = &mut workspace.gradient[layer.offset..layer.get_bias_range().end];
                let right = self.operand.resize(gradient.len());
                right.copy_from_slice(gradient);
                Product::<false> { left: inverse, left_stride: stride, right, width: layer.width, bias: None }
                    .write(simd, gradient);
            }
        });
        &workspace.gradient
    }

    #[inline(always)]
    fn update_moments<S: Simd>(&mut self, simd: S, index: usize, layer: &Layer, inputs: &[f32]) {
        let (size, stride) = get_shape(layer);
        let row_count = inputs.len() / layer.input_stride;
        let rows = self.operand.resize(row_count * stride);
        rows.fill(0.0);
        for (row, inputs) in rows.chunks_exact_mut(stride).zip(inputs.chunks_exact(layer.input_stride)) {
            row[..size - 1].copy_from_slice(&inputs[..size - 1]);
            row[size - 1] = 1.0;
        }
        let sums = self.product.resize(size * stride);
        Product::<true> { left: rows, left_stride: stride, right: rows, width: stride, bias: None }
            .write(simd, sums);
        let rate = (MOMENT_INTERVAL as f32 / self.batch_count as f32).max(MIN_MOMENT_RATE);
        let inverse_count = 1.0 / row_count as f32;
        for (moment, sum) in self.layers[index].second_moments.iter_mut().zip(&*sums) {
            // The constant keeps the moments of inputs that stay at zero from becoming subnormal.
            *moment += rate * (sum * inverse_count + 1e-12 - *moment);
        }
    }
}

/// Replaces `M` by `(M / d + DAMPING · I)⁻¹`, where `d` is its mean diagonal. The matrix is positive
/// definite, so Gauss-Jordan elimination needs no pivoting.
#[inline(always)]
fn invert_with_damping(matrix: &mut [f32], size: usize, stride: usize, pivot_row: &mut [f32]) {
    let scale = size as f32 / matrix.iter().step_by(stride + 1).sum::<f32>();
    for (index, row) in matrix.chunks_exact_mut(stride).enumerate() {
        for value in row.iter_mut() {
            *value *= scale;
        }
        row[index] += DAMPING;
    }
    for pivot in 0..size {
        let row = &mut matrix[pivot * stride..][..stride];
        let scale = 1.0 / core::mem::replace(&mut row[pivot], 1.0);
        for (scaled, value) in pivot_row.iter_mut().zip(&*row) {
            *scaled = value * scale;
        }
        for row in matrix.chunks_exact_mut(stride) {
            let factor = core::mem::take(&mut row[pivot]);
            for (value, scaled) in row.iter_mut().zip(&*pivot_row) {
                *value -= factor * scaled;
            }
        }
        matrix[pivot * stride..][..stride].copy_from_slice(pivot_row);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_damped_inverse_matches_a_hand_computation() {
        // The mean diagonal is 2, so the matrix to invert is [[1.6, 0.5], [0.5, 0.6]], of determinant 0.71.
        let mut matrix = [3.0, 1.0, 1.0, 1.0];
        invert_with_damping(&mut matrix, 2, 2, &mut [0.0; 2]);
        for (actual, adjugate) in matrix.iter().zip([0.6, -0.5, -0.5, 1.6]) {
            assert!((actual - adjugate / 0.71).abs() < 1e-6, "{matrix:?}");
        }
    }
}
