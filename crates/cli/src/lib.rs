//! The library behind the `qlambda` command. It re-exports the `session` crate.

mod error;
#[cfg(any(test, doctest))]
mod manual;

pub use error::{BadInput, OrBadInput};
pub use session::*;
