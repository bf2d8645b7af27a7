//! The trait that problems implement.

use alloc::borrow::ToOwned;
use alloc::boxed::Box;
use core::fmt;

use serde::{Deserialize, Serialize};

use crate::{Legal, Space};

/// Whether an episode continues after a step, and if not, why.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Status {
    /// More steps follow.
    #[default]
    Running,
    /// A terminal state was reached, whose value is zero.
    Terminated,
    /// A time limit was reached. The last state still has a value.
    Truncated,
}

impl Status {
    /// Combines the two flags. Termination takes precedence over truncation on the same step.
    #[inline]
    pub fn new(terminated: bool, truncated: bool) -> Self {
        match (terminated, truncated) {
            (true, _) => Self::Terminated,
            (false, true) => Self::Truncated,
            (false, false) => Self::Running,
        }
    }

    /// Whether the environment must be reset before the next step.
    #[inline]
    pub fn is_over(self) -> bool {
        self != Self::Running
    }
}

impl fmt::Display for Status {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Running => "running",
            Self::Terminated => "terminated",
            Self::Truncated => "truncated",
        })
    }
}

/// The result of one action.
#[derive(Debug, PartialEq)]
pub struct Step<'a, O: ?Sized> {
    /// The observation after the action, also on the last step of an episode.
    pub observation: &'a O,
    /// The reward for this step.
    pub reward: f64,
    /// Whether the episode continues.
    pub status: Status,
}

/// A problem to learn: a simulator or a real plant.
///
/// Only [`reset`](Self::reset) and [`step`](Self::step) are required. Learners that size or scale
/// themselves from the problem also need the two spaces.
pub trait Environment {
    /// The type of observations: `usize`, `[f64]` or a type of your own.
    type Observation: ?Sized + ToOwned;
    /// The type of actions: `usize`, `[f64]` or a type of your own.
    type Action: ?Sized + ToOwned;
    /// The error of a reset or step; `!` if neither can fail.
    type Error;

    /// Starts an episode and returns its first observation.
    fn reset(&mut self) -> Result<&Self::Observation, Self::Error>;

    /// Executes one action.
    fn step(&mut self, action: &Self::Action) -> Result<Step<'_, Self::Observation>, Self::Error>;

    /// The range of the observations.
    fn observation_space(&self) -> Space {
        Space::Opaque
    }

    /// The range of the actions.
    fn action_space(&self) -> Space {
        Space::Opaque
    }

    /// The discrete actions allowed in the current state. A state that allows none is terminal.
    #[inline]
    fn legal_actions(&self) -> Legal<'_> {
        Legal::All
    }

    /// Restarts the random generator as the constructor would for `seed`: from
    /// [`Stream::Environment`](crate::Stream::Environment)`.generator(seed)`.
    fn reseed(&mut self, _seed: u64) {}
}

/// Implements the optional methods of [`Environment`] for a wrapper, by calling the inner environment.
///
/// A wrapper that defines spaces of its own appends `except observation_space`, `except action_space`
/// or `except spaces`.
///
/// ```
/// use mdp_core::{Environment, Step, forward_environment};
///
/// struct Negated<E>(E);
///
/// impl<E: Environment> Environment for Negated<E> {
///     type Observation = E::Observation;
///     type Action = E::Action;
///     type Error = E::Error;
///
///     fn reset(&mut self) -> Result<&E::Observation, E::Error> {
///         self.0.reset()
///     }
///
///     fn step(&mut self, action: &E::Action) -> Result<Step<'_, E::Observation>, E::Error> {
///         self.0.step(action).map(|step| Step { reward: -step.reward, ..step })
///     }
///
///     forward_environment!(|wrapper| wrapper.0);
/// }
/// ```
#[macro_export]
macro_rules! forward_environment {
    (|$wrapper:ident| $inner:expr) => {
        $crate::forward_environment!(@forward $wrapper, $inner, observation_space action_space);
    };
    (|$wrapper:ident| $inner:expr, except observation_space) => {
        $crate::forward_environment!(@forward $wrapper, $inner, action_space);
    };
    (|$wrapper:ident| $inner:expr, except action_space) => {
        $crate::forward_environment!(@forward $wrapper, $inner, observation_space);
    };
    (|$wrapper:ident| $inner:expr, except spaces) => {
        $crate::forward_environment!(@forward $wrapper, $inner,);
    };
    (@forward $wrapper:ident, $inner:expr, $($space:ident)*) => {
        $(fn $space(&self) -> $crate::Space {
            let $wrapper = self;
            $inner.$space()
        })*

        #[inline]
        fn legal_actions(&self) -> $crate::Legal<'_> {
            let $wrapper = self;
            $inner.legal_actions()
        }

        fn reseed(&mut self, seed: u64) {
            let $wrapper = self;
            $inner.reseed(seed);
        }
    };
}

impl<E: Environment + ?Sized> Environment for Box<E> {
    type Observation = E::Observation;
    type Action = E::Action;
    type Error = E::Error;

    fn reset(&mut self) -> Result<&E::Observation, E::Error> {
        (**self).reset()
    }

    fn step(&mut self, action: &E::Action) -> Result<Step<'_, E::Observation>, E::Error> {
        (**self).step(action)
    }

    forward_environment!(|boxed| **boxed);
}
