//! A factored transition model that generalises over the cells of a grid.

use std::array;
use std::collections::BTreeMap;

use mdp_core::{Cancellation, Cancelled};

use super::cost_graph::Successor;
use super::layout::{OFFSET_COUNT, Offset, ZERO_OFFSET};
use super::{Layout, Sketch, TransitionEstimate};

/// Motions of lower probability are omitted.
const MIN_MOTION_PROBABILITY: f64 = 0.01;
/// The cost of a blocked move, in steps: the agent must turn before it can try again. This cost keeps
/// routes away from walls.
const COLLISION_COST: f64 = 3.0;
/// The number of successful crossings that is assumed for each passage before any is counted.
const CROSSING_PSEUDOCOUNT: f64 = 3.0;
/// The prior success probability of an observed passage into a cell that the sketch marks as closed.
const CLOSED_CELL_PROBABILITY: f64 = 0.05;

/// One number for each offset from a cell.
type PerOffset = [f64; OFFSET_COUNT];

/// One possible result of an action in free space.
#[derive(Clone, Copy, Debug)]
struct Motion {
    offset: Offset,
    heading: usize,
    probability: f64,
}

/// A few episodes take each action in each state only once or twice, which is too seldom to estimate
/// its outcomes there. So the model is a product of two factors that each pool more transitions:
///
/// `P(cell′, heading′ | cell, heading, action) = motion(offset, heading′ | heading, action) × success(cell, offset)`
///
/// With the remaining probability the state is unchanged.
pub(super) struct GridModel {
    layout: Layout,
    action_count: usize,
    /// For each heading and action, the motions in free space.
    motions: Vec<Vec<Motion>>,
    /// For each cell, the probability that a motion toward each neighbour arrives there.
    success_probabilities: Vec<PerOffset>,
    /// For each cell, the probability that entering it terminates the episode.
    goal_probabilities: Vec<f64>,
}

impl GridModel {
    pub fn new(
        estimate: &TransitionEstimate,
        layout: Layout,
        sketch: &Sketch,
        cancellation: &Cancellation,
    ) -> Result<Self, Cancelled> {
        let crossing_counts = add_reverse_counts(layout, &count_crossings(estimate, layout));
        cancellation.check()?;
        let goal_probabilities = estimate_goal_probabilities(estimate, layout);
        cancellation.check()?;
        let mut model = Self {
            layout,
            action_count: estimate.get_action_count(),
            motions: Vec::new(),
            success_probabilities: compute_priors(layout, sketch, &crossing_counts, &goal_probabilities),
            goal_probabilities,
        };
        model.motions = model.estimate_motions(estimate);
        cancellation.check()?;
        let attempt_counts = add_reverse_counts(layout, &model.count_attempts(estimate));
        for (cell, probabilities) in model.success_probabilities.iter_mut().enumerate() {
            for offset in (0..OFFSET_COUNT).filter(|&offset| offset != ZERO_OFFSET) {
                // A deficit within one standard deviation of the count is attributed to sampling noise.
                let crossing_count = crossing_counts[cell][offset];
                let upper_count = crossing_count + crossing_count.sqrt() + CROSSING_PSEUDOCOUNT;
                probabilities[offset] *=
                    (upper_count / (attempt_counts[cell][offset] + CROSSING_PSEUDOCOUNT)).min(1.0);
            }
        }
        Ok(model)
    }

    /// Appends the outcomes of `action` in `state` with their probabilities, and returns its cost.
    pub fn list_outcomes(&self, state: usize, action: usize, outcomes: &mut Vec<(Successor, f64)>) -> f64 {
        let cell = self.layout.get_cell(state);
        let success_probabilities = &self.success_probabilities[cell];
        if (0..OFFSET_COUNT).all(|offset| offset == ZERO_OFFSET || success_probabilities[offset] == 0.0) {
            return 1.0;
        }
        let mut collision_probability = 0.0;
        for motion in &self.motions[self.get_motion_index(state, action)] {
            let probability = motion.probability * success_probabilities[motion.offset];
            collision_probability += motion.probability - probability;
            if let Some(next_cell) = self.layout.find_neighbour(cell, motion.offset) {
                let goal_probability =
                    if next_cell == cell { 0.0 } else { probability * self.goal_probabilities[next_cell] };
                let next_state = next_cell * self.layout.heading_count + motion.heading;
                outcomes.push((Successor::State(next_state), probability - goal_probability));
                outcomes.push((Successor::Goal, goal_probability));
            }
        }
        1.0 + COLLISION_COST * collision_probability
    }

    fn get_motion_index(&self, state: usize, action: usize) -> usize {
        state % self.layout.heading_count * self.action_count + action
    }

    /// A motion's probability is its count divided by the number of steps at which it was not blocked.
    fn estimate_motions(&self, estimate: &TransitionEstimate) -> Vec<Vec<Motion>> {
        let layout = self.layout;
        let mut motion_counts = vec![BTreeMap::new(); layout.heading_count * self.action_count];
        let mut opportunity_counts = vec![PerOffset::default(); motion_counts.len()];
        for (state, action, record) in estimate.iter_records() {
            let cell = layout.get_cell(state);
            let index = self.get_motion_index(state, action);
            let weights =
                self.success_probabilities[cell].map(|probability| record.count as f64 * probability);
            for (count, weight) in opportunity_counts[index].iter_mut().zip(weights) {
                *count += weight;
            }
            if record.next_state != state {
                let offset = layout.compute_offset(cell, layout.get_cell(record.next_state));
                let heading = record.next_state % layout.heading_count;
                *motion_counts[index].entry((offset, heading)).or_insert(0.0) += weights[offset];
            }
        }
        let normalise_counts = |(counts, opportunities): (BTreeMap<(Offset, usize), f64>, PerOffset)| {
            let mut motions: Vec<Motion> = counts
                .into_iter()
                .map(|((offset, heading), count)| Motion {
                    offset,
                    heading,
                    probability: count / opportunities[offset],
                })
                .filter(|motion| motion.probability >= MIN_MOTION_PROBABILITY)
                .collect();
            let total = motions.iter().map(|motion| motion.probability).sum::<f64>().max(1.0);
            for motion in &mut motions {
                motion.probability /= total;
            }
            motions
        };
        motion_counts.into_iter().zip(opportunity_counts).map(normalise_counts).collect()
    }

    /// Returns the expected number of exits from each cell by each offset, had there been no walls.
    fn count_attempts(&self, estimate: &TransitionEstimate) -> Vec<PerOffset> {
        let mut counts = vec![PerOffset::default(); self.layout.get_cell_count()];
        for (state, action, record) in estimate.iter_records() {
            for motion in &self.motions[self.get_motion_index(state, action)] {
                counts[self.layout.get_cell(state)][motion.offset] +=
                    record.count as f64 * motion.probability;
            }
        }
        counts
    }
}

/// Returns the observed number of exits from each cell by each offset.
fn count_crossings(estimate: &TransitionEstimate, layout: Layout) -> Vec<PerOffset> {
    let mut counts = vec![PerOffset::default(); layout.get_cell_count()];
    for (state, _, record) in estimate.iter_records() {
        let cell = layout.get_cell(state);
        counts[cell][layout.compute_offset(cell, layout.get_cell(record.next_state))] += record.count as f64;
    }
    counts
}

fn estimate_goal_probabilities(estimate: &TransitionEstimate, layout: Layout) -> Vec<f64> {
    let mut entry_counts = vec![0; layout.get_cell_count()];
    let mut termination_counts = vec![0; layout.get_cell_count()];
    for (state, _, record) in estimate.iter_records() {
        let next_cell = layout.get_cell(record.next_state);
        if record.is_terminal {
            termination_counts[next_cell] += record.count;
        }
        if record.is_terminal || next_cell != layout.get_cell(state) {
            entry_counts[next_cell] += record.count;
        }
    }
    let counts = termination_counts.into_iter().zip(entry_counts);
    counts
        .map(|(termination_count, entry_count)| termination_count as f64 / entry_count.max(1) as f64)
        .collect()
}

/// Adds to each count that of the opposite direction, since a wall blocks both.
fn add_reverse_counts(layout: Layout, counts: &[PerOffset]) -> Vec<PerOffset> {
    let compute_total = |cell: usize, offset: Offset| {
        let neighbour = layout.find_neighbour(cell, offset);
        counts[cell][offset] + neighbour.map_or_default(|next| counts[next][OFFSET_COUNT - 1 - offset])
    };
    (0..layout.get_cell_count()).map(|cell| array::from_fn(|offset| compute_total(cell, offset))).collect()
}

/// Returns the success probability of each passage before its attempts are counted.
///
/// A thin wall may separate two open cells. So a passage is possible only if it has been crossed, if
/// two crossed passages join its ends, or if it enters a goal cell, near which transitions are scarce.
fn compute_priors(
    layout: Layout,
    sketch: &Sketch,
    crossing_counts: &[PerOffset],
    goal_probabilities: &[f64],
) -> Vec<PerOffset> {
    let is_open = sketch.get_open_cells();
    let iter_connected = |cell: usize| {
        (0..OFFSET_COUNT)
            .filter(move |&offset| offset != ZERO_OFFSET && crossing_counts[cell][offset] > 0.0)
            .filter_map(move |offset| layout.find_neighbour(cell, offset))
    };
    let is_joined = |cell, next| {
        iter_connected(cell).any(|via| is_open[via] && iter_connected(via).any(|end| end == next))
    };
    let compute_prior = |cell: usize, offset: Offset| {
        let Some(next) = layout.find_neighbour(cell, offset) else { return 0.0 };
        match (crossing_counts[cell][offset] > 0.0, is_open[next]) {
            _ if offset == ZERO_OFFSET => 1.0,
            (true, true) => 1.0,
            (true, false) => CLOSED_CELL_PROBABILITY,
            (false, true) => {
                f64::from(is_joined(cell, next) || (is_open[cell] && goal_probabilities[next] > 0.0))
            }
            (false, false) => 0.0,
        }
    };
    (0..layout.get_cell_count()).map(|cell| array::from_fn(|offset| compute_prior(cell, offset))).collect()
}
