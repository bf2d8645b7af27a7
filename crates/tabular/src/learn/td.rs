//! The temporal-difference update of Sarsa, Expected Sarsa, Q-learning and their λ forms.
//!
//! `δ = R + γ v(S′) − Q(S, A)`, then `Q ← Q + α δ e`. The methods differ in the value `v` of the
//! next state, and in the effect of a non-greedy action on the traces `e`.

use mdp_core::select::Choice;
use mdp_core::{AgentError, Legal, SettingError};
use serde::{Deserialize, Serialize};

use super::estimates::Estimates;
use super::experience::{Experience, OwnedLegal};
use super::layout::Layout;
use super::traces::Traces;
use crate::stored::ensure_consistent;

/// The value `v` of the next state.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum NextValue {
    /// That of its best action.
    Best,
    /// The mean over the policy's actions.
    Expected,
    /// That of the action executed there, which is known only one transition later.
    Executed,
}

/// The effect of a non-greedy action on the existing traces.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum TraceRule {
    /// None, because the action is part of the evaluated policy.
    Keep,
    /// They are cleared (Watkins).
    Cut,
    /// They continue, and their error is reduced by `max Q(S, ·) − Q(S, A)` (Peng).
    Correct,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Td {
    next_value: NextValue,
    trace_rule: TraceRule,
    pub traces: Option<Traces>,
    pub last_step: LastStep,
}

/// What the update retains from the previous transition of an episode.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct LastStep {
    /// Its state, action and reward, if their update needs the next executed action.
    pending: Option<(usize, usize, f64)>,
    /// The legal actions of its next state.
    next_legal: OwnedLegal,
}

impl LastStep {
    /// Checks it against the row that its episode has reached.
    pub fn validate(&self, layout: &Layout, position: Option<usize>) -> Result<(), SettingError> {
        let action_count = position.map_or(0, |state| layout.get_action_count(state));
        ensure_consistent("next_legal", self.next_legal.get().check(action_count).is_ok())?;
        ensure_consistent(
            "pending",
            self.pending.is_none_or(|(state, action, _)| layout.contains(state, action)),
        )
    }
}

impl Td {
    pub fn new(next_value: NextValue, trace_rule: TraceRule, traces: Option<Traces>) -> Self {
        Self { next_value, trace_rule, traces, last_step: LastStep::default() }
    }

    #[inline(always)]
    pub fn is_one_step_q_learning(&self) -> bool {
        self.next_value == NextValue::Best && self.traces.is_none()
    }

    /// Whether an update depends on earlier transitions of its episode.
    pub fn has_episode_state(&self) -> bool {
        self.traces.is_some() || self.next_value == NextValue::Executed
    }

    /// Learns from `step`. The rows of both its states are flushed before any target is computed.
    #[inline(always)]
    pub fn learn(
        &mut self,
        q: &mut Estimates,
        step: Experience<'_>,
        expected_value: impl Fn(Choice<'_>) -> f64,
    ) -> Result<(), AgentError> {
        if self.is_one_step_q_learning() {
            return q.apply_q_learning(step);
        }
        let Experience { state, action, reward, next, next_legal, terminal } = step;
        if let Some((last_state, last_action, last_reward)) = self.last_step.pending.take() {
            let target = last_reward + q.discount * q.values[q.get_entry(state, action)];
            self.update(q, last_state, last_action, target, 0.0)?;
        }
        if self.next_value == NextValue::Executed && !terminal {
            self.last_step.pending = Some((state, action, reward));
        } else {
            let correction = self.apply_trace_rule(q, state, action);
            self.flush_row(q, next);
            let target = match self.next_value {
                NextValue::Best => q.compute_target(step, |choice| choice.best_value()),
                NextValue::Expected | NextValue::Executed => q.compute_target(step, expected_value),
            };
            self.update(q, state, action, target, correction)?;
        }
        self.flush_row(q, next);
        self.last_step.next_legal.set(next_legal);
        Ok(())
    }

    /// Ends an episode that stopped in `state`. A pending update is completed with the policy's
    /// expected value.
    pub fn end_episode(
        &mut self,
        q: &mut Estimates,
        state: usize,
        expected_value: impl Fn(Choice<'_>) -> f64,
    ) -> Result<(), AgentError> {
        let mut result = Ok(());
        if let Some((last_state, last_action, last_reward)) = self.last_step.pending.take() {
            let next_value = expected_value(q.get_choice(state, self.last_step.next_legal.get()));
            result = self.update(q, last_state, last_action, last_reward + q.discount * next_value, 0.0);
        }
        if let Some(traces) = &mut self.traces {
            traces.clear(q);
        }
        self.last_step.next_legal.set(Legal::All);
        result
    }

    /// Continues the episode from `state`, which is not the last transition's next state.
    pub fn jump_to(&mut self, q: &mut Estimates, state: usize) {
        self.flush_row(q, state);
        self.last_step.next_legal.set(Legal::All);
    }

    /// The value of one entry, including its pending change.
    #[inline]
    pub fn get_value(&self, q: &Estimates, state: usize, action: usize) -> f64 {
        match &self.traces {
            Some(traces) => traces.get_value(q, state, action),
            None => q.get_row(state)[action],
        }
    }

    /// Cuts the traces if the rule requires it, and returns the correction to their error.
    #[inline(always)]
    fn apply_trace_rule(&mut self, q: &mut Estimates, state: usize, action: usize) -> f64 {
        let Some(traces) = &mut self.traces else { return 0.0 };
        let compute_gap = || {
            let choice = q.get_choice(state, self.last_step.next_legal.get());
            choice.best_value() - choice.values[action]
        };
        match self.trace_rule {
            TraceRule::Correct => return compute_gap(),
            TraceRule::Cut if compute_gap() > 0.0 => traces.clear(q),
            TraceRule::Cut | TraceRule::Keep => {}
        }
        0.0
    }

    /// Moves `Q(state, action)` toward `target`, and the entries with a trace by the same error
    /// minus `correction`.
    #[inline(always)]
    fn update(
        &mut self,
        q: &mut Estimates,
        state: usize,
        action: usize,
        target: f64,
        correction: f64,
    ) -> Result<(), AgentError> {
        let Some(traces) = &mut self.traces else { return q.move_toward(q.get_entry(state, action), target) };
        let error = target - traces.get_value(q, state, action);
        if correction != 0.0 {
            traces.apply_error(q, -correction)?;
        }
        traces.update(q, state, action, error)
    }

    #[inline(always)]
    pub fn flush_row(&mut self, q: &mut Estimates, state: usize) {
        if let Some(traces) = &mut self.traces {
            traces.flush_row(q, state);
        }
    }
}
