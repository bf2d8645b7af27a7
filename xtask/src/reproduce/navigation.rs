//! Neural-Q(λ) on the navigation task, alone and with follow-the-gap as advice or as a log.

use agents::{Advised, Log, NeuralQ};
use anyhow::Result;
use envs::robot::{FollowTheGap, Navigation, NavigationSettings, Outcome};
use experiments::stats::rounded;
use experiments::{Case, Record, Table};
use mdp_core::{Agent, Cancellation, Environment, Policy, Stream, Trainer, rollout};
use qlambda::load_navigation;

use super::Study;
use super::robot::{compute_mean, format_mean};

const SUCCESS: &str = "success (%)";
const COLLISION: &str = "collision (%)";
const STEPS_PER_GOAL: &str = "steps per goal";
const TRANSFER_SUCCESS: &str = "success on the other map (%)";
const TRAINING_COLLISIONS: &str = "training collisions";
/// The number of steps of follow-the-gap in the log.
const LOG_STEP_COUNT: u64 = 5_000;

/// How the learner uses follow-the-gap.
#[derive(Clone, Copy, PartialEq)]
enum Assistance {
    None,
    Advice,
    Log,
}

/// The maps and the amounts of training and testing.
struct Benchmark {
    robot: Navigation,
    other_robot: Navigation,
    /// The step counts at which the policy is tested.
    checkpoints: &'static [u64],
    episode_count: u64,
}

/// The results of a policy's test episodes.
struct Rates {
    success_percent: f64,
    collision_percent: f64,
    steps_per_goal: f64,
}

pub fn run(study: &mut Study) -> Result<()> {
    let Some(data) = study.data.clone() else {
        study.report.text("This part needs the maps: give --data DIR.");
        return Ok(());
    };
    let load_robot = |name: &str| {
        let path = data.join("maps/ros").join(name);
        load_navigation(&path.to_string_lossy(), NavigationSettings::default(), 0).map(|(robot, _)| robot)
    };
    let benchmark = &Benchmark {
        robot: load_robot("tb3_sandbox.yaml")?,
        other_robot: load_robot("depot.yaml")?,
        checkpoints: study.size(&[2_500, 5_000, 10_000, 20_000, 50_000, 100_000][..], &[300]),
        episode_count: study.size(1_000, 10),
    };
    let variants = [("alone", Assistance::None), ("advice", Assistance::Advice), ("log", Assistance::Log)];
    let cases = variants.map(|(name, assistance)| {
        Case::new("tb3_sandbox", name, (), move |(), seed| Ok(benchmark.train_agent(assistance, seed)?))
    });
    let results = study.run("navigation", study.size(20, 2), cases)?;
    let baseline = benchmark.test_policy(&mut FollowTheGap::new(&benchmark.robot), &benchmark.robot)?;

    let metrics = [SUCCESS, COLLISION, STEPS_PER_GOAL, TRANSFER_SUCCESS, TRAINING_COLLISIONS];
    let rows = variants.iter().zip(&results.groups).map(|((name, _), group)| {
        std::iter::once(name.to_string())
            .chain(metrics.map(|metric| format_mean(group, metric)))
            .collect::<Vec<_>>()
    });
    study
        .report
        .text(format!(
            "The last policy after {} steps on tb3_sandbox, with sensor noise, on {} episodes there and on depot. \
             The learner trains alone, with follow-the-gap as advice, or after a fit to {LOG_STEP_COUNT} logged steps of it. \
             Follow-the-gap itself has {}% success and takes {} steps per goal.",
            benchmark.checkpoints[benchmark.checkpoints.len() - 1],
            benchmark.episode_count,
            rounded(baseline.success_percent),
            rounded(baseline.steps_per_goal)
        ))
        .table(Table::new(std::iter::once("learner").chain(metrics)).rows(rows));

    let alone = &results.groups[0];
    let [success, steps_per_goal] = [SUCCESS, STEPS_PER_GOAL].map(|metric| compute_mean(alone, metric));
    study.verdict(
        "Neural-Q(λ) reaches 99% of its goals, in fewer steps than follow-the-gap",
        success >= 99.0 && steps_per_goal < baseline.steps_per_goal,
        format!(
            "{}% in {} steps, against {}",
            rounded(success),
            rounded(steps_per_goal),
            rounded(baseline.steps_per_goal)
        ),
    );
    for ((name, _), group) in variants.iter().zip(&results.groups).skip(1) {
        let ratio = compute_mean(group, TRAINING_COLLISIONS) / compute_mean(alone, TRAINING_COLLISIONS);
        let checkpoints = group.curve(SUCCESS).into_iter().zip(alone.curve(SUCCESS));
        let deficit =
            checkpoints.map(|((_, assisted), (_, alone))| alone.value - assisted.value).fold(0.0, f64::max);
        study.verdict(
            format!(
                "Follow-the-gap as {name} halves the training collisions, and is no worse at any checkpoint"
            ),
            ratio <= 0.5 && deficit == 0.0,
            format!(
                "{} times the collisions; success at most {} points lower",
                rounded(ratio),
                rounded(deficit)
            ),
        );
    }
    Ok(())
}

fn record_log(baseline: &mut FollowTheGap, robot: &mut Navigation) -> Result<Log> {
    let mut log = Log::new(robot.get_settings().beam_count + 3, 2);
    let mut step_count = 0;
    while step_count < LOG_STEP_COUNT {
        let mut result = Ok(());
        let episode = rollout(baseline, robot, LOG_STEP_COUNT - step_count, |transition| {
            if result.is_ok() {
                result = log.push(transition);
            }
        })?;
        result?;
        step_count += episode.steps;
    }
    Ok(log)
}

impl Benchmark {
    fn train_agent(&self, assistance: Assistance, seed: u64) -> Result<Record> {
        let mut robot = self.robot.clone();
        robot.reseed(seed);
        let mut agent = NeuralQ::new(&robot, agents::Settings::default(), seed)?;
        let mut baseline = FollowTheGap::new(&robot);
        if assistance == Assistance::Log {
            agent.fit(&record_log(&mut baseline, &mut robot)?, &Cancellation::default())?;
        }
        let mut advised = Advised::new(agent, baseline);
        let mut trainer = Trainer::new();
        let mut collision_count = 0_u32;
        let mut success_curve = Vec::new();
        for &checkpoint in self.checkpoints {
            while trainer.steps() < checkpoint {
                let agent: &mut dyn Agent<[f64], [f64]> =
                    if assistance == Assistance::Advice { &mut advised } else { &mut advised.agent };
                let max_steps = checkpoint - trainer.steps();
                trainer.advance(agent, &mut robot, max_steps, |_| ())?;
                collision_count += u32::from(robot.get_outcome() == Some(Outcome::Collision));
            }
            success_curve.push(self.test_policy(&mut advised.agent.policy(), &self.robot)?.success_percent);
        }
        let mut policy = advised.agent.policy();
        let rates = self.test_policy(&mut policy, &self.robot)?;
        Ok(Record::new()
            .score(SUCCESS, rates.success_percent)
            .cost(COLLISION, rates.collision_percent)
            .cost(STEPS_PER_GOAL, rates.steps_per_goal)
            .score(TRANSFER_SUCCESS, self.test_policy(&mut policy, &self.other_robot)?.success_percent)
            .cost(TRAINING_COLLISIONS, collision_count.into())
            .curve(SUCCESS, success_curve))
    }

    /// Tests `policy` on a fixed set of episodes that no training run uses.
    fn test_policy(&self, policy: &mut impl Policy<[f64], [f64]>, robot: &Navigation) -> Result<Rates> {
        let mut robot = robot.clone();
        let (mut success_count, mut collision_count, mut success_steps) = (0_u32, 0_u32, 0);
        for index in 0..self.episode_count {
            robot.reseed(Stream::Evaluation.seed(index));
            let episode = rollout(policy, &mut robot, u64::MAX, |_| ())?;
            match robot.get_outcome() {
                Some(Outcome::Success) => {
                    success_count += 1;
                    success_steps += episode.steps;
                }
                Some(Outcome::Collision) => collision_count += 1,
                Some(Outcome::Timeout) | None => {}
            }
        }
        let to_percent = |count: u32| 100.0 * f64::from(count) / self.episode_count as f64;
        // A policy that never succeeds is charged the step limit.
        let steps_per_goal = match success_count {
            0 => robot.get_settings().step_limit as f64,
            _ => success_steps as f64 / f64::from(success_count),
        };
        Ok(Rates {
            success_percent: to_percent(success_count),
            collision_percent: to_percent(collision_count),
            steps_per_goal,
        })
    }
}
