//! What an online learner stores.

use alloc::vec::Vec;

use approx_fn::{Approximator, check_length};
use mdp_core::{EpisodeTracker, Generator, SettingError};
use serde::{Deserialize, Serialize};

use super::settings::Settings;
use super::traces::Traces;
use crate::action::Action;
use crate::description::Description;
use crate::head::ValueHead;
use crate::noise::CorrelatedNoise;
use crate::statistics::{DiscountedSum, FeatureStatistics, ReturnStatistics};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct State<F> {
    pub(super) settings: Settings,
    pub(super) policy: Description<F>,
    pub(super) traces: Traces,
    pub(super) statistics: FeatureStatistics,
    pub(super) returns: ReturnStatistics,
    /// The running episode, at the features of its latest state.
    pub(super) episode: EpisodeTracker<Vec<f64>>,
    pub(super) episode_return: DiscountedSum,
    /// The action mask of the latest state.
    pub(super) action_mask: Vec<f32>,
    /// `r − Q(s, a)` of an on-policy step, whose update needs the next executed action.
    pub(super) pending_error: Option<f32>,
    pub(super) noise: CorrelatedNoise,
    pub(super) generator: Generator,
}

impl<F: Approximator> State<F> {
    /// Fails unless the parts fit each other. Returns the policy's head.
    pub(super) fn validate<A: Action>(&self) -> Result<ValueHead, SettingError> {
        let Description { encoder, function, head, actions, .. } = &self.policy;
        self.settings.validate()?;
        self.policy.validate::<A>()?;
        self.traces.validate(function.parameters().len())?;
        self.noise.validate(actions)?;
        check_length("statistics", self.statistics.moments.len(), encoder.count_features())?;
        check_length("action_mask", self.action_mask.len(), actions.get_mask_length())?;
        head.get_value_head(actions)
            .ok_or_else(|| SettingError::new("head", "a policy", "action values or wires"))
    }
}
