//! What a learner provides to the session.

use mdp_core::{Agent, AgentError, Cancellation, Legal, Transition};

use crate::environment::{AdvisedAction, Element};
use crate::error::{Error, Result};

/// A learner that can be used with any environment that has its spaces.
pub(crate) trait Learner: Send {
    type Observation: Element + ?Sized;
    type Action: Element + ?Sized;

    fn as_agent(&mut self) -> &mut dyn Agent<Self::Observation, Self::Action>;

    /// Chooses the greedy action, without changing the learner.
    fn predict(&mut self, observation: &Self::Observation, legal: Legal<'_>) -> Result<&Self::Action>;

    /// Chooses an action in the selected stream, with exploration.
    fn act(&mut self, observation: &Self::Observation, legal: Legal<'_>) -> Result<&Self::Action> {
        Ok(self.as_agent().act_among(observation, legal)?)
    }

    /// As [`act`](Self::act), guided by `advice` with a `weight` in (0, 1].
    fn act_with_advice(
        &mut self,
        _observation: &Self::Observation,
        _legal: Legal<'_>,
        _advice: &Self::Action,
        _weight: f64,
    ) -> Result<&Self::Action> {
        Err(reject_advice())
    }

    /// Runs the updates that are due, and records one transition of the selected stream. A transition
    /// that is rejected changes nothing.
    fn observe(&mut self, transition: Transition<'_, Self::Observation, Self::Action>) -> Result<()> {
        Ok(self.as_agent().observe(transition)?)
    }

    /// Learns from one transition of the selected stream. Its updates may be left pending.
    fn record_transition(
        &mut self,
        transition: Transition<'_, Self::Observation, Self::Action>,
    ) -> Result<()> {
        Ok(self.as_agent().observe(transition)?)
    }

    /// Runs the updates that are due in one step. The session calls it once, possibly on another
    /// thread, before it records the transitions of that step.
    fn run_pending_updates(&mut self) -> Result<(), AgentError> {
        Ok(())
    }

    /// Runs all pending updates, regardless of the setting `update_limit`.
    fn catch_up(&mut self, _cancellation: &Cancellation) -> Result<()> {
        Ok(())
    }
}

/// A [`Learner`] whose observations and actions are encoded as slices of numbers.
pub(crate) trait FlatLearner: Send {
    /// See [`Agent::select_stream`].
    fn select_stream(&mut self, stream: Option<usize>) -> Result<(), AgentError>;
    fn abandon_episode(&mut self);
    fn predict(&mut self, observation: &[f64], legal: Legal<'_>, action: &mut Vec<f64>) -> Result<()>;
    fn act(
        &mut self,
        observation: &[f64],
        legal: Legal<'_>,
        advice: Option<&AdvisedAction>,
        action: &mut Vec<f64>,
    ) -> Result<()>;
    fn observe(&mut self, transition: Transition<'_, [f64], [f64]>) -> Result<()>;
    fn record_transition(&mut self, transition: Transition<'_, [f64], [f64]>) -> Result<()>;
    fn run_pending_updates(&mut self) -> Result<(), AgentError>;
    fn catch_up(&mut self, cancellation: &Cancellation) -> Result<()>;
}

impl<L: Learner> FlatLearner for L {
    fn select_stream(&mut self, stream: Option<usize>) -> Result<(), AgentError> {
        self.as_agent().select_stream(stream)
    }

    fn abandon_episode(&mut self) {
        self.as_agent().abandon_episode();
    }

    fn predict(&mut self, observation: &[f64], legal: Legal<'_>, action: &mut Vec<f64>) -> Result<()> {
        Learner::predict(self, &*Element::decode("observation", observation)?, legal)?.encode(action);
        Ok(())
    }

    fn act(
        &mut self,
        observation: &[f64],
        legal: Legal<'_>,
        advice: Option<&AdvisedAction>,
        action: &mut Vec<f64>,
    ) -> Result<()> {
        let observation = &*Element::decode("observation", observation)?;
        let chosen = match advice {
            None => Learner::act(self, observation, legal)?,
            Some(advice) => self.act_with_advice(
                observation,
                legal,
                &*Element::decode("advice", &advice.action)?,
                advice.weight,
            )?,
        };
        chosen.encode(action);
        Ok(())
    }

    fn observe(&mut self, transition: Transition<'_, [f64], [f64]>) -> Result<()> {
        decode_transition(transition, |decoded| Learner::observe(self, decoded))
    }

    fn record_transition(&mut self, transition: Transition<'_, [f64], [f64]>) -> Result<()> {
        decode_transition(transition, |decoded| Learner::record_transition(self, decoded))
    }

    fn run_pending_updates(&mut self) -> Result<(), AgentError> {
        Learner::run_pending_updates(self)
    }

    fn catch_up(&mut self, cancellation: &Cancellation) -> Result<()> {
        Learner::catch_up(self, cancellation)
    }
}

pub(super) fn reject_advice() -> Error {
    Error::Unsupported("only neural-q takes advice at each step".into())
}

fn decode_transition<O: Element + ?Sized, A: Element + ?Sized>(
    transition: Transition<'_, [f64], [f64]>,
    callback: impl FnOnce(Transition<'_, O, A>) -> Result<()>,
) -> Result<()> {
    let Transition { observation, action, reward, next_observation, next_legal, status } = transition;
    let observation = &*O::decode("observation", observation)?;
    let action = &*A::decode("action", action)?;
    let next_observation = &*O::decode("next observation", next_observation)?;
    callback(Transition { observation, action, reward, next_observation, next_legal, status })
}
