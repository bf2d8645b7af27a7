//! The episode loop, tabular learners and games.

use alloc::vec::Vec;

use super::{Node, Result, build_struct};

pub fn upgrade_node(name: &str, node: &mut Node) -> Result {
    match name {
        "Trainer" => node.rename_members(&[("unfinished", "running_episode")]),
        "Buffers" => node.rename_members(&[("before", "observation"), ("after", "next_observation")]),

        "tabular::Learner" => {
            let episodes = build_struct! { tracker: take_tracker(node)? };
            node.set_field("episodes", episodes)
        }
        "tabular::Update" => {
            let layout =
                build_struct! { row_count: node.take_field("rows")?, width: node.take_field("actions")? };
            node.set_field("layout", layout)?;
            node.rename_members(&[("q", "estimates"), ("rule", "algorithm")])
        }
        "tabular::Rule" => upgrade_algorithm(node),
        "Estimates" => {
            let width: usize = node.read_field("width")?;
            let values = node.take_field("values")?.into_list()?;
            let row_count = values.len().checked_div(width).unwrap_or(0);
            node.set_field("values", values)?;
            node.set_field("layout", build_struct! { row_count: row_count, width: width })?;
            node.rename_members(&[("steps", "step_count"), ("visits", "visit_counts")])
        }
        "KeptLegal" => node.rename_members(&[("restricted", "is_restricted"), ("listed", "actions")]),
        "Td" => {
            let last_step =
                build_struct! { pending: node.take_field("waiting")?, next_legal: node.take_field("legal")? };
            node.set_field("last_step", last_step)?;
            node.rename_members(&[("target", "next_value"), ("detour", "trace_rule")])
        }
        "tabular::Target" => {
            node.rename_members(&[("Best", "best"), ("Expected", "expected"), ("Executed", "executed")])
        }
        "Detour" => node.rename_members(&[("Keep", "keep"), ("Cut", "cut"), ("Charge", "correct")]),
        "tabular::Traces" => node.rename_members(&[("live", "active")]),
        "Account" => node.rename_members(&[("settled_at", "flushed_total"), ("traces", "trace_count")]),
        "Record" => node.rename_members(&[("gain", "reward")]),
        "Dyna" => {
            let model = node.get_field("model")?.take_field("model")?;
            node.set_field("model", model)?;
            node.rename_members(&[("tried", "visited_pairs")])
        }
        "TransitionEstimate" => {
            let model =
                build_struct! { heads: node.take_field("newest")?, outcomes: node.take_field("tallies")? };
            node.set_field("model", model)?;
            node.rename_members(&[
                ("states", "state_count"),
                ("actions", "action_count"),
                ("steps", "step_count"),
            ])
        }
        "Tally" => {
            node.rename_members(&[("next", "next_state"), ("terminal", "is_terminal"), ("older", "previous")])
        }

        // Version 1 had only the paper's rule.
        "Advice" => node.set_field("rule", Node::build_variant("selection", ())),
        "tabular::Advised" => {
            let adviser = build_struct! {
                heuristic: node.take_field("heuristic")?,
                advice: node.take_field("advice")?,
                advised_count: node.take_field("advised")?,
            };
            node.set_field("adviser", adviser)
        }
        "Adviser" => node.rename_members(&[("advised", "advised_count")]),

        "Predictor" => {
            let tracker = take_tracker(node)?;
            node.set_field("tracker", tracker)
        }
        "View" => {
            if let Node::Variant("Window", window) = node {
                window.rename_members(&[("n", "length"), ("waiting", "pending")])?;
            }
            node.rename_members(&[("Forward", "forward"), ("Window", "window"), ("Backward", "backward")])
        }
        // The tuple is read as the fields of a struct, in order.
        "Values" => node.rename_members(&[("held", "offline")]),

        "Game" | "Match" => node.rename_members(&[("moves", "move_counts")]),
        "MinimaxQ" => node.rename_members(&[
            ("replies", "reply_count"),
            ("visits", "visit_counts"),
            ("steps", "step_count"),
        ]),
        "Strategy" => node.rename_members(&[("moves", "move_count")]),

        "cli::Pupil" => upgrade_advice_table(node),
        "cli::Practice" => node.rename_members(&[("starts", "simulator")]),
        "cli::Starts" => node.rename_members(&[("Usual", "plain"), ("LeastVisited", "least_visited")]),
        "cli::Optimum" => {
            for (name, value) in core::mem::take(node.get_field("settings")?.get_fields()?) {
                node.set_field(name, value)?;
            }
            node.rename_members(&[("stake", "gap_normaliser")])
        }
        "cli::OnModel" => {
            let mut rules = node.take_field("rules")?;
            node.set_field("time_limit", rules.take_field("time_limit")?)?;
            node.set_field("max_gap", rules.take_field("tolerance")?)?;
            node.rename_members(&[("practice", "environment")])
        }
        "cli::Soccer" => node.rename_members(&[("pitch", "simulator")]),
        "cli::Training" => upgrade_best_policy(node),
        _ => Ok(()),
    }
}

/// Advice was stored as a table with a 1 for the advised action of each state.
fn upgrade_advice_table(learner: &mut Node) -> Result {
    let heuristic = learner.get_field("selector")?.get_field("adviser")?.get_field("heuristic")?;
    if *heuristic != Node::Null {
        let table = heuristic.get_field("policy")?;
        let action_count = table.read_field::<usize>("actions")?.max(1);
        let values: Vec<f64> = table.read_field("values")?;
        let actions = values.chunks(action_count).map(|row| row.iter().position(|&value| value > 0.0));
        *table = actions.collect::<Vec<_>>().into();
        *heuristic = Node::build_variant("policy", heuristic.take());
    }
    Ok(())
}

/// The best policy on a finite model was a table with rows of equal length.
fn upgrade_best_policy(session: &mut Node) -> Result {
    let is_on_model = session.get_field("family")?.get_field("optimum").is_ok();
    let table = session.get_field("best_policy")?;
    if is_on_model && *table != Node::Null {
        let layout =
            build_struct! { row_count: table.take_field("states")?, width: table.take_field("actions")? };
        table.set_field("layout", layout)?;
    }
    Ok(())
}

/// Removes the row that the running episode has reached, and returns it as an episode tracker.
fn take_tracker(node: &mut Node) -> Result<Node> {
    let position: Option<usize> = node.read_field("reached")?;
    node.take_field("reached")?;
    Ok(build_struct! {
        boundaries: Node::build_variant("inferred", ()),
        is_running: position.is_some(),
        position: position.unwrap_or(0),
    })
}

fn upgrade_algorithm(node: &mut Node) -> Result {
    if let Node::Variant("LookAhead", payload) = node {
        let mut parts: Vec<Node> = payload.take().into_list()?;
        if let [td, estimate] = &mut parts[..] {
            **payload = build_struct! { td: td.take(), model: estimate.take_field("model")? };
        }
    }
    node.rename_members(&[
        ("Td", "td"),
        ("Double", "double"),
        ("MonteCarlo", "monte_carlo"),
        ("Dyna", "dyna"),
        ("LookAhead", "look_ahead"),
    ])
}
