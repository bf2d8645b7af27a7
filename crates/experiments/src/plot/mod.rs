//! SVG plots, built up in layers.
//!
//! Series take the colours of Okabe and Ito and heat maps take viridis, both safe for the
//! colour-blind. Layers with the same label share a colour and one entry in the legend; an empty
//! label has no entry. Numbers that are not finite are left out, and text is escaped.
//!
//! ```
//! use experiments::plot::{Grid, Plot};
//!
//! let values = Grid::sample([-1.0, 1.0], [-2.0, 2.0], [40, 40], |x, y| -x * x - y * y);
//! let svg = Plot::new("Values <and> a path", "position (m)", "speed (m/s)")
//!     .heat_map("value", values)
//!     .line("greedy", [(0.9, 0.0), (0.5, -1.0), (0.0, 0.0)])
//!     .points("start", [(0.9, 0.0)])
//!     .svg();
//! assert!(svg.contains("Values &lt;and&gt; a path"));
//! ```

mod axis;
mod canvas;
mod frame;
mod grid;
mod layer;

use std::path::Path;

pub use grid::Grid;
use layer::{Layer, Shape};

use crate::directory::write_text;
use crate::error::Error;
use crate::stats::Estimate;

/// One pair of axes and what is drawn on them. Grids lie beneath the other layers, which are drawn
/// in the order given.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Plot {
    title: String,
    x: axis::Options,
    y: axis::Options,
    equal_axes: bool,
    heat_map: Option<(String, Grid)>,
    walls: Option<Grid>,
    layers: Vec<Layer>,
}

impl Plot {
    /// Empty axes. Give each label its unit.
    pub fn new(title: impl Into<String>, x_label: impl Into<String>, y_label: impl Into<String>) -> Self {
        let (x, y) = (axis::Options::new(x_label.into()), axis::Options::new(y_label.into()));
        Self { title: title.into(), x, y, ..Self::default() }
    }

    /// Joins `points` in order: a curve, a trajectory or a tour.
    pub fn line(self, label: impl Into<String>, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        self.add_layer(label, Shape::Line(points.into_iter().collect()))
    }

    /// A line through an estimate at each `x`, on a band that shows the intervals.
    pub fn band(
        self,
        label: impl Into<String>,
        estimates: impl IntoIterator<Item = (f64, Estimate)>,
    ) -> Self {
        self.add_layer(label, Shape::Band(estimates.into_iter().collect()))
    }

    /// Marks each of `points`.
    pub fn points(self, label: impl Into<String>, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        self.add_layer(label, Shape::Points(points.into_iter().collect()))
    }

    /// Counts `values` in equal bins along `x`.
    pub fn histogram(self, label: impl Into<String>, values: &[f64]) -> Self {
        self.add_layer(label, Shape::histogram(values))
    }

    /// Marks `x` with a vertical line.
    pub fn rule(self, label: impl Into<String>, x: f64) -> Self {
        self.add_layer(label, Shape::Rule(x))
    }

    /// Draws an arrow between each pair of points, from the first to the second.
    pub fn arrows(self, label: impl Into<String>, arrows: impl IntoIterator<Item = [(f64, f64); 2]>) -> Self {
        self.add_layer(label, Shape::Arrows(arrows.into_iter().collect()))
    }

    /// Colours the cells of `grid`, beside a colour bar named `label`. Cells of NaN stay blank.
    pub fn heat_map(self, label: impl Into<String>, grid: Grid) -> Self {
        Self { heat_map: Some((label.into(), grid)), ..self }
    }

    /// Shades the cells of `grid` that are above zero, over any heat map.
    pub fn walls(self, grid: Grid) -> Self {
        Self { walls: Some(grid), ..self }
    }

    /// Gives a unit the same length on both axes, as on a map.
    pub fn equal_axes(self) -> Self {
        Self { equal_axes: true, ..self }
    }

    /// Makes `y` reach these values, whatever is drawn.
    pub fn cover_y(mut self, values: impl IntoIterator<Item = f64>) -> Self {
        self.y.included_values.extend(values);
        self
    }

    /// Makes `y` logarithmic. Points at or below zero are left out.
    pub fn log_y(mut self) -> Self {
        self.y.logarithmic = true;
        self
    }

    /// Makes `y` grow downwards, as rows do.
    pub fn flip_y(mut self) -> Self {
        self.y.flipped = true;
        self
    }

    /// The title.
    pub fn title(&self) -> &str {
        &self.title
    }

    /// The plot as an SVG document, which can also be embedded in HTML.
    pub fn svg(&self) -> String {
        canvas::draw_plot(self).expect("drawing into a string cannot fail")
    }

    /// Writes [`svg`](Self::svg) to `path` atomically, and creates its directory if necessary.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        Ok(write_text(path.as_ref(), &self.svg())?)
    }

    fn add_layer(mut self, label: impl Into<String>, shape: Shape) -> Self {
        self.layers.push(Layer { label: label.into(), shape });
        self
    }

    fn grids(&self) -> impl Iterator<Item = &Grid> {
        self.heat_map.iter().map(|(_, grid)| grid).chain(&self.walls)
    }
}
