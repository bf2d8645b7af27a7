//! The network, and its forward and backward passes.

use alloc::boxed::Box;
use alloc::vec::Vec;

use fearless_simd::dispatch;
use fearless_simd::prelude::*;
use mdp_core::setting::check;
use mdp_core::{Generator, SettingError};
use nalgebra::{DMatrixViewMut, Dyn};
use rand::RngExt;
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize, Serializer};

use super::description::{LayerDescription, MlpDescription};
use super::layer::Layer;
use super::normalisation::{backpropagate_rows, normalise_rows};
use super::workspace::{Buffer, Workspace};
use crate::activation::Activation;
use crate::approximator::Approximator;
use crate::kernel::{self, Product};
use crate::length::check_length;
use crate::simd::{LANES, detect_level, run_vectorised};

const MAX_LAYERS: usize = 32;
const MAX_LAYER_SIZE: usize = 1 << 15;
const MAX_PARAMETERS: usize = 1 << 24;
const NEGATIVE_SLOPE: f32 = 0.02;
const NORMALISATION_EPSILON: f32 = 1e-4;

/// A multilayer perceptron of any depth, with a linear output layer; Arruda (2012), §4.2.
///
/// Use it on one input as an [`Approximator`], or on batches with a [`Workspace`], as in the
/// [crate's example](crate).
///
/// ```
/// use approx_fn::{Activation, Approximator, Mlp};
///
/// let mut network = Mlp::new(&[2, 1], Activation::Tanh, &mut mdp_core::Stream::Agent.generator(0))?;
/// network.layer_mut(0).copy_from_slice(&[3.0, -1.0, 0.5]); // Two weights and a bias.
/// assert_eq!(network.forward(&[1.0, 2.0]), [1.5]);
/// # Ok::<(), mdp_core::SettingError>(())
/// ```
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "MlpDescription")]
pub struct Mlp {
    pub(super) layers: Vec<Layer>,
    activation: Activation,
    negative_slope: f32,
    normalisation_epsilon: Option<f32>,
    parameters: Buffer,
    /// The workspace of the [`Approximator`] methods, whose `backward` refers to the last `forward`.
    workspace: Option<Box<Workspace>>,
}

impl Mlp {
    /// A network with the given `sizes`: the inputs, each hidden layer, and the outputs. Weights
    /// are normal with variance 1 / inputs, and biases are zero.
    ///
    /// There may be up to 32 layers and 2²⁴ parameters.
    pub fn new(
        sizes: &[usize],
        activation: Activation,
        generator: &mut Generator,
    ) -> Result<Self, SettingError> {
        let mut network = Self::with_zero_parameters(sizes, activation)?;
        for (layer, &input_count) in sizes[..sizes.len() - 1].iter().enumerate() {
            network.randomise_layer(layer, 1.0 / libm::sqrtf(input_count as f32), 0.0, generator);
        }
        Ok(network)
    }

    /// As [`new`](Self::new), with every weight zero.
    pub fn with_zero_parameters(sizes: &[usize], activation: Activation) -> Result<Self, SettingError> {
        check("number of layers", sizes.len().saturating_sub(1), 1..=MAX_LAYERS)?;
        sizes.iter().try_for_each(|&size| check("layer size", size, 1..=MAX_LAYER_SIZE))?;
        let mut layers = Vec::new();
        let mut parameter_count = 0;
        for &[input_count, output_count] in sizes.array_windows() {
            let layer = Layer::new(input_count, output_count, layers.last());
            parameter_count = layer.get_bias_range().end;
            check("number of weights", parameter_count, 1..=MAX_PARAMETERS)?;
            layers.push(layer);
        }
        let mut parameters = Buffer::default();
        parameters.resize(parameter_count).fill(0.0);
        Ok(Self {
            layers,
            activation,
            negative_slope: NEGATIVE_SLOPE,
            normalisation_epsilon: None,
            parameters,
            workspace: None,
        })
    }

    /// Makes each hidden layer divide its sums by their root mean square before the activation,
    /// which keeps the outputs bounded on unfamiliar inputs; Zhang and Sennrich (2019).
    #[must_use]
    pub fn with_normalisation(self) -> Self {
        Self { normalisation_epsilon: Some(NORMALISATION_EPSILON), ..self }
    }

    /// The unpadded parameters, and the constants of the hidden layers.
    pub fn describe(&self) -> MlpDescription {
        let layers = self.layers.iter().map(|layer| {
            let weights = &self.parameters[layer.get_weight_range()];
            let get_row = |output| weights[output..].iter().step_by(layer.width).copied().collect();
            LayerDescription {
                weights: (0..layer.output_count).map(get_row).collect(),
                biases: self.parameters[layer.get_bias_range()][..layer.output_count].to_vec(),
            }
        });
        MlpDescription {
            layers: layers.collect(),
            activation: self.activation,
            negative_slope: self.negative_slope,
            normalisation_epsilon: self.normalisation_epsilon,
        }
    }

    /// The number of layers, with the output layer.
    pub fn count_layers(&self) -> usize {
        self.layers.len()
    }

    /// Whether all layers have the sizes of those of `other`.
    pub fn has_same_shape(&self, other: &Self) -> bool {
        self.layers == other.layers
    }

    /// The distance between two samples' outputs in a batch: their number, rounded up to a multiple of 16.
    #[inline]
    pub fn get_output_stride(&self) -> usize {
        self.get_output_layer().width
    }

    /// The matrix `[W | b]` of a layer, counted from 0: a row for each unit, a column for each
    /// input, and a last column of biases.
    pub fn layer_mut(&mut self, layer: usize) -> DMatrixViewMut<'_, f32, Dyn, Dyn> {
        let Layer { input_count, output_count, width, offset, .. } = self.layers[layer];
        let values = &mut self.parameters[offset..];
        DMatrixViewMut::from_slice_with_strides_mut(values, output_count, input_count + 1, 1, width)
    }

    /// Samples a layer's weights and biases from normal distributions with these standard deviations.
    pub fn randomise_layer(
        &mut self,
        layer: usize,
        weight_std: f32,
        bias_std: f32,
        generator: &mut Generator,
    ) {
        let input_count = self.layers[layer].input_count;
        for (index, mut column) in self.layer_mut(layer).column_iter_mut().enumerate() {
            let std = if index < input_count { weight_std } else { bias_std };
            column.apply(|value| *value = std * generator.sample::<f32, _>(StandardNormal));
        }
    }

    /// Moves each parameter by the fraction `rate` toward that of `source`, a network of the same shape.
    pub fn move_toward(&mut self, source: &Self, rate: f32) {
        let pairs = self.parameters.iter_mut().zip(source.parameters.iter());
        run_vectorised(
            #[inline(always)]
            || {
                for (parameter, source) in pairs {
                    let moved = *parameter + rate * (source - *parameter);
                    // Arithmetic on subnormal numbers is slow.
                    *parameter = if moved.abs() < 1e-20 { 0.0 } else { moved };
                }
            },
        );
    }

    /// The outputs for a batch of concatenated `inputs`, in rows of
    /// [`get_output_stride`](Self::get_output_stride).
    pub fn forward_batch<'a>(&self, inputs: &[f32], workspace: &'a mut Workspace) -> &'a [f32] {
        if workspace.layers.len() < self.layers.len() {
            workspace.layers.resize_with(self.layers.len(), Default::default);
        }
        workspace.row_count = inputs.len() / self.inputs();
        workspace.layers[0].inputs.resize(inputs.len()).copy_from_slice(inputs);
        dispatch!(detect_level(), simd => self.propagate(simd, workspace));
        &workspace.layers[self.layers.len() - 1].sums
    }

    /// The gradient of a loss in the parameters, for the batch whose forward pass is in `workspace`.
    ///
    /// `output_gradient` has the loss's derivatives in the outputs, in their layout, with zeros as padding.
    pub fn backward_batch<'a>(&self, output_gradient: &[f32], workspace: &'a mut Workspace) -> &'a [f32] {
        dispatch!(detect_level(), simd => {
            self.backpropagate(simd, output_gradient, workspace);
            self.write_gradient(simd, workspace);
        });
        &workspace.gradient
    }

    /// As [`backward_batch`](Self::backward_batch), for the derivatives in the inputs from
    /// `first_input` on. `input_gradient` receives an unpadded row of them for each sample.
    pub fn backward_to_inputs(
        &self,
        output_gradient: &[f32],
        first_input: usize,
        input_gradient: &mut [f32],
        workspace: &mut Workspace,
    ) {
        let Layer { input_count, width, .. } = self.layers[0];
        let weights = &self.parameters[first_input * width..input_count * width];
        dispatch!(detect_level(), simd => {
            self.backpropagate(simd, output_gradient, workspace);
            let rows = input_gradient.chunks_exact_mut(input_count - first_input);
            for (row, deltas) in rows.zip(workspace.layers[0].deltas.chunks_exact(width)) {
                for (derivative, weights) in row.iter_mut().zip(weights.chunks_exact(width)) {
                    *derivative = kernel::dot(simd, deltas, weights);
                }
            }
        });
    }

    #[inline]
    fn get_output_layer(&self) -> &Layer {
        &self.layers[self.layers.len() - 1]
    }

    #[inline(always)]
    fn propagate<S: Simd>(&self, simd: S, workspace: &mut Workspace) {
        let row_count = workspace.row_count;
        for (index, layer) in self.layers.iter().enumerate() {
            let [buffers, later @ ..] = &mut workspace.layers[index..self.layers.len()] else { break };
            let sums = buffers.sums.resize(row_count * layer.width);
            let product = Product::<false> {
                left: &buffers.inputs,
                left_stride: layer.input_stride,
                right: &self.parameters[layer.get_weight_range()],
                width: layer.width,
                bias: Some(&self.parameters[layer.get_bias_range()]),
            };
            product.write(simd, sums);
            let Some(next) = later.first_mut() else { break };
            if let Some(epsilon) = self.normalisation_epsilon {
                let factors = buffers.normalisation_factors.resize(row_count.next_multiple_of(LANES));
                normalise_rows(simd, layer, epsilon, sums, factors);
            }
            self.activation.apply(self.negative_slope, sums, next.inputs.resize(sums.len()));
        }
    }

    /// Computes the deltas of every layer.
    #[inline(always)]
    fn backpropagate<S: Simd>(&self, simd: S, output_gradient: &[f32], workspace: &mut Workspace) {
        let Workspace { row_count, layers: buffers, transposed_weights, .. } = workspace;
        let output_deltas =
            buffers[self.layers.len() - 1].deltas.resize(*row_count * self.get_output_stride());
        let (given, padding) = output_deltas.split_at_mut(output_gradient.len());
        given.copy_from_slice(output_gradient);
        padding.fill(0.0);
        for (index, [lower, upper]) in self.layers.array_windows().enumerate().rev() {
            let [lower_buffers, upper_buffers, ..] = &mut buffers[index..] else { break };
            let transposed = transposed_weights.resize(upper.width * lower.width);
            kernel::transpose(
                simd,
                &self.parameters[upper.get_weight_range()],
                upper.width,
                transposed,
                lower.width,
            );
            let deltas = lower_buffers.deltas.resize(*row_count * lower.width);
            let product = Product::<false> {
                left: &upper_buffers.deltas,
                left_stride: upper.width,
                right: &transposed[..upper.output_count * lower.width],
                width: lower.width,
                bias: None,
            };
            product.write(simd, deltas);
            self.activation.backpropagate(self.negative_slope, &upper_buffers.inputs, deltas);
            if self.normalisation_epsilon.is_some() {
                backpropagate_rows(
                    simd,
                    lower,
                    &lower_buffers.sums,
                    &lower_buffers.normalisation_factors,
                    deltas,
                );
            }
        }
    }

    #[inline(always)]
    fn write_gradient<S: Simd>(&self, simd: S, workspace: &mut Workspace) {
        let gradient = workspace.gradient.resize(self.parameters.len());
        for (layer, buffers) in self.layers.iter().zip(&workspace.layers) {
            let product = Product::<true> {
                left: &buffers.inputs,
                left_stride: layer.input_stride,
                right: &buffers.deltas,
                width: layer.width,
                bias: None,
            };
            product.write(simd, &mut gradient[layer.get_weight_range()]);
            Product { left: &[1.0], left_stride: 0, ..product }
                .write(simd, &mut gradient[layer.get_bias_range()]);
        }
    }
}

impl TryFrom<MlpDescription> for Mlp {
    type Error = SettingError;

    fn try_from(description: MlpDescription) -> Result<Self, SettingError> {
        let MlpDescription { layers, activation, negative_slope, normalisation_epsilon } = description;
        check("negative_slope", negative_slope, 0.0..=1.0)?;
        check("normalisation_epsilon", normalisation_epsilon.unwrap_or(1.0), f32::MIN_POSITIVE..=f32::MAX)?;
        let input_count = layers.first().and_then(|layer| layer.weights.first()).map_or(0, Vec::len);
        let sizes: Vec<usize> =
            [input_count].into_iter().chain(layers.iter().map(|layer| layer.biases.len())).collect();
        let mut network = Self::with_zero_parameters(&sizes, activation)?;
        for (index, LayerDescription { weights, biases }) in layers.iter().enumerate() {
            check_length("weights", weights.len(), biases.len())?;
            let mut matrix = network.layer_mut(index);
            for ((mut row, weights), bias) in matrix.row_iter_mut().zip(weights).zip(biases) {
                check_length("a row of weights", weights.len(), sizes[index])?;
                for (parameter, &value) in row.iter_mut().zip(weights.iter().chain([bias])) {
                    *parameter = value;
                }
            }
        }
        Ok(Self { negative_slope, normalisation_epsilon, ..network })
    }
}

impl Serialize for Mlp {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.describe().serialize(serializer)
    }
}

impl Approximator for Mlp {
    #[inline]
    fn inputs(&self) -> usize {
        self.layers[0].input_count
    }

    #[inline]
    fn outputs(&self) -> usize {
        self.get_output_layer().output_count
    }

    fn parameters(&self) -> &[f32] {
        &self.parameters
    }

    fn parameters_mut(&mut self) -> &mut [f32] {
        &mut self.parameters
    }

    fn forward(&mut self, input: &[f32]) -> &[f32] {
        let (output_layer, output_count) = (self.layers.len() - 1, self.outputs());
        let mut workspace = self.workspace.take().unwrap_or_default();
        self.forward_batch(input, &mut workspace);
        &self.workspace.insert(workspace).layers[output_layer].sums[..output_count]
    }

    fn backward(&mut self, weights: &[f32], mut block: impl FnMut(usize, &[f32])) {
        if let Some(mut workspace) = self.workspace.take() {
            block(0, self.backward_batch(weights, &mut workspace));
            self.workspace = Some(workspace);
        }
    }
}
