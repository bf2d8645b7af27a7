//! The transitions of a model in reverse, and the searches that start from a target.

use super::adjacency::Adjacency;
use crate::exact::sparse::SparseModel;

pub struct ReverseGraph<'a> {
    pub model: &'a SparseModel<'a>,
    /// The state of each choice.
    owners: Vec<u32>,
    /// The choices that enter each state from another. The exit is the state after the last.
    entering: Adjacency,
}

impl<'a> ReverseGraph<'a> {
    pub fn new(model: &'a SparseModel<'a>) -> Self {
        let exit = model.state_count();
        let mut owners = Vec::with_capacity(model.choice_count());
        for state in 0..exit {
            owners.resize(model.get_choices(state).end, state as u32);
        }
        let edges = (0..).zip(model.iter_rows().zip(&owners)).flat_map(|(choice, (row, &owner))| {
            let others = row.successors.iter().filter(move |&&next| next != owner);
            others.map(move |&next| (exit.min(next as usize), choice))
        });
        Self { model, entering: Adjacency::new(exit + 1, edges), owners }
    }

    #[inline]
    pub fn get_owner(&self, choice: usize) -> usize {
        self.owners[choice] as usize
    }

    /// The choices of other states that can lead to `state`, with repetitions.
    #[inline]
    pub fn iter_entering(&self, state: usize) -> impl Iterator<Item = usize> {
        self.entering.get(state).iter().map(|&choice| choice as usize)
    }

    /// The choices that can leave the model, with repetitions.
    pub fn iter_exiting(&self) -> impl Iterator<Item = usize> {
        self.iter_entering(self.model.state_count())
    }

    /// Extends `reached` to every state from which `allowed` choices can lead to it or to the exit.
    /// In each added state, `policy` gets the allowed choice that is most likely to move closer.
    pub fn attract(&self, allowed: &[bool], reached: &mut [bool], policy: &mut [u32]) {
        self.search_backwards(allowed, reached, policy, true);
    }

    /// As [`attract`](Self::attract), but the exit is not a target.
    pub fn attract_within(&self, allowed: &[bool], reached: &mut [bool], policy: &mut [u32]) {
        self.search_backwards(allowed, reached, policy, false);
    }

    fn search_backwards(
        &self,
        allowed: &[bool],
        reached: &mut [bool],
        policy: &mut [u32],
        is_exit_reached: bool,
    ) {
        let exit = self.model.state_count() as u32;
        let mut queue = Vec::with_capacity(exit as usize + 1);
        queue.extend(
            (0..exit).filter(|&state| reached[state as usize]).chain(is_exit_reached.then_some(exit)),
        );
        let mut head = 0;
        while let Some(&target) = queue.get(head) {
            head += 1;
            for choice in self.iter_entering(target as usize) {
                let state = self.get_owner(choice);
                if !reached[state] && allowed[choice] {
                    let is_reached = |next: usize| reached.get(next).copied().unwrap_or(is_exit_reached);
                    policy[state] =
                        self.model.get_offset(state, self.select_approach(choice, allowed, is_reached));
                    reached[state] = true;
                    queue.push(state as u32);
                }
            }
        }
    }

    /// Among the allowed choices of `candidate`'s state that can enter a reached state, the one that
    /// is likeliest to do so rather than to enter another state.
    fn select_approach(
        &self,
        candidate: usize,
        allowed: &[bool],
        is_reached: impl Fn(usize) -> bool,
    ) -> usize {
        let state = self.get_owner(candidate);
        let (mut best_choice, mut best_drift) = (candidate, f64::NEG_INFINITY);
        let choices = std::iter::once(candidate).chain(self.model.get_choices(state));
        for choice in choices.filter(|&choice| allowed[choice]) {
            let row = self.model.get_row(choice);
            let drift =
                row.compute_mean(|next| if is_reached(next) { 1.0 } else { -f64::from(next != state) });
            if drift > best_drift && row.iter().any(|(next, _)| is_reached(next)) {
                (best_choice, best_drift) = (choice, drift);
            }
            if drift >= 1.0 {
                break;
            }
        }
        best_choice
    }
}
