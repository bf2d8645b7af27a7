//! The travelling salesman, on a TSPLIB instance.

use envs::tour::Salesman;
use experiments::plot::Plot;
use itertools::Itertools;
use mdp_core::{Budget, Cancellation, Environment, Episode, Status, Trainer};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::{EnumIter, EnumMessage, IntoStaticStr};
use tabular::tours::{DistributedQ, Tour, TourSettings, inverse_distance};

use super::interface::{Family, Listing};
use crate::error::{Error, Result};
use crate::evaluation::{Protocol, Trial};
use crate::names::Named;
use crate::report::{Metric, Plots};
use crate::setup::Setup;

/// The default budget, in tours per city.
const TOURS_PER_CITY: u64 = 1_500;
/// The maximum number of steps in the default budget.
const MAX_DEFAULT_STEPS: u64 = 25_000_000;

#[derive(Clone, Copy, EnumIter, EnumMessage, IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
enum TourAgent {
    /// Distributed Q-learning, advised to go to a near city
    HaDistributedQ,
    /// Distributed Q-learning without advice
    DistributedQ,
}

pub(crate) struct Config {
    salesman: Salesman,
    city_numbers: Vec<usize>,
    positions: Option<Vec<[f64; 2]>>,
    agent: TourAgent,
    settings: TourSettings,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct TourFamily {
    salesman: Salesman,
    /// The file's number for each city.
    city_numbers: Vec<usize>,
    positions: Option<Vec<[f64; 2]>>,
    learner: DistributedQ,
    trainer: Trainer<usize, usize>,
    default_tour_count: u64,
}

/// Wraps a function of two cities, which is called for every pair, so that it returns 1 at once after
/// cancellation. The caller then checks `cancellation` and discards the result.
fn make_cancellable(
    function: impl Fn(usize, usize) -> f64,
    cancellation: &Cancellation,
) -> impl Fn(usize, usize) -> f64 {
    move |from, to| if cancellation.is_cancelled() { 1.0 } else { function(from, to) }
}

/// Returns the item of each city, in the order of `tour`.
fn list_in_order<T: Copy>(tour: &Tour, items: &[T]) -> Result<Vec<T>> {
    let ordered: Option<Vec<T>> = tour.cities().map(|city| items.get(city).copied()).collect();
    ordered.ok_or_else(|| Error::input("the saved tour has more cities than its problem"))
}

impl Family for TourFamily {
    type Config = Config;
    /// `None` until a tour is complete.
    type Policy = Option<Tour>;

    const NAME: &str = "tour";

    fn get_listing() -> Listing {
        Listing {
            title: "The travelling salesman",
            problems: Vec::new(),
            extensions: vec!["tsp", "atsp"],
            agents: TourAgent::list_all(),
        }
    }

    fn configure(setup: &mut Setup) -> Result<Config> {
        let Setup { problem: path, cancellation, .. } = *setup;
        let instance = setup.read_input(path, |loader| {
            formats::tsplib::load(path, loader, cancellation).map_err(Error::input)
        })?;
        setup.notes.extend_from_slice(instance.get_notes());
        let city_count = instance.get_city_count();
        let get_distance = make_cancellable(|from, to| instance.get_distance(from, to), cancellation);
        let salesman = Salesman::new(city_count, get_distance, 0)
            .map_err(|error| Error::input(format!("{path}: {error}")))?;
        let defaults = TourSettings { symmetric: instance.is_symmetric(), ..TourSettings::default() };
        let settings = setup.resolve("", defaults)?;
        settings.validate()?;
        Ok(Config {
            salesman,
            city_numbers: (0..city_count).map(|city| instance.get_city_number(city)).collect(),
            positions: instance.list_positions(),
            agent: setup.parse_agent()?,
            settings,
        })
    }

    fn build(config: &Config, seed: u64, cancellation: &Cancellation) -> Result<Self> {
        let mut salesman = config.salesman.clone();
        salesman.reseed(seed);
        let city_count = salesman.get_city_count();
        let tour_count = (TOURS_PER_CITY * city_count as u64).min(MAX_DEFAULT_STEPS / city_count as u64);
        let (learner, default_tour_count) = match config.agent {
            TourAgent::HaDistributedQ => {
                let heuristic = inverse_distance(city_count, |from, to| salesman.get_distance(from, to));
                let heuristic = make_cancellable(heuristic, cancellation);
                (DistributedQ::advised(&salesman, heuristic, config.settings, seed)?, tour_count)
            }
            // Without candidate lists, the time of a step is proportional to the number of cities.
            TourAgent::DistributedQ => (
                DistributedQ::new(&salesman, config.settings, seed)?,
                tour_count.div_ceil(1 + city_count as u64 / 10),
            ),
        };
        cancellation.check()?;
        Ok(Self {
            salesman,
            city_numbers: config.city_numbers.clone(),
            positions: config.positions.clone(),
            learner,
            trainer: Trainer::new(),
            default_tour_count,
        })
    }

    fn has_same_problem(&self, Config { salesman, .. }: &Config) -> bool {
        let city_count = self.salesman.get_city_count();
        salesman.get_city_count() == city_count
            && itertools::iproduct!(0..city_count, 0..city_count)
                .all(|(from, to)| salesman.get_distance(from, to) == self.salesman.get_distance(from, to))
    }

    fn get_default_budget(&self) -> Budget {
        Budget::Episodes(self.default_tour_count)
    }

    fn get_protocol(&self) -> Protocol {
        Protocol { report_episodes: 1, test: None }
    }

    fn advance(&mut self, max_steps: u64) -> Result<Option<Episode>> {
        Ok(self.trainer.advance(&mut self.learner, &mut self.salesman, max_steps, |_| ())?)
    }

    fn copy_policy(&self) -> Result<Option<Tour>> {
        Ok(self.learner.best_tour().cloned())
    }

    fn run_trials(&self, tour: &mut Option<Tour>, _: u64) -> impl Iterator<Item = Result<Trial>> {
        let episode = tour.as_ref().map(|tour| Episode {
            steps: self.salesman.get_city_count() as u64,
            total_reward: 0.0 - tour.length,
            status: Status::Terminated,
        });
        episode.into_iter().cycle().map(|episode| Ok(episode.into()))
    }

    fn compute_metrics(&self, tour: &mut Option<Tour>, _: &Cancellation) -> Result<Vec<Metric>> {
        let Some(tour) = tour else {
            return Ok(vec![
                Metric { key: "length", value: Value::Null, text: Some("No tour was completed.".into()) },
                Metric { key: "tour", value: Value::Null, text: None },
            ]);
        };
        let numbers = list_in_order(tour, &self.city_numbers)?;
        let tour_text = format!("Tour: {}", numbers.iter().join(" "));
        let integer_length = tour.length as i64;
        let length =
            if integer_length as f64 == tour.length { integer_length.into() } else { tour.length.into() };
        Ok(vec![
            Metric { key: "length", value: length, text: Some(format!("Length: {}", format_length(tour))) },
            Metric { key: "tour", value: numbers.into(), text: Some(tour_text) },
        ])
    }

    fn build_plots(&self, tour: &mut Option<Tour>, _: u64) -> Result<Plots> {
        let (Some(tour), Some(positions)) = (tour, &self.positions) else { return Ok(Vec::new()) };
        let positions = list_in_order(tour, positions)?;
        let points = positions.iter().chain(positions.first()).map(|&position| position.into());
        let title = format!("A tour of {} cities, of length {}", positions.len(), format_length(tour));
        let plot =
            Plot::new(title, "x", "y").equal_axes().line("tour", points.clone()).points("cities", points);
        Ok(vec![("tour", plot)])
    }
}

/// Formats an integer length exactly, and any other to single precision.
fn format_length(tour: &Tour) -> String {
    if tour.length.fract() == 0.0 { tour.length.to_string() } else { (tour.length as f32).to_string() }
}
