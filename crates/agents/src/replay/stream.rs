//! The state that belongs to one stream of experience.

use alloc::vec::Vec;

use mdp_core::{Boundaries, EpisodeTracker, Generator};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::action::ActionSpace;
use crate::noise::CorrelatedNoise;
use crate::statistics::DiscountedSum;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StreamState {
    /// The running episode, at the features of its latest state.
    pub episode: EpisodeTracker<Vec<f64>>,
    /// The serial number of that state's frame in the memory.
    pub latest_frame: u64,
    pub episode_step_count: u64,
    pub episode_return: DiscountedSum,
    pub noise: CorrelatedNoise,
    /// The current intensity of exploration without an actor, in [0, 1).
    pub noise_level: f32,
    /// The weight of the advice for the action that awaits its transition, in [0, 1].
    pub advice_weight: f32,
    /// The reward of the running episode's latest step.
    #[serde(default)]
    pub latest_reward: Option<f64>,
}

impl StreamState {
    pub fn new(boundaries: Boundaries, actions: &ActionSpace, generator: &mut Generator) -> Self {
        Self {
            episode: EpisodeTracker::new(boundaries),
            latest_frame: 0,
            episode_step_count: 0,
            episode_return: DiscountedSum::default(),
            noise: CorrelatedNoise::new(actions, generator),
            noise_level: 0.5,
            advice_weight: 0.0,
            latest_reward: None,
        }
    }

    /// Ends the episode, if one is running.
    pub fn end_episode(&mut self, generator: &mut Generator) {
        if self.episode.end() {
            self.episode_step_count = 0;
            self.latest_reward = None;
            self.episode_return = DiscountedSum::default();
            self.noise.reset(generator);
            self.noise_level = generator.random();
        }
    }
}
