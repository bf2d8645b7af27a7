//! Path lengths from one square of a grid, by breadth-first search.

use std::collections::VecDeque;

use mdp_core::{Cancellation, Cancelled};

use super::occupancy_grid::list_neighbours;

/// The number of steps along the axes from a source to every reachable square.
pub(super) struct DistanceField {
    size: [usize; 2],
    /// The distance of each square plus 1, or 0 if it is unreachable.
    codes: Vec<u32>,
}

impl DistanceField {
    /// Searches a grid of `size` from `source`, through the squares for which `is_open` is true.
    pub fn new(
        size: [usize; 2],
        source: [usize; 2],
        is_open: impl Fn([usize; 2]) -> bool,
        cancellation: &Cancellation,
    ) -> Result<Self, Cancelled> {
        let [column_count, row_count] = size;
        let mut codes = vec![0; column_count * row_count];
        codes[source[1] * column_count + source[0]] = 1;
        let mut queue = VecDeque::from([source]);
        while let Some([x, y]) = queue.pop_front() {
            cancellation.check()?;
            let next_code = codes[y * column_count + x] + 1;
            for [x, y] in list_neighbours([x, y]) {
                if x < column_count && y < row_count && codes[y * column_count + x] == 0 && is_open([x, y]) {
                    codes[y * column_count + x] = next_code;
                    queue.push_back([x, y]);
                }
            }
        }
        Ok(Self { size, codes })
    }

    pub fn get_distance(&self, [x, y]: [usize; 2]) -> Option<usize> {
        (self.codes[y * self.size[0] + x] as usize).checked_sub(1)
    }

    pub fn iter_reachable(&self) -> impl Iterator<Item = [usize; 2]> {
        self.codes.chunks(self.size[0]).enumerate().flat_map(|(y, row)| {
            row.iter().enumerate().filter(|&(_, &code)| code > 0).map(move |(x, _)| [x, y])
        })
    }
}
