//! Small finite models from the textbooks. Solve one exactly, or learn it through a
//! [`Simulator`](mdp_core::finite::Simulator).
//!
//! FrozenLake, CliffWalking and Taxi have Gymnasium's tables, with its indices for states and actions.
//!
//! ```
//! use envs::textbook::{LAKE_4X4, frozen_lake};
//!
//! let lake = frozen_lake(&LAKE_4X4, true)?;
//! assert_eq!((lake.states(), lake.actions(), lake.transitions()), (16, 4, 152));
//! # Ok::<(), mdp_core::SettingError>(())
//! ```

mod grids;
mod small;
mod taxi;

use mdp_core::finite::{Builder, FiniteMdp};

pub use grids::{LAKE_4X4, LAKE_8X8, cliff_walking, frozen_lake};
pub use small::{RecyclingSettings, random_walk, recycling_robot};
pub use taxi::taxi;

/// The maximum number of states of a problem of adjustable size.
pub const MAX_STATES: usize = 1 << 22;

fn build_model(builder: Builder) -> FiniteMdp {
    builder.build().expect("a textbook model with checked settings is valid")
}

/// Returns the cell one step from `[row, column]` on a grid of `size`, clamped to the grid.
fn find_neighbour([row, column]: [usize; 2], [down, right]: [isize; 2], size: [usize; 2]) -> [usize; 2] {
    [row.saturating_add_signed(down).min(size[0] - 1), column.saturating_add_signed(right).min(size[1] - 1)]
}

const UP: [isize; 2] = [-1, 0];
const DOWN: [isize; 2] = [1, 0];
const LEFT: [isize; 2] = [0, -1];
const RIGHT: [isize; 2] = [0, 1];
