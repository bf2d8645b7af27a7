//! The tables of a tabular agent: its action values, and what it is told before it learns.

use numpy::{PyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use session::{LearnerMut, Session, TabularLearner, TypedPolicy};
use tabular::learn::{Dense, Similarity, Table};

use crate::agent::Agent;
use crate::codec::SpaceCodec;
use crate::convert::{Object, agent_error, session_error, value_error};
use crate::state::State;

/// The numbers of states and of actions.
#[pyfunction]
pub fn get_table_shape(py: Python<'_>, agent: &Agent) -> PyResult<(usize, usize)> {
    agent.state.run(py, |State { spaces, .. }| {
        let state_count = spaces.observation.count("observation_space").map_err(value_error)?;
        Ok((state_count, spaces.action.count("action_space").map_err(value_error)?))
    })
}

/// The selected policy's action values in `state`, or in all states, row by row.
#[pyfunction]
pub fn get_action_values<'py>(
    py: Python<'py>,
    agent: &Agent,
    state: Option<usize>,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    agent.state.run(py, |State { session, .. }| {
        if let Some(state) = state.filter(|_| session.is_latest_policy_selected()) {
            let row = get_learner(session)?.get_action_values(state).map_err(session_error)?;
            return Ok(PyArray1::from_vec(py, row));
        }
        let policy = session.get_policy().map_err(session_error)?;
        let TypedPolicy::Tabular(table) = policy.get_typed() else { return Err(reject_neural_agent()) };
        let values = state.map_or(Ok(table.values()), |state| table.row(&state)).map_err(agent_error)?;
        Ok(PyArray1::from_slice(py, values))
    })
}

/// The members of the observation space and of the action space, in the order of their indices.
#[pyfunction]
pub fn list_members<'py>(py: Python<'py>, agent: &Agent) -> PyResult<[Vec<Object<'py>>; 2]> {
    let (state_count, action_count) = get_table_shape(py, agent)?;
    let decode_all = |codec: &SpaceCodec, count: usize| -> PyResult<_> {
        (0..count).map(|index| py.check_signals().and_then(|()| codec.decode(py, &[index as f64]))).collect()
    };
    agent.state.run(py, |State { adapter, .. }| {
        let codecs = &adapter.codecs;
        Ok([decode_all(&codecs.observation, state_count)?, decode_all(&codecs.action, action_count)?])
    })
}

/// The index of an advised `action`.
#[pyfunction]
pub fn find_action_index(agent: &Agent, action: &Object<'_>) -> PyResult<usize> {
    agent.state.run(action.py(), |State { adapter, scratch, .. }| {
        adapter.codecs.action.encode("advice", action, &mut scratch.action)?;
        Ok(scratch.action[0] as usize)
    })
}

/// The index of a similar `observation`.
#[pyfunction]
pub fn find_state_index(agent: &Agent, observation: &Object<'_>) -> PyResult<usize> {
    agent.state.run(observation.py(), |State { adapter, scratch, .. }| {
        adapter.codecs.observation.encode("similarity", observation, &mut scratch.observation)?;
        Ok(scratch.observation[0] as usize)
    })
}

/// `neighbours` has, for each state, its similar states with their similarity.
#[pyfunction]
pub fn set_similarity(py: Python<'_>, agent: &Agent, neighbours: Vec<Vec<(usize, f64)>>) -> PyResult<()> {
    let similarity = Similarity::from_fn(neighbours.len(), |state| neighbours[state].iter().copied())
        .map_err(value_error)?;
    agent
        .state
        .run(py, |state| get_learner(&mut state.session)?.set_similarity(similarity).map_err(session_error))
}

#[pyfunction]
pub fn set_heuristic(py: Python<'_>, agent: &Agent, values: PyReadonlyArray2<'_, f64>) -> PyResult<()> {
    let values = values.as_array();
    let table = Table::new(Dense(values.nrows()), values.ncols(), values.iter().copied().collect())
        .map_err(|error| value_error(format_args!("`heuristic`: {error}")))?;
    agent.state.run(py, |state| get_learner(&mut state.session)?.set_heuristic(&table).map_err(session_error))
}

#[pyfunction]
pub fn set_advice(py: Python<'_>, agent: &Agent, actions: Vec<Option<usize>>) -> PyResult<()> {
    agent.state.run(py, |state| get_learner(&mut state.session)?.set_advice(actions).map_err(session_error))
}

/// An action whose value is NaN starts just below the best of its state.
#[pyfunction]
pub fn set_initial_values(py: Python<'_>, agent: &Agent, values: PyReadonlyArray2<'_, f64>) -> PyResult<()> {
    agent.state.run(py, |State { session, .. }| {
        let learner = get_learner(session)?;
        for (state, row) in values.as_array().rows().into_iter().enumerate() {
            learner.set_initial_row(state, &row.to_vec()).map_err(session_error)?;
        }
        Ok(())
    })
}

fn get_learner(session: &mut Session) -> PyResult<&mut TabularLearner> {
    match session.get_learner().map_err(session_error)? {
        LearnerMut::Tabular(learner) => Ok(learner),
        _ => Err(reject_neural_agent()),
    }
}

fn reject_neural_agent() -> PyErr {
    value_error("the agent has no table")
}
