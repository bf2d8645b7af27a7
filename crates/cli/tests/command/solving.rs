//! `qlambda solve`.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::{TestDirectory, get_stderr};

/// At discount ½: V(working) = 10 + (0.9 V(working) + 0.1 V(broken)) / 2 and, by repairing,
/// V(broken) = −4 + V(working) / 2. So V = 56/3 and 16/3, and scrapping for 1 is worse.
const MACHINE: &str = "state,action,next_state,probability,reward
working,run,working,0.9,10
working,run,broken,0.1,10
broken,repair,working,1,-4
broken,scrap,gone,1,1
";

fn create_directory_with(model: &str) -> TestDirectory {
    let directory = TestDirectory::new();
    fs::write(directory.get_path("model.csv"), model).unwrap();
    directory
}

#[track_caller]
fn assert_near(value: &Value, expected: f64) {
    assert!((value.as_f64().unwrap() - expected).abs() < 1e-6, "{value} is not {expected}");
}

#[test]
fn every_method_finds_the_values_and_the_policy() {
    let directory = create_directory_with(MACHINE);
    for method in tabular::exact::Method::ALL {
        let report = directory.run_for_json(&format!("solve model.csv --discount 0.5 --method {method}"));
        assert_near(&report["values"]["working"], 56.0 / 3.0);
        assert_near(&report["values"]["broken"], 16.0 / 3.0);
        assert_eq!(report["policy"], json!({"working": "run", "broken": "repair", "gone": null}));
        assert_eq!(report["terminal_states"], json!(["gone"]));
        assert!(report["error_bound"].as_f64().unwrap() <= 1e-6 && report["seconds"].is_f64());
    }
    let text = directory.run_for_text("solve model.csv --discount 0.5");
    assert!(
        text.contains("Terminal, having no rows: gone") && text.contains("working  run     18.666667"),
        "{text}"
    );
}

#[test]
fn the_current_policy_is_valued_beside_the_best() {
    let directory = create_directory_with(MACHINE);
    fs::write(directory.get_path("today.csv"), "state,action\nworking,run\nbroken,scrap\n").unwrap();
    let command = "solve model.csv --discount 0.5 --policy today.csv";
    assert_near(&directory.run_for_json(command)["current"]["values"]["working"], 10.05 / 0.55);
    assert!(directory.run_for_text(command).contains("loses up to 4.333333, in state broken"));
    assert_near(
        &directory.run_for_json("solve model.csv --horizon 2 --policy today.csv")["current"]["values"]["broken"],
        1.0,
    );
}

#[test]
fn a_horizon_gives_a_policy_for_each_stage() {
    let directory = create_directory_with(MACHINE);
    let report = directory.run_for_json("solve model.csv --horizon 2 --out plan.csv");
    assert_near(&report["values"]["working"], 19.1);
    assert_eq!([0, 1].map(|stage| &report["stages"][stage]["policy"]["broken"]), ["repair", "scrap"]);
    let plan = fs::read_to_string(directory.get_path("plan.csv")).unwrap();
    assert!(
        plan.starts_with("stage,state,action,value\n") && plan.contains("\n1,broken,scrap,1.0\n"),
        "{plan}"
    );
}

#[test]
fn an_average_of_costs_gives_the_gain_and_relative_values() {
    let directory = create_directory_with(
        "state,action,next_state,probability,cost\na,go,b,1,1\nb,go,a,1,5\nb,wait,b,1,4\n",
    );
    let report = directory.run_for_json("solve model.csv --average");
    assert_near(&report["gain"], 3.0);
    assert_near(&report["values"]["b"], 2.0);
    fs::write(directory.get_path("today.csv"), "state,action\na,go\nb,wait\n").unwrap();
    assert!(
        directory
            .run_for_text("solve model.csv --average --policy today.csv")
            .contains("loses up to 1.000000 per step")
    );
}

#[test]
fn written_names_stay_text_and_read_back_as_a_policy() {
    let directory = create_directory_with(
        "state,action,next_state,probability,reward\n=1+1,@go,-1,1,2\n-1,\"a,b\",end,1,3\n",
    );
    let printed = directory.run_for_json("solve model.csv --discount 1 --out best.json");
    assert_eq!(
        serde_json::from_slice::<Value>(&fs::read(directory.get_path("best.json")).unwrap()).unwrap(),
        printed
    );
    for file in ["best.csv", "best.tsv"] {
        directory.run_for_text(&format!("solve model.csv --discount 1 --out {file}"));
        assert!(
            directory
                .run_for_text(&format!("solve model.csv --discount 1 --policy {file}"))
                .contains("policy is optimal")
        );
    }
    let written = fs::read_to_string(directory.get_path("best.csv")).unwrap();
    assert_eq!(written, "state,action,value\n'=1+1,'@go,5.0\n-1,\"a,b\",3.0\nend,,0.0\n");
}

#[test]
fn invalid_queries_are_rejected_and_no_file_is_lost() {
    let directory = create_directory_with(MACHINE);
    fs::write(directory.get_path("old.csv"), "kept").unwrap();
    directory.assert_rejected("solve model.csv", "states no discount");
    directory.assert_rejected("solve model.csv --reach nowhere --out old.csv", "no label or state `nowhere`");
    directory.assert_rejected("solve model.csv --discount -0.5", "`discount` is -0.5");
    directory.assert_rejected("solve model.csv --discount 0.5 --tolerance 0", "`tolerance` is 0");
    directory.assert_rejected("solve model.csv --discount 0.5 --method gauss-siedel", "gauss-seidel");
    directory.assert_rejected("solve model.csv --horizon 99999999999", "`horizon` is 99999999999");
    directory.assert_rejected("solve model.csv --discount 0.5 --avoid gone", "`avoid` needs `reach`");
    directory.assert_rejected("solve model.csv --discount 0.5 --objective fuel", "no reward `fuel`");
    directory.assert_rejected("solve model.csv --average --discount 0.5", "takes no `discount`");
    directory.assert_rejected("solve model.csv --discount 0.5 --out model.csv", "`--out`: cannot write");
    directory.assert_rejected("solve model.csv --discount 0.5 --out best.xlsx", "not .xlsx");
    directory.assert_rejected("solve cities.tsp", "use `qlambda train cities.tsp`");
    directory.assert_rejected("solve Pendulum-v1", "use `qlambda train Pendulum-v1`");
    directory.assert_rejected("solve Taxi-v3", "did you mean `Taxi-v4`?");
    directory.assert_rejected("solve missing.csv --discount 0.5", "missing.csv");
    assert_eq!(fs::read_to_string(directory.get_path("old.csv")).unwrap(), "kept");
}

#[test]
#[ignore = "needs the reference data"]
fn every_reference_value_is_reproduced_by_every_method() {
    let data = std::env::var("QLAMBDA_DATA").expect("QLAMBDA_DATA names the reference data");
    let mut cases = Vec::new();
    for name in ["FrozenLake-v1-4x4", "FrozenLake-v1-8x8", "CliffWalking-v1", "Taxi-v4"] {
        for discount in ["0.9", "0.99"] {
            let values = format!("gymnasium/{name}.values-{discount}.csv");
            cases.push((format!("gymnasium/{name}.csv"), format!("--discount {discount}"), values));
        }
    }
    for file in ["test12.mdp", "tiger.original.pomdp", "4x3.pomdp", "hallway.original.pomdp"] {
        cases.push((
            format!("mdp/{file}"),
            String::new(),
            format!("mdp/{}.values.csv", file.rsplit_once('.').unwrap().0),
        ));
    }
    for (model, options, values) in cases {
        let values = fs::read_to_string(Path::new(&data).join(values)).unwrap();
        for method in tabular::exact::Method::ALL {
            let mut command = TestDirectory::new()
                .build_command(&format!("solve {model} {options} --tolerance 1e-9 --method {method} --json"));
            let report: Value =
                serde_json::from_slice(&command.current_dir(&data).output().unwrap().stdout).unwrap();
            let bound = report["error_bound"].as_f64().unwrap();
            assert!(
                bound <= 1e-9 && report["values"].as_object().unwrap().len() == values.lines().count() - 1
            );
            for (state, value) in values.lines().skip(1).filter_map(|line| line.split_once(',')) {
                let error = (report["values"][state].as_f64().unwrap() - value.parse::<f64>().unwrap()).abs();
                // The reference values are themselves good to about 10⁻¹².
                assert!(error <= bound + 1e-11, "{model}, {method}, state {state}: {error} > {bound}");
            }
        }
    }
}

/// The ford is cheap but may strand the traveller; the bridge takes two attempts on average.
const ROUTES: &str = "state,action,next_state,probability,cost,time
depot,ford,town,0.9,1,1
depot,ford,stuck,0.1,1,1
depot,road,bridge,1,2,5
bridge,cross,town,0.5,1,1
bridge,cross,bridge,0.5,1,1
stuck,spin,stuck,1,1,1
";

/// Runs a command that may print notes.
fn solve_for_json(directory: &TestDirectory, options: &str) -> Value {
    let output = directory.run(&format!("solve {options} --json"));
    assert!(output.status.success(), "{}", get_stderr(&output));
    serde_json::from_slice(&output.stdout).unwrap()
}

#[test]
fn goals_give_probabilities_and_totals_that_may_be_infinite() {
    let directory = create_directory_with(ROUTES);
    for (options, expected) in [
        ("--reach town", 1.0),
        ("--reach town --minimize", 0.9),
        ("--reach town --avoid bridge", 0.9),
        ("--reach town --reach stuck --minimise", 1.0),
        ("--reach town --horizon 2", 0.9),
        ("--discount 1", 4.0),
        ("--until town", 4.0),
        ("--until town --objective steps", 3.0),
        ("--until town --objective Time --minimise", 7.0),
    ] {
        assert_near(
            &solve_for_json(&directory, &format!("model.csv {options}"))["values"]["depot"],
            expected,
        );
    }
    let report = solve_for_json(&directory, "model.csv --until town --out best.csv");
    assert_eq!((&report["values"]["stuck"], &report["policy"]["depot"]), (&json!("inf"), &json!("road")));
    assert_eq!(report["notes"][0]["code"], "unused_rewards");
    assert_near(
        &solve_for_json(&directory, "model.csv --until town --policy best.csv")["current"]["values"]["depot"],
        4.0,
    );
    directory.assert_rejected("solve model.csv --until town --objective time", "`minimise` or `maximise`");
}

#[test]
fn a_constraint_gives_a_randomised_policy_and_its_shadow_price() {
    let directory = create_directory_with(
        "state,action,next_state,probability,reward,cost\na,big,end,1,10,8\na,small,end,1,2,0",
    );
    let options = "model.csv --discount 1 --constraint cost<=2 --start a";
    let report = solve_for_json(&directory, options);
    assert_near(&report["start_value"], 4.0);
    assert_near(&report["shadow_price"], 1.0);
    assert_near(&report["action_probabilities"]["a"]["big"], 0.25);
    assert_near(&report["totals"]["cost"], 2.0);
    assert!(directory.run_for_text(&format!("solve {options}")).contains("randomised: big 0.25, small 0.75"));
    directory.assert_rejected(
        "solve model.csv --discount 1",
        "`objective` must be selected from `reward`, `cost`",
    );
}

#[test]
fn a_start_explains_the_answer() {
    let directory = create_directory_with(MACHINE);
    let report = directory.run_for_json("solve model.csv --discount 0.5 --start working --out best.csv");
    assert_near(&report["action_values"]["broken"]["scrap"], 1.0);
    assert_near(&report["margins"]["broken"], 13.0 / 3.0);
    // The visits satisfy w = 1 + (0.9 w + b) / 2 and b = 0.1 w / 2.
    assert_near(&report["visits"]["working"], 1.0 / 0.525);
    assert_near(&report["totals"]["reward"], 56.0 / 3.0);
    assert!(
        directory.read("best.csv").starts_with(b"state,action,value,margin,visits,q_run,q_repair,q_scrap\n")
    );
}

#[test]
fn a_multichain_model_has_a_gain_for_each_state() {
    let directory = create_directory_with("state,action,next_state,probability,reward\na,x,a,1,1\nb,x,b,1,2");
    let report = directory.run_for_json("solve model.csv --average");
    assert_eq!((&report["gain"], &report["gains"]), (&Value::Null, &json!({"a": 1.0, "b": 2.0})));
}

#[test]
fn a_missing_outcome_is_rescaled_only_on_request() {
    let directory = create_directory_with(&MACHINE.replace("0.9,", "0.90,").replace("0.1,", "0.09,"));
    directory.assert_rejected("solve model.csv --discount 0.95", "`--rescale`");
    assert_eq!(
        solve_for_json(&directory, "model.csv --discount 0.95 --rescale")["notes"][0]["code"],
        "rescaled"
    );
}

#[test]
fn a_built_in_model_is_solved_by_name() {
    assert_near(
        &TestDirectory::new().run_for_json("solve FrozenLake8x8-v1 --discount 0.99")["start_value"],
        0.414_640_36,
    );
}

#[test]
fn small_values_and_special_characters_are_displayed_safely() {
    let directory =
        create_directory_with("state,action,next_state,probability,reward\nx;=2+2,\x1b[2J,end,1,1e-7");
    let text = directory.run_for_text("solve model.csv --discount 1 --out best.csv");
    assert!(text.contains("1.000e-7") && !text.contains('\x1b'), "{text}");
    assert!(directory.read("best.csv").starts_with(b"state,action,value\n\"x;=2+2\","));
}
