use std::io::Read;

use formats::ReadError;
use formats::tsplib::{self, Instance};

use crate::{assert_rejected, get_reference_path, read_temporary_file};

pub const TRIANGLE: &str = "NAME: t\nTYPE: TSP\nDIMENSION: 3\nEDGE_WEIGHT_TYPE: EUC_2D\nNODE_COORD_SECTION\n1 0 0\n2 3 0\n3 3 4\nEOF\n";

fn read_text(text: &str) -> Result<Instance, ReadError> {
    read_temporary_file("problem.tsp", text, tsplib::read)
}

pub fn explicit(format: &str, weights: &str) -> String {
    format!(
        "DIMENSION: 4\nEDGE_WEIGHT_TYPE: EXPLICIT\nEDGE_WEIGHT_FORMAT: {format}\nEDGE_WEIGHT_SECTION\n{weights}"
    )
}

fn compute_length(instance: &Instance, tour: &[usize]) -> f64 {
    tour.iter().zip(tour.iter().cycle().skip(1)).map(|(&from, &to)| instance.get_distance(from, to)).sum()
}

#[test]
fn each_type_has_its_own_distance() {
    for (kind, origin, other, expected) in [
        ("ATT", "0 0", "10 0", 4.0),
        ("ATT", "0 0", "30 10", 10.0),
        ("GEO", "0 0", "0 1.00", 112.0),
        ("GEO", "0 -0.30", "0 0.30", 112.0),
        ("EUC_2D", "0 0", "2.5 0", 3.0),
        ("CEIL_2D", "0 0", "2.1 0", 3.0),
        ("EUC_3D", "0 0 0", "2 3 6", 7.0),
        ("MAN_2D", "0 0", "3 -4", 7.0),
        ("MAX_3D", "0 0 0", "3 4 -5", 5.0),
    ] {
        let text =
            format!("DIMENSION: 2\nEDGE_WEIGHT_TYPE: {kind}\nNODE_COORD_SECTION\n1 {origin}\n2 {other}");
        assert_eq!(read_text(&text).unwrap().get_distance(0, 1), expected, "{kind}");
    }
}

#[test]
fn spelling_does_not_matter() {
    for text in [
        TRIANGLE.replace(": ", " : ").replace('\n', " \r\n"),
        TRIANGLE.replace(' ', "\t  ").replace("EOF\n", ""),
        TRIANGLE.replace(" 3 ", " 3.0e+00 ").replace("TSP", "TSP (M.~Author)"),
        TRIANGLE.replace("1 0 0\n2 3 0", "2 3 0\n\n001 0 0").replace("SECTION", "SECTION:").to_lowercase(),
    ] {
        assert_eq!(read_text(&text).unwrap(), read_text(TRIANGLE).unwrap(), "{text}");
    }
    assert_eq!(compute_length(&read_text(TRIANGLE).unwrap(), &[0, 1, 2]), 12.0);
}

#[test]
fn every_layout_gives_the_same_matrix() {
    let full =
        read_text(&explicit("FULL_MATRIX", "9999 12 13 14 12 0\n23 24 13 23 0 34 14 24 34 0")).unwrap();
    for (formats, weights) in [
        (["UPPER_ROW", "LOWER_COL"], "12 13 14 23 24 34"),
        (["LOWER_ROW", "UPPER_COL"], "12 13 23 14 24 34"),
        (["UPPER_DIAG_ROW", "LOWER_DIAG_COL"], "0 12 13 14 0 23 24 0 34 0"),
        (["LOWER_DIAG_ROW", "UPPER_DIAG_COL"], "0 12 0 13 23 0 14 24 34 0"),
    ] {
        for format in formats {
            assert_eq!(read_text(&explicit(format, weights)).unwrap(), full, "{format}");
        }
    }
    let asymmetric = read_text(&explicit("FULL_MATRIX", "0 5 0 0 7 0 0 0 0 0 0 0 0 0 0 0")).unwrap();
    assert_eq!(
        (asymmetric.get_distance(0, 1), asymmetric.is_symmetric(), full.is_symmetric()),
        (5.0, false, true)
    );
}

#[test]
fn errors_name_their_line_and_cause() {
    assert_rejected(read_text(&TRIANGLE.replace("EUC_2D", "XRAY1")), "line 4: the EDGE_WEIGHT_TYPE `XRAY1`");
    assert_rejected(read_text(&TRIANGLE.replace("TSP", "CVRP")), "line 2: the TYPE is `CVRP`");
    assert_rejected(read_text(&TRIANGLE.replace(": 3", ": 99999999999")), "line 3: the DIMENSION");
    assert_rejected(read_text(&TRIANGLE.replace(": 3", ": 4")), "3 cities have coordinates");
    assert_rejected(read_text(&TRIANGLE.replace("2 3 0", "1 3 0")), "city 1 is listed twice");
    assert_rejected(read_text(&TRIANGLE.replace("3 4", "3 nan")), "line 8: `nan` is not a number");
    assert_rejected(read_text(&TRIANGLE.replace("EOF", "FIXED_EDGES_SECTION\n1 2\n-1")), "must use");
    assert_rejected(read_text(&explicit("UPPER_ROW", "1 2 3")), "3 weights, but UPPER_ROW needs 6");
    assert_rejected(read_text(&explicit("UPPER_ROW", "").replace('4', "500000")), "limit of 10000");
}

#[test]
#[ignore = "needs the reference data"]
fn reference_tours_have_the_published_lengths() {
    for (name, file_order_length, optimum) in [
        ("eil51.tsp", 1308.0, Some(426.0)),
        ("berlin52.tsp", 22205.0, Some(7542.0)),
        ("kroA100.tsp", 191387.0, Some(21282.0)),
        ("att48.tsp", 49840.0, Some(10628.0)),
        ("ulysses16.tsp", 9665.0, Some(6859.0)),
        ("bays29.tsp", 5752.0, Some(2020.0)),
        ("gr17.tsp", 4722.0, None),
        ("br17.atsp", 167.0, None),
    ] {
        let path = get_reference_path(&format!("tsplib/{name}"));
        let instance = tsplib::read(&path).unwrap();
        assert_eq!(
            compute_length(&instance, &Vec::from_iter(0..instance.get_city_count())),
            file_order_length,
            "{name}"
        );
        let best = std::fs::read_to_string(path.with_extension("opt.tour")).ok().map(|text| {
            let numbers = text.split_once("TOUR_SECTION").unwrap().1.split_whitespace();
            let tour = numbers.map_while(|number| number.parse::<usize>().ok()).map(|number| number - 1);
            compute_length(&instance, &Vec::from_iter(tour))
        });
        assert_eq!(best, optimum, "{name}");
    }
}

#[test]
fn a_gzip_file_gives_the_same_instance() {
    let mut bytes = Vec::new();
    flate2::read::GzEncoder::new(TRIANGLE.as_bytes(), Default::default()).read_to_end(&mut bytes).unwrap();
    assert_eq!(read_temporary_file("a.tsp.gz", &bytes, tsplib::read).unwrap(), read_text(TRIANGLE).unwrap());
    assert!(read_temporary_file("a.tsp.gz", &bytes[..bytes.len() - 9], tsplib::read).is_err());
}

#[test]
fn distances_of_cities_less_than_1_apart_are_not_rounded() {
    for (kind, expected_length) in [("EUC_2D", 0.12), ("CEIL_2D", 0.12), ("MAN_2D", 0.14), ("MAX_2D", 0.11)] {
        let text = TRIANGLE
            .replace("EUC_2D", kind)
            .replace("1 0 0\n2 3 0\n3 3 4", "1 48.99 2\n2 49.02 2\n3 49.02 2.04");
        let instance = read_text(&text).unwrap();
        assert!((compute_length(&instance, &[0, 1, 2]) - expected_length).abs() < 1e-12, "{kind}");
        assert_eq!(instance.get_notes()[0].code, "distances_not_rounded");
    }
}

#[test]
fn a_few_close_or_coincident_cities_keep_the_rounding() {
    let positions = [0.0, 0.3, 10.4, 10.4, 20.0, 20.0, 30.0, 40.0, 50.0];
    let lines = positions.iter().enumerate().map(|(index, x)| format!("{} {x} 0\n", index + 1));
    let text =
        format!("DIMENSION: 9\nEDGE_WEIGHT_TYPE: EUC_2D\nNODE_COORD_SECTION\n{}", String::from_iter(lines));
    let instance = read_text(&text).unwrap();
    assert_eq!((instance.get_distance(0, 2), instance.get_notes()), (10.0, &[][..]));
}

#[test]
fn decimal_degrees_under_geo_get_a_note() {
    let instance = read_text(&TRIANGLE.replace("EUC_2D", "GEO").replace("3 3 4", "3 3 4.85")).unwrap();
    assert_eq!(instance.get_notes()[0].code, "invalid_geo_minutes");
}
