//! A policy by itself, as a Python callable.

use formats::saved;
use mdp_core::Policy;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use serde::{Deserialize, Serialize};
use session::{GreedyPolicy, Spaces, TypedPolicy};

use crate::adapter::{Adapter, to_legal};
use crate::convert::{Object, agent_error, value_error};
use crate::lock::Lock;

const PICKLE_KIND: &str = "python controller";

/// A copy of an agent's policy, with the state that it keeps within an episode.
///
/// Call `reset()` before each episode, and then the controller itself with each observation.
#[pyclass(frozen, module = "qlambda")]
pub struct Controller {
    policy: Lock<GreedyPolicy>,
    spaces: Spaces,
    adapter: Adapter,
}

#[derive(Serialize, Deserialize)]
struct StoredController {
    policy: TypedPolicy,
    observation_space: mdp_core::Space,
    action_space: mdp_core::Space,
    attachment: Vec<u8>,
}

impl Controller {
    pub fn new(policy: GreedyPolicy, spaces: Spaces, adapter: Adapter) -> Self {
        Self { policy: Lock::new(policy), spaces, adapter }
    }
}

#[pymethods]
impl Controller {
    /// Restores a pickled controller.
    #[new]
    fn from_bytes(bytes: &[u8]) -> PyResult<Self> {
        let stored: StoredController = saved::from_library_bytes(PICKLE_KIND, bytes).map_err(value_error)?;
        let spaces = Spaces { observation: stored.observation_space, action: stored.action_space };
        let adapter = Adapter::decode(&stored.attachment, &spaces)?;
        Ok(Self::new(stored.policy.into(), spaces, adapter))
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyBytes>,)> {
        let stored = StoredController {
            policy: self.policy.apply(py, |policy| policy.get_typed().clone())?,
            observation_space: self.spaces.observation.clone(),
            action_space: self.spaces.action.clone(),
            attachment: self.adapter.encode()?,
        };
        Ok((PyBytes::new(py, &saved::to_bytes(PICKLE_KIND, &stored).map_err(value_error)?),))
    }

    /// Clears the state of the episode.
    fn reset(&self, py: Python<'_>) -> PyResult<()> {
        self.policy.apply(py, |policy| policy.reset())
    }

    #[pyo3(signature = (observation, mask = None))]
    fn __call__<'py>(&self, observation: &Object<'py>, mask: Option<&Object<'_>>) -> PyResult<Object<'py>> {
        let (py, codecs) = (observation.py(), &self.adapter.codecs);
        let mut encoded = Vec::new();
        codecs.observation.encode("observation", observation, &mut encoded)?;
        let legal = self.adapter.read_required_mask(mask)?;
        self.policy.run(py, |policy| {
            codecs.action.decode(py, policy.greedy_among(&encoded, to_legal(&legal)).map_err(agent_error)?)
        })
    }
}
