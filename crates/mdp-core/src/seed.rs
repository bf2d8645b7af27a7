//! One seed, split into independent streams.

use rand::SeedableRng;

use crate::Generator;

/// A use of randomness. Each gets its own stream from one seed, so that none affects another.
///
/// Every constructor and every `reseed` takes the caller's seed and derives its own stream from it.
/// `Run`, `Player`, `Step` and `Test` index the same sequence: split a seed by only one of them, and
/// split the result again if you need another.
///
/// ```
/// use mdp_core::Stream;
///
/// assert_eq!(Stream::Agent.generator(7), Stream::Agent.generator(7));
/// assert_ne!(Stream::Agent.generator(7), Stream::Environment.generator(7));
/// assert_ne!(Stream::Run(1).seed(0), Stream::Run(0).seed(1));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    /// Initial weights, exploration and replay.
    Agent,
    /// Start states and noise while training.
    Environment,
    /// The episodes that test a policy.
    Evaluation,
    /// One of many repetitions.
    Run(u64),
    /// One of the players of a game.
    Player(u64),
    /// What is drawn after this many training steps, whatever was drawn before.
    Step(u64),
    /// One of several tests of the same policy.
    Test(u64),
    /// One of the copies of an environment that an agent learns from together.
    Instance(u64),
}

impl Stream {
    /// This stream's own seed, which can be split again.
    pub fn seed(self, seed: u64) -> u64 {
        let (kind, index) = match self {
            Self::Agent => (1, 0),
            Self::Environment => (2, 0),
            Self::Evaluation => (3, 0),
            Self::Run(index) | Self::Player(index) | Self::Step(index) | Self::Test(index) => (4, index),
            Self::Instance(index) => (5, index),
        };
        [kind, index].into_iter().fold(hash_word(seed), |state, word| hash_word(state ^ word))
    }

    /// This stream's generator.
    pub fn generator(self, seed: u64) -> Generator {
        Generator::seed_from_u64(self.seed(seed))
    }
}

/// A hash that decorrelates consecutive numbers.
fn hash_word(word: u64) -> u64 {
    rand::Rng::next_u64(&mut Generator::seed_from_u64(word))
}

#[cfg(test)]
mod tests {
    use alloc::collections::BTreeSet;

    use super::*;

    #[test]
    fn neighbouring_seeds_share_no_stream() {
        let streams = [Stream::Agent, Stream::Environment, Stream::Evaluation]
            .into_iter()
            .chain((0..31).map(Stream::Run))
            .chain((0..30).map(Stream::Instance));
        let seeds: BTreeSet<u64> =
            streams.flat_map(|stream| (0..64).map(move |seed| stream.seed(seed))).collect();
        assert_eq!(seeds.len(), 64 * 64);
    }
}
