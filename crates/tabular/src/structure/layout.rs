//! The arrangement of states on a grid.

use serde::{Deserialize, Serialize};

/// The arrangement of states on a grid: the state is `(row × column_count + column) × heading_count + heading`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Layout {
    /// The number of cells in a row.
    pub column_count: usize,
    /// The number of rows.
    pub row_count: usize,
    /// The number of states in each cell: 1 for an agent that has only a position.
    pub heading_count: usize,
}

/// An offset of −1, 0 or 1 rows and columns, encoded as `3 × (row offset + 1) + column offset + 1`.
pub(super) type Offset = usize;
pub(super) const OFFSET_COUNT: usize = 9;
pub(super) const ZERO_OFFSET: Offset = 4;

impl Layout {
    pub(super) fn get_cell_count(self) -> usize {
        self.column_count * self.row_count
    }

    pub(super) fn get_cell(self, state: usize) -> usize {
        state / self.heading_count
    }

    /// Returns the cell at `offset` from `cell`, if it is on the grid.
    pub(super) fn find_neighbour(self, cell: usize, offset: Offset) -> Option<usize> {
        let column = (cell % self.column_count + offset % 3).checked_sub(1)?;
        let row = (cell / self.column_count + offset / 3).checked_sub(1)?;
        (column < self.column_count && row < self.row_count).then_some(row * self.column_count + column)
    }

    /// Returns the offset that leads from the cell `from` toward the cell `to`.
    pub(super) fn compute_offset(self, from: usize, to: usize) -> Offset {
        let encode_sign = |from: usize, to: usize| 1 + usize::from(to > from) - usize::from(to < from);
        let width = self.column_count;
        3 * encode_sign(from / width, to / width) + encode_sign(from % width, to % width)
    }
}
