//! The solvers' view of a model: transitions in compressed sparse row form, and rewards to maximise.

use std::borrow::Cow;
use std::ops::Range;

use mdp_core::finite::{Csr, FiniteMdp};

/// The successor of a transition that leaves the model, after which the value is 0. Every other
/// index beyond the last state means the same.
pub const EXIT: u32 = u32::MAX;

#[derive(Clone, Debug)]
pub struct SparseModel<'a> {
    pub first_choice: Cow<'a, [u32]>,
    pub first_outcome: Cow<'a, [u32]>,
    pub successors: Cow<'a, [u32]>,
    pub probabilities: Cow<'a, [f64]>,
    /// The expected reward of each choice.
    pub rewards: Cow<'a, [f64]>,
}

/// Values and a policy. Inside the solvers, a policy holds each state's choice as an offset from
/// the first choice of that state.
#[derive(Clone, Debug, Default)]
pub struct Estimate {
    pub values: Vec<f64>,
    pub policy: Vec<u32>,
}

impl<'a> SparseModel<'a> {
    /// Borrows the transitions and the default reward of `mdp`.
    pub fn new(mdp: &'a FiniteMdp) -> Self {
        let Csr { first_choice, first_outcome, successors, probabilities } = mdp.as_csr();
        Self {
            first_choice: first_choice.into(),
            first_outcome: first_outcome.into(),
            successors: successors.into(),
            probabilities: probabilities.into(),
            rewards: mdp.rewards().into(),
        }
    }

    /// Borrows the transitions, with other `rewards`.
    pub fn with_rewards<'b>(&'b self, rewards: impl Into<Cow<'b, [f64]>>) -> SparseModel<'b> {
        SparseModel {
            first_choice: (*self.first_choice).into(),
            first_outcome: (*self.first_outcome).into(),
            successors: (*self.successors).into(),
            probabilities: (*self.probabilities).into(),
            rewards: rewards.into(),
        }
    }

    #[inline]
    pub fn state_count(&self) -> usize {
        self.first_choice.len() - 1
    }

    #[inline]
    pub fn choice_count(&self) -> usize {
        self.first_outcome.len() - 1
    }

    #[inline]
    pub fn transition_count(&self) -> usize {
        self.successors.len()
    }

    #[inline]
    pub fn get_choices(&self, state: usize) -> Range<usize> {
        self.first_choice[state] as usize..self.first_choice[state + 1] as usize
    }

    /// The choice of `policy` in `state`, unless the state is terminal.
    #[inline]
    pub fn get_choice(&self, policy: &[u32], state: usize) -> Option<usize> {
        self.get_choices(state).nth(policy[state] as usize)
    }

    /// The entry of a policy that takes `choice` in `state`.
    #[inline]
    pub fn get_offset(&self, state: usize, choice: usize) -> u32 {
        choice as u32 - self.first_choice[state]
    }

    /// The indices of the outcomes of consecutive `choices`.
    #[inline]
    pub fn get_outcomes(&self, choices: Range<usize>) -> Range<usize> {
        self.first_outcome[choices.start] as usize..self.first_outcome[choices.end] as usize
    }

    /// The successors of `state` under all of its choices, with repetitions.
    #[inline]
    pub fn get_successors(&self, state: usize) -> &[u32] {
        &self.successors[self.get_outcomes(self.get_choices(state))]
    }

    #[inline]
    pub fn get_row(&self, choice: usize) -> Row<'_> {
        let outcomes = self.get_outcomes(choice..choice + 1);
        Row {
            reward: self.rewards[choice],
            successors: &self.successors[outcomes.clone()],
            probabilities: &self.probabilities[outcomes],
        }
    }

    /// The row of every choice.
    #[inline]
    pub fn iter_rows(&self) -> impl Iterator<Item = Row<'_>> + Clone {
        self.iter_choice_rows(0..self.choice_count())
    }

    /// The rows of consecutive `choices`, with fewer bounds checks than [`get_row`](Self::get_row).
    #[inline]
    pub fn iter_choice_rows(&self, choices: Range<usize>) -> impl Iterator<Item = Row<'_>> + Clone {
        let successors = &*self.successors;
        let probabilities = &self.probabilities[..successors.len()];
        let offsets = self.first_outcome[choices.start..=choices.end].array_windows();
        offsets.zip(&self.rewards[choices]).map(move |(&[start, end], &reward)| Row {
            reward,
            successors: &successors[start as usize..end as usize],
            probabilities: &probabilities[start as usize..end as usize],
        })
    }

    /// The rows of each state from `first_state` on.
    #[inline]
    pub fn iter_states(
        &self,
        first_state: usize,
    ) -> impl Iterator<Item = impl Iterator<Item = Row<'_>> + Clone> {
        let offsets = self.first_choice[first_state..].array_windows();
        offsets.map(|&[start, end]| self.iter_choice_rows(start as usize..end as usize))
    }

    /// The row that `policy` takes in each state. That of a terminal state is empty.
    pub fn iter_policy_rows(&self, policy: &[u32]) -> impl Iterator<Item = Row<'_>> {
        (0..self.state_count())
            .map(|state| self.get_choice(policy, state).map_or_default(|choice| self.get_row(choice)))
    }

    /// The highest reward of each state that has a choice.
    pub fn iter_best_rewards(&self) -> impl Iterator<Item = f64> {
        (0..self.state_count())
            .filter_map(|state| self.rewards[self.get_choices(state)].iter().copied().reduce(f64::max))
    }

    /// The magnitude of the rewards that a good policy collects. It ignores avoidable penalties.
    pub fn compute_reward_scale(&self) -> f64 {
        self.iter_best_rewards().fold(0.0, |scale, reward| reward.abs().max(scale))
    }

    /// The rounding error of one backup, relative to the magnitude of its terms.
    ///
    /// With `u = ε/2` and at most `k` outcomes in a choice, a sum of `k` products is off by `k u`,
    /// the stored probabilities may miss a sum of 1 by `3 k u`, and the rest covers the few
    /// operations that add the reward and take a difference.
    pub fn compute_roundoff(&self) -> f64 {
        let lengths = self.first_outcome.array_windows().map(|[start, end]| end - start);
        (2.0 * f64::from(lengths.max().unwrap_or(0)) + 4.0) * f64::EPSILON
    }

    /// Whether no transition leads from `state` to another state or to the exit.
    pub fn is_absorbing(&self, state: usize) -> bool {
        self.get_successors(state).iter().all(|&next| next as usize == state)
    }

    /// The policy that takes the first choice of the highest `score` in each state.
    pub fn select_policy(&self, score: impl Fn(usize, Row<'_>) -> f64) -> Vec<u32> {
        let policy = self.iter_states(0).enumerate().map(|(state, rows)| {
            let scores = (0..).zip(rows.map(|row| score(state, row)));
            scores.fold((0, f64::NEG_INFINITY), |best, next| if next.1 > best.1 { next } else { best }).0
        });
        policy.collect()
    }

    /// Zero values, and the policy that is greedy for them.
    pub fn build_myopic_estimate(&self) -> Estimate {
        Estimate { values: vec![0.0; self.state_count()], policy: self.select_policy(|_, row| row.reward) }
    }

    /// Flags the choices that `policy` takes.
    pub fn flag_choices(&self, policy: &[u32]) -> Vec<bool> {
        let mut flags = vec![false; self.choice_count()];
        for choice in (0..self.state_count()).filter_map(|state| self.get_choice(policy, state)) {
            flags[choice] = true;
        }
        flags
    }

    /// The probability with which `row` leaves the model.
    #[inline]
    pub fn compute_exit_probability(&self, row: Row<'_>) -> f64 {
        let exits = row.iter().filter(|&(next, _)| next >= self.state_count());
        exits.fold(0.0, |sum, (_, probability)| sum + probability)
    }
}

/// One choice.
#[derive(Clone, Copy, Debug, Default)]
pub struct Row<'a> {
    pub reward: f64,
    pub successors: &'a [u32],
    pub probabilities: &'a [f64],
}

impl<'a> Row<'a> {
    /// Each successor with its probability.
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = (usize, f64)> + Clone + 'a {
        let outcomes = self.successors.iter().zip(self.probabilities);
        outcomes.map(|(&next, &probability)| (next as usize, probability))
    }

    /// Reads both ends of the row. Prefetching many rows before using any overlaps their cache misses.
    #[inline]
    pub fn prefetch(self) {
        let to_bits = |probability: Option<&f64>| probability.map_or_default(|number| number.to_bits());
        let ends = self.successors.first().unwrap_or(&0) ^ self.successors.last().unwrap_or(&0);
        std::hint::black_box(
            to_bits(self.probabilities.first()) ^ to_bits(self.probabilities.last()) ^ u64::from(ends),
        );
    }

    /// `Σ p(s′) value(s′)`.
    #[inline(always)]
    pub fn compute_mean(self, value: impl Fn(usize) -> f64) -> f64 {
        if self.successors.len() < 4 {
            return sum_short_row(self.successors, self.probabilities, &value);
        }
        // Four independent sums, so that the additions are pipelined.
        let (successors, last_successors) = self.successors.as_chunks::<4>();
        let (probabilities, last_probabilities) = self.probabilities.as_chunks::<4>();
        let mut sums = [0.0; 4];
        for (successors, probabilities) in successors.iter().zip(probabilities) {
            for lane in 0..4 {
                sums[lane] += probabilities[lane] * value(successors[lane] as usize);
            }
        }
        (sums[0] + sums[2]) + (sums[1] + sums[3]) + sum_short_row(last_successors, last_probabilities, &value)
    }

    /// `r + γ Σ p(s′) V(s′)`, where the exit has the value 0.
    #[inline(always)]
    pub fn compute_backup(self, discount: f64, values: &[f64]) -> f64 {
        self.reward + discount * self.compute_mean(|next| values.get(next).copied().unwrap_or(0.0))
    }
}

/// `Σ p(s′) value(s′)` over at most three outcomes.
#[inline(always)]
fn sum_short_row(successors: &[u32], probabilities: &[f64], value: &impl Fn(usize) -> f64) -> f64 {
    match (successors, probabilities) {
        (&[a], &[p]) => p * value(a as usize),
        (&[a, b], &[p, q]) => p * value(a as usize) + q * value(b as usize),
        (&[a, b, c], &[p, q, r]) => p * value(a as usize) + q * value(b as usize) + r * value(c as usize),
        _ => 0.0,
    }
}
