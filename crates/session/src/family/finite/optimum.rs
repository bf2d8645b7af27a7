//! The exact gap between a policy and the optimum. The learner has no access to it.

use std::sync::OnceLock;

use experiments::stats::rounded;
use mdp_core::Cancellation;
use mdp_core::finite::{Builder, FiniteMdp, ModelError, Names, Objective, Outcome};
use serde::{Deserialize, Serialize};
use serde_json::{Map, json};
use tabular::exact::{self, Query, Solution, SolveError};

use super::knowledge::get_sign;
use crate::error::{Error, Result};
use crate::report::Metric;

/// The maximum number of states for which the policy is printed as text.
const MAX_LISTED_STATES: usize = 20;
/// The solver's tolerance, relative to the scale of the values.
const RELATIVE_TOLERANCE: f64 = 1e-8;
/// The model is solved again, more precisely, if its start value is below this fraction of the assumed scale.
const MIN_SCALE_FRACTION: f64 = 1e-3;
const MAX_SOLVE_COUNT: usize = 3;
/// An action is prohibitive if its regret exceeds the median regret by this factor.
const PROHIBITIVE_FACTOR: f64 = 1e3;
/// A lower discount can hide whether a policy ever reaches its goal, so a pass is checked at this one.
const LONG_RUN_DISCOUNT: f64 = 0.99;
/// The largest gap at that discount that passes.
const LONG_RUN_TOLERANCE: f64 = 0.1;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Optimum {
    discount: f64,
    /// The absolute tolerance of every solve.
    tolerance: f64,
    /// The optimal value of each state, as a cost in a model of costs.
    values: Vec<f64>,
    /// The denominator of the gap: the optimum's distance from zero or from a random policy, whichever
    /// is less. A constant added to every reward therefore cannot make a bad policy pass.
    gap_normaliser: f64,
    /// The optimum at [`LONG_RUN_DISCOUNT`] and its policy, computed on first use.
    #[serde(skip)]
    long_run: OnceLock<Box<(Self, Vec<Option<usize>>)>>,
}

impl Optimum {
    pub fn compute(mdp: &FiniteMdp, discount: f64, cancellation: &Cancellation) -> Result<Self> {
        Ok(Self::compute_with_policy(mdp, discount, cancellation)?.0)
    }

    /// No tolerance depends on the largest reward, which may be a penalty that no good policy collects.
    fn compute_with_policy(
        mdp: &FiniteMdp,
        discount: f64,
        cancellation: &Cancellation,
    ) -> Result<(Self, Vec<Option<usize>>)> {
        let magnitudes = || mdp.rewards().iter().map(|reward| reward.abs());
        let mut tolerance = RELATIVE_TOLERANCE * find_positive_median(magnitudes()).unwrap_or(1.0);
        let solve = |tolerance| exact::solve_query(mdp, &build_query(discount, tolerance), cancellation);
        let mut solution = solve(tolerance).map_err(|error| match error {
            SolveError::Cancelled => Error::Cancelled,
            error => Error::Problem(error.to_string()),
        })?;
        for _ in 1..MAX_SOLVE_COUNT {
            let start_value = compute_start_value(mdp, &solution.values).abs();
            if RELATIVE_TOLERANCE * start_value >= MIN_SCALE_FRACTION * tolerance {
                break;
            }
            let finer_tolerance = RELATIVE_TOLERANCE * start_value.max(tolerance);
            let Some(finer) = convert_result(solve(finer_tolerance))? else { break };
            (tolerance, solution) = (finer_tolerance, finer);
        }
        let Solution { values, policy, .. } = solution;
        let optimum = compute_start_value(mdp, &values);
        if !optimum.is_finite() {
            let message =
                "the optimal total from the start does not converge at discount 1; use a `discount` below 1";
            return Err(Error::Problem(message.into()));
        }
        let random_model = build_random_policy_model(mdp, discount, &values).map_err(Error::solver)?;
        let random = convert_result(exact::solve_query(
            &random_model,
            &build_query(discount, tolerance),
            cancellation,
        ))?;
        let advantage =
            random.map_or(f64::INFINITY, |random| (optimum - compute_start_value(mdp, &random.values)).abs());
        let is_resolved = |distance: f64| distance > 1e4 * tolerance;
        let min_reward = magnitudes().filter(|&magnitude| magnitude > 0.0).fold(f64::MAX, f64::min);
        let magnitude = if is_resolved(optimum.abs()) { optimum.abs() } else { min_reward };
        let gap_normaliser = magnitude.min(advantage).max(1e4 * tolerance);
        Ok((Self { discount, tolerance, values, gap_normaliser, long_run: OnceLock::new() }, policy))
    }

    pub fn fits(&self, mdp: &FiniteMdp) -> bool {
        self.values.len() == mdp.states()
    }

    /// The negated gap of `policy`, which is −∞ if its total is not finite. A policy that is within
    /// `max_gap` but fails the long-run check scores just below `−max_gap`.
    pub fn compute_score(
        &self,
        mdp: &FiniteMdp,
        policy: &[Option<usize>],
        max_gap: f64,
        cancellation: &Cancellation,
    ) -> Result<f64> {
        let gap = self.compute_gap(mdp, policy, cancellation)?;
        if gap <= max_gap
            && let Some(long_run_gap) = self.find_long_run_failure(mdp, policy, max_gap, cancellation)?
        {
            return Ok(-(max_gap + 1e-6 * long_run_gap.ln_1p()).next_up());
        }
        Ok(-gap)
    }

    /// The gap of `policy` at [`LONG_RUN_DISCOUNT`], if it is too large. The check applies to episodic
    /// models in which the long-run optimum passes as well, so that the lower discount cannot tell them apart.
    fn find_long_run_failure(
        &self,
        mdp: &FiniteMdp,
        policy: &[Option<usize>],
        max_gap: f64,
        cancellation: &Cancellation,
    ) -> Result<Option<f64>> {
        if self.discount >= LONG_RUN_DISCOUNT || !mdp.can_end() {
            return Ok(None);
        }
        let (long_run, long_run_policy) = &**match self.long_run.get() {
            Some(long_run) => long_run,
            None => {
                let long_run = Self::compute_with_policy(mdp, LONG_RUN_DISCOUNT, cancellation)?;
                self.long_run.get_or_init(|| long_run.into())
            }
        };
        let gap = long_run.compute_gap(mdp, policy, cancellation)?;
        let is_failure = gap > LONG_RUN_TOLERANCE.max(max_gap)
            && self.compute_gap(mdp, long_run_policy, cancellation)? <= max_gap;
        Ok(is_failure.then_some(gap))
    }

    pub fn compute_metrics(
        &self,
        mdp: &FiniteMdp,
        policy: &[Option<usize>],
        max_gap: f64,
        cancellation: &Cancellation,
    ) -> Result<Vec<Metric>> {
        let values = self.evaluate_policy(mdp, policy, cancellation)?;
        let optimum = compute_start_value(mdp, &self.values);
        let value =
            values.as_ref().map(|values| compute_start_value(mdp, values)).filter(|value| value.is_finite());
        let gap = value.map(|value| self.compute_shortfall(value, optimum) / self.gap_normaliser);
        let worst_shortfall = values.map(|values| {
            let shortfalls =
                values.iter().zip(&self.values).map(|(&value, &best)| self.compute_shortfall(value, best));
            shortfalls.fold(0.0, f64::max)
        });
        let discount = self.discount;
        let (noun, sign_remark) = match mdp.objective() {
            Objective::Cost => ("cost", ", and count costs as negative"),
            _ => ("value", ""),
        };
        let summary = match value.zip(gap) {
            Some((value, gap)) => {
                format!("{} from the start, {:.2}% short of optimal", rounded(value), 100.0 * gap)
            }
            None => "not finite, because it may never terminate".into(),
        };
        let mut metrics = vec![
            Metric {
                key: "policy_value",
                value: json!(value),
                text: Some(format!("Exact {noun} of the policy: {summary}")),
            },
            Metric {
                key: "optimal_value",
                value: json!(optimum),
                text: Some(format!(
                    "Optimal {noun}: {} at discount {discount} (returns are undiscounted{sign_remark})",
                    rounded(optimum)
                )),
            },
            Metric { key: "optimality_gap", value: json!(gap), text: None },
            Metric {
                key: "worst_shortfall",
                value: json!(worst_shortfall),
                text: worst_shortfall
                    .map(|shortfall| format!("Largest shortfall in any state: {}", rounded(shortfall))),
            },
            describe_policy(mdp, policy),
        ];
        if gap.is_some_and(|gap| gap <= max_gap)
            && let Some(gap) = self.find_long_run_failure(mdp, policy, max_gap, cancellation)?
        {
            let text = format!(
                "At discount {LONG_RUN_DISCOUNT} the policy is {:.0}% short of optimal. Discount {discount} hides the \
                 difference, so the problem is not solved; use a higher `discount`",
                100.0 * gap
            );
            metrics.push(Metric { key: "long_run_gap", value: json!(gap), text: Some(text) });
        }
        Ok(metrics)
    }

    fn compute_gap(
        &self,
        mdp: &FiniteMdp,
        policy: &[Option<usize>],
        cancellation: &Cancellation,
    ) -> Result<f64> {
        let value =
            self.evaluate_policy(mdp, policy, cancellation)?.map(|values| compute_start_value(mdp, &values));
        let Some(value) = value.filter(|value| value.is_finite()) else { return Ok(f64::INFINITY) };
        Ok(self.compute_shortfall(value, compute_start_value(mdp, &self.values)) / self.gap_normaliser)
    }

    fn evaluate_policy(
        &self,
        mdp: &FiniteMdp,
        policy: &[Option<usize>],
        cancellation: &Cancellation,
    ) -> Result<Option<Vec<f64>>> {
        let query = Query { policy: Some(policy.into()), ..build_query(self.discount, self.tolerance) };
        Ok(convert_result(exact::solve_query(mdp, &query, cancellation))?.map(|solution| solution.values))
    }

    /// Zero where the values differ by no more than their errors, or are the same infinity.
    fn compute_shortfall(&self, value: f64, optimum: f64) -> f64 {
        let distance = (optimum - value).abs();
        if distance > 2.0 * self.tolerance + 1e-12 * optimum.abs() { distance } else { 0.0 }
    }
}

fn build_query(discount: f64, tolerance: f64) -> Query {
    exact::Settings { tolerance: tolerance.max(f64::MIN_POSITIVE), ..exact::Settings::new(discount) }.into()
}

/// `None` if the total is undefined, or too large for double precision.
fn convert_result(result: Result<Solution, SolveError>) -> Result<Option<Solution>> {
    match result {
        Ok(solution) => Ok(Some(solution)),
        Err(SolveError::Unbounded { .. } | SolveError::Precision) => Ok(None),
        Err(SolveError::Cancelled) => Err(Error::Cancelled),
        Err(error) => Err(Error::solver(error)),
    }
}

/// The Markov chain of a policy that is uniform over the actions that are not prohibitive.
fn build_random_policy_model(
    mdp: &FiniteMdp,
    discount: f64,
    values: &[f64],
) -> Result<FiniteMdp, ModelError> {
    let mut regrets = exact::action_values(mdp, discount, values);
    for state in 0..mdp.states() {
        let row = &mut regrets[mdp.choices(state)];
        let best = row.iter().map(|value| get_sign(mdp) * value).fold(f64::NEG_INFINITY, f64::max);
        for value in row {
            // Equal infinities give NaN, which `max` turns into zero.
            *value = (best - get_sign(mdp) * *value - 1e-9 * best.abs()).max(0.0);
        }
    }
    let max_regret = PROHIBITIVE_FACTOR * find_positive_median(regrets.iter().copied()).unwrap_or(0.0);
    let mut builder = Builder::with(Names::numbered(mdp.states()), Names::numbered(1));
    builder.objective(mdp.objective());
    for state in 0..mdp.states() {
        let choices = mdp.choices(state).filter(|&choice| regrets[choice] <= max_regret);
        let choice_count = choices.clone().count() as f64;
        for outcome in choices.flat_map(|choice| mdp.outcomes(choice)) {
            let (probability, reward) = (outcome.probability / choice_count, get_sign(mdp) * outcome.reward);
            builder.add(state, 0, Outcome { probability, reward, ..outcome });
        }
    }
    builder.build()
}

/// The lower median of the positive finite `numbers`.
fn find_positive_median(numbers: impl Iterator<Item = f64>) -> Option<f64> {
    let mut positive: Vec<f64> = numbers.filter(|number| *number > 0.0 && number.is_finite()).collect();
    let middle = positive.len().checked_sub(1)? / 2;
    Some(*positive.select_nth_unstable_by(middle, f64::total_cmp).1)
}

fn compute_start_value(mdp: &FiniteMdp, values: &[f64]) -> f64 {
    mdp.start().into_iter().map(|(state, probability)| probability * values[state]).sum()
}

/// The action of each state, by name.
fn describe_policy(mdp: &FiniteMdp, policy: &[Option<usize>]) -> Metric {
    let named = policy.iter().enumerate().map(|(state, action)| {
        (mdp.state_names().name(state), action.map(|action| mdp.action_names().name(action)))
    });
    let text = (policy.len() <= MAX_LISTED_STATES).then(|| {
        let pairs = named.clone().filter_map(|(state, action)| Some(format!("{state} → {}", action?)));
        format!("Policy: {}", pairs.collect::<Vec<_>>().join(", ").escape_debug())
    });
    let by_state: Map<_, _> = named.map(|(state, action)| (state.into(), json!(action))).collect();
    Metric { key: "policy", value: by_state.into(), text }
}
