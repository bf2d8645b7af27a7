//! Points and poses in the plane.

use serde::{Deserialize, Serialize};

/// The position and orientation of a robot.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pose {
    /// Metres from the lower-left corner of the map.
    pub position: [f64; 2],
    /// Radians anticlockwise from the x axis, not wrapped.
    pub heading: f64,
}

/// Returns the vector of the given `length` at `angle` radians from the x axis.
#[inline]
pub(super) fn build_vector(length: f64, angle: f64) -> [f64; 2] {
    let (sine, cosine) = angle.sin_cos();
    [length * cosine, length * sine]
}

/// Returns `point + factor × vector`.
#[inline]
pub(super) fn add_scaled(point: [f64; 2], vector: [f64; 2], factor: f64) -> [f64; 2] {
    [point[0] + factor * vector[0], point[1] + factor * vector[1]]
}

/// Returns `to − from`.
#[inline]
pub(super) fn compute_displacement(from: [f64; 2], to: [f64; 2]) -> [f64; 2] {
    [to[0] - from[0], to[1] - from[1]]
}

#[inline]
pub(super) fn compute_length([x, y]: [f64; 2]) -> f64 {
    (x * x + y * y).sqrt()
}
