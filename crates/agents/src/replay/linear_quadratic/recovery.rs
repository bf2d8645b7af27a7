//! A substitute for the resets of a plant that has none.
//!
//! An integrating plant drifts away during the first exploration. Far out, an action has too small an
//! effect on the value for a network to learn the way back. If the dynamics are roughly linear, their
//! LQR knows it whatever the cost is, and the learner gains from its actions as from any others.

use alloc::vec::Vec;

use approx_fn::check_length;
use mdp_core::{Generator, SettingError};
use nalgebra::{DMatrix, DMatrixView};
use serde::{Deserialize, Serialize};

use super::identification::identify_dynamics;
use super::regulator::Regulator;
use super::riccati::solve_riccati;
use crate::encoder::Scale;
use crate::replay::constants::linear_quadratic as constants;
use crate::replay::experience::Experience;

/// A regulator that takes over the exploration while rewards are worse than those of the first steps.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Recovery {
    /// They are centred on the state of the best reward.
    scales: Vec<Scale>,
    /// The encoded action is `gain · [x; 1]`, where `x` is the scaled features. It is stored by columns.
    gain: Vec<f64>,
    min_reward: f64,
}

impl Recovery {
    /// The regulator of a linear model, if one fits. Its threshold is the lowest median of the
    /// rewards so far, so that it leaves about half of the steps to the learner even where it does not help.
    pub fn fit(experience: &Experience, previous: Option<&Self>, generator: &mut Generator) -> Option<Self> {
        let frames = experience.memory.list_transitions(constants::DYNAMICS_SAMPLE_SIZE);
        let mut frames: Vec<_> = frames.map(|(frame, _)| frame).collect();
        frames.sort_unstable_by(|a, b| b.reward.total_cmp(&a.reward));
        let scales: Vec<Scale> = (frames.first()?.features.iter().enumerate())
            .map(|(feature, &centre)| Scale::new(centre, experience.estimate_spread(feature, generator)))
            .collect();
        let dynamics =
            identify_dynamics(&experience.memory, &scales, constants::MAX_RECOVERY_RESIDUAL, generator)?;
        let mut cost = DMatrix::identity(dynamics.ncols(), dynamics.ncols());
        cost.view_mut((0, 0), (scales.len() + 1, scales.len() + 1)).scale_mut(constants::RECOVERY_STATE_COST);
        let solution = solve_riccati(&dynamics, &cost, constants::DEFAULTS.discount)?;
        let median_reward = frames[frames.len() / 2].reward;
        let min_reward = previous.map_or(median_reward, |previous| previous.min_reward.min(median_reward));
        Some(Self { scales, gain: solution.gain.as_slice().into(), min_reward })
    }

    pub fn validate(&self, feature_count: usize, action_length: usize) -> Result<(), SettingError> {
        check_length("the recovery's scales", self.scales.len(), feature_count)?;
        check_length("the recovery's gain", self.gain.len(), (feature_count + 1) * action_length)
    }

    /// Whether a step with this `reward` calls for the regulator's action.
    pub fn is_required(&self, reward: f64) -> bool {
        reward < self.min_reward
    }

    /// Writes the regulator's action, with noise of at most `exploration`, from which the learner can
    /// judge other actions.
    pub fn explore(
        &self,
        features: &[f64],
        encoded_action: &mut [f32],
        exploration: f64,
        generator: &mut Generator,
    ) {
        let gain = DMatrixView::from_slice(&self.gain, encoded_action.len(), self.scales.len() + 1);
        for (action, gains) in encoded_action.iter_mut().zip(gain.row_iter()) {
            let state = self.scales.iter().zip(features).map(|(scale, &feature)| scale.apply(feature));
            let sum: f64 = state.chain([1.0]).zip(&gains).map(|(input, gain)| input * gain).sum();
            // Readings that overflow can make the sum NaN.
            *action = if sum.is_nan() { 0.0 } else { sum.clamp(-1.0, 1.0) as f32 };
        }
        Regulator::explore(encoded_action, exploration.min(constants::INITIAL_EXPLORATION) as f32, generator);
    }
}
