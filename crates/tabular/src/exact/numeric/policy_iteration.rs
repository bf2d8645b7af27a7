//! Policy iteration (Howard 1960; Arruda 2012, Algorithm 3).
//!
//! Values are held in double-double precision, and the advantage of a choice is computed from
//! differences between values, so its rounding error scales with those differences. Evaluation is
//! iterative refinement on that residual. Improvement updates values as it goes, forwards and then
//! backwards, so that a better action propagates along a whole chain in one round.

use super::bound::{Formulation, Problem};
use super::double_double::DoubleDouble;
use super::linear::LinearSystem;
use super::redirection::Redirection;
use super::span::Span;
use crate::exact::context::{Failure, catch_failure};
use crate::exact::sparse::{Estimate, Row};

/// How often one evaluation may fail to halve its residual, as it does while its factors improve.
const MAX_STALL_COUNT: usize = 5;
/// An error below this fraction of the floor stays below it over a long path.
const NEGLIGIBLE_FRACTION: f64 = 1e-3;
/// The first round after which tied actions are tried.
const MIN_SPECULATION_ROUND: usize = 16;

/// The state of the iteration.
#[derive(Clone)]
pub struct Iterate {
    pub values: Vec<DoubleDouble>,
    pub policy: Vec<u32>,
    /// The constant that relative values lose in each step; otherwise 0.
    pub gain: f64,
}

impl Iterate {
    pub fn new(Estimate { values, policy }: Estimate) -> Self {
        Self { values: values.into_iter().map(DoubleDouble::from).collect(), policy, gain: 0.0 }
    }

    pub fn compute_span(&self) -> Span {
        self.values.iter().map(|value| value.high).collect()
    }

    /// The values plus `offset`, rounded to `f64`.
    pub fn to_estimate(&self, offset: f64) -> Estimate {
        let values = self.values.iter().map(|&value| (value + offset).high).collect();
        Estimate { values, policy: self.policy.clone() }
    }
}

/// Determines the *slack* of a choice: the advantage below which it counts as a tie. The slack is
/// the rounding error of the advantage plus a floor.
#[derive(Clone, Copy)]
pub struct Accuracy {
    /// The floor is at least this fraction of the largest value.
    pub precision: f64,
    /// Whether the floor may be as high as the problem's tolerance allows.
    pub uses_tolerance: bool,
    /// The multiple of its slack that is added to the reward of each choice.
    pub perturbation: f64,
}

/// `r + γ Σ p V(s′) − V(s) − g`, with the perturbation.
#[derive(Clone, Copy)]
pub struct Advantage {
    pub value: f64,
    pub rounding_error: f64,
    pub slack: f64,
}

pub struct PolicyIteration<'a> {
    pub problem: Problem<'a>,
    pub iterate: Iterate,
    pub accuracy: Accuracy,
    pub round_count: u64,
    /// The floor of the slack in the last evaluation.
    pub floor: f64,
    /// After [`run`](Self::run) without a perturbation, bounds `‖TV − V − g‖∞`, rounding included.
    pub residual_bound: f64,
    system: LinearSystem<'a>,
    redirection: Redirection<'a>,
}

impl<'a> PolicyIteration<'a> {
    /// Takes a problem on an ordered model.
    pub fn new(problem: Problem<'a>, iterate: Iterate, accuracy: Accuracy) -> Self {
        let Problem { model, discount, context, .. } = problem;
        let system = LinearSystem::new(model, discount, problem.is_relative(), context.cancellation);
        Self {
            problem,
            iterate,
            accuracy,
            round_count: 0,
            floor: 0.0,
            residual_bound: 0.0,
            system,
            redirection: Redirection::new(problem),
        }
    }

    /// Improves the policy until no advantage exceeds 1.5 times its slack, and that of each chosen
    /// action is within half its slack. Stops early, returning false, once `should_stop`.
    pub fn run(&mut self, should_stop: impl Fn(&Iterate) -> bool) -> Result<bool, Failure> {
        let model = self.problem.model;
        // With a discount, early policies need only approximate values. Without one, errors could
        // make a cycle appear to gain.
        let mut allowance =
            if self.problem.discount < 1.0 { 1e-3 * model.compute_reward_scale() } else { 0.0 };
        // The limit only stops rounding from alternating between two policies for ever.
        for round in 1..1000 + model.choice_count() {
            self.round_count += 1;
            let excess = catch_failure(self.evaluate(allowance))?;
            let Self { redirection, system, iterate, .. } = self;
            if let Some(gain) = redirection.keep_best_nearly_closed_class(system, &mut iterate.policy)? {
                iterate.values.fill(DoubleDouble::default());
                iterate.gain = gain;
                continue;
            }
            let excess = excess?;
            if should_stop(&self.iterate) {
                return Ok(false);
            }
            let previous_policy = self.iterate.policy.clone();
            if self.improve(0..model.state_count(), 2.0 * excess, false) {
                allowance *= 0.25;
                self.improve((0..model.state_count()).rev(), 2.0 * excess, true);
                self.restore_unique_solution(Some(&previous_policy))?;
                if round >= MIN_SPECULATION_ROUND
                    && round.is_power_of_two()
                    && self.problem.is_undiscounted_total()
                {
                    self.try_tied_actions()?;
                }
            } else if excess > 0.0 {
                allowance = 1e-3 * excess;
            } else {
                self.residual_bound += DoubleDouble::EPSILON * self.iterate.compute_span().magnitude();
                return Ok(true);
            }
        }
        Err(Failure::IterationLimit)
    }

    /// Sets the values to those of the policy, until each residual is within half its slack plus
    /// `allowance`. Returns how much of the allowance was used.
    pub fn evaluate(&mut self, allowance: f64) -> Result<f64, Failure> {
        self.system.set_policy(&self.iterate.policy)?;
        let mut residuals = vec![0.0; self.iterate.values.len()];
        let mut previous_excess = f64::INFINITY;
        let mut stall_count = 0;
        loop {
            self.problem.context.cancellation.check()?;
            self.floor = self.compute_floor();
            let (mut excesses, mut deviations) = (Span::EMPTY.with(0.0), Span::EMPTY);
            for (state, (residual, row)) in residuals.iter_mut().zip(self.system.rows.iter()).enumerate() {
                let Advantage { value, slack, rounding_error } = self.compute_advantage(state, row);
                if !value.is_finite() {
                    return Err(Failure::Overflow);
                }
                excesses = excesses.with(value.abs() - 0.5 * slack);
                deviations = deviations.with(value.abs() + rounding_error);
                // Correcting the rounding error of one row would disturb rows with a smaller slack.
                *residual = if value.abs() > 0.25 * rounding_error { value } else { 0.0 };
            }
            let excess = excesses.high;
            self.residual_bound = deviations.magnitude();
            if excess <= allowance {
                return Ok(excess);
            }
            stall_count += usize::from(excess > 0.5 * previous_excess);
            if stall_count > MAX_STALL_COUNT {
                return Err(Failure::IllConditioned);
            }
            previous_excess = excess;
            // A certificate compares whole paths by their perturbations, along which residuals add up.
            let fraction = if self.accuracy.perturbation == 0.0 { 0.25 } else { NEGLIGIBLE_FRACTION };
            let target = (fraction * self.floor + 0.5 * allowance).max(1e-12 * excess);
            self.iterate.gain += self.system.solve(&mut residuals, target)?;
            let values = &mut self.iterate.values;
            values.iter_mut().zip(&residuals).for_each(|(value, &correction)| *value = *value + correction);
            // A constant that an earlier reference state has left would raise the floor.
            if self.problem.formulation == Formulation::Average {
                let offset = -values[self.system.reference].high;
                values.iter_mut().for_each(|value| *value = *value + offset);
            }
        }
    }

    fn compute_floor(&self) -> f64 {
        let Accuracy { precision, uses_tolerance, .. } = self.accuracy;
        let span = self.iterate.compute_span();
        let allowed = if uses_tolerance { 0.25 * self.problem.compute_allowed_residual(span) } else { 0.0 };
        (precision * span.with(self.iterate.gain).magnitude()).max(allowed).max(1e-200)
    }

    /// The empty row of a terminal state has the advantage `−V(s)`.
    #[inline(always)]
    pub fn compute_advantage(&self, state: usize, row: Row<'_>) -> Advantage {
        let Iterate { values, gain, .. } = &self.iterate;
        let own = values[state];
        if row.successors.is_empty() {
            return Advantage { value: -own.high, rounding_error: 0.0, slack: self.floor };
        }
        let discount_loss = (1.0 - self.problem.discount) * own.high;
        let mut mean_difference = 0.0;
        let mut magnitude = row.reward.abs() + discount_loss.abs() + gain.abs();
        for (next, probability) in row.iter() {
            let term = probability * (values.get(next).copied().unwrap_or_default() - own);
            mean_difference += term;
            magnitude += term.abs();
        }
        let rounding_error = self.problem.context.roundoff * magnitude;
        let slack = rounding_error + self.floor;
        let value = (row.reward - discount_loss - gain) + self.problem.discount * mean_difference;
        Advantage { value: value + self.accuracy.perturbation * slack, rounding_error, slack }
    }

    /// Takes every action that is better by 1.5 times its slack plus `margin`, and returns whether
    /// any action has changed. Values stay as they are until one has.
    fn improve(&mut self, states: impl Iterator<Item = usize>, margin: f64, mut has_changed: bool) -> bool {
        let model = self.problem.model;
        let mut deviations = Span::EMPTY.with(self.residual_bound);
        for state in states {
            let current = self.iterate.policy[state];
            let Some(choice) = model.get_choice(&self.iterate.policy, state) else { continue };
            let mut best =
                if has_changed { self.compute_advantage(state, model.get_row(choice)).value } else { 0.0 };
            let mut threshold = best + margin;
            let mut best_offset = current;
            for (offset, row) in (0..).zip(model.iter_choice_rows(model.get_choices(state))) {
                if offset != current {
                    let Advantage { value, rounding_error, slack } = self.compute_advantage(state, row);
                    deviations = deviations.with(value + rounding_error);
                    if value - 1.5 * slack > threshold {
                        (best, threshold, best_offset) = (value, value - 1.5 * slack, offset);
                    }
                }
            }
            has_changed |= best_offset != current;
            self.iterate.policy[state] = best_offset;
            // Skipping negligible changes lets the processor overlap the work on successive states.
            if best.abs() > NEGLIGIBLE_FRACTION * self.floor {
                self.iterate.values[state] = self.iterate.values[state] + best;
            }
        }
        self.residual_bound = deviations.high;
        has_changed
    }

    /// Switches every state that has a tie to the other action, and keeps that in the states whose
    /// values rise. Where stopping ties with continuing along a chain, improvement alone would move
    /// the boundary between them by only a few states in a round.
    fn try_tied_actions(&mut self) -> Result<(), Failure> {
        const MAX_TIE_PER_SLACK: f64 = 10.0;
        self.evaluate(0.0)?;
        let current = self.iterate.clone();
        for (state, rows) in self.problem.model.iter_states(0).enumerate() {
            let is_tied = |&(offset, row): &(u32, Row<'_>)| {
                let Advantage { value, slack, .. } = self.compute_advantage(state, row);
                offset != current.policy[state] && value >= -MAX_TIE_PER_SLACK * slack
            };
            if let Some((offset, _)) = (0..).zip(rows).find(is_tied) {
                self.iterate.policy[state] = offset;
            }
        }
        self.restore_unique_solution(None)?;
        let is_evaluated = catch_failure(self.evaluate(0.0))?.is_ok();
        let Iterate { values, policy, .. } = &mut self.iterate;
        for state in 0..values.len() {
            if !is_evaluated || values[state] - current.values[state] <= MAX_TIE_PER_SLACK * self.floor {
                (values[state], policy[state]) = (current.values[state], current.policy[state]);
            }
        }
        self.restore_unique_solution(None)
    }

    /// Changes the policy, if need be, so that its equations have one solution.
    pub fn restore_unique_solution(&mut self, previous_policy: Option<&[u32]>) -> Result<(), Failure> {
        self.system.set_policy(&self.iterate.policy)?;
        self.redirection.remove_closed_classes(&self.system, &mut self.iterate.policy, previous_policy)
    }

    /// Gives the policy's equations one solution. For a total without a discount, also evaluates the policy.
    ///
    /// A poor policy can take so long to exit that its values exceed any precision. It is then replaced
    /// by the one that minimises the slightly discounted number of steps.
    pub fn initialise(&mut self) -> Result<(), Failure> {
        const WARM_START_DISCOUNT: f64 = 1.0 - 1e-9;
        const MAX_VALUE_PER_REWARD: f64 = 1e13;
        let model = self.problem.model;
        self.restore_unique_solution(None)?;
        if !self.problem.is_undiscounted_total() {
            return Ok(());
        }
        let mut start = self.iterate.clone();
        let max_value = (MAX_VALUE_PER_REWARD * model.compute_reward_scale()).max(1e-100);
        if catch_failure(self.evaluate(0.0))?.is_ok() && self.iterate.compute_span().magnitude() <= max_value
        {
            return Ok(());
        }
        let step_costs = model.with_rewards(vec![-1.0; model.choice_count()]);
        let problem = Problem { model: &step_costs, discount: WARM_START_DISCOUNT, ..self.problem };
        let mut discounted =
            PolicyIteration::new(problem, start.clone(), Accuracy { perturbation: 0.0, ..self.accuracy });
        if catch_failure(discounted.run(|_| false))?.is_ok() {
            start.policy = discounted.iterate.policy;
        }
        self.iterate = start;
        self.restore_unique_solution(None)
    }
}
