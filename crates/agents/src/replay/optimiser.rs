//! Gradient descent on one network, and the running average of its weights.

use approx_fn::{Adam, Approximator, Mlp, Whitening, Workspace};
use mdp_core::SettingError;
use serde::{Deserialize, Serialize};

use super::constants::shared as constants;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Optimiser {
    pub network: Mlp,
    adam: Adam,
    #[serde(default)]
    whitening: Option<Whitening>,
    update_count: u64,
}

impl Optimiser {
    pub fn new(network: Mlp) -> Self {
        Self { adam: Adam::new(network.parameters().len()), network, whitening: None, update_count: 0 }
    }

    /// An optimiser that preconditions each gradient before Adam.
    pub fn with_whitening(network: Mlp) -> Self {
        Self { whitening: Some(Whitening::new(&network)), ..Self::new(network) }
    }

    /// Fails unless the network has the shape of `other`, and the optimiser's state fits it.
    pub fn validate(&self, other: &Mlp) -> Result<(), SettingError> {
        let is_valid = self.network.has_same_shape(other)
            && self.adam.has_size(self.network.parameters().len())
            && self.whitening.as_ref().is_none_or(|whitening| whitening.matches_network(&self.network));
        is_valid.ok_or_else(|| SettingError::new("optimiser", "of another size", "of its network's size"))
    }

    pub fn get_update_count(&self) -> u64 {
        self.update_count
    }

    /// Takes one step on the batch whose forward pass is in `workspace`.
    pub fn descend(
        &mut self,
        output_gradient: &[f32],
        workspace: &mut Workspace,
        step_size: f32,
        weight_decay: f32,
    ) {
        self.update_count = self.update_count.wrapping_add(1);
        let ramp = (self.update_count as f32 / constants::STEP_SIZE_RAMP_UPDATES).min(1.0);
        let mut gradient = self.network.backward_batch(output_gradient, workspace);
        if let Some(whitening) = &mut self.whitening {
            gradient = whitening.precondition(&self.network, workspace);
        }
        self.adam.descend(self.network.parameters_mut(), gradient, ramp * step_size, weight_decay);
    }

    /// Keeps `average` at the mean of the network's weights over the latest `fraction` of its updates.
    /// Call it after each step.
    pub fn update_average(&self, average: &mut Mlp, fraction: f32) {
        if self.update_count.is_multiple_of(constants::AVERAGING_INTERVAL) {
            let window = (fraction * self.update_count as f32).min(constants::MAX_AVERAGED_UPDATES);
            average.move_toward(&self.network, 1.0 / (1.0 + window / constants::AVERAGING_INTERVAL as f32));
        }
    }
}
