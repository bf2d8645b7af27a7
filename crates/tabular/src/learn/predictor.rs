//! Prediction: the value of each state under whatever policy produced the transitions.

use std::collections::VecDeque;

use mdp_core::select::{Dense, Schedule, States};
use mdp_core::setting::{UNIT, check};
use mdp_core::{AgentError, Continuity, EpisodeTracker, SettingError, Transition, validate_on_load};
use serde::{Deserialize, Serialize};

use super::estimates::Estimates;
use super::layout::Layout;
use super::returns::{MAX_BUFFERED_STEPS, Returns};
use super::settings::{Settings, Trace, Visit};
use super::traces::Traces;
use crate::stored::ensure_consistent;

/// The target of a [`Predictor`]'s update.
///
/// Sections are those of Sutton and Barto, *Reinforcement Learning: An Introduction*, 2nd ed.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[non_exhaustive]
pub enum Prediction {
    /// The return of the rest of the episode, at its end (§5.1).
    MonteCarlo(Visit),
    /// This many rewards, and then the value of the state reached (§7.1).
    NStep(usize),
    /// The mean of all n-step returns, weighted by powers of this `λ`, at the end of the episode (§12.1).
    LambdaReturn(f64),
    /// TD(λ), the backward view: each one-step error goes to the states that have a trace (§12.2).
    TdLambda {
        /// `λ`, in [0, 1].
        trace_decay: f64,
        /// The kind of trace.
        trace: Trace,
    },
}

impl Prediction {
    /// TD(0): `R + γ V(S′)` (§6.1).
    pub const TD_0: Self = Self::NStep(1);
}

/// Settings for a [`Predictor`], checked on construction.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PredictionSettings {
    /// The target. Default: TD(0).
    pub method: Prediction,
    /// Whether values are constant during an episode, and the sum of its updates is applied at its end.
    /// Otherwise each update is made as soon as its target is known.
    pub offline: bool,
    /// Weight `γ` of the next state's value, in [0, 1]. Default: 0.99.
    pub discount: f64,
    /// Fraction `α` of the error applied per update, in (0, 1]. Default: 0.1.
    pub step_size: Schedule,
    /// Whether `step_size` is a function of each state's number of updates, not of the number of steps.
    pub per_visit: bool,
    /// The value of an unvisited state. Default: 0.
    pub initial_value: f64,
}

impl Default for PredictionSettings {
    fn default() -> Self {
        let Settings { discount, step_size, per_visit, initial_value, .. } = Settings::textbook();
        Self { method: Prediction::TD_0, offline: false, discount, step_size, per_visit, initial_value }
    }
}

/// Learns state values `V(s)` from transitions, by any method of [`Prediction`].
///
/// A transition that does not start where the last one ended begins a new episode. An episode is
/// also truncated after 2²⁰ buffered steps, which bounds the memory.
///
/// ```
/// use mdp_core::finite::Simulator;
/// use mdp_core::{Rule, rollout};
/// use tabular::learn::{Dense, Prediction, PredictionSettings, Predictor, Schedule, Visit};
///
/// let mut walk = Simulator::new(envs::textbook::random_walk(5)?, 0);
/// let settings = PredictionSettings {
///     method: Prediction::MonteCarlo(Visit::First),
///     discount: 1.0,
///     step_size: Schedule::AVERAGE,
///     per_visit: true,
///     ..Default::default()
/// };
/// let mut predictor = Predictor::new(Dense(5), settings)?;
/// for _ in 0..2000 {
///     rollout(&mut Rule::new(|_: &usize| 0), &mut walk, 1000, |step| predictor.observe(step).unwrap())?;
/// }
/// assert!((predictor.value(&4)? - 5.0 / 6.0).abs() < 0.03);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct Predictor<I = Dense> {
    states: I,
    values: Values,
    view: View,
    tracker: EpisodeTracker<usize>,
}

validate_on_load!(Predictor<I: States>);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum View {
    Forward(Returns),
    /// `pending` has the states whose `length` rewards are incomplete, each with the first of them.
    Window {
        length: usize,
        pending: VecDeque<(usize, f64)>,
    },
    Backward(Traces),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Values {
    estimates: Estimates,
    offline: Option<FrozenValues>,
}

/// The values at the start of the episode, and the states that it has visited.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct FrozenValues {
    values: Vec<f64>,
    visited: Vec<usize>,
}

impl Values {
    fn get(&self, row: usize, traces: Option<&Traces>) -> f64 {
        match (&self.offline, traces) {
            (Some(frozen), _) => frozen.values[row],
            (None, Some(traces)) => traces.get_value(&self.estimates, row, 0),
            (None, None) => self.estimates.values[row],
        }
    }

    fn move_toward(&mut self, row: usize, target: f64) -> Result<(), AgentError> {
        self.estimates.apply_error(row, target - self.get(row, None))
    }
}

impl<I: States> Predictor<I> {
    /// A predictor for `Dense(n)` states, or for `Hashed::default()` ones of any type.
    pub fn new(states: I, settings: PredictionSettings) -> Result<Self, SettingError> {
        let PredictionSettings { method, offline, discount, step_size, per_visit, initial_value } = settings;
        let settings = Settings { discount, step_size, per_visit, initial_value, ..Settings::textbook() };
        settings.check()?;
        let estimates = Estimates::new(Layout::uniform(states.rows(), 1)?, &settings);
        let build_window = |length| View::Window { length, pending: VecDeque::new() };
        let view = match method {
            Prediction::MonteCarlo(visit) => View::Forward(Returns::new(visit, 1.0)),
            Prediction::NStep(length) => {
                check("n_step", length, 1..)?;
                build_window(length)
            }
            Prediction::LambdaReturn(trace_decay) => {
                check("lambda_return", trace_decay, UNIT)?;
                View::Forward(Returns::new(Visit::Every, trace_decay))
            }
            Prediction::TdLambda { trace_decay, trace } => {
                check("trace_decay", trace_decay, UNIT)?;
                Traces::new(trace, discount * trace_decay, &estimates.layout)
                    .map_or(build_window(1), View::Backward)
            }
        };
        let offline = offline.then(|| FrozenValues { values: estimates.values.clone(), visited: Vec::new() });
        Ok(Self { states, values: Values { estimates, offline }, view, tracker: EpisodeTracker::default() })
    }

    /// The estimate of `V(state)`.
    pub fn value(&self, state: &I::State) -> Result<f64, AgentError> {
        Ok(self.get_row_value(self.states.find(state)?))
    }

    /// Learns from one transition, whatever its action. A rejected transition changes nothing.
    pub fn observe<A: ?Sized>(&mut self, transition: Transition<'_, I::State, A>) -> Result<(), AgentError> {
        let reward = transition.reward;
        AgentError::check_finite("reward", &[reward], self.values.estimates.step_count + 1)?;
        let state = self.states.find_or_add(transition.observation)?;
        let next = self.states.find_or_add(transition.next_observation)?;
        if self.states.rows() > self.values.estimates.values.len() {
            self.add_rows();
        }
        if self.tracker.classify(&state) == Continuity::Discontinuity
            || self.count_buffered_steps() >= MAX_BUFFERED_STEPS
        {
            self.end_episode(false)?;
        }
        self.tracker.advance(&next);

        let next_value = if transition.is_terminal() { 0.0 } else { self.get_row_value(next) };
        let values = &mut self.values;
        let discount = values.estimates.discount;
        if let Some(frozen) = &mut values.offline {
            frozen.visited.push(state);
        }
        match &mut self.view {
            View::Forward(returns) => returns.record(state, reward, next_value),
            View::Window { length, pending } => {
                pending.push_back((state, reward));
                if pending.len() >= *length {
                    let target =
                        pending.iter().rfold(next_value, |value, (_, reward)| reward + discount * value);
                    pending.pop_front().map_or(Ok(()), |(row, _)| values.move_toward(row, target))?;
                }
            }
            View::Backward(traces) => {
                let error = reward + discount * next_value - values.get(state, Some(traces));
                traces.update(&mut values.estimates, state, 0, error)?;
            }
        }
        values.estimates.step_count += 1;
        if transition.is_last() { self.end_episode(transition.is_terminal()) } else { Ok(()) }
    }

    /// Truncates the running episode.
    pub fn abandon_episode(&mut self) -> Result<(), AgentError> {
        self.end_episode(false)
    }

    fn end_episode(&mut self, terminal: bool) -> Result<(), AgentError> {
        let Some(&position) = self.tracker.position() else { return Ok(()) };
        self.tracker.end();
        let mut next_return = if terminal { 0.0 } else { self.get_row_value(position) };
        let values = &mut self.values;
        let discount = values.estimates.discount;
        match &mut self.view {
            View::Forward(returns) => {
                returns.end_episode(self.states.rows(), discount, |row, target| {
                    values.move_toward(row, target)
                })?;
            }
            View::Window { pending, .. } => {
                for (_, reward) in pending.iter_mut().rev() {
                    *reward += discount * next_return;
                    next_return = *reward;
                }
                pending.drain(..).try_for_each(|(row, target)| values.move_toward(row, target))?;
            }
            View::Backward(traces) => traces.clear(&mut values.estimates),
        }
        if let Some(frozen) = &mut values.offline {
            for row in frozen.visited.drain(..) {
                frozen.values[row] = values.estimates.values[row];
            }
        }
        Ok(())
    }

    fn count_buffered_steps(&self) -> usize {
        match (&self.values.offline, &self.view) {
            (Some(frozen), _) => frozen.visited.len(),
            (None, View::Forward(returns)) => returns.episode.len(),
            (None, View::Window { pending, .. }) => pending.len(),
            (None, View::Backward(_)) => 0,
        }
    }

    fn get_row_value(&self, row: usize) -> f64 {
        self.values.get(row, if let View::Backward(traces) = &self.view { Some(traces) } else { None })
    }

    #[cold]
    fn add_rows(&mut self) {
        let Values { estimates, offline } = &mut self.values;
        estimates.resize(self.states.rows());
        if let Some(frozen) = offline {
            frozen.values.resize(self.states.rows(), estimates.initial_value);
        }
        if let View::Backward(traces) = &mut self.view {
            traces.resize(&estimates.layout);
        }
    }

    fn validate(&self) -> Result<(), SettingError> {
        let Values { estimates, offline } = &self.values;
        let row_count = self.states.rows();
        estimates.validate()?;
        ensure_consistent("layout", estimates.layout == Layout::uniform(row_count, 1)?)?;
        ensure_consistent("position", self.tracker.position().is_none_or(|&row| row < row_count))?;
        if let Some(FrozenValues { values, visited }) = offline {
            ensure_consistent(
                "offline",
                values.len() == row_count && visited.iter().all(|&row| row < row_count),
            )?;
        }
        match &self.view {
            View::Forward(returns) => returns.validate(row_count),
            View::Window { pending, .. } => {
                ensure_consistent("pending", pending.iter().all(|&(row, _)| row < row_count))
            }
            View::Backward(traces) => traces.validate(&estimates.layout),
        }
    }
}
