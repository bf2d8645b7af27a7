//! The discrete actions that a state allows.

use crate::AgentError;

/// The discrete actions that a state allows. They constrain choice, exploration, advice and targets.
///
/// ```
/// use mdp_core::Legal;
///
/// assert!(Legal::Only(&[0, 2]).iter(3).eq([0, 2]));
/// assert!(Legal::All.iter(3).eq([0, 1, 2]));
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Legal<'a> {
    /// Every action in the action space.
    #[default]
    All,
    /// These actions, each listed once.
    Only(&'a [usize]),
}

impl<'a> Legal<'a> {
    /// Whether no action is allowed, which makes the state terminal.
    #[inline]
    pub fn is_empty(self) -> bool {
        matches!(self, Self::Only([]))
    }

    /// Whether `action`, taken from the action space, is allowed.
    #[inline]
    pub fn allows(self, action: usize) -> bool {
        match self {
            Self::All => true,
            Self::Only(listed) => listed.contains(&action),
        }
    }

    /// The number of allowed actions in a space of `action_count`.
    #[inline]
    pub fn count(self, action_count: usize) -> usize {
        match self {
            Self::All => action_count,
            Self::Only(listed) => listed.len(),
        }
    }

    /// The allowed action at `position`, which must be below [`count`](Self::count).
    #[inline]
    pub fn nth(self, position: usize) -> usize {
        match self {
            Self::All => position,
            Self::Only(listed) => listed[position],
        }
    }

    /// The allowed actions in a space of `action_count`.
    #[inline]
    pub fn iter(self, action_count: usize) -> impl ExactSizeIterator<Item = usize> + Clone + use<'a> {
        (0..self.count(action_count)).map(move |position| self.nth(position))
    }

    /// Fails if a listed action lies outside a space of `action_count`.
    #[inline]
    pub fn check(self, action_count: usize) -> Result<(), AgentError> {
        let Self::Only(listed) = self else { return Ok(()) };
        listed.iter().try_for_each(|&action| AgentError::check_index("legal action", action, action_count))
    }
}
