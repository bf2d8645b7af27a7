//! The heads whose network outputs action values, so that the greedy action needs no actor:
//! wire-fitting, and one value for each discrete action.

mod batch;
mod exploration;
mod network;
mod optimism;
mod trainer;

pub use self::trainer::ValueTrainer;
