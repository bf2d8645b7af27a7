//! The results of training and evaluation.

use mdp_core::{Budget, Note};
use serde::{Deserialize, Serialize, Serializer};

use crate::settings::Settings;

/// The amount of training done.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TrainingCounters {
    /// The number of steps taken.
    pub steps: u64,
    /// The number of episodes that have ended.
    pub episodes: u64,
    /// The time spent learning, excluding evaluation.
    pub seconds: f64,
}

impl TrainingCounters {
    /// The count in the unit of `budget`.
    pub fn get_count(&self, budget: Budget) -> u64 {
        match budget {
            Budget::Steps(_) => self.steps,
            Budget::Episodes(_) => self.episodes,
        }
    }
}

/// The state of a run in progress.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Progress {
    /// The training so far, including that of earlier runs.
    pub counters: TrainingCounters,
    /// The total at which this run stops, at the latest.
    pub limit: Budget,
    /// When the success test first passed.
    pub first_pass: Option<TrainingCounters>,
    /// The return of the latest training episode.
    pub last_return: Option<f64>,
    /// The mean return of the best policy in its test.
    pub best_return: Option<f64>,
}

/// Why a run stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum StopReason {
    /// The given budget was used.
    Budget,
    /// A policy passed the success test, and the pass was confirmed.
    Solved,
    /// No budget was given, and the problem's default budget was used.
    Cap,
    /// The callback asked to stop.
    Callback,
    /// The run was cancelled.
    Cancelled,
}

/// The result of all training so far. It serialises to what `train --json` prints.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The problem's name or path.
    pub problem: String,
    /// The agent's name.
    pub agent: String,
    /// The seed.
    pub seed: u64,
    /// Every setting in force.
    pub settings: Settings,
    /// The number of steps taken.
    pub steps: u64,
    /// The number of episodes that have ended.
    pub episodes: u64,
    /// The time spent learning, excluding evaluation.
    pub seconds: f64,
    /// Why the latest run stopped, if it finished without an error and nothing was learned since.
    pub stop_reason: Option<StopReason>,
    /// The total at which that run would have stopped, at the latest.
    #[serde(skip)]
    pub limit: Option<Budget>,
    /// The success criterion in words, if there is one.
    pub success_test: Option<String>,
    /// Whether the selected policy meets that criterion in the final evaluation.
    pub solved: Option<bool>,
    /// When the success test first passed.
    pub first_pass: Option<TrainingCounters>,
    /// The selected policy's mean return in the final evaluation, whose episodes had no part in
    /// selecting it. `None` if there was no such evaluation.
    pub evaluation_return: Option<f64>,
    /// The number of episodes in that evaluation.
    pub evaluation_episodes: usize,
    /// The steps of all tests and evaluations. Nothing is learned from them.
    pub evaluation_steps: u64,
    /// Results that are specific to the kind of problem.
    #[serde(flatten, serialize_with = "serialize_metrics")]
    pub metrics: Vec<Metric>,
    /// Qualifications of these results.
    pub notes: Vec<Note>,
    /// The length of each training episode.
    pub episode_steps: Vec<u64>,
    /// The return of each training episode.
    pub episode_returns: Vec<f64>,
}

/// The performance of the selected policy on new episodes. It serialises to what `evaluate --json` prints.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Evaluation {
    /// The number of episodes.
    pub episodes: usize,
    /// Their mean return.
    pub mean_return: f64,
    /// The 95% confidence interval of that mean. One episode gives none.
    pub interval: Option<[f64; 2]>,
    /// Their mean length.
    pub mean_steps: f64,
    /// The number of episodes that a time limit truncated.
    pub cut_off: usize,
    /// The success criterion in words, if there is one.
    pub success_test: Option<String>,
    /// Whether the policy meets that criterion.
    pub solved: Option<bool>,
    /// Results that are specific to the kind of problem.
    #[serde(flatten, serialize_with = "serialize_metrics")]
    pub metrics: Vec<Metric>,
    /// Qualifications of these results.
    pub notes: Vec<Note>,
    /// The return of each episode.
    pub episode_returns: Vec<f64>,
}

/// A result that only some problems have, such as the length of a tour.
#[derive(Clone, Debug, PartialEq)]
pub struct Metric {
    /// Its field in JSON output.
    pub key: &'static str,
    /// The value of that field.
    pub value: serde_json::Value,
    /// Its line in text output, if it has one.
    pub text: Option<String>,
}

/// Plots, each with the stem of its file name.
pub type Plots = Vec<(&'static str, experiments::plot::Plot)>;

fn serialize_metrics<S: Serializer>(metrics: &[Metric], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(metrics.iter().map(|metric| (metric.key, &metric.value)))
}
