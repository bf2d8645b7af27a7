//! Properties of the stored experience on which the choice of the head depends.

use nalgebra::{Matrix3, Vector3};

use super::constants::selection as constants;
use super::experience::Experience;
use super::memory::{Frame, Memory, StepOutcome};
use crate::encoder::{Encoder, FeatureRange};

/// The number of latest frames that are examined.
const FRAME_COUNT: usize = 16_384;

/// The number of 64 equal levels, over the range of the rewards, that they occupy once the cost of the
/// action is removed. It is 1 if rewards do not depend on the state, and a few if they only mark events.
/// Terminal rewards, which may be far larger, are counted separately.
pub fn count_reward_levels(memory: &Memory) -> u32 {
    let list_frames = |is_terminal: bool| {
        let transitions = memory.list_transitions(FRAME_COUNT);
        transitions
            .filter(move |(_, next)| (next.outcome == StepOutcome::Terminal) == is_terminal)
            .map(|(frame, _)| frame)
    };
    let get_effort = |frame: &Frame<'_>| {
        let magnitudes = frame.action.iter().map(|&action| f64::from(action.abs()));
        Vector3::new(1.0, magnitudes.clone().sum(), magnitudes.map(|magnitude| magnitude * magnitude).sum())
    };
    // The cost of the action is fitted as `c₀ + c₁ ‖a‖₁ + c₂ ‖a‖²`.
    let mut gram = Matrix3::from_diagonal_element(1e-9);
    let mut moments = Vector3::zeros();
    for frame in list_frames(false) {
        let effort = get_effort(&frame);
        gram += effort * effort.transpose();
        moments += effort * frame.reward;
    }
    let coefficients = gram.cholesky().map_or(Vector3::zeros(), |cholesky| cholesky.solve(&moments));

    let rewards = list_frames(false).map(|frame| frame.reward);
    let (low, high) = find_range(rewards.clone());
    let residuals = list_frames(false).map(|frame| frame.reward - coefficients.dot(&get_effort(&frame)));
    // A chance correlation between actions and events must not smear the events' levels.
    let step_levels = count_levels(residuals, high - low).min(count_levels(rewards, high - low));
    let terminal_rewards = list_frames(true).map(|frame| frame.reward);
    let (low, high) = find_range(terminal_rewards.clone());
    step_levels.max(count_levels(terminal_rewards, high.max(0.0) - low.min(0.0)))
}

/// The number of the 64 intervals of `width / 64` from the lowest of `values` that contain one.
fn count_levels(values: impl Iterator<Item = f64> + Clone, width: f64) -> u32 {
    let (lowest, _) = find_range(values.clone());
    let get_level =
        |value: f64| if width > 0.0 { ((64.0 * (value - lowest) / width) as u32).min(63) } else { 0 };
    values.fold(0_u64, |levels, value| levels | 1 << get_level(value)).count_ones()
}

/// Whether most steps have a reward other than zero.
pub fn has_dense_rewards(memory: &Memory) -> bool {
    let transitions = memory.list_transitions(FRAME_COUNT);
    2 * transitions.clone().filter(|(frame, _)| frame.reward != 0.0).count() > transitions.count()
}

/// Whether every episode ends after one step, so that no value depends on another.
pub fn is_bandit(memory: &Memory) -> bool {
    memory.list_transitions(FRAME_COUNT).all(|(_, next)| next.outcome == StepOutcome::Terminal)
}

/// Whether the rewards are costs: negative, or, without terminations, concentrated near their maximum.
pub fn are_rewards_costs(experience: &Experience) -> bool {
    let rewards = experience.memory.list_transitions(FRAME_COUNT).map(|(frame, _)| frame.reward);
    if rewards.clone().filter(|&reward| reward > 0.0).count() <= constants::MAX_POSITIVE_REWARDS {
        return rewards.clone().any(|reward| reward < 0.0);
    }
    let (low, high) = find_range(rewards.clone());
    let threshold = high - constants::MAX_MEDIAN_DEPTH * (high - low);
    let is_concentrated = 2 * rewards.clone().filter(|&reward| reward > threshold).count() > rewards.count();
    is_concentrated && !experience.returns.is_offset_significant()
}

/// Whether no episode terminates, and the observations stay within declared bounds and fill much of
/// them, as those of a plant with a compact state space do.
pub fn are_observations_confined(experience: &Experience, encoder: &Encoder) -> bool {
    let transitions = experience.memory.list_transitions(FRAME_COUNT);
    let max_outside_count = constants::MAX_OUTSIDE_FRACTION * transitions.clone().count() as f64;
    if transitions.clone().any(|(_, next)| next.outcome == StepOutcome::Terminal) {
        return false;
    }
    let mut total_coverage = 0.0;
    for (feature, declared) in encoder.list_feature_ranges().enumerate() {
        let coverage = match declared {
            FeatureRange::Angle => 1.0,
            FeatureRange::Unbounded => return false,
            FeatureRange::Bounded { low, high } => {
                // The margin allows for bounds that were rounded to `f32`.
                let margin = 1e-3 * (high - low);
                let values = transitions.clone().map(|(frame, _)| frame.features[feature]);
                if values.filter(|value| !(low - margin..=high + margin).contains(value)).count() as f64
                    > max_outside_count
                {
                    return false;
                }
                (experience.features.moments[feature].range.get_width() / (high - low)).min(1.0)
            }
        };
        if coverage < constants::MIN_COVERAGE {
            return false;
        }
        total_coverage += coverage;
    }
    total_coverage >= constants::MIN_MEAN_COVERAGE * encoder.count_features() as f64
}

fn find_range(values: impl Iterator<Item = f64>) -> (f64, f64) {
    values.fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), value| (low.min(value), high.max(value)))
}
