//! Reports, evaluations, exports and plots of a session.

use std::path::Path;

use mdp_core::Stream;

use super::Session;
use crate::curve::plot_learning_curve;
use crate::environment::VectorEnvironment;
use crate::error::{Error, Result};
use crate::export::{ExportFiles, encode_policy};
use crate::learner::GreedyPolicy;
use crate::report::{Evaluation, Plots, Report};
use crate::response::Comparison;
use crate::training::{PolicyChoice, TrainOptions};

/// Results. The *selected policy* is the better of the latest one and the best one tested.
impl Session {
    /// The training so far, with the final evaluation of the latest run.
    pub fn get_report(&self) -> Report {
        self.state.build_report()
    }

    /// Runs the selected policy on `episodes` new episodes, or on the problem's default number.
    pub fn evaluate(&self, episodes: Option<usize>, seed: u64) -> Result<Evaluation> {
        self.evaluate_on(None, episodes, seed, &TrainOptions::default())
    }

    /// As [`evaluate`](Self::evaluate), on `environment` if there is one. Of the `options`, it uses
    /// `evaluation` and `cancellation`.
    pub fn evaluate_on(
        &self,
        environment: Option<&mut dyn VectorEnvironment>,
        episodes: Option<usize>,
        seed: u64,
        options: &TrainOptions,
    ) -> Result<Evaluation> {
        let Some(attached) = self.attached.as_ref().filter(|_| environment.is_none()) else {
            return self.state.evaluate(environment, episodes, seed, options);
        };
        let mut simulation = attached.config.build_simulation()?;
        let options = TrainOptions { evaluation: simulation.evaluation.clone(), ..options.clone() };
        let mut evaluation =
            self.state.evaluate(Some(&mut *simulation.environment), episodes, seed, &options)?;
        if let Some(comparison) = self.build_comparison()? {
            let metrics = comparison.compute_metrics(
                &mut simulation,
                evaluation.episodes,
                seed,
                &options.cancellation,
            )?;
            evaluation.metrics.extend(metrics);
        }
        Ok(evaluation)
    }

    fn build_comparison(&self) -> Result<Option<Comparison>> {
        let policy = self.state.family.copy_policy(self.state.get_selected_policy())?;
        Ok(Comparison::new(policy, self.state.family.get_signal_names()))
    }

    /// Whether the selected policy is the learner's current one.
    pub fn is_latest_policy_selected(&self) -> bool {
        self.state.get_selected_policy() == PolicyChoice::Latest
    }

    /// A copy of the selected policy.
    pub fn get_policy(&self) -> Result<GreedyPolicy> {
        let policy = self.state.family.copy_policy(self.state.get_selected_policy())?;
        Ok(policy.ok_or_else(Error::reject_fixed_problem)?.into())
    }

    /// Writes the selected policy, in the format that the extension of `path` names.
    pub fn export(&self, path: impl AsRef<Path>) -> Result<()> {
        for (path, bytes) in self.encode_export(path.as_ref())? {
            files::write(path, &bytes).map_err(Error::output)?;
        }
        Ok(())
    }

    /// The path and content of each file that [`export`](Self::export) writes.
    pub fn encode_export(&self, path: &Path) -> Result<ExportFiles> {
        let choice = self.state.get_selected_policy();
        match self.state.family.encode_policy(choice, path)? {
            Some(bytes) => Ok(vec![(path.into(), bytes)]),
            None => encode_policy(
                self.state.family.copy_policy(choice)?.as_ref(),
                self.state.family.get_signal_names(),
                path,
            ),
        }
    }

    /// Plots of the selected policy, and the learning curve. `seed` determines any episode shown.
    pub fn build_plots(&self, seed: u64) -> Result<Plots> {
        let mut plots = self.build_policy_plots(seed)?;
        plots.extend(self.build_training_plots());
        Ok(plots)
    }

    /// Writes the plots as SVG files in `directory`, which is created if necessary.
    pub fn save_plots(&self, directory: impl AsRef<Path>, seed: u64) -> Result<()> {
        let directory = directory.as_ref();
        std::fs::create_dir_all(directory)
            .map_err(files::Error::add_path(directory))
            .map_err(Error::output)?;
        let save = |plots: Plots| {
            plots.iter().try_for_each(|(name, plot)| plot.save(directory.join(format!("{name}.svg"))))
        };
        // The curve is written first, because a diverged policy cannot be plotted.
        save(self.build_training_plots()).map_err(Error::output)?;
        save(self.build_policy_plots(seed)?).map_err(Error::output)
    }

    fn build_policy_plots(&self, seed: u64) -> Result<Plots> {
        let mut plots =
            self.state.family.build_plots(self.state.get_selected_policy(), Stream::Evaluation.seed(seed))?;
        if let Some(attached) = &self.attached
            && let Some(comparison) = self.build_comparison()?
        {
            let mut simulation = attached.config.build_simulation()?;
            self.state.check_spaces(&*simulation.environment)?;
            plots.extend(comparison.build_plots(&mut simulation, seed)?);
        }
        Ok(plots)
    }

    fn build_training_plots(&self) -> Plots {
        let title = format!("{} with {}", self.get_problem(), self.get_agent());
        let first_pass = self.state.record.history.first_pass;
        vec![("learning-curve", plot_learning_curve(title, self.get_episode_returns(), first_pass))]
    }
}
