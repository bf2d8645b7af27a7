//! The optional action labels of the choices.

use mdp_core::Note;
use mdp_core::finite::{Arrays, Names, Rewards};

use crate::input::{ParseResult, Quoted, reject};

/// The name of a choice with an empty label, as in the PRISM language.
const UNLABELLED: &str = "[]";

/// The entries under `actions/choices`. An absent array is empty.
#[derive(Default)]
pub(super) struct ActionLabels {
    /// The index of each choice's label.
    pub indices: Vec<u32>,
    /// The offset of each label in `text`, then the length of `text`.
    pub offsets: Vec<u32>,
    pub text: Vec<u8>,
}

impl ActionLabels {
    /// Names the actions of `arrays` by their labels. If a state has one label twice, it leaves the
    /// indices as names, and returns a note.
    pub(super) fn apply(&self, arrays: &mut Arrays) -> ParseResult<Option<Note>> {
        if self.indices.is_empty() || self.offsets.is_empty() || self.text.is_empty() {
            return Ok(None);
        }
        let labels = self.offsets.array_windows().map(|&[start, end]| {
            match self.text.get(start as usize..end as usize).map(str::from_utf8) {
                Some(Ok(label)) => Ok(if label.is_empty() { UNLABELLED } else { label }),
                _ => reject!("`actions/choices/strings.bin`: bytes {start} to {end} are not a UTF-8 string"),
            }
        });
        let labels = labels.collect::<ParseResult<Vec<&str>>>()?;
        let names = Names::from_iter(&labels);
        let actions: Vec<usize> = labels.iter().filter_map(|label| names.number(label)).collect();
        let get_action = |&choice: &u32| actions[self.indices[choice as usize] as usize];

        let mut order: Vec<u32> = (0..self.indices.len() as u32).collect();
        for (state, &[start, end]) in arrays.first_choice.array_windows().enumerate() {
            let choices = &mut order[start as usize..end as usize];
            choices.sort_unstable_by_key(get_action);
            if let Some([choice, _]) = choices.array_windows().find(|[a, b]| get_action(a) == get_action(b)) {
                let message = format!(
                    "state {state} has two choices labelled {}, so every action is named by its index within its state",
                    Quoted(&names.name(get_action(choice)))
                );
                return Ok(Some(Note::new("repeated_action_labels", message)));
            }
        }
        arrays.choice_actions = order.iter().map(get_action).collect();
        arrays.actions = names;
        if !order.is_sorted() {
            permute_choices(arrays, &order);
        }
        Ok(None)
    }
}

/// Puts the outcomes and the rewards of the choices in `order`.
fn permute_choices(arrays: &mut Arrays, order: &[u32]) {
    let offsets = std::mem::replace(&mut arrays.first_outcome, vec![0]);
    let rows =
        order.iter().map(|&choice| offsets[choice as usize] as usize..offsets[choice as usize + 1] as usize);
    arrays.successors = rows.clone().flat_map(|row| &arrays.successors[row]).copied().collect();
    arrays.probabilities = rows.clone().flat_map(|row| &arrays.probabilities[row]).copied().collect();
    let mut outcome_count = 0;
    for row in rows {
        outcome_count += row.len() as u32;
        arrays.first_outcome.push(outcome_count);
    }
    for rewards in
        arrays.named_rewards.iter_mut().map(|named| &mut named.rewards).chain([&mut arrays.rewards])
    {
        if let Rewards::PerChoice(amounts) = rewards {
            *amounts = order.iter().map(|&choice| amounts[choice as usize]).collect();
        }
    }
}
