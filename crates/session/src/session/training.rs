//! Runs in which the session owns the loop.

use std::ops::ControlFlow;

use mdp_core::{Budget, Environment};

use super::Session;
use crate::environment::{Element, Environments, SingleStream, VectorEnvironment};
use crate::error::{BoxError, Result};
use crate::report::{Progress, Report, StopReason};
use crate::training::{Record, Run, TrainOptions, TrainingState};

/// Training.
impl Session {
    /// Trains for `budget` more. Without one, trains until the success test has passed and a longer
    /// evaluation has confirmed it, or up to the problem's default budget.
    pub fn train(&mut self, budget: Option<Budget>) -> Result<Report> {
        let options = TrainOptions { budget, ..TrainOptions::default() };
        self.train_with(Environments::default(), &options, |_| ControlFlow::Continue(()))?;
        Ok(self.get_report())
    }

    /// As [`train`](Self::train), on an environment of your own, from the start of a new episode. With
    /// a second environment for `evaluation`, the policy of the best mean return is kept.
    pub fn train_on<E>(
        &mut self,
        training: &mut E,
        evaluation: Option<&mut E>,
        budget: Budget,
    ) -> Result<Report>
    where
        E: Environment<Observation: Element, Action: Element, Error: Into<BoxError>> + ?Sized,
    {
        let mut evaluation = evaluation.map(SingleStream::borrowing);
        let environments = Environments {
            training: Some(&mut SingleStream::borrowing(training)),
            evaluation: evaluation.as_mut().map(|environment| environment as _),
        };
        let options = TrainOptions { budget: Some(budget), ..TrainOptions::default() };
        self.train_with(environments, &options, |_| ControlFlow::Continue(()))?;
        Ok(self.get_report())
    }

    /// Trains, then selects and evaluates a policy for [`get_report`](Self::get_report). `callback` is
    /// called after each test and many times a second, and can stop the run.
    ///
    /// After an error the session keeps what it has learned, and its best policy.
    pub fn train_with(
        &mut self,
        mut environments: Environments,
        options: &TrainOptions,
        mut callback: impl FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<StopReason> {
        let mut run = self.start_run(options);
        let stop_reason = loop {
            let stop_reason = self.advance(&mut run, &mut environments)?;
            let is_stopped = callback(self.get_progress(&run)).is_break();
            if let Some(stop_reason) = stop_reason.or(is_stopped.then_some(StopReason::Callback)) {
                break stop_reason;
            }
        };
        self.finish_run(run, &mut environments, stop_reason)?;
        Ok(stop_reason)
    }

    /// Starts the run of [`train_with`](Self::train_with), for a caller that uses the session between
    /// calls to [`advance`](Self::advance). End it with [`finish_run`](Self::finish_run).
    pub fn start_run(&mut self, options: &TrainOptions) -> Run {
        Run::new(options.clone(), self.get_counters(), self.state.family.get_default_budget())
    }

    /// Learns for up to about 20 ms, then runs the test and saves the checkpoint if they are due.
    /// Returns the reason to stop, if there is one.
    pub fn advance(&mut self, run: &mut Run, environments: &mut Environments) -> Result<Option<StopReason>> {
        let stop_reason = self.use_environments(run, environments, TrainingState::advance)?;
        run.save_checkpoint(|path| self.save(path))?;
        Ok(stop_reason)
    }

    /// Selects the better of the latest and the best tested policy, and evaluates it on new episodes.
    pub fn finish_run(
        &mut self,
        mut run: Run,
        environments: &mut Environments,
        stop_reason: StopReason,
    ) -> Result<()> {
        self.use_environments(&mut run, environments, |state, run, environments| {
            state.finish_run(run, environments, stop_reason)
        })
    }

    /// Calls `work` with `environments`, or with those of the attached problem if none are given.
    fn use_environments<T>(
        &mut self,
        run: &mut Run,
        environments: &mut Environments,
        work: impl FnOnce(&mut TrainingState, &mut Run, &mut Environments) -> Result<T>,
    ) -> Result<T> {
        self.predictor = None;
        let Some(attached) = &mut self.attached else { return work(&mut self.state, run, environments) };
        if environments.training.is_some() {
            attached.simulations = None;
            return work(&mut self.state, run, environments);
        }
        run.options.continue_episodes = attached.simulations.is_some();
        let [training, evaluation] = match &mut attached.simulations {
            Some(simulations) => simulations,
            unbuilt => {
                unbuilt.insert([attached.config.build_simulation()?, attached.config.build_simulation()?])
            }
        };
        let evaluation: &mut dyn VectorEnvironment = match &mut environments.evaluation {
            Some(environment) => *environment,
            None => {
                run.options.evaluation = evaluation.evaluation.clone();
                &mut *evaluation.environment
            }
        };
        let mut environments =
            Environments { training: Some(&mut *training.environment), evaluation: Some(evaluation) };
        work(&mut self.state, run, &mut environments)
    }

    /// The state of `run`.
    pub fn get_progress(&self, run: &Run) -> Progress {
        let Record { history, best, .. } = &self.state.record;
        Progress {
            counters: history.counters,
            limit: run.limit,
            first_pass: history.first_pass,
            last_return: history.episode_returns.last().copied(),
            best_return: best.and_then(|best| best.result.mean_return),
        }
    }
}
