//! The correspondence between the states of two grid robots, by position and heading.

use envs::robot::{GridRobot, Pose};

use super::world_map::Coordinates;

/// A grid robot with the coordinates of its map.
#[derive(Clone, Copy)]
pub(super) struct LocatedRobot<'a> {
    pub robot: &'a GridRobot,
    pub coordinates: Coordinates,
}

impl LocatedRobot<'_> {
    /// Returns the state of `other` at the position and heading of `state`, if it has one.
    pub fn match_state(self, state: usize, other: Self) -> Option<usize> {
        let Pose { position, heading } = self.robot.decode_state(state);
        let position = self.convert_point(position, other);
        let heading = heading + self.coordinates.get_yaw() - other.coordinates.get_yaw();
        other
            .robot
            .get_cells()
            .contains(position)
            .then(|| other.robot.encode_state(Pose { position, heading }))
    }

    /// Whether an action changes the state in the same way for both robots, in free space.
    pub fn has_same_motions(self, other: Self) -> bool {
        (self.robot.get_cells().width / other.robot.get_cells().width - 1.0).abs() < 1e-4
            && self.coordinates.get_yaw() == other.coordinates.get_yaw()
    }

    /// Whether the two goals are within half a cell width of each other.
    pub fn has_same_goal(self, other: Self) -> bool {
        let [x, y] = self.convert_point(self.robot.get_goal(), other);
        let [other_x, other_y] = other.robot.get_goal();
        f64::hypot(x - other_x, y - other_y) < other.robot.get_cells().width / 2.0
    }

    /// Returns, for each cell, whether the map of `other` differs in that cell or in an adjacent one.
    pub fn find_changed_cells(self, other: Self) -> Vec<bool> {
        let (map, cells) = (self.robot.get_map(), self.robot.get_cells());
        let [column_count, row_count] = map.get_size();
        let mut is_changed = vec![false; cells.size[0] * cells.size[1]];
        for (row, column) in itertools::iproduct!(0..row_count, 0..column_count) {
            let [x, y] = [column, row].map(|index| (index as f64 + 0.5) * map.get_resolution());
            if map.is_free([x, y]) == other.robot.get_map().is_free(self.convert_point([x, y], other)) {
                continue;
            }
            let offsets = [-cells.width, 0.0, cells.width];
            for point in itertools::iproduct!(offsets, offsets).map(|(dx, dy)| [x + dx, y + dy]) {
                if cells.contains(point) {
                    is_changed[cells.find_cell(point)] = true;
                }
            }
        }
        is_changed
    }

    fn convert_point(self, point: [f64; 2], other: Self) -> [f64; 2] {
        other.coordinates.to_grid(self.coordinates.to_user(point))
    }
}
