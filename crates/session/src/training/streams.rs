//! Experience from an environment that is not part of the session.

use mdp_core::{Episode, Status, Transition};
use serde::{Deserialize, Serialize};

use crate::environment::{Slot, VectorEnvironment};
use crate::error::{Error, Result};
use crate::learner::FlatLearner;

/// The most interleaved episodes that are tracked in a caller's loop without stream indices.
const MAX_INFERRED_EPISODES: usize = 64;

/// The episodes in progress.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Streams {
    /// Empty unless the session is stepping the environment itself.
    slots: Vec<Slot>,
    /// The episode of each stream.
    episodes: Vec<Episode>,
    /// The episodes that were observed without a stream index, from the least recently extended.
    inferred_episodes: Vec<InferredEpisode>,
    /// The observation at which each stream acted in the current step.
    #[serde(skip)]
    observations: Vec<Vec<f64>>,
    /// The streams that acted in the current step.
    #[serde(skip)]
    active: Vec<usize>,
}

#[derive(Default, Serialize, Deserialize)]
struct InferredEpisode {
    episode: Episode,
    /// In single precision, which a log may have been rounded to.
    last_observation: Vec<f32>,
}

impl Streams {
    /// The number of streams that the session is stepping.
    pub fn get_slot_count(&self) -> usize {
        self.slots.len()
    }

    pub fn is_consistent(&self, total_steps: u64) -> bool {
        let inferred = self.inferred_episodes.iter().map(|inferred| &inferred.episode);
        self.episodes.iter().chain(inferred).all(|episode| episode.steps <= total_steps)
    }

    /// Truncates every episode, without recording it, and selects the learner's default stream.
    pub fn abandon_episodes(&mut self, learner: &mut dyn FlatLearner) {
        let started = self.episodes.iter().enumerate().filter(|(_, episode)| episode.steps > 0);
        let indices = started.map(|(stream, _)| Some(stream)).filter(|_| self.slots.len() != 1);
        for stream in indices.chain([None]) {
            if learner.select_stream(stream).is_ok() {
                learner.abandon_episode();
            }
        }
        *self = Self::default();
    }

    /// Reseeds `environment`, and starts an episode in each of its streams.
    pub fn restart(
        &mut self,
        learner: &mut dyn FlatLearner,
        environment: &mut dyn VectorEnvironment,
        seed: u64,
    ) -> Result<()> {
        self.abandon_episodes(learner);
        self.slots.resize(environment.get_stream_count().max(1), Slot::default());
        environment.reset(Some(seed), &mut self.slots).map_err(Error::Environment)
    }

    /// Takes one step in every running stream. `callback` is called for each transition, with the
    /// episode if that has ended.
    pub fn step(
        &mut self,
        learner: &mut dyn FlatLearner,
        environment: &mut dyn VectorEnvironment,
        mut callback: impl FnMut(Option<Episode>),
    ) -> Result<()> {
        if self.slots.iter().any(|slot| slot.status.is_over()) {
            environment.reset(None, &mut self.slots).map_err(Error::Environment)?;
        }
        // A single environment uses the learner's default stream, as a built-in problem does.
        let has_many_streams = self.slots.len() > 1;
        self.active.clear();
        self.observations.resize(self.slots.len(), Vec::new());
        for (stream, slot) in self.slots.iter_mut().enumerate().filter(|(_, slot)| !slot.status.is_over()) {
            let mut action = std::mem::take(&mut slot.action);
            learner.select_stream(has_many_streams.then_some(stream))?;
            learner.act(&slot.observation, slot.get_legal(), slot.advice.as_ref(), &mut action)?;
            slot.action = action;
            self.observations[stream].clone_from(&slot.observation);
            self.active.push(stream);
        }

        let mut update_result = None;
        let mut run_updates = || _ = update_result.get_or_insert_with(|| learner.run_pending_updates());
        let step_result = environment.step(&mut self.slots, &mut run_updates);
        // The updates run even if the step failed, so that the learner does not depend on the overlap.
        let update_result = update_result.unwrap_or_else(|| learner.run_pending_updates());
        step_result.map_err(Error::Environment)?;
        update_result?;

        for &stream in &self.active {
            self.slots[stream].terminate_if_blocked();
            let slot = &self.slots[stream];
            let transition = Transition {
                observation: &self.observations[stream][..],
                action: &slot.action[..],
                reward: slot.reward,
                next_observation: &slot.observation[..],
                next_legal: slot.get_legal(),
                status: slot.status,
            };
            learner.select_stream(has_many_streams.then_some(stream))?;
            learner.record_transition(transition)?;
            callback(extend_episode(get_or_add(&mut self.episodes, stream), transition));
        }
        Ok(())
    }

    /// Learns from a transition of the caller's own loop, and returns the episode if that has ended.
    pub fn observe(
        &mut self,
        learner: &mut dyn FlatLearner,
        stream: Option<usize>,
        transition: Transition<'_, [f64], [f64]>,
    ) -> Result<Option<Episode>> {
        // The caller takes over from the session. A single environment shares the learner's default stream,
        // which detects the discontinuity itself, so a rejected transition leaves its episode running.
        if self.slots.len() > 1 {
            self.abandon_episodes(learner);
        }
        learner.select_stream(stream)?;
        learner.observe(transition)?;
        if !self.slots.is_empty() {
            *self = Self::default();
        }
        Ok(match stream {
            Some(stream) => extend_episode(get_or_add(&mut self.episodes, stream), transition),
            None => self.extend_inferred_episode(transition),
        })
    }

    /// Extends the most recent episode that ended at the observation of `transition`, or starts one.
    fn extend_inferred_episode(&mut self, transition: Transition<'_, [f64], [f64]>) -> Option<Episode> {
        let episodes = &mut self.inferred_episodes;
        let observation = transition.observation.iter().map(|&value| value as f32);
        let index = episodes
            .iter()
            .rposition(|episode| observation.clone().eq(episode.last_observation.iter().copied()));
        let mut inferred = index.map_or_default(|index| episodes.remove(index));
        let ended = extend_episode(&mut inferred.episode, transition);
        if ended.is_none() {
            inferred.last_observation.clear();
            inferred.last_observation.extend(transition.next_observation.iter().map(|&value| value as f32));
            if episodes.len() >= MAX_INFERRED_EPISODES {
                episodes.remove(0);
            }
            episodes.push(inferred);
        }
        ended
    }
}

fn get_or_add(episodes: &mut Vec<Episode>, stream: usize) -> &mut Episode {
    episodes.resize(episodes.len().max(stream + 1), Episode::default());
    &mut episodes[stream]
}

/// Adds `transition` to `episode`. If that ends it, returns it and leaves an empty one.
fn extend_episode(episode: &mut Episode, transition: Transition<'_, [f64], [f64]>) -> Option<Episode> {
    episode.steps += 1;
    episode.total_reward += transition.reward;
    episode.status = Status::new(transition.is_terminal(), transition.is_last());
    transition.is_last().then(|| std::mem::take(episode))
}
