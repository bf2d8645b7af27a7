//! Disc-shaped mobile robots on an [`OccupancyGrid`].
//!
//! | Type | Observation | Action | Task |
//! |---|---|---|---|
//! | [`GridRobot`] | The cell and heading of an odometry estimate | One of four moves | One start and one goal |
//! | [`Navigation`] | Range beams and the goal's relative position | Two speeds | Random starts and goals |

mod cell_grid;
mod clearance;
mod distance_field;
mod error;
mod follow_the_gap;
mod geometry;
mod grid_robot;
mod navigation;
mod navigation_settings;
mod occupancy_grid;
mod task_sampler;

pub use cell_grid::CellGrid;
pub use error::{Endpoint, RobotError};
pub use follow_the_gap::FollowTheGap;
pub use geometry::Pose;
pub use grid_robot::{GridRobot, RobotSettings};
pub use navigation::{Navigation, Outcome};
pub use navigation_settings::NavigationSettings;
pub use occupancy_grid::OccupancyGrid;
