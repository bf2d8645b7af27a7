//! The kinds of problem, each with the agents that can learn it.

mod control;
mod external;
mod finite;
mod interface;
mod robot;
mod soccer;
mod tour;

pub(crate) use control::{ChoiceProblem, Control, ForceProblem};
pub(crate) use external::External;
pub(crate) use finite::{OnGrid, OnModel, build_model};
pub use interface::Listing;
pub(crate) use interface::{Family, Simulation};
pub use robot::load_navigation;
pub(crate) use robot::{GridRobotFamily, NavigationFamily};
pub(crate) use soccer::Soccer;
pub(crate) use tour::TourFamily;
