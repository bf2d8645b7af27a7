//! A request, and the context in which a family turns it into a typed configuration.

use std::any::Any;
use std::sync::Arc;

use files::{Loader, Manifest};
use mdp_core::{Cancellation, Note};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::environment::Spaces;
use crate::error::{Error, Result};
use crate::inputs::InputCache;
use crate::names::Named;
use crate::settings::{Resolver, Settings};

/// What to train, by name.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Request {
    /// A built-in name or the path of a problem file. For an environment of your own, any label.
    pub problem: String,
    /// The agent's name, or `None` for the problem's default.
    pub agent: Option<String>,
    /// The seed of all random numbers.
    pub seed: u64,
    /// Changes to the defaults of the agent and the problem.
    pub settings: Settings,
}

impl Request {
    /// `problem` with its default agent and settings, and seed 0.
    pub fn new(problem: impl Into<String>) -> Self {
        Self { problem: problem.into(), ..Self::default() }
    }
}

/// The inputs of [`Family::configure`](crate::family::Family::configure), and the record of what it used.
pub(crate) struct Setup<'a> {
    /// One of the family's built-in names, or a path with one of its extensions.
    pub problem: &'a str,
    /// The name of one of the family's agents.
    pub agent: &'static str,
    /// The spaces of the user's environment, if there is one.
    pub spaces: Option<&'a Spaces>,
    pub cancellation: &'a Cancellation,
    pub cache: &'a InputCache,
    pub resolver: Resolver<'a>,
    /// The setting `initial_values`, if it names a table. A family that reads such tables takes it.
    pub initial_table: Option<String>,
    /// The files read so far.
    pub inputs: Manifest,
    /// Qualifications of the input, which are reported with every result.
    pub notes: Vec<Note>,
}

impl Setup<'_> {
    pub fn parse_agent<T: Named>(&self) -> Result<T> {
        T::find(self.agent)
            .ok_or_else(|| Error::Agent(format!("`{}` does not apply to {}", self.agent, self.problem)))
    }

    pub fn parse_problem<T: Named>(&self) -> Result<T> {
        T::find(self.problem).ok_or_else(|| Error::Problem(format!("unknown problem `{}`", self.problem)))
    }

    /// Applies the user's changes under `section` to `defaults`, which is a struct. `section` is `""`
    /// for the agent's settings and `"problem"` for the problem's. A key that no call consumes is
    /// rejected afterwards.
    pub fn resolve<T: Serialize + DeserializeOwned>(&mut self, section: &str, defaults: T) -> Result<T> {
        self.resolver.resolve(section, defaults)
    }

    /// Parses an input once for each catalogue, and records the files that `parse` reads through the
    /// loader. `key` must identify everything that the result depends on: usually just the path.
    pub fn read_input<T: Any + Send + Sync>(
        &mut self,
        key: &str,
        parse: impl FnOnce(&Loader) -> Result<T>,
    ) -> Result<Arc<T>> {
        let (parsed, manifest) = self.cache.get_or_parse(key, parse)?;
        self.inputs.inputs.extend(manifest.inputs);
        Ok(parsed)
    }
}
