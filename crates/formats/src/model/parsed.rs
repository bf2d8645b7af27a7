//! What every model reader takes and produces.

use mdp_core::finite::Arrays;
use mdp_core::setting::{UNIT, check};
use mdp_core::{Cancellation, Note};

use crate::input::{ParseError, ParseResult};

/// The maximum number of transitions in a table or an archive.
pub(super) const MAX_TRANSITIONS: usize = 200_000_000;

/// How [`load`](super::load) reads a model.
#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// Scales each action's probabilities to sum to 1, whatever their sum.
    pub rescale: bool,
    /// Stops the reading.
    pub cancellation: Cancellation,
}

/// A model that has not been validated.
pub(super) struct ParsedModel {
    pub arrays: Arrays,
    pub discount: Option<f64>,
    pub notes: Vec<Note>,
}

pub(super) fn check_discount(discount: f64) -> ParseResult<f64> {
    check("discount", discount, UNIT).map(|()| discount).map_err(ParseError::new)
}

pub(super) fn build_fully_observed_note() -> Note {
    Note::new(
        "fully_observed",
        "this is a POMDP, but what is solved is the underlying, fully observed MDP: the policy sees the true \
         state, so its values may be better than any that the observations allow",
    )
}
