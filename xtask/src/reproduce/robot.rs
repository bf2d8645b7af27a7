//! Table 1 and Figures 1 and 2 of Bianchi and Costa: HAQL against Q-learning on the grid robot.

use std::ops::Range;

use anyhow::{Context, Result};
use experiments::plot::Plot;
use experiments::stats::{mean, rounded};
use experiments::{Case, Group, Record, Table};
use mdp_core::Budget;
use qlambda::{Request, Session};

use super::Study;

/// The metric of the comparison.
pub const ADVISED_STEPS: &str = "steps in episodes 6–10";
/// The indices of the first episodes with advice.
const ADVISED_EPISODES: Range<usize> = 5..10;
/// The paper's mean steps in each of those episodes, for Q-learning and for HAQL, and its |t|.
const PAPER_RESULTS: [(u32, u32, f64); 5] =
    [(7902, 65, 4.942), (10108, 55, 5.295), (8184, 72, 3.644), (8941, 75, 5.803), (8747, 63, 5.015)];

pub fn run(study: &mut Study) -> Result<()> {
    let request = Request::new("grid-robot");
    let results = study.run("table-1", study.size(30, 2), build_cases("grid-robot", &request))?;
    let (unadvised, advised) = (&results.groups[0], &results.groups[1]);

    let header = ["episode", "Q-learning", "HAQL", "t", "paper: Q-learning", "paper: HAQL", "paper: t"];
    let rows =
        ADVISED_EPISODES.zip(PAPER_RESULTS).map(|(index, (paper_unadvised, paper_advised, paper_t))| {
            let metric = build_metric_name(index);
            [
                (index + 1).to_string(),
                format_mean(unadvised, &metric),
                format_mean(advised, &metric),
                unadvised
                    .compare(advised, &metric)
                    .map_or("no test".into(), |test| format!("{:.2}", test.statistic)),
                paper_unadvised.to_string(),
                paper_advised.to_string(),
                format!("{paper_t:.2}"),
            ]
        });
    study
        .report
        .text(
            "Table 1: the mean steps to the goal while learning, with the defaults of qlambda train grid-robot. \
             HAQL equals Q-learning until it computes its heuristic after the fifth episode.",
        )
        .table(Table::new(header).rows(rows));

    study.compare_groups(
        "Heuristic from Exploration accelerates Q-learning",
        ADVISED_STEPS,
        advised,
        unadvised,
    );
    let speedup = compute_speedup(unadvised, advised);
    let evidence = format!("{} times fewer {ADVISED_STEPS}", rounded(speedup));
    study.verdict("HAQL needs about a hundredth of the steps", speedup >= 80.0, evidence);

    compare_at_higher_epsilon(study, &request)?;

    let curves = Plot::new("Steps to the goal", "episode", "steps").log_y();
    study
        .report
        .plot(curves.band("Q-learning", unadvised.curve("steps")).band("HAQL", advised.curve("steps")));
    add_figures(study, &request)
}

/// The paper does not give its `ε`, so the comparison is repeated at the customary value.
fn compare_at_higher_epsilon(study: &mut Study, request: &Request) -> Result<()> {
    let mut request = request.clone();
    request.settings.set("exploration.epsilon_greedy", 0.1)?;
    let results = study.run("epsilon-0.1", study.size(30, 2), build_cases("grid-robot", &request))?;
    let [unadvised, advised] = [0, 1].map(|index| format_mean(&results.groups[index], ADVISED_STEPS));
    study.report.text(format!(
        "Both agents take a random action with probability 0.01. At 0.1, the mean {ADVISED_STEPS} are \
         {unadvised} for Q-learning and {advised} for HAQL."
    ));
    Ok(())
}

/// Builds the cases of ten episodes of Q-learning and of HAQL, on the problem of `request`.
pub fn build_cases<'a>(name: &str, request: &'a Request) -> [Case<'a>; 2] {
    ["q-learning", "haql"].map(|agent| {
        Case::new(name, agent, (), move |(), seed| {
            let request = Request { agent: Some(agent.into()), seed, ..request.clone() };
            let report =
                Session::new(&request)?.train(Some(Budget::Episodes(ADVISED_EPISODES.end as u64)))?;
            let steps: Vec<f64> = report.episode_steps.iter().map(|&steps| steps as f64).collect();
            let mean_steps = steps[ADVISED_EPISODES].iter().sum::<f64>() / ADVISED_EPISODES.len() as f64;
            let mut record = Record::new().cost(ADVISED_STEPS, mean_steps);
            for index in ADVISED_EPISODES {
                record = record.cost(build_metric_name(index), steps[index]);
            }
            Ok(record.curve("steps", steps))
        })
    })
}

/// Returns the ratio of the two groups' mean [`ADVISED_STEPS`].
pub fn compute_speedup(unadvised: &Group, advised: &Group) -> f64 {
    compute_mean(unadvised, ADVISED_STEPS) / compute_mean(advised, ADVISED_STEPS)
}

/// Returns the mean of `metric`, or NaN if every run failed.
pub fn compute_mean(group: &Group, metric: &str) -> f64 {
    mean(&group.values(metric)).map_or(f64::NAN, |mean| mean.value)
}

/// Formats the mean of `metric` with its interval.
pub fn format_mean(group: &Group, metric: &str) -> String {
    group.summary(metric).map_or("no runs".into(), |summary| summary.mean.to_string())
}

/// Builds the plot of `session` that has the given `name`.
pub fn build_plot(session: &Session, name: &str) -> Result<Plot> {
    let entry = session.build_plots(0)?.into_iter().find(|(plot_name, _)| *plot_name == name);
    Ok(entry.with_context(|| format!("the session has no plot `{name}`"))?.1)
}

fn build_metric_name(episode_index: usize) -> String {
    format!("steps in episode {}", episode_index + 1)
}

fn add_figures(study: &mut Study, request: &Request) -> Result<()> {
    let train_five_episodes = |agent: &str| {
        let mut session = Session::new(&Request { agent: Some(agent.into()), ..request.clone() })?;
        session.train(Some(Budget::Episodes(5))).map(|_| session)
    };
    let (unadvised, advised) = (train_five_episodes("q-learning")?, train_five_episodes("haql")?);
    study.report.text(
        "Figure 1: the visits of the first five episodes, the map estimated from them, and the heuristic.",
    );
    study.report.plot(build_plot(&advised, "visits")?).plot(build_plot(&advised, "sketch")?);
    study.feature("robot-heuristic", build_plot(&advised, "heuristic")?);
    study.report.text("Figure 2: the sixth episode of Q-learning, and then of HAQL, on the true map.");
    study.report.plot(build_plot(&unadvised, "next-episode")?);
    study.feature("robot-path", build_plot(&advised, "next-episode")?);
    Ok(())
}
