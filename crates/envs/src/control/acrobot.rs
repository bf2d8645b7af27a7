//! Gymnasium's two-link acrobot.

use core::array;
use core::f64::consts::PI;

use mdp_core::{Generator, Space};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::plant::{Plant, PlantStep, build_symmetric_range, wrap_angle};
use super::{Goal, Simulator};

const GRAVITY: f64 = 9.8;
const TIME_STEP: f64 = 0.2;
const MAX_SPEEDS: [f64; 2] = [4.0 * PI, 9.0 * PI];

/// Gymnasium's `Acrobot-v1`: swing the tip of a two-link chain one link above its pivot.
///
/// The state is `[θ₁, θ₂, ω₁, ω₂]`, observed as `[cos θ₁, sin θ₁, cos θ₂, sin θ₂, ω₁, ω₂]`. Actions
/// 0, 1 and 2 put a torque of −1, 0 and 1 on the middle joint. The reward is −1, and 0 on termination.
pub type Acrobot = Simulator<AcrobotPlant>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AcrobotPlant;

impl Acrobot {
    /// Creates the problem. Initial states are sampled from `seed`.
    pub fn new(seed: u64) -> Self {
        Self::from_plant(AcrobotPlant, seed)
    }
}

impl Plant for AcrobotPlant {
    type State = [f64; 4];
    type Observation = [f64; 6];
    type Action = usize;

    const TIME_LIMIT: u64 = 500;
    const GOAL: Goal = Goal::MeanReturn(-100.0);

    fn observation_space(&self) -> Space {
        Space::from([1.0, 1.0, 1.0, 1.0, MAX_SPEEDS[0], MAX_SPEEDS[1]].map(build_symmetric_range))
    }

    #[inline]
    fn get_action_range(&self) -> usize {
        3
    }

    fn sample_start(&self, generator: &mut Generator) -> [f64; 4] {
        array::from_fn(|_| generator.random_range(-0.1..0.1))
    }

    #[inline]
    fn integrate_step(&self, state: [f64; 4], action_index: f64) -> PlantStep<[f64; 4]> {
        let [upper, lower, speeds @ ..] =
            integrate_runge_kutta(state, |state| compute_derivative(state, action_index - 1.0));
        let speed = |link: usize| speeds[link].clamp(-MAX_SPEEDS[link], MAX_SPEEDS[link]);
        let terminated = -upper.cos() - (upper + lower).cos() > 1.0;
        let reward = if terminated { 0.0 } else { -1.0 };
        PlantStep { state: [wrap_angle(upper), wrap_angle(lower), speed(0), speed(1)], reward, terminated }
    }

    #[inline]
    fn observe([upper, lower, upper_speed, lower_speed]: [f64; 4]) -> [f64; 6] {
        [upper.cos(), upper.sin(), lower.cos(), lower.sin(), upper_speed, lower_speed]
    }
}

/// Returns the state's derivative, for uniform links of unit mass, length and moment of inertia.
#[inline]
fn compute_derivative([upper, lower, upper_speed, lower_speed]: [f64; 4], torque: f64) -> [f64; 4] {
    let (sin, cos) = lower.sin_cos();
    let (inertia, coupling) = (3.5 + cos, 1.25 + 0.5 * cos);
    let lower_load = 0.5 * GRAVITY * (upper + lower).sin();
    let upper_load =
        1.5 * GRAVITY * upper.sin() + lower_load - (0.5 * lower_speed + upper_speed) * lower_speed * sin;
    let lower_acceleration =
        (torque + coupling / inertia * upper_load - 0.5 * upper_speed * upper_speed * sin - lower_load)
            / (1.25 - coupling * coupling / inertia);
    [upper_speed, lower_speed, -(coupling * lower_acceleration + upper_load) / inertia, lower_acceleration]
}

/// Takes one step of the classical fourth-order Runge-Kutta method.
#[inline]
fn integrate_runge_kutta(state: [f64; 4], derivative: impl Fn([f64; 4]) -> [f64; 4]) -> [f64; 4] {
    let extrapolate =
        |slope: [f64; 4], fraction: f64| array::from_fn(|i| state[i] + fraction * TIME_STEP * slope[i]);
    let first = derivative(state);
    let second = derivative(extrapolate(first, 0.5));
    let third = derivative(extrapolate(second, 0.5));
    let fourth = derivative(extrapolate(third, 1.0));
    extrapolate(array::from_fn(|i| first[i] + 2.0 * (second[i] + third[i]) + fourth[i]), 1.0 / 6.0)
}
