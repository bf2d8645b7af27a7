//! The greedy policy, separate from its learner.

use alloc::vec::Vec;

use approx_fn::{Approximator, Mlp};
use mdp_core::{AgentError, Legal, Policy, SettingError};
use serde::{Deserialize, Serialize, Serializer};

use crate::action::Action;
use crate::description::{Description, Evaluation};

/// A learned greedy [`Policy`] that can be saved, and loaded without `std`.
///
/// ```
/// use agents::{NeuralQ, Settings};
/// use mdp_core::Policy;
///
/// let agent = NeuralQ::new(&envs::control::Pendulum::new(0), Settings::default(), 0)?;
/// let torque = agent.policy().greedy(&[1.0, 0.0, 0.0])?[0];
/// assert!((-2.0..=2.0).contains(&torque));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Description<F>", bound = "A: Action, F: Approximator + Deserialize<'de>")]
pub struct Controller<A = Vec<f64>, F = Mlp> {
    description: Description<F>,
    evaluation: Evaluation,
    action: A,
}

impl<A, F> Controller<A, F> {
    /// The scales, weights, head and bounds.
    pub fn get_description(&self) -> &Description<F> {
        &self.description
    }
}

impl<A: Action, F: Approximator> Controller<A, F> {
    /// A controller for a `description` that is known to be valid.
    pub(crate) fn new(description: Description<F>) -> Self {
        Self { evaluation: description.create_evaluation(), description, action: A::default() }
    }

    /// The discounted return expected from `observation` on, in the units of the rewards. It is
    /// the learner's own estimate, which ranks states well and tends to be too high.
    pub fn value(&mut self, observation: &[f64]) -> Result<f64, AgentError> {
        let head_value = self.description.evaluate(observation, Legal::All, &mut self.evaluation)?;
        let estimate = &self.description.value;
        let value = match &estimate.function {
            Some(function) => {
                function.compute_value(&self.evaluation.inputs, &self.evaluation.encoded_action)
            }
            None => head_value.into(),
        };
        Ok(value * estimate.scale + estimate.offset)
    }
}

impl<A: Action, F: Approximator> Policy<[f64], A::Borrowed> for Controller<A, F> {
    fn greedy_among(&mut self, observation: &[f64], legal: Legal<'_>) -> Result<&A::Borrowed, AgentError> {
        self.description.evaluate(observation, legal, &mut self.evaluation)?;
        self.action.decode(&self.evaluation.encoded_action, &self.description.actions);
        Ok(self.action.borrow())
    }
}

/// Fails if the parts of the description do not fit each other, or its actions are not of type `A`.
impl<A: Action, F: Approximator> TryFrom<Description<F>> for Controller<A, F> {
    type Error = SettingError;

    fn try_from(description: Description<F>) -> Result<Self, SettingError> {
        description.validate::<A>()?;
        Ok(Self::new(description))
    }
}

impl<A, F: Serialize> Serialize for Controller<A, F> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.description.serialize(serializer)
    }
}
