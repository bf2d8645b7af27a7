//! The default settings, which are scaled to the problem.

use mdp_core::finite::FiniteMdp;
use mdp_core::select::{Exploration, Schedule};

use super::settings::{AUTOMATIC_EXPLORATION, Method, Settings};

/// The number of steps over which rewards are significant: `1 / (1 − discount)`, at most 10,000,
/// and 100 at discount 1.
pub fn compute_horizon(discount: f64) -> f64 {
    if discount < 1.0 { (1.0 / (1.0 - discount)).min(1e4) } else { 100.0 }
}

impl Settings {
    /// Settings under which `method` converges on a problem of the given size, at any reward scale.
    ///
    /// The step size decays with the visits of each entry, and `ε` with the steps per state-action pair.
    ///
    /// ```
    /// use tabular::learn::{Method, Settings};
    ///
    /// let settings = Settings::for_spaces(Method::QLearning, 0.0, 64, 4, 0.99);
    /// assert!(settings.per_visit && settings.step_size.at(0) == 1.0);
    /// ```
    pub fn for_spaces(
        method: Method,
        trace_decay: f64,
        state_count: usize,
        action_count: usize,
        discount: f64,
    ) -> Self {
        let pair_count = (state_count as f64 * action_count as f64).max(1.0);
        let epsilon = match method {
            Method::QLearning | Method::DynaQ { .. } => build_harmonic(0.3, 1e4 * pair_count),
            Method::DoubleQ => build_harmonic(0.6, 1e4 * pair_count),
            Method::MonteCarlo(_) => build_harmonic(0.3, 3000.0 * pair_count),
            // These methods evaluate the exploring policy, so its `ε` must be smaller.
            Method::Sarsa | Method::ExpectedSarsa | Method::Peng | Method::LookAhead => {
                build_harmonic(0.1, 300.0 * pair_count)
            }
        };
        // The half-life of `step_size` is proportional to the horizon, so that rewards propagate before
        // it decays. Traces propagate them sooner.
        let half_life = (compute_horizon(discount) * if trace_decay > 0.0 { 0.5 } else { 1.0 }).max(10.0);
        // An initial step size below 1 limits the effect of one bad sample on a seldom repeated action.
        let step_size = match method {
            Method::QLearning | Method::DynaQ { .. } => build_harmonic(1.0, half_life),
            Method::MonteCarlo(_) => build_harmonic(1.0, 30.0),
            Method::DoubleQ => build_harmonic(0.2, 3.0 * half_life),
            Method::Sarsa | Method::ExpectedSarsa | Method::Peng | Method::LookAhead => {
                build_harmonic(0.5, 2.0 * half_life)
            }
        };
        let exploration = Exploration::EpsilonGreedy(epsilon);
        Self { method, discount, step_size, per_visit: true, trace_decay, exploration, ..Self::default() }
    }

    /// As [`for_spaces`](Self::for_spaces), and scaled to the rewards of `mdp`. Values start at an upper
    /// bound, so that every action is tried. Methods that evaluate the exploring policy use Boltzmann
    /// exploration, which avoids actions that are known to be very costly.
    pub fn for_model(method: Method, trace_decay: f64, mdp: &FiniteMdp, discount: f64) -> Self {
        let pair_count = mdp.rewards().len();
        let mut settings = Self::for_spaces(method, trace_decay, pair_count, 1, discount);
        settings.initial_value = compute_value_bound(mdp, discount);
        if matches!(method, Method::Sarsa | Method::ExpectedSarsa | Method::Peng | Method::LookAhead) {
            let temperature = build_harmonic(compute_reward_spread(mdp), 500.0 * pair_count as f64);
            settings.exploration = Exploration::Boltzmann(temperature);
        }
        settings
    }

    /// Replaces the automatic settings by those for a problem of `pair_count` state-action pairs.
    pub(super) fn resolve_automatic(mut self, pair_count: usize) -> Self {
        let scaled = Self::for_spaces(self.method, self.trace_decay, pair_count, 1, self.discount);
        if self.step_size == Schedule::AUTOMATIC {
            self.step_size = scaled.step_size;
            self.per_visit = scaled.per_visit;
        }
        if self.exploration == AUTOMATIC_EXPLORATION {
            self.exploration = scaled.exploration;
        }
        self
    }
}

fn build_harmonic(start: f64, half_life: f64) -> Schedule {
    Schedule::Harmonic { start, end: 0.0, half_life }
}

/// The largest total from repeating any one action's reward until it terminates.
fn compute_value_bound(mdp: &FiniteMdp, discount: f64) -> f64 {
    let compute_total = |(choice, reward): (usize, &f64)| {
        let continuing = mdp.outcomes(choice).filter(|outcome| !outcome.terminal);
        let continuation_probability: f64 = continuing.map(|outcome| outcome.probability).sum();
        reward / (1.0 - discount * continuation_probability).max(1.0 / compute_horizon(discount))
    };
    mdp.rewards().iter().enumerate().map(compute_total).fold(f64::MIN, f64::max)
}

/// The standard deviation of the rewards, or their magnitude if they are constant.
///
/// Prohibitive penalties are excluded: rewards more than 1,000 times further below their state's best than
/// the magnitude of any state's best reward.
fn compute_reward_spread(mdp: &FiniteMdp) -> f64 {
    let get_rewards = |state| mdp.choices(state).map(|choice| mdp.rewards()[choice]);
    let get_best = |state| get_rewards(state).reduce(f64::max).unwrap_or(0.0);
    let scale = (0..mdp.states()).map(|state| get_best(state).abs()).fold(0.0, f64::max);
    let mut rewards = Vec::new();
    for state in 0..mdp.states() {
        let limit = if scale > 0.0 { get_best(state) - 1e3 * scale } else { f64::MIN };
        rewards.extend(get_rewards(state).filter(|&reward| reward >= limit));
    }
    let count = rewards.len() as f64;
    let mean = rewards.iter().sum::<f64>() / count;
    let deviation = rewards.iter().map(|reward| reward - mean).fold(0.0, f64::hypot) / count.sqrt();
    if deviation > 1e-9 * mean.abs() { deviation } else { mean.abs() }
}
