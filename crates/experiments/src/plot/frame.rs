//! The mapping from data coordinates to pixels.

use std::io;

use plotters::coord::Shift;
use plotters::prelude::*;

use super::axis::Axis;

/// A point in data coordinates, as `(x, y)`.
pub(super) type Point = (f64, f64);
pub(super) type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
pub(super) type DrawResult<T = ()> = Result<T, DrawingAreaErrorKind<io::Error>>;
pub(super) type Pixel = (i32, i32);

/// Plotters draws on whole pixels, which makes curves jagged, so it gets this many per screen pixel.
pub(super) const SCALE: i32 = 3;

/// The two axes, and the pixels that they span.
pub(super) struct Frame {
    pub x: Axis,
    pub y: Axis,
    pub left: i32,
    pub top: i32,
    pub right: i32,
    pub bottom: i32,
}

impl Frame {
    pub fn can_draw(&self, (x, y): Point) -> bool {
        self.x.can_draw(x) && self.y.can_draw(y)
    }

    pub fn convert_to_pixel(&self, (x, y): Point) -> Pixel {
        (self.x.map(&x, (self.left, self.right - 1)), self.y.map(&y, (self.bottom - 1, self.top)))
    }

    pub fn y_limits(&self) -> [f64; 2] {
        [self.y.range().start, self.y.range().end]
    }
}
