//! A table with the similarity of some states to others.

use std::collections::HashSet;

use mdp_core::finite::FiniteMdp;

use crate::input::{ParseResult, Quoted, reject};
use crate::model::names::require_index;
use crate::sheet::{NumberColumn, Sheet};

pub(in crate::model) fn is_similarity_heading(heading: &str) -> bool {
    ["state", "similarstate", "similarity"].contains(&heading)
}

pub(in crate::model) fn parse_similarity(
    sheet: &mut Sheet<'_>,
    mdp: &FiniteMdp,
) -> ParseResult<Vec<Vec<(usize, f64)>>> {
    let state_column = sheet.header().require_column(&["state"])?;
    let similar_column = sheet.header().require_column(&["similar_state"])?;
    let mut numbers = NumberColumn::new(sheet.header(), sheet.header().require_column(&["similarity"])?);
    let (mut seen_pairs, mut pairs, mut amounts) = (HashSet::new(), Vec::new(), Vec::new());
    sheet.for_each_row(|row| {
        let (name, similar_name) = (&*row.get_name(state_column)?, &*row.get_name(similar_column)?);
        let pair = (
            require_index("state", name, mdp.state_names())?,
            require_index("state", similar_name, mdp.state_names())?,
        );
        if !seen_pairs.insert(pair) {
            reject!("state {} is given a second similarity to {}", Quoted(name), Quoted(similar_name));
        }
        pairs.push(pair);
        amounts.push(numbers.parse_amount(row)?);
        Ok(())
    })?;
    numbers.resolve_separators(numbers.evidence(), &mut amounts)?;
    let mut neighbours = vec![Vec::new(); mdp.states()];
    for ((state, similar_state), similarity) in pairs.into_iter().zip(amounts) {
        neighbours[state].push((similar_state, similarity));
    }
    Ok(neighbours)
}
