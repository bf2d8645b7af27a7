//! The standard report of an experiment.

use itertools::Itertools;
use serde_json::Value;

use super::document::Report;
use super::plots::add_plots;
use super::table::Table;
use crate::group::Group;
use crate::record::MetricKind;
use crate::results::{ProblemResults, Results};
use crate::stats::{Estimate, format_p_value, rounded};
use crate::variant::{Variant, format_value};

const METHODS: &str = "Brackets hold 95% confidence intervals. IQM is the interquartile mean. A run that never \
    reached the goal is censored at its limit, and ≥ marks an estimate that is therefore a lower bound. Each \
    variant is compared with the first row of its table, pairing the runs that share a seed: times by the \
    log-rank test, other metrics by Student's t-test. The p-values are two-sided, and adjusted by Holm's \
    method for the number of rows.";

const FAILURE_METHODS: &str = "A failed run counts as not reaching the goal. The other metrics and the curves \
    describe only the runs that finished.";

/// The text of a cell without a value.
const MISSING: &str = "–";

impl Results {
    /// The notes, a table and a plot of each metric and curve on each problem, the failures and the settings.
    pub fn report(&self) -> Report {
        let mut report = Report::new(&self.title);
        report.text(METHODS);
        for note in &self.notes {
            report.text(format!("Note: {note}"));
        }
        for results in self.split_by_problem() {
            report.heading(results.problem);
            add_tables(&mut report, &results, &results.metrics);
            add_plots(&mut report, &results);
        }
        add_failures(&mut report, self);
        let settings =
            self.groups.iter().map(|Group { variant, .. }| [variant.to_string(), format_settings(variant)]);
        report.heading("Settings").table(Table::new(["variant", "settings"]).rows(settings));
        report
    }

    /// For a terminal: each problem's table of the `metric` named, or else of its first, and the
    /// settings in which its variants differ.
    pub fn digest(&self, metric: Option<&str>) -> String {
        let mut report = Report::new("");
        for results in self.split_by_problem() {
            match results.metrics.iter().find(|(name, _)| metric.is_none_or(|metric| metric == *name)) {
                Some(&metric) => add_tables(&mut report, &results, &[metric]),
                None => _ = report.text(format!("{}: no run gave a metric.", results.problem)),
            }
        }
        report.markdown()
    }
}

fn add_tables(report: &mut Report, results: &ProblemResults<'_>, metrics: &[(&str, MetricKind)]) {
    for &(name, kind) in metrics {
        let better = if kind == MetricKind::Score { "higher" } else { "lower" };
        report.text(format!("{}, {name} ({better} is better):", results.problem));
        report.table(tabulate_metric(results, name, kind));
    }
    if let Some(table) = tabulate_differences(&results.groups) {
        report.text("The variants also differ in these settings:").table(table);
    }
}

fn tabulate_metric(results: &ProblemResults<'_>, name: &str, kind: MetricKind) -> Table {
    let has_failures = results.groups.iter().any(|group| group.failures() > 0);
    let has_goal = kind == MetricKind::TimeToGoal;
    let header = (["agent", "runs"].into_iter())
        .chain(has_failures.then_some("failed"))
        .chain(has_goal.then_some("reached"))
        .chain(["mean", "median", "IQM", if has_goal { "p (log-rank)" } else { "p (paired)" }]);

    let rows = results.groups.iter().zip(results.compare_with_baseline(name)).map(|(group, comparison)| {
        let summary = group.summary(name);
        let failed = group.failure_rate().map(|rate| format_count(group.failures(), rate));
        let reached = summary.map(|all| format_count(all.runs - all.censored, all.success_rate));
        let cells = ([Some(group.variant.label()), Some(group.runs.len().to_string())].into_iter())
            .chain(has_failures.then_some(failed))
            .chain(has_goal.then_some(reached))
            .chain([
                summary.map(|all| all.mean.to_string()),
                summary.map(|all| format!("{}{}", all.median.prefix(), rounded(all.median.value))),
                summary.map(|all| all.interquartile_mean.to_string()),
                comparison.map(|comparison| format_p_value(comparison.adjusted_p)),
            ]);
        cells.map(|cell| cell.unwrap_or_else(|| MISSING.into()))
    });
    Table::new(header).rows(rows)
}

/// Formats a number of runs, with the interval of their `rate`.
fn format_count(count: usize, rate: Estimate) -> String {
    let [low, high] = rate.interval.unwrap_or_default().map(|limit| 100.0 * limit);
    format!("{count} [{low:.0}%, {high:.0}%]")
}

/// Lists every resolved setting that is not the same in all `groups`, and that no label shows already.
/// One that all the variants of an agent have is listed once, under the agent's name.
fn tabulate_differences(groups: &[&Group]) -> Option<Table> {
    let settings: Vec<_> = (groups.iter())
        .flat_map(|Group { variant, .. }| {
            variant.list_settings().into_iter().map(move |setting| (variant, setting))
        })
        .collect();
    let counts = settings.iter().counts_by(|(_, setting)| setting);
    let counts_by_agent = settings.iter().counts_by(|(variant, setting)| (&variant.agent, setting));
    let variant_counts = groups.iter().counts_by(|group| &group.variant.agent);

    let mut rows = Vec::new();
    for (variant, setting @ (key, value)) in &settings {
        let is_in_label = variant.changes.contains_key(key) || (key == "agent" && **value == variant.agent);
        if counts[setting] < groups.len() && !is_in_label {
            let is_shared = counts_by_agent[&(&variant.agent, setting)] == variant_counts[&variant.agent];
            let label = if is_shared { variant.agent.clone() } else { variant.label() };
            rows.push([label, key.clone(), format_value(value)]);
        }
    }
    (!rows.is_empty()).then(|| Table::new(["agent", "setting", "value"]).rows(rows.into_iter().unique()))
}

fn format_settings(variant: &Variant) -> String {
    let format_setting = |(key, value): (String, &Value)| match key.as_str() {
        "" => format_value(value),
        _ => format!("{key} = {}", format_value(value)),
    };
    variant.list_settings().into_iter().map(format_setting).join(", ")
}

fn add_failures(report: &mut Report, results: &Results) {
    let describe_failures = |group: &Group| {
        let (seed, message) =
            group.runs.iter().find_map(|run| Some((run.seed, run.record.as_ref().err()?)))?;
        let count = format!("{} of {}", group.failures(), group.runs.len());
        Some([group.variant.to_string(), count, seed.to_string(), message.clone()])
    };
    let rows: Vec<_> = results.groups.iter().filter_map(describe_failures).collect();
    if !rows.is_empty() {
        let table = Table::new(["variant", "failed", "first seed", "its message"]).rows(rows);
        report.heading("Failed runs").text(FAILURE_METHODS).table(table);
    }
}
