//! The update of the value network: λ-returns go into the target buffer, and the network descends toward it.

use alloc::vec::Vec;

use approx_fn::Workspace;
use approx_fn::simd::{LANES, Lanes};
use mdp_core::{AgentError, Generator, SettingError};
use serde::{Deserialize, Serialize};

use super::batch::SampleGroup;
use super::network::{create_head, create_network, resolve_sizes};
use super::optimism::add_optimistic_samples;
use crate::action::ActionSpace;
use crate::description::{Description, Evaluation};
use crate::encoder::Encoder;
use crate::head::ValueHead;
use crate::replay::constants::values::{self as constants, BATCH_SIZE};
use crate::replay::context::UpdateContext;
use crate::replay::experience::Experience;
use crate::replay::optimiser::Optimiser;
use crate::replay::sequences::{RewardMap, Sequences};
use crate::replay::settings::Settings;
use crate::replay::targets::TargetBuffer;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ValueTrainer {
    optimiser: Optimiser,
    targets: TargetBuffer,
    #[serde(skip)]
    buffers: Option<Buffers>,
    #[serde(skip)]
    pub(super) perturbed_action: Vec<f32>,
    #[serde(skip)]
    value_gradient: Vec<f32>,
}

#[derive(Clone, Debug)]
struct Buffers {
    workspace: Workspace,
    sequences: Sequences,
    groups: [SampleGroup; BATCH_SIZE / LANES],
    inputs: Vec<f32>,
    output_gradient: Vec<f32>,
}

impl ValueTrainer {
    /// A trainer, and the untrained policy that it updates.
    pub fn new(
        encoder: Encoder,
        actions: ActionSpace,
        settings: &Settings,
        generator: &mut Generator,
    ) -> Result<(Self, Description), SettingError> {
        let input_count = encoder.count_features();
        let mut settings = settings.clone();
        resolve_sizes(&mut settings, input_count, &actions);
        let head = create_head(&actions, &settings)?;
        let function = create_network(input_count, &settings.hidden, head, generator)?;
        let trainer = Self {
            optimiser: Optimiser::new(function.clone()),
            targets: TargetBuffer::new(constants::TARGET_CAPACITY, input_count, actions.get_encoded_length()),
            buffers: None,
            perturbed_action: Vec::new(),
            value_gradient: Vec::new(),
        };
        Ok((trainer, Description::new(encoder, function, head.into(), actions)))
    }

    pub fn validate(&self, policy: &Description) -> Result<(), SettingError> {
        self.optimiser.validate(&policy.function)?;
        self.targets.validate(policy.encoder.count_features(), policy.actions.get_encoded_length())
    }

    pub fn get_reward_map(experience: &Experience) -> RewardMap {
        let scale = experience.returns.get_typical_magnitude() / f64::from(constants::RETURN_MAGNITUDE);
        RewardMap::without_limits(experience.returns.get_reward_offset(), scale)
    }

    /// Fits the input scales to the features observed so far.
    pub fn adapt_inputs(encoder: &mut Encoder, experience: &Experience) {
        for ((scale, declared), moments) in encoder.list_scales_mut().zip(&experience.features.moments) {
            *scale = moments.fit_scale(declared);
        }
    }

    /// The value of the action in `evaluation`, less that of `other_action`.
    pub fn compute_value_loss(
        &mut self,
        policy: &Description,
        evaluation: &Evaluation,
        other_action: &[f32],
    ) -> f32 {
        let head = get_value_head(policy);
        self.value_gradient.resize(head.count_outputs(), 0.0);
        let mut compute_value =
            |action| head.compute_value(&evaluation.outputs, action, &mut self.value_gradient);
        compute_value(&evaluation.encoded_action) - compute_value(other_action)
    }

    /// Updates the network, and the `policy` that averages it.
    pub fn update(
        &mut self,
        policy: &mut Description,
        context: &UpdateContext<'_>,
        generator: &mut Generator,
    ) -> Result<(), AgentError> {
        let buffers = self.buffers.get_or_insert_with(|| Buffers::new(policy));
        let action_gaps = buffers.evaluate_sequences(&self.optimiser, policy, context, generator);
        let values = buffers.sequences.steps.iter().map(|step| step.value);
        policy.check_divergence(values.clone().sum())?;
        let max_value = values.fold(f32::MIN, f32::max);
        add_optimistic_samples(
            &mut self.targets,
            policy,
            max_value,
            get_return_scale_ratio(context),
            context,
            generator,
        );
        self.targets.add_returns(&buffers.sequences, context, |row, lambda_return| {
            lambda_return - constants::ACTION_GAP * action_gaps[row]
        });
        if self.targets.is_empty() {
            return Ok(());
        }

        buffers.compute_loss_gradient(&self.optimiser, &self.targets, generator);
        let max_width = context.settings.hidden.iter().fold(32, |max_width, &width| width.max(max_width));
        let decay =
            context.compute_decay(constants::STEP_SIZE_HALF_LIFE).max(constants::MIN_STEP_SIZE_FRACTION);
        let step_size = context.settings.step_size as f32 * (32.0 / max_width as f32) * decay;
        self.optimiser.descend(
            &buffers.output_gradient,
            &mut buffers.workspace,
            step_size,
            constants::WEIGHT_DECAY,
        );
        self.optimiser.update_average(&mut policy.function, constants::AVERAGED_FRACTION);
        Ok(())
    }
}

impl Buffers {
    fn new(policy: &Description) -> Self {
        Self {
            workspace: Workspace::default(),
            sequences: Sequences::default(),
            groups: core::array::from_fn(|_| SampleGroup::new(get_value_head(policy), &policy.actions)),
            inputs: Vec::new(),
            output_gradient: alloc::vec![0.0; BATCH_SIZE * policy.function.get_output_stride()],
        }
    }

    /// Samples sequences and estimates their states' values. Returns, for each row, by how much the
    /// greedy action's value exceeds the executed action's.
    fn evaluate_sequences(
        &mut self,
        optimiser: &Optimiser,
        policy: &Description,
        context: &UpdateContext<'_>,
        generator: &mut Generator,
    ) -> [f32; BATCH_SIZE] {
        let memory = &context.experience.memory;
        self.sequences.sample_frames(BATCH_SIZE, memory, generator, |_, _| true);
        self.sequences.encode_frames(
            memory,
            &policy.encoder,
            ValueTrainer::get_reward_map(context.experience),
        );
        for (row, &index) in self.sequences.frame_indices.iter().enumerate() {
            let frame = memory.get_frame(index);
            self.groups[row / LANES].set_sample(row % LANES, frame.action, frame.action_mask);
        }
        let distance_scale = match &policy.actions {
            ActionSpace::Continuous { bounds } => 1.0 / bounds.len() as f32,
            ActionSpace::Discrete { .. } => constants::DISCRETE_DISTANCE,
        };
        let outputs = optimiser.network.forward_batch(&self.sequences.inputs, &mut self.workspace);
        let output_rows = outputs.chunks_exact(LANES * optimiser.network.get_output_stride());
        let mut action_gaps = [0.0; BATCH_SIZE];
        for (index, (group, output_rows)) in self.groups.iter_mut().zip(output_rows).enumerate() {
            let evaluation = group.evaluate_actions(output_rows, context.get_trace_cut() * distance_scale);
            for lane in 0..LANES {
                let step = &mut self.sequences.steps[index * LANES + lane];
                step.value = evaluation.greedy_value.0[lane];
                step.cut = evaluation.trace_cut.0[lane];
                action_gaps[index * LANES + lane] = step.value - evaluation.executed_value.0[lane];
            }
        }
        action_gaps
    }

    /// Runs the forward pass on a batch from `targets`, and writes `output_gradient`.
    fn compute_loss_gradient(
        &mut self,
        optimiser: &Optimiser,
        targets: &TargetBuffer,
        generator: &mut Generator,
    ) {
        let mut batch_targets = [Lanes::default(); BATCH_SIZE / LANES];
        self.inputs.clear();
        for (row, sample) in targets.sample_uniformly(generator).take(BATCH_SIZE).enumerate() {
            self.inputs.extend_from_slice(sample.inputs);
            self.groups[row / LANES].set_sample(row % LANES, sample.action, &[]);
            batch_targets[row / LANES].0[row % LANES] = sample.target;
        }
        let group_length = LANES * optimiser.network.get_output_stride();
        let outputs = optimiser.network.forward_batch(&self.inputs, &mut self.workspace);
        let rows =
            outputs.chunks_exact(group_length).zip(self.output_gradient.chunks_exact_mut(group_length));
        for ((group, targets), (output_rows, gradient_rows)) in
            self.groups.iter_mut().zip(batch_targets).zip(rows)
        {
            group.write_loss_gradient(output_rows, targets, gradient_rows);
        }
    }
}

fn get_value_head(policy: &Description) -> ValueHead {
    policy.head.get_value_head(&policy.actions).expect("the head was validated against its trainer")
}

/// The largest return over the typical one. Exploration keeps to the scale of the largest; otherwise
/// an agent that had stopped moving would find ever smaller costs too high.
pub(super) fn get_return_scale_ratio(context: &UpdateContext<'_>) -> f32 {
    let returns = &context.experience.returns;
    (returns.get_max_magnitude() / returns.get_typical_magnitude()) as f32
}
