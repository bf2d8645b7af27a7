//! The question that a model is asked.

use std::fmt;
use std::str::FromStr;

use mdp_core::SettingError;
use mdp_core::finite::Quoted;
use mdp_core::setting::{FINITE, POSITIVE, UNIT, check};

use super::settings::{Method, Settings};

/// The input of [`solve_query`](super::solve_query).
#[derive(Clone, Debug, PartialEq)]
pub struct Query {
    /// How rewards are accumulated.
    pub criterion: Criterion,
    /// States at which the process stops. Not available with [`Criterion::Average`].
    pub goal: Option<Goal>,
    /// The name of the reward to optimise, or `steps`. The default is the model's default reward.
    pub objective: Option<String>,
    /// By default, a probability is maximised and a reward has the direction that its name implies.
    pub direction: Option<Direction>,
    /// A limit on the expected total of a reward. Available only with [`Criterion::Total`].
    pub constraint: Option<Constraint>,
    /// The name of the start state, or a label of equally likely ones. The default is the model's start.
    pub start: Option<String>,
    /// A policy to evaluate instead of optimising, with an action for each state that offers one.
    pub policy: Option<Vec<Option<usize>>>,
    /// Whether the solution includes an [`Explanation`](super::Explanation).
    pub explain: bool,
    /// The largest acceptable error of any value, above 0.
    pub tolerance: f64,
    /// The numerical method. A horizon always uses backward induction, and the average criterion
    /// treats the methods that consist of sweeps as [`Method::Auto`].
    pub method: Method,
}

/// How rewards are accumulated.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Criterion {
    /// The expected total over an infinite horizon.
    Total {
        /// The weight `γ` of the next state's value, in [0, 1].
        discount: f64,
    },
    /// The expected total over a fixed number of stages.
    Horizon {
        /// The weight `γ` of the next state's value, in [0, 1].
        discount: f64,
        /// The number of stages, at least 1.
        stage_count: usize,
    },
    /// The reward per step in the long run, called the gain. After termination the reward is 0.
    Average,
}

/// States at which the process stops, each set given by a label or by a state's name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Goal {
    /// The value is the probability of entering `target` before `avoid`. A state in both counts as a target.
    Reach {
        /// The states to reach.
        target: String,
        /// The states that count as failure.
        avoid: Option<String>,
    },
    /// The value is the expected total until `target` is entered.
    ///
    /// Without a discount or a horizon, a minimum is over the policies that arrive with probability
    /// 1, and is ∞ where there is none. A maximum is ∞ where some policy may never arrive,
    /// whatever the signs of the rewards. With a constraint, only the policies that arrive count.
    Until {
        /// The states to reach.
        target: String,
    },
}

/// Whether higher or lower values are better.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    /// Higher values are better.
    Maximise,
    /// Lower values are better.
    Minimise,
}

impl Direction {
    /// Converts an amount to one that is maximised, or back. Never returns −0.
    pub(super) fn convert(self, amount: f64) -> f64 {
        match self {
            Self::Maximise => amount + 0.0,
            Self::Minimise => 0.0 - amount,
        }
    }
}

/// A limit on the expected total of a reward from the start, under the query's discount and goal.
///
/// ```
/// let constraint: tabular::exact::Constraint = "cost <= 5e3".parse()?;
/// assert_eq!(constraint.to_string(), "cost<=5000");
/// # Ok::<(), mdp_core::SettingError>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Constraint {
    /// The name of the reward, or `steps`.
    pub reward: String,
    /// On which side of the limit the total must be.
    pub comparison: Comparison,
    /// The limit.
    pub limit: f64,
}

/// On which side of its limit a constrained total must be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    /// `<=`
    AtMost,
    /// `>=`
    AtLeast,
}

impl Comparison {
    fn get_symbol(self) -> &'static str {
        match self {
            Self::AtMost => "<=",
            Self::AtLeast => ">=",
        }
    }
}

impl fmt::Display for Constraint {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}{}{}", self.reward, self.comparison.get_symbol(), self.limit)
    }
}

impl FromStr for Constraint {
    type Err = SettingError;

    fn from_str(text: &str) -> Result<Self, SettingError> {
        let parse = |comparison: Comparison| {
            let (reward, limit) = text.rsplit_once(comparison.get_symbol())?;
            let limit = limit.trim().parse().ok().filter(|limit: &f64| limit.is_finite())?;
            (!reward.trim().is_empty()).then(|| Self { reward: reward.trim().into(), comparison, limit })
        };
        parse(Comparison::AtMost).or_else(|| parse(Comparison::AtLeast)).ok_or_else(|| {
            let expected = "a reward's name, `<=` or `>=`, and a finite number, such as `cost<=5000`";
            SettingError::new("constraint", Quoted(text), expected)
        })
    }
}

impl Query {
    /// The most stages of a horizon.
    pub const MAX_STAGES: usize = 1_000_000;
    /// The most stages times states of a horizon, whose solution then takes 2.4 GB.
    pub const MAX_STAGE_ENTRIES: usize = 100_000_000;

    /// The optimum of the model's default reward under `criterion`.
    pub fn new(criterion: Criterion) -> Self {
        let Settings { tolerance, method, .. } = Settings::default();
        Self {
            criterion,
            goal: None,
            objective: None,
            direction: None,
            constraint: None,
            start: None,
            policy: None,
            explain: false,
            tolerance,
            method,
        }
    }

    /// Checks the ranges of the fields, and their combination, for a model of `state_count` states.
    pub(super) fn validate(&self, state_count: usize) -> Result<(), SettingError> {
        check("discount", self.criterion.get_discount(), UNIT)?;
        check("tolerance", self.tolerance, POSITIVE)?;
        if let Criterion::Horizon { stage_count, .. } = self.criterion {
            check(
                "horizon",
                stage_count,
                1..=(Self::MAX_STAGE_ENTRIES / state_count).clamp(1, Self::MAX_STAGES),
            )?;
        }
        if let Some(policy) = &self.policy {
            check("the policy's length", policy.len(), state_count..=state_count)?;
        }
        let reject = |field: &str, reason: &str| {
            Err(SettingError::new(field, "set", format_args!("omitted {reason}")))
        };
        match (&self.goal, &self.constraint, self.criterion) {
            (Some(Goal::Reach { .. }), _, Criterion::Average) => reject("reach", "with `average`"),
            (Some(Goal::Until { .. }), _, Criterion::Average) => reject("until", "with `average`"),
            (Some(Goal::Reach { .. }), ..) if self.objective.is_some() => {
                reject("objective", "with `reach`, which optimises a probability")
            }
            (_, Some(_), Criterion::Average) => reject("constraint", "with `average`"),
            (_, Some(_), Criterion::Horizon { .. }) => reject("constraint", "with `horizon`"),
            (_, Some(constraint), _) => check("the constraint's limit", constraint.limit, FINITE),
            _ => Ok(()),
        }
    }
}

impl Criterion {
    /// The discount, which is 1 for the average.
    pub fn get_discount(self) -> f64 {
        match self {
            Self::Total { discount } | Self::Horizon { discount, .. } => discount,
            Self::Average => 1.0,
        }
    }
}

impl Default for Query {
    fn default() -> Self {
        Settings::default().into()
    }
}

impl From<Settings> for Query {
    fn from(Settings { discount, tolerance, method }: Settings) -> Self {
        Self { tolerance, method, ..Self::new(Criterion::Total { discount }) }
    }
}
