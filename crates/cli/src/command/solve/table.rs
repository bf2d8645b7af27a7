//! The answer as a table with a row for each state of each stage, for the terminal and for CSV.

use std::borrow::Cow;

use session::solving::Answer;
use tabular::exact::Solution;

/// The action values have a column each up to this many actions. JSON always has all of them.
const MAX_ACTION_COLUMNS: usize = 64;

pub enum Cell<'a> {
    Text(Cow<'a, str>),
    Index(usize),
    /// NaN is a blank cell.
    Number(f64),
}

pub struct Column<'a> {
    pub heading: String,
    /// Takes the stage and the state.
    get_cell: Box<dyn Fn(usize, usize) -> Cell<'a> + 'a>,
}

pub struct ResultTable<'a> {
    pub columns: Vec<Column<'a>>,
    pub row_count: usize,
    state_count: usize,
}

impl<'a> ResultTable<'a> {
    pub fn new(answer: &'a Answer<'a>) -> Self {
        let Answer { mdp, optimal, current, .. } = answer;
        let state_count = mdp.states();
        let mut table =
            Self { columns: Vec::new(), row_count: optimal.stages.len().max(1) * state_count, state_count };
        if !optimal.stages.is_empty() {
            table.add_column("stage", |stage, _| Cell::Index(stage));
        }
        table.add_column("state", |_, state| Cell::Text(mdp.state_names().name(state)));
        table.add_solution("", answer, optimal);
        if let Some(current) = current {
            table.add_solution("current_", answer, current);
            table.add_column("loss", move |stage, state| {
                let get_score = |solution| get_scores(solution, stage)[state];
                Cell::Number(answer.compute_loss(get_score(optimal), get_score(current)))
            });
        }
        if let Some(probabilities) =
            optimal.constrained.as_ref().and_then(|policy| policy.probabilities.as_ref())
        {
            table.add_column("randomisation", move |_, state| {
                Cell::Text(describe_mixture(answer, probabilities, state).into())
            });
        }
        if let Some(explanation) = &optimal.explanation {
            // With a horizon, the explanation is that of stage 0.
            let mut add_explained = |heading: &str, get_number: Box<dyn Fn(usize) -> Option<f64> + 'a>| {
                table.add_column(heading, move |stage, state| {
                    Cell::Number(get_number(state).filter(|_| stage == 0).unwrap_or(f64::NAN))
                });
            };
            add_explained("margin", Box::new(|state| explanation.margins[state]));
            add_explained("visits", Box::new(|state| Some(explanation.visits[state])));
            for action in (0..mdp.actions()).filter(|_| mdp.actions() <= MAX_ACTION_COLUMNS) {
                let get_value =
                    move |state| mdp.choice(state, action).map(|choice| explanation.action_values[choice]);
                add_explained(&format!("q_{}", mdp.action_names().name(action)), Box::new(get_value));
            }
        }
        table
    }

    pub fn get_row(&self, row: usize) -> impl Iterator<Item = Cell<'a>> {
        self.columns
            .iter()
            .map(move |column| (column.get_cell)(row / self.state_count, row % self.state_count))
    }

    fn add_column(&mut self, heading: &str, get_cell: impl Fn(usize, usize) -> Cell<'a> + 'a) {
        self.columns.push(Column { heading: heading.into(), get_cell: Box::new(get_cell) });
    }

    fn add_solution(&mut self, prefix: &str, answer: &'a Answer<'a>, solution: &'a Solution) {
        self.add_column(&format!("{prefix}action"), |stage, state| {
            let policy = solution.stages.get(stage).map_or(&solution.policy, |stage| &stage.policy);
            Cell::Text(policy[state].map_or_default(|action| answer.mdp.action_names().name(action)))
        });
        self.add_column(&format!("{prefix}value"), |stage, state| {
            Cell::Number(get_values(solution, stage)[state])
        });
        if let Some(gains) = &solution.gains {
            self.add_column(&format!("{prefix}gain"), |_, state| Cell::Number(gains[state]));
        }
    }
}

fn get_values(solution: &Solution, stage: usize) -> &[f64] {
    solution.stages.get(stage).map_or(&solution.values, |stage| &stage.values)
}

/// What policies are compared by: the gains, or else the values.
pub fn get_scores(solution: &Solution, stage: usize) -> &[f64] {
    solution.gains.as_deref().unwrap_or(get_values(solution, stage))
}

/// `run 0.25, stop 0.75` if the policy randomises in `state`, and otherwise empty.
pub fn describe_mixture(answer: &Answer<'_>, probabilities: &[f64], state: usize) -> String {
    let mdp = answer.mdp;
    let choices = mdp.choices(state).filter(|&choice| probabilities[choice] > 0.0);
    if choices.clone().count() < 2 {
        return String::new();
    }
    let describe = |choice: usize| {
        format!("{} {}", mdp.action_names().name(mdp.action(choice)), probabilities[choice] as f32)
    };
    choices.map(describe).collect::<Vec<_>>().join(", ")
}
