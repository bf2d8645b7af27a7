use std::f64::consts::{FRAC_PI_2, SQRT_2};

use envs::robot::{FollowTheGap, Navigation, NavigationSettings, OccupancyGrid, Outcome, Pose};
use mdp_core::{Environment, Policy, Rule, Status, rollout};

use crate::assert_close;

/// A noiseless robot with five beams, in an empty room 4 m square.
fn build_exact_robot() -> Navigation {
    let settings =
        NavigationSettings { beam_count: 5, range_noise: 0.0, odometry_noise: 0.0, ..Default::default() };
    Navigation::new(OccupancyGrid::new([80, 80], 0.05, |_, _| true).unwrap(), settings, 0).unwrap()
}

/// The default robot in a room 6 m square, with pillars 0.3 m wide at intervals of 1.5 m.
fn build_robot_among_pillars(seed: u64) -> Navigation {
    let is_free = |column, row| column % 30 < 24 || row % 30 < 24;
    Navigation::new(OccupancyGrid::new([120, 120], 0.05, is_free).unwrap(), Default::default(), seed).unwrap()
}

#[test]
fn the_observation_is_the_ranges_from_right_to_left_and_the_goal_in_polar_form() {
    let mut robot = build_exact_robot();
    let observation = robot.reset_to(Pose { position: [3.5, 1.0], heading: FRAC_PI_2 }, [0.5, 1.0]);
    assert_close(observation, &[0.5, 0.5 * SQRT_2, 2.0, 2.0, 2.0, 3.0, 0.0, 1.0], 1e-9);
}

#[test]
fn a_step_follows_the_mean_heading_under_clipped_speeds() {
    let mut robot = build_exact_robot();
    robot.reset_to(Pose { position: [1.0, 1.0], heading: -0.2 }, [3.0, 1.0]);
    let step = robot.step(&[9.0, 9.0]).unwrap();
    assert_close(&step.observation[5..], &[1.9, 0.2_f64.cos(), -0.2_f64.sin()], 1e-9);
    assert_close(&[step.reward], &[0.1 - 0.02], 1e-9);
    assert!(robot.step(&[f64::NAN, 0.0]).is_err() && robot.step(&[0.0]).is_err());
}

#[test]
fn each_outcome_has_its_status_and_reward() {
    for (goal_x, speed, outcome, status, final_reward) in [
        (3.0, 0.5, Outcome::Success, Status::Terminated, 10.0),
        (1.0, 0.5, Outcome::Collision, Status::Terminated, -10.0),
        (3.0, -0.5, Outcome::Timeout, Status::Truncated, 0.0),
    ] {
        let mut robot = build_exact_robot();
        robot.reset_to(Pose { position: [2.0, 2.0], heading: 0.0 }, [goal_x, 2.0]);
        let mut steps =
            std::iter::repeat_with(|| robot.step(&[speed, 0.0]).map(|step| (step.status, step.reward)));
        let (last_status, reward) = steps.find_map(|step| step.ok().filter(|step| step.0.is_over())).unwrap();
        assert_eq!((robot.get_outcome(), last_status), (Some(outcome), status));
        assert!((reward - final_reward).abs() <= 0.121, "{outcome} has the reward {reward}");
    }
}

#[test]
fn a_fast_robot_does_not_pass_through_a_thin_wall() {
    let map = OccupancyGrid::new([80, 80], 0.05, |column, _| column != 40).unwrap();
    let settings = NavigationSettings { max_linear_speed: 10.0, ..Default::default() };
    let mut robot = Navigation::new(map, settings, 0).unwrap();
    robot.reset_to(Pose { position: [1.0, 2.0], heading: 0.0 }, [3.0, 2.0]);
    robot.step(&[10.0, 0.0]).unwrap();
    assert!(robot.get_outcome() == Some(Outcome::Collision) && robot.get_pose().position[0] < 2.0);
}

#[test]
fn goals_are_at_a_permitted_distance_and_on_the_same_side_of_a_long_wall() {
    // The only doorway is more than 10 m from every start below y = 8 m.
    let map = OccupancyGrid::new([9, 20], 1.0, |column, row| column != 4 || row == 19).unwrap();
    let mut robot = Navigation::new(map, Default::default(), 0).unwrap();
    for _ in 0..500 {
        robot.reset().unwrap();
        let ([x, y], [goal_x, goal_y]) = (robot.get_pose().position, robot.get_goal());
        assert!((1.0..=5.0).contains(&f64::hypot(goal_x - x, goal_y - y)));
        assert!(y > 8.0 || (x < 4.0) == (goal_x < 4.0), "from {x}, {y} to {goal_x}, {goal_y}");
    }
}

#[test]
fn a_map_without_a_valid_task_is_rejected() {
    for is_free in [true, false] {
        let map = OccupancyGrid::new([20, 20], 0.05, |_, _| is_free).unwrap();
        assert_eq!(Navigation::new(map, Default::default(), 0).unwrap_err().field(), "min_goal_distance");
    }
}

#[test]
fn noise_has_the_stated_deviation() {
    let map = OccupancyGrid::new([80, 80], 0.05, |_, _| true).unwrap();
    let settings = NavigationSettings { range_noise: 0.03, odometry_noise: 0.1, ..Default::default() };
    let mut robot = Navigation::new(map, settings, 0).unwrap();
    let (mut range_variance, mut distance_variance) = (0.0, 0.0);
    for _ in 0..2000 {
        robot.reset_to(Pose { position: [1.0, 1.0], heading: 0.0 }, [3.0, 1.0]);
        let observation = robot.step(&[0.5, 0.0]).unwrap().observation;
        range_variance += (observation[0] - 1.0).powi(2) / 2000.0;
        distance_variance += (observation[16] - 1.9).powi(2) / 2000.0;
    }
    // The distance is the mean of two wheels that each travel 0.1 m. The standard error is 1.6%.
    assert_close(
        &[range_variance.sqrt() / 0.03, distance_variance.sqrt() / (0.01 / SQRT_2)],
        &[1.0; 2],
        0.06,
    );
}

#[test]
fn follow_the_gap_avoids_pillars_that_a_direct_controller_hits() {
    let count_successes = |policy: &mut dyn Policy<[f64], [f64]>| {
        let mut robot = build_robot_among_pillars(0);
        let is_success = |_: &usize| {
            rollout(policy, &mut robot, u64::MAX, |_| ()).unwrap();
            robot.get_outcome() == Some(Outcome::Success)
        };
        (0..100).filter(is_success).count()
    };
    let mut direct =
        Rule::new(|observation: &[f64]| [observation[17], 3.0 * observation[18].atan2(observation[17])]);
    assert!(count_successes(&mut direct) < 60);
    assert!(count_successes(&mut FollowTheGap::new(&build_robot_among_pillars(0))) >= 95);
}

#[test]
fn follow_the_gap_reads_an_infinite_range_as_no_return() {
    let mut controller = FollowTheGap::new(&build_exact_robot());
    let mut compute_action =
        |range| controller.greedy(&[0.4, range, range, 0.5, range, 3.0, 0.6, 0.8][..]).map(<[f64]>::to_vec);
    assert_eq!(compute_action(f64::INFINITY), compute_action(2.0));
    assert!(compute_action(f64::NAN).is_err());
}

#[test]
fn a_saved_robot_continues_identically() {
    let mut robot = build_robot_among_pillars(5);
    robot.reset().unwrap();
    let mut loaded: Navigation = serde_json::from_value(serde_json::to_value(&robot).unwrap()).unwrap();
    assert_eq!(loaded.step(&[0.3, 1.0]), robot.step(&[0.3, 1.0]));
    assert_eq!(loaded.reset(), robot.reset());
    loaded.reseed(5);
    assert_eq!(loaded.reset(), build_robot_among_pillars(5).reset());
}
