//! Sweeps that update all states at once: the steps of value iteration and modified policy iteration.

use std::mem::swap;

use super::bound::Problem;
use super::greedy::{Allowance, Partition, select_action};
use super::parallel::{map_reduce, split_range};
use super::span::Span;
use super::ties::has_near_tie;
use crate::exact::sparse::Estimate;

const TRANSITIONS_PER_PARTITION: usize = 1 << 16;

pub struct Jacobi<'a> {
    problem: Problem<'a>,
    estimate: Estimate,
    /// The span of the changes that the last greedy sweep made.
    pub change_span: Span,
    /// The span of the values before and after the last greedy sweep.
    pub value_span: Span,
    partitions: Vec<Partition>,
    /// Whether the partitions have yet to load the policy of `estimate`.
    has_new_policy: bool,
    next_values: Vec<f64>,
    /// The input of the last greedy sweep.
    previous_values: Vec<f64>,
    /// The total increase of every upper bound since the start.
    drift: f64,
}

impl<'a> Jacobi<'a> {
    pub fn new(problem: Problem<'a>, start: Estimate) -> Self {
        let model = problem.model;
        let ranges = split_range(model.state_count(), model.transition_count() / TRANSITIONS_PER_PARTITION);
        Self {
            problem,
            estimate: start,
            change_span: Span::EMPTY,
            value_span: Span::EMPTY,
            partitions: ranges.map(|states| Partition::new(model, states)).collect(),
            has_new_policy: true,
            next_values: vec![0.0; model.state_count()],
            previous_values: vec![0.0; model.state_count()],
            drift: 0.0,
        }
    }

    pub fn get_estimate(&self) -> &Estimate {
        &self.estimate
    }

    pub fn into_estimate(self) -> Estimate {
        self.estimate
    }

    pub fn set_estimate(&mut self, estimate: Estimate) {
        self.estimate = estimate;
        self.has_new_policy = true;
    }

    /// Replaces the estimate by the result of a greedy sweep from `start` that copies no rows. Returns
    /// whether the residual has met its target.
    pub fn confirm_estimate(&mut self, start: Estimate) -> bool {
        let Problem { model, discount, .. } = self.problem;
        let Estimate { mut values, mut policy } = start;
        Self::centre_values(&self.problem, &mut values);
        let size = self.partitions[0].states.len();
        let jobs = (0..).step_by(size).zip(self.next_values.chunks_mut(size).zip(policy.chunks_mut(size)));
        let sweep = |(first_state, (next, policy)): (usize, (&mut [f64], &mut [u32]))| {
            for ((next, chosen), rows) in next.iter_mut().zip(policy).zip(model.iter_states(first_state)) {
                *next = select_action(
                    rows,
                    chosen,
                    #[inline(always)]
                    |row| row.compute_backup(discount, &values),
                );
            }
        };
        map_reduce(jobs, model.transition_count(), sweep, |(), ()| ());
        self.change_span = Span::from_changes(&values, &self.next_values);
        self.value_span = Span::from_values(&values).join(Span::from_values(&self.next_values));
        let values = std::mem::replace(&mut self.next_values, values);
        self.set_estimate(Estimate { values, policy });
        self.has_converged()
    }

    /// Keeps relative values small.
    fn centre_values(problem: &Problem<'_>, values: &mut [f64]) {
        if problem.is_relative() {
            let midpoint = Span::from_values(values).midpoint();
            values.iter_mut().for_each(|value| *value -= midpoint);
        }
    }

    /// Whether the residual has met its target, or overflowed.
    fn has_converged(&self) -> bool {
        let excess = self.compute_residual() - self.compute_target_residual();
        excess <= 0.0 || !excess.is_finite()
    }

    /// `V ← maxₐ (r + γ P V)`. Returns whether the residual has met its target, or overflowed.
    pub fn sweep_greedily(&mut self) -> bool {
        self.sweep_with_margin(0.0);
        self.has_converged()
    }

    /// A greedy sweep that skips the actions that cannot be better than the current one by `margin`.
    pub fn sweep_with_margin(&mut self, margin: f64) {
        let Self { problem, estimate: Estimate { values, policy }, .. } = self;
        Self::centre_values(problem, values);
        let input_span = Span::from_values(values);
        // The exit, whose value is 0, is among the successors unless values are relative.
        let bound_future =
            |span: Span| problem.discount * if problem.is_relative() { span } else { span.with(0.0) }.high;
        self.drift += bound_future(Span::from_changes(&self.previous_values, values));
        let magnitudes = input_span.join(Span::from_values(&self.previous_values)).with(self.drift);
        let rounding_error = 2.0 * problem.compute_rounding_error(magnitudes);
        self.drift += rounding_error;
        self.previous_values.copy_from_slice(values);

        let allowance = Allowance {
            margin,
            drift: self.drift,
            max_future_value: bound_future(input_span) + rounding_error,
        };
        let has_new_policy = std::mem::take(&mut self.has_new_policy);
        let size = self.partitions[0].states.len();
        let jobs =
            self.partitions.iter_mut().zip(self.next_values.chunks_mut(size)).zip(policy.chunks_mut(size));
        let sweep = |((partition, next), policy): ((&mut Partition, &mut [f64]), &mut [u32])| {
            if has_new_policy {
                partition.set_policy(problem.model, policy);
            }
            partition.rows.compute_backups(problem.discount, values, next);
            if margin < f64::INFINITY {
                partition.improve_actions(problem, allowance, values, next, policy);
            }
            Span::from_changes(&values[partition.states.clone()], next)
        };
        self.change_span = map_reduce(jobs, problem.model.transition_count(), sweep, Span::join);
        swap(values, &mut self.next_values);
        self.value_span = input_span.join(Span::from_values(values));
    }

    /// `V ← r + γ P V` under the policy of the last greedy sweep. Returns the residual.
    pub fn sweep_policy(&mut self) -> f64 {
        let transition_count = self.count_policy_transitions();
        let size = self.partitions[0].states.len();
        let Self { problem, estimate: Estimate { values, .. }, .. } = self;
        let jobs = self.partitions.iter().zip(self.next_values.chunks_mut(size));
        let sweep = |(partition, next): (&Partition, &mut [f64])| {
            partition.rows.compute_backups(problem.discount, values, next);
            Span::from_changes(&values[partition.states.clone()], next)
        };
        let change = map_reduce(jobs, transition_count, sweep, Span::join);
        swap(values, &mut self.next_values);
        problem.compute_residual(change)
    }

    /// The residual of the last greedy sweep.
    pub fn compute_residual(&self) -> f64 {
        self.problem.compute_residual(self.change_span)
    }

    pub fn compute_target_residual(&self) -> f64 {
        self.problem.compute_target_residual(self.value_span)
    }

    /// Whether `values` have a near tie under the current policy.
    pub fn has_near_tie(&self, values: &[f64], error_bound: f64) -> bool {
        if self.has_new_policy {
            let rows = self.problem.model.iter_policy_rows(&self.estimate.policy);
            return has_near_tie(self.problem, values, rows, error_bound);
        }
        let rows = self.partitions.iter().flat_map(|partition| partition.rows.iter());
        has_near_tie(self.problem, values, rows, error_bound)
    }

    pub fn count_policy_transitions(&self) -> usize {
        self.partitions.iter().map(|partition| partition.rows.transition_count()).sum()
    }
}
