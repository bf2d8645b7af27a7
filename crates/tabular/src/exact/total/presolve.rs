//! The states whose values need no decomposition: for a probability, those of value 0 and 1.
//!
//! These searches read the model sequentially, which is several times faster than a search for its
//! strongly connected components. They apply where idling for ever has the value 0.

use mdp_core::{Cancellation, Cancelled};

use super::component::{is_best_exit, sweep_approaches};
use crate::exact::sparse::{Row, SparseModel};
use crate::exact::submodel::NONE;

/// A set of states that share one value.
pub struct Presolution {
    /// Empty if no state is solved.
    pub is_solved: Vec<bool>,
    pub value: f64,
    pub policy: Vec<u32>,
}

impl Presolution {
    pub fn empty(model: &SparseModel<'_>) -> Self {
        Self { is_solved: Vec::new(), value: 0.0, policy: vec![0; model.state_count()] }
    }

    pub fn find(model: &SparseModel<'_>, cancellation: &Cancellation) -> Result<Self, Cancelled> {
        cancellation.check()?;
        if let Some(certain) = solve_certain_states(model) {
            return Ok(certain);
        }
        cancellation.check()?;
        Ok(Self { is_solved: find_zero_states(model).unwrap_or_default(), ..Self::empty(model) })
    }

    pub fn contains(&self, state: usize) -> bool {
        self.is_solved.get(state) == Some(&true)
    }
}

/// Flags the states from which no policy can reach a reward other than 0. Returns `None` as soon as
/// so many states can that the search does not pay.
fn find_zero_states(model: &SparseModel<'_>) -> Option<Vec<bool>> {
    let state_count = model.state_count();
    let max_count = state_count / 4;
    let rewarded = (0..model.choice_count()).filter(|&choice| model.rewards[choice] != 0.0);
    if rewarded.clone().nth(max_count).is_some() {
        return None;
    }
    // The transitions into each state form a linked list. Loops over all transitions at once avoid a
    // mispredicted branch in every state.
    let mut sources = vec![0_u32; model.transition_count() + 1];
    for &choice in &model.first_choice[1..] {
        sources[model.first_outcome[choice as usize] as usize] += 1;
    }
    let mut heads = vec![NONE; state_count + 1];
    let mut links = Vec::with_capacity(model.transition_count());
    let mut state = 0;
    links.extend((0..).zip(&*model.successors).zip(&mut sources).map(|((outcome, &next), source)| {
        state += *source;
        *source = state;
        std::mem::replace(&mut heads[state_count.min(next as usize)], outcome)
    }));

    let mut is_zero = vec![true; state_count];
    let mut queue: Vec<u32> = rewarded.map(|choice| sources[model.first_outcome[choice] as usize]).collect();
    queue.retain(|&state| std::mem::take(&mut is_zero[state as usize]));
    for head in 0..=max_count {
        let Some(&state) = queue.get(head) else { return Some(is_zero) };
        let mut outcome = heads[state as usize];
        while outcome != NONE {
            let source = sources[outcome as usize];
            if std::mem::take(&mut is_zero[source as usize]) {
                queue.push(source);
            }
            outcome = links[outcome as usize];
        }
    }
    None
}

/// In a model in which only exits have a reward, tries to find a set of states that take the best
/// exit with probability 1.
fn solve_certain_states(model: &SparseModel<'_>) -> Option<Presolution> {
    let compute_exit_value = |row: Row<'_>| row.reward / model.compute_exit_probability(row);
    // A dead end makes success unlikely.
    if (0..model.state_count()).any(|state| !model.get_choices(state).is_empty() && model.is_absorbing(state))
    {
        return None;
    }
    let mut max_value: f64 = 0.0;
    for choice in (0..model.choice_count()).filter(|&choice| model.rewards[choice] != 0.0) {
        let exit_value = compute_exit_value(model.get_row(choice));
        if !(0.0..f64::INFINITY).contains(&exit_value) {
            return None;
        }
        max_value = max_value.max(exit_value);
    }
    if max_value == 0.0 {
        return None;
    }
    let (mut is_solved, mut policy) = (vec![false; model.state_count()], vec![0; model.state_count()]);
    let mut states = (0..model.state_count() as u32).rev().collect();
    let is_lossless = |row: Row<'_>| is_best_exit(compute_exit_value(row), max_value);
    sweep_approaches(model, &mut states, |_| false, is_lossless, &mut is_solved, &mut policy);
    let stays_solved = |(row, &flag): (Row<'_>, &bool)| {
        !flag || row.iter().all(|(next, _)| is_solved.get(next) != Some(&false))
    };
    let is_closed = model.iter_policy_rows(&policy).zip(&is_solved).all(stays_solved);
    is_closed.then_some(Presolution { is_solved, value: max_value, policy })
}
