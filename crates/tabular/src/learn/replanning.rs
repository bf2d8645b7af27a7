//! The revision of initial values from the observed transitions.
//!
//! After a change of the problem, the values of every state that leads to the change are wrong, and sampled
//! updates correct them by only a fraction `α` of one transition's error at a time. So while the transitions
//! are new, `Q(s, a) ← Σ P(s′ | s, a) (R + γ maxₐ′ Q(s′, a′))` on the empirical model, as in adaptive real-time
//! dynamic programming (Barto, Bradtke and Singh, 1995). Afterwards only the learner's own method updates them.

use mdp_core::SettingError;
use mdp_core::select::Choice;
use serde::{Deserialize, Serialize};

use super::experience::{Experience, LegalSets};
use super::layout::Layout;
use super::model::EmpiricalModel;
use super::update::Update;

/// The samples from which the model replaces an action's value.
const MIN_SAMPLE_COUNT: u64 = 2;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Replanning {
    legal: LegalSets,
    #[serde(skip)]
    revised_values: Vec<f64>,
    #[serde(skip)]
    scratch: Vec<f64>,
}

impl Replanning {
    pub fn new(row_count: usize) -> Self {
        Self { legal: LegalSets::new(row_count), revised_values: Vec::new(), scratch: Vec::new() }
    }

    pub fn resize(&mut self, row_count: usize) {
        self.legal.resize(row_count);
    }

    /// Revises the state of `step`, and `other_state`.
    pub fn revise_values(
        &mut self,
        update: &mut Update,
        model: &EmpiricalModel,
        step: Experience<'_>,
        other_state: usize,
    ) {
        self.legal.record(step);
        self.revise_state(update, model, step.state);
        self.revise_state(update, model, other_state);
    }

    /// An action with too few samples keeps its value.
    fn revise_state(&mut self, update: &mut Update, model: &EmpiricalModel, state: usize) {
        let mut compute_value = |next| {
            let values = update.get_action_values(next, &mut self.scratch);
            Choice { values, legal: self.legal.get(next), step: 0 }.best_value()
        };
        self.revised_values.clear();
        self.revised_values.extend(update.layout.get_range(state).map(|entry| {
            let is_sampled = model.count_samples(entry) >= MIN_SAMPLE_COUNT;
            let value = is_sampled
                .then(|| model.compute_look_ahead(entry, update.estimates.discount, &mut compute_value));
            value.flatten().filter(|value| value.is_finite()).unwrap_or(f64::NAN)
        }));
        update.set_values(state, &self.revised_values);
    }

    pub fn validate(&self, layout: &Layout) -> Result<(), SettingError> {
        self.legal.validate(layout)
    }
}
