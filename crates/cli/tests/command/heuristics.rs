//! The robots, tours and soccer, through the catalogue.

use std::fs;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use mdp_core::Budget;
use qlambda::{Environments, Metric, Report, Request, Session, StopReason, TrainOptions};
use serde_json::{Value, json};
use tempfile::TempDir;

const TWO_ROOMS: &str = "type octile\nheight 4\nwidth 9\nmap\n...@...@.\n...@...@.\n...@...@.\n.......@.\n";

fn write_file(directory: &TempDir, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
    let path = directory.path().join(name);
    fs::write(&path, contents).unwrap();
    path
}

/// Writes a ROS map of `size` pixels of 0.1 m. `get_level` takes a column, and a row from the bottom.
fn write_ros_map(
    directory: &TempDir,
    origin: &str,
    size: [usize; 2],
    get_level: impl Fn(usize, usize) -> u8,
) -> PathBuf {
    let [width, height] = size;
    let pixels = (0..width * height).map(|index| get_level(index % width, height - 1 - index / width));
    write_file(
        directory,
        "map.pgm",
        Vec::from_iter(format!("P5 {width} {height} 255\n").bytes().chain(pixels)),
    );
    let thresholds = "negate: 0\noccupied_thresh: 0.65\nfree_thresh: 0.25\n";
    write_file(
        directory,
        "map.yaml",
        format!("image: map.pgm\nresolution: 0.1\norigin: [{origin}]\n{thresholds}"),
    )
}

fn build_request(map: &Path, start: [f64; 2], goal: [f64; 2]) -> Request {
    let mut request = Request::new(map.to_string_lossy());
    request.settings.set("problem.start", start).unwrap();
    request.settings.set("problem.goal", goal).unwrap();
    request
}

fn with_agent(request: &Request, agent: &str) -> Request {
    Request { agent: Some(agent.into()), ..request.clone() }
}

fn train_session(request: &Request, budget: Option<Budget>) -> Report {
    Session::new(request).unwrap().train(budget).unwrap()
}

fn get_error(request: &Request) -> String {
    let error = Session::new(request).err().expect("the request is rejected");
    assert!(error.is_bad_input());
    error.to_string()
}

fn get_metric<'a>(metrics: &'a [Metric], key: &str) -> &'a Value {
    &metrics.iter().find(|metric| metric.key == key).unwrap().value
}

fn get_number(metrics: &[Metric], key: &str) -> f64 {
    get_metric(metrics, key).as_f64().unwrap()
}

/// Returns the ratio of Q-learning's steps to HAQL's in episodes 6 to 10.
fn measure_speedup(request: &Request) -> u64 {
    let [unadvised, advised] = ["q-learning", "haql"].map(|agent| {
        train_session(&with_agent(request, agent), Some(Budget::Episodes(10))).episode_steps[5..]
            .iter()
            .sum::<u64>()
    });
    unadvised / advised
}

#[test]
fn by_default_the_robot_solves_its_room_in_ten_episodes() {
    let report = train_session(&Request::new("grid-robot"), None);
    assert_eq!((&*report.agent, report.episodes, report.solved), ("haql", 10, Some(true)));
    assert!(measure_speedup(&Request::new("grid-robot")) > 50);
}

#[test]
fn haql_reports_the_planner_and_the_learned_policy_by_name() {
    let Report { metrics, evaluation_return, .. } = train_session(&Request::new("grid-robot"), None);
    assert_eq!(get_metric(&metrics, "evaluated_policy"), "planner");
    assert!((get_number(&metrics, "planner_return") - evaluation_return.unwrap()).abs() < 1e-9);
    assert!(
        get_number(&metrics, "planner_success_rate") > 0.9
            && get_number(&metrics, "learned_success_rate") < 0.1
    );

    let report =
        train_session(&with_agent(&Request::new("grid-robot"), "q-learning"), Some(Budget::Episodes(1)));
    assert_eq!(get_metric(&report.metrics, "evaluated_policy"), "learned");
    assert!((get_number(&report.metrics, "learned_return") - report.evaluation_return.unwrap()).abs() < 1e-9);
}

#[test]
fn a_moving_ai_map_takes_columns_and_rows_from_the_top() {
    let directory = TempDir::new().unwrap();
    let map = write_file(&directory, "rooms.map", TWO_ROOMS);
    let mut session = Session::new(&build_request(&map, [3.0, 3.0], [6.0, 0.0])).unwrap();
    assert_eq!(session.train(None).unwrap().solved, Some(true));
    let names: Vec<_> = session.build_plots(0).unwrap().into_iter().map(|plot| plot.0).collect();
    assert_eq!(names, ["path", "next-episode", "visits", "sketch", "heuristic", "learning-curve"]);

    for (start, goal, expected) in [
        ([3.0, 0.0], [6.0, 0.0], "--start 3,0: the start is blocked"),
        ([0.0, 0.0], [0.0, 4.0], "--goal 0,4: the goal is off the map"),
        ([0.0, 0.0], [8.0, 0.0], "unreachable"),
    ] {
        assert!(get_error(&build_request(&map, start, goal)).contains(expected), "{expected}");
    }
    assert!(
        get_error(&Request::new(map.to_string_lossy())).contains("needs both --start X,Y and --goal X,Y")
    );
}

#[test]
fn the_origin_of_a_map_changes_only_the_coordinates() {
    let directory = TempDir::new().unwrap();
    let list_steps = |origin, start, goal| {
        let map =
            write_ros_map(&directory, origin, [60, 40], |x, y| if x / 4 == 7 && y < 24 { 0 } else { 254 });
        train_session(&build_request(&map, start, goal), None).episode_steps
    };
    let rotated = list_steps("10, -5, 1.5707963267948966", [9.17, -4.17], [9.17, 0.17]);
    assert_eq!(rotated, list_steps("0, 0, 0", [0.83, 0.83], [5.17, 0.83]));
}

#[test]
fn an_earlier_run_is_matched_by_position_on_a_map_whose_door_has_moved() {
    let directory = TempDir::new().unwrap();
    // The new map also extends 1 m further to the left, so every state has another index.
    let [old_request, new_request] = [(0, 2), (10, 6)].map(|(margin, door_metres)| {
        let get_level =
            |x: usize, y: usize| if x / 5 == (50 + margin) / 5 && y / 10 != door_metres { 0 } else { 254 };
        let directory = TempDir::new_in(&directory).unwrap();
        let map =
            write_ros_map(&directory, &format!("-{}, 0, 0", margin / 10), [100 + margin, 100], get_level);
        (build_request(&map, [0.75, 0.75], [9.25, 0.75]), directory)
    });
    let mut source = Session::new(&old_request.0).unwrap();
    source.train(None).unwrap();
    let mut session = Session::new(&new_request.0).unwrap();
    session.initialize_from(&source).unwrap();
    let report = session.train(None).unwrap();
    let scratch_steps = train_session(&new_request.0, None).steps;
    assert!(
        report.solved == Some(true) && 3 * report.steps < scratch_steps,
        "{} of {scratch_steps}",
        report.steps
    );
}

#[test]
fn a_cancelled_run_resumes_with_the_same_episodes() {
    let request = Request::new("grid-robot");
    let mut session = Session::new(&request).unwrap();
    let options = TrainOptions { pause_at_episode_end: true, ..TrainOptions::default() };
    let stop_reason = session.train_with(Environments::default(), &options, |progress| {
        if progress.counters.episodes == 5 {
            options.cancellation.cancel();
        }
        ControlFlow::Continue(())
    });
    assert_eq!(stop_reason.unwrap(), StopReason::Cancelled);
    assert_eq!(session.train(None).unwrap().episode_steps, train_session(&request, None).episode_steps);
}

#[test]
fn navigation_on_a_map_reports_outcome_rates_and_notes() {
    let directory = TempDir::new().unwrap();
    let map = write_ros_map(&directory, "0, 0, 0", [40, 40], |x, _| if x < 5 { 205 } else { 254 });
    let mut request = with_agent(&Request::new(map.to_string_lossy()), "neural-q");
    request.settings.set("problem.step_limit", 20).unwrap();
    let mut session = Session::new(&request).unwrap();
    assert_eq!(session.get_notes()[0].code, "unexplored_cells_free");
    session.train(Some(Budget::Steps(50))).unwrap();

    let evaluation = session.evaluate(Some(40), 0).unwrap();
    for prefix in ["", "baseline_"] {
        let rates = ["success", "collision", "timeout"]
            .map(|name| get_number(&evaluation.metrics, &format!("{prefix}{name}_rate")));
        assert!((rates.iter().sum::<f64>() - 1.0).abs() < 1e-12, "{prefix}: {rates:?}");
    }
    assert_eq!(get_number(&evaluation.metrics, "timeout_rate"), evaluation.cut_off as f64 / 40.0);
    assert_eq!(session.build_plots(0).unwrap()[0].0, "trajectories");

    let mut predict = |range| {
        session.predict(&[&[range; 16][..], &[2.0, 0.6, 0.8]].concat(), Default::default()).unwrap().to_vec()
    };
    assert_eq!(predict(f64::INFINITY), predict(2.0));
}

#[test]
fn a_tour_is_given_in_the_files_numbers_and_only_once_it_is_complete() {
    let directory = TempDir::new().unwrap();
    let ring = "TYPE: ATSP\nDIMENSION: 4\nEDGE_WEIGHT_TYPE: EXPLICIT\nEDGE_WEIGHT_FORMAT: FULL_MATRIX\n\
                EDGE_WEIGHT_SECTION\n99 5 1 5\n5 99 5 0\n5 1 99 5\n1 5 5 99\n";
    let request = Request::new(write_file(&directory, "ring.atsp", ring).to_string_lossy());
    for agent in ["ha-distributed-q", "distributed-q"] {
        for (step_count, length, tour) in
            [(2, Value::Null, Value::Null), (2_000, json!(3), json!([1, 3, 2, 4]))]
        {
            let report = train_session(&with_agent(&request, agent), Some(Budget::Steps(step_count)));
            assert_eq!(["length", "tour"].map(|key| get_metric(&report.metrics, key)), [&length, &tour]);
            assert_eq!(report.evaluation_return, length.as_f64().map(|length| -length));
        }
    }
}

#[test]
fn cities_of_one_town_get_their_shortest_tour() {
    let directory = TempDir::new().unwrap();
    let text = "DIMENSION: 4\nEDGE_WEIGHT_TYPE: EUC_2D\nNODE_COORD_SECTION\n\
                1 48.85 2.30\n2 48.88 2.34\n3 48.85 2.34\n4 48.88 2.30\n";
    let request = Request::new(write_file(&directory, "town.tsp", text).to_string_lossy());
    let report = train_session(&request, Some(Budget::Episodes(50)));
    assert!((get_number(&report.metrics, "length") - 0.14).abs() < 1e-12);
    assert_eq!(report.notes[0].code, "distances_not_rounded");
}

#[test]
fn too_many_cities_are_rejected() {
    let directory = TempDir::new().unwrap();
    let cities: String = (1..=5_001).map(|city| format!("{city} {city} 0\n")).collect();
    let text = format!("TYPE: TSP\nDIMENSION: 5001\nEDGE_WEIGHT_TYPE: EUC_2D\nNODE_COORD_SECTION\n{cities}");
    let request = Request::new(write_file(&directory, "line.tsp", text).to_string_lossy());
    assert!(get_error(&request).contains("`cities` is 5001"));
}

#[test]
fn soccer_reports_its_policy_beside_the_games_value() {
    let report = train_session(&Request::new("soccer"), Some(Budget::Steps(20_000)));
    let [worst_case, game_value, against_random] =
        ["value_against_best_response", "game_value", "value_against_random"]
            .map(|key| get_number(&report.metrics, key));
    assert!(
        worst_case < game_value && game_value.abs() < 1e-6 && game_value < against_random,
        "{:?}",
        report.metrics
    );
}

#[test]
#[ignore = "needs the reference data"]
fn reference_maps_and_instances_meet_their_targets() {
    let data = PathBuf::from(std::env::var_os("QLAMBDA_DATA").unwrap());
    for (file, start, goal) in [
        ("ros/depot.yaml", [1.5, 13.5], [28.5, 1.5]),
        ("ros/tb3_sandbox.yaml", [-1.975, -0.475], [1.825, 0.575]),
        ("movingai/room-32-32-4.map", [1.0, 1.0], [31.0, 31.0]),
    ] {
        assert!(measure_speedup(&build_request(&data.join("maps").join(file), start, goal)) >= 20, "{file}");
    }
    let building = build_request(&data.join("maps/ros/building_31.yaml"), [-13.375, -6.975], [4.425, 16.625]);
    let report = train_session(&building, None);
    assert_eq!((report.solved, get_number(&report.metrics, "cell_width")), (Some(true), 0.35));
    for (file, optimum) in [("berlin52.tsp", 7542.0), ("br17.atsp", 39.0), ("ulysses16.tsp", 6859.0)] {
        let report = train_session(&Request::new(data.join("tsplib").join(file).to_string_lossy()), None);
        assert!((optimum..=1.03 * optimum).contains(&-report.evaluation_return.unwrap()), "{file}");
    }
}
