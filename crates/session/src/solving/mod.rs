//! Exact solving as the command and Python offer it: from options to a query, and on to an answer with
//! its notes.
//!
//! ```
//! use session::solving::{SolveOptions, load_model, solve_model};
//!
//! let model = load_model("FrozenLake-v1".as_ref(), &Default::default(), &Default::default())?;
//! let options = SolveOptions { reach: vec!["15".into()], ..SolveOptions::default() };
//! let answer = solve_model(&model, &options, &Default::default())?;
//! assert!((answer.optimal.values[0] - 14.0 / 17.0).abs() < 1e-6);
//! # Ok::<(), session::Error>(())
//! ```

mod answer;
mod options;

use std::path::Path;

use files::Loader;
use formats::Kind;
use formats::model::{ModelFile, ReadOptions};

pub use self::answer::{Answer, solve_model};
pub use self::options::SolveOptions;
use crate::catalogue::list_families;
use crate::error::{Error, Result};
use crate::family::build_model;
use crate::suggestion::describe_unknown;

/// Reads a model file or, if there is no such file, builds the built-in model of that name.
pub fn load_model(source: &Path, loader: &Loader, options: &ReadOptions) -> Result<ModelFile> {
    let name = source.to_string_lossy();
    let reject_problem =
        || Error::Problem(format!("{name} is not a finite model; use `qlambda train {name}`"));
    if Kind::of(source).is_some_and(|kind| kind != Kind::Model) {
        return Err(reject_problem());
    }
    if !source.exists() {
        if let Some(mdp) = build_model(&name) {
            return Ok(ModelFile { mdp: mdp?, discount: None, notes: Vec::new() });
        }
        let problems: Vec<_> =
            list_families().flat_map(|family| family.problems).map(|(problem, _)| problem).collect();
        if problems.iter().any(|problem| problem.eq_ignore_ascii_case(&name)) {
            return Err(reject_problem());
        }
        if !name.contains(['.', '/', '\\']) {
            let models = problems.into_iter().filter(|problem| build_model(problem).is_some());
            return Err(Error::Problem(describe_unknown("file or model", &name, models)));
        }
    }
    formats::model::load(source, loader, options).map_err(Error::input)
}
