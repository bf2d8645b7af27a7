//! Keeping users' text from being interpreted.

use std::borrow::Cow;

/// Escapes tags, links and table cells, and replaces control characters. The rest stays readable on
/// a terminal.
pub(super) fn escape_markdown(text: &str) -> String {
    let text = text.replace(char::is_control, " ").replace('\\', r"\\");
    text.replace('|', r"\|").replace('<', r"\<").replace("](", r"]\(")
}

/// Puts an apostrophe before text that a spreadsheet would evaluate as a formula. A signed number is
/// not changed.
///
/// ```
/// assert_eq!(["=1+1", "-2", "a"].map(experiments::cell_text), ["'=1+1", "-2", "a"]);
/// ```
pub fn cell_text(text: &str) -> Cow<'_, str> {
    let is_formula = text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']);
    if is_formula && !text.parse().is_ok_and(f64::is_finite) {
        format!("'{text}").into()
    } else {
        text.into()
    }
}
