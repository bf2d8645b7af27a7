//! The most common queries, as functions.

use mdp_core::Cancellation;
use mdp_core::finite::FiniteMdp;
use serde::{Deserialize, Serialize};

use super::error::SolveError;
use super::query::{Criterion, Query};
use super::settings::{Method, Settings};
use super::solution::Solution;
use super::solve::solve_query;

/// Finds the optimal values, `V(s) = maxₐ Σ p (r + γ V(s′))`, and a policy that attains them.
///
/// ```
/// use mdp_core::finite::{Builder, Outcome};
/// use tabular::exact::{Settings, solve};
///
/// let mut builder = Builder::new();
/// builder.add_named("tree", "fell", Outcome::terminal("tree", 1.0, 8.0));
/// builder.add_named("tree", "pick", Outcome::new("tree", 1.0, 1.0));
/// let mdp = builder.build()?;
///
/// let solution = solve(&mdp, Settings::new(0.9))?;
/// assert_eq!(solution.policy[0], mdp.action_names().number("pick"));
/// assert!((solution.values[0] - 10.0).abs() <= 1e-6 && solution.error_bound <= 1e-6);
/// assert_eq!(solve(&mdp, Settings::new(1.0))?.values, [f64::INFINITY]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn solve(mdp: &FiniteMdp, settings: Settings) -> Result<Solution, SolveError> {
    solve_query(mdp, &settings.into(), &Cancellation::default())
}

/// The result of [`solve_horizon`]. Stage 0 comes first, with all stages still to go.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    /// By stage and state, the value of that stage and all later ones.
    pub values: Vec<Vec<f64>>,
    /// By stage and state, the action, or `None` where the state is terminal.
    pub policies: Vec<Vec<Option<usize>>>,
    /// Bounds the rounding error of every value.
    pub error_bound: f64,
}

/// Finds the best plan for `stage_count` stages, after which there is no reward.
///
/// ```
/// use mdp_core::finite::{Builder, Outcome};
///
/// let mut builder = Builder::new();
/// builder.add_named("tree", "pick", Outcome::new("tree", 1.0, 1.0));
/// builder.add_named("tree", "fell", Outcome::terminal("tree", 1.0, 8.0));
/// let plan = tabular::exact::solve_horizon(&builder.build()?, 1.0, 3)?;
/// assert_eq!(plan.values, [[10.0], [9.0], [8.0]]);
/// assert_eq!(plan.policies, [[Some(0)], [Some(0)], [Some(1)]]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn solve_horizon(mdp: &FiniteMdp, discount: f64, stage_count: usize) -> Result<Plan, SolveError> {
    let query = Query::new(Criterion::Horizon { discount, stage_count });
    let Solution { stages, error_bound, .. } = solve_query(mdp, &query, &Cancellation::default())?;
    let (values, policies) = stages.into_iter().map(|stage| (stage.values, stage.policy)).unzip();
    Ok(Plan { values, policies, error_bound })
}

/// The result of [`solve_average`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Average {
    /// The reward, or cost, per step under the model's start distribution. [`Solution::gains`] has
    /// that of each state.
    pub gain: f64,
    /// The relative values: how much more each state yields in total than state 0 does.
    pub values: Vec<f64>,
    /// The action in each state.
    pub policy: Vec<Option<usize>>,
    /// Bounds the error of the gain.
    pub error_bound: f64,
    /// The method that finished the work.
    pub method: Method,
}

/// Finds the best reward per step to within `tolerance`. The model may be periodic or multichain.
///
/// ```
/// use mdp_core::finite::{Builder, Outcome};
///
/// let mut builder = Builder::new();
/// builder.add_named("fallow", "sow", Outcome::new("ripe", 1.0, -1.0));
/// builder.add_named("ripe", "reap", Outcome::new("fallow", 1.0, 5.0));
/// let average = tabular::exact::solve_average(&builder.build()?, 1e-9)?;
/// assert!((average.gain - 2.0).abs() <= 1e-9 && (average.values[1] - 3.0).abs() <= 1e-8);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn solve_average(mdp: &FiniteMdp, tolerance: f64) -> Result<Average, SolveError> {
    let query = Query { tolerance, ..Query::new(Criterion::Average) };
    let Solution { values, policy, error_bound, method, start_value, .. } =
        solve_query(mdp, &query, &Cancellation::default())?;
    Ok(Average { gain: start_value.ok_or(SolveError::Precision)?, values, policy, error_bound, method })
}
