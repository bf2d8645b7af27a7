//! The plain description of a controller, and its evaluation.

use alloc::vec;
use alloc::vec::Vec;

use approx_fn::{Approximator, Mlp, check_length};
use mdp_core::{AgentError, Legal, SettingError, Transition};
use serde::{Deserialize, Serialize};

use crate::action::{Action, ActionSpace};
use crate::encoder::{Encoder, saturate_reading};
use crate::head::{Head, write_action_mask};
use crate::value_estimate::ValueEstimate;

/// Everything that determines the actions of a [`Controller`](crate::Controller), in the order in
/// which it is applied. It is also the stored form, and the source of exported code.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Description<F = Mlp> {
    /// From an observation to inputs.
    pub encoder: Encoder,
    /// From inputs to outputs.
    pub function: F,
    /// From outputs to an encoded action.
    pub head: Head,
    /// From an encoded action to an action.
    pub actions: ActionSpace,
    /// The estimate of the return.
    #[serde(default)]
    pub value: ValueEstimate,
    /// The number of transitions learned from.
    #[serde(default)]
    pub step_count: u64,
}

/// The stages of one evaluation of a controller.
#[derive(Clone, Debug, Default)]
pub struct Evaluation {
    pub features: Vec<f64>,
    pub inputs: Vec<f32>,
    pub action_mask: Vec<f32>,
    pub outputs: Vec<f32>,
    pub encoded_action: Vec<f32>,
}

impl<F: Approximator> Description<F> {
    /// The description of an untrained controller.
    pub(crate) fn new(encoder: Encoder, function: F, head: Head, actions: ActionSpace) -> Self {
        Self { encoder, function, head, actions, value: ValueEstimate::default(), step_count: 0 }
    }

    /// Fails unless the parts are valid, fit each other, and give actions of type `A`.
    pub(crate) fn validate<A: Action>(&self) -> Result<(), SettingError> {
        self.actions.validate::<A>()?;
        self.encoder.validate()?;
        check_length("the function's input", self.function.inputs(), self.encoder.count_features())?;
        self.head.validate(&self.actions, self.function.outputs())?;
        let Some(function) = &self.value.function else { return Ok(()) };
        function.validate(self.encoder.count_features(), self.actions.get_encoded_length())
    }

    pub(crate) fn create_evaluation(&self) -> Evaluation {
        Evaluation {
            features: Vec::with_capacity(self.encoder.count_features()),
            inputs: vec![0.0; self.encoder.count_features()],
            action_mask: vec![0.0; self.actions.get_mask_length()],
            outputs: Vec::new(),
            encoded_action: vec![0.0; self.actions.get_encoded_length()],
        }
    }

    /// Validates `observation` and `legal`, and writes the features, inputs and action mask.
    pub(crate) fn encode_state(
        &self,
        observation: &[f64],
        legal: Legal<'_>,
        evaluation: &mut Evaluation,
    ) -> Result<(), AgentError> {
        self.validate_observation("observation", observation)?;
        legal.check(self.actions.get_mask_length())?;
        if legal.is_empty() {
            return Err(AgentError::NoLegalAction);
        }
        self.encoder.write_features(observation, &mut evaluation.features);
        self.encoder.write_inputs(&evaluation.features, &mut evaluation.inputs);
        write_action_mask(legal, &mut evaluation.action_mask);
        Ok(())
    }

    /// Writes every stage of `evaluation`, and returns the head's value of the greedy action.
    pub(crate) fn evaluate(
        &mut self,
        observation: &[f64],
        legal: Legal<'_>,
        evaluation: &mut Evaluation,
    ) -> Result<f32, AgentError> {
        self.encode_state(observation, legal, evaluation)?;
        let Evaluation { inputs, action_mask, outputs, encoded_action, .. } = evaluation;
        outputs.clear();
        outputs.extend_from_slice(self.function.forward(inputs));
        self.check_divergence(outputs.iter().sum())?;
        Ok(self.head.find_best(&self.actions, outputs, action_mask, encoded_action))
    }

    /// Fails if `estimate`, which depends on learned parameters, is not finite.
    #[inline]
    pub(crate) fn check_divergence(&self, estimate: f32) -> Result<(), AgentError> {
        estimate.is_finite().ok_or(AgentError::Diverged { step: self.step_count })
    }

    /// The number of the step that is under way, for error messages.
    #[inline]
    pub(crate) fn get_current_step(&self) -> u64 {
        self.step_count.saturating_add(1)
    }

    /// Validates all of a transition, and encodes its action.
    pub(crate) fn validate_transition<A: Action>(
        &self,
        transition: &Transition<'_, [f64], A::Borrowed>,
        encoded_action: &mut [f32],
    ) -> Result<(), AgentError> {
        self.validate_observation("observation", transition.observation)?;
        self.validate_observation("next observation", transition.next_observation)?;
        AgentError::check_finite("reward", &[transition.reward], self.get_current_step())?;
        transition.next_legal.check(self.actions.get_mask_length())?;
        A::encode(transition.action, &self.actions, encoded_action, self.get_current_step())
    }

    fn validate_observation(&self, what: &'static str, observation: &[f64]) -> Result<(), AgentError> {
        let dimensions = &self.encoder.dimensions;
        if observation.len() != dimensions.len() {
            return Err(AgentError::WrongLength {
                what,
                expected: dimensions.len(),
                found: observation.len(),
            });
        }
        observation.iter().zip(dimensions).try_for_each(|(&value, dimension)| {
            AgentError::check_finite(what, &[saturate_reading(value, dimension)], self.get_current_step())
        })
    }
}
