//! Models too large for dense matrices or slow methods.

use mdp_core::finite::{FiniteMdp, Outcome};
use mdp_core::{Cancellation, Stream};
use rand::RngExt;
use tabular::exact::*;

use crate::shapes::*;
use crate::support::*;

#[test]
fn a_chain_of_200_000_states_needs_no_dense_matrix() {
    let last = 199_999;
    let step = |state: usize, _| {
        vec![Outcome { terminal: state == last, ..Outcome::new(last.min(state + 1), 1.0, 1.0) }]
    };
    let mdp = tabulate_model(last + 1, 1, step);
    for method in Method::ALL {
        let values = solve(&mdp, Settings { method, ..Settings::new(0.5) }).unwrap().values;
        assert!((values[0] - 2.0).abs() <= 1e-6 && values[last] == 1.0, "{method}");
    }
    assert_eq!(solve(&mdp, Settings::new(1.0)).unwrap().values[0], 200_000.0);
    assert_eq!(solve_horizon(&mdp, 0.5, 3).unwrap().values[0][0], 1.75);
    assert!(
        evaluate_policy(&mdp, &vec![Some(0); last + 1], Settings::new(0.5))
            .is_ok_and(|solution| solution.values[last] == 1.0)
    );
}

#[test]
fn methods_agree_on_every_shape_however_it_is_numbered() {
    for mdp in [
        build_garnet(300, 4, 5),
        build_slippery_grid(20),
        build_queue(300),
        build_inventory(60, 12, 8),
        build_chain(300),
    ] {
        let (other, indices) = shuffle_states(&mdp);
        let expected = (0..900).fold(vec![0.0; mdp.states()], |values, _| apply_backup(&mdp, 0.97, &values));
        for method in Method::ALL {
            let solution = solve(&other, Settings { method, ..Settings::new(0.97) }).unwrap();
            let values: Vec<f64> = indices.iter().map(|&index| solution.values[index]).collect();
            // The sweeps above are within 0.97⁹⁰⁰ × 10³ of the exact values.
            assert!(compute_distance(&values, &expected) <= solution.error_bound + 2e-9, "{method}");
        }
    }
}

#[test]
fn the_number_of_threads_changes_nothing() {
    let solve_on = |threads, mdp, settings| {
        rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap()
            .install(|| solve(mdp, settings).unwrap())
    };
    let (mixing, grid) = (build_garnet(20_000, 2, 8), build_slippery_grid(300));
    for (mdp, method) in [(&mixing, Method::Auto), (&grid, Method::GaussSeidel)] {
        let settings = Settings { method, ..Settings::new(0.8) };
        assert_eq!(solve_on(1, mdp, settings), solve_on(3, mdp, settings));
    }
}

/// From position `k` of `n`, a fair walk takes `k(n − k)` steps to either edge, and reaches the top
/// with probability `k/n`. Sweeps would need some `n²` rounds to find either.
#[test]
fn a_fair_walk_is_solved_without_a_discount() {
    let edge = 5000;
    let walk = |reward: fn(bool) -> f64, stakes| {
        tabulate_model(edge + 1, stakes, |position, action| {
            let stake = 1 - action;
            let bet = |next| Outcome::new(next, 0.5, reward(next == edge));
            if position % edge == 0 { Vec::new() } else { vec![bet(position - stake), bet(position + stake)] }
        })
    };
    let steps = solve(&walk(|_| -1.0, 1), Settings::new(1.0)).unwrap();
    let expected: Vec<f64> = (0..=edge).map(|position| -((position * (edge - position)) as f64)).collect();
    assert!(compute_distance(&steps.values, &expected) <= steps.error_bound.min(1e-3));

    let probabilities = solve(&walk(f64::from, 2), Settings::new(1.0)).unwrap();
    let expected: Vec<f64> = (0..=edge).map(|position| (position % edge) as f64 / edge as f64).collect();
    assert!(compute_distance(&probabilities.values, &expected) <= probabilities.error_bound);
    assert!(probabilities.error_bound <= 1e-6 && !probabilities.policy.contains(&Some(1)));
}

/// A move goes ahead or to either side with equal probability. The reward is 1 in the last cell.
fn build_frozen_lake(holes: &[bool]) -> FiniteMdp {
    let (grid, goal) = (build_slippery_grid(holes.len().isqrt()), holes.len() - 1);
    tabulate_model(goal + 1, 4, |state, action| {
        let slide = |outcome: Outcome| Outcome::new(outcome.next, 1.0 / 3.0, f64::from(outcome.next == goal));
        let ends = state == goal || holes[state];
        grid.outcomes(4 * state + action).filter(|_| !ends).map(slide).collect()
    })
}

/// Equally good actions can postpone the end for 10²⁰ steps and more.
#[test]
fn frozen_lakes_are_solved_within_the_tolerance_by_a_policy_that_attains_the_values() {
    let sampled = (0..12).zip([0.08, 0.08, 0.1, 0.2].into_iter().cycle()).map(|(seed, hole_probability)| {
        let mut generator = Stream::Environment.generator(seed);
        (0..40 * 40).map(|_| generator.random_bool(hole_probability)).collect::<Vec<bool>>()
    });
    // Gymnasium's `generate_random_map(70, 0.92, seed=88)`, on which the first upper bound diverges.
    let recorded = include_str!("lake_70_seed_88.txt").lines().flat_map(str::chars).map(|cell| cell == 'H');
    for (index, holes) in sampled.chain([recorded.collect()]).enumerate() {
        let lake = build_frozen_lake(&holes);
        let solution = solve(&lake, Settings::new(1.0)).unwrap();
        let followed = evaluate_policy(&lake, &solution.policy, Settings::new(1.0)).unwrap();
        assert!(solution.error_bound <= 1e-6, "lake {index}: {}", solution.error_bound);
        assert!(
            compute_distance(&solution.values, &followed.values)
                <= solution.error_bound + followed.error_bound
        );
        assert!(compute_distance(&solution.values, &apply_backup(&lake, 1.0, &solution.values)) <= 1e-9);
    }
}

/// Waiting is a cycle through a second state. If ruin has a cost, the poorest gambler waits for ever.
#[test]
fn a_gambler_who_may_wait_is_solved_in_few_rounds() {
    let edge = 20_000;
    for ruin_reward in [0.0, -1.0] {
        let mdp = tabulate_model(2 * edge + 1, 2, |state, action| match (state % edge, action) {
            (0, _) => Vec::new(),
            (position, _) if state > edge => vec![Outcome::new(position, 1.0, 0.0)],
            (position, 0) => vec![Outcome::new(edge + position, 1.0, 0.0)],
            (position, _) => vec![
                Outcome::new(position - 1, 0.5, if position == 1 { ruin_reward } else { 0.0 }),
                Outcome::new(position + 1, 0.5, f64::from(position + 1 == edge)),
            ],
        });
        let solution = solve(&mdp, Settings::new(1.0)).unwrap();
        let expected = (edge as f64 / 2.0 + ruin_reward) / (edge as f64 + ruin_reward);
        assert!(
            (solution.values[edge / 2] - expected).abs() <= solution.error_bound
                && solution.error_bound <= 1e-6
        );
        assert!(solution.iterations <= 30, "{}", solution.iterations);
    }
}

/// The values of distant states are far below the tolerance, but double precision tells them apart.
#[test]
fn the_policy_walks_towards_a_distant_discounted_reward() {
    for (length, step_reward, slip, ends) in
        [(300, 0.0, 0.0, true), (3000, 0.0, 0.1, true), (3000, 0.0, 0.0, false), (250, -1.0, 0.0, true)]
    {
        let mdp = tabulate_model(length, 2, |state, action| {
            let mut outcomes = [state.max(1) - 1, (state + 1).min(length - 1)]
                .map(|next| Outcome::new(next, slip, step_reward));
            outcomes[action].probability = 1.0 - slip;
            if state + 1 == length {
                outcomes[1] = Outcome { reward: 1.0, terminal: ends, ..outcomes[1] };
            }
            outcomes.to_vec()
        });
        for method in Method::ALL {
            let solution = solve(&mdp, Settings { method, ..Settings::new(0.9) }).unwrap();
            assert!(solution.policy.iter().all(|&action| action == Some(1)), "{length} states, {method}");
            assert!(solution.error_bound <= 1e-6);
        }
    }
}

/// Rounding errors must not accumulate in proportion to the values, over 50,000 components.
#[test]
fn a_long_sequence_of_components_meets_the_tolerance() {
    let state_count = 100_000;
    let mdp = tabulate_model(state_count + 1, 1, |state, _| match state {
        _ if state == state_count => Vec::new(),
        _ if state % 2 == 0 => vec![Outcome::new(state + 1, 1.0, -1.0)],
        _ => vec![Outcome::new(state - 1, 0.5, -1.0), Outcome::new(state + 1, 0.5, -1.0)],
    });
    let solution = solve(&mdp, Settings::new(1.0)).unwrap();
    assert!((solution.values[0] + 200_000.0).abs() <= solution.error_bound && solution.error_bound <= 1e-6);
}

#[test]
fn a_random_model_with_few_actions_is_solved_by_sweeps() {
    let solution = solve(&build_garnet(20_000, 2, 2), Settings::new(0.99)).unwrap();
    assert_eq!(solution.method, Method::ModifiedPolicyIteration);
}

/// Exact factors of this model do not fit, so the visits come from the iterative solver.
#[test]
fn the_visits_of_a_random_model_reproduce_its_value() {
    let mdp = build_garnet(3000, 2, 4);
    for criterion in [Criterion::Total { discount: 0.99 }, Criterion::Average] {
        let solution = run_query(&mdp, &Query { explain: true, ..Query::new(criterion) }).unwrap();
        assert!((solution.explanation.unwrap().totals[0].1 - solution.start_value.unwrap()).abs() <= 3e-6);
    }
}

/// Value iteration at this discount would take a million sweeps.
#[test]
fn cancellation_stops_every_kind_of_query() {
    let mdp = build_queue(20_000);
    let cancellation = Cancellation::default();
    let slow_query = Query { method: Method::ValueIteration, ..build_total_query(1.0 - 1e-9) };
    std::thread::scope(|scope| {
        let worker = scope.spawn(|| solve_query(&mdp, &slow_query, &cancellation));
        std::thread::sleep(std::time::Duration::from_millis(20));
        cancellation.cancel();
        assert_eq!(worker.join().unwrap(), Err(SolveError::Cancelled));
    });
    let horizon = Criterion::Horizon { discount: 1.0, stage_count: 10 };
    let constrained =
        Query { constraint: "steps<=5".parse().ok(), start: Some("0".into()), ..build_total_query(0.9) };
    let mut queries =
        vec![Query::new(horizon), Query::new(Criterion::Average), build_until_query("0"), constrained];
    queries.extend(Method::ALL.map(|method| Query { method, ..build_total_query(0.99) }));
    for query in queries {
        assert_eq!(solve_query(&mdp, &query, &cancellation), Err(SolveError::Cancelled), "{query:?}");
    }
}

#[test]
fn slow_and_periodic_chains_have_an_average() {
    let length = 10_000;
    let ring = tabulate_model(length, 1, |state, _| {
        vec![Outcome::new((state + 1) % length, 1.0, f64::from(state == 0))]
    });
    let average = solve_average(&ring, 1e-12).unwrap();
    assert!((average.gain - 1e-4).abs() <= average.error_bound && average.error_bound <= 1e-12);

    // Any state can be kept for ever, so most policies are multichain though the model is not.
    let rests = tabulate_model(length, 2, |state, action| {
        vec![Outcome::new((state + action) % length, 1.0, ((1 - action) * (state * 37 % length)) as f64)]
    });
    assert!((solve_average(&rests, 1e-3).unwrap().gain - 9999.0).abs() <= 1e-3);

    // The gain is the limit of (1 − γ) V as γ nears 1.
    let mdp = build_queue(2000);
    let discounted = solve(&mdp, Settings::new(1.0 - 1e-9)).unwrap();
    assert!((solve_average(&mdp, 1e-9).unwrap().gain - 1e-9 * discounted.values[0]).abs() < 1e-6);
}

/// The queue drifts to its best length over a distance at which probabilities underflow.
#[test]
fn a_long_queue_has_an_average() {
    let solution = run_query(&build_queue(100_000), &Query::new(Criterion::Average)).unwrap();
    assert!(solution.iterations <= 15 && solution.error_bound <= 1e-6, "{}", solution.iterations);
    // Alternating between the two middle speeds costs 0.05 a step, and the length adds little.
    assert!((-0.051..-0.05).contains(&solution.start_value.unwrap()));
}

/// A policy that holds the process at two distant states needs 10⁴⁰ steps or more to move between them.
#[test]
fn the_best_of_several_nearly_closed_classes_gives_the_gain() {
    let (grid, queue) = (build_slippery_grid(60), build_queue(2000));
    let with_rewards = |moves: &FiniteMdp, get_reward: &dyn Fn(usize, usize) -> f64| {
        tabulate_model(moves.states(), 4, |state, action| {
            // The last cell of the grid is absorbing, so it gets the moves of its neighbour.
            let source = if std::ptr::eq(moves, &grid) { state.min(grid.states() - 2) } else { state };
            let outcomes = moves.outcomes(4 * source + action);
            outcomes.map(|outcome| Outcome { reward: get_reward(state, action), ..outcome }).collect()
        })
    };
    let mut generator = Stream::Environment.generator(0);
    let noise: Vec<f64> = (0..4 * grid.states()).map(|_| generator.random()).collect();
    for mdp in [
        // The corner is the easier to stay in.
        with_rewards(&grid, &|state, _| f64::from(state == 50 * 61) + 0.9 * f64::from(state == 0)),
        with_rewards(&grid, &|state, _| noise[state]),
        with_rewards(&queue, &|state, action| noise[4 * state + action]),
        with_rewards(&queue, &|state, action| {
            -((state % 500) as f64 / 500.0 - 0.5).abs() - 0.02 * (action * action) as f64
        }),
    ] {
        let Average { gain, values, error_bound, .. } = solve_average(&mdp, 1e-6).unwrap();
        // The gain lies between the smallest and the largest change of a sweep (Odoni 1969).
        let expected: Vec<f64> = values.iter().map(|value| value + gain).collect();
        let residual = compute_distance(&apply_backup(&mdp, 1.0, &values), &expected);
        assert!(residual <= 2e-6 && error_bound <= 1e-6, "gain {gain}: {residual}, {error_bound}");
    }
}

/// Every step costs 1,000 whatever is done, but one action costs 10⁻⁹ more.
#[test]
fn large_values_still_meet_the_tolerance() {
    let moves = build_garnet(400, 2, 3);
    let mdp = tabulate_model(400, 2, |state, action| {
        let reward = -1000.0 - 1e-9 * (1 - action) as f64;
        let stop = Outcome::terminal(state, 2.0_f64.powi(-14), reward);
        let scale_outcome = |outcome: Outcome| {
            Outcome::new(outcome.next, outcome.probability * (1.0 - stop.probability), reward)
        };
        moves.outcomes(2 * state + action).map(scale_outcome).chain([stop]).collect()
    });
    for discount in [1.0 - 2.0_f64.powi(-14), 1.0] {
        let solution = solve(&mdp, Settings::new(discount)).unwrap();
        let expected = -1000.0 / (1.0 - discount * (1.0 - 2.0_f64.powi(-14)));
        let bound = solution.error_bound;
        assert!(compute_distance(&solution.values, &[expected; 400]) <= bound && bound <= 1e-6, "{bound}");
        assert_eq!(solution.policy, [Some(1); 400]);
    }
}

/// The first action drifts away from the exit, and takes some 9¹⁰⁰⁰ steps to reach it; yet it is
/// the likelier to move towards it, as the second mostly stays put.
#[test]
fn an_initial_policy_that_overflows_is_replaced() {
    for first_cost in [-1.0, 0.0] {
        let mdp = tabulate_model(1000, 2, |state, action| {
            let (down, other) = [(0.1, 999.min(state + 1)), (0.0625, state)][action];
            let reward = if state == 0 && action == 0 { first_cost } else { -1.0 };
            vec![
                Outcome { terminal: state == 0, ..Outcome::new(state.max(1) - 1, down, reward) },
                Outcome::new(other, 1.0 - down, reward),
            ]
        });
        let values = solve(&mdp, Settings::new(1.0)).unwrap().values;
        assert!((values[499] + 500.0 * 16.0).abs() <= 1e-6, "{}", values[499]);
    }
}
