//! A tabular learner on a control problem that is divided into cells.

use std::path::Path;

use envs::discretise::{self, Action, Controller, Discretised};
use mdp_core::select::Choice;
use mdp_core::{Budget, Cancellation, Environment, Episode, Legal, Trainer};
use serde::{Deserialize, Serialize};
use tabular::learn::{Advice, Exploration, Schedule, Settings, Table};

use crate::environment::Spaces;
use crate::error::{Error, Result};
use crate::evaluation::{Protocol, Trial};
use crate::family::control::{ChoiceProblem, ForceProblem, Problem};
use crate::family::interface::{Family, Listing};
use crate::learner::{
    AdviceSource, TabularAgent, TabularConfig, TabularLearner, count_spaces, encode_numbered_table,
};
use crate::names::Named;
use crate::report::Plots;
use crate::setup::Setup;

const DEFAULT_BUDGET: Budget = Budget::Steps(10_000_000);
/// The default margin `η` of an advised action.
const ADVICE_MARGIN: f64 = 3.0;

/// Control problems that can be discretised.
pub(crate) trait Discretisable: Problem<Action: Action> {
    const NAME: &str;
    const TITLE: &str;

    /// The hand-written rule: whether to apply the highest action, or else the lowest. By default it
    /// pushes in the direction of motion. The last observation is always a velocity.
    fn should_push_forward(&self, observation: &[f64]) -> bool {
        is_moving_forward(observation)
    }
}

impl Discretisable for ForceProblem {
    const NAME: &str = "continuous-tables";
    const TITLE: &str = "Control with continuous actions, discretised";

    fn should_push_forward(&self, observation: &[f64]) -> bool {
        match (self, observation) {
            (Self::SwingUp(_), &[angle, velocity]) => should_swing_forward(angle, velocity, 9.8),
            (Self::Pendulum(_), &[cos, sin, velocity]) => {
                should_swing_forward(sin.atan2(cos), velocity, 15.0)
            }
            _ => is_moving_forward(observation),
        }
    }
}

impl Discretisable for ChoiceProblem {
    const NAME: &str = "discrete-tables";
    const TITLE: &str = "Control with discrete actions, discretised";
}

fn is_moving_forward(observation: &[f64]) -> bool {
    observation.last().is_some_and(|&velocity| velocity >= 0.0)
}

/// Adds energy to a pendulum until it can reach the top, brakes it otherwise, and opposes its fall near
/// the top. `gravity` is its angular acceleration when horizontal.
fn should_swing_forward(angle: f64, velocity: f64, gravity: f64) -> bool {
    if angle.abs() < 0.5 {
        return angle + velocity / gravity.sqrt() < 0.0;
    }
    (velocity >= 0.0) == (0.5 * velocity * velocity < gravity * (1.0 - angle.cos()))
}

#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub(crate) struct OnGrid<P: Discretisable> {
    problem: Discretised<P>,
    learner: TabularLearner,
    trainer: Trainer<usize, usize>,
}

#[derive(Default, Serialize, Deserialize)]
struct RuleSettings {
    /// Whether to advise the opposite of the rule, which is deliberately wrong.
    reversed: bool,
}

pub(crate) struct Config<P> {
    problem: Discretised<P>,
    learner: TabularConfig,
}

impl<P: Discretisable> Family for OnGrid<P> {
    type Config = Config<P>;
    type Policy = Controller<Table>;

    const NAME: &str = P::NAME;

    fn get_listing() -> Listing {
        Listing {
            title: P::TITLE,
            problems: P::Name::list_all(),
            extensions: Vec::new(),
            agents: TabularAgent::list_all(),
        }
    }

    fn configure(setup: &mut Setup) -> Result<Config<P>> {
        let agent: TabularAgent = setup.parse_agent()?;
        let grid_settings = setup.resolve("grid", discretise::Settings::default())?;
        let problem = Discretised::new(P::configure(setup)?, &grid_settings)?;
        let bins = problem.get_grid().get_bin_counts();
        setup
            .resolver
            .get_resolved_mut()
            .replace_fields("grid", &discretise::Settings { bins, ..grid_settings });
        let (cell_count, action_count) = count_spaces(&Spaces::of(&problem))?;
        let mut learner = TabularConfig::resolve_settings(setup, build_default_settings(agent))?;
        if agent.is_advised() {
            let RuleSettings { reversed } = setup.resolve("advice", RuleSettings::default())?;
            // The advice for a cell is the rule's action at its centre.
            let select_action = |cell| {
                let is_forward =
                    problem.get_inner().should_push_forward(&problem.get_grid().get_centre(cell));
                Some(if is_forward == reversed { 0 } else { action_count - 1 })
            };
            let actions = (0..cell_count).map(select_action).collect();
            let source = AdviceSource::resolve_policy(setup, actions, ADVICE_MARGIN)?;
            // The system stays in one cell for many steps, so visits do not measure the advice's age.
            let advice = Advice { state_fade: 1.0.into(), ..Advice::default() };
            learner = learner.with_advice(setup, Some(source), advice)?;
        }
        Ok(Config { problem, learner })
    }

    fn build(config: &Config<P>, seed: u64, _: &Cancellation) -> Result<Self> {
        let mut problem = config.problem.clone();
        problem.reseed(seed);
        Ok(Self {
            learner: config.learner.build(&Spaces::of(&problem), seed)?,
            problem,
            trainer: Trainer::new(),
        })
    }

    fn initialize_from(&mut self, _: &Self, policy: &Self::Policy) -> Result<()> {
        if policy.grid != *self.problem.get_grid() {
            return Err(Error::Unsupported("the earlier run has a different grid of cells".into()));
        }
        self.learner.set_initial_values(&policy.policy)
    }

    fn encode_policy(&self, policy: &mut Self::Policy, path: &Path) -> Result<Option<Vec<u8>>> {
        encode_numbered_table(&policy.policy, path).map(Some)
    }

    fn get_default_budget(&self) -> Budget {
        DEFAULT_BUDGET
    }

    fn get_protocol(&self) -> Protocol {
        let mut protocol = self.problem.get_inner().get_protocol();
        if let Some(test) = &mut protocol.test {
            test.schedule.is_fixed = false;
        }
        protocol
    }

    fn advance(&mut self, max_steps: u64) -> Result<Option<Episode>> {
        Ok(self.trainer.advance(&mut self.learner.0, &mut self.problem, max_steps, |_| ())?)
    }

    fn copy_policy(&self) -> Result<Self::Policy> {
        Ok(self.problem.controller(self.learner.copy_policy()?))
    }

    fn run_trials(&self, policy: &mut Self::Policy, seed: u64) -> impl Iterator<Item = Result<Trial>> {
        self.problem.get_inner().run_trials(policy, seed)
    }

    fn run_test_trials(&self, policy: &mut Self::Policy, _: u64) -> impl Iterator<Item = Result<Trial>> {
        self.problem.get_inner().run_test_trials(policy)
    }

    fn build_plots(&self, policy: &mut Self::Policy, seed: u64) -> Result<Plots> {
        let get_value = |controller: &mut Self::Policy, observation: &[f64]| {
            let values = controller.policy.row(&controller.grid.find_cell(observation)?)?;
            Ok(Choice { values, legal: Legal::All, step: 0 }.best_value())
        };
        self.problem.get_inner().build_plots(policy, get_value, seed)
    }
}

/// A cell does not determine the system's state, so step sizes are smaller than on a model, and traces
/// carry rewards across the many steps within one cell. Optimistic initial values lead to unvisited cells.
fn build_default_settings(agent: TabularAgent) -> Settings {
    let (method, trace_decay) = agent.get_method();
    let (step_size, trace_decay) = if trace_decay > 0.0 { (0.2, 0.9) } else { (0.5, 0.0) };
    Settings {
        method,
        step_size: Schedule::Harmonic { start: step_size, end: 0.0, half_life: 300.0 },
        per_visit: true,
        trace_decay,
        exploration: Exploration::EpsilonGreedy(Schedule::Harmonic {
            start: 0.1,
            end: 0.0,
            half_life: 200_000.0,
        }),
        initial_value: 30.0,
        ..Settings::default()
    }
}
