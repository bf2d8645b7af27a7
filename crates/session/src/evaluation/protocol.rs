//! The rules by which a problem's policies are tested.

use mdp_core::Budget;

use super::sample::Sample;

/// The number of standard errors by which a confirmed policy's mean score exceeds the threshold.
const CONFIRMATION_MARGIN: f64 = 2.5;
/// The number of episodes that a confirmation runs before it may stop early.
const MIN_EPISODES: usize = 10;

/// How policies are evaluated.
pub(crate) struct Protocol {
    /// The number of episodes that confirm a pass, and the number that are reported.
    pub report_episodes: usize,
    /// Without a test, the latest policy is used.
    pub test: Option<Test>,
}

/// The periodic test that selects the best policy.
pub(crate) struct Test {
    pub evaluator: Evaluator,
    /// Without a criterion no policy passes, and the one with the highest score is still kept.
    pub criterion: Option<Criterion>,
    pub schedule: Schedule,
}

/// How a policy's score is obtained. A higher score is better.
#[derive(Clone, Copy)]
pub(crate) enum Evaluator {
    /// As the mean [`Trial::score`](super::Trial::score) of `episode_count` episodes. No episode scores
    /// above `max_score`, which may be infinite.
    Sampled { episode_count: usize, max_score: f64 },
    /// From the model, without sampling error.
    Exact,
}

/// The condition under which a problem is solved.
pub(crate) struct Criterion {
    /// The condition in words, such as "a mean return of at least -200".
    pub description: String,
    /// The lowest score that passes.
    pub threshold: f64,
}

/// The amount of training between two tests. It grows to a fraction of the training done.
pub(crate) struct Schedule {
    pub interval: Budget,
    /// Whether `interval` stays constant until the first pass.
    pub is_fixed: bool,
    /// A second, shorter interval that applies until the first pass, in a run that must time it precisely.
    pub initial_interval: Option<Budget>,
}

impl Schedule {
    pub fn new(interval: Budget) -> Self {
        Self { interval, is_fixed: false, initial_interval: None }
    }
}

impl Protocol {
    pub fn get_criterion(&self) -> Option<&Criterion> {
        self.test.as_ref()?.criterion.as_ref()
    }

    pub fn is_exact(&self) -> bool {
        matches!(self.test, Some(Test { evaluator: Evaluator::Exact, .. }))
    }
}

impl Criterion {
    pub fn is_met_by(&self, score: f64) -> bool {
        score >= self.threshold
    }

    /// Whether `sample` fails even if it is completed to `episode_count` episodes with `max_score`.
    pub fn is_unreachable(&self, sample: &Sample, episode_count: usize, max_score: f64) -> bool {
        let remaining = (episode_count - sample.episode_count) as f64;
        sample.total_score + remaining * max_score < self.threshold * episode_count as f64
    }

    /// Whether `sample` is so far above the threshold that another sample of its size will pass too.
    pub fn is_confirmed_by(&self, sample: &Sample, episode_count: usize) -> bool {
        sample.episode_count == episode_count
            && sample.get_mean_score() >= self.compute_confirmation_threshold(sample, episode_count)
    }

    /// Whether a confirmation over `episode_count` episodes is, so far, more than one standard error
    /// below its threshold.
    pub fn should_stop_confirmation(&self, sample: &Sample, episode_count: usize) -> bool {
        let upper_estimate = sample.get_mean_score() + sample.compute_standard_error(sample.episode_count);
        sample.episode_count >= MIN_EPISODES
            && upper_estimate < self.compute_confirmation_threshold(sample, episode_count)
    }

    /// The standard error of the difference between two means is √2 times that of either.
    fn compute_confirmation_threshold(&self, sample: &Sample, episode_count: usize) -> f64 {
        let standard_error = std::f64::consts::SQRT_2 * sample.compute_standard_error(episode_count);
        self.threshold + CONFIRMATION_MARGIN * standard_error
    }
}

#[cfg(test)]
mod tests {
    use mdp_core::Episode;

    use super::*;

    const CRITERION: Criterion = Criterion { description: String::new(), threshold: -200.0 };

    fn build_sample(returns: impl IntoIterator<Item = f64>) -> Sample {
        let mut sample = Sample::default();
        for total_reward in returns {
            sample.add(Episode { total_reward, ..Episode::default() }.into());
        }
        sample
    }

    #[test]
    fn a_test_stops_early_only_when_it_cannot_pass() {
        let is_unreachable =
            |returns: &[f64]| CRITERION.is_unreachable(&build_sample(returns.to_vec()), 20, 0.0);
        assert!(!is_unreachable(&[-1500.0; 2]));
        assert!(is_unreachable(&[-1500.0; 3]));
        assert!(!is_unreachable(&[-4000.0]), "19 returns of 0 would bring the mean to the threshold");
    }

    #[test]
    fn a_pass_within_the_sampling_error_is_not_confirmed() {
        let is_confirmed = |returns: &[f64]| {
            CRITERION.is_confirmed_by(&build_sample(returns.iter().copied().cycle().take(100)), 100)
        };
        assert!(!is_confirmed(&[-90.0, -290.0]));
        assert!(is_confirmed(&[-40.0, -240.0]));
        assert!(is_confirmed(&[-200.0]), "without variance the threshold itself is enough");
    }
}
