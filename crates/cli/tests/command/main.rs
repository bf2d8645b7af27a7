//! The `qlambda` command, run as a user runs it.

mod bad_input;
mod experiment;
mod fitting;
mod heuristics;
mod outputs;
mod saving;
#[cfg(unix)]
mod signals;
mod solving;
mod training;
mod version_1;

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

/// A model of two states. At discount 0.9 it is best to repair.
const MACHINE: &str = "state,action,next_state,probability,reward
working,run,working,0.9,10
working,run,broken,0.1,10
broken,repair,working,1,-4
broken,wait,broken,1,0
";

/// The description of a ROS map whose image is `room.pgm`.
const MAP_DESCRIPTION: &str =
    "image: room.pgm\nresolution: 1\norigin: [0, 0, 0]\nnegate: 0\noccupied_thresh: 0.65\nfree_thresh: 0.196";

/// An image of 6 × 6 pixels of one `shade`.
fn build_map_image(shade: u8) -> String {
    format!("P2 6 6 255 {}", format!("{shade} ").repeat(36))
}

/// A directory to run the command in.
struct TestDirectory(TempDir);

impl TestDirectory {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn get_path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let path = self.get_path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.get_path(name)).unwrap()
    }

    fn build_command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_qlambda"));
        command.args(arguments.split_whitespace()).current_dir(&self.0);
        command
    }

    /// A shell that runs `script`, in which `$0` is the command.
    #[cfg(unix)]
    fn build_shell_command(&self, script: &str) -> Command {
        let mut command = Command::new("sh");
        command.args(["-c", script, env!("CARGO_BIN_EXE_qlambda")]).current_dir(&self.0);
        command
    }

    fn run(&self, arguments: &str) -> Output {
        self.build_command(arguments).output().unwrap()
    }

    /// The output of a command that must succeed, and print nothing to standard error.
    fn run_for_text(&self, arguments: &str) -> String {
        let output = self.run(arguments);
        assert_eq!((output.status.code(), &*get_stderr(&output)), (Some(0), ""), "{arguments}");
        String::from_utf8(output.stdout).unwrap()
    }

    fn run_for_json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.run_for_text(&format!("{arguments} --json"))).unwrap()
    }

    /// Asserts that the command prints no result, and exits with status 2 and this `message`.
    fn assert_rejected(&self, arguments: &str, message: &str) {
        let output = self.run(arguments);
        assert!(get_stderr(&output).contains(message), "{arguments}: {}", get_stderr(&output));
        assert_eq!((output.status.code(), &*output.stdout), (Some(2), &[][..]), "{arguments}");
    }
}

fn get_stderr(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into()
}

/// A training report without its measured times.
fn remove_times(mut report: Value) -> Value {
    report["seconds"].take();
    report["first_pass"].get_mut("seconds").map(Value::take);
    report
}
