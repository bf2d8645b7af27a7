//! Ordered Gauss-Seidel: sweeps in place, so that one pass propagates values from the goal to the start.
//!
//! Where the process drifts towards the goal, a state's value hardly depends on states much further
//! out. So sweeps cover a window that moves outwards and leaves converged states behind. If they do
//! not converge, the window grows until it covers the model. A large window is split into chunks
//! that are swept in parallel, each reading the others' values from the previous sweep.

use std::ops::Range;

use mdp_core::Cancelled;

use super::bound::{Problem, TIE_THRESHOLD};
use super::greedy::select_action;
use super::parallel::map_reduce;
use super::span::Span;
use crate::exact::sparse::{Estimate, SparseModel};

const TRANSITIONS_PER_CHUNK: usize = 1 << 18;
const MAX_CHUNK_COUNT: usize = 32;
/// The end of the window advances by at least its width in this many sweeps.
const SWEEPS_PER_WIDTH: usize = 100;

/// The largest change of a value that counts as converged.
#[derive(Clone, Copy, PartialEq)]
pub enum Threshold {
    /// The residual that proves the problem's tolerance.
    Tolerance,
    /// The rounding error of the value itself.
    Rounding,
}

pub struct GaussSeidel<'a> {
    problem: Problem<'a>,
    /// The problem's model, with the discount and the self-loops folded into the other numbers.
    model: SparseModel<'a>,
    pub estimate: Estimate,
    snapshot: Vec<f64>,
    /// The states whose snapshot may be out of date.
    stale_states: Range<usize>,
    /// The largest distance from a state to a later successor.
    pub bandwidth: usize,
    window: Range<usize>,
    /// The most states that the window has ever left behind.
    pub converged_count: usize,
    /// The number of transitions visited so far.
    pub work: f64,
    threshold: Threshold,
    target_residual: f64,
}

impl<'a> GaussSeidel<'a> {
    /// Takes a problem on an ordered model. It converges fastest from values below the optimal ones.
    pub fn new(problem: Problem<'a>, estimate: Estimate, threshold: Threshold) -> Self {
        let (model, bandwidth) = fold_self_loops(problem.model, problem.discount);
        Self {
            problem,
            target_residual: problem.compute_target_residual(Span::from_values(&estimate.values)),
            estimate,
            snapshot: vec![0.0; model.state_count()],
            stale_states: 0..model.state_count(),
            model,
            bandwidth,
            window: 0..0,
            converged_count: 0,
            work: 0.0,
            threshold,
        }
    }

    /// Moves the window back to the goal, to converge to another `threshold`.
    pub fn restart(&mut self, threshold: Threshold) {
        self.threshold = threshold;
        self.window = 0..0;
    }

    /// Returns whether all values have converged.
    pub fn sweep_while(&mut self, should_continue: impl Fn(&Self) -> bool) -> Result<bool, Cancelled> {
        while should_continue(self) {
            self.problem.context.cancellation.check()?;
            if self.sweep_window() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Sweeps the window and advances it. Returns whether all values have converged.
    fn sweep_window(&mut self) -> bool {
        let state_count = self.model.state_count();
        let advance = self.bandwidth.max(self.window.len() / SWEEPS_PER_WIDTH).max(4);
        self.window.end = state_count.min(self.window.end + advance);
        let is_whole = self.window == (0..state_count);
        if is_whole {
            self.target_residual =
                self.problem.compute_target_residual(Span::from_values(&self.estimate.values));
        }
        // A partial sweep is stricter, because changes behind the window accumulate undetected.
        let limit = if is_whole { self.target_residual } else { 0.5 * self.target_residual };
        let first_changed = match self.threshold {
            Threshold::Tolerance => self.update_window(|_| limit),
            Threshold::Rounding => {
                self.update_window(|value| 4.0 * TIE_THRESHOLD * value.abs() + f64::MIN_POSITIVE)
            }
        };
        match first_changed {
            Some(state) => self.window.start = state.saturating_sub(self.bandwidth),
            None if is_whole => return true,
            None if self.window.end == state_count => self.window.start = 0,
            None => self.window.start = self.window.end.saturating_sub(self.bandwidth),
        }
        self.converged_count = self.converged_count.max(self.window.start);
        false
    }

    /// Returns the first state whose value changed by more than `get_limit(value)`.
    fn update_window(&mut self, get_limit: impl Fn(f64) -> f64 + Sync) -> Option<usize> {
        let Self { model, estimate: Estimate { values, policy }, snapshot, stale_states, window, .. } = self;
        let choices = model.first_choice[window.start] as usize..model.first_choice[window.end] as usize;
        let transition_count = model.get_outcomes(choices).len();
        self.work += transition_count as f64;
        let chunk_count = (transition_count / TRANSITIONS_PER_CHUNK).min(MAX_CHUNK_COUNT);
        let policy = &mut policy[window.clone()];
        if chunk_count < 2 {
            *stale_states = stale_states.start.min(window.start)..stale_states.end.max(window.end);
            return sweep_chunk(model, window.start, policy, &get_limit, AllValues(values));
        }
        let changed = std::mem::replace(stale_states, window.clone());
        snapshot[changed.clone()].copy_from_slice(&values[changed]);
        let size = window.len().div_ceil(chunk_count);
        let chunks = values[window.clone()].chunks_mut(size).zip(policy.chunks_mut(size));
        let sweep = |(start, (own, policy))| {
            sweep_chunk(model, start, policy, &get_limit, ChunkValues { start, own, others: snapshot })
        };
        let jobs = window.clone().step_by(size).zip(chunks);
        map_reduce(jobs, transition_count, sweep, |a, b| a.into_iter().chain(b).min())
    }
}

/// The values as one thread reads and writes them.
trait ValueStore {
    fn get(&self, state: usize) -> f64;
    fn get_mut(&mut self, state: usize) -> &mut f64;
}

struct AllValues<'a>(&'a mut [f64]);

impl ValueStore for AllValues<'_> {
    #[inline(always)]
    fn get(&self, state: usize) -> f64 {
        self.0.get(state).copied().unwrap_or(0.0)
    }

    #[inline(always)]
    fn get_mut(&mut self, state: usize) -> &mut f64 {
        &mut self.0[state]
    }
}

/// The values of one chunk, which are updated in place, and the others from before the sweep.
struct ChunkValues<'a> {
    start: usize,
    own: &'a mut [f64],
    others: &'a [f64],
}

impl ValueStore for ChunkValues<'_> {
    #[inline(always)]
    fn get(&self, state: usize) -> f64 {
        let own = self.own.get(state.wrapping_sub(self.start));
        own.or_else(|| self.others.get(state)).copied().unwrap_or(0.0)
    }

    #[inline(always)]
    fn get_mut(&mut self, state: usize) -> &mut f64 {
        &mut self.own[state - self.start]
    }
}

/// Updates the states from `start` that `policy` covers. Returns the first that exceeded its limit.
fn sweep_chunk(
    model: &SparseModel<'_>,
    start: usize,
    policy: &mut [u32],
    get_limit: impl Fn(f64) -> f64,
    mut values: impl ValueStore,
) -> Option<usize> {
    let mut first_changed = None;
    for ((state, chosen), rows) in (start..).zip(policy).zip(model.iter_states(start)) {
        let current = select_action(
            rows,
            chosen,
            #[inline(always)]
            |row| row.reward + row.compute_mean(|next| values.get(next)),
        );
        let change = current - std::mem::replace(values.get_mut(state), current);
        if first_changed.is_none() && change.abs() > get_limit(current) {
            first_changed = Some(state);
        }
    }
    first_changed
}

/// Rewrites each choice as "repeat until the state changes", with the discount multiplied in:
/// `Q = (r + γ Σ p(s′) V(s′)) / (1 − γ p(s))` over `s′ ≠ s`. Also returns the bandwidth.
fn fold_self_loops<'a>(model: &'a SparseModel<'_>, discount: f64) -> (SparseModel<'a>, usize) {
    let state_count = model.state_count();
    let mut bandwidth = 0;
    let mut probabilities = Vec::with_capacity(model.transition_count());
    let mut rewards = Vec::with_capacity(model.choice_count());
    for (state, rows) in model.iter_states(0).enumerate() {
        for row in rows {
            let leave_probability = row.compute_mean(|next| f64::from(next != state));
            let repetitions = 1.0 / (1.0 - discount + discount * leave_probability).max(f64::MIN_POSITIVE);
            probabilities.extend(row.iter().map(|(next, probability)| {
                bandwidth = bandwidth.max(if next < state_count { next.saturating_sub(state) } else { 0 });
                if next == state { 0.0 } else { discount * probability * repetitions }
            }));
            rewards.push(row.reward * repetitions);
        }
    }
    (SparseModel { probabilities: probabilities.into(), ..model.with_rewards(rewards) }, bandwidth)
}
