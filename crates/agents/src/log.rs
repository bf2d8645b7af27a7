//! Recorded transitions, and the outcome of learning from them.

use alloc::vec::Vec;

use mdp_core::{AgentError, Cancelled, Legal, SettingError, Status, Transition};

/// Transitions with continuous observations and actions, in the order in which they occurred.
///
/// An episode ends at a transition that is terminated or truncated, and before one whose observation
/// differs from the previous `next_observation`.
///
/// ```
/// use agents::Log;
/// use mdp_core::{Legal, Status, Transition};
///
/// let mut log = Log::new(1, 1);
/// for (observation, next_observation) in [([1.0], [0.5]), ([0.5], [0.25]), ([3.0], [1.5])] {
///     log.push(Transition {
///         observation: &observation,
///         action: &[-0.5 * observation[0]],
///         reward: -observation[0],
///         next_observation: &next_observation,
///         next_legal: Legal::All,
///         status: Status::Running,
///     })?;
/// }
/// assert_eq!((log.count_transitions(), log.count_episodes()), (3, 2));
/// # Ok::<(), mdp_core::AgentError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Log {
    observation_length: usize,
    action_length: usize,
    /// An observation that two transitions share is stored once.
    observations: Vec<f64>,
    actions: Vec<f64>,
    steps: Vec<LoggedStep>,
}

#[derive(Clone, Copy, Debug)]
struct LoggedStep {
    /// The offset of the observation in `observations`. The next observation follows it.
    offset: usize,
    reward: f64,
    status: Status,
}

impl Log {
    /// An empty log of observations and actions of these lengths.
    pub fn new(observation_length: usize, action_length: usize) -> Self {
        let (observations, actions, steps) = Default::default();
        Self { observation_length, action_length, observations, actions, steps }
    }

    /// Appends `transition`. Fails if it has a wrong length or a number that is not finite.
    pub fn push(&mut self, transition: Transition<'_, [f64], [f64]>) -> Result<(), AgentError> {
        let Transition { observation, action, reward, next_observation, status, .. } = transition;
        let step = self.steps.len() as u64 + 1;
        AgentError::check_vector("observation", observation, self.observation_length, step)?;
        AgentError::check_vector("action", action, self.action_length, step)?;
        AgentError::check_finite("reward", &[reward], step)?;
        AgentError::check_vector("next observation", next_observation, self.observation_length, step)?;

        // The caller may have rounded one of the two copies to single precision.
        let is_repeated = (self.observations.iter().rev().zip(observation.iter().rev()))
            .all(|(&previous, &current)| previous as f32 == current as f32);
        match self.steps.last_mut().filter(|previous| !previous.status.is_over()) {
            Some(_) if is_repeated => {}
            previous => {
                previous.into_iter().for_each(|previous| previous.status = Status::Truncated);
                self.observations.extend_from_slice(observation);
            }
        }
        let offset = self.observations.len() - self.observation_length;
        self.steps.push(LoggedStep { offset, reward, status });
        self.observations.extend_from_slice(next_observation);
        self.actions.extend_from_slice(action);
        Ok(())
    }

    /// The number of transitions.
    pub fn count_transitions(&self) -> usize {
        self.steps.len()
    }

    /// The number of episodes.
    pub fn count_episodes(&self) -> usize {
        self.iter().filter(Transition::is_last).count()
    }

    /// The transitions. The last of each episode is terminated or truncated.
    pub fn iter(&self) -> impl Iterator<Item = Transition<'_, [f64], [f64]>> + Clone {
        self.steps.iter().enumerate().map(|(index, &LoggedStep { offset, reward, status })| {
            let (observation, next_observation) =
                self.observations[offset..][..2 * self.observation_length].split_at(self.observation_length);
            let is_unfinished = index + 1 == self.steps.len() && !status.is_over();
            Transition {
                observation,
                action: &self.actions[index * self.action_length..][..self.action_length],
                reward,
                next_observation,
                next_legal: Legal::All,
                status: if is_unfinished { Status::Truncated } else { status },
            }
        })
    }
}

/// What [`NeuralQ::fit`](crate::NeuralQ::fit) did.
#[derive(Clone, Debug, PartialEq)]
pub struct FitSummary {
    /// The number of updates.
    pub update_count: u64,
    /// The number of logged decisions that exceeded the setting `memory`. The earliest are dropped.
    pub dropped_count: u64,
    /// For each coordinate, the typical size of the part of the logged action that the current and the
    /// previous step do not predict. The policy departs from the log only as far as this allows.
    pub action_variations: Vec<f64>,
    /// For each coordinate, the typical distance from the logged action of a policy that only imitates it.
    /// If it far exceeds the variation, the logged controller used something that this one does not observe.
    pub imitation_errors: Vec<f64>,
}

/// Why an agent could not learn from a [`Log`].
#[derive(Debug, thiserror::Error)]
pub enum FitError {
    /// A setting rules it out, or the log is too short.
    #[error(transparent)]
    Setting(#[from] SettingError),
    /// The log does not match the agent's spaces, or learning diverged.
    #[error(transparent)]
    Agent(#[from] AgentError),
    /// It was cancelled. The agent keeps what it has learned.
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}
