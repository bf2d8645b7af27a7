//! The grid robot's map, start and goal, from a request.

use envs::robot::{Endpoint, GridRobot, RobotError, RobotSettings};
use serde::{Deserialize, Serialize};

use super::world_map::{Coordinates, WorldMap};
use crate::error::{Error, Result};
use crate::setup::Setup;

/// The name of the built-in problem.
pub(super) const ROOM: &str = "grid-robot";

/// The start and the goal, in the user's coordinates.
#[derive(Default, Serialize, Deserialize)]
struct EndpointSettings {
    start: Option<[f64; 2]>,
    goal: Option<[f64; 2]>,
}

pub(super) fn configure_robot(setup: &mut Setup) -> Result<(GridRobot, Coordinates)> {
    let (map, endpoints, settings) = if setup.problem == ROOM {
        let room = GridRobot::in_room(RobotSettings::default(), 0).map_err(Error::input)?;
        let endpoints = EndpointSettings { start: Some(room.get_start()), goal: Some(room.get_goal()) };
        (WorldMap::from_grid(room.get_map().clone()), endpoints, room.get_settings())
    } else {
        (WorldMap::load_problem(setup)?, EndpointSettings::default(), RobotSettings::default())
    };
    let endpoints = setup.resolve("problem", endpoints)?;
    let settings = setup.resolve("problem", settings)?;
    let problem = setup.problem;
    let extent = map.describe_extent();
    let EndpointSettings { start: Some(start), goal: Some(goal) } = endpoints else {
        return Err(Error::Problem(format!(
            "{problem}: a map needs both --start X,Y and --goal X,Y, or --agent neural-q for random ones; {extent}"
        )));
    };
    let WorldMap { grid, coordinates, .. } = map;
    let [grid_start, grid_goal] = [start, goal].map(|point| match coordinates {
        Coordinates::Metres { .. } => coordinates.to_grid(point),
        Coordinates::Squares { .. } => coordinates.to_grid(point.map(f64::floor)),
    });
    let robot = GridRobot::with_cancellation(grid, grid_start, grid_goal, settings, 0, setup.cancellation)
        .map_err(|error| match error {
            RobotError::OffMap(endpoint)
            | RobotError::Blocked(endpoint)
            | RobotError::NoClearance(endpoint, _) => {
                let [x, y] = if endpoint == Endpoint::Start { start } else { goal };
                Error::setting(
                    format!("problem.{endpoint}"),
                    format!("{problem}: --{endpoint} {x},{y}: {error}; {extent}"),
                )
            }
            RobotError::Setting(error) => Error::setting(error.field(), format!("{problem}: {error}")),
            RobotError::Cancelled(cancelled) => cancelled.into(),
            _ => Error::Problem(format!("{problem}: {error}")),
        })?;
    setup.resolver.get_resolved_mut().replace_fields("problem", &robot.get_settings());
    Ok((robot, coordinates))
}
