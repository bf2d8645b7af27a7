//! Loading or executing every run of a set of resolved variants.

use std::path::Path;
use std::sync::{Mutex, OnceLock, PoisonError};

use serde_json::json;

use crate::case::Runner;
use crate::error::Error;
use crate::executor::{Job, RunError};
use crate::group::Run;
use crate::options::RunOptions;
use crate::record::Record;
use crate::shard::Shard;
use crate::store::{Design, RunIndex, Store};

/// An experiment whose settings are resolved.
pub(crate) struct Plan<'a> {
    pub design: Design,
    /// For each variant, its runner, or the message with which its case rejected it.
    pub runners: Vec<Result<Runner<'a>, String>>,
    /// Whether a transient failure is an error. Otherwise it counts as a failed run in this call.
    pub stops_on_transient_failure: bool,
}

impl Plan<'_> {
    /// Returns the runs of `shard` in order. Only those that `directory` lacks are executed.
    ///
    /// `progress` receives the number of finished runs and the number in the shard.
    pub fn execute_runs(
        &self,
        directory: Option<&Path>,
        shard: Shard,
        options: &RunOptions<'_>,
        progress: &(dyn Fn(usize, usize) + Sync),
    ) -> Result<Vec<Run>, Error> {
        let design = &self.design;
        let cancellation = &options.cancellation;
        let store =
            directory.map(|path| Store::claim(path, json!(design), &options.provenance)).transpose()?;
        let indices: Vec<RunIndex> = shard
            .select_indices(design.variants.len() * design.runs)
            .map(|index| RunIndex { variant: index / design.runs, run: index % design.runs })
            .collect();

        let slots: Vec<OnceLock<Run>> = indices.iter().map(|_| OnceLock::new()).collect();
        let finished_count = Mutex::new(0);
        let fill_slot = |slot: usize, run: Run| {
            if slots[slot].set(run).is_ok() {
                let mut count = finished_count.lock().unwrap_or_else(PoisonError::into_inner);
                *count += 1;
                progress(*count, slots.len());
            }
        };
        if let Some(store) = &store {
            options.executor.load_runs(indices.len(), &|slot| {
                cancellation.check()?;
                if let Some(run) = store.load_run(design, indices[slot])? {
                    fill_slot(slot, run);
                }
                Ok(())
            })?;
        }

        let mut jobs = Vec::new();
        let mut job_slots = Vec::new();
        for (slot, &index) in indices.iter().enumerate().filter(|&(slot, _)| slots[slot].get().is_none()) {
            let seed = design.derive_seed(index);
            match &self.runners[index.variant] {
                Ok(runner) => {
                    jobs.push(Job { variant: &design.variants[index.variant], seed, runner });
                    job_slots.push(slot);
                }
                Err(message) => fill_slot(slot, Run { seed, record: Err(message.clone()) }),
            }
        }
        options.executor.execute(&jobs, cancellation, &|job, result| {
            // A run that ends after the cancellation may have been stopped by it.
            cancellation.check()?;
            let is_transient = result.as_ref().is_err_and(|error| error.is_transient);
            let run = Run { seed: jobs[job].seed, record: validate_result(result) };
            match (&store, &run.record) {
                (_, Err(message)) if is_transient && self.stops_on_transient_failure => {
                    return Err(Error::Execution(format!("{}: {message}", jobs[job].variant).into()));
                }
                (Some(store), _) if !is_transient => store.save_run(design, indices[job_slots[job]], &run)?,
                _ => {}
            }
            fill_slot(job_slots[job], run);
            Ok(())
        })?;
        cancellation.check()?;
        let runs: Option<Vec<Run>> = slots.into_iter().map(OnceLock::into_inner).collect();
        runs.ok_or_else(|| Error::Execution("the executor returned before every job had finished".into()))
    }
}

fn validate_result(result: Result<Record, RunError>) -> Result<Record, String> {
    let record = result.map_err(|error| error.message)?;
    record.check_finite()?;
    Ok(record)
}
