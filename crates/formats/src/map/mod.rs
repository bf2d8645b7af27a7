//! Occupancy grids: ROS maps and MovingAI maps.
//!
//! ```
//! use formats::map::{self, Cell};
//!
//! # let directory = tempfile::tempdir()?;
//! # let path = directory.path().join("room.map");
//! std::fs::write(&path, "type octile\nheight 2\nwidth 3\nmap\n..@\n...\n")?;
//! let room = map::read(&path)?;
//! assert_eq!(room.find_cell([2.0, 0.0]).map(|indices| room.get_cell(indices)), Some(Cell::Occupied));
//! assert_eq!(room.find_cell([3.0, 0.0]), None);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod moving_ai;
mod ros;

use std::path::Path;

use files::Loader;
use mdp_core::Note;

use crate::ReadError;
use crate::input::{ParseResult, reject};
use crate::kind::get_extension;

/// The maximum number of cells in a map.
const MAX_CELL_COUNT: usize = 100_000_000;

/// Reads a MovingAI map if the extension is `.map`, and otherwise a ROS map's YAML and its image.
pub fn read(path: impl AsRef<Path>) -> Result<Map, ReadError> {
    load(path, &Loader::default())
}

/// As [`read`], and records the file and its image in `loader`.
pub fn load(path: impl AsRef<Path>, loader: &Loader) -> Result<Map, ReadError> {
    let path = path.as_ref();
    let load_map = if get_extension(path) == "map" { moving_ai::load_map } else { ros::load_map };
    load_map(path, loader).map_err(|error| error.in_file(path))
}

/// An occupancy grid.
#[derive(Clone, Debug, PartialEq)]
pub struct Map {
    /// The number of columns.
    pub width: usize,
    /// The number of rows.
    pub height: usize,
    /// The cells row by row, from the top.
    pub cells: Vec<Cell>,
    /// The scale and pose of the grid in the world. MovingAI maps have no scale.
    pub frame: Option<Frame>,
    /// The facts that qualify the classification of the cells.
    pub notes: Vec<Note>,
}

/// The occupancy of one cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cell {
    /// Passable.
    Free,
    /// An obstacle.
    Occupied,
    /// Unexplored, or between the two thresholds.
    Unknown,
}

/// The scale and pose of a map in the world.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Frame {
    /// The side of a cell, in metres.
    pub resolution: f64,
    /// The pose `[x, y, yaw]` of the grid's lower-left corner, with the yaw counter-clockwise.
    pub origin: [f64; 3],
}

impl Map {
    /// Returns the cell at `[column, row]`, with rows counted from the top. Outside the map it is unknown.
    pub fn get_cell(&self, [column, row]: [usize; 2]) -> Cell {
        if column < self.width && row < self.height {
            self.cells[row * self.width + column]
        } else {
            Cell::Unknown
        }
    }

    /// Returns the `[column, row]` of a point, if that is on the map. The point is in metres if the map
    /// has a [`frame`](Self::frame), and otherwise is itself a column and a row.
    pub fn find_cell(&self, point: [f64; 2]) -> Option<[usize; 2]> {
        let [column, row] = match self.frame {
            Some(frame) => {
                let [right, up] = frame.to_image(point).map(|metres| (metres / frame.resolution).floor());
                [right, self.height as f64 - 1.0 - up]
            }
            None => point,
        };
        let to_index =
            |index: f64, count: usize| (0.0..count as f64).contains(&index).then_some(index as usize);
        Some([to_index(column, self.width)?, to_index(row, self.height)?])
    }
}

impl Frame {
    /// Converts a point of the world to metres right of and above the grid's lower-left corner.
    pub fn to_image(&self, [x, y]: [f64; 2]) -> [f64; 2] {
        rotate_point([x - self.origin[0], y - self.origin[1]], -self.origin[2])
    }

    /// The inverse of [`to_image`](Self::to_image).
    pub fn to_world(&self, point: [f64; 2]) -> [f64; 2] {
        let [x, y] = rotate_point(point, self.origin[2]);
        [x + self.origin[0], y + self.origin[1]]
    }
}

fn rotate_point([x, y]: [f64; 2], angle: f64) -> [f64; 2] {
    let (sin, cos) = angle.sin_cos();
    [x * cos - y * sin, x * sin + y * cos]
}

fn check_area(width: usize, height: usize) -> ParseResult<()> {
    if !(1..=MAX_CELL_COUNT).contains(&width.saturating_mul(height)) {
        reject!("the map is {width} × {height}, but must have from 1 to the limit of {MAX_CELL_COUNT} cells");
    }
    Ok(())
}
