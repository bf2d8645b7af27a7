//! Finite models, and policies for them.
//!
//! ```
//! # let directory = tempfile::tempdir()?;
//! # let path = directory.path().join("machine.csv");
//! let table = "State;Action;Next state;Probability;Reward\n\
//!              working;run;working;90%;10\n\
//!              working;run;broken;10%;-2,5\n";
//! std::fs::write(&path, table)?;
//! let mdp = formats::model::read(&path)?.mdp;
//! assert_eq!((mdp.states(), mdp.rewards()), (2, &[8.75][..]));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod binary;
mod cassandra;
mod names;
mod npy;
mod npz;
mod parsed;
mod table;
mod terminal_names;
mod umb;

use std::path::Path;

use files::Loader;
use mdp_core::finite::{Arrays, FiniteMdp, ModelError, format_name_list};
use mdp_core::{Cancellation, Note};

use self::parsed::ParsedModel;
pub use self::parsed::ReadOptions;
pub use self::table::{ActionValues, UnknownNames};
use crate::input::{ParseError, Quoted, ReadError};
use crate::kind::get_extension;
use crate::sheet;

/// A model, with what else its file states.
#[derive(Clone, Debug, PartialEq)]
pub struct ModelFile {
    /// The model.
    pub mdp: FiniteMdp,
    /// The file's own discount, if it has one.
    pub discount: Option<f64>,
    /// What qualifies the way in which the file was read.
    pub notes: Vec<Note>,
}

impl ModelFile {
    /// Validates `arrays` as the readers do. With `rescale`, probabilities may have any positive sum.
    pub fn from_arrays(arrays: Arrays, rescale: bool) -> Result<Self, ModelError> {
        let (mdp, rescaled_count) = if rescale { arrays.build_rescaled()? } else { (arrays.build()?, 0) };
        let note = (rescaled_count > 0).then(|| {
            let message = format!(
                "the probabilities of {rescaled_count} state-action pair(s) are rescaled to sum to 1"
            );
            Note::new("rescaled", message)
        });
        Ok(Self { mdp, discount: None, notes: note.into_iter().collect() })
    }

    /// Lists the states that are terminal because they have no rows, if there are any.
    pub fn describe_terminal_states(&self) -> Option<Note> {
        let names =
            format_name_list(self.mdp.terminal_states().map(|state| self.mdp.state_names().name(state)));
        (!names.is_empty())
            .then(|| Note::new("terminal_states", format!("states that have no rows are terminal: {names}")))
    }
}

/// Reads Cassandra's format if the extension is `.mdp` or `.pomdp`, NumPy arrays if it is `.npz`, the
/// unified Markov binary format if it is `.umb`, and otherwise a table with the columns `state`,
/// `action`, `next_state`, `probability`, `reward` or `cost`, and optionally `terminal`.
pub fn read(path: impl AsRef<Path>) -> Result<ModelFile, ReadError> {
    load(path, &Loader::default(), &ReadOptions::default())
}

/// As [`read`], with `options`. The file is recorded in `loader`.
pub fn load(path: impl AsRef<Path>, loader: &Loader, options: &ReadOptions) -> Result<ModelFile, ReadError> {
    let path = path.as_ref();
    let ReadOptions { rescale, cancellation } = options;
    let add_path = |error: ParseError| error.in_file(path);
    let ParsedModel { arrays, discount, mut notes } = match get_extension(path).as_str() {
        "mdp" | "pomdp" => cassandra::read_model(path, loader, options).map_err(add_path)?,
        "npz" => npz::read_model(path, loader, cancellation).map_err(add_path)?,
        "umb" => umb::read_model(path, loader, cancellation).map_err(add_path)?,
        _ => sheet::read(path, loader, cancellation, table::is_known_heading, table::parse_transitions)?,
    };
    let file = ModelFile::from_arrays(arrays, *rescale).map_err(|error| {
        add_path(match error {
            ModelError::Sum { .. } => ParseError::new(format_args!(
                "{error}; add the missing outcome or, if they are only rounded or are weights, use `--rescale` \
                 (`rescale=True` in Python, the setting `problem.rescale` in training)"
            )),
            _ => ParseError::new(error),
        })
    })?;
    notes.extend(file.notes);
    Ok(ModelFile { mdp: file.mdp, discount, notes })
}

/// Reads a table with the columns `state` and `action`, and returns the action for each of `mdp`'s
/// states, or `None` where it is terminal. A state that offers a single action may be omitted.
pub fn read_policy(path: impl AsRef<Path>, mdp: &FiniteMdp) -> Result<Vec<Option<usize>>, ReadError> {
    let policy = load_policy(&path, &Loader::default(), mdp)?;
    match (0..mdp.states()).find(|&state| policy[state].is_none() && !mdp.choices(state).is_empty()) {
        Some(state) => {
            let name = mdp.state_names().name(state);
            Err(ParseError::new(format_args!("no action is given for state {}", Quoted(&name)))
                .in_file(path.as_ref()))
        }
        None => Ok(policy),
    }
}

/// As [`read_policy`], but any state may be omitted. The file is recorded in `loader`.
pub fn load_policy(
    path: impl AsRef<Path>,
    loader: &Loader,
    mdp: &FiniteMdp,
) -> Result<Vec<Option<usize>>, ReadError> {
    sheet::read(path, loader, &Cancellation::default(), table::is_known_heading, |sheet| {
        table::parse_policy(sheet, mdp)
    })
}

/// Reads a table with the columns `state`, `action` and `value`. A row without an action applies to all
/// actions of its state.
pub fn load_action_values(
    path: impl AsRef<Path>,
    loader: &Loader,
    mdp: &FiniteMdp,
    unknown_names: UnknownNames,
) -> Result<ActionValues, ReadError> {
    sheet::read(path, loader, &Cancellation::default(), table::is_value_table_heading, |sheet| {
        table::parse_action_values(sheet, mdp, unknown_names)
    })
}

/// Reads a table with the columns `state`, `similar_state` and `similarity`. Returns, for each state, its
/// similar states with their similarity.
pub fn load_similarity(
    path: impl AsRef<Path>,
    loader: &Loader,
    mdp: &FiniteMdp,
) -> Result<Vec<Vec<(usize, f64)>>, ReadError> {
    sheet::read(path, loader, &Cancellation::default(), table::is_similarity_heading, |sheet| {
        table::parse_similarity(sheet, mdp)
    })
}
