//! Finding near misses among names.
//!
//! A name is a near miss of another if they differ only in letter case, spacing, final punctuation or
//! the format of a number, or if they are equal but for one misspelt word. Different numbers are never a
//! near miss: `s10` is unrelated to `s1`.

use std::fmt::Write;
use std::hash::BuildHasher;
use std::ops::Range;

use hashbrown::{DefaultHashBuilder, HashMap, HashSet};
use mdp_core::finite::Names;
use unicode_normalization::UnicodeNormalization;

/// A longer run of letters is not a word.
const MAX_WORD_LENGTH: usize = 40;
/// Bounds the time for tables with very many distinct words.
const MAX_COMPARISONS: usize = 5_000_000;

/// The first `known_count` of `names`, by normal form.
pub(super) struct NameIndex<'a> {
    names: &'a Names,
    known_count: usize,
    hasher: DefaultHashBuilder,
    /// Up to two known names for the hash of each normal form.
    by_form: HashMap<u64, (u32, Option<u32>)>,
    /// The number of uses of each word in known names.
    word_counts: HashMap<String, usize>,
    /// The known word that each misspelt word stands for, if any, by the word and whether it is rare.
    corrections: HashMap<(String, bool), Option<String>>,
    /// Whether the names are codes, such as game boards: many words from a few letters, or many names that
    /// differ only in case or spacing. Codes have no near misses.
    are_codes: bool,
}

impl<'a> NameIndex<'a> {
    /// `is_confirmed` says whether a known name is in use elsewhere, and so is unlikely to be a typo.
    pub(super) fn new(names: &'a Names, known_count: usize, is_confirmed: impl Fn(usize) -> bool) -> Self {
        let hasher = DefaultHashBuilder::default();
        let mut by_form: HashMap<u64, (u32, Option<u32>)> = HashMap::with_capacity(known_count);
        let mut word_counts = HashMap::new();
        let mut collision_count = 0;
        let mut form = NormalForm::default();
        for index in 0..known_count {
            form.assign(&names.name(index));
            let (first, second) = by_form.entry(hasher.hash_one(&form.text)).or_insert((index as u32, None));
            if *first as usize != index {
                *second = Some(index as u32);
                collision_count += usize::from(is_confirmed(index) && is_confirmed(*first as usize));
            }
            for word in &form.words {
                *word_counts.entry_ref(&form.text[word.clone()]).or_default() += 1;
            }
        }
        let letters: HashSet<char> = word_counts.keys().flat_map(|word: &String| word.chars()).collect();
        let has_small_alphabet = letters.len() <= 4 && word_counts.len() > 2 * letters.len();
        let are_codes = has_small_alphabet || collision_count > 2.max(known_count / 10);
        Self { names, known_count, hasher, by_form, word_counts, corrections: HashMap::new(), are_codes }
    }

    /// The only other known name with the same normal form as name `index`.
    pub(super) fn find_duplicate(&self, index: usize) -> Option<usize> {
        self.look_up(&NormalForm::new(&self.names.name(index)).text, index)
    }

    /// The known name of which name `index` is a near miss. `is_rare` says that it was typed only once.
    pub(super) fn find_near_miss(&mut self, index: usize, is_rare: bool) -> Option<usize> {
        let NormalForm { text, words } = NormalForm::new(&self.names.name(index));
        let own_count = usize::from(index < self.known_count);
        self.look_up(&text, index).or_else(|| {
            words.into_iter().find_map(|range| {
                let word = &text[range.clone()];
                if self.word_counts.get(word).is_some_and(|&count| count > own_count) {
                    return None;
                }
                let corrected =
                    [&text[..range.start], self.correct_word(word, is_rare)?, &text[range.end..]].concat();
                self.look_up(&corrected, index)
            })
        })
    }

    fn look_up(&self, form: &str, excluded: usize) -> Option<usize> {
        let &(first, second) = self.by_form.get(&self.hasher.hash_one(form)).filter(|_| !self.are_codes)?;
        let mut others =
            [first].into_iter().chain(second).map(|index| index as usize).filter(|&index| index != excluded);
        others.next().filter(|_| others.next().is_none())
    }

    /// The known word of which `typed` is a misspelling. A word that is close to another known word is
    /// part of a code, such as `HHT`, and is skipped.
    fn correct_word(&mut self, typed: &str, is_rare: bool) -> Option<&str> {
        let is_in_budget = self.corrections.len() * self.word_counts.len() <= MAX_COMPARISONS;
        let key = (typed.to_owned(), is_rare);
        if is_in_budget && !self.corrections.contains_key(&key) {
            let words = self.word_counts.keys().filter(|&word| word != typed);
            let nearest = words.clone().filter(|word| is_misspelling(typed, word, is_rare)).min();
            let is_isolated =
                |&word: &&String| !words.clone().any(|other| other != word && is_close(word, other));
            self.corrections.insert(key.clone(), nearest.filter(is_isolated).cloned());
        }
        self.corrections.get(&key)?.as_deref()
    }
}

/// Whether one edit turns `a` into `b`, or two in a long word with the same first and last letter. An
/// edit inserts, deletes or replaces a letter, or swaps two.
fn is_close(a: &str, b: &str) -> bool {
    let (same_first, same_last) = compare_ends(a, b);
    let max_edits = if a.len().max(b.len()) >= 8 && same_first && same_last { 2 } else { 1 };
    (same_first || same_last) && a.len().abs_diff(b.len()) <= 4 && strsim::osa_distance(a, b) <= max_edits
}

/// Whether `typed` is more likely a misspelling of `word` than a word of its own. Short words that differ
/// at one end are often distinct: `hold` and `sold`, or `fair` and a repeated `fail`.
fn is_misspelling(typed: &str, word: &str, is_rare: bool) -> bool {
    let length = word.chars().count();
    if length < 3 || !is_close(typed, word) {
        return false;
    }
    let (same_first, same_last) = compare_ends(typed, word);
    let is_swap = strsim::levenshtein(typed, word) == 2;
    length >= 6 || is_swap || same_first && (same_last || is_rare)
}

fn compare_ends(a: &str, b: &str) -> (bool, bool) {
    (a.chars().next() == b.chars().next(), a.chars().next_back() == b.chars().next_back())
}

/// A name in lower case, without final punctuation, leading zeros, or spacing that separates no numbers.
#[derive(Default)]
struct NormalForm {
    text: String,
    /// The runs of letters in `text`. A capital after a small letter starts a new one.
    words: Vec<Range<usize>>,
}

impl NormalForm {
    fn new(name: &str) -> Self {
        let mut form = Self::default();
        form.assign(name);
        form
    }

    fn assign(&mut self, name: &str) {
        self.text.clear();
        self.words.clear();
        let name = name.trim_end_matches(['.', ',', ';', ':']);
        match name.parse::<f64>() {
            Ok(number) if number.abs() < 1e15 => _ = write!(self.text, "{number}"),
            _ if name.is_ascii() => self.push_characters(name.chars()),
            _ => self.push_characters(name.nfkc()),
        }
        self.words.retain(|word| word.len() <= MAX_WORD_LENGTH);
    }

    fn push_characters(&mut self, characters: impl Iterator<Item = char>) {
        let mut characters = characters.peekable();
        let mut previous = ' ';
        while let Some(character) = characters.next() {
            let next = characters.peek().copied().unwrap_or(' ');
            if character == '0' && next.is_ascii_digit() && !previous.is_ascii_digit() && previous != '.' {
                continue;
            }
            let is_spacing = match character {
                '-' => previous.is_alphabetic() && next.is_alphabetic(),
                _ if previous.is_ascii_digit() && next.is_ascii_digit() => false,
                '_' | '"' | '\u{200b}' | '\u{feff}' => true,
                _ => character.is_whitespace() || character.is_control(),
            };
            let start = self.text.len();
            if !is_spacing {
                self.text.extend(character.to_lowercase());
            }
            let continues_word =
                previous.is_alphabetic() && !(previous.is_lowercase() && character.is_uppercase());
            match self.words.last_mut() {
                _ if !character.is_alphabetic() => {}
                Some(word) if continues_word => word.end = self.text.len(),
                _ => self.words.push(start..self.text.len()),
            }
            previous = character;
        }
    }
}
