//! The closed form for a state that is a strongly connected component by itself.

use super::non_termination::NonTermination;
use crate::exact::context::Failure;
use crate::exact::numeric::DoubleDouble;
use crate::exact::sparse::{Row, SparseModel};

#[derive(Clone, Copy, Default)]
pub struct BoundedValue {
    pub value: DoubleDouble,
    pub error: f64,
}

impl BoundedValue {
    fn from_exact(value: f64) -> Self {
        Self { value: value.into(), error: 0.0 }
    }
}

/// Returns the value of `state` and the offset of its best choice, given the `values` of its successors.
#[inline]
pub fn solve_single_state(
    model: &SparseModel<'_>,
    state: usize,
    values: &[BoundedValue],
    non_termination: NonTermination,
    roundoff: f64,
) -> Result<(BoundedValue, u32), Failure> {
    let choices = model.get_choices(state);
    if choices.is_empty() {
        return Ok((BoundedValue::default(), 0));
    }
    let mut best = BoundedValue::from_exact(f64::NEG_INFINITY);
    let mut best_offset = 0;
    let mut gaining_loop = None;
    let mut is_undefined = false;
    for (offset, row) in (0..).zip(model.iter_choice_rows(choices)) {
        let candidate = match (evaluate_choice(row, state, values, roundoff)?, non_termination) {
            (Some(candidate), _) => candidate,
            (None, NonTermination::Allowed { idle_value }) if row.reward == 0.0 => {
                BoundedValue::from_exact(idle_value)
            }
            (None, NonTermination::Infinite) => BoundedValue::from_exact(f64::INFINITY),
            (None, _) => {
                gaining_loop = gaining_loop.or((row.reward > 0.0).then_some(offset));
                continue;
            }
        };
        // A choice that is worse by more than its error does not affect the bound.
        let difference = candidate.value - best.value;
        if difference > 0.0 {
            best = BoundedValue { error: candidate.error.max(best.error - difference), ..candidate };
            best_offset = offset;
        } else {
            best.error = best.error.max(candidate.error + difference);
            is_undefined |= candidate.value.high.is_nan();
        }
    }
    let may_loop = matches!(non_termination, NonTermination::Allowed { .. });
    match gaining_loop {
        _ if best.value.high == f64::INFINITY => Ok((best, best_offset)),
        Some(offset) if may_loop || best.value.high.is_finite() => {
            Ok((BoundedValue::from_exact(f64::INFINITY), offset))
        }
        _ if is_undefined && may_loop => Err(Failure::Undefined(state)),
        _ => Ok((best, best_offset)),
    }
}

/// The value of repeating `row` until it leaves `state`, or `None` if it never does:
/// `(r + Σ p V(s′)) / Σ p` over `s′ ≠ s`.
#[inline(always)]
fn evaluate_choice(
    row: Row<'_>,
    state: usize,
    values: &[BoundedValue],
    roundoff: f64,
) -> Result<Option<BoundedValue>, Failure> {
    let get_value = |next: usize| values.get(next).copied().unwrap_or_default();
    if let (&[next], 0.0) = (row.successors, row.reward) {
        return Ok((next as usize != state).then(|| get_value(next as usize)));
    }
    let moves = row.iter().filter(|&(next, _)| next != state);
    // Summing relative to the successor nearest 0 keeps the relative precision of small values,
    // and the rounding error along a long path proportional to the rewards.
    let nearest = |a: DoubleDouble, b: DoubleDouble| if b.high.abs() < a.high.abs() { b } else { a };
    let Some(base) = moves.clone().map(|(next, _)| get_value(next).value).reduce(nearest) else {
        return Ok(None);
    };
    let (mut exit_probability, mut move_probability) = (0.0, 0.0);
    let (mut sum, mut error) = (0.0, roundoff * row.reward.abs());
    for (next, probability) in moves.clone() {
        let Some(successor) = values.get(next) else {
            exit_probability += probability;
            continue;
        };
        let difference = successor.value - base;
        move_probability += probability;
        sum += probability * difference;
        error += probability * (successor.error + roundoff * difference.abs());
    }
    let leave_probability = exit_probability + move_probability;
    let value = base + (row.reward + sum) / leave_probability;
    if value.high.is_finite() {
        let error = error / leave_probability + DoubleDouble::EPSILON * value.high.abs();
        return Ok(Some(BoundedValue { value, error }));
    }
    let terms = moves.map(|(next, _)| get_value(next).value.high).chain([row.reward]);
    let infinity = terms.filter(|term| !term.is_finite()).reduce(|a, b| a + b);
    infinity.map(|value| Some(BoundedValue::from_exact(value))).ok_or(Failure::Overflow)
}
