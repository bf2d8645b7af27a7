//! What a kind of problem provides. Budgets, tests, timing and saving are the session's job.

use std::path::Path;

use export::SignalNames;
use mdp_core::{Budget, Cancellation, Episode};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::environment::{Spaces, VectorEnvironment};
use crate::error::{Error, Result};
use crate::evaluation::{EvaluationOptions, Protocol, Trial};
use crate::learner::{LearnerMut, TypedPolicy};
use crate::report::{Metric, Plots};
use crate::settings::Settings;
use crate::setup::Setup;

/// Problems of one kind, and the agents that can learn each of them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listing {
    /// The heading in `qlambda list`.
    pub title: &'static str,
    /// The name and description of each built-in problem.
    pub problems: Vec<(&'static str, &'static str)>,
    /// The extensions of problem files, in lower case and without the dot.
    pub extensions: Vec<&'static str>,
    /// The name and description of each agent. A problem's default is the first in its first listing.
    pub agents: Vec<(&'static str, &'static str)>,
}

/// A problem as an environment for a learner that was built without it.
pub(crate) struct Simulation {
    pub environment: Box<dyn VectorEnvironment + Send>,
    pub evaluation: EvaluationOptions,
}

/// One agent on one problem. It is saved whole, so it holds the problem and not its path.
pub(crate) trait Family: Serialize + DeserializeOwned + Send + Sized + 'static {
    /// The parsed problem and the validated settings: everything but the seed.
    type Config: Send + Sync + 'static;

    /// A copy of the greedy policy.
    type Policy: Clone + Serialize + DeserializeOwned + Send;

    /// The identifier of the family in saved files. It never changes.
    const NAME: &str;

    fn get_listing() -> Listing;

    /// Reads the problem, and resolves and validates the settings. Expensive preparation, such as an
    /// exact solution, belongs in [`build`](Self::build), and can be cached in the configuration.
    fn configure(setup: &mut Setup) -> Result<Self::Config>;

    /// Builds the problem and an untrained agent.
    fn build(config: &Self::Config, seed: u64, cancellation: &Cancellation) -> Result<Self>;

    /// Builds the problem without an agent, if it is an ordinary environment.
    fn build_simulation(_config: &Self::Config) -> Result<Option<Simulation>> {
        Ok(None)
    }

    /// Whether `config` was read from a file with the same problem as this session's.
    fn has_same_problem(&self, _config: &Self::Config) -> bool {
        true
    }

    /// Starts this untrained agent from `source`, whose selected policy is `policy`.
    fn initialize_from(&mut self, _source: &Self, _policy: &Self::Policy) -> Result<()> {
        Err(Error::Unsupported("this kind of agent cannot start from an earlier run".into()))
    }

    /// The training after which a run without a budget stops.
    fn get_default_budget(&self) -> Budget;

    /// How policies are evaluated. It must not change during training.
    fn get_protocol(&self) -> Protocol;

    /// Passes the cancellation of a run to a family in which a single step can take seconds.
    fn set_cancellation(&mut self, _cancellation: &Cancellation) {}

    /// Learns until the current episode ends, which returns it, or else for exactly `max_steps`, as
    /// [`mdp_core::Trainer::advance`] does. Every episode must end, and take at least one step.
    fn advance(&mut self, max_steps: u64) -> Result<Option<Episode>>;

    fn copy_policy(&self) -> Result<Self::Policy>;

    /// Episodes under `policy`, run on demand and determined by `seed`. The series is endless, or empty
    /// if the policy cannot be run.
    fn run_trials(&self, policy: &mut Self::Policy, seed: u64) -> impl Iterator<Item = Result<Trial>>;

    /// The episodes of the periodic test, if the problem prescribes their start states.
    fn run_test_trials(&self, policy: &mut Self::Policy, seed: u64) -> impl Iterator<Item = Result<Trial>> {
        self.run_trials(policy, seed)
    }

    /// The score of `policy` under [`Evaluator::Exact`](crate::evaluation::Evaluator::Exact). It may be −∞.
    fn compute_score(&self, _policy: &mut Self::Policy, _cancellation: &Cancellation) -> Result<f64> {
        Err(Error::Unsupported("this problem has no exact evaluation".into()))
    }

    /// Results about `policy` that are specific to the problem.
    fn compute_metrics(
        &self,
        _policy: &mut Self::Policy,
        _cancellation: &Cancellation,
    ) -> Result<Vec<Metric>> {
        Ok(Vec::new())
    }

    /// Results about the reported episodes: the first `episode_count` of [`run_trials`](Self::run_trials)
    /// with `seed`.
    fn measure_trials(
        &self,
        _policy: &mut Self::Policy,
        _seed: u64,
        _episode_count: usize,
        _cancellation: &Cancellation,
    ) -> Result<Vec<Metric>> {
        Ok(Vec::new())
    }

    /// Plots of `policy`. The session adds the learning curve.
    fn build_plots(&self, _policy: &mut Self::Policy, _seed: u64) -> Result<Plots> {
        Ok(Vec::new())
    }

    /// `policy` as the content of the file `path`, if the family has such a format.
    fn encode_policy(&self, _policy: &mut Self::Policy, _path: &Path) -> Result<Option<Vec<u8>>> {
        Ok(None)
    }

    /// The names of the observations and actions, for exported code and plots.
    fn get_signal_names(&self) -> SignalNames {
        SignalNames::default()
    }

    /// Takes over `names`, if the family has none and can store them.
    fn adopt_signal_names(&mut self, _names: &SignalNames) {}

    /// Writes the values that the learner derives or changes by itself to `settings`.
    fn update_settings(&self, _settings: &mut Settings) {}

    /// The learner's spaces, if it can be used with other environments. A family that implements this
    /// method also implements the next two.
    fn get_spaces(&self) -> Option<Spaces> {
        None
    }

    fn get_learner(&mut self) -> Option<LearnerMut<'_>> {
        None
    }

    fn convert_policy(_policy: Self::Policy) -> Option<TypedPolicy> {
        None
    }
}
