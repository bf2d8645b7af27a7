//! An instance of a co-simulation FMU, called through its C interface. This is the only module with `unsafe` code.
//!
//! Every block relies on the library to implement the standard for the variables that its description
//! declares. An FMU is native code, and whoever names its plant file trusts it.
#![allow(unsafe_code)]

mod interface;
mod logger;

use std::ffi::{CString, c_int};
use std::mem::ManuallyDrop;
use std::path::{MAIN_SEPARATOR, Path};
use std::ptr::{null, null_mut};
use std::sync::PoisonError;

use libloading::Library;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use tempfile::TempDir;

use self::interface::{
    Access2, Access3, Callbacks, DISCARD, FATAL, FMI_2_CO_SIMULATION, FMI_2_TERMINATED, Handle, Instantiate2,
    Instantiate3, Log, STATUS_NAMES, Step2, Step3, Versioned, WARNING, add_prefix, calloc, find_function,
    find_versioned, free,
};
use self::logger::{log_formatted, log_text};
use crate::description::{FmiVersion, ScalarType};

const URI_RESERVED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b':').remove(b'-').remove(b'_').remove(b'.');

/// The function that gets or sets one variable, and a buffer for its elements.
pub struct Accessor {
    function: Versioned<Access2, Access3>,
    name: String,
    value_reference: u32,
    scalar_type: ScalarType,
    /// One `u64` for each element, which is enough in size and alignment for every type.
    buffer: Vec<u64>,
}

/// One instance of an FMU, with its own copy of the library. Errors are messages.
pub struct Instance {
    version: FmiVersion,
    handle: Handle,
    step: Versioned<Step2, Step3>,
    /// Whether the FMU is initialised and no call has failed, so that `Terminate` is allowed.
    is_running: bool,
    /// After `Fatal`, the standard allows no further call.
    is_fatal: bool,
    callbacks: *mut Callbacks,
    library: ManuallyDrop<Library>,
    _directory: TempDir,
}

// SAFETY: The standard lets any thread call an instance, one call at a time, which `&mut self` ensures.
unsafe impl Send for Instance {}

impl Instance {
    /// Loads `library`, a path within the unpacked FMU in `directory`, and instantiates it.
    pub fn new(directory: TempDir, library: &Path, version: FmiVersion, token: &str) -> Result<Self, String> {
        // SAFETY: This runs the library's initialisers, which are trusted.
        let loaded = unsafe { Library::new(directory.path().join(library)) }.map_err(|error| {
            let cause = std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string);
            format!("cannot load `{}`: {cause}", library.display())
        })?;
        let resources = directory.path().join("resources").display().to_string();
        let location = match version {
            FmiVersion::Two => {
                let path = resources.replace(MAIN_SEPARATOR, "/");
                format!("file:///{}", utf8_percent_encode(path.trim_start_matches('/'), URI_RESERVED))
            }
            FmiVersion::Three => format!("{resources}{MAIN_SEPARATOR}"),
        };
        let [token, location] = [token, &location].map(|text| CString::new(text).unwrap_or_default());
        let (name, token, location) = (c"qlambda".as_ptr(), token.as_ptr(), location.as_ptr());

        // SAFETY: Each type is the signature that the standard gives to that name.
        let (step, instantiate): (_, Versioned<Instantiate2, Instantiate3>) = unsafe {
            (
                find_versioned(&loaded, version, "DoStep")?,
                match version {
                    FmiVersion::Two => find_versioned(&loaded, version, "Instantiate")?,
                    FmiVersion::Three => find_versioned(&loaded, version, "InstantiateCoSimulation")?,
                },
            )
        };
        let log = Box::into_raw(Box::<Log>::default());
        let callbacks =
            Callbacks { logger: log_formatted, allocate: calloc, free, step_finished: null(), log };
        let callbacks = Box::into_raw(Box::new(callbacks));
        // SAFETY: The strings outlive the call, and `callbacks` and `log` outlive the instance.
        let handle = unsafe {
            match instantiate {
                Versioned::Two(function) => {
                    function(name, FMI_2_CO_SIMULATION, token, location, callbacks, 0, 0)
                }
                Versioned::Three(function) => function(
                    name,
                    token,
                    location,
                    false,
                    false,
                    false,
                    false,
                    null(),
                    0,
                    log,
                    log_text,
                    null(),
                ),
            }
        };
        let library = ManuallyDrop::new(loaded);
        let instance = Self {
            version,
            handle,
            step,
            is_running: false,
            is_fatal: false,
            callbacks,
            library,
            _directory: directory,
        };
        if handle.is_null() { Err(instance.append_log("instantiation failed".into())) } else { Ok(instance) }
    }

    /// Finds the function that does `verb`, `Get` or `Set`, to a variable of `length` elements.
    pub fn build_accessor(
        &self,
        verb: &str,
        value_reference: u32,
        scalar_type: ScalarType,
        length: usize,
    ) -> Result<Accessor, String> {
        let name = match (self.version, scalar_type) {
            (FmiVersion::Two, ScalarType::Float64) => format!("{verb}Real"),
            (FmiVersion::Two, ScalarType::Int32) => format!("{verb}Integer"),
            _ => format!("{verb}{scalar_type:?}"),
        };
        // SAFETY: The getters and setters of the numeric types differ only in the type of the values.
        let function = unsafe { find_versioned(&self.library, self.version, &name)? };
        Ok(Accessor { function, name, value_reference, scalar_type, buffer: vec![0; length] })
    }

    /// Reads a variable into `values`, with a `Get` accessor of this instance.
    pub fn get_values(&mut self, accessor: &mut Accessor, values: &mut [f64]) -> Result<(), String> {
        self.call_accessor(accessor)?;
        accessor.scalar_type.decode(self.version, bytemuck::cast_slice(&accessor.buffer), values);
        Ok(())
    }

    /// Writes `values` to a variable, with a `Set` accessor of this instance.
    pub fn set_values(&mut self, accessor: &mut Accessor, values: &[f64]) -> Result<(), String> {
        accessor.scalar_type.encode(self.version, values, bytemuck::cast_slice_mut(&mut accessor.buffer));
        self.call_accessor(accessor)
    }

    /// Restores every default. Parameters can then be set.
    pub fn reset(&mut self) -> Result<(), String> {
        self.is_running = false;
        self.call_without_arguments("Reset")
    }

    /// Starts an experiment at time 0 with no stop time. Inputs can then be set.
    pub fn enter_initialisation(&mut self) -> Result<(), String> {
        type Setup2 = unsafe extern "C" fn(Handle, c_int, f64, f64, c_int, f64) -> c_int;
        type Setup3 = unsafe extern "C" fn(Handle, bool, f64, f64, bool, f64) -> c_int;
        let name =
            if self.version == FmiVersion::Two { "SetupExperiment" } else { "EnterInitializationMode" };
        let handle = self.get_handle()?;
        // SAFETY: These are the standard's signatures, and the handle is live.
        let status = unsafe {
            match find_versioned::<Setup2, Setup3>(&self.library, self.version, name)? {
                Versioned::Two(function) => function(handle, 0, 0.0, 0.0, 0, 0.0),
                Versioned::Three(function) => function(handle, false, 0.0, 0.0, false, 0.0),
            }
        };
        self.check_status(name, status)?;
        if self.version == FmiVersion::Two {
            self.call_without_arguments("EnterInitializationMode")
        } else {
            Ok(())
        }
    }

    /// Ends initialisation. Steps can then be taken.
    pub fn exit_initialisation(&mut self) -> Result<(), String> {
        self.call_without_arguments("ExitInitializationMode")?;
        self.is_running = true;
        Ok(())
    }

    /// Simulates from `time` for `duration`. Returns whether the model has ended the run.
    pub fn simulate_step(&mut self, time: f64, duration: f64) -> Result<bool, String> {
        type GetStatus = unsafe extern "C" fn(Handle, c_int, *mut c_int) -> c_int;
        let handle = self.get_handle()?;
        let (mut has_event, mut is_terminated, mut is_early, mut end_time) = (false, false, false, 0.0);
        // SAFETY: The handle is live, `GetStatus` is the standard's signature, and each pointer is to a local.
        let status = unsafe {
            match self.step {
                Versioned::Two(function) => {
                    let status = function(handle, time, duration, 1);
                    if status == DISCARD {
                        let mut flag = 0;
                        let get_status: GetStatus = find_function(&self.library, "fmi2GetBooleanStatus")?;
                        is_terminated =
                            get_status(handle, FMI_2_TERMINATED, &mut flag) <= WARNING && flag != 0;
                    }
                    status
                }
                Versioned::Three(function) => function(
                    handle,
                    time,
                    duration,
                    true,
                    &mut has_event,
                    &mut is_terminated,
                    &mut is_early,
                    &mut end_time,
                ),
            }
        };
        if !(is_terminated && status == DISCARD) {
            self.check_status("DoStep", status)?;
        }
        Ok(is_terminated)
    }

    /// `message`, followed by the warnings and errors that the FMU has logged since the last call.
    pub fn append_log(&self, message: String) -> String {
        // SAFETY: Both pointers are live until `drop`, and the log is behind a mutex.
        let log = unsafe { &*(*self.callbacks).log };
        let entries = std::mem::take(&mut *log.lock().unwrap_or_else(PoisonError::into_inner));
        if entries.is_empty() {
            message
        } else {
            format!("{message}; the FMU logged: {}", entries.join("; "))
        }
    }

    fn call_accessor(&mut self, accessor: &mut Accessor) -> Result<(), String> {
        let handle = self.get_handle()?;
        let (length, values) = (accessor.buffer.len(), accessor.buffer.as_mut_ptr().cast());
        // SAFETY: The handle is live, and the buffer holds the declared number of elements of any type.
        let status = unsafe {
            match accessor.function {
                Versioned::Two(function) => function(handle, &accessor.value_reference, 1, values),
                Versioned::Three(function) => function(handle, &accessor.value_reference, 1, values, length),
            }
        };
        self.check_status(&accessor.name, status)
    }

    fn call_without_arguments(&mut self, name: &str) -> Result<(), String> {
        let handle = self.get_handle()?;
        // SAFETY: The callers name only functions with this signature, and the handle is live.
        let status = unsafe {
            find_function::<unsafe extern "C" fn(Handle) -> c_int>(
                &self.library,
                &add_prefix(self.version, name),
            )?(handle)
        };
        self.check_status(name, status)
    }

    fn get_handle(&self) -> Result<Handle, String> {
        if self.is_fatal { Err("the FMU cannot be used after a fatal error".into()) } else { Ok(self.handle) }
    }

    fn check_status(&mut self, name: &str, status: c_int) -> Result<(), String> {
        if (0..=WARNING).contains(&status) {
            return Ok(());
        }
        self.is_running = false;
        self.is_fatal = status == FATAL;
        let status = STATUS_NAMES.get(status as usize).unwrap_or(&"an unknown status");
        Err(self.append_log(format!("`{}` returned {status}", add_prefix(self.version, name))))
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        if self.is_running {
            let _ = self.call_without_arguments("Terminate");
        }
        if self.is_fatal {
            // The FMU may still use its library and its callbacks, so both are leaked.
            return;
        }
        let name = add_prefix(self.version, "FreeInstance");
        // SAFETY: The signature is the standard's. Once the instance is freed, nothing uses the library or
        // the callbacks, and both pointers came from `Box::into_raw`.
        unsafe {
            if let Ok(function) = find_function::<unsafe extern "C" fn(Handle)>(&self.library, &name)
                && !self.handle.is_null()
            {
                function(std::mem::replace(&mut self.handle, null_mut()));
            }
            ManuallyDrop::drop(&mut self.library);
            drop(Box::from_raw(Box::from_raw(self.callbacks).log));
        }
    }
}
