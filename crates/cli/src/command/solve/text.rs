//! The answer for a terminal.

use std::io::{Result, Write};

use session::solving::Answer;
use tabular::exact::{Criterion, Direction, Goal, Solution};

use super::table::{Cell, ResultTable, describe_mixture, get_scores};
use crate::command::output::{escape, format_count, write_table};

const MAX_ROWS: usize = 50;
const MAX_NAMES: usize = 20;
const MAX_NAME_LENGTH: usize = 80;

pub fn write_answer(out: &mut dyn Write, answer: &Answer<'_>) -> Result<()> {
    let Answer { mdp, optimal, seconds, .. } = answer;
    let sizes = [(mdp.states(), "state"), (mdp.actions(), "action"), (mdp.transitions(), "transition")];
    let mut lines = vec![sizes.map(|(size, noun)| format_count(size as u64, noun)).join(", ")];
    lines.extend(describe_terminal_states(answer));
    lines.push(describe_query(answer));
    let subject = match answer.query.criterion {
        Criterion::Average => "every gain",
        _ if optimal.constrained.is_some() => "the value from the start",
        _ => "every value",
    };
    // The bound is raised by half a printed digit, so that formatting never rounds it down.
    let (method, bound) = (answer.get_method_name(optimal), 1.05 * optimal.error_bound);
    lines.push(format!(
        "Solved by {method} in {seconds:.3} s; {subject} is within {bound:.1e} of the exact one"
    ));
    if let Some(value) = optimal.start_value.filter(|_| answer.has_start()) {
        lines.push(format!("From the start: {}", format_number(answer, value)));
    }
    lines.extend(describe_constraint(answer));
    if let Some(explanation) = &optimal.explanation {
        let totals = explanation
            .totals
            .iter()
            .map(|(name, total)| format!("{name} {}", format_number(answer, *total)));
        let title = if optimal.gains.is_some() { "Per step" } else { "Expected totals" };
        lines.push(format!("{title} from the start: {}", totals.collect::<Vec<_>>().join(", ")));
    }
    lines.extend(answer.current.as_ref().map(|current| describe_loss(answer, current)));
    lines.iter().try_for_each(|line| writeln!(out, "{}", escape(line)))?;
    writeln!(out)?;
    write_rows(out, answer)
}

fn describe_terminal_states(answer: &Answer<'_>) -> Option<String> {
    let mut states = answer.mdp.terminal_states();
    let names: Vec<_> =
        states.by_ref().take(MAX_NAMES).map(|state| answer.mdp.state_names().name(state)).collect();
    match states.count() {
        0 if names.is_empty() => None,
        0 => Some(format!("Terminal, having no rows: {}", names.join(", "))),
        remaining_count => {
            Some(format!("Terminal, having no rows: {} and {remaining_count} more", names.join(", ")))
        }
    }
}

fn describe_query(Answer { query, optimal, .. }: &Answer<'_>) -> String {
    let extreme = if optimal.direction == Direction::Maximise { "Greatest" } else { "Least" };
    let objective = query.objective.as_deref().unwrap_or_default();
    let quantity = match &query.goal {
        None => format!("expected {objective}"),
        Some(Goal::Until { target }) => format!("expected {objective} until {target}"),
        Some(Goal::Reach { target, avoid: None }) => format!("probability of reaching {target}"),
        Some(Goal::Reach { target, avoid: Some(avoid) }) => {
            format!("probability of reaching {target} before {avoid}")
        }
    };
    let discount = match query.criterion.get_discount() {
        1.0 if query.goal.is_some() => String::new(),
        discount => format!(" at discount {discount}"),
    };
    let criterion = match query.criterion {
        Criterion::Total { .. } => discount,
        Criterion::Horizon { stage_count, .. } => {
            format!(" over {}{discount}", format_count(stage_count as u64, "stage"))
        }
        Criterion::Average => " per step (gain), with values relative to the first state".into(),
    };
    let constraint =
        query.constraint.as_ref().map_or_default(|constraint| format!(", subject to {constraint}"));
    format!("{extreme} {quantity}{criterion}{constraint}")
}

fn describe_constraint(answer: &Answer<'_>) -> Vec<String> {
    let Some((constraint, policy)) =
        answer.query.constraint.as_ref().zip(answer.optimal.constrained.as_ref())
    else {
        return Vec::new();
    };
    let (total, price) = (format_number(answer, policy.total), format_number(answer, policy.shadow_price));
    let mut lines =
        vec![format!("Expected {}: {total}; shadow price: {price} per unit of the limit", constraint.reward)];
    let Some(probabilities) = &policy.probabilities else {
        lines.push(
            "The optimum selects one of several policies at random, once at the start; --json lists them"
                .into(),
        );
        return lines;
    };
    let mixtures =
        (0..answer.mdp.states()).map(|state| (state, describe_mixture(answer, probabilities, state)));
    for (state, mixture) in mixtures.filter(|(_, mixture)| !mixture.is_empty()).take(MAX_NAMES) {
        lines.push(format!(
            "In state {} the policy is randomised: {mixture}",
            answer.mdp.state_names().name(state)
        ));
    }
    lines
}

fn describe_loss(answer: &Answer<'_>, current: &Solution) -> String {
    let Answer { mdp, optimal, .. } = answer;
    if optimal.constrained.is_some() {
        let value = format_number(answer, current.start_value.unwrap_or(f64::NAN));
        return format!(
            "The current policy, which may violate the constraint, has the value {value} from the start"
        );
    }
    let (optimal_scores, current_scores) = (get_scores(optimal, 0), get_scores(current, 0));
    let losses = (0..mdp.states())
        .map(|state| (answer.compute_loss(optimal_scores[state], current_scores[state]), state));
    let Some((loss, state)) = losses.rev().max_by(|a, b| a.0.total_cmp(&b.0)).filter(|&(loss, _)| loss > 0.0)
    else {
        return "The current policy is optimal, to within the error bounds".into();
    };
    let unit = if optimal.gains.is_some() { " per step" } else { "" };
    format!(
        "The current policy loses up to {}{unit}, in state {}",
        format_number(answer, loss),
        mdp.state_names().name(state)
    )
}

fn write_rows(out: &mut dyn Write, answer: &Answer<'_>) -> Result<()> {
    let table = ResultTable::new(answer);
    let format_cell = |cell: Cell<'_>| match cell {
        Cell::Text(text) if let Some((end, _)) = text.char_indices().nth(MAX_NAME_LENGTH) => {
            format!("{}…", &text[..end])
        }
        Cell::Text(text) => text.into(),
        Cell::Index(index) => index.to_string(),
        Cell::Number(number) if number.is_nan() => String::new(),
        Cell::Number(number) => format_number(answer, number),
    };
    let mut rows = vec![table.columns.iter().map(|column| column.heading.clone()).collect()];
    rows.extend((0..table.row_count.min(MAX_ROWS)).map(|row| table.get_row(row).map(format_cell).collect()));
    let right_aligned: Vec<bool> = table.get_row(0).map(|cell| !matches!(cell, Cell::Text(_))).collect();
    write_table(out, &rows, &right_aligned)?;
    match table.row_count.saturating_sub(MAX_ROWS) {
        0 => Ok(()),
        count => writeln!(
            out,
            "… and {}; --out FILE and --json give them all",
            format_count(count as u64, "more row")
        ),
    }
}

/// Formats with as many decimals as the tolerance implies, or with an exponent if that would hide a small
/// number or spell out a huge one.
fn format_number(answer: &Answer<'_>, number: f64) -> String {
    let decimals = (-answer.query.tolerance.log10()).ceil().clamp(2.0, 15.0) as usize;
    let fixed_range = 10_f64.powi(3 - decimals as i32).min(0.1)..1e15;
    if number == 0.0 || fixed_range.contains(&number.abs()) {
        format!("{number:.decimals$}")
    } else {
        format!("{number:.3e}")
    }
}
