//! Running every variant with every seed.

use std::path::Path;

use mdp_core::setting::check;

use crate::case::Case;
use crate::error::Error;
use crate::group::Run;
use crate::options::RunOptions;
use crate::plan::Plan;
use crate::report::check_outputs;
use crate::results::Results;
use crate::shard::Shard;
use crate::store::Design;
use crate::variant::Variant;

/// Cases × their grids of settings × seeds.
///
/// Runs are distributed over rayon's threads, and give the same results on any number of them. Run `i`
/// of every variant has the seed `Stream::Run(i).seed(seed)`. See the [crate's example](crate).
#[must_use]
pub struct Experiment<'a> {
    title: String,
    runs: usize,
    seed: u64,
    cases: Vec<Case<'a>>,
    options: RunOptions<'a>,
}

impl<'a> Experiment<'a> {
    /// The maximum number of variants.
    pub const MAX_VARIANTS: usize = 10_000;
    /// The maximum number of runs of all variants together.
    pub const MAX_RUNS: usize = 1_000_000;

    /// An experiment that repeats each variant for a number of `runs`, with seed 0.
    pub fn new(title: impl Into<String>, runs: usize) -> Self {
        Self { title: title.into(), runs, seed: 0, cases: Vec::new(), options: RunOptions::default() }
    }

    /// Adds a case. The report compares the other variants on a problem with its first.
    pub fn case(self, case: Case<'a>) -> Self {
        self.cases([case])
    }

    /// Adds several cases.
    pub fn cases(mut self, cases: impl IntoIterator<Item = Case<'a>>) -> Self {
        self.cases.extend(cases);
        self
    }

    /// Sets the seed from which each run's seed is derived.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sets how the runs are executed and identified.
    pub fn options(self, options: RunOptions<'a>) -> Self {
        Self { options, ..self }
    }

    /// Resolves every variant, and executes nothing.
    pub fn resolve_variants(&self) -> Result<Vec<Variant>, Error> {
        Ok(self.build_plan()?.design.variants)
    }

    /// Executes every run, and stores nothing.
    pub fn run(&self) -> Result<Results, Error> {
        self.collect_results(None)
    }

    /// Executes the runs that `directory` lacks, stores each as it ends, and then
    /// [saves](Results::save) the report and CSV files there.
    ///
    /// A directory that belongs to a different experiment is rejected.
    pub fn run_in(&self, directory: impl AsRef<Path>) -> Result<Results, Error> {
        let directory = directory.as_ref();
        check_outputs(directory, &self.options.provenance.manifest)?;
        let results = self.collect_results(Some(directory))?;
        results.save(directory)?;
        Ok(results)
    }

    /// Executes and stores one shard's runs, and returns them. Other processes may work in `directory`
    /// concurrently; a last [`run_in`](Self::run_in) executes what is missing, and writes the report.
    pub fn run_shard(&self, directory: impl AsRef<Path>, shard: Shard) -> Result<Vec<Run>, Error> {
        self.build_plan()?.execute_runs(
            Some(directory.as_ref()),
            shard,
            &self.options,
            &self.options.progress,
        )
    }

    fn collect_results(&self, directory: Option<&Path>) -> Result<Results, Error> {
        let plan = self.build_plan()?;
        let runs = plan.execute_runs(directory, Shard::WHOLE, &self.options, &self.options.progress)?;
        let mut results = Results::new(&self.title, plan.design.variants, runs);
        results.notes.extend_from_slice(&self.options.notes);
        Ok(results)
    }

    fn build_plan(&self) -> Result<Plan<'a>, Error> {
        let variant_count = self.cases.iter().map(Case::count_variants).fold(0, usize::saturating_add);
        check("variants", variant_count.max(self.cases.len()), 1..=Self::MAX_VARIANTS)?;
        check("runs", self.runs, 1..=Self::MAX_RUNS / variant_count.max(1))?;
        let mut variants = Vec::new();
        let mut runners = Vec::new();
        for case in &self.cases {
            for changes in case.expand_grid()? {
                self.options.cancellation.check()?;
                let (variant, runner) = case.resolve_variant(changes)?;
                variants.push(variant);
                runners.push(Ok(runner));
            }
        }
        let design = Design { seed: self.seed, runs: self.runs, variants };
        Ok(Plan { design, runners, stops_on_transient_failure: false })
    }
}
