//! Tables 5.1 and 5.2: the paper's numbers, the printed settings, and the library's defaults.

use agents::NeuralQ;
use agents::online::{self, Learner, Target};
use anyhow::Result;
use experiments::plot::Plot;
use experiments::{Case, Group, Table};
use serde::{Deserialize, Serialize};

use super::count::{EXPLORING_METRIC, GREEDY_METRIC, count_episodes};
use super::printed::UnstatedSettings;
use super::{Problem, Study, TRACE_DECAYS, verdicts};

const TARGETS: [(&str, Target); 2] = [("off-policy", Target::OffPolicy), ("on-policy", Target::OnPolicy)];

/// One cell's settings in the rows with the printed constants.
#[derive(Clone, Serialize, Deserialize)]
struct PrintedSettings {
    trace_decay: f64,
    unstated: UnstatedSettings,
}

pub fn reproduce_table<P: Problem>(study: &mut Study) -> Result<()> {
    let runs = study.size(50, 3);
    let [printed_limit, online_limit, replay_limit] = study.size([1000, 500, 300], [100, 100, 50]);
    let printed = TARGETS.map(|(name, target)| {
        let settings = PrintedSettings { trace_decay: 0.0, unstated: P::UNSTATED };
        Case::new(P::NAME, format!("printed, {name}"), settings, move |cell, seed| {
            count_episodes::<P>(
                cell.unstated.build_learner::<P>(target, cell.trace_decay, seed)?,
                printed_limit,
            )
        })
    });
    let online = TARGETS.map(|(name, target)| {
        let settings = online::Settings { target, ..Default::default() };
        Case::new(P::NAME, format!("online, {name}"), settings, move |settings, seed| {
            count_episodes::<P>(Learner::tiles(&P::default(), settings.clone(), seed)?, online_limit)
        })
    });
    let replay = Case::new(P::NAME, "replay, off-policy", agents::Settings::default(), |settings, seed| {
        count_episodes::<P>(NeuralQ::new(&P::default(), settings.clone(), seed)?, replay_limit)
    });
    let cases = printed.into_iter().chain(online).chain([replay]);
    let results = study.run("table", runs, cases.map(|case| case.vary("trace_decay", TRACE_DECAYS)))?;
    let rows: Vec<&[Group]> = results.groups.chunks(TRACE_DECAYS.len()).collect();

    let published = TARGETS.iter().zip(P::PUBLISHED).map(|((name, _), means)| {
        [format!("paper, {name}")].into_iter().chain(means.map(|mean| mean.to_string()))
    });
    let table =
        || Table::new(["learner".into()].into_iter().chain(TRACE_DECAYS.map(|decay| format!("λ = {decay}"))));
    study
        .report
        .text(format!(
            "{}: mean episodes until the greedy policy achieves {}, then the number of runs that passed. \
             Runs stop at {printed_limit} episodes (printed), {online_limit} (online) and {replay_limit} (replay).",
            P::TABLE,
            P::default().get_goal(),
        ))
        .table(table().rows(published).rows(rows.iter().map(|row| format_row(row, GREEDY_METRIC))))
        .text("The same runs, counted until a training episode passes with its exploration on:")
        .table(table().rows(rows.iter().map(|row| format_row(row, EXPLORING_METRIC))));
    study.report.text(format!(
        "For the settings that the paper does not state, the printed rows use {}.",
        P::UNSTATED
    ));
    study.feature(&format!("{}-table", P::NAME), plot_means::<P>(&rows));

    verdicts::check_published_table::<P>(study, &rows[..2]);
    for (form, rows) in [("printed", &rows[..2]), ("online", &rows[2..4]), ("replay", &rows[4..])] {
        verdicts::check_claims(study, &format!("{}, {form}", P::NAME), rows);
    }
    Ok(())
}

fn format_row(row: &[Group], metric: &str) -> Vec<String> {
    let cell = |group: &Group| {
        let passed = group.summary(metric).map(|summary| (summary.runs - summary.censored, summary.mean));
        let diverged =
            if group.failures() > 0 { format!(" ({} diverged)", group.failures()) } else { String::new() };
        match passed {
            None | Some((0, _)) => format!("0/{}{diverged}", group.runs.len()),
            Some((passed, mean)) => format!("{mean:.0}, {passed}/{}{diverged}", group.runs.len()),
        }
    };
    [row[0].variant.agent.clone()].into_iter().chain(row.iter().map(cell)).collect()
}

/// Cells in which no run passed are left out: their limit would look like a result.
fn plot_means<P: Problem>(rows: &[&[Group]]) -> Plot {
    let title = format!("{}: {}, with 95% intervals", P::TABLE, P::NAME);
    let plot = Plot::new(title, "trace decay λ", "mean episodes to pass, or to the limit").log_y();
    let plot = rows.iter().fold(plot, |plot, row| {
        let mean = |group: &Group| {
            group.summary(GREEDY_METRIC).filter(|all| all.censored < all.runs).map(|all| all.mean)
        };
        let means = TRACE_DECAYS.into_iter().zip(*row).filter_map(|(x, group)| Some((x, mean(group)?)));
        let suffix = if row.iter().any(|group| mean(group).is_some()) { "" } else { " (none passed)" };
        plot.band(format!("{}{suffix}", row[0].variant.agent), means)
    });
    TARGETS.iter().zip(P::PUBLISHED).fold(plot, |plot, ((name, _), means)| {
        plot.points(format!("paper, {name}"), TRACE_DECAYS.into_iter().zip(means))
    })
}
