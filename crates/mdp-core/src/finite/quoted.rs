//! User-supplied names in messages.

use alloc::string::String;
use core::fmt::{self, Display, Write};

/// Displays untrusted text between backticks, truncated to 60 characters, and with control characters
/// replaced so that it cannot inject terminal escape sequences.
///
/// ```
/// assert_eq!(mdp_core::finite::Quoted("a\u{1b}[2J").to_string(), "`a\u{fffd}[2J`");
/// ```
pub struct Quoted<'a>(pub &'a str);

impl Display for Quoted<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        const MAX_LENGTH: usize = 60;
        let mut characters = self.0.chars();
        formatter.write_char('`')?;
        for character in characters.by_ref().take(MAX_LENGTH) {
            formatter.write_char(if character.is_control() { '\u{fffd}' } else { character })?;
        }
        formatter.write_str(if characters.next().is_some() { "…`" } else { "`" })
    }
}

/// Joins the first 20 `names`, each [`Quoted`], and counts the others.
pub fn format_name_list(names: impl IntoIterator<Item: AsRef<str>>) -> String {
    const MAX_LISTED: usize = 20;
    let mut names = names.into_iter();
    let mut list = String::new();
    for name in names.by_ref().take(MAX_LISTED) {
        let separator = if list.is_empty() { "" } else { ", " };
        list += &alloc::format!("{separator}{}", Quoted(name.as_ref()));
    }
    match names.count() {
        0 => list,
        remaining_count => alloc::format!("{list} and {remaining_count} more"),
    }
}
