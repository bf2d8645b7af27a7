//! Littman's soccer: a zero-sum game for two players on a small grid.

use mdp_core::finite::{Builder, FiniteMdp, Names, Outcome};

/// The number of moves available to each player: north, south, east, west and stand, in that order.
pub const MOVES: usize = 5;

const NORTH: usize = 0;
const SOUTH: usize = 1;
const EAST: usize = 2;
const WEST: usize = 3;

const ROW_COUNT: usize = 4;
const COLUMN_COUNT: usize = 5;
const SQUARE_COUNT: usize = ROW_COUNT * COLUMN_COUNT;
/// The rows, counted from the north, that each goal spans.
const GOAL_MOUTH: [usize; 2] = [1, 2];
/// The direction in which each player attacks, and the column from which that move scores.
const ATTACK: [(usize, usize); 2] = [(WEST, 0), (EAST, COLUMN_COUNT - 1)];
const KICK_OFF: [usize; 2] = [COLUMN_COUNT + 3, 2 * COLUMN_COUNT + 1];

/// The game of Littman (1994) on 4 × 5 squares, as a model whose actions are pairs of moves.
///
/// Action `first × MOVES + second` holds the moves of both players, which are executed in random
/// order. A move into the other player's square fails, and gives that player the ball. The
/// first player attacks the western goal. A goal terminates the game, with reward 1 if it is the first
/// player's and −1 if not. The ball is given at random at the kick-off.
///
/// ```
/// let game = envs::soccer::model();
/// assert_eq!((game.states(), game.actions()), (20 * 19 * 2, 25));
/// ```
pub fn model() -> FiniteMdp {
    let state_count = SQUARE_COUNT * (SQUARE_COUNT - 1) * 2;
    let mut builder = Builder::with(Names::numbered(state_count), Names::numbered(MOVES * MOVES));
    for ball in 0..2 {
        builder.start(Position { squares: KICK_OFF, ball }.to_index(), 1.0);
    }
    for state in 0..state_count {
        for action in 0..MOVES * MOVES {
            let moves = [action / MOVES, action % MOVES];
            for order in [[0, 1], [1, 0]] {
                let play = |position: Position, player: usize| position.apply_move(player, moves[player]);
                let outcome = match order.into_iter().try_fold(Position::from_index(state), play) {
                    Ok(next) => Outcome::new(next.to_index(), 0.5, 0.0),
                    Err(Goal { scorer }) => Outcome::terminal(state, 0.5, [1.0, -1.0][scorer]),
                };
                builder.add(state, action, outcome);
            }
        }
    }
    builder.build().expect("the rules give each pair of moves two equally likely outcomes")
}

/// Advice for the first player: with the ball, move toward the goal. Returns `None` without the ball.
///
/// The move leads into the rows of the goal mouth, and then west.
pub fn go_for_goal(state: usize) -> Option<usize> {
    let Position { squares, ball } = Position::from_index(state);
    (ball == 0).then_some(match squares[0] / COLUMN_COUNT {
        row if row < GOAL_MOUTH[0] => SOUTH,
        row if row > GOAL_MOUTH[1] => NORTH,
        _ => WEST,
    })
}

/// The squares of the two players, numbered row by row, and which of them has the ball.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Position {
    squares: [usize; 2],
    ball: usize,
}

#[derive(Debug, PartialEq)]
struct Goal {
    scorer: usize,
}

impl Position {
    fn to_index(self) -> usize {
        let [first, second] = self.squares;
        (first * (SQUARE_COUNT - 1) + second - usize::from(second > first)) * 2 + self.ball
    }

    fn from_index(state: usize) -> Self {
        let (first, other) = (state / 2 / (SQUARE_COUNT - 1), state / 2 % (SQUARE_COUNT - 1));
        Self { squares: [first, other + usize::from(other >= first)], ball: state % 2 }
    }

    fn apply_move(mut self, player: usize, direction: usize) -> Result<Self, Goal> {
        let square = self.squares[player];
        let (row, column) = (square / COLUMN_COUNT, square % COLUMN_COUNT);
        if self.ball == player && GOAL_MOUTH.contains(&row) {
            // Carrying the ball into either goal scores for whoever attacks it.
            if let Some(scorer) = ATTACK.iter().position(|&attack| attack == (direction, column)) {
                return Err(Goal { scorer });
            }
        }
        let target = match direction {
            NORTH if row > 0 => square - COLUMN_COUNT,
            SOUTH if row < ROW_COUNT - 1 => square + COLUMN_COUNT,
            EAST if column < COLUMN_COUNT - 1 => square + 1,
            WEST if column > 0 => square - 1,
            _ => square,
        };
        if target == self.squares[1 - player] {
            self.ball = 1 - player;
        } else {
            self.squares[player] = target;
        }
        Ok(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn states_and_positions_correspond() {
        for state in 0..model().states() {
            let position = Position::from_index(state);
            assert_ne!(position.squares[0], position.squares[1]);
            assert_eq!(position.to_index(), state);
        }
    }

    #[test]
    fn a_collision_gives_the_ball_to_the_stationary_player() {
        let position = Position { squares: [7, 6], ball: 0 };
        assert_eq!(position.apply_move(0, WEST), Ok(Position { squares: [7, 6], ball: 1 }));
        assert_eq!(position.apply_move(1, EAST), Ok(position));
    }

    #[test]
    fn only_the_ball_passes_through_a_goal_mouth() {
        let at = |square, ball| Position { squares: [square, 12], ball };
        assert_eq!(at(5, 0).apply_move(0, WEST), Err(Goal { scorer: 0 }));
        assert_eq!(at(9, 0).apply_move(0, EAST), Err(Goal { scorer: 1 }));
        assert_eq!(at(5, 1).apply_move(0, WEST), Ok(at(5, 1)));
        assert_eq!(at(0, 0).apply_move(0, WEST), Ok(at(0, 0)));
    }
}
