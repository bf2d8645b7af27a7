//! A reactive baseline controller for the navigation task.

use std::f64::consts::PI;

use mdp_core::{AgentError, Legal, Policy, SettingError};
use serde::{Deserialize, Serialize};

use super::geometry::build_vector;
use super::{Navigation, NavigationSettings};

/// The number of candidate headings on each side of the current one.
const CANDIDATES_PER_SIDE: i32 = 18;
/// The radius that is kept free of scan points, in robot radii. It allows for the space between beams.
const SAFETY_RADIUS: f64 = 1.5;
/// The time in seconds, at full speed, for which a gap must be free.
const LOOKAHEAD_TIME: f64 = 1.4;
/// The cost of a heading that is blocked at once, in radians of deviation from the goal bearing.
const BLOCKAGE_WEIGHT: f64 = 4.0;
/// The cost per radian of turning, which prevents oscillation between two gaps.
const TURN_WEIGHT: f64 = 0.4;
/// The time constant, in steps, of the heading error.
const STEERING_STEPS: f64 = 1.6;
/// The time constant, in steps, of the approach to an obstacle ahead.
const BRAKING_STEPS: f64 = 2.5;

/// Steers toward the obstacle-free heading nearest to the goal bearing.
///
/// It has no memory, so it can be trapped by a concave obstacle. A range of `inf` means no return.
/// [`Navigation`] has an example.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "NavigationSettings", into = "NavigationSettings")]
pub struct FollowTheGap {
    settings: NavigationSettings,
    /// The unit vector of each beam, in the robot's frame.
    beam_directions: Vec<[f64; 2]>,
    action: [f64; 2],
}

impl TryFrom<NavigationSettings> for FollowTheGap {
    type Error = SettingError;

    fn try_from(settings: NavigationSettings) -> Result<Self, SettingError> {
        settings.validate()?;
        Ok(Self::from_valid_settings(settings))
    }
}

impl From<FollowTheGap> for NavigationSettings {
    fn from(controller: FollowTheGap) -> Self {
        controller.settings
    }
}

impl FollowTheGap {
    /// Creates the controller for the robot of `navigation`.
    pub fn new(navigation: &Navigation) -> Self {
        Self::from_valid_settings(*navigation.get_settings())
    }

    fn from_valid_settings(settings: NavigationSettings) -> Self {
        let to_direction = |index| build_vector(1.0, settings.compute_beam_angle(index));
        Self {
            settings,
            beam_directions: (0..settings.beam_count).map(to_direction).collect(),
            action: [0.0; 2],
        }
    }

    /// Returns how far the safety disc can move toward `heading` before it reaches a scan point.
    fn measure_free_distance(&self, ranges: &[f64], heading: f64) -> f64 {
        let safety_radius = SAFETY_RADIUS * self.settings.radius;
        let [cosine, sine] = build_vector(1.0, heading);
        let mut free_distance = self.settings.max_range;
        for (&range, [x, y]) in ranges.iter().zip(&self.beam_directions) {
            let along = range * (x * cosine + y * sine);
            let across = range * (y * cosine - x * sine);
            if range < self.settings.max_range && along > 0.0 && across.abs() < safety_radius {
                free_distance = free_distance.min(along - safety_radius);
            }
        }
        free_distance
    }

    fn choose_heading(&self, ranges: &[f64], goal_distance: f64, goal_bearing: f64) -> f64 {
        let NavigationSettings { max_linear_speed, goal_tolerance, field_of_view, .. } = self.settings;
        let lookahead = (LOOKAHEAD_TIME * max_linear_speed).min(goal_distance - goal_tolerance / 2.0);
        let lookahead = lookahead.max(goal_tolerance / 2.0);
        let spacing = field_of_view.min(PI) / f64::from(2 * CANDIDATES_PER_SIDE);
        let candidates = (-CANDIDATES_PER_SIDE..=CANDIDATES_PER_SIDE).map(|index| {
            let heading = spacing * f64::from(index);
            let blockage = (1.0 - self.measure_free_distance(ranges, heading) / lookahead).max(0.0);
            (
                heading,
                (heading - goal_bearing).abs() + BLOCKAGE_WEIGHT * blockage + TURN_WEIGHT * heading.abs(),
            )
        });
        candidates.min_by(|first, second| first.1.total_cmp(&second.1)).map_or(0.0, |(heading, _)| heading)
    }
}

impl Policy<[f64], [f64]> for FollowTheGap {
    fn greedy_among(&mut self, observation: &[f64], _: Legal<'_>) -> Result<&[f64], AgentError> {
        let NavigationSettings { beam_count, max_linear_speed, max_angular_speed, time_step, .. } =
            self.settings;
        let (ranges, goal) = observation.split_at(beam_count.min(observation.len()));
        let &[goal_distance, cosine, sine] = goal else {
            let (expected, found) = (beam_count + 3, observation.len());
            return Err(AgentError::WrongLength { what: "observation", expected, found });
        };
        AgentError::check_finite("observation", goal, 1)?;
        if let Some(&value) = ranges.iter().find(|range| range.is_nan()) {
            return Err(AgentError::NotFinite { what: "observation", step: 1, value });
        }
        let heading = self.choose_heading(ranges, goal_distance, sine.atan2(cosine));
        let safe_speed = self.measure_free_distance(ranges, 0.0) / (BRAKING_STEPS * time_step);
        self.action = [
            safe_speed.clamp(0.0, max_linear_speed) * heading.cos(),
            (heading / (STEERING_STEPS * time_step)).clamp(-max_angular_speed, max_angular_speed),
        ];
        Ok(&self.action)
    }
}
