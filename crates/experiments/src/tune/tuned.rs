//! The result of a search.

use std::fmt;

use super::ranking::Ranking;
use crate::group::Group;
use crate::plot::Plot;
use crate::report::{Report, Table};
use crate::results::Results;
use crate::stats::{Comparison, compare_paired};
use crate::variant::{Changes, format_value};

/// The result of a [`Search`](super::Search).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Tuned {
    /// The agent and the problem.
    pub subject: String,
    /// The metric that was optimised.
    pub objective: String,
    /// The settings to use: `candidate` if the verdict is [`Verdict::Better`], and otherwise no change.
    pub winner: Changes,
    /// The settings that ranked first in the final. They are empty if the starting settings did.
    pub candidate: Changes,
    /// What the test says about `candidate`.
    pub verdict: Verdict,
    /// Each generation's mean objectives, from the best candidate to the worst. They were used for
    /// selection, so the best are biased.
    pub history: Vec<Vec<Option<f64>>>,
    /// Two groups, the starting settings and `candidate`, on seeds that the search never saw.
    pub test: Results,
}

/// How the best candidate compares with the starting settings, by a paired test at the 5% level.
///
/// It prints as a sentence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// It has a significantly better objective and no more failures, or significantly fewer failures.
    Better,
    /// The same holds for the starting settings.
    Worse,
    /// Neither holds.
    Inconclusive,
}

impl Verdict {
    pub(super) fn decide(ranking: &Ranking, candidate: &Group, start: &Group) -> Self {
        if is_better(ranking, candidate, start) {
            Self::Better
        } else if is_better(ranking, start, candidate) {
            Self::Worse
        } else {
            Self::Inconclusive
        }
    }
}

fn is_better(ranking: &Ranking, group: &Group, baseline: &Group) -> bool {
    const SIGNIFICANCE_LEVEL: f64 = 0.05;
    let is_lower = |test: Option<Comparison>| {
        test.is_some_and(|test| test.statistic < 0.0 && test.p < SIGNIFICANCE_LEVEL)
    };
    let list_failures =
        |group: &Group| group.runs.iter().map(|run| f64::from(run.record.is_err())).collect::<Vec<_>>();
    is_lower(compare_paired(&list_failures(group), &list_failures(baseline)))
        || (group.failures() <= baseline.failures() && is_lower(ranking.compare_groups(group, baseline)))
}

impl fmt::Display for Verdict {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Better => "On fresh seeds the winner did better than the starting settings.",
            Self::Worse => "On fresh seeds the best candidate did worse, so the starting settings are kept.",
            Self::Inconclusive => {
                "On fresh seeds no candidate was significantly better, so the starting settings are kept."
            }
        })
    }
}

impl Tuned {
    /// The verdict, the best candidate, the progress of the search, and the test.
    pub fn report(&self) -> Report {
        let mut report = Report::new(format!("Tuning {}", self.subject));
        report.text(self.verdict.to_string());
        if !self.candidate.is_empty() {
            let heading = if self.winner.is_empty() { "rejected value" } else { "winning value" };
            let rows = self.candidate.iter().map(|(key, value)| [key.clone(), format_value(value)]);
            report.table(Table::new(["setting", heading]).rows(rows));
        }
        let list_means = |max_count: usize| {
            (1..).zip(&self.history).flat_map(move |(generation, means)| {
                means.iter().take(max_count).flatten().map(move |&mean| (f64::from(generation), mean))
            })
        };
        let plot =
            Plot::new("The search, on its own seeds", "generation", format!("mean {}", self.objective));
        report.plot(plot.points("candidates", list_means(usize::MAX)).line("best", list_means(1)));
        report.append(self.test.report());
        report
    }
}
