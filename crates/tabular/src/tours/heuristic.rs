//! The standard heuristic for tours.

/// The fraction of a city's shortest incoming edge that is subtracted from all its incoming edges.
const REDUCTION_FRACTION: f64 = 0.8;

/// Returns the heuristic `H = 1 / distance`, as in Ant-Q.
///
/// First, 80% of each city's shortest incoming edge is subtracted from all its incoming edges. Every
/// tour enters each city once, so this preserves the ranking of tours, and it keeps remote cities from
/// being postponed to the end. `H` is finite for zero and negative distances too.
pub fn inverse_distance(
    city_count: usize,
    distance: impl Fn(usize, usize) -> f64,
) -> impl Fn(usize, usize) -> f64 {
    let mut min_incoming = vec![f64::MAX; city_count];
    let mut min_nonzero = f64::MAX;
    for from in 0..city_count {
        for to in (0..city_count).filter(|&to| to != from) {
            let length = distance(from, to);
            min_incoming[to] = min_incoming[to].min(length);
            if length != 0.0 {
                min_nonzero = min_nonzero.min(length.abs());
            }
        }
    }
    move |from, to| {
        let reduction = min_incoming[to].min(REDUCTION_FRACTION * min_incoming[to]);
        min_nonzero / (distance(from, to) - reduction).max((1.0 - REDUCTION_FRACTION) * min_nonzero / 2.0)
    }
}
