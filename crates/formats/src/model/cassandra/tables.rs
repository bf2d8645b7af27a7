//! Tables written with wildcards, in which a later statement overrides an earlier one.
//!
//! Statements are kept as written and looked up on demand, so a wildcard that is mostly
//! overridden, or that writes zeros, costs nothing.

use hashbrown::HashMap;
use mdp_core::finite::restore_distribution;

/// An index, or `None` for `*`.
pub(super) type IndexPattern = Option<usize>;

/// One probability in a row.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub(super) column: usize,
    pub(super) probability: f64,
    /// The decimal places to which it may have been rounded.
    pub(super) decimals: u8,
}

/// An entry with the order of its statement in the file.
type OrderedEntry = (usize, Entry);

/// A statement that replaces whole rows.
pub(super) enum Fill {
    /// This entry in every column.
    Constant(Entry),
    /// 1 in the row's own column.
    Identity,
    /// The start distribution, which is uniform if it has no entries.
    Reset,
    /// These entries, and 0 elsewhere.
    Listed(Vec<Entry>),
}

impl Fill {
    fn count_entries(&self, column_count: usize, start: &[Entry]) -> usize {
        match self {
            Self::Constant(entry) if entry.probability > 0.0 => column_count,
            Self::Constant(_) => 0,
            Self::Identity => 1,
            Self::Reset if start.is_empty() => column_count,
            Self::Reset => start.len(),
            Self::Listed(entries) => entries.len(),
        }
    }
}

/// The statements about one pattern of action and state, each with its order in the file.
#[derive(Default)]
struct Layer {
    fill: Option<(usize, Fill)>,
    entries: Vec<OrderedEntry>,
}

/// A distribution for each action and state: `T` or `O`.
#[derive(Default)]
pub(super) struct Distributions {
    layers: HashMap<[IndexPattern; 2], Layer>,
    statement_count: usize,
}

impl Distributions {
    pub(super) fn fill_rows(&mut self, rows: [IndexPattern; 2], fill: Fill) {
        self.statement_count += 1;
        self.layers.insert(rows, Layer { fill: Some((self.statement_count, fill)), entries: Vec::new() });
    }

    pub(super) fn set_entry(&mut self, rows: [IndexPattern; 2], entry: Entry) {
        self.statement_count += 1;
        self.layers.entry(rows).or_default().entries.push((self.statement_count, entry));
    }

    /// An upper bound on the number of entries in all rows, if no statement were overridden.
    pub(super) fn count_stated_entries(
        &self,
        counts: [usize; 2],
        column_count: usize,
        start: &[Entry],
    ) -> usize {
        let sizes = self.layers.iter().map(|(patterns, layer)| {
            let filled_count =
                layer.fill.as_ref().map_or_default(|(_, fill)| fill.count_entries(column_count, start));
            let row_count: usize =
                patterns.iter().zip(counts).map(|(pattern, count)| pattern.map_or(count, |_| 1)).product();
            row_count.saturating_mul(filled_count + layer.entries.len())
        });
        sizes.fold(0, usize::saturating_add)
    }

    /// An upper bound on the number of entries in one row.
    pub(super) fn count_row_entries(&self, row: [usize; 2], column_count: usize, start: &[Entry]) -> usize {
        let (fill, later_entries) = self.find_statements(row);
        fill.map_or_default(|fill| fill.count_entries(column_count, start))
            + later_entries.iter().map(|entries| entries.len()).sum::<usize>()
    }

    /// The last fill of a row, and each matching layer's entries that were stated after it.
    fn find_statements(&self, [action, state]: [usize; 2]) -> (Option<&Fill>, [&[OrderedEntry]; 4]) {
        let patterns = [[Some(action), Some(state)], [Some(action), None], [None, Some(state)], [None, None]];
        let layers = patterns.map(|patterns| self.layers.get(&patterns));
        let last_fill =
            layers.iter().flatten().filter_map(|layer| layer.fill.as_ref()).max_by_key(|(order, _)| order);
        let fill_order = last_fill.map_or_default(|&(order, _)| order);
        let later_entries = layers.map(|layer| {
            layer.map_or_default(|layer| {
                &layer.entries[layer.entries.partition_point(|&(order, _)| order < fill_order)..]
            })
        });
        (last_fill.map(|(_, fill)| fill), later_entries)
    }

    /// The positive entries for `action` in `state`.
    pub(super) fn expand_row(
        &self,
        [action, state]: [usize; 2],
        column_count: usize,
        start: &[Entry],
    ) -> Vec<Entry> {
        let (fill, later_entries) = self.find_statements([action, state]);
        let mut later: Vec<_> = later_entries.into_iter().flatten().collect();
        later.sort_unstable_by_key(|(order, _)| std::cmp::Reverse(*order));

        let mut row: Vec<Entry> = later.into_iter().map(|&(_, entry)| entry).collect();
        match fill {
            Some(&Fill::Constant(entry)) if entry.probability > 0.0 => {
                row.extend((0..column_count).map(|column| Entry { column, ..entry }));
            }
            Some(Fill::Identity) => row.push(Entry::exact(state, 1.0)),
            Some(Fill::Reset) if start.is_empty() => {
                row.extend((0..column_count).map(|column| Entry::exact(column, 1.0 / column_count as f64)));
            }
            Some(Fill::Reset) => row.extend(start),
            Some(Fill::Listed(entries)) => row.extend(entries),
            _ => {}
        }
        // The sort is stable, so the newest entry of each column is the one that stays.
        row.sort_by_key(|entry| entry.column);
        row.dedup_by_key(|entry| entry.column);
        row.retain(|entry| entry.probability > 0.0);
        row
    }
}

impl Entry {
    pub(super) fn exact(column: usize, probability: f64) -> Self {
        Self { column, probability, decimals: u8::MAX }
    }
}

/// A reward for each action, state, next state and observation: `R`.
#[derive(Default)]
pub(super) struct RewardTable {
    values: HashMap<[IndexPattern; 4], (usize, f64)>,
    /// For each arrangement of wildcards in use, the positions that have an index.
    masks: Vec<[bool; 4]>,
    statement_count: usize,
}

impl RewardTable {
    pub(super) fn set_reward(&mut self, patterns: [IndexPattern; 4], value: f64) {
        let mask = patterns.map(|pattern| pattern.is_some());
        if !self.masks.contains(&mask) {
            self.masks.push(mask);
        }
        self.statement_count += 1;
        self.values.insert(patterns, (self.statement_count, value));
    }

    pub(super) fn depends_on_observations(&self) -> bool {
        self.masks.iter().any(|mask| mask[3])
    }

    pub(super) fn get_reward(&self, indices: [usize; 4]) -> f64 {
        let build_key =
            |mask: &[bool; 4]| [0, 1, 2, 3].map(|position| mask[position].then_some(indices[position]));
        let matches = self.masks.iter().filter_map(|mask| self.values.get(&build_key(mask)));
        matches.max_by_key(|(order, _)| order).map_or(0.0, |&(_, value)| value)
    }
}

/// Normalises `row` if it is a distribution up to rounding or, with `rescale`, has any positive sum.
/// Otherwise returns its sum.
pub(super) fn normalise_row(row: &mut [Entry], rescale: bool) -> Result<(), f64> {
    let (mut probabilities, decimals): (Vec<f64>, Vec<u8>) =
        row.iter().map(|entry| (entry.probability, entry.decimals)).unzip();
    let is_distribution = restore_distribution(&mut probabilities, &decimals);
    let sum = probabilities.iter().fold(0.0, |sum, probability| sum + probability);
    if !(is_distribution || rescale && sum > 0.0) {
        return Err(sum);
    }
    for (entry, probability) in row.iter_mut().zip(probabilities) {
        *entry = Entry::exact(entry.column, probability / sum);
    }
    Ok(())
}
