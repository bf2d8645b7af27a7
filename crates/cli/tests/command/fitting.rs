//! `qlambda fit`.

use serde_json::Value;

use crate::TestDirectory;

const OPTIONS: &str =
    "--observation SP-level --action FIC-1=-1:1 --reward -abs(SP-level) --set updates_per_step=0.01";

/// 200 samples at intervals of 2 s, with a gap after the 100th and a bad value in the 150th.
fn format_rows() -> Vec<String> {
    let format_row = |index: u32| {
        let seconds = 2 * index + if index < 100 { 0 } else { 600 };
        let level = f64::from(index).sin();
        let level_cell = if index == 149 { "Bad".into() } else { format!("{level:.4}") };
        let values = format!("{level_cell};0;{:.4};ok", -0.5 * level).replace('.', ",");
        format!("31.05.2024 10:{:02}:{:02};{values}\n", seconds / 60, seconds % 60)
    };
    (0..200).map(format_row).collect()
}

fn create_directory(rows: &[String]) -> TestDirectory {
    let directory = TestDirectory::new();
    directory.write("log.csv", format!("Unit 4\nTimestamp;Level (cm);SP;FIC-1;Status\n{}", rows.concat()));
    directory
}

#[test]
fn a_log_is_split_at_gaps_and_missing_values_in_either_order() {
    let mut rows = format_rows();
    let mut policies = Vec::new();
    for _ in 0..2 {
        let directory = create_directory(&rows);
        let output =
            directory.run(&format!("fit log.csv {OPTIONS} --json --save a.qlambda --export a.policy"));
        let report: Value = serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
        assert_eq!([&report["transitions"], &report["episodes"]], [196, 3]);
        assert_eq!(report["sample_time"], 2.0);
        assert_eq!(report["notes"][0]["code"], "missing_values");
        assert_eq!(report["notes"][1]["code"], "low_action_variation");
        assert!(directory.run("export a.qlambda --out b.policy").status.success());
        assert_eq!(directory.read("a.policy"), directory.read("b.policy"));
        policies.push(directory.read("a.policy"));
        rows.reverse();
    }
    assert_eq!(policies[0], policies[1]);
}

#[test]
fn status_codes_and_blank_rows_are_skipped_and_the_header_names_the_signals() {
    let mut rows = format_rows();
    rows[149] = rows[149].replace("Bad", "[-11059] No Good Data");
    rows.insert(20, " \n".into());
    let directory = create_directory(&rows);
    let options = OPTIONS.replace("FIC", "fic");
    let output = directory.run(&format!("fit log.csv {options} --json --export pump.c"));
    let report: Value = serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
    assert_eq!([&report["transitions"], &report["episodes"]], [196, 3]);
    let header = String::from_utf8(directory.read("pump.h")).unwrap();
    for expected in ["PUMP_OBSERVATION_SP_LEVEL 0", "PUMP_ACTION_FIC_1 0", "every 2 s"] {
        assert!(header.contains(expected), "{expected} is not in {header}");
    }
    directory.assert_rejected("fit log.csv --observation SP --action FIC-1 --reward -FIC-1", "as `{FIC-1}`");
}

#[test]
fn a_fitted_controller_continues_on_its_problem() {
    let directory = create_directory(&format_rows());
    let fit = format!("fit log.csv {} --problem swing-up --save a.qlambda", OPTIONS.replace("=-1:1", ""));
    directory.assert_rejected(&fit, "`--observation` is given 1 time, but the problem has 2");
    assert!(directory.run(&format!("{fit} --observation SP")).status.success());
    assert!(directory.run("train --resume a.qlambda --steps 10").status.success());
}

#[test]
fn invalid_logs_and_options_are_rejected_with_their_cause() {
    let mut rows = format_rows();
    let directory = create_directory(&rows);
    for (options, message) in [
        ("--observation flow", "line 2: the column `flow` is missing"),
        ("--observation Status", "no row has all the selected values"),
        ("--observation 1/SP", "line 3: `1/SP` is inf"),
        ("--observation SP=3:1", "the lower first"),
        ("--set head=wire-fitting", "`actor-critic` for `fit`"),
        ("--save log.csv", "log.csv"),
    ] {
        directory.assert_rejected(&format!("fit log.csv {OPTIONS} {options}"), message);
    }
    create_directory(&rows[..10]).assert_rejected(&format!("fit log.csv {OPTIONS}"), "logged decisions");
    rows[5] = "31.05.2024 10:00:10;1x2;0;0;ok\n".into();
    create_directory(&rows).assert_rejected(&format!("fit log.csv {OPTIONS}"), "line 8");
}

#[test]
fn an_evaluation_compares_the_response_with_that_of_the_baseline() {
    let directory = create_directory(&format_rows());
    directory.write("pid.toml", "[baseline.pid]\nerror_indices = [1]\nkp = -0.5\n");
    let options = OPTIONS.replace("=-1:1", "=-2:2");
    let output = directory.run(&format!(
        "fit log.csv {options} --observation SP --observation level --settings pid.toml --save a.qlambda"
    ));
    assert!(output.status.success(), "{output:?}");
    let output = directory.run("evaluate a.qlambda --problem Pendulum-v1 --episodes 2 --plots plots --json");
    let evaluation: Value = serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
    let get_number = |pointer| evaluation.pointer(pointer).and_then(Value::as_f64).unwrap();
    assert!((get_number("/response/cost") + get_number("/mean_return")).abs() < 1e-6);
    assert_ne!(get_number("/baseline_response/cost"), get_number("/response/cost"));
    assert!(get_number("/baseline_response/steady_state_error") >= 0.0);
    assert!(String::from_utf8(directory.read("plots/action.svg")).unwrap().contains("FIC-1, baseline"));
}
