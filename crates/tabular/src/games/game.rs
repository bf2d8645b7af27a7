//! A zero-sum Markov game whose model is known: its value, and the best response to any strategy.

use mdp_core::finite::{Builder, FiniteMdp, Names, Objective, Outcome};
use mdp_core::setting::{FINITE, check};
use mdp_core::{Rule, SettingError, validate_on_load};
use serde::{Deserialize, Serialize};

use super::matrix::Simplex;
use super::strategy::Strategy;
use crate::exact::{self, SolveError};

/// The error of the game's value, as a fraction of the largest possible value.
const PRECISION: f64 = 1e-10;

/// Why a strategy could not be evaluated.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum GameError {
    /// A strategy for another game.
    #[error(transparent)]
    Setting(#[from] SettingError),
    /// The solver failed on the problem that a strategy leaves to its opponent.
    #[error(transparent)]
    Solve(#[from] SolveError),
}

/// A strategy, and the first player's expected discounted return from the start when it is played.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Play {
    /// The strategy.
    pub strategy: Strategy,
    /// The first player's value.
    pub value: f64,
}

/// A two-player zero-sum Markov game.
///
/// Its model is a [`FiniteMdp`] in which action `a × reply_count + o` is the first player's move `a`
/// together with the second's `o`. The rewards are the first player's, and the second receives their negatives.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct Game {
    model: FiniteMdp,
    move_counts: [usize; 2],
    discount: f64,
}

validate_on_load!(Game);

impl Game {
    /// A game in which the players have these numbers of `moves`, at a `discount` in [0, 0.9999].
    /// Each state of the `model` must offer every pair of moves, or none.
    pub fn new(model: FiniteMdp, moves: [usize; 2], discount: f64) -> Result<Self, SettingError> {
        let game = Self { model, move_counts: moves, discount };
        game.validate()?;
        Ok(game)
    }

    fn validate(&self) -> Result<(), SettingError> {
        let Self { model, move_counts: [move_count, reply_count], discount } = self;
        check("discount", *discount, 0.0..=0.9999)?;
        let pair_count = move_count.saturating_mul(*reply_count);
        let mut action_counts = (0..model.states()).map(|state| model.choices(state).len());
        if model.actions() != pair_count || action_counts.any(|count| count != 0 && count != pair_count) {
            let found = format_args!("{move_count} × {reply_count}");
            return Err(SettingError::new("moves", found, "the actions that each state of the model offers"));
        }
        Ok(())
    }

    /// The model, from which a [`Simulator`](mdp_core::finite::Simulator) makes an environment.
    pub fn model(&self) -> &FiniteMdp {
        &self.model
    }

    /// The numbers of moves of the first and of the second player.
    pub fn moves(&self) -> [usize; 2] {
        self.move_counts
    }

    /// The game's value, and a strategy by which the first player guarantees it, by Shapley's (1953)
    /// value iteration: each state's value becomes that of its matrix game.
    pub fn solve(&self) -> Result<Play, GameError> {
        let Self { model, move_counts, discount } = self;
        let mut strategy = Strategy::uniform(model.states(), move_counts[0])?;
        let (mut values, mut payoffs, mut simplex) =
            (vec![0.0; model.states()], Vec::new(), Simplex::default());
        // Each sweep shrinks the error by the discount at least.
        for _ in 0..=(PRECISION.ln() / discount.ln()).ceil() as usize {
            let mut has_converged = true;
            for state in (0..model.states()).filter(|&state| !model.choices(state).is_empty()) {
                let weigh_outcome = |outcome: Outcome| {
                    if outcome.terminal { 0.0 } else { outcome.probability * values[outcome.next] }
                };
                let compute_next_value =
                    |choice: usize| model.outcomes(choice).map(weigh_outcome).sum::<f64>();
                payoffs.clear();
                payoffs.extend(
                    model
                        .choices(state)
                        .map(|choice| model.rewards()[choice] + discount * compute_next_value(choice)),
                );
                check("value", payoffs.iter().sum(), FINITE)?;
                let solution = simplex.solve(&payoffs, move_counts[1]);
                has_converged &= values[state] == solution.value;
                values[state] = solution.value;
                strategy.set_row(state, &solution.rows);
            }
            if has_converged {
                break;
            }
        }
        Ok(Play { strategy, value: self.compute_start_value(&values) })
    }

    /// The second player's exact best response to the `first` player's strategy. Its value is the one
    /// that the strategy guarantees, and never exceeds the game's.
    pub fn best_response(&self, first: &Strategy) -> Result<Play, GameError> {
        let solution = exact::solve(&self.build_opponent_model(first)?, exact::Settings::new(self.discount))?;
        let mut reply = Rule::new(|&state: &usize| solution.policy[state].unwrap_or(0));
        let strategy = Strategy::uniform(self.model.states(), self.move_counts[1])?.following(&mut reply);
        let strategy = strategy.expect("the solver's policy takes moves that exist");
        Ok(Play { strategy, value: self.compute_start_value(&solution.values) })
    }

    /// The first player's exact value when both follow their strategies.
    pub fn value_of(&self, first: &Strategy, second: &Strategy) -> Result<f64, GameError> {
        self.check_size(second, 1)?;
        let settings = exact::Settings::new(self.discount);
        let solution = exact::evaluate_stochastic(
            &self.build_opponent_model(first)?,
            |state, reply| second.at(state)[reply],
            settings,
        )?;
        Ok(self.compute_start_value(&solution.values))
    }

    /// The second player's decision problem, whose costs are the `first`'s rewards.
    fn build_opponent_model(&self, first: &Strategy) -> Result<FiniteMdp, SettingError> {
        self.check_size(first, 0)?;
        let Self { model, move_counts: [_, reply_count], .. } = self;
        let mut builder = Builder::with(Names::numbered(model.states()), Names::numbered(*reply_count));
        builder.objective(Objective::Cost);
        for state in 0..model.states() {
            for (pair, choice) in model.choices(state).enumerate() {
                for outcome in model.outcomes(choice) {
                    let probability = first.at(state)[pair / reply_count] * outcome.probability;
                    builder.add(state, pair % reply_count, Outcome { probability, ..outcome });
                }
            }
        }
        builder.build().map_err(|error| SettingError::new("strategy", error, "a distribution in each state"))
    }

    fn check_size(&self, strategy: &Strategy, player: usize) -> Result<(), SettingError> {
        let describe = |[states, moves]: [usize; 2]| format!("for {states} states and {moves} moves");
        let expected = [self.model.states(), self.move_counts[player]];
        if strategy.size() == expected {
            return Ok(());
        }
        Err(SettingError::new("strategy", describe(strategy.size()), describe(expected)))
    }

    fn compute_start_value(&self, values: &[f64]) -> f64 {
        self.model.start().into_iter().map(|(state, probability)| probability * values[state]).sum()
    }
}
