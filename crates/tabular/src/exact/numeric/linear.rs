//! A policy's linear equations, solved by LU factors or, where those are incomplete, by BiCGSTAB
//! (van der Vorst 1992) with the factors as its preconditioner.

use mdp_core::{Cancellation, Cancelled};

use super::blocks::Blocks;
use super::factor::{Factors, Matrix};
use super::policy_rows::PolicyRows;
use super::span::Span;
use crate::exact::graph::{is_expander, rank_by_dissection};
use crate::exact::sparse::{Row, SparseModel};
use crate::exact::submodel::NONE;

const MAX_ITERATIONS: usize = 1000;
/// After this many iterations, more accurate factors are worth their cost.
const REFACTOR_ITERATION: usize = 20;
/// A reference state is replaced if it takes this many steps per state of the model to reach it.
const MAX_HITTING_TIME_PER_STATE: f64 = 1e4;
/// A class is nearly closed if it takes this many steps to leave it for the reference state.
const MIN_ESCAPE_TIME: f64 = 1e14;
const NO_REFERENCE: usize = usize::MAX;

/// The equations `x − γPx = b` or, for relative values, `x − γPx + g = b` with `x = 0` in a
/// reference state. The solution then holds `g` in that state's entry.
pub struct LinearSystem<'a> {
    model: &'a SparseModel<'a>,
    discount: f64,
    cancellation: &'a Cancellation,
    policy: Vec<u32>,
    pub rows: PolicyRows,
    pub blocks: Blocks,
    pub factors: Factors,
    is_factorised: bool,
    pub reference: usize,
    /// The expected discounted number of steps until the reference state is next entered.
    hitting_times: Vec<f64>,
}

impl<'a> LinearSystem<'a> {
    pub fn new(
        model: &'a SparseModel<'a>,
        discount: f64,
        is_relative: bool,
        cancellation: &'a Cancellation,
    ) -> Self {
        Self {
            model,
            discount,
            cancellation,
            rows: PolicyRows::new(model, model.state_count()),
            policy: vec![NONE; model.state_count()],
            blocks: Blocks::default(),
            factors: Factors::default(),
            is_factorised: false,
            reference: if is_relative { 0 } else { NO_REFERENCE },
            hitting_times: Vec::new(),
        }
    }

    pub fn set_policy(&mut self, policy: &[u32]) -> Result<(), Cancelled> {
        let mut has_new_graph = self.blocks.states.is_empty();
        for (state, (old, &offset)) in self.policy.iter_mut().zip(policy).enumerate() {
            if std::mem::replace(old, offset) != offset
                && let Some(choice) = self.model.get_choice(policy, state)
            {
                let row = self.model.get_row(choice);
                has_new_graph = has_new_graph || self.rows.get(state).successors != row.successors;
                self.rows.set(state, row);
                self.is_factorised = false;
            }
        }
        if has_new_graph { self.blocks.update(&self.rows, self.cancellation) } else { Ok(()) }
    }

    /// The states of each class that the policy never leaves.
    pub fn iter_recurrent_classes(&self) -> impl ExactSizeIterator<Item = &[u32]> {
        self.blocks.recurrent_classes.iter().map(|ranks| &self.blocks.states[ranks.clone()])
    }

    /// Tries exact factors in a fill-reducing order from now on. Returns false if that was tried
    /// before, or cannot help.
    pub fn reorder_for_exact_factors(&mut self) -> Result<bool, Cancelled> {
        if !self.blocks.priorities.is_empty() || is_expander(self.model) {
            return Ok(false);
        }
        self.blocks.priorities = rank_by_dissection(self.model);
        self.blocks.update(&self.rows, self.cancellation)?;
        self.factors.raise_budget();
        self.is_factorised = false;
        Ok(true)
    }

    /// Replaces the right side `vector` by an approximate solution, aiming for a residual below
    /// `target`. Returns `g`, which is 0 unless values are relative.
    pub fn solve(&mut self, vector: &mut [f64], target: f64) -> Result<f64, Cancelled> {
        self.factorise()?;
        if self.factors.is_exact() {
            self.precondition(vector);
        } else {
            self.iterate(vector, target, Self::precondition, Self::multiply)?;
        }
        Ok(vector.get_mut(self.reference).map_or(0.0, std::mem::take))
    }

    /// The expected discounted visits to each state from the distribution `start`.
    pub fn compute_visits(&mut self, start: &[f64]) -> Result<Vec<f64>, Cancelled> {
        const MAX_RESTARTS: usize = 20;
        self.factorise()?;
        let mut visits = start.to_vec();
        self.precondition_transposed(&mut visits);
        if self.factors.is_exact() {
            return Ok(visits);
        }
        let mut residual = vec![0.0; start.len()];
        for _ in 0..MAX_RESTARTS {
            self.multiply_transposed(&visits, &mut residual);
            residual.iter_mut().zip(start).for_each(|(entry, start)| *entry = start - *entry);
            let target = 1e-14 * Span::from_values(&visits).magnitude();
            if Span::from_values(&residual).magnitude() <= target {
                break;
            }
            self.factorise()?;
            self.iterate(
                &mut residual,
                0.5 * target,
                Self::precondition_transposed,
                Self::multiply_transposed,
            )?;
            add_scaled(&mut visits, 1.0, &residual);
        }
        visits.iter_mut().for_each(|count| *count = count.max(0.0));
        Ok(visits)
    }

    /// The stationary distribution of an irreducible chain, given a system of relative values.
    pub fn compute_stationary_distribution(&mut self) -> Result<Vec<f64>, Cancelled> {
        self.factorise()?;
        let visits = self.compute_visits(&self.build_unit_vector(self.reference))?;
        let total: f64 = visits.iter().sum();
        Ok(visits.into_iter().map(|count| count / total).collect())
    }

    /// If a system of relative values has several nearly closed classes, returns the highest of their
    /// gains, and the visits to each state from a state of that gain.
    pub fn find_best_nearly_closed_class(&mut self) -> Result<Option<(f64, Vec<f64>)>, Cancelled> {
        self.factorise()?;
        let times = &self.hitting_times;
        if times.iter().all(|&time| time < MIN_ESCAPE_TIME) {
            return Ok(None);
        }
        let mut totals: Vec<f64> = self.rows.iter().map(|row| row.reward).collect();
        self.factors.solve(&self.blocks, &mut totals);
        let starts =
            (0..times.len()).filter(|&state| times[state] >= MIN_ESCAPE_TIME || state == self.reference);
        let best =
            starts.map(|state| (totals[state] / times[state], state)).max_by(|a, b| a.0.total_cmp(&b.0));
        Ok(best.map(|(gain, state)| (gain, self.estimate_visits(state))))
    }

    fn build_unit_vector(&self, state: usize) -> Vec<f64> {
        (0..self.rows.state_count()).map(|other| f64::from(other == state)).collect()
    }

    /// The visits from `start` until the reference state is entered, according to the factors.
    fn estimate_visits(&self, start: usize) -> Vec<f64> {
        let mut visits = self.build_unit_vector(start);
        self.precondition_transposed(&mut visits);
        visits
    }

    /// For relative values, the reference is a recurrent state that is visited often. The equations
    /// are then as well conditioned as the chain permits.
    fn factorise(&mut self) -> Result<(), Cancelled> {
        if std::mem::replace(&mut self.is_factorised, true) {
            return Ok(());
        }
        if let Some(&rank) = self.blocks.ranks.get(self.reference)
            && let Some(class) = self.blocks.recurrent_classes.first()
            && !class.contains(&(rank as usize))
        {
            self.reference = self.blocks.states[class.start] as usize;
        }
        self.update_factors()?;
        let max_hitting_time = MAX_HITTING_TIME_PER_STATE * self.rows.state_count() as f64;
        if self.hitting_times.iter().any(|&time| time > max_hitting_time) {
            let visits = self.estimate_visits(self.reference);
            let most_visited = (0..visits.len()).max_by(|&a, &b| visits[a].total_cmp(&visits[b]));
            if let Some(state) = most_visited.filter(|&state| visits[state] > 2.0) {
                self.reference = state;
                self.update_factors()?;
            }
        }
        Ok(())
    }

    fn update_factors(&mut self) -> Result<(), Cancelled> {
        let Self { rows, blocks, discount, reference, .. } = self;
        self.factors
            .update(Matrix { rows, blocks, discount: *discount, reference: *reference }, self.cancellation)?;
        if self.reference != NO_REFERENCE {
            self.hitting_times.clear();
            self.hitting_times.resize(self.rows.state_count(), 1.0);
            self.factors.solve(&self.blocks, &mut self.hitting_times);
        }
        Ok(())
    }

    /// For relative values, `g` is the total of `b` over a cycle through the reference state,
    /// divided by the length of that cycle.
    fn precondition(&self, vector: &mut [f64]) {
        self.factors.solve(&self.blocks, vector);
        if let Some(cycle_length) = self.hitting_times.get(self.reference) {
            let gain = vector[self.reference] / cycle_length;
            add_scaled(vector, -gain, &self.hitting_times);
            vector[self.reference] = gain;
        }
    }

    fn multiply(&self, vector: &[f64], product: &mut [f64]) {
        let gain = vector.get(self.reference).copied().unwrap_or(0.0);
        let get_value =
            |state: usize| if state == self.reference { 0.0 } else { *vector.get(state).unwrap_or(&0.0) };
        for (state, (entry, row)) in product.iter_mut().zip(self.rows.iter()).enumerate() {
            *entry = get_value(state) - self.discount * Row::compute_mean(row, get_value) + gain;
        }
    }

    fn precondition_transposed(&self, vector: &mut [f64]) {
        self.factors.solve_transposed(&self.blocks, vector);
    }

    fn multiply_transposed(&self, vector: &[f64], product: &mut [f64]) {
        product.copy_from_slice(vector);
        for (visits, row) in vector.iter().zip(self.rows.iter()) {
            for (next, probability) in
                row.iter().filter(|&(next, _)| next < vector.len() && next != self.reference)
            {
                product[next] -= self.discount * probability * visits;
            }
        }
    }

    /// BiCGSTAB. It may return early, to continue with more accurate factors in the next call.
    fn iterate(
        &mut self,
        vector: &mut [f64],
        target: f64,
        precondition: impl Fn(&Self, &mut [f64]),
        multiply: impl Fn(&Self, &[f64], &mut [f64]),
    ) -> Result<(), Cancelled> {
        let mut residual = vector.to_vec();
        let mut direction = vector.to_vec();
        let shadow = build_shadow_residual(vector);
        let [mut step, mut direction_image, mut residual_image] = [(); 3].map(|()| vec![0.0; vector.len()]);
        let mut rho = compute_dot_product(&shadow, &residual);
        vector.fill(0.0);
        // Returns whether to continue.
        let mut advance = |length: f64, step: &[f64], image: &[f64], residual: &mut [f64]| {
            if length.is_finite() {
                add_scaled(vector, length, step);
                add_scaled(residual, -length, image);
            }
            length.is_finite() && Span::from_values(residual).magnitude() > target
        };
        for iteration in 0..MAX_ITERATIONS {
            self.cancellation.check()?;
            if iteration == REFACTOR_ITERATION
                && (self.reorder_for_exact_factors()? || self.factors.lower_drop_tolerance())
            {
                self.is_factorised = false;
                break;
            }
            step.copy_from_slice(&direction);
            precondition(self, &mut step);
            multiply(self, &step, &mut direction_image);
            let alpha = rho / compute_dot_product(&shadow, &direction_image);
            if !advance(alpha, &step, &direction_image, &mut residual) {
                break;
            }
            step.copy_from_slice(&residual);
            precondition(self, &mut step);
            multiply(self, &step, &mut residual_image);
            let omega = compute_dot_product(&residual_image, &residual)
                / compute_dot_product(&residual_image, &residual_image);
            if !advance(omega, &step, &residual_image, &mut residual) {
                break;
            }
            let previous_rho = std::mem::replace(&mut rho, compute_dot_product(&shadow, &residual));
            let beta = rho / previous_rho * alpha / omega;
            for ((direction, residual), image) in direction.iter_mut().zip(&residual).zip(&direction_image) {
                *direction = residual + beta * (*direction - omega * image);
            }
        }
        Ok(())
    }
}

/// The residual plus pseudorandom weights, which prevent breakdowns on models with regular patterns.
fn build_shadow_residual(residual: &[f64]) -> Vec<f64> {
    let scale = Span::from_values(residual).magnitude();
    let hash = |index: u32| f64::from(index.wrapping_mul(0x9E37_79B9)) / f64::from(u32::MAX);
    (1..).zip(residual).map(|(index, entry)| entry / scale + 0.1 * (hash(index) - 0.5)).collect()
}

/// The compiler may reorder this sum. No error bound depends on it.
fn compute_dot_product(left: &[f64], right: &[f64]) -> f64 {
    left.iter().zip(right).fold(0.0, |sum: f64, (a, b)| sum.algebraic_add(a * b))
}

fn add_scaled(sum: &mut [f64], scale: f64, term: &[f64]) {
    sum.iter_mut().zip(term).for_each(|(sum, term)| *sum += scale * term);
}
