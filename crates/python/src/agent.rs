//! A [`Session`] as a Python class.

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};

use mdp_core::{Status, Transition};
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use pythonize::{depythonize, pythonize};
use session::{Catalogue, Report, Request, Session, Spaces};

use crate::adapter::{Adapter, AdapterOptions, Codecs, to_legal};
use crate::controller::Controller;
use crate::convert::{Object, convert_notes, convert_settings, run_cancellable, session_error, value_error};
use crate::layout::read_number;
use crate::lock::Lock;
use crate::state::{State, run_updates};
use crate::training::Plan;

/// The state of a `qlambda.NeuralQ` or a `qlambda.Tabular`.
#[pyclass(frozen, name = "Session", module = "qlambda._native")]
pub struct Agent {
    pub state: Lock<State>,
    /// The step count while `learn` holds the lock.
    step_counter: AtomicU64,
}

/// From `qlambda._agent.Arguments`.
#[derive(FromPyObject)]
struct Arguments<'py> {
    problem: String,
    /// Whether the session is built as the command builds it for `problem`, which is otherwise a label.
    is_built_in: bool,
    agent: String,
    is_tabular: bool,
    layouts: Object<'py>,
    settings: Object<'py>,
    seed: u64,
}

impl Agent {
    fn wrap(session: Session, spaces: Spaces, adapter: Adapter) -> Self {
        Self { state: Lock::new(State::new(session, spaces, adapter)), step_counter: AtomicU64::new(0) }
    }

    fn restore(session: session::Result<Session>, is_tabular: bool) -> PyResult<Self> {
        let session = session.map_err(session_error)?;
        let (agent, problem) = (session.get_agent(), session.get_problem());
        let spaces = session.get_spaces().ok_or_else(|| {
            value_error(format_args!("`{agent}` on `{problem}` can only be used with the `qlambda` command"))
        })?;
        let adapter = Adapter::decode(session.get_attachment(), &spaces)?;
        if adapter.codecs.is_tabular() != is_tabular {
            let class = if is_tabular { "NeuralQ" } else { "Tabular" };
            return Err(value_error(format_args!(
                "the saved agent is `{agent}`, so `qlambda.{class}` is needed"
            )));
        }
        Ok(Self::wrap(session, spaces, adapter))
    }

    pub fn build_report(&self, py: Python<'_>) -> PyResult<Report> {
        self.state.apply(py, |state| state.session.get_report())
    }

    fn replace_layouts(
        state: &State,
        observation: &Object<'_>,
        action: &Object<'_>,
    ) -> PyResult<Option<Codecs>> {
        Ok(state.adapter.codecs.replace_layouts(depythonize(observation)?, depythonize(action)?))
    }
}

#[pymethods]
impl Agent {
    #[new]
    fn new(py: Python<'_>, arguments: Arguments<'_>) -> PyResult<Self> {
        let Arguments { problem, is_built_in, agent, is_tabular, layouts, settings, seed } = arguments;
        let (observation_layout, action_layout) = depythonize(&layouts)?;
        let codecs = Codecs::new(observation_layout, action_layout, is_tabular)?;
        let spaces = codecs.build_spaces();
        let mut request = Request::new(problem);
        request.agent = Some(agent);
        request.seed = seed;
        request.settings = convert_settings(&settings)?;
        let session = if is_built_in {
            run_cancellable(py, |cancellation| {
                let config = Catalogue::new(cancellation.clone()).configure(&request);
                config.and_then(|config| config.build(seed, cancellation)).map_err(session_error)
            })?
        } else {
            Session::for_environment(&request, &spaces).map_err(session_error)?
        };
        Ok(Self::wrap(session, spaces, Adapter { codecs, options: AdapterOptions::default() }))
    }

    #[staticmethod]
    fn load(path: PathBuf, is_tabular: bool) -> PyResult<Self> {
        Self::restore(Session::load(path), is_tabular)
    }

    #[staticmethod]
    fn from_bytes(bytes: &[u8], is_tabular: bool) -> PyResult<Self> {
        Self::restore(Session::from_bytes(bytes), is_tabular)
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        self.state.run(py, |state| state.prepare_saving()?.save(path).map_err(session_error))
    }

    fn to_bytes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        self.state.run(py, |state| {
            Ok(PyBytes::new(py, &state.prepare_saving()?.to_bytes().map_err(session_error)?))
        })
    }

    /// Whether an environment with these layouts can replace the agent's.
    fn accepts_layouts(&self, observation: &Object<'_>, action: &Object<'_>) -> PyResult<bool> {
        self.state.run(action.py(), |state| Ok(Self::replace_layouts(state, observation, action)?.is_some()))
    }

    /// Converts to the element types of these layouts from now on, if it accepts them.
    fn adopt_layouts(&self, observation: &Object<'_>, action: &Object<'_>) -> PyResult<()> {
        self.state.run(action.py(), |state| {
            if let Some(codecs) = Self::replace_layouts(state, observation, action)? {
                state.adapter.codecs = codecs;
            }
            Ok(())
        })
    }

    fn learn(&self, py: Python<'_>, plan: Plan<'_>) -> PyResult<()> {
        plan.run(py, &self.state, &self.step_counter)
    }

    fn predict<'py>(&self, observation: &Object<'py>, mask: Option<&Object<'py>>) -> PyResult<Object<'py>> {
        self.state.run(observation.py(), |State { session, adapter, scratch, .. }| {
            adapter.predict(session, observation, mask, &mut scratch.observation)
        })
    }

    fn act<'py>(
        &self,
        observation: &Object<'py>,
        mask: Option<&Object<'_>>,
        advice: Option<(Object<'_>, f64)>,
    ) -> PyResult<Object<'py>> {
        let py = observation.py();
        self.state.run(py, |State { session, adapter, chosen_action, scratch, .. }| {
            let codecs = &adapter.codecs;
            codecs.observation.encode("observation", observation, &mut scratch.observation)?;
            let legal = codecs.read_mask("mask", mask)?;
            session
                .act_with_advice(
                    None,
                    &scratch.observation,
                    to_legal(&legal),
                    codecs.read_advice(advice)?.as_ref(),
                )
                .map_err(session_error)?
                .clone_into(chosen_action);
            codecs.action.decode(py, chosen_action)
        })
    }

    #[expect(clippy::too_many_arguments, reason = "they are Gymnasium's, and a tuple would slow every step")]
    fn observe<'py>(
        &self,
        observation: &Object<'py>,
        action: &Object<'py>,
        reward: &Object<'py>,
        next_observation: &Object<'py>,
        terminated: &Object<'py>,
        truncated: &Object<'py>,
        next_mask: Option<&Object<'_>>,
    ) -> PyResult<()> {
        let py = observation.py();
        self.state.run(py, |State { session, adapter, chosen_action, scratch, .. }| {
            let codecs = &adapter.codecs;
            codecs.observation.encode("observation", observation, &mut scratch.observation)?;
            codecs.observation.encode("next_observation", next_observation, &mut scratch.next_observation)?;
            codecs.action.encode("action", action, &mut scratch.action)?;
            // The learner must see the actions that it chooses, not only those that they round to.
            let is_rounded = codecs.action.rounds_to(chosen_action, &scratch.action);
            let next_legal = codecs.read_mask("next_mask", next_mask)?;
            let transition = Transition {
                observation: &scratch.observation[..],
                action: if is_rounded { &chosen_action[..] } else { &scratch.action[..] },
                reward: read_number("reward", reward)?,
                next_observation: &scratch.next_observation[..],
                next_legal: to_legal(&next_legal),
                status: Status::new(terminated.is_truthy()?, truncated.is_truthy()?),
            };
            run_updates(py, session, adapter, |session| session.observe(None, transition))?;
            if !transition.status.is_over() {
                *adapter.options.is_masked.get_or_insert(true) &= next_mask.is_some();
            }
            Ok(())
        })
    }

    fn abandon_episodes(&self, py: Python<'_>) -> PyResult<()> {
        self.state.apply(py, |state| state.session.abandon_episodes())
    }

    fn initialize_from(&self, py: Python<'_>, source: &Self) -> PyResult<()> {
        source.state.run(py, |source| {
            self.state.run(py, |state| state.session.initialize_from(&source.session).map_err(session_error))
        })
    }

    fn catch_up(&self, py: Python<'_>) -> PyResult<()> {
        self.state.run(py, |state| {
            run_cancellable(py, |cancellation| state.session.catch_up(cancellation).map_err(session_error))
        })
    }

    fn build_controller(&self, py: Python<'_>) -> PyResult<Controller> {
        self.state.run(py, |state| {
            let policy = state.session.get_policy().map_err(session_error)?;
            Ok(Controller::new(policy, state.spaces.clone(), state.adapter.clone()))
        })
    }

    fn export(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        self.state.run(py, |state| state.session.export(path).map_err(session_error))
    }

    fn save_plots(&self, py: Python<'_>, directory: PathBuf) -> PyResult<()> {
        self.state.run(py, |State { session, .. }| {
            session.save_plots(directory, session.get_seed()).map_err(session_error)
        })
    }

    /// Sets what a pickle of version 1 holds outside the learner's bytes.
    fn restore_history(
        &self,
        py: Python<'_>,
        episode_returns: Vec<f64>,
        is_masked: Option<bool>,
    ) -> PyResult<()> {
        self.state.run(py, |state| {
            state.session.set_episode_returns(episode_returns);
            state.adapter.options.is_masked = is_masked;
            Ok(())
        })
    }

    /// The latest `max_count` returns.
    fn get_episode_returns(&self, py: Python<'_>, max_count: usize) -> PyResult<Vec<f64>> {
        self.state.run(py, |state| {
            let returns = state.session.get_episode_returns();
            Ok(returns[returns.len().saturating_sub(max_count)..].to_vec())
        })
    }

    #[getter]
    fn get_steps(&self, py: Python<'_>) -> PyResult<u64> {
        if self.state.is_held_by_this_thread() {
            return Ok(self.step_counter.load(Ordering::Relaxed));
        }
        self.state.apply(py, |state| state.session.get_counters().steps)
    }

    #[getter]
    fn get_seed(&self, py: Python<'_>) -> PyResult<u64> {
        self.state.apply(py, |state| state.session.get_seed())
    }

    #[getter]
    fn get_settings<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        self.state.run(py, |state| Ok(pythonize(py, &state.session.get_settings())?))
    }

    #[getter]
    fn get_notes<'py>(&self, py: Python<'py>) -> PyResult<Vec<Object<'py>>> {
        self.state.run(py, |state| convert_notes(py, state.session.get_notes()))
    }

    #[getter]
    fn get_report<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        Ok(pythonize(py, &self.build_report(py)?)?)
    }

    /// The layouts of the observations and of the actions.
    #[getter]
    fn get_layouts<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        self.state.run(py, |state| state.adapter.codecs.describe_layouts(py))
    }

    /// Whether the agent learned under action masks.
    #[getter]
    fn requires_mask(&self, py: Python<'_>) -> PyResult<bool> {
        self.state.apply(py, |state| state.adapter.options.is_masked == Some(true))
    }

    /// Whether an exported policy's actions are members of the action space without decoding.
    #[getter]
    fn has_plain_actions(&self, py: Python<'_>) -> PyResult<bool> {
        self.state.apply(py, |state| state.adapter.codecs.action.is_transparent())
    }

    #[getter]
    fn get_inverts_normalization(&self, py: Python<'_>) -> PyResult<bool> {
        self.state.apply(py, |state| state.adapter.options.inverts_normalization)
    }

    #[setter]
    fn set_inverts_normalization(&self, py: Python<'_>, value: bool) -> PyResult<()> {
        self.state.apply(py, |state| state.adapter.options.inverts_normalization = value)
    }

    #[getter]
    fn get_statistics<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        self.state.run(py, |state| Ok(pythonize(py, &state.adapter.options.statistics)?))
    }

    #[setter]
    fn set_statistics(&self, value: &Object<'_>) -> PyResult<()> {
        let statistics = depythonize(value)?;
        self.state.apply(value.py(), |state| state.adapter.options.statistics = statistics)
    }
}
