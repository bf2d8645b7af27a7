use std::io::Cursor;

use formats::ReadError;
use formats::map::Cell::{Free, Occupied, Unknown};
use formats::map::{self, Map};
use image::ImageFormat;

use crate::{assert_rejected, get_reference_path, read_temporary_file};

pub const YAML: &str = "image: a.pgm\nresolution: 0.5\norigin: [-1, -2.0, 0]\nnegate: 0\noccupied_thresh: 0.65\nfree_thresh: 0.196\n";
pub const GREYS: &str = "P2\n# four greys\n4 1\n255\n89 90 205 206\n";
pub const ROOM: &str = "type octile\nheight 2\nwidth 4\nmap\n.GS.\n@OTW\n";

pub fn read_ros(yaml: impl AsRef<[u8]>, image: impl AsRef<[u8]>) -> Result<Map, ReadError> {
    read_temporary_file("a.yaml", yaml, |path| {
        std::fs::write(path.with_extension("pgm"), image).unwrap();
        map::read(path)
    })
}

#[test]
fn thresholds_and_negate_are_obeyed() {
    let standard = read_ros(YAML, GREYS).unwrap();
    assert_eq!((standard.cells, standard.notes.len()), (vec![Occupied, Unknown, Unknown, Free], 0));
    let lenient = read_ros(YAML.replace("0.196", "0.25"), GREYS).unwrap();
    assert!(lenient.cells[2] == Free && lenient.notes[0].code == "unexplored_cells_free");
    for negate in ["negate: 1", "negate: true"] {
        assert_eq!(
            read_ros(YAML.replace("negate: 0", negate), "P2 2 1 255 0 255").unwrap().cells,
            [Free, Occupied]
        );
    }
    assert_eq!(
        read_ros(format!("{YAML}mode: raw"), "P2 3 1 255 0 100 255").unwrap().cells,
        [Free, Occupied, Unknown]
    );
}

#[test]
fn colour_depth_and_transparency_are_read() {
    assert_eq!(read_ros(YAML, "P2 3 1 1000 0 500 1000").unwrap().cells, [Occupied, Unknown, Free]);
    assert_eq!(read_ros(YAML, "P2 2 1 15 0 15").unwrap().cells, [Occupied, Free]);
    let pixels = [[0, 255, 0, 255], [205, 205, 205, 255], [255; 4], [255, 255, 255, 0]].concat();
    let mut png = Cursor::new(Vec::new());
    image::RgbaImage::from_raw(4, 1, pixels).unwrap().write_to(&mut png, ImageFormat::Png).unwrap();
    assert_eq!(read_ros(YAML, png.into_inner()).unwrap().cells, [Unknown, Unknown, Free, Unknown]);
}

#[test]
fn the_origin_is_the_lower_left_corner() {
    const CORNER: &[u8] = b"P5 2 2 255\n\x00\xfe\xfe\xfe";
    let get_cell = |map: &Map, point| map.find_cell(point).map(|indices| map.get_cell(indices));
    let unrotated = read_ros(YAML, CORNER).unwrap();
    let points = [[-0.75, -1.25], [-0.75, -1.75], [-1.1, -1.75], [f64::NAN, -1.75]];
    assert_eq!(points.map(|point| get_cell(&unrotated, point)), [Some(Occupied), Some(Free), None, None]);
    let rotated = read_ros(YAML.replace("0]", "1.5707963]"), CORNER).unwrap();
    assert_eq!(get_cell(&rotated, rotated.frame.unwrap().to_world([0.25, 0.75])), Some(Occupied));
    assert_eq!([[-1.75, -1.75], points[0]].map(|point| get_cell(&rotated, point)), [Some(Occupied), None]);
}

#[test]
fn ros_errors_name_their_key() {
    read_temporary_file("a.yaml", YAML, |path| {
        assert_rejected(map::read(&path), path.with_extension("pgm").to_str().unwrap())
    });
    assert_rejected(read_ros(YAML, "P5 99999 99999 255\n"), "the limit of");
    assert_rejected(read_ros(YAML, "P5 4 4 255\nabc"), "cannot read the `image`");
    assert_rejected(read_ros(YAML.replace("0.5", "0"), GREYS), "line 2: `resolution` is 0");
    assert_rejected(read_ros(YAML.replace("0.196", "19.6"), GREYS), "line 6: `free_thresh` is 19.6");
    assert_rejected(read_ros(YAML.replace(", 0]", "]"), GREYS), "`origin` has 2 numbers");
    assert_rejected(
        read_ros(YAML.replace("resolution", "scale"), GREYS),
        "`resolution` of a ROS map description is missing",
    );
    assert_rejected(read_ros(YAML.replace("0.5", "0,5"), GREYS), "line 2: `resolution` is `0,5`");
    assert_rejected(read_ros(YAML.replace("0.5", "[0.5]"), GREYS), "line 2: `resolution` must be a number");
    assert_rejected(read_ros(YAML.replace("0.5", ""), GREYS), "`resolution` must be a number");
    assert_rejected(read_ros(YAML.replace("0.5", ".nan"), GREYS), "`resolution`");
    assert_rejected(read_ros("", GREYS), "`image`");
    assert_rejected(read_ros(YAML, "GIF89a"), "the format is not PGM");
    let duplicate_error = read_ros(format!("{YAML}negate: 1"), GREYS).unwrap_err().to_string();
    assert!(duplicate_error.contains("negate") && !duplicate_error.contains("Policy"), "{duplicate_error}");
    assert_rejected(read_ros(format!("{YAML}mode: fuzzy"), GREYS), "`mode` is `fuzzy`");
    assert_rejected(read_ros(format!("{YAML}x: {}", "[".repeat(100_000)), GREYS), "not a ROS map");
}

#[test]
fn moving_ai_terrains_are_free_or_blocked() {
    let read = |text: &str| read_temporary_file("room.map", text, map::read);
    assert_eq!(read(&ROOM.replace('\n', "\r\n")).unwrap().cells, [[Free; 4], [Occupied; 4]].concat());
    assert_rejected(read(&ROOM.replace("OT", "O")), "line 6: the row has 3 cells");
    assert_rejected(read(&ROOM.replace('G', "?")), "line 5: '?'");
    assert_rejected(read(&ROOM.replace('2', "3")), "2 rows, but its height is 3");
    assert_rejected(read(&ROOM.replace(['2', '4'], "999999")), "the limit of");
}

#[test]
#[ignore = "needs the reference data"]
fn reference_maps_have_the_published_counts() {
    for (name, counts, start, indices) in [
        ("ros/tb3_sandbox.yaml", [7903, 870, 138683], [-1.975, -0.475], [160, 193]),
        ("ros/depot.yaml", [179481, 5947, 0], [28.525, 1.525], [570, 276]),
        ("movingai/room-32-32-4.map", [682, 342, 0], [1.0, 1.0], [1, 1]),
        ("movingai/maze-32-32-2.map", [666, 358, 0], [31.0, 31.0], [31, 31]),
        ("movingai/room-64-64-8.map", [3232, 864, 0], [63.0, 63.0], [63, 63]),
    ] {
        let map = map::read(get_reference_path(&format!("maps/{name}"))).unwrap();
        let count = |kind| map.cells.iter().filter(|&&cell| cell == kind).count();
        assert_eq!(
            ([Free, Occupied, Unknown].map(count), map.find_cell(start)),
            (counts, Some(indices)),
            "{name}"
        );
    }
}

#[test]
fn thresholds_are_inclusive() {
    let extreme = YAML.replace("0.196", "0.0").replace("0.65", "1.0");
    assert_eq!(
        read_ros(extreme, "P2 4 1 255 0 1 254 255").unwrap().cells,
        [Occupied, Unknown, Unknown, Free]
    );
    let overlapping = read_ros(YAML.replace("0.196", "0.7"), "P2 2 1 255 76 77").unwrap();
    assert_eq!(
        (overlapping.cells, &*overlapping.notes[0].code),
        (vec![Occupied, Free], "overlapping_thresholds")
    );
}

#[test]
fn intermediate_occupancy_is_passable_in_scale_and_raw_mode() {
    let scale = read_ros(format!("{YAML}mode: Scale"), "P2 4 1 255 89 90 128 255").unwrap();
    assert_eq!(scale.cells, [Occupied, Free, Free, Free]);
    assert!(scale.notes[0].message.contains("up to 99%"), "{:?}", scale.notes);
    let raw_yaml = format!("{}mode: raw", YAML.replace("negate: 0", "negate: 1"));
    assert_eq!(
        read_ros(raw_yaml, "P2 4 1 255 50 99 100 101").unwrap().cells,
        [Free, Free, Occupied, Unknown]
    );
}

#[test]
fn colours_are_classified_by_their_luma() {
    // Yellow has luma 226 and magenta 105, although the mean of the channels is 170 for both. Blue has 29.
    let cells = read_ros(YAML, "P3 3 1 255 255 255 0 255 0 255 0 0 255").unwrap().cells;
    assert_eq!(cells, [Free, Unknown, Occupied]);
}

#[test]
fn every_image_format_gives_the_same_map() {
    let image = image::GrayImage::from_fn(24, 8, |x, _| [[0], [150], [254]][x as usize / 8].into());
    for format in [ImageFormat::Png, ImageFormat::Bmp, ImageFormat::Jpeg, ImageFormat::Tiff] {
        let mut bytes = Cursor::new(Vec::new());
        image.write_to(&mut bytes, format).unwrap();
        let cells = read_ros(YAML, bytes.into_inner()).unwrap().cells;
        assert_eq!(cells, [[Occupied; 8], [Unknown; 8], [Free; 8]].as_flattened().repeat(8), "{format:?}");
    }
}

#[test]
fn quotes_extra_keys_and_further_documents_do_not_change_the_map() {
    for yaml in [
        YAML.replace("0.5", "\"0.5\"").replace("-2.0", "'-2.'").replace("negate: 0", "negate: \"False\""),
        format!("---\n{YAML}mode: \"trinary\"\nwaypoints:\n  dock: [1, 2]\n---\n"),
        YAML.replace("[-1, -2.0, 0]", "\n- -1\n- -2e0\n- -0").replace('\n', "\r\n"),
    ] {
        assert_eq!(read_ros(&yaml, GREYS).unwrap(), read_ros(YAML, GREYS).unwrap(), "{yaml}");
    }
}

#[test]
fn the_loader_records_the_image() {
    read_temporary_file("a.yaml", YAML, |path| {
        let image_path = path.with_extension("pgm");
        std::fs::write(&image_path, GREYS).unwrap();
        let loader = files::Loader::default();
        map::load(&path, &loader).unwrap();
        assert!(loader.get_manifest().inputs.into_iter().map(|input| input.path).eq([path, image_path]));
    });
}
