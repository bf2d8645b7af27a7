//! A graph as the statements of a C function.
//!
//! An elementwise node that is used once becomes part of its user's expression. Any other node
//! becomes an array on the stack.

use approx_fn::{LayerDescription, TileDescription};
use itertools::Itertools;

use super::syntax::{format_float, format_floats, format_table};
use crate::graph::{Elementwise, Graph, Input, Node, NodeId, Operation};

/// `fminf` and `fmaxf` are library calls on most targets, which these are not.
const HELPERS: [(&str, &str); 2] = [
    ("minimum(", "static float minimum(float a, float b) { return a < b ? a : b; }\n\n"),
    ("maximum(", "static float maximum(float a, float b) { return a > b ? a : b; }\n\n"),
];

/// The body of the step function, and the definitions that it uses.
pub struct FunctionBody<'a> {
    pub definitions: String,
    pub statements: String,
    pub table_bytes: usize,
    pub stack_bytes: usize,
    graph: &'a Graph,
    use_counts: Vec<usize>,
    /// The array that holds each node, once there is one.
    arrays: Vec<Option<String>>,
    name_count: usize,
}

impl<'a> FunctionBody<'a> {
    pub fn new(graph: &'a Graph) -> Self {
        let mut body = Self {
            definitions: String::new(),
            statements: String::new(),
            table_bytes: 0,
            stack_bytes: 0,
            graph,
            use_counts: graph.count_uses(),
            arrays: vec![None; graph.nodes.len()],
            name_count: 0,
        };
        let readings = body.get_array(graph.readings);
        body.write_loop(
            graph.nodes[graph.readings].length,
            &format!("if (!isfinite({readings}[i])) return 1;"),
        );
        // Both results are complete before either is stored, since they read `action` and `state`.
        let results = [(Some(graph.action), "action"), (graph.next_state, "state->values")];
        let arrays =
            results.map(|(id, target)| id.map(|id| (target, body.get_array(id), graph.nodes[id].length)));
        for (target, array, length) in arrays.into_iter().flatten() {
            body.write_loop(length, &format!("{target}[i] = {array}[i];"));
        }
        if graph.next_state.is_none() {
            body.write_line("(void)state;");
        }
        body.definitions
            .extend(HELPERS.iter().filter(|(call, _)| body.statements.contains(call)).map(|(_, text)| *text));
        body
    }

    /// The name of an array that holds node `id`. The first call writes the statements that fill it.
    fn get_array(&mut self, id: NodeId) -> String {
        if let Some(name) = &self.arrays[id] {
            return name.clone();
        }
        let node = &self.graph.nodes[id];
        let name = match &node.operation {
            Operation::Input(Input::Observation) => "observation".into(),
            Operation::Input(Input::State) => "state->values".into(),
            Operation::Input(Input::Baseline) => "action".into(),
            Operation::Constant(values) => self.define_floats("constants", values.iter().copied()),
            Operation::Elementwise(_) | Operation::Gather(_) | Operation::Lookup => {
                let element = self.format_operation(node);
                let name = self.declare_array(node);
                self.write_loop(node.length, &format!("{name}[i] = {element};"));
                name
            }
            Operation::Concat => self.write_concat(node),
            Operation::Sum => {
                let (term, name) = (self.format_element(node.operands[0]), self.declare_array(node));
                self.write_line(&format!("{name}[0] = 0.0f;"));
                self.write_loop(self.graph.nodes[node.operands[0]].length, &format!("{name}[0] += {term};"));
                name
            }
            Operation::ArgMax => self.write_argmax(node),
            Operation::Dense(layer) => self.write_layer(node, layer),
            Operation::SumTiles(tiles) => self.write_tile_sum(node, tiles),
        };
        self.arrays[id].insert(name).clone()
    }

    /// An expression for element `i` of node `id`.
    fn format_element(&mut self, id: NodeId) -> String {
        self.format_operand(id, self.graph.nodes[id].length)
    }

    /// As [`format_element`](Self::format_element), in a loop of `loop_length`. A node of length 1 is
    /// computed once, before a longer loop.
    fn format_operand(&mut self, id: NodeId, loop_length: usize) -> String {
        let node = &self.graph.nodes[id];
        match &node.operation {
            Operation::Constant(values) if values.iter().all_equal() => format_float(values[0]),
            _ if node.length != loop_length => format!("{}[0]", self.get_array(id)),
            Operation::Elementwise(_) | Operation::Gather(_) | Operation::Lookup
                if self.use_counts[id] == 1 && node.label.is_none() =>
            {
                format!("({})", self.format_operation(node))
            }
            _ => format!("{}[i]", self.get_array(id)),
        }
    }

    fn format_operation(&mut self, node: &Node) -> String {
        let function = match &node.operation {
            Operation::Elementwise(function) => function,
            Operation::Gather(indices) => {
                let array = self.get_array(node.operands[0]);
                return format!("{array}[{}]", self.format_index(indices));
            }
            _ => {
                return format!(
                    "{}[(int){}]",
                    self.get_array(node.operands[0]),
                    self.format_element(node.operands[1])
                );
            }
        };
        let operands =
            node.operands.iter().map(|&operand| self.format_operand(operand, node.length)).collect_vec();
        let call = |name: &str| format!("{name}({})", operands.join(", "));
        match function {
            Elementwise::Abs => call("fabsf"),
            Elementwise::Cos => call("cosf"),
            Elementwise::Floor => call("floorf"),
            Elementwise::Sin => call("sinf"),
            Elementwise::Sqrt => call("sqrtf"),
            Elementwise::Tanh => call("tanhf"),
            Elementwise::Max => call("maximum"),
            Elementwise::Min => call("minimum"),
            Elementwise::Add => operands.join(" + "),
            Elementwise::Div => operands.join(" / "),
            Elementwise::Mul => operands.join(" * "),
            Elementwise::Sub => operands.join(" - "),
            Elementwise::SelectIfLess => {
                format!("{} < {} ? {} : {}", operands[0], operands[1], operands[2], operands[3])
            }
        }
    }

    /// An expression for `indices[i]`.
    fn format_index(&mut self, indices: &[usize]) -> String {
        let strides = indices.array_windows().map(|&[first, second]| second as isize - first as isize);
        match (indices, strides.dedup().exactly_one()) {
            ([only], _) => only.to_string(),
            (_, Ok(1)) => format!("{} + i", indices[0]),
            (_, Ok(stride)) => format!("{} + {stride} * i", indices[0]),
            _ => format!(
                "{}[i]",
                self.define_table("int", "indices", &indices.iter().map(usize::to_string).collect_vec())
            ),
        }
    }

    fn write_concat(&mut self, node: &Node) -> String {
        let elements = node.operands.iter().map(|&operand| self.format_element(operand)).collect_vec();
        let name = self.declare_array(node);
        let mut offset = 0;
        for (&operand, element) in node.operands.iter().zip(elements) {
            let length = self.graph.nodes[operand].length;
            self.write_loop(length, &format!("{name}[{offset} + i] = {element};"));
            offset += length;
        }
        name
    }

    fn write_argmax(&mut self, node: &Node) -> String {
        let (values, name) = (self.get_array(node.operands[0]), self.declare_array(node));
        self.write_line(&format!("int {name}_index = 0;"));
        let comparison = format!("if ({values}[i] > {values}[{name}_index]) {name}_index = i;");
        self.write_loop(self.graph.nodes[node.operands[0]].length, &comparison);
        self.write_line(&format!("{name}[0] = (float){name}_index;"));
        name
    }

    /// The inner loop runs over the outputs, so that it vectorises without reordering any sum.
    fn write_layer(&mut self, node: &Node, layer: &LayerDescription) -> String {
        let (input_count, output_count) = (self.graph.nodes[node.operands[0]].length, node.length);
        let inputs = self.get_array(node.operands[0]);
        let by_input = (0..input_count).flat_map(|input| layer.weights.iter().map(move |row| row[input]));
        let weights = self.define_floats("weights", by_input);
        let biases = self.define_floats("biases", layer.biases.iter().copied());
        let name = self.declare_array(node);
        self.write_loop(output_count, &format!("{name}[i] = {biases}[i];"));
        self.write_line(&format!(
            "for (int j = 0; j < {input_count}; j++) {{
        for (int i = 0; i < {output_count}; i++) {name}[i] += {weights}[j * {output_count} + i] * {inputs}[j];
    }}"
        ));
        name
    }

    fn write_tile_sum(&mut self, node: &Node, tiles: &TileDescription) -> String {
        let TileDescription { tiling_count, tile_count, output_count, hash, .. } = *tiles;
        let (dimension_count, tiling_length) = (tiles.periodic.len(), tiles.weights.len() / tiling_count);
        let indices = self.get_array(node.operands[0]);
        let weights = self.define_floats("weights", tiles.weights.iter().copied());
        let name = self.declare_array(node);
        let cell =
            hash.map_or("cell".into(), |hash| format!("((cell * {}ull) >> {})", hash.multiplier, hash.shift));
        self.write_loop(output_count, &format!("{name}[i] = 0.0f;"));
        self.write_line(&format!(
            "for (long tiling = 0; tiling < {tiling_count}; tiling++) {{
        unsigned long long cell = 0;
        for (int i = 0; i < {dimension_count}; i++) cell = cell * {radix}u + (unsigned){indices}[tiling * {dimension_count} + i];
        const float *row = &{weights}[tiling * {tiling_length} + (long){cell} * {output_count}];
        for (int i = 0; i < {output_count}; i++) {name}[i] += row[i];
    }}",
            radix = tile_count + 1
        ));
        name
    }

    fn declare_array(&mut self, node: &Node) -> String {
        let name = self.generate_name(node.label.unwrap_or("values"));
        self.stack_bytes += node.length * size_of::<f32>();
        self.write_line(&format!("float {name}[{}];", node.length));
        name
    }

    fn define_floats(&mut self, stem: &str, values: impl Iterator<Item = f32>) -> String {
        self.define_table("float", stem, &format_floats(values))
    }

    fn define_table(&mut self, element_type: &str, stem: &str, values: &[String]) -> String {
        let name = self.generate_name(stem);
        self.table_bytes += values.len() * size_of::<f32>();
        self.definitions += &format_table(element_type, &name, values);
        name
    }

    fn generate_name(&mut self, stem: &str) -> String {
        self.name_count += 1;
        format!("{stem}_{}", self.name_count)
    }

    /// Writes `statement` for each `i` below `length`.
    fn write_loop(&mut self, length: usize, statement: &str) {
        match length {
            1 => self
                .write_line(&statement.replace("[i]", "[0]").replace(" + i]", "]").replace("= i;", "= 0;")),
            _ => self.write_line(&format!("for (int i = 0; i < {length}; i++) {statement}")),
        }
    }

    fn write_line(&mut self, line: &str) {
        self.statements.extend(["    ", line, "\n"]);
    }
}
