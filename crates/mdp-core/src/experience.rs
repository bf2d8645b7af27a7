//! Streams of experience, and the episode boundaries within each.

use alloc::borrow::ToOwned;
use alloc::vec::Vec;
use core::borrow::Borrow;

use serde::{Deserialize, Serialize};

use crate::AgentError;

/// The maximum number of numbered streams that one agent learns from.
pub const MAX_STREAM_COUNT: usize = 1 << 16;

/// How the end of an episode is recognised.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Boundaries {
    /// As [`Explicit`](Self::Explicit), and also by an observation that differs from the previous
    /// transition's `next_observation`.
    #[default]
    Inferred,
    /// Only by a last transition, or by [`Agent::abandon_episode`](crate::Agent::abandon_episode).
    Explicit,
}

/// How a transition relates to the previous one of its stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Continuity {
    /// No episode is running, so the transition starts one.
    Start,
    /// The transition continues the running episode.
    Continuation,
    /// An episode is running, but the transition belongs to another one.
    Discontinuity,
}

/// The running episode of one stream. `P` is an owned observation, or its encoding.
///
/// ```
/// use mdp_core::{Boundaries, Continuity, EpisodeTracker};
///
/// let mut tracker = EpisodeTracker::<Vec<f32>>::new(Boundaries::Inferred);
/// assert_eq!(tracker.classify(&[0.0][..]), Continuity::Start);
/// tracker.advance(&[1.0][..]);
/// assert_eq!(tracker.classify(&[1.0][..]), Continuity::Continuation);
/// assert_eq!(tracker.classify(&[2.0][..]), Continuity::Discontinuity);
/// assert!(tracker.end());
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct EpisodeTracker<P> {
    boundaries: Boundaries,
    is_running: bool,
    /// The last `next_observation`. It outlives the episode so that its buffer is reused.
    position: P,
}

impl<P: Default> EpisodeTracker<P> {
    /// A tracker with no running episode.
    pub fn new(boundaries: Boundaries) -> Self {
        Self { boundaries, is_running: false, position: P::default() }
    }
}

impl<P> EpisodeTracker<P> {
    /// Relates a transition that starts at `observation` to the running episode.
    #[inline]
    pub fn classify<Q: PartialEq + ?Sized>(&self, observation: &Q) -> Continuity
    where
        P: Borrow<Q>,
    {
        if !self.is_running {
            Continuity::Start
        } else if self.position.borrow() == observation || self.boundaries == Boundaries::Explicit {
            Continuity::Continuation
        } else {
            Continuity::Discontinuity
        }
    }

    /// Records a transition that arrived at `next_observation`.
    #[inline]
    pub fn advance<Q: ToOwned<Owned = P> + ?Sized>(&mut self, next_observation: &Q) {
        next_observation.clone_into(&mut self.position);
        self.is_running = true;
    }

    /// Ends the episode, and returns whether one was running.
    #[inline]
    pub fn end(&mut self) -> bool {
        core::mem::take(&mut self.is_running)
    }

    /// The last `next_observation` of the running episode.
    #[inline]
    pub fn position(&self) -> Option<&P> {
        self.is_running.then_some(&self.position)
    }
}

/// An agent's state `T` for each stream of experience: its episode, noise and traces.
///
/// It implements the bookkeeping of [`Agent::select_stream`](crate::Agent::select_stream).
///
/// ```
/// let mut step_counts = mdp_core::ExperienceStreams::new(0);
/// for stream in [Some(1), None, Some(1)] {
///     step_counts.select(stream, || 0)?;
///     *step_counts.current_mut() += 1;
/// }
/// assert!(step_counts.iter().eq(&[1, 0, 2]));
/// # Ok::<(), mdp_core::AgentError>(())
/// ```
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct ExperienceStreams<T> {
    default: T,
    #[serde(default = "Vec::new")]
    numbered: Vec<T>,
    #[serde(default)]
    selected: Option<usize>,
}

crate::validate_on_load!(ExperienceStreams<T>);

impl<T> ExperienceStreams<T> {
    /// Only the default stream, which is selected.
    pub fn new(default: T) -> Self {
        Self { default, numbered: Vec::new(), selected: None }
    }

    /// Selects a numbered stream, or the default one. `create` builds the missing streams up to it.
    pub fn select(&mut self, stream: Option<usize>, create: impl FnMut() -> T) -> Result<(), AgentError> {
        if let Some(index) = stream.filter(|&index| index >= self.numbered.len()) {
            AgentError::check_index("stream", index, MAX_STREAM_COUNT)?;
            self.numbered.resize_with(index + 1, create);
        }
        self.selected = stream;
        Ok(())
    }

    /// The index of the selected stream, or `None` for the default one.
    #[inline]
    pub fn selected(&self) -> Option<usize> {
        self.selected
    }

    /// The state of the selected stream.
    #[inline]
    pub fn current(&self) -> &T {
        self.selected.map_or(&self.default, |index| &self.numbered[index])
    }

    /// The state of the selected stream.
    #[inline]
    pub fn current_mut(&mut self) -> &mut T {
        self.selected.map_or(&mut self.default, |index| &mut self.numbered[index])
    }

    /// The state of the default stream, then that of each numbered one.
    pub fn iter(&self) -> impl Iterator<Item = &T> {
        core::iter::once(&self.default).chain(&self.numbered)
    }

    /// The state of the default stream, then that of each numbered one.
    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut T> {
        core::iter::once(&mut self.default).chain(&mut self.numbered)
    }

    fn validate(&self) -> Result<(), AgentError> {
        self.selected.map_or(Ok(()), |index| AgentError::check_index("stream", index, self.numbered.len()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn explicit_boundaries_ignore_a_rounded_observation() {
        let mut tracker = EpisodeTracker::new(Boundaries::Explicit);
        tracker.advance(&0.1_f64);
        assert_eq!(tracker.classify(&f64::from(0.1_f32)), Continuity::Continuation);
        assert!(tracker.end() && !tracker.end());
        assert_eq!(tracker.classify(&0.1), Continuity::Start);
    }

    #[test]
    fn a_stream_index_out_of_range_is_rejected() {
        assert!(ExperienceStreams::new(0).select(Some(usize::MAX), || 0).is_err());
        let bytes = postcard::to_vec(&(0_u8, &[0_u8][..], Some(1_usize))).unwrap();
        assert!(postcard::from_bytes::<ExperienceStreams<u8>>(&bytes).is_err());
    }
}
