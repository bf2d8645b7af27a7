//! Error bounds that need no bound on the number of steps.
//!
//! With a small penalty on every step, policy iteration ends at values `L` that the true backup of
//! its policy raises in every state, whatever the rounding. So `L` is below the values of that
//! policy. With a small bonus it ends at values `U` that every true backup lowers, so `U` is above
//! the optimal values. The perturbation shrinks until `U − L` is within the tolerance.
//!
//! A bonus diverges where equally good actions can postpone the exit for ever, or almost. Such
//! states are then merged, which can only raise the optimal values.

use super::bound::{Formulation, Problem, TIE_THRESHOLD};
use super::double_double::DoubleDouble;
use super::policy_iteration::{Accuracy, Iterate, PolicyIteration};
use super::span::Span;
use crate::exact::context::{Failure, catch_failure};
use crate::exact::graph::{EndComponents, Quotient, ReverseGraph};

/// In units of the slack. Convergence leaves 1.5 and rounding 1, so the inequalities are strict.
pub const PERTURBATION: f64 = 3.0;

/// Successive states of a plateau differ by at most this multiple of the floor.
const PLATEAU_DIFFERENCE: f64 = 1e4;

/// Which error bounds are worth the search for an upper bound.
#[derive(Clone, Copy, PartialEq)]
pub enum Effort {
    WithinTolerance,
    AnyBound,
}

/// The ways to find an upper bound, in the order in which they are tried.
enum UpperBound {
    Direct,
    MergedPlateaus,
    MergedCycles,
}

/// No value exceeds `max_value`, so states from `min_value` up may be given that value.
#[derive(Clone, Copy)]
struct Cap {
    min_value: f64,
    max_value: f64,
}

/// The values of a policy, with a bound on their error.
pub struct Certificate {
    pub iterate: Iterate,
    pub error_bound: f64,
}

/// The tolerance, or else the error below which a higher precision does not help.
pub fn compute_target(problem: Problem<'_>, iterate: &Iterate) -> f64 {
    problem.context.tolerance.max(16.0 * problem.context.roundoff * compute_magnitude(problem, iterate))
}

/// The magnitude of the values, or of the gain, that an iterate stands for.
fn compute_magnitude(problem: Problem<'_>, iterate: &Iterate) -> f64 {
    match problem.formulation {
        Formulation::Average => iterate.gain.abs(),
        _ => iterate.compute_span().magnitude() + problem.compute_offset(iterate.gain).abs(),
    }
}

/// Runs `solver` to the optimum. The error bound is infinite if no upper bound is found at its precision.
pub fn bracket_optimum(solver: &mut PolicyIteration<'_>, effort: Effort) -> Result<Certificate, Failure> {
    let problem = solver.problem;
    solver.accuracy.perturbation = -PERTURBATION;
    solver.run(|_| false)?;
    let lower = solver.iterate.clone();
    solver.accuracy.perturbation = 0.0;
    solver.evaluate(0.0)?;
    let centre = solver.iterate.clone();
    let lower_distance = compute_distance(problem, &lower, &centre);
    let target = compute_target(problem, &centre);
    if effort == Effort::WithinTolerance && lower_distance > target {
        return Ok(Certificate { iterate: centre, error_bound: f64::INFINITY });
    }
    let limit = if effort == Effort::WithinTolerance { target } else { f64::INFINITY };
    let target = target.max(lower_distance);
    let floor = solver.floor;
    let max_value = find_max_value(problem);
    let cap = Cap { min_value: max_value - 0.25 * target, max_value };
    let is_capped = centre.compute_span().high >= cap.min_value;
    let mut upper_distance = max_value - centre.compute_span().low;
    for bound in [UpperBound::Direct, UpperBound::MergedPlateaus, UpperBound::MergedCycles] {
        solver.iterate.clone_from(&centre);
        solver.accuracy.perturbation = 0.0;
        solver.floor = floor;
        let limit = limit.min(upper_distance);
        let result = match bound {
            UpperBound::Direct if !is_capped => bound_directly(solver, limit),
            UpperBound::Direct => bound_without_plateaus(solver, cap, f64::NEG_INFINITY, limit),
            UpperBound::MergedPlateaus => {
                bound_without_plateaus(solver, cap, PLATEAU_DIFFERENCE * floor, limit)
            }
            UpperBound::MergedCycles => bound_without_balanced_cycles(solver, limit),
        };
        if let Ok(Some(distance)) = catch_failure(result)? {
            upper_distance = upper_distance.min(distance);
        }
        if upper_distance <= target || !problem.is_undiscounted_total() {
            break;
        }
    }
    let magnitude = compute_magnitude(problem, &centre);
    let error_bound = (1.0 + TIE_THRESHOLD) * lower_distance.max(upper_distance) + TIE_THRESHOLD * magnitude;
    Ok(Certificate { iterate: centre, error_bound })
}

/// The largest difference between the values, or the gains, that two iterates stand for.
fn compute_distance(problem: Problem<'_>, left: &Iterate, right: &Iterate) -> f64 {
    if problem.formulation == Formulation::Average {
        return (left.gain - right.gain).abs();
    }
    let offset = problem.compute_offset(left.gain - right.gain);
    left.values
        .iter()
        .zip(&right.values)
        .map(|(&left, &right)| (left - right) + offset)
        .collect::<Span>()
        .magnitude()
}

/// Where only exits have a positive reward, no total exceeds the best exit's reward per probability.
fn find_max_value(problem: Problem<'_>) -> f64 {
    if !problem.is_undiscounted_total() {
        return f64::INFINITY;
    }
    let bounds =
        problem.model.iter_rows().map(|row| row.reward / problem.model.compute_exit_probability(row));
    let best_exit_value = bounds.collect::<Span>().high;
    best_exit_value + TIE_THRESHOLD * best_exit_value.abs()
}

/// Each method returns how far an upper bound lies above the solver's values, or
/// `None` if it does not apply or that distance exceeds `limit`.
fn bound_directly(solver: &mut PolicyIteration<'_>, limit: f64) -> Result<Option<f64>, Failure> {
    let (problem, centre) = (solver.problem, solver.iterate.clone());
    solver.accuracy.perturbation = PERTURBATION;
    let has_converged = solver.run(|upper| compute_distance(problem, upper, &centre) > limit)?;
    Ok(has_converged.then(|| compute_distance(problem, &solver.iterate, &centre)))
}

/// Merges the states that are joined by a choice without reward whose successors all differ by at
/// most `max_difference`. Free movement within a merged set is a relaxation of the model. The
/// states within the `cap` become one that stops.
fn bound_without_plateaus(
    solver: &PolicyIteration<'_>,
    cap: Cap,
    max_difference: f64,
    limit: f64,
) -> Result<Option<f64>, Failure> {
    let model = solver.problem.model;
    let values = &solver.iterate.values;
    let is_capped = |state: usize| values[state].high >= cap.min_value;
    let last_capped = (0..values.len()).rfind(|&state| is_capped(state));
    let get_parent = |state: usize| last_capped.filter(|_| is_capped(state)).unwrap_or(state) as u32;
    let mut parents: Vec<u32> = (0..values.len()).map(get_parent).collect();
    for (state, rows) in model.iter_states(0).enumerate().filter(|&(state, _)| !is_capped(state)) {
        let is_level = |(next, _): (usize, f64)| {
            next < values.len() && !is_capped(next) && (values[next] - values[state]).abs() <= max_difference
        };
        for row in rows.filter(|row| row.reward == 0.0 && row.iter().all(is_level)) {
            for &next in row.successors {
                let roots = [state as u32, next].map(|member| find_root(&mut parents, member));
                parents[roots[0].min(roots[1]) as usize] = roots[0].max(roots[1]);
            }
        }
    }
    let representatives: Vec<u32> =
        (0..parents.len() as u32).map(|state| find_root(&mut parents, state)).collect();
    let mut is_internal = Vec::with_capacity(model.choice_count());
    for (state, (rows, representative)) in model.iter_states(0).zip(&representatives).enumerate() {
        let is_inside = |&next: &u32| representatives.get(next as usize) == Some(representative);
        is_internal.extend(
            rows.map(|row| is_capped(state) || row.reward <= 0.0 && row.successors.iter().all(is_inside)),
        );
    }
    let partition = EndComponents { representatives, is_internal };
    if partition.is_empty() {
        return Ok(None);
    }
    let quotient = Quotient::new(model, &partition, |state| is_capped(state).then_some(cap.max_value));
    bound_quotient(solver, &quotient, values, limit)
}

/// The root of `state` in a disjoint-set forest, with path halving.
fn find_root(parents: &mut [u32], mut state: u32) -> u32 {
    while parents[state as usize] != state {
        parents[state as usize] = parents[parents[state as usize] as usize];
        state = parents[state as usize];
    }
    state
}

/// The error of the values is itself the optimal value of a model whose rewards are the advantages.
/// There, a cycle whose rewards cancel to within rounding is an end component without reward.
fn bound_without_balanced_cycles(solver: &PolicyIteration<'_>, limit: f64) -> Result<Option<f64>, Failure> {
    let model = solver.problem.model;
    let mut advantages = Vec::with_capacity(model.choice_count());
    for (state, rows) in model.iter_states(0).enumerate() {
        advantages.extend(rows.map(|row| solver.compute_advantage(state, row)));
    }
    let is_tight = advantages.iter().map(|advantage| advantage.value >= -100.0 * advantage.slack).collect();
    let cycles =
        EndComponents::find(&ReverseGraph::new(model), is_tight, solver.problem.context.cancellation)?;
    if model
        .rewards
        .iter()
        .zip(&cycles.is_internal)
        .all(|(&reward, &is_internal)| !is_internal || reward <= 0.0)
    {
        return Ok(None);
    }
    let rewards: Vec<f64> = advantages.iter().map(|advantage| advantage.value + advantage.slack).collect();
    let zeros = vec![DoubleDouble::default(); model.state_count()];
    bound_quotient(solver, &Quotient::new(&model.with_rewards(rewards), &cycles, |_| None), &zeros, limit)
}

/// How far an upper bound on the values of `quotient` lies above `values`.
fn bound_quotient(
    solver: &PolicyIteration<'_>,
    quotient: &Quotient,
    values: &[DoubleDouble],
    limit: f64,
) -> Result<Option<f64>, Failure> {
    let merged = &quotient.submodel.model;
    let class_values: Vec<DoubleDouble> =
        quotient.representatives.iter().map(|&state| values[state as usize]).collect();
    // Each class starts with the best of the choices that the solver's policy takes in it.
    let is_chosen = solver.problem.model.flag_choices(&solver.iterate.policy);
    let mut policy = vec![0; merged.state_count()];
    for (class, rows) in merged.iter_states(0).enumerate() {
        let scores =
            rows.zip(&quotient.submodel.source_choices[merged.get_choices(class)]).map(|(row, &choice)| {
                let difference =
                    |next: usize| class_values.get(next).copied().unwrap_or_default() - class_values[class];
                let leave_probability = row.compute_mean(|next| f64::from(next != class));
                let score = (row.reward + row.compute_mean(difference)) / leave_probability;
                if is_chosen.get(choice as usize) != Some(&false) { score } else { f64::NEG_INFINITY }
            });
        if let Some((offset, _)) = (0..).zip(scores).max_by(|a, b| a.1.total_cmp(&b.1)) {
            policy[class] = offset;
        }
    }
    let problem = Problem { model: merged, ..solver.problem };
    let start = Iterate { values: class_values, policy, gain: 0.0 };
    let mut upper =
        PolicyIteration::new(problem, start, Accuracy { perturbation: PERTURBATION, ..solver.accuracy });
    upper.restore_unique_solution(None)?;
    let compute_excess = |iterate: &Iterate| {
        let excesses = quotient
            .classes
            .iter()
            .zip(values)
            .map(|(&class, &value)| iterate.values[class as usize] - value);
        excesses.collect::<Span>().high.max(0.0)
    };
    let has_converged = upper.run(|iterate| compute_excess(iterate) > limit)?;
    Ok(has_converged.then(|| compute_excess(&upper.iterate)))
}
