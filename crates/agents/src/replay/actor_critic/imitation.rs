//! The term of the actor's loss that keeps it near logged or advised actions, as in TD3+BC (Fujimoto and Gu, 2021).
//!
//! The term is `½ w (a − a_executed)²`. Its weight `w` is inversely proportional to the variance of the
//! logged action given the state, since that is all the evidence for a critic's gradient in the action.

use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

use super::gaussian::ActionSample;
use crate::replay::constants::{actor_critic, fitting as constants};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Imitation {
    /// `w` for each coordinate of the encoded action, or none.
    pub weights: Vec<f32>,
    /// From a fit on, `σ` and `α` are constant. A critic that has seen only small deviations from the
    /// logged actions could not stop the entropy term from raising `σ` until it upsets the plant.
    pub has_fixed_noise: bool,
    /// Whether a fit is running. Otherwise the weights decay.
    #[serde(skip)]
    pub is_offline: bool,
}

impl Imitation {
    /// Keeps the weights at least in proportion to `advice_weight`, since the executed actions are the advised ones.
    #[inline]
    pub fn follow_advice(&mut self, advice_weight: f32, action_length: usize) {
        if advice_weight > 0.0 {
            let min_weight = actor_critic::ADVICE_IMITATION_WEIGHT * advice_weight;
            self.weights.resize(action_length, 0.0);
            self.weights.iter_mut().for_each(|weight| *weight = weight.max(min_weight));
        }
    }

    /// Adds the term's gradient to the actor's `output_gradient`, and divides the sum by its total weight,
    /// so that its magnitude does not change with `w`.
    #[inline]
    pub fn blend_gradient(
        &mut self,
        output_gradient: &mut [f32],
        samples: &[ActionSample],
        executed_actions: &[f32],
        action_length: usize,
    ) {
        if self.weights.len() != action_length {
            return;
        }
        let stride = output_gradient.len() * action_length / samples.len();
        for (index, (sample, &executed_action)) in samples.iter().zip(executed_actions).enumerate() {
            let (row, coordinate) =
                (&mut output_gradient[index / action_length * stride..], index % action_length);
            let (derivative, squared_scale) = sample.compute_imitation_derivative(executed_action);
            let weight = self.weights[coordinate] * squared_scale;
            row[coordinate] = (row[coordinate] + weight * derivative) / (1.0 + weight);
            row[action_length + coordinate] = if self.has_fixed_noise {
                constants::LOG_STD_WEIGHT * sample.compute_std_derivative(constants::LOG_STD)
            } else {
                row[action_length + coordinate] / (1.0 + weight)
            };
        }
        if !self.is_offline {
            self.weights.iter_mut().for_each(|weight| {
                *weight = (*weight * (1.0 - constants::IMITATION_DECAY_RATE)).max(constants::MIN_WEIGHT)
            });
        }
    }
}
