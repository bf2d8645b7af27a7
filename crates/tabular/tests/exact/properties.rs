//! Theorems, and every query against independent solvers, on generated models.

use mdp_core::finite::{Builder, FiniteMdp, Names, Outcome};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tabular::exact::*;

use crate::enumeration::{Chain, list_policies};
use crate::linear_program::{find_gains, find_least_solution, maximise_occupancy};
use crate::support::*;

/// Covers the rounding in the tests' own arithmetic, with at most 8 states and values within ±10⁴.
const ROUNDING_ERROR: f64 = 1e-9;
/// The accuracy of the simplex method.
const SIMPLEX_ERROR: f64 = 1e-7;

#[derive(Clone, Copy)]
struct Shape {
    max_state_count: usize,
    /// Whether outcomes may be terminal, and states may be dead ends.
    may_end: bool,
    /// Whether one outcome in six has a weight of 10⁻⁹.
    has_rare_events: bool,
}

const ENDING: Shape = Shape { max_state_count: 8, may_end: true, has_rare_events: false };
const ENDLESS: Shape = Shape { may_end: false, ..ENDING };
/// Small enough to enumerate the policies.
const RARE: Shape = Shape { max_state_count: 5, may_end: true, has_rare_events: true };

/// Up to 3 actions in each state, and a second reward `cost`. Integer rewards and weights make ties
/// and cycles without reward common.
fn generate_model(
    rewards: impl Strategy<Value = i32> + Clone,
    shape: Shape,
) -> impl Strategy<Value = FiniteMdp> {
    (2..=shape.max_state_count).prop_flat_map(move |state_count| {
        let weight = (0..6_u32)
            .prop_map(move |w| if w == 0 && shape.has_rare_events { 1e-9 } else { f64::from(w.max(1)) });
        let outcome = (0..state_count, weight, prop::bool::weighted(if shape.may_end { 0.1 } else { 0.0 }));
        let action = (vec(outcome, 1..=3), rewards.clone(), 0..4);
        let state =
            prop_oneof![1 => vec(action.clone(), usize::from(!shape.may_end)..=1), 4 => vec(action, 1..=3)];
        vec(state, state_count).prop_filter_map("state 0 is terminal", move |states| {
            let mut builder = Builder::with(Names::numbered(state_count), Names::numbered(3));
            let mut costs = Vec::new();
            for (state, actions) in states.iter().enumerate() {
                for (action, (outcomes, reward, cost)) in actions.iter().enumerate() {
                    let total_weight: f64 = outcomes.iter().map(|outcome| outcome.1).sum();
                    for &(next, weight, terminal) in outcomes {
                        let outcome = Outcome {
                            next,
                            probability: weight / total_weight,
                            reward: f64::from(*reward),
                            terminal,
                        };
                        builder.add(state, (state + action) % 3, outcome);
                        costs.push(f64::from(*cost));
                    }
                }
            }
            builder.start(0, 1.0).add_rewards("cost", costs);
            builder.build().ok().filter(|mdp| !mdp.choices(0).is_empty())
        })
    })
}

fn generate_any_model() -> impl Strategy<Value = FiniteMdp> {
    prop_oneof![generate_model(-9..=9, ENDING), generate_model(-9..=9, ENDLESS), generate_model(-9..=9, RARE)]
}

/// Zero with probability one half, otherwise in `range`.
fn generate_sparse_reward(range: std::ops::RangeInclusive<i32>) -> impl Strategy<Value = i32> + Clone {
    prop_oneof![Just(0), range]
}

fn generate_discount() -> impl Strategy<Value = f64> {
    prop_oneof![Just(0.0), 0.0..0.99, Just(0.99)]
}

fn generate_direction() -> impl Strategy<Value = Direction> {
    prop_oneof![Just(Direction::Maximise), Just(Direction::Minimise)]
}

/// `T V` through the public interface, for the best action or for a given `policy`.
fn apply_operator(
    mdp: &FiniteMdp,
    discount: f64,
    values: &[f64],
    policy: Option<&[Option<usize>]>,
) -> Vec<f64> {
    let values = &values[..mdp.states()];
    let (q, greedy) = (action_values(mdp, discount, values), improve_policy(mdp, discount, values));
    let get_value =
        |(state, action): (usize, &Option<usize>)| action.map_or(0.0, |a| q[mdp.choice(state, a).unwrap()]);
    policy.unwrap_or(&greedy).iter().enumerate().map(get_value).collect()
}

fn select_first_actions(mdp: &FiniteMdp) -> Vec<Option<usize>> {
    (0..mdp.states()).map(|state| mdp.legal_actions(state).first().copied()).collect()
}

/// Every method finds `expected` within its own bound, with a policy that attains it.
fn check_methods(mdp: &FiniteMdp, query: &Query, expected: &[f64]) -> Result<(), TestCaseError> {
    for method in Method::ALL {
        let solution = run_query(mdp, &Query { method, ..query.clone() })?;
        let (error, bound) = (compute_distance(&solution.values, expected), solution.error_bound);
        prop_assert!(
            error <= bound + SIMPLEX_ERROR && bound <= query.tolerance,
            "{method}: {error}, {bound}"
        );
        let followed =
            run_query(mdp, &Query { policy: Some(solution.policy), tolerance: 1e-9, ..query.clone() })?;
        prop_assert!(
            compute_distance(&followed.values, expected) <= 2.0 * bound + SIMPLEX_ERROR,
            "{method}'s policy"
        );
    }
    Ok(())
}

/// The solution is the best of `evaluate` over all policies, and its own policy attains it. Only a
/// model in which some policy has no value may be rejected. `evaluate` takes a policy and the rewards.
fn check_against_all_policies(
    mdp: &FiniteMdp,
    query: &Query,
    evaluate: impl Fn(&[Option<usize>], &[f64]) -> Vec<f64>,
) -> Result<(), TestCaseError> {
    let policies = list_policies(mdp);
    let all_values: Vec<Vec<f64>> = policies.iter().map(|policy| evaluate(policy, mdp.rewards())).collect();
    let solution = match run_query(mdp, query) {
        Err(SolveError::Unbounded { .. }) if all_values.iter().flatten().any(|value| value.is_nan()) => {
            return Ok(());
        }
        result => result?,
    };
    let select = if solution.direction == Direction::Maximise { f64::max } else { f64::min };
    let expected: Vec<f64> = (0..mdp.states())
        .map(|state| all_values.iter().map(|values| values[state]).fold(f64::NAN, select))
        .collect();
    // Rounding a reward changes a value in proportion to the expected total of |r|. That exceeds the
    // value where rewards of both signs cancel over 10⁹ steps.
    let magnitudes: Vec<f64> = mdp.rewards().iter().map(|reward| reward.abs()).collect();
    let totals = evaluate(&solution.policy, &magnitudes);
    let scale = totals.into_iter().filter(|total| total.is_finite()).fold(1.0, f64::max);
    let (values, bound) = (solution.gains.as_ref().unwrap_or(&solution.values), solution.error_bound);
    let allowance = bound + 1e-14 * scale;
    prop_assert!(compute_distance(values, &expected) <= allowance, "{expected:?}, {solution:?}");
    prop_assert!(
        compute_distance(&evaluate(&solution.policy, mdp.rewards()), &expected) <= allowance + bound,
        "{expected:?}, {solution:?}"
    );
    // Over 10²⁰ steps, the certificate's perturbation of 10⁻²⁹ of the values adds up too.
    let magnitude =
        expected.iter().filter(|value| value.is_finite()).fold(0.0, |max, value| value.abs().max(max));
    prop_assert!(bound <= query.tolerance.max(1e-13 * scale + 1e-7 * magnitude), "{scale}, {solution:?}");
    Ok(())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Default::default() })]

    /// `‖Tu − Tv‖∞ ≤ γ ‖u − v‖∞`, and `u ≤ v` implies `Tu ≤ Tv` (Puterman 1994, §6.2).
    #[test]
    fn the_bellman_operators_contract_and_are_monotone(
        mdp in generate_any_model(), discount in generate_discount(), u in vec(-100.0..100.0, 8), v in vec(-100.0..100.0, 8),
    ) {
        let above: Vec<f64> = u.iter().zip(&v).map(|(&u, &v)| f64::max(u, v)).collect();
        for policy in [None, Some(&select_first_actions(&mdp)[..])] {
            let [tu, tv, t_above] = [&u, &v, &above].map(|values| apply_operator(&mdp, discount, values, policy));
            prop_assert!(compute_distance(&tu, &tv) <= discount * compute_distance(&u, &v) + ROUNDING_ERROR);
            prop_assert!(tu.iter().zip(&t_above).all(|(low, high)| *low <= high + ROUNDING_ERROR));
        }
    }

    /// Arruda (2012), Algorithms 1 to 3, step by step.
    #[test]
    fn improvement_never_worsens_a_policy_and_ends_at_the_optimum(mdp in generate_any_model(), discount in generate_discount()) {
        let settings = Settings { tolerance: 1e-10, ..Settings::new(discount) };
        let mut values = evaluate_policy(&mdp, &select_first_actions(&mdp), settings)?.values;
        for _ in 0..10 {
            let improved = evaluate_policy(&mdp, &improve_policy(&mdp, discount, &values), settings)?.values;
            prop_assert!(values.iter().zip(&improved).all(|(old, new)| *old <= new + ROUNDING_ERROR));
            values = improved;
        }
        prop_assert!(compute_distance(&values, &solve(&mdp, settings)?.values) <= ROUNDING_ERROR);
    }

    /// Loose tolerances leave real errors for the bounds to cover.
    #[test]
    fn all_methods_agree_with_a_linear_programme_within_their_bounds(
        mdp in prop_oneof![generate_model(-9..=9, ENDING), generate_model(-9..=9, ENDLESS)],
        discount in generate_discount(), digits in 0..8,
    ) {
        let query = Query { tolerance: 0.1_f64.powi(digits), ..build_total_query(discount) };
        check_methods(&mdp, &query, &find_least_solution(&mdp, mdp.rewards(), discount, -1e3, &[]).unwrap())?;
    }

    #[test]
    fn discounted_values_with_rare_events_agree_with_a_linear_programme(mdp in generate_model(-9..=9, RARE)) {
        let expected = find_least_solution(&mdp, mdp.rewards(), 0.5, -1e3, &[]).unwrap();
        check_methods(&mdp, &build_total_query(0.5), &expected)?;
    }

    /// With no negative rewards, the total is the least non-negative solution (Puterman 1994, §7.2).
    #[test]
    fn totals_of_rewards_agree_with_a_linear_programme(mdp in generate_model(prop_oneof![5 => Just(0), 1 => 1..4], ENDING)) {
        match find_least_solution(&mdp, mdp.rewards(), 1.0, 0.0, &[]) {
            Some(expected) => check_methods(&mdp, &build_total_query(1.0), &expected)?,
            None => prop_assert!(solve(&mdp, Settings::new(1.0))?.values.contains(&f64::INFINITY)),
        }
    }

    #[test]
    fn maximum_probabilities_agree_with_a_linear_programme(mdp in generate_model(0..1, ENDING), avoids: bool) {
        let target = mdp.states() - 1;
        let fixed = [(target, 1.0), (0, 0.0)];
        let expected = find_least_solution(&mdp, mdp.rewards(), 1.0, 0.0, &fixed[..=usize::from(avoids)]).unwrap();
        check_methods(&mdp, &build_reach_query(&target.to_string(), avoids.then_some("0")), &expected)?;
    }

    #[test]
    fn minimum_costs_until_a_target_agree_with_a_linear_programme(mdp in generate_model(generate_sparse_reward(-9..=-1), ENDING)) {
        let target = mdp.states() - 1;
        let query = Query { objective: Some("cost".into()), ..build_until_query(&target.to_string()) };
        let rewards: Vec<f64> = mdp.find_rewards("cost")?.iter().map(|cost| -cost).collect();
        let expected = maximise_occupancy(&mdp, &rewards, 1.0, Some(target), None).map_or(f64::INFINITY, |reward| -reward);
        for method in Method::ALL {
            let solution = run_query(&mdp, &Query { method, ..query.clone() })?;
            prop_assert!(compute_distance(&solution.values[..1], &[expected]) <= solution.error_bound + SIMPLEX_ERROR);
        }
    }

    #[test]
    fn multichain_gains_agree_with_a_linear_programme(mdp in generate_model(-9..=9, ENDLESS), digits in 0..8) {
        let expected = find_gains(&mdp);
        for method in [Method::Auto, Method::PolicyIteration] {
            let query = Query { tolerance: 0.1_f64.powi(digits), method, ..Query::new(Criterion::Average) };
            let Solution { gains, values, policy, error_bound, .. } = run_query(&mdp, &query)?;
            let gains = gains.unwrap();
            prop_assert!(compute_distance(&gains, &expected) <= error_bound + SIMPLEX_ERROR && error_bound <= query.tolerance);
            let next_values: Vec<f64> = values.iter().zip(&gains).map(|(value, gain)| value + gain).collect();
            let residual = compute_distance(&apply_operator(&mdp, 1.0, &values, Some(&policy)), &next_values);
            prop_assert!(residual <= 2.0 * query.tolerance && values[0] == 0.0);
        }
    }

    #[test]
    fn constrained_optima_agree_with_a_linear_programme(
        mdp in generate_model(generate_sparse_reward(-9..=9), ENDING), until: bool, limit in 0.0..15.0,
    ) {
        let target = until.then(|| mdp.states() - 1);
        let base = target.map_or(build_total_query(0.9), |target| build_until_query(&target.to_string()));
        let constraint = Some(Constraint { reward: "cost".into(), comparison: Comparison::AtMost, limit });
        // Until a target, the program would also count cycles that the start never reaches.
        let rewards: Vec<f64> = mdp.rewards().iter().map(|&reward| if until { -reward.abs() } else { reward }).collect();
        let mut mdp = mdp;
        mdp.add_rewards("profit", rewards.clone())?;
        let query = Query { constraint, objective: Some("profit".into()), explain: true, ..base };
        let costs = mdp.find_rewards("cost")?;
        let optimise = |limit| maximise_occupancy(&mdp, &rewards, query.criterion.get_discount(), target, Some((&costs, limit)));
        let result = run_query(&mdp, &query);
        let Some(expected) = optimise(limit) else {
            let never_arrives = result.as_ref().is_ok_and(|solution| solution.values[0] == f64::NEG_INFINITY);
            prop_assert!(never_arrives || matches!(result, Err(SolveError::Infeasible { .. })), "{result:?}");
            return Ok(());
        };
        let solution = result?;
        let (constrained, totals) = (solution.constrained.unwrap(), solution.explanation.unwrap().totals);
        prop_assert!((solution.start_value.unwrap() - expected).abs() <= solution.error_bound + SIMPLEX_ERROR);
        prop_assert!(solution.error_bound <= 1e-6 && constrained.total <= limit + ROUNDING_ERROR && constrained.probabilities.is_some());
        prop_assert!(compute_distance(&[totals[1].1, totals[2].1], &[constrained.total, expected]) <= 1e-6);
        // The shadow price is a supergradient of the optimum, which is concave in the limit.
        for step in [-0.01, 0.01] {
            prop_assert!(optimise(limit + step).is_none_or(|other| other <= expected + step * constrained.shadow_price + 1e-6));
        }
    }

    #[test]
    fn probabilities_with_rare_events_are_the_best_over_all_policies(
        mdp in generate_model(0..1, RARE), direction in generate_direction(), avoids: bool,
    ) {
        let stop_states = &[mdp.states() - 1, 0][..=usize::from(avoids)];
        let query = Query { direction: Some(direction), ..build_reach_query(&stop_states[0].to_string(), avoids.then_some("0")) };
        check_against_all_policies(&mdp, &query, |policy, rewards| {
            Chain::new(&mdp, policy, rewards, stop_states).compute_limit_mean(|state| f64::from(state == stop_states[0]))
        })?;
    }

    #[test]
    fn totals_with_rare_events_are_the_best_over_all_policies(
        mdp in prop_oneof![
            generate_model(generate_sparse_reward(1..=3), RARE),
            generate_model(generate_sparse_reward(-4..=2), RARE),
            generate_model(-4..=2, Shape { has_rare_events: false, ..RARE }),
        ],
        direction in generate_direction(),
    ) {
        let query = Query { direction: Some(direction), ..build_total_query(1.0) };
        check_against_all_policies(&mdp, &query, |policy, rewards| Chain::new(&mdp, policy, rewards, &[]).compute_totals())?;
    }

    #[test]
    fn totals_until_a_target_with_rare_events_are_the_best_over_all_policies(
        // Under a minimum, a cycle of negative rewards has an optimum that no policy attains.
        (mdp, direction) in prop_oneof![
            (generate_model(generate_sparse_reward(1..=3), RARE), generate_direction()),
            (generate_model(generate_sparse_reward(-3..=-1), RARE), Just(Direction::Maximise)),
            (generate_model(-3..=3, RARE), Just(Direction::Maximise)),
        ],
    ) {
        let target = mdp.states() - 1;
        let query = Query { direction: Some(direction), ..build_until_query(&target.to_string()) };
        check_against_all_policies(&mdp, &query, |policy, rewards| {
            let chain = Chain::new(&mdp, policy, rewards, &[target]);
            let totals = chain.compute_totals().into_iter().enumerate();
            totals.map(|(state, total)| if chain.list_limit_states(state) == [target] { total } else { f64::INFINITY }).collect()
        })?;
    }

    #[test]
    fn gains_with_rare_events_are_the_best_over_all_policies(
        mdp in prop_oneof![generate_model(0..=9, RARE), generate_model(0..=9, Shape { may_end: false, ..RARE })],
        direction in generate_direction(),
    ) {
        let query = Query { direction: Some(direction), ..Query::new(Criterion::Average) };
        check_against_all_policies(&mdp, &query, |policy, rewards| Chain::new(&mdp, policy, rewards, &[]).compute_gains())?;
    }

    /// The expected total of the objective under the occupancy measure is the value of the start.
    #[test]
    fn explanations_are_consistent_with_the_values(mdp in generate_model(generate_sparse_reward(-9..=-1), ENDING), kind in 0..4_usize) {
        let horizon = Criterion::Horizon { discount: 0.9, stage_count: 7 };
        let criterion = [Criterion::Total { discount: 0.9 }, Criterion::Total { discount: 1.0 }, horizon, Criterion::Average][kind];
        let solution = run_query(&mdp, &Query { explain: true, ..Query::new(criterion) })?;
        let Explanation { action_values, margins, totals, .. } = solution.explanation.unwrap();
        prop_assert!(compute_distance(&[totals[0].1], &[solution.start_value.unwrap()]) <= ROUNDING_ERROR);
        for (state, action) in solution.policy.iter().enumerate() {
            prop_assert_eq!(margins[state].is_some(), mdp.choices(state).len() > 1);
            if let Some(choice) = action.and_then(|action| mdp.choice(state, action)).filter(|_| kind < 3) {
                prop_assert!(compute_distance(&[action_values[choice]], &[solution.values[state]]) <= ROUNDING_ERROR);
            }
        }
    }

    #[test]
    fn each_stage_of_a_plan_is_one_backup_of_the_next(mdp in generate_any_model(), discount in prop_oneof![Just(1.0), generate_discount()]) {
        let plan = solve_horizon(&mdp, discount, 30)?;
        let mut next_values = vec![0.0; mdp.states()];
        for (values, policy) in plan.values.iter().zip(&plan.policies).rev() {
            prop_assert!(compute_distance(values, &apply_backup(&mdp, discount, &next_values)) <= ROUNDING_ERROR);
            prop_assert!(compute_distance(values, &apply_operator(&mdp, discount, &next_values, Some(policy))) <= ROUNDING_ERROR);
            next_values.clone_from(values);
        }
    }
}
