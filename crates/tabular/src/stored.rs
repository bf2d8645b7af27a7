//! Validation of stored types on loading.

use mdp_core::SettingError;

/// The largest stored counter. Incrementing it cannot overflow in practice.
pub(crate) const MAX_COUNT: u64 = 1 << 62;

/// Fails, naming the stored `field`, unless it is consistent with the other fields.
pub(crate) fn ensure_consistent(field: &str, is_consistent: bool) -> Result<(), SettingError> {
    is_consistent.ok_or_else(|| SettingError::new(field, "inconsistent", "as the learner saved it"))
}
