//! The runs of an experiment, by variant and by problem.

use std::collections::HashMap;

use itertools::Itertools;
use mdp_core::Note;

use crate::group::{Group, Run};
use crate::record::{Measurement, MetricKind};
use crate::stats::{Comparison, adjust_p_values};
use crate::variant::Variant;

/// The files that [`Results::save`] writes.
pub(crate) const OUTPUT_NAMES: [&str; 4] = ["report.html", "runs.csv", "summary.csv", "curves.csv"];

/// The results of an [`Experiment`](crate::Experiment).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Results {
    /// The experiment's title.
    pub title: String,
    /// One group for each variant, in the order of the cases and their grids.
    pub groups: Vec<Group>,
    /// What qualifies the results.
    pub notes: Vec<Note>,
}

impl Results {
    /// `runs` holds the same number of runs for each of `variants`, in that order.
    pub(crate) fn new(title: &str, variants: Vec<Variant>, runs: Vec<Run>) -> Self {
        let runs_per_variant = runs.len() / variants.len().max(1);
        let mut runs = runs.into_iter();
        let build_group = |variant| Group { variant, runs: runs.by_ref().take(runs_per_variant).collect() };
        let mut groups: Vec<Group> = variants.into_iter().map(build_group).collect();
        share_regret_references(&mut groups);
        let notes = (groups.iter())
            .flat_map(|group| {
                group.records().flat_map(|record| &record.notes).map(|note| (&group.variant, note))
            })
            .unique_by(|&(variant, note)| (&variant.problem, &note.code))
            .map(|(variant, note)| Note::new(&note.code, format!("{variant}: {note}")))
            .collect();
        Self { title: title.into(), groups, notes }
    }

    /// The groups of each problem, in the order of first appearance.
    pub(crate) fn split_by_problem(&self) -> Vec<ProblemResults<'_>> {
        let mut groups = self.groups.iter().into_group_map_by(|group| group.variant.problem.as_str());
        let problems = self.groups.iter().map(|group| group.variant.problem.as_str());
        problems.filter_map(|problem| Some(ProblemResults::new(problem, groups.remove(problem)?))).collect()
    }
}

/// Replaces the reference of every regret with the highest mean reference of a group on its problem.
fn share_regret_references(groups: &mut [Group]) {
    let mut highest = HashMap::<(String, String), f64>::new();
    for group in groups.iter_mut() {
        for (key, references) in iter_regret_references(group).into_group_map() {
            let mean = references.iter().map(|reference| **reference).sum::<f64>() / references.len() as f64;
            highest.entry(key).and_modify(|highest| *highest = highest.max(mean)).or_insert(mean);
        }
    }
    for (key, reference) in groups.iter_mut().flat_map(iter_regret_references) {
        *reference = highest[&key];
    }
}

/// Each reference, with the names of its problem and its metric.
fn iter_regret_references(group: &mut Group) -> impl Iterator<Item = ((String, String), &mut f64)> {
    let metrics =
        group.runs.iter_mut().flat_map(|run| &mut run.record).flat_map(|record| &mut record.metrics);
    metrics.filter_map(|(name, measurement)| match measurement {
        Measurement::Regret { reference, .. } => {
            Some(((group.variant.problem.clone(), name.clone()), reference))
        }
        _ => None,
    })
}

/// The groups that are compared with each other. The first is the baseline.
pub(crate) struct ProblemResults<'a> {
    pub problem: &'a str,
    pub groups: Vec<&'a Group>,
    /// Each metric that any of their runs has.
    pub metrics: Vec<(&'a str, MetricKind)>,
}

/// A group's test against the baseline.
#[derive(Clone, Copy)]
pub(crate) struct AdjustedComparison {
    pub comparison: Comparison,
    /// The p-value after Holm's correction over the problem's groups.
    pub adjusted_p: f64,
}

impl<'a> ProblemResults<'a> {
    fn new(problem: &'a str, groups: Vec<&'a Group>) -> Self {
        let measurements = groups.iter().flat_map(|group| group.records()).flat_map(|record| &record.metrics);
        let metrics = measurements.map(|(name, measurement)| (name.as_str(), measurement.kind()));
        Self { problem, metrics: metrics.unique_by(|&(name, _)| name).collect(), groups }
    }

    /// One item for each group. The baseline has no comparison.
    pub fn compare_with_baseline(&self, metric: &str) -> Vec<Option<AdjustedComparison>> {
        let comparisons = self.groups[1..].iter().map(|group| group.compare(self.groups[0], metric));
        let comparisons: Vec<Option<Comparison>> = [None].into_iter().chain(comparisons).collect();
        let p_values: Vec<f64> = comparisons.iter().flatten().map(|comparison| comparison.p).collect();
        let mut adjusted = adjust_p_values(&p_values).into_iter();
        let adjust = |comparison: Option<Comparison>| {
            Some(AdjustedComparison { comparison: comparison?, adjusted_p: adjusted.next()? })
        };
        comparisons.into_iter().map(adjust).collect()
    }
}
