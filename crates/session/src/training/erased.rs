//! A family and its best policy behind one object-safe trait, so that the loop is compiled once.

use std::any::Any;
use std::ops::ControlFlow;
use std::path::Path;

use export::SignalNames;
use formats::saved;
use mdp_core::finite::format_name_list;
use mdp_core::{Budget, Cancellation, Episode};
use serde::{Deserialize, Serialize};

use super::record::Record;
use crate::environment::Spaces;
use crate::error::{Error, Result};
use crate::evaluation::{Protocol, Trial};
use crate::family::Family;
use crate::learner::{LearnerMut, TypedPolicy};
use crate::report::{Metric, Plots};
use crate::settings::Settings;

/// One of the two policies of a session.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum PolicyChoice {
    /// The learner's current greedy policy.
    Latest,
    /// The best policy in the periodic tests.
    Best,
}

/// The start states of a series of trials.
#[derive(Clone, Copy)]
pub(crate) enum Starts {
    /// Those that the problem prescribes for its periodic test.
    Test { seed: u64 },
    /// Sampled from the problem's start distribution.
    Sampled { seed: u64 },
}

/// The methods of [`Family`], with policies named by [`PolicyChoice`].
pub(crate) trait AnyFamily: Any + Send {
    fn get_name(&self) -> &'static str;
    fn has_same_problem(&self, config: &dyn Any) -> bool;
    fn initialize_from(&mut self, source: &dyn AnyFamily, choice: PolicyChoice) -> Result<()>;
    fn get_default_budget(&self) -> Budget;
    fn get_protocol(&self) -> Protocol;
    fn set_cancellation(&mut self, cancellation: &Cancellation);
    fn advance(&mut self, max_steps: u64) -> Result<Option<Episode>>;
    /// Passes trials to `callback` until it breaks.
    fn run_trials(
        &self,
        choice: PolicyChoice,
        starts: Starts,
        cancellation: &Cancellation,
        callback: &mut dyn FnMut(Trial) -> ControlFlow<()>,
    ) -> Result<()>;
    fn compute_score(&self, choice: PolicyChoice, cancellation: &Cancellation) -> Result<f64>;
    /// The metrics of the policy, and of its first `episode_count` trials with `seed`.
    fn compute_metrics(
        &self,
        choice: PolicyChoice,
        seed: u64,
        episode_count: usize,
        cancellation: &Cancellation,
    ) -> Result<Vec<Metric>>;
    fn build_plots(&self, choice: PolicyChoice, seed: u64) -> Result<Plots>;
    fn encode_policy(&self, choice: PolicyChoice, path: &Path) -> Result<Option<Vec<u8>>>;
    fn get_signal_names(&self) -> SignalNames;
    fn adopt_signal_names(&mut self, names: &SignalNames);
    fn update_settings(&self, settings: &mut Settings);
    fn get_spaces(&self) -> Option<Spaces>;
    fn get_learner(&mut self) -> Option<LearnerMut<'_>>;
    fn copy_policy(&self, choice: PolicyChoice) -> Result<Option<TypedPolicy>>;
    /// Makes the latest policy the best one.
    fn keep_latest_policy(&mut self) -> Result<()>;
    fn discard_best_policy(&mut self);
    fn encode(&self, record: &Record) -> Result<Vec<u8>>;
}

pub(crate) struct FamilyState<F: Family> {
    family: F,
    best_policy: Option<F::Policy>,
}

/// The content of a saved session.
#[derive(Serialize, Deserialize)]
struct StoredSession<R, F, P> {
    record: R,
    family: F,
    best_policy: Option<P>,
}

impl<F: Family> FamilyState<F> {
    pub fn new(family: F) -> Self {
        Self { family, best_policy: None }
    }

    /// The kind of this family's saved files.
    pub fn get_saved_kind() -> String {
        format!("{} session", F::NAME)
    }

    pub fn decode(bytes: &[u8]) -> Result<(Record, Box<dyn AnyFamily>)> {
        let StoredSession::<Record, F, F::Policy> { record, family, best_policy } =
            saved::from_library_bytes(&Self::get_saved_kind(), bytes).map_err(Error::input)?;
        record.validate(best_policy.is_some())?;
        Ok((record, Box::new(Self { family, best_policy })))
    }

    fn select_policy(&self, choice: PolicyChoice) -> Result<F::Policy> {
        match (choice, &self.best_policy) {
            (PolicyChoice::Best, Some(policy)) => Ok(policy.clone()),
            (PolicyChoice::Best, None) | (PolicyChoice::Latest, _) => self.family.copy_policy(),
        }
    }
}

/// A learner identifies a signal by its index, so a name that both runs have must have the same index.
fn check_signal_order(role: &str, names: &[String], source_names: &[String]) -> Result<()> {
    if names
        .iter()
        .zip(source_names)
        .all(|(name, source_name)| name == source_name || !source_names.contains(name))
    {
        return Ok(());
    }
    let [names, source_names] = [names, source_names].map(format_name_list);
    Err(Error::Unsupported(format!(
        "the {role} are {names}, but the earlier run's are {source_names}; list them in the same order"
    )))
}

impl<F: Family> AnyFamily for FamilyState<F> {
    fn get_name(&self) -> &'static str {
        F::NAME
    }

    fn has_same_problem(&self, config: &dyn Any) -> bool {
        config.downcast_ref().is_some_and(|config| self.family.has_same_problem(config))
    }

    fn initialize_from(&mut self, source: &dyn AnyFamily, choice: PolicyChoice) -> Result<()> {
        let Some(source) = (source as &dyn Any).downcast_ref::<Self>() else {
            let message =
                format!("a `{}` session cannot start from a `{}` session", F::NAME, source.get_name());
            return Err(Error::Unsupported(message));
        };
        let [names, source_names] = [self.get_signal_names(), source.get_signal_names()];
        check_signal_order("observations", &names.observations, &source_names.observations)?;
        check_signal_order("actions", &names.actions, &source_names.actions)?;
        self.family.initialize_from(&source.family, &source.select_policy(choice)?)
    }

    fn get_default_budget(&self) -> Budget {
        self.family.get_default_budget()
    }

    fn get_protocol(&self) -> Protocol {
        self.family.get_protocol()
    }

    fn set_cancellation(&mut self, cancellation: &Cancellation) {
        self.family.set_cancellation(cancellation);
    }

    fn advance(&mut self, max_steps: u64) -> Result<Option<Episode>> {
        self.family.advance(max_steps)
    }

    fn run_trials(
        &self,
        choice: PolicyChoice,
        starts: Starts,
        cancellation: &Cancellation,
        callback: &mut dyn FnMut(Trial) -> ControlFlow<()>,
    ) -> Result<()> {
        let mut policy = self.select_policy(choice)?;
        let trials: Box<dyn Iterator<Item = Result<Trial>>> = match starts {
            Starts::Test { seed } => Box::new(self.family.run_test_trials(&mut policy, seed)),
            Starts::Sampled { seed } => Box::new(self.family.run_trials(&mut policy, seed)),
        };
        for trial in trials {
            cancellation.check()?;
            if callback(trial?).is_break() {
                break;
            }
        }
        Ok(())
    }

    fn compute_score(&self, choice: PolicyChoice, cancellation: &Cancellation) -> Result<f64> {
        self.family.compute_score(&mut self.select_policy(choice)?, cancellation)
    }

    fn compute_metrics(
        &self,
        choice: PolicyChoice,
        seed: u64,
        episode_count: usize,
        cancellation: &Cancellation,
    ) -> Result<Vec<Metric>> {
        let mut policy = self.select_policy(choice)?;
        let mut metrics = self.family.compute_metrics(&mut policy, cancellation)?;
        metrics.extend(self.family.measure_trials(&mut policy, seed, episode_count, cancellation)?);
        Ok(metrics)
    }

    fn build_plots(&self, choice: PolicyChoice, seed: u64) -> Result<Plots> {
        self.family.build_plots(&mut self.select_policy(choice)?, seed)
    }

    fn encode_policy(&self, choice: PolicyChoice, path: &Path) -> Result<Option<Vec<u8>>> {
        self.family.encode_policy(&mut self.select_policy(choice)?, path)
    }

    fn get_signal_names(&self) -> SignalNames {
        self.family.get_signal_names()
    }

    fn adopt_signal_names(&mut self, names: &SignalNames) {
        self.family.adopt_signal_names(names);
    }

    fn update_settings(&self, settings: &mut Settings) {
        self.family.update_settings(settings);
    }

    fn get_spaces(&self) -> Option<Spaces> {
        self.family.get_spaces()
    }

    fn get_learner(&mut self) -> Option<LearnerMut<'_>> {
        self.family.get_learner()
    }

    fn copy_policy(&self, choice: PolicyChoice) -> Result<Option<TypedPolicy>> {
        Ok(F::convert_policy(self.select_policy(choice)?))
    }

    fn keep_latest_policy(&mut self) -> Result<()> {
        self.best_policy = Some(self.family.copy_policy()?);
        Ok(())
    }

    fn discard_best_policy(&mut self) {
        self.best_policy = None;
    }

    fn encode(&self, record: &Record) -> Result<Vec<u8>> {
        let stored = StoredSession { record, family: &self.family, best_policy: self.best_policy.as_ref() };
        saved::to_bytes(&Self::get_saved_kind(), &stored).map_err(Error::output)
    }
}

#[test]
fn signals_may_be_renamed_but_not_reordered() {
    let check = |names: [&str; 2]| {
        check_signal_order("actions", &names.map(String::from), &["a", "b"].map(String::from))
    };
    assert!(check(["a", "b"]).is_ok() && check(["a", "c"]).is_ok());
    let message = check(["b", "a"]).unwrap_err().to_string();
    assert!(message.starts_with("the actions are `b`, `a`, but the earlier run's are `a`, `b`"), "{message}");
}
