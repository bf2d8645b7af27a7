//! Plots of a part of a map, in the user's coordinates.

use envs::robot::OccupancyGrid;
use experiments::plot::{Grid, Plot};

use super::world_map::Coordinates;

/// The maximum number of samples of a map along either axis.
const MAX_SAMPLE_COUNT: f64 = 800.0;

/// The rectangle of a map between the corners `low` and `high`, which are in grid coordinates.
#[derive(Clone, Copy)]
pub(super) struct MapView {
    pub coordinates: Coordinates,
    pub low: [f64; 2],
    pub high: [f64; 2],
}

impl MapView {
    /// Returns empty axes.
    pub fn build_axes(self, title: &str) -> Plot {
        match self.coordinates {
            Coordinates::Metres { .. } => Plot::new(title, "x (m)", "y (m)").equal_axes(),
            Coordinates::Squares { .. } => Plot::new(title, "column", "row").equal_axes().flip_y(),
        }
    }

    /// Returns axes with the obstacles of `map`.
    pub fn plot_obstacles(self, title: &str, map: &OccupancyGrid) -> Plot {
        self.build_axes(title)
            .walls(self.sample_grid(map.get_resolution(), |point| f64::from(!map.is_free(point))))
    }

    /// Converts points from grid coordinates to the plot's.
    pub fn convert_points(
        self,
        points: impl IntoIterator<Item = [f64; 2]>,
    ) -> impl Iterator<Item = (f64, f64)> {
        points.into_iter().map(move |point| self.coordinates.to_user(point).into())
    }

    /// Samples a function of grid coordinates that is constant on squares of the given `width`.
    pub fn sample_grid(self, width: f64, get_value: impl Fn([f64; 2]) -> f64) -> Grid {
        let [x, y] = self.coordinates.compute_bounds(self.low, self.high);
        let spacing = if self.coordinates.get_yaw() == 0.0 { width } else { width / 2.0 };
        let counts =
            [x, y].map(|[low, high]| ((high - low) / spacing).round().min(MAX_SAMPLE_COUNT) as usize);
        Grid::sample(x, y, counts, |x, y| get_value(self.coordinates.to_grid([x, y])))
    }
}
