//! The names of states or actions.

use alloc::borrow::Cow;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::hash::BuildHasher;

use hashbrown::{DefaultHashBuilder, HashTable};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// The states or the actions of a model: their count and their names.
///
/// ```
/// use mdp_core::finite::Names;
///
/// let named = Names::from_iter(["low", "high"]);
/// assert_eq!((named.name(1), named.number("low")), ("high".into(), Some(0)));
/// let numbered = Names::numbered(3);
/// assert_eq!((numbered.name(2), numbered.number("3")), ("2".into(), None));
/// ```
#[derive(Clone, Debug, Default)]
pub struct Names {
    /// The first `unnamed_count` items are named by their index.
    unnamed_count: usize,
    /// The other names, concatenated to avoid one allocation per name.
    text: String,
    ends: Vec<usize>,
    index: HashTable<u32>,
    hasher: DefaultHashBuilder,
}

impl Names {
    /// `count` items that are named by their index, from 0.
    pub fn numbered(count: usize) -> Self {
        Self { unnamed_count: count, ..Self::default() }
    }

    /// The number of items.
    #[inline]
    pub fn count(&self) -> usize {
        self.unnamed_count + self.ends.len()
    }

    /// Whether every item is named by its index.
    pub fn is_numbered(&self) -> bool {
        self.ends.is_empty()
    }

    /// The name of an item, or its index as text.
    pub fn name(&self, index: usize) -> Cow<'_, str> {
        match index.checked_sub(self.unnamed_count) {
            Some(position) if position < self.ends.len() => self.get_stored_name(position).into(),
            _ => index.to_string().into(),
        }
    }

    /// All names, by index.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Cow<'_, str>> + Clone {
        (0..self.count()).map(|index| self.name(index))
    }

    /// The index of the item that has this name.
    #[inline]
    pub fn number(&self, name: &str) -> Option<usize> {
        let matches = |&position: &u32| {
            self.text.as_bytes()[get_span(&self.ends, position as usize)] == *name.as_bytes()
        };
        match self.index.find(self.hasher.hash_one(name), matches) {
            Some(&position) => Some(self.unnamed_count + position as usize),
            None => name.parse().ok().filter(|&index| index < self.unnamed_count),
        }
    }

    /// The index of the item with this name, which is added if it is new.
    #[inline]
    pub(super) fn intern(&mut self, name: &str) -> usize {
        self.number(name).unwrap_or_else(|| self.push(name))
    }

    /// The same names in another `order`, which lists each index once.
    pub(super) fn reorder(&self, order: &[usize]) -> Self {
        let mut names = Self { index: HashTable::with_capacity(order.len()), ..Self::default() };
        for &index in order {
            names.push(&self.name(index));
        }
        names
    }

    fn push(&mut self, name: &str) -> usize {
        let Self { text, ends, index, hasher, .. } = self;
        text.push_str(name);
        ends.push(text.len());
        let hash = |&position: &u32| hasher.hash_one(&text[get_span(ends, position as usize)]);
        index.insert_unique(hasher.hash_one(name), ends.len() as u32 - 1, hash);
        self.count() - 1
    }

    fn get_stored_name(&self, position: usize) -> &str {
        &self.text[get_span(&self.ends, position)]
    }
}

#[inline]
fn get_span(ends: &[usize], position: usize) -> core::ops::Range<usize> {
    position.checked_sub(1).map_or(0, |previous| ends[previous])..ends[position]
}

/// Numbers the names in order. A name that is repeated counts once.
impl<S: AsRef<str>> FromIterator<S> for Names {
    fn from_iter<I: IntoIterator<Item = S>>(items: I) -> Self {
        let mut names = Self::default();
        for name in items {
            names.intern(name.as_ref());
        }
        names
    }
}

impl PartialEq for Names {
    fn eq(&self, other: &Self) -> bool {
        (self.unnamed_count, &self.text, &self.ends) == (other.unnamed_count, &other.text, &other.ends)
    }
}

impl Serialize for Names {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let stored: Vec<&str> = (0..self.ends.len()).map(|position| self.get_stored_name(position)).collect();
        (self.unnamed_count, stored).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Names {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (unnamed_count, stored) = <(usize, Vec<String>)>::deserialize(deserializer)?;
        let names = Self { unnamed_count, ..Self::from_iter(&stored) };
        if names.ends.len() != stored.len() || unnamed_count.checked_add(stored.len()).is_none() {
            return Err(serde::de::Error::custom("the names are repeated or too many"));
        }
        Ok(names)
    }
}
