//! The default rule for advice, with correct, partly random and worst-case advice.

use anyhow::Result;
use experiments::stats::{median, rounded};
use experiments::{Case, Group, Record, Table};
use mdp_core::Legal;
use tabular::learn::{Advice, Follow, PartialPolicy};

use super::Study;
use super::benchmark::{Benchmark, GapCurve};

const STEPS: &str = "steps until the greedy policy stays within 5% of optimal";
const GAP: &str = "gap";

#[derive(Clone, Copy)]
enum Variant {
    Unadvised,
    Optimal,
    PartlyRandom,
    Worst,
    OptimalByPaper,
}

impl Variant {
    const ALL: [Self; 5] =
        [Self::Unadvised, Self::Optimal, Self::PartlyRandom, Self::Worst, Self::OptimalByPaper];

    fn get_label(self) -> &'static str {
        match self {
            Self::Unadvised => "no advice",
            Self::Optimal => "optimal advice",
            Self::PartlyRandom => "a fifth random",
            Self::Worst => "worst advice",
            Self::OptimalByPaper => "optimal, paper's rule",
        }
    }

    fn build_advice(self, benchmark: &Benchmark, seed: u64) -> Option<(PartialPolicy, Advice)> {
        match self {
            Self::Unadvised => None,
            Self::Optimal => Some((benchmark.build_optimal_policy(0.0, seed), Advice::default())),
            Self::PartlyRandom => Some((benchmark.build_optimal_policy(0.2, seed), Advice::default())),
            Self::Worst => Some((benchmark.build_worst_policy(), Advice::default())),
            Self::OptimalByPaper => Some((benchmark.build_optimal_policy(0.0, seed), Advice::paper())),
        }
    }

    fn measure(self, benchmark: &Benchmark, seed: u64) -> Result<GapCurve> {
        let mut learner = benchmark.build_learner(seed)?;
        let Some((policy, advice)) = self.build_advice(benchmark, seed) else {
            return benchmark.measure_gaps(&mut learner, 1, seed);
        };
        let state_count = policy.0.len();
        let mut learner = learner.advised(Follow::new(policy), advice)?;
        for state in 0..state_count {
            learner.preload_advice(&state, Legal::All)?;
        }
        benchmark.measure_gaps(&mut learner, 1, seed)
    }
}

pub fn run(study: &mut Study) -> Result<()> {
    let variants = Variant::ALL;
    let (mut rows, mut ratios, mut max_excess) = (Vec::new(), Vec::new(), f64::NEG_INFINITY);
    for mut benchmark in Benchmark::list_all()? {
        benchmark.max_steps /= study.size(1, 100);
        let benchmark = &benchmark;
        let cases = variants.map(|variant| {
            Case::new(benchmark.name, variant.get_label(), (), move |(), seed| {
                Ok(build_record(&variant.measure(benchmark, seed)?))
            })
        });
        let groups = study.run(benchmark.name, study.size(20, 2), cases)?.groups;
        let medians: Vec<f64> = groups.iter().map(compute_median_steps).collect();
        ratios.push(medians.iter().map(|steps| steps / medians[0]).collect::<Vec<_>>());
        rows.push(
            [benchmark.name.into()].into_iter().chain(medians.into_iter().map(rounded)).collect::<Vec<_>>(),
        );
        let excesses = compute_median_gaps(&groups[1])
            .zip(compute_median_gaps(&groups[0]))
            .map(|(advised, plain)| advised - plain);
        max_excess = excesses.fold(max_excess, f64::max);
    }
    study
        .report
        .text(format!(
            "Q-learning with the defaults for each model. Entries are the median {STEPS}, by exact evaluation \
             from step 10 on; a run that never does counts its full length. The default rule tests actions on an \
             empirical model, which is why even wrong advice can be faster than none."
        ))
        .table(Table::new(["problem"].into_iter().chain(variants.map(Variant::get_label))).rows(rows));
    for (variant, claim, max_ratio) in [
        (Variant::Optimal, "Optimal advice at least halves the steps", 0.5),
        (Variant::PartlyRandom, "Advice that is a fifth random takes no more steps than none", 1.0),
        (Variant::Worst, "The worst advice takes at most four times the steps", 4.0),
    ] {
        let ratio = ratios.iter().map(|row| row[variant as usize]).fold(0.0, f64::max);
        study.verdict(claim, ratio <= max_ratio, format!("largest ratio of medians: {}", rounded(ratio)));
    }
    study.verdict(
        "With optimal advice the median policy is no worse at any checkpoint",
        max_excess <= 1e-6,
        format!("largest excess of the median gap: {:.2}% of the optimum", 100.0 * max_excess),
    );
    Ok(())
}

pub(super) fn build_record(curve: &GapCurve) -> Record {
    let last_step = curve.0.last().map_or_default(|&(step, _)| step);
    Record::new()
        .time_to_goal(STEPS, curve.find_settling_step().map(|step| step as f64), last_step as f64)
        .curve(GAP, curve.0.iter().map(|&(_, gap)| gap))
}

pub(super) fn compute_median_steps(group: &Group) -> f64 {
    median(&group.values(STEPS)).unwrap_or(f64::NAN)
}

/// The median gap over the runs, at each checkpoint.
fn compute_median_gaps(group: &Group) -> impl Iterator<Item = f64> {
    let curves: Vec<&[f64]> = group.records().filter_map(|record| record.values(GAP)).collect();
    let checkpoint_count = curves.first().map_or_default(|curve| curve.len());
    (0..checkpoint_count)
        .filter_map(move |index| median(&curves.iter().map(|curve| curve[index]).collect::<Vec<_>>()))
}
