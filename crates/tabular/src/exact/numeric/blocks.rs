//! The block triangular form of a policy's transition matrix.

use std::ops::Range;

use mdp_core::{Cancellation, Cancelled};

use super::policy_rows::PolicyRows;
use crate::exact::graph::visit_components;

/// The strongly connected components of a policy, each after those that it leads to.
#[derive(Default)]
pub struct Blocks {
    /// The states in elimination order.
    pub states: Vec<u32>,
    /// The index of each state in `states`.
    pub ranks: Vec<u32>,
    /// The ranks of each component of more than one state.
    pub cyclic_blocks: Vec<Range<usize>>,
    /// The ranks of each component that the policy never leaves. A terminal state is not one.
    pub recurrent_classes: Vec<Range<usize>>,
    /// The order of the states within a component. If empty, that of the model.
    pub priorities: Vec<u32>,
}

impl Blocks {
    /// Within a component, states with one successor come first, because eliminating them causes no
    /// fill.
    pub fn update(&mut self, rows: &PolicyRows, cancellation: &Cancellation) -> Result<(), Cancelled> {
        let Self { states, ranks, cyclic_blocks, recurrent_classes, priorities } = self;
        states.clear();
        cyclic_blocks.clear();
        recurrent_classes.clear();
        ranks.resize(rows.state_count(), 0);
        let get_successors = |state: usize| rows.get(state).successors;
        visit_components(rows.state_count(), 0..rows.state_count(), get_successors, cancellation, |members| {
            let block = states.len()..states.len() + members.len();
            if let &[state] = members {
                states.push(state);
            } else {
                let is_deterministic = |state: &&u32| get_successors(**state as usize).len() == 1;
                states.extend(members.iter().filter(is_deterministic));
                let first_branching = states.len();
                states.extend(members.iter().filter(|state| !is_deterministic(state)));
                states[first_branching..]
                    .sort_unstable_by_key(|&state| *priorities.get(state as usize).unwrap_or(&state));
                cyclic_blocks.push(block.clone());
            }
            for rank in block.clone() {
                ranks[states[rank] as usize] = rank as u32;
            }
            let is_inside =
                |&next: &u32| ranks.get(next as usize).is_some_and(|&rank| rank as usize >= block.start);
            let is_closed = |&state: &u32| {
                let successors = get_successors(state as usize);
                !successors.is_empty() && successors.iter().all(is_inside)
            };
            if states[block.clone()].iter().all(is_closed) {
                recurrent_classes.push(block);
            }
            Ok(())
        })
    }
}
