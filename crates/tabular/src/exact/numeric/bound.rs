//! From the Bellman residual to a bound on the error, rounding included.

use super::span::Span;
use crate::exact::context::Context;
use crate::exact::settings::Method;
use crate::exact::sparse::SparseModel;

/// An improvement below this fraction of the value never changes an action.
pub const TIE_THRESHOLD: f64 = 4.0 * f64::EPSILON;

/// The kind of optimality equation, which determines how a residual bounds the error.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Formulation {
    /// Discounted reward, with absolute values.
    Episodic,
    /// Discounted reward in a model without an exit. Values are relative to an unknown constant,
    /// which keeps them small, and the bounds of MacQueen (1966) give that constant.
    Continuing,
    /// Reward per step in a communicating model. The gain lies between the minimum and the maximum
    /// change of a sweep (Odoni 1969).
    Average,
    /// Total reward, where every choice has `r ≤ max_exit_value · p(exit) − min_step_cost`. A state
    /// of value `v` is then at most `(max_exit_value − v) / min_step_cost` steps from the exit.
    ShortestPath { min_step_cost: f64, max_exit_value: f64 },
    /// Total reward, where every choice has `r ≥ min_exit_value · p(exit) + min_step_reward` and
    /// every policy exits.
    LongestPath { min_step_reward: f64, min_exit_value: f64 },
    /// Total reward with no such bound on the number of steps. Every state can exit with
    /// probability 1, and no end component has a positive gain.
    Total,
}

#[derive(Clone, Copy, Debug)]
pub struct Problem<'a> {
    pub model: &'a SparseModel<'a>,
    pub formulation: Formulation,
    pub discount: f64,
    pub context: Context<'a>,
}

impl Problem<'_> {
    /// Whether values are determined only up to a constant.
    pub fn is_relative(&self) -> bool {
        matches!(self.formulation, Formulation::Continuing | Formulation::Average)
    }

    /// Whether the values are totals without a discount.
    pub fn is_undiscounted_total(&self) -> bool {
        self.discount == 1.0 && !self.is_relative()
    }

    /// Sweeps alone never converge on a periodic chain, so the average criterion selects its own method.
    pub fn is_method_automatic(&self) -> bool {
        self.context.method == Method::Auto || self.formulation == Formulation::Average
    }

    /// A lower bound on all optimal values of a discounted problem.
    pub fn compute_min_value(&self) -> f64 {
        let exit_reward = if self.is_relative() { f64::INFINITY } else { 0.0 };
        self.model.iter_best_rewards().fold(exit_reward, f64::min) / (1.0 - self.discount)
    }

    /// The magnitude of a sweep's `change`, without the part that a constant explains.
    pub fn compute_residual(&self, change: Span) -> f64 {
        if self.is_relative() { 0.5 * (change.high - change.low) } else { change.magnitude() }
    }

    /// The largest residual that rounding and ties can hide in a sweep over `values`.
    pub fn compute_rounding_error(&self, values: Span) -> f64 {
        (self.context.roundoff + TIE_THRESHOLD) * values.magnitude()
    }

    /// The residual that proves the tolerance in exact arithmetic.
    pub fn compute_allowed_residual(&self, values: Span) -> f64 {
        let allowed = 0.99 * self.context.tolerance / self.bound_step_count(values, 0.0);
        match self.formulation {
            Formulation::ShortestPath { min_step_cost: step, .. }
            | Formulation::LongestPath { min_step_reward: step, .. } => allowed.min(0.005 * step),
            _ => allowed,
        }
    }

    /// The residual of a sweep that proves the tolerance, or else the smallest that rounding permits.
    pub fn compute_target_residual(&self, values: Span) -> f64 {
        let rounding_error = self.compute_rounding_error(values);
        let resolution = (4.0 * TIE_THRESHOLD * values.magnitude()).max(0.05 * rounding_error);
        (self.compute_allowed_residual(values) - rounding_error).max(resolution)
    }

    /// The constant to add to relative values whose Bellman residual is `gain` in every state.
    pub fn compute_offset(&self, gain: f64) -> f64 {
        if self.formulation == Formulation::Continuing { gain / (1.0 - self.discount) } else { 0.0 }
    }

    /// Bounds the error of `values + offset`, or of the gain, given a bound on the `residual`.
    pub fn bound_error(&self, residual: f64, values: Span, offset: f64) -> f64 {
        (1.0 + TIE_THRESHOLD) * residual * self.bound_step_count(values, residual)
            + TIE_THRESHOLD * offset.abs()
    }

    /// Bounds the expected number of steps over which a `residual` accumulates.
    fn bound_step_count(&self, values: Span, residual: f64) -> f64 {
        let count_steps = |distance: f64, step: f64| 1.0 + distance.max(step) / (step - residual).max(0.0);
        match self.formulation {
            Formulation::Episodic | Formulation::Continuing => 1.0 / (1.0 - self.discount),
            Formulation::Average => 1.0,
            Formulation::ShortestPath { min_step_cost, max_exit_value } => {
                count_steps(max_exit_value - values.low, min_step_cost)
            }
            Formulation::LongestPath { min_step_reward, min_exit_value } => {
                count_steps(values.high - min_exit_value, min_step_reward)
            }
            Formulation::Total => f64::MAX,
        }
    }
}
