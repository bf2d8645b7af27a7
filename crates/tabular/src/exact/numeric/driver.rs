//! Solves a problem by sweeps, by policy iteration, or by one after the other.

use std::cell::OnceCell;

use super::bound::{Formulation, Problem};
use super::gauss_seidel::Threshold;
use super::refinement::{SMALL_TRANSITION_COUNT, create_policy_iteration, solve_from_estimate};
use super::sweeps::Sweeps;
use super::ties::has_near_tie;
use crate::exact::context::{Failure, SolverOutput, catch_failure};
use crate::exact::graph::OrderedModel;
use crate::exact::settings::Method;
use crate::exact::sparse::Estimate;

/// Below this discount, the initial policy takes the highest immediate reward.
const MAX_MYOPIC_DISCOUNT: f64 = 0.99995;

/// Solves `problem` by the method of its context. If sweeps do not reach the tolerance, policy
/// iteration continues from their result.
pub fn solve_problem(problem: Problem<'_>) -> Result<SolverOutput, Failure> {
    let driver = Driver { problem, ordered: OnceCell::new() };
    let skips_sweeps = problem.formulation == Formulation::Total
        || problem.context.method == Method::PolicyIteration
        || problem.is_method_automatic() && problem.model.transition_count() <= SMALL_TRANSITION_COUNT;
    let (output, has_near_tie) = if skips_sweeps {
        driver.check_ties(driver.run_policy_iteration(None)?)
    } else {
        driver.run_sweeps()?
    };
    if has_near_tie { driver.resolve_near_ties(output) } else { Ok(output) }
}

struct Driver<'a> {
    problem: Problem<'a>,
    ordered: OnceCell<OrderedModel>,
}

impl Driver<'_> {
    fn get_ordered_model(&self) -> &OrderedModel {
        self.ordered.get_or_init(|| OrderedModel::new(self.problem.model))
    }

    /// Also returns whether the output has a near tie.
    fn run_sweeps(&self) -> Result<(SolverOutput, bool), Failure> {
        let problem = self.problem;
        let mut sweeps = Sweeps::new(problem, &self.ordered, self.build_sweep_start()?);
        let has_converged = sweeps.run()?;
        let mut swept = if has_converged { sweeps.build_output().ok() } else { None };
        if let Some(output) = swept.take_if(|output| output.error_bound <= problem.context.tolerance) {
            let has_near_tie = sweeps.has_near_tie(&output);
            return Ok((output, has_near_tie));
        }
        // Sweeps that fail at a discount near 1 leave a nearly myopic policy. That can have several
        // nearly closed classes, which policy iteration removes only a few states at a time.
        let is_myopic = !has_converged && problem.is_relative() && problem.discount >= MAX_MYOPIC_DISCOUNT;
        let sweep_count = sweeps.sweep_count;
        let start = Some(sweeps.jacobi.into_estimate())
            .filter(|estimate| !is_myopic && estimate.values.iter().all(|value| value.is_finite()));
        let output = match (catch_failure(self.run_policy_iteration(start))?, swept) {
            (Ok(output), Some(swept)) if swept.error_bound < output.error_bound => swept,
            (Ok(output), _) => {
                SolverOutput { iteration_count: output.iteration_count + sweep_count, ..output }
            }
            (Err(failure), swept) => swept.ok_or(failure)?,
        };
        Ok(self.check_ties(output))
    }

    /// Without a discount, the values of a proper policy: a lower bound, from which sweeps converge fastest.
    fn build_sweep_start(&self) -> Result<Estimate, Failure> {
        if !self.problem.is_undiscounted_total() {
            return Ok(self.problem.model.build_myopic_estimate());
        }
        let ordered = self.get_ordered_model();
        let problem = Problem { model: &ordered.model, ..self.problem };
        let solver = create_policy_iteration(problem, self.build_initial_estimate())?;
        Ok(ordered.export(&solver.iterate.to_estimate(0.0)))
    }

    fn run_policy_iteration(&self, start: Option<Estimate>) -> Result<SolverOutput, Failure> {
        let ordered = self.get_ordered_model();
        let start = start.map_or_else(|| self.build_initial_estimate(), |start| ordered.import(&start));
        let output = solve_from_estimate(Problem { model: &ordered.model, ..self.problem }, start)?;
        Ok(SolverOutput { estimate: ordered.export(&output.estimate), ..output })
    }

    /// An estimate for the ordered model.
    fn build_initial_estimate(&self) -> Estimate {
        let policy =
            self.get_ordered_model().build_initial_policy(self.problem.discount < MAX_MYOPIC_DISCOUNT);
        Estimate { values: vec![0.0; policy.len()], policy }
    }

    /// Returns `output`, and whether it has a near tie.
    fn check_ties(&self, output: SolverOutput) -> (SolverOutput, bool) {
        let rows = self.problem.model.iter_policy_rows(&output.estimate.policy);
        let has_near_tie = has_near_tie(self.problem, &output.estimate.values, rows, output.error_bound);
        (output, has_near_tie)
    }

    /// Refines `output` by Gauss-Seidel sweeps from the goal, which find each value to full relative precision.
    fn resolve_near_ties(&self, output: SolverOutput) -> Result<SolverOutput, Failure> {
        let problem = Problem { formulation: Formulation::Episodic, ..self.problem };
        let (ordered, bound) = (self.get_ordered_model(), output.error_bound);
        // An error of either sign would hide smaller values for many sweeps. Where the action stays
        // undecided, it leads towards the goal.
        let min_value = problem.compute_min_value();
        let lower = |value: f64| if value.abs() <= bound { 0.0 } else { (value - bound).max(min_value) };
        let values = ordered.import(&output.estimate).values.into_iter().map(lower).collect();
        let start = Estimate { values, policy: ordered.build_initial_policy(true) };
        let mut sweeps = Sweeps::new(problem, &self.ordered, output.estimate.clone());
        if sweeps.sweep_in_order(start, Threshold::Rounding, |_| false)?
            && let Ok(SolverOutput { estimate, error_bound, .. }) = sweeps.build_output()
            && error_bound <= bound.max(problem.context.tolerance)
        {
            return Ok(SolverOutput { estimate, error_bound, ..output });
        }
        Ok(output)
    }
}
