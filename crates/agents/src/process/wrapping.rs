//! The definition of the problem that the wrapped learner sees.

use alloc::vec::Vec;
use core::ops::Range;

use mdp_core::setting::{STEP, check};
use mdp_core::{Dimension, SettingError, Space};
use serde::{Deserialize, Serialize};

use super::baseline::Baseline;
use super::settings::ProcessSettings;
use crate::action::ActionSpace;

const MAX_HISTORY_LENGTH: usize = 64;
const MAX_ACTION_REPEAT: usize = 1_000_000;
/// An integral is limited to this many times the half-range of its error.
const INTEGRAL_LIMIT: f64 = 10.0;

/// The plant's spaces and the [`ProcessSettings`]: everything that determines the wrappers' part of an action.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Wrapping {
    /// The settings.
    pub settings: ProcessSettings,
    /// The plant's observations, followed by the output of an [external](Baseline::External) baseline.
    pub observations: Vec<Dimension>,
    /// The plant's actions. A discrete action is its number.
    pub action_bounds: Vec<Dimension>,
}

/// Where each part lies in the wrapped learner's observation.
#[derive(Clone, Debug)]
pub struct InputLayout {
    /// The plant's observation.
    pub observation: Range<usize>,
    /// Its change since the previous decision, and the changes before that.
    pub changes: Range<usize>,
    /// The action at the end of the previous decision, and those before it.
    pub actions: Range<usize>,
    /// For each integrated error, its sum over the plant's steps, divided by `action_repeat`.
    pub integrals: Range<usize>,
    /// The output of the baseline.
    pub baseline: Range<usize>,
}

impl Wrapping {
    pub(super) fn new(
        observations: &Space,
        actions: &ActionSpace,
        settings: ProcessSettings,
    ) -> Result<Self, SettingError> {
        let action_bounds = match actions {
            ActionSpace::Continuous { bounds } => bounds.clone(),
            ActionSpace::Discrete { count } => Vec::from([Dimension::new(0.0, (count - 1).max(1) as f64)]),
        };
        let wrapping = Self {
            settings,
            observations: observations.dimensions("observation_space")?.into(),
            action_bounds,
        };
        wrapping.validate(actions.is_discrete())?;
        Ok(wrapping)
    }

    pub(super) fn validate(&self, is_discrete: bool) -> Result<(), SettingError> {
        let ProcessSettings {
            history_length,
            integrated_observations,
            action_repeat,
            action_rate_penalty,
            baseline,
            residual_limit,
        } = &self.settings;
        Space::Continuous(self.action_bounds.clone()).bounded_dimensions("action_space")?;
        let observation_count = self.count_plant_observations();
        check("observations", observation_count, 1..)?;
        check("history_length", *history_length, 0..=MAX_HISTORY_LENGTH)?;
        check("action_repeat", *action_repeat, 1..=MAX_ACTION_REPEAT)?;
        check("action_rate_penalty", *action_rate_penalty, 0.0..=1000.0)?;
        check("residual_limit", *residual_limit, STEP)?;
        for &index in integrated_observations {
            check("integrated_observations", index, 0..observation_count)?;
            let Dimension { low, high, .. } = self.observations[index];
            (low < high && high - low < 1e30).ok_or_else(|| {
                SettingError::new(
                    "integrated_observations",
                    index,
                    "the index of an observation with a finite range",
                )
            })?;
        }
        match baseline {
            Some(_) if is_discrete => {
                Err(SettingError::new("baseline", "given", "absent with discrete actions"))
            }
            Some(baseline) => baseline.validate(observation_count, self.action_bounds.len()),
            None if *residual_limit == ProcessSettings::default().residual_limit => Ok(()),
            None => {
                Err(SettingError::new("residual_limit", residual_limit, "given together with `baseline`"))
            }
        }
    }

    /// The number of observations, without the output of an external baseline.
    pub fn count_plant_observations(&self) -> usize {
        let is_external = self.settings.baseline == Some(Baseline::External);
        self.observations.len().saturating_sub(if is_external { self.action_bounds.len() } else { 0 })
    }

    /// The layout of the wrapped learner's observation.
    pub fn get_layout(&self) -> InputLayout {
        let (observation_count, action_count) = (self.count_plant_observations(), self.action_bounds.len());
        let mut end = 0;
        let mut allocate = |length: usize| {
            end += length;
            end - length..end
        };
        InputLayout {
            observation: allocate(observation_count),
            changes: allocate(self.settings.history_length * observation_count),
            actions: allocate(self.settings.count_past_actions() * action_count),
            integrals: allocate(self.settings.integrated_observations.len()),
            baseline: allocate(if self.settings.baseline.is_some() { action_count } else { 0 }),
        }
    }

    /// The largest magnitude of the integral of the observation at `index`.
    pub fn get_integral_limit(&self, index: usize) -> f64 {
        INTEGRAL_LIMIT * 0.5 * (self.observations[index].high - self.observations[index].low)
    }

    /// The largest magnitude of the residual of the action at `index`.
    pub fn get_residual_limit(&self, index: usize) -> f64 {
        self.settings.residual_limit * (self.action_bounds[index].high - self.action_bounds[index].low)
    }

    pub(super) fn build_input_space(&self) -> Space {
        let layout = self.get_layout();
        let observations = &self.observations[layout.observation];
        let build_symmetric = |limit: f64| Dimension::new(-limit, limit);
        let changes = observations.iter().map(|dimension| build_symmetric(dimension.high - dimension.low));
        let integrals = self
            .settings
            .integrated_observations
            .iter()
            .map(|&index| build_symmetric(self.get_integral_limit(index)));
        let actions = self.action_bounds.iter().copied();
        let dimensions = (observations.iter().copied())
            .chain(changes.cycle().take(layout.changes.len()))
            .chain(actions.clone().cycle().take(layout.actions.len()))
            .chain(integrals)
            .chain(actions.take(layout.baseline.len()));
        Space::Continuous(dimensions.collect())
    }

    /// The space of the residual, if there is a baseline.
    pub(super) fn build_residual_space(&self) -> Option<Space> {
        let limits = (0..self.action_bounds.len()).map(|index| self.get_residual_limit(index));
        self.settings
            .baseline
            .as_ref()
            .map(|_| Space::Continuous(limits.map(|limit| Dimension::new(-limit, limit)).collect()))
    }
}
