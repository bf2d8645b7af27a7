//! The application of the user's settings to typed defaults.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::values::{Settings, is_within, join_key};
use crate::error::{Error, Result};
use crate::suggestion::describe_unknown;

/// Applies the user's [`Settings`] to typed defaults, and records the resulting values.
pub(crate) struct Resolver<'a> {
    given: &'a Settings,
    resolved: Settings,
    consumed_keys: Vec<String>,
}

impl<'a> Resolver<'a> {
    pub fn new(given: &'a Settings) -> Self {
        Self { given, resolved: Settings::default(), consumed_keys: Vec::new() }
    }

    /// Applies the user's changes under `section` to `defaults`, which is a struct.
    pub fn resolve<T: Serialize + DeserializeOwned>(&mut self, section: &str, defaults: T) -> Result<T> {
        let mut tree = serde_json::to_value(&defaults).map_err(Error::input)?;
        let mut settings = defaults;
        let fields: Vec<String> = tree.as_object().into_iter().flat_map(Map::keys).cloned().collect();
        for field in fields {
            let key = join_key(section, &field);
            let Some(change) = self.given.get(&key) else { continue };
            apply_change(&key, &mut tree[&field], change)?;
            // Deserialising after each change attributes an error to its key.
            settings = T::deserialize(&tree)
                .map_err(|error| Error::setting(&key, format!("`{key}` cannot be {change}: {error}")))?;
            self.consumed_keys.push(key);
        }
        self.resolved.replace_fields(section, &settings);
        Ok(settings)
    }

    /// Whether the user has set `key`, or a key below it.
    pub fn is_given(&self, key: &str) -> bool {
        self.given.get(key).is_some()
    }

    /// The values in force so far, for a constructor that derives some of them.
    pub fn get_resolved_mut(&mut self) -> &mut Settings {
        &mut self.resolved
    }

    /// Completes the key of a setting error. A constructor names only its own field, such as `mass`,
    /// where the user wrote `problem.mass`.
    pub fn qualify_error(&self, error: Error) -> Error {
        let Error::Setting { key, message } = &error else { return error };
        let field = key.split('.').next().unwrap_or_default();
        if self.consumed_keys.iter().any(|consumed| consumed == field) {
            return error;
        }
        let suffix = format!(".{field}");
        let Some(section) = self.consumed_keys.iter().find_map(|consumed| consumed.strip_suffix(&suffix))
        else {
            return error;
        };
        let qualified = join_key(section, key);
        Error::setting(&qualified, message.replacen(&format!("`{key}"), &format!("`{qualified}"), 1))
    }

    /// Returns every setting in force. Fails if the user gave a key that no call consumed.
    pub fn finish(self) -> Result<Settings> {
        let is_consumed = |key: &str| self.consumed_keys.iter().any(|consumed| is_within(key, consumed));
        match self.given.entries().into_iter().find(|(key, _)| !is_consumed(key)) {
            None => Ok(self.resolved),
            Some((key, _)) if key == "problem.start" || key == "problem.goal" => {
                Err(Error::setting(&key, format!("`{key}`: only a robot on a map takes --start and --goal")))
            }
            Some((key, _)) => Err(reject_key(&key, self.resolved.entries().into_iter().map(|(key, _)| key))),
        }
    }
}

/// Replaces the parts of `value` that `change` specifies.
fn apply_change(key: &str, value: &mut Value, change: &Value) -> Result<()> {
    match (&mut *value, change) {
        // A table with a single key may be an enum variant, which a different variant replaces whole.
        (Value::Object(table), Value::Object(changes))
            if table.len() != 1 || changes.keys().all(|field| table.contains_key(field)) =>
        {
            for (field, change) in changes {
                let inner_key = join_key(key, field);
                let Some(inner) = table.get_mut(field) else {
                    return Err(reject_key(&inner_key, table.keys().map(|valid| join_key(key, valid))));
                };
                apply_change(&inner_key, inner, change)?;
            }
        }
        (Value::Array(list), Value::Number(_)) => *list = vec![change.clone()],
        // A count may be written as `1e4`.
        (_, Value::Number(number))
            if let Some(real) = number.as_f64()
                && real.fract() == 0.0
                && (1.0..1e15).contains(&real) =>
        {
            *value = (real as u64).into();
        }
        _ => *value = change.clone(),
    }
    Ok(())
}

fn reject_key(key: &str, valid_keys: impl Iterator<Item = String>) -> Error {
    Error::setting(key, describe_unknown("setting", key, valid_keys))
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;

    use super::*;

    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    #[serde(rename_all = "snake_case", deny_unknown_fields)]
    enum Selection {
        Greedy,
        Uniform { epsilon: f64 },
        Boltzmann { temperature: f64 },
    }

    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Example {
        discount: f64,
        capacity: usize,
        hidden: Vec<usize>,
        choice: Selection,
        limit: Option<u64>,
    }

    fn build_defaults() -> Example {
        let choice = Selection::Uniform { epsilon: 0.1 };
        Example { discount: 0.9, capacity: 5, hidden: vec![4], choice, limit: None }
    }

    fn resolve(section: &str, assignments: &[&str]) -> Result<Example> {
        let mut given = Settings::default();
        assignments.iter().try_for_each(|assignment| given.assign(assignment))?;
        let mut resolver = Resolver::new(&given);
        let example = resolver.resolve(section, build_defaults())?;
        resolver.finish().map(|_| example)
    }

    #[test]
    fn values_need_no_toml_punctuation() {
        let given = ["discount = .5", "capacity=1e4", "hidden=8,8", "limit=3", "choice.uniform.epsilon=1"];
        let choice = Selection::Uniform { epsilon: 1.0 };
        let expected =
            Example { discount: 0.5, capacity: 10_000, hidden: vec![8, 8], choice, limit: Some(3) };
        assert_eq!(resolve("", &given).unwrap(), expected);
        assert_eq!(resolve("", &["hidden=8"]).unwrap().hidden, [8]);
    }

    #[test]
    fn null_clears_an_optional_value() {
        let mut given = Settings::default();
        given.set_json("", serde_json::json!({"limit": null})).unwrap();
        let defaults = Example { limit: Some(3), ..build_defaults() };
        assert_eq!(Resolver::new(&given).resolve("", defaults).unwrap().limit, None);
    }

    #[test]
    fn one_variant_replaces_another() {
        assert_eq!(resolve("", &["choice=greedy"]).unwrap().choice, Selection::Greedy);
        for assignment in ["choice.boltzmann.temperature=2", "choice={boltzmann={temperature=2}}"] {
            assert_eq!(resolve("", &[assignment]).unwrap().choice, Selection::Boltzmann { temperature: 2.0 });
        }
    }

    #[test]
    fn errors_name_the_key() {
        let too_deep = format!("{}a=1", "a.".repeat(100_000));
        for (section, assignment, expected) in [
            ("", "discont=1", "unknown setting `discont`; did you mean `discount`?"),
            ("problem", "capacity=1", "did you mean `problem.capacity`?"),
            ("", "gamma=1", "did you mean `discount`?"),
            ("", "discount_rate=1", "unknown setting `discount_rate`"),
            ("", "discount=high", "`discount` cannot be \"high\""),
            ("", "discount=nan", "`discount` is NaN, but must be a finite number"),
            ("", "capacity=-1", "`capacity` cannot be -1"),
            ("", "capacity=2.5", "`capacity` cannot be 2.5"),
            ("", "discount", "KEY=VALUE"),
            ("", &too_deep, "16 deep at most"),
        ] {
            let message = resolve(section, &[assignment]).unwrap_err().to_string();
            assert!(message.contains(expected), "{message}");
        }
    }
}
