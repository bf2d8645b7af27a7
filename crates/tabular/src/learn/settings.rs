//! Settings of a control learner.

use std::fmt;

use mdp_core::SettingError;
use mdp_core::select::{Exploration, Schedule};
use mdp_core::setting::{FINITE, STEP, UNIT, check};
use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, IntoDeserializer, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// The maximum number of state-action pairs in a table: 2 GiB of values.
pub const MAX_TABLE_ENTRIES: usize = 1 << 28;

pub(super) const MAX_PLANNING_STEPS: usize = 1_000_000;
pub(super) const AUTOMATIC_EXPLORATION: Exploration = Exploration::EpsilonGreedy(Schedule::AUTOMATIC);

/// How a [`Learner`](super::Learner) updates its values.
///
/// Sections are those of Sutton and Barto, *Reinforcement Learning: An Introduction*, 2nd ed.
/// In JSON and TOML, the names `dyna_q` and `monte_carlo` alone select their default parameters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(remote = "Self", rename_all = "snake_case", deny_unknown_fields)]
#[non_exhaustive]
pub enum Method {
    /// Toward `R + γ maxₐ Q(S′, a)` (§6.5). With `λ > 0` this is Watkins's Q(λ), whose traces are
    /// cut by an action that is not greedy (§12.10).
    #[default]
    QLearning,
    /// Q-learning's target with traces that are never cut (Peng and Williams, 1996).
    Peng,
    /// Toward `R + γ Q(S′, A′)` (§6.4). With `λ > 0` this is Sarsa(λ) (§12.7).
    Sarsa,
    /// Toward `R + γ Σₐ π(a | S′) Q(S′, a)` (§6.6).
    ExpectedSarsa,
    /// Two tables, of which one selects the next action and the other evaluates it (§6.7).
    DoubleQ,
    /// Toward the return of the whole episode, at its end (§5.4). A longer episode than 2²⁰ steps
    /// is treated as truncated there.
    MonteCarlo(Visit),
    /// Q-learning on each real step, and then on steps sampled from a learned model (§8.2).
    DynaQ {
        /// The sampled steps for each real one, at most a million.
        planning_steps: usize,
    },
    /// TD(λ) on state values (§12.2). The value of an action is `Σ P(s′ | s, a) (R + γ V(s′))` on a
    /// learned model.
    LookAhead,
}

impl Serialize for Method {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Self::serialize(self, serializer)
    }
}

impl<'de> Deserialize<'de> for Method {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            deserializer.deserialize_any(MethodVisitor)
        } else {
            Self::deserialize(deserializer)
        }
    }
}

struct MethodVisitor;

impl<'de> Visitor<'de> for MethodVisitor {
    type Value = Method;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("the name of a method, or a table with its parameters")
    }

    fn visit_str<E: Error>(self, name: &str) -> Result<Method, E> {
        match name.replace('-', "_").as_str() {
            "dyna_q" => Ok(Method::DYNA_Q),
            "monte_carlo" => Ok(Method::MonteCarlo(Visit::default())),
            name => Method::deserialize(name.into_deserializer()),
        }
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Method, A::Error> {
        Method::deserialize(MapAccessDeserializer::new(map))
    }
}

impl Method {
    /// Dyna-Q with five planning steps.
    pub const DYNA_Q: Self = Self::DynaQ { planning_steps: 5 };

    /// Whether the method uses `trace_decay`.
    fn has_traces(self) -> bool {
        !matches!(self, Self::DoubleQ | Self::MonteCarlo(_) | Self::DynaQ { .. })
    }
}

/// Which visits within an episode a Monte Carlo method learns from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Visit {
    /// Only the first.
    #[default]
    First,
    /// All of them.
    Every,
}

/// The effect of a visit on an eligibility trace.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Trace {
    /// Sets it to 1, which keeps it bounded in loops.
    #[default]
    Replacing,
    /// Adds 1 to it.
    Accumulating,
}

/// Settings for a [`Learner`](super::Learner), checked on construction.
///
/// By default the learner scales the step size and the exploration to its problem, as
/// [`Settings::for_spaces`] does. [`Settings::for_model`] also uses the rewards of a model.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The update. Default: Q-learning.
    pub method: Method,
    /// Weight `γ` of the next state's value, in [0, 1]. Default: 0.99.
    pub discount: f64,
    /// Fraction `α` of the error applied per update, in (0, 1]. Default: [`Schedule::AUTOMATIC`],
    /// which decays with the updates of each entry.
    pub step_size: Schedule,
    /// Whether a given `step_size` is a function of each entry's number of updates, not of the number of steps.
    pub per_visit: bool,
    /// Decay `λ` of the eligibility traces, in [0, 1]. Default: 0, the one-step method.
    pub trace_decay: f64,
    /// The kind of trace. Default: replacing.
    pub trace: Trace,
    /// How actions are chosen while learning. Default: ε-greedy with an automatic, decaying `ε`.
    pub exploration: Exploration,
    /// The value of an untried action. A high value makes the learner try every action. Default: 0.
    pub initial_value: f64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            method: Method::default(),
            discount: 0.99,
            step_size: Schedule::AUTOMATIC,
            per_visit: false,
            trace_decay: 0.0,
            trace: Trace::default(),
            exploration: AUTOMATIC_EXPLORATION,
            initial_value: 0.0,
        }
    }
}

impl Settings {
    /// The defaults with the constant `α = 0.1` and `ε = 0.1` of textbook examples.
    pub fn textbook() -> Self {
        Self { step_size: 0.1.into(), exploration: Exploration::default(), ..Self::default() }
    }

    /// Fails on the first setting that is out of range.
    pub fn check(&self) -> Result<(), SettingError> {
        let Self {
            method,
            discount,
            step_size,
            per_visit: _,
            trace_decay,
            trace: _,
            exploration,
            initial_value,
        } = *self;
        check("discount", discount, UNIT)?;
        if step_size != Schedule::AUTOMATIC {
            step_size.check("step_size", STEP)?;
        }
        check("trace_decay", trace_decay, UNIT)?;
        if trace_decay > 0.0 && !method.has_traces() {
            return Err(SettingError::new("trace_decay", trace_decay, "0 for a method without traces"));
        }
        if let Method::DynaQ { planning_steps } = method {
            check("planning_steps", planning_steps, 0..=MAX_PLANNING_STEPS)?;
        }
        if exploration != AUTOMATIC_EXPLORATION {
            exploration.check()?;
        }
        check("initial_value", initial_value, FINITE)
    }
}
