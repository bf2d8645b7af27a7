use std::collections::HashSet;
use std::fs;

use experiments::stats::Outcome::{Censored, Observed};
use experiments::stats::{compare_paired, welch};
use experiments::{Case, Cell, Experiment, Record, Results};
use mdp_core::Stream;
use rayon::ThreadPoolBuilder;
use serde_json::{Value, json};

use crate::build_dice_case;

/// The index of the run that has `seed`.
fn find_run_index(seed: u64) -> usize {
    (0..).position(|run| Stream::Run(run).seed(0) == seed).unwrap()
}

#[test]
fn results_are_the_same_on_one_thread_and_on_four() {
    let run_on_threads = |threads| {
        let pool = ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| {
            Experiment::new("", 20).case(build_dice_case(|_| ()).vary("sides", [2, 6])).run().unwrap()
        })
    };
    assert_eq!(run_on_threads(1), run_on_threads(4));
    assert_eq!(run_on_threads(1).report().html(), run_on_threads(4).report().html());
}

#[test]
fn neighbouring_seeds_share_no_run() {
    let runs = |seed| {
        Experiment::new("", 4).seed(seed).case(build_dice_case(|_| ())).run().unwrap().groups.remove(0).runs
    };
    assert_eq!([0, 1].into_iter().flat_map(runs).map(|run| run.seed).collect::<HashSet<_>>().len(), 8);
}

#[test]
fn a_grid_tries_every_combination_and_reaches_nested_settings() {
    let case = build_dice_case(|_| ()).vary("sides", [1, 2]).vary("payout.scale", [1.0, 3.0]);
    let results = Experiment::new("", 2).case(case).run().unwrap();
    assert_eq!(results.groups.len(), 4);
    assert_eq!(results.groups[1].variant.label(), "thrower, sides = 1, payout.scale = 3.0");
    assert_eq!(results.groups[1].values("winnings"), [15.0, 15.0]);
}

#[test]
fn invalid_settings_and_sizes_are_rejected_before_any_run() {
    let case = || build_dice_case(|_| panic!("a run started"));
    let get_error =
        |runs, invalid| Experiment::new("", runs).case(case()).case(invalid).run().unwrap_err().to_string();
    assert!(get_error(1, case().vary("side", [2])).contains("no setting `side`"));
    assert!(get_error(1, case().vary("sides", ["many"])).contains("sides = many"));
    assert!(get_error(1, case().vary("sides", [0; 0])).contains("empty list"));
    assert!(get_error(0, case()).contains("`runs` is 0"));
    assert!(get_error(usize::MAX, case()).contains("`runs`"));
    assert!(
        get_error(1, (0..70).fold(case(), |case, key| case.vary(key.to_string(), [1, 2])))
            .contains("variants")
    );
}

#[test]
fn failed_runs_are_counted_and_not_imputed() {
    let record = |score, limit| Record::new().score("return", score).time_to_goal("steps", Some(3.0), limit);
    let unstable = Case::new("problem", "unstable", (), |(), seed| match find_run_index(seed) {
        0 => Err("no power".into()),
        1 => panic!("run {}", 1),
        2 => Ok(record(f64::NAN, 9.0)),
        _ => Ok(record(10.0, 9.0)),
    });
    let stable = Case::new("problem", "stable", (), |(), _| Ok(record(4.0, 1000.0)));
    let broken = Case::new("problem", "broken", (), |(), _| Err("never".into()));
    let results = Experiment::new("", 4).cases([unstable, stable, broken]).run().unwrap();
    let [unstable, _, broken] = &results.groups[..] else { panic!("expected three groups") };

    let messages: Vec<_> = unstable.runs.iter().filter_map(|run| run.record.clone().err()).collect();
    assert_eq!(messages, ["no power", "panicked: run 1", "diverged: `return` is NaN"]);
    assert_eq!(unstable.values("return"), [10.0]);
    assert_eq!(unstable.outcomes("steps"), [Censored(9.0), Censored(9.0), Censored(9.0), Observed(3.0)]);
    assert_eq!(unstable.failure_rate().unwrap().value, 0.75);
    assert_eq!((broken.summary("return"), broken.summary("steps")), (None, None));
    assert!(results.digest(None).contains("3 [30%, 95%]"));
}

/// Reads one column of the summary.
fn collect_column(results: &Results, name: &str) -> Vec<Cell<'static>> {
    let table = results.tabulate_summary();
    let index = table.columns.iter().position(|column| column == name).unwrap();
    let convert = |cell: &Cell<'_>| match *cell {
        Cell::Real(value) => Cell::Real(value),
        Cell::Bool(value) => Cell::Bool(value),
        _ => Cell::Missing,
    };
    table.rows.map(|row| convert(&row[index])).collect()
}

#[test]
fn variants_that_never_reach_the_goal_do_not_differ() {
    let case = |agent: &str, limit: f64| {
        Case::new("", agent, (), move |(), seed| {
            Ok(Record::new().time_to_goal("steps", None, limit + find_run_index(seed) as f64))
        })
    };
    let results = Experiment::new("", 10).cases([case("a", 100.0), case("b", 900.0)]).run().unwrap();
    assert_eq!(collect_column(&results, "p"), [Cell::Missing, Cell::Real(1.0)]);
    assert_eq!(collect_column(&results, "mean_is_lower_bound"), vec![Cell::Bool(true); 2]);
    assert_eq!(collect_column(&results, "mean_high"), vec![Cell::Real(f64::INFINITY); 2]);
}

#[test]
fn p_values_pair_runs_by_seed_and_are_adjusted_for_the_number_of_variants() {
    let case = build_dice_case(|_| ()).vary("payout.scale", [1.0, 1.01, 1.0]);
    let results = Experiment::new("", 6).case(case).run().unwrap();
    let [baseline, scaled] = [0, 1].map(|index| results.groups[index].values("winnings"));
    let p = compare_paired(&scaled, &baseline).unwrap().p;
    assert!(p < 1e-3 && welch(&scaled, &baseline).unwrap().p > 0.5);
    // Each variant has a row for `throws`, then one for `winnings`.
    assert_eq!(collect_column(&results, "p_adjusted")[3], Cell::Real(2.0 * p));
}

#[test]
fn the_report_shows_every_setting_in_which_variants_differ() {
    let case = |agent: &str, settings: Value| {
        Case::new("", agent, settings, |_, _| Ok(Record::new().score("x", 1.0)))
    };
    let first = case("first", json!({ "discount": 0.9, "exploration": { "epsilon": 0.3 } }));
    let second = case("second", json!({ "discount": 0.9, "exploration": { "temperature": 40 } }));
    let digest = Experiment::new("", 1).cases([first, second]).run().unwrap().digest(None);
    assert!(digest.contains("| first  | exploration.epsilon     | 0.3   |"), "{digest}");
    assert!(digest.contains("| second | exploration.temperature | 40    |"), "{digest}");
    assert!(!digest.contains("discount"), "{digest}");
}

#[test]
fn a_run_that_stops_early_keeps_its_last_value_in_the_mean_curve() {
    let curves = [&[0.0, 10.0][..], &[0.0, 2.0, 4.0]];
    let case = Case::new("", "", (), |(), seed| {
        Ok(Record::new().curve("return", curves[find_run_index(seed)].to_vec()))
    });
    let curve = Experiment::new("", 2).case(case).run().unwrap().groups[0].curve("return");
    let means: Vec<_> = curve.iter().map(|(episode, mean)| (*episode, mean.value)).collect();
    assert_eq!(means, [(1.0, 0.0), (2.0, 6.0), (3.0, 7.0)]);
}

#[test]
fn files_are_tidy_and_text_is_escaped() {
    let directory = tempfile::tempdir().unwrap();
    let record =
        Record::new().time_to_goal("steps to pass", None, 7.0).score("return", -1.5).curve("gain", [2.0]);
    let case = Case::new("=1;=2", "<script>, \"a\"", (), |(), _| Ok(record.clone()));
    Experiment::new("<script>", 1).case(case).run_in(&directory).unwrap();

    let read = |name| fs::read_to_string(directory.path().join(name)).unwrap();
    let (identity, seed) = ("\"'=1;=2\",\"<script>, \"\"a\"\"\"", Stream::Run(0).seed(0));
    let header = "problem,agent,run,seed,steps_to_pass,return,steps_to_pass_censored,failure";
    assert_eq!(read("runs.csv"), format!("{header}\n{identity},0,{seed},7,-1.5,true,\n"));
    assert_eq!(read("curves.csv"), format!("problem,agent,run,episode,gain\n{identity},0,1,2\n"));
    assert!(read("summary.csv").contains(&format!("{identity},return,1,0,,-1.5,,,-1.5,-1.5,,,,,,0,0,")));
    assert!(!read("report.html").contains("<script") && !read("report.html").contains("NaN"));
}

#[test]
fn regrets_on_one_problem_share_the_best_reference() {
    let case = |problem: &str, agent: &str, average: f64, last: f64| {
        Case::new(problem, agent, (), move |(), seed| {
            Ok(Record::new().regret("regret", average, last + find_run_index(seed) as f64))
        })
    };
    let cases = [case("a", "slow", 2.0, 3.0), case("a", "fast", 8.0, 9.0), case("b", "slow", 1.0, 1.0)];
    let results = Experiment::new("", 3).cases(cases).run().unwrap();
    let regrets: Vec<_> = results.groups.iter().map(|group| group.values("regret")).collect();
    assert_eq!(regrets, [[8.0; 3], [2.0; 3], [1.0; 3]]);
}
