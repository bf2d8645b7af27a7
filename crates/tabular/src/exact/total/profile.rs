//! The ranges of a component's rewards, which determine the reductions and the error bound that apply.

use super::non_termination::NonTermination;
use crate::exact::numeric::{Formulation, Span};
use crate::exact::sparse::SparseModel;

pub struct RewardProfile {
    /// The finite rewards of the choices that cannot exit.
    pub step_rewards: Span,
    /// Of the choices that can exit, the finite rewards per unit of exit probability.
    pub exit_values: Span,
    pub has_zero_reward_step: bool,
    /// Whether some reward is −∞ or NaN, which stands for ∞ − ∞.
    pub has_infinite_cost: bool,
    /// Whether some reward is +∞ or NaN.
    pub has_infinite_reward: bool,
}

impl RewardProfile {
    pub fn new(model: &SparseModel<'_>) -> Self {
        let mut profile = Self {
            step_rewards: Span::EMPTY,
            exit_values: Span::EMPTY,
            has_zero_reward_step: false,
            has_infinite_cost: false,
            has_infinite_reward: false,
        };
        for row in model.iter_rows() {
            let exit_probability = model.compute_exit_probability(row);
            if !row.reward.is_finite() {
                profile.has_infinite_cost |= row.reward != f64::INFINITY;
                profile.has_infinite_reward |= row.reward != f64::NEG_INFINITY;
            } else if exit_probability > 0.0 {
                profile.exit_values = profile.exit_values.with(row.reward / exit_probability);
            } else {
                profile.step_rewards = profile.step_rewards.with(row.reward);
                profile.has_zero_reward_step |= row.reward == 0.0;
            }
        }
        profile
    }

    /// Whether some choice with a finite reward can exit.
    pub fn has_exit(&self) -> bool {
        self.exit_values.low <= self.exit_values.high
    }

    pub fn is_finite(&self) -> bool {
        !self.has_infinite_cost && !self.has_infinite_reward
    }

    /// Whether a policy exists that exits, and every such policy collects at least `value`.
    pub fn is_exit_better_than(&self, value: f64) -> bool {
        self.has_exit() && self.is_finite() && self.step_rewards.low >= 0.0 && self.exit_values.low >= value
    }

    /// The sign that all rewards share, if they are finite. Under [`NonTermination::Infinite`], a
    /// cycle of negative rewards has a positive value, so the sign must be positive.
    pub fn find_reward_sign(&self, non_termination: NonTermination) -> Option<f64> {
        let Span { low, high } = self.step_rewards.join(self.exit_values);
        match self.is_finite() && self.has_exit() {
            true if low >= 0.0 => Some(1.0),
            true if high <= 0.0 && non_termination != NonTermination::Infinite => Some(-1.0),
            _ => None,
        }
    }

    /// A lower bound on the values if no step has a cost, otherwise 0. Sweeps converge faster from below.
    pub fn select_start_value(&self) -> f64 {
        if self.step_rewards.low >= 0.0 { self.exit_values.low.min(0.0) } else { 0.0 }
    }

    pub fn may_have_infinite_values(&self, non_termination: NonTermination) -> bool {
        !self.is_finite()
            || !self.has_exit()
            || self.step_rewards.high > 0.0
            || non_termination == NonTermination::Infinite
    }

    /// Where all values are small, as the probabilities of rare events are, the tolerance is relative.
    pub fn compute_tolerance_scale(&self) -> f64 {
        self.step_rewards.join(self.exit_values).magnitude().min(1.0)
    }

    /// If the rewards of all steps have one sign and none is negligible, values bound the number of steps.
    pub fn select_formulation(&self, model: &SparseModel<'_>) -> Formulation {
        let Span { low, high } = self.step_rewards;
        let step = if high < 0.0 { high } else { low.max(0.0) };
        if !step.is_finite() || step == 0.0 {
            return Formulation::Total;
        }
        let exit_values = model.iter_rows().filter_map(|row| {
            let exit_probability = model.compute_exit_probability(row);
            (exit_probability > 0.0).then(|| (row.reward - step) / exit_probability)
        });
        let exit_values: Span = exit_values.collect();
        let widen = |value: f64| value + 1e-9 * value.abs() * -step.signum();
        match step < 0.0 {
            _ if step.abs() < 1e-9 * model.compute_reward_scale() => Formulation::Total,
            true => {
                Formulation::ShortestPath { min_step_cost: -step, max_exit_value: widen(exit_values.high) }
            }
            false => {
                Formulation::LongestPath { min_step_reward: step, min_exit_value: widen(exit_values.low) }
            }
        }
    }
}
