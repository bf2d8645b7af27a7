//! A transition in terms of table rows.

use mdp_core::{Legal, SettingError};
use serde::{Deserialize, Serialize};

use super::layout::Layout;
use crate::stored::ensure_consistent;

/// A validated transition whose states are row indices.
#[derive(Clone, Copy)]
pub(super) struct Experience<'a> {
    pub state: usize,
    pub action: usize,
    pub reward: f64,
    pub next: usize,
    pub next_legal: Legal<'a>,
    /// Whether the next state has value zero.
    pub terminal: bool,
}

/// An owned [`Legal`] that reuses its buffer.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct OwnedLegal {
    is_restricted: bool,
    actions: Vec<usize>,
}

impl OwnedLegal {
    #[inline]
    pub fn set(&mut self, legal: Legal<'_>) {
        self.is_restricted = matches!(legal, Legal::Only(_));
        if let Legal::Only(actions) = legal {
            actions.clone_into(&mut self.actions);
        }
    }

    #[inline]
    pub fn get(&self) -> Legal<'_> {
        if self.is_restricted { Legal::Only(&self.actions) } else { Legal::All }
    }
}

/// The legal actions of each state, as last recorded.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub(super) struct LegalSets(Vec<OwnedLegal>);

impl LegalSets {
    pub fn new(row_count: usize) -> Self {
        Self(vec![OwnedLegal::default(); row_count])
    }

    pub fn resize(&mut self, row_count: usize) {
        self.0.resize_with(row_count, OwnedLegal::default);
    }

    /// Records the legal actions of the next state of `step`.
    #[inline]
    pub fn record(&mut self, step: Experience<'_>) {
        if !step.terminal {
            self.0[step.next].set(step.next_legal);
        }
    }

    #[inline]
    pub fn get(&self, state: usize) -> Legal<'_> {
        self.0[state].get()
    }

    pub fn validate(&self, layout: &Layout) -> Result<(), SettingError> {
        let is_in_range = |state| self.get(state).check(layout.get_action_count(state)).is_ok();
        ensure_consistent("legal", self.0.len() == layout.row_count && (0..layout.row_count).all(is_in_range))
    }
}
