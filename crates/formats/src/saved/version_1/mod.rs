//! The migration from format version 1, and the only code that knows its layout.
//!
//! A version 1 body is the kind and then the value in postcard, which stores no field names.
//! `schema.txt` supplies them: the [`decoder`] builds a tree of named fields, [`upgrade`] edits each
//! part of the tree into its current form, and the requested type is deserialised, and so validated,
//! from the result.

mod decoder;
mod node;
mod schema;
mod upgrade;
mod user_types;

use core::any::type_name;
use core::marker::PhantomData;

use serde::de::value::Error;
use serde::de::{DeserializeOwned, Error as _};

use self::decoder::Decoder;
use self::node::{Node, Result};
use self::schema::{Schema, Type, parse_type};

/// The files of the command and of Python: the stored kind, the current kind and the stored type.
const SESSION_KINDS: [(&str, &str, &str); 10] = [
    (
        "continuous session",
        "continuous session",
        "cli::Training<cli::Control<cli::ForceProblem, Vec<f64>>, cli::Greedy<Vec<f64>>>",
    ),
    (
        "discrete session",
        "discrete session",
        "cli::Training<cli::Control<cli::ChoiceProblem, usize>, cli::Greedy<usize>>",
    ),
    ("finite session", "finite session", "cli::Training<cli::OnModel, cli::Snapshot>"),
    (
        "continuous-tables session",
        "continuous-tables session",
        "cli::Training<cli::OnGrid<cli::ForceProblem>, envs::Controller<cli::Snapshot>>",
    ),
    (
        "discrete-tables session",
        "discrete-tables session",
        "cli::Training<cli::OnGrid<cli::ChoiceProblem>, envs::Controller<cli::Snapshot>>",
    ),
    ("robot session", "robot session", "cli::Training<cli::Navigation, cli::Guide>"),
    ("tour session", "tour session", "cli::Training<cli::Touring, Vec<usize>>"),
    ("soccer session", "soccer session", "cli::Training<cli::Soccer, Strategy>"),
    ("qlambda.NeuralQ", "external session", "python::Learner"),
    ("qlambda.Tabular", "external session", "python::Learner"),
];

/// The kind of `body`, under its current name.
pub fn read_kind(body: &[u8]) -> Result<&str> {
    let (kind, _) = postcard::take_from_bytes::<&str>(body).map_err(Error::custom)?;
    Ok(SESSION_KINDS.iter().find(|(stored, ..)| *stored == kind).map_or(kind, |(_, current, _)| current))
}

/// The value of `body`, for any type.
pub fn read_any_value<T: DeserializeOwned>(body: &[u8]) -> Result<T> {
    decode_body(body, |decoder, _| decoder.read_seed(PhantomData))
}

/// The value of `body`, for a session or a type that the schema describes.
pub fn read_library_value<T: DeserializeOwned>(body: &[u8]) -> Result<T> {
    T::deserialize(read_library_node(body, type_name::<T>())?)
}

fn read_library_node(body: &[u8], rust_type: &'static str) -> Result<Node> {
    decode_body(body, |decoder, kind| {
        let session = SESSION_KINDS.iter().find(|(stored, ..)| *stored == kind);
        let stored = session.map(|(.., stored_type)| parse_type(stored_type));
        decoder
            .read_node(&stored.or_else(|| decoder.schema.find_rust_type(rust_type)).unwrap_or(Type::Unknown))
    })
}

/// Calls `read_value` with a decoder at the value, and with the stored kind.
fn decode_body<T>(body: &[u8], read_value: impl FnOnce(&mut Decoder, &str) -> Result<T>) -> Result<T> {
    let mut decoder = Decoder { schema: &Schema::load(), bytes: body };
    let kind: &str = decoder.read_primitive()?;
    let value = read_value(&mut decoder, kind)?;
    decoder.bytes.is_empty().ok_or_else(|| Error::custom("data remains after the value"))?;
    Ok(value)
}
