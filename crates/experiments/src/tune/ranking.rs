//! Ordering the candidates of one round of a search.

use std::cmp::Ordering;

use itertools::Itertools;
use mdp_core::SettingError;

use crate::error::Error;
use crate::group::Group;
use crate::record::MetricKind;
use crate::results::Results;
use crate::stats::{Comparison, Outcome, mean};

/// The metrics by which candidates are compared, the objective first.
pub(super) struct Ranking {
    criteria: Vec<Criterion>,
}

struct Criterion {
    name: String,
    kind: MetricKind,
    /// For a time to a goal, the highest limit of any candidate. Every censored run counts at it, so
    /// that stopping early is not mistaken for arriving early.
    limit: Option<f64>,
}

impl Ranking {
    /// Without an `objective`, the first metric of `results` is the objective.
    pub fn new(results: &Results, objective: Option<&str>) -> Result<Self, Error> {
        let mut metrics = results.split_by_problem().swap_remove(0).metrics;
        let Group { variant, runs } = &results.groups[0];
        if let ([], Err(message)) = (&metrics[..], &runs[0].record) {
            let cause = format!("every candidate failed, this one with: {message}").into();
            return Err(Error::Case { case: variant.to_string(), cause });
        }
        let Some(index) = metrics.iter().position(|&(name, _)| objective.is_none_or(|given| given == name))
        else {
            let names = metrics.iter().map(|(name, _)| name).collect_vec();
            let objective = format!("{:?}", objective.unwrap_or_default());
            return Err(SettingError::new("objective", objective, format!("one of {names:?}")).into());
        };
        metrics[..=index].rotate_right(1);
        let criteria = metrics.into_iter().map(|(name, kind)| {
            let limit = results.groups.iter().filter_map(|group| group.find_max_limit(name)).reduce(f64::max);
            Criterion { name: name.into(), kind, limit }
        });
        Ok(Self { criteria: criteria.collect() })
    }

    pub fn objective(&self) -> &str {
        &self.criteria[0].name
    }

    /// The mean of the objective in `group`.
    pub fn compute_fitness(&self, group: &Group) -> Option<f64> {
        self.criteria[0].compute_mean(group)
    }

    /// The indices of `groups` from best to worst: by fewer failures, then by each criterion's mean.
    pub fn sort_groups(&self, groups: &[Group]) -> Vec<usize> {
        let compute_losses = |group: &Group| {
            let losses = self.criteria.iter().map(|criterion| {
                criterion
                    .compute_mean(group)
                    .map_or(f64::INFINITY, |mean| criterion.kind.convert_to_loss(mean))
            });
            (group.failures(), losses.collect_vec())
        };
        let losses = groups.iter().map(compute_losses).collect_vec();
        (0..groups.len())
            .sorted_by(|&a, &b| losses[a].partial_cmp(&losses[b]).unwrap_or(Ordering::Equal))
            .collect()
    }

    /// Tests the objective. The statistic is negative if `group` is better than `baseline`.
    pub fn compare_groups(&self, group: &Group, baseline: &Group) -> Option<Comparison> {
        let objective = &self.criteria[0];
        let comparison =
            group.compare_with(baseline, &objective.name, |outcome| objective.apply_limit(outcome))?;
        Some(Comparison { statistic: objective.kind.convert_to_loss(comparison.statistic), ..comparison })
    }
}

impl Criterion {
    fn compute_mean(&self, group: &Group) -> Option<f64> {
        let outcomes = group.outcomes(&self.name).into_iter();
        Some(mean(&outcomes.map(|outcome| self.apply_limit(outcome).value()).collect_vec())?.value)
    }

    fn apply_limit(&self, outcome: Outcome) -> Outcome {
        self.limit.filter(|_| outcome.is_censored()).map_or(outcome, Outcome::Censored)
    }
}
