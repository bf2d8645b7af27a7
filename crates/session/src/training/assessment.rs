//! The measurement of a session's policies: periodic tests, the final comparison and evaluations.

use std::ops::ControlFlow;

use mdp_core::{Cancellation, Status, Stream};

use super::erased::{AnyFamily, PolicyChoice, Starts};
use super::record::{Record, TestResult, TestStatus};
use crate::environment::VectorEnvironment;
use crate::error::{Error, Result};
use crate::evaluation::{EvaluationOptions, Evaluator, Protocol, Sample, Test, Trial, run_episodes};
use crate::report::{Evaluation, Metric};

/// The uses of evaluation episodes. Each has its own seed.
#[derive(Clone, Copy)]
enum Purpose {
    Test,
    Confirmation,
    Comparison,
    Report,
}

/// The final evaluation of a run.
#[derive(Default)]
pub(crate) struct FinalEvaluation {
    pub sample: Sample,
    pub solved: Option<bool>,
    pub metrics: Vec<Metric>,
}

/// Measures policies on the session's own problem, or on `environment` if there is one.
pub(crate) struct Assessor<'a> {
    family: &'a dyn AnyFamily,
    record: &'a Record,
    environment: Option<&'a mut dyn VectorEnvironment>,
    time_limit: u64,
    cancellation: &'a Cancellation,
    pub protocol: Protocol,
    /// The steps of all episodes run so far.
    pub step_count: u64,
}

impl<'a> Assessor<'a> {
    pub fn new(
        family: &'a dyn AnyFamily,
        record: &'a Record,
        environment: Option<&'a mut (dyn VectorEnvironment + '_)>,
        options: &EvaluationOptions,
        cancellation: &'a Cancellation,
    ) -> Result<Self> {
        let protocol = match environment {
            Some(_) => options.build_protocol(record.history.last_test_steps)?,
            None => family.get_protocol(),
        };
        let environment = environment.map(|environment| environment as _);
        Ok(Self {
            family,
            record,
            environment,
            time_limit: options.time_limit,
            cancellation,
            protocol,
            step_count: 0,
        })
    }

    /// Tests the latest policy, and tries to confirm a pass.
    pub fn run_test(&mut self, Test { evaluator, criterion, .. }: &Test) -> Result<TestResult> {
        let criterion = criterion.as_ref();
        let is_passing = |score| criterion.is_some_and(|criterion| criterion.is_met_by(score));
        let &Evaluator::Sampled { episode_count, max_score } = evaluator else {
            let score = self.family.compute_score(PolicyChoice::Latest, self.cancellation)?;
            let status = if is_passing(score) { TestStatus::Confirmed } else { TestStatus::Failed };
            return Ok(TestResult { status, score, mean_return: None });
        };
        let sample = self.draw_sample(PolicyChoice::Latest, Purpose::Test, episode_count, |sample| {
            criterion.is_some_and(|criterion| criterion.is_unreachable(sample, episode_count, max_score))
        })?;
        let Some(criterion) = criterion.filter(|_| is_passing(sample.get_mean_score())) else {
            return Ok(summarise_sample(TestStatus::Failed, &sample));
        };
        let episode_count = self.protocol.report_episodes;
        let sample =
            self.draw_sample(PolicyChoice::Latest, Purpose::Confirmation, episode_count, |sample| {
                criterion.should_stop_confirmation(sample, episode_count)
            })?;
        let is_confirmed = criterion.is_confirmed_by(&sample, episode_count);
        Ok(summarise_sample(if is_confirmed { TestStatus::Confirmed } else { TestStatus::Passed }, &sample))
    }

    /// Chooses between the latest policy and the best tested one, on the same new episodes.
    pub fn compare_policies(&mut self) -> Result<PolicyChoice> {
        let Some(best) =
            self.record.best.filter(|best| best.step_count != self.record.history.counters.steps)
        else {
            return Ok(PolicyChoice::Latest);
        };
        let is_best_better = if self.protocol.is_exact() {
            best.result.score > self.family.compute_score(PolicyChoice::Latest, self.cancellation)?
        } else {
            // The comparison is paired, so it needs fewer episodes than the report.
            let episode_count = self.protocol.report_episodes.div_ceil(2);
            let mut measure = |choice| {
                let sample = self.draw_sample(choice, Purpose::Comparison, episode_count, |_| false)?;
                Ok::<_, Error>((sample.get_mean_score(), sample.mean_return))
            };
            measure(PolicyChoice::Best)? > measure(PolicyChoice::Latest)?
        };
        Ok(if is_best_better { PolicyChoice::Best } else { PolicyChoice::Latest })
    }

    /// Evaluates a policy on episodes that had no part in selecting it.
    pub fn run_final_evaluation(&mut self, choice: PolicyChoice) -> Result<FinalEvaluation> {
        let sample = self.draw_sample(choice, Purpose::Report, self.protocol.report_episodes, |_| false)?;
        self.complete_evaluation(choice, self.get_starts(Purpose::Report), sample)
    }

    /// Evaluates a policy on `episode_count` episodes, or on the protocol's number.
    pub fn evaluate(
        &mut self,
        choice: PolicyChoice,
        episode_count: Option<usize>,
        seed: u64,
    ) -> Result<Evaluation> {
        let episode_count = episode_count.unwrap_or(self.protocol.report_episodes);
        if episode_count == 0 {
            return Err(Error::Unsupported("an evaluation needs at least one episode".into()));
        }
        let mut sample = Sample::default();
        let mut episode_returns = Vec::new();
        let mut truncated_count = 0;
        let starts = Starts::Sampled { seed: Stream::Evaluation.seed(seed) };
        self.run_trials(choice, starts, |trial| {
            sample.add(trial);
            episode_returns.push(trial.episode.total_reward);
            truncated_count += usize::from(trial.episode.status == Status::Truncated);
            sample.episode_count == episode_count
        })?;
        if sample.episode_count == 0 {
            return Err(Error::Unsupported("there is no policy to evaluate: no episode has ended".into()));
        }
        let FinalEvaluation { solved, metrics, .. } = self.complete_evaluation(choice, starts, sample)?;
        Ok(Evaluation {
            episodes: sample.episode_count,
            mean_return: sample.mean_return,
            interval: experiments::stats::mean(&episode_returns).and_then(|mean| mean.interval),
            mean_steps: sample.step_count as f64 / sample.episode_count as f64,
            cut_off: truncated_count,
            success_test: self.protocol.get_criterion().map(|criterion| criterion.description.clone()),
            solved,
            metrics,
            notes: self.record.identity.notes.clone(),
            episode_returns,
        })
    }

    /// Adds the verdict and the problem's metrics to `sample`.
    fn complete_evaluation(
        &self,
        choice: PolicyChoice,
        starts: Starts,
        sample: Sample,
    ) -> Result<FinalEvaluation> {
        let (Starts::Test { seed } | Starts::Sampled { seed }) = starts;
        let score = match self.protocol.is_exact() {
            true => self.family.compute_score(choice, self.cancellation)?,
            false => sample.get_mean_score(),
        };
        let metrics = match self.environment {
            Some(_) => Vec::new(),
            None => self.family.compute_metrics(choice, seed, sample.episode_count, self.cancellation)?,
        };
        let solved = self.protocol.get_criterion().map(|criterion| criterion.is_met_by(score));
        Ok(FinalEvaluation { sample, solved, metrics })
    }

    /// Runs `episode_count` episodes, or fewer if `should_stop` holds.
    fn draw_sample(
        &mut self,
        choice: PolicyChoice,
        purpose: Purpose,
        episode_count: usize,
        should_stop: impl Fn(&Sample) -> bool,
    ) -> Result<Sample> {
        let mut sample = Sample::default();
        self.run_trials(choice, self.get_starts(purpose), |trial| {
            sample.add(trial);
            sample.episode_count == episode_count || should_stop(&sample)
        })?;
        self.step_count += sample.step_count;
        Ok(sample)
    }

    /// Passes trials to `is_last` until it returns true.
    fn run_trials(
        &mut self,
        choice: PolicyChoice,
        starts: Starts,
        mut is_last: impl FnMut(Trial) -> bool,
    ) -> Result<()> {
        let mut callback =
            |trial| if is_last(trial) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
        let Some(environment) = &mut self.environment else {
            return self.family.run_trials(choice, starts, self.cancellation, &mut callback);
        };
        let policy = self.family.copy_policy(choice)?.ok_or_else(Error::reject_fixed_problem)?;
        let (Starts::Test { seed } | Starts::Sampled { seed }) = starts;
        run_episodes(policy.into(), *environment, self.time_limit, seed, self.cancellation, &mut callback)
    }

    /// Each purpose at each training step has its own seed, except that all tests on an external
    /// environment share one, so that their scores are comparable.
    fn get_starts(&self, purpose: Purpose) -> Starts {
        let is_test = matches!(purpose, Purpose::Test);
        let step = if is_test && self.environment.is_some() { 0 } else { self.record.history.counters.steps };
        let step_seed = Stream::Run(step).seed(Stream::Evaluation.seed(self.record.identity.seed));
        let seed = Stream::Run(purpose as u64).seed(step_seed);
        if is_test { Starts::Test { seed } } else { Starts::Sampled { seed } }
    }
}

fn summarise_sample(status: TestStatus, sample: &Sample) -> TestResult {
    TestResult { status, score: sample.get_mean_score(), mean_return: Some(sample.mean_return) }
}
