//! Success criteria of control problems.

use core::fmt;

use mdp_core::{AgentError, Environment, Episode, Policy, RunError, Status, Transition, rollout};
use serde::{Deserialize, Serialize};

/// A control problem with a success test. Tests run on a copy, so they do not affect training.
pub trait Task: Environment<Observation = [f64], Error = AgentError> {
    /// Returns the success criterion.
    fn get_goal(&self) -> Goal;

    /// Returns the number of steps after which an episode is truncated.
    fn get_time_limit(&self) -> u64;

    /// Returns the number of episodes in the quick test.
    fn get_quick_episode_count(&self) -> usize;

    /// Makes the next reset start the given episode of the quick test.
    fn start_quick_episode(&mut self, episode_index: usize);

    /// Runs `policy` for one episode, and returns the episode with its score (see [`Goal`]).
    fn run_scored_episode(
        &mut self,
        policy: &mut dyn Policy<[f64], Self::Action>,
    ) -> Result<(Episode, f64), RunError<AgentError>> {
        let mut monitor = GoalMonitor::new(self.get_goal());
        let time_limit = self.get_time_limit();
        let episode = rollout(policy, self, time_limit, |transition| monitor.record_transition(transition))?;
        Ok((episode, monitor.get_score()))
    }

    /// Tests `policy` from a few fixed initial states, cheaply enough to repeat during training.
    fn quick_test(
        &self,
        policy: &mut dyn Policy<[f64], Self::Action>,
    ) -> Result<TestResult, RunError<AgentError>>;

    /// Tests `policy` on `episode_count` episodes (at least one), with initial states sampled from `seed`.
    fn test(
        &self,
        policy: &mut dyn Policy<[f64], Self::Action>,
        episode_count: usize,
        seed: u64,
    ) -> Result<TestResult, RunError<AgentError>>;
}

/// A success criterion.
///
/// Each episode gets a score: its return for [`MeanReturn`](Self::MeanReturn), and otherwise 1 if it
/// meets the criterion and 0 if not. A policy passes if its mean score reaches the
/// [threshold](Self::get_threshold).
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Goal {
    /// At least this mean return.
    MeanReturn(f64),
    /// This many consecutive steps with a positive reward, in every episode.
    Hold(u64),
    /// Termination with a positive reward within this many steps, in every episode.
    ArriveWithin(u64),
}

impl Goal {
    /// Returns the minimum mean score of a policy that passes.
    pub fn get_threshold(self) -> f64 {
        match self {
            Self::MeanReturn(threshold) => threshold,
            Self::Hold(_) | Self::ArriveWithin(_) => 1.0,
        }
    }
}

impl fmt::Display for Goal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::MeanReturn(threshold) => write!(formatter, "a mean return of at least {threshold}"),
            Self::Hold(step_count) => write!(formatter, "{step_count} consecutive steps on target"),
            Self::ArriveWithin(step_count) => write!(formatter, "the goal within {step_count} steps"),
        }
    }
}

/// The result of a success test.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TestResult {
    /// Whether the [`Goal`] was met.
    pub passed: bool,
    /// The mean of `returns`.
    pub mean_return: f64,
    /// The undiscounted return of each episode.
    pub returns: Vec<f64>,
    /// The total number of steps in the test.
    pub steps: u64,
}

/// Scores one episode against a [`Goal`], transition by transition.
///
/// ```
/// use envs::control::{GoalMonitor, HillCar, Task};
/// use mdp_core::{Rule, rollout};
///
/// let mut car = HillCar::default();
/// let mut monitor = GoalMonitor::new(car.get_goal());
/// rollout(&mut Rule::new(|_: &[f64]| [1.0]), &mut car, 200, |step| monitor.record_transition(step))?;
/// assert!(!monitor.is_passed(), "full throttle alone cannot climb the hill");
/// # Ok::<(), mdp_core::RunError<mdp_core::AgentError>>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct GoalMonitor {
    goal: Goal,
    step_count: u64,
    /// The number of consecutive steps with a positive reward, up to the latest one.
    rewarded_step_count: u64,
    score: f64,
}

impl GoalMonitor {
    /// Creates a monitor for an episode that is about to start.
    pub fn new(goal: Goal) -> Self {
        Self { goal, step_count: 0, rewarded_step_count: 0, score: 0.0 }
    }

    /// Records the episode's next transition.
    pub fn record_transition<O: ?Sized, A: ?Sized>(&mut self, transition: Transition<'_, O, A>) {
        let is_rewarded = transition.reward > 0.0;
        self.step_count += 1;
        self.rewarded_step_count = if is_rewarded { self.rewarded_step_count + 1 } else { 0 };
        let has_arrived = is_rewarded && transition.status == Status::Terminated;
        match self.goal {
            Goal::MeanReturn(_) => self.score += transition.reward,
            Goal::Hold(count) if self.rewarded_step_count >= count => self.score = 1.0,
            Goal::ArriveWithin(count) if has_arrived && self.step_count <= count => self.score = 1.0,
            Goal::Hold(_) | Goal::ArriveWithin(_) => {}
        }
    }

    /// Returns the score of the transitions recorded so far.
    pub fn get_score(&self) -> f64 {
        self.score
    }

    /// Whether the score reaches the goal's threshold. Call it after the episode has ended.
    pub fn is_passed(&self) -> bool {
        self.score >= self.goal.get_threshold()
    }
}
