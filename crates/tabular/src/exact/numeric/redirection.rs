//! Changes to a policy that give its undiscounted equations one well-conditioned solution.

use std::cell::OnceCell;

use mdp_core::Cancelled;

use super::bound::{Formulation, Problem};
use super::linear::LinearSystem;
use super::span::Span;
use crate::exact::context::Failure;
use crate::exact::graph::ReverseGraph;

/// A state is outside a nearly closed class if it has less than this fraction of the most visits.
const MIN_VISIT_RATIO: f64 = 1e-9;

pub struct Redirection<'a> {
    problem: Problem<'a>,
    graph: OnceCell<ReverseGraph<'a>>,
    /// The gain of the nearly closed class that was last kept.
    kept_gain: f64,
}

impl<'a> Redirection<'a> {
    pub fn new(problem: Problem<'a>) -> Self {
        Self { problem, graph: OnceCell::new(), kept_gain: f64::NEG_INFINITY }
    }

    /// Without a discount, changes `policy` so that it exits from every state or, under the average
    /// criterion, has one recurrent class. `system` must hold that policy.
    ///
    /// A class with an action that improves on `previous_policy` has a higher gain than that policy
    /// (Haviv and Puterman 1991). Of those, the one with the highest mean reward is kept.
    pub fn remove_closed_classes(
        &self,
        system: &LinearSystem<'_>,
        policy: &mut [u32],
        previous_policy: Option<&[u32]>,
    ) -> Result<(), Failure> {
        let problem = self.problem;
        let classes = system.iter_recurrent_classes();
        if problem.discount < 1.0 || classes.len() == usize::from(problem.is_relative()) {
            return Ok(());
        }
        let mut targets = vec![false; policy.len()];
        if problem.is_relative() {
            let ranked = classes.map(|class| {
                let mut states = class.iter().map(|&state| state as usize);
                let total_reward: f64 = states.clone().map(|state| system.rows.get(state).reward).sum();
                let is_new = previous_policy
                    .is_none_or(|previous| states.any(|state| previous[state] != policy[state]));
                (is_new, total_reward / class.len() as f64, class)
            });
            let best = ranked.max_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
            best.iter().flat_map(|&(.., class)| class).for_each(|&state| targets[state as usize] = true);
        } else if previous_policy.is_some() {
            return Err(Failure::ImproperPolicy);
        }
        self.redirect_policy(targets, &problem.model.flag_choices(policy), policy);
        Ok(())
    }

    /// Under the average criterion, several nearly closed classes make the relative values exceed any
    /// precision. If `policy` has them, leads all states to the one of the highest gain, and returns
    /// that gain. Successive gains increase strictly, so policy iteration still terminates.
    pub fn keep_best_nearly_closed_class(
        &mut self,
        system: &mut LinearSystem<'_>,
        policy: &mut [u32],
    ) -> Result<Option<f64>, Cancelled> {
        let Problem { model, formulation: Formulation::Average, .. } = self.problem else { return Ok(None) };
        let best = system.find_best_nearly_closed_class()?;
        let Some((gain, visits)) = best.filter(|&(gain, _)| gain > self.kept_gain) else { return Ok(None) };
        self.kept_gain = gain;
        let max_visits = Span::from_values(&visits).high;
        let mut targets = vec![false; policy.len()];
        targets[visits.iter().position(|&count| count == max_visits).unwrap_or(0)] = true;
        let mut kept = model.flag_choices(policy);
        for state in (0..policy.len()).filter(|&state| visits[state] < MIN_VISIT_RATIO * max_visits) {
            kept[model.get_choices(state)].fill(false);
        }
        self.redirect_policy(targets, &kept, policy);
        Ok(Some(gain))
    }

    /// Changes `policy` in the states from which its `kept` choices lead neither to `targets` nor to
    /// the exit, so that it does wherever some policy does.
    fn redirect_policy(&self, mut targets: Vec<bool>, kept: &[bool], policy: &mut [u32]) {
        let graph = self.graph.get_or_init(|| ReverseGraph::new(self.problem.model));
        graph.attract(kept, &mut targets, policy);
        if targets.contains(&false) {
            graph.attract(&vec![true; kept.len()], &mut targets, policy);
        }
    }
}
