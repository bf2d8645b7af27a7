//! Sources of advice.

use mdp_core::select::{Choice, States, Table};
use mdp_core::{AgentError, Legal, Policy, Transition};
use serde::{Deserialize, Serialize};

/// A heuristic `H(s, a)`: how strongly action `a` is recommended in state `s`.
///
/// A closure `|state: &S, action: usize| -> f64` is one, and so are a [`Table`] of `H` and any
/// policy wrapped in [`Follow`]. `None` gives no advice.
pub trait Heuristic<S: ?Sized = usize> {
    /// Writes `H(state, a)` to `advice[a]`, which is initially zero. All zeros means no advice.
    fn advise(&mut self, state: &S, choice: Choice<'_>, advice: &mut [f64]);

    /// As [`advise`](Self::advise), but fails if the heuristic does not fit the problem.
    /// Learners call this method.
    #[inline]
    fn try_advise(&mut self, state: &S, choice: Choice<'_>, advice: &mut [f64]) -> Result<(), AgentError> {
        self.advise(state, choice, advice);
        Ok(())
    }

    /// Whether the heuristic can give advice at present. If not, learners do not evaluate it.
    #[inline]
    fn has_advice(&self) -> bool {
        true
    }

    /// Whether the heuristic is knowledge from before training. One that is estimated from the
    /// learner's own transitions returns `false`, and is then applied by
    /// [`AdviceRule::Selection`](super::AdviceRule::Selection).
    fn is_prior(&self) -> bool {
        true
    }

    /// Receives each transition that the learner accepts.
    #[inline]
    fn observe(&mut self, _transition: Transition<'_, S, usize>) {}

    /// Called once after the last transition of each episode, however it ended.
    #[inline]
    fn end_episode(&mut self) {}
}

/// Advises one `action`, by `H = maxₐ Q(a) − Q(action) + margin`. At full weight its score then exceeds
/// every other by at least `margin` (`η`). An illegal action is not advised.
#[inline]
pub fn recommend(action: usize, margin: f64, choice: Choice<'_>, advice: &mut [f64]) {
    if action < advice.len() && choice.legal.allows(action) {
        advice[action] = choice.best_value() - choice.values[action] + margin;
    }
}

/// Advises the actions of a policy, such as a [`Rule`](mdp_core::Rule), a [`PartialPolicy`] or the
/// [`table`](super::Learner::table) of an earlier run. Where the policy fails with
/// [`AgentError::NoLegalAction`] there is no advice.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Follow<P> {
    /// The policy to imitate.
    pub policy: P,
    /// The margin `η` of its action, in units of reward; see [`recommend`]. At a weight `ξ < 1`, the
    /// action still ranks first where its value is within `ξη / (1 − ξ)` of the best.
    pub margin: f64,
}

impl<P> Follow<P> {
    /// Follows `policy` with a margin of 1.
    pub fn new(policy: P) -> Self {
        Self { policy, margin: 1.0 }
    }
}

impl<S: ?Sized, P: Policy<S, usize>> Heuristic<S> for Follow<P> {
    fn advise(&mut self, state: &S, choice: Choice<'_>, advice: &mut [f64]) {
        self.try_advise(state, choice, advice).ok();
    }

    #[inline]
    fn try_advise(&mut self, state: &S, choice: Choice<'_>, advice: &mut [f64]) -> Result<(), AgentError> {
        let action = match self.policy.greedy_among(state, choice.legal) {
            Err(AgentError::NoLegalAction) => return Ok(()),
            result => *result?,
        };
        AgentError::check_index("advised action", action, advice.len())?;
        recommend(action, self.margin, choice, advice);
        Ok(())
    }

    fn end_episode(&mut self) {
        self.policy.reset();
    }
}

/// An action for some of the states `0..n`, such as the `policy` of an exact solution.
///
/// ```
/// use mdp_core::{AgentError, Policy};
///
/// let mut policy = tabular::learn::PartialPolicy(vec![Some(2), None]);
/// assert_eq!(policy.greedy(&0), Ok(&2));
/// assert_eq!(policy.greedy(&1), Err(AgentError::NoLegalAction));
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PartialPolicy(pub Vec<Option<usize>>);

impl Policy<usize, usize> for PartialPolicy {
    #[inline]
    fn greedy_among(&mut self, &state: &usize, legal: Legal<'_>) -> Result<&usize, AgentError> {
        AgentError::check_index("state", state, self.0.len())?;
        self.0[state].as_ref().filter(|&&action| legal.allows(action)).ok_or(AgentError::NoLegalAction)
    }
}

impl<S: ?Sized, F: FnMut(&S, usize) -> f64> Heuristic<S> for F {
    fn advise(&mut self, state: &S, choice: Choice<'_>, advice: &mut [f64]) {
        for (action, _) in choice.iter() {
            advice[action] = self(state, action);
        }
    }
}

impl<I: States> Heuristic<I::State> for Table<I> {
    fn advise(&mut self, state: &I::State, choice: Choice<'_>, advice: &mut [f64]) {
        self.try_advise(state, choice, advice).ok();
    }

    #[inline]
    fn try_advise(&mut self, state: &I::State, _: Choice<'_>, advice: &mut [f64]) -> Result<(), AgentError> {
        copy_row(self.row(state)?, advice)
    }
}

#[inline]
pub(super) fn copy_row(row: &[f64], advice: &mut [f64]) -> Result<(), AgentError> {
    let (expected, found) = (advice.len(), row.len());
    if found != expected {
        return Err(AgentError::WrongLength { what: "row of the heuristic table", expected, found });
    }
    advice.copy_from_slice(row);
    Ok(())
}

impl<S: ?Sized, H: Heuristic<S>> Heuristic<S> for Option<H> {
    fn advise(&mut self, state: &S, choice: Choice<'_>, advice: &mut [f64]) {
        self.try_advise(state, choice, advice).ok();
    }

    #[inline]
    fn try_advise(&mut self, state: &S, choice: Choice<'_>, advice: &mut [f64]) -> Result<(), AgentError> {
        self.as_mut().map_or(Ok(()), |heuristic| heuristic.try_advise(state, choice, advice))
    }

    #[inline]
    fn has_advice(&self) -> bool {
        self.as_ref().is_some_and(H::has_advice)
    }

    fn is_prior(&self) -> bool {
        self.as_ref().is_some_and(H::is_prior)
    }

    #[inline]
    fn observe(&mut self, transition: Transition<'_, S, usize>) {
        if let Some(heuristic) = self {
            heuristic.observe(transition);
        }
    }

    fn end_episode(&mut self) {
        if let Some(heuristic) = self {
            heuristic.end_episode();
        }
    }
}
