//! The state of one part of the reproduction: its runs, its report and its verdicts.

use std::path::PathBuf;

use anyhow::Result;
use experiments::plot::Plot;
use experiments::stats::{Comparison, compare_paired, mean, rounded};
use experiments::{Case, Experiment, Group, Report, Results, RunOptions, Table};
use indicatif::{ProgressBar, ProgressFinish};

/// A p-value below this counts as a difference.
pub const SIGNIFICANCE: f64 = 0.01;

/// One part's section of the report, as it is filled.
pub struct Study {
    /// The part's text, tables and plots.
    pub report: Report,
    /// The directory of external data files, if one was given.
    pub data: Option<PathBuf>,
    pub(super) figures: Vec<Figure>,
    pub(super) claims: Vec<Claim>,
    is_quick: bool,
    output_directory: PathBuf,
}

/// A plot that the documentation shows too.
pub struct Figure {
    /// The path relative to `docs`.
    pub path: String,
    pub plot: Plot,
}

pub struct Claim {
    statement: String,
    holds: bool,
    evidence: String,
}

/// The result of testing that one sample is lower than another.
pub struct Evidence {
    pub comparison: Option<Comparison>,
    /// Both means, and the test.
    pub text: String,
}

impl Study {
    pub(super) fn new(title: &str, is_quick: bool, data: Option<PathBuf>, output_directory: PathBuf) -> Self {
        Self {
            report: Report::new(title),
            data,
            figures: Vec::new(),
            claims: Vec::new(),
            is_quick,
            output_directory,
        }
    }

    /// `full`, or `quick` in a quick run.
    pub fn size<T>(&self, full: T, quick: T) -> T {
        if self.is_quick { quick } else { full }
    }

    /// Runs each of `cases` with `runs` seeds, and writes the CSV files in a directory called `name`.
    pub fn run<'a>(
        &self,
        name: &str,
        runs: usize,
        cases: impl IntoIterator<Item = Case<'a>>,
    ) -> Result<Results> {
        let bar = ProgressBar::no_length().with_finish(ProgressFinish::AndClear);
        let progress = Box::new(move |finished_count: usize, total: usize| {
            bar.set_length(total as u64);
            bar.set_position(finished_count as u64);
        });
        let options = RunOptions { progress, ..RunOptions::default() };
        let results = Experiment::new(name, runs).cases(cases).options(options).run()?;
        results.save(self.output_directory.join(name))?;
        Ok(results)
    }

    /// Adds `plot` to the report, and to the documentation as `docs/figures/{name}.svg`.
    pub fn feature(&mut self, name: &str, plot: Plot) {
        self.report.plot(plot.clone());
        self.figures.push(Figure { path: format!("figures/{name}.svg"), plot });
    }

    /// Records a verdict on one of the papers' claims.
    pub fn verdict(&mut self, statement: impl Into<String>, holds: bool, evidence: impl Into<String>) {
        self.claims.push(Claim { statement: statement.into(), holds, evidence: evidence.into() });
    }

    /// Records that a claim holds if `metric` is significantly lower in the group `lower` than in
    /// `higher`. The evidence gives the means in that order.
    pub fn compare_groups(
        &mut self,
        statement: impl Into<String>,
        metric: &str,
        lower: &Group,
        higher: &Group,
    ) {
        let evidence = Evidence::from_groups(metric, lower, higher);
        self.verdict(statement, evidence.is_significant(), format!("{metric}: {}", evidence.text));
    }

    /// As [`compare_groups`](Self::compare_groups), for uncensored values that are paired by their index.
    pub fn compare_samples(
        &mut self,
        statement: impl Into<String>,
        metric: &str,
        lower: &[f64],
        higher: &[f64],
    ) {
        let means = [lower, higher].map(|sample| mean(sample).map(|mean| rounded(mean.value)));
        let evidence = Evidence::new(means, compare_paired(lower, higher));
        self.verdict(statement, evidence.is_significant(), format!("{metric}: {}", evidence.text));
    }

    /// The report, followed by the part's verdicts.
    pub(super) fn build_section(&self) -> Report {
        let mut section = self.report.clone();
        if !self.claims.is_empty() {
            section.table(tabulate_verdicts(&self.claims));
        }
        section
    }
}

impl Evidence {
    pub fn from_groups(metric: &str, lower: &Group, higher: &Group) -> Self {
        let format_mean = |group: &Group| {
            let mean = group.summary(metric)?.mean;
            Some(format!("{}{}", if mean.at_least { "≥ " } else { "" }, rounded(mean.value)))
        };
        Self::new([lower, higher].map(format_mean), lower.compare(higher, metric))
    }

    fn new(means: [Option<String>; 2], comparison: Option<Comparison>) -> Self {
        let [lower, higher] = means.map(|mean| mean.unwrap_or_else(|| "no runs".into()));
        let test = comparison.map_or("no test".into(), |comparison| comparison.to_string());
        Self { comparison, text: format!("{lower} against {higher} ({test})") }
    }

    pub fn is_significant(&self) -> bool {
        self.is_significant_among(1)
    }

    /// Applies Bonferroni's correction for a sample that was selected from `candidate_count`.
    pub fn is_significant_among(&self, candidate_count: usize) -> bool {
        self.comparison
            .is_some_and(|test| test.statistic < 0.0 && test.p * (candidate_count as f64) < SIGNIFICANCE)
    }
}

pub(super) fn tabulate_verdicts(claims: &[Claim]) -> Table {
    Table::new(["claim", "verdict", "evidence"]).rows(claims.iter().map(|claim| {
        [claim.statement.as_str(), if claim.holds { "reproduced" } else { "not reproduced" }, &claim.evidence]
    }))
}
