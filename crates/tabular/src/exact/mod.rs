//! Exact solutions of finite models, with proven error bounds that include rounding.
//!
//! [`solve_query`] answers any [`Query`] with a [`Solution`]. The common ones are also functions:
//!
//! | Question | Function |
//! |---|---|
//! | The best discounted or total reward | [`solve()`] |
//! | The best reward over a number of stages | [`solve_horizon`] |
//! | The best reward per step in the long run | [`solve_average`] |
//! | The values of a given policy | [`evaluate_policy`], [`evaluate_stochastic`], or any solver on [`follow`] |
//! | One step of look-ahead | [`action_values`], [`improve_policy`] |
//!
//! Values are rewards, or costs if the model is stated in costs. Sweeps of large models use the
//! threads of the current `rayon` pool, with the same result on any number of them.
//!
//! ```
//! use mdp_core::Cancellation;
//! use mdp_core::finite::{Builder, Outcome};
//! use tabular::exact::{Criterion, Goal, Query, solve_query};
//!
//! let mut builder = Builder::new();
//! builder.add_named("depot", "ford", Outcome::new("town", 0.9, 0.0));
//! builder.add_named("depot", "ford", Outcome::new("stuck", 0.1, 0.0));
//! builder.add_named("depot", "wait", Outcome::new("depot", 1.0, 0.0));
//! let mdp = builder.build()?;
//!
//! let goal = Some(Goal::Reach { target: "town".into(), avoid: None });
//! let query = Query { goal, ..Query::new(Criterion::Total { discount: 1.0 }) };
//! let solution = solve_query(&mdp, &query, &Cancellation::default())?;
//! assert_eq!(solution.values, [0.9, 1.0, 0.0]);
//! assert_eq!(solution.policy[0], mdp.action_names().number("ford"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod average;
mod constraint;
mod context;
mod discounted;
mod error;
mod explain;
mod graph;
mod horizon;
mod numeric;
mod occupancy;
mod policy;
mod query;
mod settings;
mod shorthand;
mod solution;
mod solve;
mod sparse;
mod submodel;
mod task;
mod total;

pub use error::SolveError;
pub use policy::{action_values, evaluate_policy, evaluate_stochastic, follow, improve_policy};
pub use query::{Comparison, Constraint, Criterion, Direction, Goal, Query};
pub use settings::{Method, Settings};
pub use shorthand::{Average, Plan, solve, solve_average, solve_horizon};
pub use solution::{ConstrainedPolicy, Explanation, Solution, Stage};
pub use solve::solve_query;
