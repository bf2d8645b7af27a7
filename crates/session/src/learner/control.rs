//! The learners for continuous observations, and their policies.

use std::marker::PhantomData;

use agents::process::{ProcessAgent, ProcessController, ProcessSettings, Wrapping};
use agents::{Action, Controller, NeuralQ, online};
use approx_fn::{Mlp, TileCoding};
use mdp_core::{Agent, AgentError, Cancellation, Environment, Legal, Policy, Space, Step, Transition};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use strum::{EnumIter, EnumMessage, IntoStaticStr};

use super::interface::{Learner, reject_advice};
use crate::environment::{Element, Spaces};
use crate::error::{Error, Result};
use crate::settings::Settings;
use crate::setup::Setup;

#[derive(Clone, Copy, PartialEq, EnumIter, EnumMessage, IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum ControlAgent {
    /// Neural-Q(λ) with replay
    NeuralQ,
    /// online Neural-Q(λ) on tiles; off-policy, or --set target=on-policy
    OnlineTiles,
    /// the same on a network
    OnlineMlp,
    /// linear Sarsa(λ) on tiles
    LinearSarsa,
}

impl ControlAgent {
    pub fn supports_continuous_actions(self) -> bool {
        self != Self::LinearSarsa
    }
}

/// `Vec<f64>` or `usize`.
pub(crate) trait ControlAction:
    Action<Borrowed: Element> + Send + Serialize + DeserializeOwned + 'static
{
}

impl<A: Action<Borrowed: Element> + Send + Serialize + DeserializeOwned + 'static> ControlAction for A {}

/// The validated settings of a [`ControlLearner`].
pub(crate) enum ControlConfig {
    Replay(agents::Settings),
    Process(agents::Settings, ProcessSettings),
    Tiles(online::Settings),
    Network(online::Settings),
}

impl ControlConfig {
    pub fn resolve<A: ControlAction>(setup: &mut Setup, spaces: &Spaces) -> Result<Self> {
        let config = match setup.parse_agent()? {
            ControlAgent::NeuralQ => {
                let settings = setup.resolve("", agents::Settings::default())?;
                match setup.resolve("", ProcessSettings::default())? {
                    process if process == ProcessSettings::default() => Self::Replay(settings),
                    process => Self::Process(settings, process),
                }
            }
            ControlAgent::OnlineTiles => Self::Tiles(setup.resolve("", online::Settings::default())?),
            ControlAgent::OnlineMlp => Self::Network(setup.resolve("", online::Settings::network())?),
            ControlAgent::LinearSarsa => Self::Tiles(setup.resolve("", online::Settings::sarsa())?),
        };
        // The constructor checks the ranges, and derives the defaults that depend on the spaces.
        config.build::<A>(spaces, 0)?.update_settings(setup.resolver.get_resolved_mut());
        Ok(config)
    }

    pub fn build<A: ControlAction>(&self, spaces: &Spaces, seed: u64) -> Result<ControlLearner<A>> {
        let declaration = SpaceDeclaration::<A>(spaces, PhantomData);
        Ok(match self {
            Self::Replay(settings) => {
                ControlLearner::Replay(NeuralQ::new(&declaration, settings.clone(), seed)?.into())
            }
            Self::Process(settings, process) => {
                let Spaces { observation, action } = spaces;
                ControlLearner::Process(
                    ProcessAgent::new(observation, action, process.clone(), settings.clone(), seed)?.into(),
                )
            }
            Self::Tiles(settings) => {
                ControlLearner::Tiles(online::Learner::tiles(&declaration, settings.clone(), seed)?.into())
            }
            Self::Network(settings) => ControlLearner::Network(
                online::Learner::network(&declaration, settings.clone(), seed)?.into(),
            ),
        })
    }
}

/// An environment that only declares its spaces, for the learners' constructors.
struct SpaceDeclaration<'a, A>(&'a Spaces, PhantomData<A>);

impl<A: Action> Environment for SpaceDeclaration<'_, A> {
    type Observation = [f64];
    type Action = A::Borrowed;
    type Error = ();

    fn reset(&mut self) -> Result<&[f64], ()> {
        Err(())
    }

    fn step(&mut self, _: &A::Borrowed) -> Result<Step<'_, [f64]>, ()> {
        Err(())
    }

    fn observation_space(&self) -> Space {
        self.0.observation.clone()
    }

    fn action_space(&self) -> Space {
        self.0.action.clone()
    }
}

/// A learner for continuous observations. `A` is `Vec<f64>` or `usize`.
#[derive(Serialize, Deserialize)]
#[serde(bound = "A: Action + Serialize + DeserializeOwned")]
pub enum ControlLearner<A: Action> {
    /// Neural-Q(λ) with replay.
    Replay(Box<NeuralQ<A>>),
    /// The same, with memory or a baseline.
    Process(Box<ProcessAgent<A>>),
    /// An online learner on tiles.
    Tiles(Box<online::Learner<A, TileCoding>>),
    /// An online learner on a network.
    Network(Box<online::Learner<A, Mlp>>),
}

impl<A: Action> ControlLearner<A> {
    /// A copy of the current greedy policy.
    pub fn copy_policy(&self) -> ControlPolicy<A> {
        match self {
            Self::Replay(agent) => ControlPolicy::Network(agent.policy()),
            Self::Process(agent) => ControlPolicy::Process(agent.build_controller().into()),
            Self::Tiles(agent) => ControlPolicy::Tiles(agent.policy()),
            Self::Network(agent) => ControlPolicy::Network(agent.policy()),
        }
    }

    /// Restarts this learner from the weights and scales of `source`.
    pub(crate) fn initialize_from(&mut self, source: &Self) -> Result<()> {
        match (self, source) {
            (Self::Replay(agent), Self::Replay(source)) => Ok(agent.initialize_from(source)?),
            (Self::Process(agent), Self::Process(source)) => Ok(agent.get_learner_mut().initialize_from(source.get_learner())?),
            _ => Err(Error::Unsupported(
                "only `neural-q` can start from an earlier run, and only from one of `neural-q` with the same memory and kind of baseline".into(),
            )),
        }
    }

    /// The Neural-Q(λ) learner, without any wrappers.
    pub fn get_replay_learner(&mut self) -> Option<&mut NeuralQ<A>> {
        match self {
            Self::Replay(agent) => Some(agent),
            Self::Process(agent) => Some(agent.get_learner_mut()),
            Self::Tiles(_) | Self::Network(_) => None,
        }
    }

    /// Writes the values in force to `settings`.
    pub(crate) fn update_settings(&self, settings: &mut Settings) {
        match self {
            Self::Replay(agent) => settings.replace_fields("", agent.settings()),
            Self::Process(agent) => settings.replace_fields("", agent.get_learner().settings()),
            Self::Tiles(agent) => settings.replace_fields("", agent.settings()),
            Self::Network(agent) => settings.replace_fields("", agent.settings()),
        }
    }
}

impl<A: ControlAction> Learner for ControlLearner<A> {
    type Observation = [f64];
    type Action = A::Borrowed;

    fn as_agent(&mut self) -> &mut dyn Agent<[f64], A::Borrowed> {
        match self {
            Self::Replay(agent) => &mut **agent,
            Self::Process(agent) => &mut **agent,
            Self::Tiles(agent) => &mut **agent,
            Self::Network(agent) => &mut **agent,
        }
    }

    fn predict(&mut self, observation: &[f64], legal: Legal<'_>) -> Result<&A::Borrowed> {
        Ok(match self {
            Self::Replay(agent) => agent.greedy_among(observation, legal),
            Self::Process(agent) => {
                check_no_memory(agent.get_wrapping())?;
                agent.select_first_action(observation, legal)
            }
            Self::Tiles(agent) => agent.greedy_among(observation, legal),
            Self::Network(agent) => agent.greedy_among(observation, legal),
        }?)
    }

    fn act_with_advice(
        &mut self,
        observation: &[f64],
        legal: Legal<'_>,
        advice: &A::Borrowed,
        weight: f64,
    ) -> Result<&A::Borrowed> {
        Ok(match self {
            Self::Replay(agent) => agent.act_with_advice(observation, legal, advice, weight),
            Self::Process(agent) => agent.act_with_advice(observation, legal, advice, weight),
            Self::Tiles(_) | Self::Network(_) => return Err(reject_advice()),
        }?)
    }

    fn record_transition(&mut self, transition: Transition<'_, [f64], A::Borrowed>) -> Result<()> {
        Ok(match self {
            Self::Replay(agent) => agent.record_transition(transition),
            Self::Process(agent) => agent.record_transition(transition),
            Self::Tiles(_) | Self::Network(_) => self.as_agent().observe(transition),
        }?)
    }

    fn run_pending_updates(&mut self) -> Result<(), AgentError> {
        self.get_replay_learner().map_or(Ok(()), NeuralQ::run_pending_updates)
    }

    fn catch_up(&mut self, cancellation: &Cancellation) -> Result<()> {
        let Some(agent) = self.get_replay_learner() else { return Ok(()) };
        loop {
            agent.run_updates(1)?;
            if agent.get_pending_update_count() == 0 {
                return Ok(());
            }
            cancellation.check()?;
        }
    }
}

/// The greedy policy of a [`ControlLearner`].
#[derive(Clone, Serialize, Deserialize)]
#[serde(bound = "A: Action + Serialize + DeserializeOwned")]
pub enum ControlPolicy<A: Action> {
    /// A controller that evaluates a network.
    Network(Controller<A, Mlp>),
    /// A network with memory or a baseline.
    Process(Box<ProcessController<A>>),
    /// A controller that sums tiles.
    Tiles(Controller<A, TileCoding>),
}

impl<A: Action> ControlPolicy<A> {
    /// The learner's estimate of the discounted return from `observation`.
    pub fn compute_value(&mut self, observation: &[f64]) -> Result<f64, AgentError> {
        match self {
            Self::Network(policy) => policy.value(observation),
            Self::Process(policy) => policy.compute_start_value(observation),
            Self::Tiles(policy) => policy.value(observation),
        }
    }

    /// Fails if an action depends on earlier steps.
    pub(crate) fn check_no_memory(&self) -> Result<()> {
        if let Self::Process(policy) = self { check_no_memory(policy.get_wrapping()) } else { Ok(()) }
    }
}

impl<A: Action> Policy<[f64], A::Borrowed> for ControlPolicy<A> {
    fn greedy_among(&mut self, observation: &[f64], legal: Legal<'_>) -> Result<&A::Borrowed, AgentError> {
        match self {
            Self::Network(policy) => policy.greedy_among(observation, legal),
            Self::Process(policy) => policy.greedy_among(observation, legal),
            Self::Tiles(policy) => policy.greedy_among(observation, legal),
        }
    }

    fn reset(&mut self) {
        match self {
            Self::Network(policy) => policy.reset(),
            Self::Process(policy) => policy.reset(),
            Self::Tiles(policy) => policy.reset(),
        }
    }
}

fn check_no_memory(wrapping: &Wrapping) -> Result<()> {
    let message = "this agent has memory, so one observation does not determine its action; use \
        `build_controller` (`get_policy` in Rust), reset it before each episode, and call it once for each step";
    if wrapping.settings.has_memory() { Err(Error::Unsupported(message.into())) } else { Ok(()) }
}
