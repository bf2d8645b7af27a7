//! The agent: it validates its input, selects actions, and passes transitions to its update.

mod construction;
mod knowledge;
mod tables;

use mdp_core::select::{Choice, Dense, Exploration, Selector, States};
use mdp_core::setting::check;
use mdp_core::{Agent, AgentError, Generator, Legal, Policy, SettingError, Transition, validate_on_load};
use serde::{Deserialize, Serialize};

use super::episodes::{Episodes, FinishEpisode};
use super::experience::Experience;
use super::prior::Prior;
use super::update::Update;

/// Learns to act from a table of values, by any [`Method`](super::Method).
///
/// `I` numbers the states and `X` selects the actions. Logs can be replayed as they are, even with
/// interleaved episodes: a transition continues a recent episode that has reached its state, or else
/// starts a new one.
///
/// ```
/// use mdp_core::finite::Simulator;
/// use mdp_core::{Budget, rollout, train};
/// use tabular::learn::{Learner, Settings};
///
/// let mut cliff = Simulator::new(envs::textbook::cliff_walking(), 0);
/// let mut learner = Learner::new(&cliff, Settings::default(), 0)?;
/// train(&mut learner, &mut cliff, Budget::Steps(5000))?;
/// assert_eq!(rollout(&mut learner, &mut cliff, 100, |_| ())?.steps, 13);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct Learner<I = Dense, X = Exploration> {
    states: I,
    selector: X,
    update: Update,
    episodes: Episodes,
    #[serde(default)]
    prior: Option<Box<Prior>>,
    generator: Generator,
    #[serde(skip)]
    scratch: Vec<f64>,
    #[serde(skip)]
    selected_action: usize,
}

validate_on_load!(Learner<I: States, X>);

impl<I: States, X> Learner<I, X> {
    /// The same learner, selecting actions with `selector`.
    pub fn with_selector<Y: Selector<I::State>>(self, selector: Y) -> Learner<I, Y> {
        let Self { states, selector: _, update, episodes, prior, generator, scratch, selected_action } = self;
        Learner { states, selector, update, episodes, prior, generator, scratch, selected_action }
    }

    /// The component that selects actions.
    pub fn selector(&self) -> &X {
        &self.selector
    }

    /// The number of transitions learned from.
    #[inline]
    pub fn steps(&self) -> u64 {
        self.update.estimates.step_count
    }

    fn find_or_add_row(&mut self, state: &I::State) -> Result<usize, AgentError> {
        let row = self.states.find_or_add(state)?;
        self.ensure_rows()?;
        Ok(row)
    }

    #[inline(always)]
    fn ensure_rows(&mut self) -> Result<(), AgentError> {
        if self.states.rows() > self.update.layout.row_count { self.add_rows() } else { Ok(()) }
    }

    #[cold]
    fn add_rows(&mut self) -> Result<(), AgentError> {
        if !self.update.can_resize() {
            return AgentError::check_index("state", self.states.rows() - 1, self.update.layout.row_count);
        }
        self.update.resize(self.states.rows());
        if let Some(prior) = &mut self.prior {
            prior.resize(&self.update.layout);
        }
        Ok(())
    }

    fn validate(&self) -> Result<(), SettingError> {
        let layout = &self.update.layout;
        self.episodes.validate(&self.update)?;
        check("states", self.states.rows(), layout.row_count..=layout.row_count)?;
        self.prior.as_ref().map_or(Ok(()), |prior| prior.validate(layout))
    }
}

fn ensure_prior<'a>(prior: &'a mut Option<Box<Prior>>, update: &Update) -> &'a mut Prior {
    prior.get_or_insert_with(|| Box::new(Prior::new(&update.layout, update.estimates.discount)))
}

impl<I: States, X: Selector<I::State>> Learner<I, X> {
    #[inline(never)]
    fn select_with_prior(&mut self, state: &I::State, legal: Legal<'_>) -> Result<usize, AgentError> {
        let row = self.find_or_add_row(state)?;
        let values = self.update.get_action_values(row, &mut self.scratch);
        let choice = Choice { values, legal, step: self.update.estimates.step_count };
        choice.check()?;
        let prior = ensure_prior(&mut self.prior, &self.update);
        prior.select(&mut self.selector, state, (&self.update.layout, row), choice, &mut self.generator)
    }

    #[inline(always)]
    fn apply_update(&mut self, step: Experience<'_>) -> Result<(), AgentError> {
        self.update.learn(step, |choice| self.selector.expected_value(choice), &mut self.generator)?;
        self.episodes.tracker.advance(&step.next);
        Ok(())
    }

    /// Learns from a step that starts an episode, has rows of different lengths, or updates a prior.
    #[inline(never)]
    fn observe_out_of_line(&mut self, step: Experience<'_>) -> Result<(), AgentError> {
        AgentError::check_index("action", step.action, self.update.layout.get_action_count(step.state))?;
        step.next_legal.check(self.update.layout.get_action_count(step.next))?;
        if self.episodes.tracker.position() != Some(&step.state) {
            self.edit_episodes(|episodes, update, finish| episodes.switch_to(step.state, update, finish))?;
        }
        self.apply_update(step)?;
        if let Some(prior) = &mut self.prior {
            prior.observe(&mut self.update, step);
        }
        Ok(())
    }

    /// Calls `operation` with the function that completes an episode.
    fn edit_episodes(
        &mut self,
        operation: impl FnOnce(&mut Episodes, &mut Update, &mut FinishEpisode<'_>) -> Result<(), AgentError>,
    ) -> Result<(), AgentError> {
        operation(&mut self.episodes, &mut self.update, &mut |update, position| {
            self.selector.end_episode();
            if let Some(prior) = &mut self.prior {
                prior.end_episode();
            }
            update.end_episode(position, &|choice| self.selector.expected_value(choice))
        })
    }
}

impl<I: States, X: Selector<I::State>> Agent<I::State, usize> for Learner<I, X> {
    #[inline(always)]
    fn act_among(&mut self, state: &I::State, legal: Legal<'_>) -> Result<&usize, AgentError> {
        self.selected_action = if self.prior.is_some() {
            self.select_with_prior(state, legal)?
        } else {
            let values = self.update.get_action_values(self.states.find(state)?, &mut self.scratch);
            let choice = Choice { values, legal, step: self.update.estimates.step_count };
            choice.check()?;
            self.selector.select(state, choice, &mut self.generator)?
        };
        Ok(&self.selected_action)
    }

    #[inline(always)]
    fn observe(&mut self, transition: Transition<'_, I::State, usize>) -> Result<(), AgentError> {
        let Transition { observation, action: &action, reward, next_observation, next_legal, .. } =
            transition;
        AgentError::check_finite("reward", &[reward], self.steps() + 1)?;
        // These checks precede the addition of rows, so that a rejected transition changes nothing.
        AgentError::check_index("action", action, self.update.layout.width)?;
        next_legal.check(self.update.layout.width)?;
        let state = self.states.find_or_add(observation)?;
        let next = self.states.find_or_add(next_observation)?;
        self.ensure_rows()?;
        let step = Experience { state, action, reward, next, next_legal, terminal: transition.is_terminal() };
        // Testing the common case once removes these branches from the inlined update.
        if self.prior.is_none()
            && self.update.is_uniform()
            && self.episodes.tracker.position() == Some(&state)
        {
            self.apply_update(step)?;
        } else {
            self.observe_out_of_line(step)?;
        }
        self.selector.observe(transition);
        if transition.is_last() { self.edit_episodes(Episodes::end_current) } else { Ok(()) }
    }

    fn abandon_episode(&mut self) {
        self.try_abandon_episode().ok();
    }

    fn try_abandon_episode(&mut self) -> Result<(), AgentError> {
        self.edit_episodes(Episodes::end_stream)
    }

    fn select_stream(&mut self, stream: Option<usize>) -> Result<(), AgentError> {
        self.episodes.select_stream(stream, &mut self.update)
    }
}

impl<I: States, X> Policy<I::State, usize> for Learner<I, X> {
    #[inline]
    fn greedy_among(&mut self, state: &I::State, legal: Legal<'_>) -> Result<&usize, AgentError> {
        let row = self.states.find(state)?;
        let choice = Choice { values: self.update.get_action_values(row, &mut self.scratch), legal, step: 0 };
        choice.check()?;
        let incumbent = self.prior.as_ref().and_then(|prior| prior.get_action(row));
        self.selected_action =
            incumbent.filter(|&action| legal.allows(action)).unwrap_or_else(|| choice.first_best());
        Ok(&self.selected_action)
    }
}
