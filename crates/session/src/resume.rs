//! The comparison of a saved session with the arguments that are repeated to resume it.

use std::path::Path;

use files::Loader;
use mdp_core::Note;
use serde_json::Value;

use crate::catalogue::{Catalogue, find_built_in};
use crate::error::{Error, Result};
use crate::session::Session;
use crate::settings::{PATH_KEYS, Settings};
use crate::setup::Request;

/// The arguments given with a saved session. Each is optional, and must agree with the session.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ResumeRequest {
    /// The problem. For a session that does not contain its problem, this is the one to attach.
    pub problem: Option<String>,
    /// The agent's name.
    pub agent: Option<String>,
    /// The seed.
    pub seed: Option<u64>,
    /// Any of the settings.
    pub settings: Settings,
}

impl Session {
    /// Checks that `request` agrees with this loaded session, and attaches its problem if it has none.
    /// Files are compared by content, not by path. Returns the files that were read for that.
    pub fn prepare_resume(
        &mut self,
        request: &ResumeRequest,
        catalogue: &Catalogue,
    ) -> Result<files::Manifest> {
        if request.agent.as_deref().is_some_and(|agent| !agent.eq_ignore_ascii_case(self.get_agent())) {
            return Err(reject_change(format!("the agent {}", self.get_agent())));
        }
        if request.seed.is_some_and(|seed| seed != self.get_seed()) {
            return Err(reject_change(format!("the seed {}", self.get_seed())));
        }
        let saved = self.get_settings();
        for (key, given) in request.settings.entries() {
            match saved.get(&key) {
                Some(Value::String(_)) if PATH_KEYS.contains(&&*key) => {}
                Some(value) if is_equivalent(value, given) => {}
                Some(value) => return Err(reject_change(format!("{key}={value}"))),
                None => return Err(reject_change(format!("no setting `{key}`"))),
            }
        }
        match self.has_problem() {
            true => self.compare_problem(request, catalogue),
            false => self.attach_named_problem(request.problem.as_deref(), catalogue),
        }
    }

    /// Prepares an evaluation. A session that does not contain its problem can be evaluated on any
    /// `problem` with its spaces, such as a perturbed plant. Returns the files that were read.
    pub fn prepare_evaluation(
        &mut self,
        problem: Option<String>,
        catalogue: &Catalogue,
    ) -> Result<files::Manifest> {
        let (Some(name), false) = (&problem, self.has_problem()) else {
            return self.prepare_resume(&ResumeRequest { problem, ..ResumeRequest::default() }, catalogue);
        };
        let config = catalogue.configure(&Request::new(name))?;
        let inputs = config.get_inputs().clone();
        if !self.is_trained_on(&inputs) {
            let message =
                format!("the results are for {name}, which differs from the problem that was trained on");
            self.state.record.identity.notes.push(Note::new("other_problem", message));
        }
        self.attach_problem(config);
        Ok(inputs)
    }

    /// Whether `inputs` have the contents that the session was built from, if it was built from files.
    fn is_trained_on(&self, inputs: &files::Manifest) -> bool {
        self.get_inputs().inputs.is_empty() || self.get_inputs().has_same_contents(inputs)
    }

    /// Attaches `problem`, or else the built-in problem that the session's label names, if any. A file
    /// is opened only if the caller names it.
    fn attach_named_problem(
        &mut self,
        problem: Option<&str>,
        catalogue: &Catalogue,
    ) -> Result<files::Manifest> {
        let label = self.get_problem();
        let Some(problem) = problem.or(find_built_in(label).filter(|&name| name == label)) else {
            return Ok(files::Manifest::default());
        };
        let config = catalogue.configure(&Request::new(problem))?;
        let inputs = config.get_inputs().clone();
        if !self.is_trained_on(&inputs) {
            return Err(reject_change(format!("different contents of {label}")));
        }
        self.attach_problem(config);
        Ok(inputs)
    }

    /// Reads the files that `request` names, and compares them with those that the session was built from.
    fn compare_problem(&self, request: &ResumeRequest, catalogue: &Catalogue) -> Result<files::Manifest> {
        let saved_problem = self.get_problem();
        let problem = request.problem.as_deref().unwrap_or(saved_problem);
        if find_built_in(problem) != find_built_in(saved_problem) {
            return Err(reject_change(format!("the problem {saved_problem}")));
        }
        let names_problem_file = request.problem.is_some() && find_built_in(problem).is_none();
        if !names_problem_file && PATH_KEYS.iter().all(|key| request.settings.get(key).is_none()) {
            return Ok(files::Manifest::default());
        }
        let mut settings = Settings::default();
        for key in PATH_KEYS {
            if let Some(path) = request.settings.get(key) {
                settings.set_json(key, path.clone())?;
            }
        }
        if let Some(problem_settings) = self.get_settings().get("problem") {
            settings.set_json("problem", problem_settings.clone())?;
        }
        let agent = Some(self.get_agent().into());
        let config = catalogue.configure(&Request { agent, settings, ..Request::new(problem) })?;
        let saved_inputs = &self.get_inputs().inputs;
        // A file of format version 1 has no hashes, so its stored problem is compared instead.
        if saved_inputs.is_empty() && !config.has_same_problem(&*self.state.family) {
            return Err(reject_change(format!("different contents of {problem}")));
        }
        let is_changed = |input: &&files::Input| saved_inputs.iter().all(|saved| saved.hash != input.hash);
        match config.get_inputs().inputs.iter().find(is_changed).filter(|_| !saved_inputs.is_empty()) {
            Some(input) => Err(reject_change(format!("different contents of {}", input.path.display()))),
            None => Ok(config.get_inputs().clone()),
        }
    }

    /// Adds a note for each input file that still exists, but has changed since the session was built.
    pub fn note_changed_inputs(&mut self) {
        const CODE: &str = "input_changed";
        let identity = &mut self.state.record.identity;
        identity.notes.retain(|note| note.code != CODE);
        for input in &identity.inputs.inputs {
            if compute_file_hash(&input.path).is_some_and(|hash| hash != input.hash) {
                let path = input.path.display();
                let message = format!(
                    "{path} has changed since training began; the results are for its earlier contents"
                );
                identity.notes.push(Note::new(CODE, message));
            }
        }
    }
}

/// `None` if `path` is not a readable regular file.
fn compute_file_hash(path: &Path) -> Option<String> {
    let byte_count = path.metadata().ok().filter(|metadata| metadata.is_file())?.len();
    let loader = Loader::default();
    let Ok(()) = loader.read_with(path, byte_count, |_| Ok::<(), !>(())).ok()?;
    Some(loader.get_manifest().inputs.pop()?.hash)
}

fn reject_change(saved: String) -> Error {
    Error::Unsupported(format!("the saved session was trained with {saved}, which cannot be changed"))
}

/// Whether `given` resolves to `saved`: 1 equals 1.0 and `[1]`, and a setting may have single precision.
fn is_equivalent(saved: &Value, given: &Value) -> bool {
    match (saved, given) {
        (Value::Array(saved), Value::Array(given)) => {
            saved.len() == given.len()
                && saved.iter().zip(given).all(|(saved, given)| is_equivalent(saved, given))
        }
        (Value::Array(saved), Value::Number(_)) => matches!(&saved[..], [item] if is_equivalent(item, given)),
        (Value::Number(saved), Value::Number(given)) => {
            let [saved, given] = [saved, given].map(|number| number.as_f64().unwrap_or_default());
            saved == given || saved == f64::from(given as f32)
        }
        _ => saved == given,
    }
}
