//! What an experiment and a search take beside their cases.

use mdp_core::{Cancellation, Note};
use serde::{Deserialize, Serialize};

use crate::executor::{Executor, ThreadPoolExecutor};

/// How the runs of an [`Experiment`](crate::Experiment) or a [`Search`](crate::tune::Search) are
/// executed and identified.
pub struct RunOptions<'a> {
    /// Called after each run with the number of finished runs and the total.
    pub progress: Box<dyn Fn(usize, usize) + Sync + 'a>,
    /// Once it is set, no run starts and no result is stored. A long run should poll a clone of it.
    pub cancellation: Cancellation,
    /// By default, the current rayon thread pool.
    pub executor: &'a dyn Executor,
    /// Stored runs are reused only if this is unchanged.
    pub provenance: Provenance,
    /// Notes that qualify the results, for the report.
    pub notes: Vec<Note>,
}

impl Default for RunOptions<'_> {
    fn default() -> Self {
        Self {
            progress: Box::new(|_, _| ()),
            cancellation: Cancellation::default(),
            executor: &ThreadPoolExecutor,
            provenance: Provenance::default(),
            notes: Vec::new(),
        }
    }
}

/// What determines the result of a run, beside its settings and its seed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Provenance {
    /// A number to increase whenever a change to the code changes the results.
    pub algorithm_revision: Option<u32>,
    /// The files that the runs depend on. Their contents are compared, not their paths.
    #[serde(flatten)]
    pub manifest: files::Manifest,
}
