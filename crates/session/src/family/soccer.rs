//! Littman's soccer.

use envs::soccer::{self, MOVES};
use mdp_core::finite::Simulator;
use mdp_core::{AgentError, Budget, Cancellation, Episode, Stream, Trainer, Transition};
use serde::{Deserialize, Serialize};
use strum::{EnumIter, EnumMessage, IntoStaticStr};
use tabular::games::{FixedPlayer, Game, Match, MinimaxQ, MinimaxSettings, Player, Strategy};
use tabular::learn::{Advice, Dense, Exploration, Learner, Schedule, Settings, Table};

use super::interface::{Family, Listing};
use crate::error::{Error, Result};
use crate::evaluation::{Protocol, Trial};
use crate::names::Named;
use crate::report::Metric;
use crate::setup::Setup;

#[derive(Clone, Copy, EnumIter, EnumMessage, IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
enum SoccerAgent {
    /// Minimax-Q, advised to go for the goal when it has the ball
    HaMinimaxQ,
    /// Minimax-Q without advice
    MinimaxQ,
    /// Q-learning, which treats the opponent as part of the environment
    QLearning,
}

pub(crate) struct Config {
    learner: LearnerConfig,
    opponent: Opponent,
}

enum LearnerConfig {
    Minimax(MinimaxSettings, Option<Advice>),
    QLearning(Settings),
}

/// The number of steps after which a game without a goal is truncated.
const TIME_LIMIT: u64 = 1_000;
/// The game has few states, so the advice can fade sooner than by default.
const ADVICE_FADE: Schedule = Schedule::Linear { start: 1.0, end: 0.0, steps: 10_000 };

#[derive(Serialize, Deserialize)]
pub(crate) struct Soccer {
    game: Game,
    simulator: Simulator,
    players: Match<AnyPlayer, AnyPlayer>,
    trainer: Trainer<usize, usize>,
}

#[derive(Default, Serialize, Deserialize)]
struct SoccerSettings {
    opponent: Opponent,
}

/// The opponent during training.
#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Opponent {
    /// A player that moves at random.
    #[default]
    Random,
    /// Another learner of the same kind, without advice.
    Learner,
}

#[derive(Serialize, Deserialize)]
enum AnyPlayer {
    Minimax(Box<MinimaxQ>),
    QLearning(Box<Learner>),
    Fixed(FixedPlayer),
}

impl AnyPlayer {
    fn as_player(&mut self) -> &mut dyn Player {
        match self {
            Self::Minimax(player) => &mut **player,
            Self::QLearning(player) => &mut **player,
            Self::Fixed(player) => player,
        }
    }
}

impl Player for AnyPlayer {
    fn play(&mut self, state: usize) -> Result<usize, AgentError> {
        self.as_player().play(state)
    }

    fn learn(&mut self, transition: Transition<'_, usize, usize>, reply: usize) -> Result<(), AgentError> {
        self.as_player().learn(transition, reply)
    }

    fn abandon_game(&mut self) {
        self.as_player().abandon_game();
    }
}

fn build_uniform_strategy(game: &Game) -> Result<Strategy> {
    Ok(Strategy::uniform(game.model().states(), game.moves()[1])?)
}

/// `H = 1` for the move toward the goal when the player has the ball.
fn build_heuristic(state_count: usize) -> Result<Table> {
    let is_advised = |entry| soccer::go_for_goal(entry / MOVES) == Some(entry % MOVES);
    let values = (0..state_count * MOVES).map(|entry| f64::from(is_advised(entry)));
    Ok(Table::new(Dense(state_count), MOVES, values.collect())?)
}

impl Family for Soccer {
    type Config = Config;
    type Policy = Strategy;

    const NAME: &str = "soccer";

    fn get_listing() -> Listing {
        Listing {
            title: "Two-player games",
            problems: vec![(
                "soccer",
                "Littman's soccer on 4 × 5 squares, against a player that moves at random",
            )],
            extensions: Vec::new(),
            agents: SoccerAgent::list_all(),
        }
    }

    fn configure(setup: &mut Setup) -> Result<Config> {
        // About the value of a game against a random player. A higher one would favour untried moves.
        let defaults = MinimaxSettings { initial_value: 0.5, ..Default::default() };
        let learner = match setup.parse_agent()? {
            SoccerAgent::HaMinimaxQ => LearnerConfig::Minimax(
                setup.resolve("", defaults)?,
                Some(setup.resolve("advice", Advice { fade: ADVICE_FADE, ..Advice::paper() })?),
            ),
            SoccerAgent::MinimaxQ => LearnerConfig::Minimax(setup.resolve("", defaults)?, None),
            SoccerAgent::QLearning => {
                let MinimaxSettings { discount, step_size, per_visit, epsilon, initial_value } = defaults;
                let exploration = Exploration::EpsilonGreedy(epsilon);
                let defaults = Settings {
                    discount,
                    step_size,
                    per_visit,
                    exploration,
                    initial_value,
                    ..Settings::default()
                };
                LearnerConfig::QLearning(setup.resolve("", defaults)?)
            }
        };
        let config =
            Config { learner, opponent: setup.resolve("problem", SoccerSettings::default())?.opponent };
        // The constructors check the ranges.
        Self::build(&config, 0, setup.cancellation)?;
        Ok(config)
    }

    fn build(config: &Config, seed: u64, _: &Cancellation) -> Result<Self> {
        let model = soccer::model();
        let state_count = model.states();
        let seeds = [seed, Stream::Player(1).seed(seed)];
        let (discount, first, second) = match config.learner {
            LearnerConfig::QLearning(settings) => {
                let [first, second] =
                    seeds.map(|seed| Learner::with_states(Dense(state_count), MOVES, settings, seed));
                (settings.discount, AnyPlayer::QLearning(first?.into()), AnyPlayer::QLearning(second?.into()))
            }
            LearnerConfig::Minimax(settings, advice) => {
                let [mut first, second] =
                    seeds.map(|seed| MinimaxQ::new(state_count, [MOVES; 2], settings, seed));
                if let Some(advice) = advice {
                    first = first?.advised(build_heuristic(state_count)?, advice);
                }
                (settings.discount, AnyPlayer::Minimax(first?.into()), AnyPlayer::Minimax(second?.into()))
            }
        };
        let game = Game::new(model.clone(), [MOVES; 2], discount)?;
        let second = match config.opponent {
            Opponent::Random => AnyPlayer::Fixed(FixedPlayer::new(build_uniform_strategy(&game)?, seeds[1])),
            Opponent::Learner => second,
        };
        let simulator = Simulator::new(model, seed).with_time_limit(TIME_LIMIT);
        Ok(Self { players: Match::new(&game, first, second), game, simulator, trainer: Trainer::new() })
    }

    fn get_default_budget(&self) -> Budget {
        Budget::Steps(1_000_000)
    }

    fn get_protocol(&self) -> Protocol {
        Protocol { report_episodes: 1_000, test: None }
    }

    fn advance(&mut self, max_steps: u64) -> Result<Option<Episode>> {
        Ok(self.trainer.advance(&mut self.players, &mut self.simulator, max_steps, |_| ())?)
    }

    fn copy_policy(&self) -> Result<Strategy> {
        let uniform = build_uniform_strategy(&self.game)?;
        Ok(match &self.players.first {
            AnyPlayer::Minimax(player) => player.advised_strategy()?,
            AnyPlayer::QLearning(player) => uniform.following(&mut player.table()?)?,
            AnyPlayer::Fixed(_) => uniform,
        })
    }

    /// Games against a player that moves at random.
    fn run_trials(&self, strategy: &mut Strategy, seed: u64) -> impl Iterator<Item = Result<Trial>> {
        let mut players = build_uniform_strategy(&self.game).ok().map(|uniform| {
            let second = FixedPlayer::new(uniform, Stream::Player(1).seed(seed));
            Match::new(&self.game, FixedPlayer::new(strategy.clone(), seed), second)
        });
        let mut simulator = Simulator::new(self.game.model(), seed).with_time_limit(TIME_LIMIT);
        std::iter::from_fn(move || {
            let episodes = mdp_core::train(players.as_mut()?, &mut simulator, Budget::Episodes(1));
            Some(episodes.map(|episodes| episodes[0].into()).map_err(Error::from))
        })
    }

    fn compute_metrics(&self, strategy: &mut Strategy, _: &Cancellation) -> Result<Vec<Metric>> {
        let build_metric = |key, label: &str, value: f64| {
            // Adding zero turns −0 into 0.
            let rounded = (value * 1e4).round() / 1e4 + 0.0;
            Metric { key, value: value.into(), text: Some(format!("{label}: {rounded:.4}")) }
        };
        let game = &self.game;
        Ok(vec![
            build_metric(
                "value_against_random",
                "Discounted value against a random player",
                game.value_of(strategy, &build_uniform_strategy(game)?).map_err(Error::solver)?,
            ),
            build_metric(
                "value_against_best_response",
                "Discounted value against the exact best response",
                game.best_response(strategy).map_err(Error::solver)?.value,
            ),
            build_metric(
                "game_value",
                "The game's value, the most that any strategy can guarantee",
                game.solve().map_err(Error::solver)?.value,
            ),
        ])
    }
}
