//! Counts of each state and action within one episode.

use hashbrown::HashMap;
use serde::{Deserialize, Serialize};

/// The number of times that each action was taken in each state during the current episode.
///
/// Clearing keeps the capacity, so it allocates only in an episode that visits more pairs than any before.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(from = "Vec<RepeatCount>", into = "Vec<RepeatCount>")]
pub(super) struct RepeatCounts(HashMap<(usize, usize), u64>);

#[derive(Serialize, Deserialize)]
struct RepeatCount {
    state: usize,
    action: usize,
    count: u64,
}

impl From<Vec<RepeatCount>> for RepeatCounts {
    fn from(entries: Vec<RepeatCount>) -> Self {
        Self(entries.into_iter().map(|entry| ((entry.state, entry.action), entry.count)).collect())
    }
}

/// The entries are sorted, so that equal counts are stored as equal bytes.
impl From<RepeatCounts> for Vec<RepeatCount> {
    fn from(RepeatCounts(counts): RepeatCounts) -> Self {
        let mut entries: Self =
            counts.into_iter().map(|((state, action), count)| RepeatCount { state, action, count }).collect();
        entries.sort_unstable_by_key(|entry| (entry.state, entry.action));
        entries
    }
}

impl RepeatCounts {
    pub fn record_action(&mut self, state: usize, action: usize) {
        *self.0.entry((state, action)).or_default() += 1;
    }

    pub fn get_count(&self, state: usize, action: usize) -> u64 {
        self.0.get(&(state, action)).copied().unwrap_or(0)
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }
}
