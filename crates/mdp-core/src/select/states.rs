//! From states to the rows of a table.

use alloc::vec::Vec;
use core::hash::Hash;

use hashbrown::HashMap;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::AgentError;

/// A numbering of states, which gives each its row in a [`Table`](super::Table).
pub trait States {
    /// The states that are numbered.
    type State: ?Sized;

    /// The number of rows in use.
    fn rows(&self) -> usize;

    /// Whether [`find_or_add`](Self::find_or_add) adds rows.
    fn can_grow(&self) -> bool {
        false
    }

    /// The row to read for `state`.
    fn find(&self, state: &Self::State) -> Result<usize, AgentError>;

    /// The row to write for `state`: the next free one, if the state is new.
    #[inline]
    fn find_or_add(&mut self, state: &Self::State) -> Result<usize, AgentError> {
        self.find(state)
    }
}

/// The states `0..n`, each its own row number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dense(pub usize);

impl States for Dense {
    type State = usize;

    #[inline]
    fn rows(&self) -> usize {
        self.0
    }

    #[inline]
    fn find(&self, &state: &usize) -> Result<usize, AgentError> {
        AgentError::check_index("state", state, self.0).map(|()| state)
    }
}

/// Any hashable states, numbered from 1 in order of first visit. Row 0 represents all unvisited states.
#[derive(Clone, Debug)]
pub struct Hashed<S>(HashMap<S, usize>);

impl<S> Hashed<S> {
    /// The visited states, in the order of their rows.
    pub fn list_states(&self) -> Vec<&S> {
        let mut entries: Vec<_> = self.0.iter().collect();
        entries.sort_unstable_by_key(|&(_, row)| row);
        entries.into_iter().map(|(state, _)| state).collect()
    }
}

impl<S> Default for Hashed<S> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<S: Hash + Eq + Clone> States for Hashed<S> {
    type State = S;

    fn rows(&self) -> usize {
        self.0.len() + 1
    }

    fn can_grow(&self) -> bool {
        true
    }

    fn find(&self, state: &S) -> Result<usize, AgentError> {
        Ok(self.0.get(state).copied().unwrap_or(0))
    }

    fn find_or_add(&mut self, state: &S) -> Result<usize, AgentError> {
        let next_row = self.rows();
        Ok(*self.0.entry_ref(state).or_insert(next_row))
    }
}

/// Stored as a list, which every format can hold and whose order no hash affects.
impl<S: Serialize> Serialize for Hashed<S> {
    fn serialize<T: Serializer>(&self, serializer: T) -> Result<T::Ok, T::Error> {
        self.list_states().serialize(serializer)
    }
}

impl<'de, S: Deserialize<'de> + Hash + Eq> Deserialize<'de> for Hashed<S> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let listed = Vec::deserialize(deserializer)?;
        let count = listed.len();
        let rows: HashMap<S, usize> = listed.into_iter().zip(1..).collect();
        if rows.len() == count { Ok(Self(rows)) } else { Err(D::Error::custom("a state is listed twice")) }
    }
}
