//! Observations, actions and masks, between Gymnasium's spaces and the learners' two kinds of space.

use mdp_core::{Dimension, Space};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::convert::{Object, value_error};
use crate::layout::{ArrayLayout, Layout, append_numbers};

/// The most combinations of integer actions that a network has one output each for.
const MAX_ENUMERATED_ACTIONS: usize = 128;
/// The most categories of a component that is one-hot encoded.
const MAX_ONE_HOT_LENGTH: usize = 1 << 16;

/// How a learner sees the members of a space.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Encoding {
    /// One number for each combination of integer components. The last component varies fastest.
    Index,
    /// A vector of inputs, as `gymnasium.spaces.flatten` returns it.
    ObservationVector,
    /// A continuous action, from which integer components are rounded.
    ActionVector,
}

impl Encoding {
    /// The encoding of the actions of a neural learner.
    pub fn select_for_actions(layout: &Layout) -> Self {
        let components = list_components(layout);
        let is_enumerated = match &components[..] {
            [component] if component.is_categorical => true,
            _ => {
                components.iter().all(Component::is_finite)
                    && count_members(&components) <= MAX_ENUMERATED_ACTIONS
            }
        };
        if is_enumerated { Self::Index } else { Self::ActionVector }
    }
}

#[derive(Clone, Copy, Debug)]
struct Component {
    range: Dimension,
    is_integer: bool,
    is_categorical: bool,
}

/// How one component appears in a vector.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Mapping {
    Identity,
    /// Not at all: it has only one value.
    Constant,
    /// As a real number, which is rounded.
    Rounded,
    /// As one number in [0, 1] for each category. The largest selects the category.
    OneHot,
}

impl Component {
    fn is_finite(&self) -> bool {
        self.is_integer && self.range.is_bounded() && self.range.low <= self.range.high
    }

    fn count_values(&self) -> usize {
        (self.range.high - self.range.low + 1.0) as usize
    }

    /// The index of `value` among the values of an integer component.
    fn find_index(&self, name: &str, value: f64) -> PyResult<usize> {
        let Dimension { low, high, .. } = self.range;
        if (low..=high).contains(&value) && value as i64 as f64 == value {
            return Ok((value - low) as usize);
        }
        Err(value_error(format_args!("`{name}` contains {value}, but must be an integer in [{low}, {high}]")))
    }

    fn select_mapping(&self, encoding: Encoding) -> Mapping {
        match encoding {
            Encoding::ObservationVector if self.is_categorical => Mapping::OneHot,
            Encoding::ActionVector if self.range.low == self.range.high => Mapping::Constant,
            Encoding::ActionVector if self.is_categorical && self.count_values() > 2 => Mapping::OneHot,
            Encoding::ActionVector if self.is_integer => Mapping::Rounded,
            _ => Mapping::Identity,
        }
    }
}

/// Converts the members of one space to and from flat vectors. An index is a vector of one number.
#[derive(Clone, Debug)]
pub struct SpaceCodec {
    layout: Layout,
    encoding: Encoding,
    components: Vec<(Component, Mapping)>,
    /// Whether every mapping is [`Mapping::Identity`].
    is_identity: bool,
}

impl SpaceCodec {
    /// Fails if `layout`, which `name` identifies in errors, has no such `encoding`.
    pub fn new(name: &str, layout: Layout, encoding: Encoding) -> PyResult<Self> {
        let is_consistent = |array: &&ArrayLayout| {
            let length = array.shape.iter().copied().fold(1, usize::saturating_mul);
            array.low.len() == length && array.high.len() == length
        };
        if !layout.list_arrays().iter().all(is_consistent) {
            return Err(value_error(format_args!("the bounds of `{name}` do not match its shape")));
        }
        let components: Vec<_> = list_components(&layout)
            .into_iter()
            .map(|component| (component, component.select_mapping(encoding)))
            .collect();
        for (component, mapping) in &components {
            if encoding == Encoding::Index && !component.is_finite() {
                let message = format!("Tabular needs a finite `{name}`; for real numbers, use NeuralQ");
                return Err(PyTypeError::new_err(message));
            }
            let count = component.count_values();
            if *mapping == Mapping::OneHot && !(1..=MAX_ONE_HOT_LENGTH).contains(&count) {
                return Err(value_error(format_args!(
                    "`{name}` has {count} categories, but NeuralQ takes 1 to {MAX_ONE_HOT_LENGTH}; use Tabular"
                )));
            }
        }
        let is_identity = components.iter().all(|(_, mapping)| *mapping == Mapping::Identity);
        Ok(Self { layout, encoding, components, is_identity })
    }

    /// The codec whose members are those of the learners' `space`: integers or flat arrays.
    pub fn from_space(name: &str, space: &Space, vector_encoding: Encoding) -> PyResult<Self> {
        let (array, encoding) = match space {
            Space::Discrete(count) => {
                let (low, high) = (vec![0.0], vec![*count as f64 - 1.0]);
                let dtype = "int64".into();
                let array = ArrayLayout {
                    low,
                    high,
                    shape: vec![],
                    dtype,
                    is_categorical: true,
                    periodic_indices: vec![],
                };
                (array, Encoding::Index)
            }
            _ => {
                let dimensions = space.dimensions(name).map_err(value_error)?;
                let array = ArrayLayout {
                    low: dimensions.iter().map(|dimension| dimension.low).collect(),
                    high: dimensions.iter().map(|dimension| dimension.high).collect(),
                    shape: vec![dimensions.len()],
                    dtype: "float64".into(),
                    is_categorical: false,
                    periodic_indices: (0..dimensions.len())
                        .filter(|&index| dimensions[index].periodic)
                        .collect(),
                };
                (array, vector_encoding)
            }
        };
        Self::new(name, Layout::Array(array), encoding)
    }

    pub fn get_layout(&self) -> &Layout {
        &self.layout
    }

    pub fn get_encoding(&self) -> Encoding {
        self.encoding
    }

    /// Whether the components of a member are exactly the numbers that the learner uses.
    pub fn is_transparent(&self) -> bool {
        match (self.encoding, &self.components[..]) {
            (Encoding::Index, [(component, _)]) => component.range.low == 0.0,
            (Encoding::Index, _) => false,
            _ => self.is_identity,
        }
    }

    /// Whether both codecs encode the same members alike. Bounds are compared in single precision.
    pub fn is_equivalent(&self, other: &Self) -> bool {
        let list_bounds = |codec: &Self| -> Vec<_> {
            let round = |(component, mapping): &(Component, Mapping)| {
                let range = widen_constant(component.range, *mapping, codec.encoding);
                (range.low as f32, range.high as f32, *mapping)
            };
            codec.components.iter().map(round).collect()
        };
        // An index depends only on the order of the components, as in a `Tuple` and a `MultiDiscrete`.
        let is_ordered =
            |codec: &Self| codec.encoding == Encoding::Index && !matches!(codec.layout, Layout::Dict(_));
        ((is_ordered(self) && is_ordered(other)) || self.layout.has_same_structure(&other.layout))
            && list_bounds(self) == list_bounds(other)
    }

    /// The space that the learner sees.
    pub fn build_space(&self) -> Space {
        if self.encoding == Encoding::Index {
            return Space::Discrete(count_members(self.components.iter().map(|(component, _)| component)));
        }
        let mut dimensions = Vec::new();
        for &(component, mapping) in &self.components {
            let range = component.range;
            match mapping {
                Mapping::Identity => dimensions.push(widen_constant(range, mapping, self.encoding)),
                Mapping::Constant => {}
                Mapping::Rounded => dimensions.push(Dimension::new(range.low - 0.5, range.high + 0.5)),
                Mapping::OneHot => {
                    dimensions.extend(vec![Dimension::new(0.0, 1.0); component.count_values()])
                }
            }
        }
        Space::Continuous(dimensions)
    }

    /// Replaces `encoded` with the encoding of `value`, which `name` identifies in errors. Returns
    /// whether `value` has the shape of a batch of one member.
    pub fn encode(&self, name: &str, value: &Object<'_>, encoded: &mut Vec<f64>) -> PyResult<bool> {
        encoded.clear();
        let has_batch_axis = self.layout.read(name, value, encoded)?;
        let component_count = self.components.len();
        if self.encoding == Encoding::Index {
            let mut index = 0;
            for ((component, _), &value) in self.components.iter().zip(&*encoded) {
                index = index * component.count_values() + component.find_index(name, value)?;
            }
            encoded.push(index as f64);
        } else if self.is_identity {
            return Ok(has_batch_axis);
        } else {
            for (position, (component, mapping)) in self.components.iter().enumerate() {
                let value = encoded[position];
                match mapping {
                    Mapping::Identity | Mapping::Rounded => encoded.push(value),
                    Mapping::Constant => {}
                    Mapping::OneHot => {
                        let category = component.find_index(name, value)?;
                        encoded
                            .extend((0..component.count_values()).map(|index| f64::from(index == category)));
                    }
                }
            }
        }
        encoded.drain(..component_count);
        Ok(has_batch_axis)
    }

    /// The member that `encoded` stands for.
    pub fn decode<'py>(&self, py: Python<'py>, encoded: &[f64]) -> PyResult<Object<'py>> {
        let mut components = Vec::new();
        let mut remaining = if self.is_transparent() {
            encoded
        } else {
            self.append_components(encoded, &mut components);
            &components
        };
        self.layout.build(py, &mut |array| {
            let numbers = remaining.split_off(..array.low.len());
            array.write(py, numbers.ok_or_else(|| value_error("the policy does not match its space"))?, None)
        })
    }

    /// The batch of `batch_size` members whose components [`append_components`](Self::append_components) wrote.
    pub fn build_batch<'py>(
        &self,
        py: Python<'py>,
        components: &[f64],
        batch_size: usize,
    ) -> PyResult<Object<'py>> {
        let mut offset = 0;
        self.layout.build(py, &mut |array| {
            let rows = components.chunks_exact(self.components.len());
            let column: Vec<f64> = rows.flat_map(|row| &row[offset..][..array.low.len()]).copied().collect();
            offset += array.low.len();
            array.write(py, &column, Some(batch_size))
        })
    }

    /// Appends the components of the member that `encoded` stands for.
    pub fn append_components(&self, encoded: &[f64], components: &mut Vec<f64>) {
        if self.encoding == Encoding::Index {
            let start = components.len();
            let digits = self.iter_digits(encoded[0] as usize);
            components.extend(digits.map(|(component, digit)| component.range.low + digit as f64));
            components[start..].reverse();
            return;
        }
        let mut numbers = encoded.iter().copied();
        for (component, mapping) in &self.components {
            let Dimension { low, high, .. } = component.range;
            components.push(match mapping {
                Mapping::Identity => numbers.next().unwrap_or(low),
                Mapping::Constant => low,
                Mapping::Rounded => numbers.next().map_or(low, f64::round).min(high).max(low),
                Mapping::OneHot => {
                    let scores = numbers.by_ref().take(component.count_values()).enumerate();
                    low + scores.max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(category, _)| category) as f64
                }
            });
        }
    }

    /// Whether the action `relaxed`, whose integer components have yet to be rounded, decodes as `encoded` does.
    pub fn rounds_to(&self, relaxed: &[f64], encoded: &[f64]) -> bool {
        let decode = |encoded| {
            let mut components = Vec::new();
            self.append_components(encoded, &mut components);
            components.into_iter().map(|component| component as f32)
        };
        !self.is_identity && relaxed.len() == encoded.len() && decode(relaxed).eq(decode(encoded))
    }

    /// The indices of the actions that `mask` allows. It has one truth value for each value of each
    /// component, in one array or in a tuple with one array for each component.
    pub fn read_mask(&self, name: &str, mask: &Object<'_>) -> PyResult<Vec<usize>> {
        if self.encoding != Encoding::Index {
            return Err(value_error(format_args!(
                "`{name}` needs a Discrete action space, or one of at most {MAX_ENUMERATED_ACTIONS} combinations"
            )));
        }
        let mut flags = Vec::new();
        match mask.cast::<PyTuple>() {
            Ok(parts) => {
                parts.iter().try_for_each(|part| append_numbers(name, &part, &mut flags).map(drop))?
            }
            Err(_) => drop(append_numbers(name, mask, &mut flags)?),
        }
        let components = self.components.iter().map(|(component, _)| component);
        let (length, expected) =
            (flags.len(), components.clone().map(Component::count_values).sum::<usize>());
        if length != expected {
            return Err(value_error(format_args!("`{name}` has {length} entries, but must have {expected}")));
        }
        if let Some(flag) = flags.iter().find(|&&flag| flag != 0.0 && flag != 1.0) {
            return Err(value_error(format_args!("`{name}` contains {flag}, but must contain truth values")));
        }
        let is_allowed = |&action: &usize| {
            let mut offset = length;
            self.iter_digits(action).all(|(component, digit)| {
                offset -= component.count_values();
                flags[offset + digit] == 1.0
            })
        };
        Ok((0..count_members(components)).filter(is_allowed).collect())
    }

    /// The mixed-radix digits of `index`, from the last component to the first.
    fn iter_digits(&self, mut index: usize) -> impl Iterator<Item = (&Component, usize)> {
        self.components.iter().rev().map(move |(component, _)| {
            let digit = index % component.count_values();
            index /= component.count_values();
            (component, digit)
        })
    }
}

/// Whether the space that `layout` describes has a finite number of members.
#[pyfunction]
pub fn is_finite_layout(layout: &Object<'_>) -> PyResult<bool> {
    Ok(list_components(&pythonize::depythonize(layout)?).iter().all(Component::is_finite))
}

fn list_components(layout: &Layout) -> Vec<Component> {
    let mut components = Vec::new();
    for array in layout.list_arrays() {
        components.extend(array.low.iter().zip(&array.high).enumerate().map(|(index, (&low, &high))| {
            Component {
                range: Dimension { low, high, periodic: array.periodic_indices.contains(&index) },
                is_integer: array.is_integer(),
                is_categorical: array.is_categorical,
            }
        }));
    }
    components
}

fn count_members<'a>(components: impl IntoIterator<Item = &'a Component>) -> usize {
    components.into_iter().map(Component::count_values).fold(1, usize::saturating_mul)
}

/// An input with `low == high` has no range to be scaled by, so the learner sees it as unbounded.
fn widen_constant(range: Dimension, mapping: Mapping, encoding: Encoding) -> Dimension {
    let is_input = encoding == Encoding::ObservationVector && mapping == Mapping::Identity;
    if is_input && range.low == range.high { Dimension::unbounded() } else { range }
}
