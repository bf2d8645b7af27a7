//! Small models with answers worked by hand.

use mdp_core::finite::{FiniteMdp, Objective, Outcome};
use tabular::exact::*;

use crate::support::*;

const INFINITY: f64 = f64::INFINITY;

fn solve_by_every_method(mdp: &FiniteMdp, discount: f64) -> [Result<Solution, SolveError>; 5] {
    Method::ALL.map(|method| solve(mdp, Settings { method, ..Settings::new(discount) }))
}

/// The values at discount 1.
fn assert_values(mdp: &FiniteMdp, expected: &[f64]) {
    for solution in solve_by_every_method(mdp, 1.0).map(Result::unwrap) {
        let error = compute_distance(&solution.values, expected);
        assert!(error <= solution.error_bound && solution.error_bound <= 1e-6, "{solution:?}");
    }
}

fn assert_unbounded(mdp: &FiniteMdp) {
    for result in solve_by_every_method(mdp, 1.0) {
        assert!(matches!(result, Err(SolveError::Unbounded { .. })), "{result:?}");
    }
}

#[test]
fn a_gain_within_rounding_never_changes_the_action() {
    let mdp =
        build_model(&[("s", "a", "end", 1.0, 0.3), ("s", "b", "t", 1.0, 0.1), ("t", "a", "end", 1.0, 0.4)]);
    for solution in solve_by_every_method(&mdp, 0.5).map(Result::unwrap) {
        assert_eq!((solution.values[0], solution.policy[0]), (0.3, Some(0)));
        assert!(solution.iterations <= 3, "{solution:?}");
    }
}

#[test]
fn undiscounted_steps_add_up() {
    let mdp = build_model(&[("a", "go", "b", 1.0, -1.0), ("b", "go", "end", 1.0, -1.0)]);
    for solution in solve_by_every_method(&mdp, 1.0).map(Result::unwrap) {
        assert_eq!((solution.values, solution.policy), (vec![-2.0, -1.0, 0.0], vec![Some(0), Some(0), None]));
    }
}

#[test]
fn idling_for_ever_has_the_value_zero() {
    for (exit_reward, value, action) in [(1.0, 1.0, 1), (-1.0, 0.0, 0)] {
        let mdp = build_model(&[("s", "stay", "s", 1.0, 0.0), ("s", "go", "end", 1.0, exit_reward)]);
        for solution in solve_by_every_method(&mdp, 1.0).map(Result::unwrap) {
            assert_eq!((solution.values[0], solution.policy[0]), (value, Some(action)));
        }
    }
}

#[test]
fn a_loop_with_any_reward_has_an_infinite_value() {
    assert_values(&build_model(&[("s", "stay", "s", 1.0, 1.0)]), &[INFINITY]);
    assert_values(&build_model(&[("s", "stay", "s", 1.0, -1.0)]), &[-INFINITY]);
    let mdp = build_model(&[("a", "stop", "end", 1.0, 2e6), ("a", "loop", "a", 1.0, 1e-9)]);
    let solution = solve(&mdp, Settings::new(1.0)).unwrap();
    assert_eq!((solution.values, solution.policy[0]), (vec![INFINITY, 0.0], Some(1)));
    assert_eq!(solution.notes[0].to_string(), "the value of state `a` is infinite");
    for (forward, back) in [(1e-30, 0.0), (1.0 + 1e-9, -1.0)] {
        let rows =
            [("a", "stop", "end", 1.0, 2e6), ("a", "go", "b", 1.0, forward), ("b", "go", "a", 1.0, back)];
        assert_values(&build_model(&rows), &[INFINITY, INFINITY, 0.0]);
    }
}

#[test]
fn an_infinite_cost_leaves_the_other_states_solved() {
    let mut builder = create_builder(&[
        ("depot", "ford", "town", 0.9, 1.0),
        ("depot", "ford", "stuck", 0.1, 1.0),
        ("depot", "road", "bridge", 1.0, 2.0),
        ("bridge", "cross", "town", 0.5, 1.0),
        ("bridge", "cross", "bridge", 0.5, 1.0),
        ("stuck", "spin", "stuck", 1.0, 1.0),
    ]);
    builder.objective(Objective::Cost);
    let solution = solve(&builder.build().unwrap(), Settings::new(1.0)).unwrap();
    assert_eq!((solution.values, solution.policy[0]), (vec![4.0, 2.0, INFINITY, 0.0], Some(1)));
}

#[test]
fn totals_without_a_limit_are_rejected() {
    assert_unbounded(&build_model(&[("a", "go", "b", 1.0, 1.0), ("b", "go", "a", 1.0, -1.0)]));
    assert_unbounded(&build_model(&[
        ("s", "toss", "up", 0.5, 0.0),
        ("s", "toss", "down", 0.5, 0.0),
        ("up", "stay", "up", 1.0, 1.0),
        ("down", "stay", "down", 1.0, -1.0),
    ]));
}

#[test]
fn a_cycle_counts_by_its_sum() {
    let build_cycle = |back, exit| {
        build_model(&[
            ("a", "go", "b", 1.0, 1.0),
            ("b", "go", "a", 1.0, back),
            ("b", "quit", "end", 1.0, exit),
        ])
    };
    assert_values(&build_cycle(-1.5, -9.0), &[-8.0, -9.0, 0.0]);
    assert_values(&build_cycle(-0.999, 9.0), &[INFINITY, INFINITY, 0.0]);
    // A cycle whose rewards cancel does no harm if exiting is at least as good, but has no limit if not.
    assert_values(&build_cycle(-1.0, 9.0), &[10.0, 9.0, 0.0]);
    assert_eq!(solve(&build_cycle(-1.0, 9.0), Settings::new(1.0)).unwrap().policy[1], Some(1));
    assert_unbounded(&build_cycle(-1.0, -9.0));
}

#[test]
fn costs_are_minimised_and_reported_as_costs() {
    let mut builder = create_builder(&[
        ("s", "walk", "s", 0.5, 1.0),
        ("s", "walk", "end", 0.5, 1.0),
        ("s", "ride", "end", 1.0, 3.0),
    ]);
    builder.objective(Objective::Cost);
    let (mdp, settings) = (builder.build().unwrap(), Settings::new(1.0));
    let solution = solve(&mdp, settings).unwrap();
    assert_eq!((&solution.values[..], solution.policy[0]), (&[2.0, 0.0][..], Some(0)));
    assert_eq!(action_values(&mdp, 1.0, &solution.values), [2.0, 3.0]);
    assert_eq!(evaluate_policy(&mdp, &[Some(1), None], settings).unwrap().values, [3.0, 0.0]);
    // V = ½(1 + V/2) + ½·3.
    let mixed = evaluate_stochastic(&mdp, |_, _| 0.5, settings).unwrap();
    assert!((mixed.values[0] - 8.0 / 3.0).abs() < 1e-6);
}

#[test]
fn an_avoidable_penalty_does_not_affect_the_bound() {
    let mdp = build_model(&[
        ("s", "never", "s", 1.0, -1e30),
        ("s", "go", "s", 0.5, -1.0),
        ("s", "go", "end", 0.5, -1.0),
    ]);
    for discount in [0.9, 1.0] {
        for solution in solve_by_every_method(&mdp, discount).map(Result::unwrap) {
            assert!((solution.values[0] + 1.0 / (1.0 - 0.5 * discount)).abs() <= 1e-6);
            assert!(solution.error_bound <= 1e-6);
        }
    }
}

/// With `γ = 1 − 2⁻ⁿ` and a reward of 1, the value is exactly `2ⁿ`.
#[test]
fn bounds_cover_rounding_when_the_tolerance_cannot_be_met() {
    let rows = [
        ("a", "go", "a", 0.7, 1.0),
        ("a", "go", "b", 0.2, 1.0),
        ("a", "go", "b", 0.1, 1.0),
        ("b", "go", "a", 1.0, 1.0),
    ];
    for with_end in [false, true] {
        let mut builder = create_builder(&rows);
        if with_end {
            builder.add_named("a", "quit", Outcome::terminal("a", 1.0, 0.0));
        }
        let mdp = builder.build().unwrap();
        for value in [2.0_f64.powi(10), 2.0_f64.powi(30)] {
            for method in [Method::Auto, Method::PolicyIteration] {
                let solution =
                    solve(&mdp, Settings { discount: 1.0 - 1.0 / value, tolerance: 1e-300, method }).unwrap();
                let bound = solution.error_bound;
                assert!(
                    compute_distance(&solution.values, &[value; 2]) <= bound && bound < 1e-5 * value,
                    "{solution:?}"
                );
            }
        }
    }
}

#[test]
fn bad_settings_policies_and_overflow_are_errors() {
    let mdp = build_model(&[("s", "a", "t", 1.0, 1e308), ("t", "b", "s", 1.0, 1e308)]);
    for discount in [0.9, 0.999] {
        assert!(
            solve_by_every_method(&mdp, discount).iter().all(|result| *result == Err(SolveError::Precision))
        );
    }
    assert_eq!(solve_horizon(&mdp, 1.0, 5), Err(SolveError::Precision));
    for discount in [-0.1, 1.1, f64::NAN] {
        assert!(matches!(solve(&mdp, Settings::new(discount)), Err(SolveError::Setting(_))));
    }
    assert!(matches!(solve_horizon(&mdp, 1.0, usize::MAX), Err(SolveError::Setting(_))));
    let message = follow(&mdp, &[Some(0), Some(0)]).unwrap_err().to_string();
    assert_eq!(message, "in state `t` the policy takes action `a`, which is not offered there");
    assert!(follow(&mdp, &[Some(0), None]).is_err() && follow(&mdp, &[Some(0)]).is_err());
    assert!(evaluate_stochastic(&mdp, |_, _| 0.5, Settings::new(0.5)).is_err());
}

#[test]
fn the_gain_depends_on_the_class_that_a_state_can_reach() {
    let mdp = build_model(&[
        ("s", "a", "s", 1.0, 2.0),
        ("s", "b", "t", 1.0, 0.0),
        ("t", "a", "t", 1.0, 1.0),
        ("u", "a", "s", 0.25, 0.0),
        ("u", "a", "t", 0.5, 0.0),
        ("u", "a", "end", 0.25, 0.0),
    ]);
    let solution = run_query(&mdp, &Query::new(Criterion::Average)).unwrap();
    assert_eq!(solution.gains.unwrap(), [2.0, 1.0, 1.0, 0.0]);
    assert_eq!(solution.notes[0].code, "terminating_average");
}

#[test]
fn classes_joined_by_rare_transitions_have_a_gain() {
    let mdp = build_model(&[
        ("s0", "a0", "s0", 0.999999999, -5.0),
        ("s0", "a0", "s1", 1e-9, -5.0),
        ("s0", "a1", "s0", 1.0, 0.0),
        ("s1", "a0", "s1", 1.0, 0.0),
        ("s1", "a1", "s1", 0.999999999, -5.0),
        ("s1", "a1", "s0", 1e-9, -5.0),
    ]);
    let average = solve_average(&mdp, 1e-6).unwrap();
    assert!(average.gain.abs() <= average.error_bound && average.error_bound <= 1e-6, "{average:?}");
    assert_eq!(average.policy, [Some(1), Some(0)]);
}
