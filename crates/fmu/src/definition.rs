//! A plant file with its names resolved against the FMU.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use expressions::{BoundExpression, Expression};
use files::Loader;
use mdp_core::{Dimension, Space};

use crate::archive::Archive;
use crate::description::ModelDescription;
use crate::error::Error;
use crate::plant_file::{Entry, PlantFile};
use crate::signals::SignalTable;

/// A signal that the plant sets, and the range of its values.
#[derive(Clone, Debug)]
pub(crate) struct Assignment {
    pub name: String,
    pub index: usize,
    pub range: Dimension,
}

/// A validated plant file and its FMU. Loading one runs none of the FMU's code.
#[derive(Clone, Debug)]
pub struct PlantDefinition {
    pub(crate) archive: Arc<Archive>,
    pub(crate) library_path: PathBuf,
    pub(crate) sample_time: f64,
    pub(crate) episode_steps: u64,
    pub(crate) signals: SignalTable,
    pub(crate) actions: Vec<Assignment>,
    pub(crate) randomization: Vec<Assignment>,
    pub(crate) observations: Vec<(Entry<BoundExpression>, Dimension)>,
    pub(crate) reward: Entry<BoundExpression>,
    pub(crate) failure_condition: Option<Entry<BoundExpression>>,
}

impl PlantDefinition {
    /// Reads the plant file at `path` and the FMU that it names.
    pub fn load(path: impl AsRef<Path>, loader: &Loader) -> Result<Self, Error> {
        let path = path.as_ref();
        let file = PlantFile::load(path, loader)?;
        let archive = Archive::load(&file.fmu_path, loader)?;
        let library_path = archive.find_library()?;
        let mut resolver = Resolver { path, model: &archive.description, signals: SignalTable::new() };

        let actions =
            file.actions.iter().map(|entry| resolver.resolve_action(entry)).collect::<Result<_, _>>()?;
        let randomization: Vec<_> = file
            .randomization
            .iter()
            .map(|entry| resolver.resolve_sampled(entry))
            .collect::<Result<_, _>>()?;
        let mut observations = Vec::new();
        for (entry, range) in &file.observations {
            observations.push((resolver.resolve_observation(entry, *range)?, *range));
        }
        let reward = resolver.bind_expression(&file.reward)?;
        let failure_condition =
            file.failure_condition.map(|entry| resolver.bind_expression(&entry)).transpose()?;

        // A sampled name that neither the FMU nor an expression uses is a misspelling.
        let expressions =
            observations.iter().map(|(entry, _)| entry).chain([&reward]).chain(&failure_condition);
        let operands: Vec<usize> = expressions.flat_map(|entry| entry.value.get_indices()).copied().collect();
        let is_used = |index| {
            resolver.signals.ports.iter().any(|port| port.indices.contains(index)) || operands.contains(index)
        };
        if let Some((entry, _)) =
            file.randomization.iter().zip(&randomization).find(|(_, sampled)| !is_used(&sampled.index))
        {
            let cause = resolver.signals.describe_unknown(resolver.model, &entry.name);
            return Err(entry.reject(path, format!("no expression uses it, and {cause}")));
        }
        Ok(Self {
            signals: resolver.signals,
            archive: Arc::new(archive),
            library_path,
            sample_time: file.sample_time,
            episode_steps: file.episode_steps,
            actions,
            randomization,
            observations,
            reward,
            failure_condition,
        })
    }

    /// The range of each observation.
    pub fn get_observation_space(&self) -> Space {
        Space::Continuous(self.observations.iter().map(|(_, range)| *range).collect())
    }

    /// The limits of each action.
    pub fn get_action_space(&self) -> Space {
        Space::Continuous(self.actions.iter().map(|action| action.range).collect())
    }

    /// The name of each observation.
    pub fn get_observation_names(&self) -> Vec<String> {
        self.observations.iter().map(|(entry, _)| entry.name.clone()).collect()
    }

    /// The name of each action.
    pub fn get_action_names(&self) -> Vec<String> {
        self.actions.iter().map(|action| action.name.clone()).collect()
    }

    /// The time between two steps, in seconds.
    pub fn get_sample_time(&self) -> f64 {
        self.sample_time
    }

    /// The number of steps after which an episode is truncated.
    pub fn get_episode_steps(&self) -> u64 {
        self.episode_steps
    }
}

struct Resolver<'a> {
    path: &'a Path,
    model: &'a ModelDescription,
    signals: SignalTable,
}

impl Resolver<'_> {
    fn resolve_action(&mut self, entry: &Entry<Dimension>) -> Result<Assignment, Error> {
        let reject = |cause: String| entry.reject(self.path, cause);
        let Some((index, port)) = self.signals.resolve_variable(self.model, &entry.name).map_err(reject)?
        else {
            return Err(reject(self.signals.describe_unknown(self.model, &entry.name)));
        };
        if !port.variable.is_tunable() {
            let (variability, causality) = (&port.variable.variability, &port.variable.causality);
            return Err(reject(format!(
                "an action must be an input or a tunable parameter, but this is a {variability} {causality} variable"
            )));
        }
        port.is_action = true;
        self.assign_range(entry, index)
    }

    fn resolve_sampled(&mut self, entry: &Entry<Dimension>) -> Result<Assignment, Error> {
        let reject = |cause: String| entry.reject(self.path, cause);
        let index = match self.signals.resolve_variable(self.model, &entry.name).map_err(reject)? {
            None => self.signals.define_name(&entry.name),
            Some((index, port)) if port.variable.is_initialisable() || port.variable.is_tunable() => {
                port.is_randomised = true;
                index
            }
            Some(_) => {
                return Err(reject(
                    "the FMU computes this variable or holds it constant, so it cannot be set".into(),
                ));
            }
        };
        self.assign_range(entry, index)
    }

    fn assign_range(&mut self, entry: &Entry<Dimension>, index: usize) -> Result<Assignment, Error> {
        let (range, declared) = (entry.value, self.signals.ranges[index]);
        if !(declared.low <= range.low && range.high <= declared.high && range.is_bounded()) {
            let (Dimension { low, high, .. }, Dimension { low: min, high: max, .. }) = (range, declared);
            return Err(entry
                .reject(self.path, format!("[{low}, {high}] is outside the allowed range, [{min}, {max}]")));
        }
        self.signals.ranges[index] = range;
        Ok(Assignment { name: entry.name.clone(), index, range })
    }

    fn resolve_observation(
        &mut self,
        entry: &Entry<Expression>,
        range: Dimension,
    ) -> Result<Entry<BoundExpression>, Error> {
        let mut bound = self.bind_expression(entry)?;
        // Where the observation is a signal itself, its range is that signal's.
        if let [index] = *bound.value.get_indices() {
            let is_identity =
                [0.37, -5.3].into_iter().all(|probe| bound.value.evaluate(&vec![probe; index + 1]) == probe);
            if is_identity && range.is_bounded() {
                self.signals.ranges[index] = range;
            }
        }
        Ok(bound)
    }

    fn bind_expression(&mut self, entry: &Entry<Expression>) -> Result<Entry<BoundExpression>, Error> {
        let bound = entry.value.clone().bind(|name| self.signals.resolve_name(self.model, name));
        Ok(entry.replace_value(bound.map_err(|cause| entry.reject(self.path, cause))?))
    }
}
