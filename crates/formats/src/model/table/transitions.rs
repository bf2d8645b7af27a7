//! A table with one row for each outcome.

use std::borrow::Cow;
use std::collections::HashSet;

use mdp_core::Note;
use mdp_core::finite::{Builder, NamedRewards, Objective, Outcome, Rewards};

use super::columns::Columns;
use super::index_cache::IndexCache;
use super::name_checks::{self, FirstUse};
use super::other_columns::OtherColumns;
use crate::input::{ParseError, ParseResult, reject};
use crate::model::names::strip_zero_decimals;
use crate::model::parsed::{MAX_TRANSITIONS, ParsedModel};
use crate::sheet::{NumberColumn, Row, Sheet, is_missing_value};

pub(in crate::model) fn parse_transitions(sheet: &mut Sheet<'_>) -> ParseResult<ParsedModel> {
    let mut parser = TableParser::new(sheet)?;
    sheet.for_each_row(|row| parser.add_row(row))?;
    parser.add_rows_with_hash_names(sheet)?;
    parser.finish()
}

struct TableParser {
    columns: Columns,
    probabilities: NumberColumn,
    /// One for each of `columns.rewards`. The first one's amounts go to `builder`.
    rewards: Vec<(Objective, NumberColumn)>,
    /// The costs of a table that has both `reward` and `cost`.
    costs: Vec<f64>,
    others: OtherColumns,
    builder: Builder,
    state_cache: IndexCache,
    action_cache: IndexCache,
    /// By the builder's state index.
    first_uses: Vec<FirstUse>,
    row_count: usize,
    notes: Vec<Note>,
}

impl TableParser {
    fn new(sheet: &Sheet<'_>) -> ParseResult<Self> {
        let header = sheet.header();
        let mut notes = Vec::new();
        let columns = Columns::find(sheet, &mut notes)?;
        Ok(Self {
            probabilities: NumberColumn::new(header, columns.probability),
            rewards: columns
                .rewards
                .iter()
                .map(|&(objective, column)| (objective, NumberColumn::new(header, column)))
                .collect(),
            costs: Vec::new(),
            others: OtherColumns::new(header, &columns),
            builder: Builder::new(),
            state_cache: IndexCache::default(),
            action_cache: IndexCache::default(),
            first_uses: Vec::new(),
            row_count: 0,
            columns,
            notes,
        })
    }

    #[inline]
    fn add_row(&mut self, row: Row<'_>) -> ParseResult<()> {
        let state = &*row.get_name(self.columns.state)?;
        let action = &*row.get_name(self.columns.action)?;
        let terminal = self.columns.terminal.map_or(Ok(false), |column| row.get_flag(column))?;
        let next = self.get_next_state(row, state, terminal)?;
        let (probability, decimals) = self.probabilities.parse_probability(row)?;
        let mut amounts = [0.0; 2];
        for (amount, (objective, parser)) in amounts.iter_mut().zip(&mut self.rewards) {
            *amount = parser.parse_amount(row)?;
            // The opposite infinity forbids the action.
            if objective.convert(*amount) == f64::INFINITY {
                reject!("the `{}` is {amount}, but must be finite", objective.name());
            }
        }
        self.row_count += 1;
        if self.row_count > MAX_TRANSITIONS {
            reject!("the table is longer than the limit of {MAX_TRANSITIONS} rows");
        }
        if self.rewards.len() == 2 {
            self.costs.push(amounts[1]);
        }
        self.others.add_row(row);

        let state = self.intern_state(0, state, row.line);
        let first_use = &mut self.first_uses[state];
        if first_use.is_next_state {
            *first_use = FirstUse { is_next_state: false, line: row.line as u32 };
        }
        let next = self.intern_state(1, &next, row.line);
        let action = self.action_cache.get_index(0, action, |name| self.builder.action(name));
        self.builder
            .add(state, action, Outcome { next, probability, reward: amounts[0], terminal })
            .rounded_to(decimals);
        Ok(())
    }

    /// A terminal row without a next state stays in `state`.
    #[inline]
    fn get_next_state<'a>(&self, row: Row<'a>, state: &'a str, terminal: bool) -> ParseResult<Cow<'a, str>> {
        let is_new = |name| self.builder.state_names().number(name).is_none();
        let cell = row.get_cell(self.columns.next_state)?;
        if terminal && is_missing_value(cell) && is_new(cell) {
            return Ok(state.into());
        }
        // pandas writes a column of integers as floats if it has a blank.
        if let Some(integer) = strip_zero_decimals(cell)
            && state.parse::<i64>().is_ok()
            && is_new(cell)
        {
            return Ok(integer.into());
        }
        row.get_name(self.columns.next_state)
    }

    #[inline]
    fn intern_state(&mut self, cache_column: usize, name: &str, line: u64) -> usize {
        let state = self.state_cache.get_index(cache_column, name, |name| self.builder.state(name));
        if state == self.first_uses.len() {
            self.first_uses.push(FirstUse { is_next_state: true, line: line as u32 });
        }
        state
    }

    /// Adds the rows that begin with `#` but are not comments: all of them if there are no others, and
    /// otherwise those of states such as `#2`, provided that some row leads to such a state.
    fn add_rows_with_hash_names(&mut self, sheet: &Sheet<'_>) -> ParseResult<()> {
        let Columns { state, next_state, probability, .. } = self.columns;
        let get_name = |row: Row<'_>, column| row.get_name(column).unwrap_or_default().into_owned();
        let has_digits = |cell: &str| cell.contains(|character: char| character.is_ascii_digit());
        let rows = sheet.comment_rows().filter(|row| row.get_cell(probability).is_ok_and(has_digits));
        let next_names: HashSet<String> = rows.clone().map(|row| get_name(row, next_state)).collect();
        let names = self.builder.state_names();
        let is_used = |name: &str| next_names.contains(name) || names.number(name).is_some();
        let is_used_hash_name = |name: &str| name.starts_with('#') && is_used(name);
        let has_hash_names = rows.clone().any(|row| is_used_hash_name(&get_name(row, state)));
        let is_data = |row: &Row<'_>| {
            let name = get_name(*row, state);
            if has_hash_names {
                is_used_hash_name(&name) || !is_used(name.trim_prefix('#').trim_start())
            } else {
                self.row_count == 0
            }
        };
        let data_rows: Vec<Row<'_>> = rows.filter(is_data).collect();
        data_rows.into_iter().try_for_each(|row| self.add_row(row).map_err(|error| error.at_line(row.line)))
    }

    fn finish(self) -> ParseResult<ParsedModel> {
        let Self { probabilities, rewards, mut costs, others, mut builder, first_uses, mut notes, .. } = self;
        let evidence = rewards
            .iter()
            .fold(probabilities.evidence(), |evidence, (_, parser)| evidence | parser.evidence());
        if let Some((objective, parser)) = rewards.first() {
            parser.resolve_separators(evidence, builder.objective(*objective).rewards_mut())?;
        }
        if let Some((objective, parser)) = rewards.get(1) {
            parser.resolve_separators(evidence, &mut costs)?;
            builder.add_rewards(objective.name(), costs);
        }
        others.finish(evidence, &mut builder, &mut notes)?;
        builder.renumber();
        let mut arrays = builder.into_arrays().map_err(ParseError::new)?;
        if rewards.len() != 1 {
            let first_rewards = std::mem::replace(&mut arrays.rewards, Rewards::Absent);
            if let Some((objective, _)) = rewards.first() {
                arrays
                    .named_rewards
                    .insert(0, NamedRewards { name: objective.name().into(), rewards: first_rewards });
            }
        }
        name_checks::check_names(&arrays, &first_uses)?;
        Ok(ParsedModel { arrays, discount: None, notes })
    }
}
