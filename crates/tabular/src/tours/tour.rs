//! A complete tour.

use mdp_core::{AgentError, Legal, Policy, SettingError, validate_on_load};
use serde::{Deserialize, Serialize};

/// A cycle through all cities. As a [`Policy`] it maps each city to the next.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct Tour {
    /// The length of the cycle: minus the return of its episode.
    pub length: f64,
    successors: Vec<usize>,
}

validate_on_load!(Tour);

impl Tour {
    pub(super) const EMPTY: Self = Self { length: f64::INFINITY, successors: Vec::new() };

    /// Replaces the tour by `path`, whose last city equals its first.
    pub(super) fn set_path(&mut self, path: &[usize], length: f64) {
        self.length = length;
        self.successors.resize(path.len() - 1, 0);
        for &[from, to] in path.array_windows() {
            self.successors[from] = to;
        }
    }

    /// The cities in the order visited, from city 0.
    pub fn cities(&self) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(0), |&city| Some(self.successors[city])).take(self.successors.len())
    }

    fn validate(&self) -> Result<(), SettingError> {
        let successors = &self.successors;
        let cities = std::iter::successors(successors.first(), |&&city| successors.get(city));
        let cycle_length = cities.take(successors.len()).position(|&city| city == 0).map(|index| index + 1);
        (cycle_length == Some(successors.len()))
            .ok_or_else(|| SettingError::new("successors", "not a single cycle", "a tour of all cities"))
    }
}

impl Policy<usize, usize> for Tour {
    fn greedy_among(&mut self, &city: &usize, legal: Legal<'_>) -> Result<&usize, AgentError> {
        AgentError::check_index("city", city, self.successors.len())?;
        Some(&self.successors[city]).filter(|&&next| legal.allows(next)).ok_or(AgentError::NoLegalAction)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stored_tour_must_be_one_cycle_through_all_cities() {
        let is_valid =
            |successors: &[usize]| Tour { length: 1.0, successors: successors.into() }.validate().is_ok();
        assert!(is_valid(&[0]) && is_valid(&[2, 0, 1]));
        assert!(![&[][..], &[1, 0, 2], &[1, 2, 1], &[1, 3, 0]].into_iter().any(is_valid));
    }
}
