//! A tree of settings, addressed by dotted keys.

use std::fmt::Display;
use std::path::Path;

use files::Loader;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::error::{Error, Result};

const MAX_DEPTH: usize = 16;
const MAX_FILE_BYTES: u64 = 1 << 20;

/// The settings whose values are paths of input files.
pub(crate) const PATH_KEYS: [&str; 4] = ["advice.policy", "advice.heuristic", "initial_values", "similarity"];

/// Values by dotted key. An agent's settings are at the top level, and a problem's under `problem`.
///
/// ```
/// let mut settings = session::Settings::default();
/// settings.set("discount", 0.9)?;
/// settings.assign("problem.mass=2")?;
/// assert_eq!(serde_json::json!(settings).to_string(), r#"{"discount":0.9,"problem":{"mass":2}}"#);
/// # Ok::<(), session::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Settings(Map<String, Value>);

impl Settings {
    /// Reads a TOML file of settings, such as `qlambda tune` writes. Paths in it are relative to the file.
    pub fn read(path: &Path) -> Result<Self> {
        Self::load(path, &Loader::default())
    }

    /// As [`read`](Self::read), through `loader`.
    pub fn load(path: &Path, loader: &Loader) -> Result<Self> {
        let add_path = |error: &dyn Display| Error::input(format!("{}: {error}", path.display()));
        let text = loader.read_text(path, MAX_FILE_BYTES).map_err(Error::input)?;
        let table: toml::Table = text.parse().map_err(|error| add_path(&error))?;
        let mut settings = Self::default();
        settings.set("", table).map_err(|error| add_path(&error))?;
        settings.rebase_paths(path.parent().unwrap_or(path));
        Ok(settings)
    }

    /// Prefixes `directory` to each setting that is a relative path.
    pub fn rebase_paths(&mut self, directory: &Path) {
        for key in PATH_KEYS {
            if let Some(Value::String(path)) = self.get(key) {
                let rebased = directory.join(path).display().to_string();
                insert_value(&mut self.0, key, rebased.into());
            }
        }
    }

    /// Sets one dotted `key`, in which `-` is equivalent to `_`. A table sets each of its own keys
    /// below `key`.
    pub fn set(&mut self, key: &str, value: impl Serialize) -> Result<()> {
        // JSON would turn NaN and the infinities into null, so they are detected in TOML.
        let value = toml::Value::try_from(value)
            .map_err(|error| Error::setting(key, format!("setting `{key}`: {error}")))?;
        check_finite(key, &value)?;
        self.set_json(key, serde_json::to_value(value).map_err(Error::input)?)
    }

    /// As [`set`](Self::set), for JSON. Null clears an optional setting.
    pub fn set_json(&mut self, key: &str, value: Value) -> Result<()> {
        if key.split('.').count() > MAX_DEPTH {
            return Err(Error::setting(key, format!("settings may be nested {MAX_DEPTH} deep at most")));
        }
        match value {
            Value::Object(table) => {
                for (field, value) in table {
                    self.set_json(&join_key(key, &field), value)?;
                }
            }
            value => insert_value(&mut self.0, &key.replace('-', "_"), value),
        }
        Ok(())
    }

    /// Applies `KEY=VALUE` as `--set` does. The value is TOML, a list without its brackets, or plain text.
    pub fn assign(&mut self, assignment: &str) -> Result<()> {
        let Some((key, text)) = assignment.split_once('=') else {
            return Err(Error::setting(assignment, format!("`{assignment}` is not of the form KEY=VALUE")));
        };
        let text = text.trim();
        let value = (text.parse().ok())
            .or_else(|| text.parse().ok().map(toml::Value::Float))
            .or_else(|| format!("[{text}]").parse().ok().filter(|_| text.contains(',')));
        self.set(key.trim(), value.unwrap_or_else(|| text.into()))
    }

    /// Each dotted key with its value.
    pub fn entries(&self) -> Vec<(String, &Value)> {
        self.0.iter().flat_map(|(key, value)| collect_leaves(key.clone(), value)).collect()
    }

    /// The value of a dotted `key`.
    pub fn get(&self, key: &str) -> Option<&Value> {
        let mut components = key.split('.');
        let top_level = self.0.get(components.next()?)?;
        components.try_fold(top_level, |value, component| value.get(component))
    }

    /// Replaces the value of each field of the struct `settings` under `section`.
    pub(crate) fn replace_fields(&mut self, section: &str, settings: &impl Serialize) {
        let Ok(Value::Object(fields)) = serde_json::to_value(settings) else { return };
        for (field, value) in fields {
            insert_value(&mut self.0, &join_key(section, &field), value);
        }
    }
}

fn check_finite(key: &str, value: &toml::Value) -> Result<()> {
    match value {
        toml::Value::Table(table) => {
            table.iter().try_for_each(|(field, value)| check_finite(&join_key(key, field), value))
        }
        toml::Value::Array(items) => items.iter().try_for_each(|item| check_finite(key, item)),
        toml::Value::Float(number) if !number.is_finite() => {
            Err(Error::setting(key, format!("`{key}` is {number}, but must be a finite number")))
        }
        _ => Ok(()),
    }
}

fn insert_value(table: &mut Map<String, Value>, key: &str, value: Value) {
    let Some((first, rest)) = key.split_once('.') else {
        table.insert(key.into(), value);
        return;
    };
    let entry = table.entry(first).or_insert(Value::Null);
    let mut inner = if let Value::Object(inner) = entry.take() { inner } else { Map::new() };
    insert_value(&mut inner, rest, value);
    *entry = inner.into();
}

fn collect_leaves(key: String, value: &Value) -> Vec<(String, &Value)> {
    match value {
        Value::Object(table) => {
            table.iter().flat_map(|(field, inner)| collect_leaves(join_key(&key, field), inner)).collect()
        }
        leaf => vec![(key, leaf)],
    }
}

pub(super) fn join_key(section: &str, field: &str) -> String {
    if section.is_empty() { field.into() } else { format!("{section}.{field}") }
}

/// Whether `key` is `parent` or a key below it.
pub(crate) fn is_within(key: &str, parent: &str) -> bool {
    key.strip_prefix(parent).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}
