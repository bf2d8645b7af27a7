//! A control learner on a built-in control problem.

use mdp_core::{Budget, Cancellation, Environment, Episode, Trainer};
use serde::{Deserialize, Serialize};

use super::problem::{ChoiceProblem, ForceProblem, Problem};
use crate::environment::Spaces;
use crate::error::Result;
use crate::evaluation::{Protocol, Trial};
use crate::family::interface::{Family, Listing, Simulation};
use crate::learner::{
    ControlAction, ControlAgent, ControlConfig, ControlLearner, ControlPolicy, Learner, LearnerMut,
    TypedPolicy,
};
use crate::names::Named;
use crate::report::Plots;
use crate::settings::Settings;
use crate::setup::Setup;

/// A type of action, with the problems and agents that use it.
pub(crate) trait Actuation: ControlAction {
    type Problem: Problem<Action = Self::Borrowed>;
    const NAME: &str;
    const TITLE: &str;

    fn supports(agent: ControlAgent) -> bool;
    fn wrap_learner(learner: &mut ControlLearner<Self>) -> LearnerMut<'_>;
    fn wrap_policy(policy: ControlPolicy<Self>) -> TypedPolicy;
}

impl Actuation for Vec<f64> {
    type Problem = ForceProblem;
    const NAME: &str = "continuous";
    const TITLE: &str = "Control with continuous actions";

    fn supports(agent: ControlAgent) -> bool {
        agent.supports_continuous_actions()
    }

    fn wrap_learner(learner: &mut ControlLearner<Self>) -> LearnerMut<'_> {
        LearnerMut::Continuous(learner)
    }

    fn wrap_policy(policy: ControlPolicy<Self>) -> TypedPolicy {
        TypedPolicy::Continuous(policy)
    }
}

impl Actuation for usize {
    type Problem = ChoiceProblem;
    const NAME: &str = "discrete";
    const TITLE: &str = "Control with discrete actions";

    fn supports(_: ControlAgent) -> bool {
        true
    }

    fn wrap_learner(learner: &mut ControlLearner<Self>) -> LearnerMut<'_> {
        LearnerMut::Discrete(learner)
    }

    fn wrap_policy(policy: ControlPolicy<Self>) -> TypedPolicy {
        TypedPolicy::Discrete(policy)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub(crate) struct Control<A: Actuation> {
    problem: A::Problem,
    learner: ControlLearner<A>,
    trainer: Trainer<[f64], A::Borrowed>,
}

pub(crate) struct Config<P> {
    problem: P,
    learner: ControlConfig,
}

impl<A: Actuation> Family for Control<A> {
    type Config = Config<A::Problem>;
    type Policy = ControlPolicy<A>;

    const NAME: &str = A::NAME;

    fn get_listing() -> Listing {
        Listing {
            title: A::TITLE,
            problems: <A::Problem as Problem>::Name::list_all(),
            extensions: Vec::new(),
            agents: ControlAgent::list_where(A::supports),
        }
    }

    fn configure(setup: &mut Setup) -> Result<Self::Config> {
        let problem = A::Problem::configure(setup)?;
        Ok(Config { learner: ControlConfig::resolve::<A>(setup, &Spaces::of(&problem))?, problem })
    }

    fn build(config: &Self::Config, seed: u64, _: &Cancellation) -> Result<Self> {
        let mut problem = config.problem.clone();
        problem.reseed(seed);
        Ok(Self {
            learner: config.learner.build(&Spaces::of(&problem), seed)?,
            problem,
            trainer: Trainer::new(),
        })
    }

    fn build_simulation(config: &Self::Config) -> Result<Option<Simulation>> {
        Ok(Some(config.problem.build_simulation()))
    }

    fn initialize_from(&mut self, source: &Self, _: &Self::Policy) -> Result<()> {
        self.learner.initialize_from(&source.learner)
    }

    fn get_default_budget(&self) -> Budget {
        Budget::Steps(500_000)
    }

    fn get_protocol(&self) -> Protocol {
        self.problem.get_protocol()
    }

    fn advance(&mut self, max_steps: u64) -> Result<Option<Episode>> {
        Ok(self.trainer.advance(self.learner.as_agent(), &mut self.problem, max_steps, |_| ())?)
    }

    fn copy_policy(&self) -> Result<Self::Policy> {
        Ok(self.learner.copy_policy())
    }

    fn run_trials(&self, policy: &mut Self::Policy, seed: u64) -> impl Iterator<Item = Result<Trial>> {
        self.problem.run_trials(policy, seed)
    }

    fn run_test_trials(&self, policy: &mut Self::Policy, _: u64) -> impl Iterator<Item = Result<Trial>> {
        self.problem.run_test_trials(policy)
    }

    fn build_plots(&self, policy: &mut Self::Policy, seed: u64) -> Result<Plots> {
        self.problem.build_plots(policy, ControlPolicy::compute_value, seed)
    }

    fn update_settings(&self, settings: &mut Settings) {
        self.learner.update_settings(settings);
    }

    fn get_spaces(&self) -> Option<Spaces> {
        Some(Spaces::of(&self.problem))
    }

    fn get_learner(&mut self) -> Option<LearnerMut<'_>> {
        Some(A::wrap_learner(&mut self.learner))
    }

    fn convert_policy(policy: Self::Policy) -> Option<TypedPolicy> {
        Some(A::wrap_policy(policy))
    }
}
