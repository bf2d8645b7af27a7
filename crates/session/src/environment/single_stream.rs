//! The adapter from [`Environment`] to [`VectorEnvironment`].

use mdp_core::{Environment, Status, Step};

use super::element::Element;
use super::spaces::Spaces;
use super::vector::{Slot, VectorEnvironment};
use crate::error::BoxError;

/// An [`Environment`] as a [`VectorEnvironment`] with one stream.
pub struct SingleStream<E>(pub E);

impl<'a, E: ?Sized> SingleStream<Borrowed<'a, E>> {
    /// Wraps `environment` without taking ownership of it.
    pub fn borrowing(environment: &'a mut E) -> Self {
        Self(Borrowed(environment))
    }
}

impl<E> VectorEnvironment for SingleStream<E>
where
    E: Environment<Observation: Element, Action: Element, Error: Into<BoxError>>,
{
    fn get_spaces(&self) -> Spaces {
        Spaces::of(&self.0)
    }

    fn reset(&mut self, seed: Option<u64>, slots: &mut [Slot]) -> Result<(), BoxError> {
        if let Some(seed) = seed {
            self.0.reseed(seed);
        }
        let slot = &mut slots[0];
        self.0.reset().map_err(Into::into)?.encode(&mut slot.observation);
        slot.set_legal(self.0.legal_actions());
        slot.status = Status::Running;
        Ok(())
    }

    fn step(&mut self, slots: &mut [Slot], _: &mut (dyn FnMut() + Send)) -> Result<(), BoxError> {
        let slot = &mut slots[0];
        let step = self.0.step(&*Element::decode("action", &slot.action)?).map_err(Into::into)?;
        step.observation.encode(&mut slot.observation);
        slot.reward = step.reward;
        slot.status = step.status;
        slot.set_legal(self.0.legal_actions());
        Ok(())
    }
}

/// A mutable reference as an [`Environment`].
pub struct Borrowed<'a, E: ?Sized>(&'a mut E);

impl<E: Environment + ?Sized> Environment for Borrowed<'_, E> {
    type Observation = E::Observation;
    type Action = E::Action;
    type Error = E::Error;

    fn reset(&mut self) -> Result<&E::Observation, E::Error> {
        self.0.reset()
    }

    fn step(&mut self, action: &E::Action) -> Result<Step<'_, E::Observation>, E::Error> {
        self.0.step(action)
    }

    mdp_core::forward_environment!(|borrowed| borrowed.0);
}
