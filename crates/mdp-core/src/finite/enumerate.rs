//! Finding the states that a successor function can reach.

use alloc::vec::Vec;
use core::fmt::Debug;
use core::hash::Hash;

use hashbrown::{HashMap, HashSet};

use super::builder::Builder;
use super::error::ModelError;
use super::model::FiniteMdp;
use super::names::Names;
use super::objective::Objective;
use super::outcome::Outcome;

/// A model, with the states and actions that its indices stand for.
#[derive(Clone, Debug)]
pub struct Enumerated<S, A> {
    /// The model. Episodes start in the states that the search began from.
    pub mdp: FiniteMdp,
    /// The state that each index stands for.
    pub states: Vec<S>,
    /// The action that each index stands for.
    pub actions: Vec<A>,
}

/// Builds the model of everything reachable from `starts`, or fails beyond `limit` states.
///
/// `successors` lists the outcomes of all of a state's actions, and none for a terminal state. It
/// is not called for a state that only terminal transitions reach.
///
/// States and actions are indexed in the order of discovery, except that those of type `usize` are
/// their own indices, so that `solution.policy[state]` is the action of `state`. Unreachable indices
/// are then terminal states. Sparse `usize` codes, whose maximum exceeds both 2²⁰ and 64 times their
/// count, are indexed like any other type.
///
/// ```
/// use mdp_core::finite::{Objective, Outcome, enumerate};
///
/// // A gambler stakes 1 on a fair coin until she is ruined or holds 4.
/// let gamble = |&cash: &i32| match cash {
///     0 | 4 => vec![],
///     _ => [-1, 1].map(|win| ("bet", Outcome::new(cash + win, 0.5, f64::from(win)))).to_vec(),
/// };
/// let found = enumerate([2], Objective::Reward, 100, gamble)?;
/// assert_eq!(found.states, [2, 1, 3, 0, 4]);
/// # Ok::<(), mdp_core::finite::ModelError>(())
/// ```
pub fn enumerate<S, A, I>(
    starts: impl IntoIterator<Item = S>,
    objective: Objective,
    limit: usize,
    mut successors: impl FnMut(&S) -> I,
) -> Result<Enumerated<S, A>, ModelError>
where
    S: Clone + Eq + Hash + Debug,
    A: Clone + Eq + Hash + Debug,
    I: IntoIterator<Item = (A, Outcome<S>)>,
{
    let mut states = Interner::new("states", limit);
    let mut actions = Interner::new("actions", FiniteMdp::LIMIT);
    let mut builder = Builder::new();
    let mut queue = Vec::new();
    let mut queued_states = HashSet::new();
    for start in starts {
        let start = states.intern(start)?;
        builder.start(start, 1.0);
        queue.extend(queued_states.insert(start).then_some(start));
    }
    let mut visited_count = 0;
    while let Some(&state) = queue.get(visited_count) {
        visited_count += 1;
        for (action, outcome) in successors(&states.items[state]) {
            // The next state of an impossible outcome may lie outside the state space.
            let next =
                if outcome.probability <= 0.0 { state } else { states.intern(outcome.next.clone())? };
            queue.extend((!outcome.terminal && queued_states.insert(next)).then_some(next));
            builder.add(state, actions.intern(action)?, outcome.map(|_| next));
        }
    }
    if let Some(new_indices) = states.index_by_value() {
        builder.map_states(&new_indices);
    }
    if let Some(new_indices) = actions.index_by_value() {
        builder.map_actions(&new_indices);
    }
    builder.objective(objective).set_names(states.build_names(), actions.build_names());
    Ok(Enumerated { mdp: builder.build()?, states: states.items, actions: actions.items })
}

/// Assigns consecutive indices to distinct items.
struct Interner<T> {
    what: &'static str,
    limit: usize,
    items: Vec<T>,
    indices: HashMap<T, usize>,
}

impl<T: Clone + Eq + Hash + Debug> Interner<T> {
    fn new(what: &'static str, limit: usize) -> Self {
        Self { what, limit, items: Vec::new(), indices: HashMap::new() }
    }

    fn intern(&mut self, item: T) -> Result<usize, ModelError> {
        let index = *self.indices.entry(item).or_insert_with_key(|item| {
            self.items.push(item.clone());
            self.items.len() - 1
        });
        if index < self.limit {
            Ok(index)
        } else {
            Err(ModelError::TooLarge { what: self.what, limit: self.limit })
        }
    }

    /// If the items are dense enough `usize` values, makes each its own index, and returns the new index
    /// for each old one.
    fn index_by_value(&mut self) -> Option<Vec<u32>> {
        let values = castaway::cast!(&mut self.items, &mut Vec<usize>).ok()?;
        let max_value = *values.iter().max()?;
        if max_value > values.len().saturating_mul(64).clamp(1 << 20, FiniteMdp::LIMIT - 1) {
            return None;
        }
        let old_values = core::mem::replace(values, (0..=max_value).collect());
        Some(old_values.into_iter().map(|value| value as u32).collect())
    }

    /// The items as `Debug` formats them, or their indices if two are formatted identically.
    fn build_names(&self) -> Names {
        let names: Names = self.items.iter().map(|item| alloc::format!("{item:?}")).collect();
        if names.count() == self.items.len() { names } else { Names::numbered(self.items.len()) }
    }
}
