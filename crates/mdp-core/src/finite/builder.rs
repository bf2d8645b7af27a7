//! Building a model one outcome at a time.

use alloc::vec::Vec;
use alloc::{format, string::String, vec};

use super::arrays::{Arrays, NamedRewards, Rewards, iter_ranges};
use super::error::ModelError;
use super::model::FiniteMdp;
use super::names::Names;
use super::objective::Objective;
use super::outcome::Outcome;
use super::rounding::{EXACT, restore_distribution};
use super::validation::{SUM_TOLERANCE, check_length};

/// Collects outcomes in any order. Repeated ones stay separate, so their probabilities add.
///
/// Nothing is validated until [`build`](Self::build). See the [module](super) for an example.
#[derive(Clone, Debug, Default)]
pub struct Builder {
    state_names: Names,
    action_names: Names,
    objective: Objective,
    start: Vec<(usize, f64)>,
    states: Vec<u32>,
    actions: Vec<u32>,
    successors: Vec<u32>,
    probabilities: Vec<f64>,
    rewards: Vec<f64>,
    terminal: Vec<bool>,
    /// The decimal places of each probability, up to the last one that was rounded.
    decimals: Vec<u8>,
    named_rewards: Vec<(String, Vec<f64>)>,
}

impl Builder {
    /// A model whose states and actions are indexed in the order in which they are first named.
    pub fn new() -> Self {
        Self::default()
    }

    /// A model whose states and actions are known in advance, by name or by count.
    pub fn with(states: Names, actions: Names) -> Self {
        Self { state_names: states, action_names: actions, ..Self::default() }
    }

    /// Sets whether the outcomes hold rewards (the default) or costs.
    pub fn objective(&mut self, objective: Objective) -> &mut Self {
        self.objective = objective;
        self
    }

    /// Lets episodes start in `state`, with a probability proportional to `weight`.
    pub fn start(&mut self, state: usize, weight: f64) -> &mut Self {
        self.start.push((state, weight));
        self
    }

    /// The index of the state with this name, which is added if it is new.
    #[inline]
    pub fn state(&mut self, name: &str) -> usize {
        self.state_names.intern(name)
    }

    /// The index of the action with this name, which is added if it is new.
    #[inline]
    pub fn action(&mut self, name: &str) -> usize {
        self.action_names.intern(name)
    }

    /// The names of the states so far.
    pub fn state_names(&self) -> &Names {
        &self.state_names
    }

    /// The names of the actions so far.
    pub fn action_names(&self) -> &Names {
        &self.action_names
    }

    /// Adds one outcome of `action` in `state`.
    #[inline]
    pub fn add(&mut self, state: usize, action: usize, outcome: Outcome) -> &mut Self {
        let narrow = |index: usize| u32::try_from(index).unwrap_or(u32::MAX);
        self.states.push(narrow(state));
        self.actions.push(narrow(action));
        self.successors.push(narrow(outcome.next));
        self.probabilities.push(outcome.probability);
        self.rewards.push(outcome.reward);
        self.terminal.push(outcome.terminal);
        self
    }

    /// As [`add`](Self::add), by name.
    #[inline]
    pub fn add_named(&mut self, state: &str, action: &str, outcome: Outcome<&str>) -> &mut Self {
        let (state, action) = (self.state(state), self.action(action));
        let outcome = outcome.map(|next| self.state(next));
        self.add(state, action, outcome)
    }

    /// Declares that the probability last added was rounded to this many decimal places.
    ///
    /// Roundings of simple fractions, such as 0.33 three times, are replaced by the fractions. Other
    /// probabilities of one action may differ from 1 in sum by their rounding errors, up to 10⁻⁴.
    #[inline]
    pub fn rounded_to(&mut self, decimals: u8) -> &mut Self {
        self.decimals.resize(self.states.len(), EXACT);
        if let Some(last) = self.decimals.last_mut() {
            *last = decimals;
        }
        self
    }

    /// The reward of each outcome, in the order of addition.
    pub fn rewards_mut(&mut self) -> &mut [f64] {
        &mut self.rewards
    }

    /// Adds a named reward with one amount for each outcome, in the order of addition.
    pub fn add_rewards(&mut self, name: &str, amounts: Vec<f64>) -> &mut Self {
        self.named_rewards.push((name.into(), amounts));
        self
    }

    /// Renumbers the states in the order in which they were first given an outcome, with terminal
    /// states last. This invalidates the indices that [`state`](Self::state) has returned.
    pub fn renumber(&mut self) -> &mut Self {
        let state_count = self.state_names.count();
        let mut new_indices = vec![u32::MAX; state_count];
        let mut old_indices = Vec::with_capacity(state_count);
        for state in self.states.iter().map(|&state| state as usize).chain(0..state_count) {
            if new_indices.get(state) == Some(&u32::MAX) {
                new_indices[state] = old_indices.len() as u32;
                old_indices.push(state);
            }
        }
        if !old_indices.is_sorted() {
            self.map_states(&new_indices);
            self.state_names = self.state_names.reorder(&old_indices);
        }
        self
    }

    /// Replaces each state `s` by `new_indices[s]`. An invalid index is left for `build` to report.
    pub(super) fn map_states(&mut self, new_indices: &[u32]) {
        for state in self.states.iter_mut().chain(&mut self.successors) {
            *state = new_indices.get(*state as usize).copied().unwrap_or(*state);
        }
        for (state, _) in &mut self.start {
            *state = new_indices.get(*state).map_or(*state, |&index| index as usize);
        }
    }

    /// Replaces each action `a` by `new_indices[a]`.
    pub(super) fn map_actions(&mut self, new_indices: &[u32]) {
        self.actions.iter_mut().for_each(|action| *action = new_indices[*action as usize]);
    }

    pub(super) fn set_names(&mut self, states: Names, actions: Names) {
        self.state_names = states;
        self.action_names = actions;
    }

    /// Validates the model, as [`Arrays::build`] does.
    pub fn build(self) -> Result<FiniteMdp, ModelError> {
        self.into_arrays()?.build()
    }

    /// Sorts the outcomes by state and action, and restores rounded probabilities.
    pub fn into_arrays(mut self) -> Result<Arrays, ModelError> {
        self.check_sizes()?;
        let (mut order, state_offsets) = sort_by_counting(&self.states, self.state_names.count());
        self.states = Vec::new();
        let mut first_choice = vec![0];
        let mut choice_actions = Vec::new();
        let mut first_outcome = vec![0];
        let mut outcome_count = 0;
        for state_rows in iter_ranges(&state_offsets) {
            let rows = &mut order[state_rows];
            rows.sort_by_key(|&row| self.actions[row as usize]);
            for choice in rows.chunk_by(|&a, &b| self.actions[a as usize] == self.actions[b as usize]) {
                outcome_count += choice.len() as u32;
                choice_actions.push(self.actions[choice[0] as usize] as usize);
                first_outcome.push(outcome_count);
            }
            first_choice.push(choice_actions.len() as u32);
        }
        self.actions = Vec::new();
        let named_rewards = self.named_rewards.into_iter();
        let mut arrays = Arrays {
            states: self.state_names,
            actions: self.action_names,
            first_choice,
            choice_actions,
            first_outcome,
            successors: permute(self.successors, &order),
            probabilities: permute(self.probabilities, &order),
            terminal: permute(self.terminal, &order),
            rewards: Rewards::PerOutcome(permute(self.rewards, &order)),
            objective: self.objective,
            start: self.start,
            named_rewards: named_rewards
                .map(|(name, amounts)| NamedRewards {
                    name,
                    rewards: Rewards::PerOutcome(permute(amounts, &order)),
                })
                .collect(),
            labels: Vec::new(),
        };
        for (choice, outcomes) in iter_ranges(&arrays.first_outcome).enumerate() {
            let row = &mut arrays.probabilities[outcomes.clone()];
            let sum: f64 = row.iter().sum();
            // `Arrays` would drop this choice, but here its outcomes were listed explicitly.
            if sum.abs() <= SUM_TOLERANCE {
                let (state, action) = arrays.name_choice(choice);
                return Err(ModelError::Sum { state, action, sum });
            }
            if (sum - 1.0).abs() > SUM_TOLERANCE {
                let get_decimals = |&row: &u32| self.decimals.get(row as usize).copied().unwrap_or(EXACT);
                restore_distribution(row, &order[outcomes].iter().map(get_decimals).collect::<Vec<_>>());
            }
        }
        Ok(arrays)
    }

    fn check_sizes(&self) -> Result<(), ModelError> {
        let state_count = self.state_names.count();
        if state_count.max(self.states.len()) > FiniteMdp::LIMIT {
            return Err(ModelError::TooLarge { what: "states or transitions", limit: FiniteMdp::LIMIT });
        }
        if let Some(state) = self.states.iter().find(|&&state| state as usize >= state_count) {
            return Err(ModelError::Shape(format!("there is no state {state} among {state_count}")));
        }
        self.named_rewards
            .iter()
            .try_for_each(|(_, amounts)| check_length("rewards", amounts.len(), self.states.len()))
    }
}

/// Returns the indices of `keys` in stable sorted order, and the offset of each key in that order.
fn sort_by_counting(keys: &[u32], key_count: usize) -> (Vec<u32>, Vec<u32>) {
    // `offsets[key + 1]` is first the count of `key`, then its insertion cursor, and finally its end.
    let mut offsets = vec![0_u32; key_count + 1];
    for &key in keys {
        offsets[key as usize + 1] += 1;
    }
    let mut total = 0;
    for offset in &mut offsets {
        total += core::mem::replace(offset, total);
    }
    let mut order = vec![0; keys.len()];
    for (index, &key) in keys.iter().enumerate() {
        let cursor = &mut offsets[key as usize + 1];
        order[*cursor as usize] = index as u32;
        *cursor += 1;
    }
    (order, offsets)
}

/// Reorders one column and frees the original, so that at most one column is duplicated at a time.
fn permute<T: Copy>(mut column: Vec<T>, order: &[u32]) -> Vec<T> {
    if order.is_sorted() {
        column.shrink_to_fit();
        return column;
    }
    order.iter().map(|&row| column[row as usize]).collect()
}
