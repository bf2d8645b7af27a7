//! The actor-critic head: two critics estimate `Q(s, a)` from λ-returns, and a squashed Gaussian actor
//! ascends them, as in Soft Actor-Critic (Haarnoja et al., 2018).

mod gaussian;
mod imitation;
mod refinement;
mod scaling;
mod trainer;
mod update;

pub use self::scaling::ValueScale;
pub use self::trainer::ActorCritic;
