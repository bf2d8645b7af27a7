//! The candidate edges whose values are learned, with their heuristic factors.

use mdp_core::select::Combination;
use mdp_core::setting::{NON_NEGATIVE, check};
use mdp_core::{Generator, SettingError};
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use super::TourSettings;

/// The minimum heuristic factor, relative to a city's largest, so that no edge is excluded.
const MIN_FACTOR: f64 = 1e-30;

/// An edge out of a city.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Edge {
    pub to: u32,
    /// The index of the edge's value. In a symmetric problem both directions have the same index.
    pub value_index: u32,
    /// The heuristic factor `H^β`.
    pub factor: f64,
}

/// Each city's candidate list: the edges of highest `H`, and any other that an incumbent tour has used.
///
/// A choice considers only the list while that contains an unvisited city, so the time of most steps
/// does not depend on the number of cities.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct CandidateEdges {
    lists: Vec<Vec<Edge>>,
    value_count: usize,
    is_symmetric: bool,
    /// `H^β` between all cities, row by row, relative to the row's maximum. Empty without a heuristic.
    factors: Vec<f32>,
}

impl CandidateEdges {
    /// Lists every edge, in a random order that breaks ties.
    pub fn list_all(city_count: usize, is_symmetric: bool, generator: &mut Generator) -> Self {
        let mut edges =
            Self { lists: vec![Vec::new(); city_count], value_count: 0, is_symmetric, factors: Vec::new() };
        for from in 0..city_count {
            for to in (0..city_count).filter(|&to| to > from || (to < from && !is_symmetric)) {
                edges.add_edge(from, to);
            }
        }
        for list in &mut edges.lists {
            list.shuffle(generator);
        }
        edges
    }

    /// Lists the `settings.shortlist` edges of highest `heuristic` value from each city.
    pub fn list_best(
        city_count: usize,
        heuristic: impl Fn(usize, usize) -> f64,
        settings: &TourSettings,
    ) -> Result<Self, SettingError> {
        let factors = compute_factors(city_count, heuristic, settings.exponent)?;
        let mut edges = Self {
            lists: vec![Vec::new(); city_count],
            value_count: 0,
            is_symmetric: settings.symmetric,
            factors,
        };
        for from in 0..city_count {
            // Ties go to the cyclically following cities, so that no city is on every list.
            let mut offsets: Vec<usize> = (1..city_count).collect();
            if settings.shortlist < offsets.len() {
                let get_factor = |offset: usize| edges.get_factor(from, (from + offset) % city_count);
                offsets.select_nth_unstable_by(settings.shortlist, |&first, &second| {
                    get_factor(second).total_cmp(&get_factor(first)).then(first.cmp(&second))
                });
                offsets.truncate(settings.shortlist);
            }
            for offset in offsets {
                edges.ensure_edge(from, (from + offset) % city_count);
            }
        }
        Ok(edges)
    }

    /// Fails if a stored edge refers to a city or a value that does not exist.
    pub fn validate(&self) -> Result<(), SettingError> {
        for edge in self.lists.iter().flatten() {
            check("to", edge.to as usize, ..self.lists.len())?;
            check("value_index", edge.value_index as usize, ..self.value_count)?;
        }
        Ok(())
    }

    #[inline]
    pub fn get_city_count(&self) -> usize {
        self.lists.len()
    }

    pub fn get_value_count(&self) -> usize {
        self.value_count
    }

    #[inline]
    pub fn get_list(&self, city: usize) -> &[Edge] {
        &self.lists[city]
    }

    #[inline]
    pub fn get_factor(&self, from: usize, to: usize) -> f64 {
        self.factors.get(from * self.lists.len() + to).map_or(1.0, |&factor| factor.into())
    }

    /// Returns the value index of an edge, if it is listed.
    #[inline]
    pub fn find_edge(&self, from: usize, to: usize) -> Option<usize> {
        self.lists[from].iter().find(|edge| edge.to as usize == to).map(|edge| edge.value_index as usize)
    }

    /// Returns the value index of an edge, and lists the edge if necessary.
    pub fn ensure_edge(&mut self, from: usize, to: usize) -> usize {
        self.find_edge(from, to).unwrap_or_else(|| self.add_edge(from, to))
    }

    /// Removes all edges but those of the first `value_count` values.
    pub fn truncate(&mut self, value_count: usize) {
        self.value_count = value_count;
        for list in &mut self.lists {
            list.retain(|edge| (edge.value_index as usize) < value_count);
        }
    }

    fn add_edge(&mut self, from: usize, to: usize) -> usize {
        let value_index = self.value_count;
        self.value_count += 1;
        for (from, to) in [(from, to), (to, from)].into_iter().take(1 + usize::from(self.is_symmetric)) {
            let factor = self.get_factor(from, to);
            self.lists[from].push(Edge { to: to as u32, value_index: value_index as u32, factor });
        }
        value_index
    }
}

/// Returns the factor by which multiplicative advice scales each edge's value.
fn compute_factors(
    city_count: usize,
    heuristic: impl Fn(usize, usize) -> f64,
    exponent: f64,
) -> Result<Vec<f32>, SettingError> {
    let mut factors = Vec::with_capacity(city_count * city_count);
    for from in 0..city_count {
        let row: Vec<f64> =
            (0..city_count).map(|to| if to == from { 0.0 } else { heuristic(from, to) }).collect();
        let max_value = row.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
        for value in row {
            check("heuristic", value, NON_NEGATIVE)?;
            let factor = Combination::Multiplicative.combine(1.0, value / max_value, 1.0, exponent);
            factors.push(factor.max(MIN_FACTOR) as f32);
        }
    }
    Ok(factors)
}
