//! Arithmetic that is generic over a scalar and a vector of sixteen lanes.
//!
//! ```
//! use approx_fn::simd::{Lanes, Real, run_vectorised};
//!
//! #[inline(always)]
//! fn compute_hinge<T: Real>(x: T) -> T {
//!     (T::splat(1.0) - x).max(T::splat(0.0))
//! }
//!
//! assert_eq!(compute_hinge(0.25_f64), 0.75);
//! assert_eq!(run_vectorised(#[inline(always)] || compute_hinge(Lanes::splat(0.25))), Lanes([0.75; 16]));
//! ```

use core::array;
use core::ops::{Add, Div, Mul, Sub};

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x16};

use crate::kernel;
pub use crate::kernel::LANES;

/// A real number, or a vector of them with lane-wise operations.
pub trait Real:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
    /// `value` in every lane.
    fn splat(value: f32) -> Self;

    /// `then` where `self < other`, and `otherwise` elsewhere.
    fn select_if_less(self, other: Self, then: Self, otherwise: Self) -> Self;

    /// The greater of the two. A NaN in `self` propagates.
    #[inline(always)]
    fn max(self, other: Self) -> Self {
        self.select_if_less(other, other, self)
    }

    /// `self`, clipped to ±`bound`. A NaN propagates.
    #[inline(always)]
    fn clip(self, bound: f32) -> Self {
        let high = Self::splat(bound);
        high.select_if_less(self, high, self).max(Self::splat(-bound))
    }

    /// The hyperbolic tangent to within 10⁻⁶, by Lambert's continued fraction truncated at 11 terms.
    #[inline(always)]
    fn tanh(self) -> Self {
        const ODD: [f32; 5] = [2145.0, 675_675.0, 64_324_260.0, 1.964_187_2e9, 1.374_931_1e10];
        const EVEN: [f32; 5] = [45045.0, 7_567_560.0, 4.135_131e8, 6.547_290_6e9, 1.374_931_1e10];
        let x = self.clip(7.4);
        let (square, mut odd, mut even) = (x * x, Self::splat(1.0), Self::splat(66.0));
        for term in 0..5 {
            odd = odd * square + Self::splat(ODD[term]);
            even = even * square + Self::splat(EVEN[term]);
        }
        x * odd / even
    }
}

macro_rules! scalar {
    ($($float:ty),*) => {$(
        impl Real for $float {
            #[inline(always)]
            fn splat(value: f32) -> Self {
                value.into()
            }

            #[inline(always)]
            fn select_if_less(self, other: Self, then: Self, otherwise: Self) -> Self {
                if self < other { then } else { otherwise }
            }
        }
    )*};
}
scalar!(f32, f64);

/// One quantity for sixteen samples.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(align(64))]
pub struct Lanes(pub [f32; LANES]);

impl Real for Lanes {
    #[inline(always)]
    fn splat(value: f32) -> Self {
        Self([value; LANES])
    }

    #[inline(always)]
    fn select_if_less(mut self, other: Self, then: Self, otherwise: Self) -> Self {
        for lane in 0..LANES {
            self.0[lane] = self.0[lane].select_if_less(other.0[lane], then.0[lane], otherwise.0[lane]);
        }
        self
    }
}

macro_rules! lanewise {
    ($($operator:ident $method:ident),*) => {$(
        impl $operator for Lanes {
            type Output = Self;

            #[inline(always)]
            fn $method(mut self, other: Self) -> Self {
                for lane in 0..LANES {
                    self.0[lane] = self.0[lane].$method(other.0[lane]);
                }
                self
            }
        }
    )*};
}
lanewise!(Add add, Sub sub, Mul mul, Div div);

/// Runs `operation` with the processor's widest vector instructions. Only code that is inlined
/// into it uses them, so mark it and what it calls `#[inline(always)]`.
#[inline(always)]
pub fn run_vectorised<R>(operation: impl FnOnce() -> R) -> R {
    dispatch!(detect_level(), _ => operation())
}

/// Replaces each `z` of `values` by `±limit · (1 − (1 + |z| / knee)^−¼)`, with the sign of `z`.
pub fn compress_values(values: &mut [f32], limit: f32, knee: f32) {
    dispatch!(detect_level(), simd => for chunk in values.chunks_mut(LANES) {
        let mut lanes = [0.0; LANES];
        lanes[..chunk.len()].copy_from_slice(chunk);
        let z = f32x16::load_array_ref(simd, &lanes);
        let magnitude = -(z.abs() / knee + 1.0).sqrt().sqrt().recip() * limit + limit;
        chunk.copy_from_slice(&magnitude.copysign(z).to_array()[..chunk.len()]);
    });
}

/// Transposes sixteen `rows`, each as long as `columns`, into one [`Lanes`] for each column. That
/// length must be a multiple of sixteen, like [`Mlp::get_output_stride`](crate::Mlp::get_output_stride).
pub fn transpose_to_lanes(rows: &[f32], columns: &mut [Lanes]) {
    let stride = columns.len();
    dispatch!(detect_level(), simd => for (block, columns) in columns.as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
        let square = array::from_fn(|row| *kernel::get_lanes(&rows[row * stride + block * LANES..]));
        *columns = kernel::transpose_square(simd, square).map(Lanes);
    });
}

/// The inverse of [`transpose_to_lanes`].
pub fn transpose_to_rows(columns: &[Lanes], rows: &mut [f32]) {
    let stride = columns.len();
    dispatch!(detect_level(), simd => for (block, columns) in columns.as_chunks::<LANES>().0.iter().enumerate() {
        for (row, values) in kernel::transpose_square(simd, columns.map(|column| column.0)).iter().enumerate() {
            rows[row * stride + block * LANES..][..LANES].copy_from_slice(values);
        }
    });
}

/// The widest instruction set of this processor; without `std`, that of the build target.
#[inline]
pub(crate) fn detect_level() -> Level {
    Level::try_detect().unwrap_or(Level::baseline())
}
