//! Copies of a learner's action values.

use mdp_core::AgentError;
use mdp_core::select::{Dense, States, Table};

use super::Learner;
use crate::learn::ragged_table::RaggedTable;

impl<I: States, X> Learner<I, X> {
    /// The number of actions in `state`.
    pub fn get_action_count(&self, state: &I::State) -> Result<usize, AgentError> {
        Ok(self.update.layout.get_action_count(self.states.find(state)?))
    }

    /// The numbers of rows and of columns of the [`table`](Self::table).
    pub fn get_shape(&self) -> (usize, usize) {
        (self.update.layout.row_count, self.update.layout.width)
    }

    /// One row of the [`table`](Self::table).
    pub fn get_action_values(&self, state: &I::State) -> Result<Vec<f64>, AgentError> {
        let mut values = Vec::new();
        self.append_row(self.states.find(state)?, &mut values, &mut Vec::new());
        Ok(values)
    }

    /// The action values, which are also the greedy policy as a value of its own.
    ///
    /// After advice or a warm start, an action that has not proved better than the policy's is capped
    /// just below it. Actions that a state does not have get `f64::MIN`. Fails only after divergence.
    pub fn table(&self) -> Result<Table<I>, AgentError>
    where
        I: Clone,
    {
        let (row_count, width) = self.get_shape();
        let (mut values, mut scratch) = (Vec::with_capacity(row_count * width), Vec::new());
        for row in 0..row_count {
            self.append_row(row, &mut values, &mut scratch);
            values.resize((row + 1) * width, f64::MIN);
        }
        Table::new(self.states.clone(), width, values)
            .map_err(|_| AgentError::Diverged { step: self.steps() })
    }

    fn append_row(&self, row: usize, values: &mut Vec<f64>, scratch: &mut Vec<f64>) {
        let start = values.len();
        values.extend(self.update.get_action_values(row, scratch));
        if let Some(prior) = &self.prior {
            prior.cap_values(row, &mut values[start..]);
        }
    }
}

impl<X> Learner<Dense, X> {
    /// As [`table`](Self::table), without padding where states differ in their number of actions.
    pub fn ragged_table(&self) -> Result<RaggedTable, AgentError> {
        let layout = self.update.layout.clone();
        let (mut values, mut scratch) = (Vec::with_capacity(layout.get_entry_count()), Vec::new());
        for row in 0..layout.row_count {
            self.append_row(row, &mut values, &mut scratch);
        }
        RaggedTable::with_layout(layout, values).map_err(|_| AgentError::Diverged { step: self.steps() })
    }
}
