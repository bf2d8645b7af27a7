//! Experiments and searches whose runs Python executes.

use std::path::PathBuf;
use std::sync::OnceLock;

use experiments::{Cell, DataTable, Record, Results, RunError};
use mdp_core::Budget;
use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use pythonize::{depythonize, pythonize};
use serde_json::{Value, json};
use session::experiment::{
    self, Document, ExperimentOptions, ExternalJob, ExternalProblems, ExternalResolution, RunProtocol, Tuning,
};
use session::{Error, Request};

use crate::agent::Agent;
use crate::convert::{Object, convert_notes, session_error};

/// A `qlambda._experiments.Runner`. Its methods are called on the thread that started the experiment,
/// which has joblib's configuration and receives Ctrl-C.
struct Runner {
    object: Py<PyAny>,
    /// A `KeyboardInterrupt` during validation, which a search would take for a rejected candidate.
    interrupt: OnceLock<PyErr>,
}

impl ExternalProblems for Runner {
    fn resolve_request(&self, request: &Request) -> session::Result<ExternalResolution> {
        let resolve = |py: Python<'_>| -> PyResult<_> {
            let request = pythonize(py, &convert_request(request))?;
            let (agent, fingerprint): (Bound<'_, Agent>, Object<'_>) =
                self.object.bind(py).call_method1("resolve_request", (request,))?.extract()?;
            let report = agent.get().build_report(py)?;
            Ok(ExternalResolution {
                agent: report.agent,
                settings: report.settings,
                fingerprint: depythonize(&fingerprint)?,
            })
        };
        Python::attach(|py| {
            resolve(py).map_err(|exception| {
                if !exception.is_instance_of::<PyException>(py) {
                    self.interrupt.get_or_init(|| exception.clone_ref(py));
                }
                Error::environment(exception)
            })
        })
    }

    fn execute_jobs(
        &self,
        jobs: &[ExternalJob],
        finish: &dyn Fn(usize, Result<Record, RunError>) -> Result<(), experiments::Error>,
    ) -> Result<(), experiments::Error> {
        let execute = |py: Python<'_>| -> PyResult<_> {
            if let Some(interrupt) = self.interrupt.get() {
                return Err(interrupt.clone_ref(py));
            }
            let jobs = pythonize(py, &jobs.iter().map(convert_job).collect::<Vec<_>>())?;
            for item in self.object.bind(py).call_method1("execute_jobs", (jobs,))?.try_iter()? {
                let (index, result) = depythonize(&item?)?;
                if let Err(error) = finish(index, result) {
                    return Ok(Err(error));
                }
            }
            Ok(Ok(()))
        };
        Python::attach(execute).map_err(|exception| experiments::Error::Execution(exception.into()))?
    }
}

fn convert_request(request: &Request) -> Value {
    let Request { problem, agent, seed, settings } = request;
    json!({ "problem": problem, "agent": agent, "seed": seed, "settings": settings })
}

fn convert_job(job: &ExternalJob) -> Value {
    let source =
        job.source.as_ref().map(|(request, budget)| (convert_request(request), get_step_count(*budget)));
    json!({ "request": convert_request(&job.request), "source": source, "protocol": job.protocol })
}

fn get_step_count(budget: Option<Budget>) -> Option<u64> {
    if let Some(Budget::Steps(steps)) = budget { Some(steps) } else { None }
}

/// Calls `execute` with the document of `specification`, and options that use `runner`.
fn execute_specification<T>(
    specification: &Object<'_>,
    runner: Py<PyAny>,
    execute: impl FnOnce(&Document, &ExperimentOptions<'_>) -> session::Result<T>,
) -> PyResult<T> {
    let document = Document::from_value(&depythonize::<Value>(specification)?).map_err(session_error)?;
    let runner = Runner { object: runner, interrupt: OnceLock::new() };
    let on_progress = |finished_count: usize, total: usize| {
        // An attribute runs no Python code, which could swallow a `KeyboardInterrupt` here.
        _ = Python::attach(|py| runner.object.setattr(py, "run_counts", (finished_count, total)));
    };
    let options =
        ExperimentOptions { on_progress: &on_progress, external: Some(&runner), ..Default::default() };
    execute(&document, &options).map_err(session_error)
}

/// Returns the fields of `qlambda.ExperimentResults`.
#[pyfunction]
pub fn run_experiment<'py>(
    specification: &Object<'py>,
    runner: Py<PyAny>,
    output_directory: Option<PathBuf>,
) -> PyResult<Bound<'py, PyDict>> {
    let results = execute_specification(specification, runner, |document, options| {
        experiment::run_experiment(document, output_directory.as_deref(), options)
    })?;
    convert_results(specification.py(), &results, results.digest(None), results.report().html())
}

/// Returns the fields of `qlambda.TuningResults`, and those of its test.
#[pyfunction]
pub fn tune_settings<'py>(
    specification: &Object<'py>,
    runner: Py<PyAny>,
    output_directory: Option<PathBuf>,
) -> PyResult<(Object<'py>, Bound<'py, PyDict>)> {
    let py = specification.py();
    let Tuning { tuned, settings, .. } =
        execute_specification(specification, runner, |document, options| {
            experiment::tune_settings(document, output_directory.as_deref(), options)
        })?;
    let fields = json!({
        "settings": settings,
        "verdict": tuned.verdict,
        "objective": tuned.objective,
        "candidate": tuned.candidate,
    });
    let text = format!("{}\n{}", tuned.test.digest(Some(&tuned.objective)), tuned.verdict);
    Ok((pythonize(py, &fields)?, convert_results(py, &tuned.test, text, tuned.report().html())?))
}

/// Measures one run. `train` trains its agent for a number of further steps, and returns the session.
#[pyfunction]
pub fn measure_run<'py>(protocol: &Object<'py>, train: &Object<'py>) -> PyResult<Object<'py>> {
    let py = train.py();
    let record = depythonize::<RunProtocol>(protocol)?.measure_run(&[], |budget| {
        train.call1((get_step_count(budget),))?.cast::<Agent>()?.get().build_report(py)
    })?;
    Ok(pythonize(py, &record)?)
}

fn convert_results<'py>(
    py: Python<'py>,
    results: &Results,
    text: String,
    html: String,
) -> PyResult<Bound<'py, PyDict>> {
    let fields = PyDict::new(py);
    fields.set_item("runs", convert_table(py, results.tabulate_runs())?)?;
    fields.set_item("summary", convert_table(py, results.tabulate_summary())?)?;
    fields.set_item("curves", convert_table(py, results.tabulate_curves())?)?;
    fields.set_item("notes", convert_notes(py, &results.notes)?)?;
    fields.set_item("text", text)?;
    fields.set_item("html", html)?;
    Ok(fields)
}

/// Converts `table` to a dict of columns.
fn convert_table<'py>(py: Python<'py>, table: DataTable<'_>) -> PyResult<Bound<'py, PyDict>> {
    let mut columns: Vec<Vec<Cell<'_>>> = vec![Vec::new(); table.columns.len()];
    for row in table.rows {
        columns.iter_mut().zip(row).for_each(|(column, cell)| column.push(cell));
    }
    let dict = PyDict::new(py);
    for (name, column) in table.columns.iter().zip(&columns) {
        dict.set_item(name, pythonize(py, column)?)?;
    }
    Ok(dict)
}
