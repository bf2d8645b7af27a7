//! A program as an ONNX model. Each vector is a matrix with one row for each element of the batch.

mod messages;

use approx_fn::{LayerDescription, TileDescription};
use itertools::Itertools;
use prost::Message;

use self::messages::{Attribute, FLOAT, INT64, UINT64};
use crate::graph::{Elementwise, Input, Node, Operation};
use crate::program::Program;

/// These versions have every operator used, and runtimes since 2022 load them.
const IR_VERSION: i64 = 8;
const OPERATOR_SET: i64 = 17;

impl Program {
    /// The bytes of an `.onnx` file.
    ///
    /// Its input is `observation` and its output `action`. A controller with memory also has `state`,
    /// which is zero at first, and `next_state`. A row with a reading that is not finite gets NaN as its
    /// action, and keeps its state.
    pub fn encode_onnx(&self) -> Vec<u8> {
        let graph = &self.graph;
        let mut writer = GraphWriter::default();
        let mut names: Vec<String> = Vec::new();
        for (node, use_count) in graph.nodes.iter().zip(graph.count_uses()) {
            let operands = node.operands.iter().map(|&operand| names[operand].as_str()).collect_vec();
            names.push(if use_count == 0 { String::new() } else { writer.translate_node(node, &operands) });
        }

        // Zero for a valid row, and NaN for any other.
        let readings = &names[graph.readings];
        let differences = writer.add_node("Sub", &[readings, readings], None);
        let validity = writer.add_row_sum(&differences);
        writer.add_node("Add", &[&names[graph.action], &validity], None);
        writer.declare_output("action", graph.nodes[graph.action].length, &self.names.actions);
        if let Some(next_state) = graph.next_state {
            let is_invalid = writer.add_node("IsNaN", &[&validity], None);
            writer.add_node("Where", &[&is_invalid, "state", &names[next_state]], None);
            writer.declare_output("next_state", graph.nodes[next_state].length, &[]);
        }

        let inputs = [
            (Input::Observation, &self.names.observations[..]),
            (Input::State, &[]),
            (Input::Baseline, &self.names.actions),
        ];
        let declared = inputs.into_iter().filter(|(input, _)| graph.get_input_length(*input) > 0);
        let inputs = declared.map(|(input, names)| {
            describe_value(get_input_name(input), graph.get_input_length(input), names)
        });
        let model = messages::Model {
            ir_version: IR_VERSION,
            producer_name: "qlambda".into(),
            graph: messages::Graph { name: "controller".into(), inputs: inputs.collect(), ..writer.0 },
            opset_import: messages::OperatorSet { version: OPERATOR_SET },
        };
        model.encode_to_vec()
    }
}

/// Each method returns the name of the value that it adds.
#[derive(Default)]
struct GraphWriter(messages::Graph);

impl GraphWriter {
    fn translate_node(&mut self, node: &Node, operands: &[&str]) -> String {
        let column_axis = || set_integer("axis", 1);
        match &node.operation {
            Operation::Input(input) => get_input_name(*input).into(),
            Operation::Constant(values) => self.add_floats(&[1, values.len()], values),
            Operation::Elementwise(Elementwise::SelectIfLess) => {
                let condition = self.add_node("Less", &operands[..2], None);
                self.add_node("Where", &[&condition, operands[2], operands[3]], None)
            }
            // The other variants have the names of their operators.
            Operation::Elementwise(function) => self.add_node(&format!("{function:?}"), operands, None),
            Operation::Gather(indices) => {
                let indices =
                    self.add_integers(INT64, &indices.iter().map(|&index| index as u64).collect_vec());
                self.add_node("Gather", &[operands[0], &indices], column_axis())
            }
            Operation::Lookup => {
                let indices = self.add_cast(operands[1], INT64);
                self.add_node("GatherElements", &[operands[0], &indices], column_axis())
            }
            Operation::Concat => self.add_node("Concat", operands, column_axis()),
            Operation::Sum => self.add_row_sum(operands[0]),
            Operation::ArgMax => {
                let index = self.add_node("ArgMax", operands, column_axis());
                self.add_cast(&index, FLOAT)
            }
            Operation::Dense(LayerDescription { weights, biases }) => {
                let weights = self.add_floats(&[biases.len(), weights[0].len()], &weights.concat());
                let biases = self.add_floats(&[biases.len()], biases);
                self.add_node("Gemm", &[operands[0], &weights, &biases], set_integer("transB", 1))
            }
            Operation::SumTiles(tiles) => self.add_tile_sum(operands[0], tiles),
        }
    }

    /// Products of `int64` wrap around as those of `uint64` do, and every runtime has them.
    fn add_tile_sum(&mut self, indices: &str, tiles: &TileDescription) -> String {
        let TileDescription { tiling_count, tile_count, output_count, hash, .. } = *tiles;
        let (dimension_count, row_count) = (tiles.periodic.len(), tiles.weights.len() / output_count);
        let indices = self.add_cast(indices, INT64);
        let mut cells = self.add_integers(INT64, &[0]);
        for dimension in 0..dimension_count {
            let columns =
                (0..tiling_count).map(|tiling| (tiling * dimension_count + dimension) as u64).collect_vec();
            let columns = self.add_integers(INT64, &columns);
            let digits = self.add_node("Gather", &[&indices, &columns], set_integer("axis", 1));
            cells = self.combine_integers("Mul", &cells, &[tile_count as u64 + 1]);
            cells = self.add_node("Add", &[&cells, &digits], None);
        }
        if let Some(hash) = hash {
            let product = self.combine_integers("Mul", &cells, &[hash.multiplier]);
            let (product, shift) =
                (self.add_cast(&product, UINT64), self.add_integers(UINT64, &[hash.shift.into()]));
            let direction = Attribute {
                name: "direction".into(),
                integer: None,
                text: Some("RIGHT".into()),
                attribute_type: messages::STRING_ATTRIBUTE,
            };
            let shifted = self.add_node("BitShift", &[&product, &shift], Some(direction));
            cells = self.add_cast(&shifted, INT64);
        }
        let first_rows =
            (0..tiling_count).map(|tiling| (tiling * row_count / tiling_count) as u64).collect_vec();
        let rows = self.combine_integers("Add", &cells, &first_rows);
        let weights = self.add_floats(&[row_count, output_count], &tiles.weights);
        let (selected, axes) =
            (self.add_node("Gather", &[&weights, &rows], None), self.add_integers(INT64, &[1]));
        self.add_node("ReduceSum", &[&selected, &axes], set_integer("keepdims", 0))
    }

    fn add_row_sum(&mut self, value: &str) -> String {
        self.combine_integers("ReduceSum", value, &[1])
    }

    fn combine_integers(&mut self, operator: &str, value: &str, integers: &[u64]) -> String {
        let constant = self.add_integers(INT64, integers);
        self.add_node(operator, &[value, &constant], None)
    }

    fn add_cast(&mut self, value: &str, data_type: i32) -> String {
        self.add_node("Cast", &[value], set_integer("to", data_type.into()))
    }

    fn add_node(&mut self, operator: &str, inputs: &[&str], attribute: Option<Attribute>) -> String {
        let output = format!("{}_{}", operator.to_lowercase(), self.0.nodes.len());
        let inputs = inputs.iter().map(|&input| input.into()).collect();
        self.0
            .nodes
            .push_mut(messages::Node { inputs, output, op_type: operator.into(), attribute })
            .output
            .clone()
    }

    fn add_floats(&mut self, shape: &[usize], values: &[f32]) -> String {
        self.add_tensor(FLOAT, shape, values.iter().flat_map(|value| value.to_le_bytes()).collect())
    }

    fn add_integers(&mut self, data_type: i32, values: &[u64]) -> String {
        self.add_tensor(
            data_type,
            &[values.len()],
            values.iter().flat_map(|value| value.to_le_bytes()).collect(),
        )
    }

    fn add_tensor(&mut self, data_type: i32, shape: &[usize], raw_data: Vec<u8>) -> String {
        let name = format!("constant_{}", self.0.initializers.len());
        let dims = shape.iter().map(|&length| length as i64).collect();
        self.0.initializers.push_mut(messages::Tensor { dims, data_type, name, raw_data }).name.clone()
    }

    /// Makes the latest node the output `name`.
    fn declare_output(&mut self, name: &str, length: usize, column_names: &[String]) {
        if let Some(node) = self.0.nodes.last_mut() {
            node.output = name.into();
        }
        self.0.outputs.push(describe_value(name, length, column_names));
    }
}

fn get_input_name(input: Input) -> &'static str {
    match input {
        Input::Observation => "observation",
        Input::State => "state",
        Input::Baseline => "baseline",
    }
}

fn set_integer(name: &str, value: i64) -> Option<Attribute> {
    Some(Attribute {
        name: name.into(),
        integer: Some(value),
        text: None,
        attribute_type: messages::INT_ATTRIBUTE,
    })
}

fn describe_value(name: &str, length: usize, column_names: &[String]) -> messages::ValueInfo {
    let dims = vec![
        messages::Dimension { dim_value: None, dim_param: Some("batch".into()) },
        messages::Dimension { dim_value: Some(length as i64), dim_param: None },
    ];
    let tensor_type = messages::TensorType { elem_type: FLOAT, shape: messages::Shape { dims } };
    messages::ValueInfo {
        name: name.into(),
        value_type: messages::Type { tensor_type },
        doc_string: column_names.join(", "),
    }
}
