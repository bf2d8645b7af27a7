//! Dyna-Q: after each real step of Q-learning, further steps on transitions sampled from a learned model.
//!
//! Sutton and Barto, *Reinforcement Learning: An Introduction*, 2nd ed., §8.2. Their model stores
//! only the last outcome of each action. This one counts all of them, so it suits stochastic problems.

use mdp_core::select::weighted;
use mdp_core::setting::check;
use mdp_core::{AgentError, Generator, SettingError};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::estimates::Estimates;
use super::experience::{Experience, LegalSets};
use super::layout::Layout;
use super::model::EmpiricalModel;
use super::settings::MAX_PLANNING_STEPS;
use crate::stored::ensure_consistent;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Dyna {
    planning_steps: usize,
    model: EmpiricalModel,
    /// The visited state-action pairs.
    visited_pairs: Vec<(usize, usize)>,
    legal: LegalSets,
}

impl Dyna {
    pub fn new(layout: &Layout, planning_steps: usize) -> Self {
        Self {
            planning_steps,
            model: EmpiricalModel::new(layout.get_entry_count()),
            visited_pairs: Vec::new(),
            legal: LegalSets::new(layout.row_count),
        }
    }

    pub fn resize(&mut self, layout: &Layout) {
        self.model.resize(layout.get_entry_count());
        self.legal.resize(layout.row_count);
    }

    pub fn learn(
        &mut self,
        q: &mut Estimates,
        step: Experience<'_>,
        generator: &mut Generator,
    ) -> Result<(), AgentError> {
        q.apply_q_learning(step)?;
        let entry = q.get_entry(step.state, step.action);
        if !self.model.is_visited(entry) {
            self.visited_pairs.push((step.state, step.action));
        }
        self.model.record(entry, step.reward, step.next, step.terminal);
        self.legal.record(step);
        for _ in 0..self.planning_steps {
            q.apply_q_learning(self.sample_transition(&q.layout, generator))?;
        }
        Ok(())
    }

    fn sample_transition(&self, layout: &Layout, generator: &mut Generator) -> Experience<'_> {
        let (state, action) = self.visited_pairs[generator.random_range(0..self.visited_pairs.len())];
        let outcomes = self.model.iter_probabilities(layout.get_entry(state, action));
        let outcome = weighted(outcomes, generator.random()).expect("a visited pair has an outcome");
        Experience {
            state,
            action,
            reward: outcome.mean_reward,
            next: outcome.next_state,
            next_legal: self.legal.get(outcome.next_state),
            terminal: outcome.is_terminal,
        }
    }

    pub fn validate(&self, layout: &Layout) -> Result<(), SettingError> {
        check("planning_steps", self.planning_steps, ..=MAX_PLANNING_STEPS)?;
        self.model.validate(layout.row_count, layout.get_entry_count())?;
        let is_visited = |&(state, action): &(usize, usize)| {
            layout.contains(state, action) && self.model.is_visited(layout.get_entry(state, action))
        };
        let visited_count =
            (0..layout.get_entry_count()).filter(|&entry| self.model.is_visited(entry)).count();
        let pairs = &self.visited_pairs;
        ensure_consistent("visited_pairs", pairs.len() == visited_count && pairs.iter().all(is_visited))?;
        self.legal.validate(layout)
    }
}
