//! Prior knowledge for a learner: advice, initial values and similarity.

use mdp_core::select::{Choice, Dense, Selector, States, Table};
use mdp_core::{AgentError, Legal, SettingError};

use super::{Learner, ensure_prior};
use crate::learn::advice::{Advice, AdviceRule};
use crate::learn::advised::Advised;
use crate::learn::heuristic::Heuristic;
use crate::learn::spreading::{Similarity, SpreadSettings};

impl<I: States> Learner<I> {
    /// The same learner, advised by `heuristic`. The update is unchanged.
    pub fn advised<H>(self, heuristic: H, advice: Advice) -> Result<Learner<I, Advised<H>>, SettingError>
    where
        H: Heuristic<I::State>,
    {
        let selector = Advised::new(self.selector, heuristic, advice)?;
        let mut learner = self.with_selector(selector);
        learner.attach_prior();
        Ok(learner)
    }
}

impl<I: States, H: Heuristic<I::State>> Learner<I, Advised<H>> {
    /// The same learner without its heuristic, and with the same greedy policy. It can be saved even if
    /// the heuristic cannot, and be [`advised`](Learner::advised) by another.
    pub fn into_unadvised(mut self) -> Learner<I> {
        if let Some(prior) = &mut self.prior {
            prior.detach_heuristic();
        }
        let exploration = self.selector.exploration;
        self.with_selector(exploration)
    }

    /// Replaces the heuristic, and restarts the fading of the advice.
    pub fn replace_heuristic(&mut self, heuristic: H, advice: Advice) -> Result<(), SettingError> {
        self.selector = Advised::new(self.selector.exploration, heuristic, advice)?;
        self.attach_prior();
        Ok(())
    }

    /// The heuristic.
    pub fn heuristic_mut(&mut self) -> &mut H {
        &mut self.selector.adviser.heuristic
    }

    fn attach_prior(&mut self) {
        let advice = self.selector.advice();
        if advice.rule == AdviceRule::Prior && advice.weight > 0.0 && self.selector.heuristic().is_prior() {
            let prior = ensure_prior(&mut self.prior, &self.update);
            prior.attach_heuristic(self.selector.exploration, advice.state_fade);
        } else if let Some(prior) = &mut self.prior {
            prior.detach_heuristic();
        }
    }
}

impl<I: States, X: Selector<I::State>> Learner<I, X> {
    /// Reads the advice for `state` now, so that the greedy policy follows it before the first visit.
    pub fn preload_advice(&mut self, state: &I::State, legal: Legal<'_>) -> Result<(), AgentError> {
        let row = self.find_or_add_row(state)?;
        let Some(prior) = self.prior.as_mut().filter(|prior| prior.has_heuristic()) else { return Ok(()) };
        let values = self.update.get_action_values(row, &mut self.scratch);
        let choice = Choice { values, legal, step: self.update.estimates.step_count };
        legal.check(values.len())?;
        if legal.count(values.len()) > 0
            && let Some(preferences) = self.selector.compute_prior(state, choice)?
        {
            prior.record_advice(row, preferences, choice);
        }
        Ok(())
    }
}

impl<I: States, X> Learner<I, X> {
    /// Starts `state` from earlier action `values`; an entry that is NaN is left as it is. The best of the
    /// given actions stays greedy until the observed transitions show that another is significantly better.
    /// While those transitions are new, the values are also recomputed from their counts.
    pub fn set_initial_values(&mut self, state: &I::State, values: &[f64]) -> Result<(), AgentError> {
        let (expected, found) = (self.get_action_count(state)?, values.len());
        if found != expected {
            return Err(AgentError::WrongLength { what: "row of initial values", expected, found });
        }
        let given_actions: Vec<usize> = (0..found).filter(|&action| !values[action].is_nan()).collect();
        for &action in &given_actions {
            AgentError::check_finite("initial value", &[values[action]], self.steps() + 1)?;
        }
        let row = self.find_or_add_row(state)?;
        self.update.set_values(row, values);
        let choice = Choice { values, legal: Legal::Only(&given_actions), step: 0 };
        ensure_prior(&mut self.prior, &self.update).record_initial_values(row, choice);
        Ok(())
    }
}

impl<X> Learner<Dense, X> {
    /// The same learner, whose updates also apply to similar states (QS-learning). Its method must be
    /// Q-learning without traces.
    pub fn with_similarity(
        mut self,
        similarity: Similarity,
        settings: SpreadSettings,
    ) -> Result<Self, SettingError> {
        self.update.enable_spreading(similarity, settings)?;
        Ok(self)
    }

    /// Calls [`set_initial_values`](Self::set_initial_values) with each row of `table`, which must have
    /// the learner's numbers of states and actions.
    pub fn warm_start(&mut self, table: &Table) -> Result<(), AgentError> {
        let (expected, found) = (self.states.0, table.states().0);
        if found != expected {
            return Err(AgentError::WrongLength { what: "column of initial values", expected, found });
        }
        (0..expected).try_for_each(|state| self.set_initial_values(&state, table.row(&state)?))
    }
}
