//! Where runs are executed: on rayon's threads, or on a caller's cluster.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{io, iter};

use mdp_core::Cancellation;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::case::Runner;
use crate::error::{Error, Failure};
use crate::record::Record;
use crate::variant::Variant;

/// Executes the runs that an experiment or a search has planned.
pub trait Executor: Sync {
    /// Executes `jobs` in any order, and calls `finish` with each one's index and result.
    ///
    /// It must return the first error of `finish`, and stop soon after `cancellation` is set.
    fn execute(
        &self,
        jobs: &[Job<'_>],
        cancellation: &Cancellation,
        finish: &(dyn Fn(usize, Result<Record, RunError>) -> Result<(), Error> + Sync),
    ) -> Result<(), Error>;

    /// Calls `load` for each index below `count`, in this process. By default it starts no thread.
    fn load_runs(
        &self,
        count: usize,
        load: &(dyn Fn(usize) -> Result<(), Error> + Sync),
    ) -> Result<(), Error> {
        (0..count).try_for_each(load)
    }
}

/// One run that has yet to be executed.
pub struct Job<'a> {
    /// The problem, the agent and the resolved settings.
    pub variant: &'a Variant,
    /// The seed of the run.
    pub seed: u64,
    pub(crate) runner: &'a Runner<'a>,
}

/// Why a [`Job`] gave no record.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunError {
    /// The message in reports.
    pub message: String,
    /// Whether the cause lies outside the settings and the seed, as an I/O error does. Such a failure
    /// is not stored, so the next call executes the run again.
    pub is_transient: bool,
}

impl Job<'_> {
    /// Calls the function of the job's [`Case`](crate::Case) on this thread, and catches a panic.
    pub fn run(&self) -> Result<Record, RunError> {
        match catch_unwind(AssertUnwindSafe(|| (self.runner)(self.seed))) {
            Ok(result) => result.map_err(RunError::from),
            Err(panic) => {
                let text =
                    panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
                let message = format!("panicked: {}", text.unwrap_or("no message"));
                Err(RunError { message, is_transient: false })
            }
        }
    }
}

impl From<Failure> for RunError {
    fn from(failure: Failure) -> Self {
        let first: &(dyn std::error::Error + 'static) = &*failure;
        let mut causes = iter::successors(Some(first), |error| error.source());
        let is_transient = causes.any(|cause| cause.is::<io::Error>() || cause.is::<files::Error>());
        Self { message: format!("{failure:#}"), is_transient }
    }
}

/// Executes jobs on the current rayon thread pool.
pub(crate) struct ThreadPoolExecutor;

impl Executor for ThreadPoolExecutor {
    fn execute(
        &self,
        jobs: &[Job<'_>],
        cancellation: &Cancellation,
        finish: &(dyn Fn(usize, Result<Record, RunError>) -> Result<(), Error> + Sync),
    ) -> Result<(), Error> {
        jobs.par_iter().with_max_len(1).enumerate().try_for_each(|(index, job)| {
            cancellation.check()?;
            finish(index, job.run())
        })
    }

    fn load_runs(
        &self,
        count: usize,
        load: &(dyn Fn(usize) -> Result<(), Error> + Sync),
    ) -> Result<(), Error> {
        (0..count).into_par_iter().try_for_each(load)
    }
}
