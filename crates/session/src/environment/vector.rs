//! One or more copies of an environment that step together.

use mdp_core::{Legal, Status};
use serde::{Deserialize, Serialize};

use super::spaces::Spaces;
use crate::error::BoxError;

/// One or more copies of an environment that step together. Each copy is a *stream* of experience.
///
/// The session and the environment exchange data through one [`Slot`] for each stream.
/// [`SingleStream`](super::SingleStream) implements this trait for any [`mdp_core::Environment`].
pub trait VectorEnvironment {
    /// The spaces of one stream.
    fn get_spaces(&self) -> Spaces;

    /// The number of streams, at least 1.
    fn get_stream_count(&self) -> usize {
        1
    }

    /// Starts an episode in each slot whose episode is over: writes `observation` and `legal`, and
    /// sets `status` to [`Status::Running`]. With a `seed`, every episode is over, and the environment
    /// is reseeded first.
    ///
    /// A slot may be left as it is, if its stream needs a step to reset. It then takes no part in the
    /// next [`step`](Self::step), after which this method is called again.
    fn reset(&mut self, seed: Option<u64>, slots: &mut [Slot]) -> Result<(), BoxError>;

    /// Executes the `action` of each running slot, and writes its other fields.
    ///
    /// `background` runs the learner's pending updates. The environment may call it on another thread
    /// while it steps, or ignore it. The results are the same.
    fn step(&mut self, slots: &mut [Slot], background: &mut (dyn FnMut() + Send)) -> Result<(), BoxError>;
}

/// The state of one stream. A discrete observation or action is a vector of one number.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Slot {
    /// The latest observation. After the last step of an episode it is the final one.
    pub observation: Vec<f64>,
    /// The discrete actions that are legal at `observation`, or `None` if all are.
    pub legal: Option<Vec<usize>>,
    /// A suggestion for the action at `observation`. Only `neural-q` takes one.
    #[serde(default)]
    pub advice: Option<AdvisedAction>,
    /// The action to execute. An environment that executes a different action writes it here.
    pub action: Vec<f64>,
    /// The reward of the latest step.
    pub reward: f64,
    /// Whether the episode is running.
    pub status: Status,
}

/// An action that an existing controller suggests.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AdvisedAction {
    /// The action. A discrete one is a vector of one number.
    pub action: Vec<f64>,
    /// The strength of the advice, in (0, 1]. It should fall to zero as the agent gains experience.
    pub weight: f64,
}

impl Slot {
    /// The actions that are legal at `observation`.
    pub fn get_legal(&self) -> Legal<'_> {
        self.legal.as_deref().map_or(Legal::All, Legal::Only)
    }

    /// Copies `legal`, reusing the allocation.
    pub fn set_legal(&mut self, legal: Legal<'_>) {
        match legal {
            Legal::All => self.legal = None,
            Legal::Only(actions) => actions.clone_into(self.legal.get_or_insert_default()),
        }
    }

    /// Terminates the episode if no action is legal.
    pub(crate) fn terminate_if_blocked(&mut self) {
        if self.get_legal().is_empty() {
            self.status = Status::Terminated;
        }
    }
}

/// A slot whose first episode has yet to start.
impl Default for Slot {
    fn default() -> Self {
        Self {
            observation: Vec::new(),
            legal: None,
            advice: None,
            action: Vec::new(),
            reward: 0.0,
            status: Status::Truncated,
        }
    }
}

/// The environments that one call uses in place of the session's own problem.
#[derive(Default)]
pub struct Environments<'a> {
    /// The environment to learn from, or `None` for the session's own problem.
    pub training: Option<&'a mut dyn VectorEnvironment>,
    /// A separate environment on which policies are tested, so that the best one can be kept. If only
    /// `training` is given, there are no tests, and the latest policy is used.
    pub evaluation: Option<&'a mut dyn VectorEnvironment>,
}
