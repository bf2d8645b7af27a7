//! Reading typed values from TOML, with the file and line of each.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use files::Loader;
use itertools::Itertools;
use serde::de::DeserializeOwned;
use toml::Spanned;
use toml::de::{DeTable, DeValue, ValueDeserializer};

use crate::error::{Error, Result};
use crate::settings::Settings;
use crate::suggestion::describe_unknown;

const MAX_FILE_BYTES: u64 = 1 << 20;

/// The text of a specification.
pub struct Document {
    text: String,
    path: Option<PathBuf>,
    newline_offsets: Vec<usize>,
    /// Has read this file, and reads the settings files that it names.
    pub(super) loader: Loader,
}

/// A value with its key and its position in a file, for error messages.
#[derive(Clone, Debug)]
pub(super) struct Located<T> {
    pub key: String,
    /// As in `a.toml, line 3`. It is empty for a document that is not a file.
    pub position: String,
    pub value: T,
}

/// A value that has yet to be parsed.
pub(super) struct Field<'a> {
    document: &'a Document,
    key: String,
    offset: usize,
    value: Spanned<DeValue<'a>>,
}

/// The fields of a table that have not been taken.
pub(super) struct Fields<'a> {
    remaining: Vec<Field<'a>>,
    known_keys: Vec<&'static str>,
}

impl Document {
    /// Reads a file of at most 1 MiB. Paths in it are relative to its directory.
    pub fn read(path: &Path) -> Result<Self> {
        Self::load(path, Loader::default())
    }

    /// A specification that is not a file. Paths in it are relative to the working directory.
    pub fn parse(text: impl Into<String>) -> Self {
        let text = text.into();
        let newline_offsets = text.bytes().positions(|byte| byte == b'\n').collect();
        Self { text, path: None, newline_offsets, loader: Loader::default() }
    }

    /// As [`parse`](Self::parse), for a value with the structure of the file.
    pub fn from_value(specification: &impl serde::Serialize) -> Result<Self> {
        toml::to_string(specification).map(Self::parse).map_err(Error::input)
    }

    pub(super) fn load(path: &Path, loader: Loader) -> Result<Self> {
        let text = loader.read_text(path, MAX_FILE_BYTES).map_err(Error::input)?;
        Ok(Self { path: Some(path.into()), loader, ..Self::parse(text) })
    }

    pub(super) fn get_directory(&self) -> &Path {
        self.path.as_deref().and_then(Path::parent).unwrap_or(Path::new(""))
    }

    pub(super) fn get_file_stem(&self) -> Option<String> {
        Some(self.path.as_deref()?.file_stem()?.display().to_string())
    }

    pub(super) fn parse_root(&self) -> Result<Field<'_>> {
        let table = DeTable::parse(&self.text).map_err(|error| self.reject(error))?;
        let value = Spanned::new(table.span(), DeValue::Table(table.into_inner()));
        Ok(Field { document: self, key: String::new(), offset: 0, value })
    }

    /// An error about the whole document.
    pub(super) fn reject(&self, message: impl Display) -> Error {
        match &self.path {
            Some(path) => Error::input(format!("{}: {message}", path.display())),
            None => Error::input(message.to_string()),
        }
    }
}

impl<T> Located<T> {
    /// An error about this value, which names its position and its key.
    pub fn reject(&self, message: impl Display) -> Error {
        let message = message.to_string();
        let key = Some(format!("`{}`", self.key)).filter(|key| !message.contains(key));
        let prefix = [Some(&self.position), key.as_ref()]
            .into_iter()
            .flatten()
            .filter(|part| !part.is_empty())
            .join(", ");
        Error::input(if prefix.is_empty() { message } else { format!("{prefix}: {message}") })
    }

    /// Another `value` with this key and position.
    pub fn replace_value<U>(&self, value: U) -> Located<U> {
        Located { key: self.key.clone(), position: self.position.clone(), value }
    }
}

impl<'a> Field<'a> {
    pub fn get_key(&self) -> &str {
        &self.key
    }

    pub fn get_document(&self) -> &'a Document {
        self.document
    }

    pub fn is_table(&self) -> bool {
        self.value.get_ref().is_table()
    }

    /// `value`, with this field's key and position.
    pub fn locate<T>(&self, value: T) -> Located<T> {
        let line = 1 + self.document.newline_offsets.partition_point(|&newline| newline < self.offset);
        let position =
            self.document.path.as_ref().map_or_default(|path| format!("{}, line {line}", path.display()));
        Located { key: self.key.clone(), position, value }
    }

    pub fn reject(&self, message: impl Display) -> Error {
        self.locate(()).reject(message)
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        T::deserialize(ValueDeserializer::from(self.value.clone()))
            .map_err(|error| self.reject(error.message()))
    }

    /// Parses the value of a setting. NaN and the infinities are rejected, since JSON would make them null.
    pub fn parse_setting(&self) -> Result<serde_json::Value> {
        let value: toml::Value = self.parse()?;
        Settings::default().set(&self.key, &value).map_err(|error| self.reject(error))?;
        serde_json::to_value(value).map_err(|error| self.reject(error))
    }

    /// The items of a list that is not empty. Any other value is a list of one.
    pub fn into_items(self) -> Result<Vec<Self>> {
        let Some(items) = self.value.get_ref().as_array() else { return Ok(vec![self]) };
        if items.is_empty() {
            return Err(self.reject("the list is empty"));
        }
        let items = items.iter().cloned();
        Ok(items
            .map(|value| Self { key: self.key.clone(), offset: value.span().start, value, ..self })
            .collect())
    }

    /// The fields of a table, in the order of the file. In a key, `-` is equivalent to `_`.
    pub fn to_fields(&self) -> Result<Fields<'a>> {
        let Some(table) = self.value.get_ref().as_table() else {
            return Err(
                self.reject(format!("expected a table, but found {}", self.value.get_ref().type_str()))
            );
        };
        let fields = table.iter().map(|(key, value)| Self {
            document: self.document,
            key: key.get_ref().replace('-', "_"),
            offset: key.span().start,
            value: value.clone(),
        });
        Ok(Fields { remaining: fields.sorted_by_key(|field| field.offset).collect(), known_keys: Vec::new() })
    }

    /// The values at any depth in a table that are not tables, with dotted keys.
    pub fn list_leaves(&self) -> Result<Vec<Self>> {
        let mut leaves = Vec::new();
        for field in self.to_fields()?.remaining {
            if field.is_table() {
                let nested = field.list_leaves()?.into_iter();
                leaves.extend(nested.map(|leaf| Self { key: format!("{}.{}", field.key, leaf.key), ..leaf }));
            } else {
                leaves.push(field);
            }
        }
        Ok(leaves)
    }
}

impl<'a> Fields<'a> {
    /// Removes the field that has one of `keys`. It is an error if two do.
    pub fn take(&mut self, keys: &[&'static str]) -> Result<Option<Field<'a>>> {
        self.known_keys.extend(keys);
        let mut matches = self.remaining.extract_if(.., |field| keys.contains(&field.key.as_str()));
        match (matches.next(), matches.next()) {
            (Some(first), Some(second)) => Err(second.reject(format!("`{}` is already given", first.key))),
            (first, _) => Ok(first),
        }
    }

    pub fn take_value<T: DeserializeOwned>(&mut self, keys: &[&'static str]) -> Result<Option<Located<T>>> {
        self.take(keys)?.map(|field| Ok(field.locate(field.parse()?))).transpose()
    }

    pub fn take_leaves(&mut self, key: &'static str) -> Result<Vec<Field<'a>>> {
        self.take(&[key])?.map_or(Ok(Vec::new()), |field| field.list_leaves())
    }

    /// Fails if a field has not been taken.
    pub fn finish(self) -> Result<()> {
        match self.remaining.first() {
            Some(field) => Err(field.reject(describe_unknown("key", &field.key, &self.known_keys))),
            None => Ok(()),
        }
    }
}
