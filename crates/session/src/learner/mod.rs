//! The learners that can train on any environment with suitable spaces, and their policies.

mod any;
mod control;
mod interface;
mod table_export;
mod tabular;

pub(crate) use any::AnyLearner;
pub use any::{GreedyPolicy, LearnerMut, TypedPolicy};
pub(crate) use control::{ControlAction, ControlAgent, ControlConfig};
pub use control::{ControlLearner, ControlPolicy};
pub(crate) use interface::{FlatLearner, Learner};
pub(crate) use table_export::{TableRow, encode_numbered_table, encode_table};
pub use tabular::TabularLearner;
pub(crate) use tabular::{AdviceSource, TabularAgent, TabularConfig, count_spaces};
