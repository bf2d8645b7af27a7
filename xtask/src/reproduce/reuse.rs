//! Reusing an earlier run, and sharing a table between agents.

use anyhow::Result;
use experiments::stats::rounded;
use experiments::{Case, Table};
use mdp_core::Stream;

use super::Study;
use super::advice::{build_record, compute_median_steps};
use super::benchmark::Benchmark;

const AGENT_COUNT: u64 = 4;

pub fn run(study: &mut Study) -> Result<()> {
    study.report.text(
        "Q-learning with the defaults for each model. Steps are the median until the greedy policy stays \
         within 5% of optimal, by exact evaluation.",
    );
    measure_moved_door(study)?;
    measure_sharing(study)
}

fn measure_moved_door(study: &mut Study) -> Result<()> {
    let [mut old, mut new] = [Benchmark::build_rooms(4)?, Benchmark::build_rooms(15)?];
    old.max_steps /= study.size(1, 100);
    new.max_steps = old.max_steps;
    let (old, new) = (&old, &new);
    let cases = [("from scratch", false), ("from the old run", true)].map(|(label, is_warm_start)| {
        Case::new(new.name, label, (), move |(), seed| {
            let mut learner = new.build_learner(seed)?;
            if is_warm_start {
                let old_seed = Stream::Run(0).seed(seed);
                let mut source = old.build_learner(old_seed)?;
                old.measure_gaps(&mut source, 1, old_seed)?;
                learner.warm_start(&source.table()?)?;
            }
            Ok(build_record(&new.measure_gaps(&mut learner, 1, seed)?))
        })
    });
    let groups = study.run("moved-door", study.size(20, 2), cases)?.groups;
    let [scratch, warm] = [0, 1].map(|index| compute_median_steps(&groups[index]));
    study.verdict(
        "After a door has moved, starting from the old run takes at most a fifth of the steps",
        5.0 * warm <= scratch,
        format!("{} against {} on a slippery 20 × 20 grid of two rooms", rounded(warm), rounded(scratch)),
    );
    Ok(())
}

fn measure_sharing(study: &mut Study) -> Result<()> {
    let (mut rows, mut max_ratio) = (Vec::new(), 0.0_f64);
    for mut benchmark in Benchmark::list_all()? {
        benchmark.max_steps /= study.size(1, 100);
        let benchmark = &benchmark;
        let cases = [("one agent", 1), ("four agents", AGENT_COUNT)].map(|(label, agent_count)| {
            Case::new(benchmark.name, label, (), move |(), seed| {
                Ok(build_record(&benchmark.measure_gaps(
                    &mut benchmark.build_learner(seed)?,
                    agent_count,
                    seed,
                )?))
            })
        });
        let groups = study.run(benchmark.name, study.size(20, 2), cases)?.groups;
        let [single, shared] = [0, 1].map(|index| compute_median_steps(&groups[index]));
        max_ratio = max_ratio.max(shared / single);
        rows.push([benchmark.name.into(), rounded(single), rounded(shared)]);
    }
    study.report.table(Table::new(["problem", "steps of one agent", "steps of each of four"]).rows(rows)).text(
        "Four agents make the same kind of updates as one, so the expected ratio is a quarter. On FrozenLake8x8-v1 \
         the steps vary so much between seeds that a ratio of two medians of 20 is uncertain by about a third.",
    );
    study.verdict(
        "Four agents that share a table each take at most a third of the steps",
        3.0 * max_ratio <= 1.0,
        format!("largest ratio of medians: {}", rounded(max_ratio)),
    );
    Ok(())
}
