//! Observations and actions as slices of numbers.

use std::borrow::Cow;

use mdp_core::AgentError;

/// An observation or an action: `[f64]`, or `usize`, which is encoded as one number.
pub trait Element: ToOwned {
    /// Converts `numbers`, or fails with an error that names them by `role`.
    fn decode<'a>(role: &'static str, numbers: &'a [f64]) -> Result<Cow<'a, Self>, AgentError>;

    /// Replaces the contents of `numbers`.
    fn encode(&self, numbers: &mut Vec<f64>);
}

impl Element for [f64] {
    fn decode<'a>(_: &'static str, numbers: &'a [f64]) -> Result<Cow<'a, Self>, AgentError> {
        Ok(Cow::Borrowed(numbers))
    }

    fn encode(&self, numbers: &mut Vec<f64>) {
        self.clone_into(numbers);
    }
}

impl Element for usize {
    /// A negative or fractional number becomes `usize::MAX`, which is outside every space.
    fn decode<'a>(role: &'static str, numbers: &'a [f64]) -> Result<Cow<'a, Self>, AgentError> {
        if numbers.len() != 1 {
            AgentError::check_vector(role, numbers, 1, 0)?;
        }
        let index = numbers[0] as usize;
        Ok(Cow::Owned(if index as f64 == numbers[0] { index } else { usize::MAX }))
    }

    fn encode(&self, numbers: &mut Vec<f64>) {
        [*self as f64].encode(numbers);
    }
}
