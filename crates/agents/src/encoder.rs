//! The map from observations in the user's units to an approximator's inputs.

use alloc::vec;
use alloc::vec::Vec;
use core::f64::consts::PI;

use approx_fn::check_length;
use approx_fn::simd::{Real, compress_values, run_vectorised};
use mdp_core::setting::check;
use mdp_core::{Dimension, SettingError, Space};
use serde::{Deserialize, Serialize};

/// Bounds further apart than this stand for infinity.
const MAX_BOUNDED_RANGE: f64 = 1e30;
/// Features are clipped to this magnitude, so that their squares are finite.
const MAX_FEATURE: f64 = 1e100;

/// Encodes an observation in two stages. *Features* depend on the observation alone, so a replay
/// memory can store them. *Inputs* are features that have been scaled and then transformed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Encoder {
    /// The observation space. A dimension that is not periodic is its own feature, and an infinite
    /// reading of it stands for the bound on that side, if its magnitude is below 10³⁰.
    pub dimensions: Vec<Dimension>,
    /// The features of a periodic dimension.
    pub angle_encoding: AngleEncoding,
    /// The scale of each feature.
    pub scales: Vec<Scale>,
    /// The function that limits each scaled feature.
    pub transform: InputTransform,
}

/// The features of a periodic dimension's value `x`, in terms of `u = dimension.normalise(x)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AngleEncoding {
    /// Two features: `sin πu` and `cos πu`.
    SineCosine,
    /// One feature in [−1, 1]: `remainder(u, 2)`.
    Wrapped,
}

/// The affine map `z = (feature − centre) · factor`, computed in `f64`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Scale {
    /// The feature that maps to 0.
    pub centre: f64,
    /// Zero for a feature that has not varied.
    pub factor: f64,
}

/// The input for a scaled feature `z`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum InputTransform {
    /// `z`, clipped to ±`limit`.
    Clip {
        /// The maximum magnitude of an input.
        limit: f32,
    },
    /// `±limit · (1 − (1 + |z| / knee)^−¼)`, with the sign of `z`. Distant states stay distinct.
    Compress {
        /// The maximum magnitude of an input.
        limit: f32,
        /// The magnitude of `z` beyond which the transform is no longer nearly linear.
        knee: f32,
    },
}

/// What the observation space states about a feature.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum FeatureRange {
    /// It encodes an angle, and lies in [−1, 1].
    Angle,
    Bounded {
        low: f64,
        high: f64,
    },
    Unbounded,
}

impl Scale {
    /// Maps `centre ± half_range` to ±1. A feature that varies only by rounding maps to 0.
    pub(crate) fn new(centre: f64, half_range: f64) -> Self {
        let varies = half_range > 5e-14 * centre.abs() + 1e-100;
        Self { centre, factor: if varies { 1.0 / half_range } else { 0.0 } }
    }

    /// Maps `low` to −1 and `high` to 1.
    pub(crate) fn from_bounds(low: f64, high: f64) -> Self {
        Self::new(0.5 * (low + high), 0.5 * (high - low))
    }

    #[inline(always)]
    pub(crate) fn apply(self, feature: f64) -> f64 {
        (feature - self.centre) * self.factor
    }
}

impl Encoder {
    /// An encoder that maps finite bounds to ±1, and an unbounded feature to 0.
    pub(crate) fn new(
        space: &Space,
        angle_encoding: AngleEncoding,
        limit: f32,
    ) -> Result<Self, SettingError> {
        let mut encoder = Self {
            dimensions: space.dimensions("observation_space")?.to_vec(),
            angle_encoding,
            scales: vec![],
            transform: InputTransform::Clip { limit },
        };
        let scales = encoder.list_feature_ranges().map(|range| match range {
            FeatureRange::Angle => Scale::from_bounds(-1.0, 1.0),
            FeatureRange::Bounded { low, high } => Scale::from_bounds(low, high),
            FeatureRange::Unbounded => Scale::default(),
        });
        encoder.scales = scales.collect();
        Ok(encoder)
    }

    pub(crate) fn validate(&self) -> Result<(), SettingError> {
        Space::Continuous(self.dimensions.clone()).dimensions("observation_space")?;
        check_length("scales", self.scales.len(), self.list_feature_ranges().count())?;
        let check_positive = |field, value| check(field, value, f32::MIN_POSITIVE..=f32::MAX);
        match self.transform {
            InputTransform::Clip { limit } => check_positive("limit", limit),
            InputTransform::Compress { limit, knee } => {
                check_positive("limit", limit).and(check_positive("knee", knee))
            }
        }
    }

    /// The number of features, and of inputs.
    #[inline]
    pub(crate) fn count_features(&self) -> usize {
        self.scales.len()
    }

    pub(crate) fn list_feature_ranges(&self) -> impl Iterator<Item = FeatureRange> + use<'_> {
        list_feature_ranges(&self.dimensions, self.angle_encoding)
    }

    /// Each feature's scale, with its declared range.
    pub(crate) fn list_scales_mut(&mut self) -> impl Iterator<Item = (&mut Scale, FeatureRange)> {
        self.scales.iter_mut().zip(list_feature_ranges(&self.dimensions, self.angle_encoding))
    }

    pub(crate) fn write_features(&self, observation: &[f64], features: &mut Vec<f64>) {
        features.clear();
        for (&value, dimension) in observation.iter().zip(&self.dimensions) {
            let value = saturate_reading(value, dimension).clamp(-MAX_FEATURE, MAX_FEATURE);
            match (dimension.periodic, self.angle_encoding) {
                (false, _) => features.push(value),
                (true, AngleEncoding::Wrapped) => {
                    features.push(libm::remainder(dimension.normalise(value), 2.0))
                }
                (true, AngleEncoding::SineCosine) => {
                    features.extend(<[f64; 2]>::from(libm::sincos(PI * dimension.normalise(value))));
                }
            }
        }
    }

    #[inline(always)]
    pub(crate) fn write_inputs(&self, features: &[f64], inputs: &mut [f32]) {
        self.write_scaled_features(features, inputs);
        self.transform_inputs(inputs);
    }

    /// As [`write_inputs`](Self::write_inputs), for each row of `inputs`.
    pub(crate) fn write_input_rows<'a>(&self, features: impl Iterator<Item = &'a [f64]>, inputs: &mut [f32]) {
        run_vectorised(
            #[inline(always)]
            || {
                for (row, features) in inputs.chunks_exact_mut(self.count_features()).zip(features) {
                    self.write_scaled_features(features, row);
                }
                self.transform_inputs(inputs);
            },
        );
    }

    #[inline(always)]
    fn write_scaled_features(&self, features: &[f64], inputs: &mut [f32]) {
        for ((input, &feature), scale) in inputs.iter_mut().zip(features).zip(&self.scales) {
            *input = scale.apply(feature) as f32;
        }
    }

    #[inline(always)]
    fn transform_inputs(&self, inputs: &mut [f32]) {
        match self.transform {
            InputTransform::Clip { limit } => {
                for z in inputs {
                    *z = z.clip(limit);
                }
            }
            InputTransform::Compress { limit, knee } => compress_values(inputs, limit, knee),
        }
    }
}

/// An infinite reading stands for the bound on its side, if one is declared: a range sensor reports
/// the absence of an echo that way.
#[inline]
pub fn saturate_reading(value: f64, dimension: &Dimension) -> f64 {
    let bound = if value > 0.0 { dimension.high } else { dimension.low };
    if value.is_infinite() && !dimension.periodic && bound.abs() < MAX_BOUNDED_RANGE { bound } else { value }
}

fn list_feature_ranges(
    dimensions: &[Dimension],
    angle_encoding: AngleEncoding,
) -> impl Iterator<Item = FeatureRange> {
    dimensions.iter().flat_map(move |&Dimension { low, high, periodic }| {
        let (range, count) = match angle_encoding {
            AngleEncoding::SineCosine if periodic => (FeatureRange::Angle, 2),
            AngleEncoding::Wrapped if periodic => (FeatureRange::Angle, 1),
            _ if high - low < MAX_BOUNDED_RANGE => (FeatureRange::Bounded { low, high }, 1),
            _ => (FeatureRange::Unbounded, 1),
        };
        core::iter::repeat_n(range, count)
    })
}
