//! Gymnasium's two mountain cars.

use mdp_core::{Dimension, Generator, Space};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::plant::{Plant, PlantStep, build_symmetric_range};
use super::{Goal, HillCarSettings, Simulator};

const LEFT_WALL: f64 = -1.2;
const RIGHT_WALL: f64 = 0.6;
const MAX_SPEED: f64 = 0.07;

/// Gymnasium's `MountainCar-v0`: drive an underpowered car out of a valley.
///
/// State and observation are `[position, speed]`. Actions 0, 1 and 2 push left, coast and push
/// right. The reward is −1, until the car passes 0.5.
pub type MountainCar = Simulator<DiscreteCarPlant>;

/// Gymnasium's `MountainCarContinuous-v0`: [`MountainCar`] with a throttle `a` within ±1.
///
/// The reward is `−0.1 a²`, for `a` before clipping, plus 100 on passing 0.45.
pub type MountainCarContinuous = Simulator<ContinuousCarPlant>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DiscreteCarPlant;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ContinuousCarPlant;

impl MountainCar {
    /// Creates the problem. Initial states are sampled from `seed`.
    pub fn new(seed: u64) -> Self {
        Self::from_plant(DiscreteCarPlant, seed)
    }
}

impl MountainCarContinuous {
    /// Creates the problem. Initial states are sampled from `seed`.
    pub fn new(seed: u64) -> Self {
        Self::from_plant(ContinuousCarPlant, seed)
    }
}

impl Plant for DiscreteCarPlant {
    type State = [f64; 2];
    type Observation = [f64; 2];
    type Action = usize;

    const TIME_LIMIT: u64 = 200;
    const GOAL: Goal = Goal::MeanReturn(-110.0);

    fn observation_space(&self) -> Space {
        Space::from([Dimension::new(LEFT_WALL, RIGHT_WALL), build_symmetric_range(MAX_SPEED)])
    }

    #[inline]
    fn get_action_range(&self) -> usize {
        3
    }

    fn sample_start(&self, generator: &mut Generator) -> [f64; 2] {
        [generator.random_range(-0.6..-0.4), 0.0]
    }

    #[inline]
    fn integrate_step(&self, state: [f64; 2], action_index: f64) -> PlantStep<[f64; 2]> {
        let (state, terminated) = integrate_car(state, action_index - 1.0, 0.001, 0.5);
        PlantStep { state, reward: -1.0, terminated }
    }

    #[inline]
    fn observe(state: [f64; 2]) -> [f64; 2] {
        state
    }
}

impl Plant for ContinuousCarPlant {
    type State = [f64; 2];
    type Observation = [f64; 2];
    type Action = [f64];

    const TIME_LIMIT: u64 = 999;
    const GOAL: Goal = Goal::MeanReturn(90.0);

    fn observation_space(&self) -> Space {
        DiscreteCarPlant.observation_space()
    }

    #[inline]
    fn get_action_range(&self) -> f64 {
        1.0
    }

    fn sample_start(&self, generator: &mut Generator) -> [f64; 2] {
        DiscreteCarPlant.sample_start(generator)
    }

    #[inline]
    fn integrate_step(&self, state: [f64; 2], throttle: f64) -> PlantStep<[f64; 2]> {
        let (state, terminated) = integrate_car(state, throttle, 0.0015, 0.45);
        PlantStep { state, reward: 100.0 * f64::from(terminated) - 0.1 * throttle * throttle, terminated }
    }

    #[inline]
    fn observe(state: [f64; 2]) -> [f64; 2] {
        state
    }
}

/// Takes one semi-implicit Euler step. Also returns whether the car has passed `goal_position` moving right.
#[inline]
fn integrate_car(state: [f64; 2], throttle: f64, power: f64, goal_position: f64) -> ([f64; 2], bool) {
    let speed =
        HillCarSettings { power, gravity: 0.0025, max_speed: MAX_SPEED }.compute_next_speed(state, throttle);
    let position = (state[0] + speed).clamp(LEFT_WALL, RIGHT_WALL);
    let speed = if position == LEFT_WALL { speed.max(0.0) } else { speed };
    ([position, speed], position >= goal_position && speed >= 0.0)
}
