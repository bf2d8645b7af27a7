//! The trainers of the heads, as one type.

use alloc::boxed::Box;

use mdp_core::{AgentError, Generator, SettingError};
use serde::{Deserialize, Serialize};

use super::actor_critic::{ActorCritic, ValueScale};
use super::constants::{self, Defaults};
use super::context::UpdateContext;
use super::experience::Experience;
use super::linear_quadratic::Regulator;
use super::settings::{HeadKind, Settings};
use super::values::ValueTrainer;
use crate::action::ActionSpace;
use crate::description::{Description, Evaluation};
use crate::encoder::Encoder;
use crate::head::Head;
use crate::value_estimate::ValueEstimate;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Trainer {
    Values(Box<ValueTrainer>),
    ActorCritic(Box<ActorCritic>),
    LinearQuadratic(Regulator),
}

impl Trainer {
    /// The trainer of `head`, and its untrained policy. Only the actor-critic uses `value_scale`.
    pub fn new(
        head: HeadKind,
        value_scale: ValueScale,
        encoder: Encoder,
        actions: ActionSpace,
        settings: &Settings,
        generator: &mut Generator,
    ) -> Result<(Self, Description), SettingError> {
        match head {
            HeadKind::ActionValues | HeadKind::WireFitting => {
                ValueTrainer::new(encoder, actions, settings, generator)
                    .map(|(trainer, policy)| (Self::Values(trainer.into()), policy))
            }
            HeadKind::ActorCritic => ActorCritic::new(encoder, actions, value_scale, settings, generator)
                .map(|(trainer, policy)| (Self::ActorCritic(trainer.into()), policy)),
            HeadKind::LinearQuadratic => Regulator::new(encoder, actions)
                .map(|(trainer, policy)| (Self::LinearQuadratic(trainer), policy)),
        }
    }

    /// Fails unless this trainer fits `policy`, which must be valid.
    pub fn validate(&self, policy: &Description) -> Result<(), SettingError> {
        match (self, &policy.head) {
            (Self::Values(trainer), Head::ActionValues { .. } | Head::Wires { .. }) => {
                trainer.validate(policy)
            }
            (Self::ActorCritic(trainer), Head::Actor { .. }) => trainer.validate(policy),
            (Self::LinearQuadratic(regulator), Head::Linear) => regulator.validate(policy),
            _ => Err(SettingError::new("trainer", "that of another head", "that of the policy's head")),
        }
    }

    /// `given`, with the head and the sizes of `policy`.
    pub fn resolve_sizes(&self, given: &Settings, policy: &Description) -> Settings {
        let mut settings = given.clone();
        settings.head = Some(match self {
            Self::Values(_) if policy.actions.is_discrete() => HeadKind::ActionValues,
            Self::Values(_) => HeadKind::WireFitting,
            Self::ActorCritic(_) => HeadKind::ActorCritic,
            Self::LinearQuadratic(_) => HeadKind::LinearQuadratic,
        });
        let layers = policy.function.describe().layers;
        settings.hidden = layers[..layers.len() - 1].iter().map(|layer| layer.biases.len()).collect();
        if let Head::Wires { wires, .. } = policy.head {
            // Joint wires share one wire in the middle.
            settings.wires = (wires.wire_count - 1) / wires.span + 1;
            settings.joint_wires =
                Some(wires.span > 1 || (wires.set_count == 1 && given.joint_wires == Some(true)));
        }
        settings
    }

    #[inline]
    pub fn get_defaults(&self, experience: &Experience) -> Defaults {
        match self {
            Self::Values(_) => constants::values::DEFAULTS,
            Self::ActorCritic(trainer) => trainer.get_defaults(experience),
            Self::LinearQuadratic(regulator) => regulator.get_defaults(),
        }
    }

    /// The step from which each transition schedules updates.
    #[inline]
    pub fn get_first_update_step(&self) -> u64 {
        match self {
            Self::Values(_) => constants::values::WARM_UP_STEPS,
            Self::ActorCritic(_) => constants::actor_critic::WARM_UP_STEPS,
            Self::LinearQuadratic(_) => u64::MAX,
        }
    }

    pub fn create_value_estimate(&self, experience: &Experience, discount: f64) -> ValueEstimate {
        let (rewards, function) = match self {
            Self::Values(_) => (ValueTrainer::get_reward_map(experience), None),
            Self::ActorCritic(trainer) => {
                (trainer.get_reward_map(discount), Some(trainer.get_value_function()))
            }
            Self::LinearQuadratic(regulator) => {
                (regulator.get_reward_map(), Some(regulator.get_value_function()))
            }
        };
        ValueEstimate {
            scale: rewards.scale,
            offset: rewards.offset / (1.0 - discount).max(f64::EPSILON),
            function,
        }
    }

    /// The value of the action in `evaluation`, less that of `other_action`, on the scale of advice.
    pub fn compute_value_loss(
        &mut self,
        policy: &Description,
        evaluation: &Evaluation,
        other_action: &[f32],
    ) -> f32 {
        match self {
            Self::Values(trainer) => trainer.compute_value_loss(policy, evaluation, other_action),
            Self::ActorCritic(trainer) => trainer.compute_value_loss(evaluation, other_action),
            // The policy is optimal for a model that fits, so no advice can improve on it.
            Self::LinearQuadratic(regulator) if regulator.has_model() => f32::INFINITY,
            Self::LinearQuadratic(_) => 0.0,
        }
    }

    pub fn update(
        &mut self,
        policy: &mut Description,
        context: &UpdateContext<'_>,
        generator: &mut Generator,
    ) -> Result<(), AgentError> {
        match self {
            Self::Values(trainer) => trainer.update(policy, context, generator),
            Self::ActorCritic(trainer) => trainer.update(policy, context, generator),
            Self::LinearQuadratic(_) => Ok(()),
        }
    }
}
