//! How policies are tested and compared.

mod protocol;
mod rollout;
mod sample;

pub(crate) use protocol::{Criterion, Evaluator, Protocol, Schedule, Test};
pub use rollout::EvaluationOptions;
pub(crate) use rollout::run_episodes;
pub(crate) use sample::{Sample, Trial};
