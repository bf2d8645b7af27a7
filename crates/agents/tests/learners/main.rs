//! The continuous learners, tested against hand-worked steps, exact values and their contract.

mod contract;
mod fitting;
mod heads;
mod online;
mod plant;
mod process;
mod replay;
mod robustness;
mod stored;
mod streams;

use std::convert::Infallible;

use mdp_core::{Dimension, Environment, Legal, Space, Status, Step, Transition};

/// Spaces with no dynamics, for tests that write their own transitions.
struct Spaces<A: ?Sized>(Space, Space, std::marker::PhantomData<A>);

impl<A: ?Sized + ToOwned> Environment for Spaces<A> {
    type Observation = [f64];
    type Action = A;
    type Error = Infallible;

    fn reset(&mut self) -> Result<&[f64], Infallible> {
        unreachable!("only the spaces are used")
    }

    fn step(&mut self, _: &A) -> Result<Step<'_, [f64]>, Infallible> {
        unreachable!("only the spaces are used")
    }

    fn observation_space(&self) -> Space {
        self.0.clone()
    }

    fn action_space(&self) -> Space {
        self.1.clone()
    }
}

/// States on a line from 0 to 4.
fn create_line<A: ?Sized>(actions: Space) -> Spaces<A> {
    Spaces(Space::from([Dimension::new(0.0, 4.0)]), actions, std::marker::PhantomData)
}

fn create_transition<'a, A: ?Sized>(
    observation: &'a [f64],
    action: &'a A,
    reward: f64,
    next_observation: &'a [f64],
    status: Status,
) -> Transition<'a, [f64], A> {
    Transition { observation, action, reward, next_observation, next_legal: Legal::All, status }
}

fn serialise(value: &impl serde::Serialize) -> Vec<u8> {
    postcard::to_vec(value).unwrap()
}

#[track_caller]
fn assert_near(actual: f64, expected: f64, tolerance: f64) {
    assert!((actual - expected).abs() <= tolerance, "{actual} is not {expected} ± {tolerance}");
}
