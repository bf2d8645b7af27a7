//! A computation on vectors of `f32`, which both output formats are printed from.

use std::cell::RefCell;
use std::ops::{Add, Div, Mul, Range, Sub};

use approx_fn::{LayerDescription, TileDescription};

/// The index of a [`Node`]. Operands precede their uses.
pub type NodeId = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    Observation,
    /// The `next_state` of the previous step; all zeros after a reset.
    State,
    /// The output of a baseline controller that the user's program computes.
    Baseline,
}

/// An operation on each element. An operand of length 1 applies to every element.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Elementwise {
    Abs,
    Cos,
    Floor,
    Sin,
    Sqrt,
    Tanh,
    Add,
    Div,
    Max,
    Min,
    Mul,
    Sub,
    /// `a < b ? c : d`.
    SelectIfLess,
}

#[derive(Clone, Debug)]
pub enum Operation {
    Input(Input),
    Constant(Vec<f32>),
    Elementwise(Elementwise),
    /// The elements of the operand at these indices.
    Gather(Vec<usize>),
    /// The elements of the first operand at the indices that the second holds.
    Lookup,
    Concat,
    Sum,
    /// The index of the first maximum.
    ArgMax,
    /// An affine map.
    Dense(LayerDescription),
    /// The sum of one cell's weights for each tiling. The operand is the tile in each tiling and dimension.
    SumTiles(TileDescription),
}

#[derive(Clone, Debug)]
pub struct Node {
    pub operation: Operation,
    pub operands: Vec<NodeId>,
    pub length: usize,
    /// A stage of the controller, which the output shows under this name.
    pub label: Option<&'static str>,
}

/// Collects nodes as expressions on [`Vector`]s are evaluated.
#[derive(Default)]
pub struct GraphBuilder(RefCell<Vec<Node>>);

/// A node, with the arithmetic operators.
#[derive(Clone, Copy)]
pub struct Vector<'g> {
    builder: &'g GraphBuilder,
    pub id: NodeId,
    pub length: usize,
}

/// What can be an operand: a [`Vector`], a number or a list of numbers.
pub trait Operand<'g> {
    fn into_vector(self, builder: &'g GraphBuilder) -> Vector<'g>;
}

/// A finished computation.
#[derive(Clone, Debug)]
pub struct Graph {
    pub nodes: Vec<Node>,
    /// The readings, which must all be finite.
    pub readings: NodeId,
    pub action: NodeId,
    pub next_state: Option<NodeId>,
}

impl GraphBuilder {
    pub fn add_input(&self, input: Input, length: usize) -> Vector<'_> {
        self.add_node(Operation::Input(input), &[], length)
    }

    pub fn concat<'g>(&'g self, parts: &[Vector<'g>]) -> Vector<'g> {
        match parts.iter().copied().filter(|part| part.length > 0).collect::<Vec<_>>()[..] {
            [only] => only,
            ref parts => self.add_node(Operation::Concat, parts, parts.iter().map(|part| part.length).sum()),
        }
    }

    pub fn finish(&self, readings: Vector, action: Vector, next_state: Option<Vector>) -> Graph {
        let next_state = next_state.map(|state| state.id);
        Graph { nodes: self.0.take(), readings: readings.id, action: action.id, next_state }
    }

    fn add_node(&self, operation: Operation, operands: &[Vector], length: usize) -> Vector<'_> {
        let mut nodes = self.0.borrow_mut();
        nodes.push(Node {
            operation,
            operands: operands.iter().map(|operand| operand.id).collect(),
            length,
            label: None,
        });
        Vector { builder: self, id: nodes.len() - 1, length }
    }
}

impl<'g> Vector<'g> {
    pub fn label(self, label: &'static str) -> Self {
        self.builder.0.borrow_mut()[self.id].label = Some(label);
        self
    }

    pub fn apply(self, function: Elementwise) -> Self {
        self.combine(function, &[])
    }

    pub fn max(self, other: impl Operand<'g>) -> Self {
        self.combine(Elementwise::Max, &[other.into_vector(self.builder)])
    }

    pub fn min(self, other: impl Operand<'g>) -> Self {
        self.combine(Elementwise::Min, &[other.into_vector(self.builder)])
    }

    pub fn clamp(self, low: impl Operand<'g>, high: impl Operand<'g>) -> Self {
        self.max(low).min(high)
    }

    /// `if_less` where `self < limit`, and `otherwise` elsewhere, NaN included.
    pub fn select_if_less(
        self,
        limit: impl Operand<'g>,
        if_less: impl Operand<'g>,
        otherwise: impl Operand<'g>,
    ) -> Self {
        let builder = self.builder;
        let others =
            [limit.into_vector(builder), if_less.into_vector(builder), otherwise.into_vector(builder)];
        self.combine(Elementwise::SelectIfLess, &others)
    }

    pub fn gather(self, indices: impl IntoIterator<Item = usize>) -> Self {
        let indices: Vec<usize> = indices.into_iter().collect();
        if indices.iter().copied().eq(0..self.length) {
            return self;
        }
        let length = indices.len();
        self.builder.add_node(Operation::Gather(indices), &[self], length)
    }

    pub fn slice(self, range: Range<usize>) -> Self {
        self.gather(range)
    }

    pub fn look_up(self, indices: Self) -> Self {
        self.builder.add_node(Operation::Lookup, &[self, indices], indices.length)
    }

    pub fn append(self, others: &[Self]) -> Self {
        self.builder.concat(&[&[self], others].concat())
    }

    pub fn sum(self) -> Self {
        self.builder.add_node(Operation::Sum, &[self], 1)
    }

    pub fn find_argmax(self) -> Self {
        self.builder.add_node(Operation::ArgMax, &[self], 1)
    }

    pub fn apply_layer(self, layer: LayerDescription) -> Self {
        let length = layer.biases.len();
        self.builder.add_node(Operation::Dense(layer), &[self], length)
    }

    pub fn sum_tiles(self, tiles: TileDescription) -> Self {
        let length = tiles.output_count;
        self.builder.add_node(Operation::SumTiles(tiles), &[self], length)
    }

    /// `operand` as a node of the same graph.
    pub fn lift(self, operand: impl Operand<'g>) -> Self {
        operand.into_vector(self.builder)
    }

    fn combine(self, function: Elementwise, others: &[Self]) -> Self {
        let operands = [&[self], others].concat();
        let length = operands.iter().map(|operand| operand.length).find(|&length| length != 1).unwrap_or(1);
        assert!(
            operands.iter().all(|operand| [1, length].contains(&operand.length)),
            "operand lengths differ"
        );
        self.builder.add_node(Operation::Elementwise(function), &operands, length)
    }
}

impl<'g> Operand<'g> for Vector<'g> {
    fn into_vector(self, _: &'g GraphBuilder) -> Self {
        self
    }
}

impl<'g> Operand<'g> for f64 {
    fn into_vector(self, builder: &'g GraphBuilder) -> Vector<'g> {
        vec![self].into_vector(builder)
    }
}

impl<'g> Operand<'g> for Vec<f64> {
    /// Numbers beyond the range of `f32` become its limits.
    fn into_vector(self, builder: &'g GraphBuilder) -> Vector<'g> {
        let values = self.iter().map(|&value| (value as f32).clamp(f32::MIN, f32::MAX)).collect();
        builder.add_node(Operation::Constant(values), &[], self.len())
    }
}

macro_rules! implement_operators {
    ($($operator:ident::$method:ident),*) => {$(
        impl<'g, T: Operand<'g>> $operator<T> for Vector<'g> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.combine(Elementwise::$operator, &[other.into_vector(self.builder)])
            }
        }
    )*};
}

implement_operators!(Add::add, Sub::sub, Mul::mul, Div::div);

impl Graph {
    /// For each node, the number of times that the outputs use it. An unused node has 0.
    pub fn count_uses(&self) -> Vec<usize> {
        let mut counts = vec![0; self.nodes.len()];
        for output in [self.readings, self.action].into_iter().chain(self.next_state) {
            counts[output] += 1;
        }
        for (id, node) in self.nodes.iter().enumerate().rev() {
            if counts[id] > 0 {
                node.operands.iter().for_each(|&operand| counts[operand] += 1);
            }
        }
        counts
    }

    /// The length of `input`, or 0 if the outputs do not use it.
    pub fn get_input_length(&self, input: Input) -> usize {
        let use_counts = self.count_uses();
        let is_input = |node: &&Node| matches!(node.operation, Operation::Input(other) if other == input);
        self.nodes
            .iter()
            .zip(use_counts)
            .filter(|(_, count)| *count > 0)
            .map(|(node, _)| node)
            .find(is_input)
            .map_or(0, |node| node.length)
    }
}
