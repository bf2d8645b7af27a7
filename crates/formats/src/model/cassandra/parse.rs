//! The statements of a file.

use mdp_core::finite::{Names, Objective};

use super::tables::{Distributions, Entry, Fill, IndexPattern, RewardTable, normalise_row};
use super::tokens::{Tokens, describe_token};
use crate::input::{self, ParseResult, Quoted, reject};
use crate::model::names::require_index;
use crate::model::parsed::{ReadOptions, check_discount};
use crate::sheet::count_decimals;

/// The maximum number of states, actions or observations.
const MAX_ITEMS: usize = 10_000_000;
/// The maximum number of rows, and of entries, to which `T` or `O` may expand.
pub(super) const MAX_ENTRIES: usize = 50_000_000;

/// What a file states.
#[derive(Default)]
pub(super) struct Description {
    pub discount: Option<f64>,
    pub objective: Option<Objective>,
    pub states: Names,
    pub actions: Names,
    pub observations: Names,
    /// Empty if the start is uniform.
    pub start: Vec<Entry>,
    pub transitions: Distributions,
    pub observation_model: Distributions,
    pub rewards: RewardTable,
}

pub(super) fn parse_description(text: &str, options: &ReadOptions) -> ParseResult<Description> {
    let mut parser =
        Parser { tokens: Tokens::new(text), file: Description::default(), is_in_body: false, options };
    while !parser.tokens.peek().is_empty() {
        options.cancellation.check()?;
        parser.parse_statement().map_err(|error| error.at_line(parser.tokens.line))?;
    }
    parser.check_preamble()?;
    Ok(parser.file)
}

struct Parser<'a> {
    tokens: Tokens<'a>,
    file: Description,
    /// Whether the preamble has ended.
    is_in_body: bool,
    options: &'a ReadOptions,
}

impl Parser<'_> {
    fn parse_statement(&mut self) -> ParseResult<()> {
        let keyword = self.tokens.take();
        let is = |word: &str| keyword.eq_ignore_ascii_case(word);
        let subset = ["include", "exclude"].into_iter().find(|word| is("start") && self.tokens.accept(word));
        if keyword.parse::<f64>().is_ok() {
            reject!("the number {} is one more than its statement takes", Quoted(keyword));
        }
        if !self.tokens.accept(":") {
            reject!("expected a keyword and a colon, such as `T:`, but found {}", Quoted(keyword));
        }
        if is("T") || is("O") || is("R") || is("start") {
            self.check_preamble()?;
            self.is_in_body = true;
        }
        let is_repeated = is("discount") && self.file.discount.is_some()
            || is("values") && self.file.objective.is_some()
            || is("start") && !self.file.start.is_empty();
        match keyword.as_bytes() {
            b"T" | b"t" => self.parse_distribution(false)?,
            b"O" | b"o" => self.parse_distribution(true)?,
            b"R" | b"r" => self.parse_rewards()?,
            _ if is_repeated && self.is_in_body => reject!("`{keyword}:` is stated twice"),
            _ if is("start") => self.file.start = self.parse_start(subset)?,
            _ if is("discount") => {
                self.file.discount = Some(check_discount(self.tokens.take_number(0, 1)?.0)?)
            }
            _ if is("values") => self.file.objective = Some(self.parse_objective()?),
            _ if is("states") => parse_names(&mut self.tokens, "states", &mut self.file.states)?,
            _ if is("actions") => parse_names(&mut self.tokens, "actions", &mut self.file.actions)?,
            _ if is("observations") => {
                parse_names(&mut self.tokens, "observations", &mut self.file.observations)?
            }
            _ => reject!(
                "{} is none of discount, values, states, actions, observations, start, T, O and R",
                Quoted(keyword)
            ),
        }
        Ok(())
    }

    fn check_preamble(&self) -> ParseResult<()> {
        match (self.file.states.count(), self.file.actions.count()) {
            (0, _) | (_, 0) => reject!("the file must begin by declaring its `states:` and `actions:`"),
            (state_count, action_count) if state_count.saturating_mul(action_count) > MAX_ENTRIES => {
                reject!("{state_count} states × {action_count} actions are above the limit of {MAX_ENTRIES}")
            }
            _ => Ok(()),
        }
    }

    fn parse_objective(&mut self) -> ParseResult<Objective> {
        let word = self.tokens.take();
        match word.to_lowercase().as_str() {
            "reward" | "rewards" => Ok(Objective::Reward),
            "cost" | "costs" => Ok(Objective::Cost),
            _ => reject!("expected `reward` or `cost`, but found {}", describe_token(word)),
        }
    }

    /// Parses a distribution, `uniform`, or the states to `include` or `exclude`. Empty means uniform.
    fn parse_start(&mut self, subset: Option<&str>) -> ParseResult<Vec<Entry>> {
        let states = &self.file.states;
        let items = self.tokens.take_list();
        let weights: Option<Vec<f64>> = items.iter().map(|item| item.parse().ok()).collect();
        match (subset, &items[..], weights) {
            // Keywords are lower case, so `Uniform` may be a state.
            (None, [word], _) if word.eq_ignore_ascii_case("uniform") && states.number(word).is_none() => {
                return Ok(Vec::new());
            }
            (Some("include"), _, _) if items.contains(&"*") => return Ok(Vec::new()),
            (None, _, Some(weights)) if weights.len() != 1 || states.count() == 1 && weights[0] > 0.0 => {
                let build_entry = |column: usize| Entry {
                    column,
                    probability: weights[column],
                    decimals: count_decimals(items[column], false),
                };
                let mut entries: Vec<Entry> =
                    (0..items.len()).map(build_entry).filter(|entry| entry.probability != 0.0).collect();
                let is_valid = weights.len() == states.count() && weights.iter().all(|&weight| weight >= 0.0);
                if !is_valid || normalise_row(&mut entries, self.options.rescale).is_err() {
                    reject!("`start:` takes one state, or {} probabilities that sum to 1", states.count());
                }
                return Ok(entries);
            }
            _ => {}
        }
        let mut selected =
            items.iter().map(|item| resolve_index("state", item, states)).collect::<ParseResult<Vec<_>>>()?;
        selected.sort_unstable();
        selected.dedup();
        if subset == Some("exclude") {
            selected = (0..states.count()).filter(|state| selected.binary_search(state).is_err()).collect();
        }
        if selected.is_empty() {
            reject!("`start` leaves no state to start in");
        }
        Ok(selected.iter().map(|&state| Entry::exact(state, 1.0 / selected.len() as f64)).collect())
    }

    /// Parses one entry, one row or a matrix of `T`, or with `is_observation` of `O`.
    fn parse_distribution(&mut self, is_observation: bool) -> ParseResult<()> {
        let Self { tokens, file, options, .. } = self;
        let (what, targets, table) = match is_observation {
            true => ("observation", &file.observations, &mut file.observation_model),
            false => ("state", &file.states, &mut file.transitions),
        };
        let (state_count, column_count) = (file.states.count(), targets.count());
        if column_count == 0 {
            reject!("`O:` needs `observations:` to be declared first");
        }
        let action = parse_pattern(tokens, "action", &file.actions)?;
        let state = tokens.accept(":").then(|| parse_pattern(tokens, "state", &file.states)).transpose()?;
        let rows = [action, state.flatten()];
        if tokens.accept(":") {
            let column = parse_pattern(tokens, what, targets)?;
            tokens.accept(":"); // POMDPFiles.jl writes one here.
            let entry = parse_probability(tokens, 0, 1)?;
            match column {
                Some(column) => table.set_entry(rows, Entry { column, ..entry }),
                None => table.fill_rows(rows, Fill::Constant(entry)),
            }
        } else if tokens.accept("uniform") {
            table.fill_rows(rows, Fill::Constant(Entry::exact(0, 1.0 / column_count as f64)));
        } else if column_count == state_count && tokens.accept("identity") {
            table.fill_rows(rows, Fill::Identity);
        } else if !is_observation && tokens.accept("reset") {
            table.fill_rows(rows, Fill::Reset);
        } else {
            let row_count = if state.is_some() { 1 } else { state_count };
            for row in 0..row_count {
                options.cancellation.check()?;
                let mut entries = Vec::new();
                for column in 0..column_count {
                    let entry =
                        parse_probability(tokens, row * column_count + column, row_count * column_count)?;
                    entries.extend((entry.probability > 0.0).then_some(Entry { column, ..entry }));
                }
                table.fill_rows([action, state.unwrap_or(Some(row))], Fill::Listed(entries));
            }
        }
        Ok(())
    }

    /// Parses `R`. The numbers run over the dimensions that have no pattern, the last one fastest.
    fn parse_rewards(&mut self) -> ParseResult<()> {
        let Self { tokens, file, options, .. } = self;
        let dimensions = [
            ("action", &file.actions),
            ("state", &file.states),
            ("state", &file.states),
            ("observation", &file.observations),
        ];
        let dimension_count = if file.observations.count() == 0 { 3 } else { 4 };
        let mut patterns = [None; 4];
        let mut pattern_count = 0;
        while pattern_count == 0 || tokens.accept(":") {
            // A colon may precede the value, and an MDP may have `*` for the observation.
            if pattern_count == 4 || pattern_count == dimension_count && !tokens.peek().starts_with('*') {
                break;
            }
            let (what, names) = dimensions[pattern_count];
            patterns[pattern_count] = parse_pattern(tokens, what, names)?;
            pattern_count += 1;
        }
        let get_size = |dimension: usize| dimensions[dimension].1.count();
        let value_count = (pattern_count..dimension_count).map(get_size).fold(1, usize::saturating_mul);
        for index in 0..value_count {
            options.cancellation.check()?;
            let mut quotient = index;
            for dimension in (pattern_count..dimension_count).rev() {
                patterns[dimension] = Some(quotient % get_size(dimension));
                quotient /= get_size(dimension);
            }
            file.rewards.set_reward(patterns, tokens.take_number(index, value_count)?.0);
        }
        Ok(())
    }
}

/// Parses a count or a list of names into `names`.
fn parse_names(tokens: &mut Tokens<'_>, what: &str, names: &mut Names) -> ParseResult<()> {
    if names.count() > 0 {
        reject!("the {what} are declared twice");
    }
    *names = match &tokens.take_list()[..] {
        [] => reject!("`{what}:` takes a count or a list of names"),
        [count] if count.parse::<f64>().is_ok_and(f64::is_finite) => {
            Names::numbered(input::parse_size(&format!("the number of {what}"), count, MAX_ITEMS)?)
        }
        items => {
            let listed = Names::from_iter(items);
            if let Some((_, name)) =
                items.iter().enumerate().find(|&(index, name)| listed.number(name) != Some(index))
            {
                reject!("{} is listed twice among the {what}", Quoted(name));
            }
            listed
        }
    };
    Ok(())
}

fn parse_pattern(tokens: &mut Tokens<'_>, what: &str, names: &Names) -> ParseResult<IndexPattern> {
    if let Some(index) = names.number(tokens.peek()) {
        tokens.take();
        return Ok(Some(index));
    }
    match tokens.take_prefix() {
        "*" => Ok(None),
        token => resolve_index(what, token, names).map(Some),
    }
}

/// Resolves a name, or else an index.
fn resolve_index(what: &str, token: &str, names: &Names) -> ParseResult<usize> {
    match names.number(token).or_else(|| token.parse().ok()) {
        Some(index) if index < names.count() => Ok(index),
        Some(index) => reject!("there is no {what} {index}: there are {}, numbered from 0", names.count()),
        None if token.is_empty() => reject!("the file ends where the {what} should be"),
        None => require_index(what, token, names),
    }
}

fn parse_probability(tokens: &mut Tokens<'_>, index: usize, count: usize) -> ParseResult<Entry> {
    let (probability, digits) = tokens.take_number(index, count)?;
    // A smaller negative number is round-off, as in `1 - 0.9 - 0.1`.
    if probability < -f64::from(f32::EPSILON) {
        reject!("the probability {probability} is negative");
    }
    Ok(Entry { column: 0, probability, decimals: count_decimals(digits, false) })
}
