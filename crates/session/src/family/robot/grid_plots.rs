//! Plots of the grid robot's paths, and of the map that it has estimated.

use envs::robot::{GridRobot, Pose};
use experiments::plot::{Grid, Plot};
use mdp_core::{Agent, Environment, Policy, Status, Trainer};
use tabular::structure::{HeuristicFromExploration, Routes};

use super::map_view::MapView;
use super::world_map::Coordinates;
use crate::error::Result;
use crate::report::Plots;

/// The maximum number of arrows along either axis.
const MAX_ARROW_COUNT: usize = 32;
/// The maximum number of steps of a training episode that is plotted.
const MAX_PLOTTED_STEPS: u64 = 2_000_000;

pub(super) struct GridPlotter<'a> {
    robot: &'a GridRobot,
    view: MapView,
}

impl<'a> GridPlotter<'a> {
    /// Covers the robot's cells, with a margin of one cell.
    pub fn new(robot: &'a GridRobot, coordinates: Coordinates) -> Self {
        let cells = robot.get_cells();
        let low = cells.corner.map(|coordinate| coordinate - cells.width);
        let high = [0, 1].map(|axis| cells.corner[axis] + (cells.size[axis] + 1) as f64 * cells.width);
        Self { robot, view: MapView { coordinates, low, high } }
    }

    /// Plots one episode of `robot` under `policy`.
    pub fn plot_policy_episode(
        &self,
        policy: &mut impl Policy<usize, usize>,
        mut robot: GridRobot,
        step_limit: u64,
    ) -> Result<Plot> {
        policy.reset();
        let Ok(&(mut state)) = robot.reset();
        let mut status = Status::Running;
        let mut path = vec![robot.get_pose().position];
        while !status.is_over() && path.len() as u64 <= step_limit {
            let Ok(step) = robot.step(policy.greedy(&state)?);
            state = *step.observation;
            status = step.status;
            path.push(robot.get_pose().position);
        }
        let step_count = path.len() as u64 - 1;
        Ok(self.plot_path("The best policy", path, step_count, status))
    }

    /// Plots the next training episode, or the rest of the current one, on copies of the session's state.
    pub fn plot_training_episode(
        &self,
        mut learner: impl Agent<usize, usize>,
        mut trainer: Trainer<usize, usize>,
    ) -> Result<Plot> {
        let title = format!("Episode {}, while learning", trainer.episodes() + 1);
        let mut robot = self.robot.clone();
        trainer.advance(&mut learner, &mut robot, 0, |_| ())?;
        let mut path = vec![robot.get_pose().position];
        for _ in 0..MAX_PLOTTED_STEPS {
            let episode = trainer.advance(&mut learner, &mut robot, 1, |_| ())?;
            path.push(robot.get_pose().position);
            if let Some(episode) = episode {
                return Ok(self.plot_path(&title, path, episode.steps, episode.status));
            }
        }
        Ok(self.plot_path(&title, path, MAX_PLOTTED_STEPS, Status::Truncated))
    }

    /// Plots the stages of Heuristic from Exploration.
    pub fn plot_heuristic(&self, heuristic: &HeuristicFromExploration) -> Plots {
        let Some(sketch) = heuristic.build_sketch() else { return Vec::new() };
        let visits = self.sample_cells(|cell| {
            sketch.get_visit_counts().get(cell).filter(|&&count| count > 0).map(|&count| count as f64)
        });
        let closed =
            self.sample_cells(|cell| sketch.get_open_cells().get(cell).map(|is_open| f64::from(!is_open)));
        let sketch_plot = self.view.build_axes("The map estimated from the visits").walls(closed.clone());
        let mut plots = vec![
            ("visits", self.view.build_axes("Visits to each cell").heat_map("steps", visits)),
            ("sketch", self.mark_endpoints(sketch_plot)),
        ];
        if let Some(routes) = heuristic.get_routes() {
            let plot =
                self.view.build_axes("The heuristic: the route to the goal from each cell").walls(closed);
            plots.push(("heuristic", self.mark_endpoints(plot.arrows("", self.list_arrows(routes)))));
        }
        plots
    }

    fn plot_path(&self, title: &str, path: Vec<[f64; 2]>, step_count: u64, status: Status) -> Plot {
        let outcome = if status == Status::Terminated { "goal reached" } else { "truncated" };
        let plot = self
            .view
            .plot_obstacles(&format!("{title}: {outcome} after {step_count} steps"), self.robot.get_map());
        self.mark_endpoints(plot.line("true path", self.view.convert_points(path)))
    }

    fn mark_endpoints(&self, plot: Plot) -> Plot {
        plot.points("start", self.view.convert_points([self.robot.get_start()]))
            .points("goal", self.view.convert_points([self.robot.get_goal()]))
    }

    fn sample_cells(&self, get_value: impl Fn(usize) -> Option<f64>) -> Grid {
        let cells = self.robot.get_cells();
        self.view.sample_grid(cells.width, |point| {
            cells.contains(point).then(|| get_value(cells.find_cell(point))).flatten().unwrap_or(f64::NAN)
        })
    }

    /// Returns, for evenly spaced cells, the direction of motion from the heading of least cost.
    fn list_arrows(&self, routes: &Routes) -> Vec<[(f64, f64); 2]> {
        let cells = self.robot.get_cells();
        let [column_count, row_count] = cells.size;
        let stride = column_count.max(row_count).div_ceil(MAX_ARROW_COUNT);
        let build_arrow = |(row, column): (usize, usize)| {
            let first_state = (row * column_count + column) * GridRobot::HEADING_COUNT;
            let costs = (first_state..first_state + GridRobot::HEADING_COUNT)
                .filter_map(|state| Some((state, routes.get_expected_steps(state)?)));
            let (state, _) = costs.min_by(|first, second| first.1.total_cmp(&second.1))?;
            // Action 0 moves forward and action 1 backward. A turn has no arrow.
            let half_length = [0.4, -0.4].get(routes.find_action(state)?)? * stride as f64 * cells.width;
            let Pose { position: [x, y], heading } = self.robot.decode_state(state);
            Some([-half_length, half_length].map(|offset| {
                self.view.coordinates.to_user([x + offset * heading.cos(), y + offset * heading.sin()]).into()
            }))
        };
        let iter_indices = |count| (stride / 2..count).step_by(stride);
        itertools::iproduct!(iter_indices(row_count), iter_indices(column_count))
            .filter_map(build_arrow)
            .collect()
    }
}
