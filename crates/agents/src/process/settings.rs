//! The settings of process control.

use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

use super::baseline::Baseline;

/// What a controller remembers, how often it decides, and what it is added to. The defaults change nothing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ProcessSettings {
    /// The controller also sees the observations and actions of this many earlier decisions, up to 64.
    pub history_length: usize,
    /// The indices of observations that are errors. The controller also sees their integrals, which are
    /// limited so that they cannot wind up. Each needs a finite range.
    pub integrated_observations: Vec<usize>,
    /// The number of plant steps between two decisions, at least 1.
    pub action_repeat: usize,
    /// The weight of a cost on changing the action, in [0, 1000]. At 1, a change by half the range costs
    /// as much as the mean magnitude of a decision's reward.
    pub action_rate_penalty: f64,
    /// An existing controller, to which the learned action is added.
    pub baseline: Option<Baseline>,
    /// The largest magnitude of that residual, as a fraction of the action range, in (0, 1].
    pub residual_limit: f64,
}

impl Default for ProcessSettings {
    fn default() -> Self {
        Self {
            history_length: 0,
            integrated_observations: Vec::new(),
            action_repeat: 1,
            action_rate_penalty: 0.0,
            baseline: None,
            residual_limit: 0.1,
        }
    }
}

impl ProcessSettings {
    /// Whether an action depends on earlier steps.
    pub fn has_memory(&self) -> bool {
        self.count_past_actions() > 0
            || !self.integrated_observations.is_empty()
            || self.action_repeat > 1
            || matches!(self.baseline, Some(Baseline::Pid(_)))
    }

    /// A penalty on the rate makes the reward depend on the previous action, so the learner must see it.
    pub(super) fn count_past_actions(&self) -> usize {
        self.history_length.max(usize::from(self.action_rate_penalty > 0.0))
    }
}
