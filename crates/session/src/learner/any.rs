//! A learner or a policy for any combination of spaces.

use mdp_core::{AgentError, Legal, Policy};
use serde::{Deserialize, Serialize};
use tabular::learn::Table;

use super::control::{ControlLearner, ControlPolicy};
use super::interface::FlatLearner;
use super::tabular::TabularLearner;
use crate::environment::Element;
use crate::error::Result;
use crate::settings::Settings;

#[derive(Serialize, Deserialize)]
pub(crate) enum AnyLearner {
    Continuous(ControlLearner<Vec<f64>>),
    Discrete(ControlLearner<usize>),
    Tabular(Box<TabularLearner>),
}

impl AnyLearner {
    pub fn as_mut(&mut self) -> LearnerMut<'_> {
        match self {
            Self::Continuous(learner) => LearnerMut::Continuous(learner),
            Self::Discrete(learner) => LearnerMut::Discrete(learner),
            Self::Tabular(learner) => LearnerMut::Tabular(learner),
        }
    }

    pub fn copy_policy(&self) -> Result<TypedPolicy> {
        Ok(match self {
            Self::Continuous(learner) => TypedPolicy::Continuous(learner.copy_policy()),
            Self::Discrete(learner) => TypedPolicy::Discrete(learner.copy_policy()),
            Self::Tabular(learner) => TypedPolicy::Tabular(learner.copy_policy()?),
        })
    }

    pub fn update_settings(&self, settings: &mut Settings) {
        match self {
            Self::Continuous(learner) => learner.update_settings(settings),
            Self::Discrete(learner) => learner.update_settings(settings),
            Self::Tabular(_) => {}
        }
    }
}

/// The learner of a session, by its type.
pub enum LearnerMut<'a> {
    /// Continuous observations and continuous actions.
    Continuous(&'a mut ControlLearner<Vec<f64>>),
    /// Continuous observations and discrete actions.
    Discrete(&'a mut ControlLearner<usize>),
    /// Discrete observations and discrete actions.
    Tabular(&'a mut TabularLearner),
}

impl<'a> LearnerMut<'a> {
    pub(crate) fn into_flat(self) -> &'a mut dyn FlatLearner {
        match self {
            Self::Continuous(learner) => learner,
            Self::Discrete(learner) => learner,
            Self::Tabular(learner) => learner,
        }
    }
}

/// A copy of a learner's greedy policy. A discrete observation or action is a slice of one number.
#[derive(Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub struct GreedyPolicy {
    typed: TypedPolicy,
    #[serde(skip)]
    action: Vec<f64>,
}

/// A greedy policy, by its type.
#[derive(Clone, Serialize, Deserialize)]
pub enum TypedPolicy {
    /// Continuous observations and continuous actions.
    Continuous(ControlPolicy<Vec<f64>>),
    /// Continuous observations and discrete actions.
    Discrete(ControlPolicy<usize>),
    /// Discrete observations and discrete actions.
    Tabular(Table),
}

impl GreedyPolicy {
    /// The policy with its own observation and action types.
    pub fn get_typed(&self) -> &TypedPolicy {
        &self.typed
    }

    /// Fails if an action depends on earlier steps.
    pub(crate) fn check_no_memory(&self) -> Result<()> {
        match &self.typed {
            TypedPolicy::Continuous(policy) => policy.check_no_memory(),
            TypedPolicy::Discrete(policy) => policy.check_no_memory(),
            TypedPolicy::Tabular(_) => Ok(()),
        }
    }
}

impl From<TypedPolicy> for GreedyPolicy {
    fn from(typed: TypedPolicy) -> Self {
        Self { typed, action: Vec::new() }
    }
}

impl Policy<[f64], [f64]> for GreedyPolicy {
    fn greedy_among(&mut self, observation: &[f64], legal: Legal<'_>) -> Result<&[f64], AgentError> {
        match &mut self.typed {
            TypedPolicy::Continuous(policy) => return policy.greedy_among(observation, legal),
            TypedPolicy::Discrete(policy) => {
                policy.greedy_among(observation, legal)?.encode(&mut self.action)
            }
            TypedPolicy::Tabular(table) => {
                let state = *usize::decode("observation", observation)?;
                table.greedy_among(&state, legal)?.encode(&mut self.action);
            }
        }
        Ok(&self.action)
    }

    fn reset(&mut self) {
        match &mut self.typed {
            TypedPolicy::Continuous(policy) => policy.reset(),
            TypedPolicy::Discrete(policy) => policy.reset(),
            TypedPolicy::Tabular(_) => {}
        }
    }
}
