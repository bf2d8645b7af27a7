//! How often a policy visits each state.

use mdp_core::{Cancellation, Cancelled};

use super::graph::OrderedModel;
use super::numeric::LinearSystem;
use super::sparse::{Estimate, SparseModel};
use super::submodel::{NONE, Submodel, SubmodelBuilder};

/// The Markov chain of the policy that takes each choice with its entry in `probabilities`.
pub fn build_chain(model: &SparseModel<'_>, probabilities: &[f64]) -> SparseModel<'static> {
    let mut builder = SubmodelBuilder::with_capacity(model.state_count(), model.state_count(), 0);
    for (state, rows) in model.iter_states(0).enumerate() {
        let mut reward = None;
        for (row, &weight) in
            rows.zip(&probabilities[model.get_choices(state)]).filter(|&(_, &weight)| weight > 0.0)
        {
            row.iter().for_each(|(next, probability)| builder.add_outcome(next as u32, weight * probability));
            *reward.get_or_insert(0.0) += weight * row.reward;
        }
        if let Some(reward) = reward {
            builder.finish_choice(NONE, reward);
        }
        builder.finish_state();
    }
    builder.build().model
}

/// The probability of each choice under a deterministic `policy`.
pub fn build_probabilities(model: &SparseModel<'_>, policy: &[u32]) -> Vec<f64> {
    model.flag_choices(policy).into_iter().map(f64::from).collect()
}

/// The occupancy measure of a policy, from a start distribution.
#[derive(Clone)]
pub struct Occupancy {
    /// The expected discounted visits to each state, or ∞ in the recurrent states that are reached
    /// without a discount.
    pub visits: Vec<f64>,
    /// The long-run fraction of steps in each state; all 0 with a discount.
    pub frequencies: Vec<f64>,
    /// The probability of each choice, given its state.
    pub probabilities: Vec<f64>,
}

impl Occupancy {
    pub fn new(
        model: &SparseModel<'_>,
        probabilities: Vec<f64>,
        discount: f64,
        start: &[f64],
        cancellation: &Cancellation,
    ) -> Result<Self, Cancelled> {
        let zeros = vec![0; model.state_count()];
        let ordered = OrderedModel::new(&build_chain(model, &probabilities));
        let start = ordered.import(&Estimate { values: start.to_vec(), policy: zeros.clone() }).values;
        let [visits, frequencies] = analyse_chain(&ordered.model, discount, &start, cancellation)?
            .map(|values| ordered.export(&Estimate { values, policy: zeros.clone() }).values);
        Ok(Self { visits, frequencies, probabilities })
    }

    /// The expected total of `rewards`, which has an entry for each choice. It is NaN if it has no limit.
    pub fn compute_total(&self, model: &SparseModel<'_>, rewards: &[f64]) -> f64 {
        let mut total = 0.0;
        let mut recurrent_magnitude = 0.0;
        let mut recurs = false;
        for (state, &visits) in self.visits.iter().enumerate().filter(|&(_, &visits)| visits > 0.0) {
            let reward = self.compute_state_reward(model, rewards, state);
            if visits.is_finite() {
                total += visits * reward;
            } else {
                recurs |= reward != 0.0;
                recurrent_magnitude += self.frequencies[state] * reward.abs();
            }
        }
        if !recurs {
            return total;
        }
        let gain = self.compute_gain(model, rewards);
        if gain.abs() > 1e-12 * recurrent_magnitude { total + gain * f64::INFINITY } else { f64::NAN }
    }

    /// The long-run average of `rewards`.
    pub fn compute_gain(&self, model: &SparseModel<'_>, rewards: &[f64]) -> f64 {
        let recurrent = self.frequencies.iter().enumerate().filter(|&(_, &frequency)| frequency > 0.0);
        recurrent.fold(0.0, |gain, (state, frequency)| {
            gain + frequency * self.compute_state_reward(model, rewards, state)
        })
    }

    fn compute_state_reward(&self, model: &SparseModel<'_>, rewards: &[f64], state: usize) -> f64 {
        let taken = model.get_choices(state).filter(|&choice| self.probabilities[choice] > 0.0);
        taken.map(|choice| self.probabilities[choice] * rewards[choice]).sum()
    }
}

/// Returns the visits and the long-run frequencies of a model with at most one choice in each state.
fn analyse_chain(
    chain: &SparseModel<'_>,
    discount: f64,
    start: &[f64],
    cancellation: &Cancellation,
) -> Result<[Vec<f64>; 2], Cancelled> {
    let state_count = chain.state_count();
    let mut policy = vec![0; state_count];
    let mut system = LinearSystem::new(chain, discount, false, cancellation);
    system.set_policy(&policy)?;
    let classes: Vec<Vec<u32>> =
        system.iter_recurrent_classes().filter(|_| discount == 1.0).map(<[u32]>::to_vec).collect();
    // With the recurrent states made terminal, their visits are the probabilities of entry.
    classes.iter().flatten().for_each(|&state| policy[state as usize] = 1);
    let mut system =
        if classes.is_empty() { system } else { LinearSystem::new(chain, discount, false, cancellation) };
    system.set_policy(&policy)?;
    let mut visits = system.compute_visits(start)?;

    // An iterative solver leaves rounding errors in the states that cannot be reached.
    let mut is_reached: Vec<bool> = start.iter().map(|&probability| probability > 0.0).collect();
    let mut stack: Vec<usize> = (0..state_count).filter(|&state| is_reached[state]).collect();
    while let Some(state) = stack.pop() {
        let successors = chain.get_successors(state).iter().map(|&next| next as usize);
        stack.extend(
            successors.filter(|&next| next < state_count && !std::mem::replace(&mut is_reached[next], true)),
        );
    }
    visits.iter_mut().zip(&is_reached).filter(|&(_, &flag)| !flag).for_each(|(visits, _)| *visits = 0.0);

    let mut frequencies = vec![0.0; state_count];
    let mut indices = vec![NONE; state_count];
    for mut states in classes.into_iter().filter(|states| is_reached[states[0] as usize]) {
        states.sort_unstable();
        (0..).zip(&states).for_each(|(index, &state)| indices[state as usize] = index);
        let class = Submodel::extract(chain, &states, &indices, |_| true, |_| 0.0).model;
        let mut system = LinearSystem::new(&class, 1.0, true, cancellation);
        system.set_policy(&vec![0; states.len()])?;
        let entry_probability: f64 = states.iter().map(|&state| visits[state as usize]).sum();
        for (&state, fraction) in states.iter().zip(system.compute_stationary_distribution()?) {
            frequencies[state as usize] = entry_probability * fraction;
            visits[state as usize] = f64::INFINITY;
        }
    }
    Ok([visits, frequencies])
}
