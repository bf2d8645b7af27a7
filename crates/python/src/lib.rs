//! `qlambda._native`, which the Python package wraps. It converts values and errors, and no more.

mod adapter;
mod agent;
mod codec;
mod controller;
mod convert;
mod environment;
mod experiment;
mod fit;
mod layout;
mod lock;
mod overlap;
mod problem;
mod solve;
mod state;
mod table;
mod training;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    #[pymodule_export]
    use crate::agent::Agent;
    #[pymodule_export]
    use crate::codec::is_finite_layout;
    #[pymodule_export]
    use crate::controller::Controller;
    #[pymodule_export]
    use crate::experiment::{measure_run, run_experiment, tune_settings};
    #[pymodule_export]
    use crate::fit::fit_log;
    #[pymodule_export]
    use crate::problem::Problem;
    #[pymodule_export]
    use crate::solve::Model;
    #[pymodule_export]
    use crate::table::{
        find_action_index, find_state_index, get_action_values, get_table_shape, list_members, set_advice,
        set_heuristic, set_initial_values, set_similarity,
    };
}
