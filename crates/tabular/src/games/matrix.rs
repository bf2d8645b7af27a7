//! Zero-sum matrix games, solved by the simplex method.

use mdp_core::SettingError;
use mdp_core::setting::{FINITE, check};

/// Entries of the tableau, whose payoffs lie in [1, 2], count as zero below this.
const TOLERANCE: f64 = 1e-10;

/// The solution of a zero-sum matrix game, in which the row player receives the payoff.
///
/// ```
/// use tabular::games::Equilibrium;
///
/// let matching_pennies = Equilibrium::of(&[1.0, -1.0, -1.0, 1.0], 2)?;
/// assert!(matching_pennies.value.abs() < 1e-12);
/// assert!((matching_pennies.rows[0] - 0.5).abs() < 1e-12);
/// # Ok::<(), mdp_core::SettingError>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Equilibrium {
    /// The payoff that the row player can guarantee, and that the column player can limit it to.
    pub value: f64,
    /// The probability of each row in an optimal strategy.
    pub rows: Vec<f64>,
    /// The probability of each column in an optimal strategy.
    pub columns: Vec<f64>,
}

impl Equilibrium {
    /// Solves the game with these finite `payoffs`, given row by row for a number of `columns`.
    pub fn of(payoffs: &[f64], columns: usize) -> Result<Self, SettingError> {
        if payoffs.is_empty() || !payoffs.len().is_multiple_of(columns) {
            let (found, allowed) = (format!("{} numbers", payoffs.len()), format!("rows of {columns}"));
            return Err(SettingError::new("payoffs", found, allowed));
        }
        payoffs.iter().try_for_each(|&payoff| check("payoffs", payoff, FINITE))?;
        Ok(Simplex::default().solve(payoffs, columns).clone())
    }
}

/// A solver that reuses its buffers from one game to the next.
///
/// With payoffs `A` scaled into [1, 2], the column player's problem is to maximise `Σy` under
/// `Ay ≤ 1, y ≥ 0`, which is feasible at zero and bounded. The value is `1 / Σy`, and the dual
/// solution is the row player's.
#[derive(Clone, Debug, Default)]
pub(super) struct Simplex {
    /// `A` with a last column of ones, over a last row of reduced costs.
    tableau: Vec<f64>,
    width: usize,
    /// The variable on each row. Those of the column player come first, and then the slacks.
    basic: Vec<usize>,
    /// The variable on each column.
    nonbasic: Vec<usize>,
    pivot_row: Vec<f64>,
    solution: Equilibrium,
}

impl Simplex {
    /// Solves a game whose `payoffs` are finite and fill whole rows.
    pub fn solve(&mut self, payoffs: &[f64], columns: usize) -> &Equilibrium {
        let rows = payoffs.len() / columns;
        let (low, high) =
            payoffs.iter().fold((f64::MAX, f64::MIN), |(low, high), &x| (low.min(x), high.max(x)));
        // Halves, so that the range of any finite payoffs is finite.
        let half_range = high / 2.0 - low / 2.0;
        let is_constant = half_range == 0.0;
        self.solution.value = low;
        refill(&mut self.solution.rows, (0..rows).map(|_| f64::from(is_constant)));
        refill(&mut self.solution.columns, (0..columns).map(|_| f64::from(is_constant)));
        if !is_constant {
            self.load_tableau(payoffs, columns, |payoff| 1.0 + (payoff / 2.0 - low / 2.0) / half_range);
            self.optimise();
            let fraction = self.read_solution() - 1.0;
            self.solution.value = (low + fraction * half_range + fraction * half_range).clamp(low, high);
        }
        for strategy in [&mut self.solution.rows, &mut self.solution.columns] {
            let total: f64 = strategy.iter().sum();
            for weight in strategy {
                *weight /= total;
            }
        }
        &self.solution
    }

    fn load_tableau(&mut self, payoffs: &[f64], columns: usize, scale: impl Fn(f64) -> f64) {
        self.width = columns + 1;
        self.tableau.clear();
        for row in payoffs.chunks_exact(columns) {
            self.tableau.extend(row.iter().map(|&payoff| scale(payoff)).chain([1.0]));
        }
        self.tableau.extend((0..columns).map(|_| -1.0).chain([0.0]));
        refill(&mut self.nonbasic, 0..columns);
        refill(&mut self.basic, columns..columns + payoffs.len() / columns);
    }

    /// Pivots on the steepest column and, of rows that tie, the largest entry, which is quick and
    /// stable. A degenerate game could make that cycle, so Bland's rule, which cannot, takes over.
    fn optimise(&mut self) {
        let max_steepest_pivots = 10 * (self.basic.len() + self.nonbasic.len());
        for pivots in 0..100 * max_steepest_pivots {
            let use_bland_rule = pivots >= max_steepest_pivots;
            let Some(column) = self.find_entering_column(use_bland_rule) else { return };
            let Some(row) = self.find_leaving_row(column, use_bland_rule) else { return };
            self.pivot(row, column);
        }
    }

    fn find_entering_column(&self, use_bland_rule: bool) -> Option<usize> {
        let costs = &self.tableau[self.basic.len() * self.width..];
        let rank = |column: usize| if use_bland_rule { self.nonbasic[column] as f64 } else { costs[column] };
        let improving = (0..self.nonbasic.len()).filter(|&column| costs[column] < -TOLERANCE);
        improving.min_by(|&a, &b| rank(a).total_cmp(&rank(b)))
    }

    /// Harris's ratio test: any row that keeps every other feasible to within [`TOLERANCE`] is acceptable.
    fn find_leaving_row(&self, column: usize, use_bland_rule: bool) -> Option<usize> {
        let entry = |row: usize| self.tableau[row * self.width + column];
        let slack = |row: usize| self.tableau[(row + 1) * self.width - 1].max(0.0);
        let binding = (0..self.basic.len()).filter(|&row| entry(row) > TOLERANCE);
        let limit = binding.clone().map(|row| (slack(row) + TOLERANCE) / entry(row)).fold(f64::MAX, f64::min);
        let rank = |row: usize| if use_bland_rule { self.basic[row] as f64 } else { -entry(row) };
        binding.filter(|&row| slack(row) <= limit * entry(row)).min_by(|&a, &b| rank(a).total_cmp(&rank(b)))
    }

    fn pivot(&mut self, row: usize, column: usize) {
        let span = row * self.width..(row + 1) * self.width;
        // A slack that rounding has made negative would reverse the step.
        self.tableau[span.end - 1] = self.tableau[span.end - 1].max(0.0);
        let inverse = 1.0 / std::mem::replace(&mut self.tableau[span.start + column], 1.0);
        refill(&mut self.pivot_row, self.tableau[span.clone()].iter().map(|entry| entry * inverse));
        for other in self.tableau.chunks_exact_mut(self.width) {
            let factor = std::mem::take(&mut other[column]);
            for (entry, pivot) in other.iter_mut().zip(&self.pivot_row) {
                *entry -= factor * pivot;
            }
        }
        self.tableau[span].copy_from_slice(&self.pivot_row);
        std::mem::swap(&mut self.basic[row], &mut self.nonbasic[column]);
    }

    /// Reads both players' weights from the final tableau, and returns the scaled value.
    fn read_solution(&mut self) -> f64 {
        let columns = self.nonbasic.len();
        let (constraints, costs) = self.tableau.split_at(self.basic.len() * self.width);
        for (&variable, row) in self.basic.iter().zip(constraints.chunks_exact(self.width)) {
            if variable < columns {
                self.solution.columns[variable] = row[columns].max(0.0);
            }
        }
        for (&variable, cost) in self.nonbasic.iter().zip(costs) {
            if variable >= columns {
                self.solution.rows[variable - columns] = cost.max(0.0);
            }
        }
        1.0 / costs[columns]
    }
}

fn refill<T>(buffer: &mut Vec<T>, items: impl Iterator<Item = T>) {
    buffer.clear();
    buffer.extend(items);
}

#[cfg(test)]
mod tests {
    use microlp::{ComparisonOp, OptimizationDirection, Problem};
    use proptest::prelude::*;

    use super::*;

    /// The largest `v` with `Σᵢ xᵢ Aᵢⱼ ≥ v` for every column, by a general linear programme.
    fn solve_with_library(payoffs: &[f64], columns: usize) -> f64 {
        let mut problem = Problem::new(OptimizationDirection::Maximize);
        let value = problem.add_var(1.0, (-10.0, 10.0));
        let rows: Vec<_> =
            payoffs.chunks(columns).map(|row| (problem.add_var(0.0, (0.0, 1.0)), row)).collect();
        problem.add_constraint(rows.iter().map(|&(variable, _)| (variable, 1.0)), ComparisonOp::Eq, 1.0);
        for column in 0..columns {
            let terms = rows.iter().map(|&(variable, row)| (variable, row[column])).chain([(value, -1.0)]);
            problem.add_constraint(terms, ComparisonOp::Ge, 0.0);
        }
        problem.solve().unwrap().into_solution().unwrap().objective()
    }

    /// How much either player could gain on the stated value by a change of strategy.
    fn compute_regret(payoffs: &[f64], solution: &Equilibrium) -> f64 {
        let Equilibrium { value, rows, columns } = solution;
        for strategy in [rows, columns] {
            assert!(strategy.iter().all(|&probability| probability >= 0.0));
            assert!((strategy.iter().sum::<f64>() - 1.0).abs() < 1e-12);
        }
        let at = |row: usize, column: usize| payoffs[row * columns.len() + column];
        let secured = (0..columns.len()).map(|j| (0..rows.len()).map(|i| rows[i] * at(i, j)).sum::<f64>());
        let conceded =
            (0..rows.len()).map(|i| (0..columns.len()).map(|j| columns[j] * at(i, j)).sum::<f64>());
        secured.map(|payoff| value - payoff).chain(conceded.map(|payoff| payoff - value)).fold(0.0, f64::max)
    }

    fn generate_games(
        payoff: impl Strategy<Value = f64> + Clone,
    ) -> impl Strategy<Value = (Vec<f64>, usize)> {
        (1..9_usize, 1..9_usize).prop_flat_map(move |(rows, columns)| {
            (prop::collection::vec(payoff.clone(), rows * columns), Just(columns))
        })
    }

    proptest! {
        /// Payoffs of −1, 0 and 1 make most games degenerate.
        #[test]
        fn the_value_is_the_linear_programmes(
            (payoffs, columns) in prop_oneof![generate_games(-5.0..5.0), generate_games((-1..=1).prop_map(f64::from))],
        ) {
            let solution = Equilibrium::of(&payoffs, columns).unwrap();
            prop_assert!((solution.value - solve_with_library(&payoffs, columns)).abs() < 1e-7);
            prop_assert!(compute_regret(&payoffs, &solution) < 1e-8);
        }

        /// Learned values are nearly tied, which risks pivots on rounding errors.
        #[test]
        fn near_ties_are_solved_accurately(
            (payoffs, columns) in generate_games((-1..=1, -1..=1, 6..17).prop_map(|(whole, sign, digits)| {
                f64::from(whole) + f64::from(sign) * 0.1_f64.powi(digits)
            })),
        ) {
            prop_assert!(compute_regret(&payoffs, &Equilibrium::of(&payoffs, columns).unwrap()) < 1e-5);
        }
    }

    #[test]
    fn repeated_rows_and_columns_share_their_weight() {
        let solution = Equilibrium::of(&[3.0, -1.0, 3.0, -2.0, 1.0, -2.0, 3.0, -1.0, 3.0], 3).unwrap();
        assert!((solution.value - 1.0 / 7.0).abs() < 1e-12);
        assert!((solution.rows[1] - 4.0 / 7.0).abs() < 1e-12);
        assert!((solution.rows[0] + solution.rows[2] - 3.0 / 7.0).abs() < 1e-12);
    }

    #[test]
    fn a_game_of_zeros_is_played_uniformly() {
        let solution = Equilibrium::of(&[0.0; 25], 5).unwrap();
        assert_eq!((solution.value, solution.rows), (0.0, vec![0.2; 5]));
    }

    #[test]
    fn scale_does_not_matter() {
        for scale in [1e-300, f64::MAX] {
            let solution = Equilibrium::of(&[scale, -scale, -scale, scale], 2).unwrap();
            assert!((solution.value / scale).abs() < 1e-12 && (solution.rows[0] - 0.5).abs() < 1e-12);
        }
    }

    #[test]
    fn ragged_and_infinite_games_are_rejected() {
        assert!(Equilibrium::of(&[1.0, 2.0, 3.0], 2).is_err() && Equilibrium::of(&[1.0], 0).is_err());
        assert!(Equilibrium::of(&[], 1).is_err() && Equilibrium::of(&[f64::NAN], 1).is_err());
    }
}
