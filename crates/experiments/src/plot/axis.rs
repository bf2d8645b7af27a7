//! The range of an axis, and its ticks.

use std::ops::Range;

use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};

/// The options of one axis.
#[derive(Clone, Debug, Default)]
pub(super) struct Options {
    pub label: String,
    pub logarithmic: bool,
    pub flipped: bool,
    pub included_values: Vec<f64>,
}

impl Options {
    pub fn new(label: String) -> Self {
        Self { label, ..Self::default() }
    }

    /// The position of `value` on a linear scale. It is not finite if `value` cannot be drawn.
    fn transform_value(&self, value: f64) -> f64 {
        if self.logarithmic { value.log10() } else { value }
    }
}

/// An axis fitted to its data.
#[derive(Clone, Debug)]
pub(super) struct Axis {
    pub options: Options,
    low: f64,
    high: f64,
    is_integer: bool,
}

impl Axis {
    /// Covers `exact` to the edge, and `padded` with a margin unless they lie within `exact`.
    pub fn fit(options: &Options, exact: &[f64], padded: &[f64]) -> Self {
        let find_positions =
            |values: &[f64]| find_range(values.iter().map(|&value| options.transform_value(value)));
        let [low, high] =
            match (find_positions(exact), find_positions(&[padded, &options.included_values].concat())) {
                (Some([low, high]), Some([padded_low, padded_high])) => {
                    [low.min(padded_low), high.max(padded_high)]
                }
                (Some(range), None) => range,
                (None, Some([low, high])) => [low - 0.03 * (high - low), high + 0.03 * (high - low)],
                (None, None) => [0.0, 1.0],
            };
        let margin = 0.5 * (compute_extent([low, high]) - (high - low));
        let is_integer = exact.is_empty()
            && options.included_values.is_empty()
            && padded.iter().all(|value| value.is_nan() || value.fract() == 0.0);
        Self { options: options.clone(), low: low - margin, high: high + margin, is_integer }
    }

    pub fn length(&self) -> f64 {
        self.high - self.low
    }

    /// Widens the axis about its middle.
    pub fn stretch(&mut self, length: f64) {
        let extra = 0.5 * (length - self.length());
        (self.low, self.high) = (self.low - extra, self.high + extra);
    }

    pub fn can_draw(&self, value: f64) -> bool {
        is_drawable(self.options.transform_value(value))
    }

    /// How far along the axis `value` lies, from 0 to 1.
    pub fn compute_fraction(&self, value: f64) -> f64 {
        ((self.options.transform_value(value).max(self.low) - self.low) / self.length()).min(1.0)
    }

    /// At most about `max_count` round numbers on the axis.
    pub fn compute_ticks(&self, max_count: usize) -> Vec<f64> {
        let Range { start, end } = self.range();
        if !self.options.logarithmic || self.length() < 1.0 {
            let step = round_up_step((end - start) / max_count as f64);
            return list_multiples(if self.is_integer { step.max(1.0) } else { step }, start, end).collect();
        }
        let digits: &[f64] =
            if 3.0 * self.length() <= max_count as f64 + 1.0 { &[1.0, 2.0, 5.0] } else { &[1.0] };
        list_multiples(round_up_step(self.length() / max_count as f64).max(1.0), self.low.floor(), self.high)
            .flat_map(|power| digits.iter().map(move |digit| digit * 10_f64.powf(power)))
            .filter(|tick| (start..=end).contains(tick))
            .collect()
    }
}

impl Ranged for Axis {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, (first, last): (i32, i32)) -> i32 {
        let fraction = if self.options.flipped {
            1.0 - self.compute_fraction(*value)
        } else {
            self.compute_fraction(*value)
        };
        first + (fraction * f64::from(last - first)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        if hint.weight().allow_light_points() {
            Vec::new()
        } else {
            self.compute_ticks(hint.max_num_points())
        }
    }

    fn range(&self) -> Range<f64> {
        let value = |position: f64| if self.options.logarithmic { 10_f64.powf(position) } else { position };
        value(self.low)..value(self.high)
    }
}

impl ValueFormatter<f64> for Axis {
    fn format(tick: &f64) -> String {
        let tick: f64 = format!("{tick:.11e}").parse().unwrap_or(*tick); // Removes the rounding error of 3 × 0.1.
        match tick.abs() {
            0.0 => "0".into(),
            1e-4..1e7 => tick.to_string(),
            _ => format!("{tick:e}"),
        }
    }
}

/// Whether `value` is finite, and small enough that the layout does not overflow.
pub(super) fn is_drawable(value: f64) -> bool {
    value.abs() < 1e150
}

/// The length of a range, or a length to show around it if that is negligible.
pub(super) fn compute_extent([low, high]: [f64; 2]) -> f64 {
    let size = low.abs().max(high.abs());
    if high - low > 1e-9 * size + 1e-150 { high - low } else { (0.1 * size).max(1.0) }
}

/// The minimum and maximum of the drawable `values`.
pub(super) fn find_range(values: impl IntoIterator<Item = f64>) -> Option<[f64; 2]> {
    let drawable = values.into_iter().filter(|&value| is_drawable(value));
    drawable.map(|value| [value; 2]).reduce(|[low, high], [value, _]| [low.min(value), high.max(value)])
}

/// The smallest of 1, 2 or 5 times a power of ten that is at least `step`.
pub(super) fn round_up_step(step: f64) -> f64 {
    let power = 10_f64.powf(step.log10().floor());
    power * [1.0, 2.0, 5.0].into_iter().find(|digit| digit * power >= step).unwrap_or(10.0)
}

fn list_multiples(step: f64, low: f64, high: f64) -> impl Iterator<Item = f64> {
    const ROUNDING: f64 = 1e-9;
    const MAX_TICKS: usize = 100;
    let (first, last) = ((low / step - ROUNDING).ceil() as i64, (high / step + ROUNDING).floor() as i64);
    (first..=last).take(MAX_TICKS).map(move |index| index as f64 * step).filter(|tick| tick.is_finite())
}
