//! Two players as one agent.

use mdp_core::setting::check;
use mdp_core::{Agent, AgentError, Legal, SettingError, Transition, validate_on_load};
use serde::{Deserialize, Serialize};

use super::game::Game;
use super::player::Player;
use crate::learn::MAX_TABLE_ENTRIES;

/// Two players, as one [`Agent`] whose actions are pairs of moves. Train it on a simulator of the
/// [`Game`]'s model; the returns are the first player's.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct Match<F, S> {
    /// The player that receives the rewards.
    pub first: F,
    /// The player that receives their negatives.
    pub second: S,
    move_counts: [usize; 2],
    #[serde(skip)]
    selected_action: usize,
}

validate_on_load!(Match<F, S>);

impl<F, S> Match<F, S> {
    fn validate(&self) -> Result<(), SettingError> {
        let [first, second] = self.move_counts;
        check("move_counts", first.saturating_mul(second), 1..=MAX_TABLE_ENTRIES)
    }
}

impl<F: Player, S: Player> Match<F, S> {
    /// Combines two players of `game`.
    pub fn new(game: &Game, first: F, second: S) -> Self {
        Self { first, second, move_counts: game.moves(), selected_action: 0 }
    }
}

/// A game allows every pair of moves wherever it allows any, so legal actions are ignored.
impl<F: Player, S: Player> Agent<usize, usize> for Match<F, S> {
    #[inline]
    fn act_among(&mut self, &state: &usize, _: Legal<'_>) -> Result<&usize, AgentError> {
        let (first, second) = (self.first.play(state)?, self.second.play(state)?);
        AgentError::check_index("move", second, self.move_counts[1])?;
        self.selected_action = first * self.move_counts[1] + second;
        Ok(&self.selected_action)
    }

    #[inline]
    fn observe(&mut self, transition: Transition<'_, usize, usize>) -> Result<(), AgentError> {
        let (first, second) =
            (transition.action / self.move_counts[1], transition.action % self.move_counts[1]);
        let next_legal = if transition.next_legal.is_empty() { transition.next_legal } else { Legal::All };
        self.first.learn(Transition { action: &first, next_legal, ..transition }, second)?;
        let reward = -transition.reward;
        self.second.learn(Transition { action: &second, reward, next_legal, ..transition }, first)
    }

    fn abandon_episode(&mut self) {
        self.first.abandon_game();
        self.second.abandon_game();
    }
}
