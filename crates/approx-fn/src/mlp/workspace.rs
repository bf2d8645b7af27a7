//! The buffers of a network's passes.

use alloc::vec::Vec;

use crate::simd::LANES;

/// The intermediate results of a forward pass, which a backward pass reads, and the buffers of both.
///
/// One workspace serves networks and batches of any size. It allocates only when it has to grow.
#[derive(Clone, Debug, Default)]
pub struct Workspace {
    pub(super) row_count: usize,
    pub(super) layers: Vec<LayerBuffers>,
    pub(super) transposed_weights: Buffer,
    pub(super) gradient: Buffer,
}

/// Each buffer has a row for each sample.
#[derive(Clone, Debug, Default)]
pub(super) struct LayerBuffers {
    pub inputs: Buffer,
    /// `W x + b`, after any normalisation.
    pub sums: Buffer,
    pub normalisation_factors: Buffer,
    /// The derivatives of the loss in `W x + b`.
    pub deltas: Buffer,
}

/// Scratch memory that starts on a cache line, so that no vector load spans two lines.
#[derive(Debug, Default)]
pub(super) struct Buffer {
    storage: Vec<f32>,
    start: usize,
    length: usize,
}

impl Buffer {
    /// Sets the length. The contents are unspecified after a change.
    #[inline(always)]
    pub fn resize(&mut self, length: usize) -> &mut [f32] {
        if self.storage.len() < length + LANES {
            self.storage.resize(length + LANES, 0.0);
            self.start = self.storage.as_ptr().align_offset(size_of::<[f32; LANES]>()).min(LANES);
        }
        self.length = length;
        self
    }
}

impl Clone for Buffer {
    fn clone(&self) -> Self {
        let mut copy = Self::default();
        copy.resize(self.length).copy_from_slice(self);
        copy
    }
}

impl core::ops::Deref for Buffer {
    type Target = [f32];

    #[inline(always)]
    fn deref(&self) -> &[f32] {
        &self.storage[self.start..self.start + self.length]
    }
}

impl core::ops::DerefMut for Buffer {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [f32] {
        &mut self.storage[self.start..self.start + self.length]
    }
}
