//! The choice rule of heuristically accelerated learning.

use serde::{Deserialize, Serialize};

/// The operator that combines an action's value `F` with its heuristic value `H`, given a weight `ξ`
/// and an exponent `β`.
///
/// Bianchi and Costa, "Uso de Heurísticas para a Aceleração do Aprendizado por Reforço", eq. (3).
///
/// ```
/// use mdp_core::select::Combination;
///
/// assert_eq!(Combination::Additive.combine(4.0, 3.0, 0.5, 2.0), 4.0 + 0.5 * 9.0);
/// assert_eq!(Combination::Multiplicative.combine(4.0, 3.0, 0.5, 2.0), 4.0 * 0.5 * 9.0);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Combination {
    /// `F + ξ H^β`. A negative `H` keeps its sign.
    #[default]
    Additive,
    /// `F · ξ H^β`. A negative `F` is divided instead, so that the score still increases with `H`.
    /// A negative `H` counts as zero.
    Multiplicative,
}

impl Combination {
    /// Returns the score by which the action is ranked, limited to the finite numbers.
    #[inline]
    pub fn combine(self, value: f64, heuristic: f64, weight: f64, exponent: f64) -> f64 {
        let power = |base: f64| if exponent == 1.0 { base } else { libm::pow(base, exponent) };
        let score = match self {
            Self::Additive => value + weight * power(heuristic.abs()).min(f64::MAX).copysign(heuristic),
            Self::Multiplicative => {
                let factor = weight * power(heuristic.max(0.0));
                if value < 0.0 { value / factor } else { value * factor.min(f64::MAX) }
            }
        };
        score.clamp(f64::MIN, f64::MAX)
    }
}
