//! Activation functions of hidden units.

use serde::{Deserialize, Serialize};

use crate::simd::Real;

/// The activation function of the hidden units of an [`Mlp`](crate::Mlp).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Activation {
    /// `tanh z`; Arruda (2012), eq. 4.1.
    Tanh,
    /// `1 / (1 + e⁻ᶻ)`; Arruda (2012), eq. 4.2.
    Logistic,
    /// `max(z, s z)`, where `s` is the network's negative slope, 0.02 in a new network.
    LeakyRelu,
}

impl Activation {
    /// Writes the activation of each of `sums` to `outputs`.
    #[inline(always)]
    pub(crate) fn apply(self, negative_slope: f32, sums: &[f32], outputs: &mut [f32]) {
        let pairs = outputs.iter_mut().zip(sums);
        match self {
            Self::Tanh => {
                for (y, &z) in pairs {
                    *y = Real::tanh(z);
                }
            }
            Self::Logistic => {
                for (y, &z) in pairs {
                    *y = 0.5 + 0.5 * Real::tanh(0.5 * z);
                }
            }
            Self::LeakyRelu => {
                for (y, &z) in pairs {
                    *y = Real::max(z, negative_slope * z);
                }
            }
        }
    }

    /// Multiplies each of `deltas` by the activation's derivative at the matching one of `outputs`.
    #[inline(always)]
    pub(crate) fn backpropagate(self, negative_slope: f32, outputs: &[f32], deltas: &mut [f32]) {
        let pairs = deltas.iter_mut().zip(outputs);
        match self {
            Self::Tanh => {
                for (delta, y) in pairs {
                    *delta *= 1.0 - y * y;
                }
            }
            Self::Logistic => {
                for (delta, y) in pairs {
                    *delta *= y * (1.0 - y);
                }
            }
            Self::LeakyRelu => {
                for (delta, y) in pairs {
                    *delta *= y.select_if_less(0.0, negative_slope, 1.0);
                }
            }
        }
    }
}
