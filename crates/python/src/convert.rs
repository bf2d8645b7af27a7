//! Errors as exceptions, keyword arguments as settings, and Ctrl-C as cancellation.

use std::fmt::Display;
use std::io;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use mdp_core::{AgentError, Cancellation, Note};
use pyo3::exceptions::{PyFloatingPointError, PyOSError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use pythonize::depythonize;
use session::{Error, Settings};

pub type Object<'py> = Bound<'py, PyAny>;

/// The time between two checks for signals while another thread computes.
const SIGNAL_CHECK_INTERVAL: Duration = Duration::from_millis(50);

pub fn value_error(error: impl Display) -> PyErr {
    PyValueError::new_err(error.to_string())
}

/// The subclass of `OSError` for `kind`, such as `FileNotFoundError`.
pub fn os_error(kind: io::ErrorKind, error: impl Display) -> PyErr {
    io::Error::new(kind, error.to_string()).into()
}

pub fn agent_error(error: AgentError) -> PyErr {
    match error {
        AgentError::Diverged { .. } => PyFloatingPointError::new_err(error.to_string()),
        _ => value_error(error),
    }
}

/// The exception for `error`. One that Python code raised is passed on unchanged.
pub fn session_error(error: Error) -> PyErr {
    if let Some(kind) = error.find_io_kind() {
        return os_error(kind, error);
    }
    match error {
        Error::Environment(cause) => match cause.downcast::<PyErr>() {
            Ok(exception) => *exception,
            Err(cause) if cause.is::<AgentError>() => value_error(cause),
            Err(cause) => PyRuntimeError::new_err(Error::Environment(cause).to_string()),
        },
        Error::Learning(cause) => agent_error(cause),
        Error::Output(_) => PyOSError::new_err(error.to_string()),
        _ => value_error(error),
    }
}

/// Converts a dict of plain data, as `qlambda._settings.convert_setting` returns it.
pub fn convert_settings(values: &Object<'_>) -> PyResult<Settings> {
    let mut settings = Settings::default();
    for (key, value) in values.cast::<PyDict>()? {
        let key: String = key.extract()?;
        let value = depythonize(&value).map_err(|error| value_error(format_args!("`{key}`: {error}")))?;
        settings.set_json(&key, value).map_err(session_error)?;
    }
    Ok(settings)
}

/// Converts `notes` to `qlambda.Note` objects.
pub fn convert_notes<'py>(py: Python<'py>, notes: &[Note]) -> PyResult<Vec<Bound<'py, PyAny>>> {
    let class = py.import("qlambda._notes")?.getattr("Note")?;
    notes.iter().map(|note| class.call1((&note.code, &note.message))).collect()
}

/// Runs `compute` in a thread pool, without the interpreter lock. If a signal handler raises an
/// exception, this cancels the computation, joins the threads and returns that exception.
///
/// Each call has its own pool, because the threads of a global pool do not survive a fork.
pub fn run_cancellable<T: Send>(
    py: Python<'_>,
    compute: impl FnOnce(&Cancellation) -> PyResult<T> + Send,
) -> PyResult<T> {
    let cancellation = &Cancellation::default();
    let supervise = |pool: &rayon::ThreadPool| {
        let (sender, receiver) = mpsc::channel();
        pool.in_place_scope(|scope| {
            scope.spawn(move |_| drop(sender.send(compute(cancellation))));
            loop {
                match receiver.recv_timeout(SIGNAL_CHECK_INTERVAL) {
                    Ok(result) => return result,
                    Err(RecvTimeoutError::Timeout) => {
                        Python::attach(|py| py.check_signals()).inspect_err(|_| cancellation.cancel())?;
                    }
                    // The scope replaces this error with the panic.
                    Err(error) => return Err(PyRuntimeError::new_err(error.to_string())),
                }
            }
        })
    };
    py.detach(|| rayon::ThreadPoolBuilder::new().build_scoped(rayon::ThreadBuilder::run, supervise))
        .map_err(|error| PyRuntimeError::new_err(error.to_string()))?
}
