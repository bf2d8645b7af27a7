//! Eligibility traces at a constant cost per step.
//!
//! The textbook loop does `Q ← Q + α δ e` and `e ← γλ e` for every entry at every step. Here the
//! decay is one shared `scale`, the errors are one running `total` of `δ · scale`, and a row applies
//! its pending change only when it is next used. The values are the same up to rounding.
//!
//! Wiering and Schmidhuber (1998), "Fast online Q(λ)".

use mdp_core::setting::{UNIT, check};
use mdp_core::{AgentError, SettingError};
use serde::{Deserialize, Serialize};

use super::estimates::Estimates;
use super::layout::Layout;
use super::settings::Trace;
use crate::stored::ensure_consistent;

/// Below this scale, differences of `total` would lose too many digits, so all rows are flushed.
const MIN_SCALE: f64 = 1e-6;
/// A trace whose `α e` is below this is dropped.
const MIN_WEIGHT: f64 = 1e-15;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Traces {
    kind: Trace,
    /// `γλ`.
    decay: f64,
    scale: f64,
    total: f64,
    /// `α e / scale` for each entry, with the `α` of the visit that set the trace.
    weights: Vec<f64>,
    rows: Vec<RowState>,
    /// The row and entry of each trace.
    active: Vec<(usize, usize)>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct RowState {
    /// The `total` when the row was last flushed.
    flushed_total: f64,
    /// The number of its entries that have a trace.
    trace_count: usize,
}

/// One trace of an episode that is not the current one.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct SuspendedTrace {
    state: usize,
    entry: usize,
    /// `α e`.
    weight: f64,
}

impl SuspendedTrace {
    pub fn fits(&self, layout: &Layout) -> bool {
        is_in_row(layout, self.state, self.entry)
    }
}

fn is_in_row(layout: &Layout, state: usize, entry: usize) -> bool {
    state < layout.row_count && layout.get_range(state).contains(&entry)
}

impl Traces {
    /// Traces that are multiplied by `decay` at each step, or `None` if `decay` is zero.
    pub fn new(kind: Trace, decay: f64, layout: &Layout) -> Option<Self> {
        (decay > 0.0).then(|| Self {
            kind,
            decay,
            scale: 1.0,
            total: 0.0,
            weights: vec![0.0; layout.get_entry_count()],
            rows: vec![RowState::default(); layout.row_count],
            active: Vec::new(),
        })
    }

    pub fn resize(&mut self, layout: &Layout) {
        self.weights.resize(layout.get_entry_count(), 0.0);
        self.rows.resize(layout.row_count, RowState::default());
    }

    /// Whether the row of `state` has no pending change.
    #[inline]
    pub fn is_flushed(&self, state: usize) -> bool {
        let RowState { flushed_total, trace_count } = self.rows[state];
        trace_count == 0 || flushed_total == self.total
    }

    /// The value of one entry, including its pending change.
    #[inline]
    pub fn get_value(&self, estimates: &Estimates, state: usize, action: usize) -> f64 {
        let entry = estimates.get_entry(state, action);
        estimates.values[entry] + (self.total - self.rows[state].flushed_total) * self.weights[entry]
    }

    /// Applies the pending change to the row of `state`.
    #[inline(always)]
    pub fn flush_row(&mut self, estimates: &mut Estimates, state: usize) {
        let row = &mut self.rows[state];
        let pending_delta = self.total - row.flushed_total;
        row.flushed_total = self.total;
        if row.trace_count > 0 {
            let range = estimates.layout.get_range(state);
            for (value, weight) in estimates.values[range.clone()].iter_mut().zip(&self.weights[range]) {
                *value += pending_delta * weight;
            }
        }
    }

    /// One step of the backward view: marks a visit, applies `error` to every trace and decays them.
    #[inline(always)]
    pub fn update(
        &mut self,
        estimates: &mut Estimates,
        state: usize,
        action: usize,
        error: f64,
    ) -> Result<(), AgentError> {
        self.mark_visit(estimates, state, action);
        self.apply_error(estimates, error)?;
        self.scale *= self.decay;
        if self.scale < MIN_SCALE {
            self.rescale(estimates, self.scale);
        }
        Ok(())
    }

    #[inline(always)]
    fn mark_visit(&mut self, estimates: &mut Estimates, state: usize, action: usize) {
        self.flush_row(estimates, state);
        let entry = estimates.get_entry(state, action);
        let old_weight = self.weights[entry];
        let new_weight = estimates.record_visit(entry) / self.scale;
        self.weights[entry] = match self.kind {
            Trace::Replacing => new_weight,
            Trace::Accumulating => new_weight + old_weight,
        };
        if old_weight == 0.0 && new_weight > 0.0 {
            self.rows[state].trace_count += 1;
            self.active.push((state, entry));
        }
    }

    /// `Q ← Q + α δ e` for every entry.
    #[inline(always)]
    pub fn apply_error(&mut self, estimates: &Estimates, error: f64) -> Result<(), AgentError> {
        self.total = estimates.check_finite(self.total + error * self.scale)?;
        Ok(())
    }

    /// `e ← 0` for every entry.
    pub fn clear(&mut self, estimates: &mut Estimates) {
        self.rescale(estimates, 0.0);
    }

    /// Exchanges the current traces with those of another episode.
    pub fn swap(&mut self, estimates: &mut Estimates, suspended: &mut Vec<SuspendedTrace>) {
        self.rescale(estimates, self.scale);
        let resumed_count = suspended.len();
        for (state, entry) in self.active.drain(..) {
            suspended.push(SuspendedTrace { state, entry, weight: std::mem::take(&mut self.weights[entry]) });
            self.rows[state].trace_count = 0;
        }
        for SuspendedTrace { state, entry, weight } in suspended.drain(..resumed_count) {
            self.weights[entry] = weight;
            self.rows[state] = RowState { flushed_total: 0.0, trace_count: self.rows[state].trace_count + 1 };
            self.active.push((state, entry));
        }
    }

    /// Flushes every row, multiplies the weights by `factor` and resets `scale` and `total`.
    fn rescale(&mut self, estimates: &mut Estimates, factor: f64) {
        let (values, weights, rows) = (&mut estimates.values[..], &mut self.weights[..], &mut self.rows[..]);
        for &(state, entry) in &self.active {
            values[entry] += (self.total - rows[state].flushed_total) * weights[entry];
        }
        self.active.retain(|&(state, entry)| {
            let is_kept = weights[entry] * factor >= MIN_WEIGHT;
            weights[entry] = if is_kept { weights[entry] * factor } else { 0.0 };
            let trace_count = rows[state].trace_count - usize::from(!is_kept);
            rows[state] = RowState { flushed_total: 0.0, trace_count };
            is_kept
        });
        self.scale = 1.0;
        self.total = 0.0;
    }

    pub fn validate(&self, layout: &Layout) -> Result<(), SettingError> {
        check("decay", self.decay, UNIT)?;
        check("scale", self.scale, MIN_SCALE..=1.0)?;
        ensure_consistent("weights", self.weights.len() == layout.get_entry_count())?;
        let mut trace_counts = vec![0; layout.row_count];
        for &(state, entry) in &self.active {
            ensure_consistent("active", is_in_row(layout, state, entry))?;
            trace_counts[state] += 1;
        }
        ensure_consistent("rows", self.rows.iter().map(|row| row.trace_count).eq(trace_counts))
    }
}
