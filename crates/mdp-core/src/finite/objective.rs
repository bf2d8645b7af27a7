//! The direction of optimisation.

use serde::{Deserialize, Serialize};

/// Whether a model is stated in rewards, which are maximised, or in costs, which are minimised.
///
/// A model of costs stores their negatives as rewards, so that every learner maximises. The exact
/// solvers report costs again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Objective {
    /// Maximise.
    #[default]
    Reward,
    /// Minimise.
    Cost,
}

impl Objective {
    /// The direction that a reward's name implies by its last word.
    ///
    /// ```
    /// use mdp_core::finite::Objective;
    ///
    /// assert_eq!(Objective::from_name("fuel_cost"), Some(Objective::Cost));
    /// assert_eq!(Objective::from_name("cost_saving"), None);
    /// ```
    pub fn from_name(name: &str) -> Option<Self> {
        let last_word = name.rsplit(['_', '-', ' ']).next().unwrap_or_default().to_lowercase();
        match last_word.as_str() {
            "reward" | "rewards" | "profit" | "revenue" => Some(Self::Reward),
            "cost" | "costs" | "steps" => Some(Self::Cost),
            _ => None,
        }
    }

    /// `reward` or `cost`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Reward => "reward",
            Self::Cost => "cost",
        }
    }

    /// Converts between a reward and the amount as stated. The conversion is its own inverse.
    #[inline]
    pub fn convert(self, amount: f64) -> f64 {
        match self {
            Self::Reward => amount,
            Self::Cost => 0.0 - amount, // Unlike `-amount`, never −0.
        }
    }
}
