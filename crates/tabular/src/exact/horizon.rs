//! The best reward over a fixed number of stages, by backward induction.

use super::context::{Context, Failure};
use super::numeric::{Formulation, Jacobi, Problem};
use super::sparse::{Estimate, SparseModel};

/// Passes the values and the policy of each stage to `visit`, from the last stage to the first.
/// Returns a bound on the rounding error of all values.
pub fn induct_backwards(
    model: &SparseModel<'_>,
    discount: f64,
    stage_count: usize,
    context: Context<'_>,
    mut visit: impl FnMut(&Estimate),
) -> Result<f64, Failure> {
    let problem = Problem { model, formulation: Formulation::Episodic, discount, context };
    let mut jacobi = Jacobi::new(problem, model.build_myopic_estimate());
    let mut stage_error = 0.0;
    let mut error_bound: f64 = 0.0;
    for _ in 0..stage_count {
        context.cancellation.check()?;
        jacobi.sweep_greedily();
        stage_error = discount * stage_error + problem.compute_rounding_error(jacobi.value_span);
        stage_error.is_finite().ok_or(Failure::Overflow)?;
        error_bound = error_bound.max(stage_error);
        visit(jacobi.get_estimate());
    }
    Ok(error_bound)
}
