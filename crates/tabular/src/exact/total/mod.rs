//! Total reward without a discount, by topological decomposition (Hartmanns, Junges, Quatmann and
//! Weininger 2023).
//!
//! Strongly connected components are solved one at a time, each after those that it leads to. A
//! single state has a closed form. A larger component goes through reductions that depend only on
//! its graph, each of which leaves a smaller model that is decomposed again. What remains has
//! finite, unique optimal values (Bertsekas and Tsitsiklis 1991), and is solved numerically.

mod component;
mod non_termination;
mod presolve;
mod profile;
mod reduction;
mod single_state;

use std::cell::LazyCell;

use self::component::Component;
pub use self::non_termination::NonTermination;
use self::presolve::Presolution;
use self::profile::RewardProfile;
use self::reduction::{PartialSolution, find_best_exit_states, find_infinite_states};
use self::single_state::{BoundedValue, solve_single_state};
use super::context::{Context, Failure, SolverOutput};
use super::graph::{EndComponents, Quotient, ReverseGraph, visit_components};
use super::numeric::{
    DoubleDouble, Problem, SMALL_TRANSITION_COUNT, Span, solve_by_intervals, solve_from_estimate,
    solve_problem,
};
use super::settings::Method;
use super::sparse::{Estimate, SparseModel};
use super::submodel::{NONE, Submodel, index_states};

/// Finds the optimal total reward of every state. Rewards and values may be infinite.
pub fn solve_total(
    model: &SparseModel<'_>,
    non_termination: NonTermination,
    context: Context<'_>,
) -> Result<SolverOutput, Failure> {
    // Merging the exits of a choice adds one more sum to each backup.
    let context = Context { roundoff: 1.25 * context.roundoff, ..context };
    Solver { context, non_termination, stage: Stage::ZeroRewardCycles }.solve_model(model)
}

/// Interval sweeps that have kept converging for this long leave a nearly optimal policy.
const MIN_WARM_START_SWEEPS: u64 = 32;

/// The first reduction that has not been applied.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Stage {
    ZeroRewardCycles,
    InfiniteValues,
    BestExit,
    Numeric,
}

#[derive(Clone, Copy)]
struct Solver<'a> {
    context: Context<'a>,
    non_termination: NonTermination,
    stage: Stage,
}

/// The solution of a model so far.
struct Progress {
    values: Vec<BoundedValue>,
    policy: Vec<u32>,
    /// [`NONE`], except for the states of the component that is being extracted.
    indices: Vec<u32>,
    /// Scratch space for the search for uniform values.
    sorted_states: Vec<u32>,
    is_solved: Vec<bool>,
    /// The method and the iterations of the largest component so far.
    largest_size: usize,
    method: Method,
    iteration_count: u64,
}

impl Solver<'_> {
    fn solve_model(self, model: &SparseModel<'_>) -> Result<SolverOutput, Failure> {
        let state_count = model.state_count();
        let mut presolution =
            if self.stage == Stage::ZeroRewardCycles && self.non_termination == NonTermination::ALLOWED {
                Presolution::find(model, self.context.cancellation)?
            } else {
                Presolution::empty(model)
            };
        // The other states' entries are overwritten before they are read.
        let value = BoundedValue {
            value: presolution.value.into(),
            error: self.context.roundoff * presolution.value,
        };
        let mut progress = Progress {
            values: vec![value; state_count],
            policy: std::mem::take(&mut presolution.policy),
            indices: vec![NONE; state_count],
            sorted_states: Vec::new(),
            is_solved: vec![false; state_count],
            largest_size: 0,
            method: self.get_direct_method(),
            iteration_count: 1,
        };
        let get_successors = |state: usize| model.get_successors(state);
        // Models are usually numbered from the start onwards, so successors tend to be later states.
        let roots = (0..state_count).rev().filter(|&state| !presolution.contains(state));
        visit_components(state_count, roots, get_successors, self.context.cancellation, |states| {
            let &[state] = states else { return self.solve_cyclic_states(model, states, &mut progress) };
            let state = state as usize;
            (progress.values[state], progress.policy[state]) = solve_single_state(
                model,
                state,
                &progress.values,
                self.non_termination,
                self.context.roundoff,
            )?;
            Ok(())
        })?;
        let Progress { values, policy, method, iteration_count, .. } = progress;
        let finite_values = values.iter().filter(|entry| entry.value.high.is_finite());
        let error_bound =
            finite_values.map(|entry| entry.error + entry.value.low.abs()).collect::<Span>().magnitude();
        let values = values.into_iter().map(|entry| entry.value.high).collect();
        let error_bound = error_bound * (1.0 + self.context.roundoff * state_count as f64);
        Ok(SolverOutput {
            estimate: Estimate { values, policy },
            gain: 0.0,
            error_bound,
            method,
            iteration_count,
        })
    }

    /// Values that need no iteration are the result of one sweep in topological order.
    fn get_direct_method(self) -> Method {
        if self.context.method == Method::Auto { Method::GaussSeidel } else { self.context.method }
    }

    /// Extracts the component of `states`, with the values of its successors as the rewards of exits.
    fn solve_cyclic_states(
        self,
        model: &SparseModel<'_>,
        states: &[u32],
        progress: &mut Progress,
    ) -> Result<(), Failure> {
        let Progress { values, policy, indices, sorted_states, is_solved, .. } = progress;
        (0..).zip(states).for_each(|(index, &state)| indices[state as usize] = index);
        // The model's own order has the better memory locality.
        states.clone_into(sorted_states);
        sorted_states.sort_unstable_by_key(|&state| std::cmp::Reverse(state));
        let component = Component::new(model, sorted_states, indices, values);
        let Component { boundary, boundary_error, has_reward, .. } = component;
        if let Some(value) =
            component.find_uniform_value(sorted_states, self.non_termination, is_solved, policy)
        {
            let error = boundary_error + self.context.roundoff * boundary.with(value).magnitude();
            for &state in states {
                values[state as usize] = BoundedValue { value: value.into(), error };
                indices[state as usize] = NONE;
            }
            return Ok(());
        }

        // Relative to a base, the rounding errors along a sequence of components scale with the
        // differences between values. Probabilities keep the base 0, and so their relative precision.
        let base = if has_reward && boundary.low <= boundary.high {
            0.0_f64.clamp(boundary.low, boundary.high)
        } else {
            0.0
        };
        let outside_value = |state: usize| values[state].value - DoubleDouble::from(base);
        let component = Submodel::extract(model, states, indices, |_| true, outside_value);
        states.iter().for_each(|&state| indices[state as usize] = NONE);
        let magnitude = Span { low: boundary.low - base, high: boundary.high - base }.magnitude();

        // Each component takes a fraction of the tolerance that its successors have left.
        let inherited_error = boundary_error + self.context.roundoff * magnitude;
        let fraction = (states.len() as f64 / model.state_count() as f64).clamp(1e-3, 0.99);
        let tolerance = fraction * (self.context.tolerance - inherited_error).max(0.0);
        let solver = Self {
            context: Context { tolerance, ..self.context },
            non_termination: self.non_termination.shift(-base),
            ..self
        };
        let output = solver
            .solve_component(&component.model)
            .map_err(|failure| failure.map_state(|index| states[index]))?;

        component.export_policy(&output.estimate.policy, model, states, policy);
        for (&state, &value) in states.iter().zip(&output.estimate.values) {
            let value = if value.is_finite() { DoubleDouble::from(value) + base } else { value.into() };
            values[state as usize] = BoundedValue { value, error: inherited_error + output.error_bound };
        }
        if states.len() > progress.largest_size {
            (progress.largest_size, progress.method) = (states.len(), output.method);
            progress.iteration_count = output.iteration_count;
        }
        Ok(())
    }

    /// Applies the first reduction that changes a strongly connected model, or solves it numerically.
    fn solve_component(self, model: &SparseModel<'_>) -> Result<SolverOutput, Failure> {
        let Self { context, non_termination, stage } = self;
        let profile = RewardProfile::new(model);
        let graph = LazyCell::new(|| ReverseGraph::new(model));
        let tolerance = context.tolerance * profile.compute_tolerance_scale();
        let uses_sweeps = model.transition_count() > SMALL_TRANSITION_COUNT
            && matches!(context.method, Method::Auto | Method::GaussSeidel);
        let mut swept = (profile.find_reward_sign(non_termination).filter(|_| uses_sweeps))
            .map(|sign| {
                solve_by_intervals(
                    model,
                    sign,
                    profile.select_start_value(),
                    profile.exit_values.high,
                    context,
                )
            })
            .transpose()?;
        // Only where idling has the value 0 may a state of that value be in an end component.
        let is_proven = |output: &mut SolverOutput| {
            output.error_bound <= tolerance
                && (non_termination == NonTermination::ALLOWED
                    || output.estimate.values.iter().all(|value| value.is_normal()))
        };
        if let Some(output) = swept.take_if(is_proven) {
            return Ok(output);
        }
        if stage == Stage::ZeroRewardCycles
            && profile.has_zero_reward_step
            && non_termination != NonTermination::Infinite
        {
            let has_zero_reward = model.rewards.iter().map(|&reward| reward == 0.0).collect();
            let cycles = EndComponents::find(&graph, has_zero_reward, context.cancellation)?;
            if !cycles.is_empty() {
                return self.solve_quotient(&graph, &profile, &cycles);
            }
        }
        if stage <= Stage::InfiniteValues
            && profile.may_have_infinite_values(non_termination)
            && let Some(solution) = find_infinite_states(&graph, non_termination, context)?
        {
            return self.complete(model, solution, Stage::BestExit);
        }
        if stage <= Stage::BestExit
            && profile.step_rewards.high == 0.0
            && let Some(solution) = find_best_exit_states(&graph, &profile)
        {
            return self.complete(model, solution, Stage::Numeric);
        }
        let formulation = profile.select_formulation(model);
        let problem =
            Problem { model, formulation, discount: 1.0, context: Context { tolerance, ..context } };
        let output = match swept {
            Some(swept) if swept.error_bound <= tolerance => swept,
            Some(swept) if swept.iteration_count >= MIN_WARM_START_SWEEPS => {
                solve_from_estimate(problem, swept.estimate)?
            }
            _ => solve_problem(problem)?,
        };
        if let NonTermination::Allowed { idle_value } = non_termination
            && profile.step_rewards.high > 0.0
            && profile.step_rewards.low < 0.0
        {
            reduction::check_balanced_cycles(&graph, &output, idle_value, context)?;
        }
        Ok(output)
    }

    /// Collapses each end component without reward into one state, which may stop if idling is
    /// allowed and may be better than every exit.
    fn solve_quotient(
        self,
        graph: &ReverseGraph<'_>,
        profile: &RewardProfile,
        cycles: &EndComponents,
    ) -> Result<SolverOutput, Failure> {
        let model = graph.model;
        let stop_reward = match self.non_termination {
            NonTermination::Allowed { idle_value } => {
                (!profile.is_exit_better_than(idle_value)).then_some(idle_value)
            }
            // Otherwise a class without a choice would count as terminal.
            _ => (!profile.has_exit()).then_some(f64::NEG_INFINITY),
        };
        let quotient =
            Quotient::new(model, cycles, |state| stop_reward.filter(|_| cycles.contains(model, state)));
        let output = Self { stage: Stage::InfiniteValues, ..self }
            .solve_model(&quotient.submodel.model)
            .map_err(|failure| failure.map_state(|class| quotient.representatives[class]))?;
        let mut policy = cycles.build_staying_policy(model);
        quotient.expand_policy(graph, cycles, &output.estimate.policy, &mut policy);
        let values = quotient.expand_values(&output.estimate.values);
        Ok(SolverOutput { estimate: Estimate { values, policy }, ..output })
    }

    /// Solves the states that a reduction has left, starting at `stage`.
    fn complete(
        self,
        model: &SparseModel<'_>,
        partial: PartialSolution,
        stage: Stage,
    ) -> Result<SolverOutput, Failure> {
        let PartialSolution { mut estimate, allowed } = partial;
        let finite_values = estimate.values.iter().copied().filter(|value| value.is_finite());
        let known_error = self.context.roundoff * finite_values.collect::<Span>().magnitude();
        let states: Vec<u32> =
            (0..).zip(&estimate.values).filter(|(_, value)| value.is_nan()).map(|(state, _)| state).collect();
        if states.is_empty() {
            let method = self.get_direct_method();
            return Ok(SolverOutput {
                estimate,
                gain: 0.0,
                error_bound: known_error,
                method,
                iteration_count: 1,
            });
        }
        let indices = index_states(model.state_count(), &states);
        let is_allowed = |choice: usize| allowed.as_ref().is_none_or(|allowed| allowed[choice]);
        let rest = Submodel::extract(model, &states, &indices, is_allowed, |state| estimate.values[state]);
        let output = Self { stage, ..self }
            .solve_model(&rest.model)
            .map_err(|failure| failure.map_state(|index| states[index]))?;
        rest.export_policy(&output.estimate.policy, model, &states, &mut estimate.policy);
        for (&state, &value) in states.iter().zip(&output.estimate.values) {
            estimate.values[state as usize] = value;
        }
        Ok(SolverOutput { estimate, error_bound: output.error_bound + 2.0 * known_error, ..output })
    }
}
