//! A learner with memory and a baseline.

use alloc::vec::Vec;

use mdp_core::{
    Agent, AgentError, Boundaries, Cancellation, Continuity, EpisodeTracker, ExperienceStreams, Legal,
    Policy, SettingError, Space, Transition,
};
use serde::{Deserialize, Serialize};

use super::controller::{ProcessController, is_decision_due, validate_pair};
use super::settings::ProcessSettings;
use super::state::{EpisodeState, write_readings};
use super::wrapping::Wrapping;
use crate::action::Action;
use crate::log::{FitError, FitSummary, Log};
use crate::replay::{HeadKind, NeuralQ, Settings};

/// The default noise on a residual, as a fraction of its limit. More would disturb a plant in operation.
const RESIDUAL_EXPLORATION: f64 = 0.1;
/// By default a decision has an update for each of its steps, up to this number.
const MAX_UPDATES_PER_DECISION: usize = 4;
/// The number of decisions over which the magnitude of the reward is averaged.
const REWARD_AVERAGING_LENGTH: f64 = 2000.0;

/// A [`NeuralQ`] inside a [`Wrapping`]. It acts and observes once for each step of the plant.
///
/// See the [module's example](super).
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "StoredAgent<A>", bound = "A: Action")]
pub struct ProcessAgent<A = Vec<f64>> {
    wrapping: Wrapping,
    learner: NeuralQ<A>,
    streams: ExperienceStreams<StreamState>,
    /// The mean magnitude of a decision's reward, which is the unit of the penalty on the action rate.
    reward_magnitude: f64,
    #[serde(skip)]
    buffers: Buffers<A>,
}

#[derive(Deserialize)]
#[serde(bound = "A: Action")]
struct StoredAgent<A> {
    wrapping: Wrapping,
    learner: NeuralQ<A>,
    streams: ExperienceStreams<StreamState>,
    reward_magnitude: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct StreamState {
    tracker: EpisodeTracker<Vec<f32>>,
    episode: EpisodeState,
    /// The sum of the plant's rewards since the latest decision.
    reward_sum: f64,
    /// The squared change of the action at that decision, as a fraction of half its range.
    squared_change: f64,
}

#[derive(Clone, Debug, Default)]
struct Buffers<A> {
    readings: Vec<f64>,
    next_readings: Vec<f64>,
    position: Vec<f32>,
    inputs: Vec<f64>,
    proposed_action: Vec<f64>,
    /// An executed or an advised action.
    given_action: Vec<f64>,
    action: A,
}

impl StreamState {
    fn new(boundaries: Boundaries, wrapping: &Wrapping) -> Self {
        Self {
            tracker: EpisodeTracker::new(boundaries),
            episode: EpisodeState::new(wrapping),
            reward_sum: 0.0,
            squared_change: 0.0,
        }
    }
}

impl<A: Action> ProcessAgent<A> {
    /// An agent for a plant with these spaces. `settings` are the learner's, so its steps are decisions.
    pub fn new(
        observations: &Space,
        actions: &Space,
        process_settings: ProcessSettings,
        mut settings: Settings,
        seed: u64,
    ) -> Result<Self, SettingError> {
        let wrapping = Wrapping::new(observations, &A::convert_space(actions)?, process_settings)?;
        let residuals = wrapping.build_residual_space();
        if residuals.is_some() {
            // Only an actor starts at the middle of its range, which is the baseline itself.
            settings.head.get_or_insert(HeadKind::ActorCritic);
            if settings.exploration == Settings::AUTOMATIC {
                settings.exploration = RESIDUAL_EXPLORATION;
            }
        }
        let action_repeat = wrapping.settings.action_repeat;
        if action_repeat > 1 && settings.updates_per_step == Settings::AUTOMATIC {
            settings.updates_per_step = action_repeat.min(MAX_UPDATES_PER_DECISION) as f64;
        }
        let mut learner = NeuralQ::for_spaces(
            &wrapping.build_input_space(),
            residuals.as_ref().unwrap_or(actions),
            settings,
            seed,
        )?;
        if residuals.is_some() {
            learner.start_refinement();
        }
        let streams = ExperienceStreams::new(StreamState::new(Boundaries::Inferred, &wrapping));
        Ok(Self { wrapping, learner, streams, reward_magnitude: 0.0, buffers: Buffers::default() })
    }

    /// A copy of the current greedy policy, with its own memory.
    pub fn build_controller(&self) -> ProcessController<A> {
        ProcessController::new(self.wrapping.clone(), self.learner.policy())
    }

    /// The memory and the baseline.
    pub fn get_wrapping(&self) -> &Wrapping {
        &self.wrapping
    }

    /// The learner inside them.
    pub fn get_learner(&self) -> &NeuralQ<A> {
        &self.learner
    }

    /// The learner, to run its pending updates.
    pub fn get_learner_mut(&mut self) -> &mut NeuralQ<A> {
        &mut self.learner
    }

    /// The greedy action at the start of an episode, which is that of any step if there is no memory.
    pub fn select_first_action(
        &mut self,
        observation: &[f64],
        legal: Legal<'_>,
    ) -> Result<&A::Borrowed, AgentError> {
        let Self { wrapping, learner, buffers, .. } = self;
        write_readings(wrapping, "observation", observation, &mut buffers.readings, learner.steps() + 1)?;
        let mut episode = EpisodeState::new(wrapping);
        episode.advance(wrapping, &buffers.readings);
        A::write_numbers(learner.greedy_among(&episode.inputs, legal)?, &mut episode.decision);
        episode.compute_action(wrapping, &mut buffers.proposed_action);
        buffers.action.read_numbers(&buffers.proposed_action);
        Ok(buffers.action.borrow())
    }

    /// As [`NeuralQ::act_with_advice`]. `advice` is the whole action, and counts only when a decision is due.
    pub fn act_with_advice(
        &mut self,
        observation: &[f64],
        legal: Legal<'_>,
        advice: &A::Borrowed,
        weight: f64,
    ) -> Result<&A::Borrowed, AgentError> {
        self.validate_action(advice)?;
        self.select_action(observation, legal, Some(weight))
    }

    /// With an `advice_weight`, the advice must be in the buffer of the given action.
    fn select_action(
        &mut self,
        observation: &[f64],
        legal: Legal<'_>,
        advice_weight: Option<f64>,
    ) -> Result<&A::Borrowed, AgentError> {
        let step = self.learner.steps() + 1;
        write_readings(&self.wrapping, "observation", observation, &mut self.buffers.readings, step)?;
        self.enter_observation();
        let Self { wrapping, learner, streams, buffers, .. } = self;
        let episode = &mut streams.current_mut().episode;
        if is_decision_due(episode, legal) {
            let decision = if let Some(weight) = advice_weight {
                episode.infer_decision(&buffers.given_action);
                buffers.action.read_numbers(&episode.decision);
                learner.act_with_advice(&episode.inputs, legal, buffers.action.borrow(), weight)?
            } else {
                learner.act_among(&episode.inputs, legal)?
            };
            A::write_numbers(decision, &mut episode.decision);
        }
        episode.compute_action(wrapping, &mut buffers.proposed_action);
        buffers.action.read_numbers(&buffers.proposed_action);
        Ok(buffers.action.borrow())
    }

    /// As [`NeuralQ::record_transition`].
    pub fn record_transition(
        &mut self,
        transition: Transition<'_, [f64], A::Borrowed>,
    ) -> Result<(), AgentError> {
        self.validate_transition(transition)?;
        self.record_validated_transition(transition)
    }

    /// Fills the buffers of the readings and of the executed action.
    fn validate_transition(
        &mut self,
        transition: Transition<'_, [f64], A::Borrowed>,
    ) -> Result<(), AgentError> {
        let (wrapping, buffers, step) = (&self.wrapping, &mut self.buffers, self.learner.steps() + 1);
        write_readings(wrapping, "observation", transition.observation, &mut buffers.readings, step)?;
        write_readings(
            wrapping,
            "next observation",
            transition.next_observation,
            &mut buffers.next_readings,
            step,
        )?;
        AgentError::check_finite("reward", &[transition.reward], step)?;
        transition.next_legal.check(self.learner.get_description().actions.get_mask_length())?;
        self.validate_action(transition.action)
    }

    /// Fills the buffer of the given action.
    fn validate_action(&mut self, action: &A::Borrowed) -> Result<(), AgentError> {
        let (actions, buffers) = (&self.learner.get_description().actions, &mut self.buffers);
        buffers.position.resize(actions.get_encoded_length(), 0.0);
        A::encode(action, actions, &mut buffers.position, self.learner.steps() + 1)?;
        A::write_numbers(action, &mut buffers.given_action);
        Ok(())
    }

    fn record_validated_transition(
        &mut self,
        transition: Transition<'_, [f64], A::Borrowed>,
    ) -> Result<(), AgentError> {
        self.enter_observation();
        let Self { wrapping, learner, streams, reward_magnitude, buffers } = self;
        let StreamState { tracker, episode, reward_sum, squared_change } = streams.current_mut();
        let executed = &buffers.given_action[..];
        if episode.held_step_count == 0 {
            // A decision that a bound has limited is kept, since it gave the executed action.
            episode.compute_action(wrapping, &mut buffers.proposed_action);
            if buffers.proposed_action != executed {
                episode.infer_decision(executed);
            }
            let changes = executed.iter().zip(&episode.previous_action).zip(&wrapping.action_bounds);
            let changes = changes.map(|((new, old), bounds)| bounds.normalise(*new) - bounds.normalise(*old));
            *squared_change = changes.map(|change| change * change).sum::<f64>() / executed.len() as f64;
            *reward_sum = 0.0;
        }
        *reward_sum += transition.reward;
        episode.record_action(wrapping, executed);
        if transition.is_last() {
            episode.held_step_count = 0;
        }
        buffers.inputs.clone_from(&episode.inputs);
        episode.advance(wrapping, &buffers.next_readings);
        tracker.advance(round_position(&buffers.next_readings, &mut buffers.position));
        if transition.is_last() {
            tracker.end();
        }
        if episode.held_step_count > 0 {
            return Ok(());
        }

        *reward_magnitude += (reward_sum.abs() - *reward_magnitude)
            / REWARD_AVERAGING_LENGTH.min(learner.steps() as f64 + 1.0);
        buffers.action.read_numbers(&episode.decision);
        learner.record_transition(Transition {
            observation: &buffers.inputs[..],
            action: buffers.action.borrow(),
            reward: *reward_sum - wrapping.settings.action_rate_penalty * *reward_magnitude * *squared_change,
            next_observation: &episode.inputs[..],
            ..transition
        })
    }

    /// Starts an episode at the readings in the buffer, unless they continue the current one.
    fn enter_observation(&mut self) {
        let StreamState { tracker, episode, .. } = self.streams.current_mut();
        let position = round_position(&self.buffers.readings, &mut self.buffers.position);
        if tracker.classify(position) != Continuity::Continuation {
            self.learner.abandon_episode();
            episode.is_running = false;
            episode.advance(&self.wrapping, &self.buffers.readings);
            tracker.advance(position);
        }
    }
}

impl ProcessAgent {
    /// As [`NeuralQ::fit`]. `log` has a transition for each step of the plant, with the whole action.
    /// The memory and the baseline are replayed from the start of each of its episodes.
    pub fn fit(&mut self, log: &Log, cancellation: &Cancellation) -> Result<FitSummary, FitError> {
        self.learner.check_fit_settings()?;
        let first_step = self.learner.steps();
        self.select_stream(None)?;
        self.abandon_episode();
        for transition in log.iter() {
            self.record_transition(transition)?;
        }
        self.learner.fit_memory(first_step, cancellation)
    }
}

/// `readings` in single precision, which a caller may have rounded them to between two steps.
fn round_position<'a>(readings: &[f64], position: &'a mut Vec<f32>) -> &'a [f32] {
    position.clear();
    position.extend(readings.iter().map(|&reading| reading as f32));
    position
}

impl<A: Action> Agent<[f64], A::Borrowed> for ProcessAgent<A> {
    fn act_among(&mut self, observation: &[f64], legal: Legal<'_>) -> Result<&A::Borrowed, AgentError> {
        self.select_action(observation, legal, None)
    }

    fn observe(&mut self, transition: Transition<'_, [f64], A::Borrowed>) -> Result<(), AgentError> {
        self.validate_transition(transition)?;
        self.learner.run_pending_updates()?;
        self.record_validated_transition(transition)
    }

    fn abandon_episode(&mut self) {
        self.streams.current_mut().tracker.end();
        self.learner.abandon_episode();
    }

    fn select_stream(&mut self, stream: Option<usize>) -> Result<(), AgentError> {
        self.streams.select(stream, || StreamState::new(Boundaries::Explicit, &self.wrapping))?;
        self.learner.select_stream(stream)
    }
}

impl<A: Action> TryFrom<StoredAgent<A>> for ProcessAgent<A> {
    type Error = SettingError;

    fn try_from(
        StoredAgent { wrapping, learner, streams, reward_magnitude }: StoredAgent<A>,
    ) -> Result<Self, SettingError> {
        validate_pair(&wrapping, learner.get_description())?;
        streams.iter().try_for_each(|stream| stream.episode.validate(&wrapping))?;
        Ok(Self { wrapping, learner, streams, reward_magnitude, buffers: Buffers::default() })
    }
}
