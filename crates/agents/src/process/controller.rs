//! A policy with its memory and its baseline.

use alloc::vec::Vec;

use approx_fn::check_length;
use mdp_core::{AgentError, Legal, Policy, SettingError};
use serde::{Deserialize, Serialize};

use super::baseline::Baseline;
use super::state::{EpisodeState, write_readings};
use super::wrapping::Wrapping;
use crate::action::Action;
use crate::controller::Controller;
use crate::description::Description;

/// What is deployed from a [`ProcessAgent`](super::ProcessAgent).
///
/// Call [`reset`](Policy::reset) before each episode, and [`greedy`](Policy::greedy) once for each step of the
/// plant. An observation that is rejected leaves the memory as it was.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "StoredController<A>", bound = "A: Action")]
pub struct ProcessController<A = Vec<f64>> {
    wrapping: Wrapping,
    controller: Controller<A>,
    state: EpisodeState,
    #[serde(skip)]
    numbers: Vec<f64>,
    #[serde(skip)]
    action: A,
}

#[derive(Deserialize)]
#[serde(bound = "A: Action")]
struct StoredController<A> {
    wrapping: Wrapping,
    controller: Controller<A>,
    state: EpisodeState,
}

impl<A: Action> ProcessController<A> {
    pub(super) fn new(wrapping: Wrapping, controller: Controller<A>) -> Self {
        Self {
            state: EpisodeState::new(&wrapping),
            wrapping,
            controller,
            numbers: Vec::new(),
            action: A::default(),
        }
    }

    /// The memory and the baseline.
    pub fn get_wrapping(&self) -> &Wrapping {
        &self.wrapping
    }

    /// The policy inside them.
    pub fn get_controller(&self) -> &Controller<A> {
        &self.controller
    }

    /// The estimated return of an episode that starts at `observation`. It resets the memory.
    pub fn compute_start_value(&mut self, observation: &[f64]) -> Result<f64, AgentError> {
        self.reset();
        self.greedy(observation)?;
        self.reset();
        self.controller.value(&self.state.inputs)
    }
}

impl<A: Action> Policy<[f64], A::Borrowed> for ProcessController<A> {
    fn greedy_among(&mut self, observation: &[f64], legal: Legal<'_>) -> Result<&A::Borrowed, AgentError> {
        let Self { wrapping, controller, state, numbers, action } = self;
        write_readings(
            wrapping,
            "observation",
            observation,
            numbers,
            controller.get_description().get_current_step(),
        )?;
        state.advance(wrapping, numbers);
        if is_decision_due(state, legal) {
            A::write_numbers(controller.greedy_among(&state.inputs, legal)?, &mut state.decision);
        }
        state.compute_action(wrapping, numbers);
        state.record_action(wrapping, numbers);
        action.read_numbers(numbers);
        Ok(A::borrow(action))
    }

    fn reset(&mut self) {
        self.state.is_running = false;
    }
}

/// The baseline of a [`Wrapping`] without a residual, to compare a [`ProcessController`] with.
#[derive(Clone, Debug)]
pub struct BaselineController {
    wrapping: Wrapping,
    state: EpisodeState,
    numbers: Vec<f64>,
}

impl BaselineController {
    /// `None` if `wrapping` is invalid, or has no baseline or an external one.
    pub fn new(wrapping: Wrapping) -> Option<Self> {
        let is_built_in =
            matches!(wrapping.settings.baseline, Some(Baseline::Pid(_) | Baseline::StateFeedback(_)));
        (is_built_in && wrapping.validate(false).is_ok()).then(|| Self {
            state: EpisodeState::new(&wrapping),
            wrapping,
            numbers: Vec::new(),
        })
    }
}

impl Policy<[f64], [f64]> for BaselineController {
    fn greedy_among(&mut self, observation: &[f64], _: Legal<'_>) -> Result<&[f64], AgentError> {
        let Self { wrapping, state, numbers } = self;
        write_readings(wrapping, "observation", observation, numbers, 1)?;
        state.advance(wrapping, numbers);
        state.compute_action(wrapping, numbers);
        Ok(numbers)
    }

    fn reset(&mut self) {
        self.state.is_running = false;
    }
}

/// Whether the held decision has expired, or has become illegal.
pub(super) fn is_decision_due(state: &EpisodeState, legal: Legal<'_>) -> bool {
    state.held_step_count == 0 || !legal.allows(state.decision[0] as usize)
}

/// Fails unless `wrapping` is valid, and its spaces are those of `policy`.
pub(super) fn validate_pair(wrapping: &Wrapping, policy: &Description) -> Result<(), SettingError> {
    wrapping.validate(policy.actions.is_discrete())?;
    check_length(
        "the policy's observation",
        policy.encoder.dimensions.len(),
        wrapping.get_layout().baseline.end,
    )?;
    check_length("the policy's action", policy.actions.get_encoded_length(), wrapping.action_bounds.len())
}

impl<A: Action> TryFrom<StoredController<A>> for ProcessController<A> {
    type Error = SettingError;

    fn try_from(
        StoredController { wrapping, controller, state }: StoredController<A>,
    ) -> Result<Self, SettingError> {
        validate_pair(&wrapping, controller.get_description())?;
        state.validate(&wrapping)?;
        Ok(Self { state, ..Self::new(wrapping, controller) })
    }
}
