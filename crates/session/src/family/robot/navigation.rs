//! Control learners on the navigation task.

use envs::robot::{FollowTheGap, Navigation, NavigationSettings, OccupancyGrid, Outcome};
use experiments::plot::Plot;
use files::Loader;
use itertools::Itertools;
use mdp_core::{Budget, Cancellation, Environment, Episode, Note, Policy, Trainer, rollout};
use serde::{Deserialize, Serialize};

use super::map_view::MapView;
use super::world_map::{Coordinates, EXTENSIONS, WorldMap};
use crate::environment::{SingleStream, Spaces};
use crate::error::Result;
use crate::evaluation::{Criterion, EvaluationOptions, Evaluator, Protocol, Schedule, Test, Trial};
use crate::family::interface::{Family, Listing, Simulation};
use crate::learner::{
    ControlAgent, ControlConfig, ControlLearner, ControlPolicy, Learner, LearnerMut, TypedPolicy,
};
use crate::names::Named;
use crate::report::{Metric, Plots};
use crate::settings::Settings;
use crate::setup::Setup;

/// The name of the built-in problem.
const ARENA: &str = "navigation";
/// The success rate that passes the test.
const MIN_SUCCESS_RATE: f64 = 0.97;
const REPORT_EPISODE_COUNT: usize = 500;
const PLOTTED_EPISODE_COUNT: usize = 12;

/// Builds the navigation task on a ROS or MovingAI map, or on the built-in map if `problem` is
/// `"navigation"`. Also returns the notes on the map.
///
/// ```
/// let (robot, _notes) = session::load_navigation("navigation", Default::default(), 0)?;
/// assert_eq!(robot.get_settings().beam_count, 16);
/// # Ok::<(), session::Error>(())
/// ```
pub fn load_navigation(
    problem: &str,
    settings: NavigationSettings,
    seed: u64,
) -> Result<(Navigation, Vec<Note>)> {
    let map = if problem == ARENA { build_arena()? } else { WorldMap::load(problem, &Loader::default())? };
    Ok((Navigation::new(map.grid, settings, seed)?, map.notes))
}

/// Builds a room of 7 m × 6 m with round pillars and two boxes, in pixels of 5 cm.
fn build_arena() -> Result<WorldMap> {
    const PILLARS: [(usize, usize, usize); 8] = [
        (25, 25, 5),
        (60, 22, 4),
        (112, 30, 6),
        (42, 58, 4),
        (84, 52, 5),
        (118, 72, 4),
        (22, 92, 5),
        (96, 96, 4),
    ];
    let is_free = |column: usize, row: usize| {
        let is_in_pillar = |&(x, y, radius): &(usize, usize, usize)| {
            column.abs_diff(x).pow(2) + row.abs_diff(y).pow(2) <= radius * (radius + 1)
        };
        !PILLARS.iter().any(is_in_pillar) && !matches!((column, row), (52..68, 84..94) | (82..90, 0..18))
    };
    Ok(WorldMap::from_grid(OccupancyGrid::new([140, 120], 0.05, is_free)?))
}

pub(crate) struct Config {
    robot: Navigation,
    coordinates: Coordinates,
    learner: ControlConfig,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct NavigationFamily {
    robot: Navigation,
    coordinates: Coordinates,
    learner: ControlLearner<Vec<f64>>,
    trainer: Trainer<[f64], [f64]>,
}

impl NavigationFamily {
    /// Runs an endless series of episodes, whose starts, goals and noise are determined by `seed`.
    /// Each episode is seeded separately, so all policies get the same starts and goals.
    fn run_episodes(
        &self,
        policy: &mut impl Policy<[f64], [f64]>,
        seed: u64,
    ) -> impl Iterator<Item = Result<(Episode, Outcome)>> {
        let mut robot = self.robot.clone();
        (0..).map(move |index| {
            robot.reseed(mdp_core::Stream::Test(index).seed(seed));
            let episode = rollout(policy, &mut robot, u64::MAX, |_| ())?;
            Ok((episode, robot.get_outcome().unwrap_or(Outcome::Timeout)))
        })
    }

    /// Measures the rate of each outcome and the mean steps of a success, under the given `keys`.
    fn measure_outcomes(
        episodes: impl Iterator<Item = Result<(Episode, Outcome)>>,
        label: &str,
        keys: [&'static str; 4],
        cancellation: &Cancellation,
    ) -> Result<Vec<Metric>> {
        let mut outcomes = Vec::new();
        let mut success_steps = Vec::new();
        for result in episodes {
            cancellation.check()?;
            let (episode, outcome) = result?;
            outcomes.push(outcome);
            if outcome == Outcome::Success {
                success_steps.push(episode.steps as f64);
            }
        }
        let rates = [Outcome::Success, Outcome::Collision, Outcome::Timeout].map(|expected| {
            let count = outcomes.iter().filter(|&&outcome| outcome == expected).count();
            (expected, count as f64 / outcomes.len() as f64)
        });
        let steps_per_goal = experiments::stats::mean(&success_steps).map(|mean| mean.value);
        let text = format!(
            "{label}: {}{}",
            rates.iter().map(|(outcome, rate)| format!("{outcome} {:.1}%", 100.0 * rate)).join(", "),
            steps_per_goal.map_or_default(|step_count| format!("; {step_count:.1} steps per goal"))
        );
        let values = rates.map(|(_, rate)| Some(rate)).into_iter().chain([steps_per_goal]);
        let mut text = Some(text);
        Ok(keys
            .into_iter()
            .zip(values)
            .map(|(key, value)| Metric { key, value: value.into(), text: text.take() })
            .collect())
    }

    /// Returns a view of the free part of the map, with a margin of two pixels.
    fn build_view(&self) -> MapView {
        let map = self.robot.get_map();
        let resolution = map.get_resolution();
        let [column_count, row_count] = map.get_size();
        let mut view = MapView { coordinates: self.coordinates, low: [f64::MAX; 2], high: [f64::MIN; 2] };
        for (row, column) in itertools::iproduct!(0..row_count, 0..column_count) {
            let centre = [column, row].map(|index| (index as f64 + 0.5) * resolution);
            if map.is_free(centre) {
                view.low = [0, 1].map(|axis| view.low[axis].min(centre[axis] - 2.5 * resolution));
                view.high = [0, 1].map(|axis| view.high[axis].max(centre[axis] + 2.5 * resolution));
            }
        }
        view
    }

    fn plot_trajectories(&self, policy: &mut ControlPolicy<Vec<f64>>, seed: u64) -> Result<Plot> {
        let view = self.build_view();
        let mut plot = view.plot_obstacles("Trajectories of the best policy", self.robot.get_map());
        let mut robot = self.robot.clone();
        robot.reseed(seed);
        let (mut starts, mut goals) = (Vec::new(), Vec::new());
        for _ in 0..PLOTTED_EPISODE_COUNT {
            policy.reset();
            let mut observation = robot.reset()?.to_vec();
            let mut path = vec![robot.get_pose().position];
            let outcome = loop {
                robot.step(policy.greedy(&observation)?)?.observation.clone_into(&mut observation);
                path.push(robot.get_pose().position);
                if let Some(outcome) = robot.get_outcome() {
                    break outcome;
                }
            };
            starts.push(path[0]);
            goals.push(robot.get_goal());
            plot = plot.line(outcome.to_string(), view.convert_points(path));
        }
        Ok(plot.points("start", view.convert_points(starts)).points("goal", view.convert_points(goals)))
    }
}

impl Family for NavigationFamily {
    type Config = Config;
    type Policy = ControlPolicy<Vec<f64>>;

    const NAME: &str = "navigation";

    fn get_listing() -> Listing {
        Listing {
            title: "A robot with range beams and random goals (maps need --agent)",
            problems: vec![(ARENA, "a differential-drive robot, in a room with pillars")],
            extensions: EXTENSIONS.into(),
            agents: ControlAgent::list_where(ControlAgent::supports_continuous_actions),
        }
    }

    fn configure(setup: &mut Setup) -> Result<Config> {
        let map = if setup.problem == ARENA { build_arena()? } else { WorldMap::load_problem(setup)? };
        let robot = Navigation::new(map.grid, setup.resolve("problem", NavigationSettings::default())?, 0)?;
        let learner = ControlConfig::resolve::<Vec<f64>>(setup, &Spaces::of(&robot))?;
        Ok(Config { robot, coordinates: map.coordinates, learner })
    }

    fn build(config: &Config, seed: u64, _: &Cancellation) -> Result<Self> {
        let mut robot = config.robot.clone();
        robot.reseed(seed);
        let learner = config.learner.build(&Spaces::of(&robot), seed)?;
        Ok(Self { robot, coordinates: config.coordinates, learner, trainer: Trainer::new() })
    }

    fn build_simulation(config: &Config) -> Result<Option<Simulation>> {
        let evaluation = EvaluationOptions { report_episodes: REPORT_EPISODE_COUNT, ..Default::default() };
        Ok(Some(Simulation { environment: Box::new(SingleStream(config.robot.clone())), evaluation }))
    }

    fn has_same_problem(&self, config: &Config) -> bool {
        self.robot.get_map() == config.robot.get_map()
    }

    fn initialize_from(&mut self, source: &Self, _: &Self::Policy) -> Result<()> {
        self.learner.initialize_from(&source.learner)
    }

    fn get_default_budget(&self) -> Budget {
        Budget::Steps(200_000)
    }

    fn get_protocol(&self) -> Protocol {
        let description = format!("reaching the goal in {}% of the episodes", 100.0 * MIN_SUCCESS_RATE);
        let test = Test {
            evaluator: Evaluator::Sampled { episode_count: 100, max_score: 1.0 },
            criterion: Some(Criterion { description, threshold: MIN_SUCCESS_RATE }),
            schedule: Schedule::new(Budget::Steps(2_000)),
        };
        Protocol { report_episodes: REPORT_EPISODE_COUNT, test: Some(test) }
    }

    fn advance(&mut self, max_steps: u64) -> Result<Option<Episode>> {
        Ok(self.trainer.advance(self.learner.as_agent(), &mut self.robot, max_steps, |_| ())?)
    }

    fn copy_policy(&self) -> Result<Self::Policy> {
        Ok(self.learner.copy_policy())
    }

    fn run_trials(&self, policy: &mut Self::Policy, seed: u64) -> impl Iterator<Item = Result<Trial>> {
        let episodes = self.run_episodes(policy, seed);
        episodes.map_ok(|(episode, outcome)| Trial { episode, score: f64::from(outcome == Outcome::Success) })
    }

    fn measure_trials(
        &self,
        policy: &mut Self::Policy,
        seed: u64,
        episode_count: usize,
        cancellation: &Cancellation,
    ) -> Result<Vec<Metric>> {
        let keys = ["success_rate", "collision_rate", "timeout_rate", "steps_per_goal"];
        let episodes = self.run_episodes(policy, seed).take(episode_count);
        let mut metrics = Self::measure_outcomes(episodes, "Learned policy", keys, cancellation)?;

        let mut baseline = FollowTheGap::new(&self.robot);
        let keys = [
            "baseline_success_rate",
            "baseline_collision_rate",
            "baseline_timeout_rate",
            "baseline_steps_per_goal",
        ];
        let episodes = self.run_episodes(&mut baseline, seed).take(episode_count);
        metrics.extend(Self::measure_outcomes(episodes, "Follow-the-gap", keys, cancellation)?);
        Ok(metrics)
    }

    fn build_plots(&self, policy: &mut Self::Policy, seed: u64) -> Result<Plots> {
        Ok(vec![("trajectories", self.plot_trajectories(policy, seed)?)])
    }

    fn update_settings(&self, settings: &mut Settings) {
        self.learner.update_settings(settings);
    }

    fn get_spaces(&self) -> Option<Spaces> {
        Some(Spaces::of(&self.robot))
    }

    fn get_learner(&mut self) -> Option<LearnerMut<'_>> {
        Some(LearnerMut::Continuous(&mut self.learner))
    }

    fn convert_policy(policy: Self::Policy) -> Option<TypedPolicy> {
        Some(TypedPolicy::Continuous(policy))
    }
}
