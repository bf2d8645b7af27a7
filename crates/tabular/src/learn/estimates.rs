//! The table of estimates that every method updates.

use mdp_core::select::{Choice, Schedule};
use mdp_core::setting::{FINITE, STEP, UNIT, check};
use mdp_core::{AgentError, Legal, SettingError};
use serde::{Deserialize, Serialize};

use super::experience::Experience;
use super::layout::Layout;
use super::settings::Settings;
use crate::stored::{MAX_COUNT, ensure_consistent};

/// Action values, or state values in rows of one entry, with their step size.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Estimates {
    pub values: Vec<f64>,
    pub layout: Layout,
    pub discount: f64,
    /// The number of transitions learned from.
    pub step_count: u64,
    pub initial_value: f64,
    step_size: Schedule,
    /// The number of updates of each entry, if the step size depends on it.
    visit_counts: Option<Vec<u64>>,
}

impl Estimates {
    pub fn new(layout: Layout, settings: &Settings) -> Self {
        let Settings { discount, step_size, per_visit, initial_value, .. } = *settings;
        let values = vec![initial_value; layout.get_entry_count()];
        let visit_counts = per_visit.then(|| vec![0; values.len()]);
        Self { values, layout, discount, step_count: 0, initial_value, step_size, visit_counts }
    }

    /// Appends rows to a uniform layout.
    pub fn resize(&mut self, row_count: usize) {
        self.layout.row_count = row_count;
        self.values.resize(self.layout.get_entry_count(), self.initial_value);
        if let Some(visit_counts) = &mut self.visit_counts {
            visit_counts.resize(self.values.len(), 0);
        }
    }

    #[inline(always)]
    pub fn get_entry(&self, state: usize, action: usize) -> usize {
        self.layout.get_entry(state, action)
    }

    #[inline(always)]
    pub fn get_row(&self, state: usize) -> &[f64] {
        &self.values[self.layout.get_range(state)]
    }

    #[inline(always)]
    pub fn get_choice<'a>(&'a self, state: usize, legal: Legal<'a>) -> Choice<'a> {
        Choice { values: self.get_row(state), legal, step: self.step_count }
    }

    /// `v(S′)`, which is zero for a terminal `S′`. Truncation is not terminal.
    #[inline(always)]
    pub fn compute_next_value(&self, step: Experience<'_>, value: impl FnOnce(Choice<'_>) -> f64) -> f64 {
        if step.terminal { 0.0 } else { value(self.get_choice(step.next, step.next_legal)) }
    }

    /// `R + γ v(S′)`.
    #[inline(always)]
    pub fn compute_target(&self, step: Experience<'_>, value: impl FnOnce(Choice<'_>) -> f64) -> f64 {
        step.reward + self.discount * self.compute_next_value(step, value)
    }

    /// Moves `Q(S, A)` toward `R + γ maxₐ Q(S′, a)`.
    #[inline(always)]
    pub fn apply_q_learning(&mut self, step: Experience<'_>) -> Result<(), AgentError> {
        let target = self.compute_target(step, |choice| choice.best_value());
        self.move_toward(self.get_entry(step.state, step.action), target)
    }

    /// The step size `α` of the next update of `entry`.
    #[inline]
    pub fn get_step_size(&self, entry: usize) -> f64 {
        self.step_size.at(self.visit_counts.as_ref().map_or(self.step_count, |counts| counts[entry]))
    }

    /// Counts an update of `entry`, and returns its step size `α`.
    #[inline]
    pub fn record_visit(&mut self, entry: usize) -> f64 {
        let count = match &mut self.visit_counts {
            None => self.step_count,
            Some(visit_counts) => {
                visit_counts[entry] += 1;
                visit_counts[entry] - 1
            }
        };
        self.step_size.at(count)
    }

    /// `Q ← Q + α (target − Q)`.
    #[inline(always)]
    pub fn move_toward(&mut self, entry: usize, target: f64) -> Result<(), AgentError> {
        self.apply_error(entry, target - self.values[entry])
    }

    /// `Q ← Q + α δ`.
    #[inline(always)]
    pub fn apply_error(&mut self, entry: usize, error: f64) -> Result<(), AgentError> {
        let change = self.record_visit(entry) * error;
        self.values[entry] = self.check_finite(self.values[entry] + change)?;
        Ok(())
    }

    /// Returns `number`, or the error for divergence if it is not finite.
    #[inline]
    pub fn check_finite(&self, number: f64) -> Result<f64, AgentError> {
        if number.is_finite() { Ok(number) } else { Err(AgentError::Diverged { step: self.step_count + 1 }) }
    }

    /// Values that are not finite are accepted, so that a diverged learner can be saved and loaded.
    pub fn validate(&self) -> Result<(), SettingError> {
        self.layout.validate()?;
        ensure_consistent("values", self.values.len() == self.layout.get_entry_count())?;
        check("discount", self.discount, UNIT)?;
        check("step_count", self.step_count, ..=MAX_COUNT)?;
        check("initial_value", self.initial_value, FINITE)?;
        self.step_size.check("step_size", STEP)?;
        let is_valid =
            |counts: &Vec<u64>| counts.len() == self.values.len() && counts.iter().all(|&n| n <= MAX_COUNT);
        ensure_consistent("visit_counts", self.visit_counts.as_ref().is_none_or(is_valid))
    }
}
