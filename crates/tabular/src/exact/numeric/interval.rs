//! Sweeps that find a lower and an upper bound together, for totals whose rewards have one sign.
//!
//! Each backup shrinks the lower bound and inflates the upper bound by a tiny fraction. Once a
//! sweep changes no bound by a quarter of that fraction, the true backup raises every lower bound
//! and lowers every upper bound, which proves them. That also rules out end components without
//! reward among the nonzero values, so no analysis of the graph is needed first. This is a form of
//! optimistic value iteration (Hartmanns and Kaminski 2020).

use super::span::Span;
use crate::exact::context::{Context, Failure, SolverOutput};
use crate::exact::settings::Method;
use crate::exact::sparse::{Estimate, SparseModel};

/// Beyond this number of sweeps, policy iteration is faster.
const MAX_SWEEP_COUNT: usize = 128;
/// The number of sweeps over which the rate of convergence is measured.
const RATE_INTERVAL: usize = 4;

/// Sweeps `model` in the order of its states, from `start_value`. `sign` is that of the rewards,
/// which are finite. A value whose interval contains `preferred_value` is set to it. If convergence
/// turns out to be slow, it returns early with an infinite error bound.
pub fn solve_by_intervals(
    model: &SparseModel<'_>,
    sign: f64,
    start_value: f64,
    preferred_value: f64,
    context: Context<'_>,
) -> Result<SolverOutput, Failure> {
    let inflation = 2.0 * context.roundoff;
    let mut bounds = vec![[start_value; 2]; model.state_count()];
    let mut policy = vec![0; model.state_count()];
    let mut earlier_change = f64::INFINITY;
    let mut error_bound = f64::INFINITY;
    let mut sweep_count = 0;
    while sweep_count < MAX_SWEEP_COUNT {
        context.cancellation.check()?;
        sweep_count += 1;
        let (change, relative_change) = sweep_bounds(model, sign * inflation, &mut bounds, &mut policy);
        if relative_change <= 0.25 * inflation && change.is_finite() {
            let width = bounds.iter().map(|[low, high]| high - low).collect::<Span>().magnitude();
            error_bound = (1.0 + inflation) * width + f64::MIN_POSITIVE.sqrt();
            break;
        }
        if sweep_count % RATE_INTERVAL == 0 {
            let remaining_intervals = ((MAX_SWEEP_COUNT - sweep_count) / RATE_INTERVAL) as i32;
            let forecast = relative_change.min(1.0) * (change / earlier_change).powi(remaining_intervals);
            if forecast.is_nan() || forecast > inflation {
                break;
            }
            earlier_change = change;
        }
    }
    let select_value = |&[low, high]: &[f64; 2]| {
        if (low..=high).contains(&preferred_value) { preferred_value } else { low.midpoint(high) }
    };
    let estimate = Estimate { values: bounds.iter().map(select_value).collect(), policy };
    Ok(SolverOutput {
        estimate,
        gain: 0.0,
        error_bound,
        method: Method::GaussSeidel,
        iteration_count: sweep_count as u64,
    })
}

/// Returns the largest absolute and relative change. `policy` attains the lower bounds.
fn sweep_bounds(
    model: &SparseModel<'_>,
    inflation: f64,
    bounds: &mut [[f64; 2]],
    policy: &mut [u32],
) -> (f64, f64) {
    let mut changes = Span::EMPTY.with(0.0);
    let mut max_relative_change = 0.0;
    for ((state, rows), chosen) in model.iter_states(0).enumerate().zip(policy) {
        let mut best = [f64::NEG_INFINITY; 2];
        for (offset, row) in (0..).zip(rows) {
            let mut backup = [row.reward; 2];
            for (next, probability) in row.iter() {
                let [low, high] = bounds.get(next).copied().unwrap_or_default();
                backup = [backup[0] + probability * low, backup[1] + probability * high];
            }
            *chosen = if backup[0] > best[0] { offset } else { *chosen };
            best = [0, 1].map(|side| if backup[side] > best[side] { backup[side] } else { best[side] });
        }
        let new = [best[0] * (1.0 - inflation), best[1] * (1.0 + inflation)];
        let old = std::mem::replace(&mut bounds[state], new);
        let difference = Span::EMPTY.with((new[0] - old[0]).abs()).with((new[1] - old[1]).abs()).high;
        changes = changes.with(difference);
        if difference > max_relative_change * new[0].abs() {
            max_relative_change = difference / (new[0].abs() + f64::MIN_POSITIVE);
        }
    }
    (changes.high, max_relative_change)
}
