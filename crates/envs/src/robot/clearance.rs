//! The configuration space of a disc on an occupancy grid.

use super::OccupancyGrid;
use super::geometry::{add_scaled, compute_length};

/// The maximum of [`Clearance::margin`], in pixels. Below ½, the disc fits at the centre of every free pixel.
const MAX_MARGIN: f64 = 0.45;

/// The positions at which the centre of a disc is collision-free.
///
/// Obstacles are inflated by the whole pixels in the radius, and the remainder is tested exactly.
#[derive(Clone, Debug)]
pub(super) struct Clearance {
    pub inflated_map: OccupancyGrid,
    /// The part of the radius that the inflation leaves, in metres.
    margin: f64,
    /// The distance between collision checks along a move, less than any inflated obstacle's width.
    check_spacing: f64,
}

impl Clearance {
    pub fn new(map: &OccupancyGrid, radius: f64) -> Self {
        let resolution = map.get_resolution();
        let pixel_radius = map.count_whole_pixels(radius);
        Self {
            inflated_map: map.inflate_obstacles(pixel_radius),
            margin: (radius - pixel_radius as f64 * resolution).clamp(0.0, MAX_MARGIN * resolution),
            check_spacing: f64::max(radius / 2.0, resolution / 10.0),
        }
    }

    /// Whether the disc is collision-free with its centre at `[x, y]`.
    #[inline]
    pub fn is_clear(&self, [x, y]: [f64; 2]) -> bool {
        let Self { inflated_map: map, margin, .. } = self;
        let corners = (map.find_pixel([x - margin, y - margin]), map.find_pixel([x + margin, y + margin]));
        let (Some([left, bottom]), Some([right, top])) = corners else { return false };
        if [left, bottom] == [right, top] {
            return map.is_free_pixel([left, bottom]);
        }
        let compute_gap = |coordinate: f64, index: usize| {
            let low = index as f64 * map.get_resolution();
            (low - coordinate).max(coordinate - low - map.get_resolution()).max(0.0)
        };
        [[left, bottom], [right, bottom], [left, top], [right, top]].into_iter().all(|pixel| {
            map.is_free_pixel(pixel)
                || compute_gap(x, pixel[0]).powi(2) + compute_gap(y, pixel[1]).powi(2) > margin * margin
        })
    }

    /// Returns the fraction of `displacement` that the disc covers from `point` without a collision.
    #[inline]
    pub fn compute_free_fraction(&self, point: [f64; 2], displacement: [f64; 2]) -> f64 {
        let check_count = ((compute_length(displacement) / self.check_spacing) as u32).saturating_add(1);
        let to_fraction = |index: u32| f64::from(index) / f64::from(check_count);
        let is_blocked = |&index: &u32| !self.is_clear(add_scaled(point, displacement, to_fraction(index)));
        (1..=check_count).find(is_blocked).map_or(1.0, |index| to_fraction(index - 1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_disc_is_round_and_stops_before_an_obstacle() {
        let map = OccupancyGrid::new([3, 3], 1.0, |column, row| (column, row) != (1, 1)).unwrap();
        let clearance = Clearance::new(&map, 0.2);
        assert!(clearance.is_clear([0.79, 1.5]) && !clearance.is_clear([0.81, 1.5]));
        assert!(clearance.is_clear([0.85, 0.85]) && !clearance.is_clear([0.87, 0.87]));
        assert_eq!(clearance.compute_free_fraction([0.5, 0.5], [2.0, 0.0]), 1.0);
        let final_x = 0.5 + 2.0 * clearance.compute_free_fraction([0.5, 1.5], [2.0, 0.0]);
        assert!((0.7..0.8).contains(&final_x), "stopped at x = {final_x}");
    }
}
