//! A table whose rows may differ in length.

use mdp_core::select::{Choice, Dense, Table};
use mdp_core::setting::{FINITE, check};
use mdp_core::{AgentError, SettingError, validate_on_load};
use serde::{Deserialize, Serialize};

use super::heuristic::{Heuristic, copy_row};
use super::layout::Layout;

/// A finite value for each action of each state, where states may differ in their number of actions.
/// As a [`Heuristic`] it is `H(s, a)`.
///
/// ```
/// let table = tabular::learn::RaggedTable::new(&[1, 2], vec![5.0, 6.0, 7.0])?;
/// assert_eq!(table.get_row(1)?, [6.0, 7.0]);
/// assert_eq!(table.to_table().values(), [5.0, f64::MIN, 6.0, 7.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct RaggedTable {
    layout: Layout,
    values: Vec<f64>,
}

validate_on_load!(RaggedTable);

impl RaggedTable {
    /// A table of `values`, given row by row. Row `s` has `action_counts[s]` of them.
    pub fn new(action_counts: &[usize], values: Vec<f64>) -> Result<Self, SettingError> {
        Self::with_layout(Layout::ragged(action_counts)?, values)
    }

    pub(super) fn with_layout(layout: Layout, values: Vec<f64>) -> Result<Self, SettingError> {
        let table = Self { layout, values };
        table.validate()?;
        Ok(table)
    }

    /// The number of rows.
    pub fn get_state_count(&self) -> usize {
        self.layout.row_count
    }

    /// The value of each action of `state`.
    #[inline]
    pub fn get_row(&self, state: usize) -> Result<&[f64], AgentError> {
        AgentError::check_index("state", state, self.layout.row_count)?;
        Ok(&self.values[self.layout.get_range(state)])
    }

    /// The same values in rows of equal length, padded with `f64::MIN`.
    pub fn to_table(&self) -> Table {
        let Layout { row_count, width, .. } = self.layout;
        let mut values = Vec::with_capacity(row_count * width);
        for row in 0..row_count {
            values.extend(&self.values[self.layout.get_range(row)]);
            values.resize((row + 1) * width, f64::MIN);
        }
        Table::new(Dense(row_count), width, values).expect("the values are finite and fill the rows")
    }

    fn validate(&self) -> Result<(), SettingError> {
        self.layout.validate()?;
        let entry_count = self.layout.get_entry_count();
        check("the number of values", self.values.len(), entry_count..=entry_count)?;
        self.values
            .iter()
            .find(|value| !value.is_finite())
            .map_or(Ok(()), |&value| check("values", value, FINITE))
    }
}

impl TryFrom<&Table> for RaggedTable {
    type Error = SettingError;

    fn try_from(table: &Table) -> Result<Self, SettingError> {
        Self::with_layout(Layout::uniform(table.states().0, table.actions())?, table.values().into())
    }
}

impl Heuristic for RaggedTable {
    fn advise(&mut self, state: &usize, choice: Choice<'_>, advice: &mut [f64]) {
        self.try_advise(state, choice, advice).ok();
    }

    fn try_advise(&mut self, &state: &usize, _: Choice<'_>, advice: &mut [f64]) -> Result<(), AgentError> {
        copy_row(self.get_row(state)?, advice)
    }
}
