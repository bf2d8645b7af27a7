//! Compares and tunes an agent of one's own on a problem of one's own: the ten-armed testbed of
//! Sutton and Barto (2018), §2.3.
//!
//! `cargo run --release --example bandit -- DIRECTORY` writes `report.html` and the CSV files there.

use experiments::tune::{Range, Search, Settings};
use experiments::{Case, Experiment, Failure, Record};
use mdp_core::Stream;
use rand::RngExt;
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};

const ARM_COUNT: usize = 10;
const PULL_COUNT: u32 = 1000;

#[derive(Clone, Serialize, Deserialize)]
struct BanditSettings {
    /// The probability `ε` of a random pull.
    exploration: f64,
    /// The estimate of an arm that has never been pulled.
    initial_value: f64,
}

/// One run, in which each pull is an episode.
fn run_bandit(settings: &BanditSettings, seed: u64) -> Result<Record, Failure> {
    let (mut reward_generator, mut action_generator) =
        (Stream::Environment.generator(seed), Stream::Agent.generator(seed));
    let means: [f64; ARM_COUNT] = std::array::from_fn(|_| reward_generator.sample(StandardNormal));
    let (mut estimates, mut pull_counts) = ([settings.initial_value; ARM_COUNT], [0.0; ARM_COUNT]);
    let pull = |_| {
        let explores = action_generator.random::<f64>() < settings.exploration;
        let arm =
            if explores { action_generator.random_range(0..ARM_COUNT) } else { find_best_arm(&estimates) };
        let reward = means[arm] + reward_generator.sample::<f64, _>(StandardNormal);
        pull_counts[arm] += 1.0;
        estimates[arm] += (reward - estimates[arm]) / pull_counts[arm];
        means[find_best_arm(&means)] - means[arm]
    };
    let regrets: Vec<f64> = (0..PULL_COUNT).map(pull).collect();
    let first_optimal_pull = regrets.iter().position(|&regret| regret == 0.0).map(|pull| pull as f64 + 1.0);
    Ok(Record::new()
        .cost("total regret", regrets.iter().sum())
        .time_to_goal("pulls until the best arm", first_optimal_pull, PULL_COUNT.into())
        .curve("regret", regrets))
}

fn find_best_arm(values: &[f64; ARM_COUNT]) -> usize {
    (1..ARM_COUNT).fold(0, |argmax, arm| if values[arm] > values[argmax] { arm } else { argmax })
}

fn main() -> Result<(), experiments::Error> {
    let output_directory = std::env::args_os().nth(1).unwrap_or("target/bandit".into());
    let case =
        Case::new("testbed", "ε-greedy", BanditSettings { exploration: 0.1, initial_value: 0.0 }, run_bandit);

    let comparison =
        Experiment::new("Ten-armed bandits", 100).case(case.clone().vary("exploration", [0.0, 0.01, 0.1]));
    println!("{}", comparison.run_in(output_directory)?.digest(None));

    let tuned = Search::new(case, Settings { runs: 50, test_runs: 300, ..Settings::default() })
        .range("exploration", Range::Log(0.001, 0.5))
        .range("initial_value", Range::Linear(0.0, 3.0))
        .run()?;
    println!("{}\n\n{}\n{}", tuned.test.title, tuned.test.digest(None), tuned.verdict);
    Ok(())
}
