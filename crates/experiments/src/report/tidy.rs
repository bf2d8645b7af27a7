//! Tidy tables: one observation per row and one variable per column.

use std::borrow::Cow;
use std::io::{self, Write};

use itertools::{Itertools, chain};
use serde::Serialize;
use serde_json::Value;

use super::escape::cell_text;
use crate::group::Group;
use crate::record::MetricKind;
use crate::results::{AdjustedComparison, ProblemResults, Results};
use crate::stats::Estimate;
use crate::variant::Variant;

const SUMMARY_COLUMNS: &str = "measure runs failed censored mean mean_low mean_high median iqm iqm_low iqm_high \
    success_rate success_rate_low success_rate_high failure_rate failure_rate_low failure_rate_high \
    mean_is_lower_bound median_is_lower_bound iqm_is_lower_bound test statistic p p_adjusted";

/// The contents of one of an experiment's CSV files.
///
/// Each row begins with the problem, the agent and each setting that some case varies.
pub struct DataTable<'a> {
    /// The names of the columns.
    pub columns: Vec<String>,
    /// The rows, which are computed on demand.
    pub rows: Box<dyn Iterator<Item = Vec<Cell<'a>>> + 'a>,
}

/// One value in a [`DataTable`]. It serialises as the value alone.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Cell<'a> {
    /// No value.
    Missing,
    /// A truth value.
    Bool(bool),
    /// A count, an index or a seed.
    Integer(u64),
    /// A measurement or a statistic.
    Real(f64),
    /// A name or a message.
    Text(Cow<'a, str>),
}

impl Results {
    /// One row per run. A failed run has its message and no metrics.
    pub fn tabulate_runs(&self) -> DataTable<'_> {
        let problems = self.split_by_problem();
        let metrics = problems.iter().flat_map(|results| &results.metrics);
        let names: Vec<&str> = metrics.clone().map(|&(name, _)| name).unique().collect();
        let times = metrics.filter(|(_, kind)| *kind == MetricKind::TimeToGoal);
        let time_names: Vec<&str> = times.map(|&(name, _)| name).unique().collect();
        let columns = chain!(
            ["run", "seed"].map(String::from),
            names.iter().map(|name| format_column(name)),
            time_names.iter().map(|name| format_column(name) + "_censored"),
            ["failure".into()],
        );
        let columns = columns.collect();
        let runs = self.groups.iter().flat_map(|group| (0..).zip(&group.runs).map(move |run| (group, run)));
        let rows = runs.map(move |(group, (index, run))| {
            let find_outcome = |name: &str| run.record.as_ref().ok()?.outcome(name);
            let cells = chain!(
                [Cell::Integer(index), Cell::Integer(run.seed)],
                names.iter().map(|name| find_outcome(name).map(|outcome| outcome.value()).into()),
                time_names.iter().map(|name| find_outcome(name).map(|outcome| outcome.is_censored()).into()),
                [run.record.as_ref().err().map(String::as_str).into()],
            );
            (&group.variant, cells.collect())
        });
        self.build_table(columns, rows)
    }

    /// One row for each metric of each variant.
    pub fn tabulate_summary(&self) -> DataTable<'_> {
        let mut rows = Vec::new();
        for results in self.split_by_problem() {
            let ProblemResults { groups, metrics, .. } = &results;
            let comparisons =
                metrics.iter().map(|(name, _)| results.compare_with_baseline(name)).collect_vec();
            for (index, group) in groups.iter().enumerate() {
                for (&(name, kind), comparisons) in metrics.iter().zip(&comparisons) {
                    rows.push((&group.variant, build_summary_row(group, name, kind, comparisons[index])));
                }
            }
        }
        self.build_table(SUMMARY_COLUMNS.split(' ').map(String::from).collect(), rows.into_iter())
    }

    /// One row for each episode of each run.
    pub fn tabulate_curves(&self) -> DataTable<'_> {
        let curves = self.groups.iter().flat_map(Group::records).flat_map(|record| &record.curves);
        let names: Vec<&String> = curves.map(|(name, _)| name).unique().collect();
        let columns =
            chain!(["run", "episode"].map(String::from), names.iter().map(|name| format_column(name)));
        let columns = columns.collect();
        let runs = self.groups.iter().flat_map(|group| (0..).zip(&group.runs).map(move |run| (group, run)));
        let rows = runs.flat_map(move |(group, (index, run))| {
            let find_curve = |name: &str| run.record.as_ref().ok()?.values(name);
            let curves: Vec<&[f64]> = names.iter().map(|name| find_curve(name).unwrap_or_default()).collect();
            let episode_count = curves.iter().map(|curve| curve.len()).max().unwrap_or(0);
            (0..episode_count).map(move |episode| {
                let values = curves.iter().map(|curve| curve.get(episode).copied().into());
                (&group.variant, chain!([Cell::Integer(index), (episode + 1).into()], values).collect())
            })
        });
        self.build_table(columns, rows)
    }

    /// Puts the columns that identify a variant before `columns`.
    fn build_table<'a>(
        &'a self,
        columns: Vec<String>,
        rows: impl Iterator<Item = (&'a Variant, Vec<Cell<'a>>)> + 'a,
    ) -> DataTable<'a> {
        const NAME_COLUMNS: [&str; 2] = ["problem", "agent"];
        let keys = self.groups.iter().flat_map(|group| group.variant.changes.keys()).unique().collect_vec();
        let setting_columns = keys.iter().map(|&key| {
            let is_taken = columns.contains(key) || NAME_COLUMNS.contains(&key.as_str());
            if is_taken { format!("setting_{key}") } else { key.clone() }
        });
        let columns = chain!(NAME_COLUMNS.map(String::from), setting_columns, columns.clone()).collect();
        let rows = rows.map(move |(variant, cells)| {
            let settings =
                keys.iter().map(|&key| variant.changes.get(key).or_else(|| variant.find_setting(key)));
            let names = [variant.problem.as_str(), variant.agent.as_str()];
            chain!(names.map(Cell::from), settings.map(Cell::from), cells).collect()
        });
        DataTable { columns, rows: Box::new(rows) }
    }
}

/// The cells under [`SUMMARY_COLUMNS`].
fn build_summary_row<'a>(
    group: &Group,
    name: &str,
    kind: MetricKind,
    comparison: Option<AdjustedComparison>,
) -> Vec<Cell<'a>> {
    let convert_estimate = |estimate: Option<Estimate>| {
        let find_limit = |side: usize| Some(estimate?.interval?[side]);
        [estimate.map(|estimate| estimate.value), find_limit(0), find_limit(1)].map(Cell::from)
    };
    let summary = group.summary(name);
    let [mean, median, iqm] =
        summary.map_or_default(|all| [all.mean, all.median, all.interquartile_mean].map(Some));
    let times = summary.filter(|_| kind == MetricKind::TimeToGoal);
    let test = comparison.map(|adjusted| adjusted.comparison);
    chain!(
        [Cell::Text(format_column(name).into()), group.runs.len().into(), group.failures().into()],
        [times.map(|times| times.censored).into()],
        convert_estimate(mean),
        [median.map(|median| median.value).into()],
        convert_estimate(iqm),
        convert_estimate(times.map(|times| times.success_rate)),
        convert_estimate(group.failure_rate()),
        [mean, median, iqm].map(|estimate| estimate.map(|estimate| estimate.at_least).into()),
        [test.map(|test| test.test.name()).into(), test.map(|test| test.statistic).into()],
        [test.map(|test| test.p).into(), comparison.map(|adjusted| adjusted.adjusted_p).into()],
    )
    .collect()
}

fn format_column(metric: &str) -> String {
    metric.replace(' ', "_")
}

impl DataTable<'_> {
    /// Writes the table as CSV. A missing value is written as an empty field, which pandas and R both understand.
    pub fn write_csv(self, sink: &mut dyn Write) -> io::Result<()> {
        // Fields that contain the comment character are quoted. Some spreadsheets split at semicolons.
        let mut writer = csv::WriterBuilder::new().comment(Some(b';')).from_writer(sink);
        writer.write_record(self.columns.iter().map(|column| cell_text(column).into_owned()))?;
        let mut field = Vec::new();
        for row in self.rows {
            for cell in row {
                field.clear();
                match cell {
                    Cell::Missing => {}
                    Cell::Bool(value) => write!(field, "{value}")?,
                    Cell::Integer(value) => write!(field, "{value}")?,
                    Cell::Real(value) => write!(field, "{value}")?,
                    Cell::Text(text) => field.extend(cell_text(&text).as_bytes()),
                }
                writer.write_field(&field)?;
            }
            writer.write_record(None::<&[u8]>)?;
        }
        writer.flush()
    }
}

impl<'a, T: Into<Cell<'a>>> From<Option<T>> for Cell<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Missing, Into::into)
    }
}

impl From<bool> for Cell<'_> {
    fn from(value: bool) -> Self {
        Self::Bool(value)
    }
}

impl From<usize> for Cell<'_> {
    fn from(value: usize) -> Self {
        Self::Integer(value as u64)
    }
}

impl From<f64> for Cell<'_> {
    fn from(value: f64) -> Self {
        Self::Real(value)
    }
}

impl<'a> From<&'a str> for Cell<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text.into())
    }
}

impl<'a> From<&'a Value> for Cell<'a> {
    fn from(setting: &'a Value) -> Self {
        match setting {
            Value::Null => Self::Missing,
            Value::Bool(value) => Self::Bool(*value),
            Value::Number(number) => number.as_u64().map_or(number.as_f64().into(), Self::Integer),
            Value::String(text) => Self::Text(text.into()),
            Value::Array(_) | Value::Object(_) => Self::Text(setting.to_string().into()),
        }
    }
}
