//! Steps per second of the tabular learners.

#[path = "../../../crates/tabular/benches/learners/workload.rs"]
mod workload;

use std::hint::black_box;

use anyhow::Result;
use mdp_core::select::{Selector, States};
use mdp_core::{Budget, Environment, Rule, Step, Stream, Trainer, rollout};
use rand::RngExt;
use tabular::learn::{
    Advice, Dense, Follow, Learner, Prediction, PredictionSettings, Predictor, Settings, Trace, Visit,
};

use self::workload::{Grid, list_learners};
use super::{compute_median, measure_fastest, table};

const STEPS: u64 = 10_000_000;
/// The steps of each learner in the second table.
const SHORT_RUN_STEPS: u64 = 2_000_000;

pub fn run() -> Result<()> {
    compare_with_hand_written_loop()?;
    let method = "Millions of steps a second over the first two million, environment included, by grid.";
    table::print_header("Every tabular learner", method, &["learner", "50 × 50", "160 × 160", "1000 × 1000"]);
    let columns = [measure_learners::<50>()?, measure_learners::<160>()?, measure_learners::<1000>()?];
    for (index, (name, _)) in columns[0].iter().enumerate() {
        let [small, large, huge] = columns.each_ref().map(|column| table::format_number(column[index].1));
        table::print_row(&[name, &*small, &large, &huge]);
    }
    Ok(())
}

fn compare_with_hand_written_loop() -> Result<()> {
    table::print_header(
        "Tabular learning",
        "Ten million steps of Q-learning on a 50 × 50 grid, environment included; the median of three seeds. \
         qlambda breaks ties at random and validates its input, and the hand-written loop does neither.",
        &["Implementation", "Million steps a second"],
    );
    let mut rates = [Vec::new(), Vec::new()];
    for seed in 0..3 {
        let mut grid = Grid::<50>::default();
        rates[0].push(measure_rate(
            &mut Learner::new(&grid, black_box(Settings::textbook()), seed)?,
            &mut grid,
            STEPS,
        )?);
        let (seconds, _) = measure_fastest(1, || Ok(black_box(run_hand_written_loop(seed))))?;
        rates[1].push(STEPS as f64 / seconds / 1e6);
    }
    for (name, rates) in ["qlambda", "Hand-written loop"].into_iter().zip(rates) {
        table::print_row(&[name, &table::format_number(compute_median(rates))]);
    }
    Ok(())
}

/// Q-learning with the default settings as constants. Returns the action values.
fn run_hand_written_loop(seed: u64) -> Vec<[f64; 4]> {
    let (mut grid, mut generator) = (Grid::<50>::default(), Stream::Agent.generator(seed));
    let mut values = vec![[0.0; 4]; 50 * 50];
    let find_best =
        |row: &[f64; 4]| (1..4).fold(0, |best, action| if row[action] > row[best] { action } else { best });
    let mut state = 0;
    for _ in 0..STEPS {
        let action = if generator.random::<f64>() < 0.1 {
            generator.random_range(0..4)
        } else {
            find_best(&values[state])
        };
        let Ok(Step { observation: &next_state, reward, status }) = grid.step(&action);
        let target = reward + 0.99 * values[next_state][find_best(&values[next_state])];
        values[state][action] += 0.1 * (target - values[state][action]);
        let Ok(&start) = if status.is_over() { grid.reset() } else { Ok(&next_state) };
        state = start;
    }
    values
}

fn measure_learners<const SIDE: usize>() -> Result<Vec<(&'static str, f64)>> {
    let (mut grid, mut rates) = (Grid::<SIDE>::default(), Vec::new());
    for (name, settings) in list_learners() {
        rates.push((name, measure_rate(&mut Learner::new(&grid, settings, 0)?, &mut grid, SHORT_RUN_STEPS)?));
    }
    let mut hashed = Learner::hashed(&grid, Settings::textbook(), 0)?;
    rates.push(("Q-learning, hashed states", measure_rate(&mut hashed, &mut grid, SHORT_RUN_STEPS)?));
    let rule = Follow::new(Rule::new(|&cell: &usize| if cell % SIDE < SIDE - 1 { 1 } else { 2 }));
    for (name, advice) in [
        ("Q-learning, advised by the paper's rule", Advice { fade: 1.0.into(), ..Advice::paper() }),
        ("Q-learning, advised by the default rule", Advice::default()),
    ] {
        let mut advised = Learner::new(&grid, Settings::textbook(), 0)?.advised(rule.clone(), advice)?;
        rates.push((name, measure_rate(&mut advised, &mut grid, SHORT_RUN_STEPS)?));
    }

    for (name, method) in [
        ("Prediction: Monte Carlo", Prediction::MonteCarlo(Visit::First)),
        ("Prediction: TD(0)", Prediction::TD_0),
        ("Prediction: 8-step TD", Prediction::NStep(8)),
        ("Prediction: λ-return", Prediction::LambdaReturn(0.9)),
        ("Prediction: TD(0.9)", Prediction::TdLambda { trace_decay: 0.9, trace: Trace::Replacing }),
    ] {
        let mut predictor =
            Predictor::new(Dense(SIDE * SIDE), PredictionSettings { method, ..Default::default() })?;
        let mut generator = Stream::Agent.generator(0);
        let mut random_policy = Rule::new(|_: &usize| generator.random_range(0..4_usize));
        let (seconds, ()) = measure_fastest(1, || {
            let (mut steps, mut outcome) = (0, Ok(()));
            while steps < SHORT_RUN_STEPS {
                let learn = |step: mdp_core::Transition<'_, usize, usize>| {
                    outcome = outcome.and(predictor.observe(step))
                };
                steps += rollout(&mut random_policy, &mut grid, SHORT_RUN_STEPS - steps, learn)?.steps;
            }
            Ok(outcome.and(predictor.abandon_episode())?)
        })?;
        rates.push((name, SHORT_RUN_STEPS as f64 / seconds / 1e6));
    }
    Ok(rates)
}

/// Trains for `steps`, and returns the rate in millions per second.
fn measure_rate<I, X, const SIDE: usize>(
    learner: &mut Learner<I, X>,
    grid: &mut Grid<SIDE>,
    steps: u64,
) -> Result<f64>
where
    I: States<State = usize>,
    X: Selector<usize>,
{
    let (seconds, ()) =
        measure_fastest(1, || Ok(Trainer::new().train(learner, grid, Budget::Steps(steps), |_| ())?))?;
    Ok(steps as f64 / seconds / 1e6)
}
