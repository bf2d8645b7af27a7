//! Conversions between [`Arrays`] and [`FiniteMdp`], which also define its stored form.

use alloc::vec;
use alloc::vec::Vec;

use super::arrays::{Arrays, NamedRewards, Rewards, iter_ranges};
use super::error::ModelError;
use super::model::{Csr, FiniteMdp};

impl Arrays {
    /// Validates the arrays. Probabilities whose sum is within 10⁻⁶ of 1 are scaled to sum to 1.
    pub fn build(mut self) -> Result<FiniteMdp, ModelError> {
        self.validate(false)?;
        Ok(self.into_model())
    }

    /// As [`build`](Self::build), but scales the probabilities of every choice to sum to 1. Also returns
    /// the number of choices whose sum `build` would reject.
    pub fn build_rescaled(mut self) -> Result<(FiniteMdp, usize), ModelError> {
        let rescaled_count = self.validate(true)?;
        Ok((self.into_model(), rescaled_count))
    }

    fn into_model(mut self) -> FiniteMdp {
        let has_terminal_states = iter_ranges(&self.first_choice).any(|choices| choices.is_empty());
        for (outcome, next) in self.successors.iter_mut().enumerate() {
            let enters_terminal_state = has_terminal_states
                && self.first_choice[*next as usize] == self.first_choice[*next as usize + 1];
            if enters_terminal_state || self.terminal.get(outcome) == Some(&true) {
                *next |= Csr::TERMINAL_BIT;
            }
        }
        let has_default_reward = self.rewards != Rewards::Absent;
        if let Rewards::PerChoice(amounts) | Rewards::PerOutcome(amounts) = &mut self.rewards {
            amounts.iter_mut().for_each(|amount| *amount = self.objective.convert(*amount));
        }
        let average = |rewards| compute_expected_rewards(&self.first_outcome, &self.probabilities, rewards);
        let (rewards, outcome_rewards) = average(self.rewards);
        let named_rewards =
            self.named_rewards.into_iter().map(|named| (named.name, average(named.rewards).0)).collect();
        FiniteMdp {
            can_end: self.successors.iter().any(|next| next & Csr::TERMINAL_BIT != 0),
            states: self.states,
            actions: self.actions,
            first_choice: self.first_choice,
            choice_actions: self.choice_actions,
            first_outcome: self.first_outcome,
            successors: self.successors,
            probabilities: self.probabilities,
            rewards,
            outcome_rewards,
            has_default_reward,
            objective: self.objective,
            start: self.start,
            named_rewards,
            labels: self.labels,
        }
    }
}

/// Returns each choice's expected reward, and the outcomes' own rewards if any differs from it.
fn compute_expected_rewards(
    first_outcome: &[u32],
    probabilities: &[f64],
    rewards: Rewards,
) -> (Vec<f64>, Vec<f64>) {
    let amounts = match rewards {
        Rewards::Absent => return (vec![0.0; first_outcome.len() - 1], Vec::new()),
        Rewards::PerChoice(amounts) => return (amounts, Vec::new()),
        Rewards::PerOutcome(amounts) => amounts,
    };
    let mut depends_on_outcome = false;
    let expected = iter_ranges(first_outcome).map(|outcomes| {
        let row = &amounts[outcomes.clone()];
        if row.iter().all(|&amount| amount == row[0]) {
            return row[0];
        }
        depends_on_outcome = true;
        row.iter().zip(&probabilities[outcomes]).map(|(amount, probability)| amount * probability).sum()
    });
    (expected.collect(), if depends_on_outcome { amounts } else { Vec::new() })
}

impl TryFrom<Arrays> for FiniteMdp {
    type Error = ModelError;

    fn try_from(arrays: Arrays) -> Result<Self, ModelError> {
        arrays.build()
    }
}

impl From<FiniteMdp> for Arrays {
    fn from(mut mdp: FiniteMdp) -> Self {
        let terminal = mdp.successors.iter().map(|next| next & Csr::TERMINAL_BIT != 0).collect();
        mdp.successors.iter_mut().for_each(|next| *next &= !Csr::TERMINAL_BIT);
        let convert =
            |rewards: Vec<f64>| rewards.into_iter().map(|reward| mdp.objective.convert(reward)).collect();
        let named_rewards = mdp.named_rewards.into_iter();
        Self {
            rewards: if !mdp.has_default_reward {
                Rewards::Absent
            } else if mdp.outcome_rewards.is_empty() {
                Rewards::PerChoice(convert(mdp.rewards))
            } else {
                Rewards::PerOutcome(convert(mdp.outcome_rewards))
            },
            states: mdp.states,
            actions: mdp.actions,
            first_choice: mdp.first_choice,
            choice_actions: mdp.choice_actions,
            first_outcome: mdp.first_outcome,
            successors: mdp.successors,
            probabilities: mdp.probabilities,
            terminal,
            objective: mdp.objective,
            start: mdp.start,
            named_rewards: named_rewards
                .map(|(name, amounts)| NamedRewards { name, rewards: Rewards::PerChoice(amounts) })
                .collect(),
            labels: mdp.labels,
        }
    }
}
