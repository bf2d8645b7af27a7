//! Invalid input gives exit status 2 and a message that names it, and changes no file.

use std::fs;

use crate::{MACHINE, TestDirectory};

#[test]
fn mistyped_names_get_the_nearest_valid_one() {
    let directory = TestDirectory::new();
    directory.assert_rejected("train Pendulum-v0", "did you mean `Pendulum-v1`?");
    directory.assert_rejected("train cartpole", "did you mean `CartPole-v1`?");
    directory.assert_rejected("train swing-up --agent nueral-q", "did you mean `neural-q`?");
    directory.assert_rejected("train swing-up --set discont=0.9", "did you mean `discount`?");
    directory.assert_rejected("train swing-up --set mass=2", "did you mean `problem.mass`?");
    directory.assert_rejected("train Pendulum-v1 --set mass=2", "`mass`\nThe choices are");
    directory.assert_rejected("train Pendulum-v1 --set problem.mass=2", "`problem.mass`\nThe choices are");
    directory.assert_rejected("train Taxi-v4 --discount 0.9", "--set discount=0.9");
    directory.assert_rejected("trian swing-up", "train");
}

#[test]
fn bad_settings_and_arguments_are_named() {
    let directory = TestDirectory::new();
    fs::write(directory.get_path("broken.toml"), "discount = 0.9\ndiscount 0.8\n").unwrap();
    fs::write(directory.get_path("notes.pdf"), "").unwrap();
    for (arguments, message) in [
        ("swing-up --set discount=1.5", "`discount` is 1.5"),
        ("swing-up --set discount=nan", "`discount` is NaN"),
        ("swing-up --set discount=high", "`discount` cannot be"),
        ("swing-up --set discount", "KEY=VALUE"),
        ("swing-up --set problem.mass=-1", "`problem.mass` is -1"),
        ("swing-up --settings broken.toml", "line 2"),
        ("swing-up --settings missing.toml", "missing.toml"),
        ("swing-up --steps 1 --episodes 1", "--episodes"),
        ("swing-up --start 1,2", "problem.start"),
        ("swing-up --goal 1", "two numbers"),
        ("notes.pdf", "the name of a problem file ends in"),
    ] {
        directory.assert_rejected(&format!("train {arguments}"), message);
    }
}

#[test]
fn damaged_and_foreign_files_are_rejected() {
    let directory = TestDirectory::new();
    directory.run_for_text("train CartPole-v1 --steps 50 --save agent");
    let valid = fs::read(directory.get_path("agent")).unwrap();
    let flip_bit = |index: usize| {
        let mut bytes = valid.clone();
        bytes[index] ^= 2;
        bytes
    };
    for (bytes, message) in [
        (valid[..valid.len() / 2].to_vec(), "bad: truncated"),
        (flip_bit(valid.len() / 2), "bad: damaged or altered"),
        (flip_bit(9), "bad: saved in format version"),
        (b"state,action\n".to_vec(), "bad: not a file saved by qlambda"),
        (formats::saved::to_bytes("gains", &1.0).unwrap(), "bad: holds a saved `gains`"),
    ] {
        fs::write(directory.get_path("bad"), bytes).unwrap();
        directory.assert_rejected("evaluate bad", message);
        directory.assert_rejected("train --resume bad --save agent", message);
    }
    directory.assert_rejected("evaluate missing", "missing");
    directory.assert_rejected("evaluate agent --episodes 0", "--episodes");
    assert_eq!(fs::read(directory.get_path("agent")).unwrap(), valid);
}

#[test]
fn escape_codes_in_the_input_do_not_reach_the_terminal() {
    let directory = TestDirectory::new();
    directory.write("m\x1b[2J.csv", MACHINE.replace("broken", "\x1b[31mbroken"));
    for arguments in ["train \x1b[2J", "train swing-up --set \x1b[2J=1", "train m\x1b[2J.csv --steps 1"] {
        let output = directory.run(arguments);
        let printed = [output.stdout, output.stderr].concat();
        assert!(!printed.is_empty() && !printed.contains(&0x1b), "{arguments}");
    }
}
