//! The state behind a Python agent.

use pyo3::prelude::*;
use session::{Session, Spaces};

use crate::adapter::Adapter;
use crate::convert::session_error;

pub struct State {
    pub session: Session,
    pub spaces: Spaces,
    pub adapter: Adapter,
    /// The latest result of `act`, before its integer components were rounded.
    pub chosen_action: Vec<f64>,
    pub scratch: Scratch,
}

/// The buffers of one transition.
#[derive(Default)]
pub struct Scratch {
    pub observation: Vec<f64>,
    pub action: Vec<f64>,
    pub next_observation: Vec<f64>,
}

impl State {
    pub fn new(session: Session, spaces: Spaces, adapter: Adapter) -> Self {
        Self { session, spaces, adapter, chosen_action: Vec::new(), scratch: Scratch::default() }
    }

    /// The session, with its attachment up to date.
    pub fn prepare_saving(&mut self) -> PyResult<&Session> {
        self.session.set_attachment(self.adapter.encode()?);
        Ok(&self.session)
    }
}

/// Calls `work`, which may run updates. Those of a network are long enough to release the interpreter lock.
pub fn run_updates<T: Send>(
    py: Python<'_>,
    session: &mut Session,
    adapter: &Adapter,
    work: impl FnOnce(&mut Session) -> session::Result<T> + Send,
) -> PyResult<T> {
    let result = if adapter.codecs.is_tabular() { work(session) } else { py.detach(|| work(session)) };
    result.map_err(session_error)
}
