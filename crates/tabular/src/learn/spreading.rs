//! QS-learning: each update of Q-learning spreads to the same action in similar states.
//!
//! `Q(s, A) ← Q(s, A) + σ(S, s) w α (R + γ maxₐ Q(S′, a) − Q(s, A))` for each state `s` similar to `S`.
//! Ribeiro (1998), "Embedding a priori knowledge in reinforcement learning". There the weight `w` decays
//! with time. Here it decays with the visits of the receiving entry, so that a region which is reached
//! late benefits as much as an early one.

use mdp_core::select::Schedule;
use mdp_core::setting::{UNIT, check};
use mdp_core::{AgentError, SettingError};
use serde::{Deserialize, Serialize};

use super::estimates::Estimates;
use super::experience::Experience;
use super::layout::Layout;
use crate::stored::ensure_consistent;

/// The similarity of two cells of a grid that share an edge. Its square is that of a shared corner.
const ADJACENT_SIMILARITY: f64 = 0.7;

/// The similarity `σ(S, s)`, in [0, 1], of each state `S` to some others.
///
/// ```
/// use mdp_core::{Agent, Status, Step, Transition};
/// use tabular::learn::{Dense, Learner, Settings, Similarity, SpreadSettings};
///
/// let similarity = Similarity::from_fn(3, |state| (state < 2).then_some((state + 1, 0.5)))?;
/// let settings = Settings { step_size: 1.0.into(), ..Settings::default() };
/// let mut learner =
///     Learner::with_states(Dense(3), 1, settings, 0)?.with_similarity(similarity, SpreadSettings::default())?;
/// learner.observe(Transition::new(&0, &0, Step { observation: &0, reward: 8.0, status: Status::Terminated }))?;
/// assert_eq!(learner.table()?.values(), [8.0, 4.0, 0.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Similarity(Neighbours);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Neighbours {
    Listed(Vec<Vec<(usize, f64)>>),
    Grid { column_count: usize, row_count: usize, layer_count: usize },
}

impl Similarity {
    /// Calls `list_neighbours` for each state, which returns the similar states with their similarity.
    pub fn from_fn<N: IntoIterator<Item = (usize, f64)>>(
        state_count: usize,
        mut list_neighbours: impl FnMut(usize) -> N,
    ) -> Result<Self, SettingError> {
        let list = |state| list_neighbours(state).into_iter().filter(|&(other, _)| other != state).collect();
        let similarity = Self(Neighbours::Listed((0..state_count).map(list).collect()));
        similarity.validate(state_count)?;
        Ok(similarity)
    }

    /// For the states `(row × column_count + column) × layer_count + layer` of a grid. A state is similar
    /// to those of the same layer, such as a robot's heading, in the eight adjacent cells.
    pub fn for_grid(column_count: usize, row_count: usize, layer_count: usize) -> Self {
        Self(Neighbours::Grid { column_count, row_count, layer_count })
    }

    #[inline]
    fn for_each_neighbour(&self, state: usize, mut visit: impl FnMut(usize, f64)) {
        match self.0 {
            Neighbours::Listed(ref lists) => {
                for &(neighbour, similarity) in &lists[state] {
                    visit(neighbour, similarity);
                }
            }
            Neighbours::Grid { column_count, row_count, layer_count } => {
                let (cell, layer) = (state / layer_count, state % layer_count);
                let (row, column) = (cell / column_count, cell % column_count);
                let get_window =
                    |centre: usize, count: usize| centre.saturating_sub(1)..count.min(centre + 2);
                for other_row in get_window(row, row_count) {
                    for other_column in get_window(column, column_count) {
                        let distance = i32::from(other_row != row) + i32::from(other_column != column);
                        if distance > 0 {
                            let neighbour = (other_row * column_count + other_column) * layer_count + layer;
                            visit(neighbour, ADJACENT_SIMILARITY.powi(distance));
                        }
                    }
                }
            }
        }
    }

    fn validate(&self, state_count: usize) -> Result<(), SettingError> {
        let own_state_count = match self.0 {
            Neighbours::Listed(ref lists) => {
                for &(neighbour, similarity) in lists.iter().flatten() {
                    check("similar state", neighbour, 0..lists.len())?;
                    check("similarity", similarity, UNIT)?;
                }
                lists.len()
            }
            Neighbours::Grid { column_count, row_count, layer_count } => {
                column_count.saturating_mul(row_count).saturating_mul(layer_count)
            }
        };
        (own_state_count == state_count).ok_or_else(|| {
            let describe = |count| format!("for {count} states");
            SettingError::new("similarity", describe(own_state_count), describe(state_count))
        })
    }
}

/// Settings for [`Learner::with_similarity`](super::Learner::with_similarity).
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SpreadSettings {
    /// The weight `w`, in [0, 1], as a function of the number of visits of the receiving entry. If it
    /// reaches 0, the values converge as in Q-learning, whatever the similarity.
    /// Default: from 1 to 0 over 100 visits.
    pub weight: Schedule,
}

impl Default for SpreadSettings {
    fn default() -> Self {
        Self { weight: Schedule::Linear { start: 1.0, end: 0.0, steps: 100 } }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Spreading {
    similarity: Similarity,
    weight: Schedule,
    visit_counts: Vec<u32>,
}

impl Spreading {
    pub fn new(
        similarity: Similarity,
        settings: SpreadSettings,
        layout: &Layout,
    ) -> Result<Self, SettingError> {
        let visit_counts = vec![0; layout.get_entry_count()];
        let spreading = Self { similarity, weight: settings.weight, visit_counts };
        spreading.validate(layout)?;
        Ok(spreading)
    }

    pub fn learn(&mut self, q: &mut Estimates, step: Experience<'_>) -> Result<(), AgentError> {
        let target = q.compute_target(step, |choice| choice.best_value());
        let entry = q.get_entry(step.state, step.action);
        q.move_toward(entry, target)?;
        self.visit_counts[entry] = self.visit_counts[entry].saturating_add(1);
        self.similarity.for_each_neighbour(step.state, |neighbour, similarity| {
            if q.layout.contains(neighbour, step.action) {
                let entry = q.get_entry(neighbour, step.action);
                let weight = similarity * self.weight.at(self.visit_counts[entry].into());
                let step_size = weight * q.get_step_size(entry);
                q.values[entry] = (1.0 - step_size) * q.values[entry] + step_size * target;
            }
        });
        Ok(())
    }

    pub fn validate(&self, layout: &Layout) -> Result<(), SettingError> {
        self.similarity.validate(layout.row_count)?;
        self.weight.check("weight", UNIT)?;
        ensure_consistent("visit_counts", self.visit_counts.len() == layout.get_entry_count())
    }
}
