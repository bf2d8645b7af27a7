//! Minimax-Q with and without advice, and against Q-learning, on Littman's soccer.

use anyhow::{Context, Result};
use experiments::plot::Plot;
use experiments::stats::mean;
use experiments::{Case, Group, Record, Table};
use mdp_core::Budget;
use qlambda::{Report, Request, Session};

use super::Study;

/// The measure of early learning: goals scored minus goals conceded while training.
const EARLY: &str = "goal difference in the first 50,000 steps";
const EARLY_STEPS: u64 = 50_000;
const BLOCK_COUNT: u64 = 100;
const BEST_RESPONSE: &str = "value_against_best_response";
const METRIC_KEYS: [&str; 3] = ["value_against_random", BEST_RESPONSE, "game_value"];
/// Each agent, and who it trains against.
const PAIRINGS: [(&str, &str); 5] = [
    ("q-learning", "random"),
    ("minimax-q", "random"),
    ("ha-minimax-q", "random"),
    ("q-learning", "learner"),
    ("minimax-q", "learner"),
];

pub fn run(study: &mut Study) -> Result<()> {
    let steps = study.size(1_000_000, EARLY_STEPS);
    let cases = PAIRINGS.map(|(agent, opponent)| {
        Case::new(format!("against {opponent}"), agent, (), move |(), seed| {
            let mut request = Request { agent: Some(agent.into()), seed, ..Request::new("soccer") };
            request.settings.set("problem.opponent", opponent)?;
            Ok(build_record(&Session::new(&request)?.train(Some(Budget::Steps(steps)))?)?)
        })
    });
    let results = study.run("soccer", study.size(30, 2), cases)?;
    let group = |index: usize| &results.groups[index];
    let format_mean = |group: &Group, name: &str, digits: usize| {
        mean(&group.values(name)).map_or("no runs".into(), |mean| format!("{mean:.digits$}"))
    };

    let header = ["agent", "trained against", EARLY, "value against random", "value against best response"];
    let rows = PAIRINGS.iter().zip(&results.groups).map(|(&(agent, opponent), group)| {
        [
            agent.into(),
            opponent.into(),
            format_mean(group, EARLY, 0),
            format_mean(group, METRIC_KEYS[0], 3),
            format_mean(group, METRIC_KEYS[1], 3),
        ]
    });
    let game_value = mean(&group(0).values("game_value")).context("every run failed")?.value;
    let plot = Plot::new("Training against a random player", "steps", "goal difference per 1,000 steps");
    let plot = [(1, "Minimax-Q"), (2, "with advice")].into_iter().fold(plot, |plot, (index, label)| {
        let curve = group(index).curve("goal difference").into_iter();
        plot.band(label, curve.map(|(block, estimate)| (block * (steps / BLOCK_COUNT) as f64, estimate)))
    });
    study
        .report
        .text(format!(
            "The paper names this algorithm and gives no figures. Here the advice is to go for the goal when in \
             possession. Values are exact discounted returns from the kick-off after {steps} steps of training. \
             The game's value is {:.3}: no strategy can do better against its best response.",
            (game_value * 1e3).round() / 1e3 + 0.0
        ))
        .table(Table::new(header).rows(rows))
        .plot(plot);

    study.compare_groups("Advice accelerates Minimax-Q", EARLY, group(1), group(2));
    for (q_learning, minimax, opponent) in [(0, 1, "a random player"), (3, 4, "its own kind")] {
        let claim = format!("Trained against {opponent}, Q-learning is easier to exploit than Minimax-Q");
        let [lower, higher] = [q_learning, minimax].map(|index| group(index).values(BEST_RESPONSE));
        study.compare_samples(claim, "value against the exact best response", &lower, &higher);
    }
    Ok(())
}

fn build_record(report: &Report) -> Result<Record> {
    let (mut step, mut early, mut blocks) = (0, 0.0, [0.0; BLOCK_COUNT as usize]);
    for (steps, goals) in report.episode_steps.iter().zip(&report.episode_returns) {
        step += steps;
        early += if step <= EARLY_STEPS { *goals } else { 0.0 };
        blocks[((step - 1) * BLOCK_COUNT / report.steps) as usize] +=
            goals * (1_000 * BLOCK_COUNT) as f64 / report.steps as f64;
    }
    METRIC_KEYS.into_iter().try_fold(
        Record::new().score(EARLY, early).curve("goal difference", blocks),
        |record, key| {
            let value = report
                .metrics
                .iter()
                .find(|metric| metric.key == key)
                .and_then(|metric| metric.value.as_f64());
            Ok(record.score(key, value.with_context(|| format!("the report has no `{key}`"))?))
        },
    )
}
