//! The measurements of one run.

use mdp_core::{Episode, Note};
use serde::{Deserialize, Serialize};

use crate::stats::Outcome;

/// The named metrics and learning curves of one run.
///
/// The first metric is the one that a [search](crate::tune) optimises by default. A NaN or an
/// infinity anywhere marks the run as diverged.
///
/// ```
/// use experiments::Record;
///
/// let record = Record::new()
///     .time_to_goal("episodes to pass", None, 3.0)
///     .score("evaluation return", -140.0)
///     .curve("return", [-900.0, -400.0, -150.0]);
/// assert!(record.outcome("episodes to pass").unwrap().is_censored());
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[must_use]
pub struct Record {
    #[serde(rename = "measures")]
    pub(crate) metrics: Vec<(String, Measurement)>,
    pub(crate) curves: Vec<(String, Vec<f64>)>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) notes: Vec<Note>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Measurement {
    Score(f64),
    Cost(f64),
    TimeToGoal { reached: Option<f64>, limit: f64 },
    Regret { average: f64, reference: f64 },
}

/// Decides which values of a metric are better, and which statistics apply to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MetricKind {
    Score,
    Cost,
    TimeToGoal,
}

impl Record {
    /// An empty record.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a metric for which higher is better.
    pub fn score(self, name: impl Into<String>, value: f64) -> Self {
        self.add_metric(name, Measurement::Score(value))
    }

    /// Adds a metric for which lower is better.
    pub fn cost(self, name: impl Into<String>, value: f64) -> Self {
        self.add_metric(name, Measurement::Cost(value))
    }

    /// Adds the steps or episodes after which a goal was `reached`. If it never was, the run is
    /// censored at `limit`, its budget.
    pub fn time_to_goal(self, name: impl Into<String>, reached: Option<f64>, limit: f64) -> Self {
        self.add_metric(name, Measurement::TimeToGoal { reached, limit })
    }

    /// Adds the regret `reference − average`, where `average` is the mean score during training.
    ///
    /// Pass the run's final score as `reference`. The [`Results`](crate::Results) replace it with one
    /// value for the whole problem: the highest mean reference of any variant.
    pub fn regret(self, name: impl Into<String>, average: f64, reference: f64) -> Self {
        self.add_metric(name, Measurement::Regret { average, reference })
    }

    /// Adds a learning curve, with one value per episode.
    pub fn curve(mut self, name: impl Into<String>, values: impl IntoIterator<Item = f64>) -> Self {
        self.curves.push((name.into(), values.into_iter().collect()));
        self
    }

    /// Adds the curves `return` and `steps` of a training run.
    pub fn episodes(self, episodes: &[Episode]) -> Self {
        self.curve("return", episodes.iter().map(|episode| episode.total_reward))
            .curve("steps", episodes.iter().map(|episode| episode.steps as f64))
    }

    /// Adds a note that qualifies this run. The results keep each problem's first note with each code.
    pub fn note(mut self, note: Note) -> Self {
        self.notes.push(note);
        self
    }

    /// The metric called `name`.
    pub fn outcome(&self, name: &str) -> Option<Outcome> {
        find_by_name(&self.metrics, name).map(|measurement| measurement.outcome())
    }

    /// The curve called `name`.
    pub fn values(&self, name: &str) -> Option<&[f64]> {
        find_by_name(&self.curves, name).map(Vec::as_slice)
    }

    /// Fails with a message that names the first metric or curve that is not finite.
    pub(crate) fn check_finite(&self) -> Result<(), String> {
        let metrics = self.metrics.iter().flat_map(|(name, measurement)| {
            measurement
                .limit()
                .into_iter()
                .chain([measurement.outcome().value()])
                .map(move |value| (name, value))
        });
        let curves =
            self.curves.iter().flat_map(|(name, values)| values.iter().map(move |&value| (name, value)));
        match metrics.chain(curves).find(|(_, value)| !value.is_finite()) {
            Some((name, value)) => Err(format!("diverged: `{name}` is {value}")),
            None => Ok(()),
        }
    }

    fn add_metric(mut self, name: impl Into<String>, measurement: Measurement) -> Self {
        self.metrics.push((name.into(), measurement));
        self
    }
}

impl Measurement {
    pub fn outcome(self) -> Outcome {
        match self {
            Self::Score(value) | Self::Cost(value) => Outcome::Observed(value),
            Self::TimeToGoal { reached, limit } => Outcome::new(reached, limit),
            Self::Regret { average, reference } => Outcome::Observed(reference - average),
        }
    }

    pub fn kind(self) -> MetricKind {
        match self {
            Self::Score(_) => MetricKind::Score,
            Self::Cost(_) | Self::Regret { .. } => MetricKind::Cost,
            Self::TimeToGoal { .. } => MetricKind::TimeToGoal,
        }
    }

    /// The censoring time, if this is a time to a goal.
    pub fn limit(self) -> Option<f64> {
        match self {
            Self::Score(_) | Self::Cost(_) | Self::Regret { .. } => None,
            Self::TimeToGoal { limit, .. } => Some(limit),
        }
    }
}

impl MetricKind {
    /// Converts `value` so that lower is better.
    pub fn convert_to_loss(self, value: f64) -> f64 {
        if self == Self::Score { -value } else { value }
    }
}

/// Searches a short association list.
pub(crate) fn find_by_name<'a, T>(items: &'a [(String, T)], name: &str) -> Option<&'a T> {
    items.iter().find(|(item_name, _)| item_name == name).map(|(_, item)| item)
}
