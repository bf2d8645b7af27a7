//! Moments and quantiles of one sample.

/// The mean of a sample, and the uncertainty of that mean.
pub(super) struct Moments {
    /// `x̄`.
    pub mean: f64,
    /// `s²/n`, which needs two values.
    pub variance_of_mean: Option<f64>,
}

/// Subtracting the first value makes both moments exact for a constant sample.
pub(super) fn compute_moments(sample: &[f64]) -> Option<Moments> {
    let first = validate_sample(sample)?[0];
    let n = sample.len() as f64;
    let mean = first + sample.iter().map(|value| value - first).sum::<f64>() / n;
    let sum_of_squares: f64 = sample.iter().map(|value| (value - mean).powi(2)).sum();
    Some(Moments { mean, variance_of_mean: (n > 1.0).then(|| sum_of_squares / (n - 1.0) / n) })
}

/// The value below which a `fraction` of the sample lies, interpolated linearly as in NumPy and R.
pub fn quantile(sample: &[f64], fraction: f64) -> Option<f64> {
    let sorted = sort_sample(sample)?;
    let rank = (0.0..=1.0).contains(&fraction).then(|| fraction * (sorted.len() - 1) as f64)?;
    let below = sorted[rank.floor() as usize];
    let above = sorted[rank.ceil() as usize];
    Some(below + rank.fract() * (above - below))
}

/// The middle value.
pub fn median(sample: &[f64]) -> Option<f64> {
    quantile(sample, 0.5)
}

pub(super) fn sort_sample(sample: &[f64]) -> Option<Vec<f64>> {
    let mut sorted = validate_sample(sample)?.to_vec();
    sorted.sort_by(f64::total_cmp);
    Some(sorted)
}

/// Returns `sample` if it is finite and not empty.
fn validate_sample(sample: &[f64]) -> Option<&[f64]> {
    (!sample.is_empty() && sample.iter().all(|value| value.is_finite())).then_some(sample)
}
