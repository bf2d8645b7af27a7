//! Indexed actions.

use mdp_core::setting::check;
use mdp_core::{AgentError, SettingError, Space};
use serde::{Deserialize, Serialize};

use super::MAX_COUNT;

/// The indexed actions of a problem: its own if they are discrete, or else every combination of
/// evenly spaced values, with the last dimension varying fastest.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct Levels {
    action_count: usize,
    /// The continuous actions, concatenated. Empty for discrete actions.
    vectors: Vec<f64>,
    dimension_count: usize,
}

mdp_core::validate_on_load!(Levels);

impl Levels {
    fn validate(&self) -> Result<(), SettingError> {
        let expected_length = self.action_count.saturating_mul(self.dimension_count);
        check("the length of vectors", self.vectors.len(), expected_length..=expected_length)
    }

    pub(super) fn get_action_count(&self) -> usize {
        self.action_count
    }

    #[inline]
    pub(super) fn get_action<'a, A: Action + ?Sized>(
        &'a self,
        index: &'a usize,
    ) -> Result<&'a A, AgentError> {
        AgentError::check_index("action", *index, self.action_count)?;
        Ok(A::from_index(self, index))
    }
}

/// A type of action that can be indexed: `usize` or `[f64]`.
pub trait Action {
    /// Enumerates the actions of `space`, with `level_count` values in each continuous dimension.
    fn build_levels(space: &Space, level_count: usize) -> Result<Levels, SettingError>;

    /// Returns the action at `index`, which must exist.
    fn from_index<'a>(levels: &'a Levels, index: &'a usize) -> &'a Self;
}

impl Action for usize {
    fn build_levels(space: &Space, _: usize) -> Result<Levels, SettingError> {
        Ok(Levels { action_count: space.count("action_space")?, vectors: Vec::new(), dimension_count: 0 })
    }

    #[inline]
    fn from_index<'a>(_: &'a Levels, index: &'a usize) -> &'a usize {
        index
    }
}

impl Action for [f64] {
    fn build_levels(space: &Space, level_count: usize) -> Result<Levels, SettingError> {
        let dimensions = space.bounded_dimensions("action_space")?;
        check("levels", level_count, 2..=MAX_COUNT)?;
        let action_count = dimensions.iter().fold(1, |count, _| level_count.saturating_mul(count));
        check("the number of actions", action_count, ..=MAX_COUNT / dimensions.len())?;
        let mut vectors = Vec::with_capacity(action_count * dimensions.len());
        for index in 0..action_count {
            let mut stride = action_count;
            for dimension in dimensions {
                stride /= level_count;
                let level = index / stride % level_count;
                // The two bounds of a periodic dimension are the same action.
                let interval_count = level_count - usize::from(!dimension.periodic);
                vectors.push(dimension.denormalise((2 * level) as f64 / interval_count as f64 - 1.0));
            }
        }
        Ok(Levels { action_count, vectors, dimension_count: dimensions.len() })
    }

    #[inline]
    fn from_index<'a>(levels: &'a Levels, index: &'a usize) -> &'a [f64] {
        &levels.vectors[index * levels.dimension_count..][..levels.dimension_count]
    }
}
