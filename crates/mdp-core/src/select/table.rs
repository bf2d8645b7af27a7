//! A value for each state and action.

use alloc::format;
use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

use super::{Choice, Dense, States};
use crate::setting::{FINITE, check};
use crate::{AgentError, Legal, Policy, SettingError, validate_on_load};

/// A value for each state and action. As a [`Policy`] it takes the first legal action of highest
/// value, so it is what a tabular learner exports.
///
/// ```
/// use mdp_core::select::{Dense, Table};
/// use mdp_core::{Legal, Policy};
///
/// let mut table = Table::new(Dense(2), 3, vec![0.0, 2.0, 1.0, 5.0, 4.0, 3.0])?;
/// assert_eq!(table.row(&1)?, [5.0, 4.0, 3.0]);
/// assert_eq!(table.greedy(&0)?, &1);
/// assert_eq!(table.greedy_among(&0, Legal::Only(&[0, 2]))?, &2);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct Table<I = Dense> {
    states: I,
    actions: usize,
    values: Vec<f64>,
    #[serde(skip)]
    selected_action: usize,
}

validate_on_load!(Table<I: States>);

impl<I: States> Table<I> {
    /// A table of finite `values`, given row by row.
    pub fn new(states: I, actions: usize, values: Vec<f64>) -> Result<Self, SettingError> {
        let table = Self { states, actions, values, selected_action: 0 };
        table.validate()?;
        Ok(table)
    }

    fn validate(&self) -> Result<(), SettingError> {
        let Self { states, actions, values, .. } = self;
        check("actions", *actions, 1..)?;
        if states.rows().checked_mul(*actions) != Some(values.len()) {
            let allowed = format!("{} rows of {actions}", states.rows());
            return Err(SettingError::new("values", format!("{} numbers", values.len()), allowed));
        }
        values.iter().find(|value| !value.is_finite()).map_or(Ok(()), |&value| check("values", value, FINITE))
    }

    /// The numbering of the states.
    pub fn states(&self) -> &I {
        &self.states
    }

    /// The number of actions.
    pub fn actions(&self) -> usize {
        self.actions
    }

    /// All values, row by row.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// The value of each action in `state`.
    #[inline]
    pub fn row(&self, state: &I::State) -> Result<&[f64], AgentError> {
        Ok(&self.values[self.states.find(state)? * self.actions..][..self.actions])
    }
}

impl<I: States> Policy<I::State, usize> for Table<I> {
    #[inline]
    fn greedy_among(&mut self, state: &I::State, legal: Legal<'_>) -> Result<&usize, AgentError> {
        let choice = Choice { values: self.row(state)?, legal, step: 0 };
        choice.check()?;
        self.selected_action = choice.first_best();
        Ok(&self.selected_action)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::select::Hashed;

    fn can_load<I: States + for<'de> Deserialize<'de>>(states: impl Serialize, values: &[f64]) -> bool {
        let bytes = postcard::to_vec(&(states, 1_usize, values)).unwrap();
        postcard::from_bytes::<Table<I>>(&bytes).is_ok()
    }

    #[test]
    fn a_damaged_table_is_rejected_on_loading() {
        assert!(can_load::<Dense>(2_usize, &[0.0, 1.0]));
        assert!(!can_load::<Dense>(2_usize, &[0.0]) && !can_load::<Dense>(2_usize, &[0.0, f64::NAN]));
        assert!(can_load::<Hashed<u8>>(&[7_u8][..], &[0.0, 1.0]));
        assert!(!can_load::<Hashed<u8>>(&[7_u8, 7][..], &[0.0, 1.0]));
    }
}
