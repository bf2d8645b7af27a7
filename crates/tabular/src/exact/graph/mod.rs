//! Qualitative analysis: what depends only on which transitions have a positive probability.

mod adjacency;
mod components;
mod dissection;
mod end_components;
mod order;
mod quotient;
mod reverse;

pub use adjacency::Adjacency;
pub use components::visit_components;
pub use dissection::rank_by_dissection;
pub use end_components::EndComponents;
pub use order::{OrderedModel, is_expander};
pub use quotient::Quotient;
pub use reverse::ReverseGraph;
