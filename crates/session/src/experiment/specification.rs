//! The keys that experiments and searches share: problems, agents, settings and budgets.

use std::collections::HashSet;
use std::path::{self, PathBuf};
use std::sync::Arc;

use experiments::Experiment;
use mdp_core::Budget;
use serde_json::Value;

use super::document::{Document, Field, Fields, Located};
use crate::error::{Error, Result};

/// The problems and agents of a document.
pub(super) struct Specification {
    pub common: Options,
    pub problems: Vec<Entry>,
    /// If it is empty, each problem has its default agent.
    pub agents: Vec<Entry>,
}

/// The keys that only an experiment has.
pub(super) struct Design {
    pub title: String,
    pub runs: usize,
    pub seed: u64,
}

/// One problem or one agent.
#[derive(Clone)]
pub(super) struct Entry {
    pub name: Located<String>,
    /// Its name in reports.
    pub label: String,
    pub options: Options,
}

/// The keys that the whole document, a problem and an agent all take.
#[derive(Clone, Default)]
pub(super) struct Options {
    pub settings: Vec<Assignment>,
    pub grid: Vec<Axis>,
    pub budget: Option<Budget>,
    /// The problem on which each run trains first.
    pub source: Option<Box<Entry>>,
}

/// The values that a grid gives one setting. Every variant shares them.
pub(super) type Axis = Located<Arc<[Value]>>;

/// The value of one setting.
#[derive(Clone)]
pub(super) struct Assignment {
    pub setting: Located<Value>,
    /// The absolute directory to which the value is relative, if it is a path.
    pub directory: PathBuf,
}

impl Specification {
    /// Reads what is left of the `root` table of `document`, and rejects any unknown key in it.
    pub fn parse(document: &Document, mut root: Fields<'_>) -> Result<Self> {
        let problems = root.take(&["problems", "problem"])?;
        let agents = root.take(&["agents", "agent"])?;
        let common = Options::parse(&mut root)?;
        root.finish()?;
        let problems =
            problems.ok_or_else(|| document.reject("`problems` is missing; `qlambda list` shows them"))?;
        let problems = Entry::parse_list(problems)?;
        let agents = agents.map_or(Ok(Vec::new()), Entry::parse_list)?;
        let case_count = problems.len() * agents.len().max(1);
        mdp_core::setting::check("problems × agents", case_count, 1..=Experiment::MAX_VARIANTS)
            .map_err(|error| document.reject(error))?;
        Ok(Self { common, problems, agents })
    }
}

impl Entry {
    fn parse_list(list: Field<'_>) -> Result<Vec<Self>> {
        let mut labels = HashSet::new();
        let parse_item = |item: Field<'_>| {
            let entry = Self::parse(&item)?;
            if !labels.insert(entry.label.to_lowercase()) {
                return Err(item.reject(format!("`{}` is listed twice; give one a `label`", entry.label)));
            }
            Ok(entry)
        };
        list.into_items()?.into_iter().map(parse_item).collect()
    }

    /// Parses a name, or a table with the key `name`.
    fn parse(field: &Field<'_>) -> Result<Self> {
        if !field.is_table() {
            let name: String = field.parse()?;
            return Ok(Self { label: name.clone(), name: field.locate(name), options: Options::default() });
        }
        let mut fields = field.to_fields()?;
        let name: Option<Located<String>> = fields.take_value(&["name"])?;
        let label = fields.take_value(&["label"])?;
        let options = Options::parse(&mut fields)?;
        fields.finish()?;
        let name = name.ok_or_else(|| field.reject("`name` is missing"))?;
        Ok(Self { label: label.map_or_else(|| name.value.clone(), |label| label.value), name, options })
    }
}

impl Options {
    fn parse(fields: &mut Fields<'_>) -> Result<Self> {
        let mut settings = fields.take(&["settings_file"])?.map_or(Ok(Vec::new()), read_settings_file)?;
        settings.extend(parse_assignments(fields.take_leaves("settings")?)?);
        Ok(Self {
            settings,
            grid: fields.take_leaves("grid")?.into_iter().map(parse_axis).collect::<Result<_>>()?,
            budget: fields.take(&["steps", "episodes"])?.map(parse_budget).transpose()?,
            source: fields.take(&["source"])?.map(parse_source).transpose()?,
        })
    }
}

/// The absolute directory of `document`.
pub(super) fn resolve_directory(document: &Document) -> Result<PathBuf> {
    path::absolute(PathBuf::from(".").join(document.get_directory())).map_err(Error::input)
}

fn read_settings_file(field: Field<'_>) -> Result<Vec<Assignment>> {
    let parent = field.get_document();
    let path = parent.get_directory().join(field.parse::<String>()?);
    let document = Document::load(&path, parent.loader.clone()).map_err(|error| field.reject(error))?;
    parse_assignments(document.parse_root()?.list_leaves()?)
}

fn parse_assignments(fields: Vec<Field<'_>>) -> Result<Vec<Assignment>> {
    let parse = |field: Field<'_>| {
        let directory = resolve_directory(field.get_document())?;
        Ok(Assignment { setting: field.locate(field.parse_setting()?), directory })
    };
    fields.into_iter().map(parse).collect()
}

fn parse_axis(field: Field<'_>) -> Result<Axis> {
    let axis = field.locate(());
    let values = field.into_items()?.iter().map(Field::parse_setting).collect::<Result<_>>()?;
    Ok(axis.replace_value(values))
}

/// A count may be written as `1e5`.
fn parse_budget(field: Field<'_>) -> Result<Budget> {
    let count: f64 = field.parse()?;
    if count < 1.0 || count.fract() != 0.0 {
        return Err(field.reject(format!("expected a positive integer, but found {count}")));
    }
    Ok(if field.get_key() == "steps" { Budget::Steps(count as u64) } else { Budget::Episodes(count as u64) })
}

fn parse_source(field: Field<'_>) -> Result<Box<Entry>> {
    let source = Entry::parse(&field)?;
    if source.options.source.is_some() || !source.options.grid.is_empty() {
        return Err(field.reject("a `source` takes neither a `grid` nor a `source` of its own"));
    }
    Ok(Box::new(source))
}
