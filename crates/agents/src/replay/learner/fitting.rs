//! Learning from a log that has been recorded in the replay memory.

use alloc::vec;
use alloc::vec::Vec;
use core::ops::Range;

use approx_fn::Workspace;
use mdp_core::setting::check;
use mdp_core::{Cancellation, SettingError};
use nalgebra::{DMatrix, DVectorView};

use super::Learner;
use crate::log::{FitError, FitSummary};
use crate::replay::actor_critic::ValueScale;
use crate::replay::analysis::are_rewards_costs;
use crate::replay::constants::fitting as constants;
use crate::replay::context::UpdateContext;
use crate::replay::linear_quadratic::fit_robustly;
use crate::replay::memory::{Frame, StepOutcome};
use crate::replay::settings::{HeadKind, Settings};
use crate::replay::trainer::Trainer;

/// The ratio of a normal distribution's standard deviation to its median magnitude.
const STD_PER_MEDIAN_MAGNITUDE: f64 = 1.4826;

impl Learner {
    pub(in crate::replay) fn check_fit_settings(&self) -> Result<(), SettingError> {
        let head = self.given_settings.get_required_head(&self.policy.actions);
        head.is_none_or(|head| head == HeadKind::ActorCritic).ok_or_else(|| {
            let allowed = "automatic or `actor-critic` for `fit`, without `wires`, `joint_wires` or a positive `optimism`";
            SettingError::new("head", "one without an actor", allowed)
        })
    }

    pub(in crate::replay) fn start_refinement(&mut self) {
        if let Trainer::ActorCritic(trainer) = &mut self.trainer {
            trainer.start_refinement();
        }
        self.resolve_settings();
    }

    /// First imitates the logged actions, then improves on them as far as their variation allows.
    pub(in crate::replay) fn fit_memory(
        &mut self,
        first_step: u64,
        cancellation: &Cancellation,
    ) -> Result<FitSummary, FitError> {
        self.pending_update_count = 0.0;
        let frame_count = self.experience.memory.count_frames();
        check("the number of logged decisions in `memory`", frame_count, constants::MIN_FRAME_COUNT..)?;
        self.adopt_actor_critic()?;
        let update_count = frame_count.clamp(constants::MIN_UPDATE_COUNT, constants::MAX_UPDATE_COUNT);
        let update_count = (self.settings.updates_per_step * update_count as f64) as u64;
        let imitation_count = (constants::IMITATION_FRACTION * update_count as f64) as u64;
        self.selection.schedule_start = self.policy.step_count.saturating_sub(update_count);

        let no_variations = vec![0.0; self.policy.actions.get_encoded_length()];
        self.run_offline_updates(0..imitation_count, &no_variations, cancellation)?;
        let (variations, imitation_errors) =
            self.measure_logged_actions().unwrap_or((no_variations.clone(), no_variations));
        self.run_offline_updates(imitation_count..update_count, &variations, cancellation)?;

        let decode_distances = |distances: Vec<f64>| {
            let bounds = self.policy.actions.get_bounds();
            distances
                .iter()
                .zip(bounds)
                .map(|(distance, bounds)| 0.5 * distance * (bounds.high - bounds.low))
                .collect()
        };
        let recorded_count = self.policy.step_count - first_step;
        let kept_count = self.experience.memory.list_transitions(frame_count).count() as u64;
        Ok(FitSummary {
            update_count,
            dropped_count: recorded_count.saturating_sub(kept_count),
            action_variations: decode_distances(variations),
            imitation_errors: decode_distances(imitation_errors),
        })
    }

    /// Fixes the head as the actor-critic. One that has been trained is kept.
    fn adopt_actor_critic(&mut self) -> Result<(), SettingError> {
        if !matches!(&self.trainer, Trainer::ActorCritic(trainer) if trainer.get_update_count() > 0) {
            let scale = if are_rewards_costs(&self.experience) {
                ValueScale::Logarithmic
            } else {
                ValueScale::Linear
            };
            let (encoder, actions) = (self.policy.encoder.clone(), self.policy.actions.clone());
            let step_count = self.policy.step_count;
            (self.trainer, self.policy) = Trainer::new(
                HeadKind::ActorCritic,
                scale,
                encoder,
                actions,
                &self.given_settings,
                &mut self.generator,
            )?;
            self.policy.step_count = step_count;
        }
        self.given_settings.head = Some(HeadKind::ActorCritic);
        self.start_refinement();
        Ok(())
    }

    fn run_offline_updates(
        &mut self,
        mut update_indices: Range<u64>,
        action_variations: &[f64],
        cancellation: &Cancellation,
    ) -> Result<(), FitError> {
        let Self { trainer: Trainer::ActorCritic(trainer), policy, experience, settings, generator, .. } =
            self
        else {
            unreachable!("`adopt_actor_critic` has selected the head")
        };
        let settings =
            &Settings { step_size: constants::STEP_SIZE_FACTOR * settings.step_size, ..settings.clone() };
        trainer.start_offline_updates(action_variations);
        experience.memory.is_sampled_uniformly = true;
        let outcome = update_indices.try_for_each(|schedule_step| {
            cancellation.check()?;
            let context = UpdateContext { experience, settings, schedule_step, advice_weight: 0.0 };
            Ok(trainer.update(policy, &context, generator)?)
        });
        experience.memory.is_sampled_uniformly = false;
        trainer.finish_offline_updates();
        outcome
    }

    /// The encoded [`FitSummary::action_variations`] and [`FitSummary::imitation_errors`].
    ///
    /// The variation is the residual of a regression on the current and the previous state, the previous
    /// action, and the imitating policy's actions. A PI controller's integral cancels between the two steps,
    /// so it does not count as variation. If episodes have one step, only the policy predicts the action.
    fn measure_logged_actions(&self) -> Option<(Vec<f64>, Vec<f64>)> {
        let memory = &self.experience.memory;
        let stride = memory.count_frames().div_ceil(constants::VARIATION_SAMPLE_SIZE);
        let transitions = (0..memory.count_frames()).filter_map(|index| memory.get_transition(index));
        let frames: Vec<_> = transitions.clone().step_by(stride).map(|(frame, _)| frame).collect();
        let errors = self.list_executed_actions(&frames) - self.compute_greedy_actions(&frames)?;
        let imitation_errors = estimate_column_stds(&errors);

        let pairs = transitions.filter(|(_, next)| matches!(next.outcome, StepOutcome::Next(_)));
        let (previous, current): (Vec<_>, Vec<_>) = pairs.step_by(stride).unzip();
        let variations = self
            .compute_action_residuals(&previous, &current)
            .map(|residuals| estimate_column_stds(&residuals));
        let has_only_single_steps = current.is_empty();
        let fallback = imitation_errors.iter().map(|&error| if has_only_single_steps { error } else { 0.0 });
        Some((variations.unwrap_or_else(|| fallback.collect()), imitation_errors))
    }

    fn compute_action_residuals(
        &self,
        previous: &[Frame<'_>],
        current: &[Frame<'_>],
    ) -> Option<DMatrix<f64>> {
        let feature_count = self.policy.encoder.count_features();
        let list_features = |frames: &[Frame<'_>]| {
            DMatrix::from_fn(frames.len(), feature_count, |row, column| frames[row].features[column])
        };
        let blocks = [
            DMatrix::from_element(current.len(), 1, 1.0),
            list_features(previous),
            list_features(current),
            self.list_executed_actions(previous),
            self.compute_greedy_actions(previous)?,
            self.compute_greedy_actions(current)?,
        ];
        let columns: Vec<DVectorView<'_, f64>> = blocks.iter().flat_map(DMatrix::column_iter).collect();
        let (regressors, targets) = (DMatrix::from_columns(&columns), self.list_executed_actions(current));
        let fit = fit_robustly(regressors.clone(), targets.clone())?;
        Some(targets - regressors * fit.coefficients)
    }

    /// A row for each of `frames`.
    fn list_executed_actions(&self, frames: &[Frame<'_>]) -> DMatrix<f64> {
        let action_length = self.policy.actions.get_encoded_length();
        DMatrix::from_fn(frames.len(), action_length, |row, column| frames[row].action[column].into())
    }

    /// A row for each of `frames`, or `None` if there are none.
    fn compute_greedy_actions(&self, frames: &[Frame<'_>]) -> Option<DMatrix<f64>> {
        let policy = &self.policy;
        let mut inputs = vec![0.0; policy.encoder.count_features()];
        let mut action = vec![0.0; policy.actions.get_encoded_length()];
        let mut workspace = Workspace::default();
        let mut actions = Vec::new();
        for frame in frames {
            policy.encoder.write_input_rows([frame.features].into_iter(), &mut inputs);
            let outputs = policy.function.forward_batch(&inputs, &mut workspace);
            policy.head.find_best(&policy.actions, outputs, &[], &mut action);
            actions.extend(action.iter().copied().map(f64::from));
        }
        (!frames.is_empty()).then(|| DMatrix::from_row_slice(frames.len(), action.len(), &actions))
    }
}

/// The standard deviation of each column about zero, from its median magnitude, which ignores rare events
/// such as saturation. There must be a row.
fn estimate_column_stds(values: &DMatrix<f64>) -> Vec<f64> {
    let estimate_std = |column: DVectorView<'_, f64>| {
        let mut magnitudes: Vec<f64> = column.iter().map(|value| value.abs()).collect();
        STD_PER_MEDIAN_MAGNITUDE * *magnitudes.select_nth_unstable_by(column.len() / 2, f64::total_cmp).1
    };
    values.column_iter().map(estimate_std).collect()
}
