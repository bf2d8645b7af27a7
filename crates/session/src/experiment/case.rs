//! One agent on one problem: from the layers of a specification to a request.

use std::path::{Path, PathBuf};

use experiments::Changes;
use itertools::Itertools;
use mdp_core::Budget;
use serde_json::Value;

use super::document::{Document, Located};
use super::specification::{Assignment, Axis, Entry, Specification, resolve_directory};
use crate::error::{Error, Result};
use crate::settings::{PATH_KEYS, Settings, is_within};
use crate::setup::Request;

/// One agent on one problem, with the lines of the specification that describe them.
#[derive(Clone)]
pub(super) struct CaseSpecification {
    pub problem: Located<String>,
    pub problem_label: String,
    pub agent: Option<Located<String>>,
    /// The agent's name in reports. It is empty until a default agent has been resolved.
    pub agent_label: String,
    /// A later assignment overrides an earlier one.
    pub assignments: Vec<Assignment>,
    /// The settings that differ between variants, with the values of the grid if there is one.
    pub axes: Vec<Axis>,
    pub budget: Option<Budget>,
    /// The problem on which each run trains first.
    pub source: Option<Entry>,
    /// The absolute directory of the specification.
    pub directory: PathBuf,
}

impl CaseSpecification {
    /// Every agent on every problem. `resolve_name` converts a problem's name to that of a request.
    pub fn list_cases(
        document: &Document,
        specification: &Specification,
        resolve_name: impl Fn(&str) -> String,
    ) -> Result<Vec<Self>> {
        let directory = resolve_directory(document)?;
        let mut agents = specification.agents.iter().map(Some).collect_vec();
        if agents.is_empty() {
            agents.push(None);
        }
        let pairs = specification.problems.iter().cartesian_product(agents);
        Ok(pairs
            .map(|(problem, agent)| {
                Self::merge_layers(specification, problem, agent, &directory, &resolve_name)
            })
            .collect())
    }

    /// The agent's options override the problem's, which override the common ones.
    fn merge_layers(
        specification: &Specification,
        problem: &Entry,
        agent: Option<&Entry>,
        directory: &Path,
        resolve_name: &dyn Fn(&str) -> String,
    ) -> Self {
        let mut case = Self {
            problem: problem.name.replace_value(resolve_name(&problem.name.value)),
            problem_label: problem.label.clone(),
            agent: agent.map(|agent| agent.name.clone()),
            agent_label: agent.map_or_default(|agent| agent.label.clone()),
            assignments: Vec::new(),
            axes: Vec::new(),
            budget: None,
            source: None,
            directory: directory.into(),
        };
        let mut source = None;
        for layer in
            [&specification.common, &problem.options].into_iter().chain(agent.map(|agent| &agent.options))
        {
            let assigned_keys = layer.settings.iter().map(|assignment| &assignment.setting.key);
            let keys = assigned_keys.chain(layer.grid.iter().map(|axis| &axis.key)).collect_vec();
            case.axes.retain(|axis| !keys.contains(&&axis.key));
            case.axes.extend_from_slice(&layer.grid);
            case.assignments.extend_from_slice(&layer.settings);
            case.budget = layer.budget.or(case.budget);
            source = layer.source.as_deref().or(source);
        }
        case.source = source.map(|source| Entry {
            name: source.name.replace_value(resolve_name(&source.name.value)),
            ..source.clone()
        });
        case
    }

    /// The training that precedes this one. It has the same agent and the same settings, except those
    /// that describe the target problem.
    pub fn derive_source(&self) -> Option<Self> {
        let source = self.source.as_ref()?;
        let inherited = self.assignments.iter().filter(|assignment| is_inherited(&assignment.setting.key));
        Some(Self {
            problem: source.name.clone(),
            problem_label: source.label.clone(),
            assignments: inherited.chain(&source.options.settings).cloned().collect(),
            budget: source.options.budget,
            source: None,
            ..self.clone()
        })
    }

    /// This case at one point of its grid or its ranges.
    pub fn apply_changes(&self, changes: &Changes) -> Self {
        let mut case = Self { axes: Vec::new(), ..self.clone() };
        for axis in &self.axes {
            if let Some(value) = changes.get(&axis.key) {
                case.assign(axis.replace_value(value.clone()));
            }
        }
        case
    }

    pub fn assign(&mut self, setting: Located<Value>) {
        self.assignments.push(Assignment { setting, directory: self.directory.clone() });
    }

    /// Paths in the request's settings are absolute.
    pub fn build_request(&self) -> Result<Request> {
        let mut settings = Settings::default();
        for Assignment { setting, directory } in &self.assignments {
            settings.set_json(&setting.key, setting.value.clone()).map_err(|error| setting.reject(error))?;
            // The paths of earlier assignments are absolute already, and so do not change.
            settings.rebase_paths(directory);
        }
        let agent = self.agent.as_ref().map(|agent| agent.value.clone());
        Ok(Request { agent, settings, ..Request::new(&self.problem.value) })
    }

    /// Replaces the absolute paths in resolved `settings` with those that the user wrote, which are
    /// the same on every machine.
    pub fn restore_paths(&self, settings: &mut Settings) -> Result<()> {
        let mut paths =
            self.assignments.iter().map(|assignment| &assignment.setting).filter(|setting| is_path(setting));
        paths.try_for_each(|path| settings.set_json(&path.key, path.value.clone()))
    }

    /// Adds the file and line of the value that a configuration `error` is about.
    pub fn locate_error(&self, error: Error) -> Error {
        let mut settings = self.assignments.iter().rev().map(|assignment| &assignment.setting);
        let setting = match &error {
            Error::Agent(_) if let Some(agent) = &self.agent => return agent.reject(error),
            Error::Setting { key, .. } => {
                settings.find(|setting| is_within(&setting.key, key) || is_within(key, &setting.key))
            }
            // An input is the problem's file, unless it is one that a setting names.
            Error::Input(cause) => settings.find(|setting| {
                is_path(setting)
                    && setting.value.as_str().is_some_and(|path| cause.to_string().contains(path))
            }),
            Error::Environment(_) | Error::Cancelled => return error,
            _ => None,
        };
        match setting {
            Some(setting) => setting.reject(error),
            None => self.problem.reject(error),
        }
    }
}

/// Whether a source problem takes the setting `key` from its target.
fn is_inherited(key: &str) -> bool {
    !["problem", "advice", "initial_values", "similarity"].iter().any(|section| is_within(key, section))
}

fn is_path(setting: &Located<Value>) -> bool {
    PATH_KEYS.contains(&setting.key.as_str())
}
