//! What a query makes of paths that never exit.

/// The value of a path that never exits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NonTermination {
    /// The total of its rewards, plus `idle_value`.
    Allowed { idle_value: f64 },
    /// −∞, so that only policies that exit with probability 1 count.
    Forbidden,
    /// +∞.
    Infinite,
}

impl NonTermination {
    pub const ALLOWED: Self = Self::Allowed { idle_value: 0.0 };

    /// The same rule for values to which `offset` has been added.
    pub(super) fn shift(self, offset: f64) -> Self {
        match self {
            Self::Allowed { idle_value } => Self::Allowed { idle_value: idle_value + offset },
            other => other,
        }
    }
}
