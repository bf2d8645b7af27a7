//! Markdown tables, printed a row at a time.

use crate::print_line;

/// Prints a heading, a sentence on the method, and the head of a table.
pub fn print_header(title: &str, method: &str, columns: &[&str]) {
    print_line(&format!("\n## {title}\n\n{method}\n"));
    print_row(columns);
    print_line(&format!("{}|", "|---".repeat(columns.len())));
}

/// Prints one row.
pub fn print_row(cells: &[impl AsRef<str>]) {
    print_line(&format!("| {} |", cells.iter().map(AsRef::as_ref).collect::<Vec<_>>().join(" | ")));
}

/// A number to three significant digits, or as a whole number if it has more.
pub fn format_number(number: f64) -> String {
    let decimals = if number == 0.0 { 0.0 } else { 2.0 - number.abs().log10().floor() };
    format!("{number:.*}", decimals.max(0.0) as usize)
}

/// A time, in a unit that suits it.
pub fn format_duration(seconds: f64) -> String {
    if seconds < 1.0 {
        format!("{} ms", format_number(1e3 * seconds))
    } else {
        format!("{} s", format_number(seconds))
    }
}

/// A ratio, such as "2.50×".
pub fn format_ratio(ratio: f64) -> String {
    format!("{}×", format_number(ratio))
}
