//! The plots of the standard report.

use itertools::Itertools;

use super::document::Report;
use crate::group::Group;
use crate::plot::Plot;
use crate::record::MetricKind;
use crate::results::ProblemResults;

/// The number of distinct colours. Further variants go in another plot.
const MAX_SERIES: usize = 8;
/// The maximum number of variants that are plotted for one problem. The tables hold them all.
const MAX_PLOTTED_VARIANTS: usize = 6 * MAX_SERIES;

/// Adds the distribution of each metric, and the mean of each curve that is not constant.
pub(super) fn add_plots(report: &mut Report, results: &ProblemResults<'_>) {
    let variant_count = results.groups.len();
    for groups in results.groups[..variant_count.min(MAX_PLOTTED_VARIANTS)].chunks(MAX_SERIES) {
        for &(name, kind) in &results.metrics {
            report.plot(plot_distribution(results.problem, groups, name, kind));
        }
        let curves = groups.iter().flat_map(|group| group.records()).flat_map(|record| &record.curves);
        for name in curves.filter(|(_, values)| !values.iter().all_equal()).map(|(name, _)| name).unique() {
            report.plot(plot_curves(results.problem, groups, name));
        }
    }
    if variant_count > MAX_PLOTTED_VARIANTS {
        report.text(format!("The plots show the first {MAX_PLOTTED_VARIANTS} of {variant_count} variants."));
    }
}

fn plot_distribution(problem: &str, groups: &[&Group], name: &str, kind: MetricKind) -> Plot {
    let title = match kind {
        MetricKind::Score => "runs that scored at least this",
        MetricKind::Cost => "runs that cost at most this",
        MetricKind::TimeToGoal => "runs that had reached the goal",
    };
    let plot = Plot::new(format!("{problem}: {title}"), name, "fraction of runs").cover_y([0.0, 1.0]);
    groups
        .iter()
        .fold(plot, |plot, group| plot.line(group.variant.label(), trace_distribution(group, name, kind)))
}

/// The step function of the fraction of runs that did at least as well as each value. Censored and
/// failed runs never add to it.
fn trace_distribution(group: &Group, name: &str, kind: MetricKind) -> Vec<(f64, f64)> {
    let mut outcomes = group.outcomes(name);
    outcomes.sort_by(|a, b| kind.convert_to_loss(a.value()).total_cmp(&kind.convert_to_loss(b.value())));
    let mut points = Vec::new();
    if kind == MetricKind::TimeToGoal && !outcomes.is_empty() {
        points.push((0.0, 0.0));
    }
    let mut fraction = 0.0;
    for outcome in outcomes {
        points.push((outcome.value(), fraction));
        if !outcome.is_censored() {
            fraction += 1.0 / group.runs.len() as f64;
            points.push((outcome.value(), fraction));
        }
    }
    points
}

fn plot_curves(problem: &str, groups: &[&Group], name: &str) -> Plot {
    let title = format!("{problem}: mean over runs, with Student's interval");
    groups.iter().fold(Plot::new(title, "episode", name), |plot, group| {
        let label = match group.failures() {
            0 => group.variant.label(),
            failures => format!("{} (without {failures} failed)", group.variant.label()),
        };
        plot.band(label, group.curve(name))
    })
}
