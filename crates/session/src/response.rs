//! The response of a plant over time, under a controller and under its baseline alone.

use agents::process::{Baseline, BaselineController, Wrapping};
use experiments::plot::Plot;
use experiments::stats::rounded;
use export::SignalNames;
use itertools::Itertools;
use mdp_core::{AgentError, Cancellation, Policy, Stream};
use serde::Serialize;

use crate::environment::Slot;
use crate::error::{Error, Result};
use crate::family::Simulation;
use crate::learner::{ControlPolicy, TypedPolicy};
use crate::report::{Metric, Plots};

/// An error has settled once it stays within this fraction of its largest magnitude.
const SETTLING_BAND: f64 = 0.05;
/// The maximum number of points on a line of a plot.
const MAX_POINTS: usize = 5000;

/// A controller with continuous actions, and its baseline if that is built in.
pub(crate) struct Comparison {
    controller: ControlPolicy<Vec<f64>>,
    wrapping: Option<Wrapping>,
    names: SignalNames,
}

/// One episode, as a series for each signal.
#[derive(Default)]
struct Response {
    observations: Vec<Vec<f64>>,
    actions: Vec<Vec<f64>>,
    cost: f64,
}

/// Means over episodes and signals. Those of errors are `None` if no observation is known to be one.
#[derive(Debug, Default, PartialEq, Serialize)]
struct ResponseMetrics {
    cost: f64,
    steady_state_error: Option<f64>,
    overshoot: Option<f64>,
    settling_steps: Option<f64>,
    action_rate: f64,
}

impl Comparison {
    /// `None` unless `policy` has continuous actions.
    pub fn new(policy: Option<TypedPolicy>, names: SignalNames) -> Option<Self> {
        let TypedPolicy::Continuous(controller) = policy? else { return None };
        let wrapping = match &controller {
            ControlPolicy::Process(process) => Some(process.get_wrapping().clone()),
            ControlPolicy::Network(_) | ControlPolicy::Tiles(_) => None,
        };
        Some(Self { controller, wrapping, names })
    }

    /// The metrics `response` and `baseline_response`, on the episodes of an evaluation with this `seed`.
    pub fn compute_metrics(
        &self,
        simulation: &mut Simulation,
        episode_count: usize,
        seed: u64,
        cancellation: &Cancellation,
    ) -> Result<Vec<Metric>> {
        let action_space = simulation.environment.get_spaces().action;
        let action_ranges: Vec<f64> =
            action_space.dimensions("action_space")?.iter().map(|bounds| bounds.high - bounds.low).collect();
        let labels = [("response", "Controller"), ("baseline_response", "Baseline")];
        let mut metrics = Vec::new();
        for (mut policy, (key, label)) in self.list_policies().zip(labels) {
            let mut totals = ResponseTotals::default();
            for episode in 0..episode_count as u64 {
                let response = record_response(&mut *policy, simulation, episode, seed, cancellation)?;
                totals.add_response(&response, &self.list_error_indices(), &action_ranges);
            }
            let means = totals.compute_means();
            let text = format!("{label}: {}", means.format(self.names.sample_time));
            metrics.push(Metric {
                key,
                value: serde_json::to_value(means).map_err(Error::output)?,
                text: Some(text),
            });
        }
        Ok(metrics)
    }

    /// The errors, or else all observations, and the actions, in the first episode of an evaluation.
    pub fn build_plots(&self, simulation: &mut Simulation, seed: u64) -> Result<Plots> {
        let SignalNames { observations, actions, sample_time } = &self.names;
        let error_indices = self.list_error_indices();
        let time_label = if sample_time.is_some() { "time (s)" } else { "step" };
        let value_label = if error_indices.is_empty() { "observation" } else { "error from the set point" };
        let mut response_plot = Plot::new("Response", time_label, value_label);
        let mut action_plot = Plot::new("Action", time_label, "action");
        for (mut policy, suffix) in self.list_policies().zip(["", ", baseline"]) {
            let response = record_response(&mut *policy, simulation, 0, seed, &Cancellation::default())?;
            let add_line = |plot: Plot, names: &[String], kind: &str, index: usize, series: &[f64]| {
                let name = names.get(index).cloned().unwrap_or_else(|| format!("{kind} {index}"));
                let points = series.iter().enumerate().step_by(series.len().div_ceil(MAX_POINTS));
                plot.line(
                    name + suffix,
                    points.map(|(step, &value)| (step as f64 * sample_time.unwrap_or(1.0), value)),
                )
            };
            for (index, series) in response.observations.iter().enumerate() {
                if error_indices.is_empty() || error_indices.contains(&index) {
                    response_plot = add_line(response_plot, observations, "observation", index, series);
                }
            }
            for (index, series) in response.actions.iter().enumerate() {
                action_plot = add_line(action_plot, actions, "action", index, series);
            }
        }
        Ok(vec![("response", response_plot), ("action", action_plot)])
    }

    /// The controller, then the baseline.
    fn list_policies(&self) -> impl Iterator<Item = Box<dyn Policy<[f64], [f64]>>> {
        let baseline = self.wrapping.clone().and_then(BaselineController::new);
        let controller: Box<dyn Policy<[f64], [f64]>> = Box::new(self.controller.clone());
        std::iter::once(controller).chain(baseline.map(|baseline| Box::new(baseline) as _))
    }

    /// The observations that are integrated, or are the errors of a PID.
    fn list_error_indices(&self) -> Vec<usize> {
        let Some(Wrapping { settings, .. }) = &self.wrapping else { return Vec::new() };
        let pid_indices =
            if let Some(Baseline::Pid(pid)) = &settings.baseline { &pid.error_indices[..] } else { &[] };
        settings.integrated_observations.iter().chain(pid_indices).copied().unique().collect()
    }
}

/// Runs the episode at `episode_index` of an evaluation with this `seed`. It has at least one step.
fn record_response(
    policy: &mut dyn Policy<[f64], [f64]>,
    Simulation { environment, evaluation }: &mut Simulation,
    episode_index: u64,
    seed: u64,
    cancellation: &Cancellation,
) -> Result<Response> {
    let append_sample = |signals: &mut Vec<Vec<f64>>, values: &[f64]| {
        signals.resize(values.len(), Vec::new());
        signals.iter_mut().zip(values).for_each(|(series, &value)| series.push(value));
    };
    let mut slots = [Slot::default()];
    let mut response = Response::default();
    let seed = Stream::Run(episode_index).seed(Stream::Evaluation.seed(seed));
    environment.reset(Some(seed), &mut slots).map_err(Error::Environment)?;
    policy.reset();
    for step in 1..=evaluation.time_limit.max(1) {
        cancellation.check()?;
        let [slot] = &mut slots;
        policy.greedy(&slot.observation)?.clone_into(&mut slot.action);
        append_sample(&mut response.observations, &slot.observation);
        append_sample(&mut response.actions, &slot.action);
        environment.step(&mut slots, &mut || ()).map_err(Error::Environment)?;
        AgentError::check_finite("reward", &[slots[0].reward], step)?;
        response.cost -= slots[0].reward;
        if slots[0].status.is_over() {
            break;
        }
    }
    Ok(response)
}

/// Sums over episodes and signals.
#[derive(Default)]
struct ResponseTotals {
    episode_count: f64,
    cost: f64,
    action_rate: f64,
    error_count: f64,
    steady_state_error: f64,
    initial_error: f64,
    overshoot: f64,
    settling_steps: f64,
}

impl ResponseTotals {
    fn add_response(&mut self, response: &Response, error_indices: &[usize], action_ranges: &[f64]) {
        self.episode_count += 1.0;
        self.cost += response.cost;
        for (actions, range) in response.actions.iter().zip(action_ranges) {
            let tail = get_last_quarter(actions);
            let total_change: f64 =
                tail.array_windows().map(|[earlier, later]| (later - earlier).abs()).sum();
            self.action_rate +=
                total_change / (range * ((tail.len() - 1).max(1) * action_ranges.len()) as f64);
        }
        for errors in error_indices.iter().map(|&index| &response.observations[index]) {
            let tail = get_last_quarter(errors);
            let band = SETTLING_BAND * errors.iter().map(|error| error.abs()).fold(0.0, f64::max);
            self.error_count += 1.0;
            self.steady_state_error += (tail.iter().sum::<f64>() / tail.len() as f64).abs();
            self.initial_error += errors[0].abs();
            self.overshoot += errors.iter().map(|error| -errors[0].signum() * error).fold(0.0, f64::max);
            self.settling_steps +=
                errors.iter().rposition(|error| error.abs() > band).map_or(0, |step| step + 1) as f64;
        }
    }

    /// The overshoot is a ratio of sums, so that an episode that starts near its set point cannot dominate it.
    fn compute_means(&self) -> ResponseMetrics {
        let divide = |total: f64, divisor: f64| (divisor > 0.0).then(|| total / divisor);
        ResponseMetrics {
            cost: self.cost / self.episode_count,
            steady_state_error: divide(self.steady_state_error, self.error_count),
            overshoot: divide(self.overshoot, self.initial_error),
            settling_steps: divide(self.settling_steps, self.error_count),
            action_rate: self.action_rate / self.episode_count,
        }
    }
}

fn get_last_quarter(series: &[f64]) -> &[f64] {
    &series[3 * series.len() / 4..]
}

impl ResponseMetrics {
    fn format(&self, sample_time: Option<f64>) -> String {
        let (step_duration, unit) = sample_time.map_or((1.0, "steps"), |time| (time, "s"));
        let parts = [
            Some(format!("cost {}", rounded(self.cost))),
            self.steady_state_error.map(|error| format!("steady-state error {}", rounded(error))),
            self.overshoot.map(|fraction| format!("overshoot {}%", rounded(100.0 * fraction))),
            self.settling_steps
                .map(|steps| format!("settling time {} {unit}", rounded(steps * step_duration))),
            Some(format!("action rate {}%", rounded(100.0 * self.action_rate))),
        ];
        parts.into_iter().flatten().join(", ")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn metrics_match_a_hand_worked_response() {
        let errors = vec![-4.0, -2.0, 1.0, 0.5, 0.125, 0.0, 0.0, -0.125];
        let actions = vec![9.0, 0.0, 0.0, 0.0, 0.0, 0.0, 3.0, 5.0];
        let response =
            Response { observations: vec![vec![7.0; 8], errors], actions: vec![actions], cost: 6.0 };
        let mut totals = ResponseTotals::default();
        totals.add_response(&response, &[1], &[8.0]);
        let expected = ResponseMetrics {
            cost: 6.0,
            steady_state_error: Some(0.0625),
            overshoot: Some(0.25),
            settling_steps: Some(4.0),
            action_rate: 0.25,
        };
        assert_eq!(totals.compute_means(), expected);
    }
}
