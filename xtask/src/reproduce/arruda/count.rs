//! Counting the episodes that a learner needs.

use envs::control::GoalMonitor;
use experiments::{Failure, Record};
use mdp_core::{Agent, Policy, Trainer};

use super::Problem;

/// The episodes of training after which the greedy policy first passes.
pub const GREEDY_METRIC: &str = "episodes to pass";
/// The first training episode that passes, exploration included.
pub const EXPLORING_METRIC: &str = "episodes to pass while exploring";

/// Trains until both tests have passed, or for `max_episodes`.
///
/// A learner that diverges after it has passed keeps that pass. The best reward per step lets a
/// search rank the runs that never pass.
pub fn count_episodes<P: Problem>(
    mut agent: impl Agent<[f64], [f64]> + Policy<[f64], [f64]>,
    max_episodes: u32,
) -> Result<Record, Failure> {
    let mut problem = P::default();
    let mut trainer = Trainer::new();
    let mut greedy_pass = None;
    let mut exploring_pass = None;
    let mut best_reward_rate = f64::MIN;
    let mut train = || -> Result<(), Failure> {
        for episode in (1..=max_episodes).map(f64::from) {
            let mut monitor = GoalMonitor::new(problem.get_goal());
            trainer.advance(&mut agent, &mut problem, u64::MAX, |step| monitor.record_transition(step))?;
            exploring_pass = exploring_pass.or(monitor.is_passed().then_some(episode));
            if greedy_pass.is_none() {
                let result = problem.quick_test(&mut agent)?;
                greedy_pass = result.passed.then_some(episode);
                best_reward_rate = best_reward_rate.max(result.mean_return / result.steps as f64);
            }
            if greedy_pass.is_some() && exploring_pass.is_some() {
                break;
            }
        }
        Ok(())
    };
    match train() {
        Err(failure) if greedy_pass.or(exploring_pass).is_none() => Err(failure),
        _ => Ok(Record::new()
            .time_to_goal(GREEDY_METRIC, greedy_pass, max_episodes.into())
            .time_to_goal(EXPLORING_METRIC, exploring_pass, max_episodes.into())
            .score("best greedy reward per step", best_reward_rate)),
    }
}
