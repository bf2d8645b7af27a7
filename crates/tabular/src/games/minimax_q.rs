//! Minimax-Q, with and without advice.

use std::slice::ChunksExact;

use mdp_core::select::{Choice, Schedule, Table};
use mdp_core::setting::{FINITE, STEP, UNIT, check};
use mdp_core::{AgentError, Generator, Legal, SettingError, Stream, Transition, validate_on_load};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::matrix::Simplex;
use super::player::Player;
use super::strategy::{Strategy, sample_move};
use crate::learn::{Advice, Adviser, Heuristic, MAX_TABLE_ENTRIES};
use crate::stored::{MAX_COUNT, ensure_consistent};

/// Settings for [`MinimaxQ`]. The defaults are Littman's for soccer, except the step size.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MinimaxSettings {
    /// Weight `γ` of the next state's value, in [0, 1]. Default: 0.9.
    pub discount: f64,
    /// Fraction `α` of the error applied per update, in (0, 1]. Default: `10 / (10 + n)`.
    pub step_size: Schedule,
    /// Whether `step_size` is a function of each entry's number of updates `n`, not of the number of steps.
    /// Moves that are first tried late are then still learned. Default: true.
    pub per_visit: bool,
    /// The probability `ε` of a random move, in [0, 1]. Default: 0.2.
    pub epsilon: Schedule,
    /// The value of an untried pair of moves. Default: 1.
    pub initial_value: f64,
}

impl Default for MinimaxSettings {
    fn default() -> Self {
        Self {
            discount: 0.9,
            step_size: Schedule::Harmonic { start: 1.0, end: 0.0, half_life: 10.0 },
            per_visit: true,
            epsilon: Schedule::Constant(0.2),
            initial_value: 1.0,
        }
    }
}

impl MinimaxSettings {
    /// Fails on the first setting that is out of range.
    pub fn check(&self) -> Result<(), SettingError> {
        let Self { discount, step_size, per_visit: _, epsilon, initial_value } = *self;
        check("discount", discount, UNIT)?;
        step_size.check("step_size", STEP)?;
        epsilon.check("epsilon", UNIT)?;
        check("initial_value", initial_value, FINITE)
    }
}

/// Learns the strategy of a zero-sum game that maximises the worst-case value (Littman, 1994).
///
/// `Q(s, a, o) ← Q(s, a, o) + α (r + γ V(s′) − Q(s, a, o))`, where `V(s)` is the value of the matrix
/// game `Q(s, ·, ·)`, whose solution is also the strategy played. The [module](super) has an example.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct MinimaxQ<H = Table> {
    settings: MinimaxSettings,
    reply_count: usize,
    payoffs: Vec<f64>,
    visit_counts: Vec<u64>,
    values: Vec<f64>,
    strategy: Strategy,
    adviser: Option<Adviser<H>>,
    step_count: u64,
    generator: Generator,
    #[serde(skip)]
    simplex: Simplex,
    #[serde(skip)]
    scratch: Vec<f64>,
}

validate_on_load!(MinimaxQ<H>);

impl MinimaxQ {
    /// A learner with `move_count` moves of its own, against an opponent with `reply_count`.
    pub fn new(
        state_count: usize,
        [move_count, reply_count]: [usize; 2],
        settings: MinimaxSettings,
        seed: u64,
    ) -> Result<Self, SettingError> {
        settings.check()?;
        let entry_count = state_count.saturating_mul(move_count).saturating_mul(reply_count);
        check("states × moves × replies", entry_count, 1..=MAX_TABLE_ENTRIES)?;
        Ok(Self {
            settings,
            reply_count,
            payoffs: vec![settings.initial_value; entry_count],
            visit_counts: vec![0; entry_count],
            values: vec![settings.initial_value; state_count],
            strategy: Strategy::uniform(state_count, move_count)?,
            adviser: None,
            step_count: 0,
            generator: Stream::Agent.generator(seed),
            simplex: Simplex::default(),
            scratch: Vec::new(),
        })
    }

    /// The same learner, playing the matrix game of the advised scores in place of `Q`. The update is
    /// unchanged, and the rule is always [`Selection`](crate::learn::AdviceRule::Selection).
    ///
    /// The heuristic advises the learner's own moves, whose values are their worst payoffs.
    pub fn advised<H: Heuristic>(self, heuristic: H, advice: Advice) -> Result<MinimaxQ<H>, SettingError> {
        Ok(MinimaxQ {
            adviser: Some(Adviser::new(heuristic, advice)?),
            settings: self.settings,
            reply_count: self.reply_count,
            payoffs: self.payoffs,
            visit_counts: self.visit_counts,
            values: self.values,
            strategy: self.strategy,
            step_count: self.step_count,
            generator: self.generator,
            simplex: self.simplex,
            scratch: self.scratch,
        })
    }
}

impl<H> MinimaxQ<H> {
    /// The learned strategy, without advice or exploration.
    pub fn strategy(&self) -> &Strategy {
        &self.strategy
    }

    /// The estimated value `V` of each state.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// The entries of the payoff matrix of `state`.
    #[inline]
    fn get_matrix_range(&self, state: usize) -> std::ops::Range<usize> {
        let size = self.strategy.at(state).len() * self.reply_count;
        state * size..(state + 1) * size
    }

    fn validate(&self) -> Result<(), SettingError> {
        self.settings.check()?;
        let [state_count, move_count] = self.strategy.size();
        let entry_count = (state_count * move_count).saturating_mul(self.reply_count);
        let are_payoffs_finite = self.payoffs.iter().all(|payoff| payoff.is_finite());
        ensure_consistent(
            "payoffs",
            entry_count > 0 && self.payoffs.len() == entry_count && are_payoffs_finite,
        )?;
        ensure_consistent("values", self.values.len() == state_count)?;
        let are_counts_valid =
            self.visit_counts.iter().chain([&self.step_count]).all(|&count| count <= MAX_COUNT);
        ensure_consistent("visit_counts", self.visit_counts.len() == entry_count && are_counts_valid)
    }
}

impl<H: Heuristic + Clone> MinimaxQ<H> {
    /// The current strategy, with the advice that is still in force but without exploration.
    ///
    /// Until the advice has faded, other moves are seldom tried, and the unadvised
    /// [`strategy`](Self::strategy) would prefer them for their initial value.
    pub fn advised_strategy(&self) -> Result<Strategy, AgentError> {
        let mut strategy = self.strategy.clone();
        let Some(mut adviser) = self.adviser.clone() else { return Ok(strategy) };
        let (mut simplex, mut scratch) = (Simplex::default(), Vec::new());
        for state in 0..self.values.len() {
            let rows = self.payoffs[self.get_matrix_range(state)].chunks_exact(self.reply_count);
            let choice = build_choice(rows.clone(), self.step_count, &mut scratch);
            if let Some(fade) = adviser.evaluate(&state, choice)? {
                let scores = compute_scores(rows, &adviser, fade, &mut scratch);
                strategy.set_row(state, &simplex.solve(scores, self.reply_count).rows);
            }
        }
        Ok(strategy)
    }
}

/// Values each move by the worst payoff in its row.
fn build_choice<'a>(rows: ChunksExact<'_, f64>, step: u64, buffer: &'a mut Vec<f64>) -> Choice<'a> {
    buffer.clear();
    buffer.extend(rows.map(|row| row.iter().copied().fold(f64::MAX, f64::min)));
    Choice { values: buffer, legal: Legal::All, step }
}

/// Combines each payoff with the heuristic value of its row.
fn compute_scores<'a, H>(
    rows: ChunksExact<'_, f64>,
    adviser: &Adviser<H>,
    fade: f64,
    buffer: &'a mut Vec<f64>,
) -> &'a [f64] {
    buffer.clear();
    for (row, &heuristic) in rows.zip(&adviser.heuristic_values) {
        buffer.extend(row.iter().map(|&payoff| adviser.advice.compute_score(payoff, heuristic, fade)));
    }
    buffer
}

impl<H: Heuristic> Player for MinimaxQ<H> {
    fn play(&mut self, state: usize) -> Result<usize, AgentError> {
        AgentError::check_index("state", state, self.values.len())?;
        let mut probabilities = self.strategy.at(state);
        if self.generator.random::<f64>() < self.settings.epsilon.at(self.step_count) {
            return Ok(self.generator.random_range(0..probabilities.len()));
        }
        let rows = self.payoffs[self.get_matrix_range(state)].chunks_exact(self.reply_count);
        if let Some(adviser) = &mut self.adviser {
            let choice = build_choice(rows.clone(), self.step_count, &mut self.scratch);
            if let Some(fade) = adviser.advise_choice(&state, choice, &mut self.generator)? {
                let scores = compute_scores(rows, adviser, fade, &mut self.scratch);
                probabilities = &self.simplex.solve(scores, self.reply_count).rows;
            }
        }
        Ok(sample_move(probabilities, &mut self.generator))
    }

    fn learn(&mut self, transition: Transition<'_, usize, usize>, reply: usize) -> Result<(), AgentError> {
        let Transition { observation: &state, action: &action, reward, next_observation: &next, .. } =
            transition;
        AgentError::check_index("state", state.max(next), self.values.len())?;
        AgentError::check_index("move", action, self.strategy.at(state).len())?;
        AgentError::check_index("reply", reply, self.reply_count)?;
        AgentError::check_finite("reward", &[reward], self.step_count + 1)?;

        let next_value = if transition.is_terminal() { 0.0 } else { self.values[next] };
        let matrix = self.get_matrix_range(state);
        let entry = matrix.start + action * self.reply_count + reply;
        let count = if self.settings.per_visit { self.visit_counts[entry] } else { self.step_count };
        let td_error = reward + self.settings.discount * next_value - self.payoffs[entry];
        let payoff = self.payoffs[entry] + self.settings.step_size.at(count) * td_error;
        if !payoff.is_finite() {
            return Err(AgentError::Diverged { step: self.step_count + 1 });
        }
        self.payoffs[entry] = payoff;
        self.visit_counts[entry] += 1;
        let solution = self.simplex.solve(&self.payoffs[matrix], self.reply_count);
        self.values[state] = solution.value;
        self.strategy.set_row(state, &solution.rows);
        self.step_count += 1;

        if let Some(adviser) = &mut self.adviser {
            adviser.heuristic.observe(transition);
        }
        if transition.is_last() {
            self.abandon_game();
        }
        Ok(())
    }

    fn abandon_game(&mut self) {
        if let Some(adviser) = &mut self.adviser {
            adviser.heuristic.end_episode();
        }
    }
}
