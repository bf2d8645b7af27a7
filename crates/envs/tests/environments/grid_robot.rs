use envs::robot::{Endpoint, GridRobot, OccupancyGrid, RobotError, RobotSettings};
use mdp_core::{Cancellation, Environment, Generator, Status};
use rand::{RngExt, SeedableRng};

/// Two rooms of 4 × 6 m in pixels of 5 cm. The wall between them has doors, given as pixel rows.
fn build_two_rooms(doors: &[std::ops::Range<usize>]) -> OccupancyGrid {
    let is_free = |column, row| !(80..82).contains(&column) || doors.iter().any(|door| door.contains(&row));
    OccupancyGrid::new([162, 120], 0.05, is_free).unwrap()
}

fn build_robot(map: OccupancyGrid, start: [f64; 2]) -> Result<GridRobot, RobotError> {
    GridRobot::new(map, start, [7.0, 1.0], RobotSettings::default(), 0)
}

#[test]
fn the_room_is_observed_as_20_by_20_cells_and_16_headings() {
    let mut robot = GridRobot::in_room(RobotSettings::default(), 0).unwrap();
    assert_eq!((robot.get_cells().size, robot.get_cells().reachable_count), ([20, 20], 376));
    assert_eq!(robot.observation_space().count("states"), Ok(6400));
    assert_eq!(robot.reset(), Ok(&(21 * 16)));
    assert_eq!(robot.step(&3).unwrap().observation, &(21 * 16 + 15));
    assert_eq!(robot.get_settings().step_limit, Some(200_000));
}

#[test]
fn a_random_walk_is_collision_free_and_its_odometry_error_is_bounded() {
    let mut robot = GridRobot::in_room(RobotSettings::default(), 1).unwrap();
    let (mut generator, mut error_count) = (Generator::seed_from_u64(1), 0);
    robot.reset().unwrap();
    for _ in 0..20_000 {
        let step = robot.step(&generator.random_range(0..4)).unwrap();
        let (cell, status, [x, y]) = (step.observation / 16, step.status, robot.get_pose().position);
        let rim = [[x - 0.199, y], [x + 0.199, y], [x, y - 0.199], [x, y + 0.199]];
        assert!(rim.into_iter().all(|point| robot.get_map().is_free(point)), "at {x}, {y}");
        assert_eq!(status == Status::Terminated, x > 9.0 && y > 9.0);
        let true_cell = robot.get_cells().find_cell([x, y]);
        assert!((cell % 20).abs_diff(true_cell % 20) <= 1 && (cell / 20).abs_diff(true_cell / 20) <= 1);
        error_count += usize::from(cell != true_cell);
        if status.is_over() {
            robot.reset().unwrap();
        }
    }
    assert!((200..5_000).contains(&error_count), "{error_count} states had the wrong cell");
}

#[test]
fn cells_shrink_until_the_doorway_stays_open() {
    let width = |doors: &[_]| build_robot(build_two_rooms(doors), [1.0, 1.0]).unwrap().get_cells().width;
    assert_eq!(width(&[0..50, 70..115]), 0.5);
    // The near door leaves the robot rows 19 to 23, and a wide one far away does not replace it.
    assert_eq!(width(&[15..28, 70..115]), 0.2);
    // A gap that leaves it a single row is used only if there is no other route.
    assert_eq!((width(&[15..24, 70..115]), width(&[15..24, 70..72])), (0.5, 0.05));
}

#[test]
fn cells_shrink_until_none_opens_a_shortcut_through_a_wall() {
    let thin_wall = OccupancyGrid::new([162, 120], 0.05, |column, row| column != 85 || row > 70).unwrap();
    assert!(build_robot(thin_wall, [1.0, 1.0]).unwrap().get_cells().width < 0.5);
}

#[test]
fn invalid_endpoints_are_rejected() {
    let get_error = |start| build_robot(build_two_rooms(&[10..18, 50..55]), start).unwrap_err();
    assert_eq!(get_error([-0.01, 1.0]), RobotError::OffMap(Endpoint::Start));
    assert_eq!(get_error([f64::NAN, 1.0]), RobotError::OffMap(Endpoint::Start));
    assert_eq!(get_error([4.05, 2.0]), RobotError::Blocked(Endpoint::Start));
    assert_eq!(get_error([3.9, 2.0]), RobotError::NoClearance(Endpoint::Start, 0.2));
    assert_eq!(get_error([1.0, 1.0]), RobotError::Unreachable(0.2));
}

#[test]
fn a_grid_of_too_many_cells_is_rejected() {
    let error =
        build_robot(OccupancyGrid::new([800, 800], 1.0, |_, _| true).unwrap(), [1.5, 1.5]).unwrap_err();
    assert!(error.to_string().starts_with("`cells` is 800 × 800"), "{error}");
}

#[test]
fn a_thin_wall_away_from_the_route_does_not_shrink_the_cells() {
    let map = OccupancyGrid::new([162, 240], 0.05, |column, row| row != 125 || column > 130).unwrap();
    assert_eq!(build_robot(map, [1.0, 1.0]).unwrap().get_cells().width, 0.5);
}

#[test]
fn a_narrow_gap_in_a_large_map_does_not_give_one_pixel_cells() {
    let is_free = |column, row| !(80..82).contains(&column) || (15..24).contains(&row);
    let robot = build_robot(OccupancyGrid::new([700, 650], 0.05, is_free).unwrap(), [1.0, 1.0]).unwrap();
    assert_eq!(robot.get_cells().width, 0.25);
}

#[test]
fn the_analysis_of_the_map_can_be_cancelled() {
    let cancellation = Cancellation::default();
    cancellation.cancel();
    let (map, settings) = (build_two_rooms(&[0..50, 70..115]), RobotSettings::default());
    let result = GridRobot::with_cancellation(map, [1.0, 1.0], [7.0, 1.0], settings, 0, &cancellation);
    std::assert_matches!(result.err(), Some(RobotError::Cancelled(_)));
}

#[test]
fn states_and_poses_correspond() {
    let robot = build_robot(build_two_rooms(&[15..28, 70..115]), [1.0, 1.0]).unwrap();
    let state_count = robot.observation_space().count("states").unwrap();
    assert!((0..state_count).all(|state| robot.encode_state(robot.decode_state(state)) == state));
}

#[test]
fn reseeding_equals_constructing_with_that_seed() {
    let [mut expected, mut actual] =
        [3, 4].map(|seed| GridRobot::in_room(RobotSettings::default(), seed).unwrap());
    actual.reseed(3);
    assert_eq!(actual.step(&0), expected.step(&0));
    assert_eq!(actual.get_pose(), expected.get_pose());
}

#[test]
fn a_stored_map_of_the_wrong_size_is_rejected() {
    let mut stored = serde_json::to_value(GridRobot::in_room(RobotSettings::default(), 0).unwrap()).unwrap();
    assert!(serde_json::from_value::<GridRobot>(stored.clone()).is_ok());
    stored["map"]["size"][0] = 21.into();
    assert!(serde_json::from_value::<GridRobot>(stored).is_err());
}
