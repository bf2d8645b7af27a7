//! A table with the action to take in each state.

use mdp_core::finite::FiniteMdp;

use crate::input::{ParseResult, Quoted, reject};
use crate::model::names::{find_index, require_index};
use crate::sheet::{Row, Sheet, is_missing_value};

pub(in crate::model) fn parse_policy(
    sheet: &mut Sheet<'_>,
    mdp: &FiniteMdp,
) -> ParseResult<Vec<Option<usize>>> {
    let state_column = sheet.header().require_column(&["state"])?;
    let action_column = sheet.header().require_column(&["action"])?;
    let mut policy = vec![None; mdp.states()];
    let mut add_row = |row: Row<'_>| {
        let state_name = &*row.get_name(state_column)?;
        let state = require_index("state", state_name, mdp.state_names())?;
        let cell = row.get_cell(action_column)?;
        if mdp.choices(state).is_empty()
            || is_missing_value(cell) && find_index(cell, mdp.action_names()).is_none()
        {
            return Ok(());
        }
        let action = require_index("action", &row.get_name(action_column)?, mdp.action_names())?;
        if mdp.choice(state, action).is_none() {
            reject!("state {} does not offer action {}", Quoted(state_name), Quoted(cell));
        }
        if *policy[state].get_or_insert(action) != action {
            reject!("state {} is given a second, different action", Quoted(state_name));
        }
        Ok(())
    };
    sheet.for_each_row(&mut add_row)?;
    for row in sheet.comment_rows() {
        if row
            .get_name(state_column)
            .is_ok_and(|name| name.starts_with('#') && mdp.state_names().number(&name).is_some())
        {
            add_row(row).map_err(|error| error.at_line(row.line))?;
        }
    }
    for (state, action) in policy.iter_mut().enumerate() {
        if let &[only_action] = mdp.legal_actions(state) {
            *action = Some(only_action);
        }
    }
    Ok(policy)
}
