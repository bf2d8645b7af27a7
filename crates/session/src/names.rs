//! The conversion between enums and the names of agents and problems.

use strum::{EnumMessage, IntoEnumIterator};

/// An enum of agents or built-in problems. Each variant's `strum` serialisation is its name, and its
/// doc comment is the description that `qlambda list` prints.
pub(crate) trait Named: IntoEnumIterator + EnumMessage + Into<&'static str> + Copy {
    fn find(name: &str) -> Option<Self> {
        Self::iter().find(|&variant| variant.into() == name)
    }

    /// The name and description of each variant for which `is_listed` holds.
    fn list_where(is_listed: impl Fn(Self) -> bool) -> Vec<(&'static str, &'static str)> {
        let describe = |variant: Self| (variant.into(), variant.get_documentation().unwrap_or_default());
        Self::iter().filter(|&variant| is_listed(variant)).map(describe).collect()
    }

    fn list_all() -> Vec<(&'static str, &'static str)> {
        Self::list_where(|_| true)
    }
}

impl<T: IntoEnumIterator + EnumMessage + Into<&'static str> + Copy> Named for T {}
