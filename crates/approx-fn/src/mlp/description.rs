//! The plain form of a network, for storage and export.

use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

use crate::activation::Activation;

/// Everything that determines the outputs of an [`Mlp`](crate::Mlp). It is also the stored form.
///
/// Each layer computes the sums `z = W x + b`. A hidden layer then normalises them, if
/// `normalisation_epsilon` is set, and applies `activation`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MlpDescription {
    /// The hidden layers, if any, then the output layer.
    pub layers: Vec<LayerDescription>,
    /// The activation of the hidden layers.
    pub activation: Activation,
    /// The slope of [`Activation::LeakyRelu`] below zero.
    pub negative_slope: f32,
    /// The `ε` of RMS normalisation, `z / √(mean z² + ε)`, or `None` for no normalisation.
    pub normalisation_epsilon: Option<f32>,
}

/// The parameters of one layer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LayerDescription {
    /// `W`: a row for each output, with a weight for each input.
    pub weights: Vec<Vec<f32>>,
    /// `b`: a bias for each output.
    pub biases: Vec<f32>,
}
