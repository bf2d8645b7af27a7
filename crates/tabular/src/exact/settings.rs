//! The numerical settings of a solver.

use std::fmt;
use std::str::FromStr;

use mdp_core::SettingError;
use serde::{Deserialize, Serialize};

/// Settings for [`solve`](super::solve).
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// Weight `γ` of the next state's value, in [0, 1].
    pub discount: f64,
    /// The largest acceptable error of any value, above 0.
    pub tolerance: f64,
    /// The algorithm.
    pub method: Method,
}

impl Settings {
    /// The defaults, with this discount.
    pub fn new(discount: f64) -> Self {
        Self { discount, ..Self::default() }
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self { discount: 0.99, tolerance: 1e-6, method: Method::Auto }
    }
}

/// An algorithm of dynamic programming (Puterman 1994, chapter 6).
///
/// Policy iteration takes over from any other that has not converged in a million sweeps. At
/// discount 1 it also solves each strongly connected component whose steps do not all have rewards
/// of one sign.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Method {
    /// Starts with modified policy iteration, and changes method if progress is slow.
    #[default]
    Auto,
    /// `V ← maxₐ (r + γ P V)` in all states at once.
    ValueIteration,
    /// Evaluates a policy by solving its linear equations, improves it, and repeats (Arruda 2012,
    /// Algorithm 3). Best where the process moves slowly, as in queues and long chains.
    PolicyIteration,
    /// Value iteration, with cheap sweeps of the current policy in between. Best where the process
    /// mixes quickly.
    ModifiedPolicyIteration,
    /// Updates states in place, from a lower bound, nearest the goal first. Best where the process
    /// drifts towards a goal.
    GaussSeidel,
}

impl Method {
    /// Every method.
    pub const ALL: [Self; 5] = [
        Self::Auto,
        Self::ValueIteration,
        Self::PolicyIteration,
        Self::ModifiedPolicyIteration,
        Self::GaussSeidel,
    ];

    /// The name that is displayed and parsed.
    pub fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::ValueIteration => "value-iteration",
            Self::PolicyIteration => "policy-iteration",
            Self::ModifiedPolicyIteration => "modified-policy-iteration",
            Self::GaussSeidel => "gauss-seidel",
        }
    }
}

impl fmt::Display for Method {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

impl FromStr for Method {
    type Err = SettingError;

    fn from_str(name: &str) -> Result<Self, SettingError> {
        let known = Self::ALL.into_iter().find(|method| method.name() == name);
        let choices = || format!("one of {}", Self::ALL.map(Self::name).join(", "));
        known.ok_or_else(|| SettingError::new("method", name, choices()))
    }
}
