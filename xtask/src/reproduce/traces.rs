//! HA-Sarsa(λ) and HA-TD(λ) against their base forms, and advice that is deliberately wrong.

use anyhow::{Context, Result};
use envs::textbook::cliff_walking;
use experiments::plot::Plot;
use experiments::{Case, Group, Record, Table};
use mdp_core::finite::Simulator;
use mdp_core::{Budget, Rule, Trainer, rollout};
use qlambda::{Request, Session};
use tabular::exact;
use tabular::learn::{Advice, Follow, Learner, Settings};

use super::Study;

/// The measure of early learning.
const EARLY: &str = "mean cost of the first 100 episodes";
const LATER: &str = "mean cost of the later episodes";
const EARLY_EPISODES: usize = 100;
const OPTIMAL: &str = "steps until the greedy policy stays optimal";

pub fn run(study: &mut Study) -> Result<()> {
    study.report.text(
        "The paper names these two algorithms and gives no figures. Here they run on discretised problems with \
         the defaults of qlambda train and the paper's rule for advice, and early learning is measured by the cost (the return, negated) of the \
         first 100 episodes. The advice is to push in the direction of motion. That alone would spin the pendulum, \
         so there it also brakes once the top is within reach, and pushes against the fall near the top. Much \
         of the early gain comes from the advice itself; the last column shows how much of it remains.",
    );
    measure_acceleration(study, "MountainCar-v0")?;
    measure_acceleration(study, "Pendulum-v1")?;
    measure_wrong_advice(study)
}

fn measure_acceleration(study: &mut Study, problem: &str) -> Result<()> {
    let budget = Budget::Episodes(study.size(1000, 150));
    let build_case = |(label, agent): (&str, &'static str)| {
        Case::new(problem, label, (), move |(), seed| {
            let mut request = Request { agent: Some(agent.into()), seed, ..Request::new(problem) };
            if agent.starts_with("ha-") {
                request.settings.set("advice.rule", "selection")?;
            }
            let returns = Session::new(&request)?.train(Some(budget))?.episode_returns;
            let cost = |part: &[f64]| -part.iter().sum::<f64>() / part.len() as f64;
            let (early, later) = returns.split_at(EARLY_EPISODES);
            Ok(Record::new().cost(EARLY, cost(early)).cost(LATER, cost(later)).curve("return", returns))
        })
    };
    let agents = [
        ("Sarsa(λ)", "sarsa-lambda"),
        ("HA-Sarsa(λ)", "ha-sarsa-lambda"),
        ("TD(λ)", "td-lambda"),
        ("HA-TD(λ)", "ha-td-lambda"),
    ];
    let results = study.run(problem, study.size(30, 2), agents.map(build_case))?;

    let build_row = |group: &Group| {
        let mean = |name| group.summary(name).map_or("failed".into(), |summary| summary.mean.to_string());
        [group.variant.agent.clone(), mean(EARLY), mean(LATER)]
    };
    study.report.table(Table::new([problem, EARLY, LATER]).rows(results.groups.iter().map(build_row)));
    let plot = Plot::new(format!("{problem}, with and without advice that fades"), "episode", "return");
    study.report.plot(
        results
            .groups
            .iter()
            .fold(plot, |plot, group| plot.band(&group.variant.agent, group.curve("return"))),
    );
    for [plain, advised] in results.groups.as_chunks().0 {
        let claim = format!("Advice accelerates {} ({problem})", plain.variant.agent);
        study.compare_groups(claim, EARLY, advised, plain);
    }
    Ok(())
}

fn measure_wrong_advice(study: &mut Study) -> Result<()> {
    const LEFT: usize = 3;
    const TIME_LIMIT: u64 = 200;
    const TEST_COUNT: u64 = 100;
    const TEST_INTERVAL: u64 = 4000;
    let cliff = &cliff_walking();
    let solution = exact::solve(cliff, exact::Settings::new(1.0))?;
    let optimum: f64 = cliff.start().iter().map(|&(state, weight)| weight * solution.values[state]).sum();

    let build_case = |agent, advice: Option<Advice>| {
        Case::new("CliffWalking-v1", agent, advice, move |advice, seed| {
            let (mut simulator, mut trainer) =
                (Simulator::new(cliff, seed).with_time_limit(TIME_LIMIT), Trainer::new());
            let heuristic = advice.map(|_| Follow::new(Rule::new(|_: &usize| LEFT)));
            let learner = Learner::new(&simulator, Settings::textbook(), seed)?;
            let mut learner = learner.advised(heuristic, advice.unwrap_or_default())?;
            let mut optimal_since = None;
            for _ in 0..TEST_COUNT {
                trainer.train(&mut learner, &mut simulator, Budget::Steps(TEST_INTERVAL), |_| ())?;
                let greedy = rollout(&mut learner, &mut Simulator::new(cliff, seed), TIME_LIMIT, |_| ())?;
                let is_optimal = greedy.total_reward > optimum - 0.5; // Returns are whole numbers.
                optimal_since = optimal_since.or(Some(trainer.steps() as f64)).filter(|_| is_optimal);
            }
            Ok(Record::new().time_to_goal(OPTIMAL, optimal_since, trainer.steps() as f64))
        })
    };
    let cases = [
        build_case("none", None),
        build_case("wrong, fading as by default", Some(Advice::paper())),
        build_case("wrong, never fading", Some(Advice { fade: 1.0.into(), ..Advice::paper() })),
    ];
    let results = study.run("wrong-advice", study.size(30, 2), cases)?;

    let summaries = results.groups.iter().map(|group| group.summary(OPTIMAL)).collect::<Option<Vec<_>>>();
    let summaries = summaries.context("every run failed")?;
    let optimal: Vec<_> =
        summaries.iter().map(|all| format!("{} of {}", all.runs - all.censored, all.runs)).collect();
    let rows = (results.groups.iter().zip(&summaries).zip(&optimal)).map(|((group, summary), optimal)| {
        [group.variant.agent.clone(), optimal.clone(), format!("{:.0}", summary.mean)]
    });
    study
        .report
        .text("Q-learning on CliffWalking-v1, advised always to walk away from the goal:")
        .table(Table::new(["advice", "runs that end optimal", OPTIMAL]).rows(rows));
    let evidence = format!("{} runs end with the exact solution's return of {optimum:.0}", optimal[1]);
    study.verdict(
        "Wrong advice that fades does not prevent the optimal policy",
        summaries[1].censored == 0,
        evidence,
    );
    Ok(())
}
