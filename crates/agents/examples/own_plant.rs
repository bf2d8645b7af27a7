//! Learns to hold the level in a leaking tank, in a loop of our own, behind a safety layer.
//!
//! Run it with `cargo run --release --example own_plant`.

use agents::{NeuralQ, Settings};
use mdp_core::{Agent, Dimension, Policy, Space, Status, Step, Transition};

/// The level to hold, in metres.
const TARGET: f64 = 1.2;
const STEPS: usize = 100;

/// A tank fed through a slow valve.
struct Tank {
    level: f64,
    inflow: f64,
}

impl Tank {
    fn read_sensors(&self) -> [f64; 2] {
        [self.level, self.inflow]
    }

    /// Advances one second, with a commanded flow of `litres` a second.
    fn advance(&mut self, litres: f64) {
        self.inflow += 0.3 * (litres - self.inflow);
        self.level = (self.level + 0.02 * (self.inflow - 5.0 * self.level.sqrt())).max(0.0);
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (sensors, valve) =
        (Space::from([Dimension::unbounded(); 2]), Space::from([Dimension::new(2.0, 10.0)]));
    let mut agent: NeuralQ = NeuralQ::for_spaces(&sensors, &valve, Settings::default(), 0)?;

    for episode in 0..60 {
        let mut tank = Tank { level: 0.2 * f64::from(episode % 10), inflow: 2.0 };
        for step in 1..=STEPS {
            let before = tank.read_sensors();
            let requested = agent.act(&before)?[0];
            // The agent learns from the executed action, not from the requested one.
            let executed = [if tank.level > 1.9 { 2.0 } else { requested }];
            tank.advance(executed[0]);
            let (reward, status) = (-(tank.level - TARGET).abs(), Status::new(false, step == STEPS));
            agent.observe(Transition::new(
                &before,
                &executed,
                Step { observation: &tank.read_sensors(), reward, status },
            ))?;
        }
    }

    let (mut controller, mut tank) = (agent.policy(), Tank { level: 0.1, inflow: 2.0 });
    for _ in 0..STEPS {
        tank.advance(controller.greedy(&tank.read_sensors())?[0]);
    }
    println!("From 0.1 m the level settles at {:.3} m; the target is {TARGET} m.", tank.level);
    assert!((tank.level - TARGET).abs() < 0.05);
    Ok(())
}
