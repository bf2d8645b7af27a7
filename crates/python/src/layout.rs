//! Members of a Gymnasium space, as flat lists of numbers. Each number is one *component*.

use numpy::{PyArray1, PyArrayDyn, PyArrayMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyList, PyMapping, PyTuple};
use serde::{Deserialize, Serialize};

use crate::convert::{Object, value_error};

/// The structure of a space, as `qlambda._spaces` describes it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Layout {
    Array(ArrayLayout),
    Tuple(Vec<Layout>),
    Dict(Vec<(String, Layout)>),
}

/// A `Box`, `Discrete`, `MultiDiscrete` or `MultiBinary` space. The bounds are flat and inclusive.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ArrayLayout {
    pub low: Vec<f64>,
    pub high: Vec<f64>,
    pub shape: Vec<usize>,
    /// The name of the NumPy type.
    pub dtype: String,
    /// Whether the values are labels without an order.
    pub is_categorical: bool,
    /// The indices of the components whose two bounds are the same point of a circle.
    #[serde(default)]
    pub periodic_indices: Vec<usize>,
}

impl Layout {
    /// The arrays of this layout, in the order of their components.
    pub fn list_arrays(&self) -> Vec<&ArrayLayout> {
        match self {
            Self::Array(array) => vec![array],
            Self::Tuple(parts) => parts.iter().flat_map(Self::list_arrays).collect(),
            Self::Dict(parts) => parts.iter().flat_map(|(_, part)| part.list_arrays()).collect(),
        }
    }

    /// Whether members of both layouts have the same keys and shapes.
    pub fn has_same_structure(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Array(left), Self::Array(right)) => {
                left.shape == right.shape && left.is_categorical == right.is_categorical
            }
            (Self::Tuple(left), Self::Tuple(right)) => {
                left.len() == right.len() && left.iter().zip(right).all(|(a, b)| a.has_same_structure(b))
            }
            (Self::Dict(left), Self::Dict(right)) => {
                left.len() == right.len()
                    && left.iter().zip(right).all(|(a, b)| a.0 == b.0 && a.1.has_same_structure(&b.1))
            }
            _ => false,
        }
    }

    /// Appends the components of `value`, which `name` identifies in errors. Returns whether its
    /// arrays have an extra first axis of length 1, as those of a batch of one member do.
    pub fn read(&self, name: &str, value: &Object<'_>, components: &mut Vec<f64>) -> PyResult<bool> {
        let mut has_batch_axis = true;
        match self {
            Self::Array(array) => return array.read(name, value, components),
            Self::Tuple(parts) => {
                if value.len().ok() != Some(parts.len()) {
                    let (value, count) = (value.repr()?, parts.len());
                    return Err(value_error(format_args!(
                        "`{name}` is {value}, but must have {count} items"
                    )));
                }
                for (part, item) in parts.iter().zip(value.try_iter()?) {
                    has_batch_axis &= part.read(name, &item?, components)?;
                }
            }
            Self::Dict(parts) => {
                for (key, part) in parts {
                    let missing = |_| value_error(format_args!("`{name}` has no key `{key}`"));
                    has_batch_axis &= part.read(key, &value.get_item(key).map_err(missing)?, components)?;
                }
            }
        }
        Ok(has_batch_axis)
    }

    /// Splits a batch into its members. It is a sequence of members, or has the form that vector
    /// environments use: the structure of one member, with an extra first axis on each array.
    pub fn split_batch<'py>(&self, batch: &Object<'py>) -> PyResult<Vec<Object<'py>>> {
        let py = batch.py();
        match self {
            Self::Array(_) => convert_to_array(batch)?.try_iter()?.collect(),
            Self::Tuple(parts) if batch.cast::<PyTuple>().is_ok_and(|items| items.len() == parts.len()) => {
                let columns =
                    parts.iter().zip(batch.try_iter()?).map(|(part, item)| part.split_batch(&item?));
                join_columns(columns, |row| Ok(PyTuple::new(py, row)?.into_any()))
            }
            Self::Dict(parts) if batch.cast::<PyMapping>().is_ok() => {
                let columns = parts.iter().map(|(key, part)| part.split_batch(&batch.get_item(key)?));
                join_columns(columns, |row| build_dict(py, parts, row))
            }
            _ => batch.try_iter()?.collect(),
        }
    }

    /// Builds a member, or a batch, from the arrays that `build_array` returns.
    pub fn build<'py>(
        &self,
        py: Python<'py>,
        build_array: &mut impl FnMut(&ArrayLayout) -> PyResult<Object<'py>>,
    ) -> PyResult<Object<'py>> {
        match self {
            Self::Array(array) => build_array(array),
            Self::Tuple(parts) => {
                let items = parts.iter().map(|part| part.build(py, build_array));
                Ok(PyTuple::new(py, items.collect::<PyResult<Vec<_>>>()?)?.into_any())
            }
            Self::Dict(parts) => {
                let items = parts.iter().map(|(_, part)| part.build(py, build_array));
                build_dict(py, parts, items.collect::<PyResult<_>>()?)
            }
        }
    }
}

impl ArrayLayout {
    /// Whether the components are whole numbers.
    pub fn is_integer(&self) -> bool {
        !self.dtype.starts_with("float")
    }

    /// Whether this is a `Discrete` space, whose members are Python integers.
    fn is_discrete(&self) -> bool {
        self.is_categorical && self.shape.is_empty()
    }

    fn read(&self, name: &str, value: &Object<'_>, components: &mut Vec<f64>) -> PyResult<bool> {
        if self.is_discrete()
            && let Ok(number) = value.extract::<i64>()
        {
            components.push(number as f64);
            return Ok(false);
        }
        let array = append_numbers(name, value, components)?;
        let shape = array.shape();
        if shape == self.shape {
            return Ok(false);
        }
        // A flat list and a column vector are unambiguous. A transposed matrix is not.
        let is_long = |length: &&usize| **length != 1;
        let is_flat = shape == [self.low.len()];
        if !is_flat && !shape.iter().filter(is_long).eq(self.shape.iter().filter(is_long)) {
            let (shape, expected) =
                (PyTuple::new(value.py(), shape)?, PyTuple::new(value.py(), &self.shape)?);
            return Err(value_error(format_args!(
                "`{name}` has shape {shape}, but must have shape {expected}"
            )));
        }
        Ok(shape.get(1..) == Some(&self.shape))
    }

    /// Builds one member from its `components`, or else a batch of `batch_size` members.
    pub fn write<'py>(
        &self,
        py: Python<'py>,
        components: &[f64],
        batch_size: Option<usize>,
    ) -> PyResult<Object<'py>> {
        if self.is_discrete() && batch_size.is_none() {
            return Ok((components[0] as i64).into_pyobject(py)?.into_any());
        }
        let array = match &*self.dtype {
            "float64" => PyArray1::from_slice(py, components).into_any(),
            "float32" => {
                let numbers: Vec<f32> = components.iter().map(|&number| number as f32).collect();
                PyArray1::from_slice(py, &numbers).into_any()
            }
            dtype => PyArray1::from_slice(py, components).call_method1("astype", (dtype,))?,
        };
        if batch_size.is_none() && self.shape.len() == 1 {
            return Ok(array);
        }
        let shape: Vec<usize> = batch_size.into_iter().chain(self.shape.iter().copied()).collect();
        array.call_method1("reshape", (PyList::new(py, shape)?,))
    }
}

/// Converts a number, or an array-like with one element.
pub fn read_number(name: &str, value: &Object<'_>) -> PyResult<f64> {
    if value.cast::<PyUntypedArray>().is_err()
        && let Ok(number) = value.extract()
    {
        return Ok(number);
    }
    let mut numbers = Vec::new();
    append_numbers(name, value, &mut numbers)?;
    match numbers[..] {
        [number] => Ok(number),
        _ => Err(value_error(format_args!("`{name}` is {}, but must be one number", value.repr()?))),
    }
}

/// Appends the elements of the array-like `value` in row-major order, and returns it as an array.
pub fn append_numbers<'py>(
    name: &str,
    value: &Object<'py>,
    numbers: &mut Vec<f64>,
) -> PyResult<Bound<'py, PyUntypedArray>> {
    // Gymnasium's usual type. Converting it here avoids a temporary array in every step.
    if let Ok(array) = value.cast::<PyArrayDyn<f32>>()
        && array.is_aligned()
        && array.is_c_contiguous()
    {
        numbers.extend(array.to_vec()?.into_iter().map(f64::from));
        return Ok(array.as_untyped().clone());
    }
    let array = convert_to_array(value).map_err(|error| {
        if error.is_instance_of::<PyException>(value.py()) {
            value_error(format_args!("`{name}` must be a number or an array of numbers: {error}"))
        } else {
            error
        }
    })?;
    numbers.extend(array.to_vec()?);
    Ok(array.as_untyped().clone())
}

/// Converts an array-like to an aligned, row-major array of `float64`.
pub fn convert_to_array<'py>(value: &Object<'py>) -> PyResult<Bound<'py, PyArrayDyn<f64>>> {
    static NUMPY_ARRAY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    if let Ok(array) = value.cast::<PyArrayDyn<f64>>()
        && array.is_aligned()
        && array.is_c_contiguous()
    {
        return Ok(array.clone());
    }
    let py = value.py();
    let array = NUMPY_ARRAY.import(py, "numpy", "array")?.call1((value, numpy::dtype::<f64>(py)))?;
    let array = array.cast_into::<PyArrayDyn<f64>>()?;
    if array.is_c_contiguous() { Ok(array) } else { array.cast_array(false) }
}

/// Builds one member from each row of `columns`.
fn join_columns<'py>(
    columns: impl Iterator<Item = PyResult<Vec<Object<'py>>>>,
    build_member: impl Fn(Vec<Object<'py>>) -> PyResult<Object<'py>>,
) -> PyResult<Vec<Object<'py>>> {
    let columns: Vec<_> = columns.collect::<PyResult<_>>()?;
    let row_count = columns.first().map_or(0, Vec::len);
    if columns.iter().any(|column| column.len() != row_count) {
        return Err(value_error("the arrays of a batch must have the same length"));
    }
    (0..row_count)
        .map(|row| build_member(columns.iter().map(|column| column[row].clone()).collect()))
        .collect()
}

fn build_dict<'py>(
    py: Python<'py>,
    parts: &[(String, Layout)],
    items: Vec<Object<'py>>,
) -> PyResult<Object<'py>> {
    let dict = PyDict::new(py);
    for ((key, _), item) in parts.iter().zip(items) {
        dict.set_item(key, item)?;
    }
    Ok(dict.into_any())
}
