//! Taxi.

use mdp_core::finite::{Builder, FiniteMdp, Names, Outcome};

use super::{DOWN, LEFT, RIGHT, UP, build_model, find_neighbour};

/// The `[row, column]` of the red, green, yellow and blue stands.
const STANDS: [[usize; 2]; 4] = [[0, 0], [0, 4], [4, 0], [4, 3]];
/// The cells with a wall on their east side.
const WALLS: [[usize; 2]; 6] = [[0, 1], [1, 1], [3, 0], [4, 0], [3, 2], [4, 2]];
/// The passenger location that means "in the taxi".
const ABOARD: usize = STANDS.len();
const PICK_UP: usize = 4;

/// A taxi on a 5 × 5 grid fetches a passenger from one stand and delivers them to another, for reward 20.
/// A step has reward −1, and an illegal pick-up or drop-off −10.
///
/// The state is `((row × 5 + column) × 5 + passenger) × 4 + destination`, as in Gymnasium. The actions
/// are south, north, east, west, pick up and drop off.
pub fn taxi() -> FiniteMdp {
    let actions = ["south", "north", "east", "west", "pick up", "drop off"];
    let mut builder = Builder::with(Names::numbered(500), actions.into_iter().collect());
    for state in 0..500 {
        let (cell, passenger, destination) = ([state / 100, state / 20 % 5], state / 4 % 5, state % 4);
        if passenger != ABOARD && passenger != destination {
            builder.start(state, 1.0);
        }
        for action in 0..actions.len() {
            let outcome = apply_action(cell, passenger, destination, action);
            let encode_state = |([row, column], passenger): ([usize; 2], usize)| {
                ((row * 5 + column) * 5 + passenger) * 4 + destination
            };
            builder.add(state, action, outcome.map(encode_state));
        }
    }
    build_model(builder)
}

/// Returns the taxi's cell and the passenger's location after `action`.
fn apply_action(
    cell: [usize; 2],
    passenger: usize,
    destination: usize,
    action: usize,
) -> Outcome<([usize; 2], usize)> {
    if let Some(&step) = [DOWN, UP, RIGHT, LEFT].get(action) {
        let next = find_neighbour(cell, step, [5, 5]);
        let is_blocked = next[0] == cell[0] && WALLS.contains(&next.min(cell));
        return Outcome::new((if is_blocked { cell } else { next }, passenger), 1.0, -1.0);
    }
    match (STANDS.iter().position(|&stand| stand == cell), action == PICK_UP) {
        (Some(stand), true) if passenger == stand => Outcome::new((cell, ABOARD), 1.0, -1.0),
        (Some(stand), false) if passenger == ABOARD && stand == destination => {
            Outcome::terminal((cell, stand), 1.0, 20.0)
        }
        (Some(stand), false) if passenger == ABOARD => Outcome::new((cell, stand), 1.0, -1.0),
        _ => Outcome::new((cell, passenger), 1.0, -10.0),
    }
}
