//! Episodes that start in the least-visited state.

use std::borrow::Borrow;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

use mdp_core::finite::{FiniteMdp, Simulator};
use mdp_core::{Environment, SettingError, Step, forward_environment};
use serde::{Deserialize, Serialize};

/// An environment with indexed states that can start an episode in a state of the caller's choice.
pub trait StartAnywhere: Environment<Observation = usize> {
    /// Whether an episode can start in `state`.
    fn can_start_at(&self, state: usize) -> bool;

    /// As [`reset`](Environment::reset), in a state that [`can_start_at`](Self::can_start_at) allows.
    fn start_at(&mut self, state: usize) -> Result<&usize, Self::Error>;
}

impl<M: Borrow<FiniteMdp>> StartAnywhere for Simulator<M> {
    fn can_start_at(&self, state: usize) -> bool {
        state < self.mdp().states() && !self.mdp().choices(state).is_empty()
    }

    fn start_at(&mut self, state: usize) -> Result<&usize, Self::Error> {
        Ok(self.reset_to(state).expect("the caller has checked `state` with `can_start_at`"))
    }
}

/// Starts each episode in the least-visited state, so that every state is visited infinitely often
/// under any policy or advice (Bianchi and Costa, §3.1).
///
/// ```
/// use envs::starts::LeastVisited;
/// use mdp_core::Environment;
/// use mdp_core::finite::Simulator;
///
/// let mut cliff = LeastVisited::new(Simulator::new(envs::textbook::cliff_walking(), 0))?;
/// assert_eq!(cliff.reset()?, &0);
/// assert_eq!(cliff.step(&1)?.observation, &1);
/// assert_eq!(cliff.reset()?, &2);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LeastVisited<E> {
    environment: E,
    visit_counts: Vec<u64>,
    /// The possible start states, keyed by a lower bound on their visit count. The first reset builds it.
    #[serde(skip)]
    queue: BinaryHeap<Reverse<(u64, usize)>>,
}

impl<E: StartAnywhere> LeastVisited<E> {
    /// Wraps `environment`, whose observation space must be discrete.
    pub fn new(environment: E) -> Result<Self, SettingError> {
        let state_count = environment.observation_space().count("observation_space")?;
        Ok(Self { environment, visit_counts: vec![0; state_count], queue: BinaryHeap::new() })
    }

    /// Returns the wrapped environment.
    pub fn get_inner(&self) -> &E {
        &self.environment
    }

    fn find_least_visited(&mut self) -> Option<usize> {
        if self.queue.is_empty() {
            let starts = (0..self.visit_counts.len()).filter(|&state| self.environment.can_start_at(state));
            self.queue.extend(starts.map(|state| Reverse((self.visit_counts[state], state))));
        }
        loop {
            let mut first = self.queue.peek_mut()?;
            let Reverse((queued_count, state)) = *first;
            if queued_count == self.visit_counts[state] {
                return Some(state);
            }
            *first = Reverse((self.visit_counts[state], state));
        }
    }
}

impl<E: StartAnywhere> Environment for LeastVisited<E> {
    type Observation = usize;
    type Action = E::Action;
    type Error = E::Error;

    fn reset(&mut self) -> Result<&usize, E::Error> {
        let Some(state) = self.find_least_visited() else { return self.environment.reset() };
        self.visit_counts[state] += 1;
        self.environment.start_at(state)
    }

    #[inline]
    fn step(&mut self, action: &E::Action) -> Result<Step<'_, usize>, E::Error> {
        let step = self.environment.step(action)?;
        // A visit counts only if an action follows it, since otherwise no value is updated.
        if !step.status.is_over()
            && let Some(visit_count) = self.visit_counts.get_mut(*step.observation)
        {
            *visit_count += 1;
        }
        Ok(step)
    }

    forward_environment!(|wrapper| wrapper.environment);
}
