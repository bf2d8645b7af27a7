//! The syntax of a plant file.

use std::path::{Path, PathBuf};

use expressions::Expression;
use files::Loader;
use mdp_core::Dimension;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IntoDeserializer};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::error::Error;

const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_EPISODE_STEPS: f64 = 1e9;

/// A named value and the line that it is on.
#[derive(Clone, Debug)]
pub struct Entry<T> {
    pub name: String,
    pub line: usize,
    pub value: T,
}

impl<T> Entry<T> {
    /// The error for this entry of the file at `path`.
    pub fn reject(&self, path: &Path, cause: impl std::fmt::Display) -> Error {
        Error::Invalid(format!(
            "{}, line {}: `{}`: {cause}",
            path.display(),
            self.line,
            self.name.escape_debug()
        ))
    }

    pub fn replace_value<U>(&self, value: U) -> Entry<U> {
        Entry { name: self.name.clone(), line: self.line, value }
    }
}

/// A plant file, before its names are resolved. Each list is in the order of the file.
pub struct PlantFile {
    pub fmu_path: PathBuf,
    pub sample_time: f64,
    pub episode_steps: u64,
    pub reward: Entry<Expression>,
    pub failure_condition: Option<Entry<Expression>>,
    pub actions: Vec<Entry<Dimension>>,
    pub observations: Vec<(Entry<Expression>, Dimension)>,
    pub randomization: Vec<Entry<Dimension>>,
}

type Value<'a> = Spanned<DeValue<'a>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ObservationTable {
    value: Option<String>,
    range: Option<Pair>,
}

/// Exactly two numbers. `toml` would ignore further elements in an `[f64; 2]`.
#[derive(Deserialize)]
#[serde(try_from = "Vec<f64>")]
struct Pair([f64; 2]);

impl TryFrom<Vec<f64>> for Pair {
    type Error = String;

    fn try_from(numbers: Vec<f64>) -> Result<Self, String> {
        let pair = numbers.as_array().copied().map(Self);
        pair.ok_or_else(|| {
            format!("{numbers:?} must be two numbers, [low, high], with a point as the decimal separator")
        })
    }
}

/// The text of a plant file and its path, for the locations of errors.
struct Source<'a> {
    path: &'a Path,
    line_starts: Vec<usize>,
}

impl PlantFile {
    pub fn load(path: &Path, loader: &Loader) -> Result<Self, Error> {
        const KEYS: [&str; 8] = [
            "fmu",
            "sample_time",
            "episode_duration",
            "reward",
            "failure_condition",
            "actions",
            "observations",
            "randomization",
        ];
        let text = loader.read_text(path, MAX_FILE_BYTES)?;
        let source =
            Source { path, line_starts: text.match_indices('\n').map(|(index, _)| index + 1).collect() };
        let root =
            DeTable::parse(&text).map_err(|error| Error::reject_file(path, error.to_string().trim_end()))?;
        let entries = source.list_entries(root.get_ref(), "", |_| true);
        if let Some(unknown) = entries.iter().find(|entry| !KEYS.contains(&entry.name.as_str())) {
            return Err(unknown.reject(path, format!("unknown key; a plant file has {}", KEYS.join(", "))));
        }
        let find = |name: &str| entries.iter().find(|entry| entry.name == name);
        let require =
            |name: &str| find(name).ok_or_else(|| Error::reject_file(path, format!("`{name}` is missing")));

        let sample_time = source.parse_duration(require("sample_time")?)?;
        let duration_entry = require("episode_duration")?;
        let episode_steps = source.parse_duration(duration_entry)? / sample_time;
        if !(1.0..=MAX_EPISODE_STEPS).contains(&episode_steps) {
            return Err(
                duration_entry.reject(path, format!("must be 1 to {MAX_EPISODE_STEPS} times `sample_time`"))
            );
        }
        let parse_action = |entry: &Entry<_>| source.parse_range(entry, source.parse_value::<Pair>(entry)?.0);
        let parse_sampled = |entry: &Entry<&Value>| match entry.value.get_ref() {
            DeValue::Array(_) => match source.parse_value::<Pair>(entry)?.0 {
                [low, high] if low == high && low.is_finite() => {
                    Ok(entry.replace_value(Dimension::new(low, low)))
                }
                range => source.parse_range(entry, range),
            },
            DeValue::Boolean(flag) => {
                Ok(entry.replace_value(Dimension::new(f64::from(*flag), f64::from(*flag))))
            }
            _ => source.parse_value(entry).map(|value| entry.replace_value(Dimension::new(value, value))),
        };
        Ok(Self {
            fmu_path: path.parent().unwrap_or(path).join(source.parse_value::<PathBuf>(require("fmu")?)?),
            sample_time,
            episode_steps: episode_steps.round() as u64,
            reward: source.parse_expression(require("reward")?)?,
            failure_condition: find("failure_condition")
                .map(|entry| source.parse_expression(entry))
                .transpose()?,
            actions: find("actions").map_or(Ok(vec![]), |table| source.parse_table(table, parse_action))?,
            observations: source
                .parse_table(require("observations")?, |entry| source.parse_observation(entry))?,
            randomization: find("randomization")
                .map_or(Ok(vec![]), |table| source.parse_table(table, parse_sampled))?,
        })
    }
}

impl Source<'_> {
    /// The entries of `table` in file order. TOML reads the name `a.b` as a nested table, so the tables
    /// that are not `is_leaf` are flattened again.
    fn list_entries<'a>(
        &self,
        table: &'a DeTable<'a>,
        prefix: &str,
        is_leaf: fn(&DeTable) -> bool,
    ) -> Vec<Entry<&'a Value<'a>>> {
        let mut entries = Vec::new();
        for (key, value) in table {
            let name = format!("{prefix}{}", key.get_ref());
            match value.get_ref() {
                DeValue::Table(inner) if !(inner.is_empty() || is_leaf(inner)) => {
                    entries.extend(self.list_entries(inner, &format!("{name}."), is_leaf));
                }
                _ => {
                    let line = self.line_starts.partition_point(|&start| start <= key.span().start) + 1;
                    entries.push(Entry { name, line, value });
                }
            }
        }
        entries.sort_by_key(|entry| entry.value.span().start);
        entries
    }

    fn parse_table<'a, T>(
        &self,
        entry: &Entry<&'a Value<'a>>,
        parse_entry: impl Fn(&Entry<&'a Value<'a>>) -> Result<T, Error>,
    ) -> Result<Vec<T>, Error> {
        let table =
            entry.value.get_ref().as_table().ok_or_else(|| entry.reject(self.path, "must be a table"))?;
        let is_leaf: fn(&DeTable) -> bool = match entry.name.as_str() {
            "observations" => |table| table.contains_key("value") || table.contains_key("range"),
            _ => |_| false,
        };
        let entries = self.list_entries(table, "", is_leaf);
        if entries.is_empty() && entry.name == "observations" {
            return Err(entry.reject(self.path, "must have at least one entry"));
        }
        entries.iter().map(parse_entry).collect()
    }

    fn parse_value<T: DeserializeOwned>(&self, entry: &Entry<&Value>) -> Result<T, Error> {
        T::deserialize(entry.value.clone().into_deserializer())
            .map_err(|error| entry.reject(self.path, error.message()))
    }

    fn parse_duration(&self, entry: &Entry<&Value>) -> Result<f64, Error> {
        let seconds: f64 = self.parse_value(entry)?;
        let is_valid = seconds > 0.0 && seconds.is_finite();
        is_valid
            .then_some(seconds)
            .ok_or_else(|| entry.reject(self.path, format!("is {seconds}, but must be positive")))
    }

    fn parse_range<T>(&self, entry: &Entry<T>, [low, high]: [f64; 2]) -> Result<Entry<Dimension>, Error> {
        let range = Dimension::new(low, high);
        if !(low < high && range.is_bounded()) {
            return Err(
                entry.reject(self.path, format!("[{low}, {high}] must be a finite range from low to high"))
            );
        }
        Ok(entry.replace_value(range))
    }

    fn parse_expression(&self, entry: &Entry<&Value>) -> Result<Entry<Expression>, Error> {
        self.parse_text(entry, &self.parse_value::<String>(entry)?)
    }

    fn parse_text<T>(&self, entry: &Entry<T>, text: &str) -> Result<Entry<Expression>, Error> {
        Ok(entry.replace_value(Expression::parse(text).map_err(|error| entry.reject(self.path, error))?))
    }

    /// An expression, a range for the variable of the entry's name, or a table of both.
    fn parse_observation(&self, entry: &Entry<&Value>) -> Result<(Entry<Expression>, Dimension), Error> {
        let ObservationTable { value, range } = match entry.value.get_ref() {
            DeValue::String(text) => ObservationTable { value: Some(text.to_string()), range: None },
            DeValue::Array(_) => ObservationTable { value: None, range: Some(self.parse_value(entry)?) },
            _ => self.parse_value(entry)?,
        };
        let range = match range.map(|pair| pair.0) {
            Some([low, high]) if low < high => Dimension::new(low, high),
            Some(range) => self.parse_range(entry, range)?.value,
            None => Dimension::unbounded(),
        };
        Ok((self.parse_text(entry, &value.unwrap_or_else(|| format!("{{{}}}", entry.name)))?, range))
    }
}
