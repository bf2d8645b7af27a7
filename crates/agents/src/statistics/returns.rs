//! The magnitude of a problem's returns, so that the units of its rewards do not matter.

use serde::{Deserialize, Serialize};

use super::range::RobustRange;

/// Returns up to this multiple of their recent geometric mean count as typical.
const TYPICAL_RETURN_RATIO: f64 = 12.0;
/// In that mean, a return counts as at least this fraction of the largest.
const MIN_RETURN_FRACTION: f64 = 1e-4;
/// That mean covers about the latest `1 / RECENCY` of all steps.
const RECENCY: f64 = 5.0;
/// A reward is clipped to this many widths beyond the range of the earlier ones. The last reward of
/// an episode may stand for all later steps, so its margin is wider.
const REWARD_MARGIN: f64 = 30.0;
const TERMINAL_REWARD_MARGIN: f64 = 3000.0;
/// Rewards are clipped to this magnitude, so that their sums are finite.
const MAX_REWARD: f64 = 1e200;

/// Statistics of the rewards, and of their discounted sums since the start of each episode.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ReturnStatistics {
    lowest: DiscountedSum,
    highest: DiscountedSum,
    /// The range that decides what is an outlier.
    clipping_range: RobustRange,
    /// The lowest and the highest reward that was no outlier.
    reward_bounds: Option<[f64; 2]>,
    /// Whether a constant added to every reward would change the problem, as after a termination.
    is_offset_significant: bool,
    /// The recent mean of `ln |sum|`, and the number of terms so far.
    mean_log_magnitude: f64,
    log_count: f64,
}

/// `Σ γᵏ r` and `Σ γᵏ`, from which the sum for any reward offset follows.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct DiscountedSum {
    rewards: f64,
    weights: f64,
}

impl ReturnStatistics {
    /// Statistics whose [reward offset](Self::get_reward_offset) is always zero.
    pub fn without_offset() -> Self {
        Self { is_offset_significant: true, ..Self::default() }
    }

    /// Adds `reward` to the episode's `sum` and to the statistics. Returns it, clipped if it is an outlier.
    pub fn record(&mut self, sum: &mut DiscountedSum, reward: f64, discount: f64, is_terminal: bool) -> f64 {
        let margin = if is_terminal { TERMINAL_REWARD_MARGIN } else { REWARD_MARGIN };
        let reward = self.clipping_range.clip(reward.clamp(-MAX_REWARD, MAX_REWARD), margin);
        if self.clipping_range.extend(reward) == reward {
            let [low, high] = self.reward_bounds.unwrap_or([reward; 2]);
            self.reward_bounds = Some([low.min(reward), high.max(reward)]);
        }
        self.is_offset_significant |= is_terminal || discount == 1.0;

        sum.rewards = discount * sum.rewards + reward;
        sum.weights = discount * sum.weights + 1.0;
        let centred = self.remove_offset(*sum);
        if centred < self.remove_offset(self.lowest) {
            self.lowest = *sum;
        }
        if centred > self.remove_offset(self.highest) {
            self.highest = *sum;
        }
        if self.reward_bounds != Some([0.0; 2]) {
            let log = libm::log(centred.abs().max(MIN_RETURN_FRACTION * self.get_max_magnitude()));
            self.mean_log_magnitude += RECENCY / (self.log_count + RECENCY) * (log - self.mean_log_magnitude);
            self.log_count += 1.0;
        }
        reward
    }

    /// Whether a constant added to every reward would change the problem.
    pub fn is_offset_significant(&self) -> bool {
        self.is_offset_significant
    }

    /// What to subtract from every reward. While no episode has terminated, a common offset only
    /// hides the differences between rewards, so if their range is clear of zero the best becomes zero.
    pub fn get_reward_offset(&self) -> f64 {
        let Some([low, high]) = self.reward_bounds else { return 0.0 };
        let is_clear_of_zero = high < 0.0 || low > 0.1 * high;
        if low < high && is_clear_of_zero && !self.is_offset_significant { high } else { 0.0 }
    }

    /// The magnitude of the largest return, or 1 before there is any.
    pub fn get_max_magnitude(&self) -> f64 {
        let magnitude = self.remove_offset(self.highest).max(-self.remove_offset(self.lowest));
        if magnitude > 1e-250 { magnitude } else { 1.0 }
    }

    /// The magnitude of the returns that matter now. It is the largest, unless that is a loss far
    /// beyond the recent ones: on that scale, all good policies would have the same values.
    pub fn get_typical_magnitude(&self) -> f64 {
        let recent = TYPICAL_RETURN_RATIO * libm::exp(self.mean_log_magnitude);
        recent.max(self.remove_offset(self.highest)).min(self.get_max_magnitude())
    }

    fn remove_offset(&self, sum: DiscountedSum) -> f64 {
        sum.rewards - self.get_reward_offset() * sum.weights
    }
}
