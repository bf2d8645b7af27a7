use envs::soccer::{self, MOVES};
use mdp_core::finite::{Builder, Names, Outcome, Simulator};
use mdp_core::{Budget, Rule, Status, Step, Transition, train};
use tabular::games::{FixedPlayer, Game, Match, MinimaxQ, MinimaxSettings, Player, Strategy};
use tabular::learn::{Advice, Follow};

fn build_soccer() -> Game {
    Game::new(soccer::model(), [MOVES; 2], 0.9).unwrap()
}

fn build_learner(game: &Game) -> MinimaxQ {
    MinimaxQ::new(game.model().states(), game.moves(), MinimaxSettings::default(), 0).unwrap()
}

fn build_uniform_strategy(game: &Game) -> Strategy {
    Strategy::uniform(game.model().states(), game.moves()[1]).unwrap()
}

/// Trains `player` against one that moves at random, and returns it with its games' returns.
fn train_against_random<P: Player>(game: &Game, player: P, steps: u64) -> (P, Vec<f64>) {
    let mut players = Match::new(game, player, FixedPlayer::new(build_uniform_strategy(game), 1));
    let games = train(&mut players, &mut Simulator::new(game.model(), 0), Budget::Steps(steps)).unwrap();
    (players.first, games.iter().map(|game| game.total_reward).collect())
}

/// Matching moves have a reward of 3 or 1 and the game continues; others terminate it with 0. At a discount of
/// 0.5 the value solves `v = (3 + v/2)(1 + v/2) / (4 + v)`.
fn build_repeated_game() -> (Game, f64) {
    let mut builder = Builder::with(Names::numbered(1), Names::numbered(4));
    builder.add(0, 0, Outcome::new(0, 1.0, 3.0)).add(0, 3, Outcome::new(0, 1.0, 1.0));
    builder.add(0, 1, Outcome::terminal(0, 1.0, 0.0)).add(0, 2, Outcome::terminal(0, 1.0, 0.0));
    (Game::new(builder.build().unwrap(), [2, 2], 0.5).unwrap(), (13_f64.sqrt() - 2.0) / 1.5)
}

#[test]
fn a_games_value_solves_shapleys_equation_and_minimax_q_learns_it() {
    let (game, value) = build_repeated_game();
    assert!((game.solve().unwrap().value - value).abs() < 1e-9);
    let settings = MinimaxSettings { discount: 0.5, ..MinimaxSettings::default() };
    let (player, _) = train_against_random(&game, MinimaxQ::new(1, [2, 2], settings, 0).unwrap(), 2_000);
    assert!((player.values()[0] - value).abs() < 1e-6);
    assert!((game.best_response(player.strategy()).unwrap().value - value).abs() < 1e-5);
}

#[test]
fn the_best_response_exploits_a_pure_strategy() {
    let (game, _) = build_repeated_game();
    let first_always = build_uniform_strategy(&game).following(&mut Rule::new(|_: &usize| 0)).unwrap();
    let response = game.best_response(&first_always).unwrap();
    assert!(response.value.abs() < 1e-6 && response.strategy.at(0) == [0.0, 1.0]);
    // Against a uniform strategy, v = (3 + v/2) / 2.
    assert!((game.value_of(&first_always, &build_uniform_strategy(&game)).unwrap() - 2.0).abs() < 1e-5);
}

#[test]
fn soccer_is_fair_and_its_solution_cannot_be_exploited() {
    let game = build_soccer();
    let solution = game.solve().unwrap();
    assert!(solution.value.abs() < 1e-8);
    assert!(game.best_response(&solution.strategy).unwrap().value.abs() < 1e-5);
    assert!(game.best_response(&build_uniform_strategy(&game)).unwrap().value < -0.4);
}

#[test]
fn truncation_bootstraps_and_termination_does_not() {
    for (status, expected) in [(Status::Truncated, 10.0), (Status::Terminated, 1.0)] {
        let settings =
            MinimaxSettings { step_size: 1.0.into(), initial_value: 10.0, ..MinimaxSettings::default() };
        let mut player = MinimaxQ::new(2, [1, 1], settings, 0).unwrap();
        let mut learn =
            |reward| player.learn(Transition::new(&0, &0, Step { observation: &1, reward, status }), 0);
        assert!(learn(1.0).is_ok() && learn(f64::NAN).is_err());
        assert_eq!(player.values(), [expected, 10.0]);
    }
}

#[test]
fn advice_of_no_weight_changes_nothing_and_good_advice_scores_sooner() {
    let game = build_soccer();
    let advised = |weight| {
        let heuristic = |state: &usize, action| f64::from(soccer::go_for_goal(*state) == Some(action));
        let player = build_learner(&game).advised(heuristic, Advice { weight, ..Advice::default() }).unwrap();
        train_against_random(&game, player, 5_000).1
    };
    let plain = train_against_random(&game, build_learner(&game), 5_000).1;
    assert_eq!(advised(0.0), plain);
    assert!(advised(1.0).iter().sum::<f64>() > plain.iter().sum::<f64>() + 50.0);
}

#[test]
fn the_advised_strategy_does_not_prefer_moves_for_being_untried() {
    let first_move = |_: &usize, action: usize| f64::from(action == 0);
    let plain = MinimaxQ::new(1, [2, 1], MinimaxSettings::default(), 0).unwrap();
    let mut player = plain.advised(first_move, Advice::default()).unwrap();
    let step = Step { observation: &0, reward: 0.5, status: Status::Terminated };
    player.learn(Transition::new(&0, &0, step), 0).unwrap();
    assert_eq!(player.strategy().at(0), [0.0, 1.0]);
    assert_eq!(player.advised_strategy().unwrap().at(0), [1.0, 0.0]);
}

#[test]
fn wrong_advice_leaves_the_values_correct() {
    let (game, value) = build_repeated_game();
    let settings = MinimaxSettings { discount: 0.5, ..MinimaxSettings::default() };
    let constant = Follow::new(Rule::new(|_: &usize| 0));
    let player = MinimaxQ::new(1, [2, 2], settings, 0).unwrap().advised(constant, Advice::default()).unwrap();
    assert!((train_against_random(&game, player, 2_000).0.values()[0] - value).abs() < 1e-6);
}

#[test]
fn strategies_and_models_of_another_size_are_rejected() {
    assert!(Game::new(soccer::model(), [5, 4], 0.9).is_err());
    assert!(build_soccer().best_response(&Strategy::uniform(3, MOVES).unwrap()).is_err());
}

#[test]
fn a_match_resumes_bit_for_bit() {
    let game = build_soccer();
    let players = Match::new(&game, build_learner(&game), build_learner(&game));
    crate::support::assert_resumes(players, Simulator::new(soccer::model(), 0), [1_001, 3_000]);
}
