//! What all streams and all heads share: the replay memory, and statistics of what went into it.

use alloc::vec::Vec;

use approx_fn::check_length;
use mdp_core::{Generator, SettingError};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::constants::shared as constants;
use super::memory::{Memory, StepOutcome};
use super::stream::StreamState;
use crate::action::ActionSpace;
use crate::statistics::{FeatureStatistics, ReturnStatistics};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Experience {
    pub memory: Memory,
    pub features: FeatureStatistics,
    /// The features in the first steps of episodes, before an unstable plant can diverge.
    pub start_features: FeatureStatistics,
    pub returns: ReturnStatistics,
    /// The number of steps in episodes that have terminated.
    #[serde(default)]
    pub terminated_step_count: u64,
}

/// A state, as the memory stores it.
#[derive(Clone, Copy)]
pub struct EncodedState<'a> {
    pub features: &'a [f64],
    pub action_mask: &'a [f32],
    pub is_terminal: bool,
}

impl Experience {
    pub fn new(capacity: usize, feature_count: usize, actions: &ActionSpace) -> Self {
        Self {
            memory: Memory::new(capacity, feature_count, actions),
            features: FeatureStatistics::new(feature_count),
            start_features: FeatureStatistics::new(feature_count),
            returns: ReturnStatistics::default(),
            terminated_step_count: 0,
        }
    }

    pub fn validate(
        &self,
        capacity: usize,
        feature_count: usize,
        actions: &ActionSpace,
    ) -> Result<(), SettingError> {
        self.memory.validate(capacity, feature_count, actions)?;
        check_length("features", self.features.moments.len(), feature_count)?;
        check_length("start_features", self.start_features.moments.len(), feature_count)
    }

    /// Stores `state` as the latest of the stream's episode, which starts there if none is running.
    pub fn record_state(&mut self, stream: &mut StreamState, state: EncodedState<'_>) {
        let previous = stream.episode.position().map_or(state.features, Vec::as_slice);
        self.features.record(state.features, previous);
        if stream.episode_step_count < constants::EPISODE_START_STEPS {
            self.start_features.record(state.features, previous);
        }
        let outcome = if state.is_terminal { StepOutcome::Terminal } else { StepOutcome::Unknown };
        stream.latest_frame = self.memory.push(state.features, state.action_mask, outcome);
        stream.episode.advance(state.features);
    }

    /// Stores the step from the latest state of the stream's episode to `next_state`.
    pub fn record_step(
        &mut self,
        stream: &mut StreamState,
        action: &[f32],
        reward: f64,
        next_state: EncodedState<'_>,
        discount: f64,
    ) {
        let reward =
            self.returns.record(&mut stream.episode_return, reward, discount, next_state.is_terminal);
        let frame = stream.latest_frame;
        stream.episode_step_count = stream.episode_step_count.saturating_add(1);
        if next_state.is_terminal {
            self.terminated_step_count = self.terminated_step_count.saturating_add(stream.episode_step_count);
        }
        self.record_state(stream, next_state);
        self.memory.link_to_newest(frame, action, reward);
    }

    /// A feature's spread about its mean at the start of episodes, which divergent episodes do not
    /// inflate: the larger of its standard deviation there and a low quantile of its distances.
    pub fn estimate_spread(&self, feature: usize, generator: &mut Generator) -> f64 {
        let start = &self.start_features.moments[feature];
        let mut distances = [0.0; 64].map(|_| {
            let index = generator.random_range(0..self.memory.count_frames());
            (self.memory.get_features(index)[feature] - start.mean).abs()
        });
        let rank = (constants::SPREAD_QUANTILE * distances.len() as f32) as usize;
        start.get_std().max(*distances.select_nth_unstable_by(rank, f64::total_cmp).1)
    }
}
