//! A Gymnasium environment as the session's [`VectorEnvironment`].

use std::sync::atomic::{AtomicU64, Ordering};

use mdp_core::Status;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyList;
use session::{BoxError, Slot, Spaces, VectorEnvironment};

use crate::adapter::Codecs;
use crate::convert::Object;
use crate::layout::read_number;
use crate::overlap::Overlap;

/// Calls a `qlambda._drivers.Driver`. It holds the interpreter lock only for those calls.
pub struct PythonEnvironment<'a> {
    driver: Py<PyAny>,
    /// A `qlambda._adviser.Adviser`.
    adviser: Option<Py<PyAny>>,
    stream_count: usize,
    codecs: Codecs,
    spaces: Spaces,
    /// Present for a learner whose updates take long enough to overlap with the steps.
    overlap: Option<Overlap>,
    /// Counts the transitions, for code in the environment that reads the agent's `steps`.
    step_counter: Option<&'a AtomicU64>,
}

impl<'a> PythonEnvironment<'a> {
    /// `spaces` are the learner's. `step_counter` is given for the training environment.
    pub fn new(
        driver: &Object<'_>,
        codecs: &Codecs,
        spaces: &Spaces,
        step_counter: Option<&'a AtomicU64>,
    ) -> PyResult<Self> {
        Ok(Self {
            driver: driver.clone().unbind(),
            adviser: None,
            stream_count: driver.getattr("stream_count")?.extract()?,
            codecs: codecs.clone(),
            spaces: spaces.clone(),
            overlap: (step_counter.is_some() && !codecs.is_tabular()).then(Overlap::default),
            step_counter,
        })
    }

    /// Asks `adviser` for advice at each observation.
    pub fn with_adviser(self, adviser: Option<&Object<'_>>) -> Self {
        Self { adviser: adviser.map(|adviser| adviser.clone().unbind()), ..self }
    }

    fn call_reset(&self, py: Python<'_>, seed: Option<u64>, slots: &mut [Slot]) -> PyResult<()> {
        let is_finished = PyList::new(py, slots.iter().map(|slot| slot.status.is_over()))?;
        let starts = self.driver.bind(py).call_method1(intern!(py, "reset"), (seed, is_finished))?;
        for (stream, (slot, start)) in slots.iter_mut().zip(starts.cast_into::<PyList>()?).enumerate() {
            if let Some((observation, mask)) = start.extract()? {
                self.read_observation(&observation, mask, slot)?;
                slot.status = Status::Running;
                if let Some(adviser) = &self.adviser {
                    adviser.call_method1(py, intern!(py, "reset"), (stream,))?;
                }
                self.request_advice(stream, &observation, slot)?;
            }
        }
        Ok(())
    }

    fn call_step(&self, py: Python<'_>, slots: &mut [Slot]) -> PyResult<()> {
        let actions = PyList::empty(py);
        for slot in &*slots {
            let is_running = !slot.status.is_over();
            actions.append(is_running.then(|| self.codecs.action.decode(py, &slot.action)).transpose()?)?;
        }
        let steps = self.driver.bind(py).call_method1(intern!(py, "step"), (actions,))?;
        for (stream, (slot, step)) in slots.iter_mut().zip(steps.cast_into::<PyList>()?).enumerate() {
            let Some((observation, reward, terminated, truncated, mask)) =
                step.extract::<Option<(Object, Object, Object, Object, _)>>()?
            else {
                continue;
            };
            self.read_observation(&observation, mask, slot)?;
            slot.reward = read_number("reward", &reward)?;
            slot.status = Status::new(terminated.is_truthy()?, truncated.is_truthy()?);
            if let Some(counter) = self.step_counter {
                counter.fetch_add(1, Ordering::Relaxed);
            }
            self.request_advice(stream, &observation, slot)?;
        }
        Ok(())
    }

    fn request_advice(&self, stream: usize, observation: &Object<'_>, slot: &mut Slot) -> PyResult<()> {
        slot.advice = None;
        if let (Some(adviser), Some(counter), Status::Running) =
            (&self.adviser, self.step_counter, slot.status)
        {
            let py = observation.py();
            let arguments = (stream, observation, counter.load(Ordering::Relaxed));
            let advice = adviser.bind(py).call_method1(intern!(py, "advise"), arguments)?;
            slot.advice = self.codecs.read_advice(advice.extract()?)?;
        }
        Ok(())
    }

    fn read_observation(
        &self,
        observation: &Object<'_>,
        mask: Option<Object<'_>>,
        slot: &mut Slot,
    ) -> PyResult<()> {
        self.codecs.observation.encode("observation", observation, &mut slot.observation)?;
        slot.legal = self.codecs.read_mask("action_mask", mask.as_ref())?;
        Ok(())
    }
}

impl VectorEnvironment for PythonEnvironment<'_> {
    fn get_spaces(&self) -> Spaces {
        self.spaces.clone()
    }

    fn get_stream_count(&self) -> usize {
        self.stream_count
    }

    fn reset(&mut self, seed: Option<u64>, slots: &mut [Slot]) -> Result<(), BoxError> {
        Ok(Python::attach(|py| self.call_reset(py, seed, slots))?)
    }

    fn step(&mut self, slots: &mut [Slot], background: &mut (dyn FnMut() + Send)) -> Result<(), BoxError> {
        let mut overlap = self.overlap.take();
        let mut step = || Python::attach(|py| self.call_step(py, slots));
        let result = match &mut overlap {
            Some(overlap) => overlap.run(step, background),
            None => step(),
        };
        self.overlap = overlap;
        Ok(result?)
    }
}
