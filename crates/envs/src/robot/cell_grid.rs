//! The coarse cells that a grid robot observes, and the automatic choice of their width.

use mdp_core::{Cancellation, Cancelled, SettingError};

use super::distance_field::DistanceField;
use super::{OccupancyGrid, RobotError};

/// The maximum automatic cell width in metres, about the diameter of a robot.
const MAX_AUTOMATIC_WIDTH: f64 = 0.5;
/// A route that needs cells narrower than this, in metres, is used only if there is no other.
const MIN_DOORWAY_WIDTH: f64 = 0.15;
/// The number of reachable cells above which the automatic width is not reduced. Memory is
/// proportional to it, and the time to find the goal grows faster.
const MAX_AUTOMATIC_CELL_COUNT: usize = 20_000;
/// The maximum ratio of the route through cells to the route through pixels. A larger one means that
/// the cells have closed a doorway.
const MAX_DETOUR_RATIO: f64 = 1.2;
/// The odometry error that the choice allows for, as a fraction of the cell width.
const ODOMETRY_ERROR: f64 = 0.3;

/// A grid of square cells over the part of a map that the robot can reach.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CellGrid {
    /// The numbers of columns and rows.
    pub size: [usize; 2],
    /// The side of a cell, in metres. It is also the length of a move.
    pub width: f64,
    /// The lower-left corner of the grid on the map, in metres.
    pub corner: [f64; 2],
    /// The number of cells that the robot can enter.
    pub reachable_count: usize,
    /// The number of moves on the shortest axis-parallel path from the start to the goal.
    pub route_length: usize,
}

impl CellGrid {
    /// The maximum number of cells.
    pub const MAX_CELL_COUNT: usize = 1 << 19;

    /// Covers the free pixels of `inflated_map` that are reachable from the pixel `start`. Returns
    /// `None` if `goal` is not among them. Without a `width`, one is chosen automatically.
    pub(super) fn new(
        inflated_map: &OccupancyGrid,
        start: [usize; 2],
        goal: [usize; 2],
        width: Option<f64>,
        cancellation: &Cancellation,
    ) -> Result<Option<Self>, RobotError> {
        let resolution = inflated_map.get_resolution();
        let from_start = search_pixels(inflated_map, start, cancellation)?;
        let Some(path_length) = from_start.get_distance(goal) else { return Ok(None) };
        let width = match width {
            Some(width) => width,
            None => {
                let from_start = &from_start;
                let route = PixelRoute { inflated_map, start, goal, path_length, from_start, cancellation };
                route.choose_span()? as f64 * resolution
            }
        };

        let to_cell =
            |pixel: [usize; 2]| pixel.map(|index| ((index as f64 + 0.5) * resolution / width) as usize);
        let (low, high) = from_start.iter_reachable().fold((start, start), |(low, high), [column, row]| {
            ([low[0].min(column), low[1].min(row)], [high[0].max(column), high[1].max(row)])
        });
        let [low, high] = [low, high].map(to_cell);
        let size = [0, 1].map(|axis| high[axis] - low[axis] + 1);
        if size[0] * size[1] > Self::MAX_CELL_COUNT {
            let max_count = Self::MAX_CELL_COUNT;
            let allowed = format!("at most {max_count}: set a `cell_width` above {width} m, or crop the map");
            return Err(SettingError::new("cells", format_args!("{} × {}", size[0], size[1]), allowed).into());
        }

        let mut is_reachable = vec![false; size[0] * size[1]];
        for [column, row] in from_start.iter_reachable().map(to_cell) {
            is_reachable[(row - low[1]) * size[0] + column - low[0]] = true;
        }
        Ok(Some(Self {
            size,
            width,
            corner: low.map(|index| index as f64 * width),
            reachable_count: is_reachable.into_iter().filter(|&is_reachable| is_reachable).count(),
            route_length: (path_length as f64 * resolution / width).ceil() as usize,
        }))
    }

    /// Returns the index of the cell nearest to `point`. Cells are indexed row by row from the bottom.
    #[inline]
    pub fn find_cell(&self, point: [f64; 2]) -> usize {
        let [column, row] = [0, 1]
            .map(|axis| (((point[axis] - self.corner[axis]) / self.width) as usize).min(self.size[axis] - 1));
        row * self.size[0] + column
    }

    /// Whether `point` lies in a cell.
    pub fn contains(&self, point: [f64; 2]) -> bool {
        (0..2).all(|axis| {
            (0.0..self.size[axis] as f64 * self.width).contains(&(point[axis] - self.corner[axis]))
        })
    }

    /// Returns the centre of `cell` on the map, in metres.
    pub fn get_centre(&self, cell: usize) -> [f64; 2] {
        let indices = [cell % self.size[0], cell / self.size[0]];
        [0, 1].map(|axis| self.corner[axis] + (indices[axis] as f64 + 0.5) * self.width)
    }
}

fn search_pixels(
    map: &OccupancyGrid,
    source: [usize; 2],
    cancellation: &Cancellation,
) -> Result<DistanceField, Cancelled> {
    DistanceField::new(map.get_size(), source, |pixel| map.is_free_pixel(pixel), cancellation)
}

/// The shortest path through pixels, against which candidate cell widths are compared. A *span* is a
/// cell width in pixels.
struct PixelRoute<'a> {
    inflated_map: &'a OccupancyGrid,
    start: [usize; 2],
    goal: [usize; 2],
    path_length: usize,
    from_start: &'a DistanceField,
    cancellation: &'a Cancellation,
}

impl PixelRoute<'_> {
    /// Returns the largest span that neither closes the route nor opens a shortcut through a wall.
    /// If every span within [`MAX_AUTOMATIC_CELL_COUNT`] does, returns the smallest of them.
    fn choose_span(&self) -> Result<usize, Cancelled> {
        let max_span = self.inflated_map.count_whole_pixels(MAX_AUTOMATIC_WIDTH).max(1);
        let pixel_count = self.from_start.iter_reachable().count();
        let min_span = (1..max_span)
            .find(|span| pixel_count <= MAX_AUTOMATIC_CELL_COUNT * span * span)
            .unwrap_or(max_span);
        if min_span == max_span {
            return Ok(max_span);
        }
        let from_goal = search_pixels(self.inflated_map, self.goal, self.cancellation)?;
        let doorway_span = self.inflated_map.count_whole_pixels(MIN_DOORWAY_WIDTH);
        for (lowest_span, max_ratio) in [(doorway_span, MAX_DETOUR_RATIO), (0, f64::INFINITY)] {
            for span in (lowest_span.max(min_span).max(2)..=max_span).rev() {
                let max_length = max_ratio * self.path_length as f64 + 2.0 * span as f64;
                if self.measure_cell_route(span)?.is_some_and(|length| length as f64 <= max_length)
                    && !self.has_false_shortcut(span, &from_goal)?
                {
                    return Ok(span);
                }
            }
        }
        Ok(min_span)
    }

    /// Returns the length, in pixels, of the shortest path through cells whose pixels are all free.
    /// The cells of the start and the goal count as free.
    fn measure_cell_route(&self, span: usize) -> Result<Option<usize>, Cancelled> {
        let [start, goal] = [self.start, self.goal].map(|pixel| pixel.map(|index| index / span));
        let is_open = |cell: [usize; 2]| {
            let [columns, rows] = cell.map(|index| index * span..(index + 1) * span);
            let is_free_row = |y| columns.clone().all(|x| self.inflated_map.is_free_pixel([x, y]));
            cell == goal || rows.into_iter().all(is_free_row)
        };
        let size = self.inflated_map.get_size().map(|pixel_count| pixel_count.div_ceil(span));
        let distances = DistanceField::new(size, start, is_open, self.cancellation)?;
        Ok(distances.get_distance(goal).map(|cell_count| cell_count * span))
    }

    /// Whether some cell contains both sides of a wall, such that passing through the wall would
    /// shorten the route. A learner cannot distinguish the sides, so it would plan through the wall.
    fn has_false_shortcut(&self, span: usize, from_goal: &DistanceField) -> Result<bool, Cancelled> {
        let padding = (ODOMETRY_ERROR * span as f64).round() as usize;
        // In free space a jump within a cell saves at most twice its side. Twice that allows for small obstacles.
        let max_saving = 4 * (span + 2 * padding);
        let iter_ranges = |axis: usize| {
            let size = self.inflated_map.get_size()[axis];
            (0..size)
                .step_by(span)
                .map(move |low| low.saturating_sub(padding)..size.min(low + span + padding))
        };
        for rows in iter_ranges(1) {
            self.cancellation.check()?;
            for columns in iter_ranges(0) {
                let find_minimum = |field: &DistanceField| {
                    let pixels = rows.clone().flat_map(|y| columns.clone().map(move |x| [x, y]));
                    pixels.filter_map(|pixel| field.get_distance(pixel)).min()
                };
                if let Some(to_cell) = find_minimum(self.from_start)
                    && let Some(from_cell) = find_minimum(from_goal)
                    && to_cell + from_cell + max_saving < self.path_length
                {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }
}
