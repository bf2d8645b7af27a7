//! The options and the limits of one call to train.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use mdp_core::{Budget, Cancellation};

use super::record::{Record, TestStatus};
use crate::evaluation::{EvaluationOptions, Schedule};
use crate::report::TrainingCounters;

/// The most steps in one slice. Where slices end does not affect the results.
const MAX_SLICE_STEPS: u64 = 4096;
/// The duration above which a slice is shortened.
const MAX_SLICE_DURATION: Duration = Duration::from_millis(20);

/// The options of [`Session::train_with`](crate::Session::train_with).
#[derive(Clone, Debug)]
pub struct TrainOptions {
    /// The amount of additional training. Without one, training stops when a pass of the success test
    /// is confirmed, or at the problem's default budget.
    pub budget: Option<Budget>,
    /// Stops the run within a second.
    pub cancellation: Cancellation,
    /// A file to which the session is saved periodically.
    pub checkpoint: Option<PathBuf>,
    /// The time between two checkpoints. Default: 30 s.
    pub checkpoint_interval: Duration,
    /// Whether the training environment is in the state in which the previous run left it. If not, it
    /// is reseeded, and new episodes start.
    pub continue_episodes: bool,
    /// Whether progress is also reported after each episode.
    pub pause_at_episode_end: bool,
    /// Progress is also reported whenever the step count reaches a multiple of this.
    pub pause_interval: Option<u64>,
    /// Whether a small finite model is tested after every episode at first, and then after every 5% more
    /// episodes, until the first pass. The tests may then take longer than the training.
    pub time_first_pass_precisely: bool,
    /// How policies are tested on an evaluation environment.
    pub evaluation: EvaluationOptions,
}

impl Default for TrainOptions {
    fn default() -> Self {
        Self {
            budget: None,
            cancellation: Cancellation::default(),
            checkpoint: None,
            checkpoint_interval: Duration::from_secs(30),
            continue_episodes: false,
            pause_at_episode_end: false,
            pause_interval: None,
            time_first_pass_precisely: false,
            evaluation: EvaluationOptions::default(),
        }
    }
}

/// A run in progress, from [`Session::start_run`](crate::Session::start_run).
#[derive(Debug)]
pub struct Run {
    pub(crate) options: TrainOptions,
    /// The total at which the run stops, at the latest.
    pub(crate) limit: Budget,
    pub(crate) is_started: bool,
    slice_steps: u64,
    last_checkpoint: Instant,
}

impl Run {
    pub(crate) fn new(options: TrainOptions, counters: TrainingCounters, default_budget: Budget) -> Self {
        let limit = match options.budget {
            Some(budget) => map_budget(budget, |amount| counters.get_count(budget).saturating_add(amount)),
            // An interrupted run ends where it would have. One that has used the budget gets it again.
            None => map_budget(default_budget, |amount| {
                (counters.get_count(default_budget) + 1).next_multiple_of(amount.max(1))
            }),
        };
        Self { options, limit, is_started: false, slice_steps: 1, last_checkpoint: Instant::now() }
    }

    /// The totals at which the next slice of learning ends, unless a test is due earlier.
    pub(super) fn get_slice_end(&self, counters: TrainingCounters) -> Limits {
        let next_episode = self.options.pause_at_episode_end.then_some(counters.episodes + 1);
        let next_pause = self
            .options
            .pause_interval
            .and_then(|steps| (counters.steps + 1).checked_next_multiple_of(steps));
        let pauses = [next_episode.map(Budget::Episodes), next_pause.map(Budget::Steps)];
        let slice_end = Limits::from(self.limit).add(Budget::Steps(counters.steps + self.slice_steps));
        pauses.into_iter().flatten().fold(slice_end, Limits::add)
    }

    /// Adapts the length of the next slice to the `duration` of the previous one.
    pub(super) fn adapt_slice(&mut self, duration: Duration) {
        self.slice_steps = match duration < MAX_SLICE_DURATION {
            true => MAX_SLICE_STEPS.min(2 * self.slice_steps),
            false => self.slice_steps.div_ceil(2),
        };
    }

    /// Calls `save` with the checkpoint's path if one is due.
    pub(crate) fn save_checkpoint<E>(
        &mut self,
        save: impl FnOnce(&PathBuf) -> Result<(), E>,
    ) -> Result<(), E> {
        if let Some(path) = &self.options.checkpoint
            && self.last_checkpoint.elapsed() >= self.options.checkpoint_interval
        {
            save(path)?;
            self.last_checkpoint = Instant::now();
        }
        Ok(())
    }
}

/// Totals of steps and episodes, which are reached when either one is.
#[derive(Clone, Copy)]
pub(super) struct Limits {
    pub steps: u64,
    episodes: u64,
}

impl Limits {
    pub const NONE: Self = Self { steps: u64::MAX, episodes: u64::MAX };

    /// The totals at which the next test is due. The interval grows to 5% of the training done, and to
    /// 25% once a pass is confirmed, so that tests remain a small part of the cost.
    pub fn of_next_test(schedule: &Schedule, record: &Record, options: &TrainOptions) -> Self {
        let status = record.get_status();
        let compute_due = |interval: Budget| {
            let last_test = record.history.last_test.get_count(interval);
            let min_interval = match status {
                TestStatus::Failed if schedule.is_fixed => 1,
                TestStatus::Failed | TestStatus::Passed => last_test / 20,
                TestStatus::Confirmed => last_test / 4,
            };
            map_budget(interval, |amount| last_test.saturating_add(amount.max(min_interval)))
        };
        let initial_interval = schedule
            .initial_interval
            .filter(|_| options.time_first_pass_precisely && status == TestStatus::Failed);
        initial_interval.into_iter().chain([schedule.interval]).map(compute_due).fold(Self::NONE, Self::add)
    }

    fn add(self, total: Budget) -> Self {
        self.min(total.into())
    }

    pub fn min(self, other: Self) -> Self {
        Self { steps: self.steps.min(other.steps), episodes: self.episodes.min(other.episodes) }
    }

    pub fn is_reached(self, counters: TrainingCounters) -> bool {
        counters.steps >= self.steps || counters.episodes >= self.episodes
    }
}

impl From<Budget> for Limits {
    fn from(total: Budget) -> Self {
        match total {
            Budget::Steps(steps) => Self { steps, ..Self::NONE },
            Budget::Episodes(episodes) => Self { episodes, ..Self::NONE },
        }
    }
}

/// A budget in the same unit, of the amount that `convert` returns.
fn map_budget(budget: Budget, convert: impl FnOnce(u64) -> u64) -> Budget {
    match budget {
        Budget::Steps(steps) => Budget::Steps(convert(steps)),
        Budget::Episodes(episodes) => Budget::Episodes(convert(episodes)),
    }
}
