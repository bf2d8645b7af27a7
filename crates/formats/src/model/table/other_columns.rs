//! Columns with any other heading: a named reward if every cell is a number, and otherwise ignored.

use mdp_core::Note;
use mdp_core::finite::{Builder, format_name_list};

use super::columns::Columns;
use crate::input::{ParseError, ParseResult, Quoted};
use crate::sheet::{Column, Header, NumberColumn, Row, SeparatorEvidence};

/// Further numeric columns are ignored, which bounds the memory of a very wide table.
const MAX_NAMED_REWARDS: usize = 64;
const TEXT_HEADINGS: [&str; 7] = ["note", "comment", "remark", "description", "source", "label", "reason"];

pub(super) struct OtherColumns(Vec<OtherColumn>);

struct OtherColumn {
    name: String,
    parser: NumberColumn,
    /// The amounts so far, or why the column is not a reward.
    amounts: ParseResult<Vec<f64>>,
    /// In a comma-separated file, the reward column on the left, whose unquoted `1,200` would spill here.
    spill_source: Option<Column>,
    /// The error for the first row that looks like such a number.
    spill_error: Option<ParseError>,
    is_text: bool,
}

impl OtherColumns {
    pub(super) fn new(header: &Header, columns: &Columns) -> Self {
        let mut others: Vec<OtherColumn> = Vec::new();
        for column in header.columns().filter(|&column| !columns.contains(column)) {
            let name = header.get_name(column);
            let is_text = TEXT_HEADINGS.contains(&name.to_lowercase().trim_suffix('s'));
            let is_reward = !is_text
                && !name.is_empty()
                && others.len() < MAX_NAMED_REWARDS
                && others.iter().all(|other| other.name != name);
            let left_reward =
                columns.rewards.iter().map(|&(_, reward)| reward).find(|reward| reward.0 + 1 == column.0);
            others.push(OtherColumn {
                name: name.into(),
                parser: NumberColumn::new(header, column),
                amounts: if is_reward { Ok(Vec::new()) } else { Err(ParseError::new("")) },
                spill_source: left_reward.filter(|_| header.delimiter() == b','),
                spill_error: None,
                is_text,
            });
        }
        Self(others)
    }

    #[inline]
    pub(super) fn add_row(&mut self, row: Row<'_>) {
        self.0.iter_mut().for_each(|other| other.add_row(row));
    }

    /// Adds the numeric columns to `builder`, and describes all columns in `notes`.
    pub(super) fn finish(
        self,
        evidence: SeparatorEvidence,
        builder: &mut Builder,
        notes: &mut Vec<Note>,
    ) -> ParseResult<()> {
        let mut reward_names = Vec::new();
        let mut ignored_names = Vec::new();
        for OtherColumn { name, parser, amounts, spill_error, .. } in self.0 {
            let amounts = amounts
                .and_then(|mut amounts| parser.resolve_separators(evidence, &mut amounts).map(|()| amounts));
            match (amounts, spill_error) {
                (Ok(amounts), _) => {
                    builder.add_rewards(&name, amounts);
                    reward_names.push(name);
                }
                (Err(_), Some(error)) => return Err(error),
                (Err(cause), None) if cause.line().is_some() => {
                    notes.push(Note::new(
                        "ignored_columns",
                        format!("column {} is ignored ({cause})", Quoted(&name)),
                    ));
                }
                (Err(_), None) => ignored_names.push(name),
            }
        }
        if !ignored_names.is_empty() {
            notes.push(Note::new(
                "ignored_columns",
                format!("ignored columns: {}", format_name_list(ignored_names)),
            ));
        }
        if !reward_names.is_empty() {
            let names = format_name_list(reward_names);
            let message =
                format!("numeric columns that count only as an `objective` or a `constraint`: {names}");
            notes.push(Note::new("unused_rewards", message));
        }
        Ok(())
    }
}

impl OtherColumn {
    fn add_row(&mut self, row: Row<'_>) {
        if self.spill_error.is_none() {
            self.spill_error = self.detect_spill(row);
        }
        let Ok(amounts) = &mut self.amounts else { return };
        match self.parser.parse_amount(row) {
            Ok(amount) if amount.is_finite() => amounts.push(amount),
            Ok(amount) => {
                self.amounts = Err(ParseError::new(format_args!("{amount} is not finite")).at_line(row.line))
            }
            // A column that begins with text needs no explanation.
            Err(error) if amounts.is_empty() => self.amounts = Err(error),
            Err(error) => self.amounts = Err(error.at_line(row.line)),
        }
    }

    fn detect_spill(&self, row: Row<'_>) -> Option<ParseError> {
        let left = row.get_cell(self.spill_source?).ok()?;
        let right = row.get_cell(self.parser.column()).ok()?;
        let digit_count = right.bytes().take_while(u8::is_ascii_digit).count();
        let is_spill = left.ends_with(|last: char| last.is_ascii_digit())
            && !left.contains(['.', ','])
            && (digit_count == 3 || digit_count > 0 && self.is_text)
            && !right.contains(char::is_alphabetic);
        is_spill.then(|| {
            let message = format_args!(
                "cannot tell whether {} is one number or continues in column {}; write it without a comma, or \
                 remove that column",
                Quoted(&format!("{left},{right}")),
                Quoted(&self.name)
            );
            ParseError::new(message).at_line(row.line)
        })
    }
}
