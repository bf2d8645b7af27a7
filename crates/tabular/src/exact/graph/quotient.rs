//! A model in which each class of states is collapsed into one state.

use super::adjacency::Adjacency;
use super::end_components::EndComponents;
use super::reverse::ReverseGraph;
use crate::exact::sparse::SparseModel;
use crate::exact::submodel::{Submodel, SubmodelBuilder, index_states};

pub struct Quotient {
    pub submodel: Submodel,
    /// The representative of each class, in increasing order.
    pub representatives: Vec<u32>,
    /// The class of each state of the source model.
    pub classes: Vec<u32>,
}

impl Quotient {
    /// Gives each class the choices of its members that are not internal, and a choice to stop if
    /// `get_stop_reward` returns a reward for its representative.
    pub fn new(
        source: &SparseModel<'_>,
        partition: &EndComponents,
        get_stop_reward: impl Fn(usize) -> Option<f64>,
    ) -> Self {
        let state_count = source.state_count();
        let representatives: Vec<u32> = (0..state_count as u32)
            .filter(|&state| partition.representatives[state as usize] == state)
            .collect();
        let indices = index_states(state_count, &representatives);
        let classes: Vec<u32> =
            partition.representatives.iter().map(|&state| indices[state as usize]).collect();
        let members = Adjacency::invert(&classes);
        let mut builder = SubmodelBuilder::with_capacity(
            representatives.len(),
            source.choice_count(),
            source.transition_count(),
        );
        for (class, &representative) in representatives.iter().enumerate() {
            let choices = members.get(class).iter().flat_map(|&member| source.get_choices(member as usize));
            for choice in choices.filter(|&choice| !partition.is_internal[choice]) {
                builder.add_choice(choice, source.get_row(choice), &classes, |_| 0.0);
            }
            if let Some(reward) = get_stop_reward(representative as usize) {
                builder.add_stop_choice(reward);
            }
            builder.finish_state();
        }
        Self { submodel: builder.build(), representatives, classes }
    }

    /// Gives each state of the source model the value of its class.
    pub fn expand_values<T: Copy>(&self, values: &[T]) -> Vec<T> {
        self.classes.iter().map(|&class| values[class as usize]).collect()
    }

    /// Leads the members of each end component to the choice that `class_policy` takes for it.
    /// Where that is to stop, `policy` is left as it is. Returns which states' entries were set.
    pub fn expand_policy(
        &self,
        graph: &ReverseGraph<'_>,
        components: &EndComponents,
        class_policy: &[u32],
        policy: &mut [u32],
    ) -> Vec<bool> {
        let mut is_set = vec![false; policy.len()];
        for class in 0..class_policy.len() {
            if let Some(choice) = self.submodel.get_source_choice(class_policy, class) {
                let state = graph.get_owner(choice);
                policy[state] = graph.model.get_offset(state, choice);
                is_set[state] = true;
            }
        }
        graph.attract(&components.is_internal, &mut is_set, policy);
        is_set
    }
}
