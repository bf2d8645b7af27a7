//! Finite models and their exact solution. Long work runs in a thread pool that Ctrl-C cancels.

use std::path::PathBuf;

use files::Loader;
use formats::model::{ModelFile, ReadOptions};
use mdp_core::finite::{Arrays, ModelError, NamedRewards, Names, Objective, Rewards};
use numpy::{PyArray1, PyArrayMethods, PyReadonlyArray1};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use session::Error;
use session::solving::{Answer, SolveOptions, load_model, solve_model};
use tabular::exact::{Direction, Solution};

use crate::convert::{convert_notes, run_cancellable, session_error, value_error};

/// From `qlambda._solve.Options`.
#[derive(FromPyObject)]
pub struct Options<'py> {
    discount: Option<f64>,
    horizon: Option<usize>,
    average: bool,
    reach: Vec<String>,
    avoid: Vec<String>,
    until: Vec<String>,
    objective: Option<String>,
    minimise: Option<bool>,
    constraint: Option<String>,
    start: Vec<String>,
    policy: Option<PyReadonlyArray1<'py, i64>>,
    explain: bool,
    tolerance: Option<f64>,
    method: Option<String>,
}

impl From<Options<'_>> for SolveOptions {
    fn from(options: Options<'_>) -> Self {
        let import_policy = |policy: PyReadonlyArray1<'_, i64>| {
            policy.as_array().iter().map(|&action| usize::try_from(action).ok()).collect()
        };
        Self {
            discount: options.discount,
            horizon: options.horizon,
            average: options.average,
            reach: options.reach,
            avoid: options.avoid,
            until: options.until,
            objective: options.objective,
            direction: options
                .minimise
                .map(|minimise| if minimise { Direction::Minimise } else { Direction::Maximise }),
            constraint: options.constraint,
            start: options.start,
            policy: options.policy.map(import_policy),
            explain: options.explain,
            tolerance: options.tolerance,
            method: options.method,
        }
    }
}

/// From `qlambda._sparse.SparseRows`.
#[derive(FromPyObject)]
pub struct SparseRows<'py> {
    state_count: usize,
    action_count: usize,
    state_names: Option<Vec<String>>,
    action_names: Option<Vec<String>>,
    first_choice: PyReadonlyArray1<'py, u32>,
    choice_actions: PyReadonlyArray1<'py, u32>,
    choice_rows: PyReadonlyArray1<'py, u32>,
    first_outcome: PyReadonlyArray1<'py, u32>,
    successors: PyReadonlyArray1<'py, u32>,
    probabilities: PyReadonlyArray1<'py, f64>,
    rewards: Vec<(String, PyReadonlyArray1<'py, f64>)>,
    terminal: Option<PyReadonlyArray1<'py, bool>>,
    start: Vec<(usize, f64)>,
}

impl SparseRows<'_> {
    /// Copies the rows in the order of the choices.
    fn into_arrays(self) -> PyResult<Arrays> {
        let offsets = self.first_outcome.as_slice()?;
        let (successors, probabilities) = (self.successors.as_slice()?, self.probabilities.as_slice()?);
        let outcome_count = successors.len();
        let mut arrays = Arrays {
            states: self.state_names.map_or(Names::numbered(self.state_count), Names::from_iter),
            actions: self.action_names.map_or(Names::numbered(self.action_count), Names::from_iter),
            first_choice: self.first_choice.to_vec()?,
            choice_actions: self.choice_actions.as_slice()?.iter().map(|&action| action as usize).collect(),
            terminal: self.terminal.as_ref().map_or(Ok(Vec::new()), |flags| flags.to_vec())?,
            start: self.start,
            ..Arrays::new(
                0,
                0,
                vec![0],
                Vec::with_capacity(outcome_count),
                Vec::with_capacity(outcome_count),
                Rewards::Absent,
            )
        };
        for &row in self.choice_rows.as_slice()? {
            let outcomes = offsets
                .get(row as usize..)
                .and_then(<[u32]>::first_chunk)
                .map(|&[start, end]| start as usize..end as usize);
            let row = outcomes
                .and_then(|outcomes| successors.get(outcomes.clone()).zip(probabilities.get(outcomes)));
            let (row_successors, row_probabilities) =
                row.ok_or_else(|| value_error("the sparse matrix's `indptr` does not fit its entries"))?;
            arrays.successors.extend(row_successors);
            arrays.probabilities.extend(row_probabilities);
            arrays.first_outcome.push(arrays.successors.len() as u32);
        }
        let find_objective =
            |name: &str| Objective::from_name(name).filter(|objective| objective.name() == name);
        let has_default = self.rewards.iter().filter_map(|(name, _)| find_objective(name)).count() == 1;
        for (name, amounts) in self.rewards {
            let amounts = amounts.to_vec()?;
            let rewards = if self.terminal.is_some() {
                Rewards::PerOutcome(amounts)
            } else {
                Rewards::PerChoice(amounts)
            };
            match find_objective(&name) {
                Some(objective) if has_default => (arrays.objective, arrays.rewards) = (objective, rewards),
                _ => arrays.named_rewards.push(NamedRewards { name, rewards }),
            }
        }
        Ok(arrays)
    }
}

/// A validated finite model.
#[pyclass(frozen, module = "qlambda._native")]
pub struct Model(ModelFile);

#[pymethods]
impl Model {
    #[new]
    fn new(py: Python<'_>, rows: SparseRows<'_>, rescale: bool) -> PyResult<Self> {
        let arrays = rows.into_arrays()?;
        py.detach(|| ModelFile::from_arrays(arrays, rescale)).map(Self).map_err(|error| match error {
            ModelError::Sum { .. } => {
                value_error(format_args!("{error}; if they are rounded or are weights, pass `rescale=True`"))
            }
            _ => value_error(error),
        })
    }

    /// Reads a file, or builds a built-in model.
    #[staticmethod]
    fn load(py: Python<'_>, source: PathBuf, rescale: bool) -> PyResult<Self> {
        run_cancellable(py, |cancellation| {
            let options = ReadOptions { rescale, cancellation: cancellation.clone() };
            load_model(&source, &Loader::default(), &options).map(Self).map_err(session_error)
        })
    }

    #[getter]
    fn states(&self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        export_names(py, self.0.mdp.state_names())
    }

    #[getter]
    fn actions(&self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        export_names(py, self.0.mdp.action_names())
    }

    fn read_policy<'py>(&self, py: Python<'py>, path: PathBuf) -> PyResult<Bound<'py, PyArray1<i64>>> {
        let policy = py.detach(|| formats::model::load_policy(path, &Loader::default(), &self.0.mdp));
        Ok(export_policy(py, &policy.map_err(|error| session_error(Error::input(error)))?))
    }

    /// The state and the action of every choice.
    fn list_choices<'py>(&self, py: Python<'py>) -> [Bound<'py, PyArray1<usize>>; 2] {
        let mdp = &self.0.mdp;
        let states = (0..mdp.states()).flat_map(|state| mdp.choices(state).map(move |_| state));
        [
            PyArray1::from_iter(py, states),
            PyArray1::from_iter(py, (0..mdp.choice_count()).map(|choice| mdp.action(choice))),
        ]
    }

    fn solve<'py>(&self, py: Python<'py>, options: Options<'py>) -> PyResult<Bound<'py, PyDict>> {
        let options = options.into();
        let answer = run_cancellable(py, |cancellation| {
            solve_model(&self.0, &options, cancellation).map_err(session_error)
        })?;
        let fields = export_solution(py, &answer, &answer.optimal)?;
        fields.set_item(
            "current",
            answer.current.as_ref().map(|current| export_solution(py, &answer, current)).transpose()?,
        )?;
        let notes: Vec<_> = answer.notes.into_iter().chain(self.0.describe_terminal_states()).collect();
        fields.set_item("notes", convert_notes(py, &notes)?)?;
        fields.set_item("terminal_states", PyArray1::from_iter(py, self.0.mdp.terminal_states()))?;
        Ok(fields)
    }
}

/// Names that are the indices are exported as their count, since Python's strings are expensive.
fn export_names(py: Python<'_>, names: &Names) -> PyResult<Py<PyAny>> {
    let mut buffer = core::fmt::NumBuffer::new();
    if names.is_numbered()
        || names.iter().enumerate().all(|(index, name)| name == index.format_into(&mut buffer))
    {
        names.count().into_py_any(py)
    } else {
        names.iter().collect::<Vec<_>>().into_py_any(py)
    }
}

fn export_policy<'py>(py: Python<'py>, policy: &[Option<usize>]) -> Bound<'py, PyArray1<i64>> {
    PyArray1::from_iter(py, policy.iter().map(|action| action.map_or(-1, |action| action as i64)))
}

fn export_solution<'py>(
    py: Python<'py>,
    answer: &Answer<'_>,
    solution: &Solution,
) -> PyResult<Bound<'py, PyDict>> {
    let export = |numbers: &[f64]| PyArray1::from_slice(py, numbers);
    let fields = PyDict::new(py);
    fields.set_item("values", export(&solution.values))?;
    fields.set_item("policy", export_policy(py, &solution.policy))?;
    fields.set_item("error_bound", solution.error_bound)?;
    fields.set_item("is_minimised", solution.direction == Direction::Minimise)?;
    fields.set_item("method", answer.get_method_name(solution))?;
    fields.set_item("start_value", solution.start_value.filter(|_| answer.has_start()))?;
    if let Some(gains) = &solution.gains {
        fields.set_item("gain", answer.get_gain(solution))?;
        fields.set_item("gains", export(gains))?;
    }
    if !solution.stages.is_empty() {
        let stages = solution.stages.iter();
        fields.set_item(
            "stage_values",
            stages.clone().map(|stage| export(&stage.values)).collect::<Vec<_>>(),
        )?;
        fields.set_item(
            "stage_policies",
            stages.map(|stage| export_policy(py, &stage.policy)).collect::<Vec<_>>(),
        )?;
    }
    if let Some(constrained) = &solution.constrained {
        fields.set_item("shadow_price", constrained.shadow_price)?;
        fields.set_item("constraint_total", constrained.total)?;
        fields.set_item("action_probabilities", constrained.probabilities.as_deref().map(export))?;
        let mixture =
            constrained.mixture.iter().map(|(probability, policy)| (probability, export_policy(py, policy)));
        fields.set_item("mixture", mixture.collect::<Vec<_>>())?;
    }
    if let Some(explanation) = &solution.explanation {
        let margins = explanation.margins.iter().map(|margin| margin.unwrap_or(f64::NAN));
        fields.set_item("action_values", export(&explanation.action_values))?;
        fields.set_item("margins", PyArray1::from_iter(py, margins))?;
        fields.set_item("visits", export(&explanation.visits))?;
        fields.set_item("totals", &explanation.totals)?;
    }
    Ok(fields)
}
