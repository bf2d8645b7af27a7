//! Every query as a linear program (Puterman 1994, §6.9, §7.2.7 and §9.3; Altman 1999, chapter 3).

use mdp_core::finite::FiniteMdp;
use microlp::{ComparisonOp, OptimizationDirection, Problem, Variable};

/// Values beyond this count as infinite.
const MAX_VALUE: f64 = 1e6;

/// A choice's state, and its row of `I − γP`. A terminal outcome counts only if it enters one of `stop_states`.
fn iter_rows(
    mdp: &FiniteMdp,
    discount: f64,
    stop_states: &[usize],
) -> impl Iterator<Item = (usize, Vec<f64>)> {
    (0..mdp.states()).flat_map(move |state| {
        mdp.choices(state).map(move |choice| {
            let mut weights = vec![0.0; mdp.states()];
            weights[state] = 1.0;
            for outcome in mdp.outcomes(choice).filter(|o| !o.terminal || stop_states.contains(&o.next)) {
                weights[outcome.next] -= discount * outcome.probability;
            }
            // The simplex method would scale up what rounding leaves of 1 − ⅓ − ⅔.
            weights.iter_mut().filter(|weight| weight.abs() < 1e-14).for_each(|weight| *weight = 0.0);
            (state, weights)
        })
    })
}

fn solve_for(problem: &Problem, variables: &[Variable]) -> Option<Vec<f64>> {
    let solution = problem.solve().ok()?.into_solution().ok()?;
    Some(variables.iter().map(|&variable| solution[variable]).collect())
}

/// The least `V ≥ floor` with `V(s) ≥ r + γ Σ p V(s′)` for every choice, and with the `fixed` values.
pub fn find_least_solution(
    mdp: &FiniteMdp,
    rewards: &[f64],
    discount: f64,
    floor: f64,
    fixed: &[(usize, f64)],
) -> Option<Vec<f64>> {
    let mut problem = Problem::new(OptimizationDirection::Minimize);
    let get_range = |state| match fixed.iter().find(|&&(other, _)| other == state) {
        Some(&(_, value)) => (value, value),
        None if mdp.choices(state).is_empty() => (0.0, 0.0),
        None => (floor, MAX_VALUE),
    };
    let values: Vec<_> = (0..mdp.states()).map(|state| problem.add_var(1.0, get_range(state))).collect();
    let stop_states: Vec<usize> = fixed.iter().map(|&(state, _)| state).collect();
    for ((state, weights), &reward) in iter_rows(mdp, discount, &stop_states).zip(rewards) {
        if !stop_states.contains(&state) {
            problem.add_constraint(values.iter().copied().zip(weights), ComparisonOp::Ge, reward);
        }
    }
    solve_for(&problem, &values)
}

/// The least `g` with `g ≥ P g` and `g + h ≥ r + P h` for every choice, in a model that never ends.
pub fn find_gains(mdp: &FiniteMdp) -> Vec<f64> {
    let mut problem = Problem::new(OptimizationDirection::Minimize);
    let gains: Vec<_> = (0..mdp.states()).map(|_| problem.add_var(1.0, (-1e3, 1e3))).collect();
    let values: Vec<_> = (0..mdp.states()).map(|_| problem.add_var(0.0, (0.0, f64::INFINITY))).collect();
    for ((state, weights), &reward) in iter_rows(mdp, 1.0, &[]).zip(mdp.rewards()) {
        problem.add_constraint(gains.iter().copied().zip(weights.clone()), ComparisonOp::Ge, 0.0);
        let terms = values.iter().copied().zip(weights).chain([(gains[state], 1.0)]);
        problem.add_constraint(terms, ComparisonOp::Ge, reward);
    }
    solve_for(&problem, &gains).unwrap()
}

/// The maximum of `Σ x r` over the occupancy measures `x` from state 0, with `Σ x c ≤ limit` for a
/// `budget` of costs and a limit. With a `target`, all flow must end there. `None` if infeasible.
pub fn maximise_occupancy(
    mdp: &FiniteMdp,
    rewards: &[f64],
    discount: f64,
    target: Option<usize>,
    budget: Option<(&[f64], f64)>,
) -> Option<f64> {
    let mut problem = Problem::new(OptimizationDirection::Maximize);
    let rows: Vec<_> = iter_rows(mdp, discount, target.as_slice()).collect();
    let get_range = |state| (0.0, if Some(state) == target { 0.0 } else { MAX_VALUE });
    let flows: Vec<_> = rows
        .iter()
        .zip(rewards)
        .map(|((state, _), &reward)| problem.add_var(reward, get_range(*state)))
        .collect();
    for state in (0..mdp.states()).filter(|&state| Some(state) == target || !mdp.choices(state).is_empty()) {
        let balance = f64::from(state == 0) - f64::from(Some(state) == target);
        let terms = flows.iter().zip(&rows).map(|(&flow, (_, weights))| (flow, weights[state]));
        problem.add_constraint(terms, ComparisonOp::Eq, balance);
    }
    if let Some((costs, limit)) = budget {
        problem.add_constraint(flows.iter().copied().zip(costs.iter().copied()), ComparisonOp::Le, limit);
    }
    Some(solve_for(&problem, &flows)?.iter().zip(rewards).map(|(flow, reward)| flow * reward).sum())
}
