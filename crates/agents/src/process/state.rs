//! What the wrappers remember within one episode.

use alloc::vec;
use alloc::vec::Vec;

use approx_fn::check_length;
use mdp_core::setting::check;
use mdp_core::{AgentError, SettingError};
use serde::{Deserialize, Serialize};

use super::baseline::LoopState;
use super::wrapping::Wrapping;
use crate::encoder::saturate_reading;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EpisodeState {
    /// The wrapped learner's observation at the latest decision.
    pub inputs: Vec<f64>,
    /// The learner's latest decision: the action, or the residual.
    pub decision: Vec<f64>,
    /// The action of the previous step.
    pub previous_action: Vec<f64>,
    /// The number of steps that the latest decision has been held for. At 0 a new one is due.
    pub held_step_count: usize,
    pub is_running: bool,
    integrals: Vec<f64>,
    baseline_output: Vec<f64>,
    loops: Vec<LoopState>,
}

impl EpisodeState {
    pub fn new(wrapping: &Wrapping) -> Self {
        let (layout, action_count) = (wrapping.get_layout(), wrapping.action_bounds.len());
        Self {
            inputs: vec![0.0; layout.baseline.end],
            decision: vec![0.0; action_count],
            previous_action: vec![0.0; action_count],
            held_step_count: 0,
            is_running: false,
            integrals: vec![0.0; layout.integrals.len()],
            baseline_output: vec![0.0; action_count],
            loops: vec![LoopState::default(); action_count],
        }
    }

    pub fn validate(&self, wrapping: &Wrapping) -> Result<(), SettingError> {
        let count_elements = |state: &Self| {
            [&state.inputs, &state.decision, &state.previous_action, &state.integrals, &state.baseline_output]
                .map(Vec::len)
                .into_iter()
                .chain([state.loops.len()])
        };
        check("held_step_count", self.held_step_count, 0..wrapping.settings.action_repeat)?;
        count_elements(self)
            .zip(count_elements(&Self::new(wrapping)))
            .try_for_each(|(length, expected)| check_length("a part of the episode state", length, expected))
    }

    /// Takes in the validated `readings` of the next step, which starts an episode unless one `is_running`.
    /// `inputs` is updated if a decision is due.
    pub fn advance(&mut self, wrapping: &Wrapping, readings: &[f64]) {
        let settings = &wrapping.settings;
        let is_first = !core::mem::replace(&mut self.is_running, true);
        if is_first {
            self.held_step_count = 0;
            self.integrals.fill(0.0);
            self.loops.fill(LoopState::default());
        }
        for (integral, &index) in self.integrals.iter_mut().zip(&settings.integrated_observations) {
            let limit = wrapping.get_integral_limit(index);
            *integral = (*integral + readings[index] / settings.action_repeat as f64).clamp(-limit, limit);
        }
        if let Some(baseline) = &settings.baseline {
            for (index, (output, state)) in self.baseline_output.iter_mut().zip(&mut self.loops).enumerate() {
                *output = baseline.compute_output(readings, index, &wrapping.action_bounds, state);
            }
        }
        if is_first {
            self.start_history(wrapping, readings);
        }
        if self.held_step_count == 0 {
            self.update_inputs(wrapping, readings);
        }
    }

    /// Writes the plant's action for the current `decision`.
    pub fn compute_action(&self, wrapping: &Wrapping, action: &mut Vec<f64>) {
        let terms = self.decision.iter().zip(&self.baseline_output).zip(&wrapping.action_bounds);
        action.clear();
        action.extend(
            terms.map(|((decision, baseline), bounds)| (baseline + decision).clamp(bounds.low, bounds.high)),
        );
    }

    /// Sets `decision` to the one that gives `action`.
    pub fn infer_decision(&mut self, action: &[f64]) {
        for ((decision, action), baseline) in self.decision.iter_mut().zip(action).zip(&self.baseline_output)
        {
            *decision = action - baseline;
        }
    }

    /// Records that `action` was executed for one step.
    pub fn record_action(&mut self, wrapping: &Wrapping, action: &[f64]) {
        self.previous_action.copy_from_slice(action);
        self.held_step_count = (self.held_step_count + 1) % wrapping.settings.action_repeat;
    }

    /// The history of a plant that has been at rest, under the baseline's action or the midpoint of the range.
    fn start_history(&mut self, wrapping: &Wrapping, readings: &[f64]) {
        for (index, action) in self.previous_action.iter_mut().enumerate() {
            let midpoint = wrapping.action_bounds[index].denormalise(0.0);
            *action =
                if wrapping.settings.baseline.is_some() { self.baseline_output[index] } else { midpoint };
        }
        let layout = wrapping.get_layout();
        self.inputs[layout.observation.clone()].copy_from_slice(&readings[layout.observation]);
        self.inputs[layout.changes].fill(0.0);
        for action in self.inputs[layout.actions].chunks_exact_mut(self.previous_action.len()) {
            action.copy_from_slice(&self.previous_action);
        }
    }

    fn update_inputs(&mut self, wrapping: &Wrapping, readings: &[f64]) {
        let layout = wrapping.get_layout();
        let (observation, others) = self.inputs.split_at_mut(layout.observation.end);
        let changes =
            readings.iter().zip(&*observation).zip(&wrapping.observations).map(|((new, old), dimension)| {
                if dimension.periodic {
                    libm::remainder(new - old, dimension.high - dimension.low)
                } else {
                    new - old
                }
            });
        push_front(&mut others[..layout.changes.len()], changes);
        observation.copy_from_slice(&readings[layout.observation]);
        push_front(&mut self.inputs[layout.actions], self.previous_action.iter().copied());
        self.inputs[layout.integrals].copy_from_slice(&self.integrals);
        self.inputs[layout.baseline.clone()].copy_from_slice(&self.baseline_output[..layout.baseline.len()]);
    }
}

/// Shifts `history`, which may be empty, to make room for `latest` at its start.
fn push_front(history: &mut [f64], latest: impl ExactSizeIterator<Item = f64>) {
    history.rotate_right(latest.len().min(history.len()));
    history.iter_mut().zip(latest).for_each(|(slot, value)| *slot = value);
}

/// Writes `observation` to `readings` with infinite values saturated. Fails if it is invalid even so.
pub fn write_readings(
    wrapping: &Wrapping,
    what: &'static str,
    observation: &[f64],
    readings: &mut Vec<f64>,
    step: u64,
) -> Result<(), AgentError> {
    readings.clear();
    readings.extend_from_slice(observation);
    for (reading, dimension) in readings.iter_mut().zip(&wrapping.observations) {
        *reading = saturate_reading(*reading, dimension);
    }
    AgentError::check_vector(what, readings, wrapping.observations.len(), step)
}
