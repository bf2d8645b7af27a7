//! Learning tables of values from experience.
//!
//! A [`Learner`] learns to act, by any [`Method`]. A [`Predictor`] learns state values, by any
//! [`Prediction`]. [`Learner::advised`] accelerates learning with a [`Heuristic`],
//! [`Learner::warm_start`] with earlier values, and [`Learner::with_similarity`] with a [`Similarity`].

mod advice;
mod advised;
mod defaults;
mod double;
mod dyna;
mod episodes;
mod estimates;
mod experience;
mod heuristic;
mod layout;
mod learner;
mod model;
mod predictor;
mod prior;
mod ragged_table;
mod replanning;
mod returns;
mod settings;
mod spreading;
mod td;
mod traces;
mod update;

pub use advice::{Advice, AdviceRule};
pub use advised::Advised;
pub(crate) use advised::Adviser;
pub use defaults::compute_horizon;
pub use heuristic::{Follow, Heuristic, PartialPolicy, recommend};
pub use learner::Learner;
pub use mdp_core::select::{Combination, Dense, Exploration, Hashed, Schedule, Table};
pub(crate) use model::{EmpiricalModel, OutcomeCount};
pub use predictor::{Prediction, PredictionSettings, Predictor};
pub use ragged_table::RaggedTable;
pub use settings::{MAX_TABLE_ENTRIES, Method, Settings, Trace, Visit};
pub use spreading::{Similarity, SpreadSettings};
