//! One agent on one problem, and the settings to try.

use std::sync::Arc;

use itertools::Itertools;
use mdp_core::SettingError;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::error::{Error, Failure};
use crate::record::Record;
use crate::variant::{Changes, Variant, convert_to_pointer};

/// Executes the run with the given seed.
pub(crate) type Runner<'a> = Box<dyn Fn(u64) -> Result<Record, Failure> + Send + Sync + 'a>;

/// Returns the resolved settings for some changes, and the runner that uses them.
type Resolver<'a> = dyn Fn(&Changes) -> Result<(Value, Runner<'a>), Failure> + Send + Sync + 'a;

/// One agent on one problem: a function from settings and a seed to a [`Record`].
///
/// The function must derive all of its randomness from the seed. If it fails or panics, that run is
/// recorded as failed and the others continue. The [crate's example](crate) builds a case.
#[derive(Clone)]
#[must_use]
pub struct Case<'a> {
    problem: String,
    agent: String,
    grid: Vec<(String, Vec<Value>)>,
    resolver: Arc<Resolver<'a>>,
}

impl<'a> Case<'a> {
    /// A case whose `settings` are any serialisable struct, or `()`. They are stored with each run.
    pub fn new<S: Clone + Serialize + DeserializeOwned + Send + Sync + 'a>(
        problem: impl Into<String>,
        agent: impl Into<String>,
        settings: S,
        run: impl Fn(&S, u64) -> Result<Record, Failure> + Send + Sync + 'a,
    ) -> Self {
        Self::with_resolver(problem, agent, move |changes| apply_changes(&settings, changes), run)
    }

    /// A case whose function `resolve` converts [`Changes`] to settings, or rejects them before any
    /// run starts.
    pub fn with_resolver<S: Serialize + Send + Sync + 'a>(
        problem: impl Into<String>,
        agent: impl Into<String>,
        resolve: impl Fn(&Changes) -> Result<S, Failure> + Send + Sync + 'a,
        run: impl Fn(&S, u64) -> Result<Record, Failure> + Send + Sync + 'a,
    ) -> Self {
        let run = Arc::new(run);
        let resolver = move |changes: &Changes| {
            let settings = resolve(changes)?;
            let serialized = serde_json::to_value(&settings)?;
            let run = Arc::clone(&run);
            Ok((serialized, Box::new(move |seed| run(&settings, seed)) as Runner<'a>))
        };
        Self { problem: problem.into(), agent: agent.into(), grid: Vec::new(), resolver: Arc::new(resolver) }
    }

    /// Tries each of `values` for the setting `key`, in every combination with the others varied.
    pub fn vary(
        mut self,
        key: impl Into<String>,
        values: impl IntoIterator<Item = impl Into<Value>>,
    ) -> Self {
        let key = key.into();
        self.grid.retain(|(varied_key, _)| *varied_key != key);
        self.grid.push((key, values.into_iter().map(Into::into).collect()));
        self
    }

    pub(crate) fn count_variants(&self) -> usize {
        self.grid.iter().map(|(_, values)| values.len()).fold(1, usize::saturating_mul)
    }

    /// Every combination of the grid, with the last key changing fastest.
    pub(crate) fn expand_grid(&self) -> Result<Vec<Changes>, SettingError> {
        if let Some((key, _)) = self.grid.iter().find(|(_, values)| values.is_empty()) {
            return Err(SettingError::new(key, "an empty list", "given at least one value"));
        }
        let axes =
            self.grid.iter().map(|(key, values)| values.iter().map(|value| (key.clone(), value.clone())));
        Ok(axes.multi_cartesian_product().map(Changes::from_iter).collect())
    }

    pub(crate) fn resolve_variant(&self, changes: Changes) -> Result<(Variant, Runner<'a>), Error> {
        let variant = self.build_unresolved_variant(changes);
        match (self.resolver)(&variant.changes) {
            Ok((settings, runner)) => Ok((Variant { settings, ..variant }, runner)),
            Err(cause) => Err(Error::Case { case: variant.to_string(), cause }),
        }
    }

    pub(crate) fn build_unresolved_variant(&self, changes: Changes) -> Variant {
        Variant { problem: self.problem.clone(), agent: self.agent.clone(), changes, settings: Value::Null }
    }
}

fn apply_changes<S>(settings: &S, changes: &Changes) -> Result<S, Failure>
where
    S: Clone + Serialize + DeserializeOwned,
{
    if changes.is_empty() {
        return Ok(settings.clone());
    }
    let mut settings = serde_json::to_value(settings)?;
    for (key, value) in changes {
        match settings.pointer_mut(&convert_to_pointer(key)) {
            Some(setting) => *setting = value.clone(),
            None => return Err(format!("there is no setting `{key}` in {settings}").into()),
        }
    }
    Ok(serde_json::from_value(settings)?)
}
