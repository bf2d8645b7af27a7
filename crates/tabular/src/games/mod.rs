//! Two-player zero-sum games: matrix games, Markov games and Minimax-Q.
//!
//! A [`Match`] combines two [`Player`]s of a [`Game`] into one agent. The game then gives the exact
//! value of a learned [`Strategy`] against its best response.
//!
//! ```
//! use mdp_core::finite::{Builder, Names, Outcome, Simulator};
//! use mdp_core::{Budget, train};
//! use tabular::games::{FixedPlayer, Game, Match, MinimaxQ, MinimaxSettings, Strategy};
//!
//! // Rock, paper, scissors: one state, and nine pairs of moves.
//! let mut builder = Builder::with(Names::numbered(1), Names::numbered(9));
//! for (pair, reward) in [0.0, -1.0, 1.0, 1.0, 0.0, -1.0, -1.0, 1.0, 0.0].into_iter().enumerate() {
//!     builder.add(0, pair, Outcome::terminal(0, 1.0, reward));
//! }
//! let game = Game::new(builder.build()?, [3, 3], 0.9)?;
//!
//! let learner = MinimaxQ::new(1, game.moves(), MinimaxSettings::default(), 7)?;
//! let mut players = Match::new(&game, learner, FixedPlayer::new(Strategy::uniform(1, 3)?, 8));
//! train(&mut players, &mut Simulator::new(game.model(), 7), Budget::Steps(1_000))?;
//! assert!(game.best_response(players.first.strategy())?.value > -1e-6);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod game;
mod matrix;
mod minimax_q;
mod player;
mod strategy;
mod two_players;

pub use game::{Game, GameError, Play};
pub use matrix::Equilibrium;
pub use minimax_q::{MinimaxQ, MinimaxSettings};
pub use player::Player;
pub use strategy::{FixedPlayer, Strategy};
pub use two_players::Match;
