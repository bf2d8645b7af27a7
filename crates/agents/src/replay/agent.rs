//! The public interface of the replay learner.

use alloc::borrow::ToOwned;
use alloc::vec;
use alloc::vec::Vec;

use mdp_core::{
    Agent, AgentError, Cancellation, Environment, Legal, Policy, SettingError, Space, Transition,
};
use serde::{Deserialize, Serialize, Serializer};

use super::constants::shared as constants;
use super::learner::Learner;
use super::settings::{HeadKind, Settings};
use crate::action::Action;
use crate::controller::Controller;
use crate::description::{Description, Evaluation};
use crate::encoder::{AngleEncoding, Encoder};
use crate::log::{FitError, FitSummary, Log};

/// Neural-Q(λ) with replay: the default learner for problems with continuous observations.
///
/// After each step it computes λ-returns from its replay memory, with Arruda's Gaussian trace cut,
/// and fits its action values to them. It selects the form of those values, its [head](HeadKind), from
/// the spaces and from the first transitions. The greedy policy uses a running average of the weights.
///
/// [`observe`](Agent::observe) is [`run_pending_updates`](Self::run_pending_updates) followed by
/// [`record_transition`](Self::record_transition). A loop that calls the two itself can run the updates
/// on another thread while the plant executes the action, with identical results.
///
/// See the [crate's example](crate).
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Learner", bound = "A: Action")]
pub struct NeuralQ<A = Vec<f64>> {
    learner: Learner,
    evaluation: Evaluation,
    /// The encoding of an executed or an advised action.
    given_action: Vec<f32>,
    action: A,
}

impl<A: Action> NeuralQ<A> {
    /// An agent for the spaces of `environment`. Fails on a setting or a space that it cannot use.
    pub fn new<E>(environment: &E, settings: Settings, seed: u64) -> Result<Self, SettingError>
    where
        E: Environment<Observation = [f64], Action: ToOwned<Owned = A>> + ?Sized,
    {
        Self::for_spaces(&environment.observation_space(), &environment.action_space(), settings, seed)
    }

    /// As [`new`](Self::new), for a loop of your own that has no [`Environment`]. Write the agent's
    /// type as `NeuralQ` for continuous actions, and as `NeuralQ<usize>` for discrete ones.
    pub fn for_spaces(
        observations: &Space,
        actions: &Space,
        settings: Settings,
        seed: u64,
    ) -> Result<Self, SettingError> {
        let encoder = Encoder::new(observations, AngleEncoding::SineCosine, constants::INPUT_LIMIT)?;
        Learner::new(encoder, A::convert_space(actions)?, settings, seed).map(Self::from_learner)
    }

    fn from_learner(learner: Learner) -> Self {
        Self {
            evaluation: learner.policy.create_evaluation(),
            given_action: vec![0.0; learner.policy.actions.get_encoded_length()],
            action: A::default(),
            learner,
        }
    }

    /// Restarts this agent from the head, weights and scales of `source`, with an empty replay memory
    /// and its own settings, to continue on a plant that has changed. Fails if the spaces differ, or a
    /// given `head`, `hidden`, `wires` or `joint_wires` differs from the source's.
    pub fn initialize_from(&mut self, source: &Self) -> Result<(), SettingError> {
        self.learner.initialize_from(&source.learner)
    }

    /// A copy of the current greedy policy.
    pub fn policy(&self) -> Controller<A> {
        Controller::new(self.learner.create_policy())
    }

    /// Makes an actor-critic treat its initial policy as a good one, to be improved in small steps.
    pub(crate) fn start_refinement(&mut self) {
        self.learner.start_refinement();
    }

    /// The current greedy policy, without its estimate of the value.
    pub(crate) fn get_description(&self) -> &Description {
        &self.learner.policy
    }

    /// The settings in force. The automatic ones can change as the agent learns.
    pub fn settings(&self) -> &Settings {
        &self.learner.settings
    }

    /// The number of transitions observed.
    pub fn steps(&self) -> u64 {
        self.learner.policy.step_count
    }

    /// Stores a transition of the selected stream and schedules its updates, but runs none.
    pub fn record_transition(
        &mut self,
        transition: Transition<'_, [f64], A::Borrowed>,
    ) -> Result<(), AgentError> {
        self.learner.policy.validate_transition::<A>(&transition, &mut self.given_action)?;
        self.record_validated_transition(transition);
        Ok(())
    }

    /// The number of updates that are scheduled and have not run.
    pub fn get_pending_update_count(&self) -> u64 {
        self.learner.get_pending_update_count()
    }

    /// Runs pending updates, [`Settings::update_limit`] at most.
    pub fn run_pending_updates(&mut self) -> Result<(), AgentError> {
        self.run_updates(self.settings().update_limit.map_or(u64::MAX, u64::from))
    }

    /// Runs pending updates, `max_count` at most. A change of the head comes first if one is due, and
    /// can schedule further updates.
    pub fn run_updates(&mut self, max_count: u64) -> Result<(), AgentError> {
        self.learner.run_updates(max_count)
    }

    /// Runs all pending updates, such as those that [`Settings::update_limit`] has deferred. Call it
    /// when there is time, for example between episodes.
    pub fn catch_up(&mut self) -> Result<(), AgentError> {
        self.run_updates(u64::MAX)
    }

    /// Whether an update takes long enough, about 100 µs or more, to be worth moving to another thread.
    pub fn is_update_slow(&self) -> bool {
        let settings = self.settings();
        settings.head == Some(HeadKind::ActorCritic) || settings.hidden.iter().any(|&size| size >= 128)
    }

    /// As [`act_among`](Agent::act_among), but starts from `advice` unless the agent's own action has
    /// a higher value by a margin that grows with `weight`, in [0, 1]. See [`Advised`](crate::Advised).
    pub fn act_with_advice(
        &mut self,
        observation: &[f64],
        legal: Legal<'_>,
        advice: &A::Borrowed,
        weight: f64,
    ) -> Result<&A::Borrowed, AgentError> {
        let is_advised = self.evaluate_with_advice(observation, legal, advice, weight)?;
        self.learner.explore(&mut self.evaluation, legal, weight.clamp(0.0, 1.0) as f32, is_advised);
        Ok(self.decode_action())
    }

    /// As [`act_with_advice`](Self::act_with_advice), without exploration.
    pub fn select_greedy_with_advice(
        &mut self,
        observation: &[f64],
        legal: Legal<'_>,
        advice: &A::Borrowed,
        weight: f64,
    ) -> Result<&A::Borrowed, AgentError> {
        self.evaluate_with_advice(observation, legal, advice, weight)?;
        Ok(self.decode_action())
    }

    /// Returns whether the advice was followed.
    fn evaluate_with_advice(
        &mut self,
        observation: &[f64],
        legal: Legal<'_>,
        advice: &A::Borrowed,
        weight: f64,
    ) -> Result<bool, AgentError> {
        let policy = &mut self.learner.policy;
        policy.evaluate(observation, legal, &mut self.evaluation)?;
        AgentError::check_finite("advice weight", &[weight], policy.get_current_step())?;
        A::encode(advice, &policy.actions, &mut self.given_action, policy.get_current_step())?;
        if !policy.actions.is_discrete() {
            self.given_action.iter_mut().for_each(|coordinate| *coordinate = coordinate.clamp(-1.0, 1.0));
        }
        Ok(self.learner.apply_advice(
            &mut self.evaluation,
            legal,
            &self.given_action,
            weight.clamp(0.0, 1.0) as f32,
        ))
    }

    /// The transition's action must be encoded in `given_action`.
    fn record_validated_transition(&mut self, transition: Transition<'_, [f64], A::Borrowed>) {
        let Transition { observation, reward, next_observation, next_legal, status, .. } = transition;
        let action = &self.given_action[..];
        let encoded = Transition { observation, action, reward, next_observation, next_legal, status };
        self.learner.record_transition(encoded, &mut self.evaluation);
    }

    fn decode_action(&mut self) -> &A::Borrowed {
        self.action.decode(&self.evaluation.encoded_action, &self.learner.policy.actions);
        self.action.borrow()
    }
}

impl NeuralQ {
    /// Learns from `log` without the plant. The policy stays with the logged actions, except as far as
    /// their variation gives evidence for better ones. Training can then continue on the plant.
    ///
    /// It selects the actor-critic head, and fails if the settings require another.
    pub fn fit(&mut self, log: &Log, cancellation: &Cancellation) -> Result<FitSummary, FitError> {
        self.check_fit_settings()?;
        let first_step = self.steps();
        self.select_stream(None)?;
        self.abandon_episode();
        for transition in log.iter() {
            self.record_transition(transition)?;
        }
        self.fit_memory(first_step, cancellation)
    }

    /// Fails if the settings require a head that cannot [`fit`](Self::fit).
    pub(crate) fn check_fit_settings(&self) -> Result<(), SettingError> {
        self.learner.check_fit_settings()
    }

    /// Runs the updates of [`fit`](Self::fit), for a log that has been recorded since `first_step`.
    pub(crate) fn fit_memory(
        &mut self,
        first_step: u64,
        cancellation: &Cancellation,
    ) -> Result<FitSummary, FitError> {
        let summary = self.learner.fit_memory(first_step, cancellation);
        self.evaluation = self.learner.policy.create_evaluation();
        summary
    }
}

impl<A: Action> Agent<[f64], A::Borrowed> for NeuralQ<A> {
    fn act_among(&mut self, observation: &[f64], legal: Legal<'_>) -> Result<&A::Borrowed, AgentError> {
        self.learner.policy.evaluate(observation, legal, &mut self.evaluation)?;
        self.learner.explore(&mut self.evaluation, legal, 0.0, false);
        Ok(self.decode_action())
    }

    fn observe(&mut self, transition: Transition<'_, [f64], A::Borrowed>) -> Result<(), AgentError> {
        self.learner.policy.validate_transition::<A>(&transition, &mut self.given_action)?;
        self.run_pending_updates()?;
        self.record_validated_transition(transition);
        Ok(())
    }

    fn abandon_episode(&mut self) {
        self.learner.end_episode();
    }

    fn select_stream(&mut self, stream: Option<usize>) -> Result<(), AgentError> {
        self.learner.select_stream(stream)
    }
}

impl<A: Action> Policy<[f64], A::Borrowed> for NeuralQ<A> {
    fn greedy_among(&mut self, observation: &[f64], legal: Legal<'_>) -> Result<&A::Borrowed, AgentError> {
        self.learner.policy.evaluate(observation, legal, &mut self.evaluation)?;
        Ok(self.decode_action())
    }
}

#[doc(hidden)]
impl<A: Action> TryFrom<Learner> for NeuralQ<A> {
    type Error = SettingError;

    fn try_from(mut learner: Learner) -> Result<Self, SettingError> {
        learner.restore::<A>()?;
        Ok(Self::from_learner(learner))
    }
}

impl<A> Serialize for NeuralQ<A> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.learner.serialize(serializer)
    }
}
