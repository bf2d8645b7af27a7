//! Looking up a state or an action by the name that a file gives.

use mdp_core::finite::Names;

use crate::input::{ParseError, ParseResult, Quoted};

/// Also accepts `3.0` for `3`, and the leading apostrophe that keeps a spreadsheet from evaluating a name.
pub(super) fn find_index(name: &str, names: &Names) -> Option<usize> {
    names.number(name).or_else(|| names.number(name.strip_prefix('\'').or(strip_zero_decimals(name))?))
}

/// As [`find_index`], but fails with the nearest known name. `what` is `state`, for example.
pub(super) fn require_index(what: &str, name: &str, names: &Names) -> ParseResult<usize> {
    find_index(name, names).ok_or_else(|| {
        let hint = files::find_nearest_name(name, names.iter())
            .map_or_default(|nearest| format!("; did you mean {}?", Quoted(&nearest)));
        ParseError::new(format_args!("there is no {what} {}{hint}", Quoted(name)))
    })
}

/// `3` for `3.0` or `3.00`.
#[inline]
pub(super) fn strip_zero_decimals(name: &str) -> Option<&str> {
    let integer = name.strip_suffix('0')?.trim_suffix('0').strip_suffix('.')?;
    integer.parse::<i64>().is_ok().then_some(integer)
}
