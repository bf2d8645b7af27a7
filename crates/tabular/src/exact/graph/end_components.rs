//! Maximal end components: the largest sets of states within which a policy can remain for ever
//! and visit every member (de Alfaro 1997).

use mdp_core::{Cancellation, Cancelled};

use super::adjacency::Adjacency;
use super::components::visit_components;
use super::reverse::ReverseGraph;
use crate::exact::sparse::SparseModel;

pub struct EndComponents {
    /// For each state, the last state of its end component, or itself if it is in none.
    pub representatives: Vec<u32>,
    /// Whether each choice belongs to an end component.
    pub is_internal: Vec<bool>,
}

impl EndComponents {
    /// The decomposition of a model that is known to have no end component.
    pub fn empty(model: &SparseModel<'_>) -> Self {
        Self {
            representatives: (0..model.state_count() as u32).collect(),
            is_internal: vec![false; model.choice_count()],
        }
    }

    /// Finds the maximal end components that consist of `allowed` choices, by removing the choices
    /// that leave a strongly connected component until there is none.
    pub fn find(
        graph: &ReverseGraph<'_>,
        allowed: Vec<bool>,
        cancellation: &Cancellation,
    ) -> Result<Self, Cancelled> {
        let model = graph.model;
        let mut pruner = Pruner::new(graph, allowed);
        let mut representatives: Vec<u32> = (0..model.state_count() as u32).collect();
        loop {
            cancellation.check()?;
            let moves = pruner.iter_moves();
            let successors =
                Adjacency::new(model.state_count(), moves.clone().map(|(state, _, next)| (state, next)));
            visit_components(
                model.state_count(),
                0..model.state_count(),
                |state| successors.get(state),
                cancellation,
                |members| {
                    let last = members.iter().copied().max().unwrap_or_default();
                    members.iter().for_each(|&member| representatives[member as usize] = last);
                    Ok::<(), Cancelled>(())
                },
            )?;
            let crossing =
                moves.filter(|&(state, _, next)| representatives[state] != representatives[next as usize]);
            let crossing: Vec<usize> = crossing.map(|(_, choice, _)| choice).collect();
            if crossing.is_empty() {
                return Ok(Self { representatives, is_internal: pruner.allowed });
            }
            pruner.remove_choices(crossing);
            pruner.isolate_small_closed_sets();
        }
    }

    pub fn is_empty(&self) -> bool {
        !self.is_internal.contains(&true)
    }

    /// Whether `state` is in an end component.
    pub fn contains(&self, model: &SparseModel<'_>, state: usize) -> bool {
        self.is_internal[model.get_choices(state)].contains(&true)
    }

    /// A policy that never leaves an end component.
    pub fn build_staying_policy(&self, model: &SparseModel<'_>) -> Vec<u32> {
        let find_offset = |state| self.is_internal[model.get_choices(state)].iter().position(|&flag| flag);
        (0..model.state_count()).map(|state| find_offset(state).unwrap_or(0) as u32).collect()
    }

    /// Flags the states from which `allowed` choices can reach, with probability 1, the exit or an end
    /// component whose representative `is_target`. Leaves allowed only the choices that keep to those
    /// states. `self` must be the end components of the `allowed` choices.
    pub fn find_almost_sure_states(
        &self,
        graph: &ReverseGraph<'_>,
        allowed: &mut [bool],
        is_target: impl Fn(usize) -> bool,
    ) -> Vec<bool> {
        let model = graph.model;
        let get_class = |state: usize| self.representatives[state] as usize;
        let mut option_counts: Vec<u32> =
            (0..model.state_count()).map(|state| is_target(state).into()).collect();
        for choice in (0..model.choice_count()).filter(|&choice| allowed[choice] && !self.is_internal[choice])
        {
            option_counts[get_class(graph.get_owner(choice))] += 1;
        }
        let members = Adjacency::invert(&self.representatives);
        let mut failed: Vec<u32> = (0..model.state_count() as u32)
            .filter(|&state| option_counts[get_class(state as usize)] == 0)
            .collect();
        while let Some(state) = failed.pop() {
            allowed[model.get_choices(state as usize)].fill(false);
            for choice in graph.iter_entering(state as usize).filter(|&choice| !self.is_internal[choice]) {
                if std::mem::take(&mut allowed[choice]) {
                    let class = get_class(graph.get_owner(choice));
                    option_counts[class] -= 1;
                    if option_counts[class] == 0 {
                        failed.extend(members.get(class));
                    }
                }
            }
        }
        (0..model.state_count()).map(|state| option_counts[get_class(state)] > 0).collect()
    }
}

/// Removes choices that are in no end component, by local reasoning. Without it, a chain of `n`
/// states would need `n` passes over the whole graph.
struct Pruner<'a> {
    graph: &'a ReverseGraph<'a>,
    allowed: Vec<bool>,
    /// The number of allowed choices of each state that can leave that state.
    move_counts: Vec<u32>,
    /// The states that have lost a choice and can still move.
    changed_states: Vec<u32>,
}

impl<'a> Pruner<'a> {
    fn new(graph: &'a ReverseGraph<'a>, mut allowed: Vec<bool>) -> Self {
        let model = graph.model;
        graph.iter_exiting().for_each(|choice| allowed[choice] = false);
        let mut move_counts = vec![0; model.state_count()];
        for (choice, row) in model.iter_rows().enumerate() {
            let state = graph.get_owner(choice);
            move_counts[state] += u32::from(allowed[choice] && row.iter().any(|(next, _)| next != state));
        }
        let immobile = (0..model.state_count()).filter(|&state| move_counts[state] == 0);
        let entering = immobile.flat_map(|state| graph.iter_entering(state)).collect();
        let mut pruner = Self { graph, allowed, move_counts, changed_states: Vec::new() };
        pruner.remove_choices(entering);
        pruner
    }

    /// The state, choice and successor of each allowed transition of the states that can move.
    fn iter_moves(&self) -> impl Iterator<Item = (usize, usize, u32)> + Clone {
        let model = self.graph.model;
        (0..model.state_count()).filter(|&state| self.move_counts[state] > 0).flat_map(move |state| {
            model.get_choices(state).filter(|&choice| self.allowed[choice]).flat_map(move |choice| {
                model.get_row(choice).successors.iter().map(move |&next| (state, choice, next))
            })
        })
    }

    /// Removes `choices`, none of which is a pure self-loop, and then every choice that enters a
    /// state that can no longer move.
    fn remove_choices(&mut self, mut choices: Vec<usize>) {
        while let Some(choice) = choices.pop() {
            if std::mem::take(&mut self.allowed[choice]) {
                let state = self.graph.get_owner(choice);
                self.move_counts[state] -= 1;
                if self.move_counts[state] == 0 {
                    choices.extend(self.graph.iter_entering(state));
                } else {
                    self.changed_states.push(state as u32);
                }
            }
        }
    }

    /// Searches forwards from the changed states for small sets that no allowed choice leaves, and
    /// removes the choices that enter them (after Chatterjee and Henzinger 2014). Searches that
    /// find nothing cost no more than one pass over the graph.
    fn isolate_small_closed_sets(&mut self) {
        let graph = self.graph;
        let model = graph.model;
        let search_limit = 16 + model.transition_count().isqrt();
        let mut budget = model.transition_count();
        let mut is_member = vec![false; model.state_count()];
        let mut members = Vec::new();
        while budget > 0
            && let Some(root) = self.changed_states.pop()
        {
            members.push(root as usize);
            is_member[root as usize] = true;
            let (mut head, mut work) = (0, 1);
            while work < search_limit
                && let Some(&state) = members.get(head)
            {
                head += 1;
                for choice in model.get_choices(state).filter(|&choice| self.allowed[choice]) {
                    for (next, _) in model.get_row(choice).iter() {
                        work += 1;
                        if !std::mem::replace(&mut is_member[next], true) {
                            members.push(next);
                        }
                    }
                }
            }
            let closed_set = if head == members.len() { &members[..] } else { &[] };
            let entering: Vec<usize> = (closed_set.iter().flat_map(|&state| graph.iter_entering(state)))
                .inspect(|_| work += 1)
                .filter(|&choice| self.allowed[choice] && !is_member[graph.get_owner(choice)])
                .collect();
            budget =
                if entering.is_empty() { budget.saturating_sub(work) } else { budget + 4 * search_limit };
            members.drain(..).for_each(|state| is_member[state] = false);
            self.remove_choices(entering);
        }
        self.changed_states.clear();
    }
}
