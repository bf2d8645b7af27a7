//! Saving and resuming.

use std::fs;

use mdp_core::Budget;
use qlambda::{Request, Session, Spaces};
use serde_json::Value;

use crate::{MACHINE, MAP_DESCRIPTION, TestDirectory, build_map_image, get_stderr, remove_times};

#[test]
fn a_hundred_episodes_equal_thirty_seven_and_sixty_three_in_a_new_process() {
    let directory = TestDirectory::new();
    let straight = directory.run_for_json("train CartPole-v1 --seed 7 --episodes 100 --save straight");
    directory.run_for_text("train CartPole-v1 --seed 7 --episodes 37 --save paused");
    let resumed = directory.run_for_json("train CartPole-v1 --resume paused --episodes 63 --save paused");
    assert_eq!(remove_times(straight), remove_times(resumed));
    assert_eq!(
        directory.run_for_json("evaluate straight --episodes 5"),
        directory.run_for_json("evaluate paused --episodes 5")
    );
}

/// The pause falls inside an episode, and the policy is evaluated there.
#[test]
fn every_agent_of_every_family_resumes_to_the_same_bits() {
    let directory = TestDirectory::new();
    let cities: String =
        (1..=12).map(|city| format!("{city} {} {}\n", city * 37 % 41, city * city % 29)).collect();
    let files = [
        ("tsp", format!("DIMENSION: 12\nEDGE_WEIGHT_TYPE: EUC_2D\nNODE_COORD_SECTION\n{cities}")),
        ("mdp", "discount: 0.9 states: 3 actions: 2 T: 0 uniform T: 1 identity R: 0 : 1 : 2 5".into()),
    ];
    // The state of an FMU is not saved, so a plant resumes with a new episode.
    for listing in qlambda::list_families().filter(|listing| listing.extensions != ["toml"]) {
        let mut problems: Vec<String> =
            listing.problems.iter().take(1).map(|&(name, _)| name.into()).collect();
        for (extension, text) in files.iter().filter(|(extension, _)| listing.extensions.contains(extension))
        {
            let path = directory.get_path("problem").with_extension(extension);
            fs::write(&path, text).unwrap();
            problems.push(path.display().to_string());
        }
        assert!(!problems.is_empty(), "nothing to try for {}", listing.title);
        for (problem, (agent, _)) in
            problems.iter().flat_map(|problem| listing.agents.iter().map(move |agent| (problem, agent)))
        {
            let request = Request { agent: Some(agent.to_string()), seed: 7, ..Request::new(problem) };
            let train = |session: &mut Session, steps| {
                remove_times(
                    serde_json::to_value(session.train(Some(Budget::Steps(steps))).unwrap()).unwrap(),
                )
            };
            let mut paused = Session::new(&request).unwrap();
            train(&mut paused, 1237);
            paused.evaluate(Some(1), 0).unwrap();
            paused.save(directory.get_path("agent")).unwrap();
            let resumed = train(&mut Session::load(directory.get_path("agent")).unwrap(), 563);
            assert_eq!(resumed, train(&mut Session::new(&request).unwrap(), 1800), "{agent} on {problem}");
        }
    }
}

#[test]
fn resuming_accepts_the_same_arguments_and_rejects_others() {
    let directory = TestDirectory::new();
    let arguments = "train swing-up --seed 3 --set problem.mass=2 --set discount=0.9 --steps 10 --save agent";
    directory.run_for_text(arguments);
    assert_eq!(directory.run_for_json(&format!("{arguments} --resume agent"))["steps"], 20);
    directory.assert_rejected("train hill-car --resume agent", "the problem swing-up");
    directory.assert_rejected("train --resume agent --seed 4", "the seed 3");
    directory.assert_rejected("train --resume agent --agent sarsa", "the agent neural-q");
    directory.assert_rejected("train --resume agent --set problem.mass=1", "problem.mass=2");
}

#[test]
fn derived_settings_are_reported_and_may_be_repeated() {
    let directory = TestDirectory::new();
    let settings = directory.run_for_json("train swing-up --steps 1 --save agent")["settings"].take();
    let sizes: Vec<_> = settings["hidden"].as_array().unwrap().iter().map(|size| size.to_string()).collect();
    assert!(!sizes.is_empty() && settings["joint_wires"].is_boolean(), "{settings}");
    directory.run_for_text(&format!("train --resume agent --steps 1 --set hidden={}", sizes.join(",")));

    let arguments = "train swing-up --steps 1 --set hidden=8 --set memory=1e4 --save small";
    directory.run_for_text(arguments);
    directory.run_for_text(&format!("{arguments} --resume small"));
}

#[test]
fn resuming_compares_the_contents_of_files_and_not_their_names() {
    let directory = TestDirectory::new();
    directory.write("m.csv", MACHINE);
    directory.write("advice.csv", "state,action\nbroken,repair\n");
    directory.run_for_text("train m.csv --set advice.policy=advice.csv --steps 100 --save agent");
    directory.write("copy/renamed.csv", MACHINE);
    directory.write("copy/settings.toml", "advice.policy = 'rule.csv'");
    directory.write("copy/rule.csv", directory.read("advice.csv"));
    directory.run_for_text("train copy/renamed.csv --settings copy/settings.toml --resume agent --steps 1");

    directory.write("advice.csv", "state,action\nbroken,wait\n");
    directory.assert_rejected("train --resume agent --set advice.policy=advice.csv", "different contents of");
    directory.write("m.csv", MACHINE.replace("-4", "-400"));
    directory.assert_rejected("train m.csv --resume agent", "m.csv, which cannot be changed");

    // The saved file needs no other, but its results no longer describe m.csv.
    for arguments in ["train --resume agent --steps 1 --json", "evaluate agent --json"] {
        let output = directory.run(arguments);
        let report: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(report["notes"][0]["code"], "input_changed");
        assert!(get_stderr(&output).contains("m.csv has changed"));
    }
}

#[test]
fn resuming_compares_the_image_of_a_map() {
    let directory = TestDirectory::new();
    directory.write("room.yaml", MAP_DESCRIPTION);
    directory.write("room.pgm", build_map_image(254));
    directory.run_for_text("train room.yaml --start 1.5,1.5 --goal 4.5,4.5 --steps 10 --save agent");
    directory.run_for_text("train room.yaml --resume agent --steps 10");
    directory.write("room.pgm", build_map_image(254).replacen("254", "0", 1));
    directory
        .assert_rejected("train room.yaml --resume agent --steps 10", "room.pgm, which cannot be changed");
}

#[test]
fn a_session_without_its_environment_runs_on_a_named_problem() {
    let directory = TestDirectory::new();
    let spaces = Spaces::of(&envs::control::Pendulum::new(0));
    for label in ["Pendulum-v1", "my-plant"] {
        Session::for_environment(&Request::new(label), &spaces)
            .unwrap()
            .save(directory.get_path(label))
            .unwrap();
    }
    directory.assert_rejected("evaluate my-plant", "--problem");
    directory.assert_rejected("train --resume my-plant", "qlambda train PROBLEM --resume my-plant");
    directory.assert_rejected("evaluate my-plant --problem CartPole-v1", "vectors of length 3");
    assert!(directory.run("evaluate my-plant --export p.policy").status.success());
    assert_eq!(
        directory.run_for_json("evaluate my-plant --problem Pendulum-v1"),
        directory.run_for_json("evaluate Pendulum-v1")
    );

    let resumed = directory.run_for_json("train --resume Pendulum-v1 --steps 600");
    let built_in = directory.run_for_json("train Pendulum-v1 --steps 600");
    assert_eq!(resumed["episode_returns"], built_in["episode_returns"]);
}
