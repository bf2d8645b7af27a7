//! Errors in a model, or in an action applied to it.

use alloc::string::String;
use alloc::vec::Vec;

use super::quoted::{Quoted, format_name_list};

/// An invalid model, or a name that it lacks. States and actions are given by name, or else by index.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum ModelError {
    /// No state offers an action.
    #[error("the model has no transitions")]
    Empty,
    /// The probabilities of an action's outcomes do not sum to 1.
    #[error("the probabilities of state {}, action {} sum to {}, not 1", Quoted(.state), Quoted(.action), round_sum(*.sum))]
    Sum {
        /// The state.
        state: String,
        /// The action.
        action: String,
        /// The sum of the probabilities.
        sum: f64,
    },
    /// A negative probability, a number that is not finite or a successor that does not exist.
    #[error("state {}, action {} has a {what} of {value}", Quoted(.state), Quoted(.action))]
    Number {
        /// The state.
        state: String,
        /// The action.
        action: String,
        /// The kind of number.
        what: &'static str,
        /// The invalid number.
        value: f64,
    },
    /// The parts of the model are inconsistent.
    #[error("{0}")]
    Shape(String),
    /// The model exceeds a size limit.
    #[error("the model has more than {limit} {what}")]
    TooLarge {
        /// The items that exceed the limit.
        what: &'static str,
        /// The maximum count.
        limit: usize,
    },
    /// A reward or a label that the model does not have.
    #[error("the model has no {what} {}; it has {}", Quoted(.name), format_name_list(.known))]
    UnknownName {
        /// The kind of name.
        what: &'static str,
        /// The requested name.
        name: String,
        /// The names that the model has.
        known: Vec<String>,
    },
    /// The model does not say which reward to optimise.
    #[error("the model has no single `reward` or `cost`, so an `objective` must be selected from {}", format_name_list(.known))]
    NoDefaultReward {
        /// The rewards that can be selected.
        known: Vec<String>,
    },
}

/// Removes the round-off of binary addition, so that 0.7 + 0.2 is displayed as 0.9.
fn round_sum(sum: f64) -> f64 {
    libm::round(sum * 1e12) / 1e12
}

/// An action that the current state does not offer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("state {state} does not offer action {action}")]
pub struct IllegalAction {
    /// The current state.
    pub state: usize,
    /// The requested action.
    pub action: usize,
}
