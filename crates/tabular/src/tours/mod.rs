//! Distributed Q-learning for the travelling salesman, with and without advice.
//!
//! ```
//! use envs::tour::Salesman;
//! use mdp_core::{Budget, train};
//! use tabular::tours::{DistributedQ, TourSettings, inverse_distance};
//!
//! // Twelve cities on a lattice of 4 × 3, whose shortest tour has length 12.
//! let points: Vec<[f64; 2]> = (0..12).map(|city| [f64::from(city % 4), f64::from(city / 4)]).collect();
//! let mut salesman = Salesman::from_points(&points, 7)?;
//! let heuristic = inverse_distance(12, |from, to| salesman.get_distance(from, to));
//! let mut agents = DistributedQ::advised(&salesman, heuristic, TourSettings::default(), 7)?;
//! train(&mut agents, &mut salesman, Budget::Episodes(500))?;
//! assert_eq!(agents.best_tour().map(|tour| tour.length), Some(12.0));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod distributed_q;
mod edges;
mod heuristic;
mod settings;
mod tour;

pub use distributed_q::DistributedQ;
pub use heuristic::inverse_distance;
pub use settings::TourSettings;
pub use tour::Tour;
