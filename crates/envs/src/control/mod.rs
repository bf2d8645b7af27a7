//! Control problems with continuous states.
//!
//! | Type | Source | Action | Time limit | Success |
//! |---|---|---|---|---|
//! | [`SwingUp`] | Arruda (2012), §5.1.1 | torque | 200 | 100 consecutive steps upright |
//! | [`HillCar`] | Arruda (2012), §5.1.2 | throttle | 200 | the right end within 100 steps |
//! | [`Pendulum`] | Gymnasium's `Pendulum-v1` | torque | 200 | mean return −200 |
//! | [`MountainCarContinuous`] | `MountainCarContinuous-v0` | throttle | 999 | mean return 90 |
//! | [`MountainCar`] | `MountainCar-v0` | 3 discrete | 200 | mean return −110 |
//! | [`CartPole`] | `CartPole-v1` | 2 discrete | 500 | mean return 475 |
//! | [`Acrobot`] | `Acrobot-v1` | 3 discrete | 500 | mean return −100 |
//!
//! Each is a [`Simulator`] around its own equations, and a [`Task`] that can test a policy.
//!
//! ```
//! use envs::control::{CartPole, Task};
//! use mdp_core::Rule;
//!
//! let mut feedback = Rule::new(|state: &[f64]| usize::from(0.1 * state[1] + 3.0 * state[2] + state[3] > 0.0));
//! let result = CartPole::new(0).test(&mut feedback, 5, 0)?;
//! assert!(result.passed);
//! assert_eq!((result.mean_return, result.steps), (500.0, 2500));
//! # Ok::<(), mdp_core::RunError<mdp_core::AgentError>>(())
//! ```

mod acrobot;
mod cart_pole;
mod hill_car;
mod mountain_car;
mod pendulum;
mod plant;
mod simulator;
mod success;
mod swing_up;

pub use acrobot::Acrobot;
pub use cart_pole::CartPole;
pub use hill_car::{HillCar, HillCarSettings};
pub use mountain_car::{MountainCar, MountainCarContinuous};
pub use pendulum::Pendulum;
pub use simulator::Simulator;
pub use success::{Goal, GoalMonitor, Task, TestResult};
pub use swing_up::{SwingUp, SwingUpSettings};
