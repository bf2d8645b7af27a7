use envs::tour::Salesman;
use mdp_core::{Agent, Budget, Generator, Legal, Status, Step, Transition, rollout, train};
use rand::{RngExt, SeedableRng};
use tabular::tours::{DistributedQ, TourSettings, inverse_distance};

fn build_advised(salesman: &Salesman) -> DistributedQ {
    let heuristic = inverse_distance(salesman.get_city_count(), |from, to| salesman.get_distance(from, to));
    DistributedQ::advised(salesman, heuristic, TourSettings::default(), 0).unwrap()
}

fn find_best_length(mut agents: DistributedQ, salesman: &Salesman, tour_count: u64) -> f64 {
    train(&mut agents, &mut salesman.clone(), Budget::Episodes(tour_count)).unwrap();
    let mut tour = agents.best_tour().unwrap().clone();
    let mut cities: Vec<usize> = tour.cities().collect();
    assert_eq!(salesman.compute_length(&cities), tour.length);
    assert_eq!(-rollout(&mut tour, &mut salesman.clone(), 99, |_| ()).unwrap().total_reward, tour.length);
    cities.sort_unstable();
    assert!(cities.into_iter().eq(0..salesman.get_city_count()));
    tour.length
}

/// Builds an asymmetric problem with integer distances in `range`.
fn build_random_problem(city_count: usize, range: std::ops::Range<i32>, seed: u64) -> Salesman {
    let mut generator = Generator::seed_from_u64(seed);
    let table: Vec<i32> =
        (0..city_count * city_count).map(|_| generator.random_range(range.clone())).collect();
    Salesman::new(city_count, |from, to| table[from * city_count + to].into(), seed).unwrap()
}

/// Returns the shortest path from `city` through the bit set `unvisited` to city 0, by exhaustive search.
fn compute_optimum(salesman: &Salesman, city: usize, unvisited: u32) -> f64 {
    let candidates = (1..salesman.get_city_count()).filter(|next| unvisited >> next & 1 == 1);
    let lengths = candidates.map(|next| {
        salesman.get_distance(city, next) + compute_optimum(salesman, next, unvisited ^ 1 << next)
    });
    lengths.reduce(f64::min).unwrap_or(salesman.get_distance(city, 0))
}

#[test]
fn small_problems_are_solved_also_with_zero_and_negative_distances() {
    for (city_count, range) in [(1, 1..2), (2, 1..9), (3, 0..1), (8, 1..100), (8, 0..4), (8, -50..50)] {
        let salesman = build_random_problem(city_count, range, 1);
        assert_eq!(
            find_best_length(build_advised(&salesman), &salesman, 5_000),
            compute_optimum(&salesman, 0, u32::MAX)
        );
    }
}

#[test]
fn one_round_by_hand() {
    let salesman = Salesman::new(4, |_, _| 1.0, 0).unwrap();
    let settings = TourSettings { agents: 2, step_size: 0.5, discount: 0.5, ..TourSettings::default() };
    let mut agents = DistributedQ::new(&salesman, settings, 0).unwrap();
    for (path, reward) in [([0, 1, 2, 3, 0], -2.0), ([0, 2, 1, 3, 0], -1.0)] {
        assert_eq!(agents.get_value(0, 1), 0.25, "`Q` changes only at the end of a round");
        for [from, to] in path.array_windows() {
            let step = Step { observation: to, reward, status: Status::new(*to == 0, false) };
            agents.observe(Transition::new(from, to, step)).unwrap();
        }
    }
    // Only the second tour updates `Q`: 0.25 + 0.5 (1 + 0.5 × 0.25 − 0.25).
    assert_eq!(
        [agents.get_value(0, 2), agents.get_value(0, 1), agents.get_value(2, 0)],
        [0.6875, 0.25, 0.25]
    );
}

#[test]
fn advice_finds_short_tours_sooner() {
    let salesman = build_random_problem(30, 1..100, 2);
    let unadvised = DistributedQ::new(&salesman, TourSettings::default(), 0).unwrap();
    assert!(
        2.0 * find_best_length(build_advised(&salesman), &salesman, 90)
            < find_best_length(unadvised, &salesman, 90)
    );
}

#[test]
fn legal_actions_override_the_advice() {
    let salesman = build_random_problem(12, 1..100, 3);
    let mut agents = build_advised(&salesman);
    for only in 1..12 {
        assert_eq!(agents.act_among(&0, Legal::Only(&[only])), Ok(&only));
    }
    assert!(agents.act_among(&0, Legal::Only(&[])).is_err() && agents.act(&12).is_err());
}

#[test]
fn an_incomplete_tour_is_not_reported() {
    let mut salesman = build_random_problem(12, 1..100, 4);
    let mut agents = build_advised(&salesman);
    train(&mut agents, &mut salesman, Budget::Steps(11)).unwrap();
    assert_eq!(agents.best_tour(), None);
}

#[test]
fn bad_advice_is_rejected() {
    let result =
        DistributedQ::advised(&build_random_problem(3, 1..9, 0), |_, _| f64::NAN, TourSettings::default(), 0);
    assert_eq!(result.unwrap_err().field(), "heuristic");
}

#[test]
fn it_resumes_bit_for_bit_within_a_tour() {
    let salesman = build_random_problem(20, 1..100, 5);
    crate::support::assert_resumes(build_advised(&salesman), salesman, [1_007, 40_000]);
}
