//! Mobile robots on a built-in map or on a map file.

mod grid;
mod grid_plots;
mod grid_task;
mod map_view;
mod navigation;
mod transfer;
mod world_map;

pub(crate) use grid::GridRobotFamily;
pub(crate) use navigation::NavigationFamily;
pub use navigation::load_navigation;
