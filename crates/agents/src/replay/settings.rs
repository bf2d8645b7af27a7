//! The settings of the replay learner.

use alloc::vec::Vec;
use core::ops::Bound::{Excluded, Included};

use mdp_core::SettingError;
use mdp_core::setting::{Interval, STEP, UNIT, check};
use serde::{Deserialize, Serialize};

use super::constants::Defaults;
use crate::action::ActionSpace;

/// The form of a learner's action-value function, and with it the source of the greedy action.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum HeadKind {
    /// A network outputs the value of each discrete action.
    ActionValues,
    /// A network outputs a few candidate actions with their values (Baird and Klopf, 1993).
    WireFitting,
    /// Two networks estimate the value of any action, and a third learns the best action.
    ActorCritic,
    /// The value is quadratic. It follows from a linear model and a quadratic cost, fitted by least squares.
    LinearQuadratic,
}

/// Settings for [`NeuralQ`](crate::NeuralQ). The defaults are meant for every problem.
///
/// A setting that you give is used as given. By default all but `memory` and `update_limit` are
/// *automatic*: [`Settings::AUTOMATIC`], `None`, 0 or empty, and `null` when serialised. They then
/// follow from the head, and [`NeuralQ::settings`](crate::NeuralQ::settings) has their values.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The head. By default it is selected from the spaces and from the transitions observed.
    pub head: Option<HeadKind>,
    /// Weight `γ` of the next state's value, in [0, 1]. The horizon is about `1 / (1 − γ)` steps.
    #[serde(with = "automatic_number")]
    pub discount: f64,
    /// Weight `λ` of later rewards against later estimates in a target, in [0, 1].
    #[serde(with = "automatic_number")]
    pub trace_decay: f64,
    /// `β` in the trace cut `exp(−β d)` after an action at the mean squared distance `d` from the
    /// greedy one, in [0, 1000].
    #[serde(with = "automatic_number")]
    pub trace_cut: f64,
    /// Adam's initial step size, in (0, 1]. It decays with the steps. Without an actor it is for
    /// layers of 32 units, and smaller in proportion for wider ones.
    #[serde(with = "automatic_number")]
    pub step_size: f64,
    /// The initial standard deviation of the noise on actions, as a fraction of half their range, in [0, 10].
    #[serde(with = "automatic_number")]
    pub exploration: f64,
    /// The initial bonus on the value of unvisited states, as a fraction of the largest return, in
    /// [0, 10]. A positive one selects wire-fitting for continuous actions. Use 0 to learn from logs alone.
    #[serde(with = "automatic_number")]
    pub optimism: f64,
    /// The sizes of the hidden layers.
    pub hidden: Vec<usize>,
    /// Wires for each dimension of a continuous action, in [2, 64]. Giving it selects wire-fitting.
    #[serde(with = "automatic_count")]
    pub wires: usize,
    /// Whether wires span all action dimensions, which suits dimensions that interact and scales
    /// poorly. By default they do if there are two. Giving it selects wire-fitting.
    pub joint_wires: Option<bool>,
    /// The number of latest observations that are kept for replay, from 2 to what fits in 4 GiB.
    pub memory: usize,
    /// Updates for each transition, in (0, 1000].
    #[serde(with = "automatic_number")]
    pub updates_per_step: f64,
    /// The maximum number of updates in one call to `observe`. The rest wait for
    /// [`catch_up`](crate::NeuralQ::catch_up).
    pub update_limit: Option<u32>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            head: None,
            discount: Self::AUTOMATIC,
            trace_decay: Self::AUTOMATIC,
            trace_cut: Self::AUTOMATIC,
            step_size: Self::AUTOMATIC,
            exploration: Self::AUTOMATIC,
            optimism: Self::AUTOMATIC,
            hidden: Vec::new(),
            wires: 0,
            joint_wires: None,
            memory: 200_000,
            updates_per_step: Self::AUTOMATIC,
            update_limit: None,
        }
    }
}

impl Settings {
    /// The value of a real setting that the learner chooses.
    pub const AUTOMATIC: f64 = f64::NEG_INFINITY;

    pub(super) fn validate(&self, feature_count: usize, actions: &ActionSpace) -> Result<(), SettingError> {
        let numbers: [(&str, f64, Interval); 7] = [
            ("discount", self.discount, UNIT),
            ("trace_decay", self.trace_decay, UNIT),
            ("trace_cut", self.trace_cut, (Included(0.0), Included(1000.0))),
            ("step_size", self.step_size, STEP),
            ("exploration", self.exploration, (Included(0.0), Included(10.0))),
            ("optimism", self.optimism, (Included(0.0), Included(10.0))),
            ("updates_per_step", self.updates_per_step, (Excluded(0.0), Included(1000.0))),
        ];
        for (field, value, allowed) in numbers {
            if value != Self::AUTOMATIC {
                check(field, value, allowed)?;
            }
        }
        check("number of hidden layers", self.hidden.len(), 0..=16)?;
        self.hidden.iter().try_for_each(|&size| check("hidden", size, 2..=2048))?;
        if self.wires != 0 {
            check("wires", self.wires, 2..=64)?;
        }
        let frame_size =
            8 * feature_count + 4 * (actions.get_encoded_length() + actions.get_mask_length()) + 16;
        check("memory", self.memory, 2..=u32::MAX as usize / frame_size)?;
        let reject_head = |value, allowed| Err(SettingError::new("head", value, allowed));
        match (self.head, actions.is_discrete()) {
            (None | Some(HeadKind::ActionValues), true) | (None | Some(HeadKind::WireFitting), false) => {
                Ok(())
            }
            (Some(_), true) => reject_head("for continuous actions", "`action-values` for discrete ones"),
            (Some(HeadKind::ActionValues), false) => reject_head(
                "`action-values`",
                "`wire-fitting`, `actor-critic` or `linear-quadratic` for continuous actions",
            ),
            (Some(_), false) if self.has_wire_settings() => reject_head(
                "one without wires",
                "`wire-fitting` with `wires`, `joint_wires` or a positive `optimism`",
            ),
            (Some(HeadKind::LinearQuadratic), false) if self.has_network_settings() => reject_head(
                "`linear-quadratic`",
                "one with a network, with `hidden`, `step_size`, `trace_decay` or `trace_cut`",
            ),
            (Some(_), false) => Ok(()),
        }
    }

    /// The head that these settings and `actions` require, if any.
    pub(super) fn get_required_head(&self, actions: &ActionSpace) -> Option<HeadKind> {
        if actions.is_discrete() {
            return Some(HeadKind::ActionValues);
        }
        self.head.or(self.has_wire_settings().then_some(HeadKind::WireFitting))
    }

    /// Fails if these settings give a head or a size that differs from that of the `resolved` ones.
    pub(super) fn check_sizes_match(
        &self,
        resolved: &Self,
        actions: &ActionSpace,
    ) -> Result<(), SettingError> {
        let comparisons = [
            ("head", self.get_required_head(actions).is_none_or(|head| Some(head) == resolved.head)),
            ("hidden", self.hidden.is_empty() || self.hidden == resolved.hidden),
            ("wires", actions.is_discrete() || self.wires == 0 || self.wires == resolved.wires),
            (
                "joint_wires",
                actions.get_bounds().len() < 2
                    || self.joint_wires.is_none_or(|joint| Some(joint) == resolved.joint_wires),
            ),
        ];
        comparisons.into_iter().try_for_each(|(field, is_equal)| {
            is_equal.ok_or_else(|| {
                SettingError::new(field, "different from the source's", "the same, or automatic")
            })
        })
    }

    /// Whether a setting is given that only a head with a network uses.
    pub(super) fn has_network_settings(&self) -> bool {
        !self.hidden.is_empty() || [self.step_size, self.trace_decay, self.trace_cut] != [Self::AUTOMATIC; 3]
    }

    fn has_wire_settings(&self) -> bool {
        self.wires != 0 || self.joint_wires.is_some() || self.optimism > 0.0
    }

    /// Sets each real setting to its value in `given`, or in `defaults` if it is automatic there.
    #[inline]
    pub(super) fn resolve_numbers(&mut self, given: &Self, defaults: Defaults) {
        let resolve = |value: f64, default| if value == Self::AUTOMATIC { default } else { value };
        self.discount = resolve(given.discount, defaults.discount);
        self.trace_decay = resolve(given.trace_decay, defaults.trace_decay);
        self.trace_cut = resolve(given.trace_cut, defaults.trace_cut);
        self.step_size = resolve(given.step_size, defaults.step_size);
        self.exploration = resolve(given.exploration, defaults.exploration);
        self.optimism = resolve(given.optimism, defaults.optimism);
        self.updates_per_step = resolve(given.updates_per_step, defaults.updates_per_step);
    }
}

/// Serialises [`Settings::AUTOMATIC`] as `None`.
mod automatic_number {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use super::Settings;

    pub fn serialize<S: Serializer>(&value: &f64, serializer: S) -> Result<S::Ok, S::Error> {
        (value != Settings::AUTOMATIC).then_some(value).serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
        Ok(Option::deserialize(deserializer)?.unwrap_or(Settings::AUTOMATIC))
    }
}

/// Serialises a count of 0 as `None`.
mod automatic_count {
    use core::num::NonZeroUsize;

    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(&count: &usize, serializer: S) -> Result<S::Ok, S::Error> {
        NonZeroUsize::new(count).serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<usize, D::Error> {
        Ok(Option::deserialize(deserializer)?.map_or(0, NonZeroUsize::get))
    }
}
