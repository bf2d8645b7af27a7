//! Every analytic gradient against finite differences, and wire-fitting's bounds.

use approx_fn::simd::{LANES, Lanes, Real, run_vectorised, transpose_to_lanes, transpose_to_rows};
use approx_fn::{Activation, Adam, Approximator, Mlp, TileCoding, Whitening, WireFitting, Workspace};
use mdp_core::{Generator, Stream};
use nalgebra::{DMatrix, DVector};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn sample_uniform(generator: &mut Generator, count: usize) -> Vec<f32> {
    (0..count).map(|_| generator.random_range(-1.0..1.0)).collect()
}

fn widen(values: &[f32]) -> Vec<f64> {
    values.iter().map(|&value| value.into()).collect()
}

fn compute_gradient(approximator: &mut impl Approximator, weights: &[f32]) -> Vec<f32> {
    let mut dense = vec![0.0; approximator.parameters().len()];
    approximator.backward(weights, |start, block| dense[start..][..block.len()].copy_from_slice(block));
    dense
}

/// The central difference of `function` at zero. In `f64` it is good to about 10⁻⁸.
fn differentiate(mut function: impl FnMut(f64) -> f64) -> f64 {
    (function(1e-7) - function(-1e-7)) / 2e-7
}

/// The parameters of a network, for a reference computation in `f64`.
#[derive(Clone, Debug)]
struct Case {
    sizes: Vec<usize>,
    activation: Activation,
    normalised: bool,
    generator: Generator,
}

impl Case {
    fn create_network(&mut self) -> Mlp {
        let mut network = Mlp::new(&self.sizes, self.activation, &mut self.generator).unwrap();
        (0..self.sizes.len() - 1)
            .for_each(|layer| network.randomise_layer(layer, 0.4, 0.4, &mut self.generator));
        if self.normalised { network.with_normalisation() } else { network }
    }

    /// The outputs with the parameters of `network` moved by `shift` times those of `direction`.
    fn compute_reference(
        &self,
        network: &mut Mlp,
        direction: &mut Mlp,
        shift: f64,
        input: &[f32],
    ) -> Vec<f64> {
        let mut values = DVector::from_vec(widen(input));
        for layer in 0..self.sizes.len() - 1 {
            let matrix = |network: &mut Mlp| -> DMatrix<f64> { network.layer_mut(layer).map(f64::from) };
            values = (matrix(network) + matrix(direction) * shift) * values.push(1.0);
            if layer + 2 == self.sizes.len() {
                break;
            }
            if self.normalised {
                values /= (values.norm_squared() / values.len() as f64 + 1e-4).sqrt();
            }
            values.apply(|z| match self.activation {
                Activation::Tanh => *z = f64::tanh(*z),
                Activation::Logistic => *z = 1.0 / (1.0 + (-*z).exp()),
                Activation::LeakyRelu => *z = f64::max(*z, 0.02 * *z),
            });
        }
        values.as_slice().to_vec()
    }
}

fn generate_cases() -> impl Strategy<Value = Case> {
    let activations =
        prop::sample::select(&[Activation::Tanh, Activation::Logistic, Activation::LeakyRelu][..]);
    (prop::collection::vec(2..70_usize, 2..6), activations, any::<bool>(), any::<u64>()).prop_map(
        |(sizes, activation, normalised, seed)| Case {
            sizes,
            activation,
            normalised,
            generator: Stream::Agent.generator(seed),
        },
    )
}

fn generate_wire_fittings() -> impl Strategy<Value = (WireFitting, usize)> {
    (1..4_usize, 2..6_usize, 0.05..1.0, 0.005..0.1, any::<bool>()).prop_map(
        |(dimensions, wires, smoothing, epsilon, joint)| {
            let fitting = WireFitting::new(dimensions, wires, smoothing, epsilon).unwrap();
            (if joint { fitting.into_joint() } else { fitting }, dimensions)
        },
    )
}

fn dot(left: &[f32], right: &[f64]) -> f64 {
    left.iter().zip(right).map(|(&left, right)| f64::from(left) * right).sum()
}

/// The tolerance allows for sums of thousands of `f32` products.
fn is_close(actual: f64, expected: f64) -> bool {
    (actual - expected).abs() <= 1e-3 * (1.0 + expected.abs())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 96, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Default::default() })]

    #[test]
    fn batches_match_the_definition_and_finite_differences(mut case in generate_cases(), rows in 1..20_usize) {
        let (mut network, mut direction) = (case.create_network(), case.create_network());
        let (inputs, outputs) = (network.inputs(), network.outputs());
        let (batch, weights) = (sample_uniform(&mut case.generator, rows * inputs), sample_uniform(&mut case.generator, rows * outputs));
        let mut reference = |shift| -> Vec<f64> {
            batch.chunks(inputs).flat_map(|input| case.compute_reference(&mut network, &mut direction, shift, input)).collect()
        };
        let (expected, expected_derivative) = (reference(0.0), differentiate(|shift| dot(&weights, &reference(shift))));

        let mut workspace = Workspace::default();
        let mut output_rows = network.forward_batch(&batch, &mut workspace).to_vec();
        let actual_rows = output_rows.chunks_mut(network.get_output_stride());
        for ((actual, expected), weights) in actual_rows.zip(expected.chunks(outputs)).zip(weights.chunks(outputs)) {
            prop_assert!(actual.iter().zip(expected).all(|(&actual, &expected)| is_close(actual.into(), expected)));
            actual[..outputs].copy_from_slice(weights);
        }
        let actual_derivative = dot(network.backward_batch(&output_rows, &mut workspace), &widen(direction.parameters()));
        prop_assert!(is_close(actual_derivative, expected_derivative), "{actual_derivative} is not {expected_derivative}");
    }

    #[test]
    fn the_gradient_in_the_inputs_matches_finite_differences(mut case in generate_cases()) {
        let mut network = case.create_network();
        let input = sample_uniform(&mut case.generator, network.inputs());
        let weights = sample_uniform(&mut case.generator, network.outputs());
        let mut workspace = Workspace::default();
        let mut actual = vec![0.0; input.len() - 1];
        network.forward_batch(&input, &mut workspace);
        network.backward_to_inputs(&weights, 1, &mut actual, &mut workspace);
        // A shift of the first layer's biases by an input's weights is a shift of that input.
        let mut direction = Mlp::with_zero_parameters(&case.sizes, case.activation).unwrap();
        direction.layer_mut(0).column_mut(input.len()).copy_from(&network.layer_mut(0).column(input.len() - 1));
        let expected = differentiate(|shift| dot(&weights, &case.compute_reference(&mut network, &mut direction, shift, &input)));
        prop_assert!(is_close(actual[input.len() - 2].into(), expected), "{actual:?} does not end with {expected}");
    }

    #[test]
    fn a_description_restores_the_network(mut case in generate_cases()) {
        let mut network = case.create_network();
        let mut description = network.describe();
        let input = sample_uniform(&mut case.generator, network.inputs());
        prop_assert_eq!(description.layers[0].weights[1][0], network.layer_mut(0)[(1, 0)]);
        let mut restored = Mlp::try_from(description.clone()).unwrap();
        prop_assert_eq!(restored.forward(&input), network.forward(&input));
        description.layers[0].weights[1].pop();
        prop_assert!(Mlp::try_from(description).is_err());
    }

    #[test]
    fn the_gradient_of_q_through_network_and_wires_matches_finite_differences(mut case in generate_cases(), (wires, dimensions) in generate_wire_fittings()) {
        *case.sizes.last_mut().unwrap() = wires.count_outputs();
        let (mut network, mut direction) = (case.create_network(), case.create_network());
        let (input, action) = (sample_uniform(&mut case.generator, network.inputs()), sample_uniform(&mut case.generator, dimensions));
        let expected = differentiate(|shift| {
            let outputs = case.compute_reference(&mut network, &mut direction, shift, &input);
            wires.compute_value(&outputs, &widen(&action), &mut outputs.clone())
        });
        let mut weights = vec![0.0; wires.count_outputs()];
        wires.compute_value(network.forward(&input), &action, &mut weights);
        let actual = dot(&compute_gradient(&mut network, &weights), &widen(direction.parameters()));
        prop_assert!(is_close(actual, expected), "{actual} is not {expected}");
    }

    #[test]
    fn each_wire_derivative_matches_finite_differences((wires, dimensions) in generate_wire_fittings(), seed: u64) {
        let mut generator = Stream::Agent.generator(seed);
        let (outputs, action) = (widen(&sample_uniform(&mut generator, wires.count_outputs())), widen(&sample_uniform(&mut generator, dimensions)));
        let mut actual = outputs.clone();
        wires.compute_value(&outputs, &action, &mut actual);
        for (index, actual) in actual.iter().enumerate() {
            let expected = differentiate(|shift| {
                let mut moved = outputs.clone();
                moved[index] += shift;
                wires.compute_value(&moved, &action, &mut outputs.clone())
            });
            prop_assert!((actual - expected).abs() < 1e-5, "output {index}: {actual} is not {expected}");
        }
    }

    #[test]
    fn the_curve_stays_between_its_wires_and_nearly_meets_the_best(count in 2..8_usize, smoothing in 0.01..1.0, epsilon in 1e-6..0.01, seed: u64) {
        let (wires, mut generator) = (WireFitting::new(1, count, smoothing, epsilon).unwrap(), Stream::Agent.generator(seed));
        let (outputs, mut best, mut unused) = (widen(&sample_uniform(&mut generator, 2 * count)), [0.0], vec![0.0; 2 * count]);
        let (top, bottom) = (wires.find_best(&outputs, &mut best), outputs.iter().step_by(2).copied().fold(1.0, f64::min));
        prop_assert_eq!(top, outputs.iter().step_by(2).copied().fold(-1.0, f64::max));
        for action in widen(&sample_uniform(&mut generator, 20)) {
            prop_assert!((bottom..=top).contains(&wires.compute_value(&outputs, &[action], &mut unused)));
        }
        prop_assert!(top - wires.compute_value(&outputs, &best, &mut unused) <= (count - 1) as f64 * epsilon / smoothing);
    }

    #[test]
    fn vector_and_scalar_results_are_equal((wires, dimensions) in generate_wire_fittings(), seed: u64) {
        let stride = wires.count_outputs().next_multiple_of(LANES);
        let mut rows = sample_uniform(&mut Stream::Agent.generator(seed), LANES * stride);
        let (mut columns, mut gradients, mut scalar_gradients) = (vec![Lanes::default(); stride], vec![Lanes::default(); stride], vec![0.0; rows.len()]);
        for (row, gradient) in rows.chunks(stride).zip(scalar_gradients.chunks_mut(stride)) {
            wires.compute_value(row, &vec![0.3; dimensions], gradient);
        }
        transpose_to_lanes(&rows, &mut columns);
        run_vectorised(|| wires.compute_value(&columns, &vec![Lanes::splat(0.3); dimensions], &mut gradients));
        transpose_to_rows(&gradients, &mut rows);
        prop_assert_eq!(rows, scalar_gradients);
    }

    /// Tiles are linear in their weights, so `y(θ) = ∇y · θ` exactly, hashed or not.
    #[test]
    fn tiles_are_linear_in_their_weights(periodic in prop::collection::vec(any::<bool>(), 1..7), tilings in 1..5_usize, seed: u64) {
        let (mut tiles, mut generator) = (TileCoding::new(&periodic, tilings, 6, &[0.0; 2]).unwrap(), Stream::Agent.generator(seed));
        tiles.parameters_mut().fill_with(|| generator.random());
        let input: Vec<f32> = sample_uniform(&mut generator, periodic.len()).iter().map(|x| 3.0 * x).collect();
        let expected = dot(&[0.5, -2.0], &widen(tiles.forward(&input)));
        prop_assert!(is_close(dot(&compute_gradient(&mut tiles, &[0.5, -2.0]), &widen(tiles.parameters())), expected));
    }
}

#[test]
fn tiles_generalise_nearby_and_around_a_circle() {
    let count_shared_tiles = |periodic, from: f32, to: f32| {
        let mut tiles = TileCoding::new(&[periodic], 8, 10, &[0.0]).unwrap();
        tiles.forward(&[from]);
        let marked = compute_gradient(&mut tiles, &[1.0]);
        tiles.parameters_mut().copy_from_slice(&marked);
        tiles.forward(&[to])[0]
    };
    assert_eq!([0.01, 0.11, 0.21].map(|to| count_shared_tiles(false, 0.01, to)), [8.0, 4.0, 0.0]);
    assert_eq!([count_shared_tiles(true, 0.99, -0.99), count_shared_tiles(false, 0.99, -0.99)], [7.0, 0.0]);
}

#[test]
fn the_fast_tanh_is_within_its_stated_error() {
    for x in (-2000..2000).map(|step| step as f32 / 100.0) {
        assert!((f64::from(Real::tanh(x)) - f64::from(x).tanh()).abs() < 1e-6, "at {x}");
    }
}

#[test]
fn adam_follows_its_equations() {
    let (mut adam, mut actual) = (Adam::new(17), [0.0; 17]);
    let (mut expected, mut mean, mut square) = (0.0, 0.0, 0.0);
    for (step, gradient) in (1..).zip([2.0, -1.0, 0.5, 3.0_f32]) {
        adam.descend(&mut actual, &[gradient; 17], 0.1, 0.5);
        mean = 0.9 * mean + 0.1 * f64::from(gradient);
        square = 0.995 * square + 0.005 * f64::from(gradient * gradient);
        expected *= 1.0 - 0.1 * 0.5;
        expected -= 0.1 * mean / (1.0 - 0.9_f64.powi(step)) / (square / (1.0 - 0.995_f64.powi(step))).sqrt();
        assert!(actual.iter().all(|&actual| (f64::from(actual) - expected).abs() < 1e-5));
    }
}

#[test]
fn whitening_multiplies_the_gradient_by_the_damped_inverse_of_the_second_moments() {
    // The inputs 1 and 3, with the constant, have the moments [[5, 2], [2, 1]], of mean diagonal 3.
    let network = Mlp::with_zero_parameters(&[1, 1], Activation::Tanh).unwrap();
    let mut whitening = Whitening::new(&network);
    let mut workspace = Workspace::default();
    let mut actual = [0.0; 2];
    for _ in 0..256 {
        network.forward_batch(&[1.0, 3.0], &mut workspace);
        network.backward_batch(&[1.0], &mut workspace);
        let gradient = whitening.precondition(&network, &mut workspace);
        actual = [gradient[0], gradient[LANES]];
    }
    let damped = DMatrix::from_row_slice(2, 2, &[5.3, 2.0, 2.0, 1.3]) / 3.0;
    let product = damped * DVector::from_row_slice(&actual);
    assert!(product.iter().all(|&value| is_close(value.into(), 1.0)), "{product}");
}

#[test]
fn invalid_sizes_are_rejected() {
    for sizes in [&[3][..], &[3, 0, 1], &[3, usize::MAX, 1], &[3, 30_000, 30_000, 1], &[1; 100]] {
        assert!(Mlp::new(sizes, Activation::Tanh, &mut Stream::Agent.generator(0)).is_err());
    }
}
