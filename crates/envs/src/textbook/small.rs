//! The recycling robot and the random walk.

use mdp_core::SettingError;
use mdp_core::finite::{Builder, FiniteMdp, Names, Outcome};
use mdp_core::setting::{FINITE, UNIT, check};
use serde::{Deserialize, Serialize};

use super::{MAX_STATES, build_model};

/// Settings for [`recycling_robot`]. The textbook leaves all but the last as symbols.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RecyclingSettings {
    /// The probability `α` that a search leaves a high battery high. Default: 0.8.
    pub stays_high: f64,
    /// The probability `β` that a search does not deplete a low battery. Default: 0.4.
    pub stays_low: f64,
    /// The reward for searching. Default: 2.
    pub search_reward: f64,
    /// The reward for waiting. Default: 1.
    pub wait_reward: f64,
    /// The reward when the robot must be rescued. Default: −3.
    pub rescue_reward: f64,
}

impl Default for RecyclingSettings {
    fn default() -> Self {
        Self { stays_high: 0.8, stays_low: 0.4, search_reward: 2.0, wait_reward: 1.0, rescue_reward: -3.0 }
    }
}

/// A robot whose battery is `high` or `low` may `search` for cans or `wait` for them, and when low
/// may also `recharge`. The task is continuing.
///
/// Sutton and Barto, *Reinforcement Learning: An Introduction*, 2nd ed., Example 3.3.
pub fn recycling_robot(settings: RecyclingSettings) -> Result<FiniteMdp, SettingError> {
    let RecyclingSettings { stays_high, stays_low, search_reward, wait_reward, rescue_reward } = settings;
    check("stays_high", stays_high, UNIT)?;
    check("stays_low", stays_low, UNIT)?;
    check("search_reward", search_reward, FINITE)?;
    check("wait_reward", wait_reward, FINITE)?;
    check("rescue_reward", rescue_reward, FINITE)?;
    let mut builder = Builder::new();
    builder
        .add_named("high", "search", Outcome::new("high", stays_high, search_reward))
        .add_named("high", "search", Outcome::new("low", 1.0 - stays_high, search_reward))
        .add_named("high", "wait", Outcome::new("high", 1.0, wait_reward))
        .add_named("low", "search", Outcome::new("low", stays_low, search_reward))
        .add_named("low", "search", Outcome::new("high", 1.0 - stays_low, rescue_reward))
        .add_named("low", "wait", Outcome::new("low", 1.0, wait_reward))
        .add_named("low", "recharge", Outcome::new("high", 1.0, 0.0));
    Ok(build_model(builder))
}

/// A walk over a row of `states` from the middle one, with a single action that goes left or right
/// at random. Leaving by the right end has reward 1, so the undiscounted value of state `i` is
/// `(i + 1) / (states + 1)`.
///
/// Sutton and Barto, *Reinforcement Learning: An Introduction*, 2nd ed., Example 6.2.
pub fn random_walk(states: usize) -> Result<FiniteMdp, SettingError> {
    check("states", states, 1..=MAX_STATES)?;
    let mut builder = Builder::with(Names::numbered(states), ["walk"].into_iter().collect());
    builder.start(states / 2, 1.0);
    for state in 0..states {
        for (next, exit_reward) in [(state.wrapping_sub(1), 0.0), (state + 1, 1.0)] {
            let outcome = if next < states {
                Outcome::new(next, 0.5, 0.0)
            } else {
                Outcome::terminal(state, 0.5, exit_reward)
            };
            builder.add(state, 0, outcome);
        }
    }
    Ok(build_model(builder))
}
