//! Tests of the public interface.

mod plots;
mod running;
mod statistics;
mod storing;
mod tuning;

use experiments::{Case, Record};
use mdp_core::Stream;
use rand::RngExt;
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
struct Die {
    sides: u32,
    payout: Payout,
}

#[derive(Clone, Serialize, Deserialize)]
struct Payout {
    scale: f64,
}

/// Throws a die five times, with a one as the goal. `on_start` is called at the start of each run.
fn build_dice_case<'a>(on_start: impl Fn(u64) + Send + Sync + 'a) -> Case<'a> {
    Case::new("dice", "thrower", Die { sides: 6, payout: Payout { scale: 0.1 } }, move |die, seed| {
        on_start(seed);
        let mut generator = Stream::Agent.generator(seed);
        let throws = [(); 5].map(|()| f64::from(generator.random_range(1..=die.sides)));
        Ok(Record::new()
            .time_to_goal(
                "throws",
                throws.iter().position(|&throw| throw == 1.0).map(|n| n as f64 + 1.0),
                5.0,
            )
            .score("winnings", die.payout.scale * throws.iter().sum::<f64>())
            .curve("throw", throws))
    })
}
