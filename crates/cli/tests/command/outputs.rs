//! The output files of `train` and `evaluate`.

use crate::{MACHINE, MAP_DESCRIPTION, TestDirectory, build_map_image, get_stderr};

#[test]
fn an_output_that_cannot_be_written_is_rejected_before_training() {
    let directory = TestDirectory::new();
    directory.write("d/file", "");
    for (arguments, message) in [
        (
            "--save missing/agent",
            "`--save`: cannot write `missing/agent`: directory `missing` does not exist",
        ),
        ("--save new/", "names a directory"),
        ("--save .", "names a directory"),
        ("--save plots --plots plots", "names a directory"),
        ("--save x --export d/../x", "writes the same file"),
        ("--plots d/file", "cannot create `d/file`"),
        ("--export policy.JSON", "not `.json`"),
        ("--export policy.pt", "not `.pt`"),
        ("--save agent.onnx", "not `.onnx`"),
    ] {
        directory.assert_rejected(&format!("train swing-up --steps 1000000000 {arguments}"), message);
    }
    directory.assert_rejected("train soccer --export policy", "can be exported");
}

#[test]
fn an_output_never_replaces_an_input() {
    let directory = TestDirectory::new();
    directory.write("room.yaml", MAP_DESCRIPTION);
    directory.write("room.pgm", build_map_image(254));
    directory.write("m.csv", MACHINE);
    directory.write("advice", "state,action\nbroken,repair\n");
    directory.write("settings", "discount = 0.9");
    std::fs::hard_link(directory.get_path("m.csv"), directory.get_path("link")).unwrap();
    directory.run_for_text("train m.csv --steps 1 --save table");
    directory.run_for_text("train swing-up --steps 1 --save agent");
    for (arguments, output) in [
        ("train room.yaml --start 1.5,1.5 --goal 4.5,4.5 --save", "room.pgm"),
        ("train m.csv --save", "link"),
        ("train m.csv --set advice.policy=advice --save", "advice"),
        ("train swing-up --settings settings --export", "settings"),
        ("train --resume table --save", "link"),
        ("train --resume agent --export", "agent"),
        ("evaluate agent --export", "./agent"),
    ] {
        let before = directory.read(output);
        directory.assert_rejected(&format!("{arguments} {output}"), "would overwrite the input");
        assert_eq!(directory.read(output), before);
    }
}

#[test]
fn outputs_are_written_after_divergence() {
    let directory = TestDirectory::new();
    let output = directory.run(
        "train swing-up --agent online-mlp --set update=plain --set step_size=1 --episodes 1000 \
         --save agent --plots plots",
    );
    assert!(output.status.code() == Some(1) && get_stderr(&output).contains("diverged"), "{output:?}");
    assert!(directory.get_path("plots/learning-curve.svg").exists());
    qlambda::Session::load(directory.get_path("agent")).unwrap();
}

#[cfg(target_os = "linux")]
#[test]
fn files_are_written_when_standard_output_fails() {
    let directory = TestDirectory::new();
    let full = std::fs::File::options().write(true).open("/dev/full").unwrap();
    let mut command = directory.build_command("train CartPole-v1 --steps 9 --save agent --export policy");
    assert_eq!(command.stdout(full).output().unwrap().status.code(), Some(1));
    assert!(directory.get_path("agent").exists() && directory.get_path("policy").exists());
}

/// A limit on file size kills the process during a write or, where that signal is ignored, makes the
/// write fail as a full disk does.
#[cfg(unix)]
#[test]
fn a_kill_or_a_full_disk_during_a_save_leaves_the_old_file() {
    let directory = TestDirectory::new();
    directory.run_for_text("train CartPole-v1 --steps 100 --save agent");
    let before = directory.read("agent");
    for (prelude, expected_status) in [("trap '' XFSZ;", Some(1)), ("", None)] {
        let script =
            format!("{prelude} ulimit -f 1; exec \"$0\" train --resume agent --steps 9 --save agent");
        let output = directory.build_shell_command(&script).output().unwrap();
        assert_eq!(output.status.code(), expected_status, "{output:?}");
        assert_eq!(directory.read("agent"), before);
    }
}

#[cfg(unix)]
#[test]
fn saving_through_a_link_keeps_the_link() {
    let directory = TestDirectory::new();
    std::os::unix::fs::symlink("agent", directory.get_path("latest")).unwrap();
    directory.run_for_text("train CartPole-v1 --steps 1 --save latest");
    directory.run_for_text("train --resume latest --steps 1 --save latest");
    assert_eq!(directory.run_for_json("train --resume agent --steps 0")["steps"], 2);
}
