//! Advice, initial values and similarity for a finite model, matched to it by the names of states and actions.

use std::sync::Arc;

use files::Loader;
use formats::ReadError;
use formats::model::{UnknownNames, load_action_values, load_policy, load_similarity};
use mdp_core::Note;
use mdp_core::finite::{FiniteMdp, Objective};
use serde::{Deserialize, Serialize};
use tabular::learn::{RaggedTable, Similarity};

use super::environment::TrainingEnvironment;
use crate::error::{Error, Result};
use crate::learner::{AdviceSource, TabularLearner};
use crate::setup::Setup;

#[derive(Default, Serialize, Deserialize)]
struct AdvicePaths {
    /// A table with the columns `state` and `action`.
    policy: Option<String>,
    /// A table with the columns `state`, `action` and `value`.
    heuristic: Option<String>,
}

/// The value of each of a model's choices, as a reward. It is NaN where there is none.
pub(super) struct InitialValues(Vec<f64>);

/// Reads the table that `advice.policy` or `advice.heuristic` names.
pub(super) fn load_advice(
    setup: &mut Setup,
    environment: &TrainingEnvironment,
) -> Result<Option<AdviceSource>> {
    let mdp = environment.get_mdp();
    match setup.resolve("advice", AdvicePaths::default())? {
        AdvicePaths { policy: None, heuristic: None } => Ok(None),
        AdvicePaths { policy: Some(path), heuristic: None } => {
            let policy = read_table(setup, "policy", &path, |loader| load_policy(&path, loader, mdp))?;
            let find_index =
                |state| mdp.legal_actions(state).iter().position(|&action| Some(action) == policy[state]);
            AdviceSource::resolve_policy(setup, (0..mdp.states()).map(find_index).collect(), 1.0).map(Some)
        }
        AdvicePaths { policy: None, heuristic: Some(path) } => {
            let stated = read_table(setup, "heuristic", &path, |loader| {
                load_action_values(&path, loader, mdp, UnknownNames::Reject)
            })?;
            let values =
                stated.values.iter().map(|&value| if value.is_nan() { 0.0 } else { value }).collect();
            let table = RaggedTable::new(&environment.count_actions(), values)
                .map_err(|error| Error::input(format!("{path}: {error}")))?;
            Ok(Some(AdviceSource::Heuristic(table)))
        }
        AdvicePaths { policy: Some(_), heuristic: Some(_) } => Err(Error::setting(
            "advice.heuristic",
            "give either `advice.policy` or `advice.heuristic`, not both",
        )),
    }
}

/// Reads the table that the setting `similarity` names.
pub(super) fn resolve_similarity(setup: &mut Setup, mdp: &FiniteMdp) -> Result<Option<Similarity>> {
    #[derive(Serialize, Deserialize)]
    struct SimilarityPath {
        similarity: Option<String>,
    }
    let Some(path) = setup.resolve("", SimilarityPath { similarity: None })?.similarity else {
        return Ok(None);
    };
    let neighbours = read_table(setup, "similarity", &path, |loader| load_similarity(&path, loader, mdp))?;
    let similarity = Similarity::from_fn(mdp.states(), |state| neighbours[state].iter().copied());
    similarity.map(Some).map_err(|error| Error::input(format!("{path}: {error}")))
}

/// Reads a file whose interpretation depends on the model, and so on the problem's settings.
fn read_table<T: Send + Sync + 'static>(
    setup: &mut Setup,
    purpose: &str,
    path: &str,
    read: impl FnOnce(&Loader) -> Result<T, ReadError>,
) -> Result<Arc<T>> {
    let key =
        format!("{purpose} {path} {} {:?}", setup.problem, setup.resolver.get_resolved_mut().get("problem"));
    setup.read_input(&key, |loader| read(loader).map_err(Error::input))
}

/// The factor between the values that a model's files state and the learner's rewards.
pub(super) fn get_sign(mdp: &FiniteMdp) -> f64 {
    if mdp.objective() == Objective::Cost { -1.0 } else { 1.0 }
}

impl InitialValues {
    /// Reads the setting `initial_values`, if it names a table.
    pub fn load(setup: &mut Setup, mdp: &FiniteMdp) -> Result<Option<Self>> {
        let Some(path) = setup.initial_table.take() else { return Ok(None) };
        let stated = read_table(setup, "values", &path, |loader| {
            load_action_values(&path, loader, mdp, UnknownNames::Skip)
        })?;
        // A solution has infinite values where no policy terminates.
        let values = stated
            .values
            .iter()
            .map(|&value| if value.is_finite() { get_sign(mdp) * value } else { f64::NAN });
        let initial_values = Self(values.collect());
        let missing_count = initial_values.count_missing_states(mdp, &path)?;
        if missing_count > 0 {
            let message =
                format!("{path} has no value for {missing_count} state(s), which start from `initial_value`");
            setup.notes.push(Note::new("partial_initial_values", message));
        }
        if stated.skipped_row_count > 0 {
            let count = stated.skipped_row_count;
            let message =
                format!("{count} row(s) of {path} name a state or action that the model does not have");
            setup.notes.push(Note::new("unmatched_initial_values", message));
        }
        Ok(Some(initial_values))
    }

    /// Takes the values from `table`, which was learned on the model `source`.
    pub fn transfer(source: &FiniteMdp, table: &RaggedTable, mdp: &FiniteMdp) -> Result<Self> {
        let mut values = vec![f64::NAN; mdp.choice_count()];
        for source_state in 0..source.states() {
            let Some(state) = mdp.state_names().number(&source.state_names().name(source_state)) else {
                continue;
            };
            for (&source_action, &value) in
                source.legal_actions(source_state).iter().zip(table.get_row(source_state)?)
            {
                let action = mdp.action_names().number(&source.action_names().name(source_action));
                if let Some(choice) = action.and_then(|action| mdp.choice(state, action)) {
                    values[choice] = value;
                }
            }
        }
        let initial_values = Self(values);
        initial_values.count_missing_states(mdp, "the earlier run")?;
        Ok(initial_values)
    }

    /// The number of non-terminal states without any value. Fails if that is all of them.
    fn count_missing_states(&self, mdp: &FiniteMdp, origin: &str) -> Result<usize> {
        if self.0.iter().all(|value| value.is_nan()) {
            return Err(Error::input(format!(
                "{origin} has no value for any state and action of this model"
            )));
        }
        let rows = (0..mdp.states()).map(|state| &self.0[mdp.choices(state)]);
        Ok(rows.filter(|row| !row.is_empty() && row.iter().all(|value| value.is_nan())).count())
    }

    pub fn apply(&self, mdp: &FiniteMdp, learner: &mut TabularLearner) -> Result<()> {
        (0..mdp.states()).try_for_each(|state| learner.set_initial_row(state, &self.0[mdp.choices(state)]))
    }
}
