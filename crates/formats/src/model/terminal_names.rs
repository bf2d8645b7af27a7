//! Recognising the name of a column or an array that marks termination, which must not be ignored.

use mdp_core::finite::Objective;

const SYNONYMS: [&str; 13] = [
    "terminal",
    "terminate",
    "terminated",
    "terminating",
    "termination",
    "absorbing",
    "absorbed",
    "done",
    "final",
    "end",
    "ended",
    "finished",
    "over",
];
const RELATED_WORDS: [&str; 9] =
    ["goal", "stop", "exit", "last", "sink", "term", "continue", "nonterminal", "absorb"];
const FILLER_WORDS: [&str; 11] =
    ["i", "ha", "of", "the", "episode", "game", "state", "next", "flag", "mask", "transition"];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum TerminalName {
    /// The name means `terminal`, as `absorbing` and `isEpisodeEnd` do.
    Synonym,
    /// The name may concern termination, as `goal` and `not_done` do.
    Ambiguous,
}

pub(super) fn classify_terminal_name(name: &str) -> Option<TerminalName> {
    if Objective::from_name(name).is_some() {
        return None;
    }
    // Words are compared without a final `s`, so the fillers `is` and `has` are listed as `i` and `ha`.
    let words = split_words(name);
    let words: Vec<&str> = words
        .split_whitespace()
        .map(|word| word.trim_suffix('s'))
        .filter(|word| !FILLER_WORDS.contains(word))
        .collect();
    match words[..] {
        [word] if SYNONYMS.contains(&word) => Some(TerminalName::Synonym),
        _ => words
            .iter()
            .any(|word| SYNONYMS.contains(word) || RELATED_WORDS.contains(word))
            .then_some(TerminalName::Ambiguous),
    }
}

/// The words of a name in snake case, camel case or prose, in lower case and separated by spaces.
fn split_words(name: &str) -> String {
    let mut words = String::new();
    let mut previous = ' ';
    for character in name.chars() {
        if !character.is_alphabetic() || previous.is_lowercase() && character.is_uppercase() {
            words.push(' ');
        }
        words.extend(character.to_lowercase().filter(|lower| lower.is_alphabetic()));
        previous = character;
    }
    words
}
