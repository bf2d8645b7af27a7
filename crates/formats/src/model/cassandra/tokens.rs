//! The words, numbers and colons of a file, in which line breaks are not significant.

use std::collections::VecDeque;

use crate::input::{self, ParseResult, Quoted, reject};

pub(super) struct Tokens<'a> {
    source: Box<dyn Iterator<Item = (u64, &'a str)> + 'a>,
    /// At least the next two tokens.
    lookahead: VecDeque<(u64, &'a str)>,
    /// The line of the token last taken.
    pub(super) line: u64,
}

impl<'a> Tokens<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        let mut source = Box::new(input::split_lines(text).flat_map(|(number, line)| {
            let mut rest = line.split('#').next().unwrap_or_default();
            std::iter::from_fn(move || {
                rest = rest.trim_start();
                let end = rest.find(|character: char| character == ':' || character.is_whitespace());
                let token;
                (token, rest) = rest.split_at(end.map_or(rest.len(), |end| end.max(1)));
                (!token.is_empty()).then_some((number, token))
            })
        }));
        Self { lookahead: source.by_ref().take(2).collect(), source, line: 1 }
    }

    /// The next token, which is empty at the end of the file.
    pub(super) fn peek(&self) -> &'a str {
        self.lookahead.front().map_or("", |&(_, token)| token)
    }

    pub(super) fn take(&mut self) -> &'a str {
        let Some((line, token)) = self.lookahead.pop_front() else { return "" };
        if self.lookahead.len() < 2 {
            self.lookahead.extend(self.source.next());
        }
        self.line = line;
        token
    }

    /// Takes a `*` or a number that is written without a space before the next number, as in `*-2` or
    /// `1-2`. Takes any other token whole.
    pub(super) fn take_prefix(&mut self) -> &'a str {
        let token = self.take();
        let mut signs = token.match_indices(['+', '-']).map(|(index, _)| index).take(3);
        let length = if token.starts_with('*') {
            Some(1)
        } else {
            signs.find(|&index| token[..index].parse::<f64>().is_ok())
        };
        let (prefix, rest) = token.split_at(length.unwrap_or(token.len()));
        if !rest.is_empty() {
            self.lookahead.push_front((self.line, rest));
        }
        prefix
    }

    /// Takes the next token if it is `word`, in any letter case.
    pub(super) fn accept(&mut self, word: &str) -> bool {
        self.peek().eq_ignore_ascii_case(word) && !self.take().is_empty()
    }

    /// The tokens up to the next statement.
    pub(super) fn take_list(&mut self) -> Vec<&'a str> {
        let mut items = Vec::new();
        loop {
            let second = self.lookahead.get(1).map_or("", |&(_, token)| token);
            let is_subset = self.peek() == "start" && ["include", "exclude"].contains(&second);
            if self.lookahead.is_empty() || second == ":" || is_subset {
                return items;
            }
            items.push(self.take());
        }
    }

    /// Number `index` of the `count` that a statement needs, and its digits as written.
    pub(super) fn take_number(&mut self, index: usize, count: usize) -> ParseResult<(f64, &'a str)> {
        let negative = !self.accept("+") && self.accept("-");
        let token = if self.peek().parse::<f64>().is_ok() { self.take() } else { self.take_prefix() };
        match token.parse::<f64>() {
            Ok(number) if number.is_finite() => Ok((if negative { -number } else { number }, token)),
            _ if count == 1 => reject!("expected a number, but found {}", describe_token(token)),
            _ => reject!("expected {count} numbers, but found {} after {index}", describe_token(token)),
        }
    }
}

pub(super) fn describe_token(token: &str) -> String {
    if token.is_empty() { "the end of the file".into() } else { Quoted(token).to_string() }
}
