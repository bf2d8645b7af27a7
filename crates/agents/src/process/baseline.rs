//! Conventional controllers, on top of which a residual is learned.

use alloc::vec::Vec;

use approx_fn::check_length;
use mdp_core::setting::{STEP, check};
use mdp_core::{Dimension, SettingError};
use serde::{Deserialize, Serialize};

/// An existing controller. Its output is limited to the action bounds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Baseline {
    /// One PID loop for each action.
    Pid(Pid),
    /// A linear state feedback, such as an LQR.
    StateFeedback(StateFeedback),
    /// The caller runs the controller, and appends its output to each observation.
    External,
}

/// One number for all actions, or one for each.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "a number, or a list with one number for each action")]
pub enum PerAction {
    /// The same for all.
    Shared(f64),
    /// In the order of the actions.
    Each(Vec<f64>),
}

/// `u = bias + kp e + Σ ki e + kd d`, where `d` is the filtered change of the error `e` in one step.
///
/// The gains are per step: for a sample time `T`, `ki = Ki T` and `kd = Kd / T`. The sum covers the earlier
/// steps, except those in which it would have pushed a saturated output further (anti-windup).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Pid {
    /// For each action, the index of the observation that is its error: the set point less the measurement.
    pub error_indices: Vec<usize>,
    /// The proportional gain.
    pub kp: PerAction,
    /// The integral gain.
    pub ki: PerAction,
    /// The derivative gain.
    pub kd: PerAction,
    /// The output at zero error.
    pub bias: PerAction,
    /// The fraction by which `d` approaches the latest change, in (0, 1]. Default: 0.1.
    pub derivative_filter: f64,
}

/// `u = bias − gain · observation`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StateFeedback {
    /// One row for each action, with one entry for each observation.
    pub gain: Vec<Vec<f64>>,
    /// The output at a zero observation.
    #[serde(default)]
    pub bias: PerAction,
}

/// The state of one PID loop.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct LoopState {
    integral: f64,
    derivative: f64,
    previous_error: Option<f64>,
}

impl Default for Pid {
    fn default() -> Self {
        let [kp, ki, kd, bias] = core::array::from_fn(|_| PerAction::default());
        Self { error_indices: Vec::new(), kp, ki, kd, bias, derivative_filter: 0.1 }
    }
}

impl Default for PerAction {
    fn default() -> Self {
        Self::Shared(0.0)
    }
}

impl From<f64> for PerAction {
    fn from(value: f64) -> Self {
        Self::Shared(value)
    }
}

impl PerAction {
    /// The number for the action at `index`.
    pub fn get_value(&self, index: usize) -> f64 {
        match self {
            Self::Shared(value) => *value,
            Self::Each(values) => values[index],
        }
    }

    fn validate(&self, field: &str, action_count: usize) -> Result<(), SettingError> {
        if let Self::Each(values) = self {
            check_length(field, values.len(), action_count)?;
        }
        (0..action_count).try_for_each(|index| check(field, self.get_value(index), f64::MIN..=f64::MAX))
    }
}

impl Baseline {
    pub(super) fn validate(&self, observation_count: usize, action_count: usize) -> Result<(), SettingError> {
        match self {
            Self::Pid(Pid { error_indices, kp, ki, kd, bias, derivative_filter }) => {
                let field = "baseline.pid.error_indices";
                check_length(field, error_indices.len(), action_count)?;
                error_indices.iter().try_for_each(|&index| check(field, index, 0..observation_count))?;
                check("baseline.pid.derivative_filter", *derivative_filter, STEP)?;
                [
                    ("baseline.pid.kp", kp),
                    ("baseline.pid.ki", ki),
                    ("baseline.pid.kd", kd),
                    ("baseline.pid.bias", bias),
                ]
                .into_iter()
                .try_for_each(|(field, values)| values.validate(field, action_count))
            }
            Self::StateFeedback(StateFeedback { gain, bias }) => {
                let field = "baseline.state_feedback.gain";
                check_length(field, gain.len(), action_count)?;
                gain.iter().try_for_each(|row| {
                    check_length("a row of baseline.state_feedback.gain", row.len(), observation_count)
                })?;
                gain.iter().flatten().try_for_each(|&entry| check(field, entry, f64::MIN..=f64::MAX))?;
                bias.validate("baseline.state_feedback.bias", action_count)
            }
            Self::External => Ok(()),
        }
    }

    /// Advances the loop of the action at `index` by one step, and returns its output.
    pub(super) fn compute_output(
        &self,
        observation: &[f64],
        index: usize,
        bounds: &[Dimension],
        state: &mut LoopState,
    ) -> f64 {
        let Dimension { low, high, .. } = bounds[index];
        let output = match self {
            Self::Pid(pid) => {
                let error = observation[pid.error_indices[index]];
                let change = error - state.previous_error.replace(error).unwrap_or(error);
                state.derivative += pid.derivative_filter * (change - state.derivative);
                let [kp, ki, kd, bias] =
                    [&pid.kp, &pid.ki, &pid.kd, &pid.bias].map(|values| values.get_value(index));
                let output = bias + kp * error + state.integral + kd * state.derivative;
                let excess = output - output.clamp(low, high);
                if excess * ki * error <= 0.0 {
                    state.integral += ki * error;
                }
                output
            }
            Self::StateFeedback(StateFeedback { gain, bias }) => {
                bias.get_value(index)
                    - gain[index].iter().zip(observation).map(|(gain, value)| gain * value).sum::<f64>()
            }
            Self::External => observation[observation.len() - bounds.len() + index],
        };
        output.max(low).min(high)
    }
}

#[cfg(test)]
mod tests {
    use alloc::vec;

    use super::*;

    #[test]
    fn a_pid_matches_hand_worked_steps_and_does_not_wind_up() {
        let (kp, ki, kd, bias) = (2.0.into(), 0.5.into(), 4.0.into(), 1.0.into());
        let pid = Baseline::Pid(Pid { error_indices: vec![1], kp, ki, kd, bias, derivative_filter: 0.5 });
        let mut state = LoopState::default();
        let outputs = [1.0, 2.0, 10.0, 10.0, 0.0, 0.0]
            .map(|error| pid.compute_output(&[7.0, error], 0, &[Dimension::new(-20.0, 10.0)], &mut state));
        // The integral stays at 1.5 while the output saturates, and d is 0, 0.5, 4.25, 2.125, −3.9375, −1.96875.
        assert_eq!(outputs, [3.0, 7.5, 10.0, 10.0, -13.25, -5.375]);
    }
}
