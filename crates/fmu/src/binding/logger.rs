//! The callbacks through which an FMU logs.

use std::ffi::{CStr, VaList, c_char, c_int};
use std::sync::PoisonError;

use super::interface::{Log, Text, WARNING};

const MAX_LOG_MESSAGES: usize = 5;

#[cfg_attr(target_env = "msvc", link(name = "legacy_stdio_definitions"))]
unsafe extern "C" {
    fn vsnprintf(buffer: *mut c_char, size: usize, format: Text, arguments: VaList) -> c_int;
}

/// The logger of FMI 2.0, whose message is a `printf` format.
pub unsafe extern "C" fn log_formatted(
    log: *const Log,
    _: Text,
    status: c_int,
    category: Text,
    format: Text,
    arguments: ...
) {
    if status < WARNING || format.is_null() {
        return;
    }
    let mut message = [0; 1024];
    // SAFETY: The FMU passes arguments that match its format, and `vsnprintf` terminates the buffer.
    unsafe {
        vsnprintf(message.as_mut_ptr(), message.len(), format, arguments);
        log_text(log, status, category, message.as_ptr());
    }
}

/// The logger of FMI 3.0. It keeps the latest warnings and errors.
pub unsafe extern "C" fn log_text(log: *const Log, status: c_int, _category: Text, message: Text) {
    if status < WARNING || log.is_null() || message.is_null() {
        return;
    }
    // SAFETY: `log` is the pointer given at instantiation, and `message` is a C string.
    let (log, message) = unsafe { (&*log, CStr::from_ptr(message)) };
    let mut entries = log.lock().unwrap_or_else(PoisonError::into_inner);
    if entries.len() == MAX_LOG_MESSAGES {
        entries.remove(0);
    }
    entries.push(message.to_string_lossy().trim().replace(char::is_control, " "));
}
