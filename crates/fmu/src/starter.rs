//! A first plant file for an FMU.

use crate::description::{ModelDescription, ScalarType, Variable};

/// The most elements of one array that are listed.
const MAX_ELEMENTS: usize = 64;

/// A plant file with every input as an action and every output as an observation, for the user to edit.
///
/// `fmu_path` is the path of the FMU relative to the plant file.
pub fn format_starter_plant(model: &ModelDescription, fmu_path: &str) -> String {
    let list_elements = |causality: &'static str| {
        let numeric = model.variables.iter().filter(|variable| variable.scalar_type.is_some());
        numeric.filter(move |variable| variable.causality == causality).flat_map(name_elements)
    };
    let sample_time =
        model.default_step_size.or(model.default_stop_time.map(|time| time / 200.0)).unwrap_or(0.1);
    let first_output =
        list_elements("output").next().map_or("time".into(), |(name, _)| format_operand(&name));
    let mut lines = vec![
        format!("fmu = {}", quote(fmu_path)),
        format!("sample_time = {sample_time:?}  # seconds between readings"),
        format!("episode_duration = {:?}  # seconds", model.default_stop_time.unwrap_or(200.0 * sample_time)),
        format!("reward = {}  # replace this with your own", quote(&format!("-abs({first_output})"))),
        "\n[actions]  # inputs or tunable parameters of the FMU, with their limits".into(),
    ];
    for (name, variable) in list_elements("input") {
        // No limits can be guessed for an integer or an enumeration.
        let is_float = matches!(variable.scalar_type, Some(ScalarType::Float32 | ScalarType::Float64));
        let prefix = if is_float || format_range(variable).is_some() { "" } else { "# " };
        let range =
            format_range(variable).unwrap_or_else(|| "[-1, 1]  # the FMU states no limits: set them".into());
        lines.push(format!("{prefix}{} = {range}{}", format_key(&name), format_comment(variable)));
    }
    lines.push("\n[observations]  # expressions, in order, with the range that matters".into());
    for (name, variable) in list_elements("output") {
        let range = format_range(variable).map_or_default(|range| format!(", range = {range}"));
        let value = quote(&format_operand(&name));
        lines.push(format!(
            "{} = {{ value = {value}{range} }}{}",
            format_key(&name),
            format_comment(variable)
        ));
    }
    lines.push("\n[randomization]  # sampled for each episode".into());
    for (name, variable) in list_elements("parameter").filter(|(_, variable)| variable.start.len() == 1) {
        let start = variable.start[0];
        lines.push(format!("# {} = [{start:?}, {start:?}]{}", format_key(&name), format_comment(variable)));
    }
    lines.join("\n") + "\n"
}

/// The name of a scalar, or of each element of an array.
fn name_elements(variable: &Variable) -> Vec<(String, &Variable)> {
    let mut subscripts = vec![String::new()];
    for &length in &variable.shape {
        let extended =
            subscripts.iter().flat_map(|prefix| (1..=length).map(move |index| format!("{prefix},{index}")));
        subscripts = extended.take(MAX_ELEMENTS).collect();
    }
    let format_suffix =
        |subscript: &str| subscript.strip_prefix(',').map_or_default(|list| format!("[{list}]"));
    subscripts
        .iter()
        .map(|subscript| (format!("{}{}", variable.name, format_suffix(subscript)), variable))
        .collect()
}

fn format_range(variable: &Variable) -> Option<String> {
    match (variable.scalar_type, variable.min, variable.max) {
        (Some(ScalarType::Boolean), ..) => Some("[0, 1]".into()),
        (_, Some(min), Some(max)) if min < max && max - min < 1e30 => Some(format!("[{min:?}, {max:?}]")),
        _ => None,
    }
}

fn format_comment(variable: &Variable) -> String {
    let unit = variable.unit.as_ref().map_or_default(|unit| format!(" ({unit})"));
    let text = format!("{}{unit}", variable.description).replace(char::is_control, " ");
    if text.is_empty() { text } else { format!("  # {}", text.trim()) }
}

fn is_identifier(name: &str) -> bool {
    name.starts_with(|symbol: char| symbol.is_ascii_alphabetic())
        && name.chars().all(|symbol| symbol.is_ascii_alphanumeric() || symbol == '_')
}

fn format_key(name: &str) -> String {
    if is_identifier(name) { name.into() } else { quote(name) }
}

fn format_operand(name: &str) -> String {
    if is_identifier(name) { name.into() } else { format!("{{{name}}}") }
}

fn quote(text: &str) -> String {
    toml::Value::from(text.replace(char::is_control, " ")).to_string()
}
