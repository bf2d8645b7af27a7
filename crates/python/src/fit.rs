//! Learning from a log.

use mdp_core::{Legal, Status, Transition};
use pyo3::prelude::*;
use session::Log;

use crate::agent::Agent;
use crate::convert::{Object, agent_error, convert_notes, run_cancellable, session_error};
use crate::layout::read_number;
use crate::state::State;

/// Learns from `rows`, each of which holds the arguments of `observe`. Returns the notes about the log.
#[pyfunction]
pub fn fit_log<'py>(agent: &Agent, rows: &Object<'py>) -> PyResult<Vec<Object<'py>>> {
    let py = rows.py();
    agent.state.run(py, |state| {
        let log = read_log(state, rows)?;
        let session = &mut state.session;
        let report =
            run_cancellable(py, |cancellation| session.fit(&log, cancellation).map_err(session_error))?;
        convert_notes(py, &report.notes)
    })
}

fn read_log(State { spaces, adapter, scratch, .. }: &mut State, rows: &Object<'_>) -> PyResult<Log> {
    let count_dimensions = |space: &mdp_core::Space| space.dimensions("space").map_or(1, <[_]>::len);
    let mut log = Log::new(count_dimensions(&spaces.observation), count_dimensions(&spaces.action));
    let codecs = &adapter.codecs;
    for row in rows.try_iter()? {
        let [observation, action, reward, next_observation, terminated, truncated]: [Object<'_>; 6] =
            row?.extract()?;
        codecs.observation.encode("a row of observations", &observation, &mut scratch.observation)?;
        codecs.action.encode("a row of actions", &action, &mut scratch.action)?;
        codecs.observation.encode(
            "a row of next_observations",
            &next_observation,
            &mut scratch.next_observation,
        )?;
        log.push(Transition {
            observation: &scratch.observation[..],
            action: &scratch.action[..],
            reward: read_number("a row of rewards", &reward)?,
            next_observation: &scratch.next_observation[..],
            next_legal: Legal::All,
            status: Status::new(terminated.is_truthy()?, truncated.is_truthy()?),
        })
        .map_err(agent_error)?;
    }
    Ok(log)
}
