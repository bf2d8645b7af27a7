//! A program as a C99 source file and its header.

mod header;
mod statements;
mod syntax;

use self::statements::FunctionBody;
use self::syntax::{convert_to_identifier, format_floats, format_table};
use crate::error::Error;
use crate::graph::Input;
use crate::program::Program;

/// The two files of a controller in C.
#[derive(Clone, Debug)]
pub struct CSource {
    /// The contents of `STEM.c`.
    pub source: String,
    /// The contents of `STEM.h`.
    pub header: String,
}

impl CSource {
    /// How each generated file starts.
    pub const SIGNATURE: &str = "/* A controller that qlambda generated.";
}

impl Program {
    /// The files `STEM.c` and `STEM.h`. Every public name starts with `stem`, made a valid identifier.
    pub fn format_c(&self, stem: &str) -> Result<CSource, Error> {
        if stem.is_empty()
            || stem.eq_ignore_ascii_case("math")
            || stem.contains(|symbol: char| symbol.is_control() || "\"'\\?".contains(symbol))
        {
            return Err(Error::FileStem(stem.into()));
        }
        let mut prefix = convert_to_identifier(stem);
        if !prefix.starts_with(|symbol: char| symbol.is_ascii_alphabetic()) {
            prefix = format!("controller_{prefix}").trim_end_matches('_').into();
        }
        let body = FunctionBody::new(&self.graph);
        let FunctionBody { definitions, statements, .. } = &body;
        let state_length = self.graph.get_input_length(Input::State).max(1);
        let signature = CSource::SIGNATURE;
        let self_test = self.format_self_test(&prefix);
        let source = format!(
            r#"{signature} Its header describes the interface. */
#include "{stem}.h"

#include <math.h>

{definitions}void {prefix}_reset({prefix}_state *state) {{
    for (int i = 0; i < {state_length}; i++) state->values[i] = 0.0f;
}}

int {prefix}_step({prefix}_state *state, const float *observation, float *action) {{
{statements}    return 0;
}}

{self_test}"#
        );
        Ok(CSource { source, header: header::format_header(self, signature, &prefix, &body) })
    }

    fn format_self_test(&self, prefix: &str) -> String {
        let vectors = &self.test_vectors;
        let tables = [
            (
                "test_observations",
                format_floats(vectors.iter().flat_map(|vector| vector.observation.clone())),
            ),
            ("test_actions", format_floats(vectors.iter().flat_map(|vector| vector.action.clone()))),
            (
                "test_tolerances",
                format_floats(self.get_tolerances().into_iter().map(|tolerance| tolerance as f32)),
            ),
        ];
        let tables = tables.map(|(name, values)| format_table("float", name, &values)).concat();
        let (constant, step_count) = (prefix.to_uppercase(), vectors.len());
        // The output of an external baseline follows each recorded observation.
        let (observation_count, row_length) = (self.observations.len(), vectors[0].observation.len());
        let baseline = match row_length - observation_count {
            0 => String::new(),
            count => format!(
                "\n        for (int i = 0; i < {count}; i++) action[i] = observation[{observation_count} + i];"
            ),
        };
        format!(
            "#ifdef {constant}_SELF_TEST
{tables}/* Returns 0 if every action matches the recorded one, or else the number of the first step that fails. */
int main(void) {{
    {prefix}_state state;
    {prefix}_reset(&state);
    for (int step = 0; step < {step_count}; step++) {{
        const float *observation = &test_observations[step * {row_length}];
        float action[{constant}_ACTION_COUNT] = {{0.0f}};{baseline}
        if ({prefix}_step(&state, observation, action) != 0) return step + 1;
        for (int i = 0; i < {constant}_ACTION_COUNT; i++) {{
            float error = fabsf(action[i] - test_actions[step * {constant}_ACTION_COUNT + i]);
            if (!(error <= test_tolerances[i])) return step + 1;
        }}
    }}
    return 0;
}}
#endif
"
        )
    }
}
