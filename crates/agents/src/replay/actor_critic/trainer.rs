//! The actor-critic's state, its construction and its choice of action.

use alloc::vec::Vec;

use approx_fn::{Activation, Approximator, Mlp, Workspace, check_length};
use mdp_core::{Generator, SettingError};
use rand::RngExt;
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};

use super::gaussian::ActionSample;
use super::imitation::Imitation;
use super::scaling::{Scaling, ValueScale};
use crate::action::ActionSpace;
use crate::description::{Description, Evaluation};
use crate::encoder::Encoder;
use crate::head::Head;
use crate::replay::constants::actor_critic::{self as constants, Recipe};
use crate::replay::constants::{Defaults, shared, values};
use crate::replay::context::UpdateContext;
use crate::replay::experience::Experience;
use crate::replay::optimiser::Optimiser;
use crate::replay::sequences::{RewardMap, Sequences};
use crate::replay::settings::Settings;
use crate::replay::targets::TargetBuffer;
use crate::value_estimate::{ValueFunction, compute_critic_input};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ActorCritic {
    pub(super) actor: Optimiser,
    pub(super) critics: [Optimiser; 2],
    pub(super) targets: TargetBuffer,
    pub(super) scaling: Scaling,
    /// The entropy coefficient `α`.
    pub(super) temperature: f32,
    #[serde(default)]
    pub(super) imitation: Imitation,
    #[serde(skip)]
    pub(super) buffers: Buffers,
}

/// Each vector has a row for each sample of a batch.
#[derive(Clone, Debug, Default)]
pub(super) struct Buffers {
    pub actor_workspace: Workspace,
    pub critic_workspace: Workspace,
    pub sequences: Sequences,
    pub state_inputs: Vec<f32>,
    pub critic_inputs: Vec<f32>,
    pub executed_actions: Vec<f32>,
    pub action_samples: Vec<ActionSample>,
    pub output_gradient: Vec<f32>,
    pub action_gradient: Vec<f32>,
}

impl ActorCritic {
    /// A trainer, and the untrained policy that it updates, whose actions are near the midpoint.
    pub fn new(
        encoder: Encoder,
        actions: ActionSpace,
        value_scale: ValueScale,
        settings: &Settings,
        generator: &mut Generator,
    ) -> Result<(Self, Description), SettingError> {
        let input_count = encoder.count_features();
        let action_length = actions.get_encoded_length();
        let default_hidden = [constants::HIDDEN_SIZE; 2];
        let hidden = if settings.hidden.is_empty() { &default_hidden } else { &settings.hidden[..] };
        let actor = create_network(input_count, hidden, 2 * action_length, generator)?;
        let mut create_critic = || create_network(input_count + action_length, hidden, 1, generator);
        let critics = [create_critic()?, create_critic()?];
        let scaling = Scaling::new(value_scale, input_count, action_length);
        let head = Head::Actor { output_scales: scaling.action_scales.clone() };
        let trainer = Self {
            actor: Optimiser::with_whitening(actor.clone()),
            critics: critics.map(Optimiser::with_whitening),
            targets: TargetBuffer::new(constants::TARGET_CAPACITY, input_count, action_length),
            scaling,
            temperature: constants::INITIAL_TEMPERATURE,
            imitation: Imitation::default(),
            buffers: Buffers::default(),
        };
        Ok((trainer, Description::new(encoder, actor, head, actions)))
    }

    pub fn validate(&self, policy: &Description) -> Result<(), SettingError> {
        let input_count = policy.encoder.count_features();
        let action_length = policy.actions.get_encoded_length();
        self.actor.validate(&policy.function)?;
        check_length("the actor's output", policy.function.outputs(), 2 * action_length)?;
        for critic in &self.critics {
            critic.validate(&self.critics[0].network)?;
            check_length("a critic's input", critic.network.inputs(), input_count + action_length)?;
            check_length("a critic's output", critic.network.outputs(), 1)?;
        }
        self.targets.validate(input_count, action_length)?;
        self.scaling.validate(input_count, action_length)
    }

    pub fn get_value_scale(&self) -> ValueScale {
        self.scaling.value_scale
    }

    pub fn get_update_count(&self) -> u64 {
        self.critics[0].get_update_count()
    }

    pub fn get_reward_map(&self, discount: f64) -> RewardMap {
        self.scaling.get_reward_map(discount)
    }

    pub fn get_value_function(&self) -> ValueFunction {
        ValueFunction::Critic {
            network: self.critics[0].network.clone(),
            action_scales: self.scaling.action_scales.clone(),
            is_logarithmic: self.scaling.value_scale == ValueScale::Logarithmic,
        }
    }

    pub fn get_defaults(&self, experience: &Experience) -> Defaults {
        let recipe = self.get_recipe(experience);
        let ramp = constants::DISCOUNT_RAMP_STEPS;
        let progress = (experience.terminated_step_count as f64 - ramp.start) / (ramp.end - ramp.start);
        let has_many_actions = self.scaling.action_scales.len() >= constants::MANY_ACTIONS;
        Defaults {
            discount: recipe.initial_discount
                + progress.clamp(0.0, 1.0) * (recipe.final_discount - recipe.initial_discount),
            trace_decay: recipe.trace_decay,
            trace_cut: recipe.trace_cut,
            step_size: constants::STEP_SIZE,
            exploration: constants::EXPLORATION,
            optimism: 0.0,
            updates_per_step: match has_many_actions {
                true => constants::MANY_ACTIONS_UPDATES_PER_STEP,
                false => recipe.updates_per_step,
            },
        }
    }

    pub(super) fn get_recipe(&self, experience: &Experience) -> Recipe {
        match self.scaling.value_scale {
            ValueScale::Linear if experience.returns.is_offset_significant() => constants::EPISODIC,
            _ if self.is_refining() => constants::REFINEMENT,
            ValueScale::Logarithmic => constants::COSTS,
            ValueScale::Linear => constants::CONTINUING,
        }
    }

    /// The value of the action in `evaluation`, less that of `other_action`, on the scale of advice.
    pub fn compute_value_loss(&mut self, evaluation: &Evaluation, other_action: &[f32]) -> f32 {
        let Buffers { critic_inputs, critic_workspace, .. } = &mut self.buffers;
        let mut compute_output = |action: &[f32]| {
            critic_inputs.clear();
            append_critic_inputs(critic_inputs, &evaluation.inputs, action.iter().copied(), &self.scaling);
            self.critics[0].network.forward_batch(critic_inputs, critic_workspace)[0]
        };
        let difference = compute_output(&evaluation.encoded_action) - compute_output(other_action);
        difference * values::RETURN_MAGNITUDE / constants::RETURN_MAGNITUDE
    }

    /// Replaces the action in `evaluation` by a sample from the actor, or adds the actor's noise to advice.
    pub fn explore(
        &mut self,
        evaluation: &mut Evaluation,
        is_advised: bool,
        context: &UpdateContext<'_>,
        generator: &mut Generator,
    ) {
        let is_trained = self.get_update_count() > 0;
        let exploration = context.settings.exploration as f32;
        let noise_factor = exploration / constants::EXPLORATION as f32;
        let outputs = self.actor.network.forward_batch(&evaluation.inputs, &mut self.buffers.actor_workspace);
        for (coordinate, action) in evaluation.encoded_action.iter_mut().enumerate() {
            let noise: f32 = generator.sample(StandardNormal);
            let sample =
                ActionSample::new(outputs, coordinate, &self.scaling.action_scales, noise_factor * noise);
            *action = if is_advised {
                let deviation = sample.action - sample.get_greedy_action();
                (*action + shared::ADVISED_NOISE_FACTOR * deviation).clamp(-1.0, 1.0)
            } else if is_trained || self.scaling.is_refining {
                sample.action
            } else {
                libm::tanhf(exploration * noise)
            };
        }
    }
}

/// Appends one row of a critic's inputs: those of the state, then those of the encoded `action`.
#[inline(always)]
pub(super) fn append_critic_inputs(
    rows: &mut Vec<f32>,
    state_inputs: &[f32],
    action: impl Iterator<Item = f32>,
    scaling: &Scaling,
) {
    rows.extend_from_slice(state_inputs);
    rows.extend(
        action.zip(&scaling.action_scales).map(|(action, &scale)| compute_critic_input(action, scale).0),
    );
}

/// A normalised network whose outputs start near zero.
fn create_network(
    input_count: usize,
    hidden: &[usize],
    output_count: usize,
    generator: &mut Generator,
) -> Result<Mlp, SettingError> {
    let sizes = [&[input_count], hidden, &[output_count]].concat();
    let mut network = Mlp::new(&sizes, Activation::LeakyRelu, generator)?;
    network.randomise_layer(0, 1.0 / libm::sqrtf(input_count as f32), constants::FIRST_BIAS_STD, generator);
    network.randomise_layer(hidden.len(), 0.01 / libm::sqrtf(sizes[hidden.len()] as f32), 0.0, generator);
    Ok(network.with_normalisation())
}
