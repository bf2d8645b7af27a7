//! The values in a strongly connected model that follow from its graph and the signs of its rewards.

use std::cmp::Ordering;

use super::non_termination::NonTermination;
use super::profile::RewardProfile;
use crate::exact::context::{Context, Failure, SolverOutput};
use crate::exact::graph::{Adjacency, EndComponents, ReverseGraph};
use crate::exact::numeric::{Formulation, Problem, Span, TIE_THRESHOLD, solve_problem};
use crate::exact::settings::Method;
use crate::exact::sparse::{Estimate, SparseModel};
use crate::exact::submodel::{NONE, Submodel};

pub struct PartialSolution {
    /// The value is NaN in the states that remain to be solved.
    pub estimate: Estimate,
    /// The choices that those states may use, if not all.
    pub allowed: Option<Vec<bool>>,
}

/// Flags the steps without reward, and the exits of the `best_exit_value`.
fn flag_lossless_choices(model: &SparseModel<'_>, best_exit_value: f64) -> Vec<bool> {
    let threshold = best_exit_value - TIE_THRESHOLD * best_exit_value.abs();
    let flags = model.iter_rows().map(|row| match model.compute_exit_probability(row) {
        0.0 => row.reward == 0.0,
        exit_probability => row.reward / exit_probability >= threshold,
    });
    flags.collect()
}

/// Solves the states that can take the best exit with probability 1 at no cost. No step may have a
/// positive reward, and no end component may be without reward.
pub fn find_best_exit_states(graph: &ReverseGraph<'_>, profile: &RewardProfile) -> Option<PartialSolution> {
    let model = graph.model;
    let mut allowed = flag_lossless_choices(model, profile.exit_values.high);
    let is_solved = EndComponents::empty(model).find_almost_sure_states(graph, &mut allowed, |_| false);
    is_solved.contains(&true).then(|| {
        let values =
            is_solved.iter().map(|&is_solved| if is_solved { profile.exit_values.high } else { f64::NAN });
        let mut policy = vec![0; model.state_count()];
        graph.attract(&allowed, &mut vec![false; model.state_count()], &mut policy);
        PartialSolution { estimate: Estimate { values: values.collect(), policy }, allowed: None }
    })
}

/// Solves the states of infinite value, and forbids the choices that risk −∞. Returns `None` if
/// there is neither. Unless not terminating is worth +∞, no end component may be without reward.
pub fn find_infinite_states(
    graph: &ReverseGraph<'_>,
    non_termination: NonTermination,
    context: Context<'_>,
) -> Result<Option<PartialSolution>, Failure> {
    let model = graph.model;
    let may_loop = non_termination != NonTermination::Forbidden;
    let mut allowed: Vec<bool> = model.rewards.iter().map(|&reward| reward > f64::NEG_INFINITY).collect();
    let components = EndComponents::find(graph, allowed.clone(), context.cancellation)?;
    let mut policy = components.build_staying_policy(model);
    let gain_signs = match non_termination {
        NonTermination::Infinite => {
            let get_sign =
                |state| if components.contains(model, state) { Ordering::Greater } else { Ordering::Less };
            (0..model.state_count()).map(get_sign).collect()
        }
        _ => find_gain_signs(graph, &components, &mut policy, context)?,
    };
    let is_safe = components.find_almost_sure_states(graph, &mut allowed, |state| {
        may_loop && gain_signs[state].is_gt() && components.representatives[state] as usize == state
    });

    // A state is worth +∞ if safe choices can lead it to a positive gain or to an infinite reward.
    let mut is_infinite: Vec<bool> =
        gain_signs.iter().zip(&is_safe).map(|(sign, &is_safe)| sign.is_gt() && is_safe).collect();
    for choice in
        (0..model.choice_count()).filter(|&choice| allowed[choice] && model.rewards[choice] == f64::INFINITY)
    {
        let state = graph.get_owner(choice);
        if !std::mem::replace(&mut is_infinite[state], true) {
            policy[state] = model.get_offset(state, choice);
        }
    }
    graph.attract_within(&allowed, &mut is_infinite, &mut policy);

    for (state, mut rows) in
        model.iter_states(0).enumerate().filter(|&(state, _)| may_loop && !is_infinite[state])
    {
        let mixes_infinities = rows.any(|row| {
            row.reward.is_nan()
                || row.reward == f64::INFINITY
                || row.iter().any(|(next, _)| is_infinite.get(next) == Some(&true))
        });
        if mixes_infinities || !is_safe[state] && gain_signs[state].is_eq() {
            return Err(Failure::Undefined(state));
        }
    }
    let values: Vec<f64> = (is_infinite.iter().zip(&is_safe))
        .map(|flags| match flags {
            (true, _) => f64::INFINITY,
            (_, true) => f64::NAN,
            _ => f64::NEG_INFINITY,
        })
        .collect();
    let has_changed = allowed.contains(&false) || values.iter().any(|value| !value.is_nan());
    Ok(has_changed
        .then_some(PartialSolution { estimate: Estimate { values, policy }, allowed: Some(allowed) }))
}

/// For each state, the sign of the best gain within its end component; negative if it is in none.
/// Where it is positive, `policy` is set to attain such a gain.
fn find_gain_signs(
    graph: &ReverseGraph<'_>,
    components: &EndComponents,
    policy: &mut [u32],
    context: Context<'_>,
) -> Result<Vec<Ordering>, Failure> {
    let model = graph.model;
    let state_count = model.state_count();
    let is_gaining = |choice: usize| components.is_internal[choice] && model.rewards[choice] > 0.0;
    if !(0..model.choice_count()).any(is_gaining) {
        return Ok(vec![Ordering::Less; state_count]);
    }
    // An end component without negative rewards has a positive gain, however small.
    let is_non_negative =
        components.is_internal.iter().zip(&*model.rewards).map(|(&flag, &reward)| flag && reward >= 0.0);
    let gaining = EndComponents::find(graph, is_non_negative.collect(), context.cancellation)?;
    let mut is_positive: Vec<bool> = (0..state_count).map(|state| gaining.contains(model, state)).collect();
    policy.copy_from_slice(&gaining.build_staying_policy(model));
    graph.attract(&components.is_internal, &mut is_positive, policy);

    let mut signs: Vec<Ordering> =
        is_positive.iter().map(|&flag| if flag { Ordering::Greater } else { Ordering::Less }).collect();
    let members = Adjacency::invert(&components.representatives);
    let mut indices = vec![NONE; state_count];
    for states in (0..state_count).filter(|&state| !is_positive[state]).map(|state| members.get(state)) {
        if states.iter().flat_map(|&state| model.get_choices(state as usize)).any(is_gaining) {
            (0..).zip(states).for_each(|(index, &state)| indices[state as usize] = index);
            let component =
                Submodel::extract(model, states, &indices, |choice| components.is_internal[choice], |_| 0.0);
            let (sign, best_policy) = compute_gain_sign(&component.model, context)?;
            component.export_policy(&best_policy, model, states, policy);
            states.iter().for_each(|&state| signs[state as usize] = sign);
        }
    }
    Ok(signs)
}

/// The sign of the best gain of a communicating model, which is 0 if rounding could explain it.
fn compute_gain_sign(model: &SparseModel<'_>, context: Context<'_>) -> Result<(Ordering, Vec<u32>), Failure> {
    let solve = |tolerance: f64| {
        let context = Context { tolerance, method: Method::Auto, ..context };
        solve_problem(Problem { model, formulation: Formulation::Average, discount: 1.0, context })
    };
    let is_decided = |output: &SolverOutput| output.gain.abs() > 2.0 * output.error_bound;
    let mut output = solve(1e-4 * model.compute_reward_scale())?;
    if !is_decided(&output) {
        output = solve(0.0)?;
    }
    let sign = if is_decided(&output) { output.gain.total_cmp(&0.0) } else { Ordering::Equal };
    Ok((sign, output.estimate.policy))
}

/// A path around a cycle whose rewards cancel has collected `V(start) − V(now)` at any time. If some
/// value on the cycle is below `idle_value`, that is at times more than exiting gives, and the total
/// has no limit.
pub fn check_balanced_cycles(
    graph: &ReverseGraph<'_>,
    output: &SolverOutput,
    idle_value: f64,
    context: Context<'_>,
) -> Result<(), Failure> {
    let (model, values) = (graph.model, &output.estimate.values);
    let slack = 2.0 * (output.error_bound + context.roundoff * Span::from_values(values).magnitude());
    let is_tight = model
        .iter_rows()
        .enumerate()
        .map(|(choice, row)| row.compute_backup(1.0, values) >= values[graph.get_owner(choice)] - slack);
    let cycles = EndComponents::find(graph, is_tight.collect(), context.cancellation)?;
    let mut policy = vec![0; values.len()];
    let signs = find_gain_signs(graph, &cycles, &mut policy, context)?;
    match (0..values.len()).find(|&state| signs[state].is_ge() && values[state] < idle_value - slack) {
        Some(state) => Err(Failure::Undefined(state)),
        None => Ok(()),
    }
}
