//! Action values, margins, expected visits and expected totals.

use mdp_core::Cancellation;
use mdp_core::finite::Csr;

use super::error::SolveError;
use super::occupancy::{Occupancy, build_probabilities};
use super::query::Criterion;
use super::solution::{Explanation, Solution};
use super::task::Task;

/// Explains `solution`. `mixture` holds the occupancies of a constrained policy with their
/// probabilities, and is otherwise empty.
pub fn explain_solution(
    task: &Task<'_>,
    criterion: Criterion,
    solution: &Solution,
    mut mixture: Vec<(f64, Occupancy)>,
    cancellation: &Cancellation,
) -> Result<Explanation, SolveError> {
    let model = &task.model;
    let discount = criterion.get_discount();
    let start = task.build_start_vector();
    let policy = task.import_policy(&solution.policy)?;
    if !solution.stages.is_empty() {
        mixture.push((1.0, simulate_stages(task, discount, solution, cancellation)?));
    } else if mixture.is_empty() {
        let occupancy =
            Occupancy::new(model, build_probabilities(model, &policy), discount, &start, cancellation);
        mixture.push((1.0, occupancy.map_err(|_| SolveError::Cancelled)?));
    }

    let is_average = criterion == Criterion::Average;
    let mut visits = vec![0.0; model.state_count()];
    for (weight, occupancy) in &mixture {
        let counts = if is_average {
            occupancy.frequencies.clone()
        } else {
            add_final_visits(task, discount, occupancy)
        };
        visits.iter_mut().zip(counts).for_each(|(sum, count)| *sum += weight * count);
    }
    let mut names: Vec<&str> = task.mdp.reward_names().collect();
    if !names.contains(&"steps") {
        names.push("steps");
    }
    let mut totals = Vec::new();
    for name in names {
        let amounts = task.find_amounts(name)?;
        let compute = if is_average { Occupancy::compute_gain } else { Occupancy::compute_total };
        let total =
            mixture.iter().map(|(weight, occupancy)| weight * compute(occupancy, model, &amounts)).sum();
        totals.push((name.into(), total));
    }

    let action_values = compute_action_values(task, discount, solution);
    let compute_margin = |state: usize| {
        let chosen = model.get_choice(&policy, state).filter(|_| !task.is_stopped(state))?;
        let others = model.get_choices(state).filter(|&choice| choice != chosen);
        let margins = others
            .map(|choice| task.direction.convert(action_values[chosen] - action_values[choice]).max(0.0));
        margins.reduce(f64::min)
    };
    let margins = (0..model.state_count()).map(compute_margin).collect();
    Ok(Explanation { action_values, margins, visits, totals })
}

/// Under the average criterion, `r − g + Σ p h(s′)`. That is infinite for a choice that changes the gain.
fn compute_action_values(task: &Task<'_>, discount: f64, solution: &Solution) -> Vec<f64> {
    let convert =
        |values: &[f64]| values.iter().map(|&value| task.direction.convert(value)).collect::<Vec<_>>();
    let next_values = match &solution.stages[..] {
        [] => convert(&solution.values),
        [_] => Vec::new(),
        [_, second, ..] => convert(&second.values),
    };
    let gains = solution.gains.as_deref().map(convert);
    let mut action_values = Vec::with_capacity(task.model.choice_count());
    for (state, rows) in task.model.iter_states(0).enumerate() {
        action_values.extend(rows.map(|row| {
            let mut value = row.compute_backup(discount, &next_values);
            if let Some(gains) = &gains {
                let change = row.compute_mean(|next| gains.get(next).unwrap_or(&0.0) - gains[state]);
                let is_significant = change.abs() > 2.0 * solution.error_bound + 1e-14 * gains[state].abs();
                value = if is_significant { change * f64::INFINITY } else { value - gains[state] };
            }
            if task.is_stopped(state) { f64::NAN } else { task.direction.convert(value) }
        }));
    }
    action_values
}

/// The discounted visits over a finite horizon, with each state's average choice probabilities.
fn simulate_stages(
    task: &Task<'_>,
    discount: f64,
    solution: &Solution,
    cancellation: &Cancellation,
) -> Result<Occupancy, SolveError> {
    let model = &task.model;
    let mut distribution = task.build_start_vector();
    let mut visits = vec![0.0; model.state_count()];
    let mut probabilities = vec![0.0; model.choice_count()];
    for stage in &solution.stages {
        cancellation.check().map_err(|_| SolveError::Cancelled)?;
        let policy = task.import_policy(&stage.policy)?;
        let mut next_distribution = vec![0.0; model.state_count()];
        for (state, &mass) in distribution.iter().enumerate().filter(|&(_, &mass)| mass > 0.0) {
            visits[state] += mass;
            let Some(choice) = model.get_choice(&policy, state) else { continue };
            probabilities[choice] += mass;
            for (next, probability) in model.get_row(choice).iter().filter(|&(next, _)| next < visits.len()) {
                next_distribution[next] += discount * probability * mass;
            }
        }
        distribution = next_distribution;
    }
    for (state, &count) in visits.iter().enumerate().filter(|&(_, &count)| count > 0.0) {
        probabilities[model.get_choices(state)].iter_mut().for_each(|probability| *probability /= count);
    }
    Ok(Occupancy { visits, frequencies: vec![0.0; model.state_count()], probabilities })
}

/// The visits of `occupancy`, plus the arrivals in the states at which the process stops.
fn add_final_visits(task: &Task<'_>, discount: f64, occupancy: &Occupancy) -> Vec<f64> {
    let (model, csr) = (&task.model, task.mdp.as_csr());
    let mut visits = occupancy.visits.clone();
    for state in (0..visits.len()).filter(|&state| !task.is_stopped(state)) {
        for choice in model.get_choices(state).filter(|&choice| occupancy.probabilities[choice] > 0.0) {
            let flow = discount * occupancy.visits[state] * occupancy.probabilities[choice];
            for outcome in model.get_outcomes(choice..choice + 1) {
                if model.successors[outcome] as usize >= visits.len() {
                    visits[(csr.successors[outcome] & !Csr::TERMINAL_BIT) as usize] +=
                        flow * csr.probabilities[outcome];
                }
            }
        }
    }
    visits
}
