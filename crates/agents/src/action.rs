//! Action spaces, and the encoding of actions inside a learner.
//!
//! An *encoded action* is a slice of `f32`: a continuous action's coordinates, with the bounds mapped
//! to ±1, or a discrete action's index.

use alloc::borrow::ToOwned;
use alloc::vec::Vec;
use core::borrow::Borrow;

use mdp_core::setting::check;
use mdp_core::{AgentError, Dimension, SettingError, Space};
use serde::{Deserialize, Serialize};

const MAX_DISCRETE_ACTIONS: usize = 4096;
const MAX_ACTION_DIMENSIONS: usize = 1024;
/// An executed action may lie beyond the bounds. This limit only keeps its square finite.
const MAX_ENCODED_MAGNITUDE: f64 = 1e6;

/// The actions of a controller.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ActionSpace {
    /// Vectors. Coordinate `j` is `bounds[j].denormalise(encoded_action[j])`.
    Continuous {
        /// The finite range of each coordinate.
        bounds: Vec<Dimension>,
    },
    /// The indices below `count`.
    Discrete {
        /// The number of actions.
        count: usize,
    },
}

impl ActionSpace {
    /// The length of an encoded action.
    pub(crate) fn get_encoded_length(&self) -> usize {
        self.get_bounds().len().max(1)
    }

    /// The length of an action mask: the number of discrete actions, or zero.
    pub(crate) fn get_mask_length(&self) -> usize {
        match *self {
            Self::Continuous { .. } => 0,
            Self::Discrete { count } => count,
        }
    }

    /// The bounds of a continuous action, or none.
    pub(crate) fn get_bounds(&self) -> &[Dimension] {
        match self {
            Self::Continuous { bounds } => bounds,
            Self::Discrete { .. } => &[],
        }
    }

    pub(crate) fn is_discrete(&self) -> bool {
        matches!(self, Self::Discrete { .. })
    }

    /// Fails unless this is a valid space of actions of type `A`.
    pub(crate) fn validate<A: Action>(&self) -> Result<(), SettingError> {
        let space = match self {
            Self::Continuous { bounds } => Space::Continuous(bounds.clone()),
            Self::Discrete { count } => Space::Discrete(*count),
        };
        A::convert_space(&space).map(drop)
    }
}

/// An action that these learners can take: `Vec<f64>` for an environment whose actions are `[f64]`,
/// or `usize`. It is inferred from the environment, and cannot be implemented elsewhere.
pub trait Action: Sealed + Borrow<Self::Borrowed> {
    /// The environment's action type.
    type Borrowed: ?Sized + ToOwned<Owned = Self>;

    /// Writes the coordinates of a continuous action, or the number of a discrete one.
    fn write_numbers(action: &Self::Borrowed, numbers: &mut Vec<f64>);

    #[doc(hidden)]
    fn encode(
        action: &Self::Borrowed,
        space: &ActionSpace,
        encoded: &mut [f32],
        step: u64,
    ) -> Result<(), AgentError>;
}

/// The part of [`Action`] that other crates cannot name.
pub trait Sealed: Default + Clone {
    fn convert_space(space: &Space) -> Result<ActionSpace, SettingError>;
    fn decode(&mut self, encoded: &[f32], space: &ActionSpace);
    /// The inverse of [`Action::write_numbers`].
    fn read_numbers(&mut self, numbers: &[f64]);
}

impl Action for Vec<f64> {
    type Borrowed = [f64];

    fn write_numbers(action: &[f64], numbers: &mut Vec<f64>) {
        action.clone_into(numbers);
    }

    fn encode(action: &[f64], space: &ActionSpace, encoded: &mut [f32], step: u64) -> Result<(), AgentError> {
        AgentError::check_vector("action", action, space.get_bounds().len(), step)?;
        for ((encoded, &value), bounds) in encoded.iter_mut().zip(action).zip(space.get_bounds()) {
            *encoded = bounds.normalise(value).clamp(-MAX_ENCODED_MAGNITUDE, MAX_ENCODED_MAGNITUDE) as f32;
        }
        Ok(())
    }
}

impl Sealed for Vec<f64> {
    fn convert_space(space: &Space) -> Result<ActionSpace, SettingError> {
        let bounds = space.bounded_dimensions("action_space")?;
        check("action dimensions", bounds.len(), 1..=MAX_ACTION_DIMENSIONS)?;
        Ok(ActionSpace::Continuous { bounds: bounds.to_vec() })
    }

    fn read_numbers(&mut self, numbers: &[f64]) {
        numbers.clone_into(self);
    }

    fn decode(&mut self, encoded: &[f32], space: &ActionSpace) {
        self.clear();
        self.extend(
            encoded.iter().zip(space.get_bounds()).map(|(&value, bounds)| bounds.denormalise(value.into())),
        );
    }
}

impl Action for usize {
    type Borrowed = usize;

    fn write_numbers(&action: &usize, numbers: &mut Vec<f64>) {
        [action as f64][..].clone_into(numbers);
    }

    fn encode(&action: &usize, space: &ActionSpace, encoded: &mut [f32], _: u64) -> Result<(), AgentError> {
        AgentError::check_index("action", action, space.get_mask_length())?;
        encoded[0] = action as f32;
        Ok(())
    }
}

impl Sealed for usize {
    fn convert_space(space: &Space) -> Result<ActionSpace, SettingError> {
        let count = space.count("action_space")?;
        check("action_space", count, 1..=MAX_DISCRETE_ACTIONS)?;
        Ok(ActionSpace::Discrete { count })
    }

    fn read_numbers(&mut self, numbers: &[f64]) {
        *self = numbers[0] as usize;
    }

    fn decode(&mut self, encoded: &[f32], _: &ActionSpace) {
        *self = encoded[0] as usize;
    }
}
