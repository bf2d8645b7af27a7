//! The map from an approximator's outputs to the greedy action and to action values.

use alloc::vec::Vec;

use approx_fn::simd::Real;
use approx_fn::{WireFitting, check_length};
use mdp_core::setting::check;
use mdp_core::{Legal, SettingError};
use serde::{Deserialize, Serialize};

use crate::action::ActionSpace;

/// What an action mask adds to the value of an illegal action.
const ILLEGAL_ACTION_OFFSET: f32 = -1e30;

/// How outputs determine the greedy action. It is encoded: a discrete action's index, or coordinates
/// in which the bounds are ±1. Outputs beyond those named here are ignored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Head {
    /// An output for each discrete action. The first legal one of maximum value is greedy.
    ActionValues {
        /// Whether one further output is added to the value of every action.
        has_state_value: bool,
    },
    /// In each set, the position of the first wire of maximum value, clipped to ±1.
    Wires {
        /// The layout of the outputs.
        wires: WireFitting,
        /// Whether one further output is added to the value of every action.
        has_state_value: bool,
    },
    /// Coordinate `j` is `tanh(output_scales[j] · outputs[j])`.
    Actor {
        /// A factor for each coordinate.
        output_scales: Vec<f32>,
    },
    /// Coordinate `j` is `outputs[j]`, clipped to ±1.
    Linear,
}

impl Head {
    /// Fails unless this head turns `output_count` outputs into actions of `space`.
    pub(crate) fn validate(&self, space: &ActionSpace, output_count: usize) -> Result<(), SettingError> {
        let length = space.get_encoded_length();
        if space.is_discrete() != matches!(self, Self::ActionValues { .. }) {
            return Err(SettingError::new("head", "for another kind of action", "one for the action space"));
        }
        match self {
            Self::Wires { wires, .. } => {
                wires.validate()?;
                check_length("the wires' action", wires.set_count * wires.span, length)?;
            }
            Self::Actor { output_scales } => check_length("output_scales", output_scales.len(), length)?,
            Self::ActionValues { .. } | Self::Linear => {}
        }
        match self.get_value_head(space) {
            Some(head) => check_length("outputs", output_count, head.count_outputs()),
            None => check("outputs", output_count, length..),
        }
    }

    /// This head as a function `Q(s, ·)`, if its outputs are values.
    #[inline]
    pub(crate) fn get_value_head(&self, space: &ActionSpace) -> Option<ValueHead> {
        let (shape, has_state_value) = match *self {
            Self::ActionValues { has_state_value } => {
                (Shape::Discrete(space.get_mask_length()), has_state_value)
            }
            Self::Wires { wires, has_state_value } => (Shape::Wires(wires), has_state_value),
            Self::Actor { .. } | Self::Linear => return None,
        };
        Some(ValueHead { shape, has_state_value })
    }

    /// Writes the greedy `action`. Returns its value, or 0 if the outputs are not values.
    #[inline]
    pub(crate) fn find_best(
        &self,
        space: &ActionSpace,
        outputs: &[f32],
        mask: &[f32],
        action: &mut [f32],
    ) -> f32 {
        if let Some(head) = self.get_value_head(space) {
            return head.find_best(outputs, mask, action);
        }
        for (index, action) in action.iter_mut().enumerate() {
            let output = outputs[index];
            let unclipped = match self {
                Self::Actor { output_scales } => Real::tanh(output_scales[index] * output),
                _ => output,
            };
            *action = unclipped.clip(1.0);
        }
        0.0
    }
}

/// Interprets outputs as `Q(s, ·)` over encoded actions, for one sample or for sixteen.
#[derive(Clone, Copy, Debug)]
pub struct ValueHead {
    pub shape: Shape,
    pub has_state_value: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Shape {
    Wires(WireFitting),
    /// One output for each of this many actions.
    Discrete(usize),
}

impl From<ValueHead> for Head {
    fn from(ValueHead { shape, has_state_value }: ValueHead) -> Self {
        match shape {
            Shape::Wires(wires) => Self::Wires { wires, has_state_value },
            Shape::Discrete(_) => Self::ActionValues { has_state_value },
        }
    }
}

impl ValueHead {
    #[inline(always)]
    pub fn count_outputs(&self) -> usize {
        let action_output_count = match self.shape {
            Shape::Wires(wires) => wires.count_outputs(),
            Shape::Discrete(count) => count,
        };
        action_output_count + usize::from(self.has_state_value)
    }

    /// For each output, `None` if it is a value, and its initial value if it is a wire's position.
    pub fn list_initial_positions(&self) -> Vec<Option<f32>> {
        let mut positions = match self.shape {
            Shape::Wires(wires) => wires.list_initial_positions().collect(),
            Shape::Discrete(_) => Vec::new(),
        };
        positions.resize(self.count_outputs(), None);
        positions
    }

    /// Writes the greedy `action` and returns its value. `mask` comes from [`write_action_mask`].
    #[inline(always)]
    pub fn find_best<T: Real>(&self, outputs: &[T], mask: &[T], action: &mut [T]) -> T {
        let value = match self.shape {
            Shape::Wires(wires) => wires.find_best(outputs, action),
            Shape::Discrete(count) => {
                let mut max_value = outputs[0] + mask[0];
                action[0] = T::splat(0.0);
                for index in 1..count {
                    let value = outputs[index] + mask[index];
                    action[0] = max_value.select_if_less(value, T::splat(index as f32), action[0]);
                    max_value = max_value.max(value);
                }
                max_value
            }
        };
        value + self.get_state_value(outputs)
    }

    /// Returns the value of `action`, and writes its derivatives in the outputs to `output_gradient`.
    #[inline(always)]
    pub fn compute_value<T: Real>(&self, outputs: &[T], action: &[T], output_gradient: &mut [T]) -> T {
        let (zero, one) = (T::splat(0.0), T::splat(1.0));
        let value = match self.shape {
            Shape::Wires(wires) => wires.compute_value(outputs, action, output_gradient),
            Shape::Discrete(count) => {
                let mut value = zero;
                for index in 0..count {
                    let offset = action[0] - T::splat(index as f32);
                    output_gradient[index] = zero.select_if_less(offset * offset, zero, one);
                    value = value + output_gradient[index] * outputs[index];
                }
                value
            }
        };
        if self.has_state_value {
            output_gradient[self.count_outputs() - 1] = one;
        }
        value + self.get_state_value(outputs)
    }

    /// `‖a − b‖²`. Different discrete actions are 1 apart.
    #[inline(always)]
    pub fn compute_squared_distance<T: Real>(&self, a: &[T], b: &[T]) -> T {
        let mut sum = T::splat(0.0);
        for (&a, &b) in a.iter().zip(b) {
            sum = sum + (a - b) * (a - b);
        }
        if matches!(self.shape, Shape::Discrete(_)) { sum.clip(1.0) } else { sum }
    }

    #[inline(always)]
    fn get_state_value<T: Real>(&self, outputs: &[T]) -> T {
        if self.has_state_value { outputs[self.count_outputs() - 1] } else { T::splat(0.0) }
    }
}

/// Writes, for each discrete action, what to add to its value so that only a legal one can be greedy.
pub fn write_action_mask(legal: Legal<'_>, mask: &mut [f32]) {
    if !mask.is_empty() {
        mask.fill(ILLEGAL_ACTION_OFFSET);
        for action in legal.iter(mask.len()) {
            mask[action] = 0.0;
        }
    }
}

/// Arruda's Gaussian trace cut `exp(−β d)`, for a squared distance `d` from the greedy action.
#[inline(always)]
pub fn compute_trace_cut<T: Real>(squared_distance: T, sharpness: f32) -> T {
    let one = T::splat(1.0);
    let tanh = (squared_distance * T::splat(0.5 * sharpness)).tanh().clip(1.0);
    (one - tanh) / (one + tanh)
}
