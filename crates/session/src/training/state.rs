//! The loop that trains, tests and keeps the best policy.

use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use mdp_core::{Budget, Cancellation, Note, Stream, Transition};

use super::assessment::{Assessor, FinalEvaluation};
use super::erased::{AnyFamily, PolicyChoice};
use super::record::{ALGORITHM_REVISION, BestPolicy, Record, TestStatus};
use super::run::{Limits, Run, TrainOptions};
use crate::environment::{Environments, VectorEnvironment};
use crate::error::{Error, Result};
use crate::evaluation::{Protocol, Test};
use crate::learner::FlatLearner;
use crate::report::{Evaluation, Report, StopReason};
use crate::settings::Settings;

/// The time that the final evaluation of a cancelled run may take.
const CANCELLED_EVALUATION_TIMEOUT: Duration = Duration::from_millis(400);

pub(crate) struct TrainingState {
    pub record: Record,
    pub family: Box<dyn AnyFamily>,
    /// The end of the latest run, until more is learned. It is not stored.
    outcome: Option<RunOutcome>,
}

struct RunOutcome {
    stop_reason: StopReason,
    limit: Budget,
    success_test: Option<String>,
    evaluation: FinalEvaluation,
    /// The steps of the comparison and of the final evaluation.
    evaluation_steps: u64,
    note: Option<Note>,
}

impl TrainingState {
    pub fn new(record: Record, family: Box<dyn AnyFamily>) -> Self {
        Self { record, family, outcome: None }
    }

    /// The policy that is reported, evaluated and exported.
    pub fn get_selected_policy(&self) -> PolicyChoice {
        match self.record.best {
            Some(best) if !best.is_superseded => PolicyChoice::Best,
            _ => PolicyChoice::Latest,
        }
    }

    pub fn get_settings(&self) -> Settings {
        let mut settings = self.record.identity.settings.clone();
        self.family.update_settings(&mut settings);
        settings
    }

    pub fn get_flat_learner(&mut self) -> Result<&mut dyn FlatLearner> {
        get_flat_learner(&mut *self.family)
    }

    pub fn check_spaces(&self, environment: &dyn VectorEnvironment) -> Result<()> {
        let spaces = self.family.get_spaces().ok_or_else(Error::reject_fixed_problem)?;
        spaces.check_compatible(&environment.get_spaces())
    }

    /// Runs the test that is due, or else one slice of learning followed by any test that is then due.
    /// Returns the reason to stop, if there is one.
    pub fn advance(&mut self, run: &mut Run, environments: &mut Environments) -> Result<Option<StopReason>> {
        match self.try_advance(run, environments) {
            Err(Error::Cancelled) => Ok(Some(StopReason::Cancelled)),
            result => result,
        }
    }

    fn try_advance(&mut self, run: &mut Run, environments: &mut Environments) -> Result<Option<StopReason>> {
        if !run.is_started {
            self.prepare_run(run, environments)?;
            run.is_started = true;
        }
        let test = self.build_protocol(&run.options, environments)?.and_then(|protocol| protocol.test);
        let next_test = test
            .as_ref()
            .map_or(Limits::NONE, |test| Limits::of_next_test(&test.schedule, &self.record, &run.options));
        if self.find_stop_reason(run).is_none() {
            run.options.cancellation.check()?;
            let limits = run.get_slice_end(self.record.history.counters).min(next_test);
            let start = Instant::now();
            let result = self.learn(limits, run, environments);
            let duration = start.elapsed();
            self.record.history.counters.seconds += duration.as_secs_f64();
            run.adapt_slice(duration);
            result?;
        }
        if let Some(test) = test.filter(|_| next_test.is_reached(self.record.history.counters)) {
            self.run_test(&test, &run.options, environments)?;
        }
        Ok(self.find_stop_reason(run))
    }

    fn prepare_run(&mut self, run: &Run, environments: &Environments) -> Result<()> {
        self.family.set_cancellation(&run.options.cancellation);
        for environment in [&environments.training, &environments.evaluation].into_iter().flatten() {
            self.check_spaces(&**environment)?;
        }
        let stream_count =
            environments.training.as_ref().map_or(0, |environment| environment.get_stream_count());
        let slot_count = self.record.streams.get_slot_count();
        if slot_count > 0 && !(run.options.continue_episodes && slot_count == stream_count) {
            self.abandon_episodes();
        }
        if let Ok(learner) = self.get_flat_learner() {
            learner.select_stream(None)?;
        }
        // Scores from different evaluators are not comparable.
        let is_external = environments.evaluation.is_some();
        let has_evaluator = is_external || environments.training.is_none();
        if has_evaluator && self.record.best.is_some_and(|best| best.is_external != is_external) {
            self.discard_best_policy();
        }
        Ok(())
    }

    /// The protocol of the evaluation environment, or else of the session's own problem if that is
    /// being trained on.
    fn build_protocol(
        &self,
        options: &TrainOptions,
        environments: &Environments,
    ) -> Result<Option<Protocol>> {
        Ok(match environments {
            Environments { evaluation: Some(_), .. } => {
                Some(options.evaluation.build_protocol(self.record.history.last_test_steps)?)
            }
            Environments { training: None, .. } => Some(self.family.get_protocol()),
            Environments { training: Some(_), .. } => None,
        })
    }

    fn find_stop_reason(&self, run: &Run) -> Option<StopReason> {
        let is_at_limit = Limits::from(run.limit).is_reached(self.record.history.counters);
        match run.options.budget {
            Some(_) => is_at_limit.then_some(StopReason::Budget),
            None if self.record.get_status() == TestStatus::Confirmed => Some(StopReason::Solved),
            None => is_at_limit.then_some(StopReason::Cap),
        }
    }

    fn learn(&mut self, limits: Limits, run: &Run, environments: &mut Environments) -> Result<()> {
        self.invalidate_results();
        let Some(environment) = &mut environments.training else {
            return self.learn_own_problem(limits).inspect_err(|_| self.record.history.unfinished_steps = 0);
        };
        if environments.evaluation.is_none() {
            self.discard_best_policy();
        }
        let result = self.learn_environment(limits, *environment, &run.options.cancellation);
        if !matches!(result, Ok(()) | Err(Error::Cancelled)) {
            self.abandon_episodes();
        }
        result
    }

    fn learn_own_problem(&mut self, limits: Limits) -> Result<()> {
        let history = &mut self.record.history;
        while !limits.is_reached(history.counters) {
            let max_steps = limits.steps - history.counters.steps;
            if let Some(episode) = self.family.advance(max_steps)? {
                history.counters.steps += episode.steps.saturating_sub(history.unfinished_steps);
                history.unfinished_steps = 0;
                history.add_episode(episode);
            } else {
                history.counters.steps += max_steps;
                history.unfinished_steps += max_steps;
            }
        }
        Ok(())
    }

    fn learn_environment(
        &mut self,
        limits: Limits,
        environment: &mut dyn VectorEnvironment,
        cancellation: &Cancellation,
    ) -> Result<()> {
        let Record { identity, history, streams, .. } = &mut self.record;
        let learner = get_flat_learner(&mut *self.family)?;
        if streams.get_slot_count() == 0 {
            // The first seed is the one that a built-in problem gets. A restart must not repeat episodes.
            let seed = match history.counters.steps {
                0 => identity.seed,
                steps => Stream::Run(steps).seed(Stream::Environment.seed(identity.seed)),
            };
            streams.restart(learner, environment, seed)?;
        }
        // A step in which every stream is resetting yields no transition, so the calls are counted too.
        for _ in history.counters.steps..limits.steps {
            if limits.is_reached(history.counters) {
                break;
            }
            cancellation.check()?;
            streams.step(learner, environment, |episode| history.add_step(episode))?;
        }
        Ok(())
    }

    /// Tests the latest policy, and keeps it if it is the best so far.
    fn run_test(
        &mut self,
        test: &Test,
        options: &TrainOptions,
        environments: &mut Environments,
    ) -> Result<()> {
        let is_external = environments.evaluation.is_some();
        let mut assessor = self.build_assessor(environments.evaluation.as_deref_mut(), options)?;
        let result = assessor.run_test(test)?;
        let test_steps = assessor.step_count;

        let history = &mut self.record.history;
        history.last_test = history.counters;
        history.last_test_steps = test_steps;
        history.total_test_steps += test_steps;
        if result.status != TestStatus::Failed {
            history.first_pass.get_or_insert(history.counters);
        }
        if self.record.best.is_none_or(|best| result >= best.result) {
            self.family.keep_latest_policy()?;
            let step_count = history.counters.steps;
            self.record.best = Some(BestPolicy { result, step_count, is_external, is_superseded: false });
        }
        Ok(())
    }

    /// Selects the better of the latest and the best tested policy, and evaluates it.
    pub fn finish_run(
        &mut self,
        run: &Run,
        environments: &mut Environments,
        stop_reason: StopReason,
    ) -> Result<()> {
        let protocol = self.build_protocol(&run.options, environments)?;
        let criterion = protocol.as_ref().and_then(Protocol::get_criterion);
        let mut outcome = RunOutcome {
            stop_reason,
            limit: run.limit,
            success_test: criterion.map(|criterion| criterion.description.clone()),
            evaluation: FinalEvaluation::default(),
            evaluation_steps: 0,
            note: None,
        };
        if protocol.is_some() {
            let mut evaluate = |cancellation: &Cancellation| {
                let options = TrainOptions { cancellation: cancellation.clone(), ..run.options.clone() };
                self.select_and_evaluate(environments.evaluation.as_deref_mut(), &options)
            };
            let result = match stop_reason {
                StopReason::Cancelled => run_with_timeout(CANCELLED_EVALUATION_TIMEOUT, evaluate),
                _ => evaluate(&run.options.cancellation),
            };
            match result {
                Err(Error::Cancelled) => {
                    outcome.note = Some(Note::new("not_evaluated", "the final evaluation was cancelled"));
                }
                result => (outcome.evaluation, outcome.evaluation_steps) = result?,
            }
        }
        self.outcome = Some(outcome);
        Ok(())
    }

    fn select_and_evaluate(
        &mut self,
        environment: Option<&mut (dyn VectorEnvironment + '_)>,
        options: &TrainOptions,
    ) -> Result<(FinalEvaluation, u64)> {
        let mut assessor = self.build_assessor(environment, options)?;
        let choice = assessor.compare_policies()?;
        let evaluation = assessor.run_final_evaluation(choice)?;
        let step_count = assessor.step_count;
        if let Some(best) = &mut self.record.best {
            best.is_superseded =
                choice == PolicyChoice::Latest && best.step_count != self.record.history.counters.steps;
        }
        Ok((evaluation, step_count))
    }

    pub fn evaluate(
        &self,
        environment: Option<&mut (dyn VectorEnvironment + '_)>,
        episode_count: Option<usize>,
        seed: u64,
        options: &TrainOptions,
    ) -> Result<Evaluation> {
        if let Some(environment) = &environment {
            self.check_spaces(&**environment)?;
        }
        self.build_assessor(environment, options)?.evaluate(self.get_selected_policy(), episode_count, seed)
    }

    fn build_assessor<'a>(
        &'a self,
        environment: Option<&'a mut (dyn VectorEnvironment + '_)>,
        options: &'a TrainOptions,
    ) -> Result<Assessor<'a>> {
        Assessor::new(&*self.family, &self.record, environment, &options.evaluation, &options.cancellation)
    }

    /// Learns from a transition of the caller's own loop.
    pub fn observe(&mut self, stream: Option<usize>, transition: Transition<'_, [f64], [f64]>) -> Result<()> {
        let episode =
            self.record.streams.observe(get_flat_learner(&mut *self.family)?, stream, transition)?;
        self.record.history.add_step(episode);
        self.discard_best_policy();
        self.invalidate_results();
        Ok(())
    }

    pub fn abandon_episodes(&mut self) {
        if let Ok(learner) = get_flat_learner(&mut *self.family) {
            self.record.streams.abandon_episodes(learner);
        }
    }

    pub fn discard_best_policy(&mut self) {
        self.record.best = None;
        self.family.discard_best_policy();
    }

    /// Discards the results that describe the learner's current policy, which is about to change.
    pub fn invalidate_results(&mut self) {
        self.outcome = None;
        if let Some(best) = &mut self.record.best {
            best.is_superseded = false;
        }
        let identity = &mut self.record.identity;
        if identity.algorithm_revision != ALGORITHM_REVISION {
            let message = format!(
                "training began under algorithm revision {} and continued under revision {ALGORITHM_REVISION}, \
                 so a single run with the same seed gives different results",
                identity.algorithm_revision
            );
            identity.notes.push(Note::new("algorithm_changed", message));
            identity.algorithm_revision = ALGORITHM_REVISION;
        }
    }

    pub fn build_report(&self) -> Report {
        let Record { identity, history, .. } = &self.record;
        let outcome = self.outcome.as_ref();
        let evaluation = outcome.map(|outcome| &outcome.evaluation);
        let sample = evaluation.map(|evaluation| evaluation.sample).filter(|sample| sample.episode_count > 0);
        let solved = evaluation.and_then(|evaluation| evaluation.solved);
        Report {
            problem: identity.problem.clone(),
            agent: identity.agent.clone(),
            seed: identity.seed,
            settings: self.get_settings(),
            steps: history.counters.steps,
            episodes: history.counters.episodes,
            seconds: history.counters.seconds,
            stop_reason: outcome.map(|outcome| outcome.stop_reason),
            limit: outcome.map(|outcome| outcome.limit),
            success_test: outcome.and_then(|outcome| outcome.success_test.clone()),
            solved,
            // The final evaluation counts as a test, but is not recorded, because it depends on the budget.
            first_pass: history.first_pass.or((solved == Some(true)).then_some(history.counters)),
            evaluation_return: sample.map(|sample| sample.mean_return),
            evaluation_episodes: sample.map_or_default(|sample| sample.episode_count),
            evaluation_steps: history.total_test_steps
                + outcome.map_or_default(|outcome| outcome.evaluation_steps),
            metrics: evaluation.map_or_default(|evaluation| evaluation.metrics.clone()),
            notes: identity
                .notes
                .iter()
                .chain(outcome.and_then(|outcome| outcome.note.as_ref()))
                .cloned()
                .collect(),
            episode_steps: history.episode_steps.clone(),
            episode_returns: history.episode_returns.clone(),
        }
    }
}

fn get_flat_learner(family: &mut dyn AnyFamily) -> Result<&mut dyn FlatLearner> {
    Ok(family.get_learner().ok_or_else(Error::reject_fixed_problem)?.into_flat())
}

/// Calls `work` with a cancellation that is set after `timeout`.
fn run_with_timeout<T>(timeout: Duration, work: impl FnOnce(&Cancellation) -> T) -> T {
    let cancellation = &Cancellation::default();
    thread::scope(|scope| {
        // Dropping the sender, when `work` returns, wakes the timer.
        let (_sender, receiver) = mpsc::channel::<()>();
        scope.spawn(move || {
            _ = receiver.recv_timeout(timeout);
            cancellation.cancel();
        });
        work(cancellation)
    })
}
