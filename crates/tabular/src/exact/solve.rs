//! Answers a query: selects the solver for its criterion, and converts the result.

use mdp_core::finite::{FiniteMdp, Quoted};
use mdp_core::{Cancellation, Note, SettingError};

use super::average::solve_average;
use super::constraint::{ConstrainedOutcome, ConstrainedOutput, ConstrainedProblem};
use super::context::{Context, Failure, SolverOutput};
use super::discounted::solve_discounted;
use super::error::SolveError;
use super::explain::explain_solution;
use super::horizon::induct_backwards;
use super::occupancy::Occupancy;
use super::query::{Comparison, Constraint, Criterion, Direction, Goal, Query};
use super::settings::Method;
use super::solution::{ConstrainedPolicy, Solution, Stage};
use super::sparse::Estimate;
use super::task::Task;

/// Answers `query`, with a policy that attains the values and a proven bound on their error.
///
/// It returns soon after `cancellation` is set. See the [module](super) for an example.
pub fn solve_query(
    mdp: &FiniteMdp,
    query: &Query,
    cancellation: &Cancellation,
) -> Result<Solution, SolveError> {
    query.validate(mdp.states())?;
    let task = Task::new(mdp, query)?;
    let context = Context {
        tolerance: query.tolerance,
        method: query.method,
        roundoff: task.model.compute_roundoff(),
        can_exit: mdp.can_end() || query.goal.is_some(),
        cancellation,
    };
    // A given policy is evaluated whether or not it satisfies the constraint.
    let (mut solution, mixture) = match (&query.constraint, &query.policy) {
        (Some(constraint), None) => solve_constrained(&task, query, constraint, context)?,
        (_, policy) => {
            let policy = policy.as_deref().map(|actions| task.import_policy(actions)).transpose()?;
            let solution = solve_unconstrained(&task, query.criterion, policy.as_deref(), context);
            (solution.map_err(|failure| SolveError::from_failure(failure, mdp))?, Vec::new())
        }
    };
    let values = solution.gains.as_ref().unwrap_or(&solution.values);
    let start_value: f64 = task.start.iter().map(|&(state, probability)| probability * values[state]).sum();
    solution.start_value = (!start_value.is_nan()).then_some(start_value);
    solution.notes = list_notes(mdp, query, &solution);
    if query.explain {
        solution.explanation =
            Some(explain_solution(&task, query.criterion, &solution, mixture, cancellation)?);
    }
    Ok(solution)
}

/// Optimises, or evaluates `fixed_policy`.
fn solve_unconstrained(
    task: &Task<'_>,
    criterion: Criterion,
    fixed_policy: Option<&[u32]>,
    context: Context<'_>,
) -> Result<Solution, Failure> {
    let restricted = fixed_policy.map(|policy| task.restrict_model(policy));
    let model = restricted.as_ref().unwrap_or(&task.model);
    let export = |estimate: &Estimate| Stage {
        values: task.export_values(estimate),
        policy: task.export_policy(fixed_policy.unwrap_or(&estimate.policy)),
    };
    match criterion {
        Criterion::Total { discount } => {
            let output = solve_discounted(model, discount, task.non_termination, context)?;
            Ok(build_solution(task, export(&output.estimate), &output))
        }
        Criterion::Average => {
            let (output, gains) = solve_average(model, context)?;
            let gains = Some(gains.into_iter().map(|gain| task.direction.convert(gain)).collect());
            Ok(Solution { gains, ..build_solution(task, export(&output.estimate), &output) })
        }
        Criterion::Horizon { discount, stage_count } => {
            let mut stages = Vec::with_capacity(stage_count);
            let error_bound =
                induct_backwards(model, discount, stage_count, context, |stage| stages.push(export(stage)))?;
            stages.reverse();
            let output = SolverOutput {
                estimate: Estimate::default(),
                gain: 0.0,
                error_bound,
                method: Method::ValueIteration,
                iteration_count: stage_count as u64,
            };
            let solution = build_solution(task, stages[0].clone(), &output);
            Ok(Solution { stages, ..solution })
        }
    }
}

/// Also returns the occupancies of the optimal mixture, with their probabilities.
fn solve_constrained(
    task: &Task<'_>,
    query: &Query,
    constraint: &Constraint,
    context: Context<'_>,
) -> Result<(Solution, Vec<(f64, Occupancy)>), SolveError> {
    if query.start.is_none() && !task.mdp.has_start() && task.start.len() > 1 {
        let expected = "given with `constraint`, as the model has no start state";
        return Err(SettingError::new("start", "missing", expected).into());
    }
    let sign = if constraint.comparison == Comparison::AtMost { 1.0 } else { -1.0 };
    let costs: Vec<f64> =
        task.find_amounts(&constraint.reward)?.into_iter().map(|amount| sign * amount).collect();
    let problem = ConstrainedProblem {
        model: &task.model,
        costs: &costs,
        limit: sign * constraint.limit,
        start: &task.build_start_vector(),
        discount: query.criterion.get_discount(),
        non_termination: task.non_termination,
        context,
    };
    let ConstrainedOutput { output, multiplier, cost, mixture } =
        match problem.solve().map_err(|failure| SolveError::from_failure(failure, task.mdp))? {
            ConstrainedOutcome::Feasible(output) => output,
            ConstrainedOutcome::Infeasible { min_cost } => {
                let constraint = constraint.to_string();
                return Err(SolveError::Infeasible { constraint, nearest_total: sign * min_cost + 0.0 });
            }
        };
    let mixture: Vec<(f64, Occupancy)> =
        mixture.into_iter().map(|(weight, policy)| (weight, policy.occupancy)).collect();
    let export_likeliest = |(weight, occupancy): &(f64, Occupancy)| {
        let policy = task.model.with_rewards(&occupancy.probabilities[..]).select_policy(|_, row| row.reward);
        (*weight, task.export_policy(&policy))
    };
    let (probabilities, policies) = match &mixture[..] {
        [(_, occupancy)] => (Some(occupancy.probabilities.clone()), Vec::new()),
        _ => (None, mixture.iter().map(export_likeliest).collect()),
    };
    let shadow_price = task.direction.convert(sign * multiplier);
    let constrained =
        ConstrainedPolicy { shadow_price, total: sign * cost + 0.0, probabilities, mixture: policies };
    let stage = Stage {
        values: task.export_values(&output.estimate),
        policy: task.export_policy(&output.estimate.policy),
    };
    Ok((Solution { constrained: Some(constrained), ..build_solution(task, stage, &output) }, mixture))
}

fn build_solution(task: &Task<'_>, Stage { values, policy }: Stage, output: &SolverOutput) -> Solution {
    Solution {
        values,
        policy,
        error_bound: output.error_bound,
        method: output.method,
        iterations: output.iteration_count,
        direction: task.direction,
        start_value: None,
        gains: None,
        stages: Vec::new(),
        constrained: None,
        explanation: None,
        notes: Vec::new(),
    }
}

fn list_notes(mdp: &FiniteMdp, query: &Query, solution: &Solution) -> Vec<Note> {
    let mut notes = Vec::new();
    if solution.error_bound > query.tolerance {
        let (bound, tolerance) = (solution.error_bound, query.tolerance);
        let message = format!(
            "the error bound {bound:.1e} is above the tolerance {tolerance:e}: double precision can prove no better for this model"
        );
        notes.push(Note::new("bound_above_tolerance", message));
    }
    let mut infinite_states = (0..mdp.states()).filter(|&state| solution.values[state].is_infinite());
    if let Some(first) = infinite_states.next() {
        let message = match (Quoted(&mdp.state_names().name(first)), infinite_states.count()) {
            (name, 0) => format!("the value of state {name} is infinite"),
            (name, other_count) => {
                format!("the values of {} states are infinite, starting with {name}", other_count + 1)
            }
        };
        let is_maximum_until = matches!(query.goal, Some(Goal::Until { .. }))
            && solution.direction == Direction::Maximise
            && solution.values[first] > 0.0
            && query.constraint.is_none()
            && query.policy.is_none();
        let cause = if is_maximum_until {
            ": a maximum is infinite wherever some policy may never arrive; to count only the policies that arrive, minimise a cost"
        } else {
            ""
        };
        notes.push(Note::new("infinite_values", message + cause));
    }
    if query.criterion == Criterion::Average && mdp.can_end() {
        let message = "the process can terminate; after that, its reward per step counts as 0";
        notes.push(Note::new("terminating_average", message));
    }
    notes
}
