//! The shapes that a plot can hold, and how each is drawn.

use std::collections::HashSet;

use plotters::prelude::*;

use super::axis::{compute_extent, find_range, is_drawable, round_up_step};
use super::frame::{Area, DrawResult, Frame, Pixel, Point, SCALE};
use crate::stats::Estimate;

#[derive(Clone, Debug)]
pub(super) struct Layer {
    pub label: String,
    pub shape: Shape,
}

#[derive(Clone, Debug)]
pub(super) enum Shape {
    Line(Vec<Point>),
    Band(Vec<(f64, Estimate)>),
    Points(Vec<Point>),
    /// Opposite corners.
    Bars(Vec<[Point; 2]>),
    Arrows(Vec<[Point; 2]>),
    Rule(f64),
}

/// How one series looks. Marks differ in shape as well as in colour.
#[derive(Clone, Copy)]
pub(super) struct SeriesStyle {
    pub series: usize,
    /// Whether it has a white outline, for contrast with a heat map.
    pub has_outline: bool,
}

impl Shape {
    /// About `2∛n` bins (Rice's rule) once their width is rounded up.
    pub fn histogram(values: &[f64]) -> Self {
        let Some([low, high]) = find_range(values.iter().copied()) else { return Self::Bars(Vec::new()) };
        let width = round_up_step(compute_extent([low, high]) / (3.0 * (values.len() as f64).cbrt()));
        let first = (low / width).floor();
        let bin = |value: f64| ((value / width).floor() - first) as usize;
        let mut counts = vec![0.0; bin(high) + 1];
        values.iter().filter(|&&value| is_drawable(value)).for_each(|&value| counts[bin(value)] += 1.0);
        let edge = |bin: usize| (first + bin as f64) * width;
        let bars = counts.iter().enumerate().filter(|&(_, &count)| count > 0.0);
        Self::Bars(bars.map(|(bin, &count)| [(edge(bin), 0.0), (edge(bin + 1), count)]).collect())
    }

    /// The points that the axes must cover.
    pub fn list_points(&self) -> Vec<Point> {
        match self {
            Self::Line(points) | Self::Points(points) => points.clone(),
            Self::Band(estimates) => (estimates.iter())
                .flat_map(|&(x, y)| y.interval.into_iter().flatten().chain([y.value]).map(move |y| (x, y)))
                .collect(),
            Self::Bars(pairs) | Self::Arrows(pairs) => pairs.concat(),
            Self::Rule(x) => vec![(*x, f64::NAN)],
        }
    }

    pub fn draw(&self, area: &Area<'_>, frame: &Frame, style: SeriesStyle) -> DrawResult {
        match self {
            Self::Line(points) => (points.split(|&point| !frame.can_draw(point))).try_for_each(|piece| {
                style.draw_line(area, decimate_path(piece.iter().map(|&point| frame.convert_to_pixel(point))))
            }),
            Self::Band(estimates) => {
                let edge = |side: usize| {
                    let ends = estimates.iter().filter(|&&(x, y)| frame.can_draw((x, y.value)));
                    decimate_path(ends.map(|&(x, y)| {
                        frame.convert_to_pixel((x, y.interval.map_or(y.value, |ends| ends[side])))
                    }))
                };
                let outline: Vec<Pixel> = edge(0).into_iter().chain(edge(1).into_iter().rev()).collect();
                area.draw(&Polygon::new(outline, style.colour().mix(0.2)))?;
                Self::Line(estimates.iter().map(|&(x, y)| (x, y.value)).collect()).draw(area, frame, style)
            }
            Self::Rule(x) => Self::Line(frame.y_limits().map(|y| (*x, y)).into()).draw(area, frame, style),
            Self::Points(points) => {
                let radius = if points.len() > 60 { 2 * SCALE } else { 4 * SCALE };
                let mut occupied_cells = HashSet::new();
                (points
                    .iter()
                    .filter(|&&point| frame.can_draw(point))
                    .map(|&point| frame.convert_to_pixel(point)))
                .filter(|&(x, y)| occupied_cells.insert((x / radius, y / radius)))
                .try_for_each(|centre| style.draw_mark(area, centre, radius))
            }
            Self::Bars(bars) => bars
                .iter()
                .try_for_each(|bar| style.draw_bar(area, bar.map(|point| frame.convert_to_pixel(point)))),
            Self::Arrows(arrows) => {
                (arrows.iter().filter(|ends| ends.iter().all(|&end| frame.can_draw(end))))
                    .try_for_each(|ends| style.draw_arrow(area, ends.map(|end| frame.convert_to_pixel(end))))
            }
        }
    }

    /// Draws this shape's key in the legend.
    pub fn draw_key(&self, area: &Area<'_>, (x, y): Pixel, style: SeriesStyle) -> DrawResult {
        let (left, right) = (x - 9 * SCALE, x + 9 * SCALE);
        match self {
            Self::Line(_) | Self::Band(_) | Self::Rule(_) => {
                style.draw_line(area, vec![(left, y), (right, y)])
            }
            Self::Points(_) => style.draw_mark(area, (x, y), 4 * SCALE),
            Self::Bars(_) => style.draw_bar(area, [(left, y - 5 * SCALE), (right, y + 5 * SCALE)]),
            Self::Arrows(_) => style.draw_arrow(area, [(left, y), (right, y)]),
        }
    }
}

impl SeriesStyle {
    /// Okabe and Ito's colours, except yellow, which is too faint on white.
    const COLOURS: [RGBColor; 8] = [
        RGBColor(0, 114, 178),
        RGBColor(213, 94, 0),
        RGBColor(0, 158, 115),
        RGBColor(204, 121, 167),
        RGBColor(230, 159, 0),
        RGBColor(86, 180, 233),
        RGBColor(0, 0, 0),
        RGBColor(153, 153, 153),
    ];

    /// On a heat map, the colours that viridis lacks come first.
    fn colour(self) -> RGBColor {
        let series = self.series % Self::COLOURS.len();
        Self::COLOURS[if self.has_outline { [1, 6, 3, 4, 5, 7, 0, 2][series] } else { series }]
    }

    fn draw_stroke(self, area: &Area<'_>, path: Vec<Pixel>, width: u32) -> DrawResult {
        if self.has_outline {
            area.draw(&PathElement::new(path.clone(), WHITE.stroke_width(width + SCALE as u32)))?;
        }
        area.draw(&PathElement::new(path, self.colour().stroke_width(width)))
    }

    /// A line of more than 1,000 points is drawn thinner.
    fn draw_line(self, area: &Area<'_>, path: Vec<Pixel>) -> DrawResult {
        match path[..] {
            [] => Ok(()),
            [point] => self.draw_mark(area, point, 2 * SCALE),
            _ if path.len() > 1000 => self.draw_stroke(area, path, SCALE as u32 / 2 + 1),
            _ => self.draw_stroke(area, path, 2 * SCALE as u32),
        }
    }

    fn draw_mark(self, area: &Area<'_>, (x, y): Pixel, radius: i32) -> DrawResult {
        let fill = |r: i32, colour: RGBColor| {
            let diagonal = 4 * r / 3;
            let corners = match self.series % 3 {
                0 => return area.draw(&Circle::new((x, y), r, colour.filled())),
                1 => vec![(x - diagonal, y), (x, y - diagonal), (x + diagonal, y), (x, y + diagonal)],
                _ => vec![(x - diagonal, y + r), (x, y - diagonal), (x + diagonal, y + r)],
            };
            area.draw(&Polygon::new(corners, colour))
        };
        if self.has_outline {
            fill(radius + SCALE, WHITE)?;
        }
        fill(radius, self.colour())
    }

    fn draw_bar(self, area: &Area<'_>, [(left, bottom), (right, top)]: [Pixel; 2]) -> DrawResult {
        area.draw(&Rectangle::new([(left + 1, bottom), (right - 1, top)], self.colour().mix(0.7).filled()))
    }

    fn draw_arrow(self, area: &Area<'_>, [tail, tip]: [Pixel; 2]) -> DrawResult {
        let (dx, dy) = (f64::from(tail.0 - tip.0), f64::from(tail.1 - tip.1));
        let head = (f64::from(6 * SCALE) / dx.hypot(dy)).min(0.45);
        let head_corner = |side: f64| {
            (
                tip.0 + (head * (dx - side * dy)).round() as i32,
                tip.1 + (head * (dy + side * dx)).round() as i32,
            )
        };
        self.draw_stroke(area, vec![tail, tip, head_corner(0.5), tip, head_corner(-0.5)], SCALE as u32 + 1)
    }
}

/// Keeps the ends and the extremes of each segment within one column of the screen, which leaves the
/// image unchanged.
fn decimate_path(path: impl Iterator<Item = Pixel>) -> Vec<Pixel> {
    let path: Vec<Pixel> = path.collect();
    let outline = |segment: &[Pixel]| {
        let by_height = |index: &usize| segment[*index].1;
        let extremes = [(0..segment.len()).min_by_key(by_height), (0..segment.len()).max_by_key(by_height)];
        let mut indices = [0, extremes[0].unwrap_or(0), extremes[1].unwrap_or(0), segment.len() - 1];
        indices.sort_unstable();
        indices.map(|index| segment[index])
    };
    let mut path: Vec<Pixel> = path.chunk_by(|a, b| a.0 / SCALE == b.0 / SCALE).flat_map(outline).collect();
    path.dedup();
    path
}
