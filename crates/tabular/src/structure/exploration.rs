//! Heuristic from Exploration: estimate the structure, then backpropagate through it.

use mdp_core::select::Choice;
use mdp_core::setting::{POSITIVE, UNIT, check};
use mdp_core::{Cancellation, Cancelled, Environment, SettingError, Transition, validate_on_load};
use serde::{Deserialize, Serialize};

use super::grid_model::GridModel;
use super::repeat_counts::RepeatCounts;
use super::{Layout, Routes, Sketch, TransitionEstimate};
use crate::learn::{Heuristic, MAX_TABLE_ENTRIES, recommend};

/// The routes are recomputed once the number of transitions has grown by 1 part in this many.
const REPLANNING_DIVISOR: u64 = 20;

/// Settings for [`HeuristicFromExploration`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct StructureSettings {
    /// The number of unadvised episodes before the first routes are computed, at least 1. Default: 5.
    pub explore_episodes: u64,
    /// On a grid, a cell is open if it has at least this fraction of the visits of its most visited
    /// neighbour, in [0, 1]. Default: 0.05.
    pub sketch_threshold: f64,
    /// The margin `η` by which the advised action exceeds the others, in units of reward, above 0.
    /// Default: 1.
    pub margin: f64,
}

impl Default for StructureSettings {
    fn default() -> Self {
        Self { explore_episodes: 5, sketch_threshold: 0.05, margin: 1.0 }
    }
}

impl StructureSettings {
    /// Fails on the first setting that is out of range.
    pub fn validate(&self) -> Result<(), SettingError> {
        let Self { explore_episodes, sketch_threshold, margin } = *self;
        check("explore_episodes", explore_episodes, 1..)?;
        check("sketch_threshold", sketch_threshold, UNIT)?;
        check("margin", margin, POSITIVE)
    }
}

/// A heuristic computed from the learner's own transitions, for problems with a goal to reach in few steps.
///
/// This is Heuristic from Exploration (Bianchi and Costa, §3.2). During the first episodes it records
/// transitions and gives no advice. Then it computes [`Routes`], and advises the action of a
/// [`RoutePolicy`](super::RoutePolicy). The routes are recomputed after an episode if the number of
/// transitions has grown by 5%. The [module](super) has an example.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct HeuristicFromExploration {
    settings: StructureSettings,
    layout: Option<Layout>,
    estimate: TransitionEstimate,
    routes: Option<Routes>,
    repeat_counts: RepeatCounts,
    episode_count: u64,
    /// The number of transitions from which `routes` were computed.
    planned_step_count: u64,
    /// Whether a computation of the routes was cancelled and must be repeated.
    #[serde(default)]
    is_planning_pending: bool,
    #[serde(skip)]
    cancellation: Cancellation,
}

validate_on_load!(HeuristicFromExploration);

impl HeuristicFromExploration {
    /// Creates the heuristic for any finite problem. Routes use only observed transitions.
    pub fn new<E>(environment: &E, settings: StructureSettings) -> Result<Self, SettingError>
    where
        E: Environment<Observation = usize, Action = usize> + ?Sized,
    {
        settings.validate()?;
        let state_count = environment.observation_space().count("observation_space")?;
        let action_count = environment.action_space().count("action_space")?;
        check("states × actions", state_count.saturating_mul(action_count), ..=MAX_TABLE_ENTRIES)?;
        Ok(Self {
            settings,
            layout: None,
            estimate: TransitionEstimate::new(state_count, action_count),
            routes: None,
            repeat_counts: RepeatCounts::default(),
            episode_count: 0,
            planned_step_count: 0,
            is_planning_pending: false,
            cancellation: Cancellation::default(),
        })
    }

    /// Declares that the states lie on a grid, and that an action has the same effect in every open
    /// cell. Routes then cover the whole [`Sketch`], including actions never taken in a cell.
    pub fn on_grid(self, layout: Layout) -> Result<Self, SettingError> {
        let heuristic = Self { layout: Some(layout), ..self };
        heuristic.validate()?;
        Ok(heuristic)
    }

    fn validate(&self) -> Result<(), SettingError> {
        self.settings.validate()?;
        let Some(Layout { column_count, row_count, heading_count }) = self.layout else { return Ok(()) };
        let state_count = self.estimate.get_state_count();
        if state_count == 0
            || column_count.saturating_mul(row_count).saturating_mul(heading_count) != state_count
        {
            let actual = format_args!("{column_count} × {row_count} × {heading_count}");
            return Err(SettingError::new("layout", actual, format_args!("{state_count} states")));
        }
        Ok(())
    }

    /// Adds the transitions that `source` recorded on a similar problem. `map_state` returns the state
    /// here that corresponds to a state there, or `None` if its transitions no longer apply. Terminal
    /// transitions are added only if `has_same_goal`.
    ///
    /// The source's episodes count toward `explore_episodes`, so advice may begin with the first step.
    pub fn import_experience(
        &mut self,
        source: &Self,
        map_state: impl Fn(usize) -> Option<usize>,
        has_same_goal: bool,
    ) {
        self.estimate.import_transitions(&source.estimate, map_state, has_same_goal);
        self.episode_count = self.episode_count.saturating_add(source.episode_count);
        self.is_planning_pending = self.episode_count >= self.settings.explore_episodes;
        self.run_pending_planning();
    }

    /// Makes the computation of routes poll `cancellation`. A cancelled computation is repeated by this
    /// method or before the next advice, so training that resumes is unaffected.
    pub fn set_cancellation(&mut self, cancellation: Cancellation) {
        self.cancellation = cancellation;
        self.run_pending_planning();
    }

    /// Whether the latest computation of routes was cancelled.
    pub fn is_planning_pending(&self) -> bool {
        self.is_planning_pending
    }

    /// Estimates the map from all visits so far, if the states lie on a grid.
    pub fn build_sketch(&self) -> Option<Sketch> {
        self.layout.map(|layout| Sketch::new(&self.estimate, layout, self.settings.sketch_threshold))
    }

    /// Returns the current routes, once they have been computed.
    pub fn get_routes(&self) -> Option<&Routes> {
        self.routes.as_ref()
    }

    fn compute_routes(&self) -> Result<Routes, Cancelled> {
        let Self { estimate, cancellation, .. } = self;
        cancellation.check()?;
        let Some((layout, sketch)) = self.layout.zip(self.build_sketch()) else {
            return Routes::new(estimate, cancellation);
        };
        let model = GridModel::new(estimate, layout, &sketch, cancellation)?;
        Routes::backpropagate(estimate, cancellation, |state, action, outcomes| {
            model.list_outcomes(state, action, outcomes)
        })
    }

    #[inline]
    fn run_pending_planning(&mut self) {
        if self.is_planning_pending
            && let Ok(routes) = self.compute_routes()
        {
            self.routes = Some(routes);
            self.planned_step_count = self.estimate.get_step_count();
            self.is_planning_pending = false;
        }
    }
}

impl Heuristic for HeuristicFromExploration {
    #[inline]
    fn has_advice(&self) -> bool {
        self.routes.is_some() || self.is_planning_pending
    }

    fn is_prior(&self) -> bool {
        false
    }

    #[inline]
    fn advise(&mut self, &state: &usize, choice: Choice<'_>, advice: &mut [f64]) {
        self.run_pending_planning();
        if let Some(routes) = &self.routes
            && let Some(action) = routes.find_penalised_action(state, choice.legal, &self.repeat_counts)
        {
            recommend(action, self.settings.margin, choice, advice);
        }
    }

    #[inline]
    fn observe(&mut self, transition: Transition<'_, usize, usize>) {
        if self.estimate.record_transition(transition).is_ok() && self.routes.is_some() {
            self.repeat_counts.record_action(*transition.observation, *transition.action);
        }
    }

    fn end_episode(&mut self) {
        self.episode_count += 1;
        self.repeat_counts.clear();
        let new_step_count = self.estimate.get_step_count().saturating_sub(self.planned_step_count);
        self.is_planning_pending = self.episode_count >= self.settings.explore_episodes
            && new_step_count > self.planned_step_count / REPLANNING_DIVISOR;
        self.run_pending_planning();
    }
}
