//! Tile coding: a linear function of overlapping grids.

use alloc::vec;
use alloc::vec::Vec;

use mdp_core::SettingError;
use mdp_core::setting::check;
use serde::{Deserialize, Serialize, Serializer};

use crate::approximator::Approximator;
use crate::length::check_length;

/// The maximum number of cells in a tiling. A finer grid is hashed into this many.
const MAX_CELLS: usize = 1 << 16;
const MAX_PARAMETERS: usize = 1 << 26;
/// Fibonacci hashing: the top bits of the product with 2⁶⁴ over the golden ratio.
const FIBONACCI_HASH: TileHash =
    TileHash { multiplier: 0x9E37_79B9_7F4A_7C15, shift: 64 - MAX_CELLS.ilog2() };

/// Several offset grids over [−1, 1]ⁿ. The output is the sum over the grids of the weights of the
/// cell that contains the input; Sutton and Barto (2018), §9.5.4.
///
/// Inputs beyond ±1 fall in the outermost cells, or wrap around in a periodic dimension. Grids of
/// more than 65,536 cells are hashed, so memory stays bounded in any number of dimensions.
///
/// ```
/// use approx_fn::{Approximator, TileCoding};
///
/// let mut tiles = TileCoding::new(&[false, true], 8, 10, &[0.5])?;
/// assert_eq!(tiles.forward(&[0.3, -0.9]), [0.5]);
/// let mut cell_count = 0;
/// tiles.backward(&[1.0], |_, _| cell_count += 1);
/// assert_eq!(cell_count, 8);
/// # Ok::<(), mdp_core::SettingError>(())
/// ```
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "TileDescription")]
pub struct TileCoding {
    description: TileDescription,
    /// For each tiling, the index of the first weight of its cell at the last input.
    active_offsets: Vec<usize>,
    outputs: Vec<f32>,
}

/// Everything that determines the outputs of a [`TileCoding`]. It is also the stored form.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TileDescription {
    /// For each input, whether −1 and 1 are the same point.
    pub periodic: Vec<bool>,
    /// The number of grids.
    pub tiling_count: usize,
    /// The number of tiles across each dimension. The offset adds one more.
    pub tile_count: usize,
    /// The number of outputs.
    pub output_count: usize,
    /// The hash of cell indices, if cells share weights.
    pub hash: Option<TileHash>,
    /// The weights, indexed by tiling, then cell, then output.
    pub weights: Vec<f32>,
}

/// Maps a cell index `i` to `(i · multiplier mod 2⁶⁴) >> shift`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TileHash {
    /// An odd number.
    pub multiplier: u64,
    /// The number of low bits to discard.
    pub shift: u32,
}

impl TileDescription {
    /// The number of cells in a tiling. Fails if a size is out of range.
    fn count_cells(&self) -> Result<usize, SettingError> {
        check("tilings", self.tiling_count, 1..=256)?;
        check("tiles", self.tile_count, 1..=4096)?;
        let cell_count = match self.hash {
            Some(hash) => check("shift", hash.shift, 40..64).map(|()| 1 << (64 - hash.shift))?,
            None => count_grid_cells(self.periodic.len(), self.tile_count),
        };
        let weight_count = cell_count.saturating_mul(self.tiling_count).saturating_mul(self.output_count);
        check("number of weights", weight_count, 1..=MAX_PARAMETERS)?;
        Ok(cell_count)
    }

    /// The offset of a tiling in one dimension `d`, as a fraction of a tile. It grows by
    /// `(2d + 1) / tiling_count` per tiling, so that the grids do not align along the diagonal.
    #[inline]
    pub fn compute_offset(&self, tiling: usize, dimension: usize) -> f32 {
        (tiling * (2 * dimension + 1) % self.tiling_count) as f32 / self.tiling_count as f32
    }

    /// The index of the cell of `tiling` that contains `input`.
    #[inline]
    fn find_cell(&self, tiling: usize, input: &[f32]) -> usize {
        let tile_count = self.tile_count as f32;
        let mut cell = 0_u64;
        for (dimension, (&x, &periodic)) in input.iter().zip(&self.periodic).enumerate() {
            let offset = self.compute_offset(tiling, dimension);
            let position = 0.5 * (x + 1.0);
            let tile = if periodic {
                ((position - libm::floorf(position)) * tile_count + offset) as usize % self.tile_count
            } else {
                (position.clamp(0.0, 1.0) * tile_count + offset) as usize
            };
            cell = cell.wrapping_mul(self.tile_count as u64 + 1).wrapping_add(tile as u64);
        }
        self.hash.map_or(cell, |hash| cell.wrapping_mul(hash.multiplier) >> hash.shift) as usize
    }
}

fn count_grid_cells(dimension_count: usize, tile_count: usize) -> usize {
    tile_count.saturating_add(1).saturating_pow(dimension_count as u32)
}

impl TileCoding {
    /// `tiling_count` grids, `tile_count` tiles wide in every dimension, that output `initial_outputs`
    /// everywhere. `periodic` states for each input whether −1 and 1 are the same point.
    pub fn new(
        periodic: &[bool],
        tiling_count: usize,
        tile_count: usize,
        initial_outputs: &[f32],
    ) -> Result<Self, SettingError> {
        let mut description = TileDescription {
            periodic: periodic.to_vec(),
            tiling_count,
            tile_count,
            output_count: initial_outputs.len(),
            hash: (count_grid_cells(periodic.len(), tile_count) > MAX_CELLS).then_some(FIBONACCI_HASH),
            weights: Vec::new(),
        };
        let cell: Vec<f32> = initial_outputs.iter().map(|output| output / tiling_count as f32).collect();
        description.weights = cell.repeat(description.count_cells()? * tiling_count);
        description.try_into()
    }

    /// The sizes and weights.
    pub fn describe(&self) -> &TileDescription {
        &self.description
    }
}

impl TryFrom<TileDescription> for TileCoding {
    type Error = SettingError;

    fn try_from(description: TileDescription) -> Result<Self, SettingError> {
        let TileDescription { tiling_count, output_count, .. } = description;
        let weight_count = description.count_cells()? * tiling_count * output_count;
        check_length("weights", description.weights.len(), weight_count)?;
        Ok(Self { description, active_offsets: vec![0; tiling_count], outputs: vec![0.0; output_count] })
    }
}

impl Serialize for TileCoding {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.description.serialize(serializer)
    }
}

impl Approximator for TileCoding {
    fn inputs(&self) -> usize {
        self.description.periodic.len()
    }

    fn outputs(&self) -> usize {
        self.description.output_count
    }

    fn parameters(&self) -> &[f32] {
        &self.description.weights
    }

    fn parameters_mut(&mut self) -> &mut [f32] {
        &mut self.description.weights
    }

    fn forward(&mut self, input: &[f32]) -> &[f32] {
        let TileDescription { tiling_count, output_count, ref weights, .. } = self.description;
        let tiling_length = weights.len() / tiling_count;
        self.outputs.fill(0.0);
        for (tiling, offset) in self.active_offsets.iter_mut().enumerate() {
            *offset = tiling * tiling_length + self.description.find_cell(tiling, input) * output_count;
            for (output, weight) in self.outputs.iter_mut().zip(&weights[*offset..]) {
                *output += weight;
            }
        }
        &self.outputs
    }

    fn backward(&mut self, weights: &[f32], mut block: impl FnMut(usize, &[f32])) {
        for &offset in &self.active_offsets {
            block(offset, weights);
        }
    }
}
