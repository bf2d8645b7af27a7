//! The layout of a layer's parameters.

use core::ops::Range;

use crate::simd::LANES;

/// A layer's parameters start at `offset`: one padded row for each input, then a row of biases.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layer {
    pub input_count: usize,
    pub output_count: usize,
    /// The distance between two samples' inputs: unpadded in the first layer, padded in the others.
    pub input_stride: usize,
    /// `output_count`, padded to whole vectors.
    pub width: usize,
    pub offset: usize,
}

impl Layer {
    pub fn new(input_count: usize, output_count: usize, previous: Option<&Self>) -> Self {
        Self {
            input_count,
            output_count,
            input_stride: previous.map_or(input_count, |previous| previous.width),
            width: output_count.next_multiple_of(LANES),
            offset: previous.map_or(0, |previous| previous.get_bias_range().end),
        }
    }

    #[inline(always)]
    pub fn get_weight_range(&self) -> Range<usize> {
        self.offset..self.offset + self.input_count * self.width
    }

    #[inline(always)]
    pub fn get_bias_range(&self) -> Range<usize> {
        let start = self.get_weight_range().end;
        start..start + self.width
    }
}
