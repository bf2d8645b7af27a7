//! The sparse model.

use alloc::borrow::Cow;
use alloc::string::String;
use alloc::vec::Vec;
use alloc::{format, vec};
use core::ops::Range;

use serde::{Deserialize, Serialize};

use super::arrays::{Arrays, Label};
use super::error::ModelError;
use super::names::Names;
use super::objective::Objective;
use super::outcome::Outcome;
use super::quoted::Quoted;
use super::validation::{MAX_COUNT, check_length, normalise_start};

/// The reward of 1 per step that every model has implicitly.
const STEPS: &str = "steps";

/// A finite Markov decision process, in memory proportional to its transitions.
///
/// States and actions are indexed from 0. Each action that a state offers is a *choice*, and
/// choices are indexed too, by state and then by action. A state with no choices is terminal, and
/// so is every transition into it. See the [module](super) for an example.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Arrays", into = "Arrays")]
pub struct FiniteMdp {
    pub(super) states: Names,
    pub(super) actions: Names,
    pub(super) first_choice: Vec<u32>,
    pub(super) choice_actions: Vec<usize>,
    pub(super) first_outcome: Vec<u32>,
    pub(super) successors: Vec<u32>,
    pub(super) probabilities: Vec<f64>,
    pub(super) rewards: Vec<f64>,
    /// Empty if the reward never depends on the outcome.
    pub(super) outcome_rewards: Vec<f64>,
    pub(super) has_default_reward: bool,
    pub(super) objective: Objective,
    pub(super) start: Vec<(usize, f64)>,
    pub(super) can_end: bool,
    /// The expected amount of each choice, as stated.
    pub(super) named_rewards: Vec<(String, Vec<f64>)>,
    pub(super) labels: Vec<Label>,
}

/// The transitions of a [`FiniteMdp`] in compressed sparse row form.
#[derive(Clone, Copy, Debug)]
pub struct Csr<'a> {
    /// The offset of each state's first choice, then the choice count.
    pub first_choice: &'a [u32],
    /// The offset of each choice's first outcome, then the outcome count. No choice is empty.
    pub first_outcome: &'a [u32],
    /// The next state of each outcome, with [`TERMINAL_BIT`](Self::TERMINAL_BIT) set if the outcome is
    /// terminal. A state may occur more than once in a choice.
    pub successors: &'a [u32],
    /// The probability of each outcome, which is positive.
    pub probabilities: &'a [f64],
}

impl Csr<'_> {
    /// Marks the successor of a terminal transition, which therefore exceeds every state's index.
    pub const TERMINAL_BIT: u32 = 1 << 31;
}

impl FiniteMdp {
    /// The maximum number of states, actions or transitions.
    pub const LIMIT: usize = MAX_COUNT;

    /// The number of states.
    #[inline]
    pub fn states(&self) -> usize {
        self.first_choice.len() - 1
    }

    /// The number of distinct actions.
    #[inline]
    pub fn actions(&self) -> usize {
        self.actions.count()
    }

    /// The number of choices, over all states.
    pub fn choice_count(&self) -> usize {
        self.choice_actions.len()
    }

    /// The number of outcomes, over all choices.
    pub fn transitions(&self) -> usize {
        self.successors.len()
    }

    /// The names of the states.
    pub fn state_names(&self) -> &Names {
        &self.states
    }

    /// The names of the actions.
    pub fn action_names(&self) -> &Names {
        &self.actions
    }

    /// Whether the default reward was stated as a reward or as a cost.
    pub fn objective(&self) -> Objective {
        self.objective
    }

    /// Whether any transition is terminal.
    pub fn can_end(&self) -> bool {
        self.can_end
    }

    /// The states that offer no action.
    pub fn terminal_states(&self) -> impl Iterator<Item = usize> + Clone {
        (0..self.states()).filter(|&state| self.choices(state).is_empty())
    }

    /// Whether the model states a start distribution.
    pub fn has_start(&self) -> bool {
        !self.start.is_empty()
    }

    /// The start states with their probabilities. The default is uniform over the non-terminal states.
    pub fn start(&self) -> Vec<(usize, f64)> {
        if self.has_start() {
            return self.start.clone();
        }
        let non_terminal_states = (0..self.states()).filter(|&state| !self.choices(state).is_empty());
        let probability = 1.0 / non_terminal_states.clone().count() as f64;
        non_terminal_states.map(|state| (state, probability)).collect()
    }

    /// Replaces the start distribution by one proportional to the weights in `start`.
    pub fn set_start(&mut self, mut start: Vec<(usize, f64)>) -> Result<(), ModelError> {
        normalise_start(&mut start, self.states())?;
        self.start = start;
        Ok(())
    }

    /// The actions that `state` offers, in increasing order.
    #[inline]
    pub fn legal_actions(&self, state: usize) -> &[usize] {
        &self.choice_actions[self.choices(state)]
    }

    /// The choices of `state`, in the order of its [legal actions](Self::legal_actions).
    #[inline]
    pub fn choices(&self, state: usize) -> Range<usize> {
        self.first_choice[state] as usize..self.first_choice[state + 1] as usize
    }

    /// The choice of `action` in `state`, if the state offers it.
    #[inline]
    pub fn choice(&self, state: usize, action: usize) -> Option<usize> {
        let legal = self.legal_actions(state);
        let position =
            if legal.get(action) == Some(&action) { action } else { legal.binary_search(&action).ok()? };
        Some(self.first_choice[state] as usize + position)
    }

    /// The action of `choice`.
    #[inline]
    pub fn action(&self, choice: usize) -> usize {
        self.choice_actions[choice]
    }

    /// The expected default reward of every choice, or zeros if there is none. Costs are negated.
    #[inline]
    pub fn rewards(&self) -> &[f64] {
        &self.rewards
    }

    /// The outcomes of `choice` that have a positive probability, in the order given. Costs are negated.
    #[inline]
    pub fn outcomes(&self, choice: usize) -> impl ExactSizeIterator<Item = Outcome> + Clone + '_ {
        self.get_outcome_range(choice).map(move |index| Outcome {
            next: (self.successors[index] & !Csr::TERMINAL_BIT) as usize,
            probability: self.probabilities[index],
            reward: *self.outcome_rewards.get(index).unwrap_or(&self.rewards[choice]),
            terminal: self.successors[index] & Csr::TERMINAL_BIT != 0,
        })
    }

    /// Borrows the transitions as they are stored.
    pub fn as_csr(&self) -> Csr<'_> {
        Csr {
            first_choice: &self.first_choice,
            first_outcome: &self.first_outcome,
            successors: &self.successors,
            probabilities: &self.probabilities,
        }
    }

    /// The size of the transitions and rewards in bytes.
    pub fn size_in_bytes(&self) -> usize {
        let index_count = self.first_choice.len() + self.first_outcome.len() + self.successors.len();
        let reward_count = (1 + self.named_rewards.len()) * self.rewards.len() + self.outcome_rewards.len();
        index_count * size_of::<u32>()
            + (self.probabilities.len() + reward_count) * size_of::<f64>()
            + size_of_val(&self.choice_actions[..])
    }

    #[inline]
    pub(super) fn get_outcome_range(&self, choice: usize) -> Range<usize> {
        self.first_outcome[choice] as usize..self.first_outcome[choice + 1] as usize
    }
}

/// Named rewards and state labels.
impl FiniteMdp {
    /// The name of the default reward, `reward` or `cost`, if the model has one.
    pub fn reward_name(&self) -> Option<&'static str> {
        self.has_default_reward.then(|| self.objective.name())
    }

    /// Fails if the model has no default reward, in which case [`rewards`](Self::rewards) is meaningless.
    pub fn check_default_reward(&self) -> Result<(), ModelError> {
        self.has_default_reward
            .ok_or_else(|| ModelError::NoDefaultReward { known: self.list_selectable_rewards() })
    }

    /// The names of the model's rewards, the default first.
    pub fn reward_names(&self) -> impl Iterator<Item = &str> + Clone {
        let default_name: Option<&str> = self.reward_name();
        default_name.into_iter().chain(self.named_rewards.iter().map(|(name, _)| name.as_str()))
    }

    /// The expected amount of the reward `name` for every choice, as stated: costs are not negated.
    /// `steps` is 1 for every choice, unless the model has a reward of that name.
    pub fn find_rewards(&self, name: &str) -> Result<Cow<'_, [f64]>, ModelError> {
        if let Some((_, amounts)) = self.named_rewards.iter().find(|(known, _)| known == name) {
            return Ok(amounts.into());
        }
        match self.objective {
            _ if name == STEPS => Ok(vec![1.0; self.choice_count()].into()),
            _ if self.reward_name() != Some(name) => Err(ModelError::UnknownName {
                what: "reward",
                name: name.into(),
                known: self.list_selectable_rewards(),
            }),
            Objective::Reward => Ok(self.rewards().into()),
            Objective::Cost => {
                Ok(self.rewards.iter().map(|&reward| Objective::Cost.convert(reward)).collect())
            }
        }
    }

    /// Adds a reward with one amount for each choice.
    pub fn add_rewards(&mut self, name: &str, amounts: Vec<f64>) -> Result<(), ModelError> {
        check_length("rewards", amounts.len(), self.choice_count())?;
        if self.reward_names().any(|known| known == name) || !amounts.iter().all(|amount| amount.is_finite())
        {
            return Err(ModelError::Shape(format!("reward {} must be new and finite", Quoted(name))));
        }
        self.named_rewards.push((name.into(), amounts));
        Ok(())
    }

    /// The names of the model's labels.
    pub fn label_names(&self) -> impl Iterator<Item = &str> + Clone {
        self.labels.iter().map(|label| label.name.as_str())
    }

    /// The states that have the label `name` in increasing order, or else the state of that name.
    pub fn find_states(&self, name: &str) -> Result<Vec<usize>, ModelError> {
        if let Some(label) = self.labels.iter().find(|label| label.name == name) {
            return Ok(label.states.iter().map(|&state| state as usize).collect());
        }
        self.states.number(name).map(|state| vec![state]).ok_or_else(|| {
            let known = self.label_names().map(String::from).chain(self.states.iter().map(String::from));
            ModelError::UnknownName { what: "label or state", name: name.into(), known: known.collect() }
        })
    }

    /// Adds a label to `states`.
    pub fn add_label(
        &mut self,
        name: &str,
        states: impl IntoIterator<Item = usize>,
    ) -> Result<(), ModelError> {
        let mut states: Vec<usize> = states.into_iter().collect();
        states.sort_unstable();
        states.dedup();
        if self.label_names().any(|known| known == name) || states.last() >= Some(&self.states()) {
            let (name, count) = (Quoted(name), self.states());
            return Err(ModelError::Shape(format!("label {name} must be new, and its states below {count}")));
        }
        self.labels
            .push(Label { name: name.into(), states: states.iter().map(|&state| state as u32).collect() });
        Ok(())
    }

    fn list_selectable_rewards(&self) -> Vec<String> {
        self.reward_names().filter(|&name| name != STEPS).chain([STEPS]).map(String::from).collect()
    }
}
