//! A table with a value for some state-action pairs.

use mdp_core::finite::FiniteMdp;

use crate::input::{ParseResult, Quoted, reject};
use crate::model::names::{find_index, require_index};
use crate::sheet::{NumberColumn, Sheet, is_missing_value};

/// The headings of the column of values.
const VALUE_HEADINGS: [&str; 3] = ["value", "heuristic", "actionvalue"];

/// What to do with a row whose state or action the model does not have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnknownNames {
    /// Fail, with the nearest known name.
    Reject,
    /// Skip the row, because the table is for another version of the model.
    Skip,
}

/// The contents of a table of action values.
#[derive(Clone, Debug, PartialEq)]
pub struct ActionValues {
    /// The value of each of the model's choices, or NaN where none is given.
    pub values: Vec<f64>,
    /// The number of rows whose state or action the model does not have.
    pub skipped_row_count: usize,
}

pub(in crate::model) fn is_value_table_heading(heading: &str) -> bool {
    ["state", "action"].contains(&heading) || VALUE_HEADINGS.contains(&heading)
}

pub(in crate::model) fn parse_action_values(
    sheet: &mut Sheet<'_>,
    mdp: &FiniteMdp,
    unknown_names: UnknownNames,
) -> ParseResult<ActionValues> {
    let state_column = sheet.header().require_column(&["state"])?;
    let action_column = sheet.header().find_column(&["action"])?;
    let mut numbers = NumberColumn::new(sheet.header(), sheet.header().require_column(&VALUE_HEADINGS)?);
    let look_up = |what, name: &str, names| match unknown_names {
        UnknownNames::Reject => require_index(what, name, names).map(Some),
        UnknownNames::Skip => Ok(find_index(name, names)),
    };
    // Each choice has an index into `amounts`, which are provisional until the whole column is read.
    let (mut indices, mut amounts) = (vec![None; mdp.choice_count()], Vec::new());
    let mut skipped_row_count = 0;
    sheet.for_each_row(|row| {
        let state_name = &*row.get_name(state_column)?;
        let Some(state) = look_up("state", state_name, mdp.state_names())? else {
            skipped_row_count += 1;
            return Ok(());
        };
        let mut choices = mdp.choices(state);
        if choices.is_empty() || is_missing_value(row.get_cell(numbers.column())?) {
            return Ok(());
        }
        if let Some(column) = action_column
            && !row.get_cell(column)?.is_empty()
        {
            let action_name = &*row.get_name(column)?;
            let action = look_up("action", action_name, mdp.action_names())?;
            match action.and_then(|action| mdp.choice(state, action)) {
                Some(choice) => choices = choice..choice + 1,
                None if unknown_names == UnknownNames::Skip => {
                    skipped_row_count += 1;
                    return Ok(());
                }
                None => reject!("state {} does not offer action {}", Quoted(state_name), Quoted(action_name)),
            }
        }
        for choice in choices {
            if indices[choice].replace(amounts.len()).is_some() {
                reject!("an action of state {} is given a second value", Quoted(state_name));
            }
        }
        amounts.push(numbers.parse_amount(row)?);
        Ok(())
    })?;
    numbers.resolve_separators(numbers.evidence(), &mut amounts)?;
    let values = indices.into_iter().map(|index| index.map_or(f64::NAN, |index| amounts[index])).collect();
    Ok(ActionValues { values, skipped_row_count })
}
