//! Every statistic of one sample, censored runs included.

use serde::Serialize;

use super::estimate::Estimate;
use super::interval::{estimate_skewed_mean, interquartile_mean, success_rate};
use super::outcome::Outcome;
use super::sample::median;

/// The skewness that the mean's interval allows for. With it the interval covers 95% of the time for
/// a lognormal population with σ = 1, at every sample size from 3 to 30.
const ASSUMED_SKEWNESS: f64 = 4.0;

/// The statistics of one metric over many runs.
///
/// A censored run is never dropped. It counts at its limit, and each estimate that a longer run could
/// have raised is marked as a lower bound and has no upper confidence limit. An estimate from values
/// that do not vary has no interval.
///
/// ```
/// use experiments::stats::{Outcome, Summary};
///
/// let episodes = [Some(20.0), Some(30.0), Some(50.0), None].map(|reached| Outcome::new(reached, 500.0));
/// let summary = Summary::of(episodes).unwrap();
/// assert_eq!((summary.mean.value, summary.mean.at_least), (150.0, true));
/// assert_eq!((summary.median.value, summary.median.at_least), (40.0, false));
/// assert_eq!((summary.censored, summary.success_rate.value), (1, 0.75));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Summary {
    /// The size of the sample.
    pub runs: usize,
    /// How many runs never reached the goal.
    pub censored: usize,
    /// The mean, with Student's interval extended on the side of the worse values.
    pub mean: Estimate,
    /// The median, which has no interval.
    pub median: Estimate,
    /// The mean of the middle half.
    pub interquartile_mean: Estimate,
    /// The fraction of runs not censored, with Wilson's interval.
    pub success_rate: Estimate,
}

impl Summary {
    /// Summarises times or costs, whose distribution may have a long upper tail.
    pub fn of(sample: impl IntoIterator<Item = impl Into<Outcome>>) -> Option<Self> {
        Self::compute(&sample.into_iter().map(Into::into).collect::<Vec<_>>(), ASSUMED_SKEWNESS)
    }

    /// Summarises returns or other scores, whose distribution may have a long lower tail.
    pub fn of_scores(sample: impl IntoIterator<Item = f64>) -> Option<Self> {
        Self::compute(&sample.into_iter().map(Outcome::Observed).collect::<Vec<_>>(), -ASSUMED_SKEWNESS)
    }

    fn compute(outcomes: &[Outcome], skewness: f64) -> Option<Self> {
        let values: Vec<f64> = outcomes.iter().map(|outcome| outcome.value()).collect();
        let limits = outcomes.iter().filter(|outcome| outcome.is_censored()).map(|outcome| outcome.value());
        let runs = values.len();
        let censored = limits.clone().count();

        // These values keep their rank however long the censored runs would have taken.
        let min_limit = limits.fold(f64::INFINITY, f64::min);
        let known_rank_count =
            outcomes.iter().filter(|outcome| !outcome.is_censored() && outcome.value() <= min_limit).count();
        let apply_censoring = |estimate: Estimate, highest_rank_used: usize| {
            let at_least = known_rank_count < highest_rank_used;
            let interval = estimate.interval.filter(|[low, high]| low < high);
            let interval = interval.map(|[low, high]| [low, if at_least { f64::INFINITY } else { high }]);
            Estimate { value: estimate.value, interval, at_least }
        };
        Some(Self {
            runs,
            censored,
            mean: apply_censoring(estimate_skewed_mean(&values, skewness)?, runs),
            median: apply_censoring(Estimate::new(median(&values)?, None), runs / 2 + 1),
            interquartile_mean: apply_censoring(interquartile_mean(&values)?, runs - runs / 4),
            success_rate: success_rate(runs - censored, runs)?,
        })
    }

    /// Raises the lower confidence limits to `min_value`, below which the metric cannot lie.
    pub(crate) fn clamp_intervals(mut self, min_value: f64) -> Self {
        for [low, _] in [&mut self.mean.interval, &mut self.interquartile_mean.interval].into_iter().flatten()
        {
            *low = low.max(min_value);
        }
        self
    }
}
