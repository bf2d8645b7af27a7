//! Two-sided significance tests, and the correction for multiple comparisons.

use std::fmt;

use itertools::Itertools;
use serde::Serialize;
use statrs::distribution::{ContinuousCDF, Normal, StudentsT};

use super::outcome::Outcome;
use super::sample::{Moments, compute_moments};

/// The result of a paired test. It prints as `t = -2.75, p = 0.015`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Comparison {
    /// Which test was applied.
    pub test: Test,
    /// The test statistic. It is negative if the first sample has the lower values or the shorter times.
    pub statistic: f64,
    /// The two-sided p-value.
    pub p: f64,
}

/// A test for paired samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Test {
    /// Student's t-test of the differences.
    PairedT,
    /// The exact sign test, for differences that do not vary. Its statistic is the sum of their signs.
    Sign,
    /// The log-rank test, with the variance for paired times.
    PairedLogRank,
}

impl Test {
    /// The name in CSV files.
    pub fn name(self) -> &'static str {
        match self {
            Self::PairedT => "paired_t",
            Self::Sign => "sign",
            Self::PairedLogRank => "paired_log_rank",
        }
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { test, statistic, p } = *self;
        match test {
            Test::PairedT => write!(formatter, "t = {statistic:.2}")?,
            Test::Sign => write!(formatter, "sign sum = {statistic}")?,
            Test::PairedLogRank => write!(formatter, "z = {statistic:.2}")?,
        }
        write!(formatter, ", p = {}", format_p_value(p))
    }
}

/// Tests whether the mean of `first[i] − second[i]` is zero, as SciPy's `ttest_rel` does.
///
/// Equal differences have no t statistic, so they take the sign test. There is no test unless both
/// samples have the same length, of at least 2.
pub fn compare_paired(first: &[f64], second: &[f64]) -> Option<Comparison> {
    /// A relative spread below this is rounding error.
    const ROUNDING: f64 = 1e-12;
    if first.len() != second.len() {
        return None;
    }
    let differences: Vec<f64> = first.iter().zip(second).map(|(first, second)| first - second).collect();
    let n = differences.len() as f64;
    let Moments { mean, variance_of_mean } = compute_moments(&differences)?;
    let standard_error = variance_of_mean?.sqrt();
    if standard_error > ROUNDING * mean.abs() {
        let t = mean / standard_error;
        return Some(Comparison { test: Test::PairedT, statistic: t, p: compute_t_p_value(t, n - 1.0)? });
    }
    let (statistic, p) = if mean == 0.0 { (0.0, 1.0) } else { (n.copysign(mean), (1.0 - n).exp2()) };
    Some(Comparison { test: Test::Sign, statistic, p })
}

/// Tests whether two paired samples of right-censored times have the same distribution.
///
/// Each time `tᵢ` gets the log-rank score `Λ(tᵢ) − δᵢ` (Peto and Peto 1972), where `Λ` is the
/// Nelson–Aalen cumulative hazard of both samples together, and `δᵢ` is 1 unless `tᵢ` is censored.
/// With `dᵢ` the difference of the scores in pair `i`, the statistic is `z = Σdᵢ / √Σdᵢ²`. Its numerator
/// is that of the ordinary log-rank test, and its denominator is the exact standard deviation under
/// swaps within pairs, so it is valid however the times of a pair are correlated (O'Brien and
/// Fleming 1987).
///
/// There is no test unless both samples have the same length, of at least 2.
pub fn compare_survival(first: &[Outcome], second: &[Outcome]) -> Option<Comparison> {
    let pair_count = first.len();
    let pooled = [first, second].concat();
    if pair_count != second.len() || pair_count < 2 || pooled.iter().any(|time| !time.value().is_finite()) {
        return None;
    }
    let scores = compute_log_rank_scores(&pooled);
    let differences = (0..pair_count).map(|pair| scores[pair] - scores[pair_count + pair]);
    let variance: f64 = differences.clone().map(|difference| difference * difference).sum();
    let z = if variance > 0.0 { differences.sum::<f64>() / variance.sqrt() } else { 0.0 };
    Some(Comparison { test: Test::PairedLogRank, statistic: z, p: 2.0 * Normal::standard().sf(z.abs()) })
}

fn compute_log_rank_scores(times: &[Outcome]) -> Vec<f64> {
    let count_event = |index: usize| f64::from(!times[index].is_censored());
    let mut order: Vec<usize> = (0..times.len()).collect();
    order.sort_by(|&a, &b| times[a].value().total_cmp(&times[b].value()));

    let mut scores = vec![0.0; times.len()];
    let mut at_risk_count = times.len();
    let mut cumulative_hazard = 0.0;
    for tied in order.chunk_by(|&a, &b| times[a].value() == times[b].value()) {
        cumulative_hazard += tied.iter().copied().map(count_event).sum::<f64>() / at_risk_count as f64;
        at_risk_count -= tied.len();
        for &index in tied {
            scores[index] = cumulative_hazard - count_event(index);
        }
    }
    scores
}

/// Applies the step-down correction of Holm (1979) to a family of p-values, and keeps their order.
///
/// The probability that any true null hypothesis gets an adjusted value below `α` is at most `α`.
///
/// ```
/// assert_eq!(experiments::stats::adjust_p_values(&[0.04, 0.01, 0.03]), [0.06, 0.03, 0.06]);
/// ```
pub fn adjust_p_values(p_values: &[f64]) -> Vec<f64> {
    let ascending = (0..p_values.len()).sorted_by(|&a, &b| p_values[a].total_cmp(&p_values[b]));
    let mut adjusted = vec![0.0; p_values.len()];
    let mut running_max = 0.0_f64;
    for (rank, index) in ascending.enumerate() {
        running_max = running_max.max((p_values.len() - rank) as f64 * p_values[index]);
        adjusted[index] = running_max.min(1.0);
    }
    adjusted
}

/// The result of [`welch`]. It prints as `t = -2.75, p = 0.015`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Welch {
    /// The first mean minus the second, in standard errors.
    pub t: f64,
    /// The Welch–Satterthwaite degrees of freedom.
    pub freedom: f64,
    /// The two-sided p-value.
    pub p: f64,
}

impl fmt::Display for Welch {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "t = {:.2}, p = {}", self.t, format_p_value(self.p))
    }
}

/// Tests whether the means of two independent samples differ, without assuming equal variances
/// (Welch 1947).
///
/// There is no test unless each sample has two values and one of the samples varies.
pub fn welch(first: &[f64], second: &[f64]) -> Option<Welch> {
    let (first_moments, second_moments) = (compute_moments(first)?, compute_moments(second)?);
    let variance = first_moments.variance_of_mean? + second_moments.variance_of_mean?;
    let weight = first_moments.variance_of_mean? / variance;
    let freedom = 1.0
        / (weight.powi(2) / (first.len() - 1) as f64 + (1.0 - weight).powi(2) / (second.len() - 1) as f64);
    let t = (first_moments.mean - second_moments.mean) / variance.sqrt();
    Some(Welch { t, freedom, p: compute_t_p_value(t, freedom)? })
}

/// Formats `p` with three decimals, or with one significant digit if it is below 0.001.
pub fn format_p_value(p: f64) -> String {
    if p < 0.001 { format!("{p:.0e}") } else { format!("{p:.3}") }
}

fn compute_t_p_value(t: f64, degrees_of_freedom: f64) -> Option<f64> {
    let student = StudentsT::new(0.0, 1.0, degrees_of_freedom).ok()?;
    (!t.is_nan()).then(|| 2.0 * student.sf(t.abs()))
}
