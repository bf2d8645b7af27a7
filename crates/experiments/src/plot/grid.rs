//! Values on a lattice, drawn as cells.

use std::collections::BTreeMap;

use plotters::style::RGBColor;

/// A value for each cell of a rectangle.
#[derive(Clone, Debug)]
pub struct Grid {
    pub(super) x: [f64; 2],
    pub(super) y: [f64; 2],
    columns: usize,
    rows: usize,
    pub(super) values: Vec<f64>,
}

impl Grid {
    /// The maximum number of cells drawn along a side. A finer grid shows the greatest value of each block, so
    /// that thin walls stay visible.
    const MAX_CELLS_PER_SIDE: usize = 640;

    /// Calls `value` for each column and row. `x` and `y` are the outer edges, with column 0
    /// at `x[0]` and row 0 at `y[0]`.
    pub fn new(
        x: [f64; 2],
        y: [f64; 2],
        [columns, rows]: [usize; 2],
        mut value: impl FnMut(usize, usize) -> f64,
    ) -> Self {
        let (kept_columns, kept_rows) =
            (columns.min(Self::MAX_CELLS_PER_SIDE), rows.min(Self::MAX_CELLS_PER_SIDE));
        let mut values = vec![f64::NAN; kept_columns * kept_rows];
        for (row, column) in (0..rows).flat_map(|row| (0..columns).map(move |column| (row, column))) {
            let block = &mut values[row * kept_rows / rows * kept_columns + column * kept_columns / columns];
            *block = block.max(value(column, row));
        }
        Self { x, y, columns: kept_columns, rows: kept_rows, values }
    }

    /// As [`new`](Self::new), but calls `value` with the `x` and `y` of each cell's centre.
    pub fn sample(
        x: [f64; 2],
        y: [f64; 2],
        cells: [usize; 2],
        mut value: impl FnMut(f64, f64) -> f64,
    ) -> Self {
        let centre = |[first, last]: [f64; 2], index: usize, count: usize| {
            first + (last - first) * (index as f64 + 0.5) / count as f64
        };
        Self::new(x, y, cells, |column, row| value(centre(x, column, cells[0]), centre(y, row, cells[1])))
    }

    /// The cells as SVG, between the pixels of the first and last corner.
    ///
    /// Each colour is one path, with a stroke for each run of cells along a row. That is a tenth of
    /// the size of the rectangles that plotters would write.
    pub(super) fn render_svg(
        &self,
        corners: [(i32, i32); 2],
        colour: impl Fn(f64) -> Option<RGBColor>,
    ) -> String {
        let colours: Vec<_> =
            self.values.iter().map(|&value| colour(value).map(|RGBColor(r, g, b)| [r, g, b])).collect();
        let mut paths = BTreeMap::<[u8; 3], String>::new();
        for (row, cells) in colours.chunks(self.columns.max(1)).enumerate() {
            let mut column = 0;
            for run in cells.chunk_by(PartialEq::eq) {
                if let Some(colour) = run[0] {
                    *paths.entry(colour).or_default() += &format!("M{column} {row}h{}", run.len());
                }
                column += run.len();
            }
        }
        let [(left, top), (right, bottom)] = corners;
        let width = f64::from(right - left) / self.columns.max(1) as f64;
        let height = f64::from(bottom - top) / self.rows.max(1) as f64;
        let paths: String = paths
            .iter()
            .map(|([r, g, b], path)| format!("<path stroke=\"#{r:02X}{g:02X}{b:02X}\" d=\"{path}\"/>\n"))
            .collect();
        let transform = format!("matrix({width:.4} 0 0 {height:.4} {left} {top}) translate(0 .5)");
        format!("<g transform=\"{transform}\" shape-rendering=\"crispEdges\">\n{paths}</g>\n")
    }
}
