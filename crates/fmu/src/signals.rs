//! The table that holds the value of every name in a plant file.

use std::collections::BTreeMap;
use std::ops::Range;

use mdp_core::Dimension;

use crate::description::{ModelDescription, ScalarType, Variable};

/// The index of the simulation time.
pub const TIME_INDEX: usize = 0;
const MAX_ARRAY_LENGTH: usize = 1 << 20;

/// A variable of the FMU that the plant file uses.
#[derive(Clone, Debug)]
pub struct Port {
    pub variable: Variable,
    pub scalar_type: ScalarType,
    /// Where its elements are among the signals.
    pub indices: Range<usize>,
    /// Whether an action sets it before each step.
    pub is_action: bool,
    /// Whether it is set before each episode.
    pub is_randomised: bool,
}

/// The signals of a plant: the time, the names that only the plant file defines, and the FMU's variables.
#[derive(Clone, Debug)]
pub struct SignalTable {
    /// The value of each signal before anything is set or read.
    pub start_values: Vec<f64>,
    /// The range of each signal, as far as it is declared.
    pub ranges: Vec<Dimension>,
    pub ports: Vec<Port>,
    own_names: BTreeMap<String, usize>,
}

impl SignalTable {
    pub fn new() -> Self {
        Self {
            start_values: vec![0.0],
            ranges: vec![Dimension::unbounded()],
            ports: vec![],
            own_names: BTreeMap::new(),
        }
    }

    /// Adds a signal that the FMU does not have, such as a set point.
    pub fn define_name(&mut self, name: &str) -> usize {
        let index = self.start_values.len();
        self.start_values.push(0.0);
        self.ranges.push(Dimension::unbounded());
        self.own_names.insert(name.into(), index);
        index
    }

    /// The index of the signal `name`.
    pub fn resolve_name(&mut self, model: &ModelDescription, name: &str) -> Result<usize, String> {
        if let Some(&index) = self.own_names.get(name) {
            return Ok(index);
        }
        match self.resolve_variable(model, name)? {
            Some((index, _)) => Ok(index),
            None if name == "time" => Ok(TIME_INDEX),
            None => Err(self.describe_unknown(model, name)),
        }
    }

    /// The index of the signal for the FMU's variable or array element `name`, and its port.
    pub fn resolve_variable(
        &mut self,
        model: &ModelDescription,
        name: &str,
    ) -> Result<Option<(usize, &mut Port)>, String> {
        let Some((variable, offset)) = find_element(model, name)? else { return Ok(None) };
        let scalar_type =
            variable.scalar_type.ok_or_else(|| format!("the variable {name:?} is not a number"))?;
        let existing = self.ports.iter().position(|port| port.variable.name == variable.name);
        let port_index = existing.unwrap_or_else(|| {
            let (first, length) = (self.start_values.len(), variable.shape.iter().product::<usize>());
            // One start value applies to every element of an array.
            self.start_values
                .extend(variable.start.iter().cycle().chain(std::iter::repeat(&0.0)).take(length));
            let range = Dimension::new(
                variable.min.unwrap_or(f64::NEG_INFINITY),
                variable.max.unwrap_or(f64::INFINITY),
            );
            self.ranges.resize(first + length, range);
            let (variable, indices) = (variable.clone(), first..first + length);
            self.ports.push(Port { variable, scalar_type, indices, is_action: false, is_randomised: false });
            self.ports.len() - 1
        });
        let port = &mut self.ports[port_index];
        Ok(Some((port.indices.start + offset, port)))
    }

    /// The message for a `name` that is not a signal, with the nearest that is.
    pub fn describe_unknown(&self, model: &ModelDescription, name: &str) -> String {
        let names = model.variables.iter().map(|variable| &variable.name).chain(self.own_names.keys());
        let nearest = files::find_nearest_name(name, names.filter(|known| *known != name));
        let hint = nearest.map_or("expressions use its variables and the names in `[randomization]`, and `qlambda inspect` lists the variables".into(), |known| {
            format!("did you mean `{}`?", known.escape_debug())
        });
        format!("the FMU has no variable `{}`; {hint}", name.escape_debug())
    }
}

/// The variable `name`, or the array and the row-major offset of an element such as `x[2,1]`.
fn find_element<'a>(
    model: &'a ModelDescription,
    name: &str,
) -> Result<Option<(&'a Variable, usize)>, String> {
    let remove_spaces = |text: &'_ str| text.replace(' ', "");
    let find_variable = |name: &str| {
        let exact = model.variables.iter().find(|variable| variable.name == name);
        exact.or_else(|| {
            model.variables.iter().find(|variable| remove_spaces(&variable.name) == remove_spaces(name))
        })
    };
    let (variable, subscripts) = match (find_variable(name), name.trim_suffix("]").rsplit_once('[')) {
        (Some(variable), _) => (variable, vec![]),
        (None, Some((array, subscripts))) if let Some(variable) = find_variable(array) => {
            (variable, subscripts.split(',').map(|text| text.trim().parse().unwrap_or(0)).collect())
        }
        (None, _) => return Ok(None),
    };
    let shape = &variable.shape;
    if shape.iter().fold(1_usize, |product, &length| product.saturating_mul(length)) > MAX_ARRAY_LENGTH {
        return Err(format!(
            "the array {:?} exceeds the limit of {MAX_ARRAY_LENGTH} elements",
            variable.name
        ));
    }
    let is_in_range =
        subscripts.iter().zip(shape).all(|(subscript, &length)| (1..=length).contains(subscript));
    if subscripts.len() != shape.len() || !is_in_range {
        return Err(format!(
            "{name:?} is not an element of {:?}, whose shape is {shape:?}; indices start at 1",
            variable.name
        ));
    }
    let offset =
        subscripts.iter().zip(shape).fold(0, |offset, (subscript, length)| offset * length + subscript - 1);
    Ok(Some((variable, offset)))
}
