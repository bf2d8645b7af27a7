//! Exclusive access to an agent from Python's threads.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::sync::MutexExt;

/// A mutex that waits without the interpreter lock, and fails where it would deadlock.
pub struct Lock<T> {
    value: Mutex<T>,
    /// Held by a thread while it waits for `value`. Without it, `learn` would lock `value` again before
    /// the waiting thread woke up.
    queue: Mutex<()>,
    /// The token of the thread that holds `value`, or 0.
    owner: AtomicUsize,
}

impl<T> Lock<T> {
    pub fn new(value: T) -> Self {
        Self { value: Mutex::new(value), queue: Mutex::default(), owner: AtomicUsize::new(0) }
    }

    /// Whether this thread is inside [`run`](Self::run).
    pub fn is_held_by_this_thread(&self) -> bool {
        self.owner.load(Ordering::Relaxed) == get_thread_token()
    }

    /// Calls `work` with exclusive access to the value.
    pub fn run<R>(&self, py: Python<'_>, work: impl FnOnce(&mut T) -> PyResult<R>) -> PyResult<R> {
        if self.is_held_by_this_thread() {
            return Err(PyRuntimeError::new_err(
                "the agent cannot be used from inside its environment, advice or baseline; \
                 use the `callback` of `learn`, or a copy from `build_controller`",
            ));
        }
        let queue = self.queue.lock_py_attached(py).unwrap_or_else(PoisonError::into_inner);
        let value = self.value.lock_py_attached(py);
        drop(queue);
        let mut value =
            value.map_err(|_| PyRuntimeError::new_err("an earlier call to the agent panicked"))?;
        self.owner.store(get_thread_token(), Ordering::Relaxed);
        let result = work(&mut value);
        self.owner.store(0, Ordering::Relaxed);
        result
    }

    /// As [`run`](Self::run), for `work` that cannot fail.
    pub fn apply<R>(&self, py: Python<'_>, work: impl FnOnce(&mut T) -> R) -> PyResult<R> {
        self.run(py, |value| Ok(work(value)))
    }
}

/// A non-zero number that no other running thread has.
fn get_thread_token() -> usize {
    thread_local!(static MARKER: u8 = const { 0 });
    MARKER.with(|marker| std::ptr::from_ref(marker).addr())
}
