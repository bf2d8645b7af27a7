//! A binary map of square pixels.

use mdp_core::SettingError;
use mdp_core::setting::check;
use serde::{Deserialize, Serialize};

/// A map of square pixels, each free or blocked. Everything outside the map is blocked.
///
/// Points are in metres from the lower-left corner, with x to the right and y up.
///
/// ```
/// let map = envs::robot::OccupancyGrid::new([4, 3], 0.5, |column, row| (column, row) != (2, 0))?;
/// assert!(map.is_free([0.9, 0.1]) && !map.is_free([1.1, 0.1]) && !map.is_free([-0.1, 0.1]));
/// assert_eq!(map.cast_ray([0.25, 0.25], 0.0, 5.0), 0.75);
/// # Ok::<(), mdp_core::SettingError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "StoredOccupancyGrid")]
pub struct OccupancyGrid {
    size: [usize; 2],
    resolution: f64,
    /// Whether each pixel is free, row by row from the bottom.
    free: Vec<bool>,
}

#[derive(Deserialize)]
struct StoredOccupancyGrid {
    size: [usize; 2],
    resolution: f64,
    free: Vec<bool>,
}

impl TryFrom<StoredOccupancyGrid> for OccupancyGrid {
    type Error = SettingError;

    fn try_from(stored: StoredOccupancyGrid) -> Result<Self, SettingError> {
        let StoredOccupancyGrid { size, resolution, free } = stored;
        let pixel_count = size[0].saturating_mul(size[1]);
        check("the length of free", free.len(), pixel_count..=pixel_count)?;
        Self::new(size, resolution, |column, row| free[row * size[0] + column])
    }
}

impl OccupancyGrid {
    /// The maximum number of pixels.
    pub const MAX_PIXEL_COUNT: usize = 1 << 28;

    /// Creates a map of `size` columns and rows, with pixels `resolution` metres wide. `is_free` takes
    /// a column and a row, counted from the left and from the bottom.
    pub fn new(
        size: [usize; 2],
        resolution: f64,
        is_free: impl Fn(usize, usize) -> bool,
    ) -> Result<Self, SettingError> {
        let [column_count, row_count] = size;
        check("the number of pixels", column_count.saturating_mul(row_count), 1..=Self::MAX_PIXEL_COUNT)?;
        check("resolution", resolution, 0.001..=1000.0)?;
        let mut free = Vec::with_capacity(column_count * row_count);
        for row in 0..row_count {
            free.extend((0..column_count).map(|column| is_free(column, row)));
        }
        Ok(Self { size, resolution, free })
    }

    /// Returns the numbers of columns and rows.
    pub fn get_size(&self) -> [usize; 2] {
        self.size
    }

    /// Returns the width of a pixel, in metres.
    pub fn get_resolution(&self) -> f64 {
        self.resolution
    }

    /// Whether `point` is on the map and in a free pixel.
    #[inline]
    pub fn is_free(&self, point: [f64; 2]) -> bool {
        self.find_pixel(point).is_some_and(|pixel| self.is_free_pixel(pixel))
    }

    /// Returns the distance from `origin` to the first blocked pixel in the direction `angle` (radians
    /// from the x axis), or `max_range` if that is less.
    ///
    /// The ray visits every pixel that it crosses.
    pub fn cast_ray(&self, origin: [f64; 2], angle: f64, max_range: f64) -> f64 {
        let Some(mut pixel) = self.find_pixel(origin) else { return 0.0 };
        let (sine, cosine) = angle.sin_cos();
        let direction = [cosine, sine];
        // For each axis, the length of the ray within one pixel, and up to the next pixel boundary.
        let spacing = direction.map(|component| self.resolution / component.abs());
        let mut boundary = [0, 1].map(|axis| {
            let fraction = origin[axis] / self.resolution - pixel[axis] as f64;
            let remainder = if direction[axis] < 0.0 { fraction } else { 1.0 - fraction };
            remainder * spacing[axis]
        });
        let mut range = 0.0;
        while range < max_range && self.is_free_pixel(pixel) {
            let axis = usize::from(boundary[1] < boundary[0]);
            range = boundary[axis];
            boundary[axis] += spacing[axis];
            pixel[axis] = pixel[axis].wrapping_add_signed(if direction[axis] < 0.0 { -1 } else { 1 });
        }
        range.min(max_range)
    }

    /// Returns the column and row of `point`, if it is on the map.
    #[inline]
    pub(super) fn find_pixel(&self, point: [f64; 2]) -> Option<[usize; 2]> {
        let pixel = point.map(|metres| metres / self.resolution);
        let is_inside = |axis: usize| (0.0..self.size[axis] as f64).contains(&pixel[axis]);
        (is_inside(0) && is_inside(1)).then(|| pixel.map(|coordinate| coordinate as usize))
    }

    #[inline]
    pub(super) fn is_free_pixel(&self, [column, row]: [usize; 2]) -> bool {
        column < self.size[0] && row < self.size[1] && self.free[row * self.size[0] + column]
    }

    /// Returns the number of whole pixels in `length` metres. Resolutions are often stored in single
    /// precision, so 0.2 m must contain four pixels of 0.050000001 m.
    pub(super) fn count_whole_pixels(&self, length: f64) -> usize {
        (length / self.resolution + 1e-4) as usize
    }

    /// Blocks every pixel whose centre is within `radius` pixels of a blocked pixel's centre.
    ///
    /// The columns are scanned first and then the rows, so the time does not depend on `radius`.
    pub(super) fn inflate_obstacles(&self, radius: usize) -> Self {
        let [column_count, row_count] = self.size;
        // The distance from each pixel to the nearest blocked pixel in its column.
        let mut distances = vec![0_u32; self.free.len()];
        for pixel in (0..distances.len()).filter(|&pixel| self.free[pixel]) {
            distances[pixel] = 1 + pixel.checked_sub(column_count).map_or(0, |below| distances[below]);
        }
        for pixel in (0..distances.len()).rev() {
            distances[pixel] = distances[pixel].min(1 + distances.get(pixel + column_count).unwrap_or(&0));
        }

        // For each vertical distance, the number of pixels that the disc covers from its centre column outward.
        let half_chords: Vec<usize> = (0..=radius.min(row_count))
            .map(|distance| 1 + (radius * radius - distance * distance).isqrt())
            .collect();
        let mut free = self.free.clone();
        for (free_row, distance_row) in free.chunks_mut(column_count).zip(distances.chunks(column_count)) {
            let mut block_along = |columns: &mut dyn Iterator<Item = usize>| {
                let mut blocked_count = radius;
                for column in columns {
                    let half_chord = half_chords.get(distance_row[column] as usize).copied().unwrap_or(0);
                    blocked_count = blocked_count.max(half_chord);
                    free_row[column] &= blocked_count == 0;
                    blocked_count = blocked_count.saturating_sub(1);
                }
            };
            block_along(&mut (0..column_count));
            block_along(&mut (0..column_count).rev());
        }
        Self { free, ..*self }
    }
}

/// Returns the four pixels that share an edge with `[x, y]`. Coordinates below 0 wrap to `usize::MAX`.
#[inline]
pub(super) fn list_neighbours([x, y]: [usize; 2]) -> [[usize; 2]; 4] {
    [[x.wrapping_sub(1), y], [x + 1, y], [x, y.wrapping_sub(1)], [x, y + 1]]
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::geometry::{add_scaled, build_vector};
    use super::*;

    fn build_map(obstacles: &[(usize, usize)]) -> OccupancyGrid {
        OccupancyGrid::new([17, 13], 1.0, |column, row| !obstacles.contains(&(column, row))).unwrap()
    }

    proptest! {
        #[test]
        fn inflation_blocks_exactly_the_pixels_within_the_radius(
            obstacles in prop::collection::vec((0..17_usize, 0..13_usize), 0..5),
            radius in 0..8_i64,
        ) {
            let map = build_map(&obstacles);
            let square = (-radius..=radius).flat_map(|x| (-radius..=radius).map(move |y| (x, y)));
            let disc = square.filter(|(x, y)| x * x + y * y <= radius * radius);
            let expected = OccupancyGrid::new([17, 13], 1.0, |column, row| {
                disc.clone().all(|(x, y)| map.is_free([(column as i64 + x) as f64, (row as i64 + y) as f64]))
            });
            prop_assert_eq!(map.inflate_obstacles(radius as usize), expected.unwrap());
        }

        #[test]
        fn a_ray_is_free_up_to_its_range_and_blocked_just_beyond(
            obstacles in prop::collection::vec((0..17_usize, 0..13_usize), 0..40),
            origin in [0.0..17.0, 0.0..13.0],
            angle in -7.0..7.0,
        ) {
            let map = build_map(&obstacles);
            let range = map.cast_ray(origin, angle, 6.0);
            let is_free_at = |distance| map.is_free(add_scaled(origin, build_vector(1.0, angle), distance));
            prop_assert!(range == 0.0 || (0..200).all(|index| is_free_at(range * f64::from(index) / 200.0)));
            prop_assert!(range == 6.0 || !is_free_at(range + 1e-9));
        }
    }
}
