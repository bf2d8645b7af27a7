//! ROS maps: a YAML description and an image, read as by `map_io.cpp` of Nav2's map server.

mod description;
mod occupancy;

use std::io::Cursor;
use std::path::Path;

use files::Loader;
use image::{DynamicImage, ImageDecoder, ImageReader};

use self::description::Description;
use super::{Map, check_area};
use crate::input::{self, ParseError, ParseResult};

const MAX_YAML_BYTES: u64 = 1 << 20;
const MAX_IMAGE_BYTES: u64 = 1 << 30;

pub(super) fn load_map(path: &Path, loader: &Loader) -> ParseResult<Map> {
    let description = Description::parse(&input::read_text(loader, path, MAX_YAML_BYTES)?)?;
    let image_path = path.with_file_name("").join(&description.image);
    let image = load_image(&image_path, loader).map_err(|error| {
        ParseError::new(format_args!("cannot read the `image` {}", error.in_file(&image_path)))
    })?;
    let (width, height) = (image.width() as usize, image.height() as usize);
    let (cells, notes) = description.rule.classify_image(image);
    Ok(Map { width, height, cells, frame: Some(description.frame), notes })
}

fn load_image(path: &Path, loader: &Loader) -> ParseResult<DynamicImage> {
    let bytes = loader.read(path, MAX_IMAGE_BYTES)?;
    let reader = ImageReader::new(Cursor::new(&bytes[..])).with_guessed_format()?;
    if !reader.format().is_some_and(|format| format.reading_enabled()) {
        return Err(ParseError::new("the format is not PGM, PPM, PBM, PNG, BMP, JPEG or TIFF"));
    }
    let decoder = reader.into_decoder().map_err(ParseError::new)?;
    let (width, height) = decoder.dimensions();
    check_area(width as usize, height as usize)?;
    DynamicImage::from_decoder(decoder).map_err(ParseError::new)
}
