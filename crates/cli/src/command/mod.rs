//! One module for each subcommand, and the output that they share.

pub mod evaluate;
pub mod experiment;
pub mod export;
pub mod fit;
pub mod inspect;
pub mod list;
pub mod output;
mod output_options;
mod setting_options;
pub mod signals;
pub mod solve;
mod specification;
pub mod train;
pub mod tune;
