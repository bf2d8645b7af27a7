//! The signatures and constants of the FMI standard, and the lookup of its functions in a library.

use std::ffi::{c_char, c_int, c_void};
use std::sync::Mutex;

use libloading::Library;

use crate::description::FmiVersion;

pub type Handle = *mut c_void;
pub type Text = *const c_char;
pub type Log = Mutex<Vec<String>>;
pub type Access2 = unsafe extern "C" fn(Handle, *const u32, usize, *mut c_void) -> c_int;
pub type Access3 = unsafe extern "C" fn(Handle, *const u32, usize, *mut c_void, usize) -> c_int;
pub type Step2 = unsafe extern "C" fn(Handle, f64, f64, c_int) -> c_int;
pub type Step3 =
    unsafe extern "C" fn(Handle, f64, f64, bool, *mut bool, *mut bool, *mut bool, *mut f64) -> c_int;
pub type Logger2 = unsafe extern "C" fn(*const Log, Text, c_int, Text, Text, ...);
pub type Logger3 = unsafe extern "C" fn(*const Log, c_int, Text, Text);
pub type Instantiate2 =
    unsafe extern "C" fn(Text, c_int, Text, Text, *const Callbacks, c_int, c_int) -> Handle;
pub type Instantiate3 = unsafe extern "C" fn(
    Text,
    Text,
    Text,
    bool,
    bool,
    bool,
    bool,
    *const u32,
    usize,
    *const Log,
    Logger3,
    *const c_void,
) -> Handle;

pub const STATUS_NAMES: [&str; 6] = ["OK", "Warning", "Discard", "Error", "Fatal", "Pending"];
pub const WARNING: c_int = 1;
pub const DISCARD: c_int = 2;
pub const FATAL: c_int = 4;
pub const FMI_2_CO_SIMULATION: c_int = 1;
pub const FMI_2_TERMINATED: c_int = 3;

unsafe extern "C" {
    pub fn calloc(count: usize, size: usize) -> *mut c_void;
    pub fn free(pointer: *mut c_void);
}

/// `fmi2CallbackFunctions`.
#[repr(C)]
pub struct Callbacks {
    pub logger: Logger2,
    pub allocate: unsafe extern "C" fn(usize, usize) -> *mut c_void,
    pub free: unsafe extern "C" fn(*mut c_void),
    pub step_finished: *const c_void,
    /// Owned: it comes from `Box::into_raw`, and `Instance` frees it.
    pub log: *mut Log,
}

/// A function of either version of the standard.
#[derive(Clone, Copy)]
pub enum Versioned<Two, Three> {
    Two(Two),
    Three(Three),
}

pub fn add_prefix(version: FmiVersion, name: &str) -> String {
    format!("fmi{}{name}", if version == FmiVersion::Two { 2 } else { 3 })
}

/// # Safety
/// `F` must be the type of the function `name`, which must not be called once `library` is dropped.
pub unsafe fn find_function<F: Copy>(library: &Library, name: &str) -> Result<F, String> {
    // SAFETY: The caller guarantees the type and the lifetime.
    unsafe { library.get::<F>(name) }
        .map(|symbol| *symbol)
        .map_err(|_| format!("the library has no function `{name}`"))
}

/// # Safety
/// As for [`find_function`], with the type for `version`.
pub unsafe fn find_versioned<Two: Copy, Three: Copy>(
    library: &Library,
    version: FmiVersion,
    name: &str,
) -> Result<Versioned<Two, Three>, String> {
    let name = add_prefix(version, name);
    // SAFETY: The caller guarantees the type and the lifetime.
    unsafe {
        match version {
            FmiVersion::Two => find_function(library, &name).map(Versioned::Two),
            FmiVersion::Three => find_function(library, &name).map(Versioned::Three),
        }
    }
}
