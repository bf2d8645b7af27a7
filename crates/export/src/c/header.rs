//! The header of a controller in C.

use std::collections::HashSet;

use agents::ActionSpace;
use mdp_core::Dimension;

use super::statements::FunctionBody;
use super::syntax::{convert_to_comment, convert_to_identifier};
use crate::graph::Input;
use crate::program::Program;

pub fn format_header(program: &Program, signature: &str, prefix: &str, body: &FunctionBody) -> String {
    let constant = prefix.to_uppercase();
    let describe_range = |dimension: &Dimension| {
        format!(
            "{}{:?} to {:?}",
            if dimension.periodic { "an angle, periodic over " } else { "" },
            dimension.low,
            dimension.high
        )
    };
    let action_ranges = match &program.actions {
        ActionSpace::Continuous { bounds } => bounds.iter().map(describe_range).collect(),
        ActionSpace::Discrete { count } => vec![format!("the number of an action, 0 to {}", count - 1)],
    };
    let observation_ranges: Vec<_> = program.observations.iter().map(describe_range).collect();
    let observations =
        format_indices(&format!("{constant}_OBSERVATION"), &program.names.observations, &observation_ranges);
    let actions = format_indices(&format!("{constant}_ACTION"), &program.names.actions, &action_ranges);

    let interval = program
        .names
        .sample_time
        .map_or("once for each sample".into(), |seconds| format!("every {seconds} s"));
    let state_length = program.graph.get_input_length(Input::State).max(1);
    let state_bytes = state_length * size_of::<f32>();
    let FunctionBody { table_bytes, stack_bytes, .. } = body;
    let baseline = match program.graph.get_input_length(Input::Baseline) {
        0 => "",
        _ => "\n   On entry, `action` must hold the output of the baseline controller for this observation.",
    };
    format!(
        r#"{signature} C99; it needs <math.h>, and no heap.

   Flash: {table_bytes} bytes of constants, plus the code.
   RAM:   {state_bytes} bytes of state, and at most {stack_bytes} bytes of arrays on the stack during a step.

   Compiled with -D{constant}_SELF_TEST, the source is a program that exits with 0 if it reproduces
   recorded actions. Do not compile with -ffast-math, which removes the check of the readings. */
#ifndef {constant}_H
#define {constant}_H

#ifdef __cplusplus
extern "C" {{
#endif

/* The indices of `observation`, and the range declared for each. */
{observations}
/* The indices of `action`, and the range that each stays within. */
{actions}
/* What the controller keeps between steps. Use one for each plant. */
typedef struct {{
    float values[{state_length}];
}} {prefix}_state;

/* Call this before the first step, and whenever the plant restarts. */
void {prefix}_reset({prefix}_state *state);

/* Call this {interval}. It writes `action` and returns 0.{baseline}
   If a reading is not finite, it returns 1 and changes nothing. As an exception, an infinite reading
   counts as the bound on its side, where a finite one is declared above. */
int {prefix}_step({prefix}_state *state, const float *observation, float *action);

#ifdef __cplusplus
}}
#endif

#endif
"#
    )
}

/// A macro for the index of each signal, and one for their number.
fn format_indices(prefix: &str, names: &[String], ranges: &[String]) -> String {
    let mut used = HashSet::from([String::new(), "COUNT".into()]);
    let mut text = String::new();
    for (index, range) in ranges.iter().enumerate() {
        let name = names.get(index).map_or("", String::as_str);
        let mut identifier = convert_to_identifier(name).to_uppercase();
        while !used.insert(identifier.clone()) {
            identifier = convert_to_identifier(&format!("{identifier} {index}"));
        }
        let label = if name.is_empty() { String::new() } else { format!("{}: ", convert_to_comment(name)) };
        text += &format!("#define {prefix}_{identifier} {index} /* {label}{range} */\n");
    }
    text + &format!("#define {prefix}_COUNT {}\n", ranges.len())
}
