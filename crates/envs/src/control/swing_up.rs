//! Arruda's inverted pendulum.

use core::f64::consts::PI;

use mdp_core::setting::{NON_NEGATIVE, POSITIVE, check};
use mdp_core::{Dimension, Generator, SettingError, Space};
use serde::{Deserialize, Serialize};

use super::plant::{Plant, PlantStep, build_symmetric_range, wrap_angle};
use super::{Goal, Simulator};

/// A pendulum that hangs at rest, and a motor too weak to lift it without swinging.
///
/// `m l² ω̇ = −μ ω + m g l sin θ + τ`, by explicit Euler steps. State and observation are `[θ, ω]`,
/// with `θ` measured from upright and wrapped to ±π. The space declares `ω` as ±10, but nothing
/// clips it. The reward is 1 if the step ends with `|θ| < π/12`, and −1 otherwise.
///
/// Arruda (2012), §5.1.1, which gives no values for `m`, `l`, `μ` and `g`.
pub type SwingUp = Simulator<SwingUpSettings>;

/// The physical constants of [`SwingUp`], in SI units.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SwingUpSettings {
    /// The mass `m` of the bob.
    pub mass: f64,
    /// The length `l` of the rod.
    pub length: f64,
    /// The viscous friction `μ`, at most `m l² / Δt`, beyond which it would reverse the motion.
    pub friction: f64,
    /// The acceleration `g` of gravity.
    pub gravity: f64,
    /// The bound on the torque `τ`.
    pub max_torque: f64,
    /// The duration `Δt` of a step.
    pub time_step: f64,
}

impl Default for SwingUpSettings {
    fn default() -> Self {
        Self { mass: 1.0, length: 1.0, friction: 0.01, gravity: 9.8, max_torque: 4.9, time_step: 0.1 }
    }
}

impl SwingUp {
    /// Creates the problem with the given constants. It is deterministic, so it takes no seed.
    pub fn new(settings: SwingUpSettings) -> Result<Self, SettingError> {
        settings.validate()?;
        Ok(Self::from_plant(settings, 0))
    }
}

impl Default for SwingUp {
    fn default() -> Self {
        Self::from_plant(SwingUpSettings::default(), 0)
    }
}

impl Plant for SwingUpSettings {
    type State = [f64; 2];
    type Observation = [f64; 2];
    type Action = [f64];

    const TIME_LIMIT: u64 = 200;
    const GOAL: Goal = Goal::Hold(100);
    const QUICK_EPISODE_COUNT: usize = 1;

    fn validate(&self) -> Result<(), SettingError> {
        let Self { mass, length, friction, gravity, max_torque, time_step } = *self;
        check("mass", mass, POSITIVE)?;
        check("length", length, POSITIVE)?;
        check("gravity", gravity, NON_NEGATIVE)?;
        check("max_torque", max_torque, POSITIVE)?;
        check("time_step", time_step, POSITIVE)?;
        check("mass × length²", mass * length * length, POSITIVE)?;
        check("friction", friction, 0.0..=mass * length * length / time_step)
    }

    fn observation_space(&self) -> Space {
        Space::from([Dimension::angle(), build_symmetric_range(10.0)])
    }

    #[inline]
    fn get_action_range(&self) -> f64 {
        self.max_torque
    }

    fn sample_start(&self, _: &mut Generator) -> [f64; 2] {
        [PI, 0.0]
    }

    #[inline]
    fn integrate_step(&self, [angle, speed]: [f64; 2], torque: f64) -> PlantStep<[f64; 2]> {
        let Self { mass, length, friction, gravity, max_torque, time_step } = *self;
        let torque = torque.min(max_torque).max(-max_torque);
        let acceleration =
            (-friction * speed + mass * gravity * length * angle.sin() + torque) / (mass * length * length);
        let angle = wrap_angle(angle + time_step * speed);
        let reward = if angle.abs() < PI / 12.0 { 1.0 } else { -1.0 };
        PlantStep { state: [angle, speed + time_step * acceleration], reward, terminated: false }
    }

    #[inline]
    fn observe(state: [f64; 2]) -> [f64; 2] {
        state
    }
}
