//! Python's agents, which become sessions without a problem.

use alloc::vec;
use alloc::vec::Vec;

use serde::de::Error as _;
use serde::de::value::Error;
use serde::{Deserialize, Serialize};

use super::{Node, Result, build_struct};

pub fn upgrade_node(name: &str, node: &mut Node) -> Result {
    if name != "python::Learner" {
        return Ok(());
    }
    let (variant, mut parts) = node.take_field("any")?.into_variant()?;
    let mut agent = parts.take_field("agent")?;
    let (agent_name, step_count, learner) = if variant == "Tabular" {
        let step_count = agent.get_field("update")?.get_field("estimates")?.get_field("step_count")?.clone();
        ("q-learning", step_count, add_empty_advice(agent)?)
    } else {
        let step_count = agent.get_field("policy")?.get_field("step_count")?.clone();
        ("neural-q", step_count, Node::build_variant("Replay", agent))
    };
    let observations = read_space(&mut parts, "observations", variant == "Tabular")?;
    let actions = read_space(&mut parts, "actions", variant != "Continuous")?;
    let attachment = Attachment {
        observation_layout: observations.layout,
        action_layout: actions.layout,
        // These agents learned from whatever their environment returned.
        options: Options { inverts_normalization: false },
    };
    let attachment = cbor4ii::serde::to_vec(Vec::new(), &attachment).map_err(Error::custom)?;
    *node = build_struct! {
        record: build_struct! {
            identity: build_struct! {
                problem: "a Python environment",
                agent: agent_name,
                seed: node.take_field("seed")?,
                settings: node.take_field("settings")?,
                algorithm_revision: 1_u64,
            },
            history: build_struct! { counters: build_struct! { steps: step_count, episodes: 0_u64, seconds: 0.0 } },
            attachment: attachment.into_iter().map(u64::from).collect::<Vec<_>>(),
        },
        family: build_struct! {
            spaces: build_struct! { observation: observations.space, action: actions.space },
            learner: Node::build_variant(variant, learner),
        },
        best_policy: (),
    };
    Ok(())
}

/// A session's tabular learner always has a slot for advice.
fn add_empty_advice(mut agent: Node) -> Result<Node> {
    let mut selector = build_struct! {
        exploration: agent.take_field("selector")?,
        heuristic: (),
        advice: build_struct! {},
        advised: 0_u64,
    };
    super::tabular::upgrade_node("tabular::Advised", &mut selector)?;
    agent.set_field("selector", selector)?;
    Ok(agent)
}

/// A space as the learner sees it, and as Python does.
struct SpaceForms {
    space: Node,
    layout: Layout,
}

/// Converts the field `name` of `parts`, which is a `python::Choices` or a `python::Vectors`.
fn read_space(parts: &mut Node, name: &str, is_discrete: bool) -> Result<SpaceForms> {
    if is_discrete {
        let Choices { starts, counts } = parts.read_field(name)?;
        let member_count = counts.iter().copied().fold(1, u64::saturating_mul);
        let mut factors: Vec<_> =
            starts.iter().zip(&counts).map(|(&start, &count)| build_discrete(start, count)).collect();
        // A `MultiDiscrete` space was stored like a `Tuple`, whose layout also reads its members.
        let layout = if factors.len() == 1 { factors.remove(0) } else { Layout::Tuple(factors) };
        return Ok(SpaceForms { space: Node::build_variant("Discrete", member_count), layout });
    }
    let Vectors { low, high, shape, single_precision } = parts.read_field(name)?;
    let dimensions =
        low.iter().zip(&high).map(|(&low, &high)| build_struct! { low: low, high: high, periodic: false });
    let space = Node::build_variant("Continuous", dimensions.collect::<Vec<_>>());
    let dtype = if single_precision { "float32" } else { "float64" };
    Ok(SpaceForms { space, layout: Layout::Array { low, high, shape, dtype, is_categorical: false } })
}

fn build_discrete(start: i64, count: u64) -> Layout {
    let (low, high) = (start as f64, start as f64 + count as f64 - 1.0);
    Layout::Array {
        low: vec![low],
        high: vec![high],
        shape: Vec::new(),
        dtype: "int64",
        is_categorical: true,
    }
}

#[derive(Deserialize)]
struct Vectors {
    low: Vec<f64>,
    high: Vec<f64>,
    shape: Vec<u64>,
    single_precision: bool,
}

#[derive(Deserialize)]
struct Choices {
    starts: Vec<i64>,
    counts: Vec<u64>,
}

/// The attachment that the Python package reads.
#[derive(Serialize)]
struct Attachment {
    observation_layout: Layout,
    action_layout: Layout,
    options: Options,
}

#[derive(Serialize)]
struct Options {
    inverts_normalization: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Layout {
    Array { low: Vec<f64>, high: Vec<f64>, shape: Vec<u64>, dtype: &'static str, is_categorical: bool },
    Tuple(Vec<Layout>),
}
