//! The classification of a ROS map's pixels.

use image::DynamicImage;
use mdp_core::Note;

use crate::map::Cell;

/// The grey level with which the map saver writes unexplored space.
const UNEXPLORED_GREY: u8 = 205;
/// The occupancy, in percent, that Nav2's costmap treats as an obstacle. Any lower one is passable.
const OCCUPIED_PERCENT: u8 = 100;

/// The map's `mode`: how a grey level becomes an occupancy.
#[derive(Clone, Copy)]
pub(super) enum OccupancyRule {
    /// Levels between the thresholds are unknown.
    Trinary(Thresholds),
    /// Levels between the thresholds are interpolated.
    Scale(Thresholds),
    /// The level is the occupancy in percent.
    Raw,
}

#[derive(Clone, Copy)]
pub(super) struct Thresholds {
    pub is_negated: bool,
    pub occupied: f64,
    pub free: f64,
}

impl OccupancyRule {
    /// Returns the cells of `image`, and notes on grey levels whose meaning may be unexpected.
    pub fn classify_image(self, image: DynamicImage) -> (Vec<Cell>, Vec<Note>) {
        let cell_by_level: [Cell; 256] =
            std::array::from_fn(|level| match self.compute_occupancy(level as u8) {
                Some(OCCUPIED_PERCENT) => Cell::Occupied,
                Some(_) => Cell::Free,
                None => Cell::Unknown,
            });
        let mut is_used = [false; 256];
        let mut classify_level = |level: u8| {
            is_used[usize::from(level)] = true;
            cell_by_level[usize::from(level)]
        };
        let cells = if let Some(grey_image) = image.as_luma8() {
            grey_image.as_raw().iter().map(|&level| classify_level(level)).collect()
        } else {
            let channel_count = usize::from(image.color().channel_count());
            let mut classify_pixel = |(level, is_opaque): (u8, bool)| {
                if is_opaque || matches!(self, Self::Raw) { classify_level(level) } else { Cell::Unknown }
            };
            if let Some(flat) = image.as_flat_samples_u8() {
                flat.samples
                    .chunks_exact(channel_count)
                    .map(|pixel| classify_pixel(convert_pixel(pixel, 1)))
                    .collect()
            } else {
                let samples = image.into_rgba16().into_raw();
                samples
                    .as_chunks::<4>()
                    .0
                    .iter()
                    .map(|pixel| classify_pixel(convert_pixel(pixel, 257)))
                    .collect()
            }
        };
        (cells, self.build_notes(&is_used))
    }

    /// Returns the occupancy in percent, or `None` if it is unknown. The arithmetic is in single
    /// precision, like Nav2's, since a level may lie exactly on a threshold.
    fn compute_occupancy(self, level: u8) -> Option<u8> {
        let (Self::Trinary(thresholds) | Self::Scale(thresholds)) = self else {
            return (level <= OCCUPIED_PERCENT).then_some(level);
        };
        let Thresholds { is_negated, occupied, free } = thresholds;
        let brightness = f32::from(level) / 255.0;
        let probability = if is_negated { brightness } else { 1.0 - brightness };
        if probability <= free as f32 {
            Some(0)
        } else if probability >= occupied as f32 {
            Some(OCCUPIED_PERCENT)
        } else {
            let fraction = (probability - free as f32) / (occupied - free) as f32;
            matches!(self, Self::Scale(_)).then(|| (fraction * 100.0).round() as u8)
        }
    }

    fn build_notes(self, is_used: &[bool; 256]) -> Vec<Note> {
        let mut notes = Vec::new();
        if let Self::Trinary(thresholds) | Self::Scale(thresholds) = self {
            let Thresholds { is_negated, occupied, free } = thresholds;
            let is_passable =
                self.compute_occupancy(UNEXPLORED_GREY).is_some_and(|percent| percent < OCCUPIED_PERCENT);
            if is_used[usize::from(UNEXPLORED_GREY)] && is_passable && !is_negated {
                let message = format!(
                    "pixels of grey {UNEXPLORED_GREY}, which usually marks unexplored space, are free under this \
                     map's `mode` and `free_thresh: {free}`; `mode: trinary` with `free_thresh: 0.196` blocks them"
                );
                notes.push(Note::new("unexplored_cells_free", message));
            }
            if free > occupied {
                let message = format!(
                    "`free_thresh: {free}` exceeds `occupied_thresh: {occupied}`; pixels between them are free"
                );
                notes.push(Note::new("overlapping_thresholds", message));
            }
        }
        let used_levels = (0..=u8::MAX).filter(|&level| is_used[usize::from(level)]);
        let passable = used_levels.filter_map(|level| self.compute_occupancy(level));
        if let Some(percent @ 1..) = passable.filter(|&percent| percent < OCCUPIED_PERCENT).max() {
            let message =
                format!("pixels with an occupancy of up to {percent}% are free; only 100% is an obstacle");
            notes.push(Note::new("partially_occupied_cells_free", message));
        }
        notes
    }
}

/// Returns the 8-bit grey level of a pixel, and whether it is opaque. `unit` samples make one level.
///
/// The level of a colour is its Rec. 601 luma, as GraphicsMagick computes it for Nav2.
#[inline]
fn convert_pixel<T: Copy + Into<u32>>(pixel: &[T], unit: u32) -> (u8, bool) {
    let (luma, alpha) = match *pixel {
        [red, green, blue, ref alpha @ ..] => {
            ((299 * red.into() + 587 * green.into() + 114 * blue.into() + 500) / 1000, alpha.first())
        }
        _ => (pixel[0].into(), pixel.get(1)),
    };
    (((luma + unit / 2) / unit) as u8, alpha.is_none_or(|&alpha| alpha.into() == 255 * unit))
}
