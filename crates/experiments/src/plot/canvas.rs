//! Laying out a plot: title, axes, colour bar and legend.

use plotters::coord::ranged1d::ValueFormatter;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::axis::{Axis, Options};
use super::frame::{Area, DrawResult, Frame, Pixel, SCALE};
use super::layer::SeriesStyle;
use super::{Grid, Plot};

const WIDTH: i32 = 640 * SCALE;
const LINE_HEIGHT: i32 = 20 * SCALE;
/// An upper bound on the width of one character of a label.
const CHARACTER_WIDTH: i32 = 15 * SCALE / 2;
const TEXT_COLOUR: RGBColor = RGBColor(34, 34, 34);
const MAX_LABEL_LENGTH: usize = 88;
const CENTRED: Pos = Pos { h_pos: HPos::Center, v_pos: VPos::Center };
const LEFT_ALIGNED: Pos = Pos { h_pos: HPos::Left, v_pos: VPos::Center };

impl Frame {
    fn fit(plot: &Plot, top: i32) -> Self {
        let (xs, ys): (Vec<f64>, Vec<f64>) =
            plot.layers.iter().flat_map(|layer| layer.shape.list_points()).unzip();
        let mut x = Axis::fit(&plot.x, &plot.grids().flat_map(|grid| grid.x).collect::<Vec<_>>(), &xs);
        let mut y = Axis::fit(&plot.y, &plot.grids().flat_map(|grid| grid.y).collect::<Vec<_>>(), &ys);
        let mut left = 2 * LINE_HEIGHT + measure_tick_width(&y);
        let mut width =
            WIDTH - left - if plot.heat_map.is_some() { 6 * LINE_HEIGHT } else { 3 * LINE_HEIGHT / 2 };
        let mut height = 300 * SCALE;
        if plot.equal_axes {
            let aspect_ratio = (y.length() / x.length()).clamp(0.2, 3.0);
            y.stretch(y.length().max(x.length() * aspect_ratio));
            x.stretch(y.length() / aspect_ratio);
            height = ((f64::from(width) * aspect_ratio) as i32).min(400 * SCALE);
            let narrowed = (f64::from(height) / aspect_ratio) as i32;
            (left, width) = (left + (width - narrowed) / 2, narrowed);
        }
        Self { x, y, left, top, right: left + width, bottom: top + height }
    }

    fn find_corners(&self, grid: &Grid) -> [Pixel; 2] {
        [0, 1].map(|end| self.convert_to_pixel((grid.x[end], grid.y[end])))
    }

    fn draw_axes(&self, area: &Area<'_>, has_grid_lines: bool) -> DrawResult {
        let (left, bottom_margin) = (2 * LINE_HEIGHT + measure_tick_width(&self.y), 5 * LINE_HEIGHT / 2);
        let chart_area = (self.right - self.left + left, self.bottom - self.top + bottom_margin);
        let chart_area = area.clone().shrink((self.left - left, self.top), chart_area);
        let count_labels = |length: i32, spacing: i32| (length / spacing).max(2) as usize;
        ChartBuilder::on(&chart_area)
            .y_label_area_size(left)
            .x_label_area_size(bottom_margin)
            .build_cartesian_2d(self.x.clone(), self.y.clone())?
            .configure_mesh()
            .x_labels(count_labels(self.right - self.left, 2 * LINE_HEIGHT + measure_tick_width(&self.x) / 2))
            .y_labels(count_labels(self.bottom - self.top, 3 * LINE_HEIGHT / 2))
            .bold_line_style(BLACK.mix(if has_grid_lines { 0.1 } else { 0.0 }).stroke_width(SCALE as u32))
            .axis_style(TEXT_COLOUR.stroke_width(SCALE as u32))
            .set_all_tick_mark_size(4 * SCALE)
            .label_style(build_font(12))
            .draw()?;
        let (centre_x, centre_y) = ((self.left + self.right) / 2, (self.top + self.bottom) / 2);
        draw_text(
            area,
            &self.x.options.label,
            (centre_x, self.bottom + 2 * LINE_HEIGHT),
            &build_font(13).pos(CENTRED),
        )?;
        draw_text(
            area,
            &self.y.options.label,
            (self.left - left + 2 * LINE_HEIGHT / 3, centre_y),
            &build_rotated_font(),
        )
    }

    /// Labels the colour bar, and returns the SVG of its cells and the heat map's.
    fn draw_heat_map(&self, area: &Area<'_>, label: &str, grid: &Grid) -> DrawResult<String> {
        const COLOUR_STEPS: f64 = 47.0;
        let scale = Axis::fit(&Options::default(), &grid.values, &[]);
        let colour = |value: f64| {
            value.is_finite().then(|| {
                ViridisRGB::get_color((scale.compute_fraction(value) * COLOUR_STEPS).round() / COLOUR_STEPS)
            })
        };
        let (left, right) = (self.right + 2 * LINE_HEIGHT / 3, self.right + 4 * LINE_HEIGHT / 3);
        for tick in scale.compute_ticks(((self.bottom - self.top) / (2 * LINE_HEIGHT)).max(2) as usize) {
            let y = scale.map(&tick, (self.bottom, self.top));
            area.draw(&PathElement::new(
                [(right, y), (right + 4 * SCALE, y)],
                TEXT_COLOUR.stroke_width(SCALE as u32),
            ))?;
            draw_text(
                area,
                &Axis::format(&tick),
                (right + CHARACTER_WIDTH, y),
                &build_font(12).pos(LEFT_ALIGNED),
            )?;
        }
        let label_at = (right + measure_tick_width(&scale) + LINE_HEIGHT, (self.top + self.bottom) / 2);
        draw_text(area, label, label_at, &build_rotated_font())?;
        let bar = Grid::sample([0.0, 1.0], [scale.range().start, scale.range().end], [1, 256], |_, y| y);
        Ok(grid.render_svg(self.find_corners(grid), colour)
            + &bar.render_svg([(left, self.bottom), (right, self.top)], colour))
    }
}

pub(super) fn draw_plot(plot: &Plot) -> DrawResult<String> {
    let title = wrap_text(&plot.title, 70);
    let frame = Frame::fit(plot, LINE_HEIGHT * (title.len() as i32 + 1));
    let mut series: Vec<&str> = Vec::new();
    for layer in &plot.layers {
        if !series.contains(&layer.label.as_str()) {
            series.push(&layer.label);
        }
    }
    let legend = lay_out_legend(&series, frame.bottom + 13 * LINE_HEIGHT / 4);
    let last_line = legend.iter().flatten().map(|&(_, y)| y).max().unwrap_or(frame.bottom + 2 * LINE_HEIGHT);
    let height = last_line + LINE_HEIGHT;

    let (mut drawing, mut cells) = (String::new(), String::new());
    {
        let area = SVGBackend::with_string(&mut drawing, (WIDTH as u32, height as u32)).into_drawing_area();
        for (line, text) in (1..).zip(&title) {
            draw_text(&area, text, (WIDTH / 2, line * LINE_HEIGHT), &build_font(15).pos(CENTRED))?;
        }
        if let Some((label, grid)) = &plot.heat_map {
            cells += &frame.draw_heat_map(&area, label, grid)?;
        }
        if let Some(grid) = &plot.walls {
            let grey = if plot.heat_map.is_some() { 170 } else { 90 };
            cells += &grid.render_svg(frame.find_corners(grid), |value| {
                (value > 0.0).then_some(RGBColor(grey, grey, grey))
            });
        }
        frame.draw_axes(&area, plot.grids().next().is_none())?;
        for layer in &plot.layers {
            let series = series.iter().position(|&label| label == layer.label).unwrap_or(0);
            let style = SeriesStyle { series, has_outline: plot.heat_map.is_some() };
            layer.shape.draw(&area, &frame, style)?;
            legend[series]
                .map_or(Ok(()), |(x, y)| layer.shape.draw_key(&area, (x + LINE_HEIGHT / 2, y), style))?;
        }
        for (label, (x, y)) in
            series.iter().zip(legend).filter_map(|(label, position)| Some((label, position?)))
        {
            draw_text(&area, label, (x + 5 * LINE_HEIGHT / 4, y), &build_font(12).pos(LEFT_ALIGNED))?;
        }
    }

    // Plotters' first line, the opening tag, is replaced by one that scales the drawing down.
    let drawing = drawing.split_once('\n').map_or("", |(_, rest)| rest);
    let (screen_width, screen_height) = (WIDTH / SCALE, height / SCALE);
    Ok(format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{screen_width}\" height=\"{screen_height}\" \
         viewBox=\"0 0 {WIDTH} {height}\" stroke-linejoin=\"round\">\n\
         <rect width=\"100%\" height=\"100%\" fill=\"#FFF\"/>\n{cells}{}",
        drawing.replace(" opacity=\"1\"", "")
    ))
}

/// Where each label's entry begins, in centred lines from the height `y` down.
fn lay_out_legend(labels: &[&str], mut y: i32) -> Vec<Option<Pixel>> {
    let width = |label: &str| match label.chars().count().min(MAX_LABEL_LENGTH) {
        0 => 0,
        characters => 2 * LINE_HEIGHT + characters as i32 * CHARACTER_WIDTH * 9 / 10,
    };
    let mut positions = Vec::new();
    while positions.len() < labels.len() {
        let rest = &labels[positions.len()..];
        let total = |count: usize| rest[..count].iter().map(|label| width(label)).sum::<i32>();
        let count = (2..=rest.len()).take_while(|&count| total(count) <= WIDTH).last().unwrap_or(1);
        let left = (WIDTH - total(count) + LINE_HEIGHT).max(0) / 2;
        positions.extend((0..count).map(|index| (!rest[index].is_empty()).then(|| (left + total(index), y))));
        y += LINE_HEIGHT;
    }
    positions
}

/// Breaks `text` between words, into lines of about `width` characters.
fn wrap_text(text: &str, width: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        match lines.last_mut() {
            Some(line) if line.chars().count() + word.chars().count() < width => *line += &format!(" {word}"),
            _ => lines.push(word.into()),
        }
    }
    lines
}

/// Plotters escapes markup, but not the control characters that XML forbids.
fn draw_text(area: &Area<'_>, text: &str, at: Pixel, style: &TextStyle<'_>) -> DrawResult {
    let mut label: String =
        text.chars().filter(|character| !character.is_control()).take(MAX_LABEL_LENGTH).collect();
    if text.chars().count() > MAX_LABEL_LENGTH {
        label.push('…');
    }
    area.draw_text(&label, style, at)
}

/// Text of `size` screen pixels. Plotters divides sizes by 1.24.
fn build_font(size: i32) -> TextStyle<'static> {
    ("sans-serif", 1.24 * f64::from(size * SCALE)).into_font().color(&TEXT_COLOUR)
}

fn build_rotated_font() -> TextStyle<'static> {
    build_font(13).pos(CENTRED).transform(FontTransform::Rotate270)
}

fn measure_tick_width(axis: &Axis) -> i32 {
    CHARACTER_WIDTH
        * axis.compute_ticks(10).iter().map(|tick| Axis::format(tick).len() as i32).max().unwrap_or(0)
}
