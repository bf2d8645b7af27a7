//! Gymnasium's cart and pole.

use core::array;
use core::f64::consts::PI;

use mdp_core::{Generator, Space};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::plant::{Plant, PlantStep, build_symmetric_range};
use super::{Goal, Simulator};

const GRAVITY: f64 = 9.8;
const POLE_MASS: f64 = 0.1;
const TOTAL_MASS: f64 = 1.1;
const HALF_LENGTH: f64 = 0.5;
const FORCE: f64 = 10.0;
const TIME_STEP: f64 = 0.02;
const MAX_POSITION: f64 = 2.4;
const MAX_ANGLE: f64 = 12.0 * PI / 180.0;

/// Gymnasium's `CartPole-v1`: balance a pole by pushing its cart left (0) or right (1).
///
/// State and observation are `[x, ẋ, θ, θ̇]`. The reward is 1, and the episode terminates once `|x|`
/// exceeds 2.4 or `|θ|` exceeds 12°.
pub type CartPole = Simulator<CartPolePlant>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CartPolePlant;

impl CartPole {
    /// Creates the problem. Initial states are sampled from `seed`.
    pub fn new(seed: u64) -> Self {
        Self::from_plant(CartPolePlant, seed)
    }
}

impl Plant for CartPolePlant {
    type State = [f64; 4];
    type Observation = [f64; 4];
    type Action = usize;

    const TIME_LIMIT: u64 = 500;
    const GOAL: Goal = Goal::MeanReturn(475.0);

    fn observation_space(&self) -> Space {
        Space::from(
            [2.0 * MAX_POSITION, f64::INFINITY, 2.0 * MAX_ANGLE, f64::INFINITY].map(build_symmetric_range),
        )
    }

    #[inline]
    fn get_action_range(&self) -> usize {
        2
    }

    fn sample_start(&self, generator: &mut Generator) -> [f64; 4] {
        array::from_fn(|_| generator.random_range(-0.05..0.05))
    }

    #[inline]
    fn integrate_step(
        &self,
        state @ [_, speed, angle, angular_speed]: [f64; 4],
        action_index: f64,
    ) -> PlantStep<[f64; 4]> {
        let (sin, cos) = angle.sin_cos();
        let force_per_mass = (FORCE * (2.0 * action_index - 1.0)
            + POLE_MASS * HALF_LENGTH * angular_speed * angular_speed * sin)
            / TOTAL_MASS;
        let angular_acceleration = (GRAVITY * sin - cos * force_per_mass)
            / (HALF_LENGTH * (4.0 / 3.0 - POLE_MASS * cos * cos / TOTAL_MASS));
        let acceleration = force_per_mass - POLE_MASS * HALF_LENGTH * angular_acceleration * cos / TOTAL_MASS;
        let derivative = [speed, acceleration, angular_speed, angular_acceleration];
        let state: [f64; 4] = array::from_fn(|index| state[index] + TIME_STEP * derivative[index]);
        PlantStep {
            state,
            reward: 1.0,
            terminated: state[0].abs() > MAX_POSITION || state[2].abs() > MAX_ANGLE,
        }
    }

    #[inline]
    fn observe(state: [f64; 4]) -> [f64; 4] {
        state
    }
}
