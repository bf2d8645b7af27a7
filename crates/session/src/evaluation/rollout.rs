//! Evaluation on an environment that is not part of the session.

use std::ops::ControlFlow;

use mdp_core::setting::{FINITE, check};
use mdp_core::{AgentError, Budget, Cancellation, Episode, Policy, Status, Stream};

use super::protocol::{Criterion, Evaluator, Protocol, Schedule, Test};
use super::sample::Trial;
use crate::environment::{Slot, VectorEnvironment};
use crate::error::{Error, Result};
use crate::learner::GreedyPolicy;

/// The fewest training steps between two tests, by default.
const MIN_TEST_INTERVAL: u64 = 1000;

/// How policies are tested on an evaluation environment of your own.
#[derive(Clone, Debug, PartialEq)]
pub struct EvaluationOptions {
    /// The number of episodes in each periodic test. Every test uses the same seed. Default: 10.
    pub test_episodes: usize,
    /// The number of episodes in the reported evaluation, which uses a different seed. Default: 20.
    pub report_episodes: usize,
    /// The training steps between two tests. By default it is the largest of 1,000, the steps of the
    /// previous test, and 5% of the steps so far.
    pub interval: Option<u64>,
    /// The steps after which an evaluation episode is truncated. Default: 10,000.
    pub time_limit: u64,
    /// The mean return at which the problem counts as solved. Default: none.
    pub target_return: Option<f64>,
}

impl Default for EvaluationOptions {
    fn default() -> Self {
        Self {
            test_episodes: 10,
            report_episodes: 20,
            interval: None,
            time_limit: 10_000,
            target_return: None,
        }
    }
}

impl EvaluationOptions {
    pub(crate) fn build_protocol(&self, previous_test_steps: u64) -> Result<Protocol> {
        let Self { test_episodes, report_episodes, interval, time_limit, target_return } = *self;
        check("test_episodes", test_episodes, 1..)?;
        check("report_episodes", report_episodes, 1..)?;
        check("interval", interval.unwrap_or(1), 1..)?;
        check("time_limit", time_limit, 1..)?;
        check("target_return", target_return.unwrap_or_default(), FINITE)?;
        let steps = interval.unwrap_or(previous_test_steps.max(MIN_TEST_INTERVAL));
        let test = Test {
            evaluator: Evaluator::Sampled { episode_count: test_episodes, max_score: f64::INFINITY },
            criterion: target_return.map(|threshold| Criterion {
                description: format!("a mean return of at least {threshold}"),
                threshold,
            }),
            schedule: Schedule { is_fixed: interval.is_some(), ..Schedule::new(Budget::Steps(steps)) },
        };
        Ok(Protocol { report_episodes, test: Some(test) })
    }
}

/// Passes episodes under `policy` to `callback` until it breaks.
///
/// Episodes run in batches of one for each stream, and are passed on in the order of the streams.
/// Taking them in the order in which they end would favour short episodes.
pub(crate) fn run_episodes(
    policy: GreedyPolicy,
    environment: &mut dyn VectorEnvironment,
    time_limit: u64,
    seed: u64,
    cancellation: &Cancellation,
    callback: &mut dyn FnMut(Trial) -> ControlFlow<()>,
) -> Result<()> {
    let mut policies = vec![policy; environment.get_stream_count().max(1)];
    for batch in 0.. {
        let seed = Stream::Run(batch).seed(seed);
        for episode in run_batch(&mut policies, environment, time_limit, seed, cancellation)? {
            if callback(episode.into()).is_break() {
                return Ok(());
            }
        }
    }
    Ok(())
}

/// Runs one episode in each stream. A stream that ends early keeps stepping, unrecorded.
fn run_batch(
    policies: &mut [GreedyPolicy],
    environment: &mut dyn VectorEnvironment,
    time_limit: u64,
    seed: u64,
    cancellation: &Cancellation,
) -> Result<Vec<Episode>> {
    let mut slots = vec![Slot::default(); policies.len()];
    let mut episodes = vec![Episode::default(); policies.len()];
    let mut is_active = vec![false; policies.len()];
    let mut seed = Some(seed);
    policies.iter_mut().for_each(Policy::reset);
    while episodes.iter().any(|episode| !episode.status.is_over()) {
        cancellation.check()?;
        if slots.iter().any(|slot| slot.status.is_over()) {
            environment.reset(seed.take(), &mut slots).map_err(Error::Environment)?;
        }
        for (stream, slot) in slots.iter_mut().enumerate() {
            is_active[stream] = !slot.status.is_over();
            if is_active[stream] {
                policies[stream]
                    .greedy_among(&slot.observation, slot.get_legal())?
                    .clone_into(&mut slot.action);
            }
        }
        environment.step(&mut slots, &mut || ()).map_err(Error::Environment)?;
        for (stream, (slot, episode)) in slots.iter_mut().zip(&mut episodes).enumerate() {
            slot.terminate_if_blocked();
            if is_active[stream] && !episode.status.is_over() {
                episode.steps += 1;
                AgentError::check_finite("reward", &[slot.reward], episode.steps)?;
                episode.total_reward += slot.reward;
                let is_truncated = slot.status == Status::Truncated || episode.steps >= time_limit;
                episode.status = Status::new(slot.status == Status::Terminated, is_truncated);
            }
        }
    }
    Ok(episodes)
}
