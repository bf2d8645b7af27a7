//! The episode loops: one that learns and one that follows a policy.

use alloc::borrow::ToOwned;
use alloc::vec::Vec;
use core::borrow::Borrow;
use core::mem::swap;

use serde::{Deserialize, Serialize};

use crate::{Agent, AgentError, Environment, Legal, Policy, RunError, Status, Step, Transition};

type TransitionOf<'a, E> = Transition<'a, <E as Environment>::Observation, <E as Environment>::Action>;

/// The summary of one episode.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Episode {
    /// The number of actions taken.
    pub steps: u64,
    /// The undiscounted return.
    pub total_reward: f64,
    /// Whether it terminated or was truncated.
    pub status: Status,
}

impl Episode {
    #[inline]
    fn record(&mut self, reward: f64, status: Status) {
        *self = Self { steps: self.steps + 1, total_reward: self.total_reward + reward, status };
    }
}

/// An amount of additional training.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Budget {
    /// This many steps, even if that stops inside an episode.
    Steps(u64),
    /// Until this many episodes have ended. The environment must end them.
    Episodes(u64),
}

impl Budget {
    /// The maximum numbers of steps and of episodes.
    fn get_limits(self) -> (u64, u64) {
        match self {
            Self::Steps(steps) => (steps, u64::MAX),
            Self::Episodes(episodes) => (u64::MAX, episodes),
        }
    }
}

/// The learning loop, able to pause after any step and resume later, also from a saved copy.
///
/// Use one trainer with one environment and one agent. [`train`] is the short form.
#[derive(Serialize, Deserialize)]
#[serde(bound(
    serialize = "O::Owned: Serialize, A::Owned: Serialize",
    deserialize = "O::Owned: Deserialize<'de>, A::Owned: Deserialize<'de>"
))]
pub struct Trainer<O: ToOwned + ?Sized, A: ToOwned + ?Sized> {
    buffers: Buffers<O::Owned, A::Owned>,
    running_episode: Option<Episode>,
    steps: u64,
    episodes: u64,
}

impl<O: ToOwned + ?Sized, A: ToOwned + ?Sized> Trainer<O, A> {
    /// A trainer that has taken no step.
    pub fn new() -> Self {
        Self { buffers: Buffers::EMPTY, running_episode: None, steps: 0, episodes: 0 }
    }

    /// The steps taken so far.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// The episodes ended so far.
    pub fn episodes(&self) -> u64 {
        self.episodes
    }

    /// Trains for `budget` more, and passes each episode that ends to `on_episode`.
    ///
    /// After an error the episode is abandoned, and the next call starts a new one.
    pub fn train<G, E>(
        &mut self,
        agent: &mut G,
        environment: &mut E,
        budget: Budget,
        mut on_episode: impl FnMut(Episode),
    ) -> Result<(), RunError<E::Error>>
    where
        G: Agent<O, A> + ?Sized,
        E: Environment<Observation = O, Action = A> + ?Sized,
    {
        let (max_steps, max_episodes) = budget.get_limits();
        let last_step = self.steps.saturating_add(max_steps);
        let last_episode = self.episodes.saturating_add(max_episodes);
        while self.steps < last_step && self.episodes < last_episode {
            if let Some(episode) = self.advance(agent, environment, last_step - self.steps, |_| ())? {
                on_episode(episode);
            }
        }
        Ok(())
    }

    /// Trains until the current episode ends, which returns it, or for `max_steps` at most.
    /// `on_transition` receives each transition once the agent has learned from it.
    pub fn advance<G, E>(
        &mut self,
        agent: &mut G,
        environment: &mut E,
        max_steps: u64,
        mut on_transition: impl FnMut(Transition<'_, O, A>),
    ) -> Result<Option<Episode>, RunError<E::Error>>
    where
        G: Agent<O, A> + ?Sized,
        E: Environment<Observation = O, Action = A> + ?Sized,
    {
        let mut episode = match (self.running_episode.take(), &self.buffers.next_observation) {
            (Some(episode), Some(_)) => episode,
            _ => self.buffers.reset(environment)?,
        };
        let initial_steps = episode.steps;
        let mut run_steps = || -> Result<(), RunError<E::Error>> {
            for _ in 0..max_steps {
                let transition = self.buffers.step(environment, |observation, legal, buffer| {
                    agent.act_among(observation, legal).map(|action| copy_into(action, buffer))
                })?;
                agent.observe(transition)?;
                on_transition(transition);
                episode.record(transition.reward, transition.status);
                if episode.status.is_over() {
                    break;
                }
            }
            Ok(())
        };
        let result = run_steps();
        self.steps += episode.steps - initial_steps;
        result.inspect_err(|_| agent.abandon_episode())?;
        if episode.status.is_over() {
            self.episodes += 1;
            return Ok(Some(episode));
        }
        self.running_episode = Some(episode);
        Ok(None)
    }

    /// Abandons the running episode, if there is one, so that the next step resets the environment.
    pub fn abandon_episode<G: Agent<O, A> + ?Sized>(&mut self, agent: &mut G) -> Result<(), AgentError> {
        self.running_episode.take().map_or(Ok(()), |_| agent.try_abandon_episode())
    }
}

impl<O: ToOwned + ?Sized, A: ToOwned + ?Sized> Default for Trainer<O, A> {
    fn default() -> Self {
        Self::new()
    }
}

impl<O: ToOwned<Owned: Clone> + ?Sized, A: ToOwned<Owned: Clone> + ?Sized> Clone for Trainer<O, A> {
    fn clone(&self) -> Self {
        Self { buffers: self.buffers.clone(), ..*self }
    }
}

/// Trains `agent` for `budget` from the start of a new episode, and returns the episodes that
/// ended. An episode that the budget interrupts is abandoned.
pub fn train<G, E>(
    agent: &mut G,
    environment: &mut E,
    budget: Budget,
) -> Result<Vec<Episode>, RunError<E::Error>>
where
    G: Agent<E::Observation, E::Action> + ?Sized,
    E: Environment + ?Sized,
{
    let (mut trainer, mut episodes) = (Trainer::new(), Vec::new());
    trainer.train(agent, environment, budget, |episode| episodes.push(episode))?;
    trainer.abandon_episode(agent)?;
    Ok(episodes)
}

/// As [`train`], on several environments that take one step each in turn. Environment `i` is the
/// agent's [stream](Agent::select_stream) `i`, and `budget` counts over all of them.
///
/// Seed each environment differently, with [`Stream::Instance`](crate::Stream::Instance).
pub fn train_shared<G, E>(
    agent: &mut G,
    environments: &mut [E],
    budget: Budget,
) -> Result<Vec<Episode>, RunError<E::Error>>
where
    G: Agent<E::Observation, E::Action> + ?Sized,
    E: Environment,
{
    let mut trainers: Vec<_> = environments.iter().map(|_| Trainer::new()).collect();
    let mut episodes = Vec::new();
    let (max_steps, max_episodes) = budget.get_limits();
    let mut run_steps = || -> Result<(), RunError<E::Error>> {
        for (_, index) in (0..max_steps).zip((0..environments.len()).cycle()) {
            if episodes.len() as u64 >= max_episodes {
                break;
            }
            agent.select_stream(Some(index))?;
            episodes.extend(trainers[index].advance(agent, &mut environments[index], 1, |_| ())?);
        }
        Ok(())
    };
    let mut result = run_steps();
    for (index, trainer) in trainers.iter_mut().enumerate() {
        let abandoned = agent.select_stream(Some(index)).and_then(|()| trainer.abandon_episode(agent));
        result = result.and(abandoned.map_err(RunError::from));
    }
    agent.select_stream(None)?;
    result.map(|()| episodes)
}

/// Resets `policy` and follows it for one episode, which is truncated after `max_steps`.
/// `on_transition` receives each transition.
pub fn rollout<P, E>(
    policy: &mut P,
    environment: &mut E,
    max_steps: u64,
    mut on_transition: impl FnMut(Transition<'_, E::Observation, E::Action>),
) -> Result<Episode, RunError<E::Error>>
where
    P: Policy<E::Observation, E::Action> + ?Sized,
    E: Environment + ?Sized,
{
    policy.reset();
    let mut buffers = Buffers::EMPTY;
    let mut episode = buffers.reset(environment)?;
    while !episode.status.is_over() && episode.steps < max_steps {
        let transition = buffers.step(environment, |observation, legal, buffer| {
            policy.greedy_among(observation, legal).map(|action| copy_into(action, buffer))
        })?;
        AgentError::check_finite("reward", &[transition.reward], episode.steps + 1)?;
        on_transition(transition);
        episode.record(transition.reward, transition.status);
    }
    Ok(Episode { status: Status::new(episode.status == Status::Terminated, true), ..episode })
}

/// Follows `policy` for a number of `episodes`, each truncated after `max_steps`.
///
/// Give it an environment of its own, so that it does not affect training.
pub fn evaluate<P, E>(
    policy: &mut P,
    environment: &mut E,
    episodes: usize,
    max_steps: u64,
) -> Result<Vec<Episode>, RunError<E::Error>>
where
    P: Policy<E::Observation, E::Action> + ?Sized,
    E: Environment + ?Sized,
{
    (0..episodes).map(|_| rollout(policy, environment, max_steps, |_| ())).collect()
}

/// Copies of the values in one transition, reused from step to step.
#[derive(Clone, Serialize, Deserialize)]
struct Buffers<O, A> {
    observation: Option<O>,
    action: Option<A>,
    next_observation: Option<O>,
}

impl<O, A> Buffers<O, A> {
    const EMPTY: Self = Self { observation: None, action: None, next_observation: None };

    fn reset<E>(&mut self, environment: &mut E) -> Result<Episode, RunError<E::Error>>
    where
        E: Environment<Observation: ToOwned<Owned = O>> + ?Sized,
    {
        copy_into(environment.reset().map_err(RunError::Environment)?, &mut self.next_observation);
        Ok(Episode::default())
    }

    /// Executes the action that `choose` puts in its buffer.
    #[inline(always)]
    fn step<'a, E>(
        &'a mut self,
        environment: &'a mut E,
        choose: impl FnOnce(&E::Observation, Legal<'_>, &mut Option<A>) -> Result<(), AgentError>,
    ) -> Result<TransitionOf<'a, E>, RunError<E::Error>>
    where
        E: Environment<Observation: ToOwned<Owned = O>, Action: ToOwned<Owned = A>> + ?Sized,
    {
        match (&mut self.observation, &mut self.next_observation) {
            // Swapping the contents avoids a store-forwarding stall on the whole `Option`.
            (Some(current), Some(next)) => swap(current, next),
            (current, next) => swap(current, next),
        }
        let observation = borrow_buffer::<E::Observation>(&self.observation);
        choose(observation, environment.legal_actions(), &mut self.action)?;
        let action = borrow_buffer::<E::Action>(&self.action);
        let Step { observation: next, reward, status } =
            environment.step(action).map_err(RunError::Environment)?;
        copy_into(next, &mut self.next_observation);
        let next_legal = environment.legal_actions();
        let status = if next_legal.is_empty() { Status::Terminated } else { status };
        Ok(Transition {
            observation,
            action,
            reward,
            next_observation: borrow_buffer(&self.next_observation),
            next_legal,
            status,
        })
    }
}

/// Copies `value` into `buffer`, allocating only the first time.
#[inline(always)]
fn copy_into<T: ToOwned + ?Sized>(value: &T, buffer: &mut Option<T::Owned>) {
    match buffer {
        Some(owned) => value.clone_into(owned),
        None => *buffer = Some(value.to_owned()),
    }
}

#[inline(always)]
fn borrow_buffer<T: ToOwned + ?Sized>(buffer: &Option<T::Owned>) -> &T {
    buffer.as_ref().expect("a buffer is filled before it is read").borrow()
}
