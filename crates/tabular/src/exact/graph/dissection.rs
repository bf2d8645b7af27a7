//! An elimination order that limits fill: nested dissection by level sets (George and Liu 1978).

use super::adjacency::Adjacency;
use crate::exact::sparse::SparseModel;

/// A connected set of at most this many states is not divided further.
const MAX_LEAF_SIZE: usize = 6;
/// States whose degree exceeds the mean by this factor are eliminated last.
const HUB_DEGREE_FACTOR: usize = 5;
const UNRANKED: u32 = u32::MAX;

/// Ranks the states so that each separator comes after the parts that it separates.
pub fn rank_by_dissection(model: &SparseModel<'_>) -> Vec<u32> {
    let state_count = model.state_count();
    let mut edges = Vec::new();
    for state in 0..state_count as u32 {
        let mut successors = model.get_successors(state as usize).to_vec();
        successors.sort_unstable();
        successors.dedup();
        edges.extend(
            successors.into_iter().filter(|&next| (next as usize) < state_count).map(|next| (state, next)),
        );
    }
    let neighbours =
        Adjacency::new(state_count, edges.iter().flat_map(|&(a, b)| [(a as usize, b), (b as usize, a)]));
    let mut dissection = Dissection {
        neighbours,
        ranks: vec![UNRANKED; state_count],
        unranked_count: state_count as u32,
        search_ids: vec![0; state_count],
        search_count: 0,
    };
    let max_degree = HUB_DEGREE_FACTOR * (2 * edges.len()).div_ceil(state_count);
    let hubs: Vec<u32> = (0..state_count as u32)
        .filter(|&s| dissection.neighbours.get(s as usize).len() > max_degree)
        .collect();
    dissection.assign_last_ranks(&hubs);
    for root in 0..state_count {
        while dissection.ranks[root] == UNRANKED {
            dissection.remove_separator(root as u32);
        }
    }
    dissection.ranks
}

struct Dissection {
    neighbours: Adjacency,
    ranks: Vec<u32>,
    unranked_count: u32,
    /// The last search that visited each state.
    search_ids: Vec<u32>,
    search_count: u32,
}

impl Dissection {
    fn assign_last_ranks(&mut self, states: &[u32]) {
        for &state in states {
            self.unranked_count -= 1;
            self.ranks[state as usize] = self.unranked_count;
        }
    }

    /// Ranks the smallest level near the middle of the unranked component of `root`.
    fn remove_separator(&mut self, root: u32) {
        let (states, _) = self.search_levels(root);
        if states.len() <= MAX_LEAF_SIZE {
            return self.assign_last_ranks(&states);
        }
        let (states, level_offsets) = self.search_levels(states[states.len() - 1]);
        let levels = level_offsets.array_windows().map(|&[start, end]| start..end);
        let central =
            levels.filter(|level| 3 * level.end > states.len() && 3 * level.start < 2 * states.len());
        let separator = central.min_by_key(|level| level.len()).unwrap_or(0..states.len());
        self.assign_last_ranks(&states[separator]);
    }

    /// The unranked states that are connected to `root` in breadth-first order, and the offset of each level.
    fn search_levels(&mut self, root: u32) -> (Vec<u32>, Vec<usize>) {
        self.search_count += 1;
        self.search_ids[root as usize] = self.search_count;
        let mut states = vec![root];
        let mut level_offsets = vec![0];
        while let Some(&start) = level_offsets.last().filter(|&&start| start < states.len()) {
            level_offsets.push(states.len());
            for index in start..states.len() {
                for &next in self.neighbours.get(states[index] as usize) {
                    let search_id = std::mem::replace(&mut self.search_ids[next as usize], self.search_count);
                    if search_id != self.search_count && self.ranks[next as usize] == UNRANKED {
                        states.push(next);
                    }
                }
            }
        }
        (states, level_offsets)
    }
}
