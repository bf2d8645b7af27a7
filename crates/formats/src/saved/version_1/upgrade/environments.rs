//! Environments, route planning and tours.

use alloc::vec::Vec;

use super::{Node, Result, build_struct};

pub fn upgrade_node(name: &str, node: &mut Node) -> Result {
    match name {
        "envs::Simulator" | "Discretised" => node.rename_members(&[("steps", "step_count")]),
        "Axis" => node.rename_members(&[("squashed", "is_squashed"), ("bins", "bin_count")]),
        "Levels" => node.rename_members(&[("count", "action_count"), ("width", "dimension_count")]),
        "LeastVisited" => node.rename_members(&[("visits", "visit_counts")]),
        "GridRobot" => upgrade_grid_robot(node),
        "Salesman" => node.rename_members(&[("home", "first_city"), ("ahead", "unvisited")]),

        "HeuristicFromExploration" => upgrade_heuristic(node),
        "Routes" => node.rename_members(&[("actions", "action_count")]),
        "Layout" => node.rename_members(&[
            ("columns", "column_count"),
            ("rows", "row_count"),
            ("headings", "heading_count"),
        ]),

        "DistributedQ" => node.rename_members(&[
            ("roads", "edges"),
            ("first_entries", "initial_value_count"),
            ("copy", "working_values"),
            ("trip", "current_path"),
            ("leader", "incumbent"),
            ("stalled", "stagnant_round_count"),
            ("tours", "tour_count"),
            ("best", "best_tour"),
            ("steps", "step_count"),
        ]),
        "Trip" => node.rename_members(&[("path", "cities")]),
        "Road" => node.rename_members(&[("entry", "value_index"), ("advice", "factor")]),
        "Roads" => node.rename_members(&[
            ("entries", "value_count"),
            ("symmetric", "is_symmetric"),
            ("advice", "factors"),
        ]),

        "cli::Coordinates" => {
            *node = match node.take().into_variant()? {
                ("Metres", origin) => Node::build_variant("Metres", build_struct! { origin: origin }),
                (_, row_count) => Node::build_variant("Squares", build_struct! { row_count: row_count }),
            };
            Ok(())
        }
        "cli::Guide" => {
            *node = match node.take().into_variant()? {
                ("Routes", routes) => Node::build_variant("Planner", build_struct! { routes: routes }),
                (_, table) => Node::build_variant("Learned", table),
            };
            Ok(())
        }
        "cli::Touring" => node.rename_members(&[
            ("numbers", "city_numbers"),
            ("agents", "learner"),
            ("tours", "default_tour_count"),
        ]),
        _ => Ok(()),
    }
}

/// The cells are now derived from the settings, which therefore hold the values in force.
fn upgrade_grid_robot(node: &mut Node) -> Result {
    let cell_width = node.get_field("cells")?.take_field("width")?;
    let step_limit = node.take_field("step_limit")?;
    let settings = node.get_field("settings")?;
    settings.set_field("cell_width", cell_width)?;
    settings.set_field("step_limit", step_limit)?;
    node.rename_members(&[("floor", "map"), ("truth", "pose"), ("steps", "step_count")])
}

fn upgrade_heuristic(node: &mut Node) -> Result {
    let entries: Vec<((usize, usize), u64)> = node.read_field("fatigue")?;
    let repeat_counts = entries
        .into_iter()
        .map(|((state, action), count)| build_struct! { state: state, action: action, count: count });
    node.set_field("repeat_counts", repeat_counts.collect::<Vec<_>>())?;
    node.rename_members(&[("episodes", "episode_count"), ("drawn_from", "planned_step_count")])
}
