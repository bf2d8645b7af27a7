//! The stages of a controller as operations of a graph.

use std::f64::consts::PI;

use agents::{ActionSpace, AngleEncoding, Description, Encoder, Head, InputTransform};
use approx_fn::{Activation, Approximator, Mlp, TileCoding, WireFitting};
use itertools::Itertools;
use mdp_core::Dimension;

use crate::graph::Elementwise::{Abs, Cos, Floor, Sin, Sqrt, Tanh};
use crate::graph::Vector;

/// An approximator that can be exported: [`Mlp`] or [`TileCoding`].
pub trait ExportableFunction: Approximator + Clone {
    #[doc(hidden)]
    fn translate<'g>(&self, inputs: Vector<'g>) -> Vector<'g>;
}

/// Replaces an infinite reading by the declared bound on its side, where the controller does.
pub fn saturate_readings<'g>(observation: Vector<'g>, dimensions: &[Dimension]) -> Vector<'g> {
    let saturate_side = |readings: Vector<'g>, infinity: f64| {
        let bounds =
            dimensions.iter().map(|dimension| agents::saturate_reading(infinity, dimension)).collect_vec();
        if bounds.iter().all(|bound| bound.is_infinite()) {
            return readings;
        }
        // Multiplying by 0 makes the comparison false where there is no bound.
        let signs =
            bounds.iter().map(|bound| if bound.is_finite() { -infinity.signum() } else { 0.0 }).collect_vec();
        (readings * signs).select_if_less(f64::from(f32::MIN), bounds, readings)
    };
    saturate_side(saturate_side(observation, f64::INFINITY), f64::NEG_INFINITY).label("readings")
}

/// The greedy action for finite `readings`.
pub fn translate_controller<'g, F: ExportableFunction>(
    description: &Description<F>,
    readings: Vector<'g>,
) -> Vector<'g> {
    let Description { encoder, function, head, actions, .. } = description;
    let inputs = scale_features(encoder, compute_features(encoder, readings)).label("inputs");
    let outputs = function.translate(inputs).label("outputs");
    let bounds = match actions {
        ActionSpace::Discrete { count } => return outputs.slice(0..*count).find_argmax(),
        ActionSpace::Continuous { bounds } => bounds,
    };
    let encoded = match head {
        Head::Wires { wires, .. } => select_best_wires(wires, outputs),
        Head::Actor { output_scales } => (outputs.slice(0..bounds.len())
            * output_scales.iter().copied().map(f64::from).collect_vec())
        .apply(Tanh),
        Head::Linear => outputs.slice(0..bounds.len()),
        Head::ActionValues { .. } => unreachable!("a controller with this head has discrete actions"),
    };
    let centres = bounds.iter().map(|bound| 0.5 * (bound.low + bound.high)).collect_vec();
    let half_ranges = bounds.iter().map(|bound| 0.5 * (bound.high - bound.low)).collect_vec();
    clamp_to_bounds(encoded * half_ranges + centres, bounds)
}

/// Limits `action` to the `f32` values within `bounds`.
pub fn clamp_to_bounds<'g>(action: Vector<'g>, bounds: &[Dimension]) -> Vector<'g> {
    let round_up = |value: f64| {
        let nearest = value as f32;
        f64::from(if f64::from(nearest) < value { nearest.next_up() } else { nearest })
    };
    let lows = bounds.iter().map(|bound| round_up(bound.low)).collect_vec();
    action.clamp(lows, bounds.iter().map(|bound| -round_up(-bound.high)).collect_vec())
}

fn compute_features<'g>(encoder: &Encoder, readings: Vector<'g>) -> Vector<'g> {
    if encoder.dimensions.iter().all(|dimension| !dimension.periodic) {
        return readings;
    }
    let features = encoder.dimensions.iter().enumerate().flat_map(|(index, dimension)| {
        let reading = readings.gather([index]);
        if !dimension.periodic {
            return vec![reading];
        }
        let unit =
            (reading - 0.5 * (dimension.low + dimension.high)) * (2.0 / (dimension.high - dimension.low));
        match encoder.angle_encoding {
            AngleEncoding::SineCosine => [Sin, Cos].map(|function| (unit * PI).apply(function)).into(),
            AngleEncoding::Wrapped => vec![unit - (unit * 0.5 + 0.5).apply(Floor) * 2.0],
        }
    });
    let features = features.collect_vec();
    features[0].append(&features[1..]).label("features")
}

fn scale_features<'g>(encoder: &Encoder, features: Vector<'g>) -> Vector<'g> {
    let centres = encoder.scales.iter().map(|scale| scale.centre).collect_vec();
    let factors = encoder.scales.iter().map(|scale| scale.factor).collect_vec();
    // The part of each centre that `f32` loses, which matters where the centre is large beside the range.
    let corrections = encoder
        .scales
        .iter()
        .map(|scale| (f64::from(scale.centre as f32) - scale.centre) * scale.factor)
        .collect_vec();
    let scaled = (features - centres) * factors + corrections;
    match encoder.transform {
        InputTransform::Clip { limit } => scaled.clamp(-f64::from(limit), f64::from(limit)),
        InputTransform::Compress { limit, knee } => {
            let limit = scaled.lift(f64::from(limit));
            let magnitude =
                limit - limit / (scaled.apply(Abs) / f64::from(knee) + 1.0).apply(Sqrt).apply(Sqrt);
            magnitude * scaled.select_if_less(0.0, -1.0, 1.0)
        }
    }
}

/// In each set, the position of the first wire of maximum value.
fn select_best_wires<'g>(wires: &WireFitting, outputs: Vector<'g>) -> Vector<'g> {
    let stride = wires.span + 1;
    let indices = (0..wires.set_count).map(|set| {
        let first = set * wires.wire_count * stride;
        let best_wire = outputs.gather((0..wires.wire_count).map(|wire| first + wire * stride)).find_argmax();
        best_wire * stride as f64 + (1..stride).map(|offset| (first + offset) as f64).collect_vec()
    });
    let indices = indices.collect_vec();
    outputs.look_up(indices[0].append(&indices[1..])).apply(Tanh) * f64::from(wires.reach)
}

impl ExportableFunction for Mlp {
    fn translate<'g>(&self, inputs: Vector<'g>) -> Vector<'g> {
        let description = self.describe();
        let activate = |mut sums: Vector<'g>| {
            if let Some(epsilon) = description.normalisation_epsilon {
                let mean_square = (sums * sums).sum() / sums.length as f64;
                sums = sums * (sums.lift(1.0) / (mean_square + f64::from(epsilon)).apply(Sqrt));
            }
            let activations = match description.activation {
                Activation::Tanh => sums.apply(Tanh),
                Activation::Logistic => (sums * 0.5).apply(Tanh) * 0.5 + 0.5,
                Activation::LeakyRelu => sums.max(sums * f64::from(description.negative_slope)),
            };
            activations.label("hidden")
        };
        let layers = description.layers.iter().cloned().enumerate();
        layers.fold(inputs, |values, (index, layer)| {
            if index == 0 { values } else { activate(values) }.apply_layer(layer)
        })
    }
}

impl ExportableFunction for TileCoding {
    fn translate<'g>(&self, inputs: Vector<'g>) -> Vector<'g> {
        let tiles = self.describe();
        let pairs = (0..tiles.tiling_count).cartesian_product(0..inputs.length).collect_vec();
        let offsets =
            pairs.iter().map(|&(tiling, dimension)| f64::from(tiles.compute_offset(tiling, dimension)));
        let tile_count = tiles.tile_count as f64;

        let positions = (inputs + 1.0) * 0.5;
        let is_periodic = inputs.lift(tiles.periodic.iter().copied().map(f64::from).collect_vec());
        let positions =
            is_periodic.select_if_less(0.5, positions.clamp(0.0, 1.0), positions - positions.apply(Floor));
        let repeated = (positions * tile_count).gather(pairs.iter().map(|&(_, dimension)| dimension));
        let indices = (repeated + offsets.collect_vec()).apply(Floor);
        // A periodic dimension's last tile is its first.
        let limits = pairs
            .iter()
            .map(|&(_, dimension)| tile_count + f64::from(!tiles.periodic[dimension]))
            .collect_vec();
        indices.select_if_less(limits, indices, 0.0).label("tiles").sum_tiles(tiles.clone())
    }
}
