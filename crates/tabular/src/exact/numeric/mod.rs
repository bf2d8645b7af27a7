//! Numerical methods for models whose optimal values are finite and unique, and their error bounds.

mod blocks;
mod bound;
mod certificate;
mod double_double;
mod driver;
mod factor;
mod gauss_seidel;
mod greedy;
mod interval;
mod jacobi;
mod linear;
mod parallel;
mod policy_iteration;
mod policy_rows;
mod redirection;
mod refinement;
mod span;
mod sweeps;
mod ties;

pub use bound::{Formulation, Problem, TIE_THRESHOLD};
pub use double_double::DoubleDouble;
pub use driver::solve_problem;
pub use interval::solve_by_intervals;
pub use jacobi::Jacobi;
pub use linear::LinearSystem;
pub use refinement::{SMALL_TRANSITION_COUNT, solve_from_estimate};
pub use span::Span;
