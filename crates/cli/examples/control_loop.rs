//! Runs an exported policy at a fixed rate. A simulated pendulum replaces the plant.
//!
//! ```sh
//! cargo run --release -- train Pendulum-v1 --export pendulum.policy
//! cargo run --release --example control_loop pendulum.policy
//! ```

use std::io::{Write, stdout};
use std::time::{Duration, Instant};

use agents::Controller;
use anyhow::{Context, Result};
use envs::control::Pendulum;
use mdp_core::{Environment, Policy};

/// The time step that the policy was trained at.
const PERIOD: Duration = Duration::from_millis(50);
const TICK_COUNT: u32 = 80;

fn main() -> Result<()> {
    let path = std::env::args_os().nth(1).context("usage: control_loop POLICY")?;
    let mut controller: Controller = formats::saved::load(path, "continuous controller")?;

    let mut plant = Pendulum::new(0);
    let mut observation = plant.reset()?.to_vec();
    controller.reset();
    // The first call sizes the controller's buffers. No later one allocates.
    controller.greedy(&observation)?;

    let start = Instant::now();
    let mut max_latency = Duration::ZERO;
    for tick in 0..TICK_COUNT {
        // Deadlines count from the start, so that a late tick does not delay the others.
        std::thread::sleep((start + tick * PERIOD).saturating_duration_since(Instant::now()));
        let call_start = Instant::now();
        let action = controller.greedy(&observation)?;
        max_latency = max_latency.max(call_start.elapsed());
        observation.copy_from_slice(plant.step(action)?.observation);
        if tick % 10 == 9 {
            let time = start.elapsed().as_secs_f64();
            let angle = observation[1].atan2(observation[0]);
            writeln!(stdout(), "{time:4.2} s   angle {angle:+.2} rad   torque {:+.2} N m", action[0])?;
        }
    }
    Ok(writeln!(stdout(), "The slowest action took {max_latency:?} of a period of {PERIOD:?}.")?)
}
