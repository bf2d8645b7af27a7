//! The metrics of one run. Time is not among them, so that results repeat exactly.

use experiments::Record;
use experiments::stats::mean;
use mdp_core::{Budget, Note};
use serde::{Deserialize, Serialize};

use crate::report::{Metric, Report};

const STEPS_TO_PASS: &str = "steps to pass";
const EPISODES_TO_PASS: &str = "episodes to pass";
const EVALUATION_RETURN: &str = "evaluation return";
const TRAINING_RETURN: &str = "training return";
const INITIAL_RETURN: &str = "initial return";
const REGRET: &str = "regret";

/// The metrics that a search can optimise.
pub(super) const OBJECTIVES: [&str; 6] =
    [STEPS_TO_PASS, EPISODES_TO_PASS, EVALUATION_RETURN, TRAINING_RETURN, INITIAL_RETURN, REGRET];

/// The number of intervals over which the regret is integrated.
const REGRET_INTERVAL_COUNT: u32 = 20;

/// How long one run trains, and what it measures.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct RunProtocol {
    pub(super) budget: Option<Budget>,
    /// Whether to measure the initial return and the regret. Both need a budget.
    pub(super) measures_transfer: bool,
    /// Whether the first metric is the steps to pass, even under a budget of episodes.
    pub(super) lists_steps_first: bool,
}

/// The evaluation return after a fraction of the budget.
struct Checkpoint {
    fraction: f64,
    evaluation_return: Option<f64>,
}

impl RunProtocol {
    /// Measures one run. `train` must train one agent for the given additional budget, and report on it.
    ///
    /// The record omits the `known_notes`, which the experiment reports once for all runs.
    pub fn measure_run<E>(
        &self,
        known_notes: &[Note],
        mut train: impl FnMut(Option<Budget>) -> Result<Report, E>,
    ) -> Result<Record, E> {
        let Some(budget) = self.budget.filter(|_| self.measures_transfer) else {
            return Ok(self.convert_report(train(self.budget)?, known_notes));
        };
        let (Budget::Steps(total) | Budget::Episodes(total)) = budget;
        let mut report = train(Some(replace_amount(budget, 0)))?;
        let mut checkpoints = vec![Checkpoint { fraction: 0.0, evaluation_return: report.evaluation_return }];
        for index in 1..=REGRET_INTERVAL_COUNT {
            // The spacing is quadratic, because the return changes fastest at the start.
            let end = (u128::from(total) * u128::from(index.pow(2))
                / u128::from(REGRET_INTERVAL_COUNT.pow(2))) as u64;
            let done = if let Budget::Steps(_) = budget { report.steps } else { report.episodes };
            if end > done {
                let first_pass = report.first_pass;
                report = train(Some(replace_amount(budget, end - done)))?;
                report.first_pass = first_pass.or(report.first_pass);
                let fraction = end as f64 / total as f64;
                checkpoints.push(Checkpoint { fraction, evaluation_return: report.evaluation_return });
            }
        }
        Ok(add_transfer_metrics(self.convert_report(report, known_notes), &checkpoints))
    }

    fn convert_report(&self, report: Report, known_notes: &[Note]) -> Record {
        let mut record = Record::new();
        if report.success_test.is_some() {
            let (step_limit, episode_limit) = match report.limit {
                Some(Budget::Steps(limit)) => (limit, report.episodes),
                Some(Budget::Episodes(limit)) => (report.steps, limit),
                None => (report.steps, report.episodes),
            };
            let mut times = [
                (STEPS_TO_PASS, report.first_pass.map(|pass| pass.steps), step_limit),
                (EPISODES_TO_PASS, report.first_pass.map(|pass| pass.episodes), episode_limit),
            ];
            if matches!(report.limit, Some(Budget::Episodes(_))) && !self.lists_steps_first {
                times.reverse();
            }
            for (name, reached, limit) in times {
                record = record.time_to_goal(name, reached.map(|count| count as f64), limit as f64);
            }
        }
        if let Some(evaluation_return) = report.evaluation_return {
            record = record.score(EVALUATION_RETURN, evaluation_return);
        }
        if let Some(training_return) = mean(&report.episode_returns) {
            record = record.score(TRAINING_RETURN, training_return.value);
        }
        record = report.metrics.iter().fold(record, add_problem_metric);
        let notes = report.notes.into_iter().filter(|note| !known_notes.contains(note));
        let episode_steps = report.episode_steps.iter().map(|&steps| steps as f64);
        notes.fold(record, Record::note).curve("return", report.episode_returns).curve("steps", episode_steps)
    }
}

/// Adds a problem's own `metric` if it is a return or the rate of an episode's outcome.
fn add_problem_metric(record: Record, metric: &Metric) -> Record {
    let Some(value) = metric.value.as_f64() else { return record };
    let name = metric.key.replace('_', " ");
    match metric.key {
        "planner_return" => record.score(name, value).note(Note::new(
            "planner_evaluated",
            "its times to pass and its evaluation return are those of the planner's routes; \
             `learned return` and `learned success rate` measure the learned action values",
        )),
        "planner_success_rate" | "learned_return" | "learned_success_rate" | "success_rate" => {
            record.score(name, value)
        }
        "collision_rate" | "timeout_rate" => record.cost(name, value),
        _ => record,
    }
}

/// Adds the initial return, and the regret by the trapezoidal rule. A problem that has no policy until
/// an episode has ended, such as a tour, has neither.
fn add_transfer_metrics(record: Record, checkpoints: &[Checkpoint]) -> Record {
    let points =
        checkpoints.iter().map(|checkpoint| Some((checkpoint.fraction, checkpoint.evaluation_return?)));
    let Some(points) = points.collect::<Option<Vec<_>>>() else { return record };
    let average = points
        .array_windows()
        .map(|[(start, left), (end, right)]| (end - start) * left.midpoint(*right))
        .sum();
    record.score(INITIAL_RETURN, points[0].1).regret(REGRET, average, points[points.len() - 1].1)
}

fn replace_amount(budget: Budget, amount: u64) -> Budget {
    match budget {
        Budget::Steps(_) => Budget::Steps(amount),
        Budget::Episodes(_) => Budget::Episodes(amount),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_regret_is_the_area_between_the_final_return_and_the_curve() {
        let checkpoints = [(0.0, -8.0), (0.25, 0.0), (1.0, 2.0)]
            .map(|(fraction, value)| Checkpoint { fraction, evaluation_return: Some(value) });
        let record = add_transfer_metrics(Record::new(), &checkpoints);
        assert_eq!(record.outcome(INITIAL_RETURN).unwrap().value(), -8.0);
        assert_eq!(record.outcome(REGRET).unwrap().value(), 0.25 * 6.0 + 0.75 * 1.0);
    }
}
