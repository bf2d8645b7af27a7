//! An occupancy grid, and the coordinates in which the user refers to it.

use envs::robot::OccupancyGrid;
use files::Loader;
use formats::map::{self, Cell, Frame};
use mdp_core::Note;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::setup::Setup;

/// The extensions of map files.
pub(super) const EXTENSIONS: [&str; 3] = ["yaml", "yml", "map"];

#[derive(Clone)]
pub(super) struct WorldMap {
    pub grid: OccupancyGrid,
    pub coordinates: Coordinates,
    pub notes: Vec<Note>,
}

impl WorldMap {
    /// A built-in map, whose lower-left corner is the origin.
    pub fn from_grid(grid: OccupancyGrid) -> Self {
        Self { grid, coordinates: Coordinates::Metres { origin: [0.0; 3] }, notes: Vec::new() }
    }

    /// Reads a map file. Unknown space is blocked.
    pub fn load(path: &str, loader: &Loader) -> Result<Self> {
        let map = map::load(path, loader).map_err(Error::input)?;
        let (resolution, coordinates) = match map.frame {
            Some(Frame { resolution, origin }) => (resolution, Coordinates::Metres { origin }),
            None => (1.0, Coordinates::Squares { row_count: map.height }),
        };
        let is_free = |column, row| map.get_cell([column, map.height - 1 - row]) == Cell::Free;
        let grid = OccupancyGrid::new([map.width, map.height], resolution, is_free)
            .map_err(|error| Error::input(format!("{path}: {error}")))?;
        Ok(Self { grid, coordinates, notes: map.notes })
    }

    /// Reads the problem file of `setup`, and adds its notes there.
    pub fn load_problem(setup: &mut Setup) -> Result<Self> {
        let path = setup.problem;
        let map = setup.read_input(path, |loader| Self::load(path, loader))?;
        setup.notes.extend_from_slice(&map.notes);
        Ok(Self::clone(&map))
    }

    /// Describes the valid coordinates, for an error message.
    pub fn describe_extent(&self) -> String {
        let [column_count, row_count] = self.grid.get_size();
        if let Coordinates::Squares { .. } = self.coordinates {
            let [last_column, last_row] = [column_count - 1, row_count - 1];
            return format!(
                "points are a column from 0 to {last_column} and a row from 0 to {last_row}, counted from the top left"
            );
        }
        let corner = [column_count, row_count].map(|count| count as f64 * self.grid.get_resolution());
        let [[left, right], [bottom, top]] = self.coordinates.compute_bounds([0.0; 2], corner);
        format!(
            "points are in metres, within x from {left:.2} to {right:.2} and y from {bottom:.2} to {top:.2}"
        )
    }
}

/// The user's coordinate system. *Grid* coordinates are metres from the grid's lower-left corner.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum Coordinates {
    /// Metres in a frame in which the grid's lower-left corner has the pose `[x, y, yaw]`.
    Metres { origin: [f64; 3] },
    /// The column, and the row from the top, of squares 1 m wide.
    Squares { row_count: usize },
}

impl Coordinates {
    pub fn to_grid(self, point: [f64; 2]) -> [f64; 2] {
        match self {
            Self::Metres { origin } => Frame { resolution: 1.0, origin }.to_image(point),
            Self::Squares { row_count } => [point[0] + 0.5, row_count as f64 - 0.5 - point[1]],
        }
    }

    pub fn to_user(self, point: [f64; 2]) -> [f64; 2] {
        match self {
            Self::Metres { origin } => Frame { resolution: 1.0, origin }.to_world(point),
            Self::Squares { row_count } => [point[0] - 0.5, row_count as f64 - 0.5 - point[1]],
        }
    }

    /// Returns the angle of the grid's x axis from the user's.
    pub fn get_yaw(self) -> f64 {
        match self {
            Self::Metres { origin: [_, _, yaw] } => yaw,
            Self::Squares { .. } => 0.0,
        }
    }

    /// Returns the user's ranges of x and y that cover the rectangle between two points of the grid.
    pub fn compute_bounds(self, low: [f64; 2], high: [f64; 2]) -> [[f64; 2]; 2] {
        let corners = [low, [low[0], high[1]], [high[0], low[1]], high].map(|corner| self.to_user(corner));
        [0, 1].map(|axis| {
            let values = corners.iter().map(|corner| corner[axis]);
            [values.clone().fold(f64::INFINITY, f64::min), values.fold(f64::NEG_INFINITY, f64::max)]
        })
    }
}
