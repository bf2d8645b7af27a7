//! A learner whose environment is not part of the session: the user's own, or the FMU of a plant file.

use std::path::Path;
use std::sync::Arc;

use export::SignalNames;
use fmu::PlantDefinition;
use mdp_core::{Budget, Cancellation, Episode, Space};
use serde::{Deserialize, Serialize};

use super::interface::{Family, Listing, Simulation};
use crate::environment::{SingleStream, Spaces};
use crate::error::{Error, Result};
use crate::evaluation::{EvaluationOptions, Protocol, Trial};
use crate::learner::{
    AnyLearner, ControlAgent, ControlConfig, LearnerMut, TabularAgent, TabularConfig, TypedPolicy,
    encode_numbered_table,
};
use crate::names::Named;
use crate::settings::Settings;
use crate::setup::Setup;

/// The training after which a run without a budget stops.
const DEFAULT_BUDGET: Budget = Budget::Steps(100_000);

#[derive(Serialize, Deserialize)]
pub(crate) struct External {
    spaces: Spaces,
    learner: AnyLearner,
    #[serde(default)]
    signal_names: SignalNames,
}

pub(crate) struct ExternalConfig {
    spaces: Spaces,
    learner: LearnerConfig,
    plant: Option<Arc<PlantDefinition>>,
}

enum LearnerConfig {
    Continuous(ControlConfig),
    Discrete(ControlConfig),
    Tabular(TabularConfig),
}

impl External {
    /// The names of the agents that can learn in `spaces`, the default first.
    pub fn list_agents(spaces: &Spaces) -> Vec<(&'static str, &'static str)> {
        match (&spaces.observation, &spaces.action) {
            (Space::Discrete(_), _) => TabularAgent::list_where(|agent| !agent.is_advised()),
            (_, Space::Discrete(_)) => ControlAgent::list_all(),
            _ => ControlAgent::list_where(ControlAgent::supports_continuous_actions),
        }
    }
}

impl Family for External {
    type Config = ExternalConfig;
    type Policy = TypedPolicy;

    const NAME: &str = "external";

    fn get_listing() -> Listing {
        Listing {
            title: "Plant files, which name an FMU",
            problems: Vec::new(),
            extensions: vec!["toml"],
            agents: ControlAgent::list_where(ControlAgent::supports_continuous_actions),
        }
    }

    fn configure(setup: &mut Setup) -> Result<ExternalConfig> {
        let (spaces, plant) = match (setup.spaces, setup.problem) {
            (Some(spaces), _) => (spaces.clone(), None),
            (None, path) => {
                let plant = setup
                    .read_input(path, |loader| PlantDefinition::load(path, loader).map_err(Error::input))?;
                if plant.get_action_names().is_empty() {
                    return Err(Error::input(format!("{path}: `[actions]` must have at least one entry")));
                }
                (
                    Spaces { observation: plant.get_observation_space(), action: plant.get_action_space() },
                    Some(plant),
                )
            }
        };
        let learner = match (&spaces.observation, &spaces.action) {
            (Space::Discrete(_), _) => LearnerConfig::Tabular(TabularConfig::resolve(setup, &spaces)?),
            (_, Space::Discrete(_)) => {
                LearnerConfig::Discrete(ControlConfig::resolve::<usize>(setup, &spaces)?)
            }
            _ => LearnerConfig::Continuous(ControlConfig::resolve::<Vec<f64>>(setup, &spaces)?),
        };
        Ok(ExternalConfig { spaces, learner, plant })
    }

    fn build(
        ExternalConfig { spaces, learner, plant }: &ExternalConfig,
        seed: u64,
        _: &Cancellation,
    ) -> Result<Self> {
        let learner = match learner {
            LearnerConfig::Continuous(config) => AnyLearner::Continuous(config.build(spaces, seed)?),
            LearnerConfig::Discrete(config) => AnyLearner::Discrete(config.build(spaces, seed)?),
            LearnerConfig::Tabular(config) => AnyLearner::Tabular(config.build(spaces, seed)?.into()),
        };
        let signal_names = plant.as_ref().map_or_default(|plant| SignalNames {
            observations: plant.get_observation_names(),
            actions: plant.get_action_names(),
            sample_time: Some(plant.get_sample_time()),
        });
        Ok(Self { spaces: spaces.clone(), learner, signal_names })
    }

    fn build_simulation(config: &ExternalConfig) -> Result<Option<Simulation>> {
        let Some(plant) = &config.plant else { return Ok(None) };
        Ok(Some(Simulation {
            environment: Box::new(SingleStream(plant.instantiate(0).map_err(Error::input)?)),
            evaluation: EvaluationOptions {
                time_limit: plant.get_episode_steps(),
                ..EvaluationOptions::default()
            },
        }))
    }

    fn get_signal_names(&self) -> SignalNames {
        self.signal_names.clone()
    }

    fn adopt_signal_names(&mut self, names: &SignalNames) {
        if self.signal_names.actions.is_empty() {
            self.signal_names = names.clone();
        }
    }

    fn initialize_from(&mut self, source: &Self, policy: &TypedPolicy) -> Result<()> {
        if let (AnyLearner::Tabular(learner), TypedPolicy::Tabular(table)) = (&mut self.learner, policy) {
            return learner.set_initial_values(table);
        }
        match (&mut self.learner, &source.learner) {
            (AnyLearner::Continuous(learner), AnyLearner::Continuous(source)) => {
                learner.initialize_from(source)
            }
            (AnyLearner::Discrete(learner), AnyLearner::Discrete(source)) => learner.initialize_from(source),
            _ => Err(Error::Unsupported(
                "the earlier run is for other spaces, or of another kind of agent".into(),
            )),
        }
    }

    fn get_default_budget(&self) -> Budget {
        DEFAULT_BUDGET
    }

    fn get_protocol(&self) -> Protocol {
        Protocol { report_episodes: 1, test: None }
    }

    fn advance(&mut self, _: u64) -> Result<Option<Episode>> {
        Err(reject_missing_environment())
    }

    fn copy_policy(&self) -> Result<TypedPolicy> {
        self.learner.copy_policy()
    }

    fn run_trials(&self, _: &mut TypedPolicy, _: u64) -> impl Iterator<Item = Result<Trial>> {
        std::iter::once(Err(reject_missing_environment()))
    }

    fn encode_policy(&self, policy: &mut TypedPolicy, path: &Path) -> Result<Option<Vec<u8>>> {
        let TypedPolicy::Tabular(table) = policy else { return Ok(None) };
        encode_numbered_table(table, path).map(Some)
    }

    fn update_settings(&self, settings: &mut Settings) {
        self.learner.update_settings(settings);
    }

    fn get_spaces(&self) -> Option<Spaces> {
        Some(self.spaces.clone())
    }

    fn get_learner(&mut self) -> Option<LearnerMut<'_>> {
        Some(self.learner.as_mut())
    }

    fn convert_policy(policy: TypedPolicy) -> Option<TypedPolicy> {
        Some(policy)
    }
}

fn reject_missing_environment() -> Error {
    Error::Unsupported("the session does not contain its environment, and none was given".into())
}
