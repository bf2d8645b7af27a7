//! Adjacency lists in one allocation.

/// A list of indices for each key.
pub struct Adjacency {
    offsets: Vec<u32>,
    items: Vec<u32>,
}

impl Adjacency {
    /// Groups `pairs` of a key below `key_count` and an item, by a stable counting sort.
    pub fn new(key_count: usize, pairs: impl Iterator<Item = (usize, u32)> + Clone) -> Self {
        let mut offsets = vec![0_u32; key_count + 2];
        pairs.clone().for_each(|(key, _)| offsets[key + 2] += 1);
        for key in 2..key_count + 2 {
            offsets[key] += offsets[key - 1];
        }
        let mut items = vec![0; offsets[key_count + 1] as usize];
        pairs.for_each(|(key, item)| {
            items[offsets[key + 1] as usize] = item;
            offsets[key + 1] += 1;
        });
        Self { offsets, items }
    }

    /// Lists for each key the indices at which it occurs in `keys`.
    pub fn invert(keys: &[u32]) -> Self {
        Self::new(keys.len(), keys.iter().map(|&key| key as usize).zip(0..))
    }

    #[inline]
    pub fn get(&self, key: usize) -> &[u32] {
        &self.items[self.offsets[key] as usize..self.offsets[key + 1] as usize]
    }
}
