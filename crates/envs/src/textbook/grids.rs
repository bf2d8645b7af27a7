//! FrozenLake and CliffWalking. The state is `row × columns + column`, from the top left.

use mdp_core::SettingError;
use mdp_core::finite::{Builder, FiniteMdp, Names, Outcome};
use mdp_core::setting::check;

use super::{DOWN, LEFT, MAX_STATES, RIGHT, UP, build_model, find_neighbour};

/// The map of Gymnasium's `FrozenLake-v1`.
pub const LAKE_4X4: [&str; 4] = ["SFFF", "FHFH", "FFFH", "HFFG"];

/// The map of Gymnasium's `FrozenLake8x8-v1`.
pub const LAKE_8X8: [&str; 8] =
    ["SFFFFFFF", "FFFFFFFF", "FFFHFFFF", "FFFFFHFF", "FFFHFFFF", "FHHFFFHF", "FHFFHFHF", "FFFHFFFG"];

/// A walk over ice from a start `S`, across frozen cells `F` and past holes `H`, to a goal `G` with
/// reward 1. Holes and goals terminate the episode. The actions are left, down, right and up; on `slippery`
/// ice a move is as likely to go to either side as ahead.
pub fn frozen_lake(map: &[impl AsRef<str>], slippery: bool) -> Result<FiniteMdp, SettingError> {
    const MOVES: [[isize; 2]; 4] = [LEFT, DOWN, RIGHT, UP];
    let (cells, column_count) = parse_lake(map)?;
    let mut builder =
        Builder::with(Names::numbered(cells.len()), ["left", "down", "right", "up"].into_iter().collect());
    let is_terminal = |cell: usize| matches!(cells[cell], b'H' | b'G');
    let rotations: &[usize] = if slippery { &[3, 0, 1] } else { &[0] };
    for state in 0..cells.len() {
        if cells[state] == b'S' {
            builder.start(state, 1.0);
        }
        for action in 0..MOVES.len() {
            if is_terminal(state) {
                builder.add(state, action, Outcome::terminal(state, 1.0, 0.0));
                continue;
            }
            for rotation in rotations {
                let position = [state / column_count, state % column_count];
                let [row, column] = find_neighbour(
                    position,
                    MOVES[(action + rotation) % 4],
                    [cells.len() / column_count, column_count],
                );
                let next = row * column_count + column;
                let (probability, reward) = (1.0 / rotations.len() as f64, f64::from(cells[next] == b'G'));
                builder.add(
                    state,
                    action,
                    Outcome { next, probability, reward, terminal: is_terminal(next) },
                );
            }
        }
    }
    Ok(build_model(builder))
}

/// Returns the cells of `map` in upper case, and the number of columns.
fn parse_lake(map: &[impl AsRef<str>]) -> Result<(Vec<u8>, usize), SettingError> {
    let rows = map.iter().map(|row| row.as_ref().trim()).filter(|row| !row.is_empty());
    let column_count = rows.clone().next().map_or(0, str::len);
    check("the number of cells in the map", rows.clone().map(str::len).sum(), 1..=MAX_STATES)?;
    let mut cells = Vec::new();
    for (index, row) in rows.enumerate() {
        let build_error = |allowed: &str| SettingError::new(format!("map[{index}]"), row, allowed);
        if !row.bytes().all(|cell| b"SFHG".contains(&cell.to_ascii_uppercase())) {
            return Err(build_error("made of the letters S, F, H and G"));
        }
        if row.len() != column_count {
            return Err(build_error("as long as the first row"));
        }
        cells.extend(row.to_ascii_uppercase().bytes());
    }
    if !cells.contains(&b'S') || !cells.contains(&b'G') {
        return Err(SettingError::new("map", "incomplete", "a lake with a start S and a goal G"));
    }
    Ok((cells, column_count))
}

/// A walk along the bottom of a 4 × 12 grid, with reward −1 per step. The cells between start and goal are a
/// cliff, which has reward −100 and leads back to the start. The actions are up, right, down and left.
///
/// Sutton and Barto, *Reinforcement Learning: An Introduction*, 2nd ed., Example 6.6.
pub fn cliff_walking() -> FiniteMdp {
    const SIZE: [usize; 2] = [4, 12];
    const START: usize = 36;
    const GOAL: usize = 47;
    let mut builder =
        Builder::with(Names::numbered(GOAL + 1), ["up", "right", "down", "left"].into_iter().collect());
    builder.start(START, 1.0);
    for state in 0..=GOAL {
        for (action, step) in [UP, RIGHT, DOWN, LEFT].into_iter().enumerate() {
            let [row, column] = find_neighbour([state / SIZE[1], state % SIZE[1]], step, SIZE);
            let outcome = match row * SIZE[1] + column {
                GOAL => Outcome::terminal(GOAL, 1.0, -1.0),
                cliff if cliff > START => Outcome::new(START, 1.0, -100.0),
                next => Outcome::new(next, 1.0, -1.0),
            };
            builder.add(state, action, outcome);
        }
    }
    build_model(builder)
}
