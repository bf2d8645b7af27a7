//! The values of one state's actions, and the best of them.

use crate::{AgentError, Legal};

/// The legal actions of one state, with their values.
///
/// The methods expect a choice that passes [`check`](Self::check).
#[derive(Clone, Copy, Debug)]
pub struct Choice<'a> {
    /// The value of every action in the action space, legal or not.
    pub values: &'a [f64],
    /// The actions that may be taken.
    pub legal: Legal<'a>,
    /// The steps learned from so far: the argument of any [`Schedule`](super::Schedule).
    pub step: u64,
}

impl<'a> Choice<'a> {
    /// Fails unless some action is legal and every legal action has a value.
    #[inline(always)]
    pub fn check(self) -> Result<(), AgentError> {
        if self.legal.count(self.values.len()) == 0 {
            return Err(AgentError::NoLegalAction);
        }
        self.legal.check(self.values.len())
    }

    /// Each legal action with its value.
    #[inline(always)]
    pub fn iter(self) -> impl ExactSizeIterator<Item = (usize, f64)> + Clone + use<'a> {
        self.legal.iter(self.values.len()).map(move |action| (action, self.values[action]))
    }

    /// The highest value of a legal action.
    #[inline(always)]
    pub fn best_value(self) -> f64 {
        self.iter().map(|(_, value)| value).fold(f64::NEG_INFINITY, select_max)
    }

    /// The first legal action of highest value.
    #[inline(always)]
    pub fn first_best(self) -> usize {
        self.random_best(0)
    }

    /// A legal action of highest value. Uniform `bits` give each of those tied the same probability.
    #[inline(always)]
    pub fn random_best(self, bits: u32) -> usize {
        let (mut first, mut best, mut tie_count) = (self.legal.nth(0), f64::NEG_INFINITY, 0);
        for (action, value) in self.iter() {
            tie_count += usize::from(value == best);
            if value > best {
                (first, best, tie_count) = (action, value, 1);
            }
        }
        match scale_to_index(tie_count, bits) {
            0 => first,
            position => self
                .iter()
                .filter(|&(_, value)| value == best)
                .nth(position)
                .map_or(first, |(action, _)| action),
        }
    }

    /// The legal action that uniform `bits` pick, whatever its value.
    #[inline(always)]
    pub fn random(self, bits: u32) -> usize {
        self.legal.nth(scale_to_index(self.legal.count(self.values.len()), bits))
    }
}

/// As `f64::max`, without its handling of NaN, so that it is one instruction.
#[inline(always)]
fn select_max(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

/// Scales `bits` to an index below `count`.
#[inline(always)]
fn scale_to_index(count: usize, bits: u32) -> usize {
    ((count as u64 * u64::from(bits)) >> 32) as usize
}
