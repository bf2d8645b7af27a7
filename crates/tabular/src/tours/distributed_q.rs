//! Distributed Q-learning: agents search on a working copy of the values, and the best tour updates the original.

use std::mem::{swap, take};

use mdp_core::select::weighted;
use mdp_core::setting::check;
use mdp_core::{
    Agent, AgentError, Continuity, Environment, EpisodeTracker, Generator, Legal, SettingError, Stream,
    Transition, validate_on_load,
};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::edges::CandidateEdges;
use super::{Tour, TourSettings};

/// The maximum number of cities. Memory is proportional to its square.
const MAX_CITY_COUNT: usize = 10_000;

/// Distributed Q-learning (Mariano and Morales) for tours: problems whose state is the current
/// city, whose action is the next city, and whose episodes enter each city once.
///
/// In a round, several agents build one tour each, in consecutive episodes. They share a working copy
/// `Q̃` of the values, which each step updates without a reward:
///
/// `Q̃(s, a) ← Q̃(s, a) + α (γ maxₐ′ Q̃(s′, a′) − Q̃(s, a))`
///
/// This lowers the value of a used edge, so the next agent tends to choose another. After the round,
/// the best tour updates `Q` by the same rule with a reward of 1 per step, and `Q̃` is reset to `Q`.
///
/// Only the ranking of tours matters, so no setting depends on the unit of distance. Unlike in the
/// published method, a round's best tour also competes in the next round, values decay toward their
/// initial value, and learning restarts when it stagnates. There is no local search.
/// The [module](super) has an example.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct DistributedQ {
    settings: TourSettings,
    edges: CandidateEdges,
    /// The number of values before any learning. A restart removes the later ones.
    initial_value_count: usize,
    values: Vec<f64>,
    working_values: Vec<f64>,
    current_path: TourPath,
    /// The shortest tour since the last restart.
    incumbent: TourPath,
    /// The number of rounds since the incumbent last improved.
    stagnant_round_count: u64,
    tour_count: u64,
    best_tour: Option<Tour>,
    step_count: u64,
    generator: Generator,
    /// The value of an edge before learning: the reciprocal of the number of cities.
    #[serde(skip)]
    initial_value: f64,
    /// 1 for each city that is not on `current_path`, and 0 for the others.
    #[serde(skip)]
    unvisited: Vec<f64>,
    #[serde(skip)]
    tracker: EpisodeTracker<usize>,
    #[serde(skip)]
    action: usize,
}

/// The cities of a partial or complete tour, and its length.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct TourPath {
    cities: Vec<usize>,
    length: f64,
}

validate_on_load!(DistributedQ);

impl DistributedQ {
    /// Creates agents that choose by their values alone.
    pub fn new<E>(environment: &E, settings: TourSettings, seed: u64) -> Result<Self, SettingError>
    where
        E: Environment<Observation = usize, Action = usize> + ?Sized,
    {
        settings.validate()?;
        let mut generator = Stream::Agent.generator(seed);
        let edges = CandidateEdges::list_all(count_cities(environment)?, settings.symmetric, &mut generator);
        Ok(Self::from_edges(edges, settings, generator))
    }

    /// Creates agents that choose by `Q · H^β`, for a `heuristic` `H(from, to) ≥ 0` such as
    /// [`inverse_distance`](super::inverse_distance). The updates do not depend on `H`.
    pub fn advised<E>(
        environment: &E,
        heuristic: impl Fn(usize, usize) -> f64,
        settings: TourSettings,
        seed: u64,
    ) -> Result<Self, SettingError>
    where
        E: Environment<Observation = usize, Action = usize> + ?Sized,
    {
        settings.validate()?;
        let edges = CandidateEdges::list_best(count_cities(environment)?, heuristic, &settings)?;
        Ok(Self::from_edges(edges, settings, Stream::Agent.generator(seed)))
    }

    fn from_edges(edges: CandidateEdges, settings: TourSettings, generator: Generator) -> Self {
        let initial_value = 1.0 / edges.get_city_count() as f64;
        Self {
            settings,
            initial_value_count: edges.get_value_count(),
            values: vec![initial_value; edges.get_value_count()],
            working_values: vec![initial_value; edges.get_value_count()],
            current_path: TourPath::default(),
            incumbent: TourPath::default(),
            stagnant_round_count: 0,
            tour_count: 0,
            best_tour: None,
            step_count: 0,
            generator,
            initial_value,
            unvisited: vec![1.0; edges.get_city_count()],
            tracker: EpisodeTracker::default(),
            action: 0,
            edges,
        }
    }

    /// Also rebuilds the fields that are not stored.
    fn validate(&mut self) -> Result<(), SettingError> {
        self.settings.validate()?;
        self.edges.validate()?;
        let city_count = self.edges.get_city_count();
        let value_count = self.edges.get_value_count();
        check("initial_value_count", self.initial_value_count, ..=value_count)?;
        check("the length of values", self.values.len(), value_count..=value_count)?;
        check("the length of working_values", self.working_values.len(), value_count..=value_count)?;
        for &city in self.current_path.cities.iter().chain(&self.incumbent.cities) {
            check("cities", city, ..city_count)?;
        }
        let tour_size = self.best_tour.as_ref().map_or(city_count, |tour| tour.cities().count());
        check("the size of best_tour", tour_size, city_count..=city_count)?;
        self.initial_value = 1.0 / city_count as f64;
        self.unvisited = vec![1.0; city_count];
        for city in take(&mut self.current_path.cities) {
            self.visit_city(city);
        }
        Ok(())
    }

    /// The shortest tour so far, once one is complete.
    pub fn best_tour(&self) -> Option<&Tour> {
        self.best_tour.as_ref()
    }

    /// Returns the value `Q` of the edge `from` one city `to` another, both of which must exist.
    pub fn get_value(&self, from: usize, to: usize) -> f64 {
        self.edges.find_edge(from, to).map_or(self.initial_value, |index| self.values[index])
    }

    /// Returns `values[index]` after an update for a step with `reward` that arrives at `next_city`.
    #[inline]
    fn compute_update(&self, values: &[f64], index: usize, reward: f64, next_city: usize) -> f64 {
        let TourSettings { step_size, discount, .. } = self.settings;
        let next_value = (self.edges.get_list(next_city).iter())
            .map(|edge| values[edge.value_index as usize] * self.unvisited[edge.to as usize])
            .fold(self.initial_value, |max_value, value| if value > max_value { value } else { max_value });
        values[index] + step_size * (reward + discount * next_value - values[index])
    }

    /// Chooses an unvisited city from the candidate list: that of the highest score, or with
    /// probability `ε` one sampled in proportion to its score.
    #[inline]
    fn choose_candidate(&mut self, city: usize) -> Option<usize> {
        let scores = self.edges.get_list(city).iter().map(|edge| {
            let to = edge.to as usize;
            (to, self.working_values[edge.value_index as usize] * edge.factor * self.unvisited[to])
        });
        let best_city = find_best_city(scores.clone())?;
        if self.generator.random::<f64>() >= self.settings.epsilon {
            return Some(best_city);
        }
        let total: f64 = scores.clone().map(|(_, score)| score).sum();
        weighted(scores, self.generator.random::<f64>() * total)
    }

    /// Appends `city` to the current path, and returns whether it was unvisited.
    #[inline]
    fn visit_city(&mut self, city: usize) -> bool {
        self.current_path.cities.push(city);
        self.tracker.advance(&city);
        take(&mut self.unvisited[city]) > 0.0
    }

    fn finish_tour(&mut self) {
        let Self { current_path: path, incumbent, best_tour, .. } = self;
        if best_tour.as_ref().is_none_or(|best| path.length < best.length) {
            best_tour.get_or_insert(Tour::EMPTY).set_path(&path.cities, path.length);
        }
        if incumbent.cities.is_empty() || path.length <= incumbent.length {
            if path.length != incumbent.length {
                self.stagnant_round_count = 0;
            }
            swap(path, incumbent);
        }
        self.tour_count += 1;
        if self.tour_count.is_multiple_of(self.settings.agents) {
            self.finish_round();
        }
    }

    fn finish_round(&mut self) {
        for value in &mut self.values {
            *value += self.settings.forgetting * (self.initial_value - *value);
        }
        self.unvisited.fill(1.0);
        for &[from, to] in self.incumbent.cities.array_windows() {
            self.unvisited[from] = 0.0;
            let index = self.edges.ensure_edge(from, to);
            self.values.resize(self.edges.get_value_count(), self.initial_value);
            self.values[index] = self.compute_update(&self.values, index, 1.0, to);
        }
        self.stagnant_round_count += 1;
        if self.stagnant_round_count > self.settings.patience.saturating_mul(self.unvisited.len() as u64) {
            self.restart_learning();
        }
        self.working_values.clone_from(&self.values);
    }

    fn restart_learning(&mut self) {
        self.edges.truncate(self.initial_value_count);
        self.values.truncate(self.initial_value_count);
        self.values.fill(self.initial_value);
        self.stagnant_round_count = 0;
        self.incumbent.cities.clear();
    }
}

fn count_cities(environment: &(impl Environment + ?Sized)) -> Result<usize, SettingError> {
    let city_count = environment.observation_space().count("observation_space")?;
    check("cities", city_count, ..=MAX_CITY_COUNT)?;
    check("actions", environment.action_space().count("action_space")?, city_count..=city_count)?;
    Ok(city_count)
}

/// Returns the first city of the highest score, if that score is positive.
#[inline]
fn find_best_city(scores: impl Iterator<Item = (usize, f64)>) -> Option<usize> {
    let (city, score) = scores.fold((0, 0.0), |best, other| if other.1 > best.1 { other } else { best });
    (score > 0.0).then_some(city)
}

impl Agent<usize, usize> for DistributedQ {
    #[inline]
    fn act_among(&mut self, &city: &usize, legal: Legal<'_>) -> Result<&usize, AgentError> {
        let city_count = self.unvisited.len();
        AgentError::check_index("city", city, city_count)?;
        // If every unvisited city is legal, `legal` need not be searched.
        let is_unconstrained = legal.count(city_count) + self.current_path.cities.len().max(1) == city_count;
        self.action = match self.choose_candidate(city) {
            Some(next_city) if is_unconstrained || legal.allows(next_city) => next_city,
            _ => {
                legal.check(city_count)?;
                let factors = legal.iter(city_count).map(|to| (to, self.edges.get_factor(city, to)));
                find_best_city(factors).ok_or(AgentError::NoLegalAction)?
            }
        };
        Ok(&self.action)
    }

    #[inline]
    fn observe(&mut self, transition: Transition<'_, usize, usize>) -> Result<(), AgentError> {
        let Transition { observation: &city, action: &next_city, reward, .. } = transition;
        let city_count = self.unvisited.len();
        AgentError::check_index("city", city.max(next_city), city_count)?;
        AgentError::check_finite("reward", &[reward], self.step_count + 1)?;
        self.step_count += 1;
        if self.tracker.classify(&city) != Continuity::Continuation {
            self.abandon_episode();
            self.visit_city(city);
        }
        let is_first_visit = self.visit_city(next_city);
        self.current_path.length -= reward;
        if let Some(index) = self.edges.find_edge(city, next_city) {
            self.working_values[index] = self.compute_update(&self.working_values, index, 0.0, next_city);
        }
        if self.current_path.cities.len() == city_count + 1 && self.current_path.cities[0] == next_city {
            self.finish_tour();
        }
        if !is_first_visit || transition.is_last() {
            self.abandon_episode();
        }
        Ok(())
    }

    fn abandon_episode(&mut self) {
        self.tracker.end();
        self.current_path.cities.clear();
        self.current_path.length = 0.0;
        self.unvisited.fill(1.0);
    }
}
