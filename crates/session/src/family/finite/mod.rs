//! Tabular learners, on finite models and on discretised control problems.

mod discretised;
mod environment;
mod knowledge;
mod model;
mod optimum;
mod problem;

pub(crate) use discretised::OnGrid;
pub(crate) use model::OnModel;
pub(crate) use problem::build_model;

#[cfg(test)]
mod tests;
