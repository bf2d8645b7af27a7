//! Goals, objectives, constraints and explanations, on models with answers worked by hand.

use mdp_core::finite::FiniteMdp;
use tabular::exact::*;

use crate::support::*;

const INFINITY: f64 = f64::INFINITY;

/// The states are `depot`, `bridge`, `stuck` and `town`. Fording is quick and risky; the road has a toll.
fn build_delivery() -> FiniteMdp {
    let mut mdp = build_model(&[
        ("depot", "ford", "town", 0.9, 0.0),
        ("depot", "ford", "stuck", 0.1, 0.0),
        ("depot", "road", "bridge", 1.0, 0.0),
        ("bridge", "cross", "town", 0.5, 0.0),
        ("bridge", "cross", "bridge", 0.5, 0.0),
        ("stuck", "spin", "stuck", 1.0, 0.0),
    ]);
    mdp.add_rewards("toll", vec![0.0, 10.0, 0.0, 0.0]).unwrap();
    mdp
}

fn assert_close(actual: &[f64], expected: &[f64]) {
    assert!(compute_distance(actual, expected) <= 1e-9, "{actual:?} is not {expected:?}");
}

#[test]
fn probabilities_follow_the_direction_the_avoided_states_and_the_horizon() {
    let mdp = build_delivery();
    let solve_values = |query: Query| run_query(&mdp, &query).unwrap().values;
    let reach = build_reach_query("town", None);
    assert_eq!(solve_values(reach.clone()), [1.0, 1.0, 0.0, 1.0]);
    assert_eq!(
        solve_values(Query { direction: Some(Direction::Minimise), ..reach.clone() }),
        [0.9, 1.0, 0.0, 1.0]
    );
    assert_eq!(solve_values(build_reach_query("town", Some("bridge"))), [0.9, 0.0, 0.0, 1.0]);
    assert_eq!(
        solve_values(Query { policy: Some(vec![Some(0), Some(2), Some(3), None]), ..reach.clone() })[0],
        0.9
    );
    assert_eq!(
        solve_values(Query { criterion: Criterion::Total { discount: 0.5 }, ..reach.clone() })[0],
        0.45
    );
    let criterion = Criterion::Horizon { discount: 1.0, stage_count: 5 };
    assert_eq!(solve_values(Query { criterion, ..reach }), [0.9375, 0.96875, 0.0, 1.0]);
}

#[test]
fn a_rare_event_keeps_its_relative_precision() {
    let mdp = build_model(&[
        ("a", "go", "b", 1e-20, 0.0),
        ("a", "go", "safe", 1.0, 0.0),
        ("b", "go", "a", 0.5, 0.0),
        ("b", "go", "failed", 0.5, 0.0),
    ]);
    let solution = run_query(&mdp, &build_reach_query("failed", None)).unwrap();
    assert!((solution.values[0] / 5e-21 - 1.0).abs() <= 1e-12);
}

#[test]
fn a_total_until_a_target_is_infinite_where_arrival_is_not_certain() {
    let mdp = build_delivery();
    let query = Query { objective: Some("steps".into()), ..build_until_query("town") };
    let minimum = run_query(&mdp, &query).unwrap();
    assert_eq!((minimum.values, minimum.policy[0]), (vec![3.0, 2.0, INFINITY, 0.0], Some(1)));
    let maximum = run_query(&mdp, &Query { direction: Some(Direction::Maximise), ..query }).unwrap();
    assert_eq!((maximum.values, maximum.policy[0]), (vec![INFINITY, 2.0, INFINITY, 0.0], Some(0)));

    let negative_rewards = build_model(&[("s", "wait", "s", 1.0, -1.0), ("s", "go", "end", 1.0, -3.0)]);
    let maximum = run_query(&negative_rewards, &build_until_query("end")).unwrap();
    assert_eq!(maximum.values, [INFINITY, 0.0]);
    assert!(maximum.notes[0].message.contains("minimise a cost"));
}

#[test]
fn a_constraint_randomises_the_policy_and_has_a_shadow_price() {
    let mdp = build_delivery();
    let solve_with = |constraint: &str, direction| {
        let (constraint, start) = (constraint.parse().ok(), Some("depot".into()));
        run_query(
            &mdp,
            &Query { constraint, start, direction: Some(direction), ..build_reach_query("town", None) },
        )
    };
    for (constraint, direction, expected) in [
        ("toll<=4", Direction::Maximise, [0.94, 0.01, 4.0, 0.4]),
        ("toll<=20", Direction::Maximise, [1.0, 0.0, 10.0, 1.0]),
        ("toll>=2", Direction::Minimise, [0.92, 0.01, 2.0, 0.2]),
    ] {
        let solution = solve_with(constraint, direction).unwrap();
        let ConstrainedPolicy { shadow_price, total, probabilities, .. } = solution.constrained.unwrap();
        assert_close(
            &[solution.start_value.unwrap(), shadow_price, total, probabilities.unwrap()[1]],
            &expected,
        );
    }
    let message = solve_with("toll>=11", Direction::Maximise).unwrap_err().to_string();
    assert_eq!(message, "no policy satisfies `toll>=11`: the nearest attainable expected total is 10");
}

/// Without the constraint, the value is infinite.
#[test]
fn a_budget_limits_a_profitable_loop() {
    let mut mdp = build_model(&[("s", "loop", "s", 1.0, 3.0), ("s", "quit", "end", 1.0, 1.0)]);
    mdp.add_rewards("cost", vec![2.0, 0.0]).unwrap();
    let solution =
        run_query(&mdp, &Query { constraint: "cost<=8".parse().ok(), ..build_total_query(1.0) }).unwrap();
    assert!((solution.values[0] - 13.0).abs() <= solution.error_bound && solution.error_bound <= 1e-6);
    let constrained = solution.constrained.unwrap();
    assert_close(&[constrained.shadow_price, constrained.probabilities.unwrap()[0]], &[1.5, 0.8]);
}

/// A stationary policy that leaves with any probability leaves for certain.
#[test]
fn idling_with_some_probability_is_a_mixture_of_two_policies() {
    let mut mdp = build_model(&[("s", "wait", "s", 1.0, 0.0), ("s", "go", "end", 1.0, 10.0)]);
    mdp.add_rewards("cost", vec![0.0, 4.0]).unwrap();
    let solution =
        run_query(&mdp, &Query { constraint: "cost<=1".parse().ok(), ..build_total_query(1.0) }).unwrap();
    let constrained = solution.constrained.unwrap();
    assert_eq!((solution.start_value, constrained.probabilities), (Some(2.5), None));
    assert_eq!(constrained.mixture, [(0.25, vec![Some(1), None]), (0.75, vec![Some(0), None])]);
}

#[test]
fn an_explanation_has_action_values_margins_visits_and_totals() {
    let mdp = build_delivery();
    let query = Query { explain: true, start: Some("depot".into()), ..build_reach_query("town", None) };
    let best = run_query(&mdp, &query).unwrap().explanation.unwrap();
    assert_close(&best.action_values, &[0.9, 1.0, 1.0, 0.0]);
    assert_close(&[best.margins[0].unwrap()], &[0.1]);
    assert_close(&best.visits, &[1.0, 2.0, 0.0, 1.0]);
    assert_eq!(best.totals, [("reward".into(), 0.0), ("toll".into(), 10.0), ("steps".into(), 3.0)]);

    let worst = run_query(&mdp, &Query { direction: Some(Direction::Minimise), ..query })
        .unwrap()
        .explanation
        .unwrap();
    assert_close(&worst.visits, &[1.0, 0.0, INFINITY, 0.9]);
    assert_eq!(worst.totals[2].1, INFINITY);
}

#[test]
fn unknown_names_and_conflicting_fields_are_errors() {
    let mdp = build_delivery();
    let constraint = "toll<=4".parse().ok();
    for (query, expected) in [
        (build_reach_query("city", None), "city"),
        (Query { objective: Some("fuel".into()), ..build_total_query(1.0) }, "fuel"),
        (Query { objective: Some("toll".into()), ..build_total_query(1.0) }, "`minimise` or `maximise`"),
        (Query { objective: Some("steps".into()), ..build_reach_query("town", None) }, "`objective`"),
        (Query { criterion: Criterion::Average, ..build_until_query("town") }, "`until`"),
        (Query { constraint: constraint.clone(), ..Query::new(Criterion::Average) }, "`constraint`"),
        (Query { constraint, ..build_total_query(0.9) }, "`start`"),
    ] {
        let message = run_query(&mdp, &query).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
    assert!(["toll<4", "<=4", "toll<=nan", "toll"].iter().all(|text| text.parse::<Constraint>().is_err()));
}
