//! The built-in control problems, as one type for each kind of action.

use std::iter::repeat_with;

use envs::control::{
    Acrobot, CartPole, Goal, HillCar, MountainCar, MountainCarContinuous, Pendulum, SwingUp, Task,
};
use mdp_core::{AgentError, Budget, Environment, Policy, Space, Step, rollout};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use strum::{EnumIter, EnumMessage, IntoStaticStr};

use super::plane::{self, Plane};
use crate::environment::{Element, SingleStream};
use crate::error::Result;
use crate::evaluation::{Criterion, EvaluationOptions, Evaluator, Protocol, Schedule, Test, Trial};
use crate::family::interface::Simulation;
use crate::names::Named;
use crate::report::Plots;
use crate::setup::Setup;

/// The number of episodes that confirm a pass, and that are reported.
const REPORT_EPISODES: usize = 100;

/// A set of control problems that share a type of action.
pub(crate) trait Problem:
    Environment<Observation = [f64], Action: Element, Error = AgentError>
    + Clone
    + Send
    + Sync
    + Serialize
    + DeserializeOwned
    + 'static
{
    type Name: Named;

    /// Builds the problem that `setup` names, with seed 0.
    fn configure(setup: &mut Setup) -> Result<Self>;

    fn as_task(&mut self) -> &mut dyn Task<Action = Self::Action>;

    fn get_metadata(&self) -> ProblemMetadata;

    /// An action as a number to plot.
    fn convert_action(action: &Self::Action) -> f64;

    fn get_protocol(&self) -> Protocol {
        let ProblemMetadata { interval, max_return, .. } = self.get_metadata();
        let mut copy = self.clone();
        let task = copy.as_task();
        let goal = task.get_goal();
        let max_score = if matches!(goal, Goal::MeanReturn(_)) { max_return } else { 1.0 };
        let test = Test {
            evaluator: Evaluator::Sampled { episode_count: task.get_quick_episode_count(), max_score },
            criterion: Some(Criterion { description: goal.to_string(), threshold: goal.get_threshold() }),
            schedule: Schedule {
                is_fixed: interval.is_some(),
                ..Schedule::new(interval.unwrap_or(Budget::Steps(500)))
            },
        };
        Protocol { report_episodes: REPORT_EPISODES, test: Some(test) }
    }

    fn build_simulation(&self) -> Simulation {
        let mut problem = self.clone();
        let target_return = match problem.as_task().get_goal() {
            Goal::MeanReturn(threshold) => Some(threshold),
            Goal::Hold(_) | Goal::ArriveWithin(_) => None,
        };
        let evaluation =
            EvaluationOptions { target_return, report_episodes: REPORT_EPISODES, ..Default::default() };
        Simulation { environment: Box::new(SingleStream(problem)), evaluation }
    }

    /// Episodes from fresh starts.
    fn run_trials(
        &self,
        policy: &mut impl Policy<[f64], Self::Action>,
        seed: u64,
    ) -> impl Iterator<Item = Result<Trial>> {
        let mut copy = self.clone();
        copy.reseed(seed);
        repeat_with(move || run_trial(copy.as_task(), policy))
    }

    /// Episodes from the fixed starts of the success test.
    fn run_test_trials(
        &self,
        policy: &mut impl Policy<[f64], Self::Action>,
    ) -> impl Iterator<Item = Result<Trial>> {
        let mut copy = self.clone();
        (0..).map(move |episode| {
            copy.as_task().start_quick_episode(episode);
            run_trial(copy.as_task(), policy)
        })
    }

    /// The value map, the action map and one trajectory.
    fn build_plots<P: Policy<[f64], Self::Action>>(
        &self,
        policy: &mut P,
        mut compute_value: impl FnMut(&mut P, &[f64]) -> Result<f64, AgentError>,
        seed: u64,
    ) -> Result<Plots> {
        let plane = self.get_metadata().plane;
        let space = self.observation_space();
        let dimensions = space.dimensions("observation_space")?;
        let mut copy = self.clone();
        let mut path = Vec::new();
        copy.reseed(seed);
        rollout(policy, &mut copy, u64::MAX, |transition| {
            if path.is_empty() {
                path.push(plane.project_observation(transition.observation));
            }
            path.push(plane.project_observation(transition.next_observation));
        })?;
        Ok(vec![
            (
                "value-map",
                plane.plot_map(dimensions, "Value of each state", "value", |observation| {
                    compute_value(policy, observation)
                }),
            ),
            (
                "action-map",
                plane.plot_map(dimensions, "Greedy action", "action", |observation| {
                    policy.reset();
                    policy.greedy(observation).map(Self::convert_action)
                }),
            ),
            ("trajectory", plane.plot_trajectory(dimensions, &path)),
        ])
    }
}

fn run_trial<A: ToOwned + ?Sized>(
    task: &mut dyn Task<Action = A>,
    policy: &mut dyn Policy<[f64], A>,
) -> Result<Trial> {
    let (episode, score) = task.run_scored_episode(policy)?;
    Ok(Trial { episode, score })
}

/// How one problem is tested and plotted. Agents never see it.
pub(crate) struct ProblemMetadata {
    /// The training between two tests, where the problem's success test prescribes it.
    interval: Option<Budget>,
    /// An upper bound on an episode's return.
    max_return: f64,
    plane: Plane,
}

/// Defines an enum of problems, whose methods forward to the variant.
macro_rules! define_problems {
    ($(#[$doc:meta])* $name:ident: $action:ty = $($variant:ident),+) => {
        $(#[$doc])*
        #[derive(Clone, Serialize, Deserialize)]
        pub(crate) enum $name {
            $($variant($variant)),+
        }

        impl $name {
            fn inner(&self) -> &dyn Task<Action = $action> {
                match self { $(Self::$variant(task) => task),+ }
            }

            fn inner_mut(&mut self) -> &mut dyn Task<Action = $action> {
                match self { $(Self::$variant(task) => task),+ }
            }
        }

        impl Environment for $name {
            type Observation = [f64];
            type Action = $action;
            type Error = AgentError;

            fn reset(&mut self) -> Result<&[f64], AgentError> {
                self.inner_mut().reset()
            }

            fn step(&mut self, action: &$action) -> Result<Step<'_, [f64]>, AgentError> {
                match self { $(Self::$variant(task) => task.step(action)),+ }
            }

            fn observation_space(&self) -> Space {
                self.inner().observation_space()
            }

            fn action_space(&self) -> Space {
                self.inner().action_space()
            }

            fn reseed(&mut self, seed: u64) {
                self.inner_mut().reseed(seed);
            }
        }
    };
}

define_problems! {
    /// A problem whose action is a force.
    ForceProblem: [f64] = SwingUp, HillCar, Pendulum, MountainCarContinuous
}

define_problems! {
    /// A problem whose action is one of a few choices.
    ChoiceProblem: usize = CartPole, Acrobot, MountainCar
}

#[derive(Clone, Copy, EnumIter, EnumMessage, IntoStaticStr)]
pub(crate) enum ForceProblemName {
    /// Arruda's pendulum: swing up, then hold for 100 steps
    #[strum(serialize = "swing-up")]
    SwingUp,
    /// Arruda's car: reach the hilltop within 100 steps
    #[strum(serialize = "hill-car")]
    HillCar,
    /// Gymnasium's pendulum, from random starts
    #[strum(serialize = "Pendulum-v1")]
    Pendulum,
    /// Gymnasium's car with a throttle
    #[strum(serialize = "MountainCarContinuous-v0")]
    MountainCarContinuous,
}

impl Problem for ForceProblem {
    type Name = ForceProblemName;

    fn configure(setup: &mut Setup) -> Result<Self> {
        Ok(match setup.parse_problem()? {
            ForceProblemName::SwingUp => {
                Self::SwingUp(SwingUp::new(setup.resolve("problem", Default::default())?)?)
            }
            ForceProblemName::HillCar => {
                Self::HillCar(HillCar::new(setup.resolve("problem", Default::default())?)?)
            }
            ForceProblemName::Pendulum => Self::Pendulum(Pendulum::new(0)),
            ForceProblemName::MountainCarContinuous => {
                Self::MountainCarContinuous(MountainCarContinuous::new(0))
            }
        })
    }

    fn as_task(&mut self) -> &mut dyn Task<Action = [f64]> {
        self.inner_mut()
    }

    fn get_metadata(&self) -> ProblemMetadata {
        let each_episode = Some(Budget::Episodes(1));
        let (interval, max_return, plane) = match self {
            Self::SwingUp(_) => (each_episode, 200.0, plane::SWING_UP),
            Self::HillCar(_) => (each_episode, 1.0, plane::CAR),
            Self::Pendulum(_) => (Some(Budget::Steps(200)), 0.0, plane::PENDULUM),
            Self::MountainCarContinuous(_) => (None, 100.0, plane::CAR),
        };
        ProblemMetadata { interval, max_return, plane }
    }

    fn convert_action(action: &[f64]) -> f64 {
        action[0]
    }
}

#[derive(Clone, Copy, EnumIter, EnumMessage, IntoStaticStr)]
pub(crate) enum ChoiceProblemName {
    /// Gymnasium's pole, balanced on a cart
    #[strum(serialize = "CartPole-v1")]
    CartPole,
    /// Gymnasium's two-link chain, swung above its pivot
    #[strum(serialize = "Acrobot-v1")]
    Acrobot,
    /// Gymnasium's car, pushed left or right
    #[strum(serialize = "MountainCar-v0")]
    MountainCar,
}

impl Problem for ChoiceProblem {
    type Name = ChoiceProblemName;

    fn configure(setup: &mut Setup) -> Result<Self> {
        Ok(match setup.parse_problem()? {
            ChoiceProblemName::CartPole => Self::CartPole(CartPole::new(0)),
            ChoiceProblemName::Acrobot => Self::Acrobot(Acrobot::new(0)),
            ChoiceProblemName::MountainCar => Self::MountainCar(MountainCar::new(0)),
        })
    }

    fn as_task(&mut self) -> &mut dyn Task<Action = usize> {
        self.inner_mut()
    }

    fn get_metadata(&self) -> ProblemMetadata {
        let (max_return, plane) = match self {
            Self::CartPole(_) => (500.0, plane::CART_POLE),
            Self::Acrobot(_) => (0.0, plane::ACROBOT),
            Self::MountainCar(_) => (0.0, plane::CAR),
        };
        ProblemMetadata { interval: None, max_return, plane }
    }

    fn convert_action(&action: &usize) -> f64 {
        action as f64
    }
}
