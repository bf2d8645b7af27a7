//! The best policy whose expected total cost is within a limit (Altman 1999).
//!
//! For a multiplier `λ ≥ 0`, the optimum of `r − λ c` plus `λ · limit` is an upper bound. A mixture
//! of two policies on either side of the limit gives a lower bound. Each step takes the multiplier at
//! which those two policies tie, until the bounds meet (Beutler and Ross 1985).

use super::context::{Context, Failure, SolverOutput};
use super::discounted::solve_discounted;
use super::occupancy::{Occupancy, build_chain, build_probabilities};
use super::sparse::{Estimate, SparseModel};
use super::total::NonTermination;

const MAX_SEARCH_STEPS: usize = 200;

pub struct ConstrainedProblem<'a> {
    pub model: &'a SparseModel<'a>,
    /// The finite cost of each choice.
    pub costs: &'a [f64],
    pub limit: f64,
    /// The probability of starting in each state.
    pub start: &'a [f64],
    pub discount: f64,
    pub non_termination: NonTermination,
    pub context: Context<'a>,
}

pub enum ConstrainedOutcome {
    Feasible(ConstrainedOutput),
    Infeasible { min_cost: f64 },
}

pub struct ConstrainedOutput {
    /// The values of the policy and its likeliest choices. The bound is that of the start's value.
    pub output: SolverOutput,
    pub multiplier: f64,
    pub cost: f64,
    /// Stationary policies with their probabilities: two only if no single one is optimal.
    pub mixture: Vec<(f64, Candidate)>,
}

/// A stationary policy with its totals from the start.
#[derive(Clone)]
pub struct Candidate {
    pub occupancy: Occupancy,
    reward: f64,
    cost: f64,
}

impl Candidate {
    fn is_finite(&self) -> bool {
        self.reward.is_finite() && self.cost.is_finite()
    }
}

/// One end of the interval that contains the optimal multiplier.
struct Endpoint {
    multiplier: f64,
    candidate: Candidate,
}

impl ConstrainedProblem<'_> {
    pub fn solve(&self) -> Result<ConstrainedOutcome, Failure> {
        let (unconstrained, mut upper_bound) = self.solve_lagrangian(1.0, 0.0)?;
        if self.is_feasible(&unconstrained) {
            return self.build_output(vec![(1.0, unconstrained)], 0.0, upper_bound);
        }
        let (cheapest, _) = self.solve_lagrangian(0.0, 1.0)?;
        if !self.is_feasible(&cheapest) {
            return Ok(ConstrainedOutcome::Infeasible { min_cost: cheapest.cost });
        }
        let mut low = Endpoint { multiplier: 0.0, candidate: unconstrained };
        let mut high = Endpoint { multiplier: f64::INFINITY, candidate: cheapest };
        let mut multiplier = 0.0;
        for _ in 0..MAX_SEARCH_STEPS {
            self.make_finite(&mut low.candidate, &high.candidate)?;
            self.make_finite(&mut high.candidate, &low.candidate)?;
            let weight = self.compute_weight(&low.candidate, &high.candidate);
            let lower_bound =
                high.candidate.reward + scale(weight, low.candidate.reward - high.candidate.reward);
            let gap = 0.5 * self.context.tolerance + 1e-13 * lower_bound.abs();
            let slope =
                (low.candidate.reward - high.candidate.reward) / (low.candidate.cost - high.candidate.cost);
            multiplier = if slope.is_finite() { slope.max(0.0) } else { low.multiplier };
            let is_narrow = low.multiplier >= (1.0 - 1e-14) * high.multiplier;
            if lower_bound.is_finite() && upper_bound - lower_bound <= gap
                || lower_bound == f64::INFINITY
                || is_narrow
            {
                break;
            }
            let next = select_multiplier(low.multiplier, high.multiplier, slope);
            let (candidate, optimum) = self.solve_lagrangian(1.0, next)?;
            upper_bound =
                upper_bound.min(optimum + next * self.limit * (1.0 + f64::EPSILON.copysign(self.limit)));
            let endpoint = if self.is_feasible(&candidate) { &mut high } else { &mut low };
            *endpoint = Endpoint { multiplier: next, candidate };
        }
        self.build_output(self.mix(low.candidate, high.candidate)?, multiplier, upper_bound)
    }

    /// Maximises `reward_weight · r − multiplier · c`. Returns the policy and an upper bound on the
    /// optimum from the start.
    fn solve_lagrangian(&self, reward_weight: f64, multiplier: f64) -> Result<(Candidate, f64), Failure> {
        let combine = |(&reward, cost): (&f64, &f64)| {
            if reward.is_finite() { reward_weight * reward - multiplier * cost } else { reward }
        };
        let rewards: Vec<f64> = self.model.rewards.iter().zip(self.costs).map(combine).collect();
        let output = self.solve_model(&self.model.with_rewards(rewards))?;
        let candidate = self.evaluate(build_probabilities(self.model, &output.estimate.policy))?;
        Ok((candidate, self.compute_start_value(&output.estimate.values) + output.error_bound))
    }

    fn solve_model(&self, model: &SparseModel<'_>) -> Result<SolverOutput, Failure> {
        let context = Context {
            tolerance: self.context.tolerance / 16.0,
            roundoff: 2.0 * model.compute_roundoff(),
            ..self.context
        };
        solve_discounted(model, self.discount, self.non_termination, context)
    }

    fn compute_start_value(&self, values: &[f64]) -> f64 {
        self.start.iter().zip(values).map(|(&probability, &value)| scale(probability, value)).sum()
    }

    fn evaluate(&self, probabilities: Vec<f64>) -> Result<Candidate, Failure> {
        let occupancy =
            Occupancy::new(self.model, probabilities, self.discount, self.start, self.context.cancellation)?;
        let reward = occupancy.compute_total(self.model, &self.model.rewards);
        Ok(Candidate { reward, cost: occupancy.compute_total(self.model, self.costs), occupancy })
    }

    fn is_feasible(&self, candidate: &Candidate) -> bool {
        candidate.cost <= self.limit + 1e-12 * self.limit.abs()
    }

    /// A policy that cycles for ever is the limit of policies that rarely switch to the `other`.
    fn make_finite(&self, candidate: &mut Candidate, other: &Candidate) -> Result<(), Failure> {
        const SWITCH_PROBABILITY: f64 = 1e-10;
        if !candidate.is_finite() && other.is_finite() {
            let pairs = candidate.occupancy.probabilities.iter().zip(&other.occupancy.probabilities);
            let mixed =
                self.evaluate(pairs.map(|(own, other)| own + SWITCH_PROBABILITY * (other - own)).collect())?;
            if mixed.is_finite() && self.is_feasible(&mixed) == self.is_feasible(candidate) {
                *candidate = mixed;
            }
        }
        Ok(())
    }

    /// The probability of the `infeasible` policy in the mixture whose cost is the limit.
    fn compute_weight(&self, infeasible: &Candidate, feasible: &Candidate) -> f64 {
        let weight = (self.limit - feasible.cost) / (infeasible.cost - feasible.cost);
        if weight > 0.0 && infeasible.reward > feasible.reward { weight.min(1.0) } else { 0.0 }
    }

    /// The stationary policy whose occupancy is that of the mixture, if there is one. There is none
    /// if one policy idles for ever in a state that the other leaves.
    fn mix(&self, infeasible: Candidate, feasible: Candidate) -> Result<Vec<(f64, Candidate)>, Failure> {
        let weight = self.compute_weight(&infeasible, &feasible);
        if weight == 0.0 {
            return Ok(vec![(1.0, feasible)]);
        }
        let mut probabilities = feasible.occupancy.probabilities.clone();
        for state in 0..self.model.state_count() {
            let [first, second] =
                [&infeasible, &feasible].map(|policy| policy.occupancy.visits[state].min(1e300));
            if first > 0.0 {
                let fraction = weight * first / (weight * first + (1.0 - weight) * second);
                for choice in self.model.get_choices(state) {
                    probabilities[choice] +=
                        fraction * (infeasible.occupancy.probabilities[choice] - probabilities[choice]);
                }
            }
        }
        let stationary = self.evaluate(probabilities)?;
        let matches = |total: fn(&Candidate) -> f64| {
            let terms = [weight * total(&infeasible), (1.0 - weight) * total(&feasible)];
            (total(&stationary) - terms[0] - terms[1]).abs() <= 1e-9 * (terms[0].abs() + terms[1].abs())
        };
        if matches(|policy| policy.reward) && matches(|policy| policy.cost) {
            return Ok(vec![(1.0, stationary)]);
        }
        Ok(vec![(weight, infeasible), (1.0 - weight, feasible)])
    }

    fn build_output(
        &self,
        mixture: Vec<(f64, Candidate)>,
        multiplier: f64,
        upper_bound: f64,
    ) -> Result<ConstrainedOutcome, Failure> {
        let mut values = vec![0.0; self.model.state_count()];
        let mut probabilities = vec![0.0; self.model.choice_count()];
        let mut outputs = Vec::new();
        for (weight, Candidate { occupancy, .. }) in &mixture {
            let output = self.solve_model(&build_chain(self.model, &occupancy.probabilities))?;
            values.iter_mut().zip(&output.estimate.values).for_each(|(sum, value)| *sum += weight * value);
            probabilities.iter_mut().zip(&occupancy.probabilities).for_each(|(sum, p)| *sum += weight * p);
            outputs.push(output);
        }
        if let Some(state) = values.iter().position(|value| value.is_nan()) {
            return Err(Failure::Undefined(state));
        }
        let evaluation_error = outputs.iter().map(|output| output.error_bound).fold(0.0, f64::max);
        let start_value = self.compute_start_value(&values);
        let gap = if start_value.is_finite() { (upper_bound - start_value).max(0.0) } else { 0.0 };
        gap.is_finite().ok_or(Failure::IterationLimit)?;
        let policy = self.model.with_rewards(probabilities).select_policy(|_, row| row.reward);
        let output = SolverOutput {
            estimate: Estimate { values, policy },
            error_bound: gap.max(evaluation_error),
            ..outputs.swap_remove(0)
        };
        let cost = mixture.iter().map(|(weight, candidate)| weight * candidate.cost).sum();
        Ok(ConstrainedOutcome::Feasible(ConstrainedOutput { output, multiplier, cost, mixture }))
    }
}

/// `weight · value`, where 0 · ∞ is 0.
fn scale(weight: f64, value: f64) -> f64 {
    if weight == 0.0 { 0.0 } else { weight * value }
}

/// The `slope` at which the two policies tie if it lies between the multipliers `low` and `high`,
/// otherwise a point that narrows that interval.
fn select_multiplier(low: f64, high: f64, slope: f64) -> f64 {
    match (slope > low, slope < high) {
        (true, true) => slope,
        _ if high == f64::INFINITY => {
            if low > 0.0 {
                4.0 * low
            } else {
                1.0
            }
        }
        (false, true) => low + 1e-3 * (high - low),
        (true, false) => high - 1e-3 * (high - low),
        (false, false) => low.midpoint(high),
    }
}
