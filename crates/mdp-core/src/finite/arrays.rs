//! A model as plain, unvalidated arrays.

use alloc::string::String;
use alloc::vec::Vec;
use core::ops::Range;

use serde::{Deserialize, Serialize};

use super::names::Names;
use super::objective::Objective;

/// The rewards, or costs, in [`Arrays`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Rewards {
    /// One for each action of each state.
    PerChoice(Vec<f64>),
    /// One for each transition.
    PerOutcome(Vec<f64>),
    /// The model has no default reward.
    Absent,
}

impl Rewards {
    /// The amounts that belong to `choice`, whose outcomes have the indices `outcomes`.
    #[inline]
    pub(super) fn get_amounts(&self, choice: usize, outcomes: Range<usize>) -> &[f64] {
        match self {
            Self::PerChoice(amounts) => &amounts[choice..=choice],
            Self::PerOutcome(amounts) => &amounts[outcomes],
            Self::Absent => &[],
        }
    }
}

/// A reward structure that a query selects by name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NamedRewards {
    /// The name, such as `fuel`.
    pub name: String,
    /// The amounts as stated, whether they are to be minimised or maximised.
    pub rewards: Rewards,
}

/// A named set of states.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Label {
    /// The name, such as `goal`.
    pub name: String,
    /// The indices of the states.
    pub states: Vec<u32>,
}

/// A model in compressed sparse row form, which becomes a [`FiniteMdp`](super::FiniteMdp) without
/// being copied.
///
/// A *choice* is one action of one state. A choice is not offered if all its probabilities are 0,
/// or if its reward is −∞ (its cost +∞).
///
/// ```
/// use mdp_core::finite::{Arrays, Rewards};
///
/// // Two states with one action each: the first leads to either, the second to itself.
/// let rewards = Rewards::PerChoice(vec![1.0, 0.0]);
/// let mdp = Arrays::new(2, 1, vec![0, 2, 3], vec![0, 1, 1], vec![0.5, 0.5, 1.0], rewards).build()?;
/// assert_eq!(mdp.outcomes(0).len(), 2);
/// # Ok::<(), mdp_core::finite::ModelError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Arrays {
    /// The states.
    pub states: Names,
    /// The actions.
    pub actions: Names,
    /// The offset of each state's first choice, then the choice count. If this and `choice_actions`
    /// are empty, choice `state * actions + action` is `action` in `state`.
    pub first_choice: Vec<u32>,
    /// The action of each choice, strictly increasing within a state.
    pub choice_actions: Vec<usize>,
    /// The offset of each choice's first outcome, then the outcome count.
    pub first_outcome: Vec<u32>,
    /// The next state of each outcome.
    pub successors: Vec<u32>,
    /// The probability of each outcome.
    pub probabilities: Vec<f64>,
    /// Whether each outcome terminates the episode. May be empty if none does.
    pub terminal: Vec<bool>,
    /// The default reward, or cost.
    pub rewards: Rewards,
    /// Whether `rewards` holds rewards or costs.
    pub objective: Objective,
    /// Start states with their weights. If empty, the start is uniform over the non-terminal states.
    pub start: Vec<(usize, f64)>,
    /// Reward structures other than the default.
    #[serde(default)]
    pub named_rewards: Vec<NamedRewards>,
    /// State labels.
    #[serde(default)]
    pub labels: Vec<Label>,
}

impl Arrays {
    /// Numbered states and actions, with row `state * actions + action` as in SciPy's `csr_array`.
    pub fn new(
        states: usize,
        actions: usize,
        first_outcome: Vec<u32>,
        successors: Vec<u32>,
        probabilities: Vec<f64>,
        rewards: Rewards,
    ) -> Self {
        Self {
            states: Names::numbered(states),
            actions: Names::numbered(actions),
            first_choice: Vec::new(),
            choice_actions: Vec::new(),
            first_outcome,
            successors,
            probabilities,
            terminal: Vec::new(),
            rewards,
            objective: Objective::Reward,
            start: Vec::new(),
            named_rewards: Vec::new(),
            labels: Vec::new(),
        }
    }

    /// The default reward, then the named ones.
    pub(super) fn iter_rewards(&self) -> impl Iterator<Item = &Rewards> {
        core::iter::once(&self.rewards).chain(self.named_rewards.iter().map(|named| &named.rewards))
    }

    /// The names of the state and the action of `choice`, for an error.
    pub(super) fn name_choice(&self, choice: usize) -> (String, String) {
        let state = self.first_choice.partition_point(|&first| first as usize <= choice) - 1;
        (self.states.name(state).into(), self.actions.name(self.choice_actions[choice]).into())
    }
}

/// The index ranges that consecutive `offsets` delimit.
pub(super) fn iter_ranges(offsets: &[u32]) -> impl ExactSizeIterator<Item = Range<usize>> {
    offsets.array_windows().map(|&[start, end]| start as usize..end as usize)
}
