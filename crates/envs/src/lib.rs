//! Reinforcement-learning environments.
//!
//! | Module | Problems |
//! |---|---|
//! | [`control`] | Pendulums, cars, the cart-pole and the acrobot, with continuous states |
//! | [`textbook`] | The recycling robot, the random walk, FrozenLake, CliffWalking and Taxi, as finite models |
//! | [`robot`] | Mobile robots on an occupancy grid |
//! | [`soccer`] | Littman's two-player game |
//! | [`tour`] | The travelling salesman |
//!
//! [`discretise`] makes a continuous problem finite, and [`starts`] starts episodes in the
//! least-visited states.
//!
//! ```
//! use mdp_core::finite::Simulator;
//! use mdp_core::{Rule, rollout};
//!
//! let mut cliff = Simulator::new(envs::textbook::cliff_walking(), 0);
//! let follow_edge = |&cell: &usize| match cell {
//!     36 => 0, // up
//!     35 => 2, // down
//!     _ => 1,  // right
//! };
//! assert_eq!(rollout(&mut Rule::new(follow_edge), &mut cliff, 100, |_| ())?.total_reward, -13.0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod control;
pub mod discretise;
pub mod robot;
pub mod soccer;
pub mod starts;
pub mod textbook;
pub mod tour;
