//! The forward view: the return after each visit, computed at the end of the episode.
//!
//! `G = R + γ ((1 − λ) v(S′) + λ G′)` is the λ-return, and `λ = 1` is Monte Carlo. The return of a
//! truncated episode ends with the value of its last state.
//!
//! Sutton and Barto, *Reinforcement Learning: An Introduction*, 2nd ed., §5.1 and §12.1.

use mdp_core::setting::{UNIT, check};
use mdp_core::{AgentError, SettingError};
use serde::{Deserialize, Serialize};

use super::settings::Visit;
use crate::stored::ensure_consistent;

/// The maximum number of buffered steps. A longer episode is treated as truncated there, so that a
/// continuing problem is learned in bounded memory.
pub(super) const MAX_BUFFERED_STEPS: usize = 1 << 20;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Returns {
    visit: Visit,
    trace_decay: f64,
    pub episode: Vec<BufferedStep>,
    /// Whether each entry has been updated for this episode. All false between episodes.
    #[serde(skip)]
    is_updated: Vec<bool>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct BufferedStep {
    pub entry: usize,
    /// The reward, which `end_episode` replaces with the return.
    reward: f64,
    next_value: f64,
}

impl Returns {
    pub fn new(visit: Visit, trace_decay: f64) -> Self {
        Self { visit, trace_decay, episode: Vec::new(), is_updated: Vec::new() }
    }

    #[inline]
    pub fn record(&mut self, entry: usize, reward: f64, next_value: f64) {
        self.episode.push(BufferedStep { entry, reward, next_value });
    }

    /// Calls `update` with the entry and return of each visit that counts, earliest first.
    pub fn end_episode(
        &mut self,
        entry_count: usize,
        discount: f64,
        mut update: impl FnMut(usize, f64) -> Result<(), AgentError>,
    ) -> Result<(), AgentError> {
        let mut next_return = self.episode.last().map_or(0.0, |last| last.next_value);
        for step in self.episode.iter_mut().rev() {
            step.reward +=
                discount * ((1.0 - self.trace_decay) * step.next_value + self.trace_decay * next_return);
            next_return = step.reward;
        }
        self.is_updated.resize(entry_count, false);
        let result = self.episode.iter().try_for_each(|step| {
            let is_repeated = std::mem::replace(&mut self.is_updated[step.entry], true);
            if is_repeated && self.visit == Visit::First { Ok(()) } else { update(step.entry, step.reward) }
        });
        for step in self.episode.drain(..) {
            self.is_updated[step.entry] = false;
        }
        result
    }

    pub fn validate(&self, entry_count: usize) -> Result<(), SettingError> {
        check("trace_decay", self.trace_decay, UNIT)?;
        ensure_consistent("episode", self.episode.iter().all(|step| step.entry < entry_count))
    }
}
