//! Neural-Q(λ) and linear Sarsa(λ) on the built-in problems with continuous observations.

mod family;
mod plane;
mod problem;

pub(crate) use family::Control;
pub(crate) use problem::{ChoiceProblem, ForceProblem, Problem};
