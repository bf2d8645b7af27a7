//! The traits that learners and policies implement.

use core::borrow::Borrow;

use crate::{AgentError, Legal, Status, Step};

/// One step of experience, the only input to an agent's update.
#[derive(Debug, PartialEq)]
pub struct Transition<'a, O: ?Sized, A: ?Sized> {
    /// The observation before the action.
    pub observation: &'a O,
    /// The executed action, which a safety layer may have changed from the agent's choice.
    pub action: &'a A,
    /// The reward for this step.
    pub reward: f64,
    /// The observation after the action.
    pub next_observation: &'a O,
    /// The actions allowed at `next_observation`.
    pub next_legal: Legal<'a>,
    /// Whether the episode continues.
    pub status: Status,
}

impl<'a, O: ?Sized, A: ?Sized> Transition<'a, O, A> {
    /// Builds a transition from an observation, an action and the resulting step, with every action legal.
    #[inline]
    pub fn new(observation: &'a O, action: &'a A, step: Step<'a, O>) -> Self {
        let Step { observation: next_observation, reward, status } = step;
        Self { observation, action, reward, next_observation, next_legal: Legal::All, status }
    }

    /// Whether the next state has value zero: the episode terminated, or no action is legal.
    /// Truncation is not terminal.
    #[inline]
    pub fn is_terminal(&self) -> bool {
        self.status == Status::Terminated || self.next_legal.is_empty()
    }

    /// Whether this is the last transition of its episode, for any reason.
    #[inline]
    pub fn is_last(&self) -> bool {
        self.status.is_over() || self.next_legal.is_empty()
    }
}

impl<O: ?Sized, A: ?Sized> Clone for Transition<'_, O, A> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<O: ?Sized, A: ?Sized> Copy for Transition<'_, O, A> {}

/// A learner. [`act`](Self::act) and [`observe`](Self::observe) are all that a loop needs.
///
/// Rejected input leaves the agent unchanged.
pub trait Agent<O: ?Sized, A: ?Sized> {
    /// Chooses one of the `legal` actions, exploring.
    fn act_among(&mut self, observation: &O, legal: Legal<'_>) -> Result<&A, AgentError>;

    /// Chooses an action, exploring.
    #[inline]
    fn act(&mut self, observation: &O) -> Result<&A, AgentError> {
        self.act_among(observation, Legal::All)
    }

    /// Learns from one transition. It needs no call to `act` first, so logs can be replayed.
    fn observe(&mut self, transition: Transition<'_, O, A>) -> Result<(), AgentError>;

    /// Truncates the running episode. Call it when the next transition will not follow from the
    /// last one observed.
    fn abandon_episode(&mut self);

    /// As [`abandon_episode`](Self::abandon_episode), but fails if a pending update diverges.
    fn try_abandon_episode(&mut self) -> Result<(), AgentError> {
        self.abandon_episode();
        Ok(())
    }

    /// Assigns the following calls to one stream of experience, such as one copy of an environment.
    /// Streams share what is learned, and each has its own episode.
    ///
    /// A numbered stream has [explicit](crate::Boundaries::Explicit) episode boundaries. `None` selects
    /// the default stream, whose boundaries are [inferred](crate::Boundaries::Inferred).
    fn select_stream(&mut self, stream: Option<usize>) -> Result<(), AgentError> {
        stream.is_none().ok_or(AgentError::SingleStream)
    }
}

/// A deterministic choice of actions, without learning. It may keep state within an episode.
pub trait Policy<O: ?Sized, A: ?Sized> {
    /// The best of the `legal` actions.
    fn greedy_among(&mut self, observation: &O, legal: Legal<'_>) -> Result<&A, AgentError>;

    /// The best action.
    #[inline]
    fn greedy(&mut self, observation: &O) -> Result<&A, AgentError> {
        self.greedy_among(observation, Legal::All)
    }

    /// Clears the state that the policy keeps within an episode. Call it before each episode.
    #[inline]
    fn reset(&mut self) {}
}

/// A function from observations to actions, as a [`Policy`]. The function must return a legal action.
///
/// ```
/// use mdp_core::{Policy, Rule};
///
/// let mut damper = Rule::new(|observation: &[f64]| [-2.0 * observation[0]]);
/// let action: &[f64] = damper.greedy(&[0.25][..])?;
/// assert_eq!(action, [-0.5]);
/// # Ok::<(), mdp_core::AgentError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Rule<F, T> {
    function: F,
    action: Option<T>,
}

impl<F, T> Rule<F, T> {
    /// Wraps `function`.
    pub fn new(function: F) -> Self {
        Self { function, action: None }
    }
}

impl<O: ?Sized, A: ?Sized, F: FnMut(&O) -> T, T: Borrow<A>> Policy<O, A> for Rule<F, T> {
    fn greedy_among(&mut self, observation: &O, _: Legal<'_>) -> Result<&A, AgentError> {
        Ok(T::borrow(self.action.insert((self.function)(observation))))
    }
}
