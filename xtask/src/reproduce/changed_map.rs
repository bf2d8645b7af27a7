//! The grid robot with reused knowledge: a map whose door has moved, and QS-learning.

use std::path::Path;

use anyhow::Result;
use experiments::stats::rounded;
use experiments::{Case, Record, Table};
use mdp_core::Budget;
use qlambda::{Request, Session};

use super::Study;
use super::robot::{compute_mean, format_mean};

const STEPS_TO_PASS: &str = "steps to pass";
/// The side of the map, in squares of 1 m.
const MAP_SIZE: usize = 20;

pub fn run(study: &mut Study) -> Result<()> {
    let directory = tempfile::tempdir()?;
    let old_request = &write_map(&directory.path().join("old.map"), 4)?;
    let new_request = &write_map(&directory.path().join("new.map"), 12)?;
    let room_request = &Request::new("grid-robot");
    let budget = study.size(None, Some(Budget::Steps(2_000)));
    let run_count = study.size(20, 2);
    let mut rows = Vec::new();

    for agent in ["q-learning", "haql"] {
        let cases = [("from scratch", None), ("from the old run", Some(old_request))]
            .map(|(name, source)| build_case(name, agent, new_request, source, budget));
        let results = study.run(&format!("door-{agent}"), run_count, cases)?;
        let [scratch, reused] = [0, 1].map(|index| &results.groups[index]);
        let ratio = compute_mean(reused, STEPS_TO_PASS) / compute_mean(scratch, STEPS_TO_PASS);
        study.verdict(
            format!(
                "After a door has moved, {agent} needs a fifth of the steps if it starts from the old run"
            ),
            ratio <= 0.2,
            format!("{} times the {STEPS_TO_PASS}", rounded(ratio)),
        );
        rows.push([
            format!("{agent}, from the old run"),
            format_mean(reused, STEPS_TO_PASS),
            format_mean(scratch, STEPS_TO_PASS),
        ]);
    }

    let cases =
        ["q-learning", "qs-learning"].map(|agent| build_case(agent, agent, room_request, None, budget));
    let results = study.run("qs-learning", run_count, cases)?;
    let [baseline, spreading] = [0, 1].map(|index| &results.groups[index]);
    study.compare_groups(
        "QS-learning is ahead of Q-learning on the grid robot",
        STEPS_TO_PASS,
        spreading,
        baseline,
    );
    rows.push([
        "qs-learning".into(),
        format_mean(spreading, STEPS_TO_PASS),
        format_mean(baseline, STEPS_TO_PASS),
    ]);

    study
        .report
        .text(
            "The training steps until the robot first passes its success test. The first two rows are on a map 20 m \
             square, in whose dividing wall the door has moved by 8 m; their baseline starts from scratch. The last \
             is on grid-robot; its baseline is Q-learning.",
        )
        .table(Table::new(["agent", STEPS_TO_PASS, "baseline"]).rows(rows));
    Ok(())
}

/// Writes a MovingAI map of two rooms joined by a door 2 m wide, `door_row` squares from the top.
fn write_map(path: &Path, door_row: usize) -> Result<Request> {
    let rows = (0..MAP_SIZE).map(|row| {
        let wall = if (door_row..door_row + 2).contains(&row) { '.' } else { '@' };
        format!("{}{wall}{}\n", ".".repeat(MAP_SIZE / 2), ".".repeat(MAP_SIZE / 2 - 1))
    });
    let text = format!("type octile\nheight {MAP_SIZE}\nwidth {MAP_SIZE}\nmap\n{}", String::from_iter(rows));
    files::write(path, text.as_bytes())?;
    let mut request = Request::new(path.to_string_lossy());
    request.settings.set("problem.start", [0, 0])?;
    request.settings.set("problem.goal", [MAP_SIZE - 1, 0])?;
    Ok(request)
}

/// Builds the case that trains `agent` on `target`, after training it on `source` if there is one.
fn build_case<'a>(
    name: &str,
    agent: &'a str,
    target: &'a Request,
    source: Option<&'a Request>,
    budget: Option<Budget>,
) -> Case<'a> {
    Case::new("grid robot", name, (), move |(), seed| {
        let build_session =
            |request: &Request| Session::new(&Request { agent: Some(agent.into()), seed, ..request.clone() });
        let mut session = build_session(target)?;
        if let Some(source) = source {
            let mut source = build_session(source)?;
            source.train(budget)?;
            session.initialize_from(&source)?;
        }
        let report = session.train(budget)?;
        let steps_to_pass = report.first_pass.map(|counters| counters.steps as f64);
        Ok(Record::new().time_to_goal(STEPS_TO_PASS, steps_to_pass, report.steps as f64))
    })
}
