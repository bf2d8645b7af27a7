//! The replay learner with its defaults: what it solves, whether it stays solved, whether units
//! matter to it, and what advice saves.

mod advice;
mod units;

use agents::{Action, NeuralQ, Settings};
use anyhow::Result;
use envs::control::{CartPole, HillCar, MountainCarContinuous, Pendulum, SwingUp, Task};
use experiments::stats::rounded;
use experiments::{Case, Record, Table};
use mdp_core::{Agent, Budget, Policy, Stream, Trainer};
use qlambda::{Request, Session};

use self::units::{ConvertingAgent, Units};
use super::Study;

const STEPS_METRIC: &str = "steps to the first pass";
const RETEST_METRIC: &str = "passes on 100 fresh episodes";
/// The steps between tests, and the maximum for a run.
const TEST_INTERVAL: u64 = 200;
const MAX_STEPS: u64 = 100_000;

pub fn run(study: &mut Study) -> Result<()> {
    measure_success(study)?;
    measure_stability(study)?;
    measure_unit_invariance(study)?;
    advice::run(study)
}

fn measure_success(study: &mut Study) -> Result<()> {
    const PROBLEMS: [&str; 7] = [
        "Pendulum-v1",
        "swing-up",
        "hill-car",
        "MountainCarContinuous-v0",
        "CartPole-v1",
        "Acrobot-v1",
        "MountainCar-v0",
    ];
    let problems = &PROBLEMS[..study.size(PROBLEMS.len(), 2)];
    let cases = problems.iter().map(|&problem| {
        Case::new(problem, "neural-q", (), move |(), seed| {
            let mut session = Session::new(&Request { seed, ..Request::new(problem) })?;
            let report = session.train(None)?;
            let fresh = session.evaluate(Some(100), Stream::Run(1).seed(seed))?;
            let record = Record::new().time_to_goal(
                STEPS_METRIC,
                report.first_pass.map(|pass| pass.steps as f64),
                report.steps as f64,
            );
            let record = record.time_to_goal(
                "steps",
                (report.solved == Some(true)).then_some(report.steps as f64),
                report.steps as f64,
            );
            Ok(record.score(RETEST_METRIC, f64::from(fresh.solved == Some(true))))
        })
    });
    let results = study.run("solving", study.size(30, 2), cases)?;
    let rows = problems.iter().zip(&results.groups).filter_map(|(problem, group)| {
        let (first, confirmed) = (group.summary(STEPS_METRIC)?, group.summary("steps")?);
        let solved = format!("{} of {}", confirmed.runs - confirmed.censored, confirmed.runs);
        let slowest = rounded(group.values("steps").into_iter().fold(0.0, f64::max));
        Some([
            problem.to_string(),
            solved,
            rounded(first.median.value),
            rounded(confirmed.median.value),
            slowest,
            format_pass_count(&group.values(RETEST_METRIC), first.runs),
        ])
    });
    let header = [
        "problem",
        "solved",
        "median steps to the first pass",
        "to a confirmed pass",
        "slowest run",
        "passes again",
    ];
    study.report.text(
        "Each run is qlambda train with no options but the seed. The policy that it returns is tested again on 100 episodes that training never saw.",
    );
    study.report.table(Table::new(header).rows(rows));
    Ok(())
}

fn measure_stability(study: &mut Study) -> Result<()> {
    fn create_case<'a, A: Action, E: Task<Action = A::Borrowed> + 'a>(
        name: &str,
        make: fn(u64) -> E,
    ) -> Case<'a> {
        Case::new(name, "neural-q", (), move |(), seed| {
            let (mut task, mut trainer) = (make(seed), Trainer::new());
            let mut agent = NeuralQ::<A>::new(&task, Settings::default(), seed)?;
            let passed = train_until_pass(&mut agent, &mut task, &mut trainer)?;
            let remaining = Budget::Steps(if passed { 9 * trainer.steps() } else { 0 });
            trainer.train(&mut agent, &mut task, remaining, drop)?;
            Ok(Record::new()
                .score(RETEST_METRIC, f64::from(passed && task.test(&mut agent, 100, seed)?.passed)))
        })
    }
    let names = ["Pendulum-v1", "swing-up", "hill-car", "MountainCarContinuous-v0", "CartPole-v1"];
    let cases = [
        create_case::<Vec<f64>, _>(names[0], Pendulum::new),
        create_case::<Vec<f64>, _>(names[1], |_| SwingUp::default()),
        create_case::<Vec<f64>, _>(names[2], |_| HillCar::default()),
        create_case::<Vec<f64>, _>(names[3], MountainCarContinuous::new),
        create_case::<usize, _>(names[4], CartPole::new),
    ];
    let runs = study.size(30, 2);
    let results = study.run("staying", runs, cases.into_iter().take(study.size(5, 1)))?;
    let rows = names
        .iter()
        .zip(&results.groups)
        .map(|(name, group)| [name.to_string(), format_pass_count(&group.values(RETEST_METRIC), runs)]);
    study.report.text("Training continues to ten times the steps of the first pass, and the last policy, not the best, is tested on 100 fresh episodes.");
    study.report.table(Table::new(["problem", "the last policy passes"]).rows(rows));
    Ok(())
}

fn measure_unit_invariance(study: &mut Study) -> Result<()> {
    fn create_case<'a, E: Task<Action = [f64]> + 'a>(
        name: &str,
        make: fn(u64) -> E,
        (label, units): (&str, Units),
    ) -> Case<'a> {
        Case::new(name, label, (), move |(), seed| {
            let (mut task, mut trainer) = (make(seed), Trainer::new());
            let passed =
                train_until_pass(&mut ConvertingAgent::new(&task, units, seed)?, &mut task, &mut trainer)?;
            Ok(Record::new().time_to_goal(
                STEPS_METRIC,
                passed.then_some(trainer.steps() as f64),
                MAX_STEPS as f64,
            ))
        })
    }
    let variants = [
        ("as given", Units::IDENTITY),
        ("rewards × 0.001", Units { reward_scale: 0.001, ..Units::IDENTITY }),
        ("rewards × 1,000", Units { reward_scale: 1000.0, ..Units::IDENTITY }),
        ("observations × 57.3 + 1,000", Units { scale: 57.3, offset: 1000.0, ..Units::IDENTITY }),
        (
            "the same, with no bounds given",
            Units { scale: 57.3, offset: 1000.0, has_bounds: false, ..Units::IDENTITY },
        ),
        ("actions in [2, 10]", Units { actions: Some([2.0, 10.0]), ..Units::IDENTITY }),
    ];
    let names = ["Pendulum-v1", "swing-up", "hill-car", "MountainCarContinuous-v0"];
    let problems = study.size(names.len(), 1);
    let cases = variants.into_iter().flat_map(|variant| {
        let cases = [
            create_case(names[0], Pendulum::new, variant),
            create_case(names[1], |_| SwingUp::default(), variant),
            create_case(names[2], |_| HillCar::default(), variant),
            create_case(names[3], MountainCarContinuous::new, variant),
        ];
        cases.into_iter().take(problems)
    });
    let results = study.run("units", study.size(30, 2), cases)?;
    let rows = variants.iter().zip(results.groups.chunks(problems)).map(|((label, _), groups)| {
        let medians = groups.iter().map(|group| {
            group.summary(STEPS_METRIC).map_or("failed".into(), |steps| rounded(steps.median.value))
        });
        [label.to_string()].into_iter().chain(medians).collect::<Vec<_>>()
    });
    study.report.text("Median steps to the first pass, tested every 200 steps, when the agent sees the problem in other units.");
    study.report.table(Table::new(["units"].iter().chain(&names[..problems])).rows(rows));
    Ok(())
}

/// Trains until the quick test passes, and returns whether it did.
fn train_until_pass<E: Task, G>(
    agent: &mut G,
    task: &mut E,
    trainer: &mut Trainer<[f64], E::Action>,
) -> Result<bool>
where
    G: Agent<[f64], E::Action> + Policy<[f64], E::Action>,
{
    while trainer.steps() < MAX_STEPS {
        trainer.train(agent, task, Budget::Steps(TEST_INTERVAL), drop)?;
        if task.quick_test(agent)?.passed {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The number of `scores` of 1, out of `runs`.
fn format_pass_count(scores: &[f64], runs: usize) -> String {
    format!("{} of {runs}", scores.iter().sum::<f64>())
}
