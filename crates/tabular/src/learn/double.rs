//! Double Q-learning: `Q₁(S, A)` moves toward `R + γ Q₂(S′, argmaxₐ Q₁(S′, a))`, or the reverse, with
//! equal probability. Selecting and evaluating with different tables removes the maximisation bias.
//!
//! Sutton and Barto, *Reinforcement Learning: An Introduction*, 2nd ed., §6.7, eq. (6.10).

use mdp_core::{AgentError, Generator};
use rand::RngExt;

use super::estimates::Estimates;
use super::experience::Experience;

pub(super) fn learn(
    first: &mut Estimates,
    second: &mut Estimates,
    step: Experience<'_>,
    generator: &mut Generator,
) -> Result<(), AgentError> {
    second.step_count = first.step_count;
    let (updated, evaluator) = if generator.random() { (first, second) } else { (second, first) };
    let target = updated
        .compute_target(step, |choice| evaluator.get_row(step.next)[choice.random_best(generator.random())]);
    updated.move_toward(updated.get_entry(step.state, step.action), target)
}
