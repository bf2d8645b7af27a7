//! The meaning of a transition table's columns.

use mdp_core::Note;
use mdp_core::finite::Objective;

use crate::input::{ParseResult, Quoted};
use crate::model::terminal_names::{TerminalName, classify_terminal_name};
use crate::sheet::{Column, Sheet};

/// Whether a normalised heading identifies the header row.
pub(in crate::model) fn is_known_heading(key: &str) -> bool {
    ["state", "action", "nextstate", "probability", "prob", "reward", "cost", "terminal"].contains(&key)
}

pub(super) struct Columns {
    pub state: Column,
    pub action: Column,
    pub next_state: Column,
    pub probability: Column,
    /// The columns headed `reward` and `cost`, in that order.
    pub rewards: Vec<(Objective, Column)>,
    pub terminal: Option<Column>,
}

impl Columns {
    pub(super) fn find(sheet: &Sheet<'_>, notes: &mut Vec<Note>) -> ParseResult<Self> {
        let header = sheet.header();
        let mut columns = Self {
            state: header.require_column(&["state"])?,
            action: header.require_column(&["action"])?,
            next_state: header.require_column(&["next_state"])?,
            probability: header.require_column(&["probability", "prob", "probabilities"])?,
            rewards: Vec::new(),
            terminal: header.find_column(&["terminal", "terminated", "is_terminal", "done"])?,
        };
        for objective in [Objective::Reward, Objective::Cost] {
            columns
                .rewards
                .extend(header.find_column(&[objective.name()])?.map(|column| (objective, column)));
        }
        if columns.rewards.is_empty() {
            header.check_spelling("reward")?;
            header.check_spelling("cost")?;
        }
        if columns.terminal.is_none() {
            columns.terminal = columns.infer_terminal_column(sheet)?;
            match columns.terminal {
                Some(column) => {
                    let message =
                        format!("column {} is read as `terminal`", Quoted(header.get_heading(column)));
                    notes.push(Note::new("terminal_column", message));
                }
                None => header.check_spelling("terminal")?,
            }
        }
        Ok(columns)
    }

    pub(super) fn contains(&self, column: Column) -> bool {
        [self.state, self.action, self.next_state, self.probability].contains(&column)
            || self.terminal == Some(column)
            || self.rewards.iter().any(|&(_, reward)| reward == column)
    }

    /// Finds a Boolean column whose heading is a synonym of `terminal`. Fails on one that only might be.
    fn infer_terminal_column(&self, sheet: &Sheet<'_>) -> ParseResult<Option<Column>> {
        let header = sheet.header();
        let is_boolean = |column| {
            let mut rows = sheet
                .sample_rows()
                .filter(|row| row.get_cell(self.action).is_ok_and(|cell| !cell.is_empty()));
            rows.all(|row| {
                row.get_flag(column).is_ok()
                    || row.get_cell(column).is_ok_and(|cell| cell == header.get_heading(column))
            })
        };
        let candidates: Vec<_> = header
            .columns()
            .filter(|&column| !self.contains(column))
            .filter_map(|column| Some((column, classify_terminal_name(header.get_name(column))?)))
            .filter(|&(column, _)| is_boolean(column))
            .collect();
        match candidates[..] {
            [] => Ok(None),
            [(column, TerminalName::Synonym)] => Ok(Some(column)),
            [(column, _), ..] => Err(header.build_error(format_args!(
                "cannot tell whether column {} marks the rows that terminate the episode; if so, head it \
                 `terminal`; if not, add an empty `terminal` column",
                Quoted(header.get_heading(column))
            ))),
        }
    }
}
