//! Termination signals: the first one cancels the work, and a second one ends the process at once.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};
use std::thread;
use std::time::Duration;

use anyhow::Result;
use mdp_core::Cancellation;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::{flag, low_level};

/// The time within which a repeated signal counts as the same request. `timeout`, for one, signals both
/// the process and its group.
const REPEAT_WINDOW: Duration = Duration::from_millis(40);

/// The number of the latest signal, or 0.
static RECEIVED: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

/// Installs the handlers, and returns the cancellation that they set. Until then a signal ends the
/// process at once.
pub fn install() -> Result<Cancellation> {
    let is_cancelled = Arc::new(AtomicBool::new(false));
    let is_next_signal_fatal = Arc::new(AtomicBool::new(false));
    // Both a closing terminal and its shell send SIGHUP, so that signal is never fatal.
    for signal in [SIGINT, SIGTERM] {
        flag::register_conditional_default(signal, Arc::clone(&is_next_signal_fatal))?;
    }
    for signal in [SIGINT, SIGTERM].into_iter().chain(find_hangup_signal()) {
        flag::register_usize(signal, Arc::clone(&RECEIVED), signal as usize)?;
        flag::register(signal, Arc::clone(&is_cancelled))?;
    }
    let cancellation = Cancellation::from(is_cancelled);
    let observed = cancellation.clone();
    thread::spawn(move || {
        while !observed.is_cancelled() {
            thread::sleep(REPEAT_WINDOW);
        }
        thread::sleep(REPEAT_WINDOW);
        is_next_signal_fatal.store(true, Ordering::Relaxed);
    });
    Ok(cancellation)
}

/// Ends the process by the signal that it has received, if any, so that a calling shell stops too.
pub fn raise_received() {
    let signal = RECEIVED.load(Ordering::Relaxed);
    if signal != 0 {
        _ = low_level::emulate_default_handler(signal as i32);
    }
}

/// SIGHUP, unless the process was started with it ignored, as by `nohup`.
fn find_hangup_signal() -> Option<i32> {
    cfg_select! {
        unix => (!is_ignored(signal_hook::consts::SIGHUP)).then_some(signal_hook::consts::SIGHUP),
        _ => None,
    }
}

/// Whether Linux reports `signal` as ignored. Other systems offer no way to tell without unsafe code.
#[cfg(unix)]
fn is_ignored(signal: i32) -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask =
        status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    mask.is_some_and(|mask| mask >> (signal - 1) & 1 == 1)
}
