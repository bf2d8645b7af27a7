//! Least squares that tolerates a few outliers.

use alloc::vec::Vec;

use nalgebra::{DMatrix, DVector};

use crate::replay::constants::linear_quadratic as constants;

/// What is added to the diagonal of the normal equations, whose columns have unit norm.
const RIDGE: f64 = 1e-11;
/// A fit with a smaller relative residual has no outliers.
const EXACT_RESIDUAL: f64 = 1e-6;

pub struct Fit {
    /// A row for each regressor and a column for each target.
    pub coefficients: DMatrix<f64>,
    /// For each target, the norm of the residuals over that of the target.
    pub relative_residuals: DVector<f64>,
    /// For each regressor, the norm of the part that the earlier ones do not explain, over its norm.
    pub independent_fractions: DVector<f64>,
}

/// Fits `targets ≈ regressors · coefficients`, then repeats it without the rows of largest residual.
/// Returns `None` if there are too few rows, or the arithmetic breaks down.
pub fn fit_robustly(mut regressors: DMatrix<f64>, mut targets: DMatrix<f64>) -> Option<Fit> {
    let row_count = regressors.nrows();
    let trimmed_count = 2 + (constants::TRIMMED_FRACTION * row_count as f64) as usize;
    let remaining_count = row_count.saturating_sub(constants::TRIMMING_ROUNDS * trimmed_count);
    if (remaining_count as f64) < constants::MIN_ROWS_PER_COEFFICIENT * regressors.ncols() as f64 {
        return None;
    }
    for _ in 0..constants::TRIMMING_ROUNDS {
        let (fit, residuals) = fit_least_squares(&regressors, &targets)?;
        if fit.relative_residuals.max() < EXACT_RESIDUAL {
            return Some(fit);
        }
        let sizes: Vec<f64> = residuals.row_iter().map(|row| row.norm_squared()).collect();
        let mut rows: Vec<usize> = (0..row_count).collect();
        rows.sort_unstable_by(|&a, &b| sizes[b].total_cmp(&sizes[a]));
        for &row in &rows[..trimmed_count] {
            regressors.row_mut(row).fill(0.0);
            targets.row_mut(row).fill(0.0);
        }
    }
    fit_least_squares(&regressors, &targets).map(|(fit, _)| fit)
}

/// The fit, and its residuals, with each column divided by the norm of its target.
fn fit_least_squares(regressors: &DMatrix<f64>, targets: &DMatrix<f64>) -> Option<(Fit, DMatrix<f64>)> {
    let count = regressors.ncols();
    let inverse_norms =
        DVector::from_fn(count, |column, _| 1.0 / regressors.column(column).norm().max(1e-150));
    // The Cholesky factorisation reads only the lower triangle.
    let gram = DMatrix::from_fn(count, count, |row, column| match row.cmp(&column) {
        core::cmp::Ordering::Less => 0.0,
        core::cmp::Ordering::Equal => 1.0 + RIDGE,
        core::cmp::Ordering::Greater => {
            regressors.column(row).dot(&regressors.column(column))
                * inverse_norms[row]
                * inverse_norms[column]
        }
    });
    let cholesky = gram.cholesky()?;
    let scale_rows =
        |matrix: DMatrix<f64>| matrix.map_with_location(|row, _, value| value * inverse_norms[row]);
    let coefficients = scale_rows(cholesky.solve(&scale_rows(regressors.tr_mul(targets))));

    let mut residuals = targets - regressors * &coefficients;
    for (mut residuals, targets) in residuals.column_iter_mut().zip(targets.column_iter()) {
        // The floor lets a target that is zero up to rounding count as explained.
        residuals /= targets.norm().max(1e-6);
    }
    let relative_residuals = DVector::from_fn(residuals.ncols(), |column, _| residuals.column(column).norm());
    let fit = Fit { coefficients, relative_residuals, independent_fractions: cholesky.l_dirty().diagonal() };
    residuals.sum().is_finite().then_some((fit, residuals))
}
