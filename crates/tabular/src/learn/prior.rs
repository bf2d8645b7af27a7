//! A greedy policy that starts from prior knowledge and changes only on statistical evidence.
//!
//! Action values alone cannot keep good advice: an action that is seldom tried keeps its optimistic
//! initial value, and noise reorders the others. So each state has an *incumbent* action, initially the
//! advised one. The incumbents are evaluated on an empirical model of the observed transitions, and an
//! executed action replaces its state's incumbent when its advantage exceeds 2.5 standard errors.
//! The standard errors vanish with the visits, so wrong advice is eventually replaced.
//!
//! This is safe policy improvement over a baseline, as in Laroche, Trichelair and Tachet des Combes (2019),
//! done online and with a significance test in place of their count threshold.

use mdp_core::select::{Choice, Exploration, Schedule, Selector};
use mdp_core::setting::{UNIT, check};
use mdp_core::{AgentError, Generator, SettingError};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::experience::Experience;
use super::layout::Layout;
use super::model::{EmpiricalModel, OutcomeCount};
use super::replanning::Replanning;
use super::update::Update;
use crate::stored::ensure_consistent;

/// The number of standard errors by which an action must exceed the incumbent. It is above the usual 2,
/// because the test is repeated as the samples accumulate.
const CRITICAL_VALUE: f64 = 2.5;
/// The samples that both actions need before a test, if all recent actions were stochastic. The
/// minimum is proportional to that fraction, so one sample suffices in a deterministic problem.
const MIN_SAMPLE_COUNT: f64 = 20.0;
/// An outcome is new for this many observations, each of which causes an evaluation.
const MAX_NEW_OUTCOME_COUNT: u64 = 100;
/// One later observation changes the estimates little, so only one in this many causes an evaluation.
const EVALUATION_INTERVAL: u64 = 8;
/// A return to a state within an episode suggests that the advice loops, so it counts as this many choices.
const REVISIT_WEIGHT: u32 = 5;
/// The number of recent steps over which the fraction of stochastic actions is averaged.
const AVERAGING_WINDOW: f64 = 1000.0;
/// A relative advantage below this is a rounding error.
const RELATIVE_TOLERANCE: f64 = 1e-9;
/// The maximum discount, under which a policy that never terminates still has a finite value.
const MAX_DISCOUNT: f64 = 1.0 - 1e-6;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Prior {
    discount: f64,
    incumbents: Vec<Incumbent>,
    model: EmpiricalModel,
    /// Whether any state has been advised. Until then the prior has no effect.
    is_active: bool,
    /// The fraction of the recently repeated actions that have had more than one outcome.
    stochastic_fraction: f64,
    /// The number of steps in that moving average.
    averaged_count: f64,
    /// The number of the running episode, modulo 2³².
    episode: u32,
    /// The last state that the cyclic sweep evaluated.
    sweep_state: usize,
    /// How actions are selected while a heuristic is attached.
    guidance: Option<Guidance>,
    /// Present after a warm start.
    #[serde(default)]
    replanning: Option<Replanning>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Guidance {
    /// The selection without advice.
    exploration: Exploration,
    state_fade: Schedule,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Incumbent {
    action: u32,
    source: Source,
    /// The choices in this state for which the heuristic gave advice.
    advised_count: u32,
    /// The episode of the last such choice.
    last_episode: u32,
    /// The choices at which the action was executed only to sample it.
    #[serde(default)]
    trial_count: u8,
    value: PartialValue,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Source {
    /// The state has no advice, so the action follows the learner's action values.
    #[default]
    Learner,
    Advice,
    /// The action has passed the significance test.
    Evidence,
}

/// The value of a policy over the part of the future that the model covers.
///
/// Discounting is treated as termination with probability `1 − γ` per step. `coverage` is the probability
/// of termination before a state without data, and `reward` the expected reward until then. Their ratio
/// assumes that the unknown part resembles the known one, so it needs no initial value or reward scale.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct PartialValue {
    reward: f64,
    coverage: f64,
}

/// The sample mean of one action's one-step target.
struct ActionEstimate {
    entry: usize,
    value: PartialValue,
    sample_count: f64,
}

impl PartialValue {
    fn extrapolate(self) -> f64 {
        self.reward / self.coverage
    }
}

impl Prior {
    pub fn new(layout: &Layout, discount: f64) -> Self {
        Self {
            discount: discount.min(MAX_DISCOUNT),
            incumbents: vec![Incumbent::default(); layout.row_count],
            model: EmpiricalModel::new(layout.get_entry_count()),
            is_active: false,
            stochastic_fraction: 1.0,
            averaged_count: 1.0,
            episode: 1,
            sweep_state: 0,
            guidance: None,
            replanning: None,
        }
    }

    pub fn resize(&mut self, layout: &Layout) {
        self.incumbents.resize(layout.row_count, Incumbent::default());
        self.model.resize(layout.get_entry_count());
        if let Some(replanning) = &mut self.replanning {
            replanning.resize(layout.row_count);
        }
    }

    /// Starts to take advice from a new heuristic. The evidence so far is kept.
    pub fn attach_heuristic(&mut self, exploration: Exploration, state_fade: Schedule) {
        self.guidance = Some(Guidance { exploration, state_fade });
        for incumbent in &mut self.incumbents {
            incumbent.advised_count = 0;
            incumbent.trial_count = 0;
        }
    }

    pub fn has_heuristic(&self) -> bool {
        self.guidance.is_some()
    }

    pub fn detach_heuristic(&mut self) {
        self.guidance = None;
    }

    /// The incumbent of `row`, unless the action values decide there.
    #[inline]
    pub fn get_action(&self, row: usize) -> Option<usize> {
        let incumbent = &self.incumbents[row];
        (incumbent.source != Source::Learner).then_some(incumbent.action as usize)
    }

    /// Lowers the `values` of `row` that would outrank its incumbent to just below it.
    pub fn cap_values(&self, row: usize, values: &mut [f64]) {
        let Some(incumbent) = self.get_action(row) else { return };
        let limit = values[incumbent].next_down().max(f64::MIN);
        for (action, value) in values.iter_mut().enumerate() {
            if action != incumbent && *value > limit {
                *value = limit;
            }
        }
    }

    /// Makes the action of highest preference the incumbent of `row`, unless evidence has chosen one.
    /// Ties go to the higher action value. Returns that action, or `None` if all preferences are equal.
    pub fn record_advice(&mut self, row: usize, preferences: &[f64], choice: Choice<'_>) -> Option<usize> {
        let mut ranks = choice.iter().map(|(action, value)| (action, (preferences[action], value)));
        let first = ranks.next()?;
        if ranks.clone().all(|(_, (preference, _))| preference == first.1.0) {
            return None;
        }
        let (action, _) = ranks.fold(first, |best, other| if other.1 > best.1 { other } else { best });
        let incumbent = &mut self.incumbents[row];
        if incumbent.source != Source::Evidence {
            incumbent.action = action as u32;
            incumbent.source = Source::Advice;
        }
        self.is_active = true;
        Some(action)
    }

    /// Takes the incumbent of `row` from initial values, which the model will then revise.
    pub fn record_initial_values(&mut self, row: usize, choice: Choice<'_>) {
        self.record_advice(row, choice.values, choice);
        self.replanning.get_or_insert_with(|| Replanning::new(self.incumbents.len()));
    }

    /// Selects an action while learning.
    ///
    /// The action values can abandon an incumbent before it has the samples that a test needs, and it
    /// would then stay greedy. So until it has them, it replaces a selected action that has more samples.
    #[inline]
    pub fn select<S: ?Sized>(
        &mut self,
        selector: &mut impl Selector<S>,
        state: &S,
        (layout, row): (&Layout, usize),
        choice: Choice<'_>,
        generator: &mut Generator,
    ) -> Result<usize, AgentError> {
        let action = self.propose_action(selector, state, row, choice, generator)?;
        let incumbent = self.incumbents[row];
        if incumbent.source == Source::Advice && action != incumbent.action as usize {
            let count_samples = |action| self.model.count_samples(layout.get_entry(row, action));
            let sample_count = count_samples(incumbent.action as usize);
            // The trials are limited, because the caller may execute other actions than those selected.
            if (sample_count as f64) < self.compute_min_sample_count()
                && sample_count < count_samples(action)
                && f64::from(incumbent.trial_count) < MIN_SAMPLE_COUNT
            {
                self.incumbents[row].trial_count += 1;
                return Ok(incumbent.action as usize);
            }
        }
        Ok(action)
    }

    /// Advice that the evidence has replaced is not followed.
    #[inline]
    fn propose_action<S: ?Sized>(
        &mut self,
        selector: &mut impl Selector<S>,
        state: &S,
        row: usize,
        choice: Choice<'_>,
        generator: &mut Generator,
    ) -> Result<usize, AgentError> {
        let incumbent = &mut self.incumbents[row];
        if incumbent.source == Source::Learner || !choice.legal.allows(incumbent.action as usize) {
            incumbent.action = choice.first_best() as u32;
            incumbent.source = Source::Learner;
        }
        let Some(Guidance { mut exploration, state_fade }) = self.guidance else {
            return selector.select(state, choice, generator);
        };
        let probability = state_fade.at(incumbent.advised_count.into());
        if (probability > 0.0 || state_fade.at(u64::MAX) > 0.0)
            && let Some(preferences) = selector.compute_prior(state, choice)?
            && let Some(action) = self.record_advice(row, preferences, choice)
        {
            let incumbent = &mut self.incumbents[row];
            let is_revisit = std::mem::replace(&mut incumbent.last_episode, self.episode) == self.episode;
            incumbent.advised_count =
                incumbent.advised_count.saturating_add(if is_revisit { REVISIT_WEIGHT } else { 1 });
            if incumbent.action as usize == action
                && (probability >= 1.0 || generator.random::<f64>() < probability)
            {
                return selector.select(state, choice, generator);
            }
        }
        exploration.select(state, choice, generator)
    }

    /// Records `step`. If an evaluation is due, tests its action against the incumbent, and re-evaluates
    /// one other state.
    #[inline]
    pub fn observe(&mut self, update: &mut Update, step: Experience<'_>) {
        if !self.is_active {
            return;
        }
        let entry = update.layout.get_entry(step.state, step.action);
        let outcome_count = self.model.record(entry, step.reward, step.next, step.terminal);
        let is_new = outcome_count <= MAX_NEW_OUTCOME_COUNT;
        if is_new || outcome_count.is_multiple_of(EVALUATION_INTERVAL) {
            self.test_action(&update.layout, step.state, step.action);
            self.sweep_next_state(&update.layout);
        }
        if is_new && let Some(replanning) = &mut self.replanning {
            replanning.revise_values(update, &self.model, step, self.sweep_state);
        }
    }

    /// Re-evaluates the incumbent of `state`, and replaces it if `action` is significantly better.
    fn test_action(&mut self, layout: &Layout, state: usize, action: usize) {
        let Some(executed) = self.estimate_action(layout.get_entry(state, action)) else { return };
        self.update_stochastic_fraction(&executed);
        let incumbent_action = self.incumbents[state].action as usize;
        if incumbent_action == action {
            self.incumbents[state].value = executed.value;
        } else if let Some(current) = self.estimate_action(layout.get_entry(state, incumbent_action)) {
            let is_replaced = self.is_significantly_better(&executed, &current);
            let incumbent = &mut self.incumbents[state];
            incumbent.value = if is_replaced { executed.value } else { current.value };
            if is_replaced {
                incumbent.action = action as u32;
                incumbent.source = Source::Evidence;
            }
        }
    }

    pub fn end_episode(&mut self) {
        self.episode = self.episode.wrapping_add(1);
    }

    /// Propagates values to states that are seldom visited.
    fn sweep_next_state(&mut self, layout: &Layout) {
        self.sweep_state = self.sweep_state.checked_sub(1).unwrap_or(layout.row_count - 1);
        let (state, action) = (self.sweep_state, self.incumbents[self.sweep_state].action as usize);
        if layout.contains(state, action)
            && let Some(estimate) = self.estimate_action(layout.get_entry(state, action))
        {
            self.incumbents[state].value = estimate.value;
        }
    }

    fn compute_min_sample_count(&self) -> f64 {
        (MIN_SAMPLE_COUNT * self.stochastic_fraction).max(1.0)
    }

    fn is_significantly_better(&self, challenger: &ActionEstimate, incumbent: &ActionEstimate) -> bool {
        let baseline = incumbent.value.extrapolate();
        let advantage = challenger.value.extrapolate() - baseline - RELATIVE_TOLERANCE * baseline.abs();
        advantage > 0.0
            && challenger.sample_count.min(incumbent.sample_count) >= self.compute_min_sample_count()
            && advantage
                > CRITICAL_VALUE
                    * (self.compute_variance(challenger) + self.compute_variance(incumbent)).sqrt()
    }

    fn update_stochastic_fraction(&mut self, &ActionEstimate { entry, sample_count, .. }: &ActionEstimate) {
        if sample_count < 2.0 {
            return;
        }
        let varies =
            |outcome: &OutcomeCount| (outcome.count as f64) < sample_count || outcome.reward_squares > 0.0;
        let indicator = f64::from(self.model.iter_outcomes(entry).any(varies));
        self.averaged_count = (self.averaged_count + 1.0).min(AVERAGING_WINDOW);
        self.stochastic_fraction += (indicator - self.stochastic_fraction) / self.averaged_count;
    }

    /// The value of one outcome, followed by the incumbents.
    #[inline]
    fn compute_target(&self, outcome: &OutcomeCount) -> PartialValue {
        if outcome.is_terminal {
            return PartialValue { reward: outcome.mean_reward, coverage: 1.0 };
        }
        let next = self.incumbents[outcome.next_state].value;
        PartialValue {
            reward: outcome.mean_reward + self.discount * next.reward,
            coverage: 1.0 - self.discount + self.discount * next.coverage,
        }
    }

    /// Returns `None` if `entry` is unvisited.
    #[inline]
    fn estimate_action(&self, entry: usize) -> Option<ActionEstimate> {
        let (mut sum, mut sample_count) = (PartialValue::default(), 0.0);
        for outcome in self.model.iter_outcomes(entry) {
            let (target, count) = (self.compute_target(outcome), outcome.count as f64);
            sum.reward += count * target.reward;
            sum.coverage += count * target.coverage;
            sample_count += count;
        }
        let value = PartialValue { reward: sum.reward / sample_count, coverage: sum.coverage / sample_count };
        (sample_count > 0.0).then_some(ActionEstimate { entry, value, sample_count })
    }

    /// The variance of the extrapolated value: that of a ratio estimator, by the delta method.
    fn compute_variance(&self, &ActionEstimate { entry, value, sample_count }: &ActionEstimate) -> f64 {
        let ratio = value.extrapolate();
        let compute_squares = |outcome: &OutcomeCount| {
            let target = self.compute_target(outcome);
            outcome.count as f64 * (target.reward - ratio * target.coverage).powi(2) + outcome.reward_squares
        };
        self.model.iter_outcomes(entry).map(compute_squares).sum::<f64>()
            / (sample_count * value.coverage).powi(2)
    }

    pub fn validate(&self, layout: &Layout) -> Result<(), SettingError> {
        check("discount", self.discount, UNIT)?;
        check("sweep_state", self.sweep_state, ..layout.row_count)?;
        self.model.validate(layout.row_count, layout.get_entry_count())?;
        self.replanning.as_ref().map_or(Ok(()), |replanning| replanning.validate(layout))?;
        let is_valid = |(row, incumbent): (usize, &Incumbent)| {
            layout.contains(row, incumbent.action as usize)
                || (incumbent.action == 0 && incumbent.source == Source::Learner)
        };
        let incumbents = &self.incumbents;
        ensure_consistent(
            "incumbents",
            incumbents.len() == layout.row_count && incumbents.iter().enumerate().all(is_valid),
        )
    }
}
