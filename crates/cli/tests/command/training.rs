//! `train`, `evaluate` and `list` on valid input.

use std::fs;
use std::process::Stdio;

use serde_json::json;

use crate::{MAP_DESCRIPTION, TestDirectory, build_map_image, get_stderr, remove_times};

#[test]
fn the_pendulum_is_learned_and_passes_again_on_fresh_episodes() {
    let directory = TestDirectory::new();
    let report = directory.run_for_json("train Pendulum-v1 --save agent");
    assert_eq!(report["solved"], true);
    let (first_pass, steps) =
        (report["first_pass"]["steps"].as_u64().unwrap(), report["steps"].as_u64().unwrap());
    assert!(first_pass % 200 == 0 && first_pass <= steps && steps < 50_000, "{first_pass}, {steps}");
    assert_eq!(report["episode_steps"], json!(vec![200; steps as usize / 200]));

    let evaluation = directory.run_for_json("evaluate agent --seed 5");
    let [mean, low, high] =
        [&evaluation["mean_return"], &evaluation["interval"][0], &evaluation["interval"][1]]
            .map(|number| number.as_f64().unwrap());
    assert!(-200.0 <= mean && low < mean && mean < high, "{evaluation}");
    assert_eq!(evaluation["episodes"], 100);
    assert!(directory.run_for_text("evaluate agent --episodes 1").contains("no interval"));
}

#[test]
fn a_budget_is_used_exactly_and_a_failure_is_reported() {
    let directory = TestDirectory::new();
    let report = directory.run_for_json("train Pendulum-v1 --steps 333");
    let fields = ["steps", "episodes", "solved", "first_pass"].map(|field| &report[field]);
    assert_eq!(json!(fields), json!([333, 1, false, null]));
    assert_eq!(
        directory.run_for_json("train CartPole-v1 --episodes 7")["episode_returns"].as_array().unwrap().len(),
        7
    );
    assert!(directory.run_for_text("train swing-up --steps 0").contains("Not solved"));
}

#[test]
fn the_seed_determines_the_results() {
    let run = |seed: u64| {
        remove_times(
            TestDirectory::new().run_for_json(&format!("train CartPole-v1 --steps 1500 --seed {seed}")),
        )
    };
    let large_seed = 9_007_199_254_740_993;
    assert_eq!(run(large_seed), run(large_seed));
    assert_eq!(run(large_seed)["seed"], large_seed);
    assert_ne!(run(large_seed)["episode_steps"], run(large_seed - 1)["episode_steps"]);
}

#[test]
fn the_report_says_why_training_stopped() {
    let directory = TestDirectory::new();
    assert_eq!(directory.run_for_json("train CliffWalking-v1")["stop_reason"], "solved");
    assert_eq!(directory.run_for_json("train CliffWalking-v1 --steps 5")["stop_reason"], "budget");
}

#[test]
fn settings_come_from_a_file_and_then_from_the_command_line() {
    let directory = TestDirectory::new();
    fs::write(
        directory.get_path("tuned.toml"),
        "\u{feff}discount = 0.5\r\n[problem]\r\nmass = 2\r\ngravity = 0\r\n",
    )
    .unwrap();
    let report =
        directory.run_for_json("train swing-up --episodes 1 --settings tuned.toml --set problem.mass=3");
    let settings = &report["settings"];
    let fields = [&settings["discount"], &settings["problem"]["mass"], &settings["problem"]["gravity"]];
    assert_eq!(json!(fields), json!([0.5, 3.0, 0.0]));

    let weak_motor = directory
        .run_for_json("train swing-up --episodes 3 --set problem.max_torque=0.01 --set problem.friction=1");
    assert_eq!(weak_motor["episode_returns"], json!(vec![-200.0; 3]));
}

#[test]
fn train_and_evaluate_draw_the_same_plots() {
    let directory = TestDirectory::new();
    directory.run_for_text("train Pendulum-v1 --episodes 3 --save agent --plots new/first");
    directory.run_for_text("evaluate agent --episodes 1 --plots second");
    for name in ["learning-curve", "value-map", "action-map", "trajectory"] {
        let read =
            |within: &str| fs::read_to_string(directory.get_path(&format!("{within}/{name}.svg"))).unwrap();
        assert!(read("new/first").starts_with("<svg") && read("new/first") == read("second"), "{name}");
    }
}

#[test]
fn the_list_names_every_problem_and_agent() {
    let text = TestDirectory::new().run_for_text("list");
    for (name, _) in qlambda::list_families().flat_map(|listing| [listing.problems, listing.agents].concat())
    {
        assert!(text.contains(name), "{name}");
    }
}

#[test]
fn a_closed_pipe_is_no_error_and_the_agent_is_still_saved() {
    let directory = TestDirectory::new();
    for arguments in ["list", "train CartPole-v1 --steps 100 --json --save agent", "evaluate agent"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output =
            directory.build_command(arguments).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{arguments}: {}", get_stderr(&output));
    }
}

#[test]
fn a_key_may_have_hyphens_in_a_file_as_on_the_command_line() {
    let directory = TestDirectory::new();
    std::fs::write(directory.get_path("given.toml"), "trace-decay = 0.25").unwrap();
    for option in ["--settings given.toml", "--set trace-decay=0.25"] {
        assert_eq!(
            directory.run_for_json(&format!("train swing-up --steps 1 {option}"))["settings"]["trace_decay"],
            0.25
        );
    }
}

#[test]
fn a_maps_image_is_found_beside_it_and_not_in_the_working_directory() {
    let directory = TestDirectory::new();
    directory.write("maps/a.yaml", MAP_DESCRIPTION);
    directory.write("room.pgm", build_map_image(0));
    let arguments = "train maps/a.yaml --start 1.5,1.5 --goal 4.5,4.5 --steps 10";
    directory.assert_rejected(arguments, &std::path::Path::new("maps").join("room.pgm").to_string_lossy());
    directory.write("maps/room.pgm", build_map_image(254));
    assert_eq!(directory.run_for_json(arguments)["steps"], 10);
}

#[test]
fn an_update_spreads_to_the_states_of_a_similarity_table() {
    let directory = TestDirectory::new();
    directory.write(
        "model.csv",
        "state,action,next_state,probability,reward,terminal\na,go,a,1,8,1\nb,go,b,1,8,1\n",
    );
    directory.write("similar.csv", "state,similar state,similarity\na,b,50%\nb,a,0.5\n");
    let command = "train model.csv --steps 1 --set initial_value=0 --set similarity=similar.csv";
    directory.run_for_text(&format!("{command} --export q.values.csv"));
    let table = String::from_utf8(directory.read("q.values.csv")).unwrap();
    let values = table.lines().skip(1).map(|line| line.rsplit(',').next().unwrap().parse::<f64>().unwrap());
    assert_eq!(values.sum::<f64>(), 8.0 + 4.0);
    directory.assert_rejected(&format!("{command} --agent sarsa"), "Q-learning without traces");
    directory.write("similar.csv", "state,similar_state,similarity\na,c,0.5\n");
    directory.assert_rejected(command, "line 2: there is no state `c`");
}
