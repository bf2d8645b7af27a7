//! A grid to cross, and the learners that are timed on it.

use mdp_core::{Environment, Space, Status, Step};
use tabular::learn::{Method, Settings, Visit};

/// A walk from the first cell to the last at −1 a step: up, right, down or left, stopped by the edges.
#[derive(Default)]
pub struct Grid<const SIDE: usize>(usize);

impl<const SIDE: usize> Environment for Grid<SIDE> {
    type Observation = usize;
    type Action = usize;
    type Error = !;

    fn reset(&mut self) -> Result<&usize, !> {
        self.0 = 0;
        Ok(&self.0)
    }

    #[inline]
    fn step(&mut self, action: &usize) -> Result<Step<'_, usize>, !> {
        let (row, column) = (self.0 / SIDE, self.0 % SIDE);
        match action {
            0 if row > 0 => self.0 -= SIDE,
            1 if column < SIDE - 1 => self.0 += 1,
            2 if row < SIDE - 1 => self.0 += SIDE,
            3 if column > 0 => self.0 -= 1,
            _ => {}
        }
        Ok(Step { observation: &self.0, reward: -1.0, status: Status::new(self.0 == SIDE * SIDE - 1, false) })
    }

    fn observation_space(&self) -> Space {
        Space::Discrete(SIDE * SIDE)
    }

    fn action_space(&self) -> Space {
        Space::Discrete(4)
    }
}

/// Every method, with `ε = 0.1`, `α = 0.1` and `γ = 0.99`.
pub fn list_learners() -> [(&'static str, Settings); 10] {
    let settings = |method, trace_decay| Settings { method, trace_decay, ..Settings::textbook() };
    [
        ("Q-learning", settings(Method::QLearning, 0.0)),
        ("Sarsa(0.9)", settings(Method::Sarsa, 0.9)),
        ("Sarsa", settings(Method::Sarsa, 0.0)),
        ("Expected Sarsa", settings(Method::ExpectedSarsa, 0.0)),
        ("Double Q-learning", settings(Method::DoubleQ, 0.0)),
        ("Watkins's Q(0.9)", settings(Method::QLearning, 0.9)),
        ("Peng's Q(0.9)", settings(Method::Peng, 0.9)),
        ("Dyna-Q, 5 planning steps", settings(Method::DynaQ { planning_steps: 5 }, 0.0)),
        ("Monte Carlo", settings(Method::MonteCarlo(Visit::First), 0.0)),
        ("TD(0.9) with look-ahead", settings(Method::LookAhead, 0.9)),
    ]
}
