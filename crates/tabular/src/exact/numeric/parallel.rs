//! Distributing a sweep over threads. The partition depends only on the model, so the number of
//! threads never changes a result.

use std::ops::Range;

use rayon::prelude::*;

/// Below this number of transitions, waking other threads costs more than it saves.
const MIN_PARALLEL_TRANSITIONS: usize = 1 << 17;

/// Splits `0..length` into at most `count` ranges, of equal length except for the last.
pub fn split_range(length: usize, count: usize) -> impl Iterator<Item = Range<usize>> {
    let size = length.div_ceil(count.max(1));
    (0..length).step_by(size).map(move |start| start..length.min(start + size))
}

/// Runs `jobs`, which visit `transition_count` transitions in total, and merges the results in any order.
pub fn map_reduce<J: Send, R: Send>(
    jobs: impl Iterator<Item = J>,
    transition_count: usize,
    run: impl Fn(J) -> R + Send + Sync,
    merge: impl Fn(R, R) -> R + Send + Sync,
) -> R {
    let merged = if transition_count < MIN_PARALLEL_TRANSITIONS || rayon::current_num_threads() == 1 {
        jobs.map(run).reduce(merge)
    } else {
        jobs.collect::<Vec<_>>().into_par_iter().map(run).reduce_with(merge)
    };
    merged.expect("every model has a state")
}
