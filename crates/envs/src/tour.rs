//! The travelling salesman.

use std::sync::Arc;

use mdp_core::setting::{FINITE, check};
use mdp_core::{Environment, Generator, Legal, SettingError, Space, Status, Step, Stream};
use rand::RngExt;
use serde::{Deserialize, Serialize};

/// A city that does not exist or has already been visited.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("city {0} cannot be next on this tour")]
pub struct IllegalCity(pub usize);

/// The travelling salesman: visit every city once and return to the first, by the shortest tour.
///
/// The observation is the current city, the action is the next city, and the reward is minus their
/// distance. An episode is one tour from a random first city. The legal actions are the unvisited
/// cities, and finally the first city. Distances need not be symmetric, nor positive.
///
/// ```
/// use envs::tour::Salesman;
/// use mdp_core::{Rule, rollout};
///
/// let mut triangle = Salesman::from_points(&[[0.0, 0.0], [3.0, 0.0], [3.0, 4.0]], 7)?;
/// let episode = rollout(&mut Rule::new(|city: &usize| (city + 1) % 3), &mut triangle, 3, |_| ())?;
/// assert_eq!((episode.total_reward, triangle.compute_length(&[0, 1, 2])), (-12.0, 12.0));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "StoredSalesman")]
pub struct Salesman {
    /// The distance matrix, row by row.
    distances: Arc<[f64]>,
    first_city: usize,
    city: usize,
    /// The legal actions.
    unvisited: Vec<usize>,
    generator: Generator,
    /// The index in `unvisited` of each city that is listed there.
    #[serde(skip)]
    indices: Vec<usize>,
}

#[derive(Deserialize)]
struct StoredSalesman {
    distances: Vec<f64>,
    first_city: usize,
    city: usize,
    unvisited: Vec<usize>,
    generator: Generator,
}

impl TryFrom<StoredSalesman> for Salesman {
    type Error = SettingError;

    fn try_from(stored: StoredSalesman) -> Result<Self, SettingError> {
        let StoredSalesman { distances, first_city, city, unvisited, generator } = stored;
        let city_count = distances.len().isqrt();
        let mut salesman = Self::new(city_count, |from, to| distances[from * city_count + to], 0)?;
        check("first_city", first_city, ..city_count)?;
        check("city", city, ..city_count)?;
        for (index, &city) in unvisited.iter().enumerate() {
            check("unvisited", city, ..city_count)?;
            salesman.indices[city] = index;
        }
        Ok(Self { first_city, city, unvisited, generator, ..salesman })
    }
}

impl Salesman {
    /// The maximum number of cities. The distance matrix then takes 200 MB.
    pub const MAX_CITY_COUNT: usize = 5_000;

    /// Creates a problem of `city_count` cities, with the `distance` from one to another.
    pub fn new(
        city_count: usize,
        distance: impl Fn(usize, usize) -> f64,
        seed: u64,
    ) -> Result<Self, SettingError> {
        check("cities", city_count, 1..=Self::MAX_CITY_COUNT)?;
        let pairs = (0..city_count * city_count).map(|index| (index / city_count, index % city_count));
        let distances: Arc<[f64]> =
            pairs.map(|(from, to)| if from == to { 0.0 } else { distance(from, to) }).collect();
        for &distance in distances.iter() {
            check("distance", distance, FINITE)?;
        }
        Ok(Self {
            distances,
            first_city: 0,
            city: 0,
            unvisited: Vec::with_capacity(city_count),
            indices: vec![0; city_count],
            generator: Stream::Environment.generator(seed),
        })
    }

    /// Creates a problem with Euclidean distances between `points`.
    pub fn from_points(points: &[[f64; 2]], seed: u64) -> Result<Self, SettingError> {
        let distance = |from: usize, to: usize| {
            f64::hypot(points[from][0] - points[to][0], points[from][1] - points[to][1])
        };
        Self::new(points.len(), distance, seed)
    }

    /// Returns the number of cities.
    #[inline]
    pub fn get_city_count(&self) -> usize {
        self.indices.len()
    }

    /// Returns the distance `from` one city `to` another.
    ///
    /// # Panics
    ///
    /// If either does not exist.
    #[inline]
    pub fn get_distance(&self, from: usize, to: usize) -> f64 {
        assert!(to < self.get_city_count(), "city {to} does not exist");
        self.distances[from * self.get_city_count() + to]
    }

    /// Returns the length of `tour`, including the edge back to its first city.
    pub fn compute_length(&self, tour: &[usize]) -> f64 {
        tour.iter().zip(tour.iter().cycle().skip(1)).map(|(&from, &to)| self.get_distance(from, to)).sum()
    }

    /// Moves to the city at `index` in `unvisited`.
    #[inline]
    fn visit_city(&mut self, index: usize) {
        self.city = self.unvisited.swap_remove(index);
        if let Some(&moved) = self.unvisited.get(index) {
            self.indices[moved] = index;
        }
    }

    #[inline]
    fn allow_return(&mut self) {
        if self.unvisited.is_empty() {
            self.unvisited.push(self.first_city);
            self.indices[self.first_city] = 0;
        }
    }
}

impl Environment for Salesman {
    type Observation = usize;
    type Action = usize;
    type Error = IllegalCity;

    fn reset(&mut self) -> Result<&usize, IllegalCity> {
        self.unvisited.clear();
        self.unvisited.extend(0..self.get_city_count());
        self.indices.copy_from_slice(&self.unvisited);
        self.first_city = self.generator.random_range(0..self.get_city_count());
        self.visit_city(self.first_city);
        self.allow_return();
        Ok(&self.city)
    }

    #[inline]
    fn step(&mut self, &next: &usize) -> Result<Step<'_, usize>, IllegalCity> {
        let index = self.indices.get(next).filter(|&&index| self.unvisited.get(index) == Some(&next));
        let index = *index.ok_or(IllegalCity(next))?;
        let reward = -self.get_distance(self.city, next);
        self.visit_city(index);
        if next != self.first_city {
            self.allow_return();
        }
        Ok(Step { observation: &self.city, reward, status: Status::new(next == self.first_city, false) })
    }

    fn observation_space(&self) -> Space {
        Space::Discrete(self.get_city_count())
    }

    fn action_space(&self) -> Space {
        Space::Discrete(self.get_city_count())
    }

    #[inline]
    fn legal_actions(&self) -> Legal<'_> {
        Legal::Only(&self.unvisited)
    }

    fn reseed(&mut self, seed: u64) {
        self.generator = Stream::Environment.generator(seed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tour_enters_each_city_once_and_its_return_is_minus_its_length() {
        for city_count in 1..8 {
            let mut salesman = Salesman::new(city_count, |from, to| (10 * from + to * to) as f64, 3).unwrap();
            let (first_city, mut tour, mut cost) = (*salesman.reset().unwrap(), Vec::new(), 0.0);
            while !salesman.legal_actions().is_empty() {
                tour.push(salesman.legal_actions().nth(0));
                let step = salesman.step(&tour[tour.len() - 1]).unwrap();
                assert_eq!(step.status.is_over(), tour.len() == city_count);
                cost -= step.reward;
            }
            assert_eq!((tour[city_count - 1], cost), (first_city, salesman.compute_length(&tour)));
            tour.sort_unstable();
            assert!(tour.into_iter().eq(0..city_count));
        }
    }

    #[test]
    fn a_visited_or_unknown_city_is_rejected() {
        let mut salesman = Salesman::new(3, |_, _| 1.0, 0).unwrap();
        let first_city = *salesman.reset().unwrap();
        assert_eq!(salesman.step(&first_city), Err(IllegalCity(first_city)));
        assert_eq!(salesman.step(&3), Err(IllegalCity(3)));
    }

    #[test]
    #[should_panic = "city 3 does not exist"]
    fn a_city_that_does_not_exist_has_no_distance() {
        Salesman::new(3, |_, _| 1.0, 0).unwrap().get_distance(0, 3);
    }

    #[test]
    fn invalid_problems_are_rejected() {
        assert_eq!(Salesman::new(usize::MAX, |_, _| 1.0, 0).unwrap_err().field(), "cities");
        assert_eq!(Salesman::new(2, |_, _| f64::NAN, 0).unwrap_err().field(), "distance");
    }
}
