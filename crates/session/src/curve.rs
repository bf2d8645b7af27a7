//! The learning curve.

use experiments::plot::Plot;

use crate::report::TrainingCounters;

/// The most points on the curve. Longer runs are averaged in blocks of episodes.
const MAX_POINTS: usize = 200;

/// Plots the `returns` of the training episodes, and marks the first pass.
pub(crate) fn plot_learning_curve(
    title: String,
    returns: &[f64],
    first_pass: Option<TrainingCounters>,
) -> Plot {
    let block_size = returns.len().div_ceil(MAX_POINTS).max(1);
    let compute_point = |(index, block): (usize, &[f64])| {
        let last_episode = index * block_size + block.len();
        (last_episode as f64, block.iter().sum::<f64>() / block.len() as f64)
    };
    let points: Vec<_> = returns.chunks(block_size).enumerate().map(compute_point).collect();
    let label = match block_size {
        1 => "training episode".into(),
        _ => format!("mean of {block_size} training episodes"),
    };
    let plot = Plot::new(title, "episode", "return, while exploring").line(label, points.iter().copied());
    match first_pass.and_then(|pass| points.iter().find(|point| point.0 >= pass.episodes as f64)) {
        Some(&point) => plot.points("greedy policy first passes", [point]),
        None => plot,
    }
}
