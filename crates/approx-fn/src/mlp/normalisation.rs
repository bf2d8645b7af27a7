//! RMS normalisation of a layer's sums; Zhang and Sennrich (2019).

use fearless_simd::f32x16;
use fearless_simd::prelude::*;

use super::layer::Layer;
use crate::kernel::dot;

/// Replaces each row `z` of `sums` by `y = f z`, and writes `f = 1 / √(mean z² + ε)` to `factors`,
/// which is padded to whole vectors.
#[inline(always)]
pub fn normalise_rows<S: Simd>(simd: S, layer: &Layer, epsilon: f32, sums: &mut [f32], factors: &mut [f32]) {
    for (row, factor) in sums.chunks_exact(layer.width).zip(&mut *factors) {
        *factor = dot(simd, row, row);
    }
    for factors in factors.as_chunks_mut().0 {
        let mean_square = f32x16::load_array_ref(simd, factors) / layer.output_count as f32;
        (mean_square + epsilon).sqrt().recip().store_array(factors);
    }
    for (row, &factor) in sums.chunks_exact_mut(layer.width).zip(&*factors) {
        for sums in row.as_chunks_mut().0 {
            (f32x16::load_array_ref(simd, sums) * factor).store_array(sums);
        }
    }
}

/// Replaces each row `∂L/∂y` of `deltas` by `∂L/∂z = f (∂L/∂y − y · mean(y ∘ ∂L/∂y))`.
#[inline(always)]
pub fn backpropagate_rows<S: Simd>(
    simd: S,
    layer: &Layer,
    normalised: &[f32],
    factors: &[f32],
    deltas: &mut [f32],
) {
    let rows = deltas.chunks_exact_mut(layer.width).zip(normalised.chunks_exact(layer.width));
    let inverse_count = 1.0 / layer.output_count as f32;
    for ((deltas, normalised), &factor) in rows.zip(factors) {
        let mean = dot(simd, deltas, normalised) * inverse_count;
        for (deltas, y) in deltas.as_chunks_mut().0.iter_mut().zip(normalised.as_chunks().0) {
            let projected =
                f32x16::load_array_ref(simd, y).mul_add(-mean, f32x16::load_array_ref(simd, deltas));
            (projected * factor).store_array(deltas);
        }
    }
}
