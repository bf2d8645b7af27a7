//! Drives one run of a session from Python. The lock on the agent is released between slices of it.

use std::sync::atomic::{AtomicU64, Ordering};

use mdp_core::Budget;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use session::{Environments, EvaluationOptions, Progress, Session, StopReason, TrainOptions};

use crate::convert::Object;
use crate::environment::PythonEnvironment;
use crate::lock::Lock;
use crate::state::{State, run_updates};

/// The steps between two calls of the callback, unless an episode ends.
const CALLBACK_INTERVAL: u64 = 1000;

/// From `qlambda._agent.Plan`.
#[derive(FromPyObject)]
pub struct Plan<'py> {
    step_count: u64,
    driver: Object<'py>,
    adviser: Option<Object<'py>>,
    evaluation_driver: Option<Object<'py>>,
    target_return: Option<f64>,
    /// Called at steps that do not depend on timing. It returns whether to continue.
    callback: Option<Object<'py>>,
    /// Called many times a second.
    show_progress: Option<Object<'py>>,
}

struct Trainer<'a> {
    state: &'a Lock<State>,
    step_counter: &'a AtomicU64,
    training: PythonEnvironment<'a>,
    evaluation: Option<PythonEnvironment<'a>>,
}

impl Trainer<'_> {
    /// Calls `work` with the session and both environments.
    fn use_session<T: Send>(
        &mut self,
        py: Python<'_>,
        work: impl FnOnce(&mut Session, &mut Environments) -> session::Result<T> + Send,
    ) -> PyResult<T> {
        self.state.run(py, |state| {
            self.step_counter.store(state.session.get_counters().steps, Ordering::Relaxed);
            run_updates(py, &mut state.session, &state.adapter, |session| {
                let evaluation = self.evaluation.as_mut().map(|environment| environment as _);
                work(session, &mut Environments { training: Some(&mut self.training), evaluation })
            })
        })
    }
}

impl Plan<'_> {
    /// Trains the session in `lock`, and keeps `step_counter` at its step count meanwhile.
    pub fn run(&self, py: Python<'_>, lock: &Lock<State>, step_counter: &AtomicU64) -> PyResult<()> {
        let is_masked = self.driver.getattr("masked")?.extract()?;
        let (mut trainer, mut run, mut counters) = lock.run(py, |state| {
            let connect = |driver, counter| {
                PythonEnvironment::new(driver, &state.adapter.codecs, &state.spaces, counter)
            };
            let training = connect(&self.driver, Some(step_counter))?.with_adviser(self.adviser.as_ref());
            let evaluation =
                self.evaluation_driver.as_ref().map(|driver| connect(driver, None)).transpose()?;
            if self.step_count > 0 {
                state.adapter.options.is_masked = Some(is_masked);
            }
            let run = state.session.start_run(&TrainOptions {
                budget: Some(Budget::Steps(self.step_count)),
                continue_episodes: true,
                pause_at_episode_end: self.callback.is_some(),
                pause_interval: self.callback.as_ref().map(|_| CALLBACK_INTERVAL),
                evaluation: EvaluationOptions {
                    target_return: self.target_return,
                    ..EvaluationOptions::default()
                },
                ..TrainOptions::default()
            });
            Ok((
                Trainer { state: lock, step_counter, training, evaluation },
                run,
                state.session.get_counters(),
            ))
        })?;
        let stop_reason = loop {
            let (stop_reason, progress) = trainer.use_session(py, |session, environments| {
                Ok((session.advance(&mut run, environments)?, session.get_progress(&run)))
            })?;
            py.check_signals()?;
            if let Some(show_progress) = &self.show_progress {
                show_progress.call1((convert_progress(py, &progress)?,))?;
            }
            let previous = std::mem::replace(&mut counters, progress.counters);
            let is_due = counters.episodes > previous.episodes
                || counters.steps / CALLBACK_INTERVAL > previous.steps / CALLBACK_INTERVAL;
            if is_due
                && let Some(callback) = &self.callback
                && !callback.call1((convert_progress(py, &progress)?,))?.is_truthy()?
            {
                break stop_reason.unwrap_or(StopReason::Callback);
            }
            if let Some(stop_reason) = stop_reason {
                break stop_reason;
            }
        };
        trainer.use_session(py, |session, environments| session.finish_run(run, environments, stop_reason))
    }
}

fn convert_progress<'py>(py: Python<'py>, progress: &Progress) -> PyResult<Object<'py>> {
    static CLASS: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let Progress { counters, last_return, best_return, .. } = *progress;
    let fields = (counters.steps, counters.episodes, counters.seconds, last_return, best_return);
    CLASS.import(py, "qlambda._progress", "Progress")?.call1(fields)
}
