//! Statistics of a policy's episodes.

use mdp_core::Episode;

/// One episode under a fixed policy.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Trial {
    pub episode: Episode,
    /// The quantity that the success test measures. Higher is better.
    pub score: f64,
}

/// Scores an episode by its return.
impl From<Episode> for Trial {
    fn from(episode: Episode) -> Self {
        Self { episode, score: episode.total_reward }
    }
}

/// Running statistics of trials.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Sample {
    pub episode_count: usize,
    pub step_count: u64,
    pub mean_return: f64,
    pub total_score: f64,
    squared_deviations: f64,
}

impl Sample {
    /// Adds one trial by Welford's update.
    pub fn add(&mut self, Trial { episode, score }: Trial) {
        let deviation = score - self.get_mean_score();
        self.episode_count += 1;
        self.step_count += episode.steps;
        self.mean_return += (episode.total_reward - self.mean_return) / self.episode_count as f64;
        self.total_score += score;
        self.squared_deviations += deviation * (score - self.get_mean_score());
    }

    pub fn get_mean_score(&self) -> f64 {
        self.total_score / self.episode_count.max(1) as f64
    }

    /// The standard error of the mean score of `episode_count` episodes, given this sample's variance.
    pub fn compute_standard_error(&self, episode_count: usize) -> f64 {
        let variance = self.squared_deviations / (self.episode_count.max(2) - 1) as f64;
        (variance / episode_count as f64).sqrt()
    }
}
