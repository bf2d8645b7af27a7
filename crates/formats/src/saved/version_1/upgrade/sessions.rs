//! The command's sessions.

use serde::de::Error as _;
use serde::de::value::Error;

use super::{Node, Result, build_struct};

/// The revision of the algorithms that wrote format version 1.
const ALGORITHM_REVISION: u64 = 1;

pub fn upgrade_node(name: &str, node: &mut Node) -> Result {
    match name {
        "cli::Identity" => node.set_field("algorithm_revision", ALGORITHM_REVISION),
        "cli::Snapshot" => upgrade_snapshot(node),
        "cli::Training" => upgrade_session(node),
        _ => Ok(()),
    }
}

/// A table that had diverged failed its test, so it was never stored as the best policy.
fn upgrade_snapshot(node: &mut Node) -> Result {
    let ("Ok", table) = node.take().into_variant()? else {
        return Err(Error::custom("the best policy has diverged"));
    };
    *node = table;
    Ok(())
}

fn upgrade_session(node: &mut Node) -> Result {
    let mut best_policy = Node::Null;
    let mut best = node.take_field("best")?;
    if best != Node::Null {
        best_policy = best.take_field("policy")?;
        best = build_struct! {
            result: build_test_result(&mut best)?,
            step_count: best.take_field("steps")?,
            is_external: false,
            is_superseded: node.take_field("last_is_best")?,
        };
    }
    let record =
        build_struct! { identity: node.take_field("identity")?, history: build_history(node)?, best: best };
    *node = build_struct! { record: record, family: node.take_field("family")?, best_policy: best_policy };
    Ok(())
}

fn build_test_result(candidate: &mut Node) -> Result<Node> {
    let mut sample = candidate.take_field("sample")?;
    Ok(build_struct! {
        status: candidate.take_field("grade")?,
        score: sample.read_field::<f64>("total_score")? / sample.read_field::<f64>("episodes")?.max(1.0),
        mean_return: sample.take_field("mean_return")?,
    })
}

fn build_history(session: &mut Node) -> Result<Node> {
    let mut counters = session.take_field("now")?;
    // One count was stored, in the unit of the problem's test interval. The other is not used.
    let last_test: u64 = session.read_field("last_test")?;
    let last_test = build_struct! {
        steps: last_test.min(counters.read_field("steps")?),
        episodes: last_test.min(counters.read_field("episodes")?),
        seconds: 0.0,
    };
    Ok(build_struct! {
        counters: counters,
        episode_steps: session.take_field("episode_steps")?,
        episode_returns: session.take_field("episode_returns")?,
        unfinished_steps: session.take_field("unfinished_steps")?,
        last_test: last_test,
        total_test_steps: session.take_field("evaluation_steps")?,
        first_pass: session.take_field("first_pass")?,
    })
}
