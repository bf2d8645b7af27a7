//! Structure from Exploration on a grid: a map estimated from visit counts.

use super::layout::OFFSET_COUNT;
use super::{Layout, TransitionEstimate};

/// A map estimated from an agent's visits: a cell is open if it was visited often enough.
///
/// The threshold is relative to the neighbouring cells, because a random walk visits cells near its
/// start far more often than others, and odometry errors occasionally report a cell inside a wall.
#[derive(Clone, Debug, PartialEq)]
pub struct Sketch {
    visit_counts: Vec<u64>,
    open_cells: Vec<bool>,
}

impl Sketch {
    /// Opens the cells with at least `threshold` times the visits of their most visited neighbour,
    /// and those in which an episode terminated.
    pub(super) fn new(estimate: &TransitionEstimate, layout: Layout, threshold: f64) -> Self {
        let mut visit_counts = vec![0; layout.get_cell_count()];
        let mut open_cells = vec![false; layout.get_cell_count()];
        for (state, _, record) in estimate.iter_records() {
            visit_counts[layout.get_cell(state)] += record.count;
            open_cells[layout.get_cell(record.next_state)] |= record.is_terminal;
        }
        for (cell, &count) in visit_counts.iter().enumerate().filter(|&(_, &count)| count > 0) {
            let mut neighbours = (0..OFFSET_COUNT).filter_map(|offset| layout.find_neighbour(cell, offset));
            open_cells[cell] |=
                neighbours.all(|neighbour| count as f64 >= threshold * visit_counts[neighbour] as f64);
        }
        Self { visit_counts, open_cells }
    }

    /// Returns the number of steps taken from each cell, row by row.
    pub fn get_visit_counts(&self) -> &[u64] {
        &self.visit_counts
    }

    /// Returns whether each cell is estimated to be open, row by row.
    pub fn get_open_cells(&self) -> &[bool] {
        &self.open_cells
    }
}
