//! Gymnasium's pendulum.

use core::f64::consts::PI;

use mdp_core::{Generator, Space};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::plant::{Plant, PlantStep, build_symmetric_range, wrap_angle};
use super::{Goal, Simulator};

const GRAVITY: f64 = 10.0;
const MAX_SPEED: f64 = 8.0;
const MAX_TORQUE: f64 = 2.0;
const TIME_STEP: f64 = 0.05;

/// Gymnasium's `Pendulum-v1`: swing a rod upright from a random start, and hold it there.
///
/// The state is `[θ, ω]`, observed as `[cos θ, sin θ, ω]`. The action is a torque `τ` within ±2,
/// and the reward is `−(θ² + 0.1 ω² + 0.001 τ²)`. Episode `i` of the quick test's 20 starts at
/// `θ = π((2i + 1)/20 − 1)` and `ω = (2(7i mod 20) + 1)/20 − 1`.
pub type Pendulum = Simulator<PendulumPlant>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PendulumPlant;

impl Pendulum {
    /// Creates the problem. Initial states are sampled from `seed`.
    pub fn new(seed: u64) -> Self {
        Self::from_plant(PendulumPlant, seed)
    }
}

impl Plant for PendulumPlant {
    type State = [f64; 2];
    type Observation = [f64; 3];
    type Action = [f64];

    const TIME_LIMIT: u64 = 200;
    const GOAL: Goal = Goal::MeanReturn(-200.0);
    const QUICK_EPISODE_COUNT: usize = 20;

    fn observation_space(&self) -> Space {
        Space::from([1.0, 1.0, MAX_SPEED].map(build_symmetric_range))
    }

    #[inline]
    fn get_action_range(&self) -> f64 {
        MAX_TORQUE
    }

    fn sample_start(&self, generator: &mut Generator) -> [f64; 2] {
        [generator.random_range(-PI..PI), generator.random_range(-1.0..1.0)]
    }

    fn get_quick_start(&self, episode_index: usize) -> [f64; 2] {
        let grid_point = |index: usize| (2 * (index % 20) + 1) as f64 / 20.0 - 1.0;
        [PI * grid_point(episode_index), grid_point(7 * episode_index)]
    }

    #[inline]
    fn integrate_step(&self, [angle, speed]: [f64; 2], torque: f64) -> PlantStep<[f64; 2]> {
        let torque = torque.clamp(-MAX_TORQUE, MAX_TORQUE);
        let cost = wrap_angle(angle).powi(2) + 0.1 * speed * speed + 0.001 * torque * torque;
        let acceleration = 1.5 * GRAVITY * angle.sin() + 3.0 * torque;
        let speed = (speed + TIME_STEP * acceleration).clamp(-MAX_SPEED, MAX_SPEED);
        PlantStep { state: [angle + TIME_STEP * speed, speed], reward: -cost, terminated: false }
    }

    #[inline]
    fn observe([angle, speed]: [f64; 2]) -> [f64; 3] {
        [angle.cos(), angle.sin(), speed]
    }
}
