//! One transition of a model.

/// One possible result of an action. `S` is a state's index, its name or a user-defined type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Outcome<S = usize> {
    /// The state reached.
    pub next: S,
    /// The probability of this outcome.
    pub probability: f64,
    /// The reward, or the cost in a model of costs.
    pub reward: f64,
    /// Whether this transition terminates the episode, whatever actions `next` offers.
    pub terminal: bool,
}

impl<S> Outcome<S> {
    /// An outcome after which the episode continues from `next`.
    pub fn new(next: S, probability: f64, reward: f64) -> Self {
        Self { next, probability, reward, terminal: false }
    }

    /// An outcome that terminates the episode in `next`.
    pub fn terminal(next: S, probability: f64, reward: f64) -> Self {
        Self { next, probability, reward, terminal: true }
    }

    /// Applies `convert` to the next state.
    pub fn map<T>(self, convert: impl FnOnce(S) -> T) -> Outcome<T> {
        let Self { next, probability, reward, terminal } = self;
        Outcome { next: convert(next), probability, reward, terminal }
    }
}
