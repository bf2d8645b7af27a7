//! Validation of the lengths of stored arrays.

use mdp_core::SettingError;

/// Fails unless the array named `field` has the `expected` length.
pub fn check_length(field: &str, length: usize, expected: usize) -> Result<(), SettingError> {
    if length == expected {
        return Ok(());
    }
    Err(SettingError::new(field, format_args!("of length {length}"), format_args!("of length {expected}")))
}
