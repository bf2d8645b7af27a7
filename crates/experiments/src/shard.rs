//! One process's part of an experiment.

use std::str::FromStr;

use mdp_core::SettingError;

/// Every `N`th run of an experiment, written `I/N`.
///
/// Shard `N` is shard 0, so jobs numbered from 0 and jobs numbered from 1 both cover every run.
///
/// ```
/// use experiments::Shard;
///
/// assert_eq!("4/4".parse(), Shard::new(0, 4));
/// assert!("5/4".parse::<Shard>().is_err());
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    index: usize,
    count: usize,
}

impl Shard {
    pub(crate) const WHOLE: Self = Self { index: 0, count: 1 };

    /// Shard `index` of `count`.
    pub fn new(index: usize, count: usize) -> Result<Self, SettingError> {
        match index.checked_rem(count) {
            Some(remainder) if index <= count => Ok(Self { index: remainder, count }),
            _ => Err(build_error(&format!("{index}/{count}"))),
        }
    }

    /// This shard's indices among those below `total`.
    pub(crate) fn select_indices(self, total: usize) -> impl Iterator<Item = usize> {
        (self.index..total).step_by(self.count)
    }
}

impl FromStr for Shard {
    type Err = SettingError;

    fn from_str(text: &str) -> Result<Self, SettingError> {
        let numbers =
            text.split_once('/').and_then(|(i, n)| i.trim().parse().ok().zip(n.trim().parse().ok()));
        numbers.ok_or_else(|| build_error(text)).and_then(|(index, count)| Self::new(index, count))
    }
}

fn build_error(text: &str) -> SettingError {
    SettingError::new("shard", text, "I/N, with I from 1 to N (or from 0 to N - 1)")
}
