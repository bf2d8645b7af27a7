use std::io::{Cursor, Write};

use formats::model;
use zip::write::SimpleFileOptions;

use crate::{assert_rejected, read_temporary_file};

fn encode_npy(kind: &str, fortran: &str, shape: &str, data: impl IntoIterator<Item = u8>) -> Vec<u8> {
    let header = format!("{{'descr': '{kind}', 'fortran_order': {fortran}, 'shape': ({shape}), }}\n");
    let start = [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes()].concat();
    start.into_iter().chain(data).collect()
}

/// Two states and two actions, with the array called `changed` replaced or added.
pub fn build_archive(changed: &str, replacement: Vec<u8>) -> Vec<u8> {
    build_archive_with(&[(changed, replacement)])
}

fn build_archive_with(changes: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let arrays = [
        ("n_states", encode_npy("<i8", "False", "", 2_i64.to_le_bytes())),
        ("n_actions", encode_npy("|u1", "False", "", [2])),
        ("indptr", encode_npy(">i4", "False", "5,", [0, 2, 3, 4, 5].into_iter().flat_map(i32::to_be_bytes))),
        ("indices", encode_npy("|i1", "False", "5,", [0, 1, 1, 0, 1])),
        (
            "probs",
            encode_npy(
                "<f4",
                "False",
                "5,",
                [0.5, 0.5, 1.0, 1.0, 1.0].into_iter().flat_map(f32::to_le_bytes),
            ),
        ),
        ("rewards", encode_npy("|i1", "True", "2, 2", [1, 3, 2, 4])),
        ("gamma", encode_npy("<f8", "False", "", 0.9_f64.to_le_bytes())),
    ];
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let unchanged = arrays.iter().filter(|(name, _)| changes.iter().all(|(changed, _)| changed != name));
    for (name, bytes) in unchanged.chain(changes).filter(|(_, bytes)| !bytes.is_empty()) {
        zip.start_file(format!("{name}.npy"), SimpleFileOptions::default()).unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

#[test]
fn any_numeric_type_and_order_is_read() {
    let file = read_temporary_file("model.npz", build_archive("", Vec::new()), model::read).unwrap();
    assert_eq!((file.discount, file.mdp.rewards()), (Some(0.9), &[1.0, 2.0, 3.0, 4.0][..]));
    assert!(file.mdp.outcomes(0).map(|outcome| (outcome.next, outcome.probability)).eq([(0, 0.5), (1, 0.5)]));
}

#[test]
fn headers_are_checked_before_anything_is_unpacked() {
    let with = |name, array| read_temporary_file("model.npz", build_archive(name, array), model::read);
    assert_rejected(with("n_states", encode_npy("<i4", "False", "", i32::MAX.to_le_bytes())), "the limit of");
    assert_rejected(with("probs", encode_npy("<f8", "False", "999999999999,", [])), "should have 5");
    assert_rejected(
        with("probs", encode_npy("<f8", "False", "99999999999, 99999999999", [])),
        "sensible size",
    );
    assert_rejected(with("probs", encode_npy("<f8", "False", &"(".repeat(200), [])), "plain array");
    assert_rejected(with("probs", encode_npy("|O", "False", "5,", [])), "not a real number");
    assert_rejected(with("indices", encode_npy("|i1", "False", "5,", [0, 1, 1, 0, 255])), "negative");
    assert_rejected(with("indices", encode_npy("|i1", "False", "5,", [0, 1])), "`indices`");
    assert_rejected(read_temporary_file("model.npz", "state,action", model::read), "not a NumPy archive");
}

#[test]
fn rewards_by_action_and_state_are_not_misread() {
    let with = |shape| {
        let changes = [
            ("n_actions", encode_npy("|u1", "False", "", [3])),
            ("indptr", encode_npy("|u1", "False", "7,", [0, 2, 3, 4, 5, 5, 5])),
            ("rewards", encode_npy("|u1", "False", shape, [0; 6])),
        ];
        read_temporary_file("model.npz", build_archive_with(&changes), model::read)
    };
    assert!(["6,", "6, 1", "2, 3"].into_iter().all(|shape| with(shape).is_ok()));
    assert_rejected(with("3, 2"), "`rewards`: its shape is [3, 2], but should be [2, 3]");
}

fn read_with(name: &str, array: Vec<u8>) -> Result<model::ModelFile, formats::ReadError> {
    read_temporary_file("model.npz", build_archive(name, array), model::read)
}

#[test]
fn terminal_flags_are_read() {
    for name in ["terminal", "dones"] {
        let mdp = read_with(name, encode_npy("|b1", "False", "5,", [0, 1, 0, 0, 0])).unwrap().mdp;
        assert!(mdp.outcomes(0).map(|outcome| outcome.terminal).eq([false, true]));
    }
    assert_rejected(
        read_with("terminal", encode_npy("|b1", "False", "2,", [0, 1])),
        "one Boolean for each transition",
    );
    assert_eq!(
        read_with("seed", encode_npy("|u1", "False", "", [7])).unwrap().notes[0].code,
        "ignored_arrays"
    );
}

#[test]
fn a_single_precision_discount_means_its_decimal() {
    assert_eq!(
        read_with("gamma", encode_npy("<f4", "False", "", 0.9_f32.to_le_bytes())).unwrap().discount,
        Some(0.9)
    );
}

#[test]
fn probabilities_may_be_boolean_and_a_reward_may_forbid_an_action() {
    assert_eq!(
        read_with("probs", encode_npy("|b1", "False", "5,", [0, 1, 1, 1, 1])).unwrap().mdp.transitions(),
        4
    );
    let rewards = [f64::NEG_INFINITY, 1.0, 2.0, 3.0].into_iter().flat_map(f64::to_le_bytes);
    assert_eq!(
        read_with("rewards", encode_npy("<f8", "False", "4,", rewards)).unwrap().mdp.legal_actions(0),
        [1]
    );
}
