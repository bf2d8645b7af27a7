//! Sampling of sequences of frames from the replay memory.

use alloc::vec::Vec;

use approx_fn::simd::Real;
use mdp_core::Generator;

use super::constants::shared::SEQUENCE_LENGTH;
use super::lambda_return::{Continuation, SequenceStep};
use super::memory::{Frame, Memory, StepOutcome};
use crate::encoder::Encoder;

/// This limit only keeps returns finite.
const MAX_SCALED_REWARD: f32 = 1e20;

/// The map from rewards to the units of a trainer's values.
#[derive(Clone, Copy, Debug)]
pub struct RewardMap {
    pub offset: f64,
    pub scale: f64,
    /// The maximum magnitude of a scaled reward. One that terminates an episode is not limited by it.
    pub limit: f32,
    /// A terminal scaled reward below `failure_threshold` marks a failure, and gets `failure_value` added.
    pub failure_threshold: f32,
    pub failure_value: f32,
}

impl RewardMap {
    pub fn without_limits(offset: f64, scale: f64) -> Self {
        Self { offset, scale, limit: MAX_SCALED_REWARD, failure_threshold: 0.0, failure_value: 0.0 }
    }

    #[inline]
    fn apply(&self, reward: f64, is_terminal: bool) -> f32 {
        let scaled = ((reward - self.offset) / self.scale) as f32;
        if is_terminal {
            scaled.clip(MAX_SCALED_REWARD)
                + if scaled < self.failure_threshold { self.failure_value } else { 0.0 }
        } else {
            scaled.clip(self.limit)
        }
    }
}

/// Concatenated sequences, with a row for each frame.
#[derive(Clone, Debug, Default)]
pub struct Sequences {
    pub frame_indices: Vec<usize>,
    pub inputs: Vec<f32>,
    /// Sampling sets each `continuation`. The trainer then sets `value` and `cut`.
    pub steps: Vec<SequenceStep>,
}

impl Sequences {
    /// Samples `row_count` frames, in sequences whose first frame `accept` returns true for.
    pub fn sample_frames(
        &mut self,
        row_count: usize,
        memory: &Memory,
        generator: &mut Generator,
        accept: impl Fn(Frame<'_>, &mut Generator) -> bool,
    ) {
        self.frame_indices.clear();
        while self.frame_indices.len() < row_count {
            let first = memory.find_index(memory.sample_age(generator) + SEQUENCE_LENGTH / 2 - 1);
            if accept(memory.get_frame(first), generator) {
                let indices =
                    core::iter::successors(Some(first), |&index| Some(memory.find_following_index(index)));
                self.frame_indices.extend(indices.take(SEQUENCE_LENGTH));
            }
        }
    }

    /// Writes the inputs and continuations of the sampled frames.
    pub fn encode_frames(&mut self, memory: &Memory, encoder: &Encoder, rewards: RewardMap) {
        self.inputs.resize(self.frame_indices.len() * encoder.count_features(), 0.0);
        encoder.write_input_rows(
            self.frame_indices.iter().map(|&index| memory.get_features(index)),
            &mut self.inputs,
        );

        self.steps.resize(self.frame_indices.len(), SequenceStep::default());
        for (row, (step, &index)) in self.steps.iter_mut().zip(&self.frame_indices).enumerate() {
            let frame = memory.get_frame(index);
            step.continuation = match frame.outcome {
                StepOutcome::Next(next) if !(row + 1).is_multiple_of(SEQUENCE_LENGTH) => {
                    let is_terminal = memory.get_frame(next as usize).outcome == StepOutcome::Terminal;
                    Continuation::Reward(rewards.apply(frame.reward, is_terminal))
                }
                StepOutcome::Terminal => Continuation::Terminal,
                StepOutcome::Next(_) | StepOutcome::Unknown => Continuation::Bootstrap,
            };
        }
    }
}
