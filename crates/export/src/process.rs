//! The memory and the baseline of a controller as operations of a graph.

use agents::Action;
use agents::process::{Baseline, PerAction, Pid, ProcessController, StateFeedback, Wrapping};
use approx_fn::LayerDescription;
use itertools::Itertools;

use crate::graph::Elementwise::Floor;
use crate::graph::{Graph, GraphBuilder, Input, Vector};
use crate::translation::{clamp_to_bounds, saturate_readings, translate_controller};

/// The state, divided into parts that are each read once and given their next value once.
struct StateParts<'g> {
    state: Vector<'g>,
    read_length: usize,
    /// The offset and the next value of each part.
    next_values: Vec<(usize, Vector<'g>)>,
}

/// A part of the state.
#[derive(Clone, Copy)]
struct Part<'g> {
    offset: usize,
    value: Vector<'g>,
}

impl<'g> StateParts<'g> {
    fn allocate(&mut self, length: usize) -> Part<'g> {
        let offset = self.read_length;
        self.read_length += length;
        Part { offset, value: self.state.slice(offset..self.read_length) }
    }

    fn store(&mut self, part: Part<'g>, next_value: Vector<'g>) -> Vector<'g> {
        self.next_values.push((part.offset, next_value));
        next_value
    }
}

/// One step of `controller`.
pub fn translate_process<A: Action>(controller: &ProcessController<A>) -> Graph {
    // The first translation only measures the state.
    let (_, state_length) = translate_step(controller, u32::MAX as usize);
    translate_step(controller, state_length).0
}

fn translate_step<A: Action>(controller: &ProcessController<A>, state_length: usize) -> (Graph, usize) {
    let (wrapping, description) = (controller.get_wrapping(), controller.get_controller().get_description());
    let Wrapping { settings, observations, action_bounds } = wrapping;
    let (layout, action_count) = (wrapping.get_layout(), action_bounds.len());
    let builder = GraphBuilder::default();
    let observations = &observations[layout.observation.clone()];
    let readings = saturate_readings(builder.add_input(Input::Observation, observations.len()), observations);
    let mut parts = StateParts {
        state: builder.add_input(Input::State, state_length),
        read_length: 0,
        next_values: vec![],
    };

    let running = parts.allocate(1);
    parts.store(running, running.value * 0.0 + 1.0);
    let select_initial = |initial, later| running.value.select_if_less(0.5, initial, later);
    let held_step_count = parts.allocate(1);
    let count = held_step_count.value + 1.0;
    parts.store(held_step_count, count.select_if_less(settings.action_repeat as f64, count, 0.0));
    let hold = |due, held| match settings.action_repeat {
        1 => due,
        _ => held_step_count.value.select_if_less(0.5, due, held),
    };

    let mut checked = readings;
    let baseline = settings.baseline.as_ref().map(|baseline| {
        let output = match baseline {
            Baseline::Pid(pid) => translate_pid(pid, wrapping, readings, running.value, &mut parts),
            Baseline::StateFeedback(feedback) => translate_feedback(feedback, readings),
            Baseline::External => {
                let output =
                    saturate_readings(builder.add_input(Input::Baseline, action_count), action_bounds);
                checked = readings.append(&[output]);
                output
            }
        };
        clamp_to_bounds(output, action_bounds).label("baseline")
    });

    let mut inputs = vec![readings];
    if !layout.changes.is_empty() {
        let (previous, changes) = (parts.allocate(readings.length), parts.allocate(layout.changes.len()));
        let mut change = readings - select_initial(readings, previous.value);
        if observations.iter().any(|dimension| dimension.periodic) {
            let periods = observations
                .iter()
                .map(|dimension| if dimension.periodic { dimension.high - dimension.low } else { 0.0 });
            let frequencies = periods.clone().map(|period| if period > 0.0 { 1.0 / period } else { 0.0 });
            change = change - (change * frequencies.collect_vec() + 0.5).apply(Floor) * periods.collect_vec();
        }
        parts.store(previous, hold(readings, previous.value));
        inputs.push(parts.store(changes, hold(push_front(changes.value, change), changes.value)));
    }
    let previous_action = (!layout.actions.is_empty()).then(|| parts.allocate(action_count));
    if let Some(previous_action) = previous_action {
        let actions = parts.allocate(layout.actions.len());
        let midpoints =
            || readings.lift(action_bounds.iter().map(|bounds| bounds.denormalise(0.0)).collect_vec());
        let initial =
            baseline.unwrap_or_else(midpoints).gather((0..action_count).cycle().take(layout.actions.len()));
        let shifted = select_initial(initial, push_front(actions.value, previous_action.value));
        inputs.push(parts.store(actions, hold(shifted, actions.value)));
    }
    if !layout.integrals.is_empty() {
        let (integrals, indices) =
            (parts.allocate(layout.integrals.len()), &settings.integrated_observations);
        let get_limits =
            |sign: f64| indices.iter().map(|&index| sign * wrapping.get_integral_limit(index)).collect_vec();
        let sums = integrals.value + readings.gather(indices.iter().copied()) / settings.action_repeat as f64;
        inputs.push(parts.store(integrals, sums.clamp(get_limits(-1.0), get_limits(1.0)).label("integrals")));
    }
    inputs.extend(baseline);

    let mut action = translate_controller(description, builder.concat(&inputs));
    if settings.action_repeat > 1 {
        let decision = parts.allocate(action_count);
        action = parts.store(decision, hold(action, decision.value));
    }
    if let Some(baseline) = baseline {
        action = clamp_to_bounds(baseline + action, action_bounds);
    }
    if let Some(previous_action) = previous_action {
        parts.store(previous_action, action);
    }
    let next_values =
        parts.next_values.iter().sorted_by_key(|(offset, _)| *offset).map(|(_, value)| *value).collect_vec();
    let next_state = settings.has_memory().then(|| builder.concat(&next_values).label("next_state"));
    (builder.finish(checked, action, next_state), parts.read_length)
}

/// `history` with `latest` at its start, and without as many elements at its end.
fn push_front<'g>(history: Vector<'g>, latest: Vector<'g>) -> Vector<'g> {
    latest.append(&[history.slice(0..history.length - latest.length)])
}

/// The output before it is limited.
fn translate_pid<'g>(
    pid: &Pid,
    wrapping: &Wrapping,
    readings: Vector<'g>,
    is_running: Vector<'g>,
    parts: &mut StateParts<'g>,
) -> Vector<'g> {
    let loop_count = pid.error_indices.len();
    let expand = |values: &PerAction| (0..loop_count).map(|index| values.get_value(index)).collect_vec();
    let [integral, derivative, previous_error] = std::array::from_fn(|_| parts.allocate(loop_count));
    let error = parts.store(previous_error, readings.gather(pid.error_indices.iter().copied()));
    let change = (error - previous_error.value) * is_running;
    let filtered =
        parts.store(derivative, derivative.value + (change - derivative.value) * pid.derivative_filter);
    let output = error * expand(&pid.kp) + expand(&pid.bias) + integral.value + filtered * expand(&pid.kd);

    let increment = error * expand(&pid.ki);
    let excess = output - clamp_to_bounds(output, &wrapping.action_bounds);
    parts.store(
        integral,
        integral.value + readings.lift(0.0).select_if_less(excess * increment, 0.0, increment),
    );
    output
}

fn translate_feedback<'g>(StateFeedback { gain, bias }: &StateFeedback, readings: Vector<'g>) -> Vector<'g> {
    readings.apply_layer(LayerDescription {
        weights: gain.iter().map(|row| row.iter().map(|&entry| -entry as f32).collect()).collect(),
        biases: (0..gain.len()).map(|index| bias.get_value(index) as f32).collect(),
    })
}
