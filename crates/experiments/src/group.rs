//! The runs of one variant, and their statistics.

use crate::record::{MetricKind, Record, find_by_name};
use crate::stats::{
    Comparison, Estimate, Outcome, Summary, compare_paired, compare_survival, mean, success_rate,
};
use crate::variant::Variant;

/// One finished run.
#[derive(Clone, Debug, PartialEq)]
pub struct Run {
    /// The seed that repeats it.
    pub seed: u64,
    /// Its measurements, or the message of its failure.
    pub record: Result<Record, String>,
}

/// The runs of one [`Variant`].
///
/// A failed run has no score and no cost, and none is imputed: read those statistics together with
/// the [failure rate](Self::failure_rate). It did not reach its goal, so in a time to the goal it is
/// censored at the limit of the group's other runs.
#[derive(Clone, Debug, PartialEq)]
pub struct Group {
    /// The problem, agent and settings.
    pub variant: Variant,
    /// The runs, in the order of their indices.
    pub runs: Vec<Run>,
}

impl Group {
    /// The records of the runs that did not fail.
    pub fn records(&self) -> impl Iterator<Item = &Record> {
        self.runs.iter().flat_map(|run| &run.record)
    }

    /// How many runs failed, panicked or diverged.
    pub fn failures(&self) -> usize {
        self.runs.len() - self.records().count()
    }

    /// The fraction of runs that failed, with Wilson's interval.
    pub fn failure_rate(&self) -> Option<Estimate> {
        success_rate(self.failures(), self.runs.len())
    }

    /// The metric called `name` in each run that has it.
    pub fn outcomes(&self, name: &str) -> Vec<Outcome> {
        self.iter_outcomes(name).flatten().collect()
    }

    /// As [`outcomes`](Self::outcomes), with censored runs at their limits.
    pub fn values(&self, name: &str) -> Vec<f64> {
        self.iter_outcomes(name).flatten().map(Outcome::value).collect()
    }

    /// The statistics of the metric called `name`.
    pub fn summary(&self, name: &str) -> Option<Summary> {
        match self.find_kind(name)? {
            MetricKind::Score => Summary::of_scores(self.values(name)),
            MetricKind::Cost => Summary::of(self.values(name)),
            MetricKind::TimeToGoal => Some(Summary::of(self.outcomes(name))?.clamp_intervals(0.0)),
        }
    }

    /// Tests whether the metric called `name` differs from that of `baseline`, a group of the same
    /// experiment. Runs with the same seed form a pair.
    ///
    /// A time to a goal takes [`compare_survival`], and any other metric [`compare_paired`].
    pub fn compare(&self, baseline: &Self, name: &str) -> Option<Comparison> {
        self.compare_with(baseline, name, |outcome| outcome)
    }

    /// As [`compare`](Self::compare), after `convert` has been applied to each outcome.
    pub(crate) fn compare_with(
        &self,
        baseline: &Self,
        name: &str,
        convert: impl Fn(Outcome) -> Outcome,
    ) -> Option<Comparison> {
        let pairs = self.iter_outcomes(name).zip(baseline.iter_outcomes(name));
        let pairs = pairs.filter_map(|(first, second)| Some((convert(first?), convert(second?))));
        if self.find_kind(name)? == MetricKind::TimeToGoal {
            let (first, second): (Vec<_>, Vec<_>) = pairs.unzip();
            compare_survival(&first, &second)
        } else {
            let (first, second): (Vec<_>, Vec<_>) = pairs.map(|(a, b)| (a.value(), b.value())).unzip();
            compare_paired(&first, &second)
        }
    }

    /// The mean of the curve called `name` against the episode, counted from 1.
    ///
    /// Episodes are averaged in blocks to give at most 200 points. A run that stopped early keeps
    /// its last block's value, so that the curve is not biased towards the slowest runs. Failed
    /// runs have no curve.
    pub fn curve(&self, name: &str) -> Vec<(f64, Estimate)> {
        const MAX_POINTS: usize = 200;
        let curves: Vec<&[f64]> = self.records().filter_map(|record| record.values(name)).collect();
        let episode_count = curves.iter().map(|curve| curve.len()).max().unwrap_or(0);
        let block_size = episode_count.div_ceil(MAX_POINTS).max(1);
        let compute_point = |start: usize| {
            let end = episode_count.min(start + block_size);
            let average_block = |curve: &&[f64]| {
                let block = curve.get(start..end).unwrap_or(&curve[curve.len().saturating_sub(block_size)..]);
                (!block.is_empty()).then(|| block.iter().sum::<f64>() / block.len() as f64)
            };
            let averages: Vec<f64> = curves.iter().filter_map(average_block).collect();
            Some(((start + 1 + end) as f64 / 2.0, mean(&averages)?))
        };
        (0..episode_count).step_by(block_size).filter_map(compute_point).collect()
    }

    /// The highest censoring time of the metric called `name`, if it is a time to a goal.
    pub(crate) fn find_max_limit(&self, name: &str) -> Option<f64> {
        self.records().filter_map(|record| find_by_name(&record.metrics, name)?.limit()).reduce(f64::max)
    }

    fn find_kind(&self, name: &str) -> Option<MetricKind> {
        self.records().find_map(|record| Some(find_by_name(&record.metrics, name)?.kind()))
    }

    /// One item for each run.
    fn iter_outcomes(&self, name: &str) -> impl Iterator<Item = Option<Outcome>> {
        let on_failure = self.find_max_limit(name).map(Outcome::Censored);
        self.runs.iter().map(move |run| run.record.as_ref().map_or(on_failure, |record| record.outcome(name)))
    }
}
