//! The replay learner on encoded actions. It is also the stored form of [`NeuralQ`](crate::NeuralQ).

mod fitting;

use approx_fn::check_length;
use mdp_core::setting::check;
use mdp_core::{
    AgentError, Boundaries, Continuity, ExperienceStreams, Generator, Legal, SettingError, Stream, Transition,
};
use serde::{Deserialize, Serialize};

use super::actor_critic::ValueScale;
use super::analysis::{are_observations_confined, are_rewards_costs, count_reward_levels};
use super::constants::{linear_quadratic, selection, shared as constants};
use super::context::UpdateContext;
use super::experience::{EncodedState, Experience};
use super::linear_quadratic::{Recovery, Regulator};
use super::memory::Memory;
use super::selection::{Review, Selection, select_initial_head};
use super::settings::{HeadKind, Settings};
use super::stream::StreamState;
use super::trainer::Trainer;
use super::values::ValueTrainer;
use crate::action::{Action, ActionSpace};
use crate::description::{Description, Evaluation};
use crate::encoder::Encoder;
use crate::head::write_action_mask;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Learner {
    given_settings: Settings,
    /// The settings in force.
    #[serde(skip)]
    pub(super) settings: Settings,
    /// The greedy policy. Its `value` is only filled in by [`create_policy`](Self::create_policy).
    pub(super) policy: Description,
    trainer: Trainer,
    #[serde(default)]
    selection: Selection,
    #[serde(default)]
    recovery: Option<Recovery>,
    experience: Experience,
    streams: ExperienceStreams<StreamState>,
    pending_update_count: f64,
    /// The weight of the advice for the latest transition.
    #[serde(default)]
    advice_weight: f32,
    generator: Generator,
}

/// Borrows the fields of an [`UpdateContext`] from a learner, and leaves the others free.
macro_rules! borrow_context {
    ($learner:expr) => {
        UpdateContext {
            experience: &$learner.experience,
            settings: &$learner.settings,
            schedule_step: $learner.policy.step_count.saturating_sub($learner.selection.schedule_start),
            advice_weight: $learner.advice_weight,
        }
    };
}

impl Learner {
    pub(super) fn new(
        encoder: Encoder,
        actions: ActionSpace,
        settings: Settings,
        seed: u64,
    ) -> Result<Self, SettingError> {
        let feature_count = encoder.count_features();
        settings.validate(feature_count, &actions)?;
        let head = select_initial_head(&settings, &actions);
        if head == HeadKind::LinearQuadratic {
            let variable_count = feature_count + actions.get_encoded_length();
            check(
                "observations and actions of `linear-quadratic`",
                variable_count,
                ..=linear_quadratic::MAX_VARIABLE_COUNT,
            )?;
        }
        let mut generator = Stream::Agent.generator(seed);
        let (trainer, policy) =
            Trainer::new(head, ValueScale::Linear, encoder, actions, &settings, &mut generator)?;
        let mut learner = Self {
            experience: Experience::new(settings.memory, feature_count, &policy.actions),
            streams: ExperienceStreams::new(StreamState::new(
                Boundaries::Inferred,
                &policy.actions,
                &mut generator,
            )),
            given_settings: settings,
            settings: Settings::default(),
            policy,
            trainer,
            selection: Selection::default(),
            recovery: None,
            pending_update_count: 0.0,
            advice_weight: 0.0,
            generator,
        };
        learner.resolve_settings();
        Ok(learner)
    }

    /// Validates a learner that has been loaded, and restores what is not stored.
    pub(super) fn restore<A: Action>(&mut self) -> Result<(), SettingError> {
        self.policy.validate::<A>()?;
        let Description { encoder, actions, .. } = &self.policy;
        let feature_count = encoder.count_features();
        self.given_settings.validate(feature_count, actions)?;
        self.trainer.validate(&self.policy)?;
        self.experience.validate(self.given_settings.memory, feature_count, actions)?;
        if let Some(recovery) = &self.recovery {
            recovery.validate(feature_count, actions.get_encoded_length())?;
        }
        for stream in self.streams.iter() {
            stream.noise.validate(actions)?;
            check("noise_level", stream.noise_level, 0.0..1.0)?;
            check("advice_weight", stream.advice_weight, 0.0..=1.0)?;
            stream
                .episode
                .position()
                .map_or(Ok(()), |features| check_length("position", features.len(), feature_count))?;
        }
        // Updates and reviews read the memory, and each step schedules a bounded number of updates.
        let max_step_count = if self.experience.memory.count_frames() == 0 { 0 } else { u64::MAX / 2 };
        check("step_count", self.policy.step_count, 0..=max_step_count)?;
        check("pending_update_count", self.pending_update_count, 0.0..=1e4 * self.policy.step_count as f64)?;
        self.resolve_settings();
        Ok(())
    }

    /// Takes over the head, weights and scales of `source`, but not its memory or its counts of steps.
    pub(super) fn initialize_from(&mut self, source: &Self) -> Result<(), SettingError> {
        let (own, other) = (&self.policy, &source.policy);
        let has_same_spaces =
            own.encoder.dimensions == other.encoder.dimensions && own.actions == other.actions;
        has_same_spaces
            .ok_or_else(|| SettingError::new("source", "for other spaces", "for those of this agent"))?;
        self.given_settings.check_sizes_match(&source.settings, &own.actions)?;
        let memory = Memory::new(self.given_settings.memory, own.encoder.count_features(), &own.actions);
        let Experience { features, start_features, returns, terminated_step_count, .. } = &source.experience;
        self.experience = Experience {
            memory,
            features: features.clone(),
            start_features: start_features.clone(),
            returns: *returns,
            terminated_step_count: *terminated_step_count,
        };
        self.policy = Description { step_count: 0, ..other.clone() };
        self.trainer = source.trainer.clone();
        self.selection = Selection::default();
        self.recovery = None;
        self.pending_update_count = 0.0;
        self.streams.iter_mut().for_each(|stream| stream.end_episode(&mut self.generator));
        self.resolve_settings();
        Ok(())
    }

    pub(super) fn create_policy(&self) -> Description {
        let value = self.trainer.create_value_estimate(&self.experience, self.settings.discount);
        Description { value, ..self.policy.clone() }
    }

    pub(super) fn get_pending_update_count(&self) -> u64 {
        self.pending_update_count as u64
    }

    pub(super) fn select_stream(&mut self, stream: Option<usize>) -> Result<(), AgentError> {
        self.streams.select(stream, || {
            StreamState::new(Boundaries::Explicit, &self.policy.actions, &mut self.generator)
        })
    }

    pub(super) fn end_episode(&mut self) {
        self.streams.current_mut().end_episode(&mut self.generator);
    }

    /// Replaces the greedy action in `evaluation` by `advice`, unless that is illegal or its value is
    /// lower by more than `ξ`, which grows with `weight`. Returns whether it did.
    pub(super) fn apply_advice(
        &mut self,
        evaluation: &mut Evaluation,
        legal: Legal<'_>,
        advice: &[f32],
        weight: f32,
    ) -> bool {
        let is_legal = !self.policy.actions.is_discrete() || legal.allows(advice[0] as usize);
        let margin = constants::ADVICE_MARGIN * weight * weight;
        let is_followed =
            is_legal && self.trainer.compute_value_loss(&self.policy, evaluation, advice) < margin;
        if is_followed {
            evaluation.encoded_action.copy_from_slice(advice);
        }
        is_followed
    }

    /// Turns the greedy or advised action in `evaluation` into an exploring one.
    pub(super) fn explore(
        &mut self,
        evaluation: &mut Evaluation,
        legal: Legal<'_>,
        advice_weight: f32,
        is_advised: bool,
    ) {
        let context = borrow_context!(self);
        let generator = &mut self.generator;
        let stream = self.streams.current_mut();
        stream.advice_weight = advice_weight;
        if let Some(recovery) = &self.recovery
            && !is_advised
            && stream.latest_reward.is_some_and(|reward| recovery.is_required(reward))
        {
            let Evaluation { features, encoded_action, .. } = evaluation;
            return recovery.explore(features, encoded_action, self.settings.exploration, generator);
        }
        match &mut self.trainer {
            Trainer::Values(trainer) => {
                trainer.explore(&self.policy, evaluation, legal, is_advised, stream, &context, generator)
            }
            Trainer::ActorCritic(trainer) => trainer.explore(evaluation, is_advised, &context, generator),
            Trainer::LinearQuadratic(_) => {
                Regulator::explore(
                    &mut evaluation.encoded_action,
                    self.settings.exploration as f32,
                    generator,
                );
            }
        }
    }

    /// Stores a validated transition, and schedules its updates. `buffers` is overwritten.
    pub(super) fn record_transition(
        &mut self,
        transition: Transition<'_, [f64], [f32]>,
        buffers: &mut Evaluation,
    ) {
        let Evaluation { features, action_mask, .. } = buffers;
        let stream = self.streams.current_mut();
        self.policy.encoder.write_features(transition.observation, features);
        if stream.episode.classify(&features[..]) != Continuity::Continuation {
            stream.end_episode(&mut self.generator);
            // Of the actions at the start of an episode, only the executed one is known to be legal.
            write_action_mask(Legal::Only(&[transition.action[0] as usize]), action_mask);
            self.experience.record_state(stream, EncodedState { features, action_mask, is_terminal: false });
        }
        let is_terminal = transition.is_terminal();
        self.policy.encoder.write_features(transition.next_observation, features);
        write_action_mask(if is_terminal { Legal::All } else { transition.next_legal }, action_mask);
        let next_state = EncodedState { features, action_mask, is_terminal };
        self.experience.record_step(
            stream,
            transition.action,
            transition.reward,
            next_state,
            self.settings.discount,
        );
        self.advice_weight = core::mem::take(&mut stream.advice_weight);
        stream.latest_reward = Some(transition.reward);
        if transition.is_last() {
            stream.end_episode(&mut self.generator);
        }

        self.policy.step_count += 1;
        if let Trainer::Values(_) = self.trainer {
            ValueTrainer::adapt_inputs(&mut self.policy.encoder, &self.experience);
        }
        self.resolve_numbers();
        if self.policy.step_count >= self.trainer.get_first_update_step() {
            let advice_factor = 1.0 + constants::ADVISED_EXTRA_UPDATES * self.advice_weight;
            self.pending_update_count += self.settings.updates_per_step * f64::from(advice_factor);
        }
    }

    /// Reviews the head if that is due, then runs up to `max_count` pending updates.
    pub(super) fn run_updates(&mut self, max_count: u64) -> Result<(), AgentError> {
        if max_count > 0 && self.selection.is_review_due(self.policy.step_count) {
            self.review_head();
            self.review_recovery();
        }
        let context = borrow_context!(self);
        for _ in 0..max_count.min(self.get_pending_update_count()) {
            self.pending_update_count -= 1.0;
            self.trainer.update(&mut self.policy, &context, &mut self.generator)?;
        }
        Ok(())
    }

    fn review_head(&mut self) {
        let Self { given_settings, experience, trainer, policy, selection, generator, .. } = self;
        let review = Review { given_settings, experience, trainer, policy };
        let Some((trainer, policy)) = selection.review_head(review, generator) else { return };
        self.policy = Description { step_count: self.policy.step_count, ..policy };
        let previous = core::mem::replace(&mut self.trainer, trainer);
        if matches!(previous, Trainer::ActorCritic(previous) if previous.is_refining()) {
            self.start_refinement();
        }
        self.resolve_settings();
        // The new head makes up the updates of the steps in the memory.
        let step_count = self.policy.step_count.saturating_sub(self.trainer.get_first_update_step() - 1);
        let step_count = step_count.min(self.experience.memory.count_frames() as u64);
        self.pending_update_count = self.settings.updates_per_step * step_count as f64;
    }

    /// A network learner of a continuous regulator has a recovery while most steps belong to running episodes.
    fn review_recovery(&mut self) {
        let Description { encoder, actions, step_count, .. } = &self.policy;
        let running_count =
            self.streams.iter().map(|stream| stream.episode_step_count).fold(0, u64::saturating_add);
        let is_applicable = running_count > step_count / 2
            && !actions.is_discrete()
            && encoder.count_features() + actions.get_encoded_length()
                <= linear_quadratic::MAX_VARIABLE_COUNT
            && !matches!(self.trainer, Trainer::LinearQuadratic(_))
            && !matches!(&self.trainer, Trainer::ActorCritic(trainer) if trainer.is_refining())
            && are_rewards_costs(&self.experience)
            && count_reward_levels(&self.experience.memory) >= selection::MIN_GRADED_LEVELS
            && !are_observations_confined(&self.experience, encoder);
        let previous = self.recovery.take().filter(|_| is_applicable);
        if is_applicable {
            self.recovery =
                Recovery::fit(&self.experience, previous.as_ref(), &mut self.generator).or(previous);
        }
    }

    fn resolve_settings(&mut self) {
        self.settings = self.trainer.resolve_sizes(&self.given_settings, &self.policy);
        self.resolve_numbers();
    }

    fn resolve_numbers(&mut self) {
        let defaults = self.trainer.get_defaults(&self.experience);
        self.settings.resolve_numbers(&self.given_settings, defaults);
    }
}
