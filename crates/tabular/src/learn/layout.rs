//! The position of each state's entries in a table.

use std::ops::Range;

use mdp_core::SettingError;
use mdp_core::setting::check;
use serde::{Deserialize, Serialize};

use super::settings::MAX_TABLE_ENTRIES;
use crate::stored::ensure_consistent;

/// Maps a state and an action to an entry of a flat table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Layout {
    pub row_count: usize,
    /// The number of entries in the longest row.
    pub width: usize,
    /// The first entry of each row, then the entry count. Empty if all rows have the full `width`.
    #[serde(default)]
    offsets: Vec<usize>,
}

impl Layout {
    /// Rows of equal length.
    pub fn uniform(row_count: usize, width: usize) -> Result<Self, SettingError> {
        check("states × actions", row_count.saturating_mul(width), 1..=MAX_TABLE_ENTRIES)?;
        Ok(Self { row_count, width, offsets: Vec::new() })
    }

    /// Rows of the given lengths.
    pub fn ragged(lengths: &[usize]) -> Result<Self, SettingError> {
        let width = lengths.iter().copied().max().unwrap_or(0);
        if lengths.iter().all(|&length| length == width) {
            return Self::uniform(lengths.len(), width);
        }
        let mut offsets = vec![0_usize];
        for (row, &length) in lengths.iter().enumerate() {
            offsets.push(offsets[row].saturating_add(length));
        }
        check("state-action pairs", offsets[lengths.len()], ..=MAX_TABLE_ENTRIES)?;
        Ok(Self { row_count: lengths.len(), width, offsets })
    }

    /// The same number of rows with one entry each, for state values.
    pub fn to_single_column(&self) -> Self {
        Self { row_count: self.row_count, width: 1, offsets: Vec::new() }
    }

    #[inline(always)]
    pub fn get_range(&self, state: usize) -> Range<usize> {
        if self.offsets.is_empty() {
            return state * self.width..state * self.width + self.width;
        }
        self.offsets[state]..self.offsets[state + 1]
    }

    #[inline(always)]
    pub fn get_entry(&self, state: usize, action: usize) -> usize {
        action + if self.offsets.is_empty() { state * self.width } else { self.offsets[state] }
    }

    #[inline(always)]
    pub fn get_action_count(&self, state: usize) -> usize {
        if self.offsets.is_empty() { self.width } else { self.offsets[state + 1] - self.offsets[state] }
    }

    pub fn get_entry_count(&self) -> usize {
        self.get_entry(self.row_count, 0)
    }

    #[inline]
    pub fn contains(&self, state: usize, action: usize) -> bool {
        state < self.row_count && action < self.get_action_count(state)
    }

    #[inline(always)]
    pub fn is_uniform(&self) -> bool {
        self.offsets.is_empty()
    }

    pub fn validate(&self) -> Result<(), SettingError> {
        let rebuilt = if self.is_uniform() {
            Self::uniform(self.row_count, self.width)?
        } else {
            let lengths = self.offsets.array_windows().map(|[start, end]| end.saturating_sub(*start));
            Self::ragged(&lengths.collect::<Vec<_>>())?
        };
        ensure_consistent("layout", *self == rebuilt)
    }
}
