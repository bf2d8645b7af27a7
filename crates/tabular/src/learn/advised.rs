//! Heuristically accelerated action selection.
//!
//! Bianchi and Costa, "Uso de Heurísticas para a Aceleração do Aprendizado por Reforço", eq. (3).

use mdp_core::select::{Choice, Exploration, Selector};
use mdp_core::setting::check;
use mdp_core::{AgentError, Generator, SettingError, Transition, validate_on_load};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::advice::Advice;
use super::heuristic::Heuristic;
use crate::stored::MAX_COUNT;

/// A heuristic with its settings. It decides which choices are advised, for every kind of learner.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub(crate) struct Adviser<H> {
    pub heuristic: H,
    pub advice: Advice,
    /// The choices at which the heuristic was not zero.
    advised_count: u64,
    /// `H(s, ·)` for the state last evaluated.
    #[serde(skip)]
    pub heuristic_values: Vec<f64>,
}

validate_on_load!(Adviser<H>);

impl<H> Adviser<H> {
    pub fn new(heuristic: H, advice: Advice) -> Result<Self, SettingError> {
        advice.check()?;
        Ok(Self { heuristic, advice, advised_count: 0, heuristic_values: Vec::new() })
    }

    /// Fills `heuristic_values` and returns the fade factor, unless the advice has expired or the
    /// heuristic is zero in `state`.
    #[inline]
    pub fn evaluate<S: ?Sized>(&mut self, state: &S, choice: Choice<'_>) -> Result<Option<f64>, AgentError>
    where
        H: Heuristic<S>,
    {
        if !self.heuristic.has_advice() || self.advice.weight == 0.0 {
            return Ok(None);
        }
        let fade = self.advice.fade.at(self.advised_count);
        if fade == 0.0 && self.advice.fade.at(u64::MAX) == 0.0 {
            return Ok(None);
        }
        let values = &mut self.heuristic_values;
        values.clear();
        values.resize(choice.values.len(), 0.0);
        self.heuristic.try_advise(state, choice, values)?;
        AgentError::check_finite("heuristic", values, choice.step + 1)?;
        Ok(choice.iter().any(|(action, _)| values[action] != 0.0).then_some(fade))
    }

    /// As [`evaluate`](Self::evaluate), for a choice that is executed: it is counted, and may be
    /// one of the interleaved choices without advice.
    #[inline]
    pub fn advise_choice<S: ?Sized>(
        &mut self,
        state: &S,
        choice: Choice<'_>,
        generator: &mut Generator,
    ) -> Result<Option<f64>, AgentError>
    where
        H: Heuristic<S>,
    {
        let Some(fade) = self.evaluate(state, choice)? else { return Ok(None) };
        self.advised_count += 1;
        let interleave = self.advice.interleave;
        let is_unadvised = fade == 0.0 || (interleave > 0.0 && generator.random_bool(interleave));
        Ok((!is_unadvised).then_some(fade))
    }

    fn validate(&self) -> Result<(), SettingError> {
        check("advised_count", self.advised_count, ..=MAX_COUNT)?;
        self.advice.check()
    }
}

/// A [`Selector`] that explores on action values combined with a [`Heuristic`].
///
/// [`Learner::advised`](super::Learner::advised) builds one. Targets do not depend on the advice: an
/// expected value is that of the unadvised exploration.
///
/// ```
/// use mdp_core::Agent;
/// use tabular::learn::{Advice, Dense, Exploration, Learner, Settings};
///
/// let greedy = Settings { exploration: Exploration::EpsilonGreedy(0.0.into()), ..Settings::default() };
/// let match_state = |&state: &usize, action: usize| f64::from(action == state);
/// let mut learner = Learner::with_states(Dense(3), 3, greedy, 0)?.advised(match_state, Advice::default())?;
/// assert_eq!(learner.act(&2)?, &2);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Advised<H> {
    pub(super) exploration: Exploration,
    pub(super) adviser: Adviser<H>,
}

impl<H> Advised<H> {
    /// Combines `exploration` with `heuristic`, as `advice` specifies.
    pub fn new(exploration: Exploration, heuristic: H, advice: Advice) -> Result<Self, SettingError> {
        exploration.check()?;
        Ok(Self { exploration, adviser: Adviser::new(heuristic, advice)? })
    }

    /// The heuristic, with whatever it has learned.
    pub fn heuristic(&self) -> &H {
        &self.adviser.heuristic
    }

    /// The settings of the advice.
    pub fn advice(&self) -> Advice {
        self.adviser.advice
    }
}

impl<S: ?Sized, H: Heuristic<S>> Selector<S> for Advised<H> {
    #[inline]
    fn select(
        &mut self,
        state: &S,
        choice: Choice<'_>,
        generator: &mut Generator,
    ) -> Result<usize, AgentError> {
        let Some(fade) = self.adviser.advise_choice(state, choice, generator)? else {
            return self.exploration.select(state, choice, generator);
        };
        let Adviser { advice, heuristic_values: scores, .. } = &mut self.adviser;
        for (action, value) in choice.iter() {
            scores[action] = advice.compute_score(value, scores[action], fade);
        }
        self.exploration.select(state, Choice { values: scores, ..choice }, generator)
    }

    #[inline]
    fn expected_value(&self, choice: Choice<'_>) -> f64 {
        Selector::<S>::expected_value(&self.exploration, choice)
    }

    fn compute_prior(&mut self, state: &S, choice: Choice<'_>) -> Result<Option<&[f64]>, AgentError> {
        Ok(self.adviser.evaluate(state, choice)?.map(|_| &self.adviser.heuristic_values[..]))
    }

    #[inline]
    fn observe(&mut self, transition: Transition<'_, S, usize>) {
        self.adviser.heuristic.observe(transition);
    }

    fn end_episode(&mut self) {
        self.adviser.heuristic.end_episode();
    }
}
