//! Runs policy iteration at rising precision, until its error bound meets the tolerance.

use super::bound::{Formulation, Problem};
use super::certificate::{Certificate, Effort, PERTURBATION, bracket_optimum, compute_target};
use super::policy_iteration::{Accuracy, Iterate, PolicyIteration};
use super::ties::has_near_tie;
use crate::exact::context::{Failure, SolverOutput, catch_failure};
use crate::exact::settings::Method;
use crate::exact::sparse::Estimate;

/// The floors of the slack, relative to the largest value, in the order in which they are tried.
const PRECISIONS: [f64; 4] = [2e-15, 1e-20, 1e-25, 1e-29];
/// Up to this number of transitions, policy iteration to full precision costs as little as any method.
pub const SMALL_TRANSITION_COUNT: usize = 1000;

/// Runs policy iteration from `start`, on a model in whose order values propagate well.
pub fn solve_from_estimate(problem: Problem<'_>, start: Estimate) -> Result<SolverOutput, Failure> {
    let mut solver = create_policy_iteration(problem, start)?;
    let Certificate { iterate, error_bound } = match problem.formulation {
        Formulation::Total => solve_with_certificate(&mut solver)?,
        _ => solve_with_residual_bound(&mut solver)?,
    };
    let estimate = iterate.to_estimate(problem.compute_offset(iterate.gain));
    let (method, iteration_count) = (Method::PolicyIteration, solver.round_count);
    SolverOutput { estimate, gain: iterate.gain, error_bound, method, iteration_count }.validate()
}

/// A solver that is [initialised](PolicyIteration::initialise).
pub fn create_policy_iteration(
    problem: Problem<'_>,
    start: Estimate,
) -> Result<PolicyIteration<'_>, Failure> {
    let uses_tolerance = problem.model.transition_count() > SMALL_TRANSITION_COUNT;
    // With the certificate's penalty on each step, the values also reveal a policy that is too slow.
    let perturbation = if problem.formulation == Formulation::Total { -PERTURBATION } else { 0.0 };
    let accuracy = Accuracy { precision: PRECISIONS[0], uses_tolerance, perturbation };
    let mut solver = PolicyIteration::new(problem, Iterate::new(start), accuracy);
    solver.initialise()?;
    Ok(solver)
}

/// Multiplies the residual by the formulation's bound on the number of steps. If that exceeds the
/// tolerance, a certificate is tighter.
fn solve_with_residual_bound(solver: &mut PolicyIteration<'_>) -> Result<Certificate, Failure> {
    let problem = solver.problem;
    let start = solver.iterate.clone();
    if catch_failure(solver.run(|_| false))?.is_err() {
        solver.iterate = start;
        return solve_with_certificate(solver);
    }
    let offset = problem.compute_offset(solver.iterate.gain);
    let span = solver.iterate.compute_span();
    let conversion_error =
        if problem.formulation == Formulation::Average { 0.0 } else { f64::EPSILON * span.magnitude() };
    let error_bound = problem.bound_error(solver.residual_bound, span, offset) + conversion_error;
    if solver.accuracy.uses_tolerance
        && has_near_tie(
            problem,
            &solver.iterate.to_estimate(offset).values,
            problem.model.iter_policy_rows(&solver.iterate.policy),
            error_bound,
        )
    {
        solver.accuracy.uses_tolerance = false;
        return solve_with_residual_bound(solver);
    }
    let iterate = solver.iterate.clone();
    if error_bound > problem.context.tolerance
        && let Ok(certificate) = catch_failure(solve_with_certificate(solver))?
        && certificate.error_bound < error_bound
    {
        return Ok(certificate);
    }
    Ok(Certificate { iterate, error_bound })
}

/// Returns the first certificate that meets the tolerance or, if there is none, the tightest.
fn solve_with_certificate(solver: &mut PolicyIteration<'_>) -> Result<Certificate, Failure> {
    let mut start = solver.iterate.clone();
    let mut best: Option<Certificate> = None;
    let mut failure = Failure::IllConditioned;
    for effort in [Effort::WithinTolerance, Effort::AnyBound] {
        for precision in PRECISIONS {
            solver.accuracy = Accuracy { precision, uses_tolerance: false, perturbation: -PERTURBATION };
            solver.iterate.clone_from(&start);
            match catch_failure(bracket_optimum(solver, effort))? {
                Ok(new) if new.error_bound <= compute_target(solver.problem, &new.iterate) => return Ok(new),
                Ok(new) => {
                    start.clone_from(&new.iterate);
                    if new.error_bound < best.as_ref().map_or(f64::INFINITY, |best| best.error_bound) {
                        best = Some(new);
                    }
                }
                Err(cause) => failure = cause,
            }
        }
    }
    best.ok_or(failure)
}
