//! Exploration noise that is correlated in time, since independent noise averages out before a plant responds.

use alloc::vec;
use alloc::vec::Vec;

use approx_fn::check_length;
use mdp_core::{Generator, Legal, SettingError};
use rand::RngExt;
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};

use crate::action::ActionSpace;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CorrelatedNoise {
    /// An AR(1) process of variance 1 for each continuous dimension.
    values: Vec<f32>,
    /// The random discrete action that is being repeated.
    repeated_action: Option<usize>,
}

#[derive(Clone, Copy, Debug)]
pub struct NoiseParameters {
    /// The standard deviation on a continuous action, or the probability of replacing a discrete one.
    pub magnitude: f32,
    /// The correlation `ρ` of consecutive perturbations.
    pub correlation: f32,
}

impl CorrelatedNoise {
    pub fn new(space: &ActionSpace, generator: &mut Generator) -> Self {
        let mut noise = Self { values: vec![0.0; space.get_bounds().len()], repeated_action: None };
        noise.reset(generator);
        noise
    }

    pub fn validate(&self, space: &ActionSpace) -> Result<(), SettingError> {
        check_length("noise", self.values.len(), space.get_bounds().len())?;
        self.repeated_action.map_or(Ok(()), |action| {
            mdp_core::setting::check("repeated_action", action, 0..space.get_mask_length())
        })
    }

    /// Makes the next perturbation independent of the previous ones.
    pub fn reset(&mut self, generator: &mut Generator) {
        self.values.fill_with(|| generator.sample(StandardNormal));
        self.repeated_action = None;
    }

    pub fn perturb(
        &mut self,
        encoded_action: &mut [f32],
        NoiseParameters { magnitude, correlation }: NoiseParameters,
        space: &ActionSpace,
        legal: Legal<'_>,
        generator: &mut Generator,
    ) {
        match *space {
            ActionSpace::Continuous { .. } => {
                let innovation_std = libm::sqrtf(1.0 - correlation * correlation);
                for (action, noise) in encoded_action.iter_mut().zip(&mut self.values) {
                    *noise =
                        correlation * *noise + innovation_std * generator.sample::<f32, _>(StandardNormal);
                    *action = (*action + magnitude * *noise).clamp(-1.0, 1.0);
                }
            }
            ActionSpace::Discrete { count } => {
                if generator.random::<f32>() >= correlation {
                    let position = generator.random_range(0..legal.count(count));
                    self.repeated_action =
                        (generator.random::<f32>() < magnitude).then(|| legal.nth(position));
                }
                if let Some(action) = self.repeated_action.filter(|&action| legal.allows(action)) {
                    encoded_action[0] = action as f32;
                }
            }
        }
    }
}
