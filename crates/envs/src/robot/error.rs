//! Errors in the task of a grid robot.

use std::fmt;

use mdp_core::{Cancelled, SettingError};

/// One end of the robot's route.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Endpoint {
    /// The position at which each episode starts.
    Start,
    /// The position at which an episode terminates.
    Goal,
}

impl fmt::Display for Endpoint {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Start => "start",
            Self::Goal => "goal",
        })
    }
}

/// The reason why a [`GridRobot`](super::GridRobot) cannot be constructed.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum RobotError {
    /// A point outside the map.
    #[error("the {0} is off the map")]
    OffMap(Endpoint),
    /// A point in a pixel that is not free.
    #[error("the {0} is blocked: it lies in an obstacle or in unknown space")]
    Blocked(Endpoint),
    /// A free point at which a robot of this radius would touch an obstacle.
    #[error("the {0} is blocked: it is too near an obstacle for a robot of radius {1} m")]
    NoClearance(Endpoint, f64),
    /// No path between the endpoints is wide enough for a robot of this radius.
    #[error("the goal is unreachable from the start for a robot of radius {0} m")]
    Unreachable(f64),
    /// A setting out of range, or a grid of too many cells.
    #[error(transparent)]
    Setting(#[from] SettingError),
    /// The analysis of the map was cancelled.
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}
