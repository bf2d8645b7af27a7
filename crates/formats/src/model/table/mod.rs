//! Transition tables and policy tables.

mod columns;
mod index_cache;
mod name_checks;
mod other_columns;
mod policy;
mod similarity;
mod transitions;
mod typo_detection;
mod values;

pub(super) use columns::is_known_heading;
pub(super) use policy::parse_policy;
pub(super) use similarity::{is_similarity_heading, parse_similarity};
pub(super) use transitions::parse_transitions;
pub use values::{ActionValues, UnknownNames};
pub(super) use values::{is_value_table_heading, parse_action_values};
