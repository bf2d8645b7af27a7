//! The connection between a specification's cases and the crate `experiments`.

use std::collections::HashMap;
use std::io;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use experiments::{Case, Changes, Executor, Failure, Job, Provenance, Record, RunError, RunOptions, Variant};
use files::{Input, Manifest};
use itertools::Itertools;
use mdp_core::{Budget, Cancellation, Note};
use serde::Serialize;
use serde_json::Value;

use super::case::CaseSpecification;
use super::document::{Document, Located};
use super::external::{ExternalJob, ExternalProblems};
use super::measurement::RunProtocol;
use super::specification::Specification;
use crate::catalogue::{Catalogue, RunConfig};
use crate::environment::Environments;
use crate::error::{Error, Result};
use crate::report::Report;
use crate::session::Session;
use crate::settings::Settings;
use crate::setup::Request;
use crate::training::{ALGORITHM_REVISION, TrainOptions};

/// The settings of the success test whose defaults follow the learner's `discount`.
const TEST_KEYS: [&str; 2] = ["problem.discount", "problem.time_limit"];

/// How an experiment or a search is executed.
#[derive(Clone)]
pub struct ExperimentOptions<'a> {
    /// Stops the work within a second. The runs that have finished stay stored.
    pub cancellation: Cancellation,
    /// Called after each run with the number of finished runs and the total.
    pub on_progress: &'a (dyn Fn(usize, usize) + Sync),
    /// Called once for each note of the results. Notes about the inputs come before the first run.
    pub on_note: &'a (dyn Fn(&Note) + Sync),
    /// The problems, if they are not those of the catalogue.
    pub external: Option<&'a dyn ExternalProblems>,
}

impl Default for ExperimentOptions<'_> {
    fn default() -> Self {
        Self {
            cancellation: Cancellation::default(),
            on_progress: &|_, _| (),
            on_note: &|_| (),
            external: None,
        }
    }
}

/// Resolves and runs the cases of one document.
pub(super) struct Runner<'a> {
    pub cases: Vec<CaseSpecification>,
    /// Whether the first metric is the steps to pass, even under a budget of episodes.
    pub lists_steps_first: bool,
    document: &'a Document,
    options: &'a ExperimentOptions<'a>,
    catalogue: Catalogue,
    /// The files and the notes of the variants resolved so far.
    findings: Mutex<(Vec<Input>, Vec<Note>)>,
}

/// Everything that determines a run except its seed and its input files. It is stored with the run.
#[derive(Serialize)]
struct ResolvedRun {
    agent: String,
    #[serde(flatten)]
    settings: Settings,
    budget: Option<Budget>,
    #[serde(skip_serializing_if = "Value::is_null")]
    environment: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<Box<ResolvedRun>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    source_problem: Option<String>,
    /// `None` for an external problem.
    #[serde(skip)]
    config: Option<RunConfig>,
}

impl<'a> Runner<'a> {
    pub fn new(
        document: &'a Document,
        specification: &Specification,
        options: &'a ExperimentOptions<'a>,
    ) -> Result<Self> {
        // The name of a built-in problem has no extension.
        let resolve_name = |name: &str| match Path::new(name).extension() {
            Some(_) if options.external.is_none() => {
                document.get_directory().join(name).display().to_string()
            }
            _ => name.into(),
        };
        let cases = CaseSpecification::list_cases(document, specification, resolve_name)?;
        if let Some(source) = cases.iter().find_map(|case| case.source.as_ref())
            && cases.iter().any(|case| case.budget.is_none())
        {
            return Err(source
                .name
                .reject("a `source` needs `steps` or `episodes` for the target, to measure the regret"));
        }
        let catalogue = Catalogue::new(options.cancellation.clone());
        Ok(Self { cases, lists_steps_first: false, document, options, catalogue, findings: Mutex::default() })
    }

    /// Names each default agent. Where `discount` is varied, gives every variant the success test of the
    /// case's own settings, so that a variant cannot pass by making the test easier.
    pub fn complete_cases(&mut self) -> Result<()> {
        for index in 0..self.cases.len() {
            let case = &self.cases[index];
            let discount_axis = case.axes.iter().find(|axis| axis.key == "discount").cloned();
            if case.agent.is_some() && discount_axis.is_none() {
                continue;
            }
            let other_axes = case.axes.iter().filter(|axis| axis.key != "discount");
            let changes = other_axes.filter_map(|axis| Some((axis.key.clone(), axis.value.first()?.clone())));
            let resolved = self.resolve_run(&case.apply_changes(&changes.collect()))?;
            let case = &mut self.cases[index];
            if case.agent.is_none() {
                case.agent_label = resolved.agent;
            }
            for (axis, key) in discount_axis.iter().cartesian_product(TEST_KEYS) {
                if let Some(value) = resolved.settings.get(key).filter(|value| !value.is_null()) {
                    case.assign(Located { key: key.into(), ..axis.replace_value(value.clone()) });
                }
            }
        }
        Ok(())
    }

    /// Builds the case of the crate `experiments`, without a grid.
    pub fn build_case<'b>(&'b self, case: &'b CaseSpecification) -> Case<'b> {
        let protocol = self.build_protocol(case);
        let resolve = move |changes: &Changes| Ok(self.resolve_run(&case.apply_changes(changes))?);
        let run = move |resolved: &ResolvedRun, seed| {
            self.execute_run(resolved, protocol, seed).map_err(|error| match error.find_io_kind() {
                Some(kind) => io::Error::new(kind, error.to_string()).into(),
                None => Failure::from(error),
            })
        };
        Case::with_resolver(&case.problem_label, &case.agent_label, resolve, run)
    }

    /// Checks that no output in `directory` is an input, and reports the notes about the inputs. Every
    /// variant must have been resolved.
    pub fn start_runs(&self, directory: Option<&Path>) -> Result<RunOptions<'_>> {
        if let Some(directory) = directory {
            let manifest = self.document.loader.get_manifest();
            experiments::check_outputs(directory, &manifest).map_err(|error| self.convert_error(error))?;
        }
        let (inputs, notes) = self.findings.lock().unwrap_or_else(PoisonError::into_inner).clone();
        notes.iter().for_each(self.options.on_note);
        let defaults = RunOptions::default();
        Ok(RunOptions {
            progress: Box::new(self.options.on_progress),
            cancellation: self.options.cancellation.clone(),
            executor: if self.options.external.is_some() { self } else { defaults.executor },
            provenance: Provenance {
                algorithm_revision: Some(ALGORITHM_REVISION),
                manifest: Manifest { inputs },
            },
            notes,
        })
    }

    /// Reports the `notes` that [`start_runs`](Self::start_runs) did not.
    pub fn report_notes(&self, notes: &[Note]) {
        let (_, reported) = &*self.findings.lock().unwrap_or_else(PoisonError::into_inner);
        notes.iter().filter(|note| !reported.contains(note)).for_each(self.options.on_note);
    }

    pub fn convert_error(&self, error: experiments::Error) -> Error {
        match error {
            experiments::Error::Setting(error) => self.document.reject(error),
            experiments::Error::Case { case, cause } => match cause.downcast::<Error>().map(|cause| *cause) {
                Ok(Error::Input(cause)) => Error::input(format!("{cause} (for {case})")),
                Ok(error) => error,
                Err(cause) => Error::solver(format!("{case}: {cause}")),
            },
            experiments::Error::File(error @ files::Error::Io { .. }) => Error::output(error),
            experiments::Error::Execution(cause) => Error::Environment(cause),
            experiments::Error::Cancelled(_) => Error::Cancelled,
            error => Error::input(error),
        }
    }

    /// The cases by the names that a [`Variant`] has.
    pub fn index_cases(&self) -> impl Fn(&Variant) -> Option<CaseSpecification> {
        let cases: HashMap<_, _> = self
            .cases
            .iter()
            .map(|case| ((case.problem_label.clone(), case.agent_label.clone()), case))
            .collect();
        move |variant| {
            Some(
                cases.get(&(variant.problem.clone(), variant.agent.clone()))?.apply_changes(&variant.changes),
            )
        }
    }

    fn build_protocol(&self, case: &CaseSpecification) -> RunProtocol {
        let measures_transfer = self.cases.iter().any(|case| case.source.is_some());
        RunProtocol { budget: case.budget, measures_transfer, lists_steps_first: self.lists_steps_first }
    }

    fn resolve_run(&self, case: &CaseSpecification) -> Result<ResolvedRun> {
        let request = case.build_request()?;
        let (agent, mut settings, environment, config) = match self.options.external {
            Some(external) => {
                let resolution =
                    external.resolve_request(&request).map_err(|error| case.locate_error(error))?;
                (resolution.agent, resolution.settings, resolution.fingerprint, None)
            }
            None => {
                let config = self.catalogue.configure(&request).map_err(|error| case.locate_error(error))?;
                self.record_findings(&config);
                (config.get_agent().into(), config.get_settings().clone(), Value::Null, Some(config))
            }
        };
        case.restore_paths(&mut settings)?;
        let source = case.derive_source().map(|source| self.resolve_run(&source)).transpose()?.map(Box::new);
        let source_problem = case.source.as_ref().map(|source| source.label.clone());
        Ok(ResolvedRun { agent, settings, budget: case.budget, environment, source, source_problem, config })
    }

    fn record_findings(&self, config: &RunConfig) {
        fn add_missing<T: Clone + PartialEq>(list: &mut Vec<T>, items: &[T]) {
            for item in items {
                if !list.contains(item) {
                    list.push(item.clone());
                }
            }
        }
        let (inputs, notes) = &mut *self.findings.lock().unwrap_or_else(PoisonError::into_inner);
        add_missing(inputs, &config.get_inputs().inputs);
        add_missing(notes, config.get_notes());
    }

    /// Trains as `qlambda train` does.
    fn execute_run(&self, resolved: &ResolvedRun, protocol: RunProtocol, seed: u64) -> Result<Record> {
        let mut session = self.build_session(resolved, seed)?;
        let known_notes = session.get_notes().to_vec();
        protocol.measure_run(&known_notes, |budget| self.train_session(&mut session, budget))
    }

    /// Builds the agent of a run, and initialises it from its source if it has one.
    fn build_session(&self, resolved: &ResolvedRun, seed: u64) -> Result<Session> {
        let config = resolved.config.as_ref().expect("an external problem has its own executor");
        let mut session = config.build(seed, &self.options.cancellation)?;
        if let Some(source) = &resolved.source {
            let mut source_session = self.build_session(source, seed)?;
            self.train_session(&mut source_session, source.budget)?;
            session.initialize_from(&source_session)?;
        }
        Ok(session)
    }

    fn train_session(&self, session: &mut Session, budget: Option<Budget>) -> Result<Report> {
        let cancellation = &self.options.cancellation;
        let options = TrainOptions {
            budget,
            cancellation: cancellation.clone(),
            time_first_pass_precisely: true,
            ..TrainOptions::default()
        };
        let mut run = session.start_run(&options);
        let mut environments = Environments::default();
        let stop_reason = loop {
            let stop_reason = session.advance(&mut run, &mut environments)?;
            // A cancelled run is discarded, so it needs no final evaluation.
            cancellation.check()?;
            if let Some(stop_reason) = stop_reason {
                break stop_reason;
            }
        };
        session.finish_run(run, &mut environments, stop_reason)?;
        Ok(session.get_report())
    }
}

/// Passes jobs to the external problems, as the requests that the user gave.
impl Executor for Runner<'_> {
    fn execute(
        &self,
        jobs: &[Job<'_>],
        _: &Cancellation,
        finish: &(dyn Fn(usize, Result<Record, RunError>) -> Result<(), experiments::Error> + Sync),
    ) -> Result<(), experiments::Error> {
        let find_case = self.index_cases();
        let convert_job = |job: &Job<'_>| {
            let case = find_case(job.variant).expect("every variant comes from a case");
            let build_request = |case: &CaseSpecification| {
                Ok::<_, Error>(Request { seed: job.seed, ..case.build_request()? })
            };
            let source =
                case.derive_source().map(|source| Ok::<_, Error>((build_request(&source)?, source.budget)));
            Ok(ExternalJob {
                request: build_request(&case)?,
                source: source.transpose()?,
                protocol: self.build_protocol(&case),
            })
        };
        let jobs: Vec<_> = jobs
            .iter()
            .map(convert_job)
            .collect::<Result<_>>()
            .map_err(|error| experiments::Error::Execution(error.into()))?;
        self.options.external.expect("only external problems use this executor").execute_jobs(&jobs, finish)
    }
}
