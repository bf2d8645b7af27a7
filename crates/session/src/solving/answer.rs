//! Running a query, and what the interfaces report of it.

use std::time::Instant;

use formats::model::ModelFile;
use mdp_core::finite::{FiniteMdp, ModelError};
use mdp_core::{Cancellation, Note};
use tabular::exact::{Criterion, Direction, Query, Solution, SolveError, solve_query};

use super::options::SolveOptions;
use crate::error::{Error, Result};

/// The optimum of a query, with all that qualifies it.
#[derive(Clone, Debug)]
pub struct Answer<'a> {
    /// The model.
    pub mdp: &'a FiniteMdp,
    /// The query, with its defaults resolved.
    pub query: Query,
    /// The optimal policy and its values.
    pub optimal: Solution,
    /// The values of the policy that the options give.
    pub current: Option<Solution>,
    /// The time taken to compute `optimal`.
    pub seconds: f64,
    /// The notes of the reader and of the solver.
    pub notes: Vec<Note>,
}

/// Answers the query that `options` describe.
pub fn solve_model<'a>(
    model: &'a ModelFile,
    options: &SolveOptions,
    cancellation: &Cancellation,
) -> Result<Answer<'a>> {
    let (query, mdp) = options.build_query(model)?;
    let start_time = Instant::now();
    let optimal =
        solve_query(&mdp, &query, cancellation).map_err(|error| convert_error(error, &model.notes))?;
    let seconds = start_time.elapsed().as_secs_f64();

    let mut notes = model.notes.clone();
    if options.objective.is_some() || query.constraint.is_some() || mdp.reward_name().is_none() {
        notes.retain(|note| note.code != "unused_rewards");
    }
    if query.explain && query.start.is_none() && !mdp.has_start() {
        let message =
            "the model states no start, so totals are averaged over all non-terminal states; use `start`";
        notes.push(Note::new("uniform_start", message));
    }
    notes.extend(optimal.notes.iter().cloned());

    let evaluate = |policy: &Vec<Option<usize>>| {
        let query = Query { policy: Some(policy.clone()), ..query.clone() };
        solve_query(&mdp, &query, cancellation).map_err(|error| match error {
            SolveError::Cancelled => Error::Cancelled,
            _ => Error::setting("policy", format!("cannot evaluate `policy`: {error}")),
        })
    };
    let current = options.policy.as_ref().map(evaluate).transpose()?;
    for note in current.iter().flat_map(|current| &current.notes).filter(|note| !optimal.notes.contains(note))
    {
        notes.push(Note::new(&note.code, format!("under the given policy, {note}")));
    }
    Ok(Answer { mdp: &model.mdp, query, optimal, current, seconds, notes })
}

/// A missing reward may be a column that the reader ignored, so its notes are added to that error.
fn convert_error(error: SolveError, reader_notes: &[Note]) -> Error {
    match error {
        SolveError::Cancelled => Error::Cancelled,
        SolveError::Setting(error) => error.into(),
        SolveError::Model(
            ModelError::UnknownName { what: "reward", .. } | ModelError::NoDefaultReward { .. },
        ) => {
            let ignored = reader_notes.iter().filter(|note| note.code == "ignored_columns");
            Error::setting(
                "objective",
                ignored.fold(error.to_string(), |message, note| format!("{message}; {note}")),
            )
        }
        _ => Error::input(error),
    }
}

impl Answer<'_> {
    /// The name of the method that produced `solution`.
    pub fn get_method_name(&self, solution: &Solution) -> &'static str {
        match self.query.criterion {
            Criterion::Horizon { .. } => "backward-induction",
            _ => solution.method.name(),
        }
    }

    /// Whether the start is stated by the model or the query, or is needed for totals.
    pub fn has_start(&self) -> bool {
        self.mdp.has_start() || self.query.explain
    }

    /// The gain that all non-terminal states share, within the error bound, or else that of a stated start.
    pub fn get_gain(&self, solution: &Solution) -> Option<f64> {
        let gains = solution.gains.as_ref()?;
        let mut gains =
            (0..gains.len()).filter(|&state| solution.policy[state].is_some()).map(|state| gains[state]);
        let first = gains.next()?;
        if gains.all(|gain| (gain - first).abs() <= 2.0 * solution.error_bound) {
            return Some(first);
        }
        solution.start_value.filter(|_| self.has_start())
    }

    /// By how much the value, or gain, `current` is worse than `optimal`. It is 0 within the error bounds,
    /// and negative only where a constraint makes the optimal policy give up value.
    pub fn compute_loss(&self, optimal: f64, current: f64) -> f64 {
        let loss =
            if self.optimal.direction == Direction::Maximise { optimal - current } else { current - optimal };
        let error_bound =
            self.optimal.error_bound + self.current.as_ref().map_or(0.0, |current| current.error_bound);
        let is_significant = loss > error_bound || loss < -error_bound && self.query.constraint.is_some();
        if is_significant { loss } else { 0.0 }
    }
}
