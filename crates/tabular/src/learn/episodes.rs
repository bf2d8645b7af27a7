//! The running episodes of a learner. One is current, and the others are suspended.

use std::collections::VecDeque;
use std::mem::swap;

use mdp_core::{AgentError, Boundaries, Continuity, EpisodeTracker, ExperienceStreams, SettingError};
use serde::{Deserialize, Serialize};

use super::update::{EpisodeState, Update};

/// An episode of the default stream that is not continued within this many transitions is truncated.
const MAX_IDLE_STEPS: u64 = 256;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Episodes {
    /// The current episode. Its state is in the [`Update`].
    pub tracker: EpisodeTracker<usize>,
    /// The episode of each stream. The slot of the selected stream is unused.
    streams: ExperienceStreams<Suspended>,
    /// Further episodes of the default stream, oldest first, each with the step at which it was suspended.
    interleaved: VecDeque<(u64, Suspended)>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Suspended {
    tracker: EpisodeTracker<usize>,
    state: EpisodeState,
}

impl Suspended {
    fn swap_with_current(&mut self, tracker: &mut EpisodeTracker<usize>, update: &mut Update) {
        swap(&mut self.tracker, tracker);
        update.swap_episode(&mut self.state);
    }
}

/// Completes the updates of an episode that stopped in the given row.
pub(super) type FinishEpisode<'a> = dyn FnMut(&mut Update, usize) -> Result<(), AgentError> + 'a;

impl Episodes {
    pub fn select_stream(&mut self, stream: Option<usize>, update: &mut Update) -> Result<(), AgentError> {
        if stream == self.streams.selected() {
            return Ok(());
        }
        self.streams.current_mut().swap_with_current(&mut self.tracker, update);
        let create =
            || Suspended { tracker: EpisodeTracker::new(Boundaries::Explicit), ..Suspended::default() };
        let result = self.streams.select(stream, create);
        self.streams.current_mut().swap_with_current(&mut self.tracker, update);
        result
    }

    /// Prepares for a transition from `state`, which the current episode has not reached.
    ///
    /// On the default stream, the transition continues a suspended episode that has reached `state`, or
    /// else starts one. By the Markov property it does not matter which of several is continued.
    #[cold]
    pub fn switch_to(
        &mut self,
        state: usize,
        update: &mut Update,
        finish: &mut FinishEpisode<'_>,
    ) -> Result<(), AgentError> {
        let continuity = self.tracker.classify(&state);
        if continuity == Continuity::Continuation {
            update.jump_to(state);
            return Ok(());
        }
        if self.streams.selected().is_some() || !update.has_episode_state() {
            return self.end_current(update, finish);
        }
        let step_count = update.estimates.step_count;
        self.end_interleaved(step_count.saturating_sub(MAX_IDLE_STEPS), update, finish)?;
        let index =
            self.interleaved.iter().position(|(_, episode)| episode.tracker.position() == Some(&state));
        if index.is_some() || continuity == Continuity::Discontinuity {
            let (_, mut episode) = index.and_then(|index| self.interleaved.remove(index)).unwrap_or_default();
            episode.swap_with_current(&mut self.tracker, update);
            if continuity == Continuity::Discontinuity {
                self.interleaved.push_back((step_count, episode));
            }
        }
        Ok(())
    }

    pub fn end_current(
        &mut self,
        update: &mut Update,
        finish: &mut FinishEpisode<'_>,
    ) -> Result<(), AgentError> {
        let Some(&position) = self.tracker.position() else { return Ok(()) };
        self.tracker.end();
        finish(update, position)
    }

    /// Ends every episode of the selected stream.
    pub fn end_stream(
        &mut self,
        update: &mut Update,
        finish: &mut FinishEpisode<'_>,
    ) -> Result<(), AgentError> {
        if self.streams.selected().is_none() {
            self.end_interleaved(u64::MAX, update, finish)?;
        }
        self.end_current(update, finish)
    }

    /// Ends the interleaved episodes that were suspended before `step`.
    fn end_interleaved(
        &mut self,
        step: u64,
        update: &mut Update,
        finish: &mut FinishEpisode<'_>,
    ) -> Result<(), AgentError> {
        while let Some((_, mut episode)) =
            self.interleaved.pop_front_if(|(suspended_at, _)| *suspended_at < step)
        {
            episode.swap_with_current(&mut self.tracker, update);
            let result = self.end_current(update, finish);
            episode.swap_with_current(&mut self.tracker, update);
            result?;
        }
        Ok(())
    }

    pub fn validate(&self, update: &Update) -> Result<(), SettingError> {
        update.validate(self.tracker.position().copied())?;
        let mut suspended = self.streams.iter().chain(self.interleaved.iter().map(|(_, episode)| episode));
        suspended.try_for_each(|episode| {
            update.validate_episode(&episode.state, episode.tracker.position().copied())
        })
    }
}
