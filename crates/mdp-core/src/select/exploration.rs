//! ε-greedy and Boltzmann choice.

use rand::{Rng, RngExt};
use serde::{Deserialize, Serialize};

use super::{Choice, Schedule, weighted};
use crate::setting::{NON_NEGATIVE, UNIT};
use crate::{AgentError, Generator, Legal, SettingError, Transition};

/// How a learner chooses actions in states of type `S` while it learns.
pub trait Selector<S: ?Sized> {
    /// Picks a legal action from a `choice` that passes [`Choice::check`].
    fn select(
        &mut self,
        state: &S,
        choice: Choice<'_>,
        generator: &mut Generator,
    ) -> Result<usize, AgentError>;

    /// `Σₐ π(a) Q(a)`, for the policy `π` that on-policy learners evaluate.
    fn expected_value(&self, choice: Choice<'_>) -> f64;

    /// A preference for each action of `state`, if the selector has prior knowledge of it. The learner
    /// ranks actions by their preferences until its estimates contradict them.
    #[inline]
    fn compute_prior(&mut self, _state: &S, _choice: Choice<'_>) -> Result<Option<&[f64]>, AgentError> {
        Ok(None)
    }

    /// Receives each transition that the learner accepts.
    #[inline]
    fn observe(&mut self, _transition: Transition<'_, S, usize>) {}

    /// Called once after the last transition of each episode, however it ended.
    #[inline]
    fn end_episode(&mut self) {}
}

/// The two standard exploration strategies. Both break ties at random.
///
/// Sutton and Barto, *Reinforcement Learning: An Introduction*, 2nd ed., chapter 2.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Exploration {
    /// Any legal action with probability `ε`, in [0, 1], and otherwise a best one.
    EpsilonGreedy(Schedule),
    /// Action `a` with probability proportional to `exp(Q(a) / τ)`, at a temperature `τ ≥ 0`.
    Boltzmann(Schedule),
}

impl Default for Exploration {
    fn default() -> Self {
        Self::EpsilonGreedy(Schedule::Constant(0.1))
    }
}

impl Exploration {
    /// Fails if `ε` or `τ` ever leaves its range.
    pub fn check(&self) -> Result<(), SettingError> {
        match self {
            Self::EpsilonGreedy(epsilon) => epsilon.check("epsilon", UNIT),
            Self::Boltzmann(temperature) => temperature.check("temperature", NON_NEGATIVE),
        }
    }
}

impl<S: ?Sized> Selector<S> for Exploration {
    #[inline(always)]
    fn select(&mut self, _: &S, choice: Choice<'_>, generator: &mut Generator) -> Result<usize, AgentError> {
        Ok(match self {
            Self::EpsilonGreedy(epsilon) => {
                // The high half of the draw decides whether to explore, and the low half picks the action.
                let draw = generator.next_u64();
                let explores = f64::from((draw >> 32) as u32) < epsilon.at(choice.step) * 4_294_967_296.0;
                if explores { choice.random(draw as u32) } else { choice.random_best(draw as u32) }
            }
            Self::Boltzmann(temperature) => {
                sample_boltzmann(choice.values, choice.legal, temperature.at(choice.step), generator.random())
            }
        })
    }

    fn expected_value(&self, choice: Choice<'_>) -> f64 {
        match self {
            Self::EpsilonGreedy(epsilon) => {
                let best = choice.best_value();
                let total_gap: f64 = choice.iter().map(|(_, value)| best - value).sum();
                best - epsilon.at(choice.step) * total_gap / choice.iter().len() as f64
            }
            Self::Boltzmann(temperature) => {
                let (sum, total) = compute_weights(choice, temperature.at(choice.step))
                    .fold((0.0, 0.0), |(sum, total), (action, weight)| {
                        (sum + weight * choice.values[action], total + weight)
                    });
                sum / total
            }
        }
    }
}

/// Boltzmann weights relative to the best action's, so that none overflows.
fn compute_weights(choice: Choice<'_>, temperature: f64) -> impl Iterator<Item = (usize, f64)> + Clone {
    let best = choice.best_value();
    let weight = move |value: f64| if value == best { 1.0 } else { libm::exp((value - best) / temperature) };
    choice.iter().map(move |(action, value)| (action, weight(value)))
}

/// The action at the quantile `uniform` of the Boltzmann distribution.
fn sample_boltzmann(values: &[f64], legal: Legal<'_>, temperature: f64, uniform: f64) -> usize {
    let choice = Choice { values, legal, step: 0 };
    let weights = compute_weights(choice, temperature);
    let total: f64 = weights.clone().map(|(_, weight)| weight).sum();
    weighted(weights, uniform * total).unwrap_or_else(|| choice.first_best())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Stream;

    fn count_choices<const N: usize>(
        mut exploration: Exploration,
        values: [f64; N],
        legal: Legal<'_>,
    ) -> [u32; N] {
        let (mut generator, mut counts) = (Stream::Agent.generator(0), [0; N]);
        for step in 0..10_000 {
            let choice = Choice { values: &values, legal, step };
            counts[exploration.select(&(), choice, &mut generator).unwrap()] += 1;
        }
        counts
    }

    #[test]
    fn ties_are_broken_evenly() {
        for greedy in [Exploration::EpsilonGreedy(0.0.into()), Exploration::Boltzmann(0.0.into())] {
            let [first, worse, last] = count_choices(greedy, [1.0, 0.0, 1.0], Legal::All);
            assert!(first.abs_diff(5000) <= 250 && last.abs_diff(5000) <= 250 && worse == 0);
        }
    }

    #[test]
    fn an_illegal_action_is_never_explored() {
        for uniform in [Exploration::EpsilonGreedy(1.0.into()), Exploration::Boltzmann(1e6.into())] {
            let [first, illegal, _] = count_choices(uniform, [-2.0, 100.0, -5.0], Legal::Only(&[0, 2]));
            assert!(first.abs_diff(5000) <= 250 && illegal == 0);
        }
    }

    #[test]
    fn large_values_do_not_overflow_the_softmax() {
        let boltzmann = Exploration::Boltzmann(1.0.into());
        for values in [[1000.0, 1001.0], [-1001.0, -1000.0]] {
            let choice = Choice { values: &values, legal: Legal::All, step: 0 };
            // The values are 1 apart, so the mean exceeds the first by the probability of the second.
            let probability = Selector::<()>::expected_value(&boltzmann, choice) - values[0];
            assert!((probability - 0.731059).abs() < 1e-6);
            assert!(count_choices(boltzmann, values, Legal::All)[0].abs_diff(2689) <= 200);
        }
    }

    #[test]
    fn epsilon_is_shared_among_all_legal_actions() {
        let (exploration, legal) = (Exploration::EpsilonGreedy(0.5.into()), Legal::Only(&[0, 2]));
        let choice = Choice { values: &[8.0, 100.0, 4.0], legal, step: 0 };
        assert_eq!(Selector::<()>::expected_value(&exploration, choice), 7.0);
        assert!(count_choices(exploration, [8.0, 100.0, 4.0], legal)[2].abs_diff(2500) <= 200);
    }
}
