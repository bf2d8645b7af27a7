//! One side of a game.

use mdp_core::{Agent, AgentError, Transition};

/// One side of a two-player game. Any [`Agent`] is one, and treats its opponent as part of the
/// environment.
pub trait Player {
    /// Chooses a move, exploring.
    fn play(&mut self, state: usize) -> Result<usize, AgentError>;

    /// Learns from a transition that holds its own move and reward, and from the opponent's `reply`.
    fn learn(&mut self, transition: Transition<'_, usize, usize>, reply: usize) -> Result<(), AgentError>;

    /// As [`Agent::abandon_episode`].
    fn abandon_game(&mut self);
}

impl<A: Agent<usize, usize>> Player for A {
    #[inline]
    fn play(&mut self, state: usize) -> Result<usize, AgentError> {
        self.act(&state).copied()
    }

    #[inline]
    fn learn(&mut self, transition: Transition<'_, usize, usize>, _: usize) -> Result<(), AgentError> {
        self.observe(transition)
    }

    fn abandon_game(&mut self) {
        self.abandon_episode();
    }
}
