//! The part of a controller that estimates returns.

use alloc::vec::Vec;

use approx_fn::{Approximator, Mlp, Workspace, check_length};
use mdp_core::SettingError;
use serde::{Deserialize, Serialize};

/// A critic's action input is limited to this many action scales.
const CRITIC_ACTION_LIMIT: f32 = 4.0;

/// How [`Controller::value`](crate::Controller::value) is computed. It has no effect on actions.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default)]
pub struct ValueEstimate {
    /// The return that counts as 1 in the function's values.
    pub scale: f64,
    /// The return that counts as 0 in them.
    pub offset: f64,
    /// The value function, where the head's outputs are not values.
    pub function: Option<ValueFunction>,
}

impl Default for ValueEstimate {
    fn default() -> Self {
        Self { scale: 1.0, offset: 0.0, function: None }
    }
}

/// A value function that is separate from the policy.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ValueFunction {
    /// A network on the inputs and the greedy action.
    Critic {
        /// It has one output `y`.
        network: Mlp,
        /// The magnitude of an ordinary encoded action, for each coordinate.
        action_scales: Vec<f32>,
        /// Whether the value is `sinh y` instead of `y`.
        is_logarithmic: bool,
    },
    /// `zᵀ P z`, where `z` is the inputs followed by 1.
    Quadratic {
        /// The symmetric matrix `P`, row by row.
        matrix: Vec<f64>,
    },
}

impl ValueFunction {
    pub(crate) fn validate(&self, input_count: usize, action_length: usize) -> Result<(), SettingError> {
        match self {
            Self::Critic { network, action_scales, .. } => {
                check_length("action_scales", action_scales.len(), action_length)?;
                check_length("the critic's input", network.inputs(), input_count + action_length)
            }
            Self::Quadratic { matrix } => {
                check_length("matrix", matrix.len(), (input_count + 1).saturating_pow(2))
            }
        }
    }

    pub(crate) fn compute_value(&self, inputs: &[f32], greedy_action: &[f32]) -> f64 {
        match self {
            Self::Critic { network, action_scales, is_logarithmic } => {
                let actions = greedy_action.iter().zip(action_scales);
                let action_inputs = actions.map(|(&action, &scale)| compute_critic_input(action, scale).0);
                let inputs: Vec<f32> = inputs.iter().copied().chain(action_inputs).collect();
                let output = network.forward_batch(&inputs, &mut Workspace::default())[0].into();
                if *is_logarithmic { libm::sinh(output) } else { output }
            }
            Self::Quadratic { matrix } => {
                let z = || inputs.iter().map(|&input| f64::from(input)).chain([1.0]);
                let products = z().flat_map(|left| z().map(move |right| left * right));
                products.zip(matrix).map(|(product, weight)| product * weight).sum()
            }
        }
    }
}

/// A critic's input for one coordinate of an encoded action, and its derivative in that coordinate.
#[inline(always)]
pub(crate) fn compute_critic_input(action: f32, scale: f32) -> (f32, f32) {
    let scaled = action / scale;
    let factor = 1.0 / libm::sqrtf(1.0 + scaled * scaled / (CRITIC_ACTION_LIMIT * CRITIC_ACTION_LIMIT));
    (scaled * factor, factor * factor * factor / scale)
}
