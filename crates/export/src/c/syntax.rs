//! Literals, tables, identifiers and comments of C.

use itertools::Itertools;

const VALUES_PER_LINE: usize = 6;

/// The shortest literal that gives `value` exactly.
pub fn format_float(value: f32) -> String {
    // Compilers warn of subnormal literals.
    format!("{:?}f", if value.is_subnormal() { 0.0 } else { value })
}

pub fn format_floats(values: impl IntoIterator<Item = f32>) -> Vec<String> {
    values.into_iter().map(format_float).collect()
}

/// The definition of a constant array.
pub fn format_table(element_type: &str, name: &str, values: &[String]) -> String {
    let lines = values.chunks(VALUES_PER_LINE).map(|line| line.join(", ")).join(",\n    ");
    format!("static const {element_type} {name}[{}] = {{\n    {lines}\n}};\n\n", values.len())
}

/// The ASCII letters and digits of `text`, with one underscore in place of each run of other characters.
pub fn convert_to_identifier(text: &str) -> String {
    text.split(|symbol: char| !symbol.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).join("_")
}

/// `text` without the characters that could end a comment, continue a line or form a trigraph.
pub fn convert_to_comment(text: &str) -> String {
    let is_safe = |symbol: char| symbol.is_alphanumeric() || " .,:;_-+=()[]<>%#^/".contains(symbol);
    text.chars().map(|symbol| if is_safe(symbol) { symbol } else { '_' }).collect()
}
