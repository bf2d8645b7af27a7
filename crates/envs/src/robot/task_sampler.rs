//! Random starts and goals for the navigation task.

use std::collections::{HashSet, VecDeque};
use std::f64::consts::TAU;

use mdp_core::{Generator, SettingError, Stream};
use rand::RngExt;
use rand::seq::IndexedRandom;

use super::clearance::Clearance;
use super::geometry::{add_scaled, build_vector};
use super::occupancy_grid::list_neighbours;
use super::{NavigationSettings, OccupancyGrid};

/// The minimum distance from a start or goal to an obstacle, in robot radii.
const ENDPOINT_CLEARANCE: f64 = 2.0;
/// The maximum length of the axis-parallel path to a goal, in multiples of `max_goal_distance`.
const MAX_PATH_RATIO: f64 = 2.0;
/// The number of candidates that rejection sampling tries.
const MAX_ATTEMPT_COUNT: usize = 10_000;

/// The start and the goal of one episode.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Endpoints {
    pub start: [f64; 2],
    pub goal: [f64; 2],
}

/// The uniform distribution over the pairs of clear positions that are at a permitted distance and
/// are joined by a short collision-free path.
#[derive(Debug)]
pub(super) struct TaskSampler {
    /// The positions at which the robot is collision-free.
    pub robot_clearance: Clearance,
    endpoint_clearance: Clearance,
    /// The indices of the free pixels of `endpoint_clearance`.
    start_pixels: Vec<u32>,
    min_distance: f64,
    max_distance: f64,
    /// A valid pair, for the rare case that rejection sampling finds none.
    fallback: Endpoints,
}

impl TaskSampler {
    /// Fails if no valid pair is found on `map`.
    pub fn new(map: &OccupancyGrid, settings: &NavigationSettings) -> Result<Self, SettingError> {
        let min_clearance = ENDPOINT_CLEARANCE * settings.radius;
        let endpoint_clearance = Clearance::new(map, min_clearance);
        let [column_count, row_count] = map.get_size();
        let is_free = |&index: &usize| {
            endpoint_clearance.inflated_map.is_free_pixel([index % column_count, index / column_count])
        };
        let mut sampler = Self {
            robot_clearance: Clearance::new(map, settings.radius),
            start_pixels: (0..column_count * row_count).filter(is_free).map(|index| index as u32).collect(),
            endpoint_clearance,
            min_distance: settings.min_goal_distance,
            max_distance: settings.max_goal_distance,
            fallback: Endpoints::default(),
        };
        let endpoints = sampler.try_sample(&mut Stream::Environment.generator(0), &mut PathSearch::default());
        sampler.fallback = endpoints.ok_or_else(|| {
            let allowed = format!(
                "small enough for the map, which has no two connected positions {} m to {} m apart that are \
                 {min_clearance} m (twice `radius`) from every obstacle",
                sampler.min_distance, sampler.max_distance
            );
            SettingError::new("min_goal_distance", sampler.min_distance, allowed)
        })?;
        Ok(sampler)
    }

    pub fn sample_endpoints(&self, generator: &mut Generator, search: &mut PathSearch) -> Endpoints {
        self.try_sample(generator, search).unwrap_or(self.fallback)
    }

    fn try_sample(&self, generator: &mut Generator, search: &mut PathSearch) -> Option<Endpoints> {
        (0..MAX_ATTEMPT_COUNT).find_map(|_| self.sample_candidate(generator, search))
    }

    fn sample_candidate(&self, generator: &mut Generator, search: &mut PathSearch) -> Option<Endpoints> {
        let map = &self.robot_clearance.inflated_map;
        let resolution = map.get_resolution();
        let [column_count, row_count] = map.get_size();
        let index = *self.start_pixels.choose(generator)? as usize;
        let start_pixel = [index % column_count, index / column_count];
        let start =
            start_pixel.map(|coordinate| (coordinate as f64 + generator.random::<f64>()) * resolution);

        // A uniform squared distance makes the goal uniform over the annulus.
        let diagonal = resolution * f64::hypot(column_count as f64, row_count as f64);
        let [low, high] =
            [self.min_distance, self.max_distance.min(diagonal)].map(|distance| distance * distance);
        let distance = (low + generator.random::<f64>() * (high - low).max(0.0)).sqrt();
        let goal = add_scaled(start, build_vector(distance, TAU * generator.random::<f64>()), 1.0);

        let max_length = map.count_whole_pixels(MAX_PATH_RATIO * self.max_distance);
        let is_valid = self.endpoint_clearance.is_clear(start)
            && self.endpoint_clearance.is_clear(goal)
            && search.has_path(map, start_pixel, map.find_pixel(goal)?, max_length);
        is_valid.then_some(Endpoints { start, goal })
    }
}

/// Reusable buffers for an A* search over pixels.
#[derive(Clone, Debug, Default)]
pub(super) struct PathSearch {
    expanded: HashSet<[usize; 2]>,
    /// Pixels, each with the length of the path to it.
    queue: VecDeque<([usize; 2], usize)>,
}

impl PathSearch {
    /// Whether an axis-parallel path of at most `max_length` free pixels leads from `start` to `goal`.
    ///
    /// With the Manhattan heuristic a step raises the estimated total by 0 or 2, so a deque suffices
    /// as the priority queue.
    fn has_path(
        &mut self,
        map: &OccupancyGrid,
        start: [usize; 2],
        goal: [usize; 2],
        max_length: usize,
    ) -> bool {
        let estimate_distance = |[x, y]: [usize; 2]| x.abs_diff(goal[0]) + y.abs_diff(goal[1]);
        self.expanded.clear();
        self.queue.clear();
        self.queue.push_back((start, 0));
        while let Some((pixel, length)) = self.queue.pop_front() {
            let remaining_length = estimate_distance(pixel);
            if length + remaining_length > max_length {
                return false;
            }
            if remaining_length == 0 {
                return true;
            }
            if !self.expanded.insert(pixel) {
                continue;
            }
            for neighbour in list_neighbours(pixel).into_iter().filter(|&pixel| map.is_free_pixel(pixel)) {
                if estimate_distance(neighbour) < remaining_length {
                    self.queue.push_front((neighbour, length + 1));
                } else {
                    self.queue.push_back((neighbour, length + 1));
                }
            }
        }
        false
    }
}

#[cfg(test)]
mod tests {
    use mdp_core::Cancellation;
    use proptest::prelude::*;

    use super::super::distance_field::DistanceField;
    use super::*;

    proptest! {
        #[test]
        fn the_path_search_agrees_with_breadth_first_search(
            free in prop::collection::vec(prop::bool::weighted(0.75), 100),
            start in [0..10_usize, 0..10_usize],
            goal in [0..10_usize, 0..10_usize],
            max_length in 0..25_usize,
        ) {
            let map = OccupancyGrid::new([10, 10], 1.0, |column, row| free[10 * row + column]).unwrap();
            let is_open = |pixel| map.is_free_pixel(pixel);
            let distances = DistanceField::new([10, 10], start, is_open, &Cancellation::default()).unwrap();
            let expected = distances.get_distance(goal).is_some_and(|length| length <= max_length);
            prop_assert_eq!(PathSearch::default().has_path(&map, start, goal, max_length), expected);
        }
    }
}
