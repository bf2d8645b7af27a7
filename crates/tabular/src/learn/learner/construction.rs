//! The constructors of a learner.

use std::hash::Hash;

use mdp_core::select::{Dense, Hashed, States, Table};
use mdp_core::{Environment, SettingError, Stream};

use super::Learner;
use crate::learn::episodes::Episodes;
use crate::learn::layout::Layout;
use crate::learn::settings::Settings;
use crate::learn::update::Update;

/// The number of states to which automatic settings are scaled if it is not known in advance.
const ASSUMED_STATE_COUNT: usize = 1000;

impl Learner {
    /// A learner for an environment whose observations and actions are both discrete.
    pub fn new<E>(environment: &E, settings: Settings, seed: u64) -> Result<Self, SettingError>
    where
        E: Environment<Observation = usize, Action = usize> + ?Sized,
    {
        let states = Dense(environment.observation_space().count("observation_space")?);
        Self::with_states(states, environment.action_space().count("action_space")?, settings, seed)
    }

    /// A learner in which state `s` has the actions `0..action_counts[s]`. Its memory is proportional to
    /// the number of state-action pairs.
    pub fn with_action_counts(
        action_counts: &[usize],
        settings: Settings,
        seed: u64,
    ) -> Result<Self, SettingError> {
        Self::with_layout(Dense(action_counts.len()), Layout::ragged(action_counts)?, settings, seed)
    }
}

impl<S: Hash + Eq + Clone> Learner<Hashed<S>> {
    /// A learner for discrete actions and any hashable observations. Its table gains a row for each new state.
    pub fn hashed<E>(environment: &E, settings: Settings, seed: u64) -> Result<Self, SettingError>
    where
        E: Environment<Observation = S, Action = usize> + ?Sized,
    {
        let action_count = environment.action_space().count("action_space")?;
        Self::with_states(Hashed::default(), action_count, settings, seed)
    }
}

impl<I: States> Learner<I> {
    /// A learner for a loop of your own, without an [`Environment`].
    pub fn with_states(
        states: I,
        action_count: usize,
        settings: Settings,
        seed: u64,
    ) -> Result<Self, SettingError> {
        let layout = Layout::uniform(states.rows(), action_count)?;
        Self::with_layout(states, layout, settings, seed)
    }

    fn with_layout(states: I, layout: Layout, settings: Settings, seed: u64) -> Result<Self, SettingError> {
        settings.check()?;
        let pair_count = match states.can_grow() {
            true => layout.row_count.max(ASSUMED_STATE_COUNT) * layout.width,
            false => layout.get_entry_count(),
        };
        let settings = settings.resolve_automatic(pair_count);
        Ok(Self {
            states,
            selector: settings.exploration,
            scratch: Vec::with_capacity(layout.width),
            update: Update::new(layout, &settings),
            episodes: Episodes::default(),
            prior: None,
            generator: Stream::Agent.generator(seed),
            selected_action: 0,
        })
    }

    /// A learner whose action values are those of `table`. To reuse an earlier run, prefer
    /// [`warm_start`](Self::warm_start), which also keeps its policy while the values are relearned.
    pub fn from_table(table: &Table<I>, settings: Settings, seed: u64) -> Result<Self, SettingError>
    where
        I: Clone,
    {
        let mut learner = Self::with_states(table.states().clone(), table.actions(), settings, seed)?;
        for (row, values) in table.values().chunks(table.actions()).enumerate() {
            learner.update.set_values(row, values);
        }
        Ok(learner)
    }
}
