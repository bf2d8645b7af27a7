//! The grid robot's motion, odometry and task.

use std::f64::consts::TAU;
use std::sync::Arc;

use mdp_core::setting::{UNIT, check};
use mdp_core::{Cancellation, Environment, Generator, SettingError, Space, Status, Step, Stream};
use rand::RngExt;
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};

use super::clearance::Clearance;
use super::geometry::{add_scaled, build_vector, compute_displacement};
use super::{CellGrid, Endpoint, OccupancyGrid, Pose, RobotError};

const TURN_ANGLE: f64 = 20_f64.to_radians();
const GOAL_REWARD: f64 = 10.0;
const STEP_REWARD: f64 = -1.0;
/// The default step limit, per reachable state.
const STEPS_PER_STATE: usize = 30;

/// Settings for [`GridRobot`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RobotSettings {
    /// The robot's radius in metres, in [0, 10].
    pub radius: f64,
    /// The side of a cell and the length of a move, in metres. The default is the largest whole number
    /// of pixels, up to 0.5 m, that neither closes a doorway of the route nor opens a shortcut
    /// through a wall.
    pub cell_width: Option<f64>,
    /// The standard deviation of each move and turn, as a fraction of its size, in [0, 1].
    pub actuation_noise: f64,
    /// The standard deviation of the odometry's reading of each move and turn, likewise.
    pub odometry_noise: f64,
    /// The fraction of the odometry error that localisation removes in each step, in [0, 1]. At 0 the
    /// estimate drifts without bound.
    pub localisation: f64,
    /// The number of steps after which an episode is truncated. The default is 30 per reachable state.
    pub step_limit: Option<u64>,
}

impl Default for RobotSettings {
    fn default() -> Self {
        Self {
            radius: 0.2,
            cell_width: None,
            actuation_noise: 0.05,
            odometry_noise: 0.05,
            localisation: 0.1,
            step_limit: None,
        }
    }
}

impl RobotSettings {
    fn validate(&self, map: &OccupancyGrid) -> Result<(), SettingError> {
        let Self { radius, cell_width, actuation_noise, odometry_noise, localisation, step_limit } = *self;
        check("radius", radius, 0.0..=10.0)?;
        check("actuation_noise", actuation_noise, UNIT)?;
        check("odometry_noise", odometry_noise, UNIT)?;
        check("localisation", localisation, UNIT)?;
        check("step_limit", step_limit.unwrap_or(1), 1..)?;
        let resolution = map.get_resolution();
        let [column_count, row_count] = map.get_size();
        let map_width = resolution * column_count.max(row_count) as f64;
        check("cell_width", cell_width.unwrap_or(resolution), resolution..=map_width)
    }
}

/// The mobile robot of Bianchi and Costa (§5), in their room or on any [`OccupancyGrid`].
///
/// The actions are 0: forward by one cell width, 1: backward, 2: turn 20° left and 3: turn 20° right.
/// The true pose is continuous, each action is noisy, and a move stops at an obstacle. The learner
/// observes only an odometry estimate, as the state `cell × 16 + heading` (see [`CellGrid::find_cell`]).
///
/// The robot starts facing along x. An episode terminates with reward 10 when the robot is within
/// one cell width of the goal on both axes, with no obstacle between. Every other step has reward −1.
///
/// ```
/// use envs::robot::{GridRobot, OccupancyGrid, RobotSettings};
/// use mdp_core::{Rule, Status, rollout};
///
/// let corridor = OccupancyGrid::new([10, 3], 0.5, |_, _| true)?;
/// let mut robot = GridRobot::new(corridor, [0.75, 0.75], [4.5, 0.75], RobotSettings::default(), 7)?;
/// let episode = rollout(&mut Rule::new(|_: &usize| 0), &mut robot, 100, |_| ())?;
/// assert_eq!((episode.steps, episode.status), (7, Status::Terminated));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "StoredGridRobot")]
pub struct GridRobot {
    map: Arc<OccupancyGrid>,
    start: [f64; 2],
    goal: [f64; 2],
    /// The settings, with `cell_width` and `step_limit` resolved.
    settings: RobotSettings,
    pose: Pose,
    odometry: Pose,
    step_count: u64,
    generator: Generator,
    #[serde(skip)]
    clearance: Arc<Clearance>,
    #[serde(skip)]
    cells: CellGrid,
    #[serde(skip)]
    state: usize,
}

#[derive(Deserialize)]
struct StoredGridRobot {
    map: OccupancyGrid,
    start: [f64; 2],
    goal: [f64; 2],
    settings: RobotSettings,
    pose: Pose,
    odometry: Pose,
    step_count: u64,
    generator: Generator,
}

impl TryFrom<StoredGridRobot> for GridRobot {
    type Error = RobotError;

    fn try_from(stored: StoredGridRobot) -> Result<Self, RobotError> {
        let StoredGridRobot { map, start, goal, settings, pose, odometry, step_count, generator } = stored;
        Ok(Self { pose, odometry, step_count, generator, ..Self::new(map, start, goal, settings, 0)? })
    }
}

impl GridRobot {
    /// The number of headings that the learner distinguishes.
    pub const HEADING_COUNT: usize = 16;

    /// Creates a robot that must go from `start` to `goal`, both in metres on `map`.
    pub fn new(
        map: OccupancyGrid,
        start: [f64; 2],
        goal: [f64; 2],
        settings: RobotSettings,
        seed: u64,
    ) -> Result<Self, RobotError> {
        Self::with_cancellation(map, start, goal, settings, seed, &Cancellation::default())
    }

    /// As [`new`](Self::new), and polls `cancellation` while it analyses the map.
    pub fn with_cancellation(
        map: OccupancyGrid,
        start: [f64; 2],
        goal: [f64; 2],
        settings: RobotSettings,
        seed: u64,
        cancellation: &Cancellation,
    ) -> Result<Self, RobotError> {
        settings.validate(&map)?;
        let clearance = Clearance::new(&map, settings.radius);
        let locate_endpoint = |point, endpoint| match map.find_pixel(point) {
            None => Err(RobotError::OffMap(endpoint)),
            Some(_) if !map.is_free(point) => Err(RobotError::Blocked(endpoint)),
            Some(_) if !clearance.is_clear(point) => Err(RobotError::NoClearance(endpoint, settings.radius)),
            Some(pixel) => Ok(pixel),
        };
        let start_pixel = locate_endpoint(start, Endpoint::Start)?;
        let goal_pixel = locate_endpoint(goal, Endpoint::Goal)?;
        let cells = CellGrid::new(
            &clearance.inflated_map,
            start_pixel,
            goal_pixel,
            settings.cell_width,
            cancellation,
        )?
        .ok_or(RobotError::Unreachable(settings.radius))?;
        let default_limit = (STEPS_PER_STATE * cells.reachable_count * Self::HEADING_COUNT) as u64;
        let step_limit = settings.step_limit.or(Some(default_limit));
        let pose = Pose { position: start, heading: 0.0 };
        Ok(Self {
            map: map.into(),
            start,
            goal,
            settings: RobotSettings { cell_width: Some(cells.width), step_limit, ..settings },
            pose,
            odometry: pose,
            step_count: 0,
            generator: Stream::Environment.generator(seed),
            clearance: clearance.into(),
            cells,
            state: 0,
        })
    }

    /// Creates the robot in a room like the paper's: 10 m square, observed as 20 × 20 cells, with two
    /// walls between the start at the lower left and the goal at the upper right. The default step
    /// limit is 200,000.
    pub fn in_room(settings: RobotSettings, seed: u64) -> Result<Self, RobotError> {
        let is_free = |column, row| !matches!((row, column), (6, 0..12) | (13, 8..));
        let settings = RobotSettings { step_limit: settings.step_limit.or(Some(200_000)), ..settings };
        Self::new(OccupancyGrid::new([20, 20], 0.5, is_free)?, [0.75, 0.75], [9.5, 9.5], settings, seed)
    }

    /// Returns a copy that shares the map and samples its noise from `generator`.
    pub fn clone_with_generator(&self, generator: Generator) -> Self {
        Self { generator, ..self.clone() }
    }

    /// Returns the true map.
    pub fn get_map(&self) -> &OccupancyGrid {
        &self.map
    }

    /// Returns the cells that the learner observes.
    pub fn get_cells(&self) -> CellGrid {
        self.cells
    }

    /// Returns the position at which each episode starts.
    pub fn get_start(&self) -> [f64; 2] {
        self.start
    }

    /// Returns the position to reach.
    pub fn get_goal(&self) -> [f64; 2] {
        self.goal
    }

    /// Returns the true pose, which the learner does not observe.
    pub fn get_pose(&self) -> Pose {
        self.pose
    }

    /// Returns the settings, with the cell width and the step limit in force.
    pub fn get_settings(&self) -> RobotSettings {
        self.settings
    }

    /// Returns the state that is observed when the odometry estimate is `pose`.
    #[inline]
    pub fn encode_state(&self, pose: Pose) -> usize {
        let sector = (pose.heading * (Self::HEADING_COUNT as f64 / TAU)).round() as i64;
        let heading_index = sector.rem_euclid(Self::HEADING_COUNT as i64) as usize;
        self.cells.find_cell(pose.position) * Self::HEADING_COUNT + heading_index
    }

    /// Returns the pose at the centre of `state`.
    pub fn decode_state(&self, state: usize) -> Pose {
        let heading = TAU * (state % Self::HEADING_COUNT) as f64 / Self::HEADING_COUNT as f64;
        Pose { position: self.cells.get_centre(state / Self::HEADING_COUNT), heading }
    }

    #[inline]
    fn add_noise(&mut self, value: f64, relative_deviation: f64) -> f64 {
        value * (1.0 + relative_deviation * self.generator.sample::<f64, _>(StandardNormal))
    }

    #[inline]
    fn apply_translation(&mut self, commanded_distance: f64) {
        let distance = self.add_noise(commanded_distance, self.settings.actuation_noise);
        let displacement = build_vector(distance, self.pose.heading);
        let fraction = self.clearance.compute_free_fraction(self.pose.position, displacement);
        self.pose.position = add_scaled(self.pose.position, displacement, fraction);
        let reading =
            build_vector(self.add_noise(distance, self.settings.odometry_noise), self.odometry.heading);
        self.odometry.position = add_scaled(self.odometry.position, reading, fraction);
    }

    #[inline]
    fn apply_rotation(&mut self, commanded_angle: f64) {
        let angle = self.add_noise(commanded_angle, self.settings.actuation_noise);
        self.pose.heading += angle;
        self.odometry.heading += self.add_noise(angle, self.settings.odometry_noise);
    }

    /// Moves the odometry estimate toward the true pose, and derives the state from it.
    #[inline]
    fn update_estimate(&mut self) {
        let gain = self.settings.localisation;
        let Pose { position, heading } = &mut self.odometry;
        *position = add_scaled(*position, compute_displacement(*position, self.pose.position), gain);
        *heading += gain * (self.pose.heading - *heading);
        self.state = self.encode_state(self.odometry);
    }

    #[inline]
    fn is_at_goal(&self) -> bool {
        let displacement = compute_displacement(self.pose.position, self.goal);
        displacement.iter().all(|component| component.abs() < self.cells.width)
            && self.clearance.compute_free_fraction(self.pose.position, displacement) == 1.0
    }
}

impl Environment for GridRobot {
    type Observation = usize;
    type Action = usize;
    type Error = !;

    fn reset(&mut self) -> Result<&usize, !> {
        self.pose = Pose { position: self.start, heading: 0.0 };
        self.odometry = self.pose;
        self.step_count = 0;
        self.update_estimate();
        Ok(&self.state)
    }

    /// An action that does not exist leaves the pose unchanged.
    #[inline]
    fn step(&mut self, action: &usize) -> Result<Step<'_, usize>, !> {
        match action {
            0 => self.apply_translation(self.cells.width),
            1 => self.apply_translation(-self.cells.width),
            2 => self.apply_rotation(TURN_ANGLE),
            3 => self.apply_rotation(-TURN_ANGLE),
            _ => {}
        }
        self.update_estimate();
        self.step_count += 1;
        let is_at_goal = self.is_at_goal();
        let is_truncated = self.settings.step_limit.is_some_and(|limit| self.step_count >= limit);
        Ok(Step {
            observation: &self.state,
            reward: if is_at_goal { GOAL_REWARD } else { STEP_REWARD },
            status: Status::new(is_at_goal, is_truncated),
        })
    }

    fn observation_space(&self) -> Space {
        Space::Discrete(self.cells.size[0] * self.cells.size[1] * Self::HEADING_COUNT)
    }

    fn action_space(&self) -> Space {
        Space::Discrete(4)
    }

    fn reseed(&mut self, seed: u64) {
        self.generator = Stream::Environment.generator(seed);
    }
}
