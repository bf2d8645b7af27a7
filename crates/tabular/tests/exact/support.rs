//! Helpers that several test files share.

use mdp_core::Cancellation;
use mdp_core::finite::{Builder, FiniteMdp, Outcome};
use tabular::exact::{Criterion, Goal, Query, Solution, SolveError, solve_query};

/// A state, an action, a next state, a probability and a reward.
pub type TableRow<'a> = (&'a str, &'a str, &'a str, f64, f64);

/// States are numbered in the order of their first rows. Those without rows come last.
pub fn create_builder(rows: &[TableRow<'_>]) -> Builder {
    let mut builder = Builder::new();
    for &(state, action, next, probability, reward) in rows {
        builder.add_named(state, action, Outcome::new(next, probability, reward));
    }
    builder.renumber();
    builder
}

pub fn build_model(rows: &[TableRow<'_>]) -> FiniteMdp {
    create_builder(rows).build().unwrap()
}

pub fn run_query(mdp: &FiniteMdp, query: &Query) -> Result<Solution, SolveError> {
    solve_query(mdp, query, &Cancellation::default())
}

pub fn build_total_query(discount: f64) -> Query {
    Query::new(Criterion::Total { discount })
}

pub fn build_reach_query(target: &str, avoid: Option<&str>) -> Query {
    let goal = Goal::Reach { target: target.into(), avoid: avoid.map(String::from) };
    Query { goal: Some(goal), ..build_total_query(1.0) }
}

pub fn build_until_query(target: &str) -> Query {
    Query { goal: Some(Goal::Until { target: target.into() }), ..build_total_query(1.0) }
}

/// One plain sweep of the optimality operator.
pub fn apply_backup(mdp: &FiniteMdp, discount: f64, values: &[f64]) -> Vec<f64> {
    let compute_action_value = |choice| -> f64 {
        let get_value = |outcome: Outcome| if outcome.terminal { 0.0 } else { values[outcome.next] };
        mdp.outcomes(choice)
            .map(|outcome| outcome.probability * (outcome.reward + discount * get_value(outcome)))
            .sum()
    };
    (0..mdp.states())
        .map(|state| mdp.choices(state).map(compute_action_value).reduce(f64::max).unwrap_or(0.0))
        .collect()
}

/// The largest difference, or NaN if there is one. Equal infinities do not differ.
pub fn compute_distance(left: &[f64], right: &[f64]) -> f64 {
    assert_eq!(left.len(), right.len());
    let differences = left.iter().zip(right).map(|(a, b)| if a == b { 0.0 } else { (a - b).abs() });
    differences.max_by(f64::total_cmp).unwrap()
}
