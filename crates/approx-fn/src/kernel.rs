//! The matrix product and the transposition that all passes of the network use.
//!
//! Matrices are row-major, and rows that are read as vectors are padded to a multiple of [`LANES`].

use fearless_simd::f32x16;
use fearless_simd::prelude::*;

/// The number of `f32` in the widest vector, and in a [`Lanes`](crate::simd::Lanes).
pub const LANES: usize = 16;

/// `out = bias + left · right`, with `bias` added to each row. With `TRANSPOSED`, `left` is read
/// with its rows and columns exchanged.
#[derive(Clone, Copy)]
pub struct Product<'a, const TRANSPOSED: bool> {
    pub left: &'a [f32],
    /// The distance between the stored rows of `left`.
    pub left_stride: usize,
    pub right: &'a [f32],
    /// The padded length of a row of `right`, `bias` and `out`.
    pub width: usize,
    pub bias: Option<&'a [f32]>,
}

impl<const TRANSPOSED: bool> Product<'_, TRANSPOSED> {
    /// Fills `out`, whose length determines the number of rows.
    #[inline(always)]
    pub fn write<S: Simd>(self, simd: S, out: &mut [f32]) {
        simd.vectorize(
            #[inline(always)]
            || {
                let row_count = out.len() / self.width;
                let mut row = 0;
                // A block of 8 rows needs the 32 registers of AVX-512 or NEON; one of 6 rows needs 16.
                let has_32_registers = S::f32s::LEN == LANES || cfg!(target_arch = "aarch64");
                while has_32_registers && row + 8 <= row_count {
                    row += self.write_rows::<S, 8>(simd, row, out);
                }
                // A remainder of 8 rows is faster as two blocks of 4.
                while !has_32_registers && row + 6 <= row_count && row + 8 != row_count {
                    row += self.write_rows::<S, 6>(simd, row, out);
                }
                while row + 4 <= row_count {
                    row += self.write_rows::<S, 4>(simd, row, out);
                }
                while row < row_count {
                    row += self.write_rows::<S, 1>(simd, row, out);
                }
            },
        );
    }

    #[inline(always)]
    fn write_rows<S: Simd, const ROWS: usize>(self, simd: S, row: usize, out: &mut [f32]) -> usize {
        let (lanes, mut column) = (S::f32s::LEN, 0);
        while ROWS == 1 && column + 4 * lanes <= self.width {
            column += self.write_block::<S, ROWS, 4>(simd, row, column, out);
        }
        while column + 2 * lanes <= self.width {
            column += self.write_block::<S, ROWS, 2>(simd, row, column, out);
        }
        if column < self.width {
            self.write_block::<S, ROWS, 1>(simd, row, column, out);
        }
        ROWS
    }

    /// Sums a block of `ROWS` by `VECTORS` in registers, and returns its width.
    #[inline(always)]
    fn write_block<S: Simd, const ROWS: usize, const VECTORS: usize>(
        self,
        simd: S,
        row: usize,
        column: usize,
        out: &mut [f32],
    ) -> usize {
        let (lanes, depth) = (S::f32s::LEN, self.right.len() / self.width);
        let zero = [S::f32s::splat(simd, 0.0); VECTORS];
        let mut sums = [match self.bias {
            Some(bias) => load_vectors(simd, &bias[column..]),
            None => zero,
        }; ROWS];
        let mut left_rows: [&[f32]; ROWS] = [&[]; ROWS];
        for r in 0..if TRANSPOSED { 0 } else { ROWS } {
            left_rows[r] = &self.left[(row + r) * self.left_stride..][..depth];
        }
        for k in 0..depth {
            let right: [S::f32s; VECTORS] = load_vectors(simd, &self.right[k * self.width + column..]);
            let left_column = if TRANSPOSED { &self.left[k * self.left_stride + row..][..ROWS] } else { &[] };
            for r in 0..ROWS {
                let factor = S::f32s::splat(simd, if TRANSPOSED { left_column[r] } else { left_rows[r][k] });
                for v in 0..VECTORS {
                    sums[r][v] = right[v].mul_add(factor, sums[r][v]);
                }
            }
        }
        for r in 0..ROWS {
            let out = &mut out[(row + r) * self.width + column..][..VECTORS * lanes];
            for v in 0..VECTORS {
                sums[r][v].store_slice(&mut out[v * lanes..][..lanes]);
            }
        }
        VECTORS * lanes
    }
}

#[inline(always)]
fn load_vectors<S: Simd, const VECTORS: usize>(simd: S, values: &[f32]) -> [S::f32s; VECTORS] {
    let (lanes, mut vectors) = (S::f32s::LEN, [S::f32s::splat(simd, 0.0); VECTORS]);
    let values = &values[..VECTORS * lanes];
    for (index, vector) in vectors.iter_mut().enumerate() {
        *vector = S::f32s::from_slice(simd, &values[index * lanes..][..lanes]);
    }
    vectors
}

/// The first sixteen of `values`.
#[inline(always)]
pub fn get_lanes(values: &[f32]) -> &[f32; LANES] {
    values.first_chunk().expect("rows are padded to whole vectors")
}

/// The dot product of two padded rows.
#[inline(always)]
pub fn dot<S: Simd>(simd: S, left: &[f32], right: &[f32]) -> f32 {
    let mut sum = f32x16::splat(simd, 0.0);
    for (left, right) in left.as_chunks().0.iter().zip(right.as_chunks().0) {
        sum = f32x16::load_array_ref(simd, left).mul_add(f32x16::load_array_ref(simd, right), sum);
    }
    sum.reduce_sum()
}

/// Transposes a square by four perfect shuffles.
#[inline(always)]
pub fn transpose_square<S: Simd>(simd: S, mut square: [[f32; LANES]; LANES]) -> [[f32; LANES]; LANES] {
    let mut rows = [f32x16::splat(simd, 0.0); LANES];
    for row in 0..LANES {
        rows[row] = f32x16::load_array_ref(simd, &square[row]);
    }
    rows = shuffle_rows(shuffle_rows(shuffle_rows(shuffle_rows(rows))));
    for row in 0..LANES {
        square[row] = rows[row].to_array();
    }
    square
}

#[inline(always)]
fn shuffle_rows<S: Simd>(rows: [f32x16<S>; LANES]) -> [f32x16<S>; LANES] {
    let mut next = rows;
    for row in 0..LANES / 2 {
        (next[2 * row], next[2 * row + 1]) = rows[row].interleave(rows[row + LANES / 2]);
    }
    next
}

/// Writes the transpose of `matrix`, whose rows are `width` long, in rows of `out_width`. Columns
/// of `out` beyond the rows of `matrix` become zero.
#[inline(always)]
pub fn transpose<S: Simd>(simd: S, matrix: &[f32], width: usize, out: &mut [f32], out_width: usize) {
    for first_row in (0..out_width).step_by(LANES) {
        for first_column in (0..width).step_by(LANES) {
            let mut square = [[0.0; LANES]; LANES];
            for (row, values) in square.iter_mut().enumerate() {
                if let Some(rest @ [_, ..]) = matrix.get((first_row + row) * width + first_column..) {
                    *values = *get_lanes(rest);
                }
            }
            for (row, values) in transpose_square(simd, square).iter().enumerate() {
                out[(first_column + row) * out_width + first_row..][..LANES].copy_from_slice(values);
            }
        }
    }
}
