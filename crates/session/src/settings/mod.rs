//! Untyped settings, and their conversion to typed ones.

mod resolver;
mod values;

pub(crate) use resolver::Resolver;
pub use values::Settings;
pub(crate) use values::{PATH_KEYS, is_within};
