//! The transitions in a historian's export.

use std::path::Path;
use std::str::FromStr;

use agents::Log;
use export::SignalNames;
use expressions::{BoundExpression, Expression};
use files::Loader;
use formats::sheet::{Column, Header};
use formats::{ParseError, ParseResult, log};
use mdp_core::{Cancellation, Dimension, Legal, Note, Space, Status, Transition};

use super::report::find_range;
use crate::environment::Spaces;
use crate::error::{Error, Result};

/// An observation or an action in a log. It is parsed from `DEFINITION` or `DEFINITION=LOW:HIGH`.
#[derive(Clone, Debug, PartialEq)]
pub struct Signal {
    /// The heading of a column, or an expression of headings.
    pub definition: String,
    /// Its bounds. By default they are the lowest and the highest logged value.
    pub bounds: Option<Dimension>,
}

/// Which columns of a log mean what. Each is evaluated on the row at which a step starts.
#[derive(Clone, Debug, PartialEq)]
pub struct LogRequest {
    /// The controller's inputs.
    pub observations: Vec<Signal>,
    /// Its outputs, which are held until the next row.
    pub actions: Vec<Signal>,
    /// The heading of a column, or an expression of headings.
    pub reward: String,
    /// The heading of the times. By default it is `timestamp`, `datetime` or `time`, if there is one.
    pub time: Option<String>,
}

/// A log that has been read from a table with a row for each sample.
#[derive(Clone, Debug)]
pub struct LogFile {
    /// The transitions. An episode is truncated at a gap in the times and at a missing value.
    pub log: Log,
    /// The bounds of the signals.
    pub spaces: Spaces,
    /// The median interval between rows, if the log has times.
    pub sample_time: Option<f64>,
    /// What was skipped or assumed.
    pub notes: Vec<Note>,
    /// The definitions of the signals, and the sample time if it is in seconds.
    pub signal_names: SignalNames,
}

impl FromStr for Signal {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let split = text
            .rsplit_once('=')
            .and_then(|(definition, bounds)| Some((definition, bounds.split_once(':')?)));
        let Some((definition, (low, high))) = split else {
            return Ok(Self { definition: text.trim().into(), bounds: None });
        };
        match [low, high].map(|bound| bound.trim().parse::<f64>()) {
            [Ok(low), Ok(high)] if low < high && (high - low).is_finite() => {
                Ok(Self { definition: definition.trim().into(), bounds: Some(Dimension::new(low, high)) })
            }
            _ => Err(format!(
                "the bounds `{low}:{high}` must be two finite numbers, the lower first, such as 0:10"
            )),
        }
    }
}

impl LogFile {
    /// Reads the table at `path`, in any of the dialects of [`formats::sheet`].
    pub fn load(
        path: &Path,
        request: &LogRequest,
        loader: &Loader,
        cancellation: &Cancellation,
    ) -> Result<Self> {
        let signals = request.observations.iter().chain(&request.actions);
        let definitions: Vec<&str> =
            signals.map(|signal| &*signal.definition).chain([&*request.reward]).collect();
        let parsed: Vec<_> = definitions.iter().filter_map(|text| Expression::parse(text).ok()).collect();
        let names = parsed.iter().flat_map(Expression::get_names).map(String::as_str);
        let known_names: Vec<&str> = names.chain(definitions.iter().copied()).collect();

        let mut sources = Vec::new();
        let samples =
            log::read(path, loader, cancellation, &known_names, request.time.as_deref(), |header| {
                let mut columns = Vec::new();
                sources = definitions
                    .iter()
                    .map(|text| Source::bind(text, header, &mut columns))
                    .collect::<ParseResult<_>>()?;
                Ok(columns)
            })
            .map_err(|error| if error.is_cancelled() { Error::Cancelled } else { Error::input(error) })?;

        let log = collect_transitions(&samples, &mut sources, &definitions, request.observations.len())
            .map_err(|error| Error::input(error.in_file(path)))?;
        let spaces = Spaces {
            observation: build_space(&request.observations, |index| {
                find_range(log.iter().map(|transition| transition.observation[index]))
            }),
            action: build_space(&request.actions, |index| {
                find_range(log.iter().map(|transition| transition.action[index]))
            }),
        };
        let mut notes = Vec::new();
        if samples.incomplete_row_count > 0 {
            let (count, total) =
                (samples.incomplete_row_count, samples.incomplete_row_count + samples.lines.len());
            let message = format!("a value is missing in {count} of {total} rows, which were skipped");
            notes.push(Note::new("missing_values", message));
        }
        if samples.sample_time.is_none() {
            let message = "the log has no column of times, so its rows were taken as consecutive samples";
            notes.push(Note::new("no_time_column", message));
        }
        let list_names =
            |signals: &[Signal]| signals.iter().map(|signal| signal.definition.clone()).collect();
        let signal_names = SignalNames {
            observations: list_names(&request.observations),
            actions: list_names(&request.actions),
            sample_time: samples.sample_time.filter(|_| samples.has_timestamps),
        };
        Ok(Self { log, spaces, sample_time: samples.sample_time, notes, signal_names })
    }
}

/// How a signal follows from the selected columns of a row.
enum Source {
    Column(usize),
    Expression(Box<BoundExpression>),
}

impl Source {
    /// Adds the columns that `definition` needs to `columns`. An exact heading, such as `FIC-101`, is never
    /// read as an expression.
    fn bind(definition: &str, header: &Header, columns: &mut Vec<Column>) -> ParseResult<Self> {
        let mut select_column = |column| {
            columns.iter().position(|&selected| selected == column).unwrap_or_else(|| {
                columns.push(column);
                columns.len() - 1
            })
        };
        if let Some(column) = log::find_exact_signal(header, definition) {
            return Ok(Self::Column(select_column(column)));
        }
        let expression = Expression::parse(definition).map_err(|error| {
            let headings: Vec<_> =
                header.columns().map(|column| header.get_heading(column).to_owned()).collect();
            let headings = mdp_core::finite::format_name_list(&headings);
            header.build_error(format_args!(
                "`{definition}` is neither a heading ({headings}) nor an expression: {error}"
            ))
        })?;
        let suggest_braces = |error| {
            let mut headings = header.columns().map(|column| header.get_name(column));
            let is_split = |heading: &&str| {
                Expression::parse(heading)
                    .is_ok_and(|parsed| !parsed.get_names().iter().any(|name| name == heading))
                    && heading.contains(char::is_alphabetic)
                    && definition.contains(heading)
                    && !definition.contains(&format!("{{{heading}}}"))
            };
            headings.find(is_split).map_or(error, |heading| {
                header.build_error(format_args!(
                    "in `{definition}`, write the heading `{heading}` as `{{{heading}}}`"
                ))
            })
        };
        let bound = expression
            .bind(|name| log::require_signal(header, name).map(&mut select_column))
            .map_err(suggest_braces)?;
        Ok(Self::Expression(bound.into()))
    }

    fn evaluate(&mut self, cells: &[f64]) -> f64 {
        match self {
            Self::Column(index) => cells[*index],
            Self::Expression(expression) => expression.evaluate(cells),
        }
    }
}

/// `sources` and their `definitions` are those of the observations, then of the actions, then of the reward.
fn collect_transitions(
    samples: &log::Samples,
    sources: &mut [Source],
    definitions: &[&str],
    observation_length: usize,
) -> ParseResult<Log> {
    let reward_index = sources.len() - 1;
    let mut log = Log::new(observation_length, reward_index - observation_length);
    let (mut cells, mut previous, mut current) = (Vec::new(), Vec::new(), Vec::new());
    for (segment, row) in samples.segments.iter().flat_map(|rows| rows.clone().map(move |row| (rows, row))) {
        let build_error = |message: String| ParseError::new(message).at_line(samples.lines[row]);
        std::mem::swap(&mut previous, &mut current);
        cells.clear();
        cells.extend(samples.columns.iter().map(|values| values[row]));
        current.clear();
        current.extend(sources.iter_mut().map(|source| source.evaluate(&cells)));
        if let Some((definition, value)) =
            definitions.iter().zip(&current).find(|(_, value)| !value.is_finite())
        {
            return Err(build_error(format!("`{definition}` is {value}, but must be finite")));
        }
        if row > segment.start {
            log.push(Transition {
                observation: &previous[..observation_length],
                action: &previous[observation_length..reward_index],
                reward: previous[reward_index],
                next_observation: &current[..observation_length],
                next_legal: Legal::All,
                status: Status::new(false, row + 1 == segment.end),
            })
            .map_err(|error| build_error(error.to_string()))?;
        }
    }
    if log.count_transitions() == 0 {
        return Err(ParseError::new("the log has no two consecutive rows with all the selected values"));
    }
    Ok(log)
}

/// The given bounds of `signals`, or else their logged ranges. That of a constant is widened by a millionth.
fn build_space(signals: &[Signal], find_logged_range: impl Fn(usize) -> [f64; 2]) -> Space {
    let infer_bounds = |index| {
        let [low, high] = find_logged_range(index);
        let margin = if low < high { 0.0 } else { 1e-6 * low.abs().max(1.0) };
        Dimension::new(low - margin, high + margin)
    };
    let bounds = signals
        .iter()
        .enumerate()
        .map(|(index, signal)| signal.bounds.unwrap_or_else(|| infer_bounds(index)));
    Space::Continuous(bounds.collect())
}
