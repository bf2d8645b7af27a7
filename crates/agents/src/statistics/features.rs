//! Running moments of the features of observations.

use alloc::vec;
use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

use super::range::RobustRange;
use crate::encoder::{FeatureRange, Scale};

/// The standard deviations from the mean at which an unbounded feature maps to ±1.
const UNBOUNDED_STDS: f64 = 1.7;
/// A declared bound maps to ±1 if it lies this many standard deviations from the mean. Otherwise the
/// nearer of these distances does, so that a generous bound does not shrink the inputs.
const MIN_BOUND_STDS: f64 = 0.5;
const MAX_BOUND_STDS: f64 = 4.8;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FeatureStatistics {
    count: u64,
    pub moments: Vec<Moments>,
}

/// The moments of one feature, with each value clipped to `range` first.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Moments {
    pub mean: f64,
    pub variance: f64,
    /// The mean squared difference between consecutive values.
    mean_squared_change: f64,
    pub range: RobustRange,
}

impl FeatureStatistics {
    pub fn new(feature_count: usize) -> Self {
        Self { count: 0, moments: vec![Moments::default(); feature_count] }
    }

    /// Adds one observation's `features`. `previous` is its predecessor, or itself if it has none.
    pub fn record(&mut self, features: &[f64], previous: &[f64]) {
        self.count = self.count.saturating_add(1);
        let weight = 1.0 / self.count as f64;
        for ((moments, &feature), &previous) in self.moments.iter_mut().zip(features).zip(previous) {
            let feature = moments.range.extend(feature);
            let deviation = feature - moments.mean;
            moments.mean += weight * deviation;
            moments.variance += weight * (deviation * (feature - moments.mean) - moments.variance);
            let change = feature - previous.max(moments.range.low).min(moments.range.high);
            moments.mean_squared_change += weight * (change * change - moments.mean_squared_change);
        }
    }
}

impl Moments {
    #[inline]
    pub fn get_std(&self) -> f64 {
        libm::sqrt(self.variance.max(0.0))
    }

    /// The lag-1 autocorrelation: near 1 for a smooth signal, and near 0 for white noise.
    pub fn get_autocorrelation(&self) -> f64 {
        1.0 - 0.5 * self.mean_squared_change / self.variance.max(f64::MIN_POSITIVE)
    }

    /// The scale that maps the part of `declared` that is in use to [−1, 1].
    #[inline]
    pub fn fit_scale(&self, declared: FeatureRange) -> Scale {
        let std = self.get_std();
        match declared {
            FeatureRange::Angle => Scale::from_bounds(-1.0, 1.0),
            FeatureRange::Unbounded => Scale::new(self.mean, UNBOUNDED_STDS * std),
            FeatureRange::Bounded { low, high } => {
                let clip = |distance: f64| distance.max(MIN_BOUND_STDS * std).min(MAX_BOUND_STDS * std);
                Scale::from_bounds(self.mean - clip(self.mean - low), self.mean + clip(high - self.mean))
            }
        }
    }
}
