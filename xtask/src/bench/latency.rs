//! The time of single calls to an agent, for a loop with a deadline.

use std::hint::black_box;
use std::time::Instant;

use agents::{NeuralQ, Settings};
use anyhow::Result;
use envs::control::Pendulum;
use experiments::stats::quantile;
use mdp_core::{Agent, Environment, Policy, Transition};

use super::table::{self, format_number};

const WARM_UP: usize = 1000;
const STEPS: usize = 50_000;

pub fn run() -> Result<()> {
    table::print_header(
        "Single calls",
        "Microseconds for each of 50,000 calls on Pendulum-v1 after 1,000 of warm-up, reading the clock \
         included. The worst case includes interruptions by the operating system.",
        &["Call", "Median", "99.9th percentile", "Worst"],
    );
    let [greedy, act, observe] = measure_calls(Settings::default())?;
    let [.., deferring] = measure_calls(Settings { update_limit: Some(0), ..Settings::default() })?;
    let rows = [
        ("`greedy`", greedy),
        ("`act`", act),
        ("`observe`", observe),
        ("`observe` with `update_limit = 0`", deferring),
    ];
    for (name, seconds) in rows {
        let [median, high, worst] = [0.5, 0.999, 1.0]
            .map(|fraction| format_number(1e6 * quantile(&seconds[WARM_UP..], fraction).unwrap_or(f64::NAN)));
        table::print_row(&[name, &median, &high, &worst]);
    }
    Ok(())
}

/// The seconds of each call to `greedy`, `act` and `observe`.
fn measure_calls(settings: Settings) -> Result<[Vec<f64>; 3]> {
    let mut pendulum = Pendulum::new(0);
    let mut agent = NeuralQ::new(&pendulum, settings, 0)?;
    let (mut observation, mut seconds) = (pendulum.reset()?.to_vec(), [const { Vec::new() }; 3]);
    for _ in 0..WARM_UP + STEPS {
        time_call(&mut seconds[0], || agent.greedy(&observation).map(|action| action[0]))?;
        let action = [time_call(&mut seconds[1], || agent.act(&observation).map(|action| action[0]))?];
        let transition = Transition::new(&observation[..], &action[..], pendulum.step(&action)?);
        time_call(&mut seconds[2], || agent.observe(transition))?;
        observation =
            if transition.is_last() { pendulum.reset()? } else { transition.next_observation }.to_vec();
    }
    Ok(seconds)
}

fn time_call<T>(seconds: &mut Vec<f64>, call: impl FnOnce() -> T) -> T {
    let started = Instant::now();
    let result = black_box(call());
    seconds.push(started.elapsed().as_secs_f64());
    result
}
