//! Mixed strategies, and a player that follows one.

use mdp_core::select::weighted;
use mdp_core::setting::{UNIT, check};
use mdp_core::{AgentError, Generator, Policy, SettingError, Stream, Transition, validate_on_load};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::player::Player;
use crate::learn::MAX_TABLE_ENTRIES;
use crate::stored::ensure_consistent;

/// The probability of each move in each state. The optimal policy of a game may be stochastic.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct Strategy {
    move_count: usize,
    probabilities: Vec<f64>,
}

validate_on_load!(Strategy);

impl Strategy {
    /// The uniform distribution in every state.
    pub fn uniform(state_count: usize, move_count: usize) -> Result<Self, SettingError> {
        check("states × moves", state_count.saturating_mul(move_count), 1..=MAX_TABLE_ENTRIES)?;
        Ok(Self { move_count, probabilities: vec![1.0 / move_count as f64; state_count * move_count] })
    }

    /// The pure strategy of the same size that plays the moves of `policy`.
    pub fn following(mut self, policy: &mut impl Policy<usize, usize>) -> Result<Self, AgentError> {
        for (state, row) in self.probabilities.chunks_exact_mut(self.move_count).enumerate() {
            let action = *policy.greedy(&state)?;
            AgentError::check_index("move", action, row.len())?;
            row.fill(0.0);
            row[action] = 1.0;
        }
        Ok(self)
    }

    /// The numbers of states and of moves.
    #[inline]
    pub fn size(&self) -> [usize; 2] {
        [self.probabilities.len() / self.move_count, self.move_count]
    }

    /// The probability of each move in `state`, which must exist.
    #[inline]
    pub fn at(&self, state: usize) -> &[f64] {
        &self.probabilities[state * self.move_count..][..self.move_count]
    }

    #[inline]
    pub(super) fn set_row(&mut self, state: usize, probabilities: &[f64]) {
        self.probabilities[state * self.move_count..][..self.move_count].copy_from_slice(probabilities);
    }

    fn validate(&self) -> Result<(), SettingError> {
        let entry_count = self.probabilities.len();
        ensure_consistent("move_count", entry_count > 0 && entry_count.is_multiple_of(self.move_count))?;
        self.probabilities.iter().try_for_each(|&probability| check("probabilities", probability, UNIT))
    }
}

/// Samples a move with the given `probabilities`.
#[inline]
pub(super) fn sample_move(probabilities: &[f64], generator: &mut Generator) -> usize {
    weighted(probabilities.iter().copied().enumerate(), generator.random()).unwrap_or(0)
}

/// A player that follows one [`Strategy`] without learning.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FixedPlayer {
    strategy: Strategy,
    generator: Generator,
}

impl FixedPlayer {
    /// A player of `strategy`. Give the two players of a match different seeds.
    pub fn new(strategy: Strategy, seed: u64) -> Self {
        Self { strategy, generator: Stream::Agent.generator(seed) }
    }
}

impl Player for FixedPlayer {
    #[inline]
    fn play(&mut self, state: usize) -> Result<usize, AgentError> {
        AgentError::check_index("state", state, self.strategy.size()[0])?;
        Ok(sample_move(self.strategy.at(state), &mut self.generator))
    }

    #[inline]
    fn learn(&mut self, _: Transition<'_, usize, usize>, _: usize) -> Result<(), AgentError> {
        Ok(())
    }

    fn abandon_game(&mut self) {}
}
