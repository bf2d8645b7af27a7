//! The estimates of a control learner, with the algorithm that updates them.

use std::mem::swap;

use mdp_core::select::Choice;
use mdp_core::{AgentError, Generator, Legal, SettingError};
use serde::{Deserialize, Serialize};

use super::double;
use super::dyna::Dyna;
use super::estimates::Estimates;
use super::experience::Experience;
use super::layout::Layout;
use super::model::EmpiricalModel;
use super::returns::{BufferedStep, MAX_BUFFERED_STEPS, Returns};
use super::settings::{Method, Settings};
use super::spreading::{Similarity, SpreadSettings, Spreading};
use super::td::{LastStep, NextValue, Td, TraceRule};
use super::traces::{SuspendedTrace, Traces};
use crate::stored::ensure_consistent;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Update {
    /// The layout of the action values.
    pub layout: Layout,
    pub estimates: Estimates,
    algorithm: Algorithm,
}

/// A [`Method`], with its state other than the estimates.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Algorithm {
    Td(Td),
    /// With the second table.
    Double(Estimates),
    MonteCarlo(Returns),
    Dyna(Dyna),
    Spreading(Spreading),
    /// The estimates are state values.
    LookAhead {
        td: Td,
        model: EmpiricalModel,
    },
}

/// The algorithm's state for an episode that is not the current one.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct EpisodeState {
    last_step: LastStep,
    traces: Vec<SuspendedTrace>,
    steps: Vec<BufferedStep>,
}

impl Update {
    pub fn new(layout: Layout, settings: &Settings) -> Self {
        let has_state_values = settings.method == Method::LookAhead;
        let estimates = Estimates::new(
            if has_state_values { layout.to_single_column() } else { layout.clone() },
            settings,
        );
        let build_td = |next_value, trace_rule| {
            let traces =
                Traces::new(settings.trace, settings.discount * settings.trace_decay, &estimates.layout);
            Td::new(next_value, trace_rule, traces)
        };
        let algorithm = match settings.method {
            Method::QLearning => Algorithm::Td(build_td(NextValue::Best, TraceRule::Cut)),
            Method::Peng => Algorithm::Td(build_td(NextValue::Best, TraceRule::Correct)),
            Method::Sarsa => Algorithm::Td(build_td(NextValue::Executed, TraceRule::Keep)),
            Method::ExpectedSarsa => Algorithm::Td(build_td(NextValue::Expected, TraceRule::Keep)),
            Method::DoubleQ => Algorithm::Double(estimates.clone()),
            Method::MonteCarlo(visit) => Algorithm::MonteCarlo(Returns::new(visit, 1.0)),
            Method::DynaQ { planning_steps } => Algorithm::Dyna(Dyna::new(&layout, planning_steps)),
            Method::LookAhead => Algorithm::LookAhead {
                td: build_td(NextValue::Best, TraceRule::Keep),
                model: EmpiricalModel::new(layout.get_entry_count()),
            },
        };
        Self { layout, estimates, algorithm }
    }

    /// Turns one-step Q-learning into QS-learning.
    pub fn enable_spreading(
        &mut self,
        similarity: Similarity,
        settings: SpreadSettings,
    ) -> Result<(), SettingError> {
        match &self.algorithm {
            Algorithm::Td(td) if td.is_one_step_q_learning() => {}
            Algorithm::Spreading(_) => {}
            _ => {
                return Err(SettingError::new(
                    "method",
                    "another method",
                    "Q-learning without traces to use a similarity",
                ));
            }
        }
        self.algorithm = Algorithm::Spreading(Spreading::new(similarity, settings, &self.layout)?);
        Ok(())
    }

    /// Overwrites the action values of `state`, except where `values` is NaN.
    pub fn set_values(&mut self, state: usize, values: &[f64]) {
        let write_row = |estimates: &mut Estimates, values: &[f64]| {
            for (slot, &value) in estimates.values[estimates.layout.get_range(state)].iter_mut().zip(values) {
                if !value.is_nan() {
                    *slot = value;
                }
            }
        };
        match &mut self.algorithm {
            Algorithm::Td(td) => td.flush_row(&mut self.estimates, state),
            Algorithm::Double(second) => write_row(second, values),
            Algorithm::LookAhead { td, .. } => {
                td.flush_row(&mut self.estimates, state);
                return write_row(&mut self.estimates, &[values.iter().copied().fold(f64::NAN, f64::max)]);
            }
            Algorithm::MonteCarlo(_) | Algorithm::Dyna(_) | Algorithm::Spreading(_) => {}
        }
        write_row(&mut self.estimates, values);
    }

    #[inline(always)]
    pub fn is_uniform(&self) -> bool {
        self.layout.is_uniform() && self.estimates.layout.is_uniform()
    }

    pub fn can_resize(&self) -> bool {
        self.layout.is_uniform() && !matches!(self.algorithm, Algorithm::Spreading(_))
    }

    /// Appends rows. Requires [`can_resize`](Self::can_resize).
    pub fn resize(&mut self, row_count: usize) {
        self.layout.row_count = row_count;
        self.estimates.resize(row_count);
        match &mut self.algorithm {
            Algorithm::Double(second) => second.resize(row_count),
            Algorithm::Dyna(dyna) => dyna.resize(&self.layout),
            Algorithm::LookAhead { model, .. } => model.resize(self.layout.get_entry_count()),
            Algorithm::Td(_) | Algorithm::MonteCarlo(_) | Algorithm::Spreading(_) => {}
        }
        if let Algorithm::Td(td) | Algorithm::LookAhead { td, .. } = &mut self.algorithm
            && let Some(traces) = &mut td.traces
        {
            traces.resize(&self.estimates.layout);
        }
    }

    /// The value of each action in `state`. Values that are not stored as they are use `scratch`.
    #[inline(always)]
    pub fn get_action_values<'a>(&'a self, state: usize, scratch: &'a mut Vec<f64>) -> &'a [f64] {
        match &self.algorithm {
            Algorithm::Td(td) if td.traces.as_ref().is_none_or(|traces| traces.is_flushed(state)) => {
                self.estimates.get_row(state)
            }
            _ => self.compute_action_values(state, scratch),
        }
    }

    fn compute_action_values<'a>(&'a self, state: usize, scratch: &'a mut Vec<f64>) -> &'a [f64] {
        let q = &self.estimates;
        scratch.clear();
        match &self.algorithm {
            Algorithm::MonteCarlo(_) | Algorithm::Dyna(_) | Algorithm::Spreading(_) => {
                return q.get_row(state);
            }
            Algorithm::Td(td) => {
                scratch.extend((0..q.get_row(state).len()).map(|action| td.get_value(q, state, action)));
            }
            Algorithm::Double(second) => {
                scratch
                    .extend(q.get_row(state).iter().zip(second.get_row(state)).map(|(a, &b)| a.midpoint(b)));
            }
            Algorithm::LookAhead { td, model } => scratch.extend(self.layout.get_range(state).map(|entry| {
                model
                    .compute_look_ahead(entry, q.discount, |next| td.get_value(q, next, 0))
                    .unwrap_or(q.initial_value)
            })),
        }
        scratch
    }

    /// Learns from one step. `expected_value` evaluates a state under the learner's own policy.
    #[inline(always)]
    pub fn learn(
        &mut self,
        step: Experience<'_>,
        expected_value: impl Fn(Choice<'_>) -> f64,
        generator: &mut Generator,
    ) -> Result<(), AgentError> {
        match &mut self.algorithm {
            Algorithm::Td(td) => td.learn(&mut self.estimates, step, expected_value)?,
            _ => self.learn_out_of_line(step, &expected_value, generator)?,
        }
        self.estimates.step_count += 1;
        Ok(())
    }

    /// A separate function keeps the temporal-difference step small enough to inline into its loop.
    fn learn_out_of_line(
        &mut self,
        step: Experience<'_>,
        expected_value: &dyn Fn(Choice<'_>) -> f64,
        generator: &mut Generator,
    ) -> Result<(), AgentError> {
        let q = &mut self.estimates;
        let entry = self.layout.get_entry(step.state, step.action);
        match &mut self.algorithm {
            Algorithm::Td(td) => td.learn(q, step, expected_value),
            Algorithm::Double(second) => double::learn(q, second, step, generator),
            Algorithm::MonteCarlo(returns) => {
                returns.record(entry, step.reward, q.compute_next_value(step, expected_value));
                let is_full = returns.episode.len() >= MAX_BUFFERED_STEPS;
                if is_full { self.end_episode(step.next, expected_value) } else { Ok(()) }
            }
            Algorithm::Dyna(dyna) => dyna.learn(q, step, generator),
            Algorithm::Spreading(spreading) => spreading.learn(q, step),
            Algorithm::LookAhead { td, model } => {
                model.record(entry, step.reward, step.next, step.terminal);
                td.learn(q, Experience { action: 0, next_legal: Legal::All, ..step }, expected_value)
            }
        }
    }

    /// Ends an episode that stopped in `state`.
    pub fn end_episode(
        &mut self,
        state: usize,
        expected_value: &dyn Fn(Choice<'_>) -> f64,
    ) -> Result<(), AgentError> {
        let q = &mut self.estimates;
        match &mut self.algorithm {
            Algorithm::Td(td) | Algorithm::LookAhead { td, .. } => td.end_episode(q, state, expected_value),
            Algorithm::MonteCarlo(returns) => {
                returns.end_episode(q.values.len(), q.discount, |entry, target| q.move_toward(entry, target))
            }
            Algorithm::Double(_) | Algorithm::Dyna(_) | Algorithm::Spreading(_) => Ok(()),
        }
    }

    /// Whether an update depends on other transitions of its episode.
    pub fn has_episode_state(&self) -> bool {
        match &self.algorithm {
            Algorithm::Td(td) | Algorithm::LookAhead { td, .. } => td.has_episode_state(),
            Algorithm::MonteCarlo(_) => true,
            Algorithm::Double(_) | Algorithm::Dyna(_) | Algorithm::Spreading(_) => false,
        }
    }

    /// Exchanges the state of the current episode with `other`.
    pub fn swap_episode(&mut self, other: &mut EpisodeState) {
        match &mut self.algorithm {
            Algorithm::Td(td) | Algorithm::LookAhead { td, .. } => {
                swap(&mut td.last_step, &mut other.last_step);
                if let Some(traces) = &mut td.traces {
                    traces.swap(&mut self.estimates, &mut other.traces);
                }
            }
            Algorithm::MonteCarlo(returns) => swap(&mut returns.episode, &mut other.steps),
            Algorithm::Double(_) | Algorithm::Dyna(_) | Algorithm::Spreading(_) => {}
        }
    }

    /// Continues the episode from `state`, which is not the last transition's next state.
    pub fn jump_to(&mut self, state: usize) {
        if let Algorithm::Td(td) | Algorithm::LookAhead { td, .. } = &mut self.algorithm {
            td.jump_to(&mut self.estimates, state);
        }
    }

    /// `position` is the row that the current episode has reached.
    pub fn validate(&self, position: Option<usize>) -> Result<(), SettingError> {
        let Self { layout, estimates, algorithm } = self;
        layout.validate()?;
        estimates.validate()?;
        let expected_layout = match algorithm {
            Algorithm::LookAhead { .. } => &layout.to_single_column(),
            _ => layout,
        };
        ensure_consistent("layout", estimates.layout == *expected_layout)?;
        ensure_consistent("position", position.is_none_or(|row| row < layout.row_count))?;
        let validate_td = |td: &Td| {
            td.last_step.validate(&estimates.layout, position)?;
            td.traces.as_ref().map_or(Ok(()), |traces| traces.validate(&estimates.layout))
        };
        match algorithm {
            Algorithm::Td(td) => validate_td(td),
            Algorithm::Double(second) => {
                second.validate().and(ensure_consistent("layout", second.layout == *layout))
            }
            Algorithm::MonteCarlo(returns) => returns.validate(layout.get_entry_count()),
            Algorithm::Dyna(dyna) => dyna.validate(layout),
            Algorithm::Spreading(spreading) => spreading.validate(layout),
            Algorithm::LookAhead { td, model } => {
                validate_td(td).and(model.validate(layout.row_count, layout.get_entry_count()))
            }
        }
    }

    /// Checks a suspended episode that has reached `position`.
    pub fn validate_episode(
        &self,
        episode: &EpisodeState,
        position: Option<usize>,
    ) -> Result<(), SettingError> {
        let layout = &self.estimates.layout;
        ensure_consistent("position", position.is_none_or(|row| row < layout.row_count))?;
        episode.last_step.validate(layout, position)?;
        ensure_consistent("traces", episode.traces.iter().all(|trace| trace.fits(layout)))?;
        ensure_consistent("steps", episode.steps.iter().all(|step| step.entry < layout.get_entry_count()))
    }
}
