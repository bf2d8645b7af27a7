//! The orders in which a distance matrix is listed. Reinelt, *TSPLIB 95*, §1.1.7.

use std::ops::Range;

use crate::input::{ParseResult, Quoted, reject};

/// Returns the full matrix, row by row, with zeros on its diagonal.
pub(super) fn build_matrix(format: &str, city_count: usize, weights: Vec<f64>) -> ParseResult<Vec<f64>> {
    // A triangle listed by columns is the opposite triangle listed by rows.
    let get_columns: fn(usize, usize) -> Range<usize> = match format {
        "FULL_MATRIX" => |_, city_count| 0..city_count,
        "UPPER_ROW" | "LOWER_COL" => |row, city_count| row + 1..city_count,
        "LOWER_ROW" | "UPPER_COL" => |row, _| 0..row,
        "UPPER_DIAG_ROW" | "LOWER_DIAG_COL" => |row, city_count| row..city_count,
        "LOWER_DIAG_ROW" | "UPPER_DIAG_COL" => |row, _| 0..row + 1,
        _ => reject!("the EDGE_WEIGHT_FORMAT {} is not a matrix layout", Quoted(format)),
    };
    let expected_count: usize = (0..city_count).map(|row| get_columns(row, city_count).len()).sum();
    if weights.len() != expected_count {
        reject!(
            "there are {} weights, but {format} needs {expected_count} for {city_count} cities",
            weights.len()
        );
    }
    let mut matrix = weights;
    if format != "FULL_MATRIX" {
        let triangle = std::mem::replace(&mut matrix, vec![0.0; city_count * city_count]);
        let indices =
            (0..city_count).flat_map(|row| get_columns(row, city_count).map(move |column| (row, column)));
        for ((row, column), weight) in indices.zip(triangle) {
            matrix[row * city_count + column] = weight;
            matrix[column * city_count + row] = weight;
        }
    }
    for diagonal in matrix.iter_mut().step_by(city_count + 1) {
        *diagonal = 0.0;
    }
    Ok(matrix)
}
