//! Estimators with 95% confidence intervals.

use statrs::distribution::{ContinuousCDF, Normal, StudentsT};

use super::estimate::Estimate;
use super::sample::{Moments, compute_moments, sort_sample};

/// The probability beyond each end of a 95% interval.
const TAIL_PROBABILITY: f64 = 0.025;

/// The mean, with Student's interval `x̄ ± t·s/√n`. A single value has no interval.
///
/// The interval is too short for a small, skewed sample. That of a [`Summary`](super::Summary) is not.
pub fn mean(sample: &[f64]) -> Option<Estimate> {
    estimate_skewed_mean(sample, 0.0)
}

/// The mean of a population whose skewness is between 0 and `skewness`.
///
/// A small sample often misses the long tail, which makes both its mean and its variance too small,
/// so the skewness cannot be estimated from it. The end of Student's interval on the side of the
/// tail moves out by `γ(2t² + 1)/(6√n)` standard errors: the Cornish–Fisher term of Johnson (1978)
/// for the skewness `γ`.
pub(super) fn estimate_skewed_mean(sample: &[f64], skewness: f64) -> Option<Estimate> {
    let Moments { mean, variance_of_mean } = compute_moments(sample)?;
    let interval = variance_of_mean.map(|variance| {
        let t = compute_critical_t(sample.len() - 1, TAIL_PROBABILITY);
        let correction = skewness * (2.0 * t * t + 1.0) / (6.0 * (sample.len() as f64).sqrt());
        [correction.min(0.0) - t, correction.max(0.0) + t].map(|multiple| mean + multiple * variance.sqrt())
    });
    Some(Estimate::new(mean, interval))
}

/// The mean of the middle half (Agarwal et al. 2021). Fewer than five values give no interval.
///
/// As in SciPy's `trim_mean`, ⌊n/4⌋ values are removed from each end, which leaves `h`. The standard
/// error is `s_w √((n − 1)/(h(h − 1)))`, where `s_w²` is the variance of the winsorized sample (Tukey
/// and McLaughlin 1963). Their interval covers as little as 90% at its nominal 95% when `n` is 5 to
/// 10, so this one uses the nominal level 98%, at which it covers 95%.
pub fn interquartile_mean(sample: &[f64]) -> Option<Estimate> {
    const MIN_SAMPLE_SIZE: usize = 5;
    const NOMINAL_TAIL_PROBABILITY: f64 = 0.01;
    let sorted = sort_sample(sample)?;
    let trimmed = &sorted[sorted.len() / 4..sorted.len() - sorted.len() / 4];
    let value = compute_moments(trimmed)?.mean;
    if sorted.len() < MIN_SAMPLE_SIZE {
        return Some(Estimate::new(value, None));
    }
    let winsorized: Vec<f64> =
        sorted.iter().map(|value| value.clamp(trimmed[0], trimmed[trimmed.len() - 1])).collect();
    let (n, h) = (sorted.len() as f64, trimmed.len() as f64);
    let variance = compute_moments(&winsorized)?.variance_of_mean? * n * (n - 1.0) / (h * (h - 1.0));
    let half_width = compute_critical_t(trimmed.len() - 1, NOMINAL_TAIL_PROBABILITY) * variance.sqrt();
    Some(Estimate::new(value, Some([value - half_width, value + half_width])))
}

/// The fraction of `runs` that succeeded, with the score interval of Wilson (1927), which keeps a
/// positive width when every run or none succeeds.
pub fn success_rate(successes: usize, runs: usize) -> Option<Estimate> {
    if runs == 0 || successes > runs {
        return None;
    }
    let (k, n) = (successes as f64, runs as f64);
    let z = Normal::standard().inverse_cdf(1.0 - TAIL_PROBABILITY);
    let centre = (k + z * z / 2.0) / (n + z * z);
    let half_width = z * (k * (n - k) / n + z * z / 4.0).sqrt() / (n + z * z);
    let low = if successes == 0 { 0.0 } else { centre - half_width };
    let high = if successes == runs { 1.0 } else { centre + half_width };
    Some(Estimate::new(k / n, Some([low, high])))
}

/// Inverting Student's distribution loses accuracy at many degrees of freedom, where the expansion
/// about the normal (Abramowitz and Stegun, 26.7.5) is accurate to 10⁻⁸.
fn compute_critical_t(degrees_of_freedom: usize, tail_probability: f64) -> f64 {
    let n = degrees_of_freedom as f64;
    match StudentsT::new(0.0, 1.0, n) {
        Ok(student) if degrees_of_freedom < 1000 => student.inverse_cdf(1.0 - tail_probability),
        _ => {
            let z = Normal::standard().inverse_cdf(1.0 - tail_probability);
            z + (z.powi(3) + z) / (4.0 * n) + (5.0 * z.powi(5) + 16.0 * z.powi(3) + 3.0 * z) / (96.0 * n * n)
        }
    }
}
