//! What can be found about a set of states within its model, without copying it.

use super::non_termination::NonTermination;
use super::single_state::BoundedValue;
use crate::exact::numeric::{Span, TIE_THRESHOLD};
use crate::exact::sparse::{Row, SparseModel};
use crate::exact::submodel::NONE;

/// The search for a uniform solution may visit each state this many times on average.
const MAX_VISITS_PER_STATE: usize = 8;

pub struct Component<'a> {
    model: &'a SparseModel<'a>,
    /// [`NONE`] in the states outside the component.
    indices: &'a [u32],
    /// Final in the states that the component leads to.
    values: &'a [BoundedValue],
    /// The finite values of those states and of the exit, and their largest error.
    pub boundary: Span,
    pub boundary_error: f64,
    pub has_reward: bool,
    has_infinite_boundary: bool,
}

impl<'a> Component<'a> {
    pub fn new(
        model: &'a SparseModel<'a>,
        states: &[u32],
        indices: &'a [u32],
        values: &'a [BoundedValue],
    ) -> Self {
        let mut component = Self {
            model,
            indices,
            values,
            boundary: Span::EMPTY,
            boundary_error: 0.0,
            has_reward: false,
            has_infinite_boundary: false,
        };
        for &state in states {
            let rewards = &model.rewards[model.get_choices(state as usize)];
            component.has_reward = component.has_reward || rewards.iter().any(|&reward| reward != 0.0);
            for &next in model.get_successors(state as usize) {
                if indices.get(next as usize).is_none_or(|&index| index == NONE) {
                    component.add_boundary_value(values.get(next as usize).copied().unwrap_or_default());
                }
            }
        }
        component
    }

    fn add_boundary_value(&mut self, BoundedValue { value, error }: BoundedValue) {
        if value.high.is_finite() {
            self.boundary = self.boundary.with(value.high);
            self.boundary_error = self.boundary_error.max(error);
        } else {
            self.has_infinite_boundary = true;
        }
    }

    /// What `row` collects per unit of probability of leaving. If it cannot leave, that is infinite,
    /// or NaN without a reward.
    #[inline]
    fn compute_exit_value(&self, row: Row<'_>) -> f64 {
        let (mut exit_probability, mut outside_probability, mut outside_value) = (0.0, 0.0, 0.0);
        for (next, probability) in row.iter() {
            match self.indices.get(next) {
                None => exit_probability += probability,
                Some(&NONE) => {
                    outside_probability += probability;
                    outside_value += probability * self.values[next].value.high;
                }
                Some(_) => {}
            }
        }
        (row.reward + outside_value) / (exit_probability + outside_probability)
    }

    /// The value of all `states`, if a few sweeps show that each can take the best exit at no cost.
    /// That covers most components that reach a target with probability 0 or 1. It may use and
    /// change `states`, their entries in `policy`, and `is_solved`, which must be false for them.
    pub fn find_uniform_value(
        &self,
        states: &mut Vec<u32>,
        non_termination: NonTermination,
        is_solved: &mut [bool],
        policy: &mut [u32],
    ) -> Option<f64> {
        let idle_value = match non_termination {
            _ if self.has_infinite_boundary => return None,
            NonTermination::Allowed { idle_value } => idle_value,
            NonTermination::Forbidden => f64::NEG_INFINITY,
            NonTermination::Infinite => return None,
        };
        let Span { low, high } = self.boundary.with(idle_value);
        if !self.has_reward && low == high && low.is_finite() {
            return Some(idle_value);
        }
        // No policy that leaves the component collects more than the best exit.
        let rows = states
            .iter()
            .flat_map(|&state| self.model.iter_choice_rows(self.model.get_choices(state as usize)));
        let max_value = match self.has_reward {
            true => rows.map(|row| self.compute_exit_value(row)).collect::<Span>().high,
            false => self.boundary.high,
        };
        if !max_value.is_finite() || max_value < idle_value {
            return None;
        }
        let is_outside = |state: usize| self.indices[state] == NONE;
        let is_lossless = |row: Row<'_>| is_best_exit(self.compute_exit_value(row), max_value);
        sweep_approaches(self.model, states, is_outside, is_lossless, is_solved, policy);
        states.is_empty().then_some(max_value)
    }
}

/// Whether an `exit_value` is the best, or is NaN as that of a step without reward is.
#[inline]
pub fn is_best_exit(exit_value: f64, max_value: f64) -> bool {
    exit_value >= max_value - TIE_THRESHOLD * max_value.abs() || exit_value.is_nan()
}

/// Solves each of `states` that has a lossless choice which is at least as likely to leave or to
/// enter a solved state as to enter another one. Leaves in `states` those that remain when progress
/// slows down or the budget is spent.
pub fn sweep_approaches(
    model: &SparseModel<'_>,
    states: &mut Vec<u32>,
    is_outside: impl Fn(usize) -> bool,
    is_lossless: impl Fn(Row<'_>) -> bool,
    is_solved: &mut [bool],
    policy: &mut [u32],
) {
    let mut budget = MAX_VISITS_PER_STATE * states.len();
    let mut previous_progress = 1;
    while !states.is_empty() && states.len() <= budget {
        let unsolved_count = states.len();
        budget -= unsolved_count;
        states.retain(|&state| {
            let state = state as usize;
            let is_closer = |next: usize| is_solved.get(next) != Some(&false) || is_outside(next);
            let offset = model.iter_choice_rows(model.get_choices(state)).position(|row| {
                row.iter().any(|(next, _)| is_closer(next))
                    && row.compute_mean(|next| if is_closer(next) { 1.0 } else { -f64::from(next != state) })
                        >= 0.0
                    && is_lossless(row)
            });
            if let Some(offset) = offset {
                policy[state] = offset as u32;
                is_solved[state] = true;
            }
            offset.is_none()
        });
        let progress = unsolved_count - states.len();
        if progress < previous_progress && MAX_VISITS_PER_STATE * progress < states.len() {
            return;
        }
        previous_progress = progress;
        states.reverse();
    }
}
