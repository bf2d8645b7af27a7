//! The learner for discrete observations and actions.

use std::mem::discriminant;

use mdp_core::select::Choice;
use mdp_core::setting::{POSITIVE, check};
use mdp_core::{Agent, AgentError, Legal, Policy};
use serde::{Deserialize, Serialize};
use strum::{EnumIter, EnumMessage, IntoStaticStr};
use tabular::learn::{
    Advice, Advised, Dense, Follow, Heuristic, Learner, MAX_TABLE_ENTRIES, Method, PartialPolicy,
    RaggedTable, Settings, Similarity, SpreadSettings, Table, Visit,
};

use super::interface;
use crate::environment::Spaces;
use crate::error::{Error, Result};
use crate::setup::Setup;

/// The default `λ` of an agent with traces.
const TRACE_DECAY: f64 = 0.5;

#[derive(Clone, Copy, PartialEq, EnumIter, EnumMessage, IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum TabularAgent {
    /// one-step Q-learning
    QLearning,
    /// one-step Sarsa
    Sarsa,
    /// Sarsa toward the mean over the next actions
    ExpectedSarsa,
    /// Double Q-learning
    DoubleQ,
    /// Sarsa(λ)
    SarsaLambda,
    /// Watkins's Q(λ), with traces cut by exploration
    WatkinsQLambda,
    /// Peng's Q(λ), with traces that are never cut
    PengQLambda,
    /// Q-learning that also plans on a learned model
    DynaQ,
    /// first-visit Monte Carlo control
    MonteCarlo,
    /// TD(λ) on state values, looking one step ahead on a learned model
    TdLambda,
    /// q-learning, advised by a hand-written rule
    Haql,
    /// sarsa-lambda with the same advice
    HaSarsaLambda,
    /// td-lambda with the same advice
    HaTdLambda,
}

impl TabularAgent {
    /// Whether the agent follows a heuristic that the problem provides.
    pub fn is_advised(self) -> bool {
        matches!(self, Self::Haql | Self::HaSarsaLambda | Self::HaTdLambda)
    }

    /// The update rule and its default `λ`.
    pub fn get_method(self) -> (Method, f64) {
        match self {
            Self::QLearning | Self::Haql => (Method::QLearning, 0.0),
            Self::Sarsa => (Method::Sarsa, 0.0),
            Self::ExpectedSarsa => (Method::ExpectedSarsa, 0.0),
            Self::DoubleQ => (Method::DoubleQ, 0.0),
            Self::SarsaLambda | Self::HaSarsaLambda => (Method::Sarsa, TRACE_DECAY),
            Self::WatkinsQLambda => (Method::QLearning, TRACE_DECAY),
            Self::PengQLambda => (Method::Peng, TRACE_DECAY),
            Self::DynaQ => (Method::DYNA_Q, 0.0),
            Self::MonteCarlo => (Method::MonteCarlo(Visit::First), 0.0),
            Self::TdLambda | Self::HaTdLambda => (Method::LookAhead, TRACE_DECAY),
        }
    }
}

/// Advice as data, so that it is saved with the learner.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum AdviceSource {
    Policy(Follow<PartialPolicy>),
    Heuristic(RaggedTable),
}

impl AdviceSource {
    /// Advises `actions`, with the setting `advice.margin`.
    pub fn resolve_policy(
        setup: &mut Setup,
        actions: Vec<Option<usize>>,
        default_margin: f64,
    ) -> Result<Self> {
        #[derive(Serialize, Deserialize)]
        struct MarginSetting {
            margin: f64,
        }
        let MarginSetting { margin } = setup.resolve("advice", MarginSetting { margin: default_margin })?;
        check("advice.margin", margin, POSITIVE)?;
        Ok(Self::Policy(Follow { policy: PartialPolicy(actions), margin }))
    }
}

impl Heuristic for AdviceSource {
    fn advise(&mut self, state: &usize, choice: Choice<'_>, advice: &mut [f64]) {
        self.try_advise(state, choice, advice).ok();
    }

    fn try_advise(
        &mut self,
        state: &usize,
        choice: Choice<'_>,
        advice: &mut [f64],
    ) -> Result<(), AgentError> {
        match self {
            Self::Policy(policy) => policy.try_advise(state, choice, advice),
            Self::Heuristic(table) => table.try_advise(state, choice, advice),
        }
    }
}

/// The validated settings of a [`TabularLearner`].
pub(crate) struct TabularConfig {
    settings: Settings,
    source: Option<AdviceSource>,
    advice: Advice,
}

/// The settings on which the defaults of the others depend.
#[derive(Serialize, Deserialize)]
struct AlgorithmSettings {
    method: Method,
    trace_decay: f64,
    discount: f64,
}

impl TabularConfig {
    /// Resolves the settings for an environment of which only the spaces are known. The setting
    /// `method` may replace the agent's.
    pub fn resolve(setup: &mut Setup, spaces: &Spaces) -> Result<Self> {
        let (method, trace_decay) = setup.parse_agent::<TabularAgent>()?.get_method();
        let AlgorithmSettings { method, trace_decay, discount } = setup
            .resolve("", AlgorithmSettings { method, trace_decay, discount: Settings::default().discount })?;
        let (state_count, action_count) = count_spaces(spaces)?;
        let mut defaults = Settings::for_spaces(method, trace_decay, state_count, action_count, discount);
        // The user's own schedule counts steps, unless they also set `per_visit`.
        defaults.per_visit = !setup.resolver.is_given("step_size");
        let config = Self::resolve_settings(setup, defaults)?;
        if setup.resolver.is_given("advice") {
            config.with_advice(setup, None, Advice::default())
        } else {
            Ok(config)
        }
    }

    /// Applies the user's changes to `defaults`. They may set the parameters of its method, but not replace it.
    pub fn resolve_settings(setup: &mut Setup, defaults: Settings) -> Result<Self> {
        let settings = setup.resolve("", defaults)?;
        if discriminant(&settings.method) != discriminant(&defaults.method) {
            let message =
                format!("`method` does not fit the agent {}; choose another agent instead", setup.agent);
            return Err(Error::setting("method", message));
        }
        settings.check()?;
        Ok(Self { settings, source: None, advice: Advice::default() })
    }

    /// Resolves the settings under `advice`, which apply to `source`.
    pub fn with_advice(
        self,
        setup: &mut Setup,
        source: Option<AdviceSource>,
        defaults: Advice,
    ) -> Result<Self> {
        let advice = setup.resolve("advice", defaults)?;
        advice.check()?;
        Ok(Self { source, advice, ..self })
    }

    /// A learner in which every state has all actions of `spaces`.
    pub fn build(&self, spaces: &Spaces, seed: u64) -> Result<TabularLearner> {
        let (state_count, action_count) = count_spaces(spaces)?;
        self.add_advice(Learner::with_states(Dense(state_count), action_count, self.settings, seed)?)
    }

    /// A learner in which state `s` has `action_counts[s]` actions.
    pub fn build_ragged(&self, action_counts: &[usize], seed: u64) -> Result<TabularLearner> {
        self.add_advice(Learner::with_action_counts(action_counts, self.settings, seed)?)
    }

    fn add_advice(&self, learner: Learner) -> Result<TabularLearner> {
        let mut learner = TabularLearner(learner.advised(None, self.advice)?);
        if let Some(source) = &self.source {
            learner.set_source(source.clone())?;
        }
        Ok(learner)
    }
}

/// The numbers of states and actions, if a table of that size is allowed.
pub(crate) fn count_spaces(spaces: &Spaces) -> Result<(usize, usize)> {
    let state_count = spaces.observation.count("observation_space")?;
    let action_count = spaces.action.count("action_space")?;
    check("states × actions", state_count.saturating_mul(action_count), 1..=MAX_TABLE_ENTRIES)?;
    Ok((state_count, action_count))
}

/// A learner for discrete observations and actions. Its advice and initial values are saved with it.
#[derive(Serialize, Deserialize)]
#[serde(transparent)]
pub struct TabularLearner(pub(crate) Learner<Dense, Advised<Option<AdviceSource>>>);

impl TabularLearner {
    /// A copy of the action values. Fails if learning has diverged.
    pub fn copy_policy(&self) -> Result<Table> {
        Ok(self.0.table()?)
    }

    /// The action values of one state.
    pub fn get_action_values(&self, state: usize) -> Result<Vec<f64>> {
        Ok(self.0.get_action_values(&state)?)
    }

    /// Advises the actions of highest `H(s, a)`, replacing any earlier advice.
    pub fn set_heuristic(&mut self, heuristic: &Table) -> Result<()> {
        self.check_shape("heuristic", heuristic)?;
        self.set_source(AdviceSource::Heuristic(heuristic.try_into()?))
    }

    /// Advises `actions[s]` in each state `s` that has one, replacing any earlier advice.
    pub fn set_advice(&mut self, actions: Vec<Option<usize>>) -> Result<()> {
        let (state_count, _) = self.0.get_shape();
        check("the number of states in advice", actions.len(), state_count..=state_count)?;
        for (state, action) in actions.iter().enumerate() {
            if let Some(action) = *action {
                check(&format!("advice[{state}]"), action, 0..self.0.get_action_count(&state)?)?;
            }
        }
        self.set_source(AdviceSource::Policy(Follow::new(PartialPolicy(actions))))
    }

    /// Starts from earlier action values. Their greedy actions are kept until others prove better.
    pub fn set_initial_values(&mut self, values: &Table) -> Result<()> {
        self.check_shape("initial_values", values)?;
        for state in 0..values.states().0 {
            let action_count = self.0.get_action_count(&state)?;
            self.set_initial_row(state, &values.row(&state)?[..action_count])?;
        }
        Ok(())
    }

    /// As [`set_initial_values`](Self::set_initial_values), for one state. An action whose value is NaN
    /// starts just below the best given one. If all are NaN, nothing changes.
    pub fn set_initial_row(&mut self, state: usize, values: &[f64]) -> Result<()> {
        let best = values.iter().copied().fold(f64::NAN, f64::max);
        let values: Vec<f64> =
            values.iter().map(|&value| if value.is_nan() { best.next_down() } else { value }).collect();
        Ok(self.0.set_initial_values(&state, &values)?)
    }

    /// Spreads each update to similar states. The method must be Q-learning without traces.
    pub fn set_similarity(&mut self, similarity: Similarity) -> Result<()> {
        self.0 = self.0.clone().with_similarity(similarity, SpreadSettings::default())?;
        Ok(())
    }

    fn set_source(&mut self, source: AdviceSource) -> Result<()> {
        self.0.replace_heuristic(Some(source), self.0.selector().advice())?;
        let (state_count, _) = self.0.get_shape();
        Ok((0..state_count).try_for_each(|state| self.0.preload_advice(&state, Legal::All))?)
    }

    fn check_shape(&self, key: &str, table: &Table) -> Result<()> {
        let (expected, found) = (self.0.get_shape(), (table.states().0, table.actions()));
        (expected == found).ok_or_else(|| {
            Error::setting(
                key,
                format!("`{key}` has the shape {found:?}, but (states, actions) is {expected:?}"),
            )
        })
    }
}

impl interface::Learner for TabularLearner {
    type Observation = usize;
    type Action = usize;

    fn as_agent(&mut self) -> &mut dyn Agent<usize, usize> {
        &mut self.0
    }

    fn predict(&mut self, state: &usize, legal: Legal<'_>) -> Result<&usize> {
        Ok(self.0.greedy_among(state, legal)?)
    }
}
