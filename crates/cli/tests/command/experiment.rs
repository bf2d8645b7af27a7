//! `qlambda experiment` and `qlambda tune`, run as processes.

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::thread::yield_now;

use qlambda::experiment::{Document, ExperimentOptions, run_experiment};
use serde_json::Value;
use tempfile::TempDir;

const COMPARISON: &str = r#"problems = ["chain.csv"]
agents = ["q-learning", { name = "sarsa", settings = { discount = 0.8 } }]
runs = 6
episodes = 20

[grid]
step_size = [0.1, 0.5]
"#;

const CHAIN: &str = "state,action,next_state,probability,reward,terminal
a,go,b,0.5,-1,0
a,go,a,0.5,-1,0
a,quit,a,1,0,1
b,go,b,1,10,1
b,quit,b,1,0,1
";

/// A directory that holds `in/spec.toml` and the model beside it.
fn create_workspace(specification: &str) -> TempDir {
    let directory = tempfile::tempdir().unwrap();
    fs::create_dir(directory.path().join("in")).unwrap();
    fs::write(directory.path().join("in/spec.toml"), specification).unwrap();
    fs::write(directory.path().join("in/chain.csv"), CHAIN).unwrap();
    directory
}

fn build_command(directory: &TempDir, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_qlambda"));
    command.current_dir(directory).args(arguments.split(' ')).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

#[track_caller]
fn expect_success(output: Output) -> String {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[track_caller]
fn run_command(directory: &TempDir, arguments: &str) -> String {
    expect_success(build_command(directory, arguments).output().unwrap())
}

#[track_caller]
fn expect_rejection(directory: &TempDir, arguments: &str) -> String {
    let output = build_command(directory, arguments).output().unwrap();
    let message = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(2), "{message}");
    message
}

fn read_outputs(directory: &TempDir, out: &str) -> [String; 4] {
    ["report.html", "runs.csv", "summary.csv", "curves.csv"]
        .map(|name| fs::read_to_string(directory.path().join(out).join(name)).unwrap())
}

fn count_stored_runs(out: &Path) -> usize {
    let files = fs::read_dir(out.join("runs")).into_iter().flatten().flatten();
    files.filter(|file| file.path().extension().is_some_and(|extension| extension == "json")).count()
}

#[test]
fn concurrent_shards_give_what_one_thread_gives() {
    let directory = create_workspace(COMPARISON);
    let mut single_threaded = build_command(&directory, "experiment in/spec.toml --out alone");
    expect_success(single_threaded.env("RAYON_NUM_THREADS", "1").output().unwrap());

    // Shard 2 runs twice, as a requeued job would, and shard 3 never.
    let shard = |index| {
        build_command(&directory, &format!("experiment in/spec.toml --out shared --shard {index}/4")).spawn()
    };
    for process in [1, 2, 2, 4].map(shard) {
        expect_success(process.unwrap().wait_with_output().unwrap());
    }
    assert_eq!(count_stored_runs(&directory.path().join("shared")), 18);
    run_command(&directory, "experiment ./in/../in/spec.toml --out shared");
    assert_eq!(read_outputs(&directory, "shared"), read_outputs(&directory, "alone"));
}

#[test]
fn a_killed_experiment_ends_with_the_same_results() {
    let directory = create_workspace(&COMPARISON.replace("runs = 6", "runs = 50"));
    let mut process = build_command(&directory, "experiment in/spec.toml --out killed").spawn().unwrap();
    while count_stored_runs(&directory.path().join("killed")) < 3 && process.try_wait().unwrap().is_none() {
        yield_now();
    }
    process.kill().unwrap();
    process.wait().unwrap();
    run_command(&directory, "experiment in/spec.toml --out killed");
    run_command(&directory, "experiment in/spec.toml --out straight");
    assert_eq!(read_outputs(&directory, "killed"), read_outputs(&directory, "straight"));
}

#[test]
fn train_repeats_a_stored_run_from_its_seed() {
    let directory = create_workspace(COMPARISON);
    run_command(&directory, "experiment in/spec.toml --out out");
    let stored: Value =
        serde_json::from_slice(&fs::read(directory.path().join("out/runs/3-5.json")).unwrap()).unwrap();
    let train =
        "train in/chain.csv --agent sarsa --episodes 20 --set discount=0.8 --set step_size=0.5 --json";
    let trained: Value =
        serde_json::from_str(&run_command(&directory, &format!("{train} --seed {}", stored["seed"])))
            .unwrap();
    assert_eq!(stored["record"]["Ok"]["curves"][0][1], trained["episode_returns"]);
}

#[test]
fn a_changed_specification_or_problem_file_is_rejected() {
    let directory = create_workspace(COMPARISON);
    run_command(&directory, "experiment in/spec.toml --out out");
    let before = read_outputs(&directory, "out");
    fs::write(directory.path().join("in/other.toml"), COMPARISON.replace("0.8", "0.7")).unwrap();
    assert!(
        expect_rejection(&directory, "experiment in/other.toml --out out")
            .contains("`discount` was 0.8 and is now 0.7")
    );
    fs::write(directory.path().join("in/chain.csv"), CHAIN.replace("10", "11")).unwrap();
    assert!(expect_rejection(&directory, "experiment in/spec.toml --out out").contains("chain.csv"));
    assert_eq!(read_outputs(&directory, "out"), before);
}

#[test]
fn errors_name_their_key_and_line_before_any_run() {
    for (valid, invalid, line, expected) in [
        ("chain.csv", "lost.csv", 1, "lost.csv"),
        ("chain.csv", "swing-op", 1, "did you mean `swing-up`"),
        ("\"sarsa\"", "\"sarza\"", 2, "did you mean `sarsa`"),
        ("\"sarsa\"", "\"q-learning\"", 2, "listed twice"),
        ("discount", "discont", 2, "did you mean `discount`"),
        ("0.8", "1.8", 2, "`discount` is 1.8"),
        ("runs", "rnus", 3, "did you mean `runs`"),
        ("6", "\"six\"", 3, "`runs`"),
        ("6", "0", 3, "`runs`"),
        ("= 20", "= -20", 4, "`episodes`"),
        ("= 20", "= 20\nsteps = 5", 5, "`episodes` is already given"),
        ("0.5]", "5]", 7, "step_size"),
        ("0.5]", "nan]", 7, "`step_size`"),
        ("0.1, 0.5", "", 7, "`step_size`"),
        ("0.5]", "0.5", 7, "step_size"),
    ] {
        let directory = create_workspace(&COMPARISON.replace(valid, invalid));
        let message = expect_rejection(&directory, "experiment in/spec.toml --out out");
        assert!(
            message.contains(&format!("line {line}")) && message.contains(expected),
            "{invalid}: {message}"
        );
        assert!(!directory.path().join("out").exists());
    }
}

const SEARCH: &str = r#"problem = "chain.csv"
agent = "q-learning"
episodes = 40
population = 6
generations = 2
test_runs = 10
objective = "training_return"
settings = { discount = 0.0 }
ranges.discount = [0.5, 0.95]
ranges.step_size = { log = [0.05, 1] }
"#;

#[test]
fn train_and_experiment_read_tuned_settings() {
    let directory = create_workspace(SEARCH);
    assert!(run_command(&directory, "tune in/spec.toml --out tuned").contains("never saw"));
    let tuned: toml::Table =
        fs::read_to_string(directory.path().join("tuned/settings.toml")).unwrap().parse().unwrap();
    let discount = tuned["discount"].as_float().unwrap();
    assert!(discount >= 0.5, "at discount 0 the learner quits at once");

    let train = "train in/chain.csv --agent q-learning --episodes 1 --settings tuned/settings.toml --json";
    assert_eq!(
        serde_json::from_str::<Value>(&run_command(&directory, train)).unwrap()["settings"]["discount"],
        discount
    );
    let specification =
        "problem = 'chain.csv'\nruns = 1\nepisodes = 1\nsettings_file = '../tuned/settings.toml'";
    fs::write(directory.path().join("in/again.toml"), specification).unwrap();
    run_command(&directory, "experiment in/again.toml --out again");
    assert!(read_outputs(&directory, "again")[0].contains(&format!("discount = {discount}")));
}

#[test]
fn errors_in_a_search_name_their_line() {
    for (valid, invalid, line) in [
        ("= 6", "= 1", 4),
        ("training_return", "speed", 7),
        ("0.95", "1.5", 9),
        ("0.05", "0", 10),
        ("log", "lg", 10),
    ] {
        let directory = create_workspace(&SEARCH.replace(valid, invalid));
        let message = expect_rejection(&directory, "tune in/spec.toml --out out");
        assert!(message.contains(&format!("line {line}")), "{invalid}: {message}");
        assert!(!directory.path().join("out").exists());
    }
}

/// The rows of `summary.csv` in `out` for one metric, as maps from column to text.
fn read_summary(directory: &TempDir, metric: &str) -> Vec<HashMap<String, String>> {
    let rows = csv::Reader::from_path(directory.path().join("out/summary.csv")).unwrap().into_deserialize();
    rows.map(Result::<HashMap<String, String>, _>::unwrap).filter(|row| row["measure"] == metric).collect()
}

#[test]
fn variants_that_never_pass_do_not_differ() {
    let directory =
        create_workspace("problem = 'Taxi-v4'\nruns = 10\nepisodes = 100\ngrid.step_size = [0.3, 0.6]");
    run_command(&directory, "experiment in/spec.toml --out out");
    for metric in ["steps_to_pass", "episodes_to_pass"] {
        let row = &read_summary(&directory, metric)[1];
        assert_eq!(["censored", "p", "mean_is_lower_bound"].map(|column| &row[column]), ["10", "1", "true"]);
    }
}

#[test]
fn runs_that_end_optimal_count_as_reaching_the_goal() {
    let directory =
        create_workspace("problem = 'CliffWalking-v1'\nruns = 5\nepisodes = 60\nsettings.step_size = 0.5");
    run_command(&directory, "experiment in/spec.toml --out out");
    assert_eq!(read_summary(&directory, "evaluation_return")[0]["mean"], "-13");
    assert_eq!(read_summary(&directory, "episodes_to_pass")[0]["censored"], "0");
}

#[test]
fn a_file_that_a_setting_names_is_relative_to_the_specification_and_is_an_input() {
    let directory =
        create_workspace(&COMPARISON.replace("runs = 6", "runs = 1\nsettings.advice.policy = 'advice.csv'"));
    let advice = directory.path().join("in/advice.csv");
    assert!(expect_rejection(&directory, "experiment in/spec.toml --out out").contains("line 4"));
    fs::write(&advice, "state,action\na,go\nb,go\n").unwrap();
    run_command(&directory, "experiment in/spec.toml --out out");
    run_command(&directory, "experiment in/../in/spec.toml --out out");
    fs::write(&advice, "state,action\na,quit\nb,go\n").unwrap();
    assert!(expect_rejection(&directory, "experiment in/spec.toml --out out").contains("advice.csv"));
}

#[cfg(unix)]
#[test]
fn an_output_that_is_an_input_is_rejected() {
    let directory = create_workspace(COMPARISON);
    run_command(&directory, "experiment in/spec.toml --out out");
    let output = directory.path().join("out/runs.csv");
    for input in ["../in/chain.csv", "../in/spec.toml"] {
        fs::remove_file(&output).unwrap();
        std::os::unix::fs::symlink(input, &output).unwrap();
        assert!(
            expect_rejection(&directory, "experiment in/spec.toml --out out").contains("overwrite the input")
        );
    }
}

#[cfg(unix)]
#[test]
fn an_interrupted_experiment_ends_by_the_signal_and_stores_no_partial_run() {
    use std::os::unix::process::ExitStatusExt;

    let directory = create_workspace("problem = 'chain.csv'\nsteps = 1e15");
    let mut process = build_command(&directory, "experiment in/spec.toml --out out").spawn().unwrap();
    while !directory.path().join("out/runs").exists() && process.try_wait().unwrap().is_none() {
        yield_now();
    }
    Command::new("sh").arg("-c").arg(format!("kill -INT {}", process.id())).status().unwrap();
    assert_eq!(process.wait().unwrap().signal(), Some(signal_hook::consts::SIGINT));
    assert_eq!(count_stored_runs(&directory.path().join("out")), 0);
}

#[test]
fn an_experiment_in_format_1_gets_its_report_but_no_new_run() {
    let specification = "problem = 'chain.csv'\nruns = 2\nepisodes = 3\nsettings.discount = 0.9";
    let directory = create_workspace(specification);
    fs::create_dir_all(directory.path().join("out/runs")).unwrap();
    for name in ["experiment.json", "runs/0-0.json", "runs/0-1.json"] {
        let fixture = Path::new("tests/fixtures/experiment-format-1").join(name);
        fs::copy(fixture, directory.path().join("out").join(name)).unwrap();
    }
    run_command(&directory, "experiment in/spec.toml --out out");
    assert!(read_outputs(&directory, "out")[0].contains("made by an earlier version"));

    fs::write(directory.path().join("in/other.toml"), specification.replace("0.9", "0.8")).unwrap();
    assert!(
        expect_rejection(&directory, "experiment in/other.toml --out out")
            .contains("different specification")
    );
    fs::remove_file(directory.path().join("out/runs/0-1.json")).unwrap();
    assert!(expect_rejection(&directory, "experiment in/spec.toml --out out").contains("incomplete"));
}

#[test]
fn a_finished_search_keeps_an_edited_settings_file() {
    let directory = create_workspace(SEARCH);
    run_command(&directory, "tune in/spec.toml --out out");
    let path = directory.path().join("out/settings.toml");
    fs::write(&path, "discount = 0.123").unwrap();
    let output = build_command(&directory, "tune in/spec.toml --out out").output().unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("has been edited"));
    assert_eq!(fs::read_to_string(path).unwrap(), "discount = 0.123");
}

/// At discount 0 every policy is optimal, so a candidate that chose its own test would pass at once.
#[test]
fn every_candidate_takes_the_test_of_the_starting_settings() {
    let search = "problem = 'FrozenLake-v1'\nsteps = 20000\npopulation = 4\ngenerations = 1\ntest_runs = 8\n";
    let directory = create_workspace(&format!("{search}ranges.discount.choice = [0]"));
    assert!(run_command(&directory, "tune in/spec.toml --out out").contains("starting settings are kept"));
    let settings: toml::Table =
        fs::read_to_string(directory.path().join("out/settings.toml")).unwrap().parse().unwrap();
    assert_eq!(settings.get("discount"), None);

    let directory = create_workspace(&format!("{search}ranges.problem.tolerance = [0, 1]"));
    assert!(expect_rejection(&directory, "tune in/spec.toml --out out").contains("changes the test"));
}

#[test]
fn a_model_edited_during_an_experiment_does_not_affect_it() {
    let directory = create_workspace(COMPARISON);
    let document = Document::read(&directory.path().join("in/spec.toml")).unwrap();
    let expected = run_experiment(&document, None, &ExperimentOptions::default()).unwrap();
    let edit_model =
        |_, _| fs::write(directory.path().join("in/chain.csv"), CHAIN.replace("10", "99")).unwrap();
    let options = ExperimentOptions { on_progress: &edit_model, ..ExperimentOptions::default() };
    assert_eq!(run_experiment(&document, None, &options).unwrap(), expected);
}

#[test]
fn a_source_problem_raises_the_initial_return_and_lowers_the_regret() {
    let specification = "problem = 'CliffWalking-v1'\nruns = 6\nsteps = 8000\n\
        agents = ['q-learning', { name = 'q-learning', label = 'transfer', source = 'CliffWalking-v1' }]";
    let results =
        run_experiment(&Document::parse(specification), None, &ExperimentOptions::default()).unwrap();
    let [scratch, transfer] = &results.groups[..] else { panic!("expected two groups") };
    assert_eq!(transfer.values("initial return"), [-13.0; 6]);
    assert_eq!(transfer.values("steps to pass"), [0.0; 6]);
    assert!(transfer.values("regret").iter().all(|regret| regret.abs() < 1e-9));
    assert!(scratch.values("regret").iter().all(|&regret| regret > 1.0));
    assert!(transfer.compare(scratch, "steps to pass").unwrap().statistic < 0.0);
}

#[test]
fn planning_and_learning_are_reported_by_name() {
    let specification = "problem = 'grid-robot'\nagents = ['q-learning', 'haql']\nruns = 1\nepisodes = 8";
    let results =
        run_experiment(&Document::parse(specification), None, &ExperimentOptions::default()).unwrap();
    let count_values =
        |metric| results.groups.iter().map(|group| group.values(metric).len()).collect::<Vec<_>>();
    assert_eq!((count_values("learned return"), count_values("planner return")), (vec![1, 1], vec![0, 1]));
    assert!(results.notes.iter().any(|note| note.code == "planner_evaluated"));
}

#[test]
fn the_specifications_in_the_manual_are_valid() {
    let blocks = include_str!("../../../../docs/experiments.md").split("```toml\n").skip(1);
    for specification in blocks.map(|block| block.split_once("```").unwrap().0) {
        if specification.contains("[ranges]") {
            let directory =
                create_workspace(&format!("population = 2\ngenerations = 1\ntest_runs = 1\n{specification}"));
            run_command(&directory, "tune in/spec.toml --out out");
        } else {
            // This shard has no runs.
            run_command(
                &create_workspace(specification),
                "experiment in/spec.toml --out out --shard 9999/10000",
            );
        }
    }
}
