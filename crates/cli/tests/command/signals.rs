//! `train` and termination signals.

use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::Duration;

use serde_json::Value;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use crate::{TestDirectory, get_stderr};

const POLL_INTERVAL: Duration = Duration::from_millis(5);

/// Starts a long run after the shell commands `prelude`, and waits until it handles signals.
fn start_training(directory: &TestDirectory, prelude: &str, outputs: &str) -> Child {
    let script =
        format!("{prelude} exec \"$0\" train CartPole-v1 --steps 1000000000 --plots plots --json {outputs}");
    let mut command = directory.build_shell_command(&script);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // The directory is created after the handlers are installed.
    while !directory.get_path("plots").exists() {
        assert_eq!(child.try_wait().unwrap(), None);
        sleep(POLL_INTERVAL);
    }
    child
}

fn send_signal(child: &Child, signal: i32) {
    let script = format!("kill -{signal} {}", child.id());
    assert!(Command::new("sh").args(["-c", &script]).status().unwrap().success());
}

#[test]
fn a_signal_ends_the_process_after_every_output_is_written() {
    // If the tests run under `nohup`, the command inherits SIGHUP as ignored.
    let is_hangup_ignored = Command::new("sh").args(["-c", "kill -HUP $$"]).status().unwrap().success();
    for signal in [SIGINT, SIGTERM].into_iter().chain((!is_hangup_ignored).then_some(SIGHUP)) {
        let directory = TestDirectory::new();
        let child = start_training(&directory, "", "--save agent --export policy");
        send_signal(&child, signal);
        let output = child.wait_with_output().unwrap();
        assert_eq!(output.status.signal(), Some(signal), "{output:?}");
        assert!(get_stderr(&output).contains("continue with --resume agent"));

        let report: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(report["stop_reason"], "cancelled");
        let resumed = directory.run_for_json("train --resume agent --steps 0");
        assert_eq!(
            [&resumed["steps"], &resumed["episode_returns"]],
            [&report["steps"], &report["episode_returns"]]
        );
        assert!(
            directory.get_path("policy").exists() && directory.get_path("plots/learning-curve.svg").exists()
        );
    }
}

#[test]
fn a_signal_that_is_delivered_twice_at_once_still_saves() {
    let directory = TestDirectory::new();
    let child = start_training(&directory, "", "--save agent");
    let script = format!("for signal in STOP TERM INT CONT; do kill -$signal {}; done", child.id());
    Command::new("sh").args(["-c", &script]).status().unwrap();
    assert!(child.wait_with_output().unwrap().status.signal().is_some());
    assert!(directory.get_path("agent").exists());
}

#[test]
fn a_second_interrupt_ends_a_blocked_write() {
    let directory = TestDirectory::new();
    // Nothing reads the pipe, so saving to it blocks.
    let mut child = start_training(&directory, "mkfifo pipe;", "--save pipe");
    while child.try_wait().unwrap().is_none() {
        send_signal(&child, SIGINT);
        sleep(10 * POLL_INTERVAL);
    }
    assert_eq!(child.wait().unwrap().signal(), Some(SIGINT));
}

#[cfg(target_os = "linux")]
#[test]
fn an_ignored_hangup_stays_ignored() {
    let directory = TestDirectory::new();
    let child = start_training(&directory, "trap '' HUP;", "--save agent");
    send_signal(&child, SIGHUP);
    sleep(40 * POLL_INTERVAL);
    assert!(!directory.get_path("agent").exists(), "the run was cancelled");
    send_signal(&child, SIGTERM);
    let output = child.wait_with_output().unwrap();
    assert!(output.status.signal() == Some(SIGTERM) && !output.stdout.is_empty(), "{output:?}");
}
