//! Rejecting the states and actions that a typing error creates.

use mdp_core::finite::Arrays;

use super::typo_detection::NameIndex;
use crate::input::{ParseError, ParseResult, Quoted, reject};
use crate::sheet::is_missing_value;

/// The line of a state's first row or, if it has none, of its first use as `next_state`. These sort in
/// the order of the renumbered states.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct FirstUse {
    pub is_next_state: bool,
    pub line: u32,
}

/// The states with rows must come first in `arrays`. `first_uses` may be in any order.
pub(super) fn check_names(arrays: &Arrays, first_uses: &[FirstUse]) -> ParseResult<()> {
    check_states(arrays, first_uses)?;
    check_actions(arrays)
}

/// A typo in `next_state` creates a state without rows. One in `state` creates a state that no other
/// leads to, with actions or outcomes that the intended state then lacks.
fn check_states(arrays: &Arrays, first_uses: &[FirstUse]) -> ParseResult<()> {
    let names = &arrays.states;
    let source_count = first_uses.iter().filter(|first_use| !first_use.is_next_state).count();
    let lacks_actions = |state| get_actions(arrays, state).len() < arrays.actions.count();
    if !(0..names.count()).any(lacks_actions) {
        return Ok(());
    }
    let entry_counts = count_entries(arrays, source_count);
    let is_candidate = |&state: &usize| {
        if state < source_count {
            entry_counts[state] == 0 && lacks_actions(state)
        } else {
            entry_counts[state] > 0
        }
    };
    let mut candidates = (0..names.count()).filter(is_candidate).peekable();
    if candidates.peek().is_none() {
        return Ok(());
    }
    let mut index = NameIndex::new(names, source_count, |state| entry_counts[state] > 0);
    let errors = candidates.filter_map(|state| {
        let name = names.name(state);
        if state >= source_count && is_missing_value(&name) {
            return Some((state, format!("the `next_state` is missing ({}), but the row is not `terminal`", Quoted(&name))));
        }
        let intended = index.find_near_miss(state, entry_counts[state] <= 1)?;
        let intended_name = names.name(intended);
        let (name, intended_name) = (Quoted(&name), Quoted(&intended_name));
        let is_shared = |action| get_actions(arrays, intended).contains(action);
        let message = if state >= source_count {
            format!(
                "`next_state` {name} does not occur in column `state`; did you mean {intended_name}? If the episode \
                 terminates there, put TRUE in a `terminal` column on the rows that lead to it"
            )
        } else if !get_actions(arrays, state).iter().any(is_shared) || lacks_outcomes(arrays, state) {
            format!(
                "no other state leads to `state` {name}; did you mean {intended_name}? If they are two states, give \
                 one a more distinct name"
            )
        } else {
            return None;
        };
        Some((state, message))
    });
    // A typo in `next_state` may also leave the intended state unreachable, so it is reported first.
    let Some((state, message)) = errors.min_by_key(|&(state, _)| (state < source_count, state)) else {
        return Ok(());
    };
    let line = first_uses.to_vec().select_nth_unstable(state).1.line;
    Err(ParseError::new(message).at_line(line.into()))
}

/// Counts the rows that lead to each state from another. For a state without rows, terminal rows and
/// rows of probability 0 do not count.
fn count_entries(arrays: &Arrays, source_count: usize) -> Vec<u32> {
    let mut counts = vec![0; arrays.states.count()];
    let get_first_outcome = |state: usize| arrays.first_outcome[arrays.first_choice[state] as usize] as usize;
    for state in 0..source_count {
        for outcome in get_first_outcome(state)..get_first_outcome(state + 1) {
            let next = arrays.successors[outcome] as usize;
            let continues = || !arrays.terminal[outcome] && arrays.probabilities[outcome] > 0.0;
            counts[next] += u32::from(next != state && (next < source_count || continues()));
        }
    }
    counts
}

/// A typo in `action` creates a second form of a name, which no state offers beside the first.
fn check_actions(arrays: &Arrays) -> ParseResult<()> {
    let names = &arrays.actions;
    let index = NameIndex::new(names, names.count(), |_| true);
    for action in (0..names.count()).rev() {
        let name = names.name(action);
        let is_word = name.chars().filter(|character| character.is_alphabetic()).count() > 1;
        let Some(other) = index.find_duplicate(action).filter(|_| is_word) else { continue };
        let offers_both = |state| {
            [action, other].iter().all(|action| get_actions(arrays, state).binary_search(action).is_ok())
        };
        if !(0..arrays.states.count()).any(offers_both) {
            reject!(
                "no state offers both action {} and action {}; spell them alike",
                Quoted(&name),
                Quoted(&names.name(other))
            );
        }
    }
    Ok(())
}

fn get_actions(arrays: &Arrays, state: usize) -> &[usize] {
    &arrays.choice_actions[arrays.first_choice[state] as usize..arrays.first_choice[state + 1] as usize]
}

/// Whether the probabilities of the first action of `state` sum to clearly less than 1.
fn lacks_outcomes(arrays: &Arrays, state: usize) -> bool {
    let choice = arrays.first_choice[state] as usize;
    let outcomes = arrays.first_outcome[choice] as usize..arrays.first_outcome[choice + 1] as usize;
    arrays.probabilities[outcomes].iter().sum::<f64>() < 0.999
}
