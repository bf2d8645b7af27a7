//! Detects states whose actions differ by less than the error of the values.
//!
//! Far from a discounted reward, values differ by much less than any tolerance, yet only a policy
//! that respects those differences arrives. Solvers then continue to full relative precision.

use super::bound::Problem;
use crate::exact::sparse::Row;

/// Values within this multiple of the error bound count as level.
const LEVEL_FACTOR: f64 = 100.0;

/// Whether some state of a discounted problem has two different choices that may both be best and
/// that lead only to level values, while a higher precision is possible.
pub fn has_near_tie<'a>(
    problem: Problem<'_>,
    values: &[f64],
    chosen_rows: impl Iterator<Item = Row<'a>>,
    error_bound: f64,
) -> bool {
    let Problem { model, discount, context, .. } = problem;
    let is_near_tie = |(state, chosen): (usize, Row<'_>)| {
        let is_close = |value: &f64| (value - values[state]).abs() <= LEVEL_FACTOR * error_bound;
        let is_level = |row: Row<'_>| row.iter().all(|(next, _)| values.get(next).is_none_or(is_close));
        let moves = |row: Row<'_>| row.iter().any(|(next, _)| next != state && next < values.len());

        is_level(chosen)
            && model.iter_choice_rows(model.get_choices(state)).any(|row| {
                (row.successors != chosen.successors || row.probabilities != chosen.probabilities)
                    && row.compute_backup(discount, values) >= values[state] - 2.0 * error_bound
                    && is_level(row)
                    && (moves(row) || moves(chosen))
            })
    };
    let max_value = (1.0 - discount) * error_bound / (4.0 * context.roundoff);
    let mut improvable = chosen_rows.enumerate().filter(|&(state, _)| values[state].abs() < max_value);
    0.0 < discount && discount < 1.0 && improvable.any(is_near_tie)
}
