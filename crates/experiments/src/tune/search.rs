//! The rounds of a search: generations, a final and a test.

use std::path::Path;

use mdp_core::setting::check;
use mdp_core::{SettingError, Stream};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::genetic::{Genome, breed_generation, count_elites, sample_population};
use super::range::Range;
use super::ranking::Ranking;
use super::tuned::{Tuned, Verdict};
use crate::case::Case;
use crate::error::Error;
use crate::options::RunOptions;
use crate::plan::Plan;
use crate::report::check_outputs;
use crate::results::Results;
use crate::shard::Shard;
use crate::store::{Design, Store};
use crate::variant::{Changes, Variant};

/// The size and the objective of a [`Search`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// Candidates in each generation, from 2 to 1,000.
    pub population: usize,
    /// Generations, from 1 to 1,000.
    pub generations: usize,
    /// Runs of each candidate in each generation, from 1 to 1,000.
    pub runs: usize,
    /// Runs of the best candidate and of the starting settings on unseen seeds, from 1 to 100,000.
    pub test_runs: usize,
    /// The metric whose mean is optimised. By default, the first in the case's record.
    pub objective: Option<String>,
    /// The seed of the whole search.
    pub seed: u64,
}

impl Default for Settings {
    fn default() -> Self {
        Self { population: 16, generations: 8, runs: 4, test_runs: 30, objective: None, seed: 0 }
    }
}

impl Settings {
    /// Fails on the first setting that is out of range.
    pub fn check(&self) -> Result<(), SettingError> {
        check("population", self.population, 2..=1000)?;
        check("generations", self.generations, 1..=1000)?;
        check("runs", self.runs, 1..=1000)?;
        check("test_runs", self.test_runs, 1..=100_000)
    }
}

/// A search over some of one [`Case`]'s settings.
///
/// Every generation runs on new seeds, the same for all its candidates. Fewer failed runs rank first,
/// then the better mean; the record's other metrics break ties. The elites of the last generation
/// and the starting settings are ranked again in a final with more runs. Its best candidate is the
/// winner only if it is significantly better than the starting settings on seeds that no earlier
/// round used.
#[must_use]
pub struct Search<'a> {
    case: Case<'a>,
    settings: Settings,
    ranges: Vec<(String, Range)>,
    options: RunOptions<'a>,
}

impl<'a> Search<'a> {
    /// A search that starts from `case`'s settings. Its grid is not used.
    pub fn new(case: Case<'a>, settings: Settings) -> Self {
        Self { case, settings, ranges: Vec::new(), options: RunOptions::default() }
    }

    /// Lets the search change the setting `key`.
    pub fn range(mut self, key: impl Into<String>, range: Range) -> Self {
        self.ranges.push((key.into(), range));
        self
    }

    /// Sets how the runs are executed and identified.
    pub fn options(self, options: RunOptions<'a>) -> Self {
        Self { options, ..self }
    }

    /// Checks the settings and that the case accepts each range. Returns the starting variant.
    pub fn resolve_start(&self) -> Result<Variant, Error> {
        self.settings.check()?;
        check("ranges", self.ranges.len(), 1..)?;
        let (start, _) = self.case.resolve_variant(Changes::new())?;
        for (key, range) in &self.ranges {
            range.check(key)?;
            for value in range.list_probe_values() {
                drop(self.case.resolve_variant(Changes::from_iter([(key.clone(), value)]))?);
            }
        }
        Ok(start)
    }

    /// Searches, and stores nothing.
    pub fn run(&self) -> Result<Tuned, Error> {
        self.search(&self.resolve_start()?, None)
    }

    /// Searches, stores each run in `directory` so that an interrupted search can resume, and writes
    /// the report and the test's CSV files there. The directory of a different search is rejected.
    pub fn run_in(&self, directory: impl AsRef<Path>) -> Result<Tuned, Error> {
        let directory = directory.as_ref();
        let start = self.resolve_start()?;
        check_outputs(directory, &self.options.provenance.manifest)?;
        let specification = json!({ "search": self.settings, "start": start, "ranges": self.ranges });
        Store::claim(directory, specification, &self.options.provenance)?;
        let tuned = self.search(&start, Some(directory))?;
        tuned.test.save_with_report(&tuned.report(), directory)?;
        Ok(tuned)
    }

    fn search(&self, start: &Variant, directory: Option<&Path>) -> Result<Tuned, Error> {
        let Settings { population, generations, runs, test_runs, seed, ref objective } = self.settings;
        let elite_count = count_elites(population);
        let final_runs = runs * population / elite_count;
        let total = generations * population * runs + (elite_count + 1) * final_runs + 2 * test_runs;
        let mut finished_count = 0;
        let mut run_round = |name: &str, candidates: Vec<Changes>, runs: usize, seed: u64| {
            let plan = self.build_plan(candidates, runs, seed);
            let directory = directory.map(|directory| directory.join("runs").join(name));
            let progress = |count, _| (self.options.progress)(finished_count + count, total);
            let runs = plan.execute_runs(directory.as_deref(), Shard::WHOLE, &self.options, &progress)?;
            finished_count += runs.len();
            let results = Results::new(name, plan.design.variants, runs);
            Ok::<_, Error>((Ranking::new(&results, objective.as_deref())?, results))
        };
        let derive_seed = |round: usize| Stream::Run(round as u64).seed(Stream::Environment.seed(seed));

        let mut generator = Stream::Agent.generator(seed);
        let mut genomes = vec![self.encode_variant(start)];
        genomes.extend(sample_population(population - 1, self.ranges.len(), &mut generator));
        let mut history = Vec::new();
        for generation in 0..generations {
            if generation > 0 {
                let mutation = 0.15 * (1.0 - generation as f64 / generations as f64) + 0.01;
                genomes = breed_generation(&genomes, mutation, &mut generator);
            }
            let name = format!("generation-{}", generation + 1);
            let (ranking, results) =
                run_round(&name, self.decode_genomes(&genomes), runs, derive_seed(generation))?;
            let order = ranking.sort_groups(&results.groups);
            history
                .push(order.iter().map(|&index| ranking.compute_fitness(&results.groups[index])).collect());
            genomes = order.into_iter().map(|index| genomes[index].clone()).collect();
        }

        let finalists = [vec![Changes::new()], self.decode_genomes(&genomes[..elite_count])].concat();
        let (ranking, results) = run_round("final", finalists, final_runs, derive_seed(generations))?;
        let candidate = results.groups[ranking.sort_groups(&results.groups)[0]].variant.changes.clone();

        let pair = vec![Changes::new(), candidate.clone()];
        let (ranking, mut test) = run_round("test", pair, test_runs, Stream::Evaluation.seed(seed))?;
        for (group, role) in test.groups.iter_mut().zip(["start", "candidate"]) {
            group.variant.agent += &format!(" ({role})");
            group.variant.changes.clear();
        }
        test.title =
            "The starting settings and the best candidate, on seeds that the search never saw".into();
        test.notes.extend_from_slice(&self.options.notes);
        let verdict = Verdict::decide(&ranking, &test.groups[1], &test.groups[0]);
        Ok(Tuned {
            subject: start.to_string(),
            objective: ranking.objective().into(),
            winner: if verdict == Verdict::Better { candidate.clone() } else { Changes::new() },
            candidate,
            verdict,
            history,
            test,
        })
    }

    /// A setting that has no value of its range's type starts in the middle of the range.
    fn encode_variant(&self, variant: &Variant) -> Genome {
        let encode = |(key, range): &(String, Range)| range.encode_value(variant.find_setting(key)?);
        self.ranges.iter().map(|setting| encode(setting).unwrap_or(0.5)).collect()
    }

    fn decode_genomes(&self, genomes: &[Genome]) -> Vec<Changes> {
        let decode = |((key, range), &gene): (&(String, Range), &f64)| (key.clone(), range.decode_gene(gene));
        genomes.iter().map(|genome| self.ranges.iter().zip(genome).map(decode).collect()).collect()
    }

    /// A combination that the case rejects fails each of its runs, and so ranks last. A transient
    /// failure stops the search, because it would change every later generation.
    fn build_plan(&self, candidates: Vec<Changes>, runs: usize, seed: u64) -> Plan<'a> {
        let resolve = |changes: Changes| match self.case.resolve_variant(changes.clone()) {
            Ok((variant, runner)) => (variant, Ok(runner)),
            Err(error) => (self.case.build_unresolved_variant(changes), Err(error.to_string())),
        };
        let (variants, runners) = candidates.into_iter().map(resolve).unzip();
        Plan { design: Design { seed, runs, variants }, runners, stops_on_transient_failure: true }
    }
}
