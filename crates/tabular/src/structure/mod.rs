//! Heuristics computed from a learner's own experience (Bianchi and Costa, §3.2).
//!
//! Structure from Exploration gives a [`TransitionEstimate`] and, on a grid, a [`Sketch`] of the map.
//! Heuristic Backpropagation turns either into [`Routes`] to the goal. [`HeuristicFromExploration`]
//! does both while a learner runs, and with Q-learning that is the paper's HAQL:
//!
//! ```
//! use envs::robot::{GridRobot, RobotSettings};
//! use mdp_core::{Budget, train};
//! use tabular::learn::{Advice, Learner, Settings};
//! use tabular::structure::{HeuristicFromExploration, Layout, StructureSettings};
//!
//! let mut robot = GridRobot::in_room(RobotSettings::default(), 7)?;
//! let layout = Layout { column_count: 20, row_count: 20, heading_count: GridRobot::HEADING_COUNT };
//! let heuristic = HeuristicFromExploration::new(&robot, StructureSettings::default())?.on_grid(layout)?;
//! let mut haql = Learner::new(&robot, Settings::textbook(), 7)?.advised(heuristic, Advice::default())?;
//!
//! let episodes = train(&mut haql, &mut robot, Budget::Episodes(6))?;
//! assert!(episodes[4].steps > 1_000 && episodes[5].steps < 150);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod cost_graph;
mod estimate;
mod exploration;
mod grid_model;
mod layout;
mod repeat_counts;
mod routes;
mod sketch;

pub use estimate::TransitionEstimate;
pub use exploration::{HeuristicFromExploration, StructureSettings};
pub use layout::Layout;
pub use routes::{RoutePolicy, Routes};
pub use sketch::Sketch;
