//! The best reward per step in the long run, for any chain structure (Puterman 1994, chapter 9).
//!
//! Each maximal end component has one optimal gain. What remains is the choice of the component in
//! which to stay, a total-reward problem on the quotient (Ashok and others 2017).

use super::context::{Context, Failure, SolverOutput, catch_failure};
use super::graph::{Adjacency, EndComponents, Quotient, ReverseGraph, visit_components};
use super::numeric::{Formulation, Problem, solve_problem};
use super::settings::Method;
use super::sparse::{Estimate, SparseModel};
use super::submodel::{NONE, Submodel, index_states};
use super::total::{NonTermination, solve_total};

/// Returns the relative values, which are 0 in state 0, and the gain of each state. After the exit
/// the reward is 0 for ever.
pub fn solve_average(
    model: &SparseModel<'_>,
    context: Context<'_>,
) -> Result<(SolverOutput, Vec<f64>), Failure> {
    let (mut output, gains) = if is_communicating(model, context)? {
        let output = solve_communicating(model, context)?;
        let gains = vec![output.gain; model.state_count()];
        (output, gains)
    } else {
        solve_multichain(model, context)?
    };
    let reference_value = output.estimate.values[0];
    output.estimate.values.iter_mut().for_each(|value| *value -= reference_value);
    Ok((output, gains))
}

fn is_communicating(model: &SparseModel<'_>, context: Context<'_>) -> Result<bool, Failure> {
    let state_count = model.state_count();
    let mut component_count = 0;
    visit_components(
        state_count,
        0..state_count,
        |state| model.get_successors(state),
        context.cancellation,
        |_| {
            component_count += 1;
            Ok::<(), Failure>(())
        },
    )?;
    Ok(component_count == 1 && model.successors.iter().all(|&next| (next as usize) < state_count))
}

fn solve_communicating(model: &SparseModel<'_>, context: Context<'_>) -> Result<SolverOutput, Failure> {
    if model.state_count() > 1 {
        let mut output =
            solve_problem(Problem { model, formulation: Formulation::Average, discount: 1.0, context })?;
        avoid_costly_transfers(model, &mut output, context)?;
        return Ok(output);
    }
    let policy = model.select_policy(|_, row| row.reward);
    let gain = model.rewards[policy[0] as usize];
    let estimate = Estimate { values: vec![0.0], policy };
    Ok(SolverOutput { estimate, gain, error_bound: 0.0, method: Method::PolicyIteration, iteration_count: 1 })
}

/// Policy iteration leads every state to one recurrent class. Where another class has the same gain
/// and lower relative values, that transfer only loses reward, so its states stay instead.
fn avoid_costly_transfers(
    model: &SparseModel<'_>,
    output: &mut SolverOutput,
    context: Context<'_>,
) -> Result<(), Failure> {
    let SolverOutput {
        estimate: Estimate { values, policy },
        gain,
        error_bound,
        method: Method::PolicyIteration,
        ..
    } = output
    else {
        return Ok(());
    };
    let is_chosen = model.flag_choices(policy);
    let mut is_tied = Vec::with_capacity(model.choice_count());
    for (rows, value) in model.iter_states(0).zip(&*values) {
        is_tied.extend(
            rows.map(|row| {
                row.reward + row.compute_mean(|next| values[next] - value) >= *gain - *error_bound
            }),
        );
    }
    if is_tied.iter().zip(&is_chosen).all(|(&is_tied, &is_chosen)| is_chosen || !is_tied) {
        return Ok(());
    }
    let graph = ReverseGraph::new(model);
    let recurrent = EndComponents::find(&graph, is_chosen, context.cancellation)?;
    let recurrent_states = (0..values.len()).filter(|&state| recurrent.contains(model, state));
    let min_value = recurrent_states.map(|state| values[state]).fold(f64::INFINITY, f64::min);
    for (choice, flag) in is_tied.iter_mut().enumerate() {
        *flag &= values[graph.get_owner(choice)] < min_value;
    }
    let alternatives = EndComponents::find(&graph, is_tied, context.cancellation)?;
    for (state, offset) in alternatives.build_staying_policy(model).into_iter().enumerate() {
        if alternatives.contains(model, state) {
            policy[state] = offset;
        }
    }
    Ok(())
}

fn solve_multichain(
    model: &SparseModel<'_>,
    context: Context<'_>,
) -> Result<(SolverOutput, Vec<f64>), Failure> {
    let state_count = model.state_count();
    let half_context = Context { tolerance: 0.5 * context.tolerance, ..context };
    let graph = ReverseGraph::new(model);
    let components = EndComponents::find(&graph, vec![true; model.choice_count()], context.cancellation)?;

    let members = Adjacency::invert(&components.representatives);
    let mut estimate = Estimate { values: vec![0.0; state_count], policy: vec![0; state_count] };
    let mut component_gains = vec![None; state_count];
    let mut indices = vec![NONE; state_count];
    let mut component_error: f64 = 0.0;
    let (mut largest_size, mut method, mut iteration_count) = (0, Method::PolicyIteration, 1);
    for representative in (0..state_count).filter(|&state| components.contains(model, state)) {
        let states = members.get(representative);
        if states.is_empty() {
            continue;
        }
        context.cancellation.check()?;
        (0..).zip(states).for_each(|(index, &state)| indices[state as usize] = index);
        let component =
            Submodel::extract(model, states, &indices, |choice| components.is_internal[choice], |_| 0.0);
        let output = solve_communicating(&component.model, half_context)?;
        component.export_policy(&output.estimate.policy, model, states, &mut estimate.policy);
        for (&state, value) in states.iter().zip(&output.estimate.values) {
            estimate.values[state as usize] = value - output.estimate.values[0];
        }
        component_gains[representative] = Some(output.gain);
        component_error = component_error.max(output.error_bound);
        if states.len() > largest_size {
            (largest_size, method, iteration_count) = (states.len(), output.method, output.iteration_count);
        }
    }

    let without_rewards = model.with_rewards(vec![0.0; model.choice_count()]);
    let quotient = Quotient::new(&without_rewards, &components, |state| component_gains[state]);
    let selection = solve_total(&quotient.submodel.model, NonTermination::Forbidden, half_context)?;
    let is_transient =
        quotient.expand_policy(&graph, &components, &selection.estimate.policy, &mut estimate.policy);
    let gains = quotient.expand_values(&selection.estimate.values);

    let transient_states: Vec<u32> =
        (0..state_count as u32).filter(|&state| is_transient[state as usize]).collect();
    if !transient_states.is_empty() {
        solve_transient_states(&graph, &transient_states, &gains, &mut estimate, half_context)?;
    }
    let error_bound = component_error + selection.error_bound;
    Ok((SolverOutput { estimate, gain: gains[0], error_bound, method, iteration_count }, gains))
}

/// Among the choices that keep the optimal gain, maximises the total of `r − g` until the policy
/// enters a component in which it stays. That total gives the relative values of `states`.
fn solve_transient_states(
    graph: &ReverseGraph<'_>,
    states: &[u32],
    gains: &[f64],
    estimate: &mut Estimate,
    context: Context<'_>,
) -> Result<(), Failure> {
    let model = graph.model;
    let excess_rewards =
        model.rewards.iter().enumerate().map(|(choice, reward)| reward - gains[graph.get_owner(choice)]);
    let excess_model = model.with_rewards(excess_rewards.collect::<Vec<_>>());
    let indices = index_states(model.state_count(), states);
    let is_chosen = model.flag_choices(&estimate.policy);
    let keeps_gain = |choice: usize| {
        let difference = |next: usize| gains.get(next).unwrap_or(&0.0) - gains[graph.get_owner(choice)];
        let row = model.get_row(choice);
        row.compute_mean(difference) >= -context.roundoff * row.compute_mean(|next| difference(next).abs())
    };
    // If a cycle among the transient states has the optimal gain to within its error, the maximum
    // may not exist. The policy is then only evaluated.
    let mut failure = Failure::IllConditioned;
    for optimises in [true, false] {
        let is_allowed = |choice: usize| is_chosen[choice] || optimises && keeps_gain(choice);
        let transient =
            Submodel::extract(&excess_model, states, &indices, is_allowed, |state| estimate.values[state]);
        match catch_failure(solve_total(&transient.model, NonTermination::Forbidden, context))? {
            Ok(output) if output.estimate.values.iter().all(|value| value.is_finite()) => {
                transient.export_policy(&output.estimate.policy, model, states, &mut estimate.policy);
                for (&state, &value) in states.iter().zip(&output.estimate.values) {
                    estimate.values[state as usize] = value;
                }
                return Ok(());
            }
            Ok(_) => {}
            Err(cause) => failure = cause,
        }
    }
    Err(failure)
}
