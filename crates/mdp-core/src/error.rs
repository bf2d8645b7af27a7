//! Errors of agents and episode loops.

/// Input that an agent rejects, or divergence.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum AgentError {
    /// A NaN or an infinity.
    #[error("the {what} at step {step} is not finite: found {value}")]
    NotFinite {
        /// The name of the invalid input.
        what: &'static str,
        /// The step, counted from 1 over all episodes.
        step: u64,
        /// The invalid number.
        value: f64,
    },
    /// A vector that does not fit its space.
    #[error("the {what} has length {found}, but its space has {expected} dimensions")]
    WrongLength {
        /// The name of the invalid input.
        what: &'static str,
        /// The number of dimensions of the space.
        expected: usize,
        /// The length given.
        found: usize,
    },
    /// A state or action index outside its discrete space.
    #[error("{what} {index} does not exist: there are {count}, numbered from 0")]
    UnknownIndex {
        /// The name of the invalid input.
        what: &'static str,
        /// The index given.
        index: usize,
        /// The size of the space.
        count: usize,
    },
    /// An action was requested in a state that allows none.
    #[error("no action is legal in this state")]
    NoLegalAction,
    /// A numbered stream was selected on an agent that has only the default one.
    #[error("this agent learns from a single stream of experience")]
    SingleStream,
    /// The agent's own estimates are no longer finite.
    #[error("learning diverged at step {step}; try a smaller `step_size`")]
    Diverged {
        /// The step, counted from 1 over all episodes.
        step: u64,
    },
}

impl AgentError {
    /// Fails on the first of `values` that is NaN or infinite.
    #[inline]
    pub fn check_finite(what: &'static str, values: &[f64], step: u64) -> Result<(), Self> {
        match values.iter().find(|value| !value.is_finite()) {
            Some(&value) => Err(Self::NotFinite { what, step, value }),
            None => Ok(()),
        }
    }

    /// Fails unless `values` are `expected` finite numbers.
    #[inline]
    pub fn check_vector(what: &'static str, values: &[f64], expected: usize, step: u64) -> Result<(), Self> {
        if values.len() != expected {
            return Err(Self::WrongLength { what, expected, found: values.len() });
        }
        Self::check_finite(what, values, step)
    }

    /// Fails unless `index` is below `count`.
    #[inline]
    pub fn check_index(what: &'static str, index: usize, count: usize) -> Result<(), Self> {
        (index < count).ok_or(Self::UnknownIndex { what, index, count })
    }
}

/// Why an episode loop stopped early.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum RunError<E> {
    /// The agent rejected its input or diverged.
    #[error(transparent)]
    Agent(#[from] AgentError),
    /// The environment failed.
    #[error("the environment failed: {0}")]
    Environment(E),
}
