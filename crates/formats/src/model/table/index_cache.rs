//! A cache from names to indices. A hash lookup costs three cache misses in a large model.

use std::num::NonZeroU32;

/// Caches each column's last name, which the next row usually repeats, and every name that consists of
/// the first name's prefix and a serial number, such as `s17` or `17`.
#[derive(Default)]
pub(super) struct IndexCache {
    last_names: [(String, usize); 2],
    prefix: Option<String>,
    /// The index plus 1, by serial number.
    by_serial: Vec<Option<NonZeroU32>>,
    /// Bounds the length of `by_serial`, so that a few large serial numbers cost no memory.
    miss_count: usize,
}

impl IndexCache {
    /// The index of `name` in `column`, which is 0 or 1. `look_up` is called on a cache miss.
    #[inline]
    pub(super) fn get_index(
        &mut self,
        column: usize,
        name: &str,
        look_up: impl FnOnce(&str) -> usize,
    ) -> usize {
        let Some(serial) = self.parse_serial(name) else {
            let (last_name, index) = &mut self.last_names[column];
            if last_name != name {
                name.clone_into(last_name);
                *index = look_up(name);
            }
            return *index;
        };
        if let Some(&Some(stored)) = self.by_serial.get(serial) {
            return stored.get() as usize - 1;
        }
        let index = look_up(name);
        self.miss_count += 1;
        if serial < 64 * self.miss_count {
            self.by_serial.resize(self.by_serial.len().max(serial + 1), None);
            self.by_serial[serial] = NonZeroU32::new(index as u32 + 1);
        }
        index
    }

    /// Accepts only the canonical form of a number, since `7` and `07` are different names.
    #[inline]
    fn parse_serial(&mut self, name: &str) -> Option<usize> {
        let prefix = self
            .prefix
            .get_or_insert_with(|| name.trim_end_matches(|last: char| last.is_ascii_digit()).into());
        let digits = if prefix.is_empty() { name } else { name.strip_prefix(prefix.as_str())? };
        matches!(digits.as_bytes(), [b'0'] | [b'1'..=b'9', ..]).then(|| digits.parse().ok())?
    }
}
