//! The Moving AI Lab's grid maps.

use std::path::Path;

use files::Loader;

use super::{Cell, MAX_CELL_COUNT, Map, check_area};
use crate::input::{self, ParseError, ParseResult, Quoted, reject};

const MAX_BYTES: u64 = 256 << 20;

pub(super) fn load_map(path: &Path, loader: &Loader) -> ParseResult<Map> {
    let text = input::read_text(loader, path, MAX_BYTES)?;
    let mut lines = input::split_lines(&text);
    let (mut width, mut height) = (None, None);
    for (line_number, line) in lines.by_ref() {
        let (key, value) = line.split_once([' ', '\t', ':']).unwrap_or((line, ""));
        let parse_size = |what| {
            input::parse_size(what, value.trim(), MAX_CELL_COUNT).map_err(|error| error.at_line(line_number))
        };
        match key.to_lowercase().as_str() {
            "type" => {}
            "width" => width = Some(parse_size("the width")?),
            "height" => height = Some(parse_size("the height")?),
            "map" => break,
            _ => {
                let message =
                    format!("expected `type`, `height`, `width` or `map`, but found {}", Quoted(line));
                return Err(ParseError::new(message).at_line(line_number));
            }
        }
    }
    let (Some(width), Some(height)) = (width, height) else {
        reject!("a MovingAI map must state its `height` and `width` before the line `map`");
    };
    check_area(width, height)?;
    let mut cells = Vec::new();
    for (line_number, line) in lines {
        parse_row(line, width, &mut cells).map_err(|error| error.at_line(line_number))?;
    }
    if cells.len() != width * height {
        reject!("the map has {} rows, but its height is {height}", cells.len() / width);
    }
    Ok(Map { width, height, cells, frame: None, notes: Vec::new() })
}

/// Swamp (`S`) is passable from ordinary terrain, and water (`W`) is not.
fn parse_row(line: &str, width: usize, cells: &mut Vec<Cell>) -> ParseResult<()> {
    for symbol in line.chars() {
        cells.push(match symbol.to_ascii_uppercase() {
            '.' | 'G' | 'S' => Cell::Free,
            '@' | 'O' | 'T' | 'W' => Cell::Occupied,
            _ => reject!("{symbol:?} is not one of the terrain symbols . G S @ O T W"),
        });
    }
    if line.len() != width {
        reject!("the row has {} cells, but the width is {width}", line.len());
    }
    Ok(())
}
