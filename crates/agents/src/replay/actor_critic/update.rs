//! One update of the actor-critic: new targets, a step of both critics, and at intervals one of the actor.

use approx_fn::simd::{LANES, Real};
use approx_fn::{Approximator, Mlp};
use mdp_core::{AgentError, Generator};
use rand::RngExt;
use rand_distr::StandardNormal;

use super::gaussian::{ActionSample, compute_log_density};
use super::scaling::Scaling;
use super::trainer::{ActorCritic, Buffers, append_critic_inputs};
use crate::description::Description;
use crate::head::{Head, compute_trace_cut};
use crate::replay::constants::actor_critic::{self as constants, BATCH_SIZE, Recipe};
use crate::replay::constants::fitting;
use crate::replay::context::UpdateContext;
use crate::value_estimate::compute_critic_input;

/// The output stride of a critic, which has one output.
const CRITIC_STRIDE: usize = LANES;

impl ActorCritic {
    /// Updates the networks, and the `policy` that averages the actor.
    pub fn update(
        &mut self,
        policy: &mut Description,
        context: &UpdateContext<'_>,
        generator: &mut Generator,
    ) -> Result<(), AgentError> {
        if self.get_update_count().is_multiple_of(constants::SCALE_INTERVAL) {
            self.adapt_scales(policy, context, generator);
        }
        self.evaluate_sequences(policy, context, generator);
        policy.check_divergence(self.buffers.sequences.steps.iter().map(|step| step.value).sum())?;
        self.targets.add_returns(&self.buffers.sequences, context, |_, lambda_return| lambda_return);
        if self.targets.is_empty() {
            return Ok(());
        }

        let decay = libm::sqrtf(context.compute_decay(constants::STEP_SIZE_HALF_LIFE));
        let step_size = context.settings.step_size as f32 * decay;
        let recipe = self.get_recipe(context.experience);
        self.update_critics(step_size, &recipe, generator);
        if self.get_update_count().is_multiple_of(constants::ACTOR_INTERVAL) {
            self.imitation.follow_advice(context.advice_weight, self.scaling.action_scales.len());
            self.update_actor(self.get_actor_step_ratio(&recipe, context) * step_size, &recipe, generator);
            self.update_temperature(&recipe, context.schedule_step);
            self.actor.update_average(&mut policy.function, recipe.averaged_fraction);
        }
        Ok(())
    }

    /// The ratio of the actor's step size to the critics'. If the policy changes much in each step,
    /// the critics extrapolate to actions that the memory lacks.
    fn get_actor_step_ratio(&self, recipe: &Recipe, context: &UpdateContext<'_>) -> f32 {
        if self.imitation.is_offline {
            return fitting::ACTOR_STEP_RATIO;
        }
        let change_count = self.scaling.action_scales.len() as f32 * context.settings.updates_per_step as f32;
        (recipe.actor_step_coefficient / change_count).min(constants::MAX_ACTOR_STEP_RATIO)
    }

    /// A change of an action scale is cancelled in the output layer, so that the actor's mean action stays.
    fn adapt_scales(
        &mut self,
        policy: &mut Description,
        context: &UpdateContext<'_>,
        generator: &mut Generator,
    ) {
        self.scaling.adapt(&mut policy.encoder, self.get_update_count() == 0, context, generator);
        for coordinate in 0..self.scaling.action_scales.len() {
            let factor = self.scaling.adapt_action_scale(coordinate, &context.experience.memory, generator);
            for actor in [&mut self.actor.network, &mut policy.function] {
                actor
                    .layer_mut(actor.count_layers() - 1)
                    .row_mut(coordinate)
                    .apply(|weight| *weight /= factor);
            }
        }
        if let Head::Actor { output_scales } = &mut policy.head {
            output_scales.copy_from_slice(&self.scaling.action_scales);
        }
    }

    /// Samples sequences, and sets each state's trace cut and its value
    /// `v = Q(y) − α ln π(a) ∂Q/∂y`, where `a ~ π` and `y = mean(y₁, y₂) − pessimism · |y₁ − y₂|`.
    fn evaluate_sequences(
        &mut self,
        policy: &Description,
        context: &UpdateContext<'_>,
        generator: &mut Generator,
    ) {
        let pessimism = self.get_recipe(context.experience).pessimism;
        let Self { actor, critics, scaling, buffers, temperature, .. } = self;
        let memory = &context.experience.memory;
        let sequences = &mut buffers.sequences;
        sequences.sample_frames(BATCH_SIZE, memory, generator, |frame, generator| {
            scaling.should_replay(frame, generator)
        });
        sequences.encode_frames(memory, &policy.encoder, scaling.get_reward_map(context.settings.discount));
        buffers.state_inputs.clone_from(&sequences.inputs);
        buffers.sample_actions(&actor.network, scaling, generator);

        let [first, second] = critics.each_ref().map(|critic| buffers.evaluate_critic(&critic.network));
        let action_length = scaling.action_scales.len();
        let sharpness = context.get_trace_cut() / action_length as f32;
        for (row, samples) in buffers.action_samples.chunks_exact(action_length).enumerate() {
            let output = 0.5 * (first[row] + second[row]) - pessimism * (first[row] - second[row]).abs();
            let (value, derivative) = scaling.value_scale.compute_value(output);
            let executed_action = memory.get_frame(buffers.sequences.frame_indices[row]).action;
            let mut squared_distance = 0.0;
            for ((sample, executed), scale) in samples.iter().zip(executed_action).zip(&scaling.action_scales)
            {
                let distance = (sample.get_greedy_action() - executed) / scale;
                squared_distance += distance * distance;
            }
            let step = &mut buffers.sequences.steps[row];
            step.value = value - *temperature * compute_log_density(samples) * derivative;
            step.cut = compute_trace_cut(squared_distance, sharpness);
        }
    }

    /// Descends the Huber loss of `(Q − G) / (∂Q/∂y)`, and leaves the batch's states in `state_inputs`.
    fn update_critics(&mut self, step_size: f32, recipe: &Recipe, generator: &mut Generator) {
        let Buffers {
            critic_workspace, state_inputs, critic_inputs, executed_actions, output_gradient, ..
        } = &mut self.buffers;
        let mut targets = [0.0; BATCH_SIZE];
        state_inputs.clear();
        executed_actions.clear();
        critic_inputs.clear();
        for (target, sample) in targets.iter_mut().zip(self.targets.sample_uniformly(generator)) {
            *target = sample.target;
            state_inputs.extend_from_slice(sample.inputs);
            executed_actions.extend_from_slice(sample.action);
            append_critic_inputs(critic_inputs, sample.inputs, sample.action.iter().copied(), &self.scaling);
        }
        output_gradient.clear();
        output_gradient.resize(BATCH_SIZE * CRITIC_STRIDE, 0.0);
        for critic in &mut self.critics {
            let outputs = critic.network.forward_batch(critic_inputs, critic_workspace);
            for (row, target) in targets.iter().enumerate() {
                let (value, derivative) =
                    self.scaling.value_scale.compute_value(outputs[row * CRITIC_STRIDE]);
                output_gradient[row * CRITIC_STRIDE] =
                    ((value - target) / derivative).clip(constants::MAX_ERROR);
            }
            critic.descend(output_gradient, critic_workspace, step_size, recipe.weight_decay);
        }
    }

    /// Ascends the output `y` of one critic, each in turn, plus `α` times the entropy, at `state_inputs`.
    fn update_actor(&mut self, step_size: f32, recipe: &Recipe, generator: &mut Generator) {
        let Self { actor, critics, scaling, buffers, temperature, imitation, .. } = self;
        buffers.sample_actions(&actor.network, scaling, generator);
        let critic = &critics[actor.get_update_count() as usize % 2].network;
        let magnitudes = buffers.evaluate_critic(critic).map(f32::abs);
        let mean_magnitude = magnitudes.iter().sum::<f32>() / BATCH_SIZE as f32;
        let Buffers {
            actor_workspace,
            critic_workspace,
            executed_actions,
            action_samples,
            output_gradient,
            action_gradient,
            ..
        } = buffers;
        for (row, magnitude) in output_gradient.as_chunks_mut::<CRITIC_STRIDE>().0.iter_mut().zip(magnitudes)
        {
            row[0] = scaling.value_scale.compute_state_weight(magnitude - mean_magnitude);
        }
        action_gradient.resize(action_samples.len(), 0.0);
        critic.backward_to_inputs(output_gradient, actor.network.inputs(), action_gradient, critic_workspace);

        let action_length = scaling.action_scales.len();
        let stride = actor.network.get_output_stride();
        output_gradient.clear();
        output_gradient.resize(BATCH_SIZE * stride, 0.0);
        let rows =
            action_samples.chunks_exact(action_length).zip(action_gradient.chunks_exact(action_length));
        for (row, (samples, input_derivatives)) in output_gradient.chunks_exact_mut(stride).zip(rows) {
            for (coordinate, sample) in samples.iter().enumerate() {
                let (_, input_derivative) =
                    compute_critic_input(sample.action, scaling.action_scales[coordinate]);
                let value_derivative = input_derivatives[coordinate] * input_derivative;
                [row[coordinate], row[action_length + coordinate]] =
                    sample.compute_loss_gradient(value_derivative, *temperature);
            }
        }
        imitation.blend_gradient(output_gradient, action_samples, executed_actions, action_length);
        actor.descend(output_gradient, actor_workspace, step_size, recipe.weight_decay);
    }

    /// Raises `α` while the entropy of the latest action samples is below its target, and lowers it otherwise.
    fn update_temperature(&mut self, recipe: &Recipe, step: u64) {
        if self.imitation.has_fixed_noise {
            return;
        }
        let samples = &self.buffers.action_samples;
        let log_densities = samples.chunks_exact(self.scaling.action_scales.len()).map(compute_log_density);
        let entropy = -log_densities.sum::<f32>() / samples.len() as f32;
        let target = constants::TARGET_ENTROPY
            - recipe.entropy_decay * libm::log1pf(step as f32 / constants::ENTROPY_DECAY_STEPS);
        self.temperature *= libm::expf(constants::TEMPERATURE_RATE * (target - entropy).clip(2.0));
    }
}

impl Buffers {
    /// The output `y` of `critic` for each row of `critic_inputs`.
    fn evaluate_critic(&mut self, critic: &Mlp) -> [f32; BATCH_SIZE] {
        let outputs = critic.forward_batch(&self.critic_inputs, &mut self.critic_workspace);
        core::array::from_fn(|row| outputs[row * CRITIC_STRIDE])
    }

    /// Samples an action for each row of `state_inputs`, and writes the `critic_inputs` for it.
    fn sample_actions(&mut self, actor: &Mlp, scaling: &Scaling, generator: &mut Generator) {
        let outputs = actor.forward_batch(&self.state_inputs, &mut self.actor_workspace);
        let action_length = scaling.action_scales.len();
        self.action_samples.clear();
        for outputs in outputs.chunks_exact(actor.get_output_stride()) {
            self.action_samples.extend((0..action_length).map(|coordinate| {
                let noise = generator.sample(StandardNormal);
                ActionSample::new(outputs, coordinate, &scaling.action_scales, noise)
            }));
        }
        self.critic_inputs.clear();
        let rows = self
            .state_inputs
            .chunks_exact(actor.inputs())
            .zip(self.action_samples.chunks_exact(action_length));
        for (inputs, samples) in rows {
            append_critic_inputs(
                &mut self.critic_inputs,
                inputs,
                samples.iter().map(|sample| sample.action),
                scaling,
            );
        }
    }
}
