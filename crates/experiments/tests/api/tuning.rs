use std::assert_matches;
use std::collections::{HashMap, HashSet};
use std::sync::Mutex;

use experiments::tune::{Range, Search, Settings, Verdict};
use experiments::{Case, Error, Record, RunOptions};
use mdp_core::Stream;
use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::build_dice_case;

#[derive(Clone, Serialize, Deserialize)]
struct TestSettings {
    rate: f64,
    offset: f64,
    layers: i64,
    kind: String,
}

fn build_small_settings() -> Settings {
    Settings { population: 4, generations: 2, runs: 2, test_runs: 3, ..Settings::default() }
}

/// The noisy score peaks at 0 for (0.01, 0.3, 5, "b"). Above a rate of 0.3, half of the runs score
/// far more and the others diverge.
#[test]
fn the_search_finds_a_noisy_maximum_and_avoids_settings_that_diverge() {
    let start = TestSettings { rate: 0.2, offset: -1.0, layers: 1, kind: "a".into() };
    let case = Case::new("quadratic", "optimiser", start, |settings, seed| {
        let noise = Stream::Agent.generator(seed ^ settings.offset.to_bits()).random_range(-0.2..0.2);
        let errors =
            [settings.rate.log10() + 2.0, 2.0 * (settings.offset - 0.3), (settings.layers - 5) as f64 / 3.0];
        let score =
            noise - errors.map(|error| error * error).iter().sum::<f64>() - f64::from(settings.kind != "b");
        let unstable_score = if noise > 0.0 { 100.0 } else { f64::NAN };
        Ok(Record::new().score("score", if settings.rate > 0.3 { unstable_score } else { score }))
    });
    let tuned = Search::new(case, Settings::default())
        .range("rate", Range::Log(1e-5, 1.0))
        .range("offset", Range::Linear(-1.0, 1.0))
        .range("layers", Range::Integer(1, 8))
        .range("kind", Range::Choice(vec!["a".into(), "b".into(), "c".into()]))
        .run()
        .unwrap();
    let [start, winner] = [0, 1].map(|group| tuned.test.groups[group].summary("score").unwrap().mean.value);
    assert!(start < -10.0 && (-0.4..0.1).contains(&winner), "{start}, then {winner} at {:?}", tuned.winner);
    assert_eq!(tuned.verdict, Verdict::Better);
}

#[test]
fn the_winner_is_tested_on_seeds_that_the_search_never_saw() {
    let (seeds, last) = (Mutex::new(Vec::new()), Mutex::new((0, 0)));
    let tuned = Search::new(build_dice_case(|seed| seeds.lock().unwrap().push(seed)), build_small_settings())
        .range("sides", Range::Integer(2, 20))
        .options(RunOptions {
            progress: Box::new(|count, total| *last.lock().unwrap() = (count, total)),
            ..RunOptions::default()
        })
        .run()
        .unwrap();
    let seeds = seeds.into_inner().unwrap();
    let searched: HashSet<_> = seeds[..seeds.len() - 6].iter().collect();
    assert!(tuned.test.groups[1].runs.iter().all(|run| !searched.contains(&run.seed)));
    assert_eq!(last.into_inner().unwrap(), (seeds.len(), seeds.len()));
}

#[test]
fn a_stored_search_is_reused_and_another_is_rejected() {
    let directory = tempfile::tempdir().unwrap();
    let search = |case, high| {
        Search::new(case, build_small_settings()).range("sides", Range::Integer(2, high)).run_in(&directory)
    };
    let first = search(build_dice_case(|_| ()), 20).unwrap();
    assert_eq!(search(build_dice_case(|_| panic!("run again")), 20).unwrap(), first);
    assert_matches!(search(build_dice_case(|_| ()), 21), Err(Error::Occupied { .. }));
}

#[test]
fn invalid_ranges_and_objectives_are_named() {
    let get_error = |objective: &str, key, range| {
        let settings = Settings { objective: Some(objective.into()), ..build_small_settings() };
        Search::new(build_dice_case(|_| ()), settings).range(key, range).run().unwrap_err().to_string()
    };
    assert!(get_error("throws", "payout.scale", Range::Log(0.0, 1.0)).contains("`payout.scale`"));
    assert!(get_error("throws", "sides", Range::Linear(1.5, 3.0)).contains("sides = 1.5"));
    assert!(get_error("luck", "sides", Range::Integer(1, 3)).contains("[\"throws\", \"winnings\"]"));
}

#[test]
fn early_censoring_ranks_below_a_late_success() {
    let case = Case::new("", "", HashMap::from([("stops_early".to_owned(), true)]), |settings, _| {
        let (reached, limit) = if settings["stops_early"] { (None, 5.0) } else { (Some(50.0), 90.0) };
        Ok(Record::new().time_to_goal("steps", reached, limit))
    });
    let tuned = Search::new(case, Settings { test_runs: 10, ..build_small_settings() })
        .range("stops_early", Range::Choice(vec![true.into(), false.into()]))
        .run();
    assert_eq!(tuned.unwrap().winner["stops_early"], false);
}

/// Searches `gain` in [0, 1], from 0. `measure` also receives whether the run is in the closing test.
fn tune_gain(measure: impl Fn(f64, bool) -> Record + Send + Sync) -> experiments::tune::Tuned {
    let is_in_test = |seed| (0..30).any(|run| Stream::Run(run).seed(Stream::Evaluation.seed(0)) == seed);
    let case = Case::new("", "", HashMap::from([("gain".to_owned(), 0.0)]), |settings, seed| {
        Ok(measure(settings["gain"], is_in_test(seed)))
    });
    Search::new(case, Settings { test_runs: 30, ..build_small_settings() })
        .range("gain", Range::Linear(0.0, 1.0))
        .run()
        .unwrap()
}

#[test]
fn there_is_no_winner_unless_the_test_supports_one() {
    let all_censored =
        tune_gain(|gain, _| Record::new().time_to_goal("steps", None, 90.0 - gain).score("return", gain));
    let overfitted =
        tune_gain(|gain, is_in_test| Record::new().score("return", if is_in_test { -gain } else { gain }));
    let diverging = tune_gain(|gain, is_in_test| {
        Record::new().score("return", if is_in_test && gain > 0.0 { f64::NAN } else { gain })
    });
    for (tuned, expected) in
        [(all_censored, Verdict::Inconclusive), (overfitted, Verdict::Worse), (diverging, Verdict::Worse)]
    {
        assert_eq!(tuned.verdict, expected);
        assert!(tuned.winner.is_empty() && !tuned.candidate.is_empty());
    }
}
