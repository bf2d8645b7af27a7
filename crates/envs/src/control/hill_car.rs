//! Arruda's car on the hill.

use mdp_core::setting::{NON_NEGATIVE, POSITIVE, check};
use mdp_core::{Dimension, Generator, SettingError, Space};
use serde::{Deserialize, Serialize};

use super::plant::{Plant, PlantStep, build_symmetric_range};
use super::{Goal, Simulator};

const LEFT_END: f64 = -1.2;
const RIGHT_END: f64 = 0.5;

/// A car in a valley, which must back up one slope to climb the other, but not too far.
///
/// `ẋ = v` and `v̇ = power · a − gravity · cos 3x`, with `a` within ±1. State and observation are
/// `[x, v]`, from `[−0.5, 0]`. The episode terminates with reward 1 at `x = 0.5`, and −1 at `x = −1.2`.
///
/// Arruda (2012), §5.1.2, but by explicit Euler steps of unit length: with the printed 0.1 the top
/// is out of reach within an episode.
pub type HillCar = Simulator<HillCarSettings>;

/// The physical constants of [`HillCar`], with one step as the unit of time.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HillCarSettings {
    /// The acceleration at full throttle.
    pub power: f64,
    /// The acceleration down the steepest part of the slope.
    pub gravity: f64,
    /// The bound on the speed.
    pub max_speed: f64,
}

impl Default for HillCarSettings {
    fn default() -> Self {
        Self { power: 0.001, gravity: 0.0025, max_speed: 0.07 }
    }
}

impl HillCar {
    /// Creates the problem with the given constants. It is deterministic, so it takes no seed.
    pub fn new(settings: HillCarSettings) -> Result<Self, SettingError> {
        settings.validate()?;
        Ok(Self::from_plant(settings, 0))
    }
}

impl Default for HillCar {
    fn default() -> Self {
        Self::from_plant(HillCarSettings::default(), 0)
    }
}

impl HillCarSettings {
    /// Returns the speed after one step at `throttle`.
    #[inline]
    pub(super) fn compute_next_speed(&self, [position, speed]: [f64; 2], throttle: f64) -> f64 {
        let acceleration = self.power * throttle.clamp(-1.0, 1.0) - self.gravity * (3.0 * position).cos();
        (speed + acceleration).min(self.max_speed).max(-self.max_speed)
    }
}

impl Plant for HillCarSettings {
    type State = [f64; 2];
    type Observation = [f64; 2];
    type Action = [f64];

    const TIME_LIMIT: u64 = 200;
    const GOAL: Goal = Goal::ArriveWithin(100);
    const QUICK_EPISODE_COUNT: usize = 1;

    fn validate(&self) -> Result<(), SettingError> {
        let Self { power, gravity, max_speed } = *self;
        check("power", power, POSITIVE)?;
        check("gravity", gravity, NON_NEGATIVE)?;
        check("max_speed", max_speed, POSITIVE)
    }

    fn observation_space(&self) -> Space {
        Space::from([Dimension::new(LEFT_END, RIGHT_END), build_symmetric_range(self.max_speed)])
    }

    #[inline]
    fn get_action_range(&self) -> f64 {
        1.0
    }

    fn sample_start(&self, _: &mut Generator) -> [f64; 2] {
        [-0.5, 0.0]
    }

    #[inline]
    fn integrate_step(&self, state @ [position, speed]: [f64; 2], throttle: f64) -> PlantStep<[f64; 2]> {
        let position = (position + speed).clamp(LEFT_END, RIGHT_END);
        let reward = f64::from(position == RIGHT_END) - f64::from(position == LEFT_END);
        PlantStep {
            state: [position, self.compute_next_speed(state, throttle)],
            reward,
            terminated: reward != 0.0,
        }
    }

    #[inline]
    fn observe(state: [f64; 2]) -> [f64; 2] {
        state
    }
}
