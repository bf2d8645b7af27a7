//! Tabular policies and action values as CSV files.

use std::borrow::Cow;
use std::path::Path;

use experiments::{Cell, DataTable};
use mdp_core::Legal;
use mdp_core::select::Choice;
use tabular::learn::Table;

use crate::error::{Error, Result};

/// One state with the values of its actions.
pub(crate) struct TableRow<'a> {
    pub state: Cow<'a, str>,
    /// The name of each action.
    pub actions: Vec<Cow<'a, str>>,
    pub values: &'a [f64],
}

/// Writes the columns `state`, `action` and `value`: for every action if `path` ends in `.values.csv`,
/// and otherwise for the greedy action. Values are multiplied by `sign`.
pub(crate) fn encode_table<'a>(
    rows: impl Iterator<Item = TableRow<'a>> + 'a,
    sign: f64,
    path: &Path,
) -> Result<Vec<u8>> {
    let name = path.to_string_lossy().to_lowercase();
    if !name.ends_with(".csv") {
        return Err(Error::Unsupported(format!(
            "cannot write `{}`: a tabular policy is exported as `.csv`, and its action values as `.values.csv`",
            path.display()
        )));
    }
    let has_all_actions = name.ends_with(".values.csv");
    let rows =
        rows.filter(|row| !row.values.is_empty()).flat_map(move |TableRow { state, actions, values }| {
            let greedy = Choice { values, legal: Legal::All, step: 0 }.first_best();
            let listed =
                actions.into_iter().enumerate().filter(move |&(index, _)| has_all_actions || index == greedy);
            // Adding zero turns −0 into 0.
            listed.map(move |(index, action)| {
                vec![Cell::Text(state.clone()), Cell::Text(action), Cell::Real(sign * values[index] + 0.0)]
            })
        });
    let table =
        DataTable { columns: ["state", "action", "value"].map(String::from).into(), rows: Box::new(rows) };
    let mut bytes = Vec::new();
    table.write_csv(&mut bytes).map_err(Error::output)?;
    Ok(bytes)
}

/// As [`encode_table`], with indices as names.
pub(crate) fn encode_numbered_table(table: &Table, path: &Path) -> Result<Vec<u8>> {
    let rows = table.values().chunks(table.actions()).enumerate().map(|(state, values)| TableRow {
        state: state.to_string().into(),
        actions: (0..values.len()).map(|action| action.to_string().into()).collect(),
        values,
    });
    encode_table(rows, 1.0, path)
}
