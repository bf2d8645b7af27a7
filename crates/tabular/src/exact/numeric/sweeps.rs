//! The methods that consist of sweeps, and the automatic choice between them.

use std::cell::{LazyCell, OnceCell};

use super::bound::{Formulation, Problem};
use super::gauss_seidel::{GaussSeidel, Threshold};
use super::jacobi::Jacobi;
use super::ties::has_near_tie;
use crate::exact::context::{Failure, SolverOutput};
use crate::exact::graph::{OrderedModel, is_expander};
use crate::exact::settings::Method;
use crate::exact::sparse::Estimate;

/// The sweeps that a method which was requested by name gets before policy iteration takes over.
const MAX_SWEEP_COUNT: f64 = 1e6;
/// Near ties are resolved within this many sweeps, plus this many transitions.
const MAX_TIE_SWEEP_COUNT: f64 = 300.0;
const MIN_TIE_WORK: f64 = 1e8;

/// The work of modified policy iteration, in transitions visited.
#[derive(Clone, Copy, Default)]
struct Work {
    total: f64,
    evaluation: f64,
    /// What remains at the current rate of convergence.
    forecast: f64,
}

/// Each method returns whether it has converged, and ends with a greedy sweep of the original model,
/// on which alone the error bound rests.
pub struct Sweeps<'a> {
    problem: Problem<'a>,
    pub jacobi: Jacobi<'a>,
    ordered: &'a OnceCell<OrderedModel>,
    method: Method,
    pub sweep_count: u64,
    has_resolved_ties: bool,
}

impl<'a> Sweeps<'a> {
    /// `ordered` caches the ordered copy of the problem's model.
    pub fn new(problem: Problem<'a>, ordered: &'a OnceCell<OrderedModel>, start: Estimate) -> Self {
        let jacobi = Jacobi::new(problem, start);
        Self {
            problem,
            jacobi,
            ordered,
            method: problem.context.method,
            sweep_count: 0,
            has_resolved_ties: false,
        }
    }

    /// Runs the method of the problem's context.
    pub fn run(&mut self) -> Result<bool, Failure> {
        let max_work = MAX_SWEEP_COUNT * self.problem.model.transition_count() as f64;
        match self.method {
            _ if self.problem.is_method_automatic() => self.run_automatically(),
            Method::ValueIteration => self.run_value_iteration(MAX_SWEEP_COUNT as u64),
            Method::ModifiedPolicyIteration => {
                self.run_modified_policy_iteration(|work| work.total < max_work)
            }
            Method::GaussSeidel => self.run_gauss_seidel(|sweeper| sweeper.work < max_work),
            Method::Auto | Method::PolicyIteration => Ok(false),
        }
    }

    pub fn build_output(&self) -> Result<SolverOutput, Failure> {
        let Self { problem, jacobi, method, sweep_count, .. } = self;
        let gain = if problem.is_relative() { jacobi.change_span.midpoint() } else { 0.0 };
        let offset = problem.compute_offset(problem.discount * gain);
        let residual =
            problem.discount * jacobi.compute_residual() + problem.compute_rounding_error(jacobi.value_span);
        let error_bound = problem.bound_error(residual, jacobi.value_span, offset.abs() + gain.abs());
        let mut estimate = jacobi.get_estimate().clone();
        estimate.values.iter_mut().for_each(|value| *value += offset);
        SolverOutput { estimate, gain, error_bound, method: *method, iteration_count: *sweep_count }
            .validate()
    }

    /// Whether the `output` of these sweeps has a near tie that a higher precision may resolve.
    pub fn has_near_tie(&self, SolverOutput { estimate, error_bound, .. }: &SolverOutput) -> bool {
        !self.has_resolved_ties && self.jacobi.has_near_tie(&estimate.values, *error_bound)
    }

    /// Costs are counted in transitions visited, and the constants are measured ratios.
    fn run_automatically(&mut self) -> Result<bool, Failure> {
        let model = self.problem.model;
        let sweep_cost = model.transition_count() as f64;
        let state_count = model.state_count() as f64;
        let action_count = model.choice_count() as f64 / state_count;
        let is_expander = LazyCell::new(|| is_expander(model));
        // The cost of ordering the model and solving it in that order, in a favourable case.
        let alternative_cost = 20.0 * sweep_cost + 100.0 * state_count;
        // With more actions, evaluation sweeps are cheaper relative to greedy ones.
        let trial_cost = sweep_cost * (action_count / 3.0).clamp(1.5, 8.0);
        let has_converged = self.run_modified_policy_iteration(|work| {
            let is_within = |budget: f64| {
                (work.evaluation < trial_cost || work.forecast < budget) && work.total < 3.0 * budget
            };
            is_within(alternative_cost) || is_within(10.0 * alternative_cost) && *is_expander
        })?;
        if has_converged || *is_expander {
            return Ok(has_converged);
        }
        self.run_gauss_seidel(|sweeper| {
            // Policy iteration is cheap where the bandwidth is small, or where the order does not help.
            let (trial_sweeps, total_sweeps) = match sweeper.bandwidth {
                0..=16 => (3.0, 15.0),
                bandwidth if bandwidth as f64 > 0.2 * state_count => (8.0, 50.0),
                _ => (10.0 + 300.0 / action_count, 300.0),
            };
            sweeper.work
                < sweep_cost * (trial_sweeps + total_sweeps * sweeper.converged_count as f64 / state_count)
        })
    }

    fn run_value_iteration(&mut self, max_sweep_count: u64) -> Result<bool, Failure> {
        for _ in 0..max_sweep_count {
            self.problem.context.cancellation.check()?;
            self.sweep_count += 1;
            if self.jacobi.sweep_greedily() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Evaluates each policy until its residual is small beside the gain of the last improvement.
    fn run_modified_policy_iteration(
        &mut self,
        should_continue: impl Fn(Work) -> bool,
    ) -> Result<bool, Failure> {
        const BATCH_SIZE: usize = 4;
        /// The improvements that the first greedy sweep may skip, relative to the first residual.
        const FIRST_MARGIN: f64 = 0.4;
        self.method = Method::ModifiedPolicyIteration;
        let model = self.problem.model;
        // The first policy is evaluated before any greedy sweep, which would only confirm it.
        self.jacobi.sweep_with_margin(f64::INFINITY);
        let mut residual = self.jacobi.compute_residual();
        let mut target = self.jacobi.compute_target_residual();
        let greedy_cost = (model.transition_count() + model.choice_count()) as f64;
        let batch_cost = (BATCH_SIZE * (self.jacobi.count_policy_transitions() + model.state_count())) as f64;
        let max_batch_count = (2.0 * BATCH_SIZE as f64 * greedy_cost / batch_cost).clamp(3.0, 100.0) as usize;
        let mut batch_count = 2;
        let mut previous_improvement = residual;
        let mut work = Work::default();
        loop {
            // Improvements shrink superlinearly, so the next is expected to shrink by the same factor again.
            let shrinkage = (residual / previous_improvement).powi(2).clamp(1e-4, 0.2);
            let sufficient_residual = (residual * shrinkage).max(0.7 * target);
            previous_improvement = residual;
            for _ in 0..batch_count {
                self.problem.context.cancellation.check()?;
                let previous_residual = residual;
                let mut is_sufficient = false;
                for _ in 0..BATCH_SIZE {
                    let last_residual = std::mem::replace(&mut residual, self.jacobi.sweep_policy());
                    // The greedy sweep that follows shrinks the residual by the same factor again.
                    is_sufficient = residual <= sufficient_residual
                        || residual * residual <= 0.8 * target * last_residual;
                    if is_sufficient {
                        break;
                    }
                }
                work.evaluation += batch_cost;
                work.total += batch_cost;
                if is_sufficient {
                    break;
                }
                let rate = (previous_residual / residual).ln().max(0.0);
                if !should_continue(Work { forecast: batch_cost * (residual / target).ln() / rate, ..work }) {
                    return Ok(false);
                }
            }
            if self.sweep_count == 0 {
                // The first improvement changes the values so much that the next checks most actions again.
                self.sweep_count = 1;
                self.jacobi.sweep_with_margin(FIRST_MARGIN * previous_improvement);
            } else if self.run_value_iteration(1)? {
                return Ok(true);
            }
            work.total += greedy_cost;
            if !should_continue(work) {
                return Ok(false);
            }
            residual = self.jacobi.compute_residual();
            target = self.jacobi.compute_target_residual();
            batch_count = max_batch_count.min(batch_count + 1);
        }
    }

    fn run_gauss_seidel(
        &mut self,
        should_continue: impl Fn(&GaussSeidel<'_>) -> bool,
    ) -> Result<bool, Failure> {
        // Sweeps in place need values that converge, which those of the average criterion do not.
        if self.problem.formulation == Formulation::Average {
            return Ok(false);
        }
        let mut start = self.get_ordered_model().import(self.jacobi.get_estimate());
        if self.problem.discount < 1.0 {
            start.values.fill(self.problem.compute_min_value());
        }
        self.sweep_in_order(start, Threshold::Tolerance, should_continue)
    }

    fn get_ordered_model(&self) -> &'a OrderedModel {
        self.ordered.get_or_init(|| OrderedModel::new(self.problem.model))
    }

    /// Runs Gauss-Seidel from `start`, an estimate for the ordered model, while it
    /// `should_continue`. Near ties then get a budget of their own.
    pub fn sweep_in_order(
        &mut self,
        start: Estimate,
        threshold: Threshold,
        should_continue: impl Fn(&GaussSeidel<'_>) -> bool,
    ) -> Result<bool, Failure> {
        /// The two kinds of sweep round differently.
        const MAX_CONFIRMATION_SWEEPS: u64 = 4;
        self.method = Method::GaussSeidel;
        let ordered = self.get_ordered_model();
        let problem = Problem { model: &ordered.model, ..self.problem };
        let mut sweeper = GaussSeidel::new(problem, start, threshold);
        let mut has_converged = sweeper.sweep_while(should_continue)?;
        self.has_resolved_ties = threshold == Threshold::Rounding
            || has_converged
                && !problem.is_relative()
                && has_near_tie(
                    problem,
                    &sweeper.estimate.values,
                    problem.model.iter_policy_rows(&sweeper.estimate.policy),
                    problem.context.tolerance,
                );
        if self.has_resolved_ties {
            let max_work =
                sweeper.work + MIN_TIE_WORK + MAX_TIE_SWEEP_COUNT * problem.model.transition_count() as f64;
            sweeper.restart(Threshold::Rounding);
            has_converged |= sweeper.sweep_while(|sweeper| sweeper.work < max_work)?;
        }
        self.sweep_count += (sweeper.work / ordered.model.transition_count() as f64).ceil() as u64;
        let estimate = ordered.export(&sweeper.estimate);
        if !has_converged {
            self.jacobi.set_estimate(estimate);
            return Ok(false);
        }
        self.sweep_count += 1;
        Ok(self.jacobi.confirm_estimate(estimate) || self.run_value_iteration(MAX_CONFIRMATION_SWEEPS)?)
    }
}
