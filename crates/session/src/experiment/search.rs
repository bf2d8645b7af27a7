//! A search over one agent's settings on one problem.

use std::path::Path;

use experiments::tune::{self, Range, Search, Tuned};
use mdp_core::Note;
use serde_json::json;

use super::document::{Document, Field, Fields, Located};
use super::measurement::OBJECTIVES;
use super::runner::{ExperimentOptions, Runner};
use super::specification::Specification;
use crate::error::{Error, Result};
use crate::settings::{Settings, is_within};
use crate::suggestion::describe_unknown;

/// The settings under `problem` that affect only training, and not the test.
const TRAINING_ONLY_KEYS: [&str; 2] = ["problem.least_visited_starts", "problem.opponent"];

/// The result of [`tune_settings`].
#[non_exhaustive]
pub struct Tuning {
    /// The search and its closing test.
    pub tuned: Tuned,
    /// The specification's settings, with the winner's if there is a winner.
    pub settings: Settings,
}

impl Tuning {
    /// The file in the output directory that holds [`settings`](Self::settings).
    pub const SETTINGS_FILE_NAME: &str = "settings.toml";
}

/// Runs the search that `document` specifies.
///
/// With an `output_directory`, it resumes from the runs stored there, and writes the report, the CSV
/// files and `settings.toml`. An existing `settings.toml` is never replaced.
pub fn tune_settings(
    document: &Document,
    output_directory: Option<&Path>,
    options: &ExperimentOptions<'_>,
) -> Result<Tuning> {
    let mut root = document.parse_root()?.to_fields()?;
    let search_settings = parse_search_settings(&mut root)?;
    let ranges = root.take_leaves("ranges")?;
    let mut runner = Runner::new(document, &Specification::parse(document, root)?, options)?;
    let ranges: Vec<Located<Range>> = ranges.iter().map(parse_range).collect::<Result<_>>()?;
    let [case] = &mut runner.cases[..] else {
        return Err(document.reject("a search takes one `problem` and one `agent`"));
    };
    if let Some(axis) = case.axes.first() {
        return Err(axis.reject("a search takes `ranges`, not a `grid`"));
    }
    if ranges.is_empty() {
        return Err(document.reject("`ranges` is missing; `qlambda tune --help` shows an example"));
    }
    case.axes = ranges.iter().map(|range| range.replace_value([].into())).collect();
    // Episodes differ in length, so counting them would favour settings that waste steps.
    runner.lists_steps_first = true;
    runner.complete_cases()?;

    let case = &runner.cases[0];
    let search = Search::new(runner.build_case(case), search_settings);
    let search = ranges.into_iter().fold(search, |search, range| search.range(range.key, range.value));
    search.resolve_start().map_err(|error| runner.convert_error(error))?;
    let search = search.options(runner.start_runs(output_directory)?);
    let tuned = match output_directory {
        Some(directory) => {
            check_directory(directory)?;
            search.run_in(directory)
        }
        None => search.run(),
    };
    let mut tuned = tuned.map_err(|error| runner.convert_error(error))?;
    let settings = case.apply_changes(&tuned.winner).build_request()?.settings;
    if let Some(directory) = output_directory {
        tuned.test.notes.extend(write_settings(&directory.join(Tuning::SETTINGS_FILE_NAME), &settings)?);
    }
    runner.report_notes(&tuned.test.notes);
    Ok(Tuning { tuned, settings })
}

fn parse_search_settings(root: &mut Fields<'_>) -> Result<tune::Settings> {
    let mut settings = tune::Settings::default();
    let mut counts = Vec::new();
    for (key, count) in [
        ("population", &mut settings.population),
        ("generations", &mut settings.generations),
        ("runs", &mut settings.runs),
        ("test_runs", &mut settings.test_runs),
    ] {
        if let Some(given) = root.take_value(&[key])? {
            *count = counts.push_mut(given).value;
        }
    }
    if let Err(error) = settings.check() {
        return Err(match counts.iter().find(|count| count.key == error.field()) {
            Some(count) => count.reject(error),
            None => error.into(),
        });
    }
    if let Some(objective) = root.take_value::<String>(&["objective"])? {
        let name = settings.objective.insert(objective.value.replace('_', " "));
        if !OBJECTIVES.contains(&name.as_str()) {
            return Err(objective.reject(describe_unknown("objective", name, OBJECTIVES)));
        }
    }
    settings.seed = root.take_value(&["seed"])?.map_or_default(|seed| seed.value);
    Ok(settings)
}

/// Parses `key = [low, high]` or `key.kind = [...]`. The result has the setting's own key.
fn parse_range(field: &Field<'_>) -> Result<Located<Range>> {
    const FORMS: &str =
        "expected [low, high], { log = [low, high] }, { integer = [low, high] } or { choice = [...] }";
    let (key, kind) = match field.get_key().rsplit_once('.') {
        Some((key, kind @ ("linear" | "log" | "integer" | "choice"))) => (key, kind),
        _ => (field.get_key(), "linear"),
    };
    if is_within(key, "problem") && !TRAINING_ONLY_KEYS.contains(&key) {
        return Err(
            field.reject(format!("`{key}` changes the test, which must be the same for all candidates"))
        );
    }
    let range: Range =
        serde_json::from_value(json!({ kind: field.parse_setting()? })).map_err(|_| field.reject(FORMS))?;
    let range = Located { key: key.into(), ..field.locate(range) };
    range.value.check(key).map_err(|error| range.reject(error))?;
    Ok(range)
}

/// Fails if `directory` has a `settings.toml` that no search wrote, since the result would not be written.
fn check_directory(directory: &Path) -> Result<()> {
    let path = directory.join(Tuning::SETTINGS_FILE_NAME);
    if path.exists() && !directory.join("experiment.json").exists() {
        return Err(Error::input(format!(
            "{} is not from a search; use another output directory",
            path.display()
        )));
    }
    Ok(())
}

/// Creates the file at `path`. Returns a note if it exists with other contents.
fn write_settings(path: &Path, settings: &Settings) -> Result<Option<Note>> {
    let text = toml::to_string(settings).map_err(Error::output)?;
    let is_created = files::create_new(path, text.as_bytes()).map_err(Error::output)?;
    let is_edited = !is_created && !std::fs::read(path).is_ok_and(|contents| contents == text.as_bytes());
    let message =
        format!("{} has been edited and is kept; delete it to get the search's settings", path.display());
    Ok(is_edited.then(|| Note::new("settings_kept", message)))
}
