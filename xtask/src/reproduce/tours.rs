//! Distributed Q-learning with and without advice, and the advised form on TSPLIB.

use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result};
use envs::tour::Salesman;
use experiments::plot::Plot;
use experiments::stats::mean;
use experiments::{Case, Record, Table};
use mdp_core::{Budget, Stream, train};
use qlambda::{Request, Session};
use rand::RngExt;
use tabular::tours::{DistributedQ, TourSettings, inverse_distance};

use super::Study;

/// The metric of early learning.
const EARLY_LENGTH: &str = "shortest tour after 100 rounds";
const ROUND_COUNT: usize = 100;
const CITY_COUNT: usize = 50;
const EXCESS: &str = "percent above the optimum";

/// Each instance's file under `tsplib/`, and its optimum. A quick run takes only the first three.
const INSTANCES: [(&str, f64); 8] = [
    ("ulysses16.tsp", 6859.0),
    ("gr17.tsp", 2085.0),
    ("br17.atsp", 39.0),
    ("bays29.tsp", 2020.0),
    ("att48.tsp", 10628.0),
    ("eil51.tsp", 426.0),
    ("berlin52.tsp", 7542.0),
    ("kroA100.tsp", 21282.0),
];

pub fn run(study: &mut Study) -> Result<()> {
    measure_acceleration(study)?;
    match study.data.clone() {
        Some(data) => measure_tsplib(study, &data.join("tsplib"))?,
        None => _ = study.report.text("The table of TSPLIB instances needs their files: give --data DIR."),
    }
    Ok(())
}

fn measure_acceleration(study: &mut Study) -> Result<()> {
    let mut generator = Stream::Environment.generator(0);
    let points: &[[f64; 2]] = &[(); CITY_COUNT].map(|()| generator.random());
    let build_case = |agent, is_advised: bool| {
        let settings = TourSettings { symmetric: true, ..TourSettings::default() };
        Case::new("random cities", agent, settings, move |&settings, seed| {
            let mut salesman = Salesman::from_points(points, seed)?;
            let mut agents = if is_advised {
                let heuristic = inverse_distance(CITY_COUNT, |from, to| salesman.get_distance(from, to));
                DistributedQ::advised(&salesman, heuristic, settings, seed)?
            } else {
                DistributedQ::new(&salesman, settings, seed)?
            };
            let mut shortest = Vec::new();
            for _ in 0..ROUND_COUNT {
                train(&mut agents, &mut salesman, Budget::Episodes(settings.agents))?;
                shortest.push(agents.best_tour().context("a round ended without a tour")?.length);
            }
            Ok(Record::new().cost(EARLY_LENGTH, shortest[ROUND_COUNT - 1]).curve("shortest tour", shortest))
        })
    };
    let results = study.run(
        "acceleration",
        study.size(30, 2),
        [build_case("unadvised", false), build_case("advised", true)],
    )?;
    let (unadvised, advised) = (&results.groups[0], &results.groups[1]);
    let plot = Plot::new("Fifty random cities in the unit square", "round", "shortest tour so far")
        .band("Distributed Q-learning", unadvised.curve("shortest tour"))
        .band("with advice", advised.curve("shortest tour"));
    study.report.text(
        "The paper names this algorithm and gives no figures. Here the advice is to go to a near city, and \
         early learning is measured by the shortest tour of the first 100 rounds, on fifty random cities.",
    );
    study.report.plot(plot);
    let claim = "Advice accelerates Distributed Q-learning";
    study.compare_groups(claim, EARLY_LENGTH, advised, unadvised);
    Ok(())
}

fn measure_tsplib(study: &mut Study, directory: &Path) -> Result<()> {
    let instances = &INSTANCES[..study.size(INSTANCES.len(), 3)];
    for (file, _) in instances {
        formats::tsplib::read(directory.join(file))?;
    }
    let cases = instances.iter().map(|&(file, optimum)| {
        Case::new(file, "advised", (), move |(), seed| {
            let start_time = Instant::now();
            let request = Request { seed, ..Request::new(directory.join(file).to_string_lossy()) };
            let length = -Session::new(&request)?.train(None)?.evaluation_return.unwrap_or(f64::NAN);
            let record = Record::new().cost(EXCESS, 100.0 * (length / optimum - 1.0));
            Ok(record.cost("seconds", start_time.elapsed().as_secs_f64()))
        })
    });
    let results = study.run("tsplib", study.size(30, 2), cases)?;

    let (mut rows, mut worst_mean) = (Vec::new(), 0.0_f64);
    for ((file, optimum), group) in instances.iter().zip(&results.groups) {
        let excess = group.values(EXCESS);
        let average = mean(&excess).with_context(|| format!("every run on {file} failed"))?;
        let optimal =
            format!("{} of {}", excess.iter().filter(|&&excess| excess == 0.0).count(), excess.len());
        let [worst, slowest] =
            [excess, group.values("seconds")].map(|all| all.into_iter().fold(0.0, f64::max));
        let cells = [format!("{average:.2}"), format!("{worst:.2}"), optimal, format!("{slowest:.2}")];
        rows.push([&[file.to_string(), optimum.to_string()][..], &cells].concat());
        worst_mean = worst_mean.max(average.value);
    }
    let header = ["instance", "optimum", "mean excess (%)", "worst (%)", "optimal runs", "slowest run (s)"];
    study
        .report
        .text("Instances from Reinelt's TSPLIB, with the defaults of qlambda train and no local search.")
        .table(Table::new(header).rows(rows));
    let evidence = format!("the mean excess is {worst_mean:.2}% on the hardest instance");
    study.verdict("With advice its tours come within 3% of the optimum", worst_mean <= 3.0, evidence);
    Ok(())
}
