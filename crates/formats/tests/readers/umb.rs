use std::io::Write;

use formats::{ReadError, model};
use mdp_core::finite::FiniteMdp;

use crate::{assert_rejected, read_temporary_file};

/// Two states. The first has two choices, and `Cost` applies to states, choices and branches.
pub const INDEX: &str = r##"{
    "format-version": 1,
    "transition-system": {
        "time": "discrete", "#players": 1, "#states": 2, "#choices": 3, "#branches": 4,
        "branch-probability-type": {"type": "rational"}
    },
    "annotations": {
        "aps": {"goal": {"applies-to": ["states"], "type": {"type": "bool"}}},
        "rewards": {
            "0x43ost": {"alias": "Cost", "applies-to": ["states", "choices", "branches"], "type": {"type": "double"}},
            "empty": {"applies-to": ["choices"], "type": {"type": "double"}}
        }
    }
}"##;

fn encode(words: &[u64]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

pub fn build_archive(index: &str) -> Vec<u8> {
    build_labelled_archive(index, [2, 1, 0])
}

/// The action labels are the empty string, `ford` and `road`. They are read if `index` counts them.
fn build_labelled_archive(index: &str, actions: [u32; 3]) -> Vec<u8> {
    let entries = [
        ("index.json", index.as_bytes().to_vec()),
        (
            "annotations/rewards/0x43ost/branches/values.bin",
            encode(&[400.0, 0.0, 0.0, 0.0].map(f64::to_bits)),
        ),
        ("state-to-choices.bin", encode(&[0, 2, 3])),
        ("choice-to-branches.bin", encode(&[0, 2, 3, 4])),
        ("branch-to-target.bin", encode(&[0, 1, 1, 1])),
        ("branch-to-probability.bin", encode(&[1, 4, 3, 4, 1, 1, 1, 1])),
        ("actions/choices/values.bin", actions.map(u32::to_le_bytes).concat()),
        ("actions/choices/string-mapping.bin", encode(&[0, 0, 4, 8])),
        ("actions/choices/strings.bin", b"fordroad".to_vec()),
        ("state-is-initial.bin", encode(&[0b01])),
        ("annotations/aps/goal/states/values.bin", encode(&[0b10])),
        ("annotations/rewards/0x43ost/states/values.bin", encode(&[1.0, 0.0].map(f64::to_bits))),
        ("annotations/rewards/0x43ost/choices/values.bin", encode(&[10.0, 20.0, 0.0].map(f64::to_bits))),
    ];
    let mut archive = tar::Builder::new(Vec::new());
    for (name, bytes) in entries {
        let mut header = tar::Header::new_ustar();
        header.set_size(bytes.len() as u64);
        archive.append_data(&mut header, name, &bytes[..]).unwrap();
    }
    archive.into_inner().unwrap()
}

fn read_archive(bytes: impl AsRef<[u8]>) -> Result<FiniteMdp, ReadError> {
    read_temporary_file("model.umb", bytes, model::read).map(|file| file.mdp)
}

#[test]
fn transitions_labels_and_rewards_are_read() {
    let mdp = read_archive(build_archive(INDEX)).unwrap();
    assert!(mdp.outcomes(0).map(|outcome| (outcome.next, outcome.probability)).eq([(0, 0.25), (1, 0.75)]));
    assert_eq!((mdp.legal_actions(0), mdp.start()), (&[0, 1][..], vec![(0, 1.0)]));
    assert_eq!((mdp.find_states("goal"), mdp.find_states("init")), (Ok(vec![1]), Ok(vec![0])));
    assert_eq!(*mdp.find_rewards("Cost").unwrap(), [111.0, 21.0, 0.0]);
    assert_eq!(*mdp.find_rewards("empty").unwrap(), [0.0; 3]);
    assert_eq!(mdp.reward_name(), None);
}

#[test]
fn a_gzipped_archive_gives_the_same_model() {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(&build_archive(INDEX)).unwrap();
    assert_eq!(read_archive(encoder.finish().unwrap()).unwrap(), read_archive(build_archive(INDEX)).unwrap());
}

#[test]
fn an_xz_archive_is_read_under_either_extension() {
    let expected = read_archive(build_archive(INDEX)).unwrap();
    let compressed = include_bytes!("model.umb.xz");
    for name in ["model.umb", "Model.UMB.xz"] {
        assert_eq!(read_temporary_file(name, compressed, model::read).unwrap().mdp, expected);
    }
}

#[test]
fn actions_are_named_by_their_labels_unless_a_state_repeats_one() {
    let index = INDEX.replace(r##""#branches""##, r##""#choice-actions": 3, "#branches""##);
    let read =
        |actions| read_temporary_file("model.umb", build_labelled_archive(&index, actions), model::read);
    let mdp = read([2, 1, 0]).unwrap().mdp;
    let names: Vec<_> = (0..3).map(|choice| mdp.action_names().name(mdp.action(choice))).collect();
    assert_eq!(names, ["ford", "road", "[]"]);
    assert!(mdp.outcomes(1).map(|outcome| (outcome.next, outcome.probability)).eq([(0, 0.25), (1, 0.75)]));
    assert_eq!(*mdp.find_rewards("Cost").unwrap(), [21.0, 111.0, 0.0]);

    let repeated = read([1, 1, 0]).unwrap();
    assert_eq!(repeated.mdp, read_archive(build_archive(INDEX)).unwrap());
    assert!(repeated.notes[0].message.contains("state 0 has two choices labelled `ford`"));
    assert_rejected(read([3, 1, 0]), "actions/choices/values.bin");
}

#[test]
fn other_model_types_and_wrong_sizes_are_rejected() {
    for (from, to, expected) in [
        ("discrete", "stochastic", "only discrete-time"),
        ("players\": 1", "players\": 2", "`#players` is 2"),
        ("rational", "double-interval", "`double-interval`"),
        ("states\": 2", "states\": 999999999999", "the limit of"),
        ("states\": 2", "states\": 100000000", "`state-to-choices.bin`: it has 24 bytes"),
    ] {
        assert_rejected(read_archive(build_archive(&INDEX.replace(from, to))), expected);
    }
    assert_rejected(read_archive("state,action"), "not a UMB file");
}

#[test]
fn a_truncated_archive_is_rejected() {
    let archive = build_archive(INDEX);
    for length in (0..archive.len()).step_by(256) {
        assert!(read_archive(&archive[..length]).is_err(), "{length}");
    }
}
