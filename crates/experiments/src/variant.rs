//! One combination of a problem, an agent and settings.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// New values for some settings. A dotted key, such as `exploration.rate`, names a nested one.
pub type Changes = serde_json::Map<String, Value>;

/// A [`Case`](crate::Case) at one point of its grid.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Variant {
    /// The problem's name.
    pub problem: String,
    /// The agent's name.
    pub agent: String,
    /// The settings that were varied.
    pub changes: Changes,
    /// Every setting, resolved.
    pub settings: Value,
}

impl Variant {
    /// The agent and the settings that were varied, as in `sarsa, step_size = 0.5`.
    pub fn label(&self) -> String {
        let changes = self.changes.iter().map(|(key, value)| format!(", {key} = {}", format_value(value)));
        self.agent.clone() + &changes.collect::<String>()
    }

    /// The resolved value of the setting with the dotted `key`.
    pub fn find_setting(&self, key: &str) -> Option<&Value> {
        self.settings.pointer(&convert_to_pointer(key))
    }

    /// Each resolved setting that is not null, with its dotted key.
    pub(crate) fn list_settings(&self) -> Vec<(String, &Value)> {
        list_leaves(String::new(), &self.settings)
    }
}

impl fmt::Display for Variant {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} on {}", self.label(), self.problem)
    }
}

/// Formats a setting's value, without quotes around text.
pub(crate) fn format_value(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), Into::into)
}

/// Converts a dotted `key` to a JSON pointer.
pub(crate) fn convert_to_pointer(key: &str) -> String {
    format!("/{}", key.replace('.', "/"))
}

fn list_leaves(key: String, value: &Value) -> Vec<(String, &Value)> {
    match value {
        Value::Object(fields) => (fields.iter())
            .flat_map(|(field, value)| list_leaves(format!("{key}.{field}").trim_prefix('.').into(), value))
            .collect(),
        Value::Null => Vec::new(),
        _ => vec![(key, value)],
    }
}
