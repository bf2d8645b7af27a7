//! An order of the states in which values propagate from the first to the last.

use std::collections::VecDeque;

use super::adjacency::Adjacency;
use crate::exact::sparse::{EXIT, Estimate, SparseModel};
use crate::exact::submodel::index_states;

/// Marks a predecessor that has a choice in which this transition is among the likeliest.
const LIKELY_BIT: u32 = 1 << 31;

/// A copy of a model with the states nearest the goal first, whatever their original numbering.
pub struct OrderedModel {
    pub model: SparseModel<'static>,
    /// The original index of each state.
    states: Vec<u32>,
}

impl OrderedModel {
    pub fn new(source: &SparseModel<'_>) -> Self {
        let states = sort_states(source);
        Self { model: permute_states(source, &states), states }
    }

    /// Converts an estimate for the original model to this order.
    pub fn import(&self, Estimate { values, policy }: &Estimate) -> Estimate {
        let entries = self.states.iter().map(|&state| (values[state as usize], policy[state as usize]));
        let (values, policy) = entries.unzip();
        Estimate { values, policy }
    }

    /// The inverse of [`import`](Self::import).
    pub fn export(&self, ordered: &Estimate) -> Estimate {
        let mut original = ordered.clone();
        for (index, &state) in self.states.iter().enumerate() {
            original.values[state as usize] = ordered.values[index];
            original.policy[state as usize] = ordered.policy[index];
        }
        original
    }

    /// The policy that takes the best exit where it is offered, and elsewhere is most likely to move
    /// to an earlier state. If it `is_myopic`, that only breaks ties between the highest rewards.
    pub fn build_initial_policy(&self, is_myopic: bool) -> Vec<u32> {
        let model = &self.model;
        let exit_values = model.iter_rows().filter_map(|row| {
            let exit_probability = model.compute_exit_probability(row);
            (exit_probability > 0.0).then(|| row.reward / exit_probability)
        });
        let best_exit_value = exit_values.fold(f64::NEG_INFINITY, f64::max);
        let myopic_policy = is_myopic.then(|| model.select_policy(|_, row| row.reward));
        model.select_policy(|state, row| {
            let myopic_choice = myopic_policy.as_ref().and_then(|policy| model.get_choice(policy, state));
            if myopic_choice.is_some_and(|choice| row.reward < model.rewards[choice]) {
                return f64::NEG_INFINITY;
            }
            let exit_probability = model.compute_exit_probability(row);
            if exit_probability > 0.0 && row.reward / exit_probability >= best_exit_value {
                return 2.0 + exit_probability;
            }
            row.compute_mean(|next| f64::from(next < state)) + 1e-3 * exit_probability
        })
    }
}

/// Whether neighbourhoods grow exponentially, as in a random graph. No order of the states then
/// speeds up sweeps or limits the fill of a factorisation.
pub fn is_expander(model: &SparseModel<'_>) -> bool {
    const MAX_DEPTH: usize = 16;
    const FRONTIER_SIZE: usize = 2000;
    let mut frontier = vec![(model.state_count() / 2) as u32];
    let mut is_visited = vec![false; model.state_count()];
    (0..MAX_DEPTH).any(|_| {
        let successors = frontier.iter().flat_map(|&state| model.get_successors(state as usize));
        let unvisited = successors.filter(|&&next| {
            is_visited.get_mut(next as usize).is_some_and(|flag| !std::mem::replace(flag, true))
        });
        frontier = unvisited.take(FRONTIER_SIZE).copied().collect();
        frontier.len() == FRONTIER_SIZE
    })
}

/// Searches backwards from the goals. States whose successors are all sorted come first, so that an
/// acyclic model is sorted topologically; then those with a likely transition to a sorted state;
/// then those with any.
fn sort_states(model: &SparseModel<'_>) -> Vec<u32> {
    let state_count = model.state_count();
    let (predecessors, mut unsorted_counts) = list_predecessors(model);
    let mut queues = [const { VecDeque::new() }; 3];
    queues[0].extend((0..state_count as u32).filter(|&state| unsorted_counts[state as usize] == 0));
    queues[1].extend(find_goals(model));
    let mut remaining = 0..state_count as u32;
    let mut states = Vec::with_capacity(state_count);
    let mut is_sorted = vec![false; state_count];
    let mut priorities = vec![u8::MAX; state_count];
    while let Some(state) = queues.iter_mut().find_map(VecDeque::pop_front).or_else(|| remaining.next()) {
        if std::mem::replace(&mut is_sorted[state as usize], true) {
            continue;
        }
        states.push(state);
        for &entry in predecessors.get(state as usize) {
            let predecessor = (entry & !LIKELY_BIT) as usize;
            unsorted_counts[predecessor] -= 1;
            let priority =
                if unsorted_counts[predecessor] == 0 { 0 } else { 2 - u8::from(entry & LIKELY_BIT != 0) };
            if priority < priorities[predecessor] && !is_sorted[predecessor] {
                priorities[predecessor] = priority;
                queues[usize::from(priority)].push_back(predecessor as u32);
            }
        }
    }
    states
}

/// Each state's distinct predecessors, and its number of distinct successors, without self-loops.
fn list_predecessors(model: &SparseModel<'_>) -> (Adjacency, Vec<u32>) {
    let state_count = model.state_count();
    let mut edges = Vec::<(u32, u32)>::with_capacity(model.transition_count());
    let mut degrees = Vec::with_capacity(state_count);
    // One more than the index of the latest edge into each state.
    let mut latest_edges = vec![0_u32; state_count];
    for (state, rows) in model.iter_states(0).enumerate() {
        let first_edge = edges.len();
        for row in rows {
            let moves = row.iter().filter(|&(next, _)| next != state && next < state_count);
            let threshold = 0.5 * moves.clone().fold(0.0, |max, (_, p)| if p > max { p } else { max });
            for (next, probability) in moves {
                if latest_edges[next] as usize <= first_edge {
                    edges.push((next as u32, state as u32));
                    latest_edges[next] = edges.len() as u32;
                }
                edges[latest_edges[next] as usize - 1].1 |=
                    if probability >= threshold { LIKELY_BIT } else { 0 };
            }
        }
        degrees.push((edges.len() - first_edge) as u32);
    }
    (Adjacency::new(state_count, edges.iter().map(|&(next, state)| (next as usize, state))), degrees)
}

/// The states that can stop, by exiting or being absorbed, with a higher reward than any other step
/// has, and those with the best reward among the likeliest to stop. If no state can stop, the state
/// with the best reward.
fn find_goals(model: &SparseModel<'_>) -> Vec<u32> {
    let mut candidates = Vec::new();
    let (mut best_step_reward, mut best_step_state) = (f64::NEG_INFINITY, 0);
    for (state, rows) in model.iter_states(0).enumerate() {
        let is_absorbing = model.is_absorbing(state);
        for row in rows {
            let stop_probability = if is_absorbing { 1.0 } else { model.compute_exit_probability(row) };
            if stop_probability > 0.0 {
                candidates.push(((stop_probability >= 0.25, row.reward), state as u32));
            } else if row.reward > best_step_reward {
                (best_step_reward, best_step_state) = (row.reward, state as u32);
            }
        }
    }
    let ranks = candidates.iter().map(|&(rank, _)| rank);
    let Some(best_rank) = ranks.reduce(|best, rank| if rank > best { rank } else { best }) else {
        return vec![best_step_state];
    };
    let goals = candidates.iter().filter(|&&(rank, _)| rank == best_rank || rank > (true, best_step_reward));
    goals.map(|&(_, state)| state).collect()
}

/// Copies `source` with its states in the order of `states`.
fn permute_states(source: &SparseModel<'_>, states: &[u32]) -> SparseModel<'static> {
    let indices = index_states(states.len(), states);
    let mut first_choice = Vec::with_capacity(states.len() + 1);
    let mut first_outcome = Vec::with_capacity(source.choice_count() + 1);
    let mut successors = Vec::with_capacity(source.transition_count());
    let mut probabilities = Vec::with_capacity(source.transition_count());
    let mut rewards = Vec::with_capacity(source.choice_count());
    first_choice.push(0);
    first_outcome.push(0);
    for &state in states {
        let choices = source.get_choices(state as usize);
        let outcomes = source.get_outcomes(choices.clone());
        let shift = (successors.len() as u32).wrapping_sub(outcomes.start as u32);
        let ends = &source.first_outcome[choices.start + 1..=choices.end];
        first_outcome.extend(ends.iter().map(|end| end.wrapping_add(shift)));
        let renumber = |&next: &u32| indices.get(next as usize).copied().unwrap_or(EXIT);
        successors.extend(source.successors[outcomes.clone()].iter().map(renumber));
        probabilities.extend_from_slice(&source.probabilities[outcomes]);
        rewards.extend_from_slice(&source.rewards[choices]);
        first_choice.push(rewards.len() as u32);
    }
    SparseModel {
        first_choice: first_choice.into(),
        first_outcome: first_outcome.into(),
        successors: successors.into(),
        probabilities: probabilities.into(),
        rewards: rewards.into(),
    }
}
