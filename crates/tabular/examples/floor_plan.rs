//! A robot explores a floor plan for five episodes, estimates the map, and then follows routes to its goal.

use envs::robot::{GridRobot, OccupancyGrid, RobotSettings};
use mdp_core::{Budget, train};
use tabular::learn::{Advice, Learner, Settings};
use tabular::structure::{HeuristicFromExploration, Layout, StructureSettings};

/// Squares of half a metre. The robot goes from the lower left to the lower right.
const PLAN: [&str; 10] = [
    "........................",
    "........................",
    "......##.......#........",
    "......##.......#...###..",
    "......##.......#...###..",
    "......##.......#........",
    "......##.......#####....",
    "......##.......#........",
    "......##.......#........",
    "......##.......#........",
];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let is_free = |column: usize, row: usize| PLAN[PLAN.len() - 1 - row].as_bytes()[column] == b'.';
    let map = OccupancyGrid::new([PLAN[0].len(), PLAN.len()], 0.5, is_free)?;
    let mut robot = GridRobot::new(map, [0.75, 0.75], [9.0, 0.5], RobotSettings::default(), 7)?;

    let [column_count, row_count] = robot.get_cells().size;
    let layout = Layout { column_count, row_count, heading_count: GridRobot::HEADING_COUNT };
    let heuristic = HeuristicFromExploration::new(&robot, StructureSettings::default())?.on_grid(layout)?;
    let mut haql = Learner::new(&robot, Settings::textbook(), 7)?.advised(heuristic, Advice::default())?;
    for (number, episode) in (1..).zip(train(&mut haql, &mut robot, Budget::Episodes(10))?) {
        println!("episode {number:2}: {:5} steps", episode.steps);
    }

    let sketch = haql.selector().heuristic().build_sketch().ok_or("the states lie on a grid")?;
    println!("\nThe map estimated from the robot's visits:");
    for row in sketch.get_open_cells().chunks(column_count).rev() {
        println!("{}", row.iter().map(|&is_open| if is_open { '.' } else { '#' }).collect::<String>());
    }
    Ok(())
}
