//! Recorded steps of the Rust controller, which the exported C checks itself against.

use agents::Encoder;
use mdp_core::{AgentError, Stream};
use rand::RngExt;

const STEP_COUNT: usize = 16;
const MAX_ATTEMPTS: usize = 1000;

/// One step of a controller.
#[derive(Clone, Debug)]
pub struct TestVector {
    pub observation: Vec<f32>,
    pub action: Vec<f32>,
}

/// The range in which each of the first `length` readings usually lies, from the scales of `encoder`.
pub fn estimate_ranges(encoder: &Encoder, length: usize) -> Vec<(f64, f64)> {
    let mut scales = encoder.scales.iter();
    let ranges = encoder.dimensions.iter().map(|dimension| {
        let is_pair = dimension.periodic && encoder.angle_encoding == agents::AngleEncoding::SineCosine;
        let scale = scales.nth(usize::from(is_pair)).copied().unwrap_or_default();
        let half_range = if scale.factor == 0.0 { 1.0 } else { 1.0 / scale.factor.abs() };
        if dimension.periodic {
            (dimension.low, dimension.high)
        } else {
            (scale.centre - half_range, scale.centre + half_range)
        }
    });
    ranges.take(length).collect()
}

/// Runs `controller` on random observations within `ranges`, as consecutive steps of one episode.
///
/// It skips an observation near which the action changes by more than its `tolerances`, such as a tie
/// between two wires, since rounding could decide that either way.
pub fn record_steps<C: Clone>(
    mut controller: C,
    compute_action: impl Fn(&mut C, &[f64]) -> Result<Vec<f64>, AgentError>,
    ranges: &[(f64, f64)],
    tolerances: &[f64],
) -> Result<Vec<TestVector>, AgentError> {
    let mut generator = Stream::Environment.generator(0);
    let convert = |values: &[f64]| values.iter().map(|&value| value as f32).collect::<Vec<_>>();
    let mut vectors = Vec::new();
    for attempt in 1..=MAX_ATTEMPTS {
        let sample =
            |&(low, high): &(f64, f64)| f64::from((low + (high - low) * generator.random::<f64>()) as f32);
        let observation: Vec<f64> = ranges.iter().map(sample).collect();
        let mut advanced = controller.clone();
        let action = compute_action(&mut advanced, &observation)?;

        let mut is_stable = true;
        for direction in [-1e-6, 1e-6] {
            let shifted: Vec<f64> = observation
                .iter()
                .zip(ranges)
                .map(|(value, (low, high))| value + direction * (high - low))
                .collect();
            let other = compute_action(&mut controller.clone(), &shifted)?;
            is_stable &= action
                .iter()
                .zip(&other)
                .zip(tolerances)
                .all(|((a, b), tolerance)| (a - b).abs() <= *tolerance);
        }
        if is_stable || attempt == MAX_ATTEMPTS {
            controller = advanced;
            vectors.push(TestVector { observation: convert(&observation), action: convert(&action) });
        }
        if vectors.len() == STEP_COUNT {
            break;
        }
    }
    Ok(vectors)
}
