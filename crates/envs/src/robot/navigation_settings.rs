//! The parameters of the navigation task.

use mdp_core::SettingError;
use mdp_core::setting::{UNIT, check};
use serde::{Deserialize, Serialize};

/// Settings for [`Navigation`](super::Navigation), in metres, seconds and radians.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct NavigationSettings {
    /// The robot's radius, which is also half the distance between its wheels. Default: 0.15.
    pub radius: f64,
    /// The maximum forward speed. The robot cannot reverse. Default: 0.5.
    pub max_linear_speed: f64,
    /// The maximum turning speed in either direction. Default: 2.
    pub max_angular_speed: f64,
    /// The duration of a step. Default: 0.2.
    pub time_step: f64,
    /// The number of range beams, evenly spaced from right to left. Default: 16.
    pub beam_count: usize,
    /// The angle between the first beam and the last, centred on the heading. Default: π.
    pub field_of_view: f64,
    /// The reading of a beam that has no return. Default: 2.
    pub max_range: f64,
    /// The standard deviation of a range reading. Default: 0.01.
    pub range_noise: f64,
    /// The standard deviation of each wheel's measured travel in a step, as a fraction of that travel.
    /// Default: 0.005.
    pub odometry_noise: f64,
    /// The distance from the goal at which an episode succeeds. Default: 0.2.
    pub goal_tolerance: f64,
    /// The minimum straight-line distance from the start to the goal. Default: 1.
    pub min_goal_distance: f64,
    /// The maximum straight-line distance from the start to the goal. Default: 5.
    pub max_goal_distance: f64,
    /// The number of steps after which an episode times out. Default: 200.
    pub step_limit: u64,
}

impl Default for NavigationSettings {
    fn default() -> Self {
        Self {
            radius: 0.15,
            max_linear_speed: 0.5,
            max_angular_speed: 2.0,
            time_step: 0.2,
            beam_count: 16,
            field_of_view: std::f64::consts::PI,
            max_range: 2.0,
            range_noise: 0.01,
            odometry_noise: 0.005,
            goal_tolerance: 0.2,
            min_goal_distance: 1.0,
            max_goal_distance: 5.0,
            step_limit: 200,
        }
    }
}

impl NavigationSettings {
    /// Fails on the first setting that is out of range.
    pub(super) fn validate(&self) -> Result<(), SettingError> {
        const MIN_VALUE: f64 = 0.001;
        const MAX_VALUE: f64 = 10_000.0;
        check("radius", self.radius, MIN_VALUE..=10.0)?;
        check("max_linear_speed", self.max_linear_speed, MIN_VALUE..=100.0)?;
        check("max_angular_speed", self.max_angular_speed, MIN_VALUE..=100.0)?;
        check("time_step", self.time_step, MIN_VALUE..=10.0)?;
        check("beam_count", self.beam_count, 2..=4096)?;
        check("field_of_view", self.field_of_view, MIN_VALUE..=std::f64::consts::TAU)?;
        check("max_range", self.max_range, self.radius..=MAX_VALUE)?;
        check("range_noise", self.range_noise, 0.0..=self.max_range)?;
        check("odometry_noise", self.odometry_noise, UNIT)?;
        check("goal_tolerance", self.goal_tolerance, MIN_VALUE..=MAX_VALUE)?;
        check("min_goal_distance", self.min_goal_distance, self.goal_tolerance..=MAX_VALUE)?;
        check("max_goal_distance", self.max_goal_distance, self.min_goal_distance..=MAX_VALUE)?;
        check("step_limit", self.step_limit, 1..)
    }

    /// Returns the angle of a beam from the heading, positive to the left.
    #[inline]
    pub(super) fn compute_beam_angle(&self, beam_index: usize) -> f64 {
        self.field_of_view * (beam_index as f64 / (self.beam_count - 1) as f64 - 0.5)
    }
}
