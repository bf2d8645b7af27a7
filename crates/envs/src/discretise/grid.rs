//! A uniform grid over a continuous space.

use mdp_core::setting::check;
use mdp_core::{AgentError, Dimension, SettingError, Space};
use serde::{Deserialize, Serialize};

use super::MAX_COUNT;

/// The approximate number of cells in a default grid.
const DEFAULT_CELL_COUNT: f64 = 1e4;
/// The maximum number of bins along one dimension of a default grid.
const MAX_DEFAULT_BIN_COUNT: usize = 32;

/// Equal bins along each dimension of a space. In a cell's index the last dimension varies fastest.
///
/// A value beyond a bound falls in the outermost bin, and an angle wraps. A dimension that lacks a
/// bound is first squashed by `x / (1 + |x|)`, so its bins are finest around zero.
///
/// ```
/// use envs::discretise::Grid;
/// use mdp_core::{Dimension, Space};
///
/// let grid = Grid::new(&Space::from([Dimension::new(0.0, 1.0), Dimension::new(-4.0, 4.0)]), &[2, 4])?;
/// assert_eq!(grid.find_cell(&[0.7, -1.5])?, 5);
/// assert_eq!(grid.get_centre(5), [0.75, -1.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct Grid {
    axes: Vec<Axis>,
}

mdp_core::validate_on_load!(Grid);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Axis {
    /// The range that is divided, after any squashing.
    range: Dimension,
    is_squashed: bool,
    bin_count: usize,
}

impl Grid {
    fn validate(&self) -> Result<(), SettingError> {
        let cell_count = self.axes.iter().fold(1, |count, axis| axis.bin_count.saturating_mul(count));
        check("the product of the bins", cell_count, 1..=MAX_COUNT)
    }

    /// Divides `space` into `bins`, which are interpreted as in [`Settings`](super::Settings).
    pub fn new(space: &Space, bins: &[usize]) -> Result<Self, SettingError> {
        let dimensions = space.dimensions("observation_space")?;
        let dimension_count = dimensions.len();
        let bin_counts = match *bins {
            [] => {
                // An even count puts a bin boundary at the centre of the range.
                let half_count = (DEFAULT_CELL_COUNT.powf(1.0 / dimension_count as f64) / 2.0).round();
                vec![(2 * half_count as usize).clamp(2, MAX_DEFAULT_BIN_COUNT); dimension_count]
            }
            [bin_count] => vec![bin_count; dimension_count],
            _ if bins.len() == dimension_count => bins.to_vec(),
            _ => {
                let allowed = format!("1 or {dimension_count} numbers");
                return Err(SettingError::new("bins", format!("{bins:?}"), allowed));
            }
        };
        let axes = dimensions.iter().zip(bin_counts).map(|(&dimension, count)| Axis::new(dimension, count));
        let grid = Self { axes: axes.collect() };
        grid.validate().map(|()| grid)
    }

    /// Returns the number of cells.
    pub fn get_cell_count(&self) -> usize {
        self.axes.iter().map(|axis| axis.bin_count).product()
    }

    /// Returns the number of bins along each dimension.
    pub fn get_bin_counts(&self) -> Vec<usize> {
        self.axes.iter().map(|axis| axis.bin_count).collect()
    }

    /// Returns the cell that contains `point`, which must be finite and have the space's length.
    #[inline]
    pub fn find_cell(&self, point: &[f64]) -> Result<usize, AgentError> {
        self.find_cell_at_step(point, 1)
    }

    #[inline]
    pub(super) fn find_cell_at_step(&self, point: &[f64], step: u64) -> Result<usize, AgentError> {
        AgentError::check_vector("observation", point, self.axes.len(), step)?;
        let coordinates = self.axes.iter().zip(point);
        Ok(coordinates.fold(0, |cell, (axis, &value)| cell * axis.bin_count + axis.find_bin(value)))
    }

    /// Returns the centre of `cell`.
    pub fn get_centre(&self, mut cell: usize) -> Vec<f64> {
        let mut point = vec![0.0; self.axes.len()];
        for (value, axis) in point.iter_mut().zip(&self.axes).rev() {
            *value = axis.get_centre(cell % axis.bin_count);
            cell /= axis.bin_count;
        }
        point
    }
}

impl Axis {
    fn new(dimension: Dimension, bin_count: usize) -> Self {
        let is_squashed = !dimension.is_bounded();
        let range = if is_squashed {
            Dimension::new(squash_value(dimension.low), squash_value(dimension.high))
        } else {
            dimension
        };
        Self { range, is_squashed, bin_count }
    }

    #[inline]
    fn find_bin(&self, value: f64) -> usize {
        let value = if self.is_squashed { squash_value(value) } else { value };
        let fraction = (value - self.range.low) / (self.range.high - self.range.low);
        let fraction = if self.range.periodic { fraction - fraction.floor() } else { fraction };
        // The cast saturates negative numbers at zero.
        ((fraction * self.bin_count as f64) as usize).min(self.bin_count - 1)
    }

    fn get_centre(&self, bin: usize) -> f64 {
        let value = self.range.denormalise((2 * bin + 1) as f64 / self.bin_count as f64 - 1.0);
        if self.is_squashed { value / (1.0 - value.abs()) } else { value }
    }
}

#[inline]
fn squash_value(value: f64) -> f64 {
    if value.is_infinite() { value.signum() } else { value / (1.0 + value.abs()) }
}
