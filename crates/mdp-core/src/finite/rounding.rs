//! Recovering a distribution from probabilities that were rounded for printing.
//!
//! A sum that differs from 1 may also mean that an outcome is missing, and a rare outcome can dominate
//! the value. So only two cases are accepted: roundings of simple fractions, and differences below
//! [`MAX_ROUNDING_ERROR`] that the printed precision explains.

use super::validation::SUM_TOLERANCE;

/// The number of decimal places that marks a probability as exact.
pub(super) const EXACT: u8 = u8::MAX;
const MAX_ROUNDING_ERROR: f64 = 1e-4;
/// Absorbs the round-off of binary arithmetic in comparisons of decimal numbers.
const ROUND_OFF: f64 = 1e-12;

/// Returns whether `row` sums to 1 within 10⁻⁶, or can be made to because rounding each entry to its
/// number of `decimals` explains the difference. `u8::MAX` marks an exact entry.
///
/// ```
/// let mut thirds = [0.33; 3];
/// assert!(mdp_core::finite::restore_distribution(&mut thirds, &[2; 3]) && thirds[0] == 1.0 / 3.0);
/// assert!(!mdp_core::finite::restore_distribution(&mut [0.90, 0.09], &[2; 2]));
/// ```
pub fn restore_distribution(row: &mut [f64], decimals: &[u8]) -> bool {
    let sum: f64 = row.iter().sum();
    let error = (sum - 1.0).abs();
    if error <= SUM_TOLERANCE {
        return true;
    }
    let Some(max_decimals) = decimals.iter().copied().filter(|&count| count != EXACT).max() else {
        return false;
    };
    if let Some(denominator) = find_common_denominator(row, decimals, max_decimals) {
        row.iter_mut().for_each(|entry| *entry = libm::round(*entry * denominator) / denominator);
        return true;
    }
    let is_explained =
        error + ROUND_OFF < MAX_ROUNDING_ERROR.min(compute_error_bound(row, decimals, max_decimals));
    if is_explained {
        row.iter_mut().for_each(|entry| *entry /= sum);
    }
    is_explained
}

/// The smallest `d` such that `row` is the rounding of fractions `kᵢ / d` that sum to 1.
///
/// `d` is at most 12 for two decimals, 37 for three and 120 for more. With larger denominators,
/// arbitrary numbers would match by coincidence.
fn find_common_denominator(row: &[f64], decimals: &[u8], max_decimals: u8) -> Option<f64> {
    let max_denominator = (1.2 * libm::exp10(f64::from(max_decimals.min(4)) / 2.0) + ROUND_OFF) as u32;
    (2..=max_denominator).map(f64::from).find(|&denominator| {
        let get_numerator = |entry: f64| libm::round(entry * denominator);
        let is_rounded_fraction = |(&entry, &count): (&f64, &u8)| {
            let error = (get_numerator(entry) / denominator - entry).abs();
            error <= compute_half_unit(count) + ROUND_OFF
        };
        row.iter().zip(decimals).all(is_rounded_fraction)
            && row.iter().map(|&entry| get_numerator(entry)).sum::<f64>() == denominator
    })
}

/// The largest total rounding error of `row`, printed to a fixed number either of decimals or of
/// significant digits. A shorter entry has only lost trailing zeros, so it is as precise as the others.
fn compute_error_bound(row: &[f64], decimals: &[u8], max_decimals: u8) -> f64 {
    let rounded_entries = row.iter().zip(decimals).filter(|&(_, &count)| count != EXACT);
    let count_digits = |(&entry, &count): (&f64, &u8)| f64::from(count) + libm::floor(libm::log10(entry));
    let max_digits = rounded_entries.clone().map(count_digits).fold(f64::NEG_INFINITY, f64::max);
    rounded_entries
        .map(|entry| {
            compute_half_unit(if count_digits(entry) == max_digits { *entry.1 } else { max_decimals })
        })
        .sum()
}

/// Half a unit in the last of `decimals` places.
fn compute_half_unit(decimals: u8) -> f64 {
    0.5 * libm::exp10(-f64::from(decimals))
}
