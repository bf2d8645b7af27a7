//! Settings for advice.

use mdp_core::SettingError;
use mdp_core::select::{Combination, Schedule};
use mdp_core::setting::{NON_NEGATIVE, POSITIVE, UNIT, check};
use serde::{Deserialize, Serialize};

/// What a [`Learner`](super::Learner) uses its heuristic for. Neither rule changes the update.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AdviceRule {
    /// The advised actions are the initial greedy policy. An action is replaced once the observed
    /// transitions show that another is significantly better. Exploration follows the advice as under
    /// [`Selection`](Self::Selection), within [`Advice::state_fade`].
    #[default]
    Prior,
    /// Only exploration follows the advice, as in Bianchi and Costa. The greedy policy may then prefer
    /// actions that the advice avoided, because they keep their initial value.
    Selection,
}

/// The weight and duration of a heuristic's advice.
///
/// An advised choice ranks actions by `F + ξ H^β` or `F · ξ H^β`, where `F` is the learned action
/// value and `H` the heuristic's.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Advice {
    /// What the heuristic is used for. Default: as a prior.
    pub rule: AdviceRule,
    /// How `F` and `H` are combined. Default: additive.
    pub combination: Combination,
    /// The weight `ξ`: at least 0, and above 0 for multiplicative advice. Default: 1.
    pub weight: f64,
    /// The exponent `β`, at least 0. Default: 1.
    pub exponent: f64,
    /// A factor in [0, 1] on `ξ`, or on `β` for multiplicative advice, whose ranking `ξ` cannot change.
    /// It is a function of the number of advised choices. Default: from 1 to 0 over 100,000.
    pub fade: Schedule,
    /// Under [`AdviceRule::Prior`], the probability that a choice is advised, as a function of the
    /// number of choices in the same state. A repeated visit within an episode counts as five, so that
    /// advice which loops expires sooner. Default: from 1 to 0 over 100.
    pub state_fade: Schedule,
    /// The fraction of choices, in [0, 1], that are made without advice. Default: 0.
    pub interleave: f64,
}

impl Default for Advice {
    fn default() -> Self {
        Self {
            rule: AdviceRule::default(),
            combination: Combination::default(),
            weight: 1.0,
            exponent: 1.0,
            fade: Schedule::Linear { start: 1.0, end: 0.0, steps: 100_000 },
            state_fade: Schedule::Linear { start: 1.0, end: 0.0, steps: 100 },
            interleave: 0.0,
        }
    }
}

impl Advice {
    /// The defaults with [`AdviceRule::Selection`]: the exact rule of Bianchi and Costa.
    pub fn paper() -> Self {
        Self { rule: AdviceRule::Selection, ..Self::default() }
    }

    /// Fails on the first setting that is out of range.
    pub fn check(&self) -> Result<(), SettingError> {
        let Self { rule: _, combination, weight, exponent, fade, state_fade, interleave } = *self;
        check("weight", weight, if combination == Combination::Additive { NON_NEGATIVE } else { POSITIVE })?;
        check("exponent", exponent, NON_NEGATIVE)?;
        fade.check("fade", UNIT)?;
        state_fade.check("state_fade", UNIT)?;
        check("interleave", interleave, UNIT)
    }

    /// The score of an action, given the current value of [`fade`](Self::fade).
    #[inline]
    pub(crate) fn compute_score(&self, value: f64, heuristic: f64, fade: f64) -> f64 {
        let (weight, exponent) = match self.combination {
            Combination::Additive => (fade * self.weight, self.exponent),
            Combination::Multiplicative => (self.weight, fade * self.exponent),
        };
        self.combination.combine(value, heuristic, weight, exponent)
    }
}
