//! Distances from coordinates. Reinelt, *TSPLIB 95*, §2.

use crate::input::{ParseResult, Quoted, reject};

/// The radius of the Earth in kilometres.
const EARTH_RADIUS: f64 = 6378.388;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Metric {
    Euclidean,
    Ceiling,
    Manhattan,
    Maximum,
    PseudoEuclidean,
    Geographical,
}

impl Metric {
    /// Returns the metric of an `EDGE_WEIGHT_TYPE`, and its number of coordinates.
    pub(super) fn from_name(name: &str) -> ParseResult<(Self, usize)> {
        let metric = match name {
            "EUC_2D" | "EUC_3D" => Self::Euclidean,
            "CEIL_2D" => Self::Ceiling,
            "MAN_2D" | "MAN_3D" => Self::Manhattan,
            "MAX_2D" | "MAX_3D" => Self::Maximum,
            "ATT" => Self::PseudoEuclidean,
            "GEO" => Self::Geographical,
            _ => reject!(
                "the EDGE_WEIGHT_TYPE {} is not supported; use EXPLICIT, EUC_2D, EUC_3D, CEIL_2D, MAN_2D, \
                 MAN_3D, MAX_2D, MAX_3D, ATT or GEO",
                Quoted(name)
            ),
        };
        Ok((metric, if name.ends_with("3D") { 3 } else { 2 }))
    }

    /// Returns the distance before rounding.
    #[inline]
    pub(super) fn compute_distance(self, from: [f64; 3], to: [f64; 3]) -> f64 {
        let [x, y, z] = [0, 1, 2].map(|axis| (from[axis] - to[axis]).abs());
        let squared_length = x * x + y * y + z * z;
        match self {
            Self::Euclidean | Self::Ceiling => squared_length.sqrt(),
            Self::Manhattan => x + y + z,
            Self::Maximum => x.max(y).max(z),
            Self::PseudoEuclidean => (squared_length / 10.0).sqrt(),
            Self::Geographical => {
                compute_great_circle(from.map(convert_to_radians), to.map(convert_to_radians))
            }
        }
    }

    /// Rounds a distance to an integer, as the specification prescribes for this metric.
    #[inline]
    pub(super) fn round_distance(self, distance: f64) -> f64 {
        match self {
            Self::Euclidean | Self::Manhattan | Self::Maximum => distance.round(),
            Self::Ceiling | Self::PseudoEuclidean => distance.ceil(),
            Self::Geographical => (distance + 1.0).trunc(),
        }
    }
}

/// Converts degrees and minutes, written `DDD.MM`.
#[expect(clippy::approx_constant, reason = "the published optima depend on this value of π")]
fn convert_to_radians(coordinate: f64) -> f64 {
    3.141592 * (coordinate.trunc() + 5.0 * coordinate.fract() / 3.0) / 180.0
}

fn compute_great_circle(from: [f64; 3], to: [f64; 3]) -> f64 {
    let longitude_cosine = (from[1] - to[1]).cos();
    let cosine = 0.5
        * ((1.0 + longitude_cosine) * (from[0] - to[0]).cos()
            - (1.0 - longitude_cosine) * (from[0] + to[0]).cos());
    EARTH_RADIUS * cosine.clamp(-1.0, 1.0).acos()
}
