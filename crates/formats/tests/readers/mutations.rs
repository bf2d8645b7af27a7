//! Damaged files are rejected or read as something valid, and never cause a panic.

use formats::{map, model};
use mdp_core::Stream;
use rand::RngExt;
use rand::seq::IndexedRandom;

use crate::{cassandra, maps, npz, read_temporary_file, tables, tsplib, umb};

const MUTATION_TOKENS: [&str; 24] = [
    "\n",
    "\r",
    " ",
    ",",
    ";",
    ":",
    "\"",
    "*",
    "#",
    "-",
    ".",
    "%",
    "(",
    "0",
    "1",
    "7",
    "e308",
    "nan",
    "é",
    "−",
    "\0",
    "uniform",
    "4294967296",
    "99999999999999999999",
];

/// Passes seeded mutants of `sample` to `is_read`, which must accept some and reject some.
fn run_mutants(sample: impl AsRef<[u8]>, is_read: impl Fn(Vec<u8>) -> bool) {
    const MUTANT_COUNT: usize = 500;
    let mut generator = Stream::Run(0).generator(0);
    let mut accepted_count = 0;
    for _ in 0..MUTANT_COUNT {
        let mut bytes = sample.as_ref().to_vec();
        for _ in 0..generator.random_range(1..=3) {
            let [offset, source] = [(); 2].map(|()| generator.random_range(0..=bytes.len()));
            let (patch, replaced) = match generator.random_range(0..4) {
                0 => (vec![generator.random()], 1),
                1 => (Vec::new(), generator.random_range(1..12)),
                2 => (bytes[source..].iter().take(16).copied().collect(), 0),
                _ => (
                    MUTATION_TOKENS.choose(&mut generator).unwrap().as_bytes().to_vec(),
                    generator.random_range(0..2),
                ),
            };
            bytes.splice(offset..bytes.len().min(offset + replaced), patch);
        }
        accepted_count += usize::from(is_read(bytes));
    }
    assert!((1..MUTANT_COUNT).contains(&accepted_count), "{accepted_count} were read");
}

#[test]
fn mutated_models_are_valid_or_rejected() {
    let semicolons = tables::MACHINE.replace(',', ";").replace('.', ",").replace("1200", "1.200");
    for (name, sample) in [
        ("a.csv", tables::MACHINE.into()),
        ("a.csv", semicolons.into()),
        ("a.pomdp", cassandra::EVERY_FORM.into()),
        ("a.npz", npz::build_archive("", Vec::new())),
        ("a.umb", umb::build_archive(umb::INDEX)),
    ] {
        run_mutants(sample, |bytes| {
            let Ok(file) = read_temporary_file(name, bytes, model::read) else { return false };
            for (choice, reward) in file.mdp.rewards().iter().enumerate() {
                let sum: f64 = file.mdp.outcomes(choice).map(|outcome| outcome.probability).sum();
                assert!(reward.is_finite() && (sum - 1.0).abs() < 1e-12);
            }
            true
        });
    }
}

#[test]
fn mutated_tours_are_valid_or_rejected() {
    for sample in [tsplib::TRIANGLE.to_owned(), tsplib::explicit("UPPER_ROW", "12 13 14\n23 24 34")] {
        run_mutants(sample, |bytes| {
            let Ok(instance) = read_temporary_file("a.tsp", bytes, formats::tsplib::read) else {
                return false;
            };
            assert!((0..instance.get_city_count()).all(|city| instance.get_distance(0, city).is_finite()));
            true
        });
    }
}

#[test]
fn mutated_maps_are_valid_or_rejected() {
    let is_valid = |map: Result<map::Map, _>| {
        map.inspect(|map| assert_eq!(map.cells.len(), map.width * map.height)).is_ok()
    };
    run_mutants(maps::ROOM, |bytes| is_valid(read_temporary_file("a.map", bytes, map::read)));
    run_mutants(maps::YAML, |bytes| is_valid(maps::read_ros(bytes, maps::GREYS)));
    run_mutants(maps::GREYS, |bytes| is_valid(maps::read_ros(maps::YAML, bytes)));
}
