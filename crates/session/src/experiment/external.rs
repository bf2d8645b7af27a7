//! Experiments on environments that only the caller can build.

use experiments::{Record, RunError};
use mdp_core::Budget;

use super::measurement::RunProtocol;
use crate::error::Result;
use crate::settings::Settings;
use crate::setup::Request;

/// The caller's environments, and its way of running agents on them. A request's problem is the name
/// that the specification gives.
pub trait ExternalProblems: Sync {
    /// Validates `request`, and resolves its defaults.
    fn resolve_request(&self, request: &Request) -> Result<ExternalResolution>;

    /// Executes `jobs` in any order, and calls `finish` with each one's index and result. It must
    /// return the first error of `finish`.
    fn execute_jobs(
        &self,
        jobs: &[ExternalJob],
        finish: &dyn Fn(usize, Result<Record, RunError>) -> Result<(), experiments::Error>,
    ) -> Result<(), experiments::Error>;
}

/// What determines the runs of a request.
pub struct ExternalResolution {
    /// The agent's name.
    pub agent: String,
    /// Every setting in force.
    pub settings: Settings,
    /// A value that changes when the environment does. Stored runs are reused only if it is unchanged.
    pub fingerprint: serde_json::Value,
}

/// One run on an external problem.
pub struct ExternalJob {
    /// The problem, the agent, the seed and the settings that the user gave.
    pub request: Request,
    /// The training that precedes it, with its budget.
    pub source: Option<(Request, Option<Budget>)>,
    /// Trains the agent and measures it.
    pub protocol: RunProtocol,
}
