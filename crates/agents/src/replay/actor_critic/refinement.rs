//! The modes in which the actor-critic improves on a baseline or on a log.

use super::imitation::Imitation;
use super::trainer::ActorCritic;
use crate::replay::constants::{fitting as constants, refinement};

impl ActorCritic {
    /// Selects the constants for improving on a good controller, and initialises the imitation weights.
    pub fn start_refinement(&mut self) {
        self.scaling.is_refining = true;
        self.imitation.weights = alloc::vec![refinement::INITIAL_WEIGHT; self.scaling.action_scales.len()];
    }

    pub fn is_refining(&self) -> bool {
        self.scaling.is_refining
    }

    /// Prepares for updates on a log whose encoded actions have these standard deviations given the state.
    pub fn start_offline_updates(&mut self, action_variations: &[f64]) {
        let compute_weight = |&variation: &f64| {
            (constants::IMITATION_COEFFICIENT / (variation * variation) as f32)
                .min(constants::MAX_OFFLINE_WEIGHT)
        };
        self.imitation = Imitation {
            weights: action_variations.iter().map(compute_weight).collect(),
            has_fixed_noise: true,
            is_offline: true,
        };
        self.temperature = constants::TEMPERATURE;
    }

    /// Prepares for learning on the plant, during which the imitation decays.
    pub fn finish_offline_updates(&mut self) {
        self.imitation.is_offline = false;
        for (weight, scale) in self.imitation.weights.iter_mut().zip(&self.scaling.action_scales) {
            *weight = weight.min(constants::MAX_ONLINE_WEIGHT / (scale * scale));
        }
    }
}
