//! Optima by evaluating every deterministic policy, that is, every vertex of the linear program.
//!
//! The simplex method in floating point treats a coefficient of 10⁻⁹ as zero. Dense elimination
//! without subtraction (Grassmann, Taksar and Heyman 1985) is accurate for any probabilities.

use mdp_core::finite::FiniteMdp;

/// A Markov chain with rewards. Every state has a row.
#[derive(Clone)]
pub struct Chain {
    pub transitions: Vec<Vec<f64>>,
    pub rewards: Vec<f64>,
}

impl Chain {
    /// The chain of `policy`, in which `stop_states` are absorbing without reward. A terminal outcome
    /// that does not enter one of them enters an added last state.
    pub fn new(mdp: &FiniteMdp, policy: &[Option<usize>], rewards: &[f64], stop_states: &[usize]) -> Self {
        let end = mdp.states();
        let mut chain = Self { transitions: vec![vec![0.0; end + 1]; end + 1], rewards: vec![0.0; end + 1] };
        for state in 0..=end {
            let action = policy.get(state).copied().flatten().filter(|_| !stop_states.contains(&state));
            let Some(choice) = action.map(|action| mdp.choice(state, action).unwrap()) else {
                chain.transitions[state][state] = 1.0;
                continue;
            };
            chain.rewards[state] = rewards[choice];
            for outcome in mdp.outcomes(choice) {
                let ends = outcome.terminal && !stop_states.contains(&outcome.next);
                chain.transitions[state][if ends { end } else { outcome.next }] += outcome.probability;
            }
        }
        chain
    }

    fn list_reachable(&self, start: usize) -> Vec<usize> {
        let mut reachable = vec![start];
        let mut head = 0;
        while let Some(&state) = reachable.get(head) {
            head += 1;
            for (next, &probability) in self.transitions[state].iter().enumerate() {
                if probability > 0.0 && !reachable.contains(&next) {
                    reachable.push(next);
                }
            }
        }
        reachable
    }

    fn is_recurrent(&self, state: usize) -> bool {
        self.list_reachable(state).iter().all(|&other| self.list_reachable(other).contains(&state))
    }

    /// The recurrent states that `start` can reach.
    pub fn list_limit_states(&self, start: usize) -> Vec<usize> {
        self.list_reachable(start).into_iter().filter(|&state| self.is_recurrent(state)).collect()
    }

    /// Eliminates the states that are not `kept`, and returns each state's row over the kept states
    /// with its expected total of `rewards` until one is entered.
    fn eliminate(&self, rewards: &[f64], is_kept: impl Fn(usize) -> bool) -> Self {
        let mut reduced = Self { rewards: rewards.to_vec(), ..self.clone() };
        for state in (0..rewards.len()).filter(|&state| !is_kept(state)) {
            reduced.transitions[state][state] = 0.0;
            let leave_probability: f64 = reduced.transitions[state].iter().sum();
            if leave_probability == 0.0 {
                continue;
            }
            reduced.transitions[state].iter_mut().for_each(|probability| *probability /= leave_probability);
            reduced.rewards[state] /= leave_probability;
            let row = reduced.transitions[state].clone();
            for other in (0..rewards.len()).filter(|&other| other != state) {
                let weight = std::mem::take(&mut reduced.transitions[other][state]);
                reduced.transitions[other].iter_mut().zip(&row).for_each(|(sum, term)| *sum += weight * term);
                reduced.rewards[other] += weight * reduced.rewards[state];
            }
        }
        reduced
    }

    /// The average of `rewards` in the class of a recurrent `state`: a cycle's total over its length.
    fn compute_class_gain(&self, rewards: &[f64], state: usize) -> f64 {
        let total = |rewards: &[f64]| self.eliminate(rewards, |other| other == state).rewards[state];
        total(rewards) / total(&vec![1.0; rewards.len()])
    }

    /// The expected `value` of the first recurrent state.
    pub fn compute_limit_mean(&self, value: impl Fn(usize) -> f64) -> Vec<f64> {
        let reduced = self.eliminate(&self.rewards, |state| self.is_recurrent(state));
        let compute = |state: usize| match self.is_recurrent(state) {
            true => value(state),
            false => {
                self.list_limit_states(state).iter().map(|&s| reduced.transitions[state][s] * value(s)).sum()
            }
        };
        (0..self.rewards.len() - 1).map(compute).collect()
    }

    pub fn compute_gains(&self) -> Vec<f64> {
        self.compute_limit_mean(|state| self.compute_class_gain(&self.rewards, state))
    }

    /// The expected totals, which are NaN where they have no limit.
    pub fn compute_totals(&self) -> Vec<f64> {
        let magnitudes: Vec<f64> = self.rewards.iter().map(|reward| reward.abs()).collect();
        let compute_tail = |state| {
            let [gain, scale] =
                [&self.rewards, &magnitudes].map(|rewards| self.compute_class_gain(rewards, state));
            if scale == 0.0 {
                0.0
            } else if gain.abs() > 1e-13 * scale {
                gain * f64::INFINITY
            } else {
                f64::NAN
            }
        };
        let transient = self.eliminate(&self.rewards, |state| self.is_recurrent(state)).rewards;
        let compute = |state| {
            transient[state] + self.list_limit_states(state).into_iter().map(compute_tail).sum::<f64>()
        };
        (0..self.rewards.len() - 1).map(compute).collect()
    }
}

pub fn list_policies(mdp: &FiniteMdp) -> Vec<Vec<Option<usize>>> {
    (0..mdp.states()).fold(vec![Vec::new()], |prefixes, state| {
        let mut actions: Vec<Option<usize>> = mdp.legal_actions(state).iter().copied().map(Some).collect();
        actions.resize(actions.len().max(1), None);
        prefixes
            .iter()
            .flat_map(|prefix| actions.iter().map(|&action| [prefix, &[action][..]].concat()))
            .collect()
    })
}
