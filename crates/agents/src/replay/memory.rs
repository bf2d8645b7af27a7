//! The replay memory: a ring buffer of frames, each linked to its successor in the same episode.

use alloc::vec::Vec;

use approx_fn::check_length;
use mdp_core::setting::check;
use mdp_core::{Generator, SettingError};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::action::ActionSpace;

/// What follows a frame's observation.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StepOutcome {
    /// The frame's action and reward, and then the frame at this index.
    Next(u32),
    /// Nothing: the state is terminal.
    Terminal,
    /// It is not known: the episode was truncated here, or is still running.
    Unknown,
}

/// One observation. `action` and `reward` are meaningful if the outcome is [`StepOutcome::Next`].
#[derive(Clone, Copy)]
pub struct Frame<'a> {
    pub features: &'a [f64],
    pub action: &'a [f32],
    pub action_mask: &'a [f32],
    pub reward: f64,
    pub outcome: StepOutcome,
}

/// Each observation is stored once. A successor is newer than its predecessor, so it is replaced later,
/// and streams of experience can interleave.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Memory {
    capacity: usize,
    feature_count: usize,
    action_length: usize,
    mask_length: usize,
    /// The number of frames ever pushed. The frame of serial number `n` is at index `n % capacity`.
    pushed_count: u64,
    features: Vec<f64>,
    actions: Vec<f32>,
    action_masks: Vec<f32>,
    rewards: Vec<f64>,
    outcomes: Vec<StepOutcome>,
    /// Set while learning from a log, whose early frames are as relevant as its late ones.
    #[serde(skip)]
    pub is_sampled_uniformly: bool,
}

impl Memory {
    pub fn new(capacity: usize, feature_count: usize, actions: &ActionSpace) -> Self {
        Self {
            capacity,
            feature_count,
            action_length: actions.get_encoded_length(),
            mask_length: actions.get_mask_length(),
            pushed_count: 0,
            features: Vec::new(),
            actions: Vec::new(),
            action_masks: Vec::new(),
            rewards: Vec::new(),
            outcomes: Vec::new(),
            is_sampled_uniformly: false,
        }
    }

    /// Fails unless the memory is consistent and was created with these arguments.
    pub fn validate(
        &self,
        capacity: usize,
        feature_count: usize,
        actions: &ActionSpace,
    ) -> Result<(), SettingError> {
        check_length("memory", self.capacity, capacity)?;
        check_length("a frame's features", self.feature_count, feature_count)?;
        check_length("a frame's action", self.action_length, actions.get_encoded_length())?;
        check_length("a frame's action mask", self.mask_length, actions.get_mask_length())?;
        check("pushed_count", self.pushed_count, 0..=u64::MAX / 2)?;
        let length = self.pushed_count.min(capacity as u64) as usize;
        check_length("features", self.features.len(), length * self.feature_count)?;
        check_length("actions", self.actions.len(), length * self.action_length)?;
        check_length("action_masks", self.action_masks.len(), length * self.mask_length)?;
        check_length("rewards", self.rewards.len(), length)?;
        check_length("outcomes", self.outcomes.len(), length)?;
        self.outcomes.iter().try_for_each(|outcome| match *outcome {
            StepOutcome::Next(index) => check("next", index as usize, 0..length),
            StepOutcome::Terminal | StepOutcome::Unknown => Ok(()),
        })
    }

    #[inline]
    pub fn count_frames(&self) -> usize {
        self.outcomes.len()
    }

    #[inline(always)]
    pub fn get_features(&self, index: usize) -> &[f64] {
        &self.features[index * self.feature_count..][..self.feature_count]
    }

    #[inline(always)]
    pub fn get_frame(&self, index: usize) -> Frame<'_> {
        Frame {
            features: self.get_features(index),
            action: &self.actions[index * self.action_length..][..self.action_length],
            action_mask: &self.action_masks[index * self.mask_length..][..self.mask_length],
            reward: self.rewards[index],
            outcome: self.outcomes[index],
        }
    }

    /// The index of the frame that is `age` frames older than the newest, wrapping around. The
    /// memory must not be empty.
    #[inline]
    pub fn find_index(&self, age: usize) -> usize {
        let length = self.count_frames();
        let newest = ((self.pushed_count - 1) % self.capacity as u64) as usize;
        (newest + length - age % length) % length
    }

    /// A random age: the square of a uniform fraction of the memory, which favours recent frames.
    #[inline]
    pub fn sample_age(&self, generator: &mut Generator) -> usize {
        let fraction: f64 = generator.random();
        let fraction = if self.is_sampled_uniformly { fraction } else { fraction * fraction };
        (fraction * self.count_frames() as f64) as usize
    }

    /// The index of a frame's successor, or else of the frame that is stored after it.
    #[inline]
    pub fn find_following_index(&self, index: usize) -> usize {
        match self.outcomes[index] {
            StepOutcome::Next(next) => next as usize,
            _ if index + 1 == self.count_frames() => 0,
            _ => index + 1,
        }
    }

    /// The frame at `index` and its successor, if it has one.
    pub fn get_transition(&self, index: usize) -> Option<(Frame<'_>, Frame<'_>)> {
        let StepOutcome::Next(next) = self.outcomes[index] else { return None };
        Some((self.get_frame(index), self.get_frame(next as usize)))
    }

    /// The transitions from the latest `frame_count` frames, newest first.
    pub fn list_transitions(
        &self,
        frame_count: usize,
    ) -> impl Iterator<Item = (Frame<'_>, Frame<'_>)> + Clone {
        (0..frame_count.min(self.count_frames())).filter_map(|age| self.get_transition(self.find_index(age)))
    }

    /// Adds a frame, which replaces the oldest once the memory is full. Returns its serial number.
    pub fn push(&mut self, features: &[f64], action_mask: &[f32], outcome: StepOutcome) -> u64 {
        let index = (self.pushed_count % self.capacity as u64) as usize;
        if index == self.count_frames() {
            append_row(&mut self.features, self.feature_count, 0.0, self.capacity);
            append_row(&mut self.actions, self.action_length, 0.0, self.capacity);
            append_row(&mut self.action_masks, self.mask_length, 0.0, self.capacity);
            append_row(&mut self.rewards, 1, 0.0, self.capacity);
            append_row(&mut self.outcomes, 1, outcome, self.capacity);
        }
        self.features[index * self.feature_count..][..self.feature_count].copy_from_slice(features);
        self.action_masks[index * self.mask_length..][..self.mask_length].copy_from_slice(action_mask);
        self.outcomes[index] = outcome;
        self.pushed_count += 1;
        self.pushed_count - 1
    }

    /// Records that `action` and `reward` led from the frame with the given `serial_number` to the
    /// newest frame. Does nothing if that frame has been replaced.
    pub fn link_to_newest(&mut self, serial_number: u64, action: &[f32], reward: f64) {
        if (self.pushed_count.saturating_sub(self.capacity as u64)..self.pushed_count)
            .contains(&serial_number)
        {
            let index = (serial_number % self.capacity as u64) as usize;
            self.actions[index * self.action_length..][..self.action_length].copy_from_slice(action);
            self.rewards[index] = reward;
            self.outcomes[index] = StepOutcome::Next(self.find_index(0) as u32);
        }
    }
}

/// The whole capacity is reserved at once, so that no later step allocates. Pages that are never
/// written take no physical memory.
fn append_row<T: Clone>(values: &mut Vec<T>, row_length: usize, value: T, capacity: usize) {
    values.reserve_exact(capacity * row_length - values.len());
    values.resize(values.len() + row_length, value);
}
