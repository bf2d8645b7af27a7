//! Optimistic samples: synthetic targets that give random states a high value.
//!
//! Real samples outweigh them wherever the agent has been, so they attract it to unvisited states.

use core::f64::consts::TAU;

use mdp_core::Generator;
use rand::RngExt;

use crate::action::ActionSpace;
use crate::description::Description;
use crate::encoder::{AngleEncoding, Encoder};
use crate::replay::constants::values as constants;
use crate::replay::context::UpdateContext;
use crate::replay::targets::TargetBuffer;

/// With some probability, adds two samples whose target exceeds `max_value` by a decaying bonus.
pub fn add_optimistic_samples(
    targets: &mut TargetBuffer,
    policy: &Description,
    max_value: f32,
    return_scale_ratio: f32,
    context: &UpdateContext<'_>,
    generator: &mut Generator,
) {
    if context.settings.optimism == 0.0 || context.advice_weight > 0.0 {
        return;
    }
    // In more dimensions a random state is seldom reachable.
    let reachability = 2.0 / policy.encoder.dimensions.len().max(2) as f32;
    let decay = context.compute_decay(constants::OPTIMISM_HALF_LIFE);
    let probability = constants::OPTIMISTIC_SAMPLE_PROBABILITY
        * (decay * decay * decay * decay)
        * (reachability * reachability * reachability);
    if generator.random::<f32>() >= probability {
        return;
    }
    let bonus = context.settings.optimism as f32 * constants::RETURN_MAGNITUDE * return_scale_ratio * decay;
    for _ in 0..2 {
        let (inputs, action) = targets.add_sample(max_value.min(0.5 * constants::RETURN_MAGNITUDE) + bonus);
        sample_inputs(&policy.encoder, inputs, generator);
        action.fill_with(|| match policy.actions {
            ActionSpace::Continuous { .. } => generator.random_range(-1.0..1.0),
            ActionSpace::Discrete { count } => generator.random_range(0..count) as f32,
        });
    }
}

/// Writes the inputs of a random observation within the observation space.
fn sample_inputs(encoder: &Encoder, inputs: &mut [f32], generator: &mut Generator) {
    let limit = constants::OPTIMISTIC_INPUT_LIMIT;
    let mut features = inputs.iter_mut().zip(&encoder.scales);
    for dimension in &encoder.dimensions {
        let fraction: f64 = generator.random();
        if dimension.periodic && encoder.angle_encoding == AngleEncoding::SineCosine {
            for (value, (input, _)) in
                <[f64; 2]>::from(libm::sincos(TAU * fraction)).into_iter().zip(&mut features)
            {
                *input = value as f32;
            }
        } else if let Some((input, scale)) = features.next() {
            let [low, high] =
                [dimension.low, dimension.high].map(|bound| scale.apply(bound).max(-limit).min(limit));
            *input = if scale.factor > 0.0 { (low + fraction * (high - low)) as f32 } else { 0.0 };
        }
    }
}
