//! The λ-return with Arruda's trace cut.

/// How a sequence continues from one of its states.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Continuation {
    /// With this reward, to the next state of the sequence.
    Reward(f32),
    /// The state is terminal, so its value is zero.
    Terminal,
    /// It does not, so the state's estimated value stands for the rest.
    #[default]
    Bootstrap,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct SequenceStep {
    pub continuation: Continuation,
    /// The estimate `v` of the state's value under the current policy.
    pub value: f32,
    /// The trace cut `c`: 1 if the executed action is the policy's, and less with their distance.
    pub cut: f32,
}

/// Yields the index and the return `G` of each step that has a reward, from the last to the first:
///
/// `G = r + γ (v′ + λ c′ (G′ − v′))`, where a prime marks the next state.
///
/// This is the forward view of Algorithm 11 of Arruda (2012). The last step must not have a reward.
#[inline]
pub fn compute_lambda_returns(
    steps: &[SequenceStep],
    discount: f32,
    trace_decay: f32,
) -> impl Iterator<Item = (usize, f32)> {
    let mut next_estimate = 0.0;
    steps.iter().enumerate().rev().filter_map(move |(index, &SequenceStep { continuation, value, cut })| {
        let Continuation::Reward(reward) = continuation else {
            next_estimate = if continuation == Continuation::Terminal { 0.0 } else { value };
            return None;
        };
        let lambda_return = reward + discount * next_estimate;
        next_estimate = value + trace_decay * cut * (lambda_return - value);
        Some((index, lambda_return))
    })
}

#[cfg(test)]
mod tests {
    use alloc::vec::Vec;

    use super::Continuation::{Bootstrap, Reward, Terminal};
    use super::*;

    fn compute_returns(steps: &[(Continuation, f32, f32)], trace_decay: f32) -> Vec<(usize, f32)> {
        let steps: Vec<_> = steps
            .iter()
            .map(|&(continuation, value, cut)| SequenceStep { continuation, value, cut })
            .collect();
        compute_lambda_returns(&steps, 0.5, trace_decay).collect()
    }

    #[test]
    fn returns_match_a_hand_computation() {
        let steps = [
            (Reward(1.0), 9.0, 0.0),
            (Reward(2.0), 4.0, 0.5),
            (Reward(3.0), 6.0, 1.0),
            (Bootstrap, 10.0, 1.0),
        ];
        // G₂ = 3 + ½ · 10 = 8;  G₁ = 2 + ½ (6 + ½ (8 − 6)) = 5.5;  G₀ = 1 + ½ (4 + ¼ (5.5 − 4)) = 3.1875.
        assert_eq!(compute_returns(&steps, 0.5), [(2, 8.0), (1, 5.5), (0, 3.1875)]);
        // At λ = 0 they are one-step targets.
        assert_eq!(compute_returns(&steps, 0.0), [(2, 8.0), (1, 5.0), (0, 3.0)]);
    }

    #[test]
    fn no_return_crosses_an_episode_boundary() {
        for (boundary, expected) in [(Terminal, 1.0), (Bootstrap, 4.0)] {
            let steps = [
                (Reward(1.0), 0.0, 1.0),
                (boundary, 6.0, 1.0),
                (Reward(50.0), 0.0, 1.0),
                (Terminal, 7.0, 1.0),
            ];
            assert_eq!(compute_returns(&steps, 1.0), [(2, 50.0), (0, expected)]);
        }
    }
}
