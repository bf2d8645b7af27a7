use envs::robot::{GridRobot, OccupancyGrid, RobotSettings};
use mdp_core::select::Choice;
use mdp_core::{Budget, Cancellation, Legal, Policy, Status, Step, Transition, rollout, train};
use proptest::prelude::*;
use tabular::learn::{Advice, Advised, Dense, Heuristic, Learner, Settings};
use tabular::structure::{
    HeuristicFromExploration, Layout, RoutePolicy, Routes, StructureSettings, TransitionEstimate,
};

type Haql = Learner<Dense, Advised<HeuristicFromExploration>>;

fn build_heuristic(robot: &GridRobot) -> HeuristicFromExploration {
    let [column_count, row_count] = robot.get_cells().size;
    let layout = Layout { column_count, row_count, heading_count: GridRobot::HEADING_COUNT };
    HeuristicFromExploration::new(robot, StructureSettings::default()).unwrap().on_grid(layout).unwrap()
}

fn build_haql(robot: &GridRobot, seed: u64) -> Haql {
    let learner = Learner::new(robot, Settings::textbook(), seed).unwrap();
    learner.advised(build_heuristic(robot), Advice::default()).unwrap()
}

fn build_room(seed: u64) -> GridRobot {
    GridRobot::in_room(RobotSettings::default(), seed).unwrap()
}

/// Returns the mean steps of episodes 6 to 10.
fn measure_advised_steps(agent: &mut Haql, robot: &mut GridRobot) -> u64 {
    train(agent, robot, Budget::Episodes(10)).unwrap()[5..].iter().map(|episode| episode.steps).sum::<u64>()
        / 5
}

/// Computes routes from transitions given as state, action, next state and, if terminal, the reward.
fn build_routes(
    state_count: usize,
    transitions: impl IntoIterator<Item = (usize, usize, usize, Option<f64>)>,
) -> Routes {
    let mut estimate = TransitionEstimate::new(state_count, 3);
    for (state, action, next, terminal_reward) in transitions {
        let (reward, status) =
            (terminal_reward.unwrap_or(0.0), Status::new(terminal_reward.is_some(), false));
        estimate
            .record_transition(Transition::new(&state, &action, Step { observation: &next, reward, status }))
            .unwrap();
    }
    Routes::new(&estimate, &Cancellation::default()).unwrap()
}

proptest! {
    #[test]
    fn backpropagation_on_a_deterministic_model_gives_shortest_paths(
        successors in prop::collection::vec(0..30_usize, 90),
    ) {
        const GOAL: usize = 0;
        let transitions = (3..90).map(|pair| (pair / 3, pair % 3, successors[pair], (successors[pair] == GOAL).then_some(1.0)));
        let routes = build_routes(30, transitions);

        // Bellman and Ford.
        let mut shortest = [f64::INFINITY; 30];
        shortest[GOAL] = 0.0;
        for pair in (3..90).cycle().take(30 * 87) {
            shortest[pair / 3] = shortest[pair / 3].min(1.0 + shortest[successors[pair]]);
        }
        for state in 1..30 {
            prop_assert_eq!(routes.get_expected_steps(state), Some(shortest[state]).filter(|steps| steps.is_finite()));
            if let Some(action) = routes.find_action(state) {
                prop_assert_eq!(shortest[successors[3 * state + action]], shortest[state] - 1.0);
            }
        }
    }
}

#[test]
fn the_expected_cost_is_propagated() {
    // From 1 the goal is reached half the time, and otherwise the agent returns to 0.
    // So V(1) = 1 + V(0) / 2 and V(0) = 1 + V(1).
    let routes = build_routes(3, [(0, 0, 1, None), (1, 0, 0, None), (1, 0, 2, Some(1.0))]);
    assert!((routes.get_expected_steps(0).unwrap() - 4.0).abs() < 0.01);
}

#[test]
fn a_route_avoids_a_termination_that_is_not_a_goal() {
    let risky = [(0, 0, 2, Some(1.0)), (0, 0, 3, Some(0.0))];
    let routes = build_routes(4, risky.into_iter().chain([(0, 1, 1, None), (1, 0, 2, Some(1.0))]));
    assert_eq!(routes.find_action(0), Some(1));
}

#[test]
fn the_route_policy_penalises_repeats_until_reset_and_obeys_legal_actions() {
    let routes = build_routes(3, [(0, 0, 2, Some(1.0)), (0, 1, 1, None), (1, 0, 2, Some(1.0))]);
    let mut policy = RoutePolicy::from(routes);
    assert_eq!([0, 0].map(|state| *policy.greedy(&state).unwrap()), [0, 1]);
    policy.greedy(&0).unwrap();
    policy.reset();
    assert_eq!([0, 0].map(|state| *policy.greedy(&state).unwrap()), [0, 1]);
    assert_eq!(policy.greedy_among(&0, Legal::Only(&[1, 2])), Ok(&1));
    assert_eq!(policy.greedy_among(&0, Legal::Only(&[2])), Ok(&2));
}

#[test]
fn until_it_advises_haql_is_q_learning() {
    let mut unadvised = Learner::new(&build_room(3), Settings::textbook(), 3).unwrap();
    let expected = train(&mut unadvised, &mut build_room(3), Budget::Episodes(5)).unwrap();
    assert_eq!(
        train(&mut build_haql(&build_room(3), 3), &mut build_room(3), Budget::Episodes(5)).unwrap(),
        expected
    );
}

#[test]
fn the_robot_sketches_its_room_and_then_crosses_it_directly() {
    let (mut robot, mut agent) = (build_room(0), build_haql(&build_room(0), 0));
    assert!(measure_advised_steps(&mut agent, &mut robot) <= 90);

    let heuristic = agent.selector().heuristic();
    let sketch = heuristic.build_sketch().unwrap();
    let is_free =
        |cell: usize| robot.get_map().is_free([cell % 20, cell / 20].map(|index| 0.5 * index as f64 + 0.25));
    assert!((0..400).all(|cell| is_free(cell) || !sketch.get_open_cells()[cell]));
    assert!(sketch.get_open_cells().iter().filter(|&&open| open).count() > 340);
    let mut policy = RoutePolicy::from(heuristic.get_routes().unwrap().clone());
    let episode = rollout(&mut policy, &mut robot, 100, |_| ()).unwrap();
    assert_eq!(episode.status, Status::Terminated);

    let choice = Choice { values: &[0.0; 4], legal: Legal::Only(&[1]), step: 0 };
    let mut advice = [0.0; 4];
    heuristic.clone().advise(&(21 * 16), choice, &mut advice);
    assert_eq!(advice, [0.0, 1.0, 0.0, 0.0]);
}

#[test]
fn routes_do_not_lead_through_a_thin_wall() {
    for wall in [50, 53, 55, 58] {
        let map = OccupancyGrid::new([110, 110], 0.05, |column, row| column != wall || row > 80).unwrap();
        let mut robot = GridRobot::new(map, [1.5, 1.0], [4.0, 1.0], RobotSettings::default(), 0).unwrap();
        let steps = measure_advised_steps(&mut build_haql(&robot, 0), &mut robot);
        assert!(steps < 90, "{steps} steps around the wall at column {wall}");
    }
}

#[test]
fn there_is_no_advice_until_a_goal_has_been_reached() {
    let settings = RobotSettings { step_limit: Some(20), ..RobotSettings::default() };
    let mut robot = GridRobot::in_room(settings, 0).unwrap();
    let mut agent = build_haql(&robot, 0);
    assert_eq!(measure_advised_steps(&mut agent, &mut robot), 20);
    assert_eq!(agent.selector().heuristic().get_routes().unwrap().find_action(21 * 16), None);
}

#[test]
fn haql_resumes_bit_for_bit_in_an_advised_episode() {
    let (mut robot, mut agent) = (build_room(1), build_haql(&build_room(1), 1));
    train(&mut agent, &mut robot, Budget::Episodes(5)).unwrap();
    crate::support::assert_resumes(agent, robot, [37, 5_000]);
}

#[test]
fn a_cancelled_route_computation_is_repeated_before_the_next_advice() {
    let cancellation = Cancellation::default();
    cancellation.cancel();
    let mut robot = build_room(2);
    let mut heuristic = build_heuristic(&robot);
    heuristic.set_cancellation(cancellation);
    let learner = Learner::new(&robot, Settings::textbook(), 2).unwrap();
    let mut interrupted = learner.advised(heuristic, Advice::default()).unwrap();
    train(&mut interrupted, &mut robot, Budget::Episodes(5)).unwrap();
    assert_eq!(interrupted.selector().heuristic().get_routes(), None);

    let mut resumed: Haql = postcard::from_bytes(&postcard::to_vec(&interrupted).unwrap()).unwrap();
    let expected = train(&mut build_haql(&robot, 2), &mut build_room(2), Budget::Episodes(8)).unwrap();
    assert_eq!(train(&mut resumed, &mut robot, Budget::Episodes(3)).unwrap(), expected[5..]);
}
