//! The best expected total over an infinite horizon, at any discount.

use super::context::{Context, Failure, SolverOutput};
use super::numeric::{Formulation, Problem, solve_problem};
use super::sparse::SparseModel;
use super::total::{NonTermination, solve_total};

/// `non_termination` applies only at discount 1.
pub fn solve_discounted(
    model: &SparseModel<'_>,
    discount: f64,
    non_termination: NonTermination,
    context: Context<'_>,
) -> Result<SolverOutput, Failure> {
    if discount == 1.0 {
        return solve_total(model, non_termination, context);
    }
    let has_zero_value = |state: usize| {
        model.rewards[model.get_choices(state)].iter().all(|&reward| reward == 0.0)
            && model.is_absorbing(state)
    };
    let is_episodic = context.can_exit || (0..model.state_count()).any(has_zero_value);
    let formulation = if is_episodic { Formulation::Episodic } else { Formulation::Continuing };
    solve_problem(Problem { model, formulation, discount, context })
}
