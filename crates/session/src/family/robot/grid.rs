//! Tabular learners on the grid robot.

use std::path::Path;

use envs::robot::GridRobot;
use mdp_core::{
    AgentError, Budget, Cancellation, Environment, Episode, Generator, Legal, Policy, Status, Trainer,
    rollout,
};
use rand::SeedableRng;
use serde::{Deserialize, Serialize};
use strum::{EnumIter, EnumMessage, IntoStaticStr};
use tabular::learn::{
    Advice, Advised, Dense, Exploration, Learner, Settings, Similarity, SpreadSettings, Table,
};
use tabular::structure::{HeuristicFromExploration, Layout, RoutePolicy, StructureSettings};

use super::grid_plots::GridPlotter;
use super::grid_task::{ROOM, configure_robot};
use super::transfer::LocatedRobot;
use super::world_map::{Coordinates, EXTENSIONS};
use crate::error::{Error, Result};
use crate::evaluation::{Criterion, Evaluator, Protocol, Sample, Schedule, Test, Trial};
use crate::family::interface::{Family, Listing};
use crate::learner::encode_numbered_table;
use crate::names::Named;
use crate::report::{Metric, Plots};
use crate::setup::Setup;

/// The default budget, in steps per reachable state.
const STEPS_PER_STATE: u64 = 2_000;
const MAX_DEFAULT_STEPS: u64 = 1_000_000_000;
const TEST_EPISODE_COUNT: usize = 10;

#[derive(Clone, Copy, EnumIter, EnumMessage, IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
enum RobotAgent {
    /// Q-learning advised by Heuristic from Exploration, from the sixth episode on
    Haql,
    /// Q-learning without advice
    QLearning,
    /// Q-learning whose updates also apply to adjacent cells
    QsLearning,
}

type RobotLearner = Learner<Dense, Advised<Option<HeuristicFromExploration>>>;

pub(crate) struct Config {
    robot: GridRobot,
    coordinates: Coordinates,
    settings: Settings,
    acceleration: Acceleration,
}

/// The addition to Q-learning that distinguishes an agent.
enum Acceleration {
    None,
    Heuristic(StructureSettings, Advice),
    Spreading(SpreadSettings),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct GridRobotFamily {
    robot: GridRobot,
    coordinates: Coordinates,
    learner: RobotLearner,
    trainer: Trainer<usize, usize>,
}

/// The policy that a session evaluates and keeps: the planner's once it has routes.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum RobotPolicy {
    /// Follows the routes of Heuristic from Exploration.
    Planner(RoutePolicy),
    /// Greedy in the learned action values.
    Learned(Table),
}

impl RobotPolicy {
    fn get_name(&self) -> &'static str {
        match self {
            Self::Planner(_) => "planner",
            Self::Learned(_) => "learned",
        }
    }
}

impl Policy<usize, usize> for RobotPolicy {
    fn greedy_among(&mut self, state: &usize, legal: Legal<'_>) -> Result<&usize, AgentError> {
        match self {
            Self::Planner(policy) => policy.greedy_among(state, legal),
            Self::Learned(table) => table.greedy_among(state, legal),
        }
    }

    fn reset(&mut self) {
        if let Self::Planner(policy) = self {
            policy.reset();
        }
    }
}

impl GridRobotFamily {
    fn get_heuristic(&self) -> Option<&HeuristicFromExploration> {
        self.learner.selector().heuristic().as_ref()
    }

    /// Returns the step limit of an evaluation episode. It allows for turns and for noise.
    fn get_evaluation_limit(&self) -> u64 {
        10 * self.robot.get_cells().route_length as u64 + 50
    }

    fn build_evaluation_robot(&self, seed: u64) -> GridRobot {
        self.robot.clone_with_generator(Generator::seed_from_u64(seed))
    }

    /// Measures the mean return and the success rate of `policy`, on fewer episodes if the first
    /// `max_initial_failures` all fail.
    fn measure_policy(
        &self,
        policy: &mut RobotPolicy,
        seed: u64,
        episode_count: usize,
        max_initial_failures: usize,
        cancellation: &Cancellation,
    ) -> Result<[Metric; 2]> {
        let (label, return_key, success_key) = match policy {
            RobotPolicy::Planner(_) => ("Planner's routes", "planner_return", "planner_success_rate"),
            RobotPolicy::Learned(_) => ("Learned action values", "learned_return", "learned_success_rate"),
        };
        let mut sample = Sample::default();
        for trial in self.run_trials(policy, seed).take(episode_count) {
            cancellation.check()?;
            sample.add(trial?);
            // A failed episode lasts until the step limit, so all of them could take longer than the training.
            if sample.episode_count >= max_initial_failures && sample.total_score == 0.0 {
                break;
            }
        }
        let (mean_return, success_rate) = (sample.mean_return, sample.get_mean_score());
        let text = format!("{label}: success {:.0}%, mean return {mean_return:.1}", 100.0 * success_rate);
        Ok([
            Metric { key: return_key, value: mean_return.into(), text: Some(text) },
            Metric { key: success_key, value: success_rate.into(), text: None },
        ])
    }
}

impl Family for GridRobotFamily {
    type Config = Config;
    type Policy = RobotPolicy;

    const NAME: &str = "robot";

    fn get_listing() -> Listing {
        Listing {
            title: "A robot with one route to learn (maps need --start and --goal)",
            problems: vec![(ROOM, "Bianchi and Costa's robot, in a room of 20 × 20 cells with two walls")],
            extensions: EXTENSIONS.into(),
            agents: RobotAgent::list_all(),
        }
    }

    fn configure(setup: &mut Setup) -> Result<Config> {
        let (robot, coordinates) = configure_robot(setup)?;
        // The step size is the paper's. The initial values are optimistic, so little random exploration is needed.
        let exploration = Exploration::EpsilonGreedy(0.01.into());
        let settings = setup.resolve("", Settings { exploration, ..Settings::textbook() })?;
        let acceleration = match setup.parse_agent()? {
            // The heuristic is recomputed from experience, so its advice does not expire.
            RobotAgent::Haql => Acceleration::Heuristic(
                setup.resolve("heuristic", StructureSettings::default())?,
                setup.resolve("advice", Advice { fade: 1.0.into(), ..Advice::paper() })?,
            ),
            RobotAgent::QLearning => Acceleration::None,
            RobotAgent::QsLearning => {
                Acceleration::Spreading(setup.resolve("spreading", SpreadSettings::default())?)
            }
        };
        let config = Config { robot, coordinates, settings, acceleration };
        // The constructors check the ranges.
        Self::build(&config, 0, setup.cancellation)?;
        Ok(config)
    }

    fn build(config: &Config, seed: u64, _: &Cancellation) -> Result<Self> {
        let mut robot = config.robot.clone();
        robot.reseed(seed);
        let [column_count, row_count] = robot.get_cells().size;
        let heading_count = GridRobot::HEADING_COUNT;
        let learner = Learner::new(&robot, config.settings, seed)?;
        let learner = match config.acceleration {
            Acceleration::None => learner.advised(None, Advice::paper())?,
            Acceleration::Heuristic(settings, advice) => {
                let layout = Layout { column_count, row_count, heading_count };
                learner.advised(
                    Some(HeuristicFromExploration::new(&robot, settings)?.on_grid(layout)?),
                    advice,
                )?
            }
            Acceleration::Spreading(settings) => {
                let similarity = Similarity::for_grid(column_count, row_count, heading_count);
                learner.with_similarity(similarity, settings)?.advised(None, Advice::paper())?
            }
        };
        Ok(Self { robot, coordinates: config.coordinates, learner, trainer: Trainer::new() })
    }

    fn has_same_problem(&self, config: &Config) -> bool {
        self.robot.get_map() == config.robot.get_map() && self.coordinates == config.coordinates
    }

    /// A planner reuses the transitions that the source's planner recorded, except near changes of the
    /// map. Otherwise the learner starts from the source's action values.
    fn initialize_from(&mut self, source: &Self, policy: &RobotPolicy) -> Result<()> {
        let old = LocatedRobot { robot: &source.robot, coordinates: source.coordinates };
        let new = LocatedRobot { robot: &self.robot, coordinates: self.coordinates };
        let state_count = self.robot.observation_space().count("observation_space")?;
        let matches = (0..state_count).filter_map(|state| Some((state, new.match_state(state, old)?)));
        if matches.clone().next().is_none() {
            return Err(Error::setting("initial_values", "the earlier run's map does not overlap this one"));
        }
        if let (Some(heuristic), Some(source_heuristic)) =
            (self.learner.heuristic_mut(), source.get_heuristic())
            && old.has_same_motions(new)
        {
            let is_changed = old.find_changed_cells(new);
            let map_state = |state| {
                old.match_state(state, new)
                    .filter(|_| is_changed.get(state / GridRobot::HEADING_COUNT) == Some(&false))
            };
            heuristic.import_experience(source_heuristic, map_state, old.has_same_goal(new));
            return Ok(());
        }
        let table = match policy {
            RobotPolicy::Learned(table) => table,
            RobotPolicy::Planner(_) => &source.learner.table()?,
        };
        for (state, source_state) in matches {
            self.learner.set_initial_values(&state, table.row(&source_state)?)?;
        }
        Ok(())
    }

    fn get_default_budget(&self) -> Budget {
        let state_count = (self.robot.get_cells().reachable_count * GridRobot::HEADING_COUNT) as u64;
        Budget::Steps((STEPS_PER_STATE * state_count).min(MAX_DEFAULT_STEPS))
    }

    fn get_protocol(&self) -> Protocol {
        let description =
            format!("reaching the goal within {} steps, 8 times in 10", self.get_evaluation_limit());
        let test = Test {
            evaluator: Evaluator::Sampled { episode_count: TEST_EPISODE_COUNT, max_score: 1.0 },
            criterion: Some(Criterion { description, threshold: 0.8 }),
            schedule: Schedule::new(Budget::Episodes(10)),
        };
        Protocol { report_episodes: 100, test: Some(test) }
    }

    fn set_cancellation(&mut self, cancellation: &Cancellation) {
        if let Some(heuristic) = self.learner.heuristic_mut() {
            heuristic.set_cancellation(cancellation.clone());
        }
    }

    fn advance(&mut self, max_steps: u64) -> Result<Option<Episode>> {
        if self.get_heuristic().is_some_and(HeuristicFromExploration::is_planning_pending) {
            return Err(Error::Cancelled);
        }
        Ok(self.trainer.advance(&mut self.learner, &mut self.robot, max_steps, |_| ())?)
    }

    fn copy_policy(&self) -> Result<RobotPolicy> {
        Ok(match self.get_heuristic().and_then(HeuristicFromExploration::get_routes) {
            Some(routes) => RobotPolicy::Planner(routes.clone().into()),
            None => RobotPolicy::Learned(self.learner.table()?),
        })
    }

    fn run_trials(&self, policy: &mut RobotPolicy, seed: u64) -> impl Iterator<Item = Result<Trial>> {
        let mut robot = self.build_evaluation_robot(seed);
        std::iter::repeat_with(move || {
            let episode = rollout(policy, &mut robot, self.get_evaluation_limit(), |_| ())?;
            Ok(Trial { episode, score: f64::from(episode.status == Status::Terminated) })
        })
    }

    fn compute_metrics(&self, policy: &mut RobotPolicy, _: &Cancellation) -> Result<Vec<Metric>> {
        let cells = self.robot.get_cells();
        let width = (cells.width * 1e6).round() / 1e6;
        let [column_count, row_count] = cells.size;
        let cell_text =
            format!("The robot observes {column_count} × {row_count} cells of {width} m, and 16 headings.");
        let policy_text = matches!(policy, RobotPolicy::Planner(_))
            .then(|| "The policy that is tested and saved follows the planner's routes.".into());
        Ok(vec![
            Metric { key: "cell_width", value: width.into(), text: Some(cell_text) },
            Metric { key: "evaluated_policy", value: policy.get_name().into(), text: policy_text },
        ])
    }

    fn measure_trials(
        &self,
        policy: &mut RobotPolicy,
        seed: u64,
        episode_count: usize,
        cancellation: &Cancellation,
    ) -> Result<Vec<Metric>> {
        let mut metrics =
            Vec::from(self.measure_policy(policy, seed, episode_count, episode_count, cancellation)?);
        if let RobotPolicy::Planner(_) = policy {
            let mut learned = RobotPolicy::Learned(self.learner.table()?);
            metrics.extend(self.measure_policy(
                &mut learned,
                seed,
                episode_count,
                TEST_EPISODE_COUNT,
                cancellation,
            )?);
        }
        Ok(metrics)
    }

    fn encode_policy(&self, policy: &mut RobotPolicy, path: &Path) -> Result<Option<Vec<u8>>> {
        match (policy, self.get_heuristic()) {
            (RobotPolicy::Learned(table), None) => encode_numbered_table(table, path).map(Some),
            _ => {
                Err(Error::Unsupported("the planner's routes of `haql` cannot be exported as a table".into()))
            }
        }
    }

    fn build_plots(&self, policy: &mut RobotPolicy, seed: u64) -> Result<Plots> {
        let plotter = GridPlotter::new(&self.robot, self.coordinates);
        let robot = self.build_evaluation_robot(seed);
        let mut plots = vec![
            ("path", plotter.plot_policy_episode(policy, robot, self.get_evaluation_limit())?),
            ("next-episode", plotter.plot_training_episode(self.learner.clone(), self.trainer.clone())?),
        ];
        plots.extend(self.get_heuristic().map_or_default(|heuristic| plotter.plot_heuristic(heuristic)));
        Ok(plots)
    }
}
