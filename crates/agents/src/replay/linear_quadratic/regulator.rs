//! The optimal controller of an identified model.

use alloc::vec;
use alloc::vec::Vec;

use approx_fn::{Activation, Mlp};
use mdp_core::{Generator, SettingError};
use rand::RngExt;
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};

use super::identification::Model;
use super::riccati::solve_riccati;
use crate::action::ActionSpace;
use crate::description::Description;
use crate::encoder::{Encoder, InputTransform};
use crate::head::Head;
use crate::replay::constants::Defaults;
use crate::replay::constants::linear_quadratic as constants;
use crate::replay::memory::{Memory, StepOutcome};
use crate::replay::sequences::RewardMap;
use crate::value_estimate::ValueFunction;

/// Inputs are clipped only to keep the outputs finite.
const INPUT_LIMIT: f32 = 1e20;

/// What the linear-quadratic head keeps beside its policy.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Regulator {
    /// The step at which the first model was adopted, if one has been.
    adoption_step: Option<u64>,
    is_noisy: bool,
    value_matrix: Vec<f64>,
    reward_offset: f64,
    reward_scale: f64,
}

impl Regulator {
    /// A regulator without a model, and its policy, whose action is the midpoint.
    pub fn new(encoder: Encoder, actions: ActionSpace) -> Result<(Self, Description), SettingError> {
        let input_count = encoder.count_features();
        let function =
            Mlp::with_zero_parameters(&[input_count, actions.get_encoded_length()], Activation::LeakyRelu)?;
        let value_matrix = vec![0.0; (input_count + 1) * (input_count + 1)];
        let regulator = Self {
            adoption_step: None,
            is_noisy: false,
            value_matrix,
            reward_offset: 0.0,
            reward_scale: 1.0,
        };
        Ok((regulator, Description::new(encoder, function, Head::Linear, actions)))
    }

    /// The regulator and the policy that are optimal for `model`, if there are any. They succeed
    /// `policy`, and the `previous` regulator if that is its trainer.
    pub fn from_model(
        model: Model,
        discount: f64,
        policy: &Description,
        previous: Option<&Self>,
    ) -> Option<(Self, Description)> {
        let solution = solve_riccati(&model.dynamics, &model.cost, discount)?;
        let transform = InputTransform::Clip { limit: INPUT_LIMIT };
        let encoder = Encoder { scales: model.scales, transform, ..policy.encoder.clone() };
        let (_, mut new_policy) = Self::new(encoder, policy.actions.clone()).ok()?;
        new_policy.function.layer_mut(0).copy_from(&solution.gain.cast::<f32>());
        let regulator = Self {
            adoption_step: previous.and_then(|previous| previous.adoption_step).or(Some(policy.step_count)),
            value_matrix: solution.cost_to_go.iter().map(|cost| -cost).collect(),
            reward_offset: model.rewards.offset,
            reward_scale: model.rewards.scale,
            is_noisy: model.is_noisy,
        };
        Some((regulator, new_policy))
    }

    pub fn validate(&self, policy: &Description) -> Result<(), SettingError> {
        self.get_value_function()
            .validate(policy.encoder.count_features(), policy.actions.get_encoded_length())
    }

    pub fn get_defaults(&self) -> Defaults {
        match self.adoption_step {
            Some(_) if self.is_noisy => {
                Defaults { exploration: constants::NOISY_EXPLORATION, ..constants::DEFAULTS }
            }
            Some(_) => constants::DEFAULTS,
            None => Defaults { exploration: constants::INITIAL_EXPLORATION, ..constants::DEFAULTS },
        }
    }

    pub fn get_reward_map(&self) -> RewardMap {
        RewardMap::without_limits(self.reward_offset, self.reward_scale)
    }

    pub fn has_model(&self) -> bool {
        self.adoption_step.is_some()
    }

    pub fn get_value_function(&self) -> ValueFunction {
        ValueFunction::Quadratic { matrix: self.value_matrix.clone() }
    }

    /// Whether the later half of the steps under this head show that action limits or terminations
    /// matter, which the model leaves out.
    pub fn has_failed_trial(&self, memory: &Memory, policy: &Description) -> bool {
        let age = self.adoption_step.map_or(0, |step| policy.step_count.saturating_sub(step));
        if age < constants::TRIAL_STEPS {
            return false;
        }
        let mut transitions = memory.list_transitions((age / 2) as usize);
        let saturated =
            transitions.clone().filter(|(frame, _)| frame.action.iter().any(|action| action.abs() >= 1.0));
        let diverged = saturated.clone().filter(|(frame, _)| {
            let mut features = frame.features.iter().zip(&policy.encoder.scales);
            features.any(|(&feature, scale)| scale.apply(feature).abs() > constants::DIVERGED_SPREADS)
        });
        let count = transitions.clone().count() as f64;
        saturated.count() as f64 > constants::MAX_SATURATED_FRACTION * count
            || diverged.count() as f64 > constants::MAX_DIVERGED_FRACTION * count
            || transitions.any(|(_, next)| next.outcome == StepOutcome::Terminal)
    }

    /// Adds white noise, which keeps the effect of the actions identifiable.
    pub fn explore(encoded_action: &mut [f32], exploration: f32, generator: &mut Generator) {
        for action in encoded_action {
            // A saturated action stays so, for `has_failed_trial` to count.
            if action.abs() < 1.0 {
                *action =
                    (*action + exploration * generator.sample::<f32, _>(StandardNormal)).clamp(-1.0, 1.0);
            }
        }
    }
}
