//! Models that are built from the choices of another.

use super::sparse::{EXIT, Row, SparseModel};

/// The index of a state or choice that does not exist.
pub const NONE: u32 = u32::MAX;

/// A model with the origin of each of its choices.
pub struct Submodel {
    pub model: SparseModel<'static>,
    /// The index of each choice in the source model, or [`NONE`] for an added one.
    pub source_choices: Vec<u32>,
}

impl Submodel {
    /// Restricts `source` to `states` and their allowed choices. `indices` maps these states to
    /// their indices in `states`, and all others to [`NONE`]. A transition to another state becomes
    /// an exit, whose reward is that state's `outside_value`.
    pub fn extract(
        source: &SparseModel<'_>,
        states: &[u32],
        indices: &[u32],
        is_allowed: impl Fn(usize) -> bool,
        outside_value: impl Fn(usize) -> f64,
    ) -> Self {
        let choices = states.iter().map(|&state| source.get_choices(state as usize));
        let choice_count = choices.clone().map(|choices| choices.len()).sum();
        let transition_count = choices.clone().map(|choices| source.get_outcomes(choices).len()).sum();
        let mut builder = SubmodelBuilder::with_capacity(states.len(), choice_count, transition_count);
        for choices in choices {
            for (choice, row) in choices.clone().zip(source.iter_choice_rows(choices)) {
                if is_allowed(choice) {
                    builder.add_choice(choice, row, indices, &outside_value);
                }
            }
            builder.finish_state();
        }
        builder.build()
    }

    /// The source model's choice that `policy` takes in `state`, if there is one.
    pub fn get_source_choice(&self, policy: &[u32], state: usize) -> Option<usize> {
        let choice = self.source_choices[self.model.get_choice(policy, state)?];
        (choice != NONE).then_some(choice as usize)
    }

    /// Copies `policy` into the policy of the `source` from which `states` were extracted.
    pub fn export_policy(
        &self,
        policy: &[u32],
        source: &SparseModel<'_>,
        states: &[u32],
        target: &mut [u32],
    ) {
        for (index, &state) in states.iter().enumerate() {
            if let Some(choice) = self.get_source_choice(policy, index) {
                target[state as usize] = source.get_offset(state as usize, choice);
            }
        }
    }
}

/// The index of each of `state_count` states in `states`, or [`NONE`].
pub fn index_states(state_count: usize, states: &[u32]) -> Vec<u32> {
    let mut indices = vec![NONE; state_count];
    for (index, &state) in (0..).zip(states) {
        indices[state as usize] = index;
    }
    indices
}

/// Builds a [`Submodel`] state by state.
pub struct SubmodelBuilder {
    first_choice: Vec<u32>,
    first_outcome: Vec<u32>,
    successors: Vec<u32>,
    probabilities: Vec<f64>,
    rewards: Vec<f64>,
    source_choices: Vec<u32>,
}

impl SubmodelBuilder {
    pub fn with_capacity(state_count: usize, choice_count: usize, transition_count: usize) -> Self {
        let create_offsets = |count: usize| {
            let mut offsets = Vec::with_capacity(count + 1);
            offsets.push(0);
            offsets
        };
        Self {
            first_choice: create_offsets(state_count),
            first_outcome: create_offsets(choice_count),
            successors: Vec::with_capacity(transition_count),
            probabilities: Vec::with_capacity(transition_count),
            rewards: Vec::with_capacity(choice_count),
            source_choices: Vec::with_capacity(choice_count),
        }
    }

    /// Adds `row` to the current state, with successors mapped as in [`Submodel::extract`].
    #[inline]
    pub fn add_choice(
        &mut self,
        source_choice: usize,
        row: Row<'_>,
        indices: &[u32],
        outside_value: impl Fn(usize) -> f64,
    ) {
        // Separate sums keep the reward equal to the exit probability, bit for bit, where every
        // exit has the value 1.
        let mut terminal_probability = 0.0;
        let mut outside_probability = 0.0;
        let mut outside_reward = 0.0;
        for (next, probability) in row.iter() {
            match indices.get(next) {
                None => terminal_probability += probability,
                Some(&NONE) => {
                    outside_probability += probability;
                    outside_reward += probability * outside_value(next);
                }
                Some(&index) => self.add_outcome(index, probability),
            }
        }
        let exit_probability = terminal_probability + outside_probability;
        if exit_probability > 0.0 {
            self.add_outcome(EXIT, exit_probability);
        }
        self.finish_choice(source_choice as u32, row.reward + outside_reward);
    }

    /// Adds to the current state a choice that exits at once with `reward`.
    pub fn add_stop_choice(&mut self, reward: f64) {
        self.add_outcome(EXIT, 1.0);
        self.finish_choice(NONE, reward);
    }

    #[inline]
    pub fn add_outcome(&mut self, successor: u32, probability: f64) {
        self.successors.push(successor);
        self.probabilities.push(probability);
    }

    #[inline]
    pub fn finish_choice(&mut self, source_choice: u32, reward: f64) {
        self.first_outcome.push(self.successors.len() as u32);
        self.rewards.push(reward);
        self.source_choices.push(source_choice);
    }

    #[inline]
    pub fn finish_state(&mut self) {
        self.first_choice.push(self.rewards.len() as u32);
    }

    pub fn build(self) -> Submodel {
        let model = SparseModel {
            first_choice: self.first_choice.into(),
            first_outcome: self.first_outcome.into(),
            successors: self.successors.into(),
            probabilities: self.probabilities.into(),
            rewards: self.rewards.into(),
        };
        Submodel { model, source_choices: self.source_choices }
    }
}
