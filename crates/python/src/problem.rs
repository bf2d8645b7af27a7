//! A problem of the catalogue, for `qlambda._problem_environment` to present as a Gymnasium environment.

use formats::Kind;
use mdp_core::Status;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use session::{Error, Request, Slot, VectorEnvironment};

use crate::adapter::Codecs;
use crate::convert::{Object, convert_settings, session_error};
use crate::lock::Lock;

#[pyclass(frozen, module = "qlambda._native")]
pub struct Problem {
    simulation: Lock<Simulation>,
    codecs: Codecs,
}

struct Simulation {
    environment: Box<dyn VectorEnvironment + Send>,
    slots: [Slot; 1],
}

/// The observation, and the indices of the legal actions unless all are.
type Observation<'py> = (Object<'py>, Option<Vec<usize>>);

impl Problem {
    fn convert_observation<'py>(&self, py: Python<'py>, slot: &Slot) -> PyResult<Observation<'py>> {
        Ok((self.codecs.observation.decode(py, &slot.observation)?, slot.legal.clone()))
    }
}

#[pymethods]
impl Problem {
    #[new]
    fn new(problem: &str, settings: &Object<'_>) -> PyResult<Self> {
        let mut request = Request::new(problem);
        // The default agent for a map selects the grid robot, which only its own agents can drive.
        request.agent = (Kind::of(problem) == Some(Kind::Map)).then(|| "neural-q".into());
        request.settings = convert_settings(settings)?;
        let environment = session::build_environment(&request).map_err(session_error)?;
        let codecs = Codecs::from_spaces(&environment.get_spaces())?;
        Ok(Self { simulation: Lock::new(Simulation { environment, slots: Default::default() }), codecs })
    }

    /// The layouts of the observations and of the actions.
    #[getter]
    fn get_layouts<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        self.codecs.describe_layouts(py)
    }

    fn reset<'py>(&self, py: Python<'py>, seed: Option<u64>) -> PyResult<Observation<'py>> {
        self.simulation.run(py, |Simulation { environment, slots }| {
            slots[0].status = Status::Truncated;
            py.detach(|| environment.reset(seed, slots))
                .map_err(Error::Environment)
                .map_err(session_error)?;
            self.convert_observation(py, &slots[0])
        })
    }

    /// Returns the observation, the reward, `terminated` and `truncated`.
    fn step<'py>(&self, action: &Object<'py>) -> PyResult<(Observation<'py>, f64, bool, bool)> {
        let py = action.py();
        self.simulation.run(py, |Simulation { environment, slots }| {
            if slots[0].status.is_over() {
                return Err(PyRuntimeError::new_err("no episode is running; call `reset` before `step`"));
            }
            self.codecs.action.encode("action", action, &mut slots[0].action)?;
            let result = py.detach(|| environment.step(slots, &mut || ()));
            result.map_err(Error::Environment).map_err(session_error)?;
            let [slot] = slots;
            if slot.get_legal().is_empty() {
                slot.status = Status::Terminated;
            }
            let (terminated, truncated) =
                (slot.status == Status::Terminated, slot.status == Status::Truncated);
            Ok((self.convert_observation(py, slot)?, slot.reward, terminated, truncated))
        })
    }
}
