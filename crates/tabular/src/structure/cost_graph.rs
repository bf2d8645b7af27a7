//! Approximate expected costs to the goal, by Gauss-Seidel value iteration from above.
//!
//! [`exact`](crate::exact) solves the same problem with a proven bound, but took 2.4 times as long on the
//! grid robot's room. Advice is recomputed many times in a run and needs no bound,
//! so this iteration stops at a coarse tolerance and visits only the states whose successors have changed.

use std::mem::{replace, take};

use mdp_core::{Cancellation, Cancelled};

/// The cost of a state with no known path to the goal, and of a termination that is not a goal.
pub(super) const UNREACHABLE_COST: f64 = 1e6;
/// The smallest decrease of a cost, in steps, that is propagated.
const TOLERANCE: f64 = 1e-3;
/// The maximum number of sweeps. If it is reached, the costs remain overestimates.
const MAX_SWEEP_COUNT: usize = 500;

/// The destination of one outcome of an action.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Successor {
    State(usize),
    Goal,
    /// A termination that is not a goal.
    Failure,
}

/// A stochastic shortest-path problem in compressed sparse rows, with one row for each state and action.
///
/// Self-loops are eliminated: an action that may leave the state unchanged is repeated until it does not.
pub(super) struct CostGraph {
    action_count: usize,
    /// The expected cost of each row until the state changes.
    row_costs: Vec<f64>,
    /// The index in `edges` of each row's first edge, and finally the number of edges.
    row_offsets: Vec<usize>,
    /// Next states, with their probabilities.
    edges: Vec<(u32, f32)>,
    /// The states with an action that may reach the goal.
    goal_predecessors: Vec<u32>,
}

impl CostGraph {
    pub fn new(state_count: usize, action_count: usize) -> Self {
        let row_count = state_count * action_count;
        let mut row_offsets = Vec::with_capacity(row_count + 1);
        row_offsets.push(0);
        let row_costs = Vec::with_capacity(row_count);
        Self { action_count, row_costs, row_offsets, edges: Vec::new(), goal_predecessors: Vec::new() }
    }

    /// Appends the row of the next action of `state`, given its cost and its outcomes' probabilities.
    pub fn add_row(&mut self, state: usize, mut cost: f64, outcomes: &[(Successor, f64)]) {
        let exits = outcomes
            .iter()
            .filter(|&&(successor, probability)| successor != Successor::State(state) && probability > 0.0);
        let exit_probability: f64 = exits.clone().map(|(_, probability)| probability).sum();
        for &(successor, probability) in exits {
            match successor {
                Successor::Goal => self.goal_predecessors.push(state as u32),
                Successor::Failure => cost += probability * UNREACHABLE_COST,
                Successor::State(next) => {
                    self.edges.push((next as u32, (probability / exit_probability) as f32))
                }
            }
        }
        self.row_costs.push(if exit_probability > 0.0 { cost / exit_probability } else { UNREACHABLE_COST });
        self.row_offsets.push(self.edges.len());
    }

    /// Returns the expected cost to the goal of each row.
    pub fn solve_costs(&self, cancellation: &Cancellation) -> Result<Vec<f32>, Cancelled> {
        let predecessors = Predecessors::new(self, cancellation)?;
        let mut order = self.order_from_goal(&predecessors);
        let mut values = vec![UNREACHABLE_COST; self.get_state_count()];
        let mut is_stale = vec![true; values.len()];
        for sweep in 1..=MAX_SWEEP_COUNT {
            let mut has_converged = true;
            for state in order.iter().map(|&state| state as usize) {
                if !take(&mut is_stale[state]) {
                    continue;
                }
                cancellation.check()?;
                let rows = state * self.action_count..(state + 1) * self.action_count;
                let value =
                    rows.map(|row| self.compute_row_cost(row, &values)).fold(UNREACHABLE_COST, f64::min);
                if value < values[state] - TOLERANCE {
                    values[state] = value;
                    has_converged = false;
                    for &predecessor in predecessors.get_states(state) {
                        is_stale[predecessor as usize] = true;
                    }
                }
            }
            if has_converged {
                break;
            }
            // Ascending cost is a better order than breadth-first distance, and it soon stops changing.
            if sweep.is_power_of_two() {
                order.sort_by(|&first, &second| values[first as usize].total_cmp(&values[second as usize]));
            }
        }
        let rows = 0..self.row_costs.len();
        Ok(rows.map(|row| self.compute_row_cost(row, &values).min(UNREACHABLE_COST) as f32).collect())
    }

    fn get_state_count(&self) -> usize {
        self.row_costs.len() / self.action_count
    }

    fn compute_row_cost(&self, row: usize, values: &[f64]) -> f64 {
        let edges = &self.edges[self.row_offsets[row]..self.row_offsets[row + 1]];
        let terms = edges.iter().map(|&(next, probability)| f64::from(probability) * values[next as usize]);
        terms.fold(self.row_costs[row], |sum, term| sum + term)
    }

    /// Returns the next states of all the actions of `state`, with repetitions.
    fn iter_successors(&self, state: usize) -> impl Iterator<Item = usize> {
        let [first, end] = [state, state + 1].map(|state| self.row_offsets[state * self.action_count]);
        self.edges[first..end].iter().map(|&(next, _)| next as usize)
    }

    /// Returns the states that can reach the goal, in breadth-first order from it.
    fn order_from_goal(&self, predecessors: &Predecessors) -> Vec<u32> {
        let mut is_listed = vec![false; self.get_state_count()];
        let mut is_new = |&state: &u32| !replace(&mut is_listed[state as usize], true);
        let mut order: Vec<u32> = self.goal_predecessors.iter().copied().filter(&mut is_new).collect();
        let mut index = 0;
        while let Some(&state) = order.get(index) {
            order.extend(predecessors.get_states(state as usize).iter().copied().filter(&mut is_new));
            index += 1;
        }
        order
    }
}

/// The transpose of a [`CostGraph`]'s edges.
struct Predecessors {
    offsets: Vec<usize>,
    states: Vec<u32>,
}

impl Predecessors {
    /// Builds it by counting sort.
    fn new(graph: &CostGraph, cancellation: &Cancellation) -> Result<Self, Cancelled> {
        let state_count = graph.get_state_count();
        let mut offsets = vec![0; state_count + 1];
        for &(next, _) in &graph.edges {
            offsets[next as usize] += 1;
        }
        for state in 0..state_count {
            offsets[state + 1] += offsets[state];
        }
        let mut states = vec![0; graph.edges.len()];
        for state in (0..state_count).rev() {
            cancellation.check()?;
            for next in graph.iter_successors(state) {
                offsets[next] -= 1;
                states[offsets[next]] = state as u32;
            }
        }
        Ok(Self { offsets, states })
    }

    fn get_states(&self, state: usize) -> &[u32] {
        &self.states[self.offsets[state]..self.offsets[state + 1]]
    }
}
