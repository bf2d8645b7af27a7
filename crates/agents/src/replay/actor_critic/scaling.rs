//! The actor-critic's scales of inputs, actions and values.

use alloc::vec;
use alloc::vec::Vec;

use approx_fn::check_length;
use approx_fn::simd::Real;
use mdp_core::{Generator, SettingError};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::encoder::{Encoder, FeatureRange, InputTransform, Scale};
use crate::replay::constants::actor_critic::{self as constants, SCALE_SAMPLE_SIZE};
use crate::replay::constants::refinement;
use crate::replay::context::UpdateContext;
use crate::replay::experience::Experience;
use crate::replay::memory::{Frame, Memory, StepOutcome};
use crate::replay::sequences::RewardMap;

/// How a critic's output `y` gives a value `Q`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ValueScale {
    /// `Q = y`. The scales cover everything observed.
    Linear,
    /// `Q = sinh y`, for costs, whose values span orders of magnitude and matter most where they are
    /// small. The scales follow the recent frames within the operating range.
    Logarithmic,
}

impl ValueScale {
    /// `Q`, and `∂Q/∂y`.
    #[inline(always)]
    pub fn compute_value(self, output: f32) -> (f32, f32) {
        match self {
            Self::Linear => (output, 1.0),
            Self::Logarithmic => {
                // The limit keeps sums of values finite, and lets a NaN through.
                let exponential = libm::expf(output.clamp(-60.0, 60.0));
                (0.5 * (exponential - 1.0 / exponential), 0.5 * (exponential + 1.0 / exponential))
            }
        }
    }

    /// The actor's weight of a state whose `|y|` is `excess` above the mean of its batch.
    #[inline(always)]
    pub fn compute_state_weight(self, excess: f32) -> f32 {
        match self {
            Self::Linear => 1.0,
            Self::Logarithmic => {
                libm::expf(constants::COST_WEIGHT_EXPONENT * excess.clip(constants::MAX_LOG_RELATIVE_COST))
            }
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Scaling {
    pub value_scale: ValueScale,
    /// Whether the [`refinement`] constants apply.
    #[serde(default)]
    pub is_refining: bool,
    /// For each coordinate, the magnitude of an ordinary encoded action, in (0, 1].
    pub action_scales: Vec<f32>,
    reward_offset: f64,
    reward_scale: f64,
    /// The mean reward of the recent steps that did not terminate.
    mean_step_reward: f64,
    /// For each feature, the interval outside which the plant counts as having diverged.
    operating_ranges: Vec<[f64; 2]>,
}

impl Scaling {
    pub fn new(value_scale: ValueScale, feature_count: usize, action_length: usize) -> Self {
        Self {
            value_scale,
            is_refining: false,
            action_scales: vec![1.0; action_length],
            reward_offset: 0.0,
            reward_scale: 1.0,
            mean_step_reward: 0.0,
            operating_ranges: vec![[f64::MIN, f64::MAX]; feature_count],
        }
    }

    pub fn validate(&self, feature_count: usize, action_length: usize) -> Result<(), SettingError> {
        check_length("action_scales", self.action_scales.len(), action_length)?;
        check_length("operating_ranges", self.operating_ranges.len(), feature_count)
    }

    /// A failure is also charged for the steps that it avoids, at their current mean cost. Otherwise it
    /// could look attractive merely because the policy is still poor.
    pub fn get_reward_map(&self, discount: f64) -> RewardMap {
        let map = RewardMap::without_limits(self.reward_offset, self.reward_scale);
        let mean_reward = self.mean_step_reward.min(0.0) / self.reward_scale;
        match self.value_scale {
            ValueScale::Linear => map,
            ValueScale::Logarithmic => RewardMap {
                limit: constants::MAX_SCALED_REWARD,
                failure_threshold: (constants::FAILURE_COST_RATIO * mean_reward) as f32,
                failure_value: (compute_horizon(discount) * mean_reward) as f32,
                ..map
            },
        }
    }

    /// Whether to replay the sequence that starts at `frame`.
    #[inline]
    pub fn should_replay(&self, frame: Frame<'_>, generator: &mut Generator) -> bool {
        let mut features = frame.features.iter().zip(&self.operating_ranges);
        features.all(|(feature, [low, high])| (low..=high).contains(&feature))
            || generator.random::<f32>() >= constants::OUTSIDE_SKIP_PROBABILITY
    }

    /// Adapts the scales of inputs and rewards. The first adaptation sets them outright.
    pub fn adapt(
        &mut self,
        encoder: &mut Encoder,
        is_first: bool,
        context: &UpdateContext<'_>,
        generator: &mut Generator,
    ) {
        let experience = context.experience;
        match self.value_scale {
            ValueScale::Linear => {
                standardise_inputs(encoder, experience);
                self.reward_offset = experience.returns.get_reward_offset();
                self.reward_scale =
                    experience.returns.get_max_magnitude() / f64::from(constants::RETURN_MAGNITUDE);
            }
            ValueScale::Logarithmic => {
                self.update_operating_ranges(encoder, experience, generator);
                let input_rate = if is_first { 1.0 } else { constants::INPUT_SCALE_RATE };
                self.adapt_inputs(encoder, input_rate, &experience.memory, generator);
                self.adapt_rewards(
                    if is_first { 1.0 } else { constants::REWARD_SCALE_RATE },
                    context,
                    generator,
                );
            }
        }
    }

    /// Adapts the scale of one coordinate of the action, and returns the factor by which it changed.
    pub fn adapt_action_scale(
        &mut self,
        coordinate: usize,
        memory: &Memory,
        generator: &mut Generator,
    ) -> f32 {
        if self.value_scale == ValueScale::Linear {
            return 1.0;
        }
        let actions =
            sample_recent_frames(memory, generator).map(|frame| f64::from(frame.action[coordinate]));
        let target = (constants::ACTION_SCALE_RATIO * compute_rms(&actions, 0.0)).clamp(1e-4, 1.0);
        let scale = &mut self.action_scales[coordinate];
        let factor = libm::pow(target / f64::from(*scale), constants::ACTION_SCALE_RATE) as f32;
        *scale *= factor;
        factor
    }

    /// An operating range is the declared range, less what is far from where episodes start.
    fn update_operating_ranges(
        &mut self,
        encoder: &Encoder,
        experience: &Experience,
        generator: &mut Generator,
    ) {
        let spread_count = if self.is_refining {
            refinement::OPERATING_RANGE_SPREADS
        } else {
            constants::OPERATING_RANGE_SPREADS
        };
        for (feature, declared) in encoder.list_feature_ranges().enumerate() {
            let centre = experience.start_features.moments[feature].mean;
            let radius = spread_count * experience.estimate_spread(feature, generator);
            self.operating_ranges[feature] = match declared {
                FeatureRange::Angle => [-1.0, 1.0],
                FeatureRange::Bounded { low, high } if radius > 0.0 && (low..=high).contains(&centre) => {
                    [low.max(centre - radius), high.min(centre + radius)]
                }
                FeatureRange::Bounded { low, high } => [low, high],
                FeatureRange::Unbounded => [centre - radius, centre + radius],
            };
        }
    }

    /// Moves each input toward a mean of zero and an RMS of `INPUT_RMS`.
    fn adapt_inputs(&self, encoder: &mut Encoder, rate: f64, memory: &Memory, generator: &mut Generator) {
        encoder.transform = InputTransform::Compress {
            limit: constants::COMPRESSION_LIMIT,
            knee: constants::COMPRESSION_KNEE,
        };
        let frames = sample_recent_frames(memory, generator);
        for (feature, (scale, &[low, high])) in
            encoder.scales.iter_mut().zip(&self.operating_ranges).enumerate()
        {
            let values = frames.map(|frame| frame.features[feature].max(low).min(high));
            let mean = values.iter().sum::<f64>() / values.len() as f64;
            let centre = scale.centre + rate * (mean - scale.centre);
            let rms = compute_rms(&values, centre).max(5e-5 * (high - low)).min(0.25 * (high - low));
            let target = Scale::new(centre, rms / constants::INPUT_RMS);
            *scale = Scale { centre, factor: interpolate_geometrically(scale.factor, target.factor, rate) };
        }
    }

    /// Moves the reward scale toward the one on which a small cost, received for ever, is `REFERENCE_VALUE`.
    fn adapt_rewards(&mut self, rate: f64, context: &UpdateContext<'_>, generator: &mut Generator) {
        let Experience { memory, returns, .. } = context.experience;
        let steps = memory
            .list_transitions(4 * SCALE_SAMPLE_SIZE)
            .filter(|(_, next)| next.outcome != StepOutcome::Terminal);
        self.mean_step_reward =
            steps.clone().map(|(frame, _)| frame.reward).sum::<f64>() / steps.count().max(1) as f64;

        let mut sample = [0.0; 2 * SCALE_SAMPLE_SIZE];
        let mut count = 0;
        for _ in 0..sample.len() {
            let transition = memory.get_transition(generator.random_range(0..memory.count_frames()));
            if let Some((frame, _)) = transition.filter(|(frame, _)| frame.reward != 0.0) {
                sample[count] = frame.reward;
                count += 1;
            }
        }
        if count == 0 {
            return;
        }
        sample[..count].sort_unstable_by(|a, b| b.total_cmp(a));
        let get_quantile = |fraction: f64| sample[(fraction * count as f64) as usize];

        // Without terminations, a constant in every reward is subtracted if it would hide their differences.
        let best = get_quantile(0.01);
        let has_offset = !returns.is_offset_significant() && (best > 0.0 || -best > best - get_quantile(0.5));
        let offset = if has_offset { best } else { 0.0 };
        let cost = (offset - get_quantile(constants::REFERENCE_QUANTILE)).abs();
        let horizon = compute_horizon(context.settings.discount);
        let reference_value =
            if self.is_refining { refinement::REFERENCE_VALUE } else { constants::REFERENCE_VALUE };
        self.reward_offset += rate * (offset - self.reward_offset);
        self.reward_scale =
            interpolate_geometrically(self.reward_scale, cost * horizon / reference_value, rate);
    }
}

/// Centres each input and divides it by its spread. An input that resembles white noise, such as a
/// contact force, is attenuated.
fn standardise_inputs(encoder: &mut Encoder, experience: &Experience) {
    encoder.transform = InputTransform::Clip { limit: constants::INPUT_LIMIT };
    for (scale, moments) in encoder.scales.iter_mut().zip(&experience.features.moments) {
        let spread = moments.get_std().max(constants::RANGE_FRACTION * moments.range.get_width());
        let smoothness = moments.get_autocorrelation().max(0.0) / constants::SMOOTH_AUTOCORRELATION;
        let weight = (smoothness * smoothness).clamp(constants::MIN_INPUT_WEIGHT, 1.0);
        *scale = Scale::new(moments.mean, spread / weight);
    }
}

fn sample_recent_frames<'a>(memory: &'a Memory, generator: &mut Generator) -> [Frame<'a>; SCALE_SAMPLE_SIZE] {
    core::array::from_fn(|_| memory.get_frame(memory.find_index(memory.sample_age(generator))))
}

/// The number of steps for which a constant reward counts.
fn compute_horizon(discount: f64) -> f64 {
    1.0 / (1.0 - discount).max(1e-3)
}

fn compute_rms(values: &[f64], centre: f64) -> f64 {
    libm::sqrt(
        values.iter().map(|value| (value - centre) * (value - centre)).sum::<f64>() / values.len() as f64,
    )
}

/// Moves the logarithm of `value` by the fraction `rate` toward that of `target`. Zero stands for unknown.
fn interpolate_geometrically(value: f64, target: f64, rate: f64) -> f64 {
    if value > 0.0 && target > 0.0 { value * libm::pow(target / value, rate) } else { value.max(target) }
}
