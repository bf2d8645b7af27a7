//! The training loop, and the state that it works on.

mod assessment;
mod erased;
mod record;
mod run;
mod state;
mod streams;

pub(crate) use erased::{AnyFamily, FamilyState, PolicyChoice};
pub use record::ALGORITHM_REVISION;
pub(crate) use record::{Identity, Record};
pub use run::{Run, TrainOptions};
pub(crate) use state::TrainingState;
