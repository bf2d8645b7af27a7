//! Point-goal navigation of a differential-drive robot with range beams.

use std::f64::consts::PI;
use std::fmt;
use std::sync::Arc;

use mdp_core::{AgentError, Dimension, Environment, Generator, SettingError, Space, Status, Step, Stream};
use rand::RngExt;
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};

use super::geometry::{add_scaled, build_vector, compute_displacement, compute_length};
use super::task_sampler::{Endpoints, PathSearch, TaskSampler};
use super::{NavigationSettings, OccupancyGrid, Pose};

const SUCCESS_REWARD: f64 = 10.0;
const COLLISION_REWARD: f64 = -10.0;
const STEP_REWARD: f64 = -0.02;

/// The reason why an episode of [`Navigation`] ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// The robot came within `goal_tolerance` of the goal.
    Success,
    /// The robot touched an obstacle.
    Collision,
    /// Neither happened within `step_limit` steps.
    Timeout,
}

impl fmt::Display for Outcome {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Success => "success",
            Self::Collision => "collision",
            Self::Timeout => "timeout",
        })
    }
}

/// A differential-drive robot that must reach a random goal without knowing the map.
///
/// The observation is the range of each beam from right to left, then the distance of the goal and
/// the cosine and sine of its bearing. The last three come from odometry, which drifts during an
/// episode. The action is `[linear speed, angular speed]`, clipped to its bounds.
///
/// The reward is the decrease of the true distance to the goal in metres, minus 0.02. A success adds
/// 10 and a collision −10, and both terminate the episode.
///
/// ```
/// use envs::robot::{FollowTheGap, Navigation, NavigationSettings, OccupancyGrid, Outcome};
///
/// // A room 5 m square, with a pillar at its centre.
/// let map = OccupancyGrid::new([50, 50], 0.1, |column, row| column / 5 != 5 || row / 5 != 5)?;
/// let mut robot = Navigation::new(map, NavigationSettings::default(), 0)?;
/// mdp_core::rollout(&mut FollowTheGap::new(&robot), &mut robot, u64::MAX, |_| ())?;
/// assert_eq!(robot.get_outcome(), Some(Outcome::Success));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "StoredNavigation")]
pub struct Navigation {
    map: Arc<OccupancyGrid>,
    settings: NavigationSettings,
    episode: EpisodeState,
    generator: Generator,
    #[serde(skip)]
    sampler: Arc<TaskSampler>,
    #[serde(skip)]
    search: PathSearch,
    #[serde(skip)]
    observation: Vec<f64>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct EpisodeState {
    goal: [f64; 2],
    pose: Pose,
    odometry: Pose,
    step_count: u64,
    outcome: Option<Outcome>,
}

#[derive(Deserialize)]
struct StoredNavigation {
    map: OccupancyGrid,
    settings: NavigationSettings,
    episode: EpisodeState,
    generator: Generator,
}

impl TryFrom<StoredNavigation> for Navigation {
    type Error = SettingError;

    fn try_from(stored: StoredNavigation) -> Result<Self, SettingError> {
        let StoredNavigation { map, settings, episode, generator } = stored;
        Ok(Self { episode, generator, ..Self::new(map, settings, 0)? })
    }
}

impl Navigation {
    /// Creates the task on `map`. Fails if a setting is out of range, or if the map has no valid
    /// pair of a start and a goal.
    pub fn new(map: OccupancyGrid, settings: NavigationSettings, seed: u64) -> Result<Self, SettingError> {
        settings.validate()?;
        Ok(Self {
            sampler: TaskSampler::new(&map, &settings)?.into(),
            map: map.into(),
            settings,
            episode: EpisodeState::default(),
            generator: Stream::Environment.generator(seed),
            search: PathSearch::default(),
            observation: Vec::with_capacity(settings.beam_count + 3),
        })
    }

    /// Returns the map.
    pub fn get_map(&self) -> &OccupancyGrid {
        &self.map
    }

    /// Returns the settings.
    pub fn get_settings(&self) -> &NavigationSettings {
        &self.settings
    }

    /// Returns the true pose, which the agent does not observe.
    pub fn get_pose(&self) -> Pose {
        self.episode.pose
    }

    /// Returns the goal of the current episode, in metres on the map.
    pub fn get_goal(&self) -> [f64; 2] {
        self.episode.goal
    }

    /// Returns the outcome of the current episode, once it has ended.
    pub fn get_outcome(&self) -> Option<Outcome> {
        self.episode.outcome
    }

    /// As [`reset`](Environment::reset), with the given initial `pose` and `goal` in metres on the map.
    pub fn reset_to(&mut self, pose: Pose, goal: [f64; 2]) -> &[f64] {
        self.episode = EpisodeState { goal, pose, odometry: pose, step_count: 0, outcome: None };
        self.read_sensors()
    }

    fn sample_normal(&mut self) -> f64 {
        self.generator.sample(StandardNormal)
    }

    fn measure_goal_distance(&self) -> f64 {
        compute_length(compute_displacement(self.episode.pose.position, self.episode.goal))
    }

    /// Moves by `distance` while turning by `angle`, up to the first obstacle. Returns whether it hit one.
    fn move_robot(&mut self, distance: f64, angle: f64) -> bool {
        let pose = &mut self.episode.pose;
        let displacement = build_vector(distance, pose.heading + angle / 2.0);
        let fraction = self.sampler.robot_clearance.compute_free_fraction(pose.position, displacement);
        pose.position = add_scaled(pose.position, displacement, fraction);
        pose.heading += fraction * angle;
        self.update_odometry(fraction * distance, fraction * angle);
        fraction < 1.0
    }

    /// Integrates noisy readings of the two wheels' travel.
    fn update_odometry(&mut self, distance: f64, angle: f64) {
        let NavigationSettings { radius, odometry_noise, .. } = self.settings;
        let [left, right] = [distance - radius * angle, distance + radius * angle]
            .map(|travel| travel * (1.0 + odometry_noise * self.sample_normal()));
        let measured_angle = (right - left) / (2.0 * radius);
        let odometry = &mut self.episode.odometry;
        let displacement = build_vector((left + right) / 2.0, odometry.heading + measured_angle / 2.0);
        odometry.position = add_scaled(odometry.position, displacement, 1.0);
        odometry.heading += measured_angle;
    }

    fn read_sensors(&mut self) -> &[f64] {
        let NavigationSettings { beam_count, max_range, range_noise, max_goal_distance, .. } = self.settings;
        let EpisodeState { goal, pose, odometry, .. } = self.episode;
        self.observation.clear();
        for beam_index in 0..beam_count {
            let angle = pose.heading + self.settings.compute_beam_angle(beam_index);
            let mut range = self.map.cast_ray(pose.position, angle, max_range);
            if range < max_range {
                range = (range + range_noise * self.sample_normal()).clamp(0.0, max_range);
            }
            self.observation.push(range);
        }
        let offset @ [x, y] = compute_displacement(odometry.position, goal);
        let [cosine, sine] = build_vector(1.0, y.atan2(x) - odometry.heading);
        self.observation.extend([compute_length(offset).min(max_goal_distance), cosine, sine]);
        &self.observation
    }
}

impl Environment for Navigation {
    type Observation = [f64];
    type Action = [f64];
    type Error = AgentError;

    fn reset(&mut self) -> Result<&[f64], AgentError> {
        let Endpoints { start, goal } = self.sampler.sample_endpoints(&mut self.generator, &mut self.search);
        let heading = self.generator.random_range(-PI..PI);
        Ok(self.reset_to(Pose { position: start, heading }, goal))
    }

    fn step(&mut self, action: &[f64]) -> Result<Step<'_, [f64]>, AgentError> {
        AgentError::check_vector("action", action, 2, self.episode.step_count + 1)?;
        let NavigationSettings { max_linear_speed, max_angular_speed, time_step, .. } = self.settings;
        let linear_speed = action[0].clamp(0.0, max_linear_speed);
        let angular_speed = action[1].clamp(-max_angular_speed, max_angular_speed);

        let previous_distance = self.measure_goal_distance();
        let has_collided = self.move_robot(linear_speed * time_step, angular_speed * time_step);
        let distance = self.measure_goal_distance();
        self.episode.step_count += 1;
        let (outcome, final_reward, status) = if has_collided {
            (Some(Outcome::Collision), COLLISION_REWARD, Status::Terminated)
        } else if distance <= self.settings.goal_tolerance {
            (Some(Outcome::Success), SUCCESS_REWARD, Status::Terminated)
        } else if self.episode.step_count >= self.settings.step_limit {
            (Some(Outcome::Timeout), 0.0, Status::Truncated)
        } else {
            (None, 0.0, Status::Running)
        };
        self.episode.outcome = outcome;
        let reward = previous_distance - distance + STEP_REWARD + final_reward;
        Ok(Step { observation: self.read_sensors(), reward, status })
    }

    fn observation_space(&self) -> Space {
        let mut dimensions = vec![Dimension::new(0.0, self.settings.max_range); self.settings.beam_count];
        dimensions.push(Dimension::new(0.0, self.settings.max_goal_distance));
        dimensions.extend([Dimension::new(-1.0, 1.0); 2]);
        Space::Continuous(dimensions)
    }

    fn action_space(&self) -> Space {
        let NavigationSettings { max_linear_speed, max_angular_speed, .. } = self.settings;
        Space::from([
            Dimension::new(0.0, max_linear_speed),
            Dimension::new(-max_angular_speed, max_angular_speed),
        ])
    }

    fn reseed(&mut self, seed: u64) {
        self.generator = Stream::Environment.generator(seed);
    }
}
